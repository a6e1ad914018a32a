//! Helpers that the dialects share for reading an entry.

use super::limits;
use super::skills;
use crate::document::json;
use crate::document::text_of;
use crate::model::{Command, Definition, Problem, Rule, Server, Subagent, Transport, Trigger};
use crate::text::front_matter::{Page, Syntax};
use serde_json::{Map, Value};

/// Accepts a page with valid front matter or none, and rejects one whose front matter is broken.
pub fn page(page: Page) -> Result<Page, Problem> {
    match page.defect() {
        Some(_) if matches!(page.syntax, Syntax::Absent | Syntax::NotFirst) => Ok(page),
        Some((line, cause)) if page.syntax == Syntax::NotUtf8 => {
            Err(Problem::new(line, cause, "save it as UTF-8"))
        }
        Some((line, cause)) => Err(Problem::new(line, cause, "correct the front matter")),
        None => Ok(page),
    }
}

pub const ADD_FRONT_MATTER: &str =
    "start the file with front matter that has `name` and `description`";

/// Rejects a malformed list of tools, because treating it as absent would allow every tool.
pub fn require_tool_lists(page: &Page, keys: &[&str]) -> Result<(), Problem> {
    let is_readable = |value: &Value| {
        value.is_null()
            || value.is_string()
            || value
                .as_array()
                .is_some_and(|items| items.iter().all(Value::is_string))
    };
    match keys
        .iter()
        .find(|key| !page.fields.get(**key).is_none_or(is_readable))
    {
        Some(key) => Err(Problem::new(
            page.line_of(key),
            format!("its `{key}` is not a list of names"),
            "write the names with commas between them",
        )),
        None => Ok(()),
    }
}

pub const ALL_VETTED: &str = "the hook that checks each of its calls";

/// Returns the matchers of a subagent's `PreToolUse` hooks. A hook without a matcher gives an empty string.
pub fn hook_matchers(page: &Page) -> Vec<&str> {
    let events = page
        .fields
        .get("hooks")
        .map(json::members)
        .into_iter()
        .flatten();
    let groups = events
        .filter(|(event, _)| event.eq_ignore_ascii_case("PreToolUse"))
        .flat_map(|(_, groups)| json::one_or_many(groups));
    groups
        .map(|group| group["matcher"].as_str().unwrap_or_default())
        .collect()
}

/// Rejects a subagent without a name or a description. This is for a host that drops such a subagent.
pub fn require_front_matter(page: &Page) -> Result<(), Problem> {
    match skills::lacks_name_or_description(page) {
        Some((line, cause))
            if matches!(page.syntax, crate::text::front_matter::Syntax::Broken(..)) =>
        {
            Err(Problem::new(
                line,
                cause,
                "correct that line; a value of several lines must be indented below `KEY: |`",
            ))
        }
        Some((line, cause)) => Err(Problem::new(line, cause, ADD_FRONT_MATTER)),
        None => Ok(()),
    }
}

/// Returns the keys that are not carried over, in two lists: those that restrict nothing, and those that are limits.
pub fn other_keys(
    fields: &Map<String, Value>,
    carried: &[&str],
    limits: &[&str],
) -> (Vec<String>, Vec<String>) {
    let is_set = |value: &Value| !value.is_null() && value != "inherit" && value != "default";
    let others = fields
        .iter()
        .filter(|(key, value)| !carried.contains(&key.as_str()) && is_set(value));
    let (limits, others): (Vec<_>, Vec<_>) =
        others.partition(|(key, _)| limits.contains(&key.as_str()));
    let with_value = |(key, value): (&String, &Value)| match value {
        Value::Object(_) => key.clone(),
        _ => format!("{key}: {}", text_of(value)),
    };
    (
        others.into_iter().map(|(key, _)| key.clone()).collect(),
        limits.into_iter().map(with_value).collect(),
    )
}

/// Reads the fields that subagents have in every host. `carried` names the other keys that the caller reads.
pub fn subagent(page: &Page, name: &str, carried: &[&str], limits: &[&str]) -> Subagent {
    let carried = [&["name", "description"], carried].concat();
    let (other_keys, other_limits) = other_keys(&page.fields, &carried, limits);
    // Most hosts require a description, so a subagent without one gets the first line of its text.
    let first_line = || {
        let lines = page.body().lines();
        let mut lines = lines.map(|line| line.trim_start_matches('#').trim());
        let line = lines.find(|line| !line.is_empty()).unwrap_or(name);
        line.chars().take(200).collect()
    };
    Subagent {
        name: page.string("name").unwrap_or_else(|| name.to_owned()),
        description: page.string("description").unwrap_or_else(first_line),
        prompt: page.body().to_owned(),
        unportable: (!hook_matchers(page).is_empty()).then_some(ALL_VETTED),
        other_keys,
        other_limits,
        ..Subagent::default()
    }
}

