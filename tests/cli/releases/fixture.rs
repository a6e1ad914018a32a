//! Restores the files that an earlier release wrote into a sandbox.

use crate::sandbox::{REPOSITORY, Ran, Sandbox, Snapshot, snapshot};
use regex_lite::{NoExpand, Regex};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::fs;
use std::path::{Path, PathBuf};

/// One case of `record.sh`.
pub struct Fixture {
    pub folder: &'static str,
    /// The folders that were copied together before the first run.
    before: &'static [&'static str],
    /// The paths that were removed from those folders.
    without: &'static [&'static str],
    /// The commands in the journal, newest first.
    pub runs: &'static [&'static str],
}

pub const PLAIN_0_1: Fixture = Fixture {
    folder: "0.1.0/plain",
    ..PLAIN
};
pub const PLAIN: Fixture = Fixture {
    folder: "0.2.0/plain",
    before: &["before"],
    without: &[],
    runs: &["sync", "new", "init"],
};
pub const IGNORED: Fixture = Fixture {
    folder: "0.2.0/ignored",
    before: &["before", "guarded"],
    without: &[],
    runs: &["sync", "init"],
};
pub const PACK: Fixture = Fixture {
    folder: "0.2.0/pack",
    runs: &["sync", "add", "init"],
    ..PLAIN
};
pub const LOCAL: Fixture = Fixture {
    folder: "0.2.0/local",
    before: &["before"],
    without: &["AGENTS.md", ".codex", ".gemini"],
    runs: &["sync", "init"],
};
pub const SECRET: Fixture = Fixture {
    folder: "0.2.0/secret",
    before: &[],
    without: &[],
    runs: &["init"],
};
pub const GLOBAL: Fixture = Fixture {
    folder: "0.2.0/global",
    before: &["home"],
    without: &[],
    runs: &["sync", "init"],
};

pub fn stored(path: &str) -> PathBuf {
    Path::new(REPOSITORY).join("tests/releases").join(path)
}

impl Fixture {
    fn part(&self, name: &str) -> Option<PathBuf> {
        Some(stored(self.folder).join(name)).filter(|path| path.exists())
    }

    pub fn is_home(&self) -> bool {
        self.part("home").is_some()
    }

    pub fn is_local(&self) -> bool {
        self.part("exclude").is_some()
    }

    pub fn has_pack(&self) -> bool {
        self.part("pack-history").is_some()
    }

    /// The bytes of each file before the release's first run.
    pub fn before(&self) -> Snapshot {
        let sandbox = Sandbox::without_git(&[]);
        for folder in self.before {
            copy(&sandbox, &stored(folder), &sandbox.root);
        }
        for path in self.without {
            sandbox.sh(&format!("rm -r {path}"));
        }
        without_modes(sandbox.snapshot())
    }

    /// The files, the repository and the state as the release left them. Its outputs are not committed yet.
    pub fn open(&'static self) -> Released {
        let released = Released {
            fixture: self,
            sandbox: Sandbox::without_git(&[]),
        };
        let sandbox = &released.sandbox;
        let files = self.part("home").or(self.part("project")).unwrap();
        copy(sandbox, &files, released.base());
        if let Some(history) = self.part("history") {
            sandbox.sh(&import(&history));
        }
        if let Some(exclude) = self.part("exclude") {
            sandbox.write(".git/info/exclude", fs::read(exclude).unwrap());
        }
        released.restore_state();
        released
    }

    /// Creates the pack's repository, and makes `checkout` find it at the address in the config.
    pub fn upstream_for(&self, checkout: &Sandbox) -> Sandbox {
        let pack = Sandbox::without_git(&[]);
        pack.sh(&import(&self.part("pack-history").unwrap()));
        pack.sh("git checkout -q .");
        checkout.sh(&format!(
            "git config --global url.file://{}.insteadOf file:///packs/acme",
            pack.root.display()
        ));
        pack
    }
}

/// A fixture in a sandbox. Paths are relative to the project's root, or to the home folder in a personal set-up.
pub struct Released {
    pub fixture: &'static Fixture,
    pub sandbox: Sandbox,
}

impl Released {
    fn base(&self) -> &Path {
        if self.fixture.is_home() {
            &self.sandbox.home
        } else {
            &self.sandbox.root
        }
    }

    /// Converts a path to the form that `Sandbox` expects.
    pub fn at(&self, path: &str) -> String {
        self.either(path, &format!("~/{path}")).to_owned()
    }

    pub fn either<'a>(&self, in_project: &'a str, at_home: &'a str) -> &'a str {
        if self.fixture.is_home() {
            at_home
        } else {
            in_project
        }
    }

