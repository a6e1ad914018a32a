//! The ways in which Gemini CLI's settings and policy files disable a server or restrict its tools.

use crate::document::json::items;
use crate::guards::glob;
use crate::guards::powers::stricter_of;
use crate::hosts::guards::strings;
use crate::hosts::hooks::vetting;
use crate::hosts::limits;
use crate::model::{Access, ToolRules, words};
use serde_json::Value;

const CONDITIONS: [&str; 5] = [
    "argsPattern",
    "subagent",
    "modes",
    "interactive",
    "toolAnnotations",
];

fn is_off(name: &str, settings: &Value) -> bool {
    let has = |list: &Value| {
        strings(list)
            .iter()
            .any(|listed| listed.trim().eq_ignore_ascii_case(name))
    };
    let allowed = &settings["mcp"]["allowed"];
    has(&settings["mcp"]["excluded"])
        || !strings(allowed).is_empty() && !has(allowed)
        || settings[name.to_lowercase()]["enabled"] == false
}

/// A subagent is a tool of its own name, so a policy or `tools.exclude` can ban it.
pub fn denies_subagent(name: &str, file: &Value) -> bool {
    let denies = |rule: &Value| {
        rule["decision"] == "deny"
            && rule.get("mcpName").is_none()
            && strings(&rule["toolName"]).contains(&name)
    };
    items(&file["rule"]).iter().any(denies) || strings(&file["tools"]["exclude"]).contains(&name)
}

/// The pattern for the server's tools in a full name such as `mcp_SERVER_TOOL`.
fn tool_in(full_name: &str, server: &str) -> Option<String> {
    let rest = full_name.strip_prefix("mcp_").unwrap_or(full_name);
    let tool = rest
        .strip_prefix(server)
        .or(rest.strip_prefix('*'))
        .and_then(|rest| rest.strip_prefix("__").or(rest.strip_prefix('_')));
    let is_of_a_server = rest != full_name || full_name.contains("__");
    tool.or((full_name == "mcp_*").then_some("*"))
        .filter(|_| is_of_a_server)
        .map(|tool| glob::escape(tool, "*"))
}

/// `tools.exclude` also takes a tool's name without its server's. Older settings name a built-in tool by its class.
fn tool_of_any_server(name: &str) -> Option<String> {
    let is_qualified = name.starts_with("mcp_") || name.contains("__");
    let is_built_in = super::config::is_tool(name)
        || name.ends_with("Tool")
        || name == "save_memory"
        || super::FACTS
            .subagents
            .is_some_and(|entries| entries.built_in.contains(&name));
    (!is_qualified && !is_built_in && words::is_alphanumeric_or(name, "_-") && !name.is_empty())
        .then(|| name.to_owned())
}

/// A rule that has a condition is applied if it restricts a tool, and ignored if it allows one.
fn rules_of(rule: &Value, server: &str) -> ToolRules {
    let access = match rule["decision"].as_str() {
        Some("allow") if CONDITIONS.iter().any(|key| rule.get(key).is_some()) => return Vec::new(),
        Some("allow") => Access::Allow,
        Some("ask_user") => Access::Ask,
        _ => Access::Deny,
    };
    let names = strings(&rule["toolName"]);
    let patterns: Vec<String> = match rule["mcpName"].as_str() {
        Some(named) if named != server && named != "*" => Vec::new(),
        Some(_) if names.is_empty() => vec!["*".into()],
        Some(_) => names.iter().map(|tool| glob::escape(tool, "*")).collect(),
        None => names
            .iter()
            .filter_map(|name| tool_in(name, server))
            .collect(),
    };
    patterns
        .into_iter()
        .map(|pattern| (pattern, access))
        .collect()
}

pub fn tool_rules(name: &str, policy: &[&Value]) -> ToolRules {
    if policy.iter().any(|settings| is_off(name, settings)) {
        return limits::ban();
    }
    let mut stated = Vec::from_iter(policy.iter().flat_map(|file| items(&file["rule"])));
    stated.sort_by_key(|rule| (rule["priority"].as_u64(), rule["decision"] != "allow"));
    let mut rules = ToolRules::from_iter(stated.into_iter().flat_map(|rule| rules_of(rule, name)));
    // A hook runs whatever a policy allows, and changes nothing for a tool that a policy denies.
    let vetted = vetting::rules(policy, "BeforeTool", "_", name);
    rules = stricter_of(rules, vetted);
    let excluded = policy
        .iter()
        .flat_map(|settings| strings(&settings["tools"]["exclude"]));
    rules.extend(excluded.filter_map(|listed| {
        Some((
            tool_in(listed, name).or_else(|| tool_of_any_server(listed))?,
            Access::Deny,
        ))
    }));
    rules
}
