//! Reading and writing a server as a map with `command`, `args` and `env`, or with a URL and `headers`.

use crate::document::json::{items, members, strings_in};
use crate::guards::glob;
use crate::guards::shell::{self, Simple};
use crate::hosts::Facts;
use crate::hosts::launcher::{self, PROJECT_VARIABLE};
use crate::hosts::translation::{Variable, server_entry};
use crate::hosts::{Field, Settings, TransportKind, limits, reading, variables};
use crate::model::{Access, Server, ToolRules, Transport, words};
use serde_json::{Map, Value, json};

const FOLDER_IN_WARP: &str = "working_directory";

fn fields(server: &Server) -> Vec<(Field, &str)> {
    let (first, args, named, pairs) = match &server.transport {
        Transport::Stdio { command, args, env } => {
            ((Field::Command, command), &args[..], Field::Env, env)
        }
        Transport::Http { url, headers, .. } => {
            ((Field::Url, url), &[][..], Field::Headers, headers)
        }
    };
    let args = args.iter().map(|text| (Field::Args, text));
    let all = [first]
        .into_iter()
        .chain(args)
        .chain(pairs.iter().map(|(_, text)| (named, text)));
    all.map(|(field, text)| (field, text.as_str())).collect()
}

fn spelled(settings: &Settings, variable: &Variable) -> Option<String> {
    match variable.name {
        PROJECT_VARIABLE => settings.project_folder.map(str::to_owned),
        name => Some(settings.variable?.replace("NAME", name)),
    }
}

/// Returns the first variable that the host would not expand in the field where it appears.
fn unfilled<'s>(settings: &Settings, server: &'s Server) -> Option<&'s str> {
    fields(server).into_iter().find_map(|(field, text)| {
        let is_filled = |variable: &Variable| {
            settings.variables_in.contains(&field) && spelled(settings, variable).is_some()
        };
        Some(
            variables(text)
                .into_iter()
                .find(|variable| !is_filled(variable))?
                .name,
        )
    })
}

/// Returns any literal text in the server that the host would expand or run.
fn active_word(settings: &Settings, server: &Server) -> Option<&'static str> {
    let literal = launcher::respelled(server.clone(), |_| String::new());
    let opener = settings
        .variable
        .and_then(|variable| variable.split("NAME").next());
    let mut words = settings
        .active_words
        .iter()
        .copied()
        .chain(opener)
        .chain(settings.project_folder);
    words.find(|word| literal.strings().iter().any(|text| text.contains(word)))
}

