//! Finding what is personal among the files that git ignored under the other tool.

use super::Import;
use super::generated::entry_folders;
use super::sources::{SkillFile, is_personal};
use crate::catalog::place_of;
use crate::document::json::members;
use crate::document::{Document, Format};
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_FILE, BASELINE_SKILLS, settings_of};
use crate::model::{Code, Finding, RelPath, words};
use crate::project::{Inputs, Revision};
use crate::text::Text;
use serde_json::Value;
use std::collections::{BTreeSet, HashSet};

/// The keys and the words that the tools put into a host's settings by themselves.
const GENERATED_KEYS: [&str; 4] = ["$schema", "context", "contextFileName", "instructions"];
const GENERATED_WORDS: &str = "allow ask bash command deny edit env http local mcp read remote sse stdio streamable webfetch write";

fn words_in(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Whether any string in a value has a word that is not known.
fn is_unknown(value: &Value, known: &HashSet<String>) -> bool {
    match value {
        Value::String(text) => words_in(text).any(|word| !known.contains(&word)),
        Value::Array(items) => items.iter().any(|item| is_unknown(item, known)),
        _ => members(value).any(|(_, inner)| is_unknown(inner, known)),
    }
}

/// Returns the hosts' settings files and the files of entries that git ignores.
pub fn files(inputs: &Inputs) -> Vec<RelPath> {
    let hosts = inputs.project.world.hosts.iter().map(|host| host.facts());
    let of_servers = hosts
        .clone()
        .flat_map(|facts| facts.settings)
        .flat_map(|own| own.files);
    let settings = of_servers.chain(hosts.clone().filter_map(|facts| facts.policy_files.first()));
    let roots = hosts
        .flat_map(|facts| facts.skills.folders)
        .chain([&BASELINE_SKILLS]);
    let skills = roots.flat_map(|root| folders_in(&inputs.draft, &RelPath::from_trusted(root), 1));
    let all = settings
        .map(|file| RelPath::from_trusted(file))
        .chain(skills.map(|(folder, _)| folder.child(SKILL_FILE)));
    let folders = entry_folders(inputs).into_iter().map(RelPath::from_trusted);
    let all = all
        .chain(folders.flat_map(|folder| inputs.files().files_below(&folder).unwrap_or_default()));
    let is_private = |path: &RelPath| {
        inputs.draft.is_file(path)
            && !inputs.is_derived(path)
            && inputs.project.tree.is_private(path)
    };
    BTreeSet::from_iter(all)
        .into_iter()
        .filter(is_private)
        .collect()
}

impl Import<'_, '_> {
    /// Refuses to show git an instruction file that it ignored, if the file has lines that no source has. They may be
    /// private notes, or come from an older version of a personal rule.
    pub(super) fn refuse_private_instructions(&self) -> Result<(), Finding> {
        let hosts = self
            .inputs()
            .project
            .world
            .hosts
            .iter()
            .map(|host| host.facts());
        let names = hosts.flat_map(|facts| [facts.reads(), facts.instructions.sources].concat());
        let names = BTreeSet::from_iter(names.chain([BASELINE_FILE]));
        let folders = self.sources.instructions.keys();
        let mut paths = folders.flat_map(|folder| names.iter().map(|name| folder.child(name)));
        let Some(path) = paths.find(|path| self.was_hidden(path) && self.has_own_lines(path))
        else {
            return Ok(());
        };
        let message = format!(
            "{path} was ignored by git, and has lines that no source has, which may be private"
        );
        let fix = "if everyone may read them, run this again with `--prefer copy`; otherwise move them to a personal file, such as CLAUDE.local.md";
        Err(Finding::new(Code::FileRefused, path, message, fix))
    }

    /// Returns the words of the tool's shared settings, now and in earlier commits.
    fn words_of_the_sources(&self) -> HashSet<String> {
        let inputs = self.inputs();
        let files = inputs
            .files()
            .files_below(&self.tool.folder())
            .unwrap_or_default();
        let settings = files
            .iter()
            .filter(|file| file.extension() != Some("md") && !is_personal(inputs, file));
        let texts = Vec::from_iter(settings.filter_map(|file| Some(inputs.text(file).ok()??.lf)));
        let all = texts
            .iter()
            .chain(&self.known.earlier)
            .map(String::as_str)
            .chain([GENERATED_WORDS]);
        all.flat_map(words_in).collect()
    }

    /// Names the servers and other settings in a file that have a word which the tool's sources lack. The result is
    /// `None` for a file that holds no settings.
    fn strangers_in(&self, path: &RelPath, known: &HashSet<String>) -> Option<Vec<String>> {
        let inputs = self.inputs();
        if place_of(&inputs.project.world.hosts, path).is_some()
            || Format::of_extension(path.extension()) == Format::Opaque
        {
            return None;
        }
        let servers_key =
            settings_of(&inputs.project.world.hosts, path).and_then(|(_, own)| own.servers_key);
        // The import may have added to the file, so the disk has what git ignored.
        let bytes = inputs.files_at(Revision::Disk).read(path).ok()??;
        let data = Document::parse(path, Text::lf_of(&bytes)?).ok()?.data;
        let mut strangers = Vec::new();
        for (key, value) in
            members(&data).filter(|(key, _)| !GENERATED_KEYS.contains(&key.as_str()))
        {
            if Some(key.as_str()) == servers_key {
                let is_strange = |(name, entry): &(&String, &Value)| {
                    is_unknown(&name.as_str().into(), known) || is_unknown(entry, known)
                };
                strangers.extend(
                    members(value)
                        .filter(is_strange)
                        .map(|(name, _)| format!("the server \"{name}\"")),
                );
            } else if is_unknown(value, known) {
                strangers.push(format!("`{key}`"));
            }
        }
        Some(strangers)
    }

    /// Describes the settings that keep a file hidden. A file that shares the servers or their limits cannot stay
    /// hidden, so there they are a question.
    fn private_settings(
        &self,
        path: &RelPath,
        strangers: &[String],
    ) -> Result<Option<String>, Finding> {
        // A file with a recognised secret stays ignored in any case.
        let is_a_home =
            self.homes.contains(path) && !super::ignores::has_secret(self.inputs(), path);
        if strangers.is_empty() || is_a_home && self.shares_doubtful_text {
            return Ok(None);
        }
        let values = format!(
            "all the values of {}",
            words::some_of(strangers.iter().cloned())
        );
        if !is_a_home {
            return Ok(Some(values));
        }
        let message = format!(
            "{path} must be committed to share the servers, but git ignored it, and no shared source has {values}"
        );
        let fix = "if everyone may read them, run this again with `--prefer copy`; otherwise delete them there, or move them to your personal settings";
        Err(Finding::new(Code::FileRefused, path, message, fix))
    }

    /// Returns the files and the skills' folders that must stay hidden from git, because they hold what no
    /// shared source has. `was_private` is the result of `files` before the import.
    pub(super) fn personal_among(
        &mut self,
        was_private: &[RelPath],
    ) -> Result<Vec<RelPath>, Finding> {
        let shared = BTreeSet::from_iter(self.sources.skill_files.iter().map(SkillFile::skill));
        let rewritten = BTreeSet::from_iter(self.inputs().draft.planned().cloned());
        let (known, mut personal) = (self.words_of_the_sources(), Vec::new());
        for path in was_private {
            let (place, own) = if path.name() == SKILL_FILE {
                let is_own = self.inputs().draft.is_file(path)
                    && !shared.contains(path.parent().name())
                    && !self.homes.contains(path);
                (path.parent(), is_own.then(|| "that skill".to_owned()))
            } else if let Some(names) = self.strangers_in(path, &known) {
                (path.clone(), self.private_settings(path, &names)?)
            } else {
                let is_own = !rewritten.contains(path) && self.has_own_lines(path);
                (path.clone(), is_own.then(|| "its text".to_owned()))
            };
            if let Some(own) = own {
                self.left.push(format!(
                    "{place}, which git still ignores because no shared source has {own}"
                ));
                personal.push(place);
            }
        }
        Ok(personal)
    }
}
