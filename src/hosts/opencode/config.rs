//! What stops OpenCode in its config, subagents and commands, and the repairs that have one right answer.

use crate::document::json::Json;
use crate::hosts::schema::{Mismatch, Schemas};
use crate::hosts::{ConfigFile, Mended, Rejection};
use crate::model::{Kind, Problem};
use crate::text::front_matter::{Page, Syntax};
use crate::text::{Encoding, Text, line_at, within};
use serde_json::{Value, json};
use std::sync::LazyLock;

const MAX_REPAIRS: usize = 100;

/// `scripts/refresh_schemas.py` rewrites the data from a real OpenCode.
static SCHEMAS: LazyLock<Schemas> = LazyLock::new(|| Schemas::parse(include_str!("schema.json")));

/// OpenCode reads such a file as one more member of its config's `agent` or `command`.
pub fn rejects_entry(kind: Kind, bytes: &[u8]) -> Option<Rejection> {
    let page = Page::parse(bytes);
    if let Some((line, cause)) = page
        .defect()
        .filter(|_| matches!(page.syntax, Syntax::Broken(..) | Syntax::NotUtf8))
    {
        return Some(Rejection::Dropped(Problem::new(
            line,
            cause,
            "correct the front matter",
        )));
    }
    let mut entry = page.fields.clone();
    let (table, body) = if kind == Kind::Subagent {
        ("agent", "prompt")
    } else {
        ("command", "template")
    };
    entry.insert(body.into(), "".into());
    let mut mismatch = SCHEMAS.check("Config", &json!({ table: { "entry": entry } }))?;
    mismatch.path = mismatch.path.into_iter().skip(2).collect();
    let line = page.line_of(mismatch.keys().first()?);
    Some(Rejection::Fatal(Problem::new(
        line,
        mismatch.describe(),
        "correct it, or delete the file to get agentlay's translation",
    )))
}

/// What a value of the wrong type can only have meant, with the path to put it at.
fn meant(json: &Json, mismatch: &Mismatch) -> Option<(Vec<String>, Value)> {
    let (path, value) = (mismatch.path.clone(), json.get(&mismatch.keys())?);
    let wants = |words: &str| mismatch.cause.contains(words);
    let meant = match value {
        Value::Object(server)
            if mismatch.cause == "has no `type`"
                && server.contains_key("url") != server.contains_key("command") =>
        {
            // Claude Code's `args` and `env` would be dropped in silence.
            let kind = if server.contains_key("url") {
                "remote"
            } else {
                "local"
            };
            return (!server.contains_key("args") && !server.contains_key("env"))
                .then(|| ([path, vec!["type".into()]].concat(), kind.into()));
        }
        Value::String(text) if wants("true or false") => text.parse::<bool>().ok()?.into(),
        Value::String(text) if wants("number") => text.parse::<serde_json::Number>().ok()?.into(),
        Value::String(text) if wants("a list") && path.last()? == "command" => {
            let is_plain = text
                .chars()
                .all(|c| c.is_alphanumeric() || " -_./=:@".contains(c));
            let has_args = json
                .get(&mismatch.keys()[..path.len() - 1])?
                .get("args")
                .is_some();
            text.split_whitespace()
                .map(|word| (is_plain && !has_args).then_some(word))
                .collect::<Option<Vec<_>>>()?
                .into()
        }
        Value::String(text) if wants("a list") && !text.contains(',') => json!([text]),
        Value::Number(_) | Value::Bool(_)
            if path
                .iter()
                .rev()
                .nth(1)
                .is_some_and(|key| key == "environment") =>
        {
            value.to_string().into()
        }
        _ => return None,
    };
    Some((path, meant))
}

