//! Finding the rules that restrict an entry by its name, and that a rename would therefore escape.

use crate::catalog::guards::Rules;
use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry};
use crate::document::json::{items, members};
use crate::guards::glob;
use crate::guards::powers::lost_server_limit;
use crate::hosts::guards::in_tool_name;
use crate::model::guard::Subject;
use crate::model::pack::entry_id;
use crate::model::{Code, Definition, Finding, Kind, Subagent, Tool};
use crate::project::Inputs;
use serde_json::Value;
use std::collections::BTreeSet;

/// A rule on one name restricts few others, so the first few new entries show whether one escapes it.
const MAX_SUCCESSORS: usize = 8;

/// Whether the settings have a `deny` or `ask` rule for this name, or switch off something with this name or path.
fn bans(data: &Value, name: &str) -> bool {
    let is_it = |text: &str| {
        text == name
            || text
                .replace('\\', "/")
                .split('/')
                .rev()
                .take(2)
                .any(|part| part == name)
    };
    let is_switched_off = data["enabled"] == false
        && ["name", "path"]
            .iter()
            .any(|key| data[key].as_str().is_some_and(is_it));
    let is_a_rule = |(key, value): (&String, &Value)| {
        key != "*" && glob::matches(key, name) && (value == "deny" || value == "ask")
    };
    is_switched_off
        || members(data).any(is_a_rule)
        || members(data)
            .map(|(_, inner)| inner)
            .chain(items(data))
            .any(|inner| bans(inner, name))
}

fn in_settings(policy: &Policy, (kind, old): (Kind, &str), new: &str) -> bool {
    let confined = |name: &str| {
        let mut agent = Subagent {
            name: name.to_owned(),
            ..Subagent::default()
        };
        policy.confine(&mut agent);
        Subagent {
            name: String::new(),
            ..agent
        }
    };
    let is_banned = |name: &str| policy.data().iter().any(|data| bans(data, name));
    match kind {
        Kind::Skill | Kind::Subagent if is_banned(old) && !is_banned(new) => true,
        Kind::Mcp => {
            let [old, new] = [old, new].map(|name| policy.server_limits(name, &Value::Null));
            lost_server_limit(&new, &old, false).is_some()
        }
        Kind::Subagent => confined(old) != confined(new) && confined(old) != Subagent::default(),
        _ => policy.skill_callers(old) < policy.skill_callers(new),
    }
}

/// Returns the project whose settings restrict a personal entry, among those that the hosts remember.
fn in_a_known_project(inputs: &Inputs, entry: (Kind, &str), new: &str) -> Option<String> {
    let world = inputs.project.world;
    world.home.as_ref()?;
    crate::hosts::registry()
        .into_iter()
        .filter(|host| host.facts().is_main)
        .find_map(|host| {
            let mut projects =
                Policy::of_known_projects(&inputs.draft, host, &world.env).into_iter();
            let (root, _) = projects.find(|(_, policy)| in_settings(policy, entry, new))?;
            Some(format!(
                "the settings of {} for the project {root}",
                host.facts().name
            ))
        })
}

/// Returns the place of a rule that restricts the entry under its old name, but would not under `new`.
pub fn left_behind(
    inputs: &Inputs,
    entries: &[Entry],
    entry: (Kind, &str),
    new: &str,
) -> Option<String> {
    let (kind, old) = entry;
    let world = inputs.project.world;
    let mut in_use = world
        .hosts
        .iter()
        .copied()
        .filter(|host| inputs.is_source(*host) || inputs.is_chosen(*host));
    let of_host = in_use.find(|host| {
        let policy = Policy::as_written(inputs, *host).with_personal_file();
        // Under `--global` the files at home are the project's files already, and they hold agentlay's rules too.
        in_settings(
            &if world.home.is_none() {
                policy.with_home(&world.env)
            } else {
                policy
            },
            entry,
            new,
        )
    });
    if let Some(facts) = of_host.map(|host| host.facts()) {
        return Some(facts.policy_files.first().map_or_else(
            || format!("the settings of {}", facts.name),
            |file| {
                format!(
                    "{file} or in your local or personal settings for {}",
                    facts.name
                )
            },
        ));
    }
    if let Some(project) = in_a_known_project(inputs, entry, new) {
        return Some(project);
    }
    if kind != Kind::Mcp {
        return None;
    }
    let names = |pattern: &str, name: &str| {
        glob::matches(pattern, name) || glob::matches(pattern, &in_tool_name(name))
    };
    let rules = Rules::default().with_packs(inputs).declared;
    let is_of_the_old = |server: &str| names(server, old) && !names(server, new);
    let of_pack = rules.iter().find(
        |rule| matches!(&rule.guard.subject, Subject::Mcp { server, .. } if is_of_the_old(server)),
    );
    let bans_it = |other: &&Entry| {
        let Body::Defined(Definition::Subagent(agent)) = &other.body else {
            return false;
        };
        let bans = || agent.denied.iter().chain(&agent.vetted);
        let has_a_twin = |tool: &Option<String>| {
            bans().any(|ban| matches!(ban, Tool::Mcp { server, tool: other } if names(server, new) && other == tool))
        };
        bans().any(|ban| matches!(ban, Tool::Mcp { server, tool } if is_of_the_old(server) && !has_a_twin(tool)))
    };
    of_pack
        .map(|rule| &rule.path)
        .or(entries.iter().find(bans_it).map(|agent| &agent.path))
        .map(ToString::to_string)
}

/// Refuses to share a new personal entry if a restricted one of its kind has just gone. It may have been renamed on
/// another machine, where this machine's rules are not known. `were_here` has the ids of the last run's entries.
pub fn confirm_no_ban_is_escaped(
    inputs: &Inputs,
    entries: &[Entry],
    were_here: &BTreeSet<String>,
) -> Result<(), Finding> {
    if inputs.draft.changed().next().is_none() {
        return Ok(());
    }
    let ids = BTreeSet::from_iter(
        entries
            .iter()
            .map(|entry| entry_id(entry.kind, &entry.name)),
    );
    // `safety::renames` recognises a renamed server by what it runs.
    let is_new = |entry: &&Entry| {
        entry.kind != Kind::Mcp && !were_here.contains(&entry_id(entry.kind, &entry.name))
    };
    for gone in were_here.difference(&ids) {
        let Some((kind, old)) = gone.split_once(':') else {
            continue;
        };
        let successors = entries
            .iter()
            .filter(|entry| entry.kind.name() == kind)
            .filter(is_new);
        for entry in successors.take(MAX_SUCCESSORS) {
            if let Some(place) = left_behind(inputs, entries, (entry.kind, old), &entry.name) {
                let new = &entry.name;
                let message = format!(
                    "{gone} is gone and \"{new}\" is new, as after a rename, and a rule in {place} restricts only the old name, so nothing is written"
                );
                let fix =
                    format!("change that rule to \"{new}\", or delete it, and then run this again");
                return Err(Finding::new(Code::FileRefused, &entry.path, message, fix));
            }
        }
    }
    Ok(())
}
