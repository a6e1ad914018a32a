//! Read-only queries to git.
//!
//! If git is not installed, or there is no repository, every query has an empty result. If git runs and fails, its
//! error is kept in `failure`, and a plan that depends on the query must not be applied.

mod filters;
mod history;
mod index;
mod listings;
mod walks;

pub use history::Commit;
pub(super) use index::Index;

use super::platform::canonicalize;
use super::raw::read_regular;
use crate::disk::excludes;
use crate::model::{Bytes, Env, RelPath};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

const DEFAULT_MARKER_SIZE: usize = 7;

/// The facts about the working tree that come from git's configuration and index.
#[derive(Default, PartialEq, Eq)]
pub struct Worktree {
    pub top: Option<PathBuf>,
    /// The lines of `core.excludesFile`, then those of `info/exclude`.
    pub excludes: Vec<u8>,
    pub ignores_case: bool,
    pub is_merging: bool,
    /// The files that a sparse checkout leaves out.
    pub left_out: Vec<RelPath>,
    pub absent_submodules: Vec<RelPath>,
    /// Whether git tracks a file in the folder of the local record.
    pub tracks_record: bool,
}

pub struct Git {
    root: PathBuf,
    /// The nearest folder that has a `.git`. Without one, git is never started.
    likely_top: Option<PathBuf>,
    /// The user's git config folder, which holds the default `ignore` and `attributes` files.
    personal_folder: Option<PathBuf>,
    personal_config: Option<PathBuf>,
    filters: filters::Filters,
    is_deferred: AtomicBool,
    guessed: OnceLock<Worktree>,
    stated: OnceLock<Worktree>,
    failure: OnceLock<String>,
    is_shallow: OnceLock<bool>,
    head: OnceLock<Option<String>>,
    merge_head: OnceLock<Option<String>>,
    conflict_tips: OnceLock<Vec<String>>,
    left_behind: OnceLock<Vec<String>>,
    tracked: OnceLock<HashSet<String>>,
    marked_unchanged: OnceLock<BTreeSet<RelPath>>,
    conflicts: OnceLock<Vec<String>>,
    objects: OnceLock<Option<Mutex<history::Objects>>>,
    walks: Mutex<walks::Walks>,
    listings: Mutex<listings::Listings>,
}

/// Whether `folder` has a real `.git`. Some sandboxes leave an empty one, which does not count.
pub(super) fn is_repository(folder: &Path) -> bool {
    let dot_git = folder.join(".git");
    dot_git.join("HEAD").exists()
        || dot_git
            .metadata()
            .is_ok_and(|found| found.is_file() && found.len() > 0)
}

/// Reads one of git's files, without the blocks that `init --local` adds. The files that those blocks list are only
/// hidden from git, and must not count as private.
fn lines_of(file: &Path) -> Vec<u8> {
    read_regular(file)
        .map(|content| [&excludes::without_blocks(&content.bytes), &b"\n"[..]].concat())
        .unwrap_or_default()
}

/// The folder in which git keeps the state of this worktree.
fn own_folder(top: &Path) -> PathBuf {
    let pointer = String::from_utf8_lossy(&lines_of(&top.join(".git"))).into_owned();
    top.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}

/// The folder that all worktrees of the repository share.
fn common_folder(top: &Path) -> PathBuf {
    let own = own_folder(top);
    own.join(String::from_utf8_lossy(&lines_of(&own.join("commondir"))).trim())
}

fn lower_case_text(file: &Path) -> String {
    String::from_utf8_lossy(&lines_of(file)).to_lowercase()
}

/// Guesses whether `core.fileMode` is off, without starting git. Only the repository's own config is read, since
/// `git init` and `git clone` put the setting there.
fn may_ignore_modes(top: &Path) -> bool {
    let config = lower_case_text(&common_folder(top).join("config"));
    config
        .lines()
        .any(|line| line.contains("filemode") && !line.ends_with("true"))
}

