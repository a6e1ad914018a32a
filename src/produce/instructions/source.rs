//! Choosing which of a folder's instruction files is the source.

use super::folder::{Folder, InstructionFile, own_imports};
use super::layout::Layout;
use crate::document::blocks::{Block, Kind, Markdown};
use crate::document::sections::{foreign_blocks, sections};
use crate::hosts::BASELINE_FILE;
use crate::model::{Code, Finding, RelPath, words::shell_path};
use crate::project::Inputs;
use crate::text::imports::Syntax;
use crate::text::markdown::Shape;
use crate::text::within;

/// A file longer than this is never treated as a mere pointer to another file.
const MAX_POINTER_BYTES: usize = 1200;

pub enum Source<'a> {
    File(&'a InstructionFile),
    /// A mirror whose source is gone may be the last copy of the text, so nothing is regenerated.
    Lost(Finding),
    None,
}

impl<'a> Source<'a> {
    pub fn file(&self) -> Option<&'a InstructionFile> {
        match self {
            Self::File(file) => Some(file),
            _ => None,
        }
    }
}

pub fn choose<'a>(inputs: &Inputs, layout: &Layout, folder: &'a Folder) -> Source<'a> {
    let configured = inputs
        .config
        .source
        .as_ref()
        .and_then(|name| folder.file(name.as_str()));
    let configured = configured
        .and_then(|file| folder.main_file(&file.real))
        .filter(|file| file.mirror_of_text(layout).is_none());
    if let Some(file) = configured.filter(|file| has_text(folder, file)) {
        return mirrors(layout, folder)
            .find(|(target, block)| points_back(inputs, folder, file, target, block))
            .map_or(Source::File(file), |(target, block)| {
                lost(folder, target, block, "now points at this file")
            });
    }
    if let Some(named) = mirrors(layout, folder)
        .map(|(target, block)| named_by(inputs, layout, folder, target, block))
        .reduce(prefer_lost)
    {
        return named;
    }
    let is_shareable = |file: &&InstructionFile| {
        let tree = &inputs.project.tree;
        !tree.is_private(&file.real)
            || folder.path.is_root()
                && !file.is_link
                && tree.is_private(&folder.path.child(BASELINE_FILE))
    };
    // A link to a parent's file adds nothing: hosts load that file anyway.
    let is_inherited = |file: &InstructionFile| {
        layout.owner_of(&file.real).is_some_and(|owner| {
            owner != folder.path && folder.path.inside(owner.as_str()).is_some()
        })
    };
    let mut written: Vec<&InstructionFile> = folder
        .files()
        .filter(|file| !is_inherited(file) && has_text(folder, file))
        .filter(is_shareable)
        .collect();
    // Another tool may rewrite its block at any time. A file with only such blocks is the source only if no file has
    // text that a person wrote.
    if written.len() > 1
        && written
            .iter()
            .any(|file| has_text_of_a_person(&file.document))
    {
        written.retain(|file| has_text_of_a_person(&file.document));
    }
    let refers = |from: &InstructionFile, to: &InstructionFile| {
        let imports =
            || from.real != to.real && folder.reach(inputs, from, Syntax::Prose).contains(&to.real);
        let points = || from.real != to.real && only_points_at(&from.document, to);
        from.exists
            && (from.is_link && from.real == to.real && to.real == to.path || imports() || points())
    };
    let defers = |file: &InstructionFile| {
        written
            .iter()
            .any(|other| other.real != file.real && refers(file, other) && !refers(other, file))
    };
    let referred = written
        .iter()
        .find(|file| !defers(file) && folder.places.iter().any(|other| refers(other, file)));
    // The neutral file cannot mirror a file that imports it: that file's host would get the text twice.
    let importer_of = |file: &&InstructionFile| {
        folder.file(BASELINE_FILE).filter(|neutral| {
            neutral.real != file.real
                && folder
                    .reach(inputs, file, Syntax::Prose)
                    .contains(&neutral.real)
        })
    };
    match referred.or(written.first()) {
        Some(file) => Source::File(importer_of(file).unwrap_or(file)),
        None => Source::None,
    }
}

fn mirrors<'a>(
    layout: &Layout,
    folder: &'a Folder,
) -> impl Iterator<Item = (&'a InstructionFile, &'a Block)> {
    folder
        .files()
        .filter_map(|file| Some((file, file.mirror_of_text(layout)?)))
}

fn prefer_lost<'a>(first: Source<'a>, second: Source<'a>) -> Source<'a> {
    if matches!((&first, &second), (Source::File(_), Source::Lost(_))) {
        second
    } else {
        first
    }
}

fn named_by<'a>(
    inputs: &Inputs,
    layout: &Layout,
    folder: &'a Folder,
    target: &InstructionFile,
    block: &Block,
) -> Source<'a> {
    let lost = |why| lost(folder, target, block, why);
    match folder.file(&block.label.from) {
        None => lost("is not an instruction file that agentlay may read here"),
        Some(file) if !file.exists => lost("is gone"),
        Some(file) if points_back(inputs, folder, file, target, block) => {
            lost("now points at this file")
        }
        Some(file) if file.mirror_of_text(layout).is_some() => lost("is a mirror itself"),
        Some(file) if !has_text(folder, file) => lost("has no text"),
        Some(file) => Source::File(file),
    }
}

