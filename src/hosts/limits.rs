//! The limits in a server's own entry: reading them in any host's format, and writing them in a given host's format.

use super::guards::{Setting, strings};
use super::{Facts, LimitKeys, Scopes};
use crate::document::json::{items, members};
use crate::guards::glob;
use crate::guards::powers::ToolAccess;
use crate::model::{Access, RelPath, ServerLimits, ToolRules};
use serde_json::Value;

const ONLY: [&str; 4] = ["enabled_tools", "includeTools", "enabledTools", "tools"];
const DENIED: [&str; 3] = ["disabled_tools", "excludeTools", "disabledTools"];
const SCOPES: [&str; 6] = [
    "/scopes",
    "/oauth/scopes",
    "/oauth/scope",
    "/auth/scopes",
    "/oauthScopes",
    "/oauth/oauthScopes",
];

/// The rules that switch a whole server off.
pub fn ban() -> ToolRules {
    vec![("*".into(), Access::Deny)]
}

/// Whether a key of a server's entry holds nothing but limits.
pub(super) fn is_limit(key: &str, value: &Value) -> bool {
    let is_scopes = |(key, _): (&String, &Value)| key.starts_with("scope") || key == "oauthScopes";
    ONLY.contains(&key) && !value.is_object()
        || DENIED.contains(&key)
        || ["scopes", "oauthScopes"].contains(&key)
        || ["oauth", "auth"].contains(&key) && value.is_object() && members(value).all(is_scopes)
}

fn is_list_of_names(value: &Value) -> bool {
    value.is_string()
        || value
            .as_array()
            .is_some_and(|items| items.iter().all(Value::is_string))
}

/// Turns a listed name into a glob. Gemini CLI reads `name(arguments)` as the tool `name`, so arguments are dropped.
fn tool_pattern(name: &str) -> String {
    glob::escape(name.split('(').next().unwrap_or(name), "*")
}

/// Reads the per-tool settings of Codex and pi.
fn rules_by_tool(entry: &Value) -> ToolRules {
    let mut rules = ToolRules::new();
    if entry["default_tools_approval_mode"] == "prompt" {
        rules.push(("*".into(), Access::Ask));
    }
    for (name, settings) in members(&entry["tools"]) {
        if settings["enabled"] == false {
            rules.push((tool_pattern(name), Access::Deny));
        } else if settings["approval_mode"] == "prompt" {
            rules.push((tool_pattern(name), Access::Ask));
        }
    }
    if entry["exposure"] == "hidden" {
        rules.extend(ban());
    }
    let mut exposures = Vec::from_iter(members(&entry["toolExposure"]));
    // In pi, an exact name takes precedence, and after that the first pattern that matches.
    exposures.sort_by_key(|(name, _)| name.contains('*'));
    for (name, exposure) in exposures.into_iter().rev() {
        rules.push((
            tool_pattern(name),
            if exposure == "hidden" {
                Access::Deny
            } else {
                Access::Allow
            },
        ));
    }
    rules
}

/// Returns the usual name of a key in a server's entry, if a host file gives the key as that of a list of tools.
pub fn usual_key(keys: LimitKeys, key: &str) -> Option<&'static str> {
    match Some(key) {
        _ if ONLY.contains(&key) || DENIED.contains(&key) => None,
        own if own == keys.only => Some(ONLY[0]),
        own if own == keys.denied => Some(DENIED[0]),
        _ => None,
    }
}

/// Reads the limits in a server's entry, including those under the keys that its host's file names.
pub fn of_entry_under(keys: LimitKeys, entry: &Value) -> ServerLimits {
    let mut limits = of_entry(entry);
    for (key, list) in members(entry) {
        if let Some(usual) = usual_key(keys, key) {
            let own = of_entry(&serde_json::json!({ usual: list }));
            limits.layers.extend(own.layers);
            limits.unportable = limits.unportable.or(own.unportable);
        }
    }
    limits
}

/// Whether a key's name suggests that it limits tools or servers.
pub(super) fn may_name_a_limit(key: &str) -> bool {
    let has = |words: &[&str]| words.iter().any(|word| key.to_lowercase().contains(word));
    has(&[
        "tool",
        "permission",
        "polic",
        "deny",
        "denied",
        "block",
        "exclude",
        "disable",
    ]) && !has(&["auto", "always", "trust", "timeout"])
}

