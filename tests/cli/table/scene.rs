//! The set-up of one cell: a teammate's checkout or machine, and the one under test.

use super::Place;
use super::kinds::{Kind, Part, Source, Spot};
use crate::sandbox::{Ran, Sandbox, Snapshot, skill, snapshot};
use serde_json::Value;
use std::fs;
use std::ops::Range;

const CONFIG: Spot = Spot(".agents/agentlay.toml", ".config/agentlay/agentlay.toml");
const LOCK: Spot = Spot(".agents/agentlay.lock", ".config/agentlay/agentlay.lock");
/// Turns off the maintenance processes that git starts after each commit and pull, to save time.
const QUICK_GIT: &str = "[maintenance]\nauto = false\n";
const FIRST_COMMIT: &str = "git init -qb main --template= && git add -A && git commit -qm start";

pub struct Scene {
    pub kind: &'static Kind,
    pub place: Place,
    theirs: Sandbox,
    mine: Sandbox,
    pack: Option<Sandbox>,
}

impl Scene {
    /// With `is_fresh`, the checkout under test has not run agentlay yet. Otherwise it has the output.
    pub fn new(kind: &'static Kind, place: Place, is_fresh: bool) -> Self {
        let pack = match kind.source {
            Source::Pack { path, text, .. } => Some(pack_with(path, text)),
            _ => None,
        };
        let scene = Self {
            kind,
            place,
            theirs: Sandbox::without_git(&[]),
            mine: Sandbox::without_git(&[]),
            pack,
        };
        scene.theirs.write("~/.gitconfig", QUICK_GIT);
        scene.set_up_theirs(is_fresh);
        if place == Place::Home {
            scene.pull();
        } else {
            // With shared objects, a pull needs no fetch.
            let clone = format!("git clone -q --shared '{}' .", scene.theirs.root.display());
            scene.mine.write("~/.gitconfig", QUICK_GIT);
            scene.mine.sh(&clone);
            if place != Place::Tracked {
                scene.write_own_file(&scene.mine);
            }
        }
        if !is_fresh {
            scene.get_the_output();
            scene.assert_output_holds(kind.old);
        }
        scene
    }

    fn set_up_theirs(&self, is_fresh: bool) {
        let (kind, theirs) = (self.kind, &self.theirs);
        for (spot, text) in kind.files {
            theirs.write(&self.at(*spot), text);
        }
        if let Source::File(spot, text) = kind.source {
            theirs.write(&self.at(spot), text);
        }
        self.write_own_file(theirs);
        let has_own_file = matches!(kind.part, Part::BlockInOwnFile(..));
        if self.place == Place::Ignored || (self.place == Place::Local && has_own_file) {
            let rules = format!("/{}\n{}", self.output_path(), kind.also_ignored);
            theirs.write(".gitignore", rules);
        }
        match self.place {
            Place::Tracked | Place::Ignored => {
                theirs.sh("git init -qb main --template=");
                self.install(theirs);
                theirs.commit();
            }
            Place::Local => {
                theirs.sh(FIRST_COMMIT);
                // The teammate gets a local set-up too, so that the test can check that it does not reach a clone.
                if is_fresh {
                    self.install(theirs);
                }
            }
            Place::Home => self.install(theirs),
        }
    }

    fn write_own_file(&self, checkout: &Sandbox) {
        if let Part::BlockInOwnFile(_, text) = self.kind.part {
            checkout.write(self.output_path(), text);
        }
    }

    fn install(&self, checkout: &Sandbox) {
        let local = if self.place == Place::Local {
            "--local"
        } else {
            ""
        };
        let Kind { tools, options, .. } = self.kind;
        let init = format!("init --tools {tools} {options} {local}");
        self.run_in(checkout, &init).exits(0);
        if !self.kind.choices.is_empty() {
            let config = if self.place == Place::Home {
                "~/.config/agentlay/agentlay.toml"
            } else {
                ".agents/agentlay.toml"
            };
            checkout.append(config, self.kind.choices);
            self.run_in(checkout, "sync").exits(0);
        }
        self.add_pack(checkout);
    }

