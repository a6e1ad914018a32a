//! Giving a pack one version again after a merge of two branches that each updated it. Git blends the two versions, and
//! the other version's lines would count as the user's edits from then on.

use crate::disk::Order;
use crate::ledger::Branches;
use crate::model::{Finding, Pins, Target, digest, words};
use crate::plan::Engine;
use crate::produce::Rewrite;

/// Returns the rewrite that gives an unedited file its pinned version, or removes it if it has no pin any more.
fn unblended(engine: &Engine, branches: &Branches, target: &Target) -> Option<Rewrite> {
    let pinned = pinned_digest(&engine.lock.ledger.pins, target);
    let now = engine.inputs.draft.read(&target.path).ok()?;
    if now.map(|file| digest(&file.bytes)).as_deref() == pinned || !branches.is_unedited(target) {
        return None;
    }
    let Some(pinned) = pinned else {
        return Some(Rewrite::removal(
            &target.path,
            "not in the version that the merge pins",
        ));
    };
    let mut versions = branches.versions(target).into_iter().flatten();
    let bytes = versions.find(|bytes| digest(bytes) == pinned)?;
    Some(Rewrite::new(
        &target.path,
        bytes,
        Order::Source,
        "the pinned version, in place of git's blend of two",
    ))
}

fn pinned_digest<'p>(pins: &'p Pins, target: &Target) -> Option<&'p str> {
    Some(&pins.files.get(target)?.digest)
}

pub fn settle(engine: &mut Engine) -> Result<(), Finding> {
    let project = engine.inputs.project;
    let checkout = project.checkout(&project.config);
    let Some(branches) = engine
        .lock
        .conflict_line
        .and_then(|_| Branches::of(checkout))
    else {
        return Ok(());
    };
    let pins = engine.lock.ledger.pins.clone();
    for (pack, pin) in &pins.packs {
        let files = branches.files_of(pack);
        for target in &files {
            if let Some(rewrite) = unblended(engine, &branches, target) {
                engine.write(rewrite)?;
            }
        }
        if let Some((newer, version)) = branches.newer(pack).zip(pin.version.as_ref()) {
            let is_whole = |target: &&Target| {
                pinned_digest(&pins, target) == pinned_digest(&newer.pins, target)
            };
            let mut said = format!(
                "The merged branches had two versions of the pack {pack}, so it is pinned to {version}."
            );
            if !files.iter().all(is_whole) {
                said += &format!(
                    " Run `agentlay update {}` to bring all of its parts to that version.",
                    words::shell_word(pack)
                );
            }
            engine.plan.alerts.push(said);
        }
    }
    Ok(())
}
