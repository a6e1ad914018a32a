//! The faults in its settings that stop Gemini CLI, and those that make it drop a subagent or a command.

use super::TOOLS;
use crate::document::json::{self, Json};
use crate::document::toml;
use crate::hosts::hooks::{Moment, NEUTRAL_EVENTS};
use crate::hosts::schema::Schemas;
use crate::hosts::strict_json::MAX_FINDINGS;
use crate::hosts::verdict::respelled;
use crate::hosts::{ConfigFile, Mended, reading};
use crate::model::Problem;
use crate::text::front_matter::Page;
use crate::text::{Encoding, Text};
use serde_json::Value;
use std::sync::LazyLock;

/// `scripts/refresh_schemas.py` regenerates this schema from a real Gemini CLI.
pub static SETTINGS: LazyLock<Schemas> =
    LazyLock::new(|| Schemas::parse(include_str!("schema.json")));
const AGENT: &str = r#"{"Agent": {"required": ["name", "description"], "properties": {
    "kind": {"enum": ["local"]}, "name": {"type": "string"}, "description": {"type": "string"},
    "display_name": {"type": "string"}, "tools": {"type": "array", "items": {"type": "string"}},
    "mcp_servers": {"type": "object", "additionalProperties": {"type": "object"}}, "model": {"type": "string"},
    "temperature": {"type": "number"}, "max_turns": {"type": "integer", "minimum": 1},
    "timeout_mins": {"type": "integer", "minimum": 1}}}}"#;

/// The tools that have no matching `Ability`. `TOOL_FAMILIES` has the name prefixes of whole groups of tools.
const OTHER_TOOLS: &[&str] = &[
    "*",
    "complete_task",
    "enter_plan_mode",
    "exit_plan_mode",
    "get_internal_docs",
    "invoke_agent",
    "list_mcp_resources",
    "read_many_files",
    "read_mcp_resource",
    "search_file_content",
    "update_topic",
];
const TOOL_FAMILIES: &[&str] = &["discovered_tool_", "mcp_", "tracker_"];

pub fn is_tool(name: &str) -> bool {
    TOOLS.iter().any(|(_, known)| *known == name)
        || OTHER_TOOLS.contains(&name)
        || TOOL_FAMILIES.iter().any(|start| {
            name.strip_prefix(start)
                .is_some_and(|rest| !rest.starts_with('_'))
        })
}

pub fn check_agent(file: &ConfigFile) -> Result<(), Problem> {
    let page = Page::parse(file.bytes);
    let problem = |key: &str, cause: String| {
        let line = page.line_of(key);
        Err(Problem::new(line, cause, "correct or delete that"))
    };
    let is_remote = page.string("kind").as_deref() == Some("remote")
        || page.fields.keys().any(|key| key.starts_with("agent_card"));
    // Front matter that is a YAML list defines remote agents.
    if file.name().starts_with('_') || is_remote || file.bytes.starts_with(b"---\n- ") {
        return Ok(());
    }
    if let Some((line, cause)) = page.defect() {
        return Err(Problem::new(line, cause, reading::ADD_FRONT_MATTER));
    }
    let schemas = Schemas::parse(AGENT);
    if let Some(mismatch) = schemas.check("Agent", &page.fields.clone().into()) {
        return problem(mismatch.keys().first().unwrap_or(&""), mismatch.describe());
    }
    let is_slug = |name: String| {
        name.chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
    };
    if let Some(key) = page.fields.keys().find(|key| !schemas.names("Agent", key)) {
        return problem(key, format!("`{key}` is not a key of a Gemini subagent"));
    }
    let tools = page.list("tools").unwrap_or_default();
    if let Some(tool) = tools.iter().find(|name| !is_tool(name)) {
        return problem("tools", format!("\"{tool}\" is not a Gemini CLI tool"));
    }
    if !page.string("name").is_some_and(is_slug) {
        let cause = "`name` is not lower-case letters, digits, `-` and `_`";
        return problem("name", cause.into());
    }
    match page.string("description") {
        Some(_) => Ok(()),
        None => problem("description", "`description` is empty".into()),
    }
}

