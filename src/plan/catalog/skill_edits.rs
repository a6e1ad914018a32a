//! Whether one file of a skill's copy was edited, and what it and its source should then hold.

use crate::model::{Code, Content, Finding, RelPath};
use crate::patch::blocks::Document;
use crate::patch::conflict;
use crate::patch::merge::{Collision, Side};
use crate::patch::text::{Text, line_at};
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

pub fn is_unedited(planner: &Planner, source: &RelPath, path: &RelPath) -> bool {
    let (draft, tree) = (&planner.draft, &planner.project.tree);
    let copy = draft.get(path).map(|content| comparable(&content.bytes)).unwrap_or_default();
    // The source may be gone only in the draft.
    let on_disk = tree.resolve(source).and_then(|real| tree.read(&real)).ok().flatten();
    on_disk.is_some_and(|content| comparable(&content.bytes) == copy)
        || with_trail(source, path, &copy, |trail| planner.past.history(draft, trail)) == History::Unedited
}

/// The conflict that a merge under way has left in a file.
pub fn unmerged(planner: &Planner, path: &RelPath) -> Option<Finding> {
    let content = planner.draft.get(path)?;
    let text = std::str::from_utf8(&content.bytes).ok()?;
    let conflict = conflict::find(text).into_iter().next().filter(|_| planner.project.tree.git.is_unmerged(path))?;
    Some(Finding::merge_conflict(path, line_at(text, conflict.start)))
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
    let conflict_in = |path: &RelPath, text: &str| {
        let document = Document::plain(text.to_owned());
        let start = *Snapshot::now(&planner.draft).conflict_starts(path, &document).first()?;
        Some(Finding::merge_conflict(path, document.line_at(start)))
    };
    let is_derived = |trail: &Trail| planner.past.is_only_derived(&planner.draft, trail, &expected);
    let refusal = match (conflict_in(source_path, &expected), conflict_in(path, &current)) {
        (Some(in_source), _) => Some(in_source),
        _ if is_unedited(planner, source_path, path) => return as_source,
        (None, Some(_))
            if planner.prefer == Some(Side::Source) || with_trail(source_path, path, &current, is_derived) =>
        {
            return as_source;
        }
        (None, in_copy) => in_copy.map(|finding| Finding {
            fix: format!("resolve it, or run `agentlay sync --prefer source` to take the text of {source_path}"),
            ..finding
        }),
    };
    if let Some(refusal) = refusal {
        planner.report(refusal);
        return None;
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
