//! Finding the personal skills and servers among the files that git ignored under the other tool.

use super::Import;
use crate::document::json::members;
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_SKILLS, settings_of};
use crate::model::{RelPath, words};
use crate::project::Inputs;
use std::collections::BTreeSet;

/// Returns the hosts' settings files and the skills' pages that git ignores.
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

    /// Returns the settings files and the skills' folders that must stay hidden from git, because they hold what no
    /// shared source has. `was_private` is the result of `files` before the import.
    pub(super) fn personal_among(&mut self, was_private: &[RelPath]) -> Vec<RelPath> {
        let skills = self.sources.skill_files.iter();
        let shared = BTreeSet::from_iter(skills.filter_map(|file| file.name.split('/').next()));
        let mut personal = Vec::new();
        for path in was_private {
            let folder = path.parent();
            if path.name() == SKILL_FILE {
                if self.inputs().draft.is_file(path)
                    && !shared.contains(folder.name())
                    && !self.homes.contains(path)
                {
                    self.left.push(format!(
                        "{folder}, which git still ignores because no shared source has that skill"
                    ));
                    personal.push(folder);
                }
            } else if let Some(names) = self.strangers_in(path).filter(|names| !names.is_empty()) {
                let names = words::list(names.iter().map(|name| format!("\"{name}\"")));
                self.left.push(format!("{path}, which git still ignores because no shared source has its server {names}"));
                personal.push(path.clone());
            }
        }
        personal
    }
}