impl Git {
    pub fn at(root: &Path, env: &Env) -> Self {
        // Unlike the hosts, git uses `HOME` on Windows too.
        let home = env.path("HOME").or(env.home());
        Self {
            root: root.to_path_buf(),
            likely_top: root
                .ancestors()
                .find(|folder| is_repository(folder))
                .map(Path::to_path_buf),
            personal_folder: env
                .path("XDG_CONFIG_HOME")
                .or_else(|| Some(home.as_ref()?.join(".config")))
                .map(|folder| folder.join("git")),
            personal_config: env
                .path("GIT_CONFIG_GLOBAL")
                .or_else(|| Some(home?.join(".gitconfig"))),
            filters: filters::Filters::default(),
            is_deferred: AtomicBool::new(false),
            guessed: OnceLock::new(),
            stated: OnceLock::new(),
            failure: OnceLock::new(),
            is_shallow: OnceLock::new(),
            head: OnceLock::new(),
            merge_head: OnceLock::new(),
            conflict_tips: OnceLock::new(),
            left_behind: OnceLock::new(),
            tracked: OnceLock::new(),
            marked_unchanged: OnceLock::new(),
            conflicts: OnceLock::new(),
            objects: OnceLock::new(),
            walks: Mutex::default(),
            listings: Mutex::default(),
        }
    }

    pub(super) fn absent(env: &Env) -> Self {
        Self {
            likely_top: None,
            ..Self::at(Path::new(""), env)
        }
    }

    /// Returns the project's folder in the main checkout, if this is a linked worktree. Every run asks for it, so git is
    /// not started.
    pub fn in_main_checkout(&self) -> Option<PathBuf> {
        let top = self
            .likely_top
            .as_ref()
            .filter(|top| top.join(".git").is_file())?;
        let common = canonicalize(common_folder(top)).ok()?;
        let main = common.parent().filter(|_| common.ends_with(".git"))?;
        let inner = self.root.strip_prefix(top).ok()?;
        Some(main.components().chain(inner.components()).collect())
    }

    /// Returns the path of `info/exclude`, and a name that tells this worktree from the others that share the file. The
    /// main worktree's name is empty.
    pub fn exclude_file(&self) -> Option<(PathBuf, String)> {
        let answer = self.ask(
            &[
                "rev-parse",
                "--git-path",
                "info/exclude",
                "--git-dir",
                "--git-common-dir",
            ],
            '\n',
        );
        let [file, own, common] = &answer[..] else {
            return None;
        };
        let is_main =
            canonicalize(self.root.join(own)).ok() == canonicalize(self.root.join(common)).ok();
        Some((
            self.root.join(file),
            if is_main {
                String::new()
            } else {
                RelPath::split(own).1.to_owned()
            },
        ))
    }

    /// Returns the name of each worktree that still exists, as `exclude_file` would give it there.
    pub fn worktrees(&self) -> Vec<String> {
        let folder = self
            .ask(&["rev-parse", "--git-path", "worktrees"], '\n')
            .concat();
        let linked = super::state::entries(&self.root.join(folder));
        let names = linked.iter().filter_map(|path| path.file_name()?.to_str());
        names.chain([""]).map(str::to_owned).collect()
    }

    /// Makes `checkout` return a guess until `confirm` is called, so that a run with nothing to do never starts git.
    pub fn defer(&self) {
        self.is_deferred.store(true, Ordering::Relaxed);
    }

    pub fn is_deferred(&self) -> bool {
        self.is_deferred.load(Ordering::Relaxed)
    }

    /// Ends the guessing that `defer` started. Returns whether git agrees with the guess.
    pub fn confirm(&self) -> bool {
        let before = self.checkout();
        self.is_deferred.store(false, Ordering::Relaxed);
        before == self.checkout()
    }

    pub fn checkout(&self) -> &Worktree {
        if self.is_deferred() {
            self.guessed.get_or_init(|| self.guess())
        } else {
            self.stated()
        }
    }

    fn stated(&self) -> &Worktree {
        self.stated
            .get_or_init(|| self.ask_for_checkout().unwrap_or_else(|| self.guess()))
    }

    fn default_excludes(&self) -> Option<PathBuf> {
        Some(self.personal_folder.as_ref()?.join("ignore"))
    }

    /// Whether the user's or the repository's config may set a key, given in lower case. This starts no process.
    pub fn may_configure(&self, key: &str) -> bool {
        let own = self
            .likely_top
            .iter()
            .map(|top| common_folder(top).join("config"));
        let personal = self
            .personal_folder
            .iter()
            .map(|folder| folder.join("config"));
        let mut texts = own
            .chain(personal)
            .chain(self.personal_config.clone())
            .map(|file| lower_case_text(&file));
        texts.any(|text| text.contains(key) || text.contains("[include"))
    }

    fn guess(&self) -> Worktree {
        let Some(top) = &self.likely_top else {
            return Worktree::default();
        };
        let files = self
            .default_excludes()
            .into_iter()
            .chain([top.join(".git/info/exclude")]);
        Worktree {
            top: Some(top.clone()),
            excludes: files.flat_map(|file| lines_of(&file)).collect(),
            is_merging: own_folder(top).join("MERGE_HEAD").exists(),
            ..Worktree::default()
        }
    }

