//! The faults in a config, subagent or command that stop OpenCode, and the repairs that have only one right answer.

use crate::document::json::{Json, members};
use crate::hosts::schema::{Mismatch, Schemas};
use crate::hosts::{ConfigFile, Mended, Rejection, variables};
use crate::model::{Kind, Problem};
use crate::text::front_matter::{Page, Syntax};
use crate::text::{Encoding, Text, within};
use serde_json::{Value, json};
use std::sync::LazyLock;

const MAX_REPAIRS: usize = 100;

/// `scripts/refresh_schemas.py` regenerates this schema from a real OpenCode.
pub static SCHEMAS: LazyLock<Schemas> =
    LazyLock::new(|| Schemas::parse(include_str!("schema.json")));

/// OpenCode treats a subagent or command file as one more entry under `agent` or `command` in its config.
pub fn rejects_entry(kind: Kind, bytes: &[u8]) -> Option<Rejection> {
    let page = Page::parse(bytes);
    if let (Syntax::Broken(..) | Syntax::NotUtf8, Some((line, cause))) =
        (&page.syntax, page.defect())
    {
        let problem = Problem::new(line, cause, "correct the front matter");
        return Some(Rejection::Dropped(problem));
    }
    let mut entry = page.fields.clone();
    let (table, body) = match kind {
        Kind::Subagent => ("agent", "prompt"),
        _ => ("command", "template"),
    };
    entry.insert(body.into(), "".into());
    let mut mismatch = SCHEMAS.check("Config", &json!({ table: { "entry": entry } }))?;
    mismatch.path = mismatch.path.into_iter().skip(2).collect();
    let line = page.line_of(mismatch.keys().first()?);
    let fix = "correct it, or delete the file to get agentlay's translation";
    let problem = Problem::new(line, mismatch.describe(), fix);
    Some(Rejection::Fatal(problem))
}

/// Returns the correction for a value of the wrong type, with the path to write it at, if only one can have been meant.
fn meant(json: &Json, mismatch: &Mismatch) -> Option<(Vec<String>, Value)> {
    let (path, value) = (mismatch.path.clone(), json.get(&mismatch.keys())?);
    let wants = |words: &str| mismatch.cause.contains(words);
    let meant = match value {
        Value::Object(server)
            if mismatch.cause == "has no `type`"
                && server.contains_key("url") != server.contains_key("command") =>
        {
            // OpenCode would silently ignore Claude Code's `args` and `env`, so a server with those is not repaired.
            let has_url = server.contains_key("url");
            let kind = if has_url { "remote" } else { "local" };
            return (!server.contains_key("args") && !server.contains_key("env"))
                .then(|| ([path, vec!["type".into()]].concat(), kind.into()));
        }
        Value::String(text) if wants("true or false") => text.parse::<bool>().ok()?.into(),
        Value::String(text) if wants("number") => text.parse::<serde_json::Number>().ok()?.into(),
        Value::String(text) if wants("a list") && path.last()? == "command" => {
            let is_plain = |c: char| c.is_alphanumeric() || " -_./=:@".contains(c);
            let holder = json.get(&mismatch.keys()[..path.len() - 1])?;
            let can_split = text.chars().all(is_plain) && holder.get("args").is_none();
            let words = text.split_whitespace();
            words
                .map(|word| can_split.then_some(word))
                .collect::<Option<Value>>()?
        }
        Value::String(text) if wants("a list") && !text.contains(',') => json!([text]),
        Value::Number(_) | Value::Bool(_) if path.iter().nth_back(1)? == "environment" => {
            value.to_string().into()
        }
        _ => return None,
    };
    Some((path, meant))
}

/// Removes `agent.paths`, unless it is an object. In that case it is a real agent called "paths".
fn without_agent_paths(json: Json, repairs: &mut Vec<Problem>) -> Result<Json, Problem> {
    if json.get(&["agent", "paths"]).is_none_or(Value::is_object) {
        return Ok(json);
    }
    let remedy =
        "removed it: OpenCode reads agents from .opencode/agents, which the opencode profile fills";
    let line = json.line_of(&["agent", "paths"]);
    repairs.push(Problem::new(line, "`agent.paths` stops OpenCode", remedy));
    let without = json.remove(&["agent", "paths"])?;
    let is_empty = without.get(&["agent"]) == Some(&json!({}));
    Ok(Some(without.remove(&["agent"])?)
        .filter(|bare| is_empty && bare.comments.len() == json.comments.len())
        .unwrap_or(without))
}

/// Reports each `{file:PATH}` whose file is missing. It is only a warning, since another checkout may have the file.
pub fn missing_files(json: &Json, file: &ConfigFile) -> Vec<Problem> {
    let missing = |(at, opener): (usize, &str)| {
        let path = json.text[at + opener.len()..].split_once('}')?.0;
        (!within(&json.comments, at) && !path.contains('{') && !(file.exists)(path)).then(|| {
            let cause =
                format!("{{file:{path}}} names a file that does not exist, which stops OpenCode");
            Problem::new(json.line_at(at), cause, "correct the path, or add the file")
        })
    };
    let openers = json.text.match_indices("{file:");
    openers.filter_map(missing).take(MAX_REPAIRS).collect()
}

