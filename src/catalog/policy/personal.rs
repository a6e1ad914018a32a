//! The user's own settings, which limit entries on this machine only.

use super::Policy;
use crate::disk::{Draft, read_user_file};
use crate::document::Document;
use crate::document::json::members;
use crate::hosts::Host;
use crate::model::{Env, RelPath};
use crate::text::Text;
use serde_json::Value;
use std::path::Path;

impl<'a> Policy<'a> {
    /// Adds the user's personal settings file in the project, such as `.claude/settings.local.json`.
    pub fn with_personal_file(mut self) -> Self {
        let Some(path) = self.host.facts().personal_policy else {
            return self;
        };
        let shared = self.files.len();
        // A broken file is ignored, as it is by the host itself.
        if self.add(&RelPath::from_trusted(path), None).is_ok() {
            self.files[shared..]
                .iter_mut()
                .for_each(|(path, _)| *path = None);
        }
        self
    }

    /// Adds the user's settings files in the home folder, including their sections for this project.
    pub fn with_home(mut self, env: &Env) -> Self {
        let facts = self.host.facts();
        let root = self.draft.tree.root().to_string_lossy();
        for name in facts
            .configs
            .personal
            .iter()
            .chain(&facts.personal_settings())
            .chain(facts.personal_servers().0)
        {
            if let Some(data) = personal_data(self.host, env, name) {
                self.files
                    .insert(0, (None, data["projects"][&*root].clone()));
                self.files.insert(0, (None, data));
            }
        }
        self
    }

    /// Returns the policy of each project that the user's personal settings list, since a personal server runs in all
    /// of them.
    pub fn of_known_projects(
        draft: &'a Draft<'a>,
        host: &'static dyn Host,
        env: &Env,
    ) -> Vec<(String, Self)> {
        let facts = host.facts();
        let names = facts
            .configs
            .personal
            .iter()
            .chain(facts.personal_servers().0);
        let personal = Vec::from_iter(names.filter_map(|name| personal_data(host, env, name)));
        let of_project = |(root, section): (&String, &Value)| {
            let files = facts.policy_files.iter().chain(&facts.personal_policy);
            let own = files.filter_map(|file| data_at(&Path::new(root).join(file), file));
            let files = own
                .chain([section.clone()])
                .map(|data| (None, data))
                .collect();
            (
                root.clone(),
                Self {
                    files,
                    ..Self::empty(draft, host)
                },
            )
        };
        personal
            .iter()
            .flat_map(|data| members(&data["projects"]))
            .map(of_project)
            .collect()
    }
}

/// Parses one of the user's personal settings files. A broken file gives `None`; the check of the host's config reports
/// it.
pub fn personal_data(host: &dyn Host, env: &Env, name: &str) -> Option<Value> {
    data_at(&host.facts().personal_path(env, name)?, name)
}

fn data_at(path: &Path, name: &str) -> Option<Value> {
    let (_, content) = read_user_file(path).ok()??;
    let document = Document::parse(&RelPath::from_trusted(name), Text::lf_of(&content.bytes)?);
    Some(document.ok()?.data)
}
