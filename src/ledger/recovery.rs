//! Recovering receipts that a git operation removed from the lock, although their outputs still exist.

use super::record::RecordKey;
use super::{Checkout, LOCK_PATH, Ledger, Lock, Record, lock};
use crate::disk::Commit;
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Part, Provenance, Receipts, RelPath, Target, digest};
use crate::text::merge::lines_missing;
use crate::text::{Text, normalized_text};
use std::cell::LazyCell;
use std::collections::HashSet;

/// How many of the lock's latest versions are searched for a deleted source.
const MAX_LOCKS: usize = 20;

/// Recovers receipts during a merge. The merged lock can lack the receipt for a copy or a server that the merge has
/// kept, as when a conflict is resolved by taking one side.
pub fn during_merge(ledger: &mut Ledger, checkout: Checkout) {
    let git = &checkout.tree.git;
    if git.checkout().is_merging
        && let Some((ours, theirs)) = git.head().zip(git.merge_head())
    {
        for (side, other) in [(ours, theirs), (theirs, ours)] {
            recover(
                ledger,
                checkout,
                checkout.lock_at(side),
                |target, source| {
                    is_kept_from(checkout, side, target)
                        && !may_be_the_source(checkout, Some(other), target, source)
                },
            );
        }
    }
}

/// Recovers the receipts that a recent merge commit dropped in the same way, if nobody has changed the output or
/// synced it since. Returns whether there were any.
pub fn after_merges(ledger: &mut Ledger, checkout: Checkout) -> bool {
    let git = &checkout.tree.git;
    let commits = git.recent_commits();
    let lock = RelPath::from_trusted(LOCK_PATH);
    let had = ledger.receipts.len();
    for (at, merge) in commits.iter().enumerate() {
        let [ours, theirs] = &merge.parents[..] else {
            continue;
        };
        let since = LazyCell::new(|| with_descendants(merge, &commits[..at]));
        let merged = git.read_at(&merge.id, &lock);
        for (side, other) in [(ours, theirs), (theirs, ours)] {
            if git.read_at(side, &lock) == merged {
                continue;
            }
            recover(
                ledger,
                checkout,
                checkout.lock_at(side),
                |target, source| {
                    let stays_unclaimed = |commit: &&str| {
                        is_kept_from(checkout, commit, target)
                            && checkout
                                .lock_at(commit)
                                .is_some_and(|lock| lock.ledger.get(target).is_none())
                    };
                    is_kept_from(checkout, side, target)
                        && !may_be_the_source(checkout, Some(other), target, source)
                        && since.iter().all(stays_unclaimed)
                },
            );
        }
    }
    ledger.receipts.len() > had
}

/// Returns the ids of a commit and of its descendants. `later` lists each commit before its parents.
fn with_descendants<'c>(commit: &'c Commit, later: &'c [Commit]) -> HashSet<&'c str> {
    let mut ids = HashSet::from([commit.id.as_str()]);
    for commit in later.iter().rev() {
        if commit
            .parents
            .iter()
            .any(|parent| ids.contains(parent.as_str()))
        {
            ids.insert(&commit.id);
        }
    }
    ids
}

/// Recovers the receipts for a skill's copy after a rebase or a squash has dropped them. The commit that added the copy
/// still has them in its lock.
pub fn of_skill(ledger: &mut Ledger, checkout: Checkout, folder: &RelPath) {
    let main = Target::file(&folder.child(SKILL_FILE));
    in_history_of(&main, ledger, checkout, |target, source| {
        target.path.inside(folder.as_str()).is_some()
            && !may_be_the_source(checkout, None, target, source)
    });
}

/// Recovers the receipts for the translations and servers that a rebase or a squash has kept, although one side removed
/// them. The record shows which outputs to look for. Returns those that were found.
pub fn of_kept_outputs(ledger: &mut Ledger, checkout: Checkout, record: &Record) -> Vec<Target> {
    let mut found = Vec::new();
    for key in record.keys() {
        let (RecordKey::Output(target) | RecordKey::Removed(target)) = key else {
            continue;
        };
        if !matches!(target.part, Part::File | Part::Server(_))
            || ledger.get(target).is_some()
            || checkout.hides(&target.path)
        {
            continue;
        }
        let bytes = checkout.read(&target.path);
        let now = bytes.and_then(|bytes| checkout.digest_in(target, &bytes));
        let (Some(now), Some(known)) = (now, record.get(key)) else {
            continue;
        };
        // Whoever puts back exactly what was removed means to keep it, and so does whoever has edited it.
        let may_be_from_git = match key {
            RecordKey::Removed(_) => !known.is(&now),
            _ => digest(&known.bytes) == now,
        };
        let is_a_source = || {
            ledger.iter().any(|(other, receipt)| {
                other.part == target.part && receipt.provenance.source() == Some(&target.path)
            })
        };
        if !may_be_from_git || is_a_source() {
            continue;
        }
        in_history_of(target, ledger, checkout, |other, _| other == target);
        match ledger.get(target) {
            Some(receipt) if receipt.is_translated() => found.push(target.clone()),
            _ => _ = ledger.remove(target),
        }
    }
    found
}