    fn add_pack(&self, checkout: &Sandbox) {
        if let (Some(pack), Source::Pack { entry, .. }) = (&self.pack, &self.kind.source) {
            let add = format!(
                "add file://{} --as acme --only {entry}",
                pack.root.display()
            );
            self.run_in(checkout, &add).exits(0);
        }
    }

    /// Brings the output into the checkout under test.
    fn get_the_output(&self) {
        if self.place == Place::Local {
            self.install(&self.mine);
        } else if self.pack.is_some() && self.place != Place::Tracked {
            // This gives the same config and lock, and leaves `add NAME` to the cells that test it.
            self.run("remove acme").exits(0);
            self.add_pack(&self.mine);
        } else {
            self.sync();
        }
    }

    /// The first run in the checkout under test.
    pub fn arrive(&self) {
        match self.place {
            Place::Local => {
                assert!(!self.has_output(), "a local output reached a clone");
                self.install(&self.mine);
            }
            Place::Tracked => {
                self.run("check").exits(0);
                self.sync();
            }
            Place::Ignored | Place::Home => self.catch_up(),
        }
    }

    /// Runs `sync`. If a pack's hidden file is missing, `sync` must name the command that fetches it, because `sync`
    /// never uses the network.
    pub fn catch_up(&self) {
        if self.pack.is_none() || matches!(self.place, Place::Tracked | Place::Local) {
            return self.sync();
        }
        // The pack gets a newer commit, and `add` must still install the pinned one.
        self.change_pack(|pack, path| {
            let text = pack.read(path);
            pack.write(
                path,
                text.replace("alpha", "later").replace("beta", "later"),
            );
        });
        for command in ["check", "sync"] {
            let report = self.run(&format!("{command} --json")).json();
            let mut findings = report["findings"].as_array().unwrap().iter();
            let is_named = findings.any(|finding| {
                let fix = finding["fix"].as_str().unwrap_or_default();
                fix.replace(" --global", "").contains("agentlay add acme")
            });
            assert!(
                is_named,
                "`{command}` does not name `agentlay add acme`\n{report:#}"
            );
        }
        self.run("add acme").exits(0);
    }

    fn change_pack(&self, change: impl FnOnce(&Sandbox, &str)) {
        if let (Some(pack), Source::Pack { path, .. }) = (&self.pack, &self.kind.source) {
            change(pack, path);
            pack.commit();
        }
    }

    pub fn pull_a_change(&self) {
        let (old, new) = (self.kind.old, self.kind.new.unwrap());
        match self.kind.source {
            Source::File(spot, _) => {
                self.theirs.edit(&self.at(spot), old, new);
                self.publish("sync");
            }
            Source::Binary { change, .. } => self.publish(change.unwrap()),
            Source::Pack { .. } => {
                self.change_pack(|pack, path| pack.edit(path, old, new));
                self.publish("update acme");
            }
        }
    }

    pub fn pull_a_removal(&self) {
        match self.kind.source {
            Source::File(spot, _) => {
                self.remove_their_source(spot);
                self.publish("sync");
            }
            Source::Binary { removal, .. } => self.publish(removal),
            Source::Pack { .. } => self.publish("remove acme"),
        }
    }

