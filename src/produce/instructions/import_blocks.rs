//! Import blocks, which hold the text of a source's imports for hosts that do not expand imports. An edit in a block is
//! carried back to the imported file.

use super::carry;
use super::folder::{Folder, InstructionFile, own_imports, read_file};
use super::layout::Layout;
use super::mirror_edits::{carry_edits, strays_into_code};
use super::remarks;
use super::render::Renderer;
use super::rendered::{Rendered, TextBuilder};
use crate::document::blocks::{self, Block, Kind, Markdown};
use crate::document::sections::{Foreign, foreign_blocks, scaffolding};
use crate::model::{Finding, Part, RelPath, Target};
use crate::produce::{Carry, OnEdit, Output, Pair, Production, Wanted};
use crate::project::Inputs;
use crate::text::imports::{self, Import, Syntax};
use crate::text::{LineIndex, outermost, splice, within};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

/// One imported file, as its block should hold it.
struct Inlay {
    from: String,
    /// The file's real path, or `None` if the file is gone or its text may not be shared.
    real: Option<RelPath>,
    rendered: Rendered,
    /// The text of `rendered`, line for line, with the imports escaped so that no host expands them.
    body: String,
    /// The imports in `body` that were put in backticks.
    quoted: Vec<String>,
}

/// Returns the imports that the user wrote and that are meant for every host.
pub fn open_imports(document: &Markdown) -> Vec<Import> {
    let mut found = own_imports(document, Syntax::Prose);
    if !found.is_empty() {
        let foreign = foreign_blocks(document);
        let marked = foreign
            .iter()
            .filter(|block| block.is_marked)
            .map(Foreign::range);
        let closed = outermost(
            scaffolding(document, &foreign)
                .into_iter()
                .chain(marked)
                .collect(),
        );
        found.retain(|import| {
            !within(&closed, import.range.start) && blocks::can_name(&import.path)
        });
    }
    found
}

/// Returns the first block for each imported path.
pub fn blocks_by_import(document: &Markdown) -> HashMap<&str, &Block> {
    let blocks = document.blocks.iter().rev();
    blocks
        .filter(|block| block.kind == Kind::Import)
        .map(|block| (block.label.from.as_str(), block))
        .collect()
}

/// Returns what each import block should hold, in file order. With `takes_new`, the imports that have no block
/// yet are included.
fn inlays(
    renderer: &Renderer,
    source: &RelPath,
    document: &Markdown,
    takes_new: bool,
) -> Result<Vec<Inlay>, Finding> {
    let blocks = document
        .blocks
        .iter()
        .filter(|block| block.kind == Kind::Import);
    let mut all: Vec<(Import, bool)> = blocks
        .map(|block| {
            (
                Import {
                    range: block.range.clone(),
                    path: block.label.from.clone(),
                },
                true,
            )
        })
        .collect();
    all.extend(
        takes_new
            .then(|| open_imports(document))
            .into_iter()
            .flatten()
            .map(|import| (import, false)),
    );
    all.sort_by_key(|(import, _)| import.range.start);
    let escapes_words = renderer
        .layout
        .chosen()
        .any(|group| group.syntax == Syntax::Bare);
    let (mut named, mut seen, mut inlays) =
        (HashSet::from([source.clone()]), HashSet::new(), Vec::new());
    for (import, has_block) in all {
        let real = renderer.locate(&mut TextBuilder::default(), source, &import, 0)?;
        if real.is_none() && !has_block || !seen.insert(import.path.clone()) {
            continue;
        }
        let rendered = real
            .as_ref()
            .map(|real| renderer.render_import(real, &mut named))
            .transpose()?
            .unwrap_or_default();
        let mut live = imports::find_in(&rendered.text, Syntax::Prose);
        live.retain(|import| {
            source
                .parent()
                .join(&import.path)
                .is_some_and(|path| named.contains(&path))
        });
        let quoted = live
            .iter()
            .map(|import| rendered.text[import.range.clone()].to_owned())
            .collect();
        let mut body = splice(
            &rendered.text,
            live.iter()
                .map(|import| quoting(&rendered.text, import))
                .collect(),
        );
        if escapes_words {
            body = imports::escape(&body, &imports::find_in(&body, Syntax::Bare));
        }
        inlays.push(Inlay {
            from: import.path,
            real,
            rendered,
            body,
            quoted,
        });
    }
    Ok(inlays)
}

/// Returns the edit that puts an import in backticks, which is the only escape that every host respects.
pub fn quoting(text: &str, import: &Import) -> (std::ops::Range<usize>, String) {
    (
        import.range.clone(),
        format!("`{}`", &text[import.range.clone()]),
    )
}

