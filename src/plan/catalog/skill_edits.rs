//! Whether one file of a skill's copy was edited, and what it and its source should then hold.

use crate::model::{Code, Content, Finding, RelPath};
use crate::patch::blocks::Document;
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
    let trail = Trail {
        key: run_bit_key(path),
        copy: &run_bit(true),
        file: path,
        sources: vec![source.clone()],
        pair_in: &pair_in,
    };
    planner.past.history(&planner.draft, &trail) == History::Edited
}

fn with_trail<T>(source: &RelPath, path: &RelPath, copy: &str, ask: impl FnOnce(&Trail) -> T) -> T {
    let pair_in = |snapshot: Snapshot| {
        Some(Pair {
            copy: comparable(&snapshot.get(path)?),
            expected: snapshot.get(source).map(|bytes| comparable(&bytes)),
        })
    };
    ask(&Trail { key: path.to_string(), copy, file: path, sources: vec![source.clone()], pair_in: &pair_in })
}

/// The source may be gone or changed only in the draft.
fn equals_source_on_disk(planner: &Planner, source: &RelPath, copy: &str) -> bool {
    let tree = &planner.project.tree;
    let on_disk = tree.resolve(source).and_then(|real| tree.read(&real)).ok().flatten();
    on_disk.is_some_and(|content| comparable(&content.bytes) == copy)
}

pub fn is_unedited(planner: &Planner, source: &RelPath, path: &RelPath) -> bool {
    let copy = planner.draft.get(path).map(|content| comparable(&content.bytes)).unwrap_or_default();
    equals_source_on_disk(planner, source, &copy)
        || with_trail(source, path, &copy, |trail| planner.past.history(&planner.draft, trail)) == History::Unedited
}

/// The line of the first conflict marker that is no example.
fn conflict_line(planner: &Planner, path: &RelPath, text: &str) -> Option<usize> {
    let document = Document::plain(text.to_owned());
    Some(document.line_at(*Snapshot::now(&planner.draft).conflict_starts(path, &document).first()?))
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
    let as_source = Some(Content { bytes: source.bytes.clone(), executable });
    if expected == current {
        return as_source;
    }
    if let Some(line) = conflict_line(planner, source_path, &expected) {
        planner.report(Finding::merge_conflict(source_path, line));
        return None;
    }
    if equals_source_on_disk(planner, source_path, &current) {
        return as_source;
    }
    let ancestor = with_trail(source_path, path, &current, |trail| planner.past.ancestor(&planner.draft, trail));
    if ancestor.as_ref() == Some(&current) {
        return as_source;
    }
    if let Some(line) = conflict_line(planner, path, &current) {
        let is_derived = |trail: &Trail| planner.past.is_only_derived(&planner.draft, trail, &expected);
        if planner.prefer == Some(Side::Source) || with_trail(source_path, path, &current, is_derived) {
            return as_source;
        }
        planner.report(Finding::merge_conflict_in_copy(path, line, source_path));
        return None;
    }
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
