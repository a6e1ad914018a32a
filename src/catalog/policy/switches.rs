//! The settings that switch off a skill, a rule or all subagents.

use super::Policy;
use crate::document::Document;
use crate::document::json::{items, strings_in};
use crate::guards::glob;
use crate::hosts::Host;
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Callers, RelPath, with_slashes};
use crate::project::{Files, Revision};
use crate::text::Text;
use std::path::{Path, PathBuf};

impl Policy<'_> {
    /// Whether the host's settings disable skills altogether. That setting does not restrict any skill in other hosts.
    pub fn has_skills_off(&self) -> bool {
        self.is_set_to_false(self.host.facts().skills.switch)
            || self
                .host
                .dialect()
                .is_some_and(|dialect| dialect.denies_every_skill(&self.data()))
    }

    /// Whether the host's settings disable subagents altogether, which restricts none of them in other hosts.
    pub fn has_subagents_off(&self) -> bool {
        self.host
            .dialect()
            .is_some_and(|dialect| dialect.denies_every_subagent(&self.data()))
            || self.is_set_to_false(
                self.host
                    .facts()
                    .subagents
                    .and_then(|entries| entries.format.switch),
            )
    }

    /// Whether any of the host's settings, personal ones included, keep it from loading a rule in this checkout.
    pub fn hides_rule(&self, rule: &RelPath) -> bool {
        let rules = self.host.facts().rules;
        let Some(key) = rules.and_then(|rules| rules.format.excluded_by) else {
            return false;
        };
        let tree = self.draft.tree;
        let whole = with_slashes(&tree.place(rule).under(tree.root()));
        let patterns = self
            .files
            .iter()
            .flat_map(|(_, data)| strings_in(&data[key]));
        patterns
            .flat_map(glob::without_braces)
            .any(|pattern| glob::covers(&pattern, &whole))
    }

    fn is_set_to_false(&self, switch: Option<&str>) -> bool {
        switch.is_some_and(|pointer| {
            self.data()
                .iter()
                .rev()
                .find_map(|data| data.pointer(pointer))
                .is_some_and(|value| *value == false)
        })
    }

    /// Whether the user's list of switches turns off the skill in this folder. A switch gives the skill's name, or a
    /// path that is absolute or starts at the home folder or at the settings file.
    pub fn switches_off(&self, name: &str, folder: &RelPath) -> bool {
        let (tree, file) = (self.draft.tree, folder.child(SKILL_FILE));
        let Some(pointer) = self.host.facts().skills.personal_switches else {
            return false;
        };
        let is_its_file = |path: &str| {
            let beside_the_settings = || {
                let settings = RelPath::from_trusted(self.host.facts().policy_files.first()?);
                Some(
                    tree.place(&settings)
                        .parent()
                        .join(path)?
                        .under(tree.root()),
                )
            };
            let end = match path.strip_prefix("~/") {
                Some(rest) => PathBuf::from(rest),
                None if Path::new(path).is_absolute() => PathBuf::from(path),
                None if let Some(file) = beside_the_settings().filter(|_| tree.home.is_some()) => {
                    file
                }
                None => return false,
            };
            let places = [Some(tree.place(&file)), tree.resolve(&file).ok()];
            places
                .iter()
                .flatten()
                .any(|place| place.under(tree.root()).ends_with(&end))
        };
        let personal = self
            .files
            .iter()
            .filter(|(path, _)| path.is_none() || tree.home.is_some());
        let switches = personal
            .filter_map(|(_, data)| data.pointer(pointer))
            .flat_map(items);
        let mut own = switches
            .filter(|item| item["name"] == name || item["path"].as_str().is_some_and(is_its_file));
        own.next_back().is_some_and(|item| item["enabled"] == false)
    }

    /// Returns who may start the skill in this folder.
    pub fn callers_in(&self, name: &str, folder: &RelPath) -> Callers {
        match self.switches_off(name, folder) {
            true => Callers::Nobody,
            false => self.callers_by_name(name),
        }
    }

    /// Returns who may start a skill of this name, in whichever of the host's folders it is.
    pub fn skill_callers(&self, name: &str) -> Callers {
        let skills = &self.host.facts().skills;
        let folders = skills
            .folders
            .iter()
            .filter(|_| skills.personal_switches.is_some());
        let folders = folders.map(|folder| RelPath::from_trusted(folder).child(name));
        let present = folders.filter(|folder| self.draft.is_file(&folder.child(SKILL_FILE)));
        let callers = present.map(|folder| self.callers_in(name, &folder)).max();
        callers.unwrap_or_else(|| self.callers_by_name(name))
    }

    fn callers_by_name(&self, name: &str) -> Callers {
        self.host.dialect().map_or(Callers::Anyone, |dialect| {
            dialect.skill_callers(name, &self.data())
        })
    }
}

/// Whether the host's shared settings switch a rule off. The host matches absolute paths, so only a pattern that starts
/// with `**/` means the same in every clone.
pub fn switches_off_rule(files: Files, host: &dyn Host, rule: &RelPath) -> bool {
    let facts = host.facts();
    let Some(key) = facts.rules.and_then(|rules| rules.format.excluded_by) else {
        return false;
    };
    let patterns_in = |file: &&str| {
        let (path, git) = (RelPath::from_trusted(file), &files.draft.tree.git);
        let mut bytes = files.read(&path).ok()??;
        // A file that is empty or broken lifts no exclusion.
        if bytes.trim_ascii().is_empty() && !matches!(files.revision, Revision::Commit(_)) {
            bytes = git.read_at(git.head()?, &path)?;
        }
        let rest = &bytes[memchr::memmem::find(&bytes, key.as_bytes())?..];
        Some(match Document::parse(&path, Text::lf_of(&bytes)?) {
            Ok(document) => Vec::from_iter(strings_in(&document.data[key]).map(str::to_owned)),
            Err(_) => Vec::from_iter(
                String::from_utf8_lossy(rest)
                    .split(']')
                    .next()?
                    .split('"')
                    .map(str::to_owned),
            ),
        })
    };
    let listed = facts.policy_files.iter().filter_map(patterns_in).flatten();
    let mut patterns = listed.flat_map(|pattern| glob::without_braces(&pattern));
    patterns.any(|pattern| {
        pattern.starts_with("**/") && glob::covers(&pattern, &format!("/project/{rule}"))
    })
}
