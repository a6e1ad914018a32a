//! Saving the user's own text in the files that `--local` hides, since git overwrites such a file without warning.

use crate::catalog::policy::has_a_value;
use crate::catalog::skills::folder_of;
use crate::disk::Order;
use crate::document::blocks::Markdown;
use crate::document::json::members;
use crate::document::{Document, paragraphs};
use crate::hosts::settings_of;
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::record::{Details, RecordKey, Recorded};
use crate::model::{Finding, Kind, Part, Provenance, RelPath, Target, digest};
use crate::plan::Engine;
use crate::plan::slot_of;
use crate::produce::Rewrite;
use crate::project::Inputs;
use crate::text::{Text, is_blank, merge, normalized_text, secrets, trim_blank_lines};
use std::cell::LazyCell;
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
    let git = &engine.inputs.project.tree.git;
    let last_move = LazyCell::new(|| git.moves_of_head().into_iter().next());
    for path in hidden {
        let key = RecordKey::Notes(path.clone());
        let mut new = notes_in(engine, &own, path)
            .map(|notes| Recorded::of(notes.into_bytes().into(), Details::default()));
        let is_restored = engine.inputs.project.tree.node(path).is_none();
        if new.as_ref().map(|new| &new.bytes)
            != engine.record.get(&key).as_ref().map(|old| &old.bytes)
            || is_restored && new.is_some()
        {
            if let Some(new) = &mut new {
                new.details.last_move.clone_from(&last_move);
            }
            engine.record_changes.texts.insert(key, new);
        }
    }
}

/// Returns the user's own text in a hidden file: all of an entry's source or of an edited installed file, or the text
/// around agentlay's blocks. For a settings file with a server or a setting of the user's, returns the whole file with
/// its secrets masked.
fn notes_in(engine: &Engine, own: &OwnFiles, path: &RelPath) -> Option<String> {
    let main = folder_of(path).child(SKILL_FILE);
    let is_of_an_entry = own.of_entries.contains(path) || own.of_entries.contains(&main);
    // A personal file such as `.env` may hold passwords, which the record must not.
    let is_an_edited_pin = || {
        let pin = engine.inputs.ledger.of_file(path).and_then(Provenance::pin);
        pin.zip(engine.inputs.draft.get(path))
            .is_some_and(|(pin, file)| pin.digest != digest(&file.bytes))
    };
    if is_of_an_entry && !path.is_personal() && !engine.inputs.has_output_in(path)
        || is_an_edited_pin()
    {
        return Some(secrets::mask_file(
            path.name(),
            &engine.inputs.text(path).ok()??.lf,
        ));
    }
    if own.with_servers.contains(path) || has_own_settings(&engine.inputs, path) == Some(true) {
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

/// Whether a settings file holds a value that agentlay did not put there.
fn has_own_settings(inputs: &Inputs, path: &RelPath) -> Option<bool> {
    let is_settings = matches!(path.extension(), Some("json" | "jsonc" | "toml"));
    inputs
        .ledger
        .in_file(path)
        .find(|(target, _)| is_settings && target.part.is_setting())?;
    let settings = settings_of(&inputs.project.world.hosts, path).map(|(_, settings)| settings);
    let text = paragraphs::users_part(&inputs.text(path).ok()??.lf).to_string();
    let mut data = Document::parse(path, text).ok()?.data;
    for (target, _) in inputs
        .ledger
        .in_file(path)
        .filter(|(target, _)| target.part != Part::Skeleton)
    {
        slot_of(&target.part, settings).remove_from(&mut data);
    }
    let skeleton = Document::parse(path, settings.map_or("", |it| it.skeleton).to_owned())
        .ok()?
        .data;
    Some(members(&data).any(|(key, value)| *value != skeleton[key] && has_a_value(value)))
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
    let hint = on_secrets(&notes);
    let text = if old.lf.is_empty() {
        notes
    } else {
        format!("{}\n{notes}", old.lf)
    };
    engine.write(Rewrite {
        alert: Some(format!(
            "Git replaced {path} with the team's file, so what you had added to it is now in {file}.{hint}"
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
    let Some(saved) = engine.record.get(&RecordKey::Notes(path.clone())) else {
        return Ok(false);
    };
    let git = &engine.inputs.project.tree.git;
    if !git.has_checked_out(path, saved.details.last_move.as_deref()) {
        return Ok(false);
    }
    let notes = normalized_text(&saved.bytes);
    let alert = format!(
        "Git removed {path}, which another branch tracks, so your text in it is restored.{}",
        on_secrets(&notes)
    );
    engine.write(Rewrite {
        alert: Some(alert),
        ..Rewrite::new(path, &*notes, Order::Source, "your notes")
    })
}

/// Returns a sentence to add to an alert, if the saved text has a secret masked.
fn on_secrets(notes: &str) -> String {
    match notes.contains(secrets::MASK) {
        true => format!(
            " agentlay never stores a secret, so type it again where the file shows {}.",
            secrets::MASK
        ),
        false => String::new(),
    }
}
