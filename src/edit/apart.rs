//! Moving the files of packs, with their edits, out of a folder that no longer suits them: the neutral folder once another
//! account's hosts read it too, or Claude Code's once git ignores it.

use crate::catalog::place_of;
use crate::catalog::skills::folder_of;
use crate::disk::Order;
use crate::hosts::BASELINE_SKILLS;
use crate::ledger::record::RecordKey;
use crate::model::{
    Code, Finding, Found, Part, Pin, Pins, Provenance, Receipt, RelPath, Target, digest,
};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::pinned::Deliveries;
use std::collections::{BTreeMap, BTreeSet};

const WHY: &str = "moved out of the folder that every account reads";

fn move_pins(pins: &mut Pins, new_path: impl Fn(&RelPath) -> Option<RelPath>) {
    let is_intact = |name: &&String| pins.packs[*name].seal == pins.seal(name);
    let sealed = Vec::from_iter(pins.packs.keys().filter(is_intact).cloned());
    let moved = |old: Target| new_path(&old.path).map_or(old, |new| Target::file(&new));
    let files = std::mem::take(&mut pins.files).into_iter();
    pins.files = files.map(|(old, pin)| (moved(old), pin)).collect();
    for name in sealed {
        let seal = pins.seal(&name);
        pins.packs.entry(name).and_modify(|pin| pin.seal = seal);
    }
}

/// Moves the receipts and merge bases of the files that move, and points the receipts of their copies at the new paths.
fn move_receipts(engine: &mut Engine, new_path: impl Fn(&RelPath) -> Option<RelPath>) {
    let ledger = engine.inputs.ledger.clone();
    for (target, receipt) in ledger.iter() {
        let mut receipt = receipt.clone();
        if let Some(new) = new_path(&target.path) {
            let (new, merge_base) = (Target::file(&new), engine.record.last_write(target));
            engine.follow_move(target, new.clone());
            engine
                .record_changes
                .texts
                .insert(RecordKey::Output(new), merge_base);
        } else if let Provenance::Copy { of } | Provenance::Translation { of, .. } =
            &mut receipt.provenance
            && let Some(new) = new_path(of)
        {
            *of = new;
            engine.inputs.ledger.put(target, receipt);
        }
    }
}

/// The skills that move, and the folder that they move into.
struct Move {
    skills: BTreeSet<RelPath>,
    folder: RelPath,
}

impl Move {
    fn new_path(&self, old: &RelPath) -> Option<RelPath> {
        let rest = old.inside(BASELINE_SKILLS)?;
        self.skills
            .contains(&folder_of(old))
            .then(|| self.folder.child(rest))
    }

    fn move_files(&self, engine: &mut Engine, skill: &RelPath) -> Result<(), Finding> {
        for name in engine.inputs.draft.files_below(skill)? {
            let (old, new) = (
                skill.child(&name),
                self.folder.child(skill.name()).child(&name),
            );
            let draft = &engine.inputs.draft;
            let file = draft.read(&old).map_err(|error| error.finding(&old))?;
            let Some(file) = file else { continue };
            // The new place may have come from another machine. The version with an edit wins.
            if draft
                .get(&new)
                .is_some_and(|there| there.bytes != file.bytes)
            {
                let holds = |path: &RelPath, pin: Option<&Pin>| {
                    pin.is_some_and(|pin| engine.inputs.checkout().holds(&Target::file(path), pin))
                };
                let received = engine.inputs.ledger.of_file(&old).and_then(Provenance::pin);
                if holds(&old, received) {
                    engine.write(Rewrite::removal(&old, WHY))?;
                    continue;
                }
                if !holds(&new, engine.lock.ledger.pins.files.get(&Target::file(&new))) {
                    let message = format!(
                        "this file of a pack must move to {new}, and both files were edited"
                    );
                    let fix = "merge this file into that one, delete this one, and run this again";
                    return Err(Finding::new(Code::FileRefused, &old, message, fix));
                }
            }
            engine.write(Rewrite::removal(&old, WHY))?;
            engine.write(Rewrite {
                executable: Some(file.executable),
                ..Rewrite::new(&new, file.bytes, Order::Source, WHY)
            })?;
        }
        Ok(())
    }
}

