//! Read-only questions to git. Without git, or outside a repository, every answer is "nothing".

use super::raw::read_regular;
use super::state::modified;
use crate::model::{Bytes, RelPath};
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const MAX_COMMITS: &str = "--max-count=300";

pub struct Git {
    root: PathBuf,
    top: Option<PathBuf>,
    head: OnceLock<Option<String>>,
    tracked: OnceLock<HashSet<String>>,
    left_out: OnceLock<Vec<RelPath>>,
    conflicts: OnceLock<Vec<String>>,
    index_times: Mutex<HashMap<String, HashMap<String, SystemTime>>>,
    objects: OnceLock<Option<Mutex<Objects>>>,
}

/// One long-lived `git cat-file`, since a monorepo asks for thousands of files.
struct Objects {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Git {
    pub fn at(root: &Path) -> Self {
        let top = root.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_path_buf);
        let root = root.to_path_buf();
        Self {
            root,
            top,
            head: OnceLock::new(),
            tracked: OnceLock::new(),
            left_out: OnceLock::new(),
            conflicts: OnceLock::new(),
            index_times: Mutex::default(),
            objects: OnceLock::new(),
        }
    }

    /// The top folder of the working tree.
    pub fn top(&self) -> Option<&Path> {
        self.top.as_deref()
    }

