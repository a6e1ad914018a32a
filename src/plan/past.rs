//! Telling an edited copy from a stale one: what did it hold when it last agreed with its source?

use crate::disk::{Draft, Fault, Memory, State, Tree, Written};
use crate::model::{Bytes, RelPath, digest};
use crate::patch::blocks::Document;
use crate::patch::conflict;
use crate::patch::merge::{self, Collision, Side};
use crate::patch::text::within;
use std::collections::HashSet;
use std::sync::OnceLock;

/// Where git may take a side of a conflict from, besides the branches.
const SIDES: [&str; 6] = ["HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD^", "stash"];

/// The files now, or in a commit.
#[derive(Clone, Copy)]
pub struct Snapshot<'a> {
    pub draft: &'a Draft<'a>,
    revision: Option<&'a str>,
}

impl<'a> Snapshot<'a> {
    pub fn now(draft: &'a Draft<'a>) -> Self {
        Self { draft, revision: None }
    }

    /// Links are followed as they are today.
    pub fn read(&self, path: &RelPath) -> Result<Option<Bytes>, Fault> {
        match self.revision {
            Some(revision) => Ok(self.draft.tree.git.read_at(revision, &self.draft.resolve(path)?)),
            None => Ok(self.draft.read(path)?.map(|content| content.bytes)),
        }
    }

    pub fn get(&self, path: &RelPath) -> Option<Bytes> {
        self.read(path).ok().flatten()
    }

    pub fn is_executable(&self, path: &RelPath) -> Option<bool> {
        match self.revision {
            Some(revision) => self.draft.tree.git.is_executable_at(revision, &self.draft.resolve(path).ok()?),
            None => Some(self.draft.get(path)?.executable),
        }
    }

    pub fn is_private(&self, real: &RelPath) -> bool {
        self.revision.is_none() && self.draft.tree.is_private(real)
    }

    /// Whether a sparse checkout is why the file is missing.
    pub fn is_left_out(&self, real: &RelPath) -> bool {
        self.revision.is_none() && self.draft.tree.git.left_out().contains(real)
    }

    /// Where git's conflict markers stand. In a fence they are an example, unless git says that the file is unmerged.
    pub fn conflict_starts(&self, real: &RelPath, document: &Document) -> Vec<usize> {
        let is_example = |conflict: &std::ops::Range<usize>| {
            let code = &document.outline().code_blocks;
            within(code, conflict.start) && within(code, conflict.end - 2) && !self.draft.tree.git.is_unmerged(real)
        };
        let conflicts = conflict::find(&document.text).into_iter();
        conflicts.filter(|conflict| !is_example(conflict)).map(|conflict| conflict.start).collect()
    }

    pub fn files_below(&self, folder: &RelPath) -> Vec<RelPath> {
        match self.revision {
            Some(revision) => self.draft.tree.git.files_at(revision, folder),
            None => self.draft.files_below(folder).iter().map(|name| folder.child(name)).collect(),
        }
    }
}

/// A copy in one commit, and what its source there makes of it. Both are `comparable`.
pub struct Pair {
    pub copy: String,
    pub expected: Option<String>,
}

impl Pair {
    fn agreed(self) -> Option<String> {
        self.expected.filter(|expected| *expected == self.copy)
    }
}

/// Text with LF endings; for anything else, a line that stands for it.
pub fn comparable(bytes: &[u8]) -> String {
    std::str::from_utf8(bytes).map_or_else(|_| format!("\0{}\n", digest(bytes)), |text| text.replace("\r\n", "\n"))
}

pub fn original_key(path: &RelPath) -> String {
    format!("\0original {path}")
}

/// A derived file or part of one that differs from what its source makes of it.
pub struct Trail<'a> {
    /// Its name in the local state.
    pub key: String,
    pub copy: &'a str,
    /// The file that holds the copy.
    pub file: &'a RelPath,
    pub sources: Vec<RelPath>,
    /// `None` where that commit has no such copy.
    pub pair_in: &'a dyn Fn(Snapshot) -> Option<Pair>,
}

