//! Joining the two sides of a merge conflict in the lock. Where they disagree, the side that matches the merged
//! files on disk wins.

use super::{Branches, Checkout, Lock};
use crate::model::{PackPin, Pin, Pins, Provenance, Receipt, Target, is_newer, pack_version};
use std::collections::btree_map::Entry;

pub fn join(mut ours: Lock, mut theirs: Lock, checkout: Checkout) -> Lock {
    let version = |lock: &Lock| Some(lock.ledger.pins.release.as_ref()?.version.clone());
    let [our_version, their_version] = [&ours, &theirs].map(version);
    if is_newer(
        &their_version.unwrap_or_default(),
        &our_version.unwrap_or_default(),
    ) {
        std::mem::swap(&mut ours, &mut theirs);
    }
    if is_newer(
        theirs.requires.as_deref().unwrap_or_default(),
        ours.requires.as_deref().unwrap_or_default(),
    ) {
        ours.requires = theirs.requires;
    }
    let (mut joined, other) = (ours.ledger, theirs.ledger);
    joined.pins.guide = joined.pins.guide.or(other.pins.guide.clone());

    // Each pack takes its pin from the side whose files the merge kept. A file that came from the other side keeps
    // its own commit.
    let mut newer_there = Vec::new();
    for (name, pack) in &other.pins.packs {
        let fitting = |pins: &Pins| {
            let held = pins
                .of_pack(name)
                .filter(|file| checkout.holds(file.0, file.1))
                .count();
            // If git merged the files' lines by itself, only the seal or the version tells the sides apart.
            let pin = pins.packs.get(name);
            let is_sealed = pin.is_some_and(|pin| pin.seal == pins.seal(name));
            let version = pin.and_then(|pin| pack_version::of_tag(pin.version.as_deref()?));
            (
                held,
                pin.map_or(0, |pin| kept_from_its_branch(checkout, pins, name, pin)),
                std::cmp::Reverse(pins.of_pack(name).count()),
                is_sealed,
                version,
            )
        };
        if !joined.pins.packs.contains_key(name) || fitting(&other.pins) > fitting(&joined.pins) {
            joined.pins.packs.insert(name.clone(), pack.clone());
            newer_there.push(name.as_str());
        }
    }
    // A file is no longer part of its pack if only the losing side lists it and the merge did not keep it.
    let is_dropped = |target: &Target, receipt: &Receipt, is_theirs: bool, winner: &Pins| {
        let pack = receipt.provenance.pin().and_then(Pin::pack);
        let has_lost = pack.is_some_and(|name| newer_there.contains(&name) != is_theirs);
        has_lost
            && !winner.files.contains_key(target)
            && checkout.read(&target.path).is_none()
            && !checkout.hides(&target.path)
    };
    let our_pins = joined.pins.clone();
    joined
        .receipts
        .retain(|target, receipt| !is_dropped(target, receipt, false, &other.pins));
    for (target, receipt) in other.receipts {
        if is_dropped(&target, &receipt, true, &our_pins) {
            continue;
        }
        let rank = |receipt: &Receipt, is_theirs: bool| {
            let pack = receipt.provenance.pin().and_then(Pin::pack);
            let is_newer = pack.is_some_and(|name| newer_there.contains(&name));
            (fits(checkout, &target, receipt), is_newer == is_theirs)
        };
        match joined.receipts.entry(target.clone()) {
            Entry::Vacant(place) => _ = place.insert(receipt),
            Entry::Occupied(mut place) => {
                if *place.get() != receipt && rank(&receipt, true) > rank(place.get(), false) {
                    place.insert(receipt);
                }
            }
        }
    }
    let pinned = joined
        .iter()
        .filter_map(|(target, receipt)| Some((target.clone(), receipt.provenance.pin()?.clone())));
    joined.pins.files = pinned.collect();
    if let Some(branches) = Branches::of(checkout) {
        branches.restore_commits(&mut joined);
        branches.prefer_newer(&mut joined);
    }
    Lock {
        ledger: joined,
        ..ours
    }
}

/// Counts a pack's files that the merge left as they are on the branch that has this pin. An edited file matches no pin,
/// so only this shows whose version it is.
fn kept_from_its_branch(checkout: Checkout, pins: &Pins, name: &str, pin: &PackPin) -> usize {
    let git = &checkout.tree.git;
    let has_the_pin = |tip: &&String| {
        let lock = checkout.lock_at(tip);
        lock.is_some_and(|lock| {
            lock.ledger
                .pins
                .packs
                .get(name)
                .is_some_and(|own| own.commit == pin.commit)
        })
    };
    let Some(tip) = git.conflict_tips().iter().find(has_the_pin) else {
        return 0;
    };
    let edited = pins
        .of_pack(name)
        .filter(|(target, pin)| !checkout.holds(target, pin));
    edited
        .filter(|(target, _)| git.read_at(tip, &target.path) == checkout.read(&target.path))
        .count()
}

fn fits(checkout: Checkout, target: &Target, receipt: &Receipt) -> bool {
    match &receipt.provenance {
        Provenance::Pinned(pin) => checkout.holds(target, pin),
        other => other
            .source()
            .is_none_or(|source| checkout.read(source).is_some()),
    }
}
