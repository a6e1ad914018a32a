//! Telling what the other tool generated from what a person typed, and removing the generated text.

use super::sources::{SkillFile, Sources};
use super::{Import, ruler, rulesync};
use crate::disk::{Order, Patterns};
use crate::document::toml;
use crate::hosts::{BASELINE_FILE, BASELINE_SKILLS};
use crate::model::{Finding, Kind, RelPath};
use crate::produce::Rewrite;
use crate::project::{Inputs, Project};
use crate::text::front_matter::Page;
use crate::text::{is_blank, normalized_text, trim_blank_lines};
use std::collections::{BTreeSet, HashSet};

/// Folders that ruler or rulesync writes to, and that no host's facts list.
const OTHER_FOLDERS: &[&str] = &[
    ".agents/memories",
    ".claude/memories",
    ".clinerules",
    ".codex/memories",
    ".gemini/memories",
    ".opencode/memories",
    ".qwen/memories",
];

/// Returns the folders into which a tool may have generated rules, subagents and commands.
pub fn entry_folders(inputs: &Inputs) -> BTreeSet<&'static str> {
    let hosts = inputs.project.world.hosts.iter();
    let entries = hosts
        .flat_map(|host| Kind::ALL.map(|kind| host.facts().entry_folder(kind)))
        .flatten();
    let names = entries
        .flat_map(|entries| [entries.folder, entries.alias])
        .filter(|name| !name.is_empty());
    names.chain(OTHER_FOLDERS.iter().copied()).collect()
}

/// Every line of the tool's sources.
pub struct Lines {
    shared: HashSet<String>,
    /// The lines that only a personal or git-ignored source has. The tool copied them, but they must not be committed.
    personal: HashSet<String>,
    /// The lines that the sources had in any commit.
    pub earlier: HashSet<String>,
    /// The root's `.gitignore` with the tool's block still in it.
    ignored_before: Patterns,
}

/// Normalises a line for comparison, since the tools respell a command's placeholders for each host.
fn neutral(line: &str) -> String {
    line.trim()
        .replace("{{args}}", "$ARGUMENTS")
        .replace("!{", "!`")
        .replace('}', "`")
}

impl Lines {
    pub fn of(sources: &Sources, project: &Project) -> Self {
        let ignored = project.text(&RelPath::from_trusted(".gitignore"));
        let earlier = project.tree.git.lines_added_in(&sources.own_paths);
        let texts = sources.instructions.values().map(String::as_str);
        let texts = texts.chain(sources.entries.iter().map(|(entry, _)| entry.text()));
        let shared: HashSet<String> = texts.flat_map(str::lines).map(neutral).collect();
        let personal = sources.personal.iter().flat_map(|text| text.lines());
        let is_only_personal = |line: &String| !line.is_empty() && !shared.contains(line);
        Self {
            personal: personal.map(neutral).filter(is_only_personal).collect(),
            shared,
            ignored_before: Patterns::parse(ignored.unwrap_or_default().as_bytes()),
            earlier: earlier.iter().map(|line| neutral(line)).collect(),
        }
    }

    /// Whether the sources defined a server of this name in some commit.
    pub fn had_server(&self, name: &str) -> bool {
        let starts = [format!("\"{name}\":"), format!("[mcp_servers.{name}]")];
        self.earlier
            .iter()
            .any(|line| starts.iter().any(|start| line.contains(start)))
    }

    /// Returns the text without the tool's markers, its list of rules, and personal lines.
    pub fn without_scaffolding(&self, text: &str) -> String {
        let lines = rulesync::without_index(text).split_inclusive('\n');
        let typed = lines.filter(|line| {
            !ruler::is_marker(line)
                && !rulesync::is_preamble(line)
                && !self.personal.contains(&neutral(line))
        });
        trim_blank_lines(&typed.collect::<String>())
    }
}

/// Extracts the prompt from a file in any host's format.
fn prompt_of(path: &RelPath, bytes: &[u8]) -> Option<String> {
    if path.extension() != Some("toml") {
        return Some(Page::parse_by_lines(bytes).body().to_owned());
    }
    let data = toml::parse(&normalized_text(bytes)).ok()?;
    let prompt = data["prompt"].as_str();
    let prompt = prompt.or(data["developer_instructions"].as_str());
    prompt.map(str::to_owned)
}

impl Import<'_, '_> {
    /// Whether the tool may have generated this file. A link, an excluded file or an output of
    /// agentlay's does not count.
    pub(super) fn may_be_the_tools(&self, path: &RelPath) -> bool {
        let inputs = self.inputs();
        !inputs.is_derived(path)
            && !inputs.is_excluded(path)
            && inputs.draft.resolve(path).as_ref() == Ok(path)
    }

    /// Whether the tool marked the file as its own, or hid it from git. Such a file may be older than the sources,
    /// since a pull does not regenerate it.
    pub(super) fn may_be_stale(&self, path: &RelPath, text: &str) -> bool {
        text.lines().any(ruler::is_marker) || self.was_hidden(path)
    }

    /// Whether only the tool's block in `.gitignore` kept a file from git.
    pub(super) fn was_hidden(&self, path: &RelPath) -> bool {
        let tree = &self.inputs().project.tree;
        self.known.ignored_before.covers(path, false)
            && !tree.is_ignored(path)
            && !tree.git.tracks(path)
    }

    /// Whether every line of the text is in the sources. For a file that may be stale, their
    /// earlier versions count too.
    pub(super) fn has_all(&self, path: &RelPath, text: &str) -> bool {
        let may_be_stale = self.may_be_stale(path, text);
        let is_known = |line: String| {
            self.known.shared.contains(&line) || may_be_stale && self.known.earlier.contains(&line)
        };
        let text = self.known.without_scaffolding(text);
        text.lines()
            .all(|line| is_blank(line) || is_known(neutral(line)))
    }

