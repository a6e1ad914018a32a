//! Reading files from commits and from the index. An empty revision means the index.

use super::Git;
use crate::model::{Bytes, RelPath};
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::Mutex;

pub(super) const MAX_COMMITS: usize = 300;
const MAX_MOVES: usize = 20;

const KEPT_OBJECTS: usize = 8;
/// This many ids fit in any pipe's buffer. Writing a batch therefore never blocks while git waits for us to read.
const IDS_AT_ONCE: usize = 60;

/// A commit that changed some given paths. Its `parents` are the nearest earlier commits that also changed them.
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
}

/// One long-lived `git cat-file` process, since a run in a monorepo reads thousands of files.
pub(super) struct Objects {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
    /// The objects that were read last. A source with many outputs is requested once for each output.
    recent: Vec<(String, Option<Object>)>,
}

/// An object's id, and its bytes if it is a file.
type Object = (String, Option<Bytes>);

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Objects {
    fn get(&mut self, name: &str) -> io::Result<Option<Object>> {
        if let Some((_, object)) = self.recent.iter().find(|(known, _)| known == name) {
            return Ok(object.clone());
        }
        let object = self.fetch(name)?;
        self.recent.truncate(KEPT_OBJECTS);
        self.recent.insert(0, (name.to_owned(), object.clone()));
        Ok(object)
    }

    fn fetch(&mut self, name: &str) -> io::Result<Option<Object>> {
        self.questions.write_all(format!("{name}\n").as_bytes())?;
        self.next_answer()
    }

    fn fetch_all(&mut self, ids: &[&str]) -> io::Result<HashMap<String, Bytes>> {
        let mut blobs = HashMap::new();
        for some in ids.chunks(IDS_AT_ONCE) {
            self.questions
                .write_all((some.join("\n") + "\n").as_bytes())?;
            for _ in some {
                if let Some((id, Some(bytes))) = self.next_answer()? {
                    blobs.insert(id, bytes);
                }
            }
        }
        Ok(blobs)
    }

    fn next_answer(&mut self) -> io::Result<Option<Object>> {
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut fields = header.trim_end().rsplit(' ');
        let Some(size) = fields.next().and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        self.answers
            .by_ref()
            .take(size + 1)
            .read_to_end(&mut bytes)?;
        bytes.pop();
        let bytes = (fields.next() == Some("blob")).then(|| bytes.into());
        Ok(fields.next().map(|id| (id.to_owned(), bytes)))
    }
}

impl Git {
    /// The commits up to `tip` that changed any of `paths`, each before its parents.
    pub fn commits_touching(&self, tip: &str, paths: &[RelPath]) -> Vec<Commit> {
        self.in_shared_walk(tip, paths)
            .unwrap_or_else(|| self.walk(tip, paths, MAX_COMMITS))
    }

    /// The latest commits up to `HEAD`, each before its parents.
    pub fn recent_commits(&self) -> Vec<Commit> {
        self.walk("HEAD", &[], MAX_COMMITS)
    }

    /// Those of the recent commits that changed a file, newest first. The limit keeps a deep history from being read.
    pub fn recent_changes(&self, path: &RelPath, most: usize) -> Vec<String> {
        let (most, edge) = (
            format!("--max-count={most}"),
            format!("^HEAD~{MAX_COMMITS}"),
        );
        self.ask(
            &[
                "rev-list",
                &most,
                "--ignore-missing",
                "HEAD",
                &edge,
                "--",
                path.as_str(),
            ],
            '\n',
        )
    }

    pub(super) fn walk(&self, tip: &str, paths: &[RelPath], most: usize) -> Vec<Commit> {
        let most = format!("--max-count={most}");
        let mut arguments = vec![
            "rev-list",
            &most,
            "--parents",
            "--date-order",
            "--ignore-missing",
            tip,
            "--",
        ];
        arguments.extend(paths.iter().map(RelPath::as_str));
        let commit = |line: String| {
            let mut ids = line.split(' ').map(str::to_owned);
            Some(Commit {
                id: ids.next()?,
                parents: ids.collect(),
            })
        };
        self.ask(&arguments, '\n')
            .into_iter()
            .filter_map(commit)
            .collect()
    }

    /// The newest commits of any branch that changed a file.
    pub fn recent_changes_anywhere(&self, path: &RelPath) -> Vec<String> {
        self.ask(
            &["rev-list", "--max-count=50", "--all", "--", path.as_str()],
            '\n',
        )
    }

    /// Like `recent_changes_anywhere`, but also searches the reflog, which has the commits that a rebase replaced.
    pub fn recent_changes_with_reflog(&self, path: &RelPath) -> Vec<String> {
        self.ask(
            &[
                "rev-list",
                "--max-count=50",
                "--all",
                "--reflog",
                "--",
                path.as_str(),
            ],
            '\n',
        )
    }

    /// The newest commits that `HEAD` once had and has no longer, as after `git reset`, with another version of a file.
    pub fn versions_left_behind(&self, path: &RelPath) -> Vec<String> {
        let left = self.left_behind.get_or_init(|| {
            let moves = self.moves_of_head();
            let visited = moves.iter().filter_map(|entry| entry.split(' ').next());
            let mut tips = Vec::from_iter(visited.take(MAX_MOVES));
            tips.retain(|tip| Some(*tip) != self.head());
            if tips.is_empty() {
                return Vec::new();
            }
            let start = ["rev-list", "--max-count=20", "--ignore-missing", "^HEAD"];
            self.ask(&[&start[..], &tips, &["--"]].concat(), '\n')
        });
        let now = self.head().and_then(|head| self.read_at(head, path));
        let differs = |commit: &&String| self.read_at(commit, path) != now;
        left.iter().filter(differs).cloned().collect()
    }

