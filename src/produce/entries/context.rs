//! The restrictions on a subagent that come from outside its own file, such as the project's deny rules.

use crate::catalog::guards::Rules;
use crate::catalog::policy::Policy;
use crate::catalog::{self, Body, Entry, joined_names, place_of};
use crate::guards::glob;
use crate::guards::powers::ToolAccess;
use crate::model::guard::{Ruling, Subject};
use crate::model::{Ability, Access, Definition, Kind, RelPath, ServerLimits, Subagent, Tool};
use crate::project::Inputs;
use serde_json::Value;
use std::collections::BTreeSet;

/// Whether a translation may have to allow a command or an MCP tool by name. Such a permission can override one of the
/// project's rules.
fn allows_by_name(agent: &Subagent) -> bool {
    agent
        .listed_tools()
        .any(|tool| matches!(tool, Tool::Mcp { .. } | Tool::Scoped(Ability::Shell, _)))
}

fn command_rules(inputs: &Inputs, agent: &Subagent) -> Vec<(Tool, Access)> {
    let allowed = Vec::from_iter(agent.listed_tools().filter_map(|tool| match tool {
        Tool::Scoped(Ability::Shell, pattern) => Some(pattern.as_str()),
        _ => None,
    }));
    if allowed.is_empty() {
        return Vec::new();
    }
    let hosts = inputs.project.world.hosts.iter().copied();
    let in_use =
        Vec::from_iter(hosts.filter(|host| inputs.is_source(*host) || inputs.is_chosen(*host)));
    let mut rules = Vec::new();
    // Denials come first among the declared rules, and must come last here.
    for rule in Rules::of(inputs, &in_use)
        .with_packs(inputs)
        .declared
        .iter()
        .rev()
        .filter(|rule| !inputs.is_private(&rule.path))
    {
        let Subject::Command(pattern) = &rule.guard.subject else {
            continue;
        };
        let narrows = |own: &&str| glob::matches_command(&glob::escape(own, "*"), pattern);
        let covered = allowed
            .iter()
            .copied()
            .filter(|own| glob::matches_command(pattern, own));
        let access = if rule.guard.ruling == Ruling::Deny {
            Access::Deny
        } else {
            Access::Ask
        };
        // An ask rule that covers more than the subagent may run would widen its powers. So the rule is applied only to
        // the commands that the subagent is allowed.
        let patterns = covered.chain(
            (access == Access::Deny || allowed.iter().any(narrows)).then_some(pattern.as_str()),
        );
        let first_word = |text: &str| text.split([' ', '*']).next().unwrap_or_default().to_owned();
        let may_overlap = |other: &&str| {
            allowed.iter().any(|own| {
                first_word(own).starts_with(&first_word(other))
                    || first_word(other).starts_with(&first_word(own))
            })
        };
        rules.extend(
            patterns
                .filter(may_overlap)
                .map(|pattern| (Tool::Scoped(Ability::Shell, pattern.to_owned()), access)),
        );
    }
    rules
}

/// Returns the limits of the project's servers, and the project's rules on other servers that the subagent names, such
/// as a personal one.
fn server_limits(
    inputs: &Inputs,
    agent: &Subagent,
    entries: &[Entry],
) -> Vec<(String, ServerLimits)> {
    let mut limits = Vec::from_iter(entries.iter().filter_map(|entry| match &entry.body {
        Body::Server { server, .. } => Some((server.name.clone(), server.limits.clone())),
        _ => None,
    }));
    let mut others = BTreeSet::from_iter(servers_of(agent).map(str::to_owned));
    if others.iter().any(|name| name.contains('*')) {
        let declared = Rules::of(inputs, &Vec::from_iter(inputs.sources())).declared;
        others.extend(
            declared
                .into_iter()
                .filter_map(|rule| match rule.guard.subject {
                    Subject::Mcp { server, .. } => Some(server),
                    _ => None,
                }),
        );
    }
    others.retain(|name| !name.contains('*') && limits.iter().all(|(known, _)| known != name));
    for host in inputs.sources().filter(|_| !others.is_empty()) {
        let policy = Policy::as_written(inputs, host);
        let policy = policy
            .in_a_clone(inputs)
            .map_or(policy, |(shared, _)| shared);
        limits.extend(
            others
                .iter()
                .map(|name| (name.clone(), policy.server_limits(name, &Value::Null))),
        );
    }
    limits
}

