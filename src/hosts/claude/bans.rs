//! Every way in which Claude Code's settings keep a server from running.

use crate::hosts::ServerPolicy;
use gix_glob::wildmatch::Mode;
use serde_json::Value;

/// In these patterns only `*` is special.
fn matches(pattern: &str, text: &str) -> bool {
    let escaped = pattern
        .replace('\\', "\\\\")
        .replace('?', "\\?")
        .replace('[', "\\[");
    gix_glob::wildmatch(escaped.as_str().into(), text.into(), Mode::empty())
}

/// Whether one item of `allowedMcpServers` or `deniedMcpServers` names the server under `key`.
fn names(rule: &Value, key: &str, name: &str, entry: &Value) -> bool {
    match (key, &rule[key]) {
        ("serverName", named) => named == name,
        ("serverCommand", Value::Array(words)) => words.iter().eq([&entry["command"]]
            .into_iter()
            .chain(entry["args"].as_array().into_iter().flatten())),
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
    let own_key = if entry.get("url").is_some() {
        "serverUrl"
    } else {
        "serverCommand"
    };
    let is_denied = |rule: &Value| {
        ["serverName", own_key]
            .iter()
            .any(|key| names(rule, key, name, entry))
    };
    let is_not_allowed = |rules: &Vec<Value>| {
        // Once any item names a command or a URL, a name alone no longer lets such a server in.
        let key = if rules.iter().any(|rule| rule.get(own_key).is_some()) {
            own_key
        } else {
            "serverName"
        };
        !rules.iter().any(|rule| names(rule, key, name, entry))
    };
    settings["deniedMcpServers"]
        .as_array()
        .is_some_and(|rules| rules.iter().any(is_denied))
        || settings["allowedMcpServers"]
            .as_array()
            .is_some_and(is_not_allowed)
}

pub fn policy(name: &str, entry: &Value, settings: &Value) -> ServerPolicy {
    let strings = |list: &Value| -> Vec<String> {
        list.as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    };
    let spelled = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let whole = format!("mcp__{spelled}");
    // No tool has this name, so only a rule that covers them all matches it.
    let any_tool = format!("{whole}__\u{1}");
    let mut denied_tools = strings(&settings["permissions"]["deny"]);
    let is_off = entry["disabled"] == true
        || strings(&settings["disabledMcpjsonServers"])
            .iter()
            .any(|off| off == name)
        || denied_tools
            .iter()
            .any(|rule| *rule == whole || matches(rule, &any_tool))
        || is_listed_out(name, entry, settings);
    let is_on_this_server = |rule: &String| {
        let rest = rule.strip_prefix("mcp__").unwrap_or_default();
        rest.split_once("__")
            .map_or(rest.starts_with('*'), |(server, _)| {
                matches(server, &spelled)
            })
    };
    denied_tools.retain(is_on_this_server);
    if is_off {
        ServerPolicy::Off
    } else {
        ServerPolicy::On { denied_tools }
    }
}
