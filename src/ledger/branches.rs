//! The two branches of a merge, and what git made of their packs' files.

use super::{Checkout, LOCK_PATH, Ledger, Lock};
use crate::disk::Commit;
use crate::model::{Bytes, Part, Pin, Pins, Provenance, RelPath, Target, digest, pack_version};
use crate::text::merge::three_way;
use crate::text::normalized_text;
use std::collections::BTreeSet;

/// How many recent merges of two versions of a pack are searched for one in which both branches updated it.
const MAX_MERGES: usize = 5;

pub struct Branches<'a> {
    checkout: Checkout<'a>,
    /// Each branch's newest commit, with its lock.
    sides: [(String, Lock); 2],
    /// The merge's commit and its base, if the merge is already committed.
    committed: Option<[String; 2]>,
}

impl<'a> Branches<'a> {
    pub fn of(checkout: Checkout<'a>) -> Option<Self> {
        let [ours, theirs, ..] = checkout.tree.git.conflict_tips() else {
            return None;
        };
        Self::between(checkout, ours, theirs)
    }

    fn between(checkout: Checkout<'a>, ours: &str, theirs: &str) -> Option<Self> {
        let side = |tip: &str| Some((tip.to_owned(), checkout.lock_at(tip)?));
        Some(Self {
            checkout,
            sides: [side(ours)?, side(theirs)?],
            committed: None,
        })
    }

    /// Finds the newest merge commit whose branches both updated a pack, one of them to the version in `pins`.
    pub fn of_past_merge(checkout: Checkout<'a>, pins: &Pins) -> Option<Self> {
        if pins.packs.is_empty() {
            return None;
        }
        let git = &checkout.tree.git;
        let lock = RelPath::from_trusted(LOCK_PATH);
        let joins_two_versions = |merge: Commit| {
            let [ours, theirs] = &merge.parents[..] else {
                return None;
            };
            // Most merges have one lock on both sides, which need not be parsed.
            if git.read_at(ours, &lock) == git.read_at(theirs, &lock) {
                return None;
            }
            let branches = Self::between(checkout, ours, theirs)?;
            let mut packs = pins.packs.keys();
            packs
                .any(|pack| branches.chose_between(pack, pins))
                .then_some((merge.id, branches))
        };
        let merges = git
            .recent_commits()
            .into_iter()
            .filter_map(joins_two_versions);
        merges.take(MAX_MERGES).find_map(|(merge, mut branches)| {
            let base = git.merge_base(&branches.sides[0].0, &branches.sides[1].0)?;
            let before = checkout.lock_at(&base)?.ledger.pins;
            let mut packs = pins.packs.keys();
            packs.find(|pack| {
                branches.chose_between(pack, pins) && !branches.chose_between(pack, &before)
            })?;
            branches.committed = Some([merge, base]);
            Some(branches)
        })
    }

    /// Whether a person picked a version of a file, in a conflict or after the merge was committed.
    pub fn was_picked(&self, target: &Target) -> bool {
        let (git, path) = (&self.checkout.tree.git, &target.path);
        let Some([merge, base]) = &self.committed else {
            return !git.conflict_sides(path).is_empty();
        };
        let text = |bytes: Option<Bytes>| bytes.map(|bytes| normalized_text(&bytes).into_owned());
        let [ours, theirs] = self.versions(target).map(text);
        let by_git = match (text(git.read_at(base, path)), ours, theirs) {
            (base, ours, theirs) if base == ours => theirs,
            (base, ours, theirs) if base == theirs => ours,
            (Some(base), Some(ours), Some(theirs)) => three_way(&base, &ours, &theirs, None).ok(),
            _ => return true,
        };
        text(git.read_at(merge, path)) != by_git || text(self.checkout.read(path)) != by_git
    }

    /// Returns each branch's newest commit with its ledger. The checked-out branch comes first.
    pub fn sides(&self) -> [(&str, &Ledger); 2] {
        self.sides
            .each_ref()
            .map(|(tip, lock)| (tip.as_str(), &lock.ledger))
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

    /// Whether the branches have a pack at two commits, and `pins` has it at one of those.
    pub fn chose_between(&self, pack: &str, pins: &Pins) -> bool {
        let [ours, theirs] = self.sides().map(|(_, ledger)| ledger.pins.packs.get(pack));
        let (Some(ours), Some(theirs), Some(chosen)) = (ours, theirs, pins.packs.get(pack)) else {
            return false;
        };
        ours.commit != theirs.commit && [&ours.commit, &theirs.commit].contains(&&chosen.commit)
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
            let earlier =
                git.commits_touching(&self.sides[0].0, std::slice::from_ref(&target.path));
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
