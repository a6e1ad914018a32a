//! The two branches of a merge that left a conflict in the lock, and what git made of their packs' files.

use super::{Checkout, Ledger, Lock};
use crate::model::{Bytes, Part, Pin, Provenance, Target, digest, pack_version};
use crate::text::merge::three_way;
use crate::text::normalized_text;
use std::collections::BTreeSet;

pub struct Branches<'a> {
    checkout: Checkout<'a>,
    /// Each branch's newest commit, with its lock.
    sides: [(&'a str, Lock); 2],
}

impl<'a> Branches<'a> {
    pub fn of(checkout: Checkout<'a>) -> Option<Self> {
        let [ours, theirs, ..] = checkout.tree.git.conflict_tips() else {
            return None;
        };
        let sides = [
            (ours.as_str(), checkout.lock_at(ours)?),
            (theirs, checkout.lock_at(theirs)?),
        ];
        Some(Self { checkout, sides })
    }

    /// Returns each branch's newest commit with its ledger. The checked-out branch comes first.
    pub fn sides(&self) -> [(&'a str, &Ledger); 2] {
        self.sides
            .each_ref()
            .map(|(tip, lock)| (*tip, &lock.ledger))
    }

    fn pins(&self, target: &Target) -> [Option<&Pin>; 2] {
        self.sides
            .each_ref()
            .map(|(_, lock)| lock.ledger.pins.files.get(target))
    }

    /// Returns the file as each branch has it.
    pub fn versions(&self, target: &Target) -> [Option<Bytes>; 2] {
        let git = &self.checkout.tree.git;
        self.sides
            .each_ref()
            .map(|(tip, _)| git.read_at(tip, &target.path))
    }

    /// Whether both branches have a pack, at different commits.
    pub fn differ_in_commit(&self, pack: &str) -> bool {
        let pins = self.sides().map(|(_, ledger)| ledger.pins.packs.get(pack));
        matches!(pins, [Some(one), Some(other)] if one.commit != other.commit)
    }

    /// Returns what either branch pins for a pack.
    pub fn files_of<'s>(&'s self, pack: &'s str) -> BTreeSet<&'s Target> {
        let pinned = self
            .sides
            .iter()
            .flat_map(|(_, lock)| lock.ledger.pins.of_pack(pack));
        pinned.map(|(target, _)| target).collect()
    }

    /// Whether a file holds nothing of a person's: neither branch edited it, and it is one branch's version or git's
    /// clean merge of the two.
    pub fn is_unedited(&self, target: &Target) -> bool {
        let versions = self.versions(target);
        let held = versions
            .each_ref()
            .map(|bytes| bytes.as_deref().map(digest));
        let pinned = self.pins(target).map(|pin| Some(pin?.digest.clone()));
        let now = self.checkout.read(&target.path);
        let is_a_blend = || {
            let ([Some(one), Some(other)], Some(now)) = (&versions, &now) else {
                return false;
            };
            let [one, other, now] = [one, other, now].map(|bytes| normalized_text(bytes));
            let git = &self.checkout.tree.git;
            let earlier = git.commits_touching(self.sides[0].0, std::slice::from_ref(&target.path));
            let mut bases = earlier
                .iter()
                .filter_map(|commit| git.read_at(&commit.id, &target.path));
            bases.any(|base| {
                three_way(&normalized_text(&base), &one, &other, None).is_ok_and(|text| text == now)
            })
        };
        target.part == Part::File
            && held == pinned
            && (held.contains(&now.as_deref().map(digest)) || is_a_blend())
    }

    /// Returns the ledger with the higher version of a pack and then the other, if both branches follow one range. There
    /// is none if a person resolved a conflict by taking a file of the lower version.
    pub fn by_version(&self, pack: &str) -> Option<[&Ledger; 2]> {
        let [one, other] = self
            .sides
            .each_ref()
            .map(|(_, lock)| lock.ledger.pins.packs.get(pack));
        let (one, other) = (one?, other?);
        let [ours, theirs] = [one, other].map(|pin| pack_version::of_tag(pin.version.as_deref()?));
        let (ours, theirs) = (ours?, theirs?);
        let [newer, older] = if theirs > ours { [1, 0] } else { [0, 1] };
        let git = &self.checkout.tree.git;
        let took_the_older = |target: &Target| {
            !git.conflict_sides(&target.path).is_empty()
                && self.checkout.read(&target.path) == self.versions(target)[older]
        };
        let is_clear = ours != theirs
            && one.origin == other.origin
            && !self.files_of(pack).into_iter().any(took_the_older);
        is_clear.then(|| [newer, older].map(|side| &self.sides[side].1.ledger))
    }

    /// Gives each pack's file the commit that its own branch recorded. The lock leaves out a file's commit where it is the
    /// pack's, so a line that git merged by itself would otherwise take the commit of the other branch.
    pub(super) fn restore_commits(&self, joined: &mut Ledger) {
        for (target, pin) in &mut joined.pins.files {
            let sides = self.pins(target).into_iter().flatten();
            let same = Vec::from_iter(sides.filter(|own| own.digest == pin.digest));
            if let Some(recorded) = same.first().filter(|_| !same.contains(&&*pin)) {
                pin.clone_from(recorded);
                if let Some(receipt) = joined.receipts.get_mut(target) {
                    receipt.provenance = Provenance::Pinned(pin.clone());
                }
            }
        }
    }

    /// Pins each pack that both branches updated to the higher version.
    pub(super) fn prefer_newer(&self, joined: &mut Ledger) {
        for pack in Vec::from_iter(joined.pins.packs.keys().cloned()) {
            let Some([newer, older]) = self.by_version(&pack) else {
                continue;
            };
            let (Some(new), Some(old)) = (newer.pins.packs.get(&pack), older.pins.packs.get(&pack))
            else {
                continue;
            };
            // An entry that only the lower version has may have been added on its branch, so it stays.
            let mut added = old.entries.clone();
            added.retain(|id, _| old.choice != new.choice && !new.entries.contains_key(id));
            for target in self.files_of(&pack) {
                let entry = older.pins.files.get(target).and_then(Pin::entry);
                let ledger = if entry.is_some_and(|id| added.contains_key(id)) {
                    older
                } else if self.checkout.hides(&target.path) || self.is_unedited(target) {
                    newer
                } else if self.is_edited_blend(target) {
                    // From this pin, `update` takes the lower version's lines out and keeps the person's.
                    older
                } else {
                    continue;
                };
                take_over(joined, ledger, target);
            }
            let mut pin = new.clone();
            pin.entries.extend(added);
            joined.pins.packs.insert(pack, pin);
        }
    }

    /// Whether a file that is not unedited holds changes from the versions of both branches.
    fn is_edited_blend(&self, target: &Target) -> bool {
        let now = self.checkout.read(&target.path);
        target.part == Part::File
            && now.is_some()
            && matches!(self.pins(target), [Some(one), Some(other)] if one.digest != other.digest)
            && !self.versions(target).contains(&now)
    }
}

/// Gives `joined` the pin and the receipt that `side` has for a file, or none if it has none.
fn take_over(joined: &mut Ledger, side: &Ledger, target: &Target) {
    joined.pins.files.remove(target);
    joined.remove(target);
    if let Some(pin) = side.pins.files.get(target) {
        joined.pins.files.insert(target.clone(), pin.clone());
    }
    if let Some(receipt) = side.get(target) {
        joined.receipts.insert(target.clone(), receipt.clone());
    }
}
