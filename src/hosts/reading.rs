//! What the dialects share when they read an entry.

use super::ServerPolicy;
use crate::model::{Command, Definition, Problem, Server, Transport};
use crate::text::front_matter::{Page, Syntax};
use serde_json::{Map, Value};

/// A page whose front matter may be missing, but not broken.
pub fn page(page: Page) -> Result<Page, Problem> {
    match page
        .defect()
        .filter(|_| !matches!(page.syntax, Syntax::Absent | Syntax::NotFirst))
    {
        Some((line, cause)) if page.syntax == Syntax::NotUtf8 => {
            Err(Problem::new(line, cause, "save it as UTF-8"))
        }
        Some((line, cause)) => Err(Problem::new(line, cause, "correct the front matter")),
        None => Ok(page),
    }
}

/// The keys that are not carried over: those that do not restrict, and those that do.
pub fn other_keys(
    fields: &Map<String, Value>,
    carried: &[&str],
    limits: &[&str],
) -> (Vec<String>, Vec<String>) {
    let is_set = |value: &Value| !value.is_null() && value != "inherit" && value != "default";
    let others = fields
        .iter()
        .filter(|(key, value)| !carried.contains(&key.as_str()) && is_set(value));
    others
        .map(|(key, _)| key.clone())
        .partition(|key| !limits.contains(&key.as_str()))
}

/// A subagent must have a description in most hosts. Its first line of text serves where it has none.
pub fn description(page: &Page, name: &str) -> String {
    let first_line = || {
        page.body()
            .lines()
            .map(|line| line.trim_start_matches('#').trim())
            .find(|line| !line.is_empty())
    };
    page.string("description")
        .unwrap_or_else(|| first_line().unwrap_or(name).chars().take(200).collect())
}

pub fn command(
    name: &str,
    fields: &Map<String, Value>,
    prompt: String,
    carried: &[&str],
    limits: &[&str],
) -> Result<Definition, Problem> {
    if prompt.trim().is_empty() {
        return Err(Problem::new(
            1,
            "it has no prompt",
            "write one, or delete the file",
        ));
    }
    let (other_keys, other_limits) =
        other_keys(fields, &[&["description"], carried].concat(), limits);
    let description = fields
        .get("description")
        .and_then(Value::as_str)
        .map(|text| text.trim().to_owned());
    Ok(Definition::Command(Command {
        name: name.to_owned(),
        description: description.filter(|text| !text.is_empty()),
        prompt,
        other_keys,
        other_limits,
    }))
}

/// For a prompt of a host without numbered arguments, in which `$1` is plain text.
pub fn with_literal_dollars(prompt: &str) -> String {
    let mut parts = prompt.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        text + if part.starts_with(|c: char| c.is_ascii_digit()) {
            "\\$"
        } else {
            "$"
        } + part
    })
}

/// For a prompt of a host that runs nothing in backticks. No other host has an escape, so a space keeps it text.
pub fn without_shell_calls(prompt: &str) -> String {
    let disarmed = |word: &str| match word.strip_prefix("!`") {
        Some(rest) => format!("! `{rest}"),
        None => word.replace("```!", "``` !"),
    };
    prompt
        .split_inclusive(char::is_whitespace)
        .map(disarmed)
        .collect()
}

/// Each `$NAME` as `${NAME}`.
pub fn with_braces(text: &str) -> String {
    let mut parts = text.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        match part.split_at(end.unwrap_or(part.len())) {
            ("", rest) => format!("{text}${rest}"),
            (name, rest) => format!("{text}${{{name}}}{rest}"),
        }
    })
}

/// Replaces each stretch from `open` to the next `close` by what `replace` makes of its inside, if anything.
pub fn replace_between(
    text: &str,
    open: &str,
    close: char,
    mut replace: impl FnMut(&str) -> Option<String>,
) -> String {
    let mut parts = text.split(open);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        match part
            .split_once(close)
            .and_then(|(inside, rest)| Some((replace(inside)?, rest)))
        {
            Some((replaced, rest)) => text + &replaced + rest,
            None => text + open + part,
        }
    })
}