fn points_back(
    inputs: &Inputs,
    folder: &Folder,
    source: &InstructionFile,
    target: &InstructionFile,
    block: &Block,
) -> bool {
    // A short source that always named the mirror's file ("never edit AGENTS.md") is still a source.
    let always_did = || {
        Markdown::parse(target.document.body(block)).is_ok_and(|body| only_points_at(&body, target))
    };
    folder
        .reach(inputs, source, Syntax::Prose)
        .contains(&target.real)
        || only_points_at(&source.document, target) && !always_did()
}

fn lost<'a>(folder: &Folder, target: &InstructionFile, block: &Block, why: &str) -> Source<'a> {
    let message = format!(
        "its source {} {why}, so this mirror is kept: it may be the last copy of the text",
        folder
            .path
            .join(&block.label.from)
            .map_or_else(|| block.label.from.clone(), |source| source.to_string())
    );
    let name = if folder.path.is_root() {
        &target.name
    } else {
        target.path.as_str()
    };
    let fix = format!(
        "restore the source, delete the mirror if you no longer want its text, or run `agentlay init --source {}` to make this file the source",
        shell_path(name)
    );
    Source::Lost(
        Finding::new(Code::MirrorOrphaned, &target.path, message, fix)
            .at(target.document.line_at(block.range.start)),
    )
}

/// Returns the source of a subfolder if a branch switch removed it and left its untracked mirrors behind. Git still has
/// the text that those mirrors were made from.
pub fn taken_by_git(
    inputs: &Inputs,
    layout: &Layout,
    folder: &Folder,
    source: &Source,
) -> Option<RelPath> {
    if !matches!(source, Source::Lost(_)) || folder.path.is_root() {
        return None;
    }
    let tree = &inputs.project.tree;
    let gone = folder.file(&mirrors(layout, folder).next()?.1.label.from)?;
    let is_hidden = |(file, block): (&InstructionFile, &Block)| {
        block.label.from == gone.name
            && (inputs.config.local || tree.is_ignored(&file.real))
            && !tree.git.tracks(&file.real)
    };
    (!gone.exists
        && mirrors(layout, folder).all(is_hidden)
        && !tree.git.tracks(&gone.real)
        && !tree.git.recent_changes_anywhere(&gone.real).is_empty())
    .then(|| gone.real.clone())
}

/// Whether the file has text of its own. An import of another instruction file in the same folder does not count.
pub fn has_text(folder: &Folder, file: &InstructionFile) -> bool {
    let document = &file.document;
    if document
        .text
        .starts_with(|c: char| c == '#' || c.is_alphanumeric())
        || document.block(Kind::Import).is_some()
    {
        return true;
    }
    document.has_text_outside_blocks() && {
        let is_sibling = |path: &str| {
            file.real.parent().join(path).is_some_and(|path| {
                folder
                    .places
                    .iter()
                    .any(|s| s.path == path || s.real == path)
            })
        };
        let stubs: Vec<&str> = own_imports(document, Syntax::Prose)
            .into_iter()
            .filter(|i| is_sibling(&i.path))
            .map(|i| &document.text[i.range])
            .collect();
        sections(document, &foreign_blocks(document), &[])
            .iter()
            .flat_map(|s| &s.words)
            .any(|line| !stubs.contains(&line.trim()))
    }
}

/// Whether each paragraph and list item of a short file names the other file.
pub fn only_points_at(document: &Markdown, other: &InstructionFile) -> bool {
    let name = other.path.name();
    let own_bytes = document.text.len()
        - document
            .blocks
            .iter()
            .map(|block| block.range.len())
            .sum::<usize>();
    if own_bytes > MAX_POINTER_BYTES || !document.text.contains(name) {
        return false;
    }
    let own = document
        .outline()
        .pieces
        .iter()
        .filter(|piece| document.block_at(piece.range.start).is_none());
    let mut mentions = own.filter_map(|piece| {
        let text = &document.text[piece.range.clone()];
        match piece.shape {
            Shape::Heading(_) | Shape::Comment => None,
            Shape::Code => Some(false),
            Shape::List => Some(
                text.lines()
                    .all(|line| line.contains(name) || line.starts_with(' ') || line.is_empty()),
            ),
            // A host's own `init` command starts the file with this boilerplate sentence, so it does not count.
            _ if text.starts_with("This file provides guidance") && !text.contains(name) => None,
            _ => Some(text.contains(name)),
        }
    });
    mentions.next() == Some(true) && mentions.all(|mentions| mentions)
}

fn has_text_of_a_person(document: &Markdown) -> bool {
    let foreign = foreign_blocks(document);
    let ranges: Vec<_> = foreign.iter().map(|block| block.range()).collect();
    sections(document, &foreign, &[])
        .iter()
        .any(|section| !within(&ranges, section.range.start) && section.has_body())
        || foreign.is_empty()
}