/// Moves each skill of a pack with its edits, its pins and its receipts. The lock may have come from a machine that has
/// moved the pins already, so the receipts count too.
pub fn move_pack_skills(engine: &mut Engine) -> Result<(), Finding> {
    let folder = engine.inputs.project.pack_skills();
    if folder.as_str() == BASELINE_SKILLS || !engine.inputs.wants_core {
        return Ok(());
    }
    let receipts = engine.inputs.ledger.iter();
    let received = receipts.filter_map(|(target, it)| Some((target, it.provenance.pin()?)));
    let skills = received
        .chain(&engine.lock.ledger.pins.files)
        .filter(|(target, pin)| {
            pin.pack().is_some() && target.path.inside(BASELINE_SKILLS).is_some()
        })
        .map(|(target, _)| folder_of(&target.path))
        .collect();
    let change = Move { skills, folder };
    if change.skills.is_empty() {
        return Ok(());
    }
    for skill in &change.skills {
        change.move_files(engine, skill)?;
    }
    move_pins(&mut engine.lock.ledger.pins, |old| change.new_path(old));
    move_receipts(engine, |old| change.new_path(old));
    engine.sources_changed();
    Ok(())
}

/// Moves each subagent, command and rule that this run installs apart from Claude Code's folder, so that its edits are
/// merged there as in any update.
pub fn move_pack_entries(engine: &mut Engine, deliveries: &Deliveries) -> Result<(), Finding> {
    const WHY: &str = "moved out of a folder that git ignores";
    let project = engine.inputs.project;
    let with_new_path = |(old, _): (&Target, &Pin)| {
        let (_, kind, _) = place_of(&project.world.hosts, &old.path)?;
        let new = project.pack_path_apart(kind, &old.path)?;
        let file = engine
            .inputs
            .draft
            .get(&old.path)
            .filter(|_| !engine.inputs.draft.is_file(&new))?;
        Some((old.path.clone(), (new, file.bytes)))
    };
    let pinned = deliveries
        .keys()
        .flat_map(|name| engine.lock.ledger.pins.of_pack(name));
    let moves = BTreeMap::from_iter(pinned.filter_map(with_new_path));
    if moves.is_empty() {
        return Ok(());
    }
    for (old, (new, bytes)) in &moves {
        engine.write(Rewrite::removal(old, WHY))?;
        engine.write(Rewrite::new(new, bytes.clone(), Order::Source, WHY))?;
    }
    let new_path = |old: &RelPath| Some(moves.get(old)?.0.clone());
    move_pins(&mut engine.lock.ledger.pins, new_path);
    move_receipts(engine, new_path);
    engine.sources_changed();
    Ok(())
}

/// Restores each missing file of a pack that had an edit when git stopped tracking it. The other hosts' committed copies
/// hold that edit, and installing the pack's own version would take it out of them.
pub fn restore_untracked_edits(
    engine: &mut Engine,
    deliveries: &Deliveries,
) -> Result<(), Finding> {
    let project = engine.inputs.project;
    let (checkout, git) = (project.checkout(&project.config), &project.tree.git);
    let last_committed = |(target, _): (&Target, &Pin)| {
        let path = &target.path;
        (target.part == Part::File && project.tree.node(path).is_none() && checkout.hides(path))
            .then_some(())?;
        let removal = git
            .commits_touching(git.head()?, std::slice::from_ref(path))
            .into_iter()
            .next()?;
        let before = removal.parents.first()?;
        let bytes = git.read_at(before, path)?;
        let pin = checkout
            .lock_at(before)?
            .ledger
            .pins
            .files
            .get(target)?
            .clone();
        (digest(&bytes) != pin.digest).then(|| (target.clone(), bytes, pin))
    };
    let pinned = deliveries
        .keys()
        .flat_map(|name| engine.lock.ledger.pins.of_pack(name));
    for (target, bytes, pin) in Vec::from_iter(pinned.filter_map(last_committed)) {
        engine.write(Rewrite::new(
            &target.path,
            bytes,
            Order::Source,
            "restored from git, with its edit",
        ))?;
        engine.inputs.ledger.put(
            &target,
            Receipt {
                provenance: Provenance::Pinned(pin),
                found: Found::NOTHING,
            },
        );
        engine.vouch_for(target);
    }
    Ok(())
}
