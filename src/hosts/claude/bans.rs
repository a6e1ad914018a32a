//! Every way in which Claude Code's settings keep a server, a tool, a subagent or a skill from running.

use crate::document::json::items;
use crate::guards::glob;
use crate::hosts::guards::in_tool_name;
use crate::hosts::guards::{split_call, strings};
use crate::hosts::hooks::vetting;
use crate::hosts::limits;
use crate::model::{Access, ToolRules};
use serde_json::Value;

/// In these patterns only `*` is special.
fn matches(pattern: &str, text: &str) -> bool {
    glob::matches(&glob::escape(pattern, "*"), text)
}

/// Whether one item of `allowedMcpServers` or `deniedMcpServers` names the server under `key`.
fn names(rule: &Value, key: &str, name: &str, entry: &Value) -> bool {
    match (key, &rule[key]) {
        ("serverName", named) => named == name,
        ("serverCommand", Value::Array(words)) => {
            let command = [&entry["command"]].into_iter();
            words.iter().eq(command.chain(items(&entry["args"])))
        }
        ("serverUrl", Value::String(pattern)) => entry["url"].as_str().is_some_and(|url| {
            // A pattern without a path covers every path of its host.
            let has_path = pattern
                .split_once("://")
                .is_none_or(|(_, rest)| rest.contains('/'));
            matches(&pattern.to_lowercase(), &url.to_lowercase())
                || !has_path && matches(&format!("{pattern}/*").to_lowercase(), &url.to_lowercase())
        }),
        _ => false,
    }
}

fn is_listed_out(name: &str, entry: &Value, settings: &Value) -> bool {
    let own_key = match entry.get("url") {
        Some(_) => "serverUrl",
        None => "serverCommand",
    };
    let is_denied =
        |rule| names(rule, "serverName", name, entry) || names(rule, own_key, name, entry);
    let is_not_allowed = |rules: &Vec<Value>| {
        // Once any item lists a command or a URL, a server of that kind is no longer allowed by its name alone.
        let has_own_key = rules.iter().any(|rule| rule.get(own_key).is_some());
        let key = if has_own_key { own_key } else { "serverName" };
        !rules.iter().any(|rule| names(rule, key, name, entry))
    };
    let allowed = settings["allowedMcpServers"].as_array();
    items(&settings["deniedMcpServers"]).iter().any(is_denied)
        || allowed.is_some_and(is_not_allowed)
}

/// Returns the patterns for those tools of a server that a permission rule matches. `start` is `mcp__SERVER__`.
fn tools_named(rule: &str, start: &str) -> Vec<String> {
    let rule = rule.split('(').next().unwrap_or(rule).trim();
    if start.strip_suffix("__") == Some(rule) {
        return vec!["*".into()];
    }
    // In `mcp__*__drop`, the star matches only the server's name, never a part of the tool's name.
    if let Some(tool) = rule.strip_prefix("mcp__*__") {
        return vec![glob::escape(tool, "*")];
    }
    let mut tools = glob::after(rule, "*", start);
    tools.retain(|tool| !tool.starts_with("*__"));
    tools
}

pub fn tool_rules(name: &str, entry: &Value, policy: &[&Value]) -> ToolRules {
    let is_off = |settings: &&Value| {
        let mut listed = ["disabledMcpjsonServers", "disabledMcpServers"]
            .into_iter()
            .flat_map(|key| strings(&settings[key]));
        listed.any(|off| off == name) || is_listed_out(name, entry, settings)
    };
    if policy.iter().any(is_off) {
        return limits::ban();
    }
    let start = format!("mcp__{}__", in_tool_name(name));
    let mut rules = vetting::rules(policy, "PreToolUse", "__", &in_tool_name(name));
    for (key, access) in [("ask", Access::Ask), ("deny", Access::Deny)] {
        let listed = policy
            .iter()
            .flat_map(|settings| strings(&settings["permissions"][key]));
        rules.extend(
            listed
                .flat_map(|rule| tools_named(rule, &start))
                .map(|tool| (tool, access)),
        );
    }
    rules
}

/// Whether a rule in this list of `permissions` applies to a call of one of `tools` with this name.
pub fn lists(policy: &[&Value], list: &str, tools: &[&str], name: &str) -> bool {
    let names_it = |rule: &str| match split_call(rule) {
        Ok((tool, Some(pattern))) => {
            tools.contains(&tool)
                && matches(pattern.trim_end_matches(" *").trim_end_matches(":*"), name)
        }
        _ => false,
    };
    policy
        .iter()
        .flat_map(|settings| strings(&settings["permissions"][list]))
        .any(names_it)
}
