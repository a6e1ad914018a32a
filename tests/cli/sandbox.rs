//! A separate project, home and state folder for each test, with a cleared environment.

use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

pub const BINARY: &str = env!("CARGO_BIN_EXE_agentlay");
pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Each path with its mode and its bytes, or a link's target.
pub type Snapshot = BTreeMap<String, (u32, Vec<u8>)>;

pub struct Sandbox {
    base: Rc<tempfile::TempDir>,
    pub root: PathBuf,
    pub home: PathBuf,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no {words:?} in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|cause| panic!("{cause}: {}{}", self.stdout, self.stderr))
    }
}

impl Sandbox {
    pub fn without_git(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::named(Rc::new(tempfile::tempdir().unwrap()), "first");
        files
            .iter()
            .for_each(|(path, text)| sandbox.write(path, text));
        sandbox
    }

    fn named(base: Rc<tempfile::TempDir>, name: &str) -> Self {
        let folder = base.path().canonicalize().unwrap().join(name);
        let (root, home) = (folder.join("project"), folder.join("home"));
        [&root, &home, &folder.join("tmp")]
            .into_iter()
            .for_each(|path| fs::create_dir_all(path).unwrap());
        Self { base, root, home }
    }

    pub fn new(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::without_git(files);
        sandbox.sh("git init -qb main");
        sandbox
    }

    /// Makes a project that is set up with the four main profiles, and committed.
    pub fn set_up(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new(files);
        sandbox.settle("init --tools all");
        sandbox.commit();
        sandbox
    }

    /// Clones the committed state, as if onto a machine that has never run agentlay.
    pub fn cloned(&self, options: &str) -> Self {
        let clone = Self::named(
            self.base.clone(),
            &format!("clone{}", fs::read_dir(self.base.path()).unwrap().count()),
        );
        clone.sh(&format!(
            "git clone -q {options} file://{} .",
            self.root.display()
        ));
        clone
    }

    pub fn command(&self, program: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", path)
            .env("HOME", &self.home);
        command
            .env("CODEX_HOME", self.home.join(".codex"))
            .env("XDG_STATE_HOME", self.home.join("state"));
        command
            .env("TMPDIR", self.home.with_file_name("tmp"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "Test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    pub fn try_sh(&self, script: &str) -> Ran {
        Ran::of(self.command("sh").args(["-c", script]))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> Ran {
        self.try_sh(script).exits(0)
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -qm change");
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.command(BINARY).args(arguments.split_whitespace()))
    }

    pub fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).json()
    }

    /// Runs a writing command, and asserts that its dry run writes nothing, a second run touches nothing, and `check`
    /// passes.
    #[track_caller]
    pub fn settle(&self, arguments: &str) -> Ran {
        let planned = self.untouched(|| self.json(&format!("{arguments} --dry-run")));
        let ran = self.run(arguments).exits(0);
        assert_eq!(
            planned["changes"] == serde_json::json!([]),
            ran.stdout.contains("Nothing to do")
        );
        self.untouched(|| self.run(arguments).exits(0));
        let check = if arguments.contains("--global") {
            "check --global"
        } else {
            "check"
        };
        self.untouched(|| self.run(check).exits(0));
        ran
    }

    /// Asserts that no byte and no modification time changes, in the project or at home.
    #[track_caller]
    pub fn untouched<T>(&self, action: impl FnOnce() -> T) -> T {
        let times = || {
            let paths = [&self.root, &self.home].into_iter().flat_map(|base| {
                snapshot_without(base, &[".git"])
                    .into_keys()
                    .map(|path| base.join(path))
            });
            paths
                .map(|path| {
                    (
                        fs::symlink_metadata(&path)
                            .map(|found| (found.mtime(), found.mtime_nsec(), found.len()))
                            .unwrap(),
                        path,
                    )
                })
                .collect::<Vec<_>>()
        };
        let before = times();
        let result = action();
        let changed: Vec<_> = times()
            .into_iter()
            .filter(|entry| !before.contains(entry))
            .collect();
        assert!(
            changed.is_empty() && times().len() == before.len(),
            "touched: {changed:?}"
        );
        result
    }

    /// The findings of a command, as `code path:line`.
    pub fn findings(&self, arguments: &str) -> Vec<String> {
        let describe = |finding: &Value| {
            format!(
                "{} {}:{}",
                finding["code"].as_str().unwrap(),
                finding["path"].as_str().unwrap(),
                finding["line"]
            )
        };
        self.json(arguments)["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/")
            .map_or_else(|| self.root.join(path), |rest| self.home.join(rest))
    }

    /// Writes a file, or makes a symbolic link if the text is `-> TARGET`.
    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match bytes.as_ref().strip_prefix(b"-> ") {
            Some(target) => {
                std::os::unix::fs::symlink(String::from_utf8_lossy(target).as_ref(), path).unwrap()
            }
            None => fs::write(path, bytes).unwrap(),
        }
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    pub fn has(&self, path: &str) -> bool {
        fs::symlink_metadata(self.path(path)).is_ok()
    }

    pub fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.path(path)).unwrap().permissions().mode() & 0o777
    }

    #[track_caller]
    pub fn count(&self, path: &str, words: &str) -> usize {
        self.read(path).matches(words).count()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        assert!(
            self.read(path).contains(old),
            "no {old:?} in {path}:\n{}",
            self.read(path)
        );
        self.write(path, self.read(path).replacen(old, new, 1));
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// A file's text up to its guide block.
    pub fn before_guide(&self, path: &str) -> String {
        self.read(path)
            .split("\n<!-- agentlay:begin guide")
            .next()
            .unwrap()
            .to_owned()
    }

    pub fn snapshot(&self) -> Snapshot {
        snapshot(&self.root)
    }
}

/// Returns every file except git's own files and agentlay's local record.
pub fn snapshot(base: &Path) -> Snapshot {
    snapshot_without(base, &[".git", ".agentlay"])
}

fn snapshot_without(base: &Path, names: &[&str]) -> Snapshot {
    let entries = walkdir::WalkDir::new(base)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| !names.iter().any(|name| entry.file_name() == *name));
    let describe = |entry: walkdir::DirEntry| {
        let link = fs::read_link(entry.path())
            .map(|target| format!("-> {}", target.display()).into_bytes());
        let bytes = link.unwrap_or_else(|_| {
            if entry.file_type().is_file() {
                fs::read(entry.path()).unwrap()
            } else {
                Vec::new()
            }
        });
        (
            entry
                .path()
                .strip_prefix(base)
                .unwrap()
                .to_string_lossy()
                .into_owned(),
            (fs::symlink_metadata(entry.path()).unwrap().mode(), bytes),
        )
    };
    entries.map(Result::unwrap).map(describe).collect()
}

#[track_caller]
pub fn assert_same(expected: &Snapshot, actual: &Snapshot) {
    let show = |side: &Snapshot, path: &String| {
        side.get(path)
            .map(|(mode, bytes)| format!("{mode:o} {}", String::from_utf8_lossy(bytes)))
    };
    for path in expected.keys().chain(actual.keys()) {
        assert_eq!(show(expected, path), show(actual, path), "{path}");
    }
    assert_eq!(expected, actual);
}

pub fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill.\n---\n\n{body}\n")
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}
