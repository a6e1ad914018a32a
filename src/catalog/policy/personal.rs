//! The user's own settings, which limit entries on this machine only.

use super::{EMPTY, Policy, Unknown, misshapen_rules};
use crate::disk::{Draft, read_user_file};
use crate::document::Document;
use crate::document::json::members;
use crate::hosts::Host;
use crate::ledger::Ledger;
use crate::model::{Env, RelPath};
use crate::text::{Text, is_blank};
use serde_json::Value;
use std::path::{Path, PathBuf};

impl<'a> Policy<'a> {
    /// Adds the user's personal settings file in the project, such as `.claude/settings.local.json`.
    pub fn with_personal_file(mut self) -> Self {
        // A broken file is ignored, as it is by the host itself.
        _ = self.add_personal_file(None);
        self
    }

    fn add_personal_file(&mut self, ledger: Option<&Ledger>) -> Result<(), Unknown> {
        let Some(path) = self.host.facts().personal_policy else {
            return Ok(());
        };
        let shared = self.files.len();
        let added = self.add(&RelPath::from_trusted(path), ledger);
        self.files[shared..]
            .iter_mut()
            .for_each(|(path, _)| *path = None);
        if let Some(main) = self.main_checkout() {
            let data = settings_at(&main.join(path), path).map_err(|(cause, text)| {
                let shown = format!("the main checkout's {path}");
                Unknown::broken(RelPath::from_trusted(&shown), cause, text)
            })?;
            self.files.extend(data.map(|data| (None, data)));
        }
        added
    }

    fn main_checkout(&self) -> Option<PathBuf> {
        self.host.dialect().filter(|it| it.obeys_main_checkout())?;
        self.draft.tree.git.in_main_checkout()
    }

    /// Adds all of the user's own settings as a source of bans. A damaged file makes the bans unknown, so that a typo
    /// does not lift them in the other hosts.
    pub fn with_personal_bans(mut self, ledger: &Ledger, env: &Env) -> Self {
        let facts = self.host.facts();
        let own = facts.personal_policy.map(RelPath::from_trusted);
        let is_empty = |path: &RelPath| {
            let file = self.draft.get(path);
            file.is_some_and(|file| file.bytes.trim_ascii().is_empty())
        };
        let emptied = own
            .filter(is_empty)
            .map(|path| Unknown::broken(path, EMPTY.into(), None));
        let broken = self.add_personal_file(Some(ledger)).err();
        let mut policy = self;
        let at_home = policy.add_home(env);
        policy.unknown = policy.unknown.or(emptied).or(broken).or(at_home);
        policy
    }

    /// Adds the user's settings files in the home folder, including their sections for this project.
    pub fn with_home(mut self, env: &Env) -> Self {
        self.add_home(env);
        self
    }

    /// Returns the first file that is damaged. The others are added.
    fn add_home(&mut self, env: &Env) -> Option<Unknown> {
        let facts = self.host.facts();
        let root = self.main_checkout();
        let root = root.as_deref().unwrap_or(self.draft.tree.root());
        let root = root.to_string_lossy();
        let mut damaged = None;
        for name in facts
            .configs
            .personal
            .iter()
            .chain(&facts.personal_settings())
            .chain(facts.personal_servers().0)
        {
            let Some(path) = facts.personal_path(env, name) else {
                continue;
            };
            match settings_at(&path, name) {
                Ok(Some(data)) => {
                    self.files
                        .insert(0, (None, data["projects"][&*root].clone()));
                    self.files.insert(0, (None, data));
                }
                Ok(None) => {}
                Err((cause, text)) => {
                    let shown = RelPath::from_trusted(&env.shorten(&path));
                    damaged.get_or_insert(Unknown::broken(shown, cause, text));
                }
            }
        }
        damaged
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
    settings_at(path, name).ok()?
}

/// The error holds the cause, and the file's text if it has any.
fn settings_at(path: &Path, name: &str) -> Result<Option<Value>, (String, Option<String>)> {
    let unreadable = |cause: &str| format!("cannot be read: {cause}");
    let file = read_user_file(path).map_err(|error| (error.to_string(), None))?;
    let Some((_, content)) = file else {
        return Ok(None);
    };
    let text = Text::decode(&content.bytes).map_err(|it| (unreadable(&it.cause), None))?;
    let name = RelPath::from_trusted(name);
    if is_blank(&text.lf) && name.extension() != Some("toml") {
        return Err((EMPTY.into(), None));
    }
    match Document::parse(&name, text.lf.clone()) {
        Ok(document) => match misshapen_rules(&name, &document.data) {
            Some(key) => Err((format!("has a `{key}` of the wrong type"), Some(text.lf))),
            None => Ok(Some(document.data)),
        },
        Err(problem) => Err((unreadable(&problem.cause), Some(text.lf))),
    }
}