/// An agent may really be called "paths", but then it is an object.
fn without_agent_paths(json: Json, repairs: &mut Vec<Problem>) -> Result<Json, Problem> {
    if json.get(&["agent", "paths"]).is_none_or(Value::is_object) {
        return Ok(json);
    }
    let remedy =
        "removed it: OpenCode reads agents from .opencode/agents, which the opencode profile fills";
    repairs.push(Problem::new(
        json.line_of(&["agent", "paths"]),
        "`agent.paths` stops OpenCode",
        remedy,
    ));
    let without = json.remove(&["agent", "paths"])?;
    let is_empty = without.get(&["agent"]) == Some(&json!({}));
    Ok(Some(without.remove(&["agent"])?)
        .filter(|bare| is_empty && bare.comments.len() == json.comments.len())
        .unwrap_or(without))
}

/// Each `{file:PATH}` that leads nowhere. It is only a warning, since another checkout may have the file.
fn missing_files(json: &Json, file: &ConfigFile) -> Vec<Problem> {
    let missing = |(at, opener): (usize, &str)| {
        let path = json.text[at + opener.len()..].split_once('}')?.0;
        (!within(&json.comments, at) && !path.contains('{') && !(file.exists)(path)).then(|| {
            let cause =
                format!("{{file:{path}}} names a file that does not exist, which stops OpenCode");
            Problem::new(
                line_at(&json.text, at),
                cause,
                "correct the path, or add the file",
            )
        })
    };
    json.text
        .match_indices("{file:")
        .filter_map(missing)
        .take(MAX_REPAIRS)
        .collect()
}

/// A faulty server that has `enabled` passes for a mere switch, so OpenCode starts without it.
fn dropped_servers(json: &Json) -> Vec<Problem> {
    let dropped = |(name, server): (&String, &Value)| {
        let schema = match server["type"].as_str()? {
            "remote" => "McpRemoteConfig",
            _ => "McpLocalConfig",
        };
        let cause = format!(
            "OpenCode drops the server \"{name}\": {}",
            SCHEMAS.check(schema, server)?.describe()
        );
        Some(Problem::new(
            json.line_of(&["mcp", name]),
            cause,
            "correct that",
        ))
    };
    json.value["mcp"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(dropped)
        .collect()
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    let mut text = Text::decode(file.bytes)?;
    let mut repairs = Vec::new();
    if text.encoding != Encoding::Utf8 {
        repairs.push(Problem::new(
            1,
            "the file is UTF-16, which stops OpenCode",
            "converted it to UTF-8",
        ));
        text = text.as_plain_utf8();
    }
    let mut json = without_agent_paths(Json::parse(&text.lf)?, &mut repairs)?;
    let is_bare = |json: &Json| {
        json.value
            .as_object()
            .is_some_and(|keys| keys.keys().all(|key| key == "$schema"))
    };
    while let Some(mismatch) = (!is_bare(&json))
        .then(|| SCHEMAS.check("Config", &json.value))
        .flatten()
    {
        let keys = mismatch.keys();
        let cause = format!("{}, which stops OpenCode", mismatch.describe());
        // A variable is filled in before the check, and may hold anything.
        if json
            .get(&keys)
            .and_then(Value::as_str)
            .is_some_and(|text| text.contains("{env:"))
            && mismatch.cause.contains("one of")
        {
            break;
        }
        let line = json.line_of(&keys);
        let Some((path, value)) = meant(&json, &mismatch).filter(|_| repairs.len() < MAX_REPAIRS)
        else {
            return Err(Problem::new(line, cause, "correct or delete it"));
        };
        json = json.set(&path.iter().map(String::as_str).collect::<Vec<_>>(), &value)?;
        repairs.push(Problem::new(
            line,
            cause,
            "corrected its type; the file's servers and permissions now take effect",
        ));
    }
    let bytes = if repairs.is_empty() {
        file.bytes.to_vec()
    } else {
        text.encode(&json.text)
    };
    Ok(Mended {
        bytes,
        repairs,
        remarks: [missing_files(&json, file), dropped_servers(&json)].concat(),
    })
}
