//! Checking and repairing Copilot CLI's settings, hook files, servers and agents.

use super::Copilot;
use crate::document::json::{Json, items, members};
use crate::hosts::hooks::project_script;
use crate::hosts::schema::Schemas;
use crate::hosts::strict_json::{Demands, Fault, MAX_FINDINGS};
use crate::hosts::verdict::{mistyped, respelled};
use crate::hosts::{ConfigFile, Mended, Remark, server_files, skills};
use crate::model::Problem;
use crate::text::front_matter::Page;
use serde_json::{Value, json};
use std::sync::LazyLock;

/// Copilot CLI publishes no schema, so each type in this one was tested against the real program.
pub static SCHEMAS: LazyLock<Schemas> =
    LazyLock::new(|| Schemas::parse(include_str!("schema.json")));

const EVENTS: [&str; 15] = [
    "agentStop",
    "errorOccurred",
    "notification",
    "permissionRequest",
    "postToolUse",
    "postToolUseFailure",
    "preCompact",
    "preMcpToolCall",
    "preToolUse",
    "sessionEnd",
    "sessionStart",
    "subagentStart",
    "subagentStop",
    "userPromptSubmitted",
    "userPromptTransformed",
];
/// Copilot CLI also accepts Claude Code's event names. Only these differ by more than the capital first letter.
const CLAUDE_EVENTS: [(&str, &str); 2] = [
    ("Stop", "agentStop"),
    ("UserPromptSubmit", "userPromptSubmitted"),
];
const COMMAND_KEYS: [&str; 4] = ["bash", "powershell", "command", "exec"];
const HOST: &str = "Copilot CLI";

fn is_event(name: &str) -> bool {
    let is_capitalised = |event: &&str| {
        let has_one = !event.starts_with("user") && *event != "agentStop";
        has_one && name.strip_prefix(&event[..1].to_uppercase()) == Some(&event[1..])
    };
    EVENTS.contains(&name)
        || EVENTS.iter().any(is_capitalised)
        || CLAUDE_EVENTS.iter().any(|(event, _)| *event == name)
}

/// The first fault of one hook. A group in Claude Code's form has its hooks one level down.
fn handler_fault(data: &Value, path: &[&str], handler: &Value) -> Option<Fault> {
    if let Some(inner) = handler["hooks"].as_array() {
        return inner.iter().enumerate().find_map(|(index, handler)| {
            handler_fault(
                data,
                &[path, &["hooks", &index.to_string()]].concat(),
                handler,
            )
        });
    }
    if let Some(mismatch) = SCHEMAS.check("Handler", handler) {
        return Some(Fault::of(&mismatch.under(path), data));
    }
    let is_a_command = handler.get("type").is_none_or(|kind| kind == "command");
    (is_a_command && !COMMAND_KEYS.iter().any(|key| handler.get(key).is_some())).then(|| {
        Fault::new(
            path,
            "this hook has no `bash`, `powershell`, `command` or `exec`",
            "put its command under `bash`",
        )
    })
}

fn handlers(data: &Value) -> impl Iterator<Item = (&str, String, &Value)> {
    let events = members(&data["hooks"]).filter(|(event, _)| is_event(event));
    events.flat_map(|(event, list)| {
        items(list)
            .iter()
            .enumerate()
            .map(move |(index, handler)| (event.as_str(), index.to_string(), handler))
    })
}

fn fault(schema: &str, data: &Value) -> Option<Fault> {
    if let Some(mismatch) = SCHEMAS.check(schema, data) {
        let fault = Fault::of(&mismatch, data);
        return Some(Fault {
            meant: (fault.path == ["version"] && data["version"] == "1")
                .then(|| 1.into())
                .or(fault.meant),
            ..fault
        });
    }
    let (event, value) =
        members(&data["hooks"]).find(|(event, list)| is_event(event) && !list.is_array())?;
    let fault = Fault::new(
        &["hooks", event],
        format!("`hooks.{event}` is not a list"),
        "put its hooks in a list",
    );
    Some(Fault {
        meant: value.is_object().then(|| json!([value])),
        ..fault
    })
}

