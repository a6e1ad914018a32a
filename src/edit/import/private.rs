//! Finding what is personal among the files that git ignored under the other tool.

use super::Import;
use super::generated::entry_folders;
use super::sources::SkillFile;
use crate::document::json::members;
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_FILE, BASELINE_SKILLS, settings_of};
use crate::model::{Code, Finding, RelPath, words};
use crate::project::Inputs;
use std::collections::BTreeSet;

/// Returns the hosts' settings files and the files of entries that git ignores.
pub fn files(inputs: &Inputs) -> Vec<RelPath> {
    let hosts = inputs.project.world.hosts.iter().map(|host| host.facts());
    let settings = hosts
        .clone()
        .flat_map(|facts| facts.settings)
        .flat_map(|own| own.files);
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

    /// Returns the names of the servers in a settings file that the tool's shared sources never defined.
    fn strangers_in(&self, path: &RelPath) -> Option<Vec<String>> {
        let key = settings_of(&self.inputs().project.world.hosts, path)?
            .1
            .servers_key?;
        let (_, document) = self.inputs().document(path).ok()??;
        let is_known = |name: &String| {
            self.sources
                .servers
                .iter()
                .any(|server| server.name == *name)
                || self.sources.idle_servers.contains(name)
                || self.known.had_server(name)
        };
        let names = members(&document.data[key]).map(|(name, _)| name.clone());
        Some(names.filter(|name| !is_known(name)).collect())
    }

    /// Describes the servers that keep a settings file hidden. The file that shares the servers cannot stay hidden, so
    /// there they are a question.
    fn private_servers(&self, path: &RelPath, names: &[String]) -> Result<Option<String>, Finding> {
        let is_a_home = self.homes.contains(path);
        if names.is_empty() || is_a_home && self.shares_doubtful_text {
            return Ok(None);
        }
        let servers = format!(
            "its server {}",
            words::list(names.iter().map(|name| format!("\"{name}\"")))
        );
        if !is_a_home {
            return Ok(Some(servers));
        }
        let message = format!(
            "{path} must be committed to share the servers, but git ignored it, and no shared source has {servers}"
        );
        let fix = "if everyone may read that server, run this again with `--prefer copy`; otherwise delete it there, or move it to your personal settings";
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
        let mut personal = Vec::new();
        for path in was_private {
            let (place, own) = if path.name() == SKILL_FILE {
                let is_own = self.inputs().draft.is_file(path)
                    && !shared.contains(path.parent().name())
                    && !self.homes.contains(path);
                (path.parent(), is_own.then(|| "that skill".to_owned()))
            } else if let Some(names) = self.strangers_in(path) {
                (path.clone(), self.private_servers(path, &names)?)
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