    /// Returns a file's text without the tool's scaffolding, and without the lines that the sources
    /// have since replaced.
    pub(super) fn current_text(&self, path: &RelPath, text: &str) -> String {
        let typed = self.known.without_scaffolding(text);
        if !self.may_be_stale(path, text) {
            return typed;
        }
        let is_current = |line: &&str| {
            let line = neutral(line);
            !line.contains(char::is_alphanumeric)
                || self.known.shared.contains(&line)
                || !self.known.earlier.contains(&line)
        };
        trim_blank_lines(&String::from_iter(
            typed.split_inclusive('\n').filter(is_current),
        ))
    }

    /// Whether a skill's file is the tool's copy of `source`, or of an earlier version of it. A copy may differ in its
    /// front matter, unless it adds a restriction there.
    pub(super) fn is_skill_copy(&self, path: &RelPath, copy: &[u8], source: &[u8]) -> bool {
        let [own, current] =
            [copy, source].map(|bytes| trim_blank_lines(Page::parse(bytes).body()));
        let is_older =
            || self.may_be_stale(path, "") && !is_blank(&own) && self.has_all(path, &own);
        let limits = |bytes: &[u8]| {
            ["disable-model-invocation", "disallowed-tools", "hooks"]
                .map(|key| Page::parse(bytes).fields.remove(key))
        };
        let has_own_limit = || {
            limits(copy)
                .iter()
                .zip(limits(source))
                .any(|(own, shared)| own.is_some() && *own != shared)
        };
        copy == source
            || (path.extension() == Some("md") && own == current || is_older()) && !has_own_limit()
    }

    /// Whether the file has lines that no source has or had.
    pub(super) fn has_own_lines(&self, path: &RelPath) -> bool {
        let file = self.inputs().draft.get(path);
        let prompt = file.and_then(|file| prompt_of(path, &file.bytes));
        prompt.is_some_and(|prompt| !self.has_all(path, &prompt))
    }

    /// Whether the file holds only generated text, so that deleting it loses nothing.
    pub(super) fn is_generated(&self, path: &RelPath) -> bool {
        let content = self.inputs().draft.get(path);
        let content = content.filter(|file| {
            self.may_be_the_tools(path) && !self.has_more_than_its_source(path, &file.bytes)
        });
        let prompt = content.and_then(|content| prompt_of(path, &content.bytes));
        prompt.is_some_and(|prompt| !is_blank(&prompt) && self.has_all(path, &prompt))
    }

    fn remove(&mut self, path: &RelPath) -> Result<(), Finding> {
        let why = format!("{} generated it", self.tool.name());
        self.engine.write(Rewrite::removal(path, why)).map(drop)
    }

    /// Removes the folder's generated instruction files, apart from the new source. A file with a person's lines stays.
    pub(super) fn clear_instruction_files(
        &mut self,
        folder: &RelPath,
        source: &RelPath,
    ) -> Result<(), Finding> {
        let hosts = self.inputs().project.world.hosts.iter();
        let names = hosts
            .map(|host| &host.facts().instructions)
            .flat_map(|files| [files.own, files.sources, files.beside, files.first_of].concat());
        let names: BTreeSet<&str> = names.chain([BASELINE_FILE, ".clinerules"]).collect();
        for path in names.into_iter().map(|name| folder.child(name)) {
            let backup = RelPath::from_trusted(&format!("{path}.bak"));
            if self.inputs().draft.is_file(&backup) && !self.is_generated(&backup) {
                self.left
                    .push(format!("{backup}, which has text that the sources lack"));
            }
            if path == *source
                || !self.inputs().draft.is_file(&path)
                || !self.may_be_the_tools(&path)
            {
                continue;
            }
            let Ok(Some(old)) = self.inputs().text(&path) else {
                continue;
            };
            let typed = self.current_text(&path, &old.lf);
            if self.is_generated(&path) {
                self.remove(&path)?;
            } else if typed != trim_blank_lines(&old.lf) {
                let why = format!("without what only {} needed", self.tool.name());
                self.engine
                    .write(Rewrite::new(&path, old.encode(&typed), Order::Source, why))?;
            }
        }
        Ok(())
    }

    /// Removes the generated rules, subagents and commands, whatever the tool called them.
    pub(super) fn remove_copies(&mut self, homes: &[RelPath]) -> Result<(), Finding> {
        let names = entry_folders(self.inputs());
        let mut places: BTreeSet<RelPath> = self.sources.instructions.keys().cloned().collect();
        places.insert(RelPath::ROOT);
        let folders_in = |place: RelPath| names.iter().map(move |name| place.child(name));
        for folder in places.into_iter().flat_map(folders_in) {
            for file in self.inputs().draft.files_below(&folder).unwrap_or_default() {
                let path = folder.child(&file);
                if !homes.contains(&path) && self.is_generated(&path) {
                    self.remove(&path)?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn remove_skill_copies(
        &mut self,
        file: &SkillFile,
        bytes: &[u8],
        home: &RelPath,
    ) -> Result<(), Finding> {
        let hosts = self.inputs().project.world.hosts.iter();
        let folders = hosts.flat_map(|host| host.facts().skills.folders).copied();
        let folders: BTreeSet<&str> = folders.chain([BASELINE_SKILLS]).collect();
        for folder in folders {
            let copy = file.place.child(folder).child(&file.name);
            if let Some(content) = self.inputs().draft.get(&copy)
                && copy != *home
                && self.may_be_the_tools(&copy)
                && self.is_skill_copy(&copy, &content.bytes, bytes)
            {
                self.remove(&copy)?;
            }
        }
        Ok(())
    }
}
