//! Which of a folder's files is its source.

use super::folder::{Folder, Slot, own_imports};
use super::layout::Layout;
use crate::hosts::BASELINE_FILE;
use crate::model::{Code, Finding, words::shell_path};
use crate::patch::blocks::{Block, Document};
use crate::patch::imports::Syntax;
use crate::patch::markdown::Shape;
use crate::patch::sections::{foreign_blocks, sections};
use crate::plan::Planner;

/// A file longer than this says more than "see the other one".
const MAX_POINTER_BYTES: usize = 1200;

pub enum Source<'a> {
    Slot(&'a Slot),
    /// A mirror whose source is gone may be the last copy of the text, so nothing is regenerated.
    Lost(Finding),
    None,
}

pub fn choose<'a>(planner: &Planner, layout: &Layout, folder: &'a Folder) -> Source<'a> {
    let configured = planner.config.source.as_ref().and_then(|name| folder.slot(name.as_str()));
    let configured =
        configured.and_then(|slot| folder.main_slot(&slot.real)).filter(|slot| slot.mirror_of_text(layout).is_none());
    if let Some(slot) = configured.filter(|slot| has_text(folder, slot)) {
        return mirrors(layout, folder)
            .find(|(holder, block)| points_back(planner, folder, slot, holder, block))
            .map_or(Source::Slot(slot), |(holder, block)| lost(folder, holder, block, "now points at this file"));
    }
    if let Some(named) = mirrors(layout, folder)
        .map(|(holder, block)| named_by(planner, layout, folder, holder, block))
        .reduce(prefer_lost)
    {
        return named;
    }
    let is_shareable = |slot: &&Slot| {
        let tree = &planner.project.tree;
        !tree.is_private(&slot.real)
            || folder.path.is_root() && !slot.is_link && tree.is_private(&folder.path.child(BASELINE_FILE))
    };
    // A link to a parent's file adds nothing: hosts load that file anyway.
    let is_inherited = |slot: &Slot| {
        layout
            .owner_of(&slot.real)
            .is_some_and(|owner| owner != folder.path && folder.path.inside(owner.as_str()).is_some())
    };
    let written: Vec<&Slot> =
        folder.files().filter(|slot| !is_inherited(slot) && has_text(folder, slot)).filter(is_shareable).collect();
    let refers = |from: &Slot, to: &Slot| {
        let imports = || from.real != to.real && folder.reach(planner, from, Syntax::Prose).contains(&to.real);
        let points = || from.real != to.real && only_points_at(&from.document, to);
        from.exists && (from.is_link && from.real == to.real && to.real == to.path || imports() || points())
    };
    let defers = |slot: &Slot| {
        written.iter().any(|other| other.real != slot.real && refers(slot, other) && !refers(other, slot))
    };
    let referred = written.iter().find(|slot| !defers(slot) && folder.slots.iter().any(|other| refers(other, slot)));
    // The neutral file cannot mirror a file that imports it: that file's host would get the text twice.
    let importer_of = |slot: &&Slot| {
        folder.slot(BASELINE_FILE).filter(|neutral| {
            neutral.real != slot.real && folder.reach(planner, slot, Syntax::Prose).contains(&neutral.real)
        })
    };
    match referred.or(written.first()) {
        Some(slot) => Source::Slot(importer_of(slot).unwrap_or(slot)),
        None => Source::None,
    }
}

fn mirrors<'a>(layout: &Layout, folder: &'a Folder) -> impl Iterator<Item = (&'a Slot, &'a Block)> {
    folder.files().filter_map(|slot| Some((slot, slot.mirror_of_text(layout)?)))
}

fn prefer_lost<'a>(first: Source<'a>, second: Source<'a>) -> Source<'a> {
    if matches!((&first, &second), (Source::Slot(_), Source::Lost(_))) { second } else { first }
}

fn named_by<'a>(planner: &Planner, layout: &Layout, folder: &'a Folder, holder: &Slot, block: &Block) -> Source<'a> {
    let lost = |why| lost(folder, holder, block, why);
    match folder.slot(&block.label.from) {
        None => lost("is not an instruction file that agentlay may read here"),
        Some(slot) if !slot.exists => lost("is gone"),
        Some(slot) if points_back(planner, folder, slot, holder, block) => lost("now points at this file"),
        Some(slot) if slot.mirror_of_text(layout).is_some() => lost("is a mirror itself"),
        Some(slot) if !has_text(folder, slot) => lost("has no text"),
        Some(slot) => Source::Slot(slot),
    }
}

fn points_back(planner: &Planner, folder: &Folder, source: &Slot, holder: &Slot, block: &Block) -> bool {
    // A short source that always named the mirror's file ("never edit AGENTS.md") is still a source.
    let always_did = || Document::parse(holder.document.body(block)).is_ok_and(|body| only_points_at(&body, holder));
    folder.reach(planner, source, Syntax::Prose).contains(&holder.real)
        || only_points_at(&source.document, holder) && !always_did()
}

fn lost<'a>(folder: &Folder, holder: &Slot, block: &Block, why: &str) -> Source<'a> {
    let message = format!("its source {} {why}, so this mirror may be the last copy; it is kept", block.label.from);
    let target = if folder.path.is_root() { &holder.name } else { holder.path.as_str() };
    let fix = format!(
        "restore the source, or run `agentlay init --source {}` to make this file the source",
        shell_path(target)
    );
    Source::Lost(
        Finding::new(Code::MirrorOrphaned, &holder.path, message, fix).at(holder.document.line_at(block.range.start)),
    )
}

/// Whether the file says anything itself. Importing a file beside it is not saying something.
pub fn has_text(folder: &Folder, slot: &Slot) -> bool {
    let document = &slot.document;
    if document.text.starts_with(|c: char| c == '#' || c.is_alphanumeric()) {
        return true;
    }
    document.has_text_outside_blocks() && {
        let is_sibling = |path: &str| {
            slot.real
                .parent()
                .join(path)
                .is_some_and(|path| folder.slots.iter().any(|s| s.path == path || s.real == path))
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
pub fn only_points_at(document: &Document, other: &Slot) -> bool {
    let name = other.path.name();
    let own_bytes = document.text.len() - document.blocks.iter().map(|block| block.range.len()).sum::<usize>();
    if own_bytes > MAX_POINTER_BYTES || !document.text.contains(name) {
        return false;
    }
    let own = document.outline().pieces.iter().filter(|piece| document.block_at(piece.range.start).is_none());
    let mut mentions = own.filter_map(|piece| {
        let text = &document.text[piece.range.clone()];
        match piece.shape {
            Shape::Heading(_) | Shape::Comment => None,
            Shape::Code => Some(false),
            Shape::List => {
                Some(text.lines().all(|line| line.contains(name) || line.starts_with(' ') || line.is_empty()))
            }
            // The sentence that a host's own `init` starts the file with.
            _ if text.starts_with("This file provides guidance") && !text.contains(name) => None,
            _ => Some(text.contains(name)),
        }
    });
    mentions.next() == Some(true) && mentions.all(|mentions| mentions)
}
