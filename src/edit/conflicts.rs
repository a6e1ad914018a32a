//! Settings files that git or the user changed around agentlay's outputs, through a merge conflict or a rename.

mod sides;

use crate::disk::Order;
use crate::document::{Document, SlotEdit, Splice, json};
use crate::hosts::settings_of;
use crate::ledger::Branches;
use crate::model::guard::Slot;
use crate::model::{Finding, Part, RelPath, Target};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::project::Inputs;
use crate::text::conflict;
use sides::{Sides, edited, marked_versions, without_guards};
use std::collections::BTreeSet;

/// Moves the receipts along when a settings file takes its other name, as from `opencode.json` to `opencode.jsonc`.
pub fn follow_renames(engine: &mut Engine) {
    let inputs = &mut engine.inputs;
    let hosts = inputs.project.world.hosts.iter();
    for settings in hosts.filter_map(|host| host.facts().settings.as_ref()) {
        let paths = || settings.files.iter().copied().map(RelPath::from_trusted);
        if settings.files.len() > 1
            && let Some(old) =
                paths().find(|old| inputs.has_output_in(old) && inputs.draft.read(old) == Ok(None))
            && let Some(new) =
                paths().find(|new| !inputs.has_output_in(new) && inputs.draft.is_file(new))
        {
            inputs.ledger.follow_rename(&old, &new);
        }
    }
}

/// Resolves the merge conflicts in settings files that touch only agentlay's parts. Two branches that each add a server
/// or a rule cause such a conflict in every host's settings.
pub fn join_branches(engine: &mut Engine) -> Result<(), Finding> {
    let targets = engine.inputs.ledger.iter().map(|(target, _)| target);
    let paths: BTreeSet<RelPath> = targets
        .filter(|it| it.part.is_setting())
        .map(|it| it.path.clone())
        .collect();
    let project = engine.inputs.project;
    let awaits_a_commit = !paths.is_empty() && project.tree.git.awaits_a_commit();
    let branches = std::cell::LazyCell::new(|| Branches::of(project.checkout(&project.config)));
    for path in &paths {
        let inputs = &engine.inputs;
        let Some(text) = inputs.text(path).ok().flatten() else {
            continue;
        };
        let line = conflict::first_line(&text.lf);
        if (line.is_some() || awaits_a_commit)
            && !inputs.is_excluded(path)
            && let Some(new) = resolved(inputs, branches.as_ref(), path, &text.lf)
            && new != *text.lf
        {
            let why = "the servers and rules of both branches";
            engine
                .write(Rewrite::new(path, text.encode(&new), Order::Derived, why).of_settings())?;
            if let Some(line) = line {
                engine.drift(Finding::merge_conflict(path, line));
            }
        }
        drop_twins(engine, path)?;
    }
    Ok(())
}

/// Returns a settings file without its conflict markers, and without what git's merge got wrong in it.
fn resolved(
    inputs: &Inputs,
    branches: Option<&Branches>,
    path: &RelPath,
    text: &str,
) -> Option<String> {
    let sides = branches.and_then(|branches| Sides::of(inputs, branches, path));
    if conflict::first_line(text).is_none() {
        return Some(sides?.of_merged(text)?.text);
    }
    let versions = match sides {
        Some(sides) => sides.of_conflict(text)?,
        None => marked_versions(path, text)?,
    };
    joined(inputs, path, versions)
}

/// Removes doubled servers. If two branches put the same server in different places of a file, git keeps both.
fn drop_twins(engine: &mut Engine, path: &RelPath) -> Result<(), Finding> {
    let inputs = &engine.inputs;
    let is_ours = |name: &str| {
        let receipt = inputs
            .ledger
            .get(&Target::new(path, Part::Server(name.to_owned())));
        receipt.is_some()
    };
    if let Some((_, settings)) = settings_of(&inputs.project.world.hosts, path)
        && let Some(key) = settings.servers_key
        && let Ok(Some(text)) = inputs.text(path)
        && !inputs.is_excluded(path)
        && let Some(single) = json::without_twins(&text.lf, key, is_ours)
    {
        let why = "a server that a merge doubled";
        engine
            .write(Rewrite::new(path, text.encode(&single), Order::Derived, why).of_settings())?;
    }
    Ok(())
}

/// Joins both sides of a conflict, or returns `None` unless they differ only in agentlay's parts.
/// The second side's servers are copied, since they may hold edits. That side's guards are written again later.
fn joined(inputs: &Inputs, path: &RelPath, [first, second]: [Document; 2]) -> Option<String> {
    let key = settings_of(&inputs.project.world.hosts, path)
        .and_then(|(_, settings)| settings.servers_key);
    let key = key.unwrap_or_default();
    let mut servers: Vec<&str> = Vec::new();
    for (target, receipt) in inputs.ledger.in_file(path) {
        if let Part::Server(name) = &target.part
            && receipt.provenance.is_derived()
        {
            servers.push(name);
        }
    }
    let users_part = |side: &Document| {
        let present: Vec<&str> = servers
            .iter()
            .copied()
            .filter(|name| side.data[key].get(name).is_some())
            .collect();
        let edits: Vec<SlotEdit> = present
            .iter()
            .rev()
            .map(|name| (Slot::key(&[key, name]), Splice::RemoveEntry(0)))
            .collect();
        let is_plain = side.annotated(key, &present).is_empty();
        is_plain.then(|| edited(side, &edits))?
    };
    let plain = |side| without_guards(inputs.ledger.in_file(path), side);
    let [ours, theirs] = [plain(&first)?, plain(&second)?];
    if !users_part(&ours)?.says_the_same_as(&users_part(&theirs)?) {
        return None;
    }
    let mut added = Vec::new();
    for (name, entry) in theirs.data[key].as_object().into_iter().flatten() {
        match ours.data[key].get(name) {
            Some(twin) if twin == entry => {}
            Some(_) => return None,
            None => added.push((Slot::key(&[key, name]), Splice::SetEntry(entry.clone()))),
        }
    }
    Some(edited(&first, &added)?.text)
}
