//! A host's own files in a subfolder. The host reads them when it starts there, and agentlay shares only the root's.

use super::unread::defines_a_server;
use crate::document::json::members;
use crate::hosts::inventory::{INVENTORIES, Use};
use crate::hosts::{ConfigFile, Host};
use crate::inspect::others;
use crate::model::{Code, Finding, Kind, RelPath, words};
use crate::project::Inputs;
use std::collections::BTreeSet;

/// The top-level keys that hold rules, hooks or entries in some host's settings.
const SHARED_KEYS: [&str; 6] = [
    "permission",
    "permissions",
    "hooks",
    "agent",
    "agents",
    "command",
];

/// Returns each subfolder's file or folder that has one of these names. Copilot reads `.github` only in the root.
fn found<'n>(inputs: &Inputs, folders: &[RelPath], names: &[&'n str]) -> Vec<(RelPath, &'n str)> {
    let mut found = Vec::new();
    for folder in folders.iter().filter(|folder| !folder.is_root()) {
        let listing = inputs.draft.list(folder).unwrap_or_default();
        let is_listed = |name: &str| {
            let first = name.split('/').next().filter(|first| *first != ".github");
            listing.iter().any(|(listed, _)| first == Some(listed))
        };
        for name in names.iter().filter(|name| is_listed(name)) {
            let path = folder.child(name);
            let is_own = inputs.draft.node(&path).is_some()
                && inputs.draft.resolve(&path).as_ref() == Ok(&path)
                && !inputs.is_excluded(&path);
            if is_own {
                found.push((folder.clone(), *name));
            }
        }
    }
    found
}

/// Reports what is wrong in a subfolder's configs. These are warnings, since the folder may hold a template or a test's
/// data, in which nobody starts a host.
pub fn broken_configs(inputs: &Inputs, host: &dyn Host, folders: &[RelPath]) -> Vec<Finding> {
    let facts = host.facts();
    let mut findings = Vec::new();
    for (folder, name) in found(inputs, folders, facts.configs.project) {
        let path = folder.child(name);
        let Some(content) = inputs.draft.get(&path) else {
            continue;
        };
        let mut problems = Vec::new();
        match host.mend(&ConfigFile::alone(name, inputs.root, &content.bytes)) {
            Err(problem) => problems.push(problem),
            Ok(mended) => {
                for mut problem in mended.repairs {
                    problem.fix = "correct this line".into();
                    problems.push(problem);
                }
                problems.extend(mended.remarks.into_iter().map(|remark| remark.problem));
            }
        }
        for mut problem in problems {
            problem.fix += &format!(", or add {folder} to `exclude` if nobody starts a host there");
            findings.push(problem.in_file(Code::HostConfigIgnored, &path));
        }
    }
    findings
}

/// Reports a source host's settings, rules, hooks and plugins in subfolders.
pub fn settings(inputs: &Inputs, host: &dyn Host, folders: &[RelPath]) -> Vec<Finding> {
    let facts = host.facts();
    let inventory = INVENTORIES.iter().find(|it| it.host == facts.id);
    let Some(inventory) = inventory.filter(|_| is_beside_another(inputs, host)) else {
        return Vec::new();
    };
    let alone = inventory.files.iter();
    let alone = alone.filter_map(|(name, usage)| matches!(usage, Use::Alone(..)).then_some(*name));
    let mut names = BTreeSet::from_iter(alone.chain(inventory.settings.iter().copied()));
    names.extend(
        facts
            .configs
            .project
            .iter()
            .filter(|name| !name.contains("mcp")),
    );
    names.extend(host.guards().iter().flat_map(|dialect| dialect.files()));
    let servers_key = facts.settings.and_then(|settings| settings.servers_key);
    let note = |(folder, name): (RelPath, &str)| {
        let path = folder.child(name);
        let (mut what, mut matters) = ("content".to_owned(), true);
        if inventory.settings.contains(&name) {
            let (_, document) = inputs.document(&path).ok()??;
            let mut keys = Vec::from_iter(members(&document.data).map(|(key, _)| key.as_str()));
            keys.retain(|key| !key.starts_with(['$', '_', '/']) && servers_key != Some(key));
            keys.first()?;
            let has_advice = |(key, usage): &(&str, Use)| {
                let value = key
                    .split('.')
                    .fold(&document.data, |value, key| &value[key]);
                matches!(usage, Use::Alone(_, Some(_))) && !value.is_null()
            };
            matters = keys.iter().any(|key| SHARED_KEYS.contains(key))
                || inventory.keys.iter().any(has_advice);
            what = format!(
                "settings {}",
                words::list(keys.iter().map(|key| format!("`{key}`")))
            );
        }
        let message = format!(
            "only {} gets the {what} in a subfolder's {name}",
            facts.name
        );
        let fix = format!(
            "if other hosts need that, move it to the root's {name}, or into the instructions in {folder}"
        );
        let note = Finding::new(Code::NotShared, &path, message, fix);
        (!inputs.is_private(&path)).then(|| if matters { note } else { note.quiet() })
    };
    let found = found(inputs, folders, &Vec::from_iter(names));
    found.into_iter().filter_map(note).collect()
}

