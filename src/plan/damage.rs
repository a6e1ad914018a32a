//! Telling a file that is empty or cut off, as after a crash or a full disk, from one that was edited.

use super::Engine;
use super::decide::{Damage, MergeBases};
use crate::document::Document;
use crate::document::json::members;
use crate::hosts::settings_of;
use crate::model::{Part, RelPath, Root, Target};
use crate::project::{Inputs, Revision};
use crate::safety::carried::CarriedEdit;
use crate::text::merge::{is_cut_off, lines_missing};
use crate::text::{Text, normalized_text};
use memchr::memmem::{find, rfind};
use std::collections::{BTreeSet, HashSet};

/// Whether a file holds nothing, as after a crash in the middle of a write. Some file systems leave NUL bytes.
pub fn is_blank(bytes: &[u8]) -> bool {
    let rest = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    rest.iter()
        .all(|byte| byte.is_ascii_whitespace() || *byte == 0)
}

/// Consecutive lines that a copy got from its sources and still has, and that the sources no longer give.
pub struct Stretch<'a> {
    /// The last line of text above the stretch.
    above: &'a str,
    text: String,
}

impl<'a> Stretch<'a> {
    /// Finds the stretches in a copy's known versions. `expected` is what the sources give now.
    pub fn all(bases: &'a MergeBases, copy: &str, expected: &str) -> Vec<Self> {
        let at_stake = HashSet::<&str>::from_iter(lines_missing(copy, expected));
        let mut all: Vec<Self> = Vec::new();
        for base in bases.known.iter().filter(|_| !at_stake.is_empty()) {
            let (mut above, mut is_open) = ("", false);
            for line in base.text.split_inclusive('\n') {
                let (is_lost, is_text) = (at_stake.contains(line.trim()), !line.trim().is_empty());
                if is_lost && !is_open {
                    let text = String::new();
                    all.push(Self { above, text });
                }
                is_open = is_lost || is_open && !is_text;
                match all.last_mut() {
                    Some(stretch) if is_open => stretch.text += line,
                    _ if is_text => above = line.trim(),
                    _ => {}
                }
            }
        }
        all
    }

    /// Returns a source as it was before, if the stretch went on from where the source now ends.
    fn completing(&self, source: &str) -> Option<String> {
        let stub = source.rsplit('\n').next().unwrap_or_default();
        match self.text.strip_prefix(stub) {
            Some(rest) if !stub.is_empty() => Some([source, rest].concat()),
            _ => (source.trim_end().rsplit('\n').next()?.trim() == self.above)
                .then(|| [source, "\n", &self.text].concat()),
        }
    }
}

/// Returns the damage, if a source is empty or cut off. A committed state never counts as damage: it is taken as
/// intended, and git has the earlier text.
pub fn of_source(
    engine: &Engine,
    source: &RelPath,
    bases: &MergeBases,
    lost: &[Stretch],
) -> Option<Damage> {
    let inputs = &engine.inputs;
    let read = |revision| inputs.files_at(revision).read(source).ok().flatten();
    let (bytes, planned) = (read(Revision::Disk)?, read(Revision::Draft)?);
    let committed =
        std::cell::LazyCell::new(|| read(Revision::Commit(inputs.project.tree.git.head()?)));
    // Only a copy's text or a pinned version mends the damage. Another change, such as a new guide block, does not.
    let is_from_a_copy =
        |edit: &CarriedEdit| edit.source == *source && edit.copy.part != Part::Addition;
    let is_mended = || {
        engine.carried_edits.iter().any(is_from_a_copy) || inputs.ledger.of_file(source).is_some()
    };
    // An empty file that this run has restored from git may still lack text that was never committed.
    if planned != bytes
        && is_mended()
        && !(is_blank(&bytes) && committed.as_ref() == Some(&planned))
    {
        return None;
    }
    let text = normalized_text(&bytes);
    let is_damaged = if is_blank(&bytes) {
        !committed.as_deref().is_some_and(is_blank)
    } else {
        // Checking for a final line break first avoids a call to git for most texts.
        let is_cut = bases.known.iter().any(|base| is_cut_off(&text, &base.text))
            || lost
                .iter()
                .filter_map(|stretch| stretch.completing(&text))
                .any(|whole| is_cut_off(&text, &whole))
            || !text.ends_with('\n')
                && committed
                    .as_deref()
                    .is_some_and(|old| is_cut_off(&text, &normalized_text(old)));
        is_cut && committed.as_deref().map(normalized_text).as_ref() != Some(&text)
    };
    is_damaged.then(|| Damage {
        source: source.clone(),
        last_line: text.rsplit('\n').next().unwrap_or_default().to_owned(),
    })
}