/// Returns why a hook has no effect even though it loads.
fn idle_handler(file: &ConfigFile, path: [&str; 3], handler: &Value) -> Option<Fault> {
    let at = |key, cause: String, fix: &str| Fault::new(&[&path[..], &[key]].concat(), cause, fix);
    if let Some(matcher) = handler["matcher"]
        .as_str()
        .filter(|_| path[1].starts_with(char::is_lowercase) && handler.get("hooks").is_none())
    {
        if matcher.starts_with('*')
            || matcher.contains("(*") && !matcher.contains("\\(*")
            || matcher.matches('(').count() != matcher.matches(')').count()
        {
            return Some(at(
                "matcher",
                format!("the matcher \"{matcher}\" is not a valid regular expression"),
                "correct it, or delete it to match every tool",
            ));
        }
        if path[1].contains("ToolUse")
            && matcher
                .split('|')
                .all(|name| ["Bash", "Read", "Edit", "Write", "Grep", "Glob"].contains(&name))
        {
            return Some(at(
                "matcher",
                format!("no tool is called \"{matcher}\" under this event"),
                "use Copilot's tool names, such as `bash`, `view`, `edit` and `create`",
            ));
        }
    }
    let key = ["bash", "command"]
        .into_iter()
        .find(|key| handler[key].is_string())?;
    let script = project_script(handler[key].as_str()?)?;
    let root = "../".repeat(file.path.matches('/').count());
    let folder = handler["cwd"].as_str().unwrap_or(".");
    let is_missing =
        !folder.starts_with(['/', '$', '~']) && !(file.exists)(&format!("{root}{folder}/{script}"));
    is_missing.then(|| {
        at(
            key,
            format!("the script {script} does not exist"),
            "correct the path, or delete the hook",
        )
    })
}

fn hook_remarks(json: &Json, file: &ConfigFile) -> Vec<Remark> {
    let data = &json.value;
    let unknown = members(&data["hooks"])
        .filter(|(event, list)| !is_event(event) && !items(list).is_empty())
        .map(|(event, _)| {
            let of_claude = CLAUDE_EVENTS
                .iter()
                .find(|(other, _)| other.eq_ignore_ascii_case(event))
                .map(|(_, own)| *own);
            let meant = of_claude
                .or_else(|| respelled(event, EVENTS))
                .or_else(|| mistyped(event, EVENTS));
            let fix = meant.map_or(
                "use one of its events, such as `preToolUse` or `agentStop`".into(),
                |meant| format!("write it as `{meant}`"),
            );
            let is_safe = meant.is_some_and(|meant| data["hooks"].get(meant).is_none());
            let remark = Remark::new(
                json.line_of(&["hooks", event]),
                format!("{HOST} has no event \"{event}\", so it skips these hooks"),
                fix,
            );
            remark.mended_by(
                json.key_range(&["hooks", event]).filter(|_| is_safe),
                Value::from(meant).to_string(),
            )
        });
    let faulty = handlers(data).filter_map(|(event, index, handler)| {
        let path = ["hooks", event, &index];
        let fault =
            handler_fault(data, &path, handler).or_else(|| idle_handler(file, path, handler))?;
        Some(fault.into_remark(json, "so this hook does not work in Copilot CLI"))
    });
    unknown.chain(faulty).take(MAX_FINDINGS).collect()
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    let remarks = &|json: &Json| hook_remarks(json, file);
    if file.path.starts_with(".github/hooks/") {
        return Demands {
            host: HOST,
            takes_a_bom: false,
            fault: &|data| fault("HookFile", data),
            remarks,
        }
        .mend(file);
    }
    if file.path.ends_with("mcp.json") {
        return server_files::mend(&Copilot, file, true);
    }
    // In a settings file, one faulty hook makes Copilot CLI ignore the whole file.
    let any_handler = |data: &Value| {
        handlers(data).find_map(|(event, index, handler)| {
            handler_fault(data, &["hooks", event, &index], handler)
        })
    };
    Demands {
        host: HOST,
        takes_a_bom: false,
        fault: &|data| fault("Settings", data).or_else(|| any_handler(data)),
        remarks,
    }
    .mend(file)
}

pub fn rejects_server(entry: &Value) -> Option<String> {
    let is_remote = match entry
        .get("type")
        .map(|kind| kind.as_str().unwrap_or_default())
    {
        None => entry.get("command").is_none() && entry.get("url").is_some(),
        Some("stdio" | "local") => false,
        Some("http" | "streamable-http" | "sse") => true,
        Some(_) => return Some("its `type` is not stdio, local, http or sse".into()),
    };
    let tools = entry
        .get("tools")
        .and_then(|tools| SCHEMAS.check("Names", tools));
    let has_no_address = entry["url"]
        .as_str()
        .is_some_and(|url| is_remote && !url.contains([':', '$']));
    server_files::mistyped_key(entry, is_remote)
        .or(has_no_address.then(|| "its `url` is not an address".into()))
        .or(tools.map(|_| "its `tools` is not a list of names".into()))
}

pub fn rejects_agent(page: &Page) -> Option<Problem> {
    if let Some((line, cause)) = skills::strict_defect(page) {
        return Some(Problem::new(
            line,
            cause,
            "give it valid YAML front matter that has a `description`",
        ));
    }
    let set: Value = page
        .fields
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let mismatch = SCHEMAS.check("Agent", &set)?;
    Some(Problem::new(
        page.line_of(mismatch.keys().first().unwrap_or(&"")),
        mismatch.describe(),
        "correct the front matter",
    ))
}
