//! Finding a copy's known versions: in the write record, the index and git history. The cheapest place is asked
//! first, and the search ends once the copy has turned out to be stale.

use super::decide::{MergeBases, Version};
use crate::disk::{Git, Recorded};
use crate::model::{Carried, Part, RelPath, digest};
use crate::produce::{Output, Ownership, Pair, Producer};
use crate::project::{Inputs, Revision};
use crate::text::normalized_text;
use std::collections::{BTreeSet, HashSet};

struct Search<'a> {
    inputs: &'a Inputs<'a>,
    git: &'a Git,
    producer: &'a dyn Producer,
    output: &'a Output,
    copy: &'a str,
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

/// Tells git whose history may be asked for, so that one walk can serve them all.
pub fn announce<'o>(inputs: &Inputs, outputs: impl Iterator<Item = &'o Output>) {
    inputs.project.tree.git.expect(
        outputs
            .flat_map(|output| paths_of(inputs, output))
            .collect(),
    );
}

pub fn find(inputs: &Inputs, producer: &dyn Producer, output: &Output) -> MergeBases {
    let copy = normalized_text(output.actual.as_deref().unwrap_or_default());
    match (&output.ownership, inputs.draft.resolve(&output.target.path)) {
        (Ownership::Tracked, Ok(file)) => Search {
            inputs,
            git: &inputs.project.tree.git,
            producer,
            output,
            copy: &copy,
            file,
        }
        .run(),
        (Ownership::Pinned(texts), _) => {
            let known = texts.iter().map(|text| Version {
                text: text.clone(),
                is_committed: true,
            });
            MergeBases {
                known: known.collect(),
                ..MergeBases::default()
            }
        }
        _ => MergeBases::default(),
    }
}

fn add(known: &mut Vec<Version>, text: &str, is_committed: bool) {
    match known.iter_mut().find(|version| version.text == text) {
        Some(version) => version.is_committed |= is_committed,
        None => known.push(Version {
            text: text.to_owned(),
            is_committed,
        }),
    }
}

impl Search<'_> {
    fn run(&self) -> MergeBases {
        let mut bases = MergeBases::default();
        let steps = [
            Self::in_record,
            Self::on_disk,
            Self::in_git,
            Self::in_history,
            Self::on_other_sides,
        ];
        for step in steps {
            step(self, &mut bases);
            if bases.is_stale(self.copy) {
                break;
            }
        }
        bases
    }

    fn pair_at(&self, revision: Revision) -> Pair {
        self.producer
            .recall(self.inputs, self.inputs.files_at(revision), self.output)
    }

    fn agreed_in(&self, commit: &str) -> Option<String> {
        self.pair_at(Revision::Commit(commit)).agreed().cloned()
    }

    fn in_record(&self, bases: &mut MergeBases) {
        let last = self.inputs.project.record().last_write(&self.output.key());
        if let Some(last) = last.filter(|last| !self.gives_way(last)) {
            add(
                &mut bases.known,
                &String::from_utf8_lossy(&last.bytes),
                false,
            );
            self.find_undone(&last.details.carried, bases);
        }
    }

    /// Whether git has brought in an agreed version since the last write.
    fn gives_way(&self, last: &Recorded) -> bool {
        let then = last.details.head.as_deref();
        let Some(head) = self.git.head().filter(|head| then != Some(head)) else {
            return false;
        };
        let is_our_write = |text: &String| {
            *last.bytes == *text.as_bytes()
                || last.details.earlier.contains(&digest(text.as_bytes()))
        };
        let before = std::cell::LazyCell::new(|| {
            then.map(|then| self.newest_agreed(then))
                .unwrap_or_default()
        });
        self.newest_agreed(head)
            .iter()
            .any(|text| !is_our_write(text) && !before.contains(text))
    }

    /// Finds the carried edits that the source no longer shows, and that no commit has recorded.
    fn find_undone(&self, carried: &Carried, bases: &mut MergeBases) {
        if carried.is_empty() {
            return;
        }
        let lines = |text: &str| {
            text.lines()
                .map(|line| line.trim().to_owned())
                .collect::<BTreeSet<_>>()
        };
        let source_at =
            |revision: Revision| lines(&self.pair_at(revision).expected.unwrap_or_default());
        let (copy, source) = (lines(self.copy), source_at(Revision::Draft));
        bases.lost = &(&carried.added & &copy) - &source;
        bases.replaced = &(&carried.replaced & &source) - &copy;
        bases.returned = bases.replaced.clone();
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
    }

    /// The source may have changed only in this run.
    fn on_disk(&self, bases: &mut MergeBases) {
        let pair = self.pair_at(Revision::Disk);
        bases
            .derived
            .extend(pair.expected.into_iter().chain(pair.as_released));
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
            bases
                .derived
                .extend(pair.expected.into_iter().chain(pair.as_released));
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

    /// A conflict, or `git checkout COMMIT -- FILE`, brings in versions from anywhere.
    fn on_other_sides(&self, bases: &mut MergeBases) {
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
        }
    }
}
