//! Guards share files with servers. They go in after those and come out before them, so each finds the text as it
//! left it.

use crate::catalog::Entry;
use crate::disk::Order;
use crate::document::slots::SlotFile;
use crate::inspect;
use crate::model::{Bytes, Finding, Original, Privacy, RelPath, StateUpdate};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::guards::{Guards, original_of};
use crate::text::Text;
use crate::text::conflict;

pub fn retract(engine: &mut Engine, entries: &[Entry]) -> Result<(), Finding> {
    if engine.inputs.lock.guards.is_empty() {
        return Ok(());
    }
    follow_renames(engine);
    // The second pass finds the same faults, and reports those.
    engine
        .settle(&Guards {
            entries,
            only_retracts: true,
        })
        .map(drop)
}

/// A host's settings can have two names, as `opencode.json` and `opencode.jsonc`. Our guards move with the file.
fn follow_renames(engine: &mut Engine) {
    let inputs = &mut engine.inputs;
    let hosts = inputs.project.world.hosts.iter();
    for settings in hosts.filter_map(|host| host.facts().settings.as_ref()) {
        let paths = || settings.files.iter().copied().map(RelPath::from_trusted);
        let is_ours = |path: &RelPath| inputs.lock.guards.contains_key(path);
        let Some(old) = paths().find(|old| is_ours(old) && inputs.draft.read(old) == Ok(None))
        else {
            continue;
        };
        if let Some(new) = paths().find(|new| !is_ours(new) && inputs.draft.is_file(new)) {
            let slots = inputs.lock.guards.remove(&old);
            inputs.lock.guards.extend(slots.map(|slots| (new, slots)));
        }
    }
}

pub fn write(engine: &mut Engine, entries: &[Entry]) -> Result<(), Finding> {
    let inputs = &engine.inputs;
    if !inputs.config.guards && inputs.lock.guards.is_empty() {
        return Ok(());
    }
    let paths = inputs
        .chosen
        .iter()
        .filter_map(|host| host.guards())
        .flat_map(|dialect| dialect.files());
    let unguarded: Vec<(RelPath, Bytes)> = paths
        .filter_map(|path| {
            RelPath::parse(path).filter(|path| !inputs.lock.guards.contains_key(path))
        })
        .filter_map(|path| Some((path.clone(), inputs.draft.get(&path)?.bytes)))
        .collect();
    let outcome = engine.settle(&Guards {
        entries,
        only_retracts: false,
    })?;
    let has_written = outcome.has_written;
    engine.conclude(outcome);
    // A splice cannot be taken back exactly where it filled a blank file, or an empty object with spaces in it.
    for (path, before) in unguarded {
        let now = engine
            .inputs
            .draft
            .get(&path)
            .filter(|now| now.bytes != before);
        if let Some(text) = now.and_then(|now| Text::lf_of(&now.bytes)) {
            let original = StateUpdate::Original(Original::new(&before, &text));
            engine
                .plan
                .state_updates
                .insert(Original::key(&original_of(&path)), original);
        }
    }
    if engine.inputs.config.guards {
        let (findings, tallies) = inspect::guards::losses(&engine.inputs, entries);
        engine.plan.findings.extend(findings);
        engine
            .plan
            .messages
            .extend(tallies.into_iter().filter(|_| has_written));
    }
    Ok(())
}

/// Where two branches differ only in guards of ours, one side is kept. The other's are then written again.
pub fn join_branches(engine: &mut Engine) -> Result<(), Finding> {
    for (path, ours) in &engine.inputs.project.lock.guards {
        let Ok(Some(text)) = engine.inputs.text(path) else {
            continue;
        };
        let Some(line) = conflict::first_line(&text.lf) else {
            continue;
        };
        let users_part = |side: &String| {
            let file = SlotFile::parse(path.extension(), side.clone()).ok()?;
            let mut slots = ours.iter();
            let rest = slots.try_fold(file, |file, (slot, owned)| {
                file.without(slot, owned.found.saturating_sub(1))
            });
            rest.ok().map(|rest| rest.text)
        };
        let [first, second] = conflict::sides(&text.lf);
        if users_part(&first).is_some_and(|rest| Some(rest) == users_part(&second)) {
            let rewrite = Rewrite::new(
                path,
                text.encode(&first),
                Order::Derived,
                "the rules of both branches",
            );
            engine.write(Rewrite {
                privacy: Privacy::MayHoldSecrets,
                ..rewrite
            })?;
            engine.drift(Finding::merge_conflict(path, line));
        }
    }
    Ok(())
}
