//! Saving the user's own text in the files that `--local` hides, since git overwrites such a file without warning.

use crate::catalog::skills::folder_of;
use crate::disk::Order;
use crate::document::blocks::Markdown;
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::record::{Details, RecordKey, Recorded};
use crate::model::{Finding, Kind, Part, RelPath, Target};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::text::{Text, is_blank, merge, secrets, trim_blank_lines};
use std::collections::HashSet;

/// The files in which the user's own entries are defined.
#[derive(Default)]
struct OwnFiles<'e> {
    of_entries: HashSet<&'e RelPath>,
    with_servers: HashSet<&'e RelPath>,
}

/// Brings the notes in the local record in line with the hidden files.
pub fn save<'p>(engine: &mut Engine, hidden: impl Iterator<Item = &'p RelPath>) {
    let (entries, mut own) = (engine.entries(), OwnFiles::default());
    for entry in entries.iter() {
        let as_server = || Target::new(&entry.path, Part::Server(entry.name.clone()));
        if entry.kind != Kind::Mcp {
            own.of_entries.insert(&entry.path);
        } else if !engine.inputs.is_output(&as_server()) {
            own.with_servers.insert(&entry.path);
        }
    }
    for path in hidden {
        let key = RecordKey::Notes(path.clone());
        let new = notes_in(engine, &own, path)
            .map(|notes| Recorded::of(notes.into_bytes().into(), Details::default()));
        if new.as_ref().map(|new| &new.bytes)
            != engine.record.get(&key).as_ref().map(|old| &old.bytes)
        {
            engine.record_changes.texts.insert(key, new);
        }
    }
}

/// Returns the user's own text in a hidden file: all of an entry's source, or the text around agentlay's blocks. For a
/// settings file with a server of the user's, returns the whole file with its secrets masked.
fn notes_in(engine: &Engine, own: &OwnFiles, path: &RelPath) -> Option<String> {
    let main = folder_of(path).child(SKILL_FILE);
    let is_of_an_entry = own.of_entries.contains(path) || own.of_entries.contains(&main);
    // A personal file such as `.env` may hold passwords, which the record must not.
    if is_of_an_entry && !path.is_personal() && !engine.inputs.has_output_in(path) {
        return Some(secrets::mask_file(
            path.name(),
            &engine.inputs.text(path).ok()??.lf,
        ));
    }
    if own.with_servers.contains(path) {
        return Some(secrets::mask_certain(&engine.inputs.text(path).ok()??.lf));
    }
    let file = engine
        .inputs
        .draft
        .get(path)
        .filter(|_| path.extension() == Some("md"))?;
    let document = Markdown::parse(Text::lf_of(&file.bytes)?).ok()?;
    let notes = Some(document.own_text()).filter(|own| **own != *document.text)?;
    (!is_blank(&notes)).then(|| trim_blank_lines(&notes))
}

/// Git overwrites an excluded file when a merge brings in the same path. This saves the user's notes from that file in
/// a personal file beside it, and returns the personal file's path.
pub fn rescue(engine: &mut Engine, path: &RelPath) -> Result<Option<RelPath>, Finding> {
    let key = RecordKey::Notes(path.clone());
    let Some(notes) = engine
        .record
        .get(&key)
        .and_then(|entry| Text::lf_of(&entry.bytes))
    else {
        return Ok(None);
    };
    engine.record_changes.texts.insert(key, None);
    if engine
        .inputs
        .text(path)?
        .is_some_and(|now| merge::survives_in(&notes, &now.lf))
    {
        return Ok(None);
    }
    let (stem, extension) = path.name().rsplit_once('.').unwrap_or((path.name(), "txt"));
    let file = path.parent().child(&format!("{stem}.local.{extension}"));
    let old = engine.inputs.text(&file)?.unwrap_or_default();
    let text = if old.lf.is_empty() {
        notes
    } else {
        format!("{}\n{notes}", old.lf)
    };
    engine.write(Rewrite {
        alert: Some(format!(
            "Git replaced {path} with the team's file, so what you had added to it is now in {file}."
        )),
        ..Rewrite::new(
            &file,
            old.encode(&text),
            Order::Source,
            format!("your notes from {path}"),
        )
    })?;
    Ok(Some(file))
}

/// Puts the notes back into a hidden file that a visit to another branch has removed. Git overwrites the file on the
/// way there, and deletes it on the way back.
pub fn restore(engine: &mut Engine, path: &RelPath) -> Result<bool, Finding> {
    let git = &engine.inputs.project.tree.git;
    let notes = || Text::lf_of(&engine.record.get(&RecordKey::Notes(path.clone()))?.bytes);
    let Some(notes) = notes().filter(|_| !git.recent_changes_with_reflog(path).is_empty()) else {
        return Ok(false);
    };
    let alert =
        format!("Git removed {path}, which another branch tracks, so your text in it is restored.");
    engine.write(Rewrite {
        alert: Some(alert),
        ..Rewrite::new(path, notes, Order::Source, "your notes")
    })
}