    /// The newest entries of `HEAD`'s reflog, newest first. Each has a commit's id and the time of the move.
    pub fn moves_of_head(&self) -> Vec<String> {
        if self.head().is_none() {
            return Vec::new();
        }
        let most = format!("--max-count={MAX_COMMITS}");
        let format = ["--no-show-signature", "--format=%H %gd", "--date=unix"];
        let arguments = [
            &["log", "--walk-reflogs", &most],
            &format[..],
            &["HEAD", "--"],
        ];
        self.ask(&arguments.concat(), '\n')
    }

    /// Whether a commit with this file was checked out after the move `since`. Without a reflog, any commit that had the
    /// file may have been.
    pub fn has_checked_out(&self, path: &RelPath, since: Option<&str>) -> bool {
        let moves = self.moves_of_head();
        if moves.is_empty() {
            return !self.recent_changes_anywhere(path).is_empty();
        }
        let seen = moves.iter().rposition(|entry| Some(&**entry) == since);
        moves[..seen.unwrap_or(moves.len())]
            .iter()
            .filter_map(|entry| entry.split(' ').next())
            .any(|commit| self.read_at(commit, path).is_some())
    }

    /// Returns each line that a recent commit added to a file in these folders.
    pub fn lines_added_in(&self, folders: &[String]) -> Vec<String> {
        let most = format!("--max-count={MAX_COMMITS}");
        let plain = [
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--format=",
            "--unified=0",
        ];
        let Some(head) = self.head() else {
            return Vec::new();
        };
        let mut arguments = [&["log", "--patch", &most], &plain[..], &[head, "--"]].concat();
        arguments.extend(folders.iter().map(String::as_str));
        let lines = self.ask(&arguments, '\n').into_iter();
        lines
            .filter_map(|line| Some(line.strip_prefix('+')?.to_owned()))
            .collect()
    }

    /// Returns the conflicting versions of a file, from its current merge conflict or from the one that was last
    /// resolved.
    pub fn conflict_sides(&self, path: &RelPath) -> Vec<Bytes> {
        let entries = self
            .conflicts
            .get_or_init(|| self.ask(&["ls-files", "-z", "--unmerged", "--resolve-undo"], '\0'));
        let own = entries
            .iter()
            .filter_map(|entry| entry.strip_suffix(path.as_str())?.strip_suffix('\t'));
        own.filter_map(|fields| self.read_blob(fields.split(' ').nth(1)?))
            .collect()
    }

    /// Returns the commits, besides the branches, from which one side of a conflict may have come.
    pub fn conflict_tips(&self) -> &[String] {
        self.conflict_tips.get_or_init(|| {
            let squashed = self.squashed_commit();
            ["HEAD", "MERGE_HEAD"]
                .into_iter()
                .chain(squashed.as_deref())
                .chain(["CHERRY_PICK_HEAD", "REVERT_HEAD^", "REBASE_HEAD", "stash"])
                .filter_map(|name| self.commit_named(name))
                .collect()
        })
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.ask(&["merge-base", one, other], '\n').pop()
    }

    /// Returns a file as git's last merge left it, with any conflict markers.
    pub fn auto_merged(&self, path: &RelPath) -> Option<Bytes> {
        self.read_blob(&format!("AUTO_MERGE:./{path}"))
    }

    /// Returns the commit that a name such as `MERGE_HEAD` currently refers to.
    pub(super) fn commit_named(&self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", name], '\n')
            .pop()
    }

    pub fn read_at(&self, revision: &str, path: &RelPath) -> Option<Bytes> {
        if path.as_str().contains(['\n', '\r']) {
            return None;
        }
        match self.listing(revision, path) {
            Some(listing) => listing.get(path)?.bytes.clone(),
            None => self.read_blob(&format!("{revision}:./{path}")),
        }
    }

    fn read_blob(&self, name: &str) -> Option<Bytes> {
        self.object(name)?.1
    }

    pub(super) fn object(&self, name: &str) -> Option<Object> {
        self.ask_objects(name, |objects| objects.get(name))?
    }

    /// Reads those of the objects that are files, and returns their bytes by id.
    pub(super) fn read_blobs(&self, revision: &str, ids: &[&str]) -> HashMap<String, Bytes> {
        self.ask_objects(revision, |objects| objects.fetch_all(ids))
            .unwrap_or_default()
    }

    fn ask_objects<T>(
        &self,
        name: &str,
        question: impl FnOnce(&mut Objects) -> io::Result<T>,
    ) -> Option<T> {
        let mut objects = self
            .objects
            .get_or_init(|| self.start_objects().map(Mutex::new))
            .as_ref()?
            .lock()
            .ok()?;
        question(&mut objects)
            .map_err(|cause| self.fail(format!("`git cat-file` stopped at {name}: {cause}")))
            .ok()
    }

    fn start_objects(&self) -> Option<Objects> {
        // The checkout is queried first so that, if git refuses the repository, git's own error is the one reported.
        self.stated().top.as_ref()?;
        let mut git = self.command(&["cat-file", "--batch"])?;
        let mut child = self.started(
            git.stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn(),
        )?;
        Some(Objects {
            questions: child.stdin.take()?,
            answers: BufReader::new(child.stdout.take()?),
            child,
            recent: Vec::new(),
        })
    }
}
