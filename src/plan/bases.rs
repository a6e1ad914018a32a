//! Finding a copy's known versions in the local record, git's index and git history. The cheapest place is searched
//! first, and the search ends as soon as the copy turns out to be stale.

mod suspicions;

use super::case::Case;
use super::decide::{Base, MergeBases};
use super::{Engine, damage, pinned_versions};
use crate::catalog::skills::folder_of;
use crate::disk::Git;
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::Record;
use crate::ledger::record::{RecordKey, Recorded};
use crate::model::{Part, Provenance, RelPath, Root, digest};
use crate::produce::{OnEdit, Output, Pair, Producer, Wanted};
use crate::project::{Files, Inputs, Revision};
use crate::text::merge;
use crate::text::normalized_text;
use crate::text::secrets::lines::{SecretLines, without_any};
use std::collections::{BTreeSet, HashSet};

struct BaseSearch<'a> {
    inputs: &'a Inputs<'a>,
    record: &'a Record,
    git: &'a Git,
    producer: &'a dyn Producer,
    output: &'a Output,
    wanted: &'a str,
    copy: &'a str,
    secret_lines: &'a SecretLines,
    /// The real file that holds the copy.
    file: RelPath,
}

fn paths_of(inputs: &Inputs, output: &Output) -> Vec<RelPath> {
    output
        .sources
        .iter()
        .chain([&output.target.path])
        .filter_map(|path| inputs.draft.resolve(path).ok())
        .collect()
}

/// Tells `Git` in advance which files' history may be needed, so that one walk of the log can cover them all.
pub fn announce<'o>(inputs: &Inputs, outputs: impl Iterator<Item = &'o Output>) {
    inputs.project.tree.git.expect(
        outputs
            .flat_map(|output| paths_of(inputs, output))
            .collect(),
    );
}

pub fn find(engine: &Engine, producer: &dyn Producer, case: &Case) -> MergeBases {
    let inputs = &engine.inputs;
    let output = &case.output;
    let content = case.content().cloned().unwrap_or_default();
    let copy = normalized_text(&content);
    let wanted = normalized_text(case.wanted.as_deref().unwrap_or_default());
    let mut bases = MergeBases::default();
    let settled = engine
        .settled
        .get(&output.target)
        .filter(|_| case.pin().is_none());
    if let Some(text) = settled.filter(|_| output.on_edit != OnEdit::MoveOut) {
        add(
            &mut bases.known,
            &normalized_text(text.as_ref().unwrap_or(&content)),
            false,
        );
    } else if output.on_edit == OnEdit::MoveOut {
        for version in &output.versions {
            add(&mut bases.known, &normalized_text(version), true);
        }
    } else if matches!(
        case.provenance(),
        Some(Provenance::Pinned(_) | Provenance::Guard { .. })
    ) {
        if let Some(version) = pinned_versions::received_version(engine, case, &content) {
            add(&mut bases.known, &normalized_text(&version), true);
        }
    } else if let Ok(file) = inputs.draft.resolve(&output.target.path) {
        let search = BaseSearch {
            inputs,
            record: engine.record_of_writes(),
            git: &inputs.project.tree.git,
            producer,
            output,
            wanted: &wanted,
            copy: &copy,
            secret_lines: &case.secret_lines,
            file,
        };
        bases = search.run();
    }
    bases.may_be_kept_on_purpose = engine.survivors.in_doubt.contains(&output.target)
        || may_be_the_source_elsewhere(inputs, case);
    if case.pin().is_none() {
        bases.ends_a_cut_off_file = damage::ends_a_cut_off_file(inputs, &output.target);
        let is_unwanted_server =
            matches!(output.target.part, Part::Server(_)) && case.wanted.is_none();
        let is_unwanted_text = case.wanted.is_none() && !output.target.part.is_setting();
        let recalled = if is_unwanted_text {
            producer.recall(inputs, inputs.files_at(Revision::Disk), output)
        } else {
            Pair::default()
        };
        let expected = recalled.expected.as_deref().unwrap_or(&wanted);
        let lost = damage::Stretch::all(&bases, &copy, expected);
        // A mirror that has nothing beyond what its sources give now is nobody's last copy.
        let is_in_step = output.block.is_some() && recalled.agreed().is_some();
        bases.damaged_source = output
            .sources
            .iter()
            .filter(|_| !is_in_step)
            .find_map(|source| {
                let damage = damage::of_source(engine, source, &bases, &lost);
                damage.or_else(|| {
                    is_unwanted_server.then(|| damage::of_server_source(inputs, source))?
                })
            });
    }
    bases
}