fn is_beside_another(inputs: &Inputs, host: &dyn Host) -> bool {
    (inputs.is_source(host) || inputs.is_chosen(host))
        && others(inputs, host.facts().id).next().is_some()
}

/// Reports entries in subfolders, since only those at the root are shared. `folders` lists the folders that have any
/// host's files.
pub fn entries(inputs: &Inputs, host: &dyn Host, folders: &[RelPath]) -> Vec<Finding> {
    let facts = host.facts();
    if !is_beside_another(inputs, host) {
        return Vec::new();
    }
    let mut homes = Vec::from_iter(
        Kind::ALL
            .into_iter()
            .filter_map(|kind| Some((kind, facts.entry_folder(kind)?.folder))),
    );
    homes.extend(
        facts
            .own_skill_folders()
            .map(|folder| (Kind::Skill, folder)),
    );
    homes.extend(
        facts
            .settings
            .iter()
            .flat_map(|settings| settings.files)
            .map(|file| (Kind::Mcp, *file)),
    );
    let note = |place: &RelPath, (kind, home): (Kind, &str)| {
        let path = place.child(home);
        let is_own = |file: &RelPath| !inputs.is_excluded(file) && !inputs.is_private(file);
        // A link to the root's own folder, or to the neutral one, brings nothing new.
        let has_one = !inputs.draft.is_link(&path)
            && (kind != Kind::Mcp || home.contains("mcp") || defines_a_server(inputs, host, &path))
            && (inputs.draft.is_file(&path) && is_own(&path)
                || inputs.files().files_below(&path).ok()?.iter().any(is_own));
        let (what, fix) = match kind {
            Kind::Rule => (
                "rules".into(),
                format!("move them to the root's {home}, each for the paths `{place}/**`"),
            ),
            Kind::Mcp => ("servers".into(), format!("move them to the root's {home}")),
            _ => (
                format!("{}s", kind.name()),
                format!("move them to the root's {home}"),
            ),
        };
        let message = format!(
            "only {} gets the {what} in a subfolder's {home}",
            facts.name
        );
        has_one.then(|| Finding::new(Code::NotShared, &path, message, fix))
    };
    let in_folder = |place: &RelPath| {
        let listing = inputs.draft.list(place).unwrap_or_default();
        let is_there = |(kind, home): &&(Kind, &str)| {
            listing.iter().any(|(name, _)| {
                (name.starts_with('.') || *kind == Kind::Mcp)
                    && home.split('/').next() == Some(name)
            })
        };
        Vec::from_iter(
            homes
                .iter()
                .filter(is_there)
                .filter_map(|home| note(place, *home)),
        )
    };
    folders
        .iter()
        .filter(|folder| !folder.is_root())
        .flat_map(in_folder)
        .collect()
}
