//! `init --minimal` moves each folder's text into `AGENTS.md`. `uninstall` moves it back where nothing has changed.

use crate::disk::Order;
use crate::ledger::record::{Details, Entry, Key};
use crate::model::{Bytes, Finding, RelPath, digest};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::instructions::Layout;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One instruction file before the move, and the digest of what the move left. `None` is no file.
#[derive(Serialize, Deserialize)]
pub struct Moved {
    path: RelPath,
    before: Option<String>,
    after: Option<String>,
}

pub fn remember_move(engine: &mut Engine, layout: &Layout) {
    let draft = &engine.inputs.draft;
    let mut by_folder: BTreeMap<RelPath, Option<Vec<Moved>>> = BTreeMap::new();
    for path in draft.changed() {
        let Some(folder) = layout.owner_of(path) else {
            continue;
        };
        let before = draft
            .tree
            .read(path)
            .ok()
            .flatten()
            .map(|file| String::from_utf8(file.bytes.to_vec()));
        let after = draft.get(path).map(|file| digest(&file.bytes));
        let files = by_folder.entry(folder).or_insert(Some(Vec::new()));
        match (before.transpose(), files.as_mut()) {
            (Ok(before), Some(files)) => files.push(Moved {
                path: path.clone(),
                before,
                after,
            }),
            _ => *files = None,
        }
    }
    for (folder, files) in by_folder {
        let bytes: Bytes = serde_json::to_vec(&files.unwrap_or_default())
            .unwrap_or_default()
            .into();
        // An entry in which a secret had to be masked cannot give the bytes back.
        let entry = Some(Entry::of(bytes, Details::default()))
            .filter(|entry| entry.details.unmasked.is_none());
        engine
            .record_changes
            .texts
            .insert(Key::BeforeMove(folder), entry);
    }
}

/// The files of each folder that is still as `init --minimal` left it.
pub fn unchanged_since_move(engine: &Engine) -> Vec<Moved> {
    let is_unchanged = |file: &Moved| {
        engine
            .inputs
            .draft
            .get(&file.path)
            .map(|now| digest(&now.bytes))
            == file.after
    };
    let keys = engine
        .record
        .keys()
        .filter(|key| matches!(key, Key::BeforeMove(_)));
    keys.filter_map(|key| serde_json::from_slice::<Vec<Moved>>(&engine.record.get(key)?.bytes).ok())
        .filter(|files| files.iter().all(is_unchanged))
        .flatten()
        .collect()
}

pub fn move_back(engine: &mut Engine, files: Vec<Moved>) -> Result<(), Finding> {
    for Moved { path, before, .. } in files {
        engine.write(match before {
            Some(text) => Rewrite::new(&path, text, Order::Source, "original restored"),
            None => Rewrite::removal(&path, "its text is back where it was"),
        })?;
    }
    Ok(())
}
