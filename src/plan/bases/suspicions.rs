//! Looking in git for signs that a copy's difference is no edit: an older release, a conflict or an editor may have
//! put it there.

use super::{BaseSearch, paths_of};
use crate::disk::Commit;
use crate::ledger::LOCK_PATH;
use crate::ledger::record::RecordKey;
use crate::model::{Part, Provenance, RelPath, digest};
use crate::plan::decide::MergeBases;
use crate::produce::Pair;
use crate::project::Revision;
use crate::text::merge::{self, Collision};
use crate::text::normalized_text;
use std::collections::HashSet;

const MAX_OLDER_VERSIONS: usize = 5;

impl BaseSearch<'_> {
    /// Searches the commits since copy and source last agreed, for one that changed both of them.
    pub(super) fn in_commits_apart(&self, bases: &mut MergeBases) {
        let Some(head) = self
            .git
            .head()
            .filter(|head| self.agreed_in(head).is_none())
        else {
            return;
        };
        for commit in self
            .git
            .commits_touching(head, &paths_of(self.inputs, self.output))
        {
            let pair = self.pair_at(Revision::Commit(&commit.id));
            if pair.agreed().is_some() {
                break;
            }
            let before: Vec<Pair> = commit
                .parents
                .iter()
                .map(|id| self.pair_at(Revision::Commit(id)))
                .collect();
            let is_cut_off = before.is_empty() && self.git.is_shallow();
            let Some(copy) = pair
                .copy
                .clone()
                .filter(|copy| before.iter().all(|old| old.copy.as_ref() != Some(copy)))
            else {
                continue;
            };
            // A copy that was synced after one commit often goes into the next, whose source has moved on.
            if before
                .iter()
                .any(|old| old.expected.as_ref() == Some(&copy))
            {
                super::add(&mut bases.known, &copy, true);
            }
            if is_cut_off || bases.is_stale(&copy) {
                break;
            }
            let changed_source = before.iter().all(|old| old.expected != pair.expected);
            if self.older_release_wrote(&commit, changed_source) {
                bases.may_be_old_rendering = true;
                if self.adds_and_deletes_nothing(&copy, &before) {
                    bases.derived.push(copy);
                }
                break;
            }
            bases.is_left_apart |= changed_source;
            // A copy that got the same commit's change of its source was synced. Whatever else it has, the source may
            // have had then and lost since, and that may be a power.
            let was_synced = |old: &Pair| {
                let (before, after) = (old.expected.as_deref()?, pair.expected.as_deref()?);
                let gained =
                    HashSet::<&str>::from_iter(merge::lines_missing(&copy, old.copy.as_deref()?));
                Some(
                    merge::lines_missing(after, before)
                        .iter()
                        .any(|line| gained.contains(line)),
                )
            };
            bases.is_superseded_write |= self.holds_powers()
                && self
                    .record
                    .last_write(&self.output.target)
                    .is_none_or(|last| !last.is(&copy))
                && copy == self.copy
                && before.iter().any(|old| was_synced(old) == Some(true));
        }
    }

    fn holds_powers(&self) -> bool {
        matches!(
            self.output.provenance,
            Some(Provenance::Translation { .. } | Provenance::Server { .. })
        )
    }

    /// Whether a commit that changed the copy looks like the result of a run of an older release.
    fn older_release_wrote(&self, commit: &Commit, changed_source: bool) -> bool {
        let path = RelPath::from_trusted(LOCK_PATH);
        let changed_lock = || {
            self.git.read_at(&format!("{}^", commit.id), &path)
                != self.git.read_at(&commit.id, &path)
        };
        let lock = self.inputs.checkout().lock_at(&commit.id);
        lock.is_some_and(|lock| lock.is_from_older_release()) && (changed_source || changed_lock())
    }

    /// Whether a committed copy contains only words from its source, and lost no line that the source still produces.
    fn adds_and_deletes_nothing(&self, copy: &str, before: &[Pair]) -> bool {
        let sources = self
            .output
            .sources
            .iter()
            .filter_map(|source| self.inputs.draft.get(source));
        let sources: String = sources
            .map(|file| normalized_text(&file.bytes).into_owned())
            .collect();
        let wanted: HashSet<&str> = merge::words(self.wanted).collect();
        let given: HashSet<&str> = merge::words(&sources).collect();
        let mut earlier = before.iter().filter_map(|pair| pair.copy.as_deref());
        let is_deleted = |old: &str| {
            let gone: HashSet<&str> = merge::lines_missing(old, copy).into_iter().collect();
            merge::lines_missing(self.wanted, copy)
                .iter()
                .any(|line| gone.contains(line))
        };
        merge::words(copy).all(|word| wanted.contains(word) || given.contains(word))
            && !earlier.any(is_deleted)
    }

    /// Looks at other branches too, because a merge conflict or `git checkout COMMIT -- FILE` can bring in a version
    /// from any commit.
    pub(super) fn on_other_sides(&self, bases: &mut MergeBases) {
        let (git, file) = (self.git, &self.file);
        let Some(on_disk) = self.inputs.draft.get(file).map(|content| content.bytes) else {
            return;
        };
        let agreed = std::cell::LazyCell::new(|| {
            let recent = git.recent_changes_anywhere(file);
            git.conflict_tips()
                .iter()
                .chain(&recent)
                .filter_map(|commit| self.agreed_in(commit))
                .collect::<Vec<_>>()
        });
        let is_whole_text = matches!(
            self.output.target.part,
            Part::File | Part::Mirror | Part::Import(_)
        );
        bases.conflict_line = is_whole_text
            .then(|| self.inputs.files().conflict_line(file, &on_disk))
            .flatten();
        let is_on_disk = |bytes: &[u8]| normalized_text(bytes) == normalized_text(&on_disk);
        let is_staged = || {
            git.read_at("", file)
                .is_some_and(|bytes| is_on_disk(&bytes))
        };
        let is_a_side = git.conflict_sides(file).iter().any(|side| is_on_disk(side))
            && (git.is_unmerged(file) || is_staged());
        if bases.conflict_line.is_some() || is_a_side {
            bases.derived.extend(agreed.iter().cloned());
        } else if let [committed, staged] = &bases.in_git[..] {
            bases.is_from_old_commit =
                staged == self.copy && committed != self.copy && agreed.contains(staged);
            if staged != self.copy && !bases.is_stale(staged) && agreed.contains(staged) {
                bases.older_version = Some(staged.clone());
            }
        }
        let undone = self.record.get(&RecordKey::Undone(file.clone()));
        bases.is_from_old_commit |= undone.is_some_and(|entry| entry.is(&digest(&on_disk)));
    }

    /// Looks for the copy in the commits that `HEAD` has left. `git reset` keeps their files, so the copy seems to have
    /// edits that really came from its source. That matters only if the source no longer agrees with those edits.
    pub(super) fn in_commits_left_behind(&self, bases: &mut MergeBases) {
        let distance = |text: &str| merge::distance(text, self.copy);
        let known = bases.known.iter().map(|base| base.text.as_str());
        let Some(base) = known.min_by_key(|text| distance(text)) else {
            return;
        };
        if bases.older_version.is_some() || bases.is_from_old_commit {
            return;
        }
        let commits = self.git.versions_left_behind(&self.file);
        let versions = commits.iter().filter_map(|commit| self.agreed_in(commit));
        let merged = |base: &str| merge::three_way(base, self.wanted, self.copy, None).ok();
        bases.older_version = versions.min_by_key(|text| distance(text)).filter(|left| {
            distance(left) < distance(base)
                && self.has_changes_between(base, left)
                && merged(base).is_some_and(|result| Some(result) != merged(left))
        });
    }

    /// Looks for an edit that `undo` has taken out of the source again, after git got the result of carrying it. The copy
    /// equals a version in git, but it is not stale.
    pub(super) fn after_an_undo(&self, bases: &mut MergeBases) {
        let is_an_undone_source = |key: &RecordKey| {
            let is_a_source = |path: &RelPath| {
                paths_of(self.inputs, self.output)
                    .iter()
                    .any(|own| *own != self.file && path.inside(own.as_str()).is_some())
            };
            matches!(key, RecordKey::Undone(path) if is_a_source(path))
                && self
                    .record
                    .get(key)
                    .is_some_and(|entry| entry.details.head.as_deref() == self.git.head())
        };
        if !bases.in_git.iter().any(|text| text == self.copy)
            || !self.record.keys().any(is_an_undone_source)
        {
            return;
        }
        let Some(last) = self.record.last_write(&self.output.target) else {
            return;
        };
        let last = normalized_text(&last.bytes);
        let owned = |lines: Vec<&str>| Vec::from_iter(lines.into_iter().map(str::to_owned));
        bases
            .lost
            .extend(owned(merge::lines_missing(self.copy, &last)));
        bases
            .returned
            .extend(owned(merge::lines_missing(&last, self.copy)));
    }

    /// Whether the copy has every change that leads from `base` to `other`.
    fn has_changes_between(&self, base: &str, other: &str) -> bool {
        let gained = HashSet::<&str>::from_iter(merge::lines_missing(self.copy, base));
        let lost = HashSet::<&str>::from_iter(merge::lines_missing(base, self.copy));
        let are_among =
            |lines: Vec<&str>, all: HashSet<&str>| lines.iter().all(|line| all.contains(line));
        are_among(merge::lines_missing(other, base), gained)
            && are_among(merge::lines_missing(base, other), lost)
    }

    /// Looks for an older version from which the copy may come, as from a stale editor. The copy must take back every
    /// change since that version, and be edited as well.
    pub(super) fn in_older_versions(&self, bases: &mut MergeBases) {
        let places = |old: &str, new: &str| Collision::between(old, new).places().count();
        let nearest = bases
            .known
            .iter()
            .min_by_key(|base| merge::distance(&base.text, self.copy));
        let Some(base) = nearest.map(|base| base.text.as_str()) else {
            return;
        };
        if bases.older_version.is_some() || bases.is_from_old_commit {
            return;
        }
        let is_gone_back_to = |old: &String| {
            merge::distance(old, self.copy) < merge::distance(base, self.copy)
                && self.has_changes_between(base, old)
        };
        let mut older = self.record.overwritten(&self.output.target);
        let is_committed =
            |head| self.pair_at(Revision::Commit(head)).expected.as_deref() == Some(base);
        if !older.is_empty() && !self.git.head().is_some_and(is_committed) {
            older.retain(|old| old != self.copy && is_gone_back_to(old));
        } else if places(base, self.copy) < 2 {
            return;
        } else {
            let commits = self.git.recent_changes(&self.file, MAX_OLDER_VERSIONS);
            older.extend(commits.iter().filter_map(|commit| self.agreed_in(commit)));
            // Taking back a single committed change is an ordinary edit, unless that change may have been a limit.
            let holds_powers = self.holds_powers();
            older.retain(|old| {
                is_gone_back_to(old) && (holds_powers && old != self.copy || places(base, old) > 1)
            });
        }
        bases.older_version = older
            .into_iter()
            .min_by_key(|old| merge::distance(old, self.copy));
    }
}
