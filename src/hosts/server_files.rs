//! How Claude Code and Copilot CLI treat a file in the shape of `.mcp.json`.

use super::strict_json::{Demands, Fault, MAX_FINDINGS};
use super::{ConfigFile, Host, Mended, Remark};
use crate::document::json::{Json, members};
use crate::model::Problem;
use serde_json::Value;

const KEY: &str = "mcpServers";

/// Whether `command` seems to include arguments. That fails, because a host runs it without a shell to split it.
pub fn has_arguments_in_its_command(entry: &Value) -> bool {
    let command = entry["command"].as_str().unwrap_or_default();
    let mut words = command.split_whitespace();
    // A program's path may have a space in it, and so may a variable's default.
    let may_be_a_path = words
        .next()
        .is_some_and(|first| first.contains(['/', '\\', '$']));
    words.any(|word| !may_be_a_path || word.starts_with('-') && word.len() > 1)
}

fn remarks(host: &dyn Host, json: &Json) -> Vec<Remark> {
    let host_name = host.facts().name;
    let lines = std::cell::LazyCell::new(|| json.key_lines());
    let remark = |(name, entry): (&String, &Value)| {
        let (cause, fix) = match host.rejects_server(name, entry) {
            Some(cause) => (
                format!("{host_name} does not start the server \"{name}\": {cause}"),
                "correct that key in the server's entry, or remove the server",
            ),
            None if entry["disabled"] == true || entry["enabled"] == false => {
                let cause = format!(
                    "{host_name} starts the server \"{name}\" anyway, because it ignores `enabled` and `disabled` in a server's entry"
                );
                (
                    cause,
                    "take the server out of this file, or ban it in that host's settings",
                )
            }
            None if let Some(key) = host
                .facts()
                .settings
                .and_then(|own| super::limits::ignored_list(own.limits, entry)) =>
            {
                (
                    format!(
                        "{host_name} ignores `{key}`, and offers every tool of the server \"{name}\""
                    ),
                    "deny the other tools in that host's settings",
                )
            }
            None if let Some(variable) = super::reading::editor_variable_in(&entry.to_string()) => {
                (
                    format!(
                        "{host_name} does not fill in `{variable}` in the server \"{name}\", which is an editor's syntax"
                    ),
                    "write a variable as ${NAME} in this file",
                )
            }
            None => return None,
        };
        Some(Remark::new(lines(&[KEY, name]), cause, fix))
    };
    members(&json.value[KEY])
        .filter_map(remark)
        .take(MAX_FINDINGS)
        .collect()
}

/// `takes_a_bare_map` is for a host that also finds servers at the top of the file.
pub fn mend(host: &dyn Host, file: &ConfigFile, takes_a_bare_map: bool) -> Result<Mended, Problem> {
    let fault = |data: &Value| {
        let is_a_server = |entry: &Value| entry.get("command").or(entry.get("url")).is_some();
        let fix = format!("list each server by name under `{KEY}`");
        match data.get(KEY) {
            Some(servers) => (!servers.is_object())
                .then(|| Fault::new(&[KEY], format!("`{KEY}` is not a map"), fix)),
            None if takes_a_bare_map && members(data).any(|(_, entry)| is_a_server(entry)) => None,
            None => members(data)
                .find(|(_, value)| value.is_object() || value.is_array())
                .map(|(key, _)| Fault::new(&[key], format!("it has `{key}`, and no `{KEY}`"), fix)),
        }
    };
    Demands {
        host: host.facts().name,
        takes_a_bom: !takes_a_bare_map,
        fault: &fault,
        remarks: &|json| remarks(host, json),
    }
    .mend(file)
}

/// Describes the first key in a server's entry that has the wrong type. Both hosts have the same requirements.
pub fn mistyped_key(entry: &Value, is_remote: bool) -> Option<String> {
    let has_only_strings = |value: &Value| {
        members(value)
            .map(|(_, value)| value)
            .chain(crate::document::json::items(value))
            .all(Value::is_string)
    };
    let (needed, map) = if is_remote {
        ("url", "headers")
    } else {
        ("command", "env")
    };
    if !entry.is_object() {
        Some("it is not a map".into())
    } else if entry[needed]
        .as_str()
        .is_none_or(|text| text.is_empty() && !is_remote)
    {
        Some(format!("it has no `{needed}` string"))
    } else if entry
        .get(map)
        .is_some_and(|value| !value.is_object() || !has_only_strings(value))
    {
        Some(format!("its `{map}` is not a map of strings"))
    } else if !is_remote
        && entry
            .get("args")
            .is_some_and(|value| !value.is_array() || !has_only_strings(value))
    {
        Some("its `args` is not a list of strings".into())
    } else if entry
        .get("timeout")
        .is_some_and(|value| value.as_u64().is_none_or(|time| time == 0))
    {
        Some("its `timeout` is not a whole number above zero".into())
    } else if !is_remote && has_arguments_in_its_command(entry) {
        Some("its `command` has arguments in it, which belong in `args`".into())
    } else {
        None
    }
}
