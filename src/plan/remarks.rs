//! The messages and findings about the changes that a run makes, and about what it leaves to the user.

use super::case::{Actual, Case};
use super::decide::Decision;
use super::round::Judged;
use crate::catalog::skills;
use crate::hosts::skills::SKILL_FILE;
use crate::model::Root;
use crate::model::{Code, Finding, Part, Provenance, RelPath, SYNC, Target, digest, words};
use crate::produce::{Edit, Loss, OnEdit, Output, Producer, Wanted};
use crate::project::Inputs;
use crate::text::{merge, secrets};
use std::collections::{BTreeMap, HashSet};

const MAX_QUOTED_CHARACTERS: usize = 60;

/// The reason for a change, as the list of changes shows it.
pub fn why(case: &Case, edit: Edit) -> String {
    let source = case.output.sources.first().cloned().unwrap_or_default();
    let is_source_gone = matches!(edit, Edit::TakeOut) && case.output.on_edit == OnEdit::CarryBack;
    match case.provenance() {
        Some(Provenance::Pinned(pin)) => {
            let supplier = pin
                .pack()
                .map_or("payload".into(), |name| format!("pack {name}"));
            match edit {
                Edit::PutMerged(_) => format!("{supplier}, merged with your edits"),
                Edit::Put(_) if case.restores && pin.pack().is_none() => {
                    format!("{supplier}, restored")
                }
                _ => supplier,
            }
        }
        Some(Provenance::Copy { .. }) if is_source_gone => format!("its source {source} is gone"),
        Some(Provenance::Copy { .. }) | None => {
            format!("copy of {}", skills::folder_of(&source).parent())
        }
        Some(Provenance::Translation { .. }) => format!("translation of {}", source.parent()),
        Some(Provenance::Server { .. }) => "MCP servers".into(),
        Some(Provenance::Guard { .. }) => "deny and ask rules".into(),
        Some(Provenance::Skeleton) => "settings".into(),
    }
}

fn behind(producer: &dyn Producer, output: &Output, what: &str) -> Finding {
    let lines = output.block.as_ref().and_then(|block| block.lines);
    let message = format!("{} {what}", output.target);
    Finding {
        line: lines.map(|(marker, _)| marker),
        ..Finding::new(producer.stale_code(), &output.target.path, message, SYNC)
    }
}

/// The finding that `check` reports for an output that `sync` would change.
pub fn drift(producer: &dyn Producer, case: &Case) -> Finding {
    let output = &case.output;
    let source = output.sources.first().filter(|_| case.pin().is_none());
    let what = match (&case.wanted, source) {
        (Some(_), _) if case.actual == Actual::Missing => "is missing".into(),
        (Some(_), Some(source)) if *source == output.target.path => "is out of date".into(),
        (Some(_), Some(source)) => format!("differs from {source}"),
        (Some(_), None) => "was changed".into(),
        (None, Some(source)) if output.on_edit == OnEdit::CarryBack => {
            format!("still exists, but its source {source} is gone")
        }
        (None, _) => "is no longer wanted".into(),
    };
    behind(producer, output, &what)
}

/// The finding that `check` reports for an edit that `sync` would carry back.
pub fn edited(producer: &dyn Producer, output: &Output) -> Finding {
    let source = output.sources.first().cloned().unwrap_or_default();
    behind(
        producer,
        output,
        &format!("was edited, and {source} does not have the edit yet"),
    )
}

/// The note for an output that stays on disk and now belongs to the user.
pub fn kept(Judged { case, decision, .. }: &Judged) -> Option<Finding> {
    let target = &case.output.target;
    let reason = match (decision, &case.output.wanted, &target.part) {
        (Decision::MoveOut(_), Wanted::Absent, _) => {
            "your lines from its guide block are still in it".to_owned()
        }
        (Decision::Moved, ..) => {
            return Some(Finding {
                fix: "nothing: edit it here from now on".into(),
                ..Finding::kept(&target.path, "its source was moved here")
            });
        }
        (Decision::Disown, ..) if case.actual == Actual::Missing || case.is_switched_off() => {
            return None;
        }
        (Decision::Disown, Wanted::Released(reason), _) => (*reason)?.to_owned(),
        (Decision::Disown, _, Part::Mirror) => {
            "its mirror was edited, so only the markers are gone".to_owned()
        }
        (Decision::Disown, _, Part::Import(from)) => {
            format!("its block for {from} was edited, so only the markers are gone")
        }
        (Decision::Disown, _, Part::Server(name)) => format!("its server \"{name}\" was edited"),
        (Decision::Disown, _, Part::Guard(slot)) => format!("its guard \"{slot}\" was edited"),
        (Decision::Disown, ..) => "it was edited".to_owned(),
        _ => return None,
    };
    Some(Finding::kept(&target.path, &reason))
}

/// The alert for a guard or a pack's file whose edit is replaced.
pub fn overwritten(Judged { case, decision, .. }: &Judged) -> Option<String> {
    let target = &case.output.target;
    let content = case
        .content()
        .filter(|_| *decision == Decision::Write && !case.is_in_step())?;
    let is_edited = || case.received_digest() != Some(&digest(content));
    match case.provenance()? {
        Provenance::Guard { of, .. } if case.receipt.is_some() && is_edited() => Some(format!(
            "A guard in {} was changed, so it is written again; to change it, edit {of}.",
            target.path
        )),
        Provenance::Pinned(pin) if pin.pack().is_some() && is_edited() => Some(format!(
            "The edit in {target} is replaced by the pack's text; `agentlay undo` brings it back."
        )),
        _ => None,
    }
}