/// Produces the import blocks of one file. If `stay` is false, each block turns back into its import.
pub fn produce(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    file: &InstructionFile,
    stay: bool,
    production: &mut Production,
) -> Result<(), Finding> {
    let document = &file.document;
    let takes_new = stay
        && folder
            .single_file()
            .is_some_and(|single| single.real == file.real);
    if !takes_new && document.block(Kind::Import).is_none() {
        return Ok(());
    }
    let renderer = Renderer {
        inputs,
        layout,
        files: inputs.files(),
        folder: &folder.path,
    };
    let open: HashSet<String> = open_imports(document)
        .into_iter()
        .filter(|_| takes_new)
        .map(|import| import.path)
        .collect();
    let (blocks, lines) = (blocks_by_import(document), LineIndex::of(&document.text));
    for Inlay {
        from,
        real,
        rendered,
        body,
        ..
    } in inlays(&renderer, &file.real, document, takes_new)?
    {
        let block = blocks.get(from.as_str());
        if stay {
            let files = rendered.files.iter();
            for finding in files
                .filter_map(|file| remarks::unshared_in_block(inputs, &file.path, block.is_none()))
            {
                if finding.is_error() {
                    return Err(finding);
                }
                production.findings.push(finding);
            }
        }
        let place = real.clone().or_else(|| file.real.parent().join(&from));
        let (wanted, on_edit) = match place.as_ref().map(|place| inputs.draft.is_file(place)) {
            Some(true) if stay && real.is_some() => (Wanted::text(&body), OnEdit::CarryBack),
            Some(true) => (Wanted::Absent, OnEdit::Refuse),
            // The block may be the last copy of the text.
            _ if stay => (Wanted::Unknown, OnEdit::Refuse),
            _ => (
                Wanted::Released(Some(
                    "a file that it imported is gone, so the imported text is kept",
                )),
                OnEdit::Refuse,
            ),
        };
        let text = block.map(|block| document.body(block).as_bytes().into());
        let marker = block.map(|block| lines.at(block.range.start));
        let block = crate::produce::BlockState {
            text,
            // The file has a second import of the same path, which still has to be put in backticks.
            is_outdated: open.contains(&from),
            lines: marker.map(|marker| (marker, marker + 2)),
            is_in_source: true,
        };
        let target = Target::new(&file.real, Part::Import(from));
        production.outputs.push(Output {
            sources: place
                .into_iter()
                .chain(rendered.files.into_iter().skip(1).map(|file| file.path))
                .collect(),
            folder: folder.path.clone(),
            block: Some(block),
            ..Output::new(target, wanted, on_edit)
        });
    }
    Ok(())
}

/// The import blocks of one file at one revision, by imported path.
struct BlocksOfFile {
    bodies: HashMap<String, String>,
    inlays: Result<HashMap<String, Inlay>, Finding>,
}

impl BlocksOfFile {
    fn read(renderer: &Renderer, file: &RelPath) -> Self {
        let found = read_file(renderer.files, file).ok().flatten();
        let document = found.map(|(_, document)| document).unwrap_or_default();
        let by_import = |all: Vec<Inlay>| {
            let present = all.into_iter().filter(|inlay| inlay.real.is_some());
            present.map(|inlay| (inlay.from.clone(), inlay)).collect()
        };
        Self {
            bodies: blocks_by_import(&document)
                .into_iter()
                .map(|(from, block)| (from.to_owned(), document.body(block)))
                .collect(),
            inlays: inlays(renderer, file, &document, false).map(by_import),
        }
    }
}

/// The files whose import blocks the current round has read, by path and revision. A block's text depends on the blocks
/// before it, so without this cache each block would render its whole file.
#[derive(Default)]
pub struct ImportCache(Mutex<HashMap<(RelPath, String), Arc<BlocksOfFile>>>);

impl ImportCache {
    pub(super) fn clear(&self) {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
    }

    fn blocks(&self, renderer: &Renderer, file: &RelPath) -> Arc<BlocksOfFile> {
        let key = (file.clone(), format!("{:?}", renderer.files.revision));
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || Arc::new(BlocksOfFile::read(renderer, file));
        known.entry(key).or_insert_with(read).clone()
    }

    pub(super) fn recall(&self, renderer: &Renderer, file: &RelPath, from: &str) -> Pair {
        let blocks = self.blocks(renderer, file);
        let inlay = blocks.inlays.as_ref().ok().and_then(|all| all.get(from));
        Pair {
            copy: blocks.bodies.get(from).cloned(),
            expected: inlay.map(|inlay| inlay.body.clone()),
        }
    }

    pub(super) fn carry_back(
        &self,
        renderer: &Renderer,
        file: &RelPath,
        from: &str,
        merged: &str,
    ) -> Result<Option<Carry>, Finding> {
        let blocks = self.blocks(renderer, file);
        let inlay = blocks.inlays.as_ref().map_err(Finding::clone)?.get(from);
        let Some(inlay) = inlay.filter(|inlay| !inlay.rendered.files.is_empty()) else {
            return Ok(None);
        };
        let unquoted = |text: &str| {
            inlay.quoted.iter().fold(text.to_owned(), |text, import| {
                text.replace(&format!("`{import}`"), import)
            })
        };
        let (expected, merged) = (unquoted(&inlay.body), unquoted(merged));
        let edits = carry::edits(&inlay.rendered, &expected, &merged, true);
        let carry = carry_edits(renderer, file, &inlay.rendered, edits)?;
        Ok(Some(carry).filter(|carry| !strays_into_code(carry, &inlay.rendered.files, &merged)))
    }
}
