//! The files of a pack, from one commit of a repository or from a plain folder. Links are never followed here.

use super::error::MAX_FILE_BYTES;
use super::git::{Worktree, is_repository};
use super::ignore::Ignores;
use super::platform;
use super::raw::read_regular;
use crate::model::Env;
use crate::model::{Bytes, Error, ErrorCode, RelPath};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

const MAX_LISTED_FILES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

pub struct Blob {
    pub mode: Mode,
    pub size: u64,
    /// The git object id.
    id: String,
}

pub struct Snapshot {
    /// The commit id, or `None` for a plain folder.
    pub commit: Option<String>,
    /// The files, by their paths from the top. If a repository has more than `MAX_LISTED_FILES`, only the pack's folder
    /// and the files directly in the folders above it are listed.
    pub files: BTreeMap<RelPath, Blob>,
    folder: PathBuf,
    reader: RefCell<Option<(Child, BufReader<ChildStdout>)>>,
    _temporary: Option<tempfile::TempDir>,
}

/// Builds a git command that runs no hooks, and that uses `folder` as its repository, whatever the environment says.
pub(super) fn git_in(folder: Option<&Path>) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "core.hooksPath=/dev/null"]);
    git.args(["-c", "core.fsmonitor=false"]);
    for variable in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_PREFIX",
        "GIT_OBJECT_DIRECTORY",
        "GIT_COMMON_DIR",
    ] {
        git.env_remove(variable);
    }
    git.envs(folder.map(|folder| ("GIT_DIR", folder)))
        .env("LC_ALL", "C")
        .stdin(Stdio::null());
    git
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    let message = format!("cannot read the pack: {cause}");
    Error::new(ErrorCode::PackUnavailable, message)
}

fn too_many() -> Error {
    unreadable(format!(
        "it has more than the limit of {MAX_LISTED_FILES} files; name one of its subfolders instead"
    ))
}

impl Snapshot {
    /// Whether this folder's files are read through git, rather than from the file system.
    pub fn is_a_repository(folder: &Path) -> bool {
        is_repository(folder) || folder.join("HEAD").is_file() && folder.join("objects").is_dir()
    }

    pub(super) fn of_commit(
        folder: PathBuf,
        temporary: Option<tempfile::TempDir>,
        commit: &str,
        path: &str,
    ) -> Result<Self, Error> {
        let output = git_in(Some(&folder))
            .args(["ls-tree", "-r", "-l", "-z", commit])
            .output()
            .map_err(unreadable)?;
        if !output.status.success() {
            return Err(unreadable(String::from_utf8_lossy(&output.stderr).trim()));
        }
        let blob = |line: &[u8]| {
            let (details, path) = std::str::from_utf8(line).ok()?.split_once('\t')?;
            let [mode, _, id, size] = details.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            let mode = match mode {
                "100755" => Mode::Executable,
                "120000" => Mode::Link,
                "160000" => Mode::Submodule,
                _ => Mode::File,
            };
            // Git's own tools make no tree with `..` in it, but a server can send one.
            let parsed = RelPath::parse(path).filter(|parsed| parsed.as_str() == path)?;
            let size = size.parse().unwrap_or(0);
            let id = id.to_owned();
            Some((parsed, Blob { mode, size, id }))
        };
        let lines = output.stdout.split(|byte| *byte == 0);
        let mut files: BTreeMap<RelPath, Blob> = lines.filter_map(blob).collect();
        if files.len() > MAX_LISTED_FILES {
            let inner = RelPath::parse(path).unwrap_or_default();
            files.retain(|file, _| {
                file.inside(inner.as_str()).is_some()
                    || inner.inside(file.parent().as_str()).is_some()
            });
        }
        if files.len() > MAX_LISTED_FILES {
            return Err(too_many());
        }
        Ok(Self {
            commit: Some(commit.to_owned()),
            files,
            folder,
            reader: RefCell::default(),
            _temporary: temporary,
        })
    }

    /// Reads a plain folder. If it lies in a repository, the files that git ignores or may encrypt there are left out,
    /// unless git ignores the whole folder.
    pub fn of_folder(folder: &Path, env: &Env) -> Result<Self, Error> {
        let mut snapshot = Self::of_folder_with(folder, &HashSet::new())?;
        let tree = super::Tree::new(folder, env);
        if tree.git.top().is_some() {
            let is_all_ignored = snapshot.files.keys().all(|path| tree.is_private(path));
            snapshot.files.retain(|path, _| {
                (is_all_ignored || !tree.is_private(path)) && tree.git.filter_of(path).is_none()
            });
        }
        Ok(snapshot)
    }