pub fn deleted_payload(case: &Case) -> Option<Finding> {
    let path = &case.output.target.path;
    let fix = "run `agentlay repair` to restore it, or add it to `exclude` in the config to leave it deleted";
    let is_payload = case.output.may_be_deleted || case.pin()?.pack().is_none();
    is_payload.then(|| {
        Finding::new(
            Code::PayloadMissing,
            path,
            format!("{path} was deleted"),
            fix,
        )
    })
}

/// The message that a source's copies are removed because the user deleted the source.
pub fn deleted_source(inputs: &Inputs, case: &Case) -> Option<String> {
    let source = case
        .output
        .sources
        .first()
        .filter(|_| case.output.on_edit == OnEdit::CarryBack)?;
    let tree = &inputs.project.tree;
    if tree.node(&tree.resolve(source).ok()?).is_some() || inputs.is_derived(source) {
        return None;
    }
    let skill = skills::folder_of(source);
    match case.provenance()? {
        Provenance::Copy { .. } if *source == skill.child(SKILL_FILE) => Some(format!(
            "{skill} was deleted, so its copy is removed too; `agentlay undo` brings the copy back."
        )),
        Provenance::Translation { .. } => Some(format!(
            "{source} was deleted, so its translations are removed too; `agentlay undo` brings them back."
        )),
        _ => None,
    }
}

/// Says why a server that the user deleted from one host's settings is back.
pub fn deleted_in_copy(case: &Case) -> Option<String> {
    let output = &case.output;
    let is_back = case.actual == Actual::Missing
        && case.receipt.is_some()
        && case.wanted.is_some()
        && case.pin().is_none();
    let source = output
        .sources
        .first()
        .filter(|_| is_back && matches!(output.target.part, Part::Server(_)))?;
    Some(format!(
        "Since {} was missing, it is written again; to rename or remove it, edit {source}.",
        output.target
    ))
}

pub fn server_taken_out(inputs: &Inputs, Judged { case, decision, .. }: &Judged) -> Option<String> {
    match &case.output.target.part {
        Part::Server(name)
            if *decision == Decision::Remove && inputs.wants_core && case.pin().is_none() =>
        {
            Some(format!(
                "The MCP server \"{name}\" is taken out of the settings that no longer get it."
            ))
        }
        _ => None,
    }
}

/// Returns one note for each source that loses something in translation, however many hosts are affected. Losses in an
/// output that is not written are left out.
pub fn on_losses(losses: Vec<Loss>, decisions: &[Judged]) -> Vec<Finding> {
    if losses.is_empty() {
        return Vec::new();
    }
    let placed = decisions
        .iter()
        .filter(|judged| judged.decision != Decision::Taken && judged.case.wanted.is_some());
    let placed: HashSet<&Target> = placed.map(|judged| &judged.case.output.target).collect();
    let mut by_source: BTreeMap<RelPath, BTreeMap<String, Vec<&str>>> = BTreeMap::new();
    for loss in losses
        .into_iter()
        .filter(|loss| placed.contains(&loss.target))
    {
        by_source
            .entry(loss.source)
            .or_default()
            .entry(loss.what)
            .or_default()
            .push(loss.host);
    }
    let note = |(source, losses): (RelPath, BTreeMap<String, Vec<&str>>)| {
        let mut by_hosts: BTreeMap<Vec<&str>, Vec<String>> = BTreeMap::new();
        for (lost, mut hosts) in losses {
            hosts.dedup();
            by_hosts.entry(hosts).or_default().push(lost);
        }
        let parts = by_hosts
            .iter()
            .map(|(hosts, lost)| format!("to {}: {}", words::list(hosts), lost.join(", ")));
        let message = format!("not carried over {}", parts.collect::<Vec<_>>().join("; "));
        let fix = match by_hosts.values().flatten().all(|lost| lost == "`model`") {
            true => "to choose the model in those hosts, add a `[models.NAME]` table to the config",
            false => "nothing, unless you need it there: then write that host's file by hand",
        };
        Finding::new(Code::TranslationLossy, source, message, fix)
    };
    by_source.into_iter().map(note).collect()
}

pub fn text_taken_out(root: Root, source: &RelPath, before: &str, after: &str) -> Option<String> {
    let mut lines = merge::lines_missing(before, after);
    // A settings line that only gained a value, or was wrapped anew, has lost nothing.
    if matches!(source.extension(), Some("json" | "jsonc" | "toml"))
        && !merge::has_more_words(before, after)
    {
        lines.clear();
    }
    let first = secrets::mask_for(root, &secrets::mask_file(source.name(), lines.first()?));
    let quoted: String = first.chars().take(MAX_QUOTED_CHARACTERS).collect();
    let cut = if quoted.len() < first.len() {
        "..."
    } else {
        ""
    };
    let more = if lines.len() > 1 {
        format!(" and {}", words::count(lines.len() - 1, "more line"))
    } else {
        String::new()
    };
    Some(format!("Removed from {source}: \"{quoted}{cut}\"{more}"))
}