impl Trail<'_> {
    /// The empty revision is the index.
    fn pair_at(&self, draft: &Draft, revision: &str) -> Option<Pair> {
        (self.pair_in)(Snapshot { draft, revision: Some(revision) })
    }

    fn agreed_at(&self, draft: &Draft, revision: &str) -> Option<String> {
        self.pair_at(draft, revision)?.agreed()
    }

    fn real_paths(&self, draft: &Draft) -> Vec<RelPath> {
        self.sources.iter().chain([self.file]).filter_map(|path| draft.resolve(path).ok()).collect()
    }

    /// The copy in the newest commit in which it agreed with its source.
    fn committed(&self, draft: &Draft, file: &RelPath) -> Option<String> {
        let (git, agreed_at) = (&draft.tree.git, |commit: String| self.agreed_at(draft, &commit));
        // A merge may have taken the copy from one side, and then the other side's commits are none of its past.
        let own = git.last_change_of(file).and_then(agreed_at);
        // Commits without the copy are on other branches, or older than it.
        own.or_else(|| git.commits_touching(&self.real_paths(draft)).into_iter().find_map(agreed_at))
    }

    /// Whether git has since thrown the last write away, as `git restore`, a stash or a change of branch can.
    /// The copy may then hold the same text as an edit that its source lacks.
    fn is_taken_back(&self, draft: &Draft, file: &RelPath, last: &Written) -> bool {
        let git = &draft.tree.git;
        let Some(stored) = git.index_changed_after(last.time).then(|| self.pair_at(draft, "")).flatten() else {
            return false;
        };
        let matched_at = |path: &RelPath| git.matched_index_at(path).filter(|time| *time > last.time);
        let is_agreed = stored.expected.as_ref() == Some(&stored.copy);
        if is_agreed && matched_at(file).is_some() {
            return true;
        }
        let is_as_then = |path: &&RelPath| git.read_at("", path) == last.head.and_then(|head| git.read_at(head, path));
        let restored_at = self.real_paths(draft).iter().filter(is_as_then).filter_map(matched_at).min();
        // Where only a source was restored, its copy is merely stale, unless it was saved since or is a stored edit.
        restored_at.is_some_and(|time| {
            draft.tree.modified(file) >= Some(time) || !is_agreed && self.committed(draft, file) != Some(stored.copy)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum History {
    Unedited,
    Edited,
    /// As in a shallow clone.
    Unknown,
}

impl History {
    /// What can be said of a copy that is not known to be unedited.
    pub fn claim(self) -> &'static str {
        if self == Self::Edited { "was edited" } else { "may have been edited (there is no record)" }
    }
}

pub struct Past<'a> {
    tree: &'a Tree,
    state: &'a State,
    memory: OnceLock<Memory>,
}

impl<'a> Past<'a> {
    pub fn new(tree: &'a Tree, state: &'a State) -> Self {
        Self { tree, state, memory: OnceLock::new() }
    }

    fn memory(&self) -> &Memory {
        self.memory.get_or_init(|| Memory::load(self.state))
    }

    pub fn written(&self, key: &str) -> Option<String> {
        self.memory().written(key).map(|written| String::from_utf8_lossy(written.bytes).into_owned())
    }

    /// The file as it was before agentlay, if what agentlay made of it is still `current`.
    pub fn original(&self, path: &RelPath, current: &str) -> Option<Bytes> {
        let original = self.memory().original(&original_key(path))?;
        (original.replaced_by == digest(current.as_bytes())).then_some(original.bytes)
    }

    /// The copy as it was when it last agreed with its source. That is the copy itself if nobody edited it.
    pub fn ancestor(&self, draft: &Draft, trail: &Trail) -> Option<String> {
        let (git, file) = (&self.tree.git, draft.resolve(trail.file).ok()?);
        let last = self.memory().written(&trail.key);
        let is_taken_back = last.as_ref().is_some_and(|last| trail.is_taken_back(draft, &file, last));
        let written = self.written(&trail.key).filter(|_| !is_taken_back);
        if written.as_deref() == Some(trail.copy)
            || ["HEAD", ""].iter().any(|revision| trail.agreed_at(draft, revision).as_deref() == Some(trail.copy))
            || self.is_a_side_of_a_conflict(draft, trail, &file)
        {
            return Some(trail.copy.to_owned());
        }
        let restored = is_taken_back.then(|| trail.agreed_at(draft, "")).flatten();
        let committed = restored.or_else(|| trail.committed(draft, &file));
        let at = |revision: Option<&str>, path: &RelPath| git.read_at(revision?, path);
        let is_current = last.is_some_and(|last| {
            last.head == git.head()
                || trail.real_paths(draft).iter().all(|path| at(last.head, path) == at(git.head(), path))
        });
        // A copy that lacks all that was written since the commit was restored from it, or saved from an old buffer.
        let lacks_all_since = |written: &str, committed: &str| {
            merge::three_way(written, committed, trail.copy, None).is_ok_and(|merged| merged == trail.copy)
        };
        match (written, committed) {
            (Some(written), Some(committed)) if is_current && !lacks_all_since(&written, &committed) => Some(written),
            (Some(written), None) if is_current => Some(written),
            (Some(written), None) => (trail.pair_in)(Snapshot::now(draft))?.expected.filter(|now| *now == written),
            (_, committed) => committed,
        }
    }

    pub fn history(&self, draft: &Draft, trail: &Trail) -> History {
        let agrees_now =
            (trail.pair_in)(Snapshot::now(draft)).is_some_and(|pair| pair.expected.as_deref() == Some(trail.copy));
        match if agrees_now { Some(trail.copy.to_owned()) } else { self.ancestor(draft, trail) } {
            Some(ancestor) if ancestor == trail.copy => History::Unedited,
            Some(_) => History::Edited,
            None => History::Unknown,
        }
    }

    /// What the copy holds on the sides that a conflict can have, where it agrees with its source.
    fn agreed_sides(&self, draft: &Draft, trail: &Trail) -> Vec<String> {
        let recent = draft.resolve(trail.file).map(|file| self.tree.git.recent_changes_anywhere(&file));
        let revisions = SIDES.into_iter().chain(recent.iter().flatten().map(String::as_str));
        revisions.filter_map(|revision| trail.agreed_at(draft, revision)).collect()
    }

    /// Whether the copy was taken whole from one side, as by `git checkout --theirs`, and had no edit there.
    fn is_a_side_of_a_conflict(&self, draft: &Draft, trail: &Trail, file: &RelPath) -> bool {
        let (git, on_disk) = (&self.tree.git, self.tree.read(file).ok().flatten());
        let is_on_disk = |side: &Bytes| on_disk.as_ref().is_some_and(|now| comparable(&now.bytes) == comparable(side));
        git.conflict_sides(file).iter().any(is_on_disk)
            && (git.is_unmerged(file) || git.read_at("", file).as_ref().is_some_and(is_on_disk))
            && self.agreed_sides(draft, trail).iter().any(|side| side == trail.copy)
    }

    /// Whether each line of a copy with conflict markers is only what a source gave: now, or on one side.
    pub fn is_only_derived(&self, draft: &Draft, trail: &Trail, expected: &str) -> bool {
        let agreed = self.agreed_sides(draft, trail);
        let known: HashSet<&str> = agreed.iter().flat_map(|side| side.lines()).chain(expected.lines()).collect();
        trail.copy.lines().all(|line| conflict::is_marker(line) || known.contains(line))
    }

    /// The version of a file that has this digest, from the local state or from git history.
    pub fn version(&self, key: &str, path: &RelPath, wanted: &str) -> Option<String> {
        let is_wanted = |text: &String| digest(text.as_bytes()) == wanted;
        let git = &self.tree.git;
        self.written(key).filter(is_wanted).or_else(|| {
            let real = self.tree.resolve(path).ok()?;
            let commits = git.commits_touching(std::slice::from_ref(&real));
            commits
                .iter()
                .filter_map(|commit| git.read_at(commit, &real))
                .map(|bytes| comparable(&bytes))
                .find(is_wanted)
        })
    }
}

/// What source and copy should both hold. With no ancestor, the source wins only if no line of the copy vanishes.
pub fn settle(ancestor: Option<&str>, expected: &str, copy: &str, prefer: Option<Side>) -> Result<String, Collision> {
    match (ancestor, prefer) {
        (Some(ancestor), _) if ancestor == copy => Ok(expected.to_owned()),
        (Some(ancestor), _) => merge::three_way(ancestor, expected, copy, prefer),
        (None, Some(Side::Copy)) => Ok(copy.to_owned()),
        (None, _) if prefer.is_some() || merge::survives_in(copy, expected) => Ok(expected.to_owned()),
        (None, _) => Err(Collision::between(expected, copy)),
    }
}

pub const PREFER_FIX: &str =
    "make the two agree by hand, or run `agentlay sync --prefer source` or `agentlay sync --prefer copy`";

pub fn describe(collision: &Collision, has_ancestor: bool, source: &str, copy: &RelPath) -> String {
    let what = if has_ancestor {
        format!("{source} and {copy} were both edited in the same place")
    } else {
        format!("{copy} differs from {source}, and there is no record of which one was edited")
    };
    what + &collision.show(source, copy.as_str())
}
