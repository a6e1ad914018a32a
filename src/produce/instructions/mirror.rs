//! The producer of mirrors, which decides what each folder's mirrors should hold.

use super::folder::{Folder, InstructionFile};
use super::import_blocks::ImportCache;
use super::layout::Layout;
use super::mirror_edits::Site;
use super::render::{Parts, Renderer, Rules};
use super::rendered::Rendered;
use super::source::{self, Source};
use super::target::{MirrorTarget, mirror_targets, targets_for_rules};
use super::{additions, import_blocks, import_edits, remarks};
use crate::catalog::Entry;
use crate::disk::map_in_parallel;
use crate::document::blocks::Kind;
use crate::model::{Bytes, Code, Finding, Part, RelPath, Target, words};
use crate::produce::{
    BlockState, Carry, Edit, OnEdit, Output, Pair, Producer, Production, Rewrite, Wanted,
};
use crate::project::{Files, Inputs};
use crate::text::line_at;
use std::borrow::Cow;
use std::collections::BTreeMap;

pub struct Mirrors<'a> {
    pub layout: &'a Layout,
    pub folders: &'a [RelPath],
    /// Whether import blocks turn back into imports, because their text is about to move.
    pub restores_imports: bool,
    pub imports: &'a ImportCache,
}

#[derive(Default)]
struct FolderProduction {
    production: Production,
    /// The folder's source, if it gets its first mirror in this run.
    new_source: Option<RelPath>,
}

impl Producer for Mirrors<'_> {
    fn stale_code(&self) -> Code {
        Code::MirrorStale
    }

    fn produce(&self, inputs: &Inputs, _entries: &[Entry]) -> Result<Production, Finding> {
        self.imports.clear();
        let in_folder = |path: &RelPath| {
            self.produce_folder(inputs, path).unwrap_or_else(|finding| {
                let production = Production {
                    findings: vec![finding],
                    ..Production::default()
                };
                FolderProduction {
                    production,
                    new_source: None,
                }
            })
        };
        let (mut all, mut new_sources) = (Production::default(), Vec::new());
        for (folder, found) in self
            .folders
            .iter()
            .zip(map_in_parallel(self.folders, in_folder))
        {
            all.outputs.extend(found.production.outputs);
            all.findings.extend(found.production.findings);
            all.read.extend(found.production.read);
            new_sources.extend(found.new_source.map(|source| (folder, source)));
        }
        Ok(Production {
            messages: announce(&new_sources),
            ..all
        })
    }

    fn taken(&self, inputs: &Inputs, output: &Output) -> Option<Finding> {
        let folder = Folder::read(inputs, self.layout, &output.folder).ok()?;
        match source::choose(inputs, self.layout, &folder) {
            Source::Lost(finding) => Some(finding),
            _ => None,
        }
    }

    fn place(
        &self,
        inputs: &Inputs,
        edits: &[(&Output, Edit)],
    ) -> Result<Option<Rewrite>, Finding> {
        let Some(&(output, edit)) = edits.first() else {
            return Ok(None);
        };
        Site::visit(inputs, self.layout, output, |site| {
            match &output.target.part {
                Part::Import(_) => import_edits::rewrite(&site, edits),
                Part::Addition => Ok(additions::without(site.file, "added text dropped".into())),
                _ => site.rewrite(edit),
            }
        })
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        if let Part::Import(from) = &output.target.part {
            let renderer = self.renderer(inputs, files, &output.folder);
            return self.imports.recall(&renderer, &output.target.path, from);
        }
        Site::visit(inputs, self.layout, output, |site| Ok(site.recall(files))).unwrap_or_default()
    }

    fn carry_back(
        &self,
        inputs: &Inputs,
        output: &Output,
        merged: &str,
    ) -> Result<Option<Carry>, Finding> {
        if let Part::Import(from) = &output.target.part {
            let renderer = self.renderer(inputs, inputs.files(), &output.folder);
            return self
                .imports
                .carry_back(&renderer, &output.target.path, from, merged);
        }
        Site::visit(inputs, self.layout, output, |site| {
            match &output.target.part {
                Part::Addition => additions::carry_back(&site).map(Some),
                _ if let Some(carry) = site.restore_emptied(output, merged)? => Ok(Some(carry)),
                _ => site.carry_back(merged),
            }
        })
    }

    fn sources_of(
        &self,
        inputs: &Inputs,
        output: &Output,
        lines: &[usize],
    ) -> Option<Vec<RelPath>> {
        match output.target.part {
            Part::Mirror => {
                Site::visit(inputs, self.layout, output, |site| site.sources_of(lines)).ok()?
            }
            _ => None,
        }
    }
}