    /// Asks git for the facts about the working tree. Returns `None` if git is not installed, or fails.
    fn ask_for_checkout(&self) -> Option<Worktree> {
        let places = self.ask(
            &[
                "rev-parse",
                "--show-cdup",
                "--git-path",
                "info/exclude",
                "--git-path",
                "MERGE_HEAD",
            ],
            '\n',
        );
        let [way_up, own_excludes, merge_head] = &places[..] else {
            return (self.output(&["version"]).is_some() && self.failure().is_none())
                .then(Worktree::default);
        };
        let top = self.root.ancestors().nth(way_up.matches("../").count())?;
        let named = self
            .ask(
                &["config", "-z", "--type=path", "--get", "core.excludesFile"],
                '\0',
            )
            .pop();
        let excludes = named
            .map(|file| top.join(file))
            .or_else(|| self.default_excludes());
        let switches = self.ask(
            &[
                "config",
                "--type=bool",
                "--get-regexp",
                r"^core\.(ignorecase|sparsecheckout)$",
            ],
            '\n',
        );
        let is_on = |key: &str| {
            switches
                .iter()
                .rev()
                .find_map(|line| line.strip_prefix(key))
                == Some(" true")
        };
        let may_lack_files = is_on("core.sparsecheckout") || top.join(".gitmodules").exists();
        let index = if may_lack_files {
            self.ask(&["ls-files", "-z", "-t", "--stage"], '\0')
        } else {
            Vec::new()
        };
        let entries = |start: &'static str| {
            index.iter().filter_map(move |entry| {
                RelPath::parse(entry.strip_prefix(start)?.split_once('\t')?.1)
            })
        };
        Some(Worktree {
            top: Some(top.to_path_buf()),
            excludes: excludes
                .into_iter()
                .chain([self.root.join(own_excludes)])
                .flat_map(|f| lines_of(&f))
                .collect(),
            ignores_case: is_on("core.ignorecase"),
            is_merging: self.root.join(merge_head).exists(),
            left_out: entries("S ").collect(),
            tracks_record: self.root.join(super::RECORD_FOLDER).exists()
                && !self
                    .ask(&["ls-files", "-z", "--", super::RECORD_FOLDER], '\0')
                    .is_empty(),
            absent_submodules: entries("H 160000 ")
                .filter(|path| !is_repository(&path.under(&self.root)))
                .collect(),
        })
    }

    /// The top folder of the working tree.
    pub fn top(&self) -> Option<&Path> {
        self.checkout().top.as_deref()
    }

    /// Returns git's error message, if any query in this run has failed.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }

    fn fail(&self, reason: impl ToString) {
        _ = self.failure.set(reason.to_string());
    }

    fn command(&self, arguments: &[&str]) -> Option<Command> {
        self.likely_top
            .as_ref()
            .filter(|_| self.failure().is_none())?;
        let mut git = Command::new("git");
        // Nothing that the repository configures may run, and a partial clone must not fetch.
        git.args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]);
        git.args(["--no-optional-locks", "--literal-pathspecs"])
            .args(arguments);
        git.current_dir(&self.root)
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("LC_ALL", "C")
            .stdin(Stdio::null());
        // Git hooks and agents may have set these variables to paths that are relative to another folder.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
            git.env_remove(variable);
        }
        Some(git)
    }

    fn started<T>(&self, attempt: std::io::Result<T>) -> Option<T> {
        attempt
            .map_err(|cause| (cause.kind() != ErrorKind::NotFound).then(|| self.fail(cause)))
            .ok()
    }

    fn output(&self, arguments: &[&str]) -> Option<Output> {
        self.started(self.command(arguments)?.output())
    }

    fn ask(&self, arguments: &[&str], separator: char) -> Vec<String> {
        let Some(output) = self.output(arguments) else {
            return Vec::new();
        };
        let reason = String::from_utf8_lossy(&output.stderr);
        // Git exits with status 1 for "no such key" and "no such commit", which are not failures.
        if !matches!(output.status.code(), Some(0 | 1)) && !reason.contains("not a git repository")
        {
            self.fail(
                Some(reason.trim())
                    .filter(|words| !words.is_empty())
                    .unwrap_or(&output.status.to_string()),
            );
        }
        String::from_utf8_lossy(&output.stdout)
            .split_terminator(separator)
            .map(str::to_owned)
            .collect()
    }

    pub fn head(&self) -> Option<&str> {
        self.head
            .get_or_init(|| self.commit_named("HEAD"))
            .as_deref()
    }

    /// The other side of a merge that is under way.
    pub fn merge_head(&self) -> Option<&str> {
        self.merge_head
            .get_or_init(|| self.commit_named("MERGE_HEAD"))
            .as_deref()
    }

    /// Whether a merge, a squash, a rebase, a cherry-pick or a revert waits to be committed. This starts no process.
    pub fn awaits_a_commit(&self) -> bool {
        self.likely_top.iter().any(|top| {
            let folder = own_folder(top);
            ["MERGE_MSG", "SQUASH_MSG"]
                .iter()
                .any(|name| folder.join(name).exists())
        })
    }

    /// The newest commit of a squash that is under way. Git keeps no ref for it, and names it only in the message.
    fn squashed_commit(&self) -> Option<String> {
        let message = lower_case_text(&own_folder(self.likely_top.as_ref()?).join("SQUASH_MSG"));
        let mut ids = message
            .lines()
            .filter_map(|line| line.strip_prefix("commit "));
        let id = ids.next()?.split(' ').next()?;
        id.bytes()
            .all(|byte| byte.is_ascii_hexdigit())
            .then(|| id.to_owned())
    }

    pub fn is_shallow(&self) -> bool {
        *self
            .is_shallow
            .get_or_init(|| self.ask(&["rev-parse", "--is-shallow-repository"], '\n') == ["true"])
    }

    pub fn tracks(&self, path: &RelPath) -> bool {
        self.tracked_files().contains(path.as_str())
    }

    pub(super) fn tracked_files(&self) -> &HashSet<String> {
        self.tracked.get_or_init(|| {
            let lines = self.ask(&["ls-files", "-z", "-v"], '\0');
            let files = lines.iter().filter_map(|line| line.split_once(' '));
            let marked = files
                .clone()
                .filter(|(tag, _)| ["S", "s", "h"].contains(tag));
            _ = self.marked_unchanged.set(
                marked
                    .filter_map(|(_, name)| RelPath::parse(name))
                    .collect(),
            );
            files.map(|(_, name)| name.to_owned()).collect()
        })
    }

    /// The tracked files that are marked `skip-worktree` or `assume-unchanged`, whose changes git does not show.
    pub fn marked_unchanged(&self) -> &BTreeSet<RelPath> {
        self.tracked_files();
        self.marked_unchanged.get_or_init(BTreeSet::new)
    }

    /// Returns each tracked file's executable bit from the index, if `core.fileMode` is off. Git then ignores the bits
    /// on disk.
    pub fn run_bits_apart_from_the_disk(&self) -> Option<HashMap<RelPath, bool>> {
        if self.is_deferred() && !may_ignore_modes(self.likely_top.as_ref()?) {
            return None;
        }
        let setting = self.ask(&["config", "--type=bool", "--get", "core.fileMode"], '\n');
        (setting == ["false"]).then(|| self.staged_run_bits())
    }

    pub fn is_unmerged(&self, path: &RelPath) -> bool {
        !self
            .ask(&["ls-files", "--unmerged", "--", path.as_str()], '\n')
            .is_empty()
    }

    /// How many characters git gives a conflict marker in this file.
    pub fn marker_size(&self, path: &RelPath) -> usize {
        let answer = self.ask(
            &[
                "check-attr",
                "-z",
                "conflict-marker-size",
                "--",
                path.as_str(),
            ],
            '\0',
        );
        answer
            .last()
            .and_then(|size| size.parse().ok())
            .filter(|size| *size > 0)
            .unwrap_or(DEFAULT_MARKER_SIZE)
    }

    /// The text of the pre-commit hook that git would run.
    pub fn pre_commit_hook(&self) -> Option<Bytes> {
        // Gemini CLI blanks `core.hooksPath` through the environment, so that override is removed below.
        let mut git = self.command(&["rev-parse", "--git-path", "hooks"])?;
        let answer =
            String::from_utf8(git.env_remove("GIT_CONFIG_COUNT").output().ok()?.stdout).ok()?;
        let folder = answer.lines().next()?;
        // Husky generates `.husky/_` and keeps the real hooks beside it.
        let husky = folder.strip_suffix("/_");
        let hook =
            read_regular(&self.root.join(husky.unwrap_or(folder)).join("pre-commit")).ok()?;
        (hook.executable || husky.is_some() || cfg!(windows)).then_some(hook.bytes)
    }
}