/// Returns a variable whose name would run into the text after it, in a syntax such as `$NAME`.
fn run_on<'s>(settings: &Settings, server: &'s Server) -> Option<&'s str> {
    settings
        .variable
        .filter(|syntax| syntax.ends_with("NAME"))?;
    fields(server).into_iter().find_map(|(_, text)| {
        let runs_on = |variable: &Variable| {
            text.split(variable.spelled)
                .skip(1)
                .any(|after| after.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        Some(variables(text).into_iter().find(runs_on)?.name)
    })
}

fn with_its_variables(
    settings: &Settings,
    server: &Server,
    lost: &mut Vec<String>,
) -> Result<Server, String> {
    if let Some(word) = active_word(settings, server) {
        return Err(format!(
            "it would expand or run the server's literal `{word}`"
        ));
    }
    if let Some(name) = run_on(settings, server) {
        return Err(format!(
            "its syntax cannot show where the name of the variable {name} ends"
        ));
    }
    let server = launcher::with_default_url(server, lost);
    // If the host expanded a variable inside the `sh` script, the variable's value would run as shell code.
    let fills_the_script = settings.variables_in.contains(&Field::Args)
        && matches!(settings.variable, Some("${NAME}" | "$NAME"));
    let has_a_shell = server.is_local() && settings.inherits_environment && !fills_the_script;
    let has_a_default = launcher::needed_default(&server).is_some();
    if has_a_shell && (has_a_default || unfilled(settings, &server).is_some()) {
        return launcher::without_variables(&server, lost);
    }
    let leaves_a_script_alone = settings.variables_in.contains(&Field::Env)
        && settings.variable.is_some_and(|syntax| syntax != "$NAME")
        && !settings.active_words.contains(&"$");
    let server = if leaves_a_script_alone {
        launcher::with_defaults_in_a_shell(server, lost)?
    } else {
        server
    };
    match unfilled(settings, &server) {
        Some(PROJECT_VARIABLE) => {
            Err("it is not known to have a variable for the project's folder".into())
        }
        Some(name) => Err(format!(
            "it is not known to fill in a variable where this server has ${{{name}}}"
        )),
        None => Ok(launcher::respelled(
            launcher::without_defaults(server, lost)?,
            |variable| spelled(settings, variable).unwrap_or_default(),
        )),
    }
}

pub fn write(settings: &Settings, server: &Server) -> Result<(Value, Vec<String>), String> {
    let (kind, name) = match server.transport {
        Transport::Stdio { .. } => (TransportKind::Stdio, "local"),
        Transport::Http { sse: false, .. } => (TransportKind::Http, "HTTP"),
        Transport::Http { sse: true, .. } => (TransportKind::Sse, "SSE"),
    };
    let Some((_, kind)) = settings.transports.iter().find(|(known, _)| *known == kind) else {
        return Err(format!("it is not known to take {name} servers"));
    };
    if settings.takes_no_headers
        && matches!(&server.transport, Transport::Http { headers, .. } if !headers.is_empty())
    {
        return Err(
            "it refuses headers beside its own `auth` settings, so agentlay writes none".into(),
        );
    }
    let mut lost = Vec::new();
    let server = with_its_variables(settings, server, &mut lost)?;
    let mut entry = Map::new();
    if settings.is_a_list {
        entry.insert("name".into(), server.name.as_str().into());
    }
    if !kind.is_empty() {
        entry.insert(settings.type_key.into(), (*kind).into());
    }
    entry.extend(
        members(&server_entry(&server, None, settings.url_key))
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    if let Some(Value::String(command)) =
        entry.get_mut("command").filter(|_| settings.splits_command)
    {
        *command = words::shell_word(command);
    }
    if settings.needs_args && server.is_local() {
        entry.entry("args").or_insert(json!([]));
    }
    Ok((launcher::restore_dollars(entry.into()), lost))
}

/// Converts the variables in one string from the host's syntax to `${NAME}`.
fn neutral(settings: &Settings, text: &str) -> Result<String, String> {
    // Editors share this name for the project's folder, and no shell sets it.
    let folder = settings.project_folder.unwrap_or("${workspaceFolder}");
    let text = text.replace(folder, &format!("${{{PROJECT_VARIABLE}:-.}}"));
    let text = match settings
        .variable
        .and_then(|variable| variable.split_once("NAME"))
    {
        Some((opener, closer)) => reading::rewrite_after(&text, opener, |part| {
            let (name, rest) = part.split_at(
                part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .unwrap_or(part.len()),
            );
            let rest = rest
                .strip_prefix(closer)
                .filter(|_| !name.is_empty() && words::is_alphanumeric_or(name, "_"))?;
            Some(format!("${{{name}}}{rest}"))
        }),
        None => text,
    };
    let literal = variables(&text)
        .iter()
        .fold(text.clone(), |text, variable| {
            text.replace(variable.spelled, "")
        });
    match settings
        .active_words
        .iter()
        .find(|word| literal.contains(**word))
    {
        Some(word) => Err(format!("only its own host can expand its `{word}`")),
        None => Ok(text),
    }
}

pub fn read(settings: &Settings, name: &str, entry: &Value) -> Result<Server, String> {
    let usual = |(key, value): (&String, &Value)| {
        if key == settings.type_key {
            let kind = settings
                .transports
                .iter()
                .find(|(_, own)| value == own)
                .map(|(kind, _)| match kind {
                    TransportKind::Stdio => "stdio",
                    TransportKind::Http => "http",
                    TransportKind::Sse => "sse",
                });
            return (
                "type".to_owned(),
                kind.map_or_else(|| value.clone(), Value::from),
            );
        }
        let key = match key.as_str() {
            key if key == settings.url_key || key == "serverUrl" => "url",
            FOLDER_IN_WARP => "cwd",
            key => limits::usual_key(settings.limits, key).unwrap_or(key),
        };
        (key.to_owned(), value.clone())
    };
    let has_cwd = settings.has_cwd || entry.get(FOLDER_IN_WARP).is_some();
    let carried = [
        has_cwd.then_some("cwd"),
        settings.is_a_list.then_some("name"),
    ];
    let mut entry: Value = members(entry).map(usual).collect();
    if let Some(command) = entry["command"]
        .as_str()
        .filter(|_| settings.splits_command)
    {
        let [Simple { words, .. }] = &shell::split(command)[..] else {
            return Err("its `command` is not one command".into());
        };
        let mut words = words.clone().into_iter();
        entry["command"] = words.next().into();
        entry["args"] = words
            .map(Value::from)
            .chain(items(&entry["args"]).iter().cloned())
            .collect();
    }
    let carried = Vec::from_iter(carried.into_iter().flatten());
    reading::server(name, &entry, &carried, |text| neutral(settings, text))
}

/// Returns the setting, outside the server's own entry, that has a rule on the server. The exact syntax of such rules
/// is not known, so a rule counts if it has the server's name or a wildcard, and is not purely an allow rule.
pub fn setting_with_a_rule(
    facts: &Facts,
    name: &str,
    entry: &Value,
    policy: &[&Value],
) -> Option<String> {
    let settings = facts.settings?;
    let words = |text: &str| {
        format!(
            " {} ",
            text.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric() && c != '*', " ")
        )
    };
    let limits_it = |rule: String| {
        let has = |word: &str| words(&rule).split_whitespace().any(|own| own == word);
        let is_about_it = words(&rule).contains(&words(name))
            || rule.contains("\"*\"")
            || has("mcp*")
            || words(&rule).replace("  ", " ").contains(" mcp * ");
        let only_switches_on = has("true") && !has("false");
        is_about_it && (!has("allow") && !only_switches_on || has("deny"))
    };
    // Amp's rules match a server by its command or its address.
    let rejects_it = |rule: &Value| {
        let matches = |(key, pattern): (&String, &Value)| match (key.as_str(), pattern.as_str()) {
            ("command" | "url", Some(pattern)) => entry[key]
                .as_str()
                .is_some_and(|own| glob::matches(pattern, own)),
            (key, _) => key == "args",
        };
        rule.get("tool").is_none()
            && rule["action"] == "reject"
            && members(&rule["matches"]).all(matches)
    };
    let has_a_rule = |rules: &Value| {
        let keyed = members(rules).map(|(key, rule)| json!([key, rule]).to_string());
        items(rules).iter().any(rejects_it)
            || items(rules)
                .iter()
                .map(Value::to_string)
                .chain(keyed)
                .any(limits_it)
    };
    // A host file may leave out a setting that its host obeys.
    let keys = policy
        .iter()
        .filter(|_| facts.is_custom)
        .flat_map(|data| members(data))
        .map(|(key, _)| key.as_str());
    let unnamed =
        keys.filter(|key| Some(*key) != settings.servers_key && limits::may_name_a_limit(key));
    let named = settings.rules_at.iter().map(ToString::to_string);
    let mut pointers = named.chain(unnamed.map(|key| format!("/{key}")));
    pointers.find(|pointer| {
        // A switch, a list of the only tools that may run, and a pattern in a list of tools may each limit any server.
        let is_a_pattern = |name: &str| {
            name.starts_with("re:")
                || name.starts_with(['*', '?', '['])
                || name.starts_with("mcp") && name.contains('*')
        };
        let limits_all = |rules: &Value| {
            *rules == false
                || pointer.ends_with("/enabled_tools") && !items(rules).is_empty()
                || pointer.ends_with("/disabled_tools")
                    && strings_in(rules).any(|tool| {
                        is_a_pattern(tool)
                            || tool
                                .split_once('*')
                                .is_some_and(|(start, _)| name.starts_with(start))
                    })
        };
        let mut lists = policy.iter().flat_map(|data| values_at(data, pointer));
        lists.any(|rules| has_a_rule(rules) || limits_all(rules))
    })
}

/// Returns the rules that name a tool without its server, and so apply to every server.
pub fn rules_on_bare_names(settings: &Settings, policy: &[&Value]) -> ToolRules {
    let pointers = settings
        .rules_at
        .iter()
        .filter(|_| !settings.built_in_tools.is_empty());
    let lists =
        pointers.flat_map(|pointer| policy.iter().flat_map(|data| values_at(data, pointer)));
    let rule = |item: &Value| {
        let tool = item.as_str().or(item["tool"].as_str())?;
        let access = match item["action"].as_str() {
            Some("allow") => return None,
            Some("ask") => Access::Ask,
            _ => Access::Deny,
        };
        let is_built_in = tool.starts_with("builtin:") || settings.built_in_tools.contains(&tool);
        (!is_built_in && !tool.starts_with("mcp__") && tool != "*")
            .then(|| (glob::escape(tool, "*"), access))
    };
    lists.flat_map(items).filter_map(rule).collect()
}

/// Follows a JSON pointer, in which `*` stands for every member of an object.
fn values_at<'v>(data: &'v Value, pointer: &str) -> Vec<&'v Value> {
    let Some((outer, inner)) = pointer.split_once("/*") else {
        return Vec::from_iter(data.pointer(pointer));
    };
    let all = data.pointer(outer).into_iter().flat_map(members);
    all.flat_map(|(_, member)| values_at(member, inner))
        .collect()
}