fn announce(new_sources: &[(&RelPath, RelPath)]) -> Vec<String> {
    let (mut messages, mut nested) = (Vec::new(), BTreeMap::<&str, Vec<&RelPath>>::new());
    for (folder, source) in new_sources {
        if folder.is_root() {
            messages.push(format!(
                "{source} is the source: edit it, and run `agentlay sync`."
            ));
        } else {
            nested.entry(source.name()).or_default().push(source);
        }
    }
    messages.extend(nested.into_iter().map(|(name, sources)| match sources[..] {
        [source] => format!("{source} is the source in its folder."),
        _ => format!(
            "{name} is the source in {}.",
            words::count(sources.len(), "subfolder")
        ),
    }));
    messages
}

/// Builds the output for a file's mirror from its current state and from `wanted`.
fn output(folder: &Folder, file: &InstructionFile, wanted: Wanted, on_edit: OnEdit) -> Output {
    let (document, block) = (&file.document, file.mirror());
    let body = block.map(|block| document.shared_body(block));
    let lines = block.zip(body.as_ref()).map(|(block, body)| {
        (
            document.line_at(block.range.start),
            document
                .line_at(block.inner.end)
                .saturating_sub(line_at(body, body.len())),
        )
    });
    let actual = body.map(Bytes::from);
    // Sharing the file's bytes, which are in memory anyway, avoids holding the same text twice.
    let wanted = match (wanted, &actual) {
        (Wanted::Content(bytes), Some(same)) if bytes == *same => Wanted::Content(same.clone()),
        (wanted, _) => wanted,
    };
    Output {
        folder: folder.path.clone(),
        block: Some(BlockState {
            text: actual,
            lines,
            ..BlockState::default()
        }),
        ..Output::new(Target::new(&file.real, Part::Mirror), wanted, on_edit)
    }
}