/// Reads a list of tool names. Returns `None` for a list that contains `*`, since that limits nothing.
pub fn tool_list(page: &Page, key: &str) -> Option<Vec<String>> {
    page.list(key)
        .filter(|names| !names.iter().any(|name| name == "*"))
}

/// Builds a rule. If it neither always applies nor has globs, the model calls it when it has a description, and the
/// user calls it otherwise.
pub fn rule(name: &str, page: &Page, is_always: bool, globs: Vec<String>, keys: &[&str]) -> Rule {
    let description = page.string("description");
    let trigger = match description {
        _ if is_always => Trigger::Always,
        _ if !globs.is_empty() => Trigger::Paths(globs),
        Some(_) => Trigger::Model,
        None => Trigger::Manual,
    };
    Rule {
        name: name.to_owned(),
        description,
        trigger,
        text: page.body().to_owned(),
        other_keys: other_keys(&page.fields, keys, &[]).0,
    }
}

pub fn command(
    name: &str,
    fields: &Map<String, Value>,
    prompt: String,
    carried: &[&str],
    limits: &[&str],
) -> Result<Definition, Problem> {
    if prompt.trim().is_empty() {
        let fix = "write a prompt, or delete the file";
        return Err(Problem::new(1, "it has no prompt", fix));
    }
    let (other_keys, other_limits) =
        other_keys(fields, &[&["description"], carried].concat(), limits);
    let description = fields.get("description").and_then(Value::as_str);
    let description = description.map(|text| text.trim().to_owned());
    Ok(Definition::Command(Command {
        name: name.to_owned(),
        description: description.filter(|text| !text.is_empty()),
        prompt,
        other_keys,
        other_limits,
    }))
}

/// Calls `rewrite` on the text between each `opener` and the next. A result replaces both the opener and that text, and
/// `None` leaves them unchanged.
pub fn rewrite_after(
    text: &str,
    opener: &str,
    mut rewrite: impl FnMut(&str) -> Option<String>,
) -> String {
    let mut parts = text.split(opener);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| match rewrite(part) {
        Some(rewritten) => text + &rewritten,
        None => text + opener + part,
    })
}

/// Escapes `$1` and the like in a prompt from a host without numbered arguments, where they are plain text.
pub fn with_literal_dollars(prompt: &str) -> String {
    rewrite_after(prompt, "$", |part| {
        let is_numbered = part.starts_with(|c: char| c.is_ascii_digit());
        is_numbered.then(|| format!("\\${part}"))
    })
}

/// Disables shell calls in a prompt from a host that treats them as plain text. The hosts that would run them have no
/// escape syntax, so a space is inserted instead.
pub fn without_shell_calls(prompt: &str) -> String {
    let disarmed = |word: &str| match word.strip_prefix("!`") {
        Some(rest) => format!("! `{rest}"),
        None => word.replace("```!", "``` !"),
    };
    let words = prompt.split_inclusive(char::is_whitespace);
    words.map(disarmed).collect()
}

/// Rewrites each `$NAME` as `${NAME}`.
pub fn with_braces(text: &str) -> String {
    let mut parts = text.split('$');
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = part.split_at(end.unwrap_or(part.len()));
        // The host keeps the text if no such variable is set, so a password may hold a `$`.
        let has_lower_case = name.contains(char::is_lowercase);
        let is_part_of_a_word = has_lower_case && name.contains(char::is_uppercase)
            || result.ends_with(char::is_alphanumeric)
                && (has_lower_case || name.contains(char::is_numeric));
        result += &match name.is_empty() || is_part_of_a_word {
            true => format!("${part}"),
            false => format!("${{{name}}}{rest}"),
        };
    }
    result
}

/// Calls `replace` on the text between each `open` and the next `close`. A result replaces that text and its
/// delimiters, and `None` leaves them unchanged.
pub fn replace_between(
    text: &str,
    open: &str,
    close: char,
    mut replace: impl FnMut(&str) -> Option<String>,
) -> String {
    rewrite_after(text, open, |part| {
        let (inside, rest) = part.split_once(close)?;
        Some(replace(inside)? + rest)
    })
}