    fn command(&self, arguments: &[&str]) -> Option<Command> {
        self.top.as_ref()?;
        let mut git = Command::new("git");
        // Nothing that the repository configures may run, and a partial clone must not fetch.
        git.args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]);
        git.args(["--no-optional-locks", "--literal-pathspecs"]).args(arguments);
        git.current_dir(&self.root).env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null()).stderr(Stdio::null());
        // Hooks and agents set these, relative to another folder or to hide the real configuration.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_CONFIG_COUNT"] {
            git.env_remove(variable);
        }
        Some(git)
    }

    fn ask(&self, arguments: &[&str], separator: char) -> Vec<String> {
        let output = self.command(arguments).and_then(|mut git| git.output().ok());
        let answer = output.filter(|output| output.status.success()).map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&answer).split_terminator(separator).map(str::to_owned).collect()
    }

    pub fn head(&self) -> Option<&str> {
        self.head.get_or_init(|| self.ask(&["rev-parse", "--verify", "--quiet", "HEAD"], '\n').pop()).as_deref()
    }

    pub fn tracks(&self, path: &RelPath) -> bool {
        self.tracked.get_or_init(|| self.ask(&["ls-files", "-z"], '\0').into_iter().collect()).contains(path.as_str())
    }

    /// The files that a sparse checkout leaves out. Git is only asked where there is one.
    pub fn left_out(&self) -> &[RelPath] {
        self.left_out.get_or_init(|| {
            let is_sparse = self.top().is_some_and(|top| own_folder(top).join("info/sparse-checkout").exists());
            let files = if is_sparse { self.ask(&["ls-files", "-t", "-z"], '\0') } else { Vec::new() };
            files.iter().filter_map(|file| RelPath::parse(file.strip_prefix("S ")?)).collect()
        })
    }

    pub fn is_unmerged(&self, path: &RelPath) -> bool {
        !self.ask(&["ls-files", "--unmerged", "--", path.as_str()], '\n').is_empty()
    }

    /// The versions between which a file is in conflict, or was when it was last resolved.
    pub fn conflict_sides(&self, path: &RelPath) -> Vec<Bytes> {
        let entries =
            self.conflicts.get_or_init(|| self.ask(&["ls-files", "-z", "--unmerged", "--resolve-undo"], '\0'));
        let own = entries.iter().filter_map(|entry| entry.strip_suffix(path.as_str())?.strip_suffix('\t'));
        own.filter_map(|fields| self.read_blob(fields.split(' ').nth(1)?)).collect()
    }

    pub fn index_changed_after(&self, time: SystemTime) -> bool {
        self.top().is_some_and(|top| modified(&own_folder(top).join("index")) > Some(time))
    }

    /// When the file was last saved with what the index holds, as by `git restore`.
    pub fn matched_index_at(&self, path: &RelPath) -> Option<SystemTime> {
        let mut by_name = self.index_times.lock().unwrap_or_else(PoisonError::into_inner);
        let times = by_name.entry(path.name().to_owned()).or_insert_with(|| self.index_times_of(path.name()));
        times.get(path.as_str()).copied()
    }

    /// The modification time that the index holds for each file of one name. A monorepo has thousands.
    fn index_times_of(&self, name: &str) -> HashMap<String, SystemTime> {
        let pattern = format!(":(glob)**/{name}");
        // Each path is followed by lines about it, and those by the next path.
        let parts = self.ask(&["--no-literal-pathspecs", "ls-files", "-z", "--debug", "--", &pattern], '\0');
        let entry = |pair: &[String]| {
            let (seconds, nanos) =
                pair[1].lines().find_map(|line| line.trim().strip_prefix("mtime: "))?.split_once(':')?;
            let since_epoch = Duration::new(seconds.parse::<u32>().ok()?.into(), nanos.parse().ok()?);
            Some((pair[0].lines().next_back()?.to_owned(), UNIX_EPOCH.checked_add(since_epoch)?))
        };
        parts.windows(2).filter_map(entry).collect()
    }

    /// The newest commits of any branch that changed a file.
    pub fn recent_changes_anywhere(&self, path: &RelPath) -> Vec<String> {
        self.ask(&["rev-list", "--max-count=50", "--all", "--", path.as_str()], '\n')
    }

    /// The commits that changed any of `paths`, newest first.
    pub fn commits_touching(&self, paths: &[RelPath]) -> Vec<String> {
        let mut arguments = vec!["rev-list", MAX_COMMITS, "--date-order", "HEAD", "--"];
        arguments.extend(paths.iter().map(RelPath::as_str));
        self.ask(&arguments, '\n')
    }

    /// The commit that gave a file what it holds in `HEAD`.
    pub fn last_change_of(&self, path: &RelPath) -> Option<String> {
        self.ask(&["rev-list", "--max-count=1", "HEAD", "--", path.as_str()], '\n').pop()
    }

    /// The files below `folder` in a commit. The empty revision is the index.
    pub fn files_at(&self, revision: &str, folder: &RelPath) -> Vec<RelPath> {
        let files = match revision {
            "" => self.ask(&["ls-files", "-z", "--", folder.as_str()], '\0'),
            _ => self.ask(&["ls-tree", "-r", "-z", "--name-only", revision, "--", folder.as_str()], '\0'),
        };
        files.iter().filter_map(|file| RelPath::parse(file)).collect()
    }

    /// A file's run bit in a commit. The empty revision is the index.
    pub fn is_executable_at(&self, revision: &str, path: &RelPath) -> Option<bool> {
        let mut entries = match revision {
            "" => self.ask(&["ls-files", "--stage", "--", path.as_str()], '\n'),
            _ => self.ask(&["ls-tree", revision, "--", path.as_str()], '\n'),
        };
        Some(entries.pop()?.starts_with("100755"))
    }

    /// A file in a commit. The empty revision is the index.
    pub fn read_at(&self, revision: &str, path: &RelPath) -> Option<Bytes> {
        if path.as_str().contains(['\n', '\r']) {
            return None;
        }
        self.read_blob(&format!("{revision}:./{path}"))
    }

    fn read_blob(&self, name: &str) -> Option<Bytes> {
        let mut objects = self.objects.get_or_init(|| self.start_objects().map(Mutex::new)).as_ref()?.lock().ok()?;
        objects.child.stdin.as_mut()?.write_all(format!("{name}\n").as_bytes()).ok()?;
        let mut header = String::new();
        objects.answers.read_line(&mut header).ok()?;
        let mut fields = header.trim_end().rsplit(' ');
        let size: u64 = fields.next()?.parse().ok()?;
        let mut bytes = Vec::new();
        objects.answers.by_ref().take(size + 1).read_to_end(&mut bytes).ok()?;
        bytes.pop();
        (fields.next() == Some("blob")).then(|| bytes.into())
    }

    fn start_objects(&self) -> Option<Objects> {
        let mut git = self.command(&["cat-file", "--batch"])?;
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        Some(Objects { answers: BufReader::new(child.stdout.take()?), child })
    }

    /// The text of the pre-commit hook that git would run.
    pub fn pre_commit_hook(&self) -> Option<Bytes> {
        let folder = self.ask(&["rev-parse", "--git-path", "hooks"], '\n').pop()?;
        // Husky generates `.husky/_` and keeps the real hooks beside it.
        let husky = folder.strip_suffix("/_");
        let hook = read_regular(&self.root.join(husky.unwrap_or(&folder)).join("pre-commit")).ok()?;
        (hook.executable || husky.is_some() || cfg!(windows)).then_some(hook.bytes)
    }
}

fn line_of(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_regular(file).ok()?.bytes).trim().to_owned())
}

/// This worktree's git folder.
fn own_folder(top: &Path) -> PathBuf {
    let dot_git = top.join(".git");
    line_of(&dot_git).and_then(|line| Some(top.join(line.strip_prefix("gitdir:")?.trim()))).unwrap_or(dot_git)
}

/// The git folder that all worktrees of a repository share.
pub(super) fn common_folder(top: &Path) -> PathBuf {
    let own = own_folder(top);
    line_of(&own.join("commondir")).map_or(own.clone(), |common| own.join(common))
}
