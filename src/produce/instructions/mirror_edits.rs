//! Operations on one mirror: writing it, removing it, reading it from a commit, and carrying its edits back.

use super::adopt::{self, Shared};
use super::file_edits::{self, Edits};
use super::folder::{Folder, InstructionFile, read_file};
use super::layout::Layout;
use super::render::{self, Parts, Renderer};
use super::rendered::{Inlined, Rendered};
use super::target::{MirrorTarget, reach_of};
use super::{carry, relinks, retire, source};
use crate::disk::Order;
use crate::document::blocks::{self, Block, Kind, Label, Markdown};
use crate::model::{Code, Finding, Original, RelPath, words};
use crate::produce::{Carry, Edit, Output, Pair, Rewrite};
use crate::project::{Files, Inputs, Revision};
use crate::text::imports::Syntax;
use crate::text::merge::{lines_missing, survives_in};
use crate::text::{is_blank, normalized_text};
use std::collections::{BTreeMap, HashSet};

/// A mirror's file, with its folder and its source.
pub struct Site<'a> {
    pub inputs: &'a Inputs<'a>,
    pub layout: &'a Layout,
    pub folder: &'a Folder,
    pub file: &'a InstructionFile,
    pub source: Option<&'a InstructionFile>,
}

impl Site<'_> {
    /// Reads the output's folder from the current draft, and calls `work` with the output's site.
    pub fn visit<T: Default>(
        inputs: &Inputs,
        layout: &Layout,
        output: &Output,
        work: impl FnOnce(Site) -> Result<T, Finding>,
    ) -> Result<T, Finding> {
        let folder = Folder::read(inputs, layout, &output.folder)?;
        let Some(file) = folder.main_file(&output.target.path) else {
            return Ok(T::default());
        };
        let source = output
            .sources
            .first()
            .and_then(|source| folder.main_file(source));
        work(Site {
            inputs,
            layout,
            folder: &folder,
            file,
            source,
        })
    }

    pub fn renderer<'r>(&'r self, files: Files<'r>) -> Renderer<'r> {
        Renderer {
            inputs: self.inputs,
            layout: self.layout,
            files,
            folder: &self.folder.path,
        }
    }

    fn target(&self, source: &InstructionFile) -> MirrorTarget<'_> {
        MirrorTarget::new(self.inputs, self.layout, self.folder, self.file, source)
    }

    /// Returns the text that the mirror should hold in two forms: with the origin of each line, and as it is
    /// written in the file.
    fn expected(&self, source: &InstructionFile) -> Result<(Rendered, String), Finding> {
        let target = self.target(source);
        let whole = self.renderer(self.inputs.files()).render(
            &source.real,
            &source.document,
            target.parts.clone(),
        )?;
        let (rendered, body) = target.body(&whole, &self.file.document);
        Ok((rendered.into_owned(), body.to_string()))
    }

    pub fn recall(&self, files: Files) -> Pair {
        // The config of that revision chose the hosts, and so the folders whose rules a mirror holds.
        match self.inputs.as_chosen_in(files) {
            Some(then) => Site {
                layout: &Layout::of(&then),
                ..*self
            }
            .pair_in(files),
            None => self.pair_in(files),
        }
    }

    fn pair_in(&self, files: Files) -> Pair {
        let document = read_file(files, &self.file.real)
            .ok()
            .flatten()
            .map(|(_, document)| document)
            .unwrap_or_default();
        let block = document.block(Kind::Mirror);
        let copy = block.map(|block| document.body(block));
        let expected = self.source.and_then(|source| {
            let named = block.and_then(|block| self.folder.file(&block.label.from));
            let then = named.unwrap_or(source);
            let target = self.target(source).for_copy(copy.as_deref(), self.layout);
            let parts = Parts {
                text: then.real != self.file.real,
                ..target.parts.clone()
            };
            let (_, text) = read_file(files, &then.real).ok()?.unwrap_or_default();
            let rendered = self.renderer(files).render(&then.real, &text, parts).ok()?;
            Some(target.body(&rendered, &document).1.to_string())
        });
        Pair { copy, expected }
    }

    pub fn sources_of(&self, lines: &[usize]) -> Result<Option<Vec<RelPath>>, Finding> {
        let Some(source) = self.source else {
            return Ok(None);
        };
        let rendered = self.expected(source)?.0;
        // A line that agentlay added counts as part of the file above it.
        let files = Vec::from_iter(rendered.lines.iter().scan(0, |file, line| {
            *file = line.origin.map_or(*file, |spot| spot.file);
            Some(*file)
        }));
        let path_of = |line: &usize| {
            let file = files.get(*line).or(files.last()).unwrap_or(&0);
            rendered.files.get(*file).map(|file| file.path.clone())
        };
        Ok(lines.iter().map(path_of).collect())
    }

    pub fn rewrite(&self, edit: Edit) -> Result<Option<Rewrite>, Finding> {
        match (edit, self.source, self.file.mirror()) {
            (Edit::Put(body), Some(source), _) => {
                self.put(source, &normalized_text(body)).map(Some)
            }
            (Edit::TakeOut, _, Some(block)) => Ok(Some(self.take_out(block, false))),
            (Edit::Unwrap, _, Some(block)) => Ok(Some(self.take_out(block, true))),
            _ => Ok(None),
        }
    }

    fn put(&self, source: &InstructionFile, body: &str) -> Result<Rewrite, Finding> {
        let (file, target) = (self.file, self.target(source));
        let (document, old) = (&file.document, file.mirror());
        let mut adopted = Vec::new();
        if old.is_none() && target.parts.text && document.has_text_outside_blocks() {
            let text = self.renderer(self.inputs.files()).render(
                &source.real,
                &source.document,
                Parts::TEXT,
            )?;
            adopted = adopt::adoptable(document, &source.document, &Shared::of(&text));
        }
        let from = target.label(self.inputs, self.layout, self.folder, source);
        let origin = match target.parts.text {
            true => source.path.clone(),
            false => RelPath::from_trusted(from.trim_start_matches(blocks::FROM_HOME)),
        };
        let label = Label {
            from,
            adopted: old.map_or(!adopted.is_empty(), |block| block.label.adopted),
            whole: old.map_or(!file.exists && !self.inputs.config.local, |block| {
                block.label.whole
            }),
            named: false,
            shown: match &self.inputs.project.tree.home {
                Some(home) => Some(home.show(&origin)),
                None if target.parts.text => None,
                // The marker names one folder, and the notice names all in which the reader may have to edit.
                None => {
                    let folders = super::target::folders_with_rules(self.inputs, self.layout);
                    (folders.len() > 1).then(|| {
                        Vec::from_iter(folders.iter().map(|folder| folder.as_str())).join(", ")
                    })
                }
            },
        };
        let text = match old {
            Some(block) if body.is_empty() => document.without(block),
            None if label.adopted => {
                adopt::replace_sections(&document.text, &adopted, &blocks::mirror(&label, body))
            }
            _ => document.with_block(Kind::Mirror, &blocks::mirror(&label, body)),
        };
        let reads_back = |new: &Markdown| {
            new.block(Kind::Mirror)
                .map(|block| new.body(block))
                .unwrap_or_default()
                == body
        };
        let written = Markdown::parse(text)
            .ok()
            .filter(reads_back)
            .ok_or_else(|| {
                let message = format!(
                    "the mirror of {} is not written, because agentlay could not parse it in this file",
                    label.from
                );
                Finding::new(
                    Code::FileRefused,
                    &file.path,
                    message,
                    "look for an unclosed code fence or HTML block in either file",
                )
            })?;
        let why = format!(
            "{} of {}{}",
            if target.parts.pointer.is_some() {
                "import"
            } else {
                "mirror"
            },
            label.shown.as_ref().unwrap_or(&label.from),
            if adopted.is_empty() {
                ""
            } else {
                ", in place of the same text"
            }
        );
        if written.text.is_empty() {
            return Ok(Rewrite::removal(&file.real, why));
        }
        let format = if file.exists {
            file.format.clone()
        } else {
            source.format.sibling()
        };
        let before = format.encode(&retire::without_guide(document));
        let original = match written.block(Kind::Mirror).filter(|_| old.is_none()) {
            Some(block) if label.adopted => {
                let plain = retire::plain_body(file, render::without_rule_index(body), self.layout);
                let unwrapped = Markdown::parse(written.unwrapped(block, &plain));
                Some(Original {
                    unwrapped: unwrapped.ok().map(|it| retire::without_guide(&it)),
                    ..Original::new(&before, &retire::without_guide(&written))
                })
            }
            Some(_) if file.exists && document.text.is_empty() => Some(Original::new(&before, "")),
            _ => None,
        };
        let order = if target.parts.text {
            Order::Derived
        } else {
            Order::Source
        };
        Ok(Rewrite {
            original,
            ..Rewrite::new(&file.real, format.encode(&written.text), order, why)
        })
    }

    /// Removes the mirror. With `keeps_text`, as for an edited mirror, its text stays in the file as the user's own.
    /// Adopted text also stays if no host would get it otherwise.
    fn take_out(&self, block: &Block, keeps_text: bool) -> Rewrite {
        let Self {
            inputs,
            layout,
            folder,
            file,
            source,
        } = *self;
        let still_gets_the_text = inputs.wants_core
            && layout
                .chosen()
                .any(|group| reach_of(inputs, folder, group).contains(&file.real));
        let copy = file.document.body(block);
        let unwrapped = |body: &str| {
            file.document
                .unwrapped(block, &retire::plain_body(file, body, layout))
        };
        let mut unwrapped_body = None;
        let (text, why) = if keeps_text {
            (unwrapped(&copy), "mirror unwrapped, its text kept")
        } else if block.label.adopted && !still_gets_the_text {
            let text = unwrapped(render::without_rule_index(&copy));
            let original =
                source.and_then(|source| retire::committed_original(inputs, file, source, &text));
            if original.is_none() {
                unwrapped_body = Some(retire::plain_body(file, &copy, layout));
            }
            (original.unwrap_or(text), "mirror unwrapped, its text kept")
        } else {
            (file.document.without(block), "mirror removed")
        };
        // Text that stays behind must not make its file the source at the next run.
        let rank = |file: &InstructionFile| {
            folder
                .places
                .iter()
                .position(|other| other.name == file.name)
        };
        let leaves_text = !still_gets_the_text
            && Markdown::parse(text.clone()).is_ok_and(|left| left.has_text_outside_blocks());
        let outranked =
            source.filter(|source| inputs.wants_core && leaves_text && rank(file) < rank(source));
        let stays = format!("{} stays, because it has text that you added.", file.path);
        Rewrite {
            message: (block.label.whole && leaves_text && !keeps_text).then_some(stays),
            pinned_source: outranked.map(|source| RelPath::from_trusted(&source.name)),
            unwrapped_body,
            ..retire::rewrite(file, &text, why)
        }
    }

    /// Gives an emptied import or rule its committed text again, if the edit brings any of that text back. An empty file
    /// has no line in the mirror, so its text would otherwise go to the source.
    pub fn restore_emptied(&self, output: &Output, merged: &str) -> Result<Option<Carry>, Finding> {
        let inputs = self.inputs;
        let committed = |path: &RelPath| {
            let is_empty = is_blank(&normalized_text(&inputs.draft.get(path)?.bytes));
            let head = is_empty.then(|| inputs.project.tree.git.head())??;
            Some((
                path.clone(),
                inputs.files_at(Revision::Commit(head)).read(path).ok()??,
            ))
        };
        let emptied = Vec::from_iter(output.sources.iter().skip(1).filter_map(committed));
        let Some(source) = self.source.filter(|_| !emptied.is_empty()) else {
            return Ok(None);
        };
        let expected = self.expected(source)?.1;
        let added = HashSet::<&str>::from_iter(lines_missing(merged, &expected));
        let indexed =
            HashSet::<&str>::from_iter(added.iter().filter_map(|line| carry::indexed_rule(line)));
        let mut carry = Carry::default();
        for (path, bytes) in emptied {
            let comes_back = indexed.contains(inputs.project.tree.show(&path).as_str())
                || normalized_text(&bytes)
                    .lines()
                    .any(|line| added.contains(line.trim()));
            if comes_back {
                carry
                    .messages
                    .push(format!("The committed text of {path} is restored."));
                carry.rewrites.push(Rewrite::new(
                    &path,
                    bytes,
                    Order::Source,
                    "restored from git",
                ));
            }
        }
        Ok((!carry.rewrites.is_empty()).then_some(carry))
    }

    pub fn carry_back(&self, merged: &str) -> Result<Option<Carry>, Finding> {
        let Some(source) = self.source else {
            return Ok(Some(Carry::default()));
        };
        let (rendered, expected) = self.expected(source)?;
        let is_escaped = self
            .target(source)
            .syntaxes
            .iter()
            .any(|syntax| *syntax != Syntax::None);
        let is_pointer = |text: &str| {
            let document = Markdown::plain(text.to_owned());
            self.folder
                .places
                .iter()
                .any(|other| source::only_points_at(&document, other))
        };
        let gutted = is_pointer(merged) && !is_pointer(&expected);
        let edits = carry::edits(&rendered, &expected, merged, is_escaped);
        let carry = carry_edits(
            &self.renderer(self.inputs.files()),
            &self.file.path,
            &rendered,
            edits,
        )?;
        if strays_into_code(&carry, &rendered.files[1..], merged) {
            return Ok(None);
        }
        // A git merge can put the lines of another branch's full mirror into a mirror that now only imports its source.
        // Carrying those lines back would duplicate them.
        let added = lines_missing(merged, &expected).join("\n");
        let is_repeated = source.real != self.file.real
            && !added.is_empty()
            && survives_in(&added, &source.document.text)
            && !survives_in(&added, &expected);
        let indexed: HashSet<&str> = expected.lines().filter_map(carry::indexed_rule).collect();
        let reworded = added.lines().find_map(|line| {
            let rule = carry::indexed_rule(line).filter(|rule| indexed.contains(rule))?;
            let mut sources = carry.rewrites.iter().filter_map(|new| new.bytes.as_ref());
            sources
                .any(|bytes| normalized_text(bytes).contains(line))
                .then_some(rule)
        });
        let path = &source.path;
        let drastic = if gutted {
            Some(format!("replace all of {path}"))
        } else if is_repeated {
            Some(format!("repeat lines that {path} already has"))
        } else {
            reworded.map(|rule| {
                format!(
                    "add a line to {path} instead of changing {rule}, which that line was made from"
                )
            })
        };
        Ok(Some(Carry {
            drastic: carry.drastic.clone().or(drastic),
            ..carry
        }))
    }
}