    pub fn lock(&self) -> &'static str {
        self.either(".agents/agentlay.lock", ".config/agentlay/agentlay.lock")
    }

    pub fn read(&self, path: &str) -> String {
        self.sandbox.read(&self.at(path))
    }

    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        self.sandbox.edit(&self.at(path), old, new);
    }

    pub fn run(&self, command: &str) -> Ran {
        let scope = self.either("", "--global");
        self.sandbox.run(&format!("{command} {scope}"))
    }

    /// Runs a writing command. A second run must touch nothing, and `check` must pass.
    #[track_caller]
    pub fn settle(&self, command: &str) {
        self.run(command).exits(0);
        self.sandbox.untouched(|| {
            self.run("sync").exits(0).says("Nothing to do");
            self.run("check").exits(0);
        });
    }

    /// The bytes of each file, apart from agentlay's record, journal and cache.
    pub fn files(&self) -> Snapshot {
        let mut files = without_modes(snapshot(self.base()));
        files.retain(|path, _| {
            let top = path.split('/').next().unwrap();
            ![".agentlay", "state", ".cache"].contains(&top)
        });
        files
    }

    pub fn commit(&self) {
        self.sandbox
            .sh("git init -qb main && git add -A && git commit -qm change --allow-empty");
    }

    /// What another person or machine gets of this set-up: a clone, or the sources with the config and the lock.
    pub fn elsewhere(&self, clone_options: &str) -> Self {
        let sandbox = if self.fixture.is_home() {
            let machine = Sandbox::without_git(&[]);
            machine.sh(&format!(
                "mkdir ~/.config ~/.codex && cd '{}' && cp -RP .claude .claude.json ~ && cp .codex/config.toml ~/.codex && cp -RP .config/agentlay ~/.config",
                self.base().display()
            ));
            machine
        } else {
            self.commit();
            self.sandbox.cloned(clone_options)
        };
        Self {
            fixture: self.fixture,
            sandbox,
        }
    }

    /// Pulls the changes that `other` made. For a personal set-up, only the lock is copied.
    pub fn pull(&self, other: &Self) {
        if self.fixture.is_home() {
            self.sandbox
                .write(&self.at(self.lock()), other.read(self.lock()));
        } else {
            other.commit();
            self.sandbox
                .sh(&format!("git pull -q '{}'", other.base().display()));
        }
    }

    /// The folder in which 0.1 and 0.2 kept the state. The test computes the name itself, so that it fails if agentlay
    /// changes the name.
    fn state_folder(&self) -> PathBuf {
        let base = self.base().to_str().unwrap();
        let config = format!("{}/.config/agentlay/agentlay", &base[1..]);
        let home_identity = format!("{base}/{config}.toml:{config}.lock");
        let digest = Sha256::digest(self.either(base, &home_identity));
        let name: String = digest[..8]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        self.sandbox.path("~/state/agentlay/projects").join(name)
    }

    fn restore_state(&self) {
        let Some(stored) = self.fixture.part("state") else {
            return;
        };
        let state = self.state_folder();
        fs::create_dir_all(state.join("journal")).unwrap();
        let padded_home = Regex::new(r"\{home-*\}").unwrap();
        let fill_in = |text: &str| {
            padded_home
                .replace_all(text, NoExpand(&self.sandbox.home.to_str().unwrap()[1..]))
                .replace("{project}", self.sandbox.root.to_str().unwrap())
                .replace("{state}", state.to_str().unwrap())
        };
        for name in snapshot(&stored).into_keys() {
            if stored.join(&name).is_file() {
                let archive = fs::read_to_string(stored.join(&name)).unwrap();
                // The record has paths in its first line only, and must equal the journal's copy of it.
                let filled = if name == "memory" {
                    fill_in(&archive)
                } else {
                    repacked(&archive, &fill_in)
                };
                fs::write(state.join(name), filled).unwrap();
            }
        }
    }
}

/// Applies `fill_in` to a journal: one line of JSON, then the texts that it points at by offset and length.
fn repacked(archive: &str, fill_in: &dyn Fn(&str) -> String) -> String {
    fn move_texts(
        value: &mut Value,
        old: &str,
        new: &mut String,
        fill_in: &dyn Fn(&str) -> String,
    ) {
        if let Ok([start, length]) = serde_json::from_value::<[usize; 2]>(value.clone()) {
            let text = fill_in(&old[start..start + length]);
            *value = json!([new.len(), text.len()]);
            new.push_str(&text);
            return;
        }
        let children: Vec<&mut Value> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        for child in children {
            move_texts(child, old, new, fill_in);
        }
    }
    let (header, old) = archive.split_once('\n').unwrap();
    let mut header: Value = serde_json::from_str(&fill_in(header)).unwrap();
    let mut new = String::new();
    move_texts(&mut header, old, &mut new, fill_in);
    format!("{header}\n{new}")
}

pub fn copy(sandbox: &Sandbox, from: &Path, to: &Path) {
    sandbox.sh(&format!("cp -RP '{}'/. '{}'", from.display(), to.display()));
    if to.join("dot-gitignore").exists() {
        fs::rename(to.join("dot-gitignore"), to.join(".gitignore")).unwrap();
    }
}

/// The script that makes the current folder a repository with the stored history, and leaves its files alone.
fn import(history: &Path) -> String {
    format!(
        "git init -qb main && git fast-import --quiet < '{}' && git reset -q",
        history.display()
    )
}

/// Drops the file modes, because a git checkout and a run of agentlay give files different modes.
fn without_modes(files: Snapshot) -> Snapshot {
    files
        .into_iter()
        .map(|(path, (_, bytes))| (path, (0, bytes)))
        .collect()
}