    /// Reads a folder. The files and folders in `tracked` are read whatever their names or the ignore rules say.
    fn of_folder_with(folder: &Path, tracked: &HashSet<RelPath>) -> Result<Self, Error> {
        // Files that a commit of the folder would leave out are skipped, since a project commits what it installs.
        let ignores = Ignores::new(folder, &Worktree::default(), Default::default(), "");
        let is_read = |entry: &walkdir::DirEntry| {
            RelPath::below(folder, entry.path()).is_none_or(|path| {
                tracked.contains(&path)
                    || !([".git", "node_modules", "__pycache__", ".DS_Store"]
                        .contains(&path.name())
                        || path.is_personal()
                        || ignores.covers(&path, entry.file_type().is_dir()))
            })
        };
        let mut files = BTreeMap::new();
        let entries = walkdir::WalkDir::new(folder).into_iter();
        for entry in entries.filter_entry(is_read) {
            let entry = entry.map_err(unreadable)?;
            let found = std::fs::symlink_metadata(entry.path()).map_err(unreadable)?;
            let mode = match found.file_type() {
                kind if kind.is_symlink() => Mode::Link,
                kind if !kind.is_file() => continue,
                _ if platform::is_executable(platform::mode(&found)) => Mode::Executable,
                _ => Mode::File,
            };
            if let Some(path) = RelPath::below(folder, entry.path()) {
                let size = found.len();
                let id = String::new();
                files.insert(path, Blob { mode, size, id });
            }
            if files.len() > MAX_LISTED_FILES {
                return Err(too_many());
            }
        }
        Ok(Self {
            commit: None,
            files,
            folder: folder.to_owned(),
            reader: RefCell::default(),
            _temporary: None,
        })
    }

    /// Reads a folder as a fetch of its commit would deliver it. Also returns the files for which a fetch would deliver
    /// only an LFS pointer.
    pub fn of_work_tree(folder: &Path, env: &Env) -> Result<(Self, Vec<RelPath>), Error> {
        let git = super::Git::at(folder, env);
        let tracked = git
            .tracked_files()
            .iter()
            .filter_map(|file| RelPath::parse(file));
        let tracked = tracked.flat_map(|file| file.ancestors()).collect();
        let mut snapshot = Self::of_folder_with(folder, &tracked)?;
        let [submodules, large] = git.stored_elsewhere();
        if let Some(failure) = git.failure() {
            return Err(unreadable(failure));
        }
        for submodule in submodules {
            snapshot
                .files
                .retain(|path, _| path.inside(submodule.as_str()).is_none());
            snapshot.files.insert(
                submodule,
                Blob {
                    mode: Mode::Submodule,
                    size: 0,
                    id: String::new(),
                },
            );
        }
        Ok((snapshot, large))
    }

    /// Returns the files in `folder` and below it, each with its path relative to `folder`.
    pub fn below<'s>(
        &'s self,
        folder: &RelPath,
    ) -> impl Iterator<Item = (&'s str, &'s RelPath)> + use<'s> {
        let start = if folder.is_root() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let after = self.files.range(RelPath::from_trusted(&start)..);
        after.map_while(move |(path, _)| Some((path.as_str().strip_prefix(&start)?, path)))
    }

    /// A file's bytes, or a link's target.
    pub fn read(&self, path: &RelPath) -> Result<Bytes, Error> {
        let missing = || unreadable(format!("it has no {path}"));
        let blob = self.files.get(path).ok_or_else(missing)?;
        if blob.size > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            let cause = format!("{path} is larger than the limit of {limit} MiB");
            return Err(unreadable(cause));
        }
        let place = path.under(&self.folder);
        match (&self.commit, blob.mode) {
            (Some(_), _) => self.read_blob(blob).map_err(unreadable),
            (None, Mode::Link) => {
                let target = std::fs::read_link(place).map_err(unreadable)?;
                Ok(target.as_os_str().as_encoded_bytes().into())
            }
            (None, _) => read_regular(&place)
                .map(|content| content.bytes)
                .map_err(|error| unreadable(format!("{path} {error}"))),
        }
    }

    fn read_blob(&self, blob: &Blob) -> io::Result<Bytes> {
        let mut reader = self.reader.borrow_mut();
        if reader.is_none() {
            let mut child = git_in(Some(&self.folder))
                .args(["cat-file", "--batch"])
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()?;
            let pipe = child.stdout.take();
            *reader = pipe.map(|pipe| (child, BufReader::with_capacity(1 << 16, pipe)));
        }
        let (child, answers) = reader.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let questions = child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{}\n", blob.id).as_bytes())?;
        let (mut header, mut bytes) = (String::new(), vec![0; blob.size as usize + 1]);
        answers.read_line(&mut header)?;
        if !header.ends_with(&format!(" blob {}\n", blob.size)) {
            return Err(io::Error::other(format!(
                "unexpected answer from git: {}",
                header.trim()
            )));
        }
        answers.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes.into())
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some((mut child, _)) = self.reader.take() {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}