    fn remove_their_source(&self, spot: Spot) {
        let source = self.theirs.path(&self.at(spot));
        if source.ends_with(".claude.json") {
            // This file holds other settings too, so its absence would be damage.
            return fs::write(source, r#"{"mcpServers": {}}"#).unwrap();
        }
        fs::remove_file(&source).unwrap();
        if source.ends_with("SKILL.md") {
            fs::remove_dir(source.parent().unwrap()).unwrap();
        }
        // agentlay never removes the last copy of instructions, so the teammate does.
        let is_last_copy = !self.kind.last_copy_in.is_empty();
        if is_last_copy && matches!(self.place, Place::Tracked | Place::Ignored) {
            self.delete_output_in(&self.theirs);
        }
    }

    /// The teammate runs `command`, and the checkout under test pulls the result.
    fn publish(&self, command: &str) {
        let is_file = matches!(self.kind.source, Source::File(..));
        match self.place {
            // The teammate does not use agentlay, and the config and the pins are this checkout's own.
            Place::Local if is_file => {}
            Place::Local => {
                self.run(command).exits(0);
                return;
            }
            Place::Home if is_file && !self.theirs.has(&self.source_path().unwrap()) => {
                // The run asks a question if the output is the last copy of the text, so it may fail.
                let ran = self.run_in(&self.theirs, command);
                if !self.kind.last_copy_in.contains(&Place::Home) {
                    ran.exits(0);
                }
            }
            _ => _ = self.run_in(&self.theirs, command).exits(0),
        }
        if self.place != Place::Home {
            self.theirs.commit();
        }
        self.pull();
    }

    /// The files that two machines share, as with a dotfiles manager.
    fn shared_at_home(&self) -> Vec<String> {
        let files = self.kind.files.iter().map(|(spot, _)| *spot);
        let paths = files.chain([CONFIG, LOCK]).map(|spot| self.at(spot));
        paths.chain(self.source_path()).collect()
    }

    fn pull(&self) {
        if self.place != Place::Home {
            let head = format!("git -C '{}' rev-parse HEAD", self.theirs.root.display());
            self.mine.sh(&format!("git merge -q --ff-only $({head})"));
            return;
        }
        for path in self.shared_at_home() {
            if self.theirs.has(&path) {
                self.mine.write(&path, self.theirs.read(&path));
            } else {
                let path = self.mine.path(&path);
                fs::remove_file(&path).unwrap();
                if path.ends_with("SKILL.md") {
                    fs::remove_dir(path.parent().unwrap()).unwrap();
                }
            }
        }
    }

    pub fn rename_checkout(&mut self) {
        let renamed = self.mine.root.with_file_name("renamed");
        fs::rename(&self.mine.root, &renamed).unwrap();
        self.mine.root = renamed;
    }

    fn relative(&self, spot: Spot) -> &'static str {
        if self.place == Place::Home {
            spot.1
        } else {
            spot.0
        }
    }

    /// Converts a path to the form that `Sandbox` expects.
    fn at(&self, spot: Spot) -> String {
        let start = if self.place == Place::Home { "~/" } else { "" };
        format!("{start}{}", self.relative(spot))
    }

    fn run_in(&self, checkout: &Sandbox, command: &str) -> Ran {
        let scope = if self.place == Place::Home {
            "--global"
        } else {
            ""
        };
        checkout.run(&format!("{command} {scope}"))
    }

    pub fn run(&self, command: &str) -> Ran {
        self.run_in(&self.mine, command)
    }

    #[track_caller]
    pub fn sync(&self) {
        self.run("sync").exits(0);
    }

    fn text(&self, checkout: &Sandbox, spot: Spot) -> Option<String> {
        fs::read_to_string(checkout.path(&self.at(spot))).ok()
    }

