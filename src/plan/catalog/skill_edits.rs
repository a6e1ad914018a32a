//! Whether one file of a skill's copy was edited, and what it and its source should then hold.

use crate::model::{Code, Content, Finding, RelPath};
use crate::patch::merge::{Collision, Side};
use crate::patch::text::Text;
use crate::plan::past::{self, History, Pair, Snapshot, Trail, comparable};
use crate::plan::{Goal, Planner};

pub fn remember(planner: &mut Planner, copy: &RelPath, content: &Content) {
    planner.remember(copy, &comparable(&content.bytes));
    planner.remember(run_bit_key(copy), &run_bit(content.executable));
}

fn run_bit_key(copy: &RelPath) -> String {
    format!("\0run bit {copy}")
}

/// As a line of text, so that it has a history like any copy.
fn run_bit(executable: bool) -> String {
    format!("{executable}\n")
}

/// Whether the copy gained its run bit, rather than the source losing it.
fn was_made_executable(planner: &Planner, source: &RelPath, path: &RelPath) -> bool {
    let pair_in = |snapshot: Snapshot| {
        Some(Pair {
            copy: run_bit(snapshot.is_executable(path)?),
            expected: snapshot.is_executable(source).map(run_bit),
        })
    };
    let paths = vec![source.clone(), path.clone()];
    let trail = Trail { key: run_bit_key(path), copy: &run_bit(true), paths, pair_in: &pair_in };
    planner.past.history(&planner.draft, &trail) == History::Edited
}

fn with_trail<T>(source: &RelPath, path: &RelPath, copy: &str, ask: impl FnOnce(&Trail) -> T) -> T {
    let pair_in = |snapshot: Snapshot| {
        Some(Pair {
            copy: comparable(&snapshot.get(path)?),
            expected: snapshot.get(source).map(|bytes| comparable(&bytes)),
        })
    };
    ask(&Trail { key: path.to_string(), copy, paths: vec![source.clone(), path.clone()], pair_in: &pair_in })
}

pub fn is_unedited(planner: &Planner, source: &RelPath, path: &RelPath) -> bool {
    let (draft, tree) = (&planner.draft, &planner.project.tree);
    let copy = draft.get(path).map(|content| comparable(&content.bytes)).unwrap_or_default();
    // The source may be gone only in the draft.
    let on_disk = tree.resolve(source).and_then(|real| tree.read(&real)).ok().flatten();
    on_disk.is_some_and(|content| comparable(&content.bytes) == copy)
        || with_trail(source, path, &copy, |trail| planner.past.history(draft, trail)) == History::Unedited
}

/// What both files should hold. `None` after reporting a conflict.
pub fn merge(
    planner: &mut Planner,
    source_path: &RelPath,
    path: &RelPath,
    source: &Content,
    copy: &Content,
) -> Option<Content> {
    // Editors drop the bit by accident, so only one that was set is carried back.
    let executable = source.executable || copy.executable && was_made_executable(planner, source_path, path);
    let (expected, current) = (comparable(&source.bytes), comparable(&copy.bytes));
    if expected == current
        || is_unedited(planner, source_path, path) && crate::patch::merge::conflicts(&expected).is_empty()
    {
        return Some(Content { bytes: source.bytes.clone(), executable });
    }
    for (file, text) in [(source_path, &expected), (path, &current)] {
        if let Some(conflict) = crate::patch::merge::conflicts(text)
            .first()
            .filter(|_| file == source_path || planner.prefer != Some(Side::Source))
        {
            let line = crate::patch::text::line_at(text, conflict.start);
            planner.report(Finding::merge_conflict(file, line));
            return None;
        }
    }
    let ancestor = with_trail(source_path, path, &current, |trail| planner.past.ancestor(&planner.draft, trail));
    let settled = past::settle(ancestor.as_deref(), &expected, &current, planner.prefer).and_then(|merged| {
        match Text::decode(&source.bytes) {
            _ if merged == expected => Ok(source.bytes.clone()),
            _ if merged == current => Ok(copy.bytes.clone()),
            Ok(text) if !merged.contains('\0') => Ok(text.encode(merged.trim_start_matches('\u{feff}')).into()),
            _ => Err(Collision::between(&expected, &current)),
        }
    });
    let report = |collision: Collision| {
        let message = past::describe(&collision, ancestor.is_some(), source_path.as_str(), path);
        planner.drift(Code::CopyStale, path, format!("{path} differs from {source_path}"));
        if planner.goal != Goal::Check || ancestor.is_some() {
            planner.report(Finding::new(Code::CopyConflict, path, message, past::PREFER_FIX).at(collision.line + 1));
        }
    };
    settled.map(|bytes| Content { bytes, executable }).map_err(report).ok()
}
