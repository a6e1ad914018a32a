//! Every way in which Claude Code's settings keep a server from running.

use crate::document::json::{items, strings_in};
use crate::guards::glob;
use crate::hosts::ServerPolicy;
use crate::hosts::guards::in_tool_name;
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
        // Once any item names a command or a URL, a name alone no longer lets such a server in.
        let has_own_key = rules.iter().any(|rule| rule.get(own_key).is_some());
        let key = if has_own_key { own_key } else { "serverName" };
        !rules.iter().any(|rule| names(rule, key, name, entry))
    };
    let allowed = settings["allowedMcpServers"].as_array();
    items(&settings["deniedMcpServers"]).iter().any(is_denied)
        || allowed.is_some_and(is_not_allowed)
}

pub fn policy(name: &str, entry: &Value, settings: &Value) -> ServerPolicy {
    let spelled = in_tool_name(name);
    let whole = format!("mcp__{spelled}");
    // No tool has this name, so only a rule that covers them all matches it.
    let any_tool = format!("{whole}__\u{1}");
    let denied = || strings_in(&settings["permissions"]["deny"]);
    if entry["disabled"] == true
        || strings_in(&settings["disabledMcpjsonServers"]).any(|off| off == name)
        || denied().any(|rule| rule == whole || matches(rule, &any_tool))
        || is_listed_out(name, entry, settings)
    {
        return ServerPolicy::Off;
    }
    let is_on_this_server = |rule: &&str| {
        let rest = rule.strip_prefix("mcp__").unwrap_or_default();
        match rest.split_once("__") {
            Some((server, _)) => matches(server, &spelled),
            None => rest.starts_with('*'),
        }
    };
    let denied_tools = Vec::from_iter(denied().filter(is_on_this_server).map(str::to_owned));
    ServerPolicy::On { denied_tools }
}