/// Whether a personal skill's copy has lost its source, and was found beside it. Another machine may take this folder
/// for the source, and have removed the other as its copy.
fn may_be_the_source_elsewhere(inputs: &Inputs, case: &Case) -> bool {
    let Some(Provenance::Copy { of }) = case.provenance() else {
        return false;
    };
    let main = folder_of(of).child(SKILL_FILE);
    inputs.root == Root::Home
        && case.is_adopted()
        && case.wanted.is_none()
        && inputs
            .project
            .tree
            .resolve(&main)
            .is_ok_and(|real| inputs.project.tree.node(&real).is_none())
        && !inputs.is_pinned(&main)
}

fn add(known: &mut Vec<Base>, text: &str, is_committed: bool) {
    match known.iter_mut().find(|version| version.text == text) {
        Some(version) => version.is_committed |= is_committed,
        None => known.push(Base {
            text: text.to_owned(),
            is_committed,
        }),
    }
}

impl BaseSearch<'_> {
    fn run(&self) -> MergeBases {
        let mut bases = MergeBases::default();

        let steps = [
            Self::in_record,
            Self::on_disk,
            Self::in_git,
            Self::in_history,
            Self::in_commits_apart,
            Self::on_other_sides,
            Self::in_older_versions,
            Self::in_commits_left_behind,
        ];
        for step in steps {
            step(self, &mut bases);
            if bases.is_stale(self.copy) {
                break;
            }
        }
        self.after_an_undo(&mut bases);
        bases
    }

    fn pair_at(&self, revision: Revision) -> Pair {
        let files = self.inputs.files_at(revision);
        let mut pair = self.producer.recall(self.inputs, files, self.output);
        // The copy may hold the text of an encrypted file, which agentlay put there and now takes out.
        if pair.agreed().is_none() && self.git.has_met_a_filter() {
            let files = Files {
                ignores_filters: true,
                ..files
            };
            let unfiltered = self.producer.recall(self.inputs, files, self.output);
            if revision != Revision::Draft && unfiltered.agreed().is_some() {
                pair = unfiltered;
            }
        }
        if self.output.block.is_some() {
            // A block agrees with its source with or without the lines that hold a secret.
            if pair.copy != pair.expected {
                pair.expected = pair.expected.as_deref().map(without_any);
            }
            for text in pair.copy.iter_mut().chain(&mut pair.expected) {
                *text = self.secret_lines.leave_out(text);
            }
        }
        pair
    }

    fn agreed_in(&self, commit: &str) -> Option<String> {
        self.pair_at(Revision::Commit(commit)).agreed().cloned()
    }

    fn in_record(&self, bases: &mut MergeBases) {
        let last = self.record.last_write(&self.output.target);
        let Some(last) = last.or_else(|| self.last_write_before_a_move()) else {
            if self
                .producer
                .reads_back(self.inputs, self.output, self.copy)
            {
                bases.derived.push(self.copy.to_owned());
            }
            return;
        };
        let stamp = last
            .details
            .source_stamp
            .filter(|_| matches!(self.output.wanted, Wanted::Absent));
        bases.is_moved_source =
            stamp.is_some() && stamp == self.inputs.project.tree.stamp(&self.file);
        bases.is_superseded_write = self.is_superseded_write(&last);
        // Removing agentlay's own last write loses nothing, whatever git has brought in since.
        let is_ours_to_remove = matches!(self.output.wanted, Wanted::Absent) && last.is(self.copy);
        if !is_ours_to_remove && self.gives_way(&last) {
            bases.rebased_write = self.rebased(&last);
            if bases.rebased_write.is_some() {
                self.find_undone(&last, bases);
                bases.last_write = bases
                    .rebased_write
                    .clone()
                    .filter(|_| !bases.withdrawn.is_empty());
            }
            return;
        }
        // The recorded text has its secrets masked, so use the copy or the wanted text instead if one of
        // them matches it.
        let real = [self.copy, self.wanted].into_iter().find(|text| {
            // An older release wrote the lines with a secret too.
            last.is(text)
                || self
                    .secret_lines
                    .put_back(text)
                    .is_some_and(|whole| last.is(&whole))
        });
        let text = real.map_or_else(|| String::from_utf8_lossy(&last.bytes), Into::into);
        add(&mut bases.known, &text, false);
        self.find_undone(&last, bases);
        bases.carried = last.details.carried.added.clone();
        if text != self.copy {
            bases.last_write = Some(text.into_owned());
        }
    }

    /// Returns the last write of the same file under a folder that has since been renamed. The copy is still that text,
    /// or git has staged the old path's version under the new path.
    fn last_write_before_a_move(&self) -> Option<Recorded> {
        let (tree, target) = (&self.inputs.project.tree, &self.output.target);
        let staged = std::cell::LazyCell::new(|| self.git.read_at("", &self.file));
        self.record.keys().find_map(|key| {
            let RecordKey::Output(old) = key else {
                return None;
            };
            let is_gone = old.path.name() == target.path.name()
                && old.part == target.part
                && tree.node(&old.path).is_none();
            let last = is_gone.then(|| self.record.get(key))??;
            let committed = |path| self.git.read_at(self.git.head()?, path);
            let is_renamed = || {
                staged.is_some()
                    && committed(&self.file).is_none()
                    && committed(&old.path) == *staged
            };
            (last.is(self.copy) || is_renamed()).then_some(last)
        })
    }

    /// Whether the copy has gone back to a text that an earlier, never committed version of the source produced.
    fn is_superseded_write(&self, last: &Recorded) -> bool {
        let was_committed = |head: &str| {
            let commits = self
                .git
                .commits_touching(head, &paths_of(self.inputs, self.output));
            commits.iter().any(|commit| {
                self.pair_at(Revision::Commit(&commit.id))
                    .expected
                    .as_deref()
                    == Some(self.copy)
            })
        };
        self.output.target.part != Part::RunBit
            && !last.is(self.copy)
            && last
                .details
                .superseded
                .contains(&digest(self.copy.as_bytes()))
            && self.git.head().is_none_or(|head| !was_committed(head))
    }

    /// Whether git has brought in another version in which copy and source agreed, since the last write. The last write
    /// is then out of date as a merge base.
    fn gives_way(&self, last: &Recorded) -> bool {
        let then = last.details.head.as_deref();
        let Some(head) = self.git.head().filter(|head| then != Some(head)) else {
            return false;
        };
        let is_our_write = |text: &String| {
            last.is(text) || last.details.earlier.contains(&digest(text.as_bytes()))
        };
        let before = std::cell::LazyCell::new(|| {
            then.map(|then| self.newest_agreed(then))
                .unwrap_or_default()
        });
        self.newest_agreed(head)
            .iter()
            .any(|text| !is_our_write(text) && !before.contains(text))
    }

    /// Returns the last write merged with the changes that git has brought in since. This is how a pull leaves an
    /// uncommitted copy.
    fn rebased(&self, last: &Recorded) -> Option<String> {
        let [then, now] = [last.details.head.as_deref(), self.git.head()]
            .map(|commit| self.newest_agreed(commit?).into_iter().next());
        let (then, now) = (then?, now?);
        let rebased = merge::three_way(&then, &now, &normalized_text(&last.bytes), None).ok()?;
        (rebased != now && last.details.unmasked.is_none()).then_some(rebased)
    }

    /// Finds the carried edits that have since left the source or the copy. An edit that left the source counts only if
    /// no commit recorded it.
    fn find_undone(&self, last: &Recorded, bases: &mut MergeBases) {
        let carried = &last.details.carried;
        if carried.is_empty() {
            return;
        }
        let lines = |text: &str| {
            text.lines()
                .map(|line| line.trim().to_owned())
                .collect::<BTreeSet<_>>()
        };
        // No dialect produces a copy in a folder that its host has given up, so the source's own lines stand in.
        let source_at = |revision: Revision| {
            let own_text = || {
                let bytes = self
                    .inputs
                    .files_at(revision)
                    .read(self.output.sources.first()?)
                    .ok()??;
                (self.output.target.part == Part::File)
                    .then(|| normalized_text(&bytes).into_owned())
            };
            lines(
                &self
                    .pair_at(revision)
                    .expected
                    .or_else(own_text)
                    .unwrap_or_default(),
            )
        };
        let (copy, source) = (lines(self.copy), source_at(Revision::Draft));
        bases.withdrawn = &(&carried.added & &source) - &copy;
        // Git may have put back the file in which the text still stands beside the mirror.
        if self.output.target.part == Part::Mirror && !bases.withdrawn.is_empty() {
            let on_disk = self
                .inputs
                .files_at(Revision::Disk)
                .read(&self.file)
                .ok()
                .flatten();
            bases.withdrawn =
                &bases.withdrawn - &lines(&normalized_text(&on_disk.unwrap_or_default()));
        }
        bases.lost = &(&carried.added & &copy) - &source;
        // A mirror can lose a rule whose file still has the edit.
        if self.output.target.part == Part::Mirror && !bases.lost.is_empty() {
            let files = self.inputs.files();
            let rules = self
                .output
                .sources
                .iter()
                .flat_map(|folder| files.files_below(folder).unwrap_or_default());
            for rule in rules.filter_map(|path| self.inputs.draft.get(&path)) {
                bases.lost = &bases.lost - &lines(&normalized_text(&rule.bytes));
            }
        }
        bases.replaced = &(&carried.replaced & &source) - &copy;
        bases.returned = bases.replaced.clone();
        // A rollback would have brought the old value back, so a third value is a further edit. A source that is gone
        // shows no value, and a change of commit may have dropped the edit before that.
        let may_have_rolled_back =
            source.is_empty() && last.details.head.as_deref() != self.git.head();
        if self.output.target.part.is_setting()
            && !may_have_rolled_back
            && !carried.replaced.is_empty()
            && bases.replaced.is_empty()
        {
            bases.lost.clear();
        }
        let Some(head) = self
            .git
            .head()
            .filter(|_| !bases.lost.is_empty() || !bases.returned.is_empty())
        else {
            return;
        };
        for agreed in self.newest_agreed(head) {
            bases.returned = &bases.returned & &lines(&agreed);
        }
        for commit in self
            .git
            .commits_touching(head, &paths_of(self.inputs, self.output))
        {
            if bases.lost.is_empty() {
                break;
            }
            bases.lost = &bases.lost - &source_at(Revision::Commit(&commit.id));
        }
        // Switching branches does not change an ignored copy, so its edit may have been committed on another branch.
        let is_ignored_and_unedited = || last.is(self.copy) && self.inputs.is_private(&self.file);
        if !(bases.lost.is_empty() && bases.returned.is_empty()) && is_ignored_and_unedited() {
            let paths = paths_of(self.inputs, self.output);
            let mut commits = paths
                .iter()
                .flat_map(|path| self.git.recent_changes_anywhere(path));
            let gives_the_copy = |id: String| {
                self.pair_at(Revision::Commit(&id)).expected.as_deref() == Some(self.copy)
            };
            if commits.any(gives_the_copy) {
                bases.lost.clear();
                bases.returned.clear();
            }
        }
    }

    /// Adds what the source on disk produces, because it may be this run that changed the source.
    fn on_disk(&self, bases: &mut MergeBases) {
        let pair = self.pair_at(Revision::Disk);
        bases.derived.extend(pair.expected);
    }

    fn in_git(&self, bases: &mut MergeBases) {
        for revision in self
            .git
            .head()
            .map(Revision::Commit)
            .into_iter()
            .chain([Revision::Index])
        {
            let pair = self.pair_at(revision);
            pair.agreed()
                .inspect(|text| add(&mut bases.known, text, revision != Revision::Index));
            bases.derived.extend(pair.expected);
            bases.in_git.extend(pair.copy);
        }
    }

    fn in_history(&self, bases: &mut MergeBases) {
        for tip in self.git.head().into_iter().chain(self.git.merge_head()) {
            self.newest_agreed(tip)
                .iter()
                .for_each(|text| add(&mut bases.known, text, true));
        }
    }

    /// The copy in the newest commit in which it agreed with its source, on each line of history up to `tip`.
    fn newest_agreed(&self, tip: &str) -> Vec<String> {
        if let Some(text) = self.agreed_in(tip) {
            return vec![text];
        }
        let (mut found, mut superseded) = (Vec::new(), HashSet::new());
        for commit in self
            .git
            .commits_touching(tip, &paths_of(self.inputs, self.output))
        {
            if !superseded.contains(&commit.id) {
                let Some(text) = self.agreed_in(&commit.id) else {
                    continue;
                };
                found.push(text);
            }
            superseded.extend(commit.parents);
        }
        found
    }
}