/// Reads a server in the shape that most hosts share. `neutral` converts the variables in one string to `${NAME}`.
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
        Value::Array(args) => args.iter().map(scalar).collect::<Result<_, _>>()?,
        _ => return Err("its `args` is not a list".into()),
    };
    let [kind, command, url] = ["type", "command", "url"].map(|key| entry[key].as_str());
    let transport = match (kind, command, url) {
        (None | Some("stdio" | "local"), Some(command), _) => Transport::Stdio {
            command: neutral(command)?,
            args,
            env: pairs("env")?,
        },
        (Some("ws"), ..) => return Err("only Claude Code has the WebSocket transport".into()),
        (None | Some("http" | "streamable-http" | "streamableHttp" | "sse"), _, Some(url)) => {
            Transport::Http {
                url: neutral(url)?,
                headers: pairs("headers")?,
                // Without a `type`, a host tries both transports. For the hosts that need one, it is guessed from the
                // URL.
                sse: kind.map_or(
                    url.split('?')
                        .next()
                        .is_some_and(|path| path.trim_end_matches('/').ends_with("/sse")),
                    |kind| kind == "sse",
                ),
            }
        }
        _ => return Err("it has neither a `command` for stdio nor a `url` for http or sse".into()),
    };
    let is_local = matches!(transport, Transport::Stdio { .. });
    let cwd = entry["cwd"]
        .as_str()
        .filter(|_| is_local && carried.contains(&"cwd"))
        .map(&neutral)
        .transpose()?;
    let root = format!("${{{}:-.}}", super::launcher::PROJECT_VARIABLE);
    let cwd = cwd
        .map(|cwd| {
            cwd.replacen(&root, ".", 1)
                .trim_start_matches("./")
                .to_owned()
        })
        .filter(|cwd| !["", "."].contains(&cwd.as_str()));
    // The client id is carried only for a public client. Without its secret, any other would make the login fail.
    let is_public = |(key, _): (&String, &Value)| {
        ["clientId", "scope", "scopes", "oauthScopes", "enabled"].contains(&key.as_str())
    };
    let client_id = entry["oauth"]["clientId"].as_str().filter(|id| {
        !is_local && json::members(&entry["oauth"]).all(is_public) && !id.contains(['$', '{'])
    });
    let is_carried = |key: &str| {
        // JSON has no comments, so people write `_note` or `$comment`.
        let is_comment = key.starts_with(['_', '$', '/']);
        is_comment
            || key == "oauth" && client_id.is_some()
            || super::USUAL_SERVER_KEYS.contains(&key)
            || carried.contains(&key)
            || limits::is_limit(key, &entry[key])
    };
    let keys = json::members(entry).map(|(key, _)| key);
    Ok(Server {
        name: name.to_owned(),
        transport,
        limits: limits::of_entry(entry),
        cwd,
        client_id: client_id.map(str::to_owned),
        has_literal_variable: false,
        other_keys: keys.filter(|key| !is_carried(key)).cloned().collect(),
    })
}

/// Returns the `Authorization` header that sends the token held in this variable.
pub fn bearer_header(variable: &str) -> (String, String) {
    ("Authorization".into(), format!("Bearer ${{{variable}}}"))
}

/// Returns the environment variable that stands for an input of VS Code. A general id gets the server's name in front,
/// since `PATH` or `API_KEY` may already hold a value that is meant for something else.
pub fn input_variable(server: &str, id: &str) -> String {
    const GENERAL: &str = "ACCESS API AUTH DIR FILE HOME HOST ID KEY LANG NAME PASS PASSWORD PAT PATH PORT PWD SECRET SHELL TOKEN URL USER USERNAME";
    let spelled = |text: &str| {
        text.to_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    };
    let own = spelled(id);
    let is_general =
        |word: &str| word == "APIKEY" || GENERAL.split(' ').any(|general| general == word);
    match own.split('_').all(is_general) {
        true if server.starts_with(|c: char| c.is_ascii_alphabetic()) => {
            format!("{}_{own}", spelled(server))
        }
        true => format!("MCP_{}_{own}", spelled(server)),
        false => own,
    }
}

/// Returns the first variable in a text that has the syntax of Cursor and VS Code.
pub fn editor_variable_in(text: &str) -> Option<&str> {
    let start = ["${env:", "${input:"]
        .iter()
        .find_map(|opener| text.find(opener))?;
    let rest = &text[start..];
    Some(&rest[..=rest.find('}')?]).filter(|variable| !variable.contains(":-"))
}

/// Converts the variables of Cursor and VS Code. `${input:ID}` becomes an environment variable that the user must set.
pub fn editor_variables(server: &str, text: &str) -> Result<String, String> {
    let mut unknown = None;
    let neutral = replace_between(text, "${", '}', |inside| {
        match inside.split_once(':').unwrap_or((inside, "")) {
            ("env", name) => Some(format!("${{{name}}}")),
            ("input", id) => Some(format!("${{{}}}", input_variable(server, id))),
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

/// Reads a rule's globs, from a list or from one comma-separated string.
pub fn globs(page: &Page, key: &str) -> Vec<String> {
    let mut globs = page.list(key).unwrap_or_default();
    for glob in &mut globs {
        *glob = glob.trim_matches(['"', '\'']).to_owned();
    }
    globs.retain(|glob| !glob.is_empty() && !glob.starts_with("# "));
    globs
}
