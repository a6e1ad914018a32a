//! What stops Gemini CLI in its settings, and what makes it drop a subagent or a command.

use super::TOOLS;
use crate::document::json::Json;
use crate::document::toml;
use crate::hosts::schema::Schemas;
use crate::hosts::{ConfigFile, Mended};
use crate::model::Problem;
use crate::text::front_matter::Page;
use crate::text::{Encoding, Text, line_at};
use serde_json::Value;
use std::sync::LazyLock;

/// `scripts/refresh_schemas.py` rewrites the data from a real Gemini CLI.
static SETTINGS: LazyLock<Schemas> = LazyLock::new(|| Schemas::parse(include_str!("schema.json")));
const AGENT: &str = r#"{"Agent": {"required": ["name", "description"], "properties": {
    "kind": {"enum": ["local"]}, "name": {"type": "string"}, "description": {"type": "string"},
    "display_name": {"type": "string"}, "tools": {"type": "array", "items": {"type": "string"}},
    "mcp_servers": {"type": "object", "additionalProperties": {"type": "object"}}, "model": {"type": "string"},
    "temperature": {"type": "number"}, "max_turns": {"type": "integer", "minimum": 1},
    "timeout_mins": {"type": "integer", "minimum": 1}}}}"#;
const AGENT_KEYS: &[&str] = &[
    "kind",
    "name",
    "description",
    "display_name",
    "tools",
    "mcp_servers",
    "model",
    "temperature",
    "max_turns",
    "timeout_mins",
];
/// The tools that no ability stands for, and the starts of the names of whole families.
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

pub fn check_agent(file: &ConfigFile) -> Result<(), Problem> {
    let page = Page::parse(file.bytes);
    let problem = |key: &str, cause: String| {
        Err(Problem::new(
            page.line_of(key),
            cause,
            "correct or delete that",
        ))
    };
    let is_remote = page.string("kind").as_deref() == Some("remote")
        || page.fields.keys().any(|key| key.starts_with("agent_card"));
    // A list in the front matter holds remote agents.
    if file.name.starts_with('_') || is_remote || file.bytes.starts_with(b"---\n- ") {
        return Ok(());
    }
    if let Some((line, cause)) = page.defect() {
        return Err(Problem::new(
            line,
            cause,
            "start the file with front matter that has `name` and `description`",
        ));
    }
    if let Some(mismatch) = Schemas::parse(AGENT).check("Agent", &page.fields.clone().into()) {
        return problem(mismatch.keys().first().unwrap_or(&""), mismatch.describe());
    }
    let is_tool = |name: &String| {
        TOOLS.iter().any(|(_, known)| known == name)
            || OTHER_TOOLS.contains(&name.as_str())
            || TOOL_FAMILIES.iter().any(|start| {
                name.strip_prefix(start)
                    .is_some_and(|rest| !rest.starts_with('_'))
            })
    };
    let is_slug = |name: String| {
        name.chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c))
    };
    match (
        page.fields
            .keys()
            .find(|key| !AGENT_KEYS.contains(&key.as_str())),
        page.list("tools")
            .unwrap_or_default()
            .iter()
            .find(|name| !is_tool(name)),
    ) {
        (Some(key), _) => problem(key, format!("`{key}` is no key of a Gemini subagent")),
        (_, Some(tool)) => problem("tools", format!("\"{tool}\" is no tool of Gemini's")),
        _ if !page.string("name").is_some_and(is_slug) => problem(
            "name",
            "`name` is not lower-case letters, digits, `-` and `_`".into(),
        ),
        _ if page.string("description").is_none() => {
            problem("description", "`description` is empty".into())
        }
        _ => Ok(()),
    }
}

pub fn check_command(bytes: &[u8]) -> Result<(), Problem> {
    let data = toml::parse(&Text::decode(bytes)?.lf)?;
    match (
        data["prompt"].is_string(),
        data.get("description").is_none_or(Value::is_string),
    ) {
        (false, _) => Err(Problem::new(1, "it has no `prompt` string", "add one")),
        (_, false) => Err(Problem::new(
            1,
            "`description` is not a string",
            "put it in quotes",
        )),
        _ => Ok(()),
    }
}

/// Gemini reads a number or a switch from a string, once its variables are filled in.
fn is_coerced(value: Option<&Value>, cause: &str) -> bool {
    value.and_then(Value::as_str).is_some_and(|text| {
        text.contains('$')
            || cause.contains("number") && text.trim().parse::<f64>().is_ok()
            || cause.contains("true or false") && text.to_lowercase().parse::<bool>().is_ok()
    })
}

/// A setting of the wrong type, which Gemini warns of at each start.
fn remarks(json: &Json) -> Vec<Problem> {
    let mismatch = SETTINGS
        .check("Config", &json.value)
        .filter(|found| !is_coerced(json.get(&found.keys()), &found.cause));
    Vec::from_iter(mismatch.map(|found| {
        Problem::new(
            json.line_of(&found.keys()),
            format!("{}, so Gemini CLI cannot use it", found.describe()),
            "correct or delete it",
        )
    }))
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    let text = Text::decode(file.bytes)?;
    let json = Json::parse(&text.lf)?;
    if json
        .get(&["context", "fileName"])
        .is_some_and(|names| file_names(names).is_none())
    {
        let line = json.line_of(&["context", "fileName"]);
        return Err(Problem::new(
            line,
            "`context.fileName` is not a name or a list of names, which stops Gemini CLI",
            "correct or delete it",
        ));
    }
    let is_names = |names: &Value| file_names(names).is_some();
    if !json
        .get(&["tools", "exclude"])
        .is_none_or(|names| names.is_null() || is_names(names))
    {
        return Err(Problem::new(
            json.line_of(&["tools", "exclude"]),
            "`tools.exclude` is not a list of names, which stops Gemini CLI",
            "correct or delete it",
        ));
    }
    let effect = if ["hooks", "tools", "mcpServers"]
        .iter()
        .any(|key| json.get(&[key]).is_some())
    {
        "; the file's hooks, servers and tool permissions now take effect"
    } else {
        ""
    };
    let repair = |line, fault: &str| {
        Problem::new(
            line,
            format!("{fault} stops Gemini CLI"),
            format!("removed it{effect}"),
        )
    };
    let mut repairs: Vec<_> = json
        .trailing_commas
        .iter()
        .map(|at| repair(line_at(&json.text, *at), "a trailing comma"))
        .collect();
    if text.bom || text.encoding != Encoding::Utf8 {
        repairs.insert(0, repair(1, "a byte order mark or UTF-16"));
    }
    if repairs.is_empty() {
        return Ok(Mended {
            remarks: remarks(&json),
            ..file.unchanged()
        });
    }
    Ok(Mended {
        bytes: text
            .as_plain_utf8()
            .encode(&json.without_trailing_commas()?.text),
        repairs,
        remarks: remarks(&json),
    })
}

pub fn file_names(setting: &Value) -> Option<Vec<&str>> {
    setting
        .as_array()
        .map_or(std::slice::from_ref(setting), Vec::as_slice)
        .iter()
        .map(Value::as_str)
        .collect()
}