/// Finds a prompt that names a missing file of the project. Unlike a file with a secret, every checkout needs it.
fn missing_prompt(json: &Json, file: &ConfigFile) -> Option<Problem> {
    [("agent", "prompt"), ("command", "template")]
        .into_iter()
        .find_map(|(table, key)| {
            members(&json.value[table]).find_map(|(name, entry)| {
                let path = entry[key]
                    .as_str()?
                    .strip_prefix("{file:")?
                    .strip_suffix('}')?;
                let is_missing = !path.starts_with(['~', '/'])
                    && !path.contains(['{', '}'])
                    && !(file.exists)(path);
                let cause = format!(
                    "{{file:{path}}} names a file that does not exist, which stops OpenCode"
                );
                is_missing.then(|| {
                    Problem::new(
                        json.line_of(&[table, name, key]),
                        cause,
                        "correct the path, or add the file",
                    )
                })
            })
        })
}

/// Reports each `${NAME}` in a server's address, headers or environment, where OpenCode leaves it as plain text.
fn unfilled_variables(json: &Json) -> Vec<Problem> {
    let unfilled = |(name, server): (&String, &Value)| {
        let values = members(&server["headers"]).chain(members(&server["environment"]));
        let mut texts = values
            .map(|(_, value)| value)
            .chain([&server["url"]])
            .filter_map(Value::as_str);
        let variable = texts.find_map(|text| {
            variables(text)
                .into_iter()
                .find(|it| !it.spelled.starts_with("${env:"))
        })?;
        Some(Problem::new(
            json.line_of(&["mcp", name]),
            format!(
                "OpenCode does not fill in ${{{}}}, and passes it to the server \"{name}\" as plain text",
                variable.name
            ),
            format!("write it as {{env:{}}}", variable.name),
        ))
    };
    members(&json.value["mcp"])
        .filter_map(unfilled)
        .take(MAX_REPAIRS)
        .collect()
}

/// OpenCode takes a faulty server that has `enabled` for a plain on/off switch, and starts without that server.
fn dropped_servers(json: &Json) -> Vec<Problem> {
    let dropped = |(name, server): (&String, &Value)| {
        let schema = match server["type"].as_str()? {
            "remote" => "McpRemoteConfig",
            _ => "McpLocalConfig",
        };
        let mismatch = SCHEMAS.check(schema, server)?.describe();
        let cause = format!("OpenCode drops the server \"{name}\": {mismatch}");
        let line = json.line_of(&["mcp", name]);
        Some(Problem::new(
            line,
            cause,
            "correct that key in the server's entry, or remove the server",
        ))
    };
    members(&json.value["mcp"]).filter_map(dropped).collect()
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    let mut text = Text::decode(file.bytes)?;
    let mut repairs = Vec::new();
    if text.encoding != Encoding::Utf8 {
        let fault = "the file is UTF-16, which stops OpenCode";
        repairs.push(Problem::new(1, fault, "converted it to UTF-8"));
        text = text.as_plain_utf8();
    }
    let mut json = without_agent_paths(Json::parse(&text.lf)?, &mut repairs)?;
    while members(&json.value).any(|(key, _)| key != "$schema")
        && let Some(mismatch) = SCHEMAS.check("Config", &json.value)
    {
        let keys = mismatch.keys();
        let cause = format!("{}, which stops OpenCode", mismatch.describe());
        // OpenCode expands variables before it checks the config, and a variable may hold any value.
        let value = json.get(&keys).and_then(Value::as_str);
        if value.is_some_and(|text| text.contains("{env:")) && mismatch.cause.contains("one of") {
            break;
        }
        let line = json.line_of(&keys);
        let Some((path, value)) = meant(&json, &mismatch).filter(|_| repairs.len() < MAX_REPAIRS)
        else {
            return Err(Problem::new(line, cause, "correct or delete it"));
        };
        json = json.set(&path.iter().map(String::as_str).collect::<Vec<_>>(), &value)?;
        let remedy = "corrected its type; the file's servers and permissions now take effect";
        repairs.push(Problem::new(line, cause, remedy));
    }
    if let Some(problem) = missing_prompt(&json, file) {
        return Err(problem);
    }
    let bytes = if repairs.is_empty() {
        file.bytes.to_vec()
    } else {
        text.encode(&json.text)
    };
    Ok(Mended {
        bytes,
        repairs,
        remarks: missing_files(&json, file)
            .into_iter()
            .chain(dropped_servers(&json))
            .chain(unfilled_variables(&json))
            .map(Into::into)
            .collect(),
    })
}