/// Searches the commits that changed an output, including those that a rebase replaced, until one has its receipt.
fn in_history_of(
    main: &Target,
    ledger: &mut Ledger,
    checkout: Checkout,
    is_sought: impl Fn(&Target, &RelPath) -> bool,
) {
    for commit in checkout.tree.git.recent_changes_with_reflog(&main.path) {
        if ledger.get(main).is_some() {
            break;
        }
        let lock = checkout.lock_at(&commit);
        recover(ledger, checkout, lock, |target, source| {
            is_sought(target, source) && is_kept_from(checkout, &commit, target)
        });
    }
}

/// The copies of a deleted source that have lost their receipts, as when a rebase kept them.
#[derive(Clone, Default)]
pub struct Survivors {
    pub receipts: Receipts,
    /// The copies that would bring the source back. The user may have meant that, so they are asked.
    pub in_doubt: HashSet<Target>,
}

/// Searches the recent versions of the lock for files that are about to be made from their own former copies. `planned`
/// holds the path of each new file with the path of its source.
pub fn survivors(planned: &[(&RelPath, &RelPath)], checkout: Checkout) -> Survivors {
    let (git, mut found) = (&checkout.tree.git, Survivors::default());
    let entry_of = |path: &RelPath| {
        if path.name() == SKILL_FILE {
            path.parent()
        } else {
            path.clone()
        }
    };
    for commit in git.recent_changes(&RelPath::from_trusted(LOCK_PATH), MAX_LOCKS) {
        let then = checkout.lock_at(&commit).unwrap_or_default().ledger;
        for (deleted, copy) in planned {
            let is_the_same_entry = || {
                let (old, new) = (git.read_at(&commit, copy)?, checkout.read(copy)?);
                let (old, new) = (normalized_text(&old), normalized_text(&new));
                Some(lines_missing(&old, &new).len() * 3 <= old.lines().count())
            };
            if then.of_file(copy).and_then(Provenance::source) != Some(deleted)
                || is_the_same_entry() != Some(true)
            {
                continue;
            }
            let (deleted, copy) = (entry_of(deleted), entry_of(copy));
            for (target, receipt) in then.iter() {
                let is_of_it = receipt
                    .provenance
                    .source()
                    .is_some_and(|source| source.inside(deleted.as_str()).is_some());
                if is_of_it && target.part == Part::File && checkout.read(&target.path).is_some() {
                    found
                        .receipts
                        .entry(target.clone())
                        .or_insert_with(|| receipt.clone());
                    if target.path.inside(copy.as_str()).is_some() {
                        found.in_doubt.insert(target.clone());
                    }
                }
            }
        }
    }
    found
}

/// Whether an output exists, and is the same as in this commit.
fn is_kept_from(checkout: Checkout, commit: &str, target: &Target) -> bool {
    let now = checkout
        .read(&target.path)
        .and_then(|bytes| checkout.digest_in(target, &bytes));
    now.is_some() && now == checkout.digest_at(commit, target)
}

/// A copy whose source is gone may have become the source, unless the `other` side of a merge removed the copy too.
fn may_be_the_source(
    checkout: Checkout,
    other: Option<&str>,
    target: &Target,
    source: &RelPath,
) -> bool {
    checkout.read(source).is_none()
        && other.is_none_or(|other| checkout.digest_at(other, target).is_some())
}

/// Recovers receipts after `git restore` or `git reset`. Both revert the lock, but leave new copies that git
/// does not track yet.
pub fn after_reset(ledger: &mut Ledger, checkout: Checkout, record: &Record) {
    let last = record.get(&RecordKey::Lock).map(|last| last.bytes);
    if let Some(last) = last
        && checkout.read(&RelPath::from_trusted(LOCK_PATH)).as_ref() != Some(&last)
    {
        let lock =
            Text::lf_of(&last).and_then(|text| lock::parse_plain(&text, checkout.hosts).ok());
        recover(ledger, checkout, lock, |target, _| {
            let git = &checkout.tree.git;
            let is_uncommitted = match target.part {
                Part::File => !git.tracks(&target.path),
                _ => git
                    .head()
                    .is_some_and(|head| checkout.digest_at(head, target).is_none()),
            };
            is_uncommitted && record.has(&RecordKey::Output(target.clone()))
        });
    }
}

/// Takes receipts for existing copies from another version of the lock. A copy without a receipt could be mistaken
/// for the source.
fn recover(
    ledger: &mut Ledger,
    checkout: Checkout,
    lock: Option<Lock>,
    is_still_a_copy: impl Fn(&Target, &RelPath) -> bool,
) {
    for (target, receipt) in lock.unwrap_or_default().ledger.receipts {
        if matches!(target.part, Part::File | Part::Server(_))
            && ledger.get(&target).is_none()
            && let Some(source) = receipt.provenance.source()
            && ledger
                .of_file(source)
                .and_then(Provenance::source)
                .is_none()
            && checkout.read(&target.path).is_some()
            && is_still_a_copy(&target, source)
        {
            ledger.put(&target, receipt);
        }
    }
}