    pub fn output_path(&self) -> &'static str {
        self.relative(self.kind.output)
    }

    /// The text of the file that holds the output.
    pub fn output(&self) -> Option<String> {
        self.text(&self.mine, self.kind.output)
    }

    pub fn their_output(&self) -> Option<String> {
        self.text(&self.theirs, self.kind.output)
    }

    pub fn lock(&self) -> String {
        self.mine.read(&self.at(LOCK))
    }

    fn source_path(&self) -> Option<String> {
        match self.kind.source {
            Source::File(spot, _) => Some(self.at(spot)),
            _ => None,
        }
    }

    pub fn has_source(&self) -> bool {
        self.source_path().is_some_and(|path| self.mine.has(&path))
    }

    /// The text of the source, or nothing if the source is not a file.
    pub fn source(&self) -> String {
        let text = self.source_path().map(|path| self.mine.read(&path));
        text.unwrap_or_default()
    }

    /// Whether the output's part is there. A block or key that other sources fill counts only with this source's words.
    pub fn has_output(&self) -> bool {
        let Some(text) = self.output() else {
            return false;
        };
        match self.kind.part {
            Part::File => true,
            _ => text.contains(self.kind.old),
        }
    }

    pub fn edit_output(&self) {
        let (old, new) = self.kind.edit;
        self.mine.edit(&self.at(self.kind.output), old, new);
    }

    pub fn delete_output(&self) {
        self.delete_output_in(&self.mine);
    }

    fn delete_output_in(&self, checkout: &Sandbox) {
        let path = self.at(self.kind.output);
        let mut text = checkout.read(&path);
        match self.kind.part {
            Part::File => return fs::remove_file(checkout.path(&path)).unwrap(),
            Part::Block(kind) | Part::BlockInOwnFile(kind, _) => {
                text.replace_range(block(&text, kind), "");
            }
            Part::Key(parent, key) => {
                let mut value: Value = serde_json::from_str(&text).unwrap();
                let object = value.pointer_mut(parent).unwrap().as_object_mut().unwrap();
                object.shift_remove(key).unwrap();
                text = format!("{value:#}\n");
            }
        }
        checkout.write(&path, text);
    }

    /// The files of the checkout or the machine, apart from agentlay's record, journal and cache.
    pub fn files(&self) -> Snapshot {
        let mut files = match self.place {
            Place::Home => snapshot(&self.mine.home),
            _ => self.mine.snapshot(),
        };
        files.retain(|path, _| {
            let top = path.split('/').next().unwrap();
            ![".agentlay", "state", ".cache"].contains(&top)
        });
        files
    }

    #[track_caller]
    pub fn assert_output_holds(&self, words: &str) {
        let text = self.output().unwrap_or_default();
        assert!(text.contains(words), "the output lacks {words:?}\n{text}");
    }

    #[track_caller]
    pub fn assert_no_file_holds(&self, words: &str) {
        let mut files = self.files();
        files.retain(|_, (_, bytes)| String::from_utf8_lossy(bytes).contains(words));
        assert!(files.is_empty(), "{words:?} is still in {:?}", files.keys());
    }

    /// Asserts that a second run changes nothing, and that `check` passes without asking for a pack to be added.
    #[track_caller]
    pub fn assert_settled(&self) {
        self.mine.untouched(|| {
            self.sync();
            let report = self.run("check --json").exits(0).stdout;
            let asks = report
                .replace(" --global", "")
                .contains("agentlay add acme");
            assert!(!asks, "`check` still names `agentlay add acme`\n{report}");
        });
    }

    /// Asserts that git shows no change or, at home, that the files that the machines share are still equal.
    #[track_caller]
    pub fn assert_shared_files_unchanged(&self) {
        if self.place != Place::Home {
            let status = self.mine.sh("git status --porcelain").stdout;
            return assert!(status.is_empty(), "git shows {status:?}");
        }
        for path in self.shared_at_home() {
            let text = |machine: &Sandbox| fs::read_to_string(machine.path(&path)).ok();
            assert_eq!(text(&self.mine), text(&self.theirs), "{path} changed");
        }
    }
}

fn pack_with(path: &str, text: &str) -> Sandbox {
    let pack = Sandbox::without_git(&[(path, text), ("~/.gitconfig", QUICK_GIT)]);
    // The pack has a second entry, so that the test fails if `add NAME` installs everything in the pack.
    pack.write("skills/other/SKILL.md", skill("other", "Other."));
    pack.sh(FIRST_COMMIT);
    pack
}

/// The lines of the first block of this kind, with the blank line that separates it from the rest.
fn block(text: &str, kind: &str) -> Range<usize> {
    let start = text.find(&format!("<!-- agentlay:begin {kind}")).unwrap();
    let marker = format!("<!-- agentlay:end {kind} -->\n");
    let end = text.find(&marker).unwrap() + marker.len();
    if start == 0 {
        0..text.len().min(end + 1)
    } else {
        start - 1..end
    }
}
