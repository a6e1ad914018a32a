//! Files as commits and the index hold them. The empty revision is the index.

use super::Git;
use crate::model::{Bytes, RelPath};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::Mutex;

const MAX_COMMITS: &str = "--max-count=300";

/// A commit that changed some paths, with the nearest earlier ones that did.
pub struct Commit {
    pub id: String,
    pub parents: Vec<String>,
}

/// One long-lived `git cat-file`, since a monorepo asks for thousands of files.
pub(super) struct Objects {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Objects {
    fn blob(&mut self, name: &str) -> io::Result<Option<Bytes>> {
        self.questions.write_all(format!("{name}\n").as_bytes())?;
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
        Ok((fields.next() == Some("blob")).then(|| bytes.into()))
    }
}

impl Git {
    /// The commits up to `tip` that changed any of `paths`, each before its parents.
    pub fn commits_touching(&self, tip: &str, paths: &[RelPath]) -> Vec<Commit> {
        let mut arguments = vec![
            "rev-list",
            MAX_COMMITS,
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

    /// The versions between which a file is in conflict, or was when it was last resolved.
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

    pub fn files_at(&self, revision: &str, folder: &RelPath) -> Vec<RelPath> {
        self.entries_at(revision, folder)
            .into_iter()
            .map(|(path, _)| path)
            .collect()
    }

    pub fn is_executable_at(&self, revision: &str, path: &RelPath) -> Option<bool> {
        self.entries_at(revision, path)
            .pop()
            .map(|(_, is_executable)| is_executable)
    }

    /// Each file at or below `path`, with its run bit.
    pub(super) fn entries_at(&self, revision: &str, path: &RelPath) -> Vec<(RelPath, bool)> {
        let entries = match revision {
            "" => self.ask(
                &["ls-files", "-z", "--stage", "--", &path.to_string()],
                '\0',
            ),
            _ => self.ask(
                &["ls-tree", "-r", "-z", revision, "--", path.as_str()],
                '\0',
            ),
        };
        let entry = |line: &String| {
            Some((
                RelPath::parse(line.split_once('\t')?.1)?,
                line.starts_with("100755"),
            ))
        };
        entries.iter().filter_map(entry).collect()
    }

    /// The commits that git may take a side of a conflict from, besides the branches.
    pub fn conflict_tips(&self) -> &[String] {
        let names = [
            "HEAD",
            "MERGE_HEAD",
            "REBASE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD^",
            "stash",
        ];
        self.conflict_tips.get_or_init(|| {
            names
                .into_iter()
                .filter_map(|name| self.commit_named(name))
                .collect()
        })
    }

    /// The commit that a name such as `MERGE_HEAD` stands for just now.
    pub(super) fn commit_named(&self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", name], '\n')
            .pop()
    }

    pub fn read_at(&self, revision: &str, path: &RelPath) -> Option<Bytes> {
        if path.as_str().contains(['\n', '\r']) {
            return None;
        }
        self.read_blob(&format!("{revision}:./{path}"))
    }

    fn read_blob(&self, name: &str) -> Option<Bytes> {
        let mut objects = self
            .objects
            .get_or_init(|| self.start_objects().map(Mutex::new))
            .as_ref()?
            .lock()
            .ok()?;
        objects
            .blob(name)
            .map_err(|cause| self.fail(format!("`git cat-file` stopped at {name}: {cause}")))
            .ok()?
    }

    fn start_objects(&self) -> Option<Objects> {
        // Asking for the checkout first gives git's own reason, if it refuses the repository.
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
        })
    }
}