/// A server in the shape that most hosts share. `neutral` respells the variables of one string.
pub fn server(
    name: &str,
    entry: &Value,
    carried: &[&str],
    neutral: impl Fn(&str) -> Result<String, String>,
) -> Result<Server, String> {
    let scalar = |value: &Value| match value {
        Value::String(text) => neutral(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("a value in `args`, `env` or `headers` is not a string".to_owned()),
    };
    let pairs = |key: &str| match &entry[key] {
        Value::Null => Ok(Vec::new()),
        Value::Object(map) => map
            .iter()
            .map(|(name, value)| Ok((name.clone(), scalar(value)?)))
            .collect(),
        _ => Err(format!("its `{key}` is not an object")),
    };
    let args = match &entry["args"] {
        Value::Null => Vec::new(),
        args => args
            .as_array()
            .ok_or("its `args` is not a list")?
            .iter()
            .map(scalar)
            .collect::<Result<_, _>>()?,
    };
    let transport = match (
        entry["type"].as_str(),
        entry["command"].as_str(),
        entry["url"].as_str(),
    ) {
        (None | Some("stdio" | "local"), Some(command), _) => Transport::Stdio {
            command: neutral(command)?,
            args,
            env: pairs("env")?,
        },
        (kind @ (None | Some("http" | "streamable-http" | "sse")), _, Some(url)) => {
            Transport::Http {
                url: neutral(url)?,
                headers: pairs("headers")?,
                sse: kind == Some("sse"),
            }
        }
        _ => return Err("it has neither a `command` for stdio nor a `url` for http or sse".into()),
    };
    let is_carried = |key: &str| {
        ["type", "command", "args", "env", "url", "headers"].contains(&key)
            || carried.contains(&key)
 // JSON has no comments, so people write `_note` or `$comment`.
 || key.starts_with(['_', '$', '/'])
    };
    let keys = entry.as_object().into_iter().flat_map(|map| map.keys());
    Ok(Server {
        name: name.to_owned(),
        transport,
        other_keys: keys.filter(|key| !is_carried(key)).cloned().collect(),
    })
}

/// The variables of Cursor and VS Code. An input becomes a variable that the user must set.
pub fn editor_variables(text: &str) -> Result<String, String> {
    let mut unknown = None;
    let neutral = replace_between(text, "${", '}', |inside| {
        match inside.split_once(':').unwrap_or((inside, "")) {
            ("env", name) => Some(format!("${{{name}}}")),
            ("input", id) => Some(format!(
                "${{{}}}",
                id.to_uppercase()
                    .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
            )),
            ("workspaceFolder" | "workspaceRoot", "") => {
                Some(format!("${{{}:-.}}", super::launcher::PROJECT_VARIABLE))
            }
            ("userHome", "") => Some("${HOME}".into()),
            ("pathSeparator" | "/", "") => Some("/".into()),
            (name, _) if name.starts_with(char::is_lowercase) => {
                unknown.replace(inside.to_owned()).and(None)
            }
            _ => None,
        }
    });
    unknown.map_or(Ok(neutral), |name| {
        Err(format!("only its editor can fill in ${{{name}}}"))
    })
}

/// What a server's own entry says about running it.
pub fn own_policy(entry: &Value) -> ServerPolicy {
    const LIMITS: [&str; 5] = [
        "enabled_tools",
        "disabled_tools",
        "includeTools",
        "excludeTools",
        "sandboxEnabled",
    ];
    if entry["enabled"] == false || entry["disabled"] == true {
        return ServerPolicy::Off;
    }
    let limits = LIMITS
        .iter()
        .filter(|key| entry.get(key).is_some_and(|limit| limit != false));
    ServerPolicy::On {
        denied_tools: limits.map(|key| format!("what `{key}` bars")).collect(),
    }
}

/// A rule's patterns, from a list or from one string with commas.
pub fn globs(page: &Page, key: &str) -> Vec<String> {
    let globs = page
        .list(key)
        .unwrap_or_default()
        .into_iter()
        .map(|glob| glob.trim_matches(['"', '\'']).to_owned());
    globs
        .filter(|glob| !glob.is_empty() && !glob.starts_with("# "))
        .collect()
}