impl Mirrors<'_> {
    fn renderer<'r>(
        &'r self,
        inputs: &'r Inputs,
        files: Files<'r>,
        folder: &'r RelPath,
    ) -> Renderer<'r> {
        Renderer {
            inputs,
            layout: self.layout,
            files,
            folder,
        }
    }

    fn produce_folder(&self, inputs: &Inputs, path: &RelPath) -> Result<FolderProduction, Finding> {
        let mut folder = Folder::read(inputs, self.layout, path)?;
        let mut found = FolderProduction::default();
        let findings = std::mem::take(&mut folder.findings);
        let source = source::choose(inputs, self.layout, &folder);
        let mut targets = Vec::new();
        let left_behind = source::taken_by_git(inputs, self.layout, &folder, &source);
        if inputs.wants_core && left_behind.is_none() {
            refuse_conflicts(inputs, &folder)?;
            found.production.findings =
                [findings, remarks::on_source(inputs, &folder, &source)].concat();
            found
                .production
                .read
                .extend(folder.files().map(|file| file.real.clone()));
            match source {
                Source::File(source) => {
                    targets = mirror_targets(inputs, self.layout, &folder, source);
                    self.produce_mirrors(inputs, &folder, source, &targets, &mut found)?;
                }
                Source::None if path.is_root() => {
                    for (target, is_read) in targets_for_rules(inputs, self.layout, &folder) {
                        let (file, first) = (target.file, found.production.outputs.len());
                        let alone = [target];
                        self.produce_mirrors(inputs, &folder, file, &alone, &mut found)?;
                        // An edit that stayed in such a file would make it the source, so it is carried back first.
                        for output in &mut found.production.outputs[first..] {
                            output.is_withdrawn = !is_read;
                        }
                        targets.extend(alone);
                    }
                }
                Source::None | Source::Lost(_) => return Ok(found),
            }
        }
        for file in folder.files().filter(|file| file.is_writable) {
            let stays = inputs.wants_core && !self.restores_imports;
            import_blocks::produce(
                inputs,
                self.layout,
                &folder,
                file,
                stays,
                &mut found.production,
            )?;
        }
        let is_target =
            |file: &InstructionFile| targets.iter().any(|target| target.file.real == file.real);
        for file in folder
            .files()
            .filter(|file| file.mirror().is_some() && !is_target(file))
        {
            // If git removed the source and the mirror was edited, the mirror is reported like any other
            // orphaned mirror.
            let on_edit = if left_behind.is_some() && inputs.wants_core {
                OnEdit::Report
            } else {
                OnEdit::Refuse
            };
            let mut unwanted = output(&folder, file, Wanted::Absent, on_edit);
            let holds_only_rules = file.mirror_of_text(self.layout).is_none();
            let made_from = source.file().or(holds_only_rules.then_some(file));
            unwanted
                .sources
                .extend((made_from.map(|source| source.real.clone())).or(left_behind.clone()));
            // The mirror may be the last copy of an import or a rule that has been emptied.
            if let Some(source) = made_from {
                let parts = Parts {
                    rules: Rules::Inlined(Vec::new()),
                    ..Parts::TEXT
                };
                let renderer = self.renderer(inputs, inputs.files(), &folder.path);
                let rendered = renderer.render(&source.real, &source.document, parts);
                let files = rendered.into_iter().flat_map(|text| text.files).skip(1);
                unwanted.sources.extend(files.map(|file| file.path));
            }
            let has_text = file
                .mirror()
                .is_some_and(|block| !file.document.shared_body(block).is_empty());
            if unwanted.sources.is_empty() && has_text {
                unwanted.wanted = Wanted::Released(Some(
                    "its mirror may be the last copy of the text, so only the markers are removed",
                ));
            }
            found.production.outputs.push(unwanted);
        }
        Ok(found)
    }

    fn produce_mirrors(
        &self,
        inputs: &Inputs,
        folder: &Folder,
        source: &InstructionFile,
        targets: &[MirrorTarget],
        found: &mut FolderProduction,
    ) -> Result<(), Finding> {
        let (layout, tree, production) = (self.layout, &inputs.project.tree, &mut found.production);
        let renderer = self.renderer(inputs, inputs.files(), &folder.path);
        let text = renderer.render(&source.real, &source.document, Parts::TEXT)?;
        let is_there =
            |rules| inputs.draft.read(rules) != Ok(None) || inputs.draft.node(rules).is_some();
        let rules = layout
            .rules
            .iter()
            .find(|(rules, _)| folder.path.is_root() && is_there(rules));
        for target in targets {
            let file = target.file;
            if let Some(audience) = tree.keeps_out_of(&source.real, &file.real) {
                production
                    .findings
                    .push(remarks::private_source(source, &audience, file));
                // Git has not shown this mirror to anyone yet, so there is still time to take the text out.
                if file.mirror_of_text(layout).is_some()
                    && tree.git.top().is_some()
                    && !tree.git.tracks(&file.real)
                {
                    let mut unwanted = output(folder, file, Wanted::Absent, OnEdit::Report);
                    unwanted.sources.push(source.real.clone());
                    production.outputs.push(unwanted);
                }
                continue;
            }
            let rendered = match &target.parts {
                Parts {
                    text: true,
                    rules: wanted,
                    pointer: None,
                } if *wanted == Rules::Omitted || rules.is_none() => Cow::Borrowed(&text),
                Parts { text: false, .. } if rules.is_none() => Cow::Owned(Rendered::default()),
                parts => {
                    Cow::Owned(renderer.render(&source.real, &source.document, parts.clone())?)
                }
            };
            production
                .findings
                .extend(rendered.findings.iter().cloned());
            production
                .read
                .extend(rendered.files.iter().skip(1).map(|file| file.path.clone()));
            let body = target.body(&rendered, &file.document).1;
            if body.is_empty() && file.mirror().is_none() {
                continue;
            }
            let mut output = output(
                folder,
                file,
                Wanted::Content(body.into()),
                OnEdit::CarryBack,
            );
            let imported = rendered.files.iter().skip(1).map(|file| &file.path);
            let rules = layout
                .rules
                .iter()
                .map(|(rules, _)| rules)
                .filter(|_| folder.path.is_root());
            output.sources = [&source.real]
                .into_iter()
                .chain(imported)
                .chain(rules)
                .cloned()
                .collect();
            let label = target.label(inputs, layout, folder, source);
            let is_outdated = file.mirror().is_none_or(|block| block.label.from != label);
            if is_outdated && target.parts.text {
                found.new_source.get_or_insert_with(|| source.path.clone());
            }
            if let Some(block) = &mut output.block {
                block.is_in_source = !target.parts.text;
                block.is_outdated = is_outdated;
            }
            production.outputs.push(output);
            production
                .outputs
                .extend(additions::output(folder, file, source).filter(|_| target.parts.text));
            production
                .findings
                .extend(remarks::on_pointer(layout, target, source));
        }
        production.findings.extend(remarks::on_own_text(
            inputs, layout, folder, source, targets, &text,
        ));
        production.findings.extend(remarks::unexpanded_imports(
            inputs, layout, folder, source, &text,
        ));
        production.findings.extend(text.findings);
        production.read.extend(text.named);
        Ok(())
    }
}

/// Fails on conflict markers outside the mirror and import blocks, which the user must resolve. The engine handles the
/// markers inside those blocks.
fn refuse_conflicts(inputs: &Inputs, folder: &Folder) -> Result<(), Finding> {
    for file in folder.files() {
        let is_in_mirror = |at: &usize| {
            file.document.block_at(*at).is_some_and(|block| {
                file.is_writable
                    && matches!(block.kind, Kind::Mirror | Kind::Import)
                    && block.inner.contains(at)
            })
        };
        if let Some(start) = inputs
            .files()
            .conflict_starts(&file.real, &file.document)
            .into_iter()
            .find(|at| !is_in_mirror(at))
        {
            return Err(Finding::merge_conflict(
                &file.real,
                file.document.line_at(start),
            ));
        }
    }
    Ok(())
}