pub fn check_command(bytes: &[u8]) -> Result<(), Problem> {
    let data = toml::parse(&Text::decode(bytes)?.lf)?;
    if !data["prompt"].is_string() {
        return Err(Problem::new(1, "it has no `prompt` string", "add one"));
    }
    if !data.get("description").is_none_or(Value::is_string) {
        let cause = "`description` is not a string";
        return Err(Problem::new(1, cause, "put it in quotes"));
    }
    Ok(())
}

/// Gemini expands the variables in a string, and then converts it to a number or a boolean where it needs one.
fn is_coerced(value: Option<&Value>, cause: &str) -> bool {
    value.and_then(Value::as_str).is_some_and(|text| {
        text.contains('$')
            || cause.contains("number") && text.trim().parse::<f64>().is_ok()
            || cause.contains("true or false") && text.to_lowercase().parse::<bool>().is_ok()
    })
}

/// A setting of the wrong type, which Gemini warns of at each start.
fn remark(json: &Json) -> Option<Problem> {
    let found = SETTINGS.check("Config", &json.value)?;
    let (keys, fix) = (found.keys(), "correct or delete it");
    let cause = format!("{}, so Gemini CLI cannot use it", found.describe());
    (!is_coerced(json.get(&keys), &found.cause))
        .then(|| Problem::new(json.line_of(&keys), cause, fix))
}

/// Reports each hook event that Gemini CLI does not have, such as one of Claude Code's.
fn unknown_events(json: &Json) -> Vec<Problem> {
    let events =
        &SETTINGS.get("Config").unwrap_or(&Value::Null)["properties"]["hooks"]["properties"];
    let unknown = |(event, groups): (&String, &Value)| {
        if events.get(event).is_some() || !json::items(groups).iter().any(Value::is_object) {
            return None;
        }
        let meant = match Moment::named(event, NEUTRAL_EVENTS) {
            Some(moment) => Some(super::hooks::EVENTS[moment as usize]),
            None => respelled(
                event,
                json::members(events).map(|(known, _)| known.as_str()),
            ),
        };
        Some(Problem::new(
            json.line_of(&["hooks", event]),
            format!("Gemini CLI has no hook event \"{event}\", so these hooks never run"),
            meant.map_or("correct or delete it".into(), |meant| {
                format!("use \"{meant}\"")
            }),
        ))
    };
    json::members(&json.value["hooks"])
        .filter_map(unknown)
        .take(MAX_FINDINGS)
        .collect()
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    let text = Text::decode(file.bytes)?;
    let json = Json::parse(&text.lf)?;
    let is_names = |names: &Value| file_names(names).is_some();
    let refuse = |keys: [&str; 2], wanted: &str| {
        let (line, name) = (json.line_of(&keys), keys.join("."));
        let cause = format!("`{name}` is not {wanted}, which stops Gemini CLI");
        Err(Problem::new(line, cause, "correct or delete it"))
    };
    if !json.get(&["context", "fileName"]).is_none_or(is_names) {
        return refuse(["context", "fileName"], "a name or a list of names");
    }
    let excluded = &json.value["tools"]["exclude"];
    if !excluded.is_null() && !is_names(excluded) {
        return refuse(["tools", "exclude"], "a list of names");
    }
    let has = |key| json.get(&[key]).is_some();
    let effect = if has("hooks") || has("tools") || has("mcpServers") {
        "; the file's hooks, servers and tool permissions now take effect"
    } else {
        ""
    };
    let repair = |line, fault: &str| {
        let cause = format!("{fault} stops Gemini CLI");
        Problem::new(line, cause, format!("removed it{effect}"))
    };
    let commas = json.trailing_commas.iter();
    let mut repairs =
        Vec::from_iter(commas.map(|at| repair(json.line_at(*at), "a trailing comma")));
    if text.bom || text.encoding != Encoding::Utf8 {
        repairs.insert(0, repair(1, "a byte order mark or UTF-16"));
    }
    let mut mended = file.unchanged();
    if !repairs.is_empty() {
        let without_commas = json.without_trailing_commas()?;
        mended.bytes = text.as_plain_utf8().encode(&without_commas.text);
    }
    mended.repairs = repairs;
    mended.remarks.extend(
        remark(&json)
            .into_iter()
            .chain(unknown_events(&json))
            .map(Into::into),
    );
    Ok(mended)
}

pub fn file_names(setting: &Value) -> Option<Vec<&str>> {
    let names = json::one_or_many(setting).iter();
    names.map(Value::as_str).collect()
}