fn servers_of(agent: &Subagent) -> impl Iterator<Item = &str> {
    agent.listed_tools().filter_map(|tool| match tool {
        Tool::Mcp { server, .. } => Some(server.as_str()),
        _ => None,
    })
}

/// Whether a file that may hold a rule for this entry's translations cannot be read. They then stay as they are.
pub fn has_unknown_rules(inputs: &Inputs, entries: &[Entry], entry: &Entry) -> bool {
    let Body::Defined(Definition::Subagent(agent)) = &entry.body else {
        return false;
    };
    let is_joined = |host| joined_names::depends_on_servers(host, agent);
    if entry.owner.is_some_and(is_joined) && entries.iter().any(Entry::stands_for_a_file) {
        return true;
    }
    let may_limit_it = |entry: &Entry| {
        // A whole file that is broken is an entry under the file's name.
        let is_named =
            |pattern| entry.name == entry.path.name() || glob::matches(pattern, &entry.name);
        entry.kind == Kind::Mcp
            && matches!(entry.body, Body::Broken(_) | Body::Unreadable(_))
            && servers_of(agent).any(is_named)
    };
    let is_unknown = |host| Policy::as_written(inputs, host).unknown.is_some();
    allows_by_name(agent) && (entries.iter().any(may_limit_it) || inputs.sources().any(is_unknown))
}

fn server_rules(inputs: &Inputs, agent: &Subagent, entries: &[Entry]) -> Vec<(Tool, Access)> {
    let mut rules = Vec::new();
    for (name, limits) in server_limits(inputs, agent, entries) {
        let access = ToolAccess::of(&limits);
        for listed in agent.listed_tools() {
            let Tool::Mcp {
                server: pattern,
                tool,
            } = listed
            else {
                continue;
            };
            if !glob::matches(pattern, &name) {
                continue;
            }
            let rule = |tool: &str, access| (Tool::mcp(&name, tool), access);
            match (tool.as_deref().and_then(glob::literal), access.only()) {
                (Some(tool), _) => rules.push(rule(&tool, access.to(&tool))),
                (None, only) => {
                    let is_listed = |name: &str| {
                        tool.as_ref()
                            .is_none_or(|pattern| glob::matches(pattern, name))
                    };
                    rules.extend(only.as_ref().map(|_| rule("*", Access::Deny)));
                    rules.extend(
                        only.into_iter()
                            .flatten()
                            .filter(|name| is_listed(name))
                            .map(|name| rule(name, Access::Ask)),
                    );
                    let mut exceptions = access.exceptions();
                    exceptions.retain(|(name, access)| *access == Access::Deny || is_listed(name));
                    exceptions.sort_by_key(|(_, access)| std::cmp::Reverse(*access));
                    rules.extend(
                        exceptions
                            .into_iter()
                            .map(|(name, access)| rule(name, access)),
                    );
                }
            }
        }
    }
    rules.retain(|(_, access)| *access != Access::Allow);
    rules
}

/// Returns the entry with the project's rules that its translations must repeat, or `None` if no rule can apply.
pub fn with_project_rules(
    inputs: &Inputs,
    entries: &[Entry],
    definition: &Definition,
) -> Option<Definition> {
    let Definition::Subagent(agent) = definition else {
        return None;
    };
    allows_by_name(agent).then(|| {
        let project_rules = [
            command_rules(inputs, agent),
            server_rules(inputs, agent, entries),
        ]
        .concat();
        Definition::Subagent(Subagent {
            project_rules,
            ..agent.clone()
        })
    })
}

/// Adds the restrictions that apply today to an entry that was read from one version of its file alone.
pub fn complete(inputs: &Inputs, source: &RelPath, mut definition: Definition) -> Definition {
    let (Definition::Subagent(agent), Some((host, ..))) = (
        &mut definition,
        place_of(&inputs.project.world.hosts, source),
    ) else {
        return definition;
    };
    Policy::as_written(inputs, host).confine(agent);
    let is_joined = joined_names::depends_on_servers(host, agent);
    if !is_joined && !allows_by_name(agent) {
        return definition;
    }
    let entries = catalog::project_entries(inputs);
    if is_joined {
        joined_names::split(agent, &joined_names::servers_in(&entries));
    }
    with_project_rules(inputs, &entries, &definition).unwrap_or(definition)
}