/// Returns a key that agentlay does not know, and that may list which of a server's tools can run. A list of tools that
/// run without approval limits nothing.
pub fn unknown_list(keys: LimitKeys, entry: &Value) -> Option<&str> {
    let may_limit = |(key, value): &(&String, &Value)| {
        (members(value).next().is_some() || !items(value).is_empty())
            && may_name_a_limit(key)
            // Under `tools`, only a list of names and a table of settings for each tool are known.
            && (!ONLY.contains(&key.as_str()) || members(value).any(|(_, inner)| !inner.is_object()))
            && !is_limit(key, value)
            && usual_key(keys, key).is_none()
    };
    members(entry).find(may_limit).map(|(key, _)| key.as_str())
}

pub fn of_entry(entry: &Value) -> ServerLimits {
    let mut limits = ServerLimits::default();
    let is_inactive = ["enabled", "active", "isActive"]
        .iter()
        .any(|key| entry[key] == false);
    if is_inactive || entry["disabled"] == true {
        limits.add(ban());
    }
    limits.add(rules_by_tool(entry));
    for key in ONLY.into_iter().chain(DENIED) {
        let list = &entry[key];
        let rules = |access| {
            strings(list)
                .into_iter()
                .map(move |name| (tool_pattern(name), access))
        };
        match list {
            Value::Null => {}
            Value::Object(_) if key == "tools" => {}
            _ if !is_list_of_names(list) => {
                limits.unportable = Some(format!("its `{key}`, which is not a list of names"))
            }
            _ if DENIED.contains(&key) => limits.add(rules(Access::Deny).collect()),
            _ if strings(list).contains(&"*") => {}
            _ => limits.add(ban().into_iter().chain(rules(Access::Allow)).collect()),
        }
    }
    match SCOPES.iter().find_map(|path| entry.pointer(path)) {
        Some(scopes) if is_list_of_names(scopes) => {
            let names = strings(scopes).into_iter().flat_map(str::split_whitespace);
            limits.scopes =
                Some(Vec::from_iter(names.map(str::to_owned))).filter(|names| !names.is_empty());
        }
        Some(_) => {
            limits.unportable = Some("its OAuth scopes, which are not a list of names".into())
        }
        None => {}
    }
    if entry["sandboxEnabled"] == true {
        limits.unportable = Some("its sandbox".into());
    }
    limits
}

/// Returns the key of a tool list that this host ignores because the key belongs to another host's format.
pub fn ignored_list(keys: LimitKeys, entry: &Value) -> Option<&'static str> {
    let limits = |key: &&str| {
        entry[key].is_array()
            && !strings(&entry[key]).contains(&"*")
            && (ONLY.contains(key) || !strings(&entry[key]).is_empty())
    };
    ONLY.into_iter()
        .chain(DENIED)
        .filter(|key| ![keys.only, keys.denied].contains(&Some(key)))
        .find(limits)
}

/// Adds the list of allowed tools and the scopes to a server's entry. Denied tools are written as separate settings, so
/// that they can share a list with those that the user denied.
pub fn write(keys: LimitKeys, limits: &ServerLimits, entry: &mut Value, lost: &mut Vec<String>) {
    if let (Some(key), Some(tools)) = (keys.only, ToolAccess::of(limits).only()) {
        let (names, patterns): (Vec<_>, Vec<_>) = tools
            .into_iter()
            .partition(|tool| glob::literal(tool).is_some());
        // Some hosts take an empty list for no limit. Without the list, the server is withheld.
        if !names.is_empty() {
            entry[key] = names.into_iter().filter_map(glob::literal).collect();
            lost.extend(patterns.iter().map(|pattern| {
                format!("its tools `{pattern}` (the host lists tools only by name)")
            }));
        }
    }
    if let (Some(place), Some(scopes)) = (keys.scopes, &limits.scopes) {
        let (path, value) = match place {
            Scopes::List(path) => (path, scopes.as_slice().into()),
            Scopes::Text(path) => (path, scopes.join(" ").into()),
        };
        *path.iter().fold(entry, |holder, key| &mut holder[key]) = value;
    }
}

/// Returns the settings that deny tools, for a host that lists them by exact name in the server's entry.
pub(super) fn denied_in_entry(
    facts: &Facts,
    path: &RelPath,
    name: &str,
    access: &ToolAccess,
) -> Vec<Setting> {
    let Some((servers, key)) = facts
        .settings
        .and_then(|settings| settings.servers_key.zip(settings.limits.denied))
    else {
        return Vec::new();
    };
    // A list of allowed tools leaves the denied ones out already.
    let has_no_list = access.only().is_none();
    let denied = access
        .exceptions()
        .into_iter()
        .filter(|(_, rule)| *rule == Access::Deny && has_no_list);
    let names = denied.filter_map(|(pattern, _)| glob::literal(pattern));
    names
        .map(|tool| Setting::item(path, &[servers, name, key], &tool))
        .collect()
}
