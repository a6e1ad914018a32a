//! Reading and writing the rules on one server or skill in OpenCode's `permission` and `tools`.

use super::guards::{flat, wildcard};
use crate::document::json::members;
use crate::guards::glob;
use crate::guards::powers::ToolAccess;
use crate::hosts::MAIN_AGENT_KEY;
use crate::hosts::guards::{Setting, in_tool_name, mcp_pattern};
use crate::model::{Access, RelPath, ToolRules};
use serde_json::Value;

/// An action that cannot be understood grants nothing.
fn access_of(action: &Value) -> Access {
    match action.as_str() {
        Some("allow") => Access::Allow,
        Some("ask") => Access::Ask,
        _ if action == true => Access::Allow,
        _ => Access::Deny,
    }
}

/// Returns each rule's permission, pattern and access, in the order in which OpenCode reads them. A key that is also in
/// `tools` is read at its position there.
fn rules_in<'v>(files: &[&'v Value]) -> Vec<(&'v str, &'v str, Access)> {
    let switches = Vec::from_iter(files.iter().flat_map(|file| members(&file["tools"])));
    let places: std::collections::HashMap<&str, usize> = switches
        .iter()
        .map(|(name, _)| name.as_str())
        .zip(0..)
        .collect();
    let mut rules = Vec::from_iter(
        switches
            .iter()
            .map(|(name, is_on)| (name.as_str(), "*", access_of(is_on))),
    );
    let stated = files
        .iter()
        .filter_map(|file| file.get("permission"))
        .flat_map(flat);
    rules.extend(stated.map(|(name, pattern, action)| (name, pattern, access_of(action))));
    rules.sort_by_key(|(name, ..)| places.get(name).copied().unwrap_or(usize::MAX));
    rules
}

/// The agent that a session starts with.
pub fn main_agent<'v>(policy: &[&'v Value]) -> &'v str {
    let mut named = policy
        .iter()
        .filter_map(|file| file["default_agent"].as_str());
    named.next_back().unwrap_or("build")
}

/// Returns the project's rules on a server's tools, followed by those of the main agent if it restricts any.
pub fn tool_rules(name: &str, policy: &[&Value]) -> ToolRules {
    let agent = main_agent(policy);
    let settings = policy
        .iter()
        .flat_map(|file| [&file["agent"][agent], &file[MAIN_AGENT_KEY]]);
    let (mut rules, own) = (
        stated_rules(name, policy),
        stated_rules(name, &Vec::from_iter(settings)),
    );
    if own.iter().any(|(_, access)| *access != Access::Allow) {
        rules.extend(own);
    }
    if policy
        .iter()
        .any(|file| file["mcp"][name]["enabled"] == false)
    {
        rules.extend(crate::hosts::limits::ban());
    }
    rules
}

/// Returns the project's rules on a server's tools, followed by an agent's, or `None` if the agent opens nothing.
pub fn tool_rules_under(name: &str, policy: &[&Value], agent: &Value) -> Option<ToolRules> {
    let own = stated_rules(name, &[agent]);
    let is_off = policy
        .iter()
        .any(|file| file["mcp"][name]["enabled"] == false);
    let opens = own.iter().any(|(_, access)| *access != Access::Deny);
    (opens && !is_off).then(|| [stated_rules(name, policy), own].concat())
}

fn stated_rules(name: &str, policy: &[&Value]) -> ToolRules {
    let start = format!("{}_", in_tool_name(name));
    let of_server = |(permission, pattern, access): (&str, &str, Access)| {
        let permission = permission.strip_suffix(" *").unwrap_or(permission);
        let tools = if pattern == "*" {
            glob::after(permission, "*?", &start)
        } else {
            Vec::new()
        };
        // An ask rule on every tool is a setting for the whole session, not a limit on this server.
        let access = if permission == "*" && access == Access::Ask {
            Access::Allow
        } else {
            access
        };
        tools.into_iter().map(move |tool| (tool, access))
    };
    rules_in(policy).into_iter().flat_map(of_server).collect()
}

/// Whether one of these agents allows a tool of the server.
pub fn is_allowed_by<'v>(name: &str, mut agents: impl Iterator<Item = &'v Value>) -> bool {
    agents.any(|agent| {
        stated_rules(name, &[agent])
            .iter()
            .any(|(_, access)| *access != Access::Deny)
    })
}

/// Whether a subagent is denied by its name, or by a list of allowed ones that lacks it. A single rule on all of them
/// is a setting for the whole session.
pub fn denies_subagent(name: &str, policy: &[&Value]) -> bool {
    let mut rules = rules_in(policy);
    rules.retain(|(permission, ..)| wildcard(permission, "task"));
    let last = rules
        .iter()
        .rfind(|(_, pattern, _)| wildcard(pattern, name));
    rules.iter().any(|(_, pattern, _)| *pattern != "*")
        && last.is_some_and(|(.., access)| *access == Access::Deny)
}

pub fn denies_skill(name: &str, policy: &[&Value]) -> bool {
    skill_access(name, policy) == Some(Access::Deny)
}

pub fn skill_access(name: &str, policy: &[&Value]) -> Option<Access> {
    let mut rules = rules_in(policy).into_iter();
    let last = rules
        .rfind(|(permission, pattern, _)| wildcard(permission, "skill") && wildcard(pattern, name));
    last.map(|(.., access)| access)
}

/// Returns the settings that restrict a server's tools. The `guards` module explains why their keys end in ` *`. An
/// allowed tool is set to `ask`, since `allow` would outrank a person's own rules.
pub fn narrowing(path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
    let key = |tool: &str| format!("{} *", mcp_pattern(&format!("{name}_{tool}")));
    let rule =
        |tool: &str, action: &str| Setting::key(path, &["permission", &key(tool), "*"], action);
    let mut settings = Vec::new();
    let only = access.only();
    if let Some(tools) = &only {
        settings.push(rule("*", "deny"));
        settings.extend(tools.iter().map(|tool| rule(tool, "ask")));
    }
    for (tool, access) in access.exceptions() {
        match access {
            Access::Ask if only.is_some() => {}
            Access::Ask => settings.extend([
                rule(tool, "ask"),
                Setting::key(path, &["tools", &key(tool)], false),
            ]),
            _ => settings.push(rule(tool, "deny")),
        }
    }
    settings
}