/// Returns the damage, if the settings file that defined a server was empty when the run began, or has been reset. Hosts
/// start a personal file afresh when it is corrupt, whereas removing the last server leaves an empty list in JSON.
pub fn of_server_source(inputs: &Inputs, source: &RelPath) -> Option<Damage> {
    let key = settings_of(&inputs.project.world.hosts, source)?
        .1
        .servers_key?;
    let read = |revision| inputs.files_at(revision).read(source);
    let on_disk = read(Revision::Disk).ok()?;
    let is_emptied = || {
        let committed = || read(Revision::Commit(inputs.project.tree.git.head()?)).ok()?;
        on_disk.as_deref().is_some_and(is_blank) && !committed().as_deref().is_some_and(is_blank)
    };
    // No host resets a file that holds only servers.
    let may_be_reset = inputs.root == Root::Home && !source.name().contains("mcp");
    let is_reset = || {
        let data = match &on_disk {
            Some(bytes) => Document::parse(source, Text::lf_of(bytes)?).ok()?.data,
            None => serde_json::Value::Null,
        };
        let from_it = inputs
            .project
            .ledger()
            .iter()
            .filter(|(_, receipt)| receipt.provenance.source() == Some(source));
        let known = BTreeSet::from_iter(from_it.filter_map(|(target, _)| match &target.part {
            Part::Server(name) => Some(name),
            _ => None,
        }));
        // Somebody may have added a server since the reset.
        let has_only_strangers = known.len() > 1
            && members(&data[key]).next().is_some()
            && known.iter().all(|name| data[key].get(name).is_none());
        // A TOML file has no key left once its only server is removed, but it keeps the user's plain settings. A host
        // writes only tables into a fresh file, such as its trusted projects.
        let may_be_meant = source.extension() == Some("toml")
            && known.len() < 2
            && members(&data).any(|(_, value)| !value.is_object());
        let lacks_its_list = data.get(key).is_none() && !may_be_meant;
        Some(lacks_its_list || has_only_strangers)
    };
    let is_damaged =
        !inputs.draft.is_removed(source) && (is_emptied() || may_be_reset && is_reset()?);
    is_damaged.then(|| Damage {
        source: source.clone(),
        last_line: String::new(),
    })
}

/// Whether a server is the last table of a TOML file that also lacks another of agentlay's servers. TOML still parses
/// when it is cut off between two lines.
pub fn ends_a_cut_off_file(inputs: &Inputs, Target { path, part }: &Target) -> bool {
    let lacks_another = || {
        let (Part::Server(name), Some("toml")) = (part, path.extension()) else {
            return None;
        };
        let bytes = inputs.files_at(Revision::Disk).read(path).ok()??;
        let last_table = &bytes[rfind(&bytes, b"\n[").map_or(0, |at| at + 1)..];
        find(
            last_table.split(|byte| *byte == b'\n').next()?,
            name.as_bytes(),
        )?;
        let key = settings_of(&inputs.project.world.hosts, path)?
            .1
            .servers_key?;
        let document = Document::parse(path, Text::lf_of(&bytes)?).ok()?;
        let is_missing = |(target, _): (&Target, _)| match &target.part {
            Part::Server(other) => document.data[key].get(other).is_none(),
            _ => false,
        };
        Some(inputs.project.ledger().in_file(path).any(is_missing))
    };
    lacks_another() == Some(true)
}