/// Whether a carry would give an imported file that is not Markdown anything but the text of its code block.
pub fn strays_into_code(carry: &Carry, imported: &[Inlined], merged: &str) -> bool {
    let mirror = std::cell::LazyCell::new(|| Markdown::plain(merged.to_owned()));
    carry.rewrites.iter().any(|new| {
        let text = || normalized_text(new.bytes.as_deref().unwrap_or_default());
        !render::is_markdown(&new.path)
            && imported.iter().any(|file| file.path == new.path)
            && !carry::is_a_code_block(&mirror, &text())
    })
}

/// Applies the edits that were made in `copy`. They are keyed by index into `rendered.files`.
pub fn carry_edits(
    renderer: &Renderer,
    copy: &RelPath,
    rendered: &Rendered,
    edits: BTreeMap<usize, Edits>,
) -> Result<Carry, Finding> {
    let Renderer { inputs, folder, .. } = *renderer;
    let mut carry = Carry::default();
    for (index, mut edits) in edits {
        let path = &rendered.files[index].path;
        let old = inputs.text(path)?.unwrap_or_default();
        if path.parent() != *folder && render::is_markdown(path) {
            edits.reword(relinks::out_of_mirror(inputs, path, &old.lf, folder));
        }
        edits.spell_imports(rendered, index, &old.lf);
        let new = file_edits::apply(&old.lf, &edits);
        if let Some(other) = &edits.takes_text_of {
            carry.drastic = Some(format!("move text of {other} into {path}"));
        } else if edits.guts_the_file {
            carry.drastic = Some(format!("replace all of {path}"));
        } else if !render::is_markdown(path) && carry::respaces_a_line(&old.lf, &new) {
            carry.drastic = Some(format!("change the tabs or spaces of a line in {path}"));
        }
        if new != old.lf {
            carry.rewrites.push(Rewrite::new(
                path,
                old.encode(&new),
                Order::Source,
                format!("edit carried back from {copy}"),
            ));
        }
        carry.messages.extend(
            edits
                .dropped
                .iter()
                .map(|file| format!("{path} no longer imports {file}, which is left as it is.")),
        );
    }
    carry.messages.push(match words::list(carry.rewrites.iter().map(|rewrite| rewrite.path.as_str())) {
            none if none.is_empty() => {
                format!("The edit in {copy} touched only lines that agentlay adds, or the order in which it puts the rules, so the mirror is written again.")
            }
            changed => format!("The edit in {copy} is carried back to {changed}."),
        });
    Ok(carry)
}
