//! Which of a folder's files need a mirror, and who reads each.

use super::adopt;
use super::folder::{Folder, Slot};
use super::layout::{Audience, Layout};
use super::render::{Parts, Rendered, Rules};
use crate::model::RelPath;
use crate::patch::blocks::Document;
use crate::patch::imports::{self, Syntax};
use crate::plan::Planner;
use std::borrow::Cow;

/// A file that holds a mirror, and who reads it.
pub struct Holder<'a> {
    pub slot: &'a Slot,
    pub parts: Parts,
    /// The import syntaxes of its readers, which the mirror must not set off.
    pub syntaxes: Vec<Syntax>,
}

impl<'a> Holder<'a> {
    pub fn new(planner: &Planner, layout: &Layout, folder: &Folder, slot: &'a Slot, source: &Slot) -> Self {
        let reads = |audience: &&Audience| reach_of(planner, folder, audience).contains(&slot.real);
        let readers: Vec<&Audience> = layout.audiences.iter().filter(reads).collect();
        let rules = match readers.iter().filter(|audience| audience.loads_rules).count() {
            _ if !folder.path.is_root() => Rules::Omitted,
            all if all == readers.len() => Rules::Omitted,
            0 => Rules::Inlined,
            _ => Rules::Indexed,
        };
        Self {
            slot,
            parts: Parts { text: slot.real != source.real, rules },
            syntaxes: readers.iter().map(|a| a.syntax).collect(),
        }
    }

    /// The rendered text that this file needs, and that text as its readers must get it.
    pub fn body<'r>(&self, rendered: &'r Rendered, document: &Document) -> (Cow<'r, Rendered>, String) {
        let rendered = adopt::without_foreign(rendered, document).map_or(Cow::Borrowed(rendered), Cow::Owned);
        let is_inlined =
            |path: &str| self.slot.real.parent().join(path).is_some_and(|path| rendered.named.contains(&path));
        let escape = |text: String, syntax: &Syntax| {
            let mut found = imports::find_in(&text, *syntax);
            found.retain(|import| *syntax == Syntax::Bare || is_inlined(&import.path));
            if found.is_empty() { text } else { imports::escape(&text, &found) }
        };
        let body = self.syntaxes.iter().fold(rendered.text.clone(), escape);
        (rendered, body)
    }
}

/// The real files that an audience gets in this folder. One that does not exist yet counts under its first name.
pub fn reach_of(planner: &Planner, folder: &Folder, audience: &Audience) -> Vec<RelPath> {
    let slots = audience.names.iter().filter_map(|name| folder.slot(name));
    slots.flat_map(|slot| folder.reach(planner, slot, audience.syntax)).collect()
}

/// The file to write in for an audience that nothing reaches yet.
pub fn target_of<'a>(folder: &'a Folder, audience: &Audience) -> Option<&'a Slot> {
    let slots = || audience.names.iter().filter_map(|name| folder.slot(name));
    let slot = slots()
        .find(|slot| slot.mirror().is_some())
        .or_else(|| slots().find(|slot| slot.exists))
        .or_else(|| folder.slot(audience.names.first()?))?;
    folder.main_slot(&slot.real).filter(|slot| slot.is_writable)
}

/// The files that need a mirror: one for each chosen audience that gets the text in no other way.
pub fn holders<'a>(planner: &Planner, layout: &Layout, folder: &'a Folder, source: &'a Slot) -> Vec<Holder<'a>> {
    let mut slots: Vec<&Slot> = Vec::new();
    for audience in layout.chosen() {
        let reached = reach_of(planner, folder, audience);
        let through = slots.iter().copied().chain([source]).find(|slot| reached.contains(&slot.real));
        let needs_rules = |slot: &&Slot| {
            slot.real == source.real && folder.path.is_root() && slot.is_writable && !audience.loads_rules
        };
        let slot = through.map_or_else(|| target_of(folder, audience), |slot| Some(slot).filter(needs_rules));
        slots.extend(slot.filter(|slot| slots.iter().all(|other| other.real != slot.real)));
    }
    slots.into_iter().map(|slot| Holder::new(planner, layout, folder, slot, source)).collect()
}
