//! The hooks that Claude Code skips or never fires, and those for which it ignores a whole settings file.

use super::permissions::{self, is_tool, tool_meant};
use super::settings::SCHEMA;
use crate::document::json::{Json, items, members, strings_in};
use crate::hosts::hooks::{Matcher, project_script};
use crate::hosts::schema::{Mismatch, Schemas};
use crate::hosts::strict_json::{Fault, MAX_FINDINGS, value_at};
use crate::hosts::verdict::{mistyped, respelled};
use crate::hosts::{ConfigFile, Remark};
use crate::model::Root;
use serde_json::{Value, json};
use std::sync::LazyLock;

static SCHEMAS: LazyLock<Schemas> =
    LazyLock::new(|| Schemas::parse_some(SCHEMA, |name| name.starts_with("Hook")));

/// Hooks on these events can block a call. If one is invalid, Claude Code ignores the whole file, not just that hook.
const GUARDING: [&str; 2] = ["PreToolUse", "PermissionRequest"];
const TOOL_EVENTS: [&str; 5] = [
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionDenied",
];

fn events() -> impl Iterator<Item = &'static str> {
    SCHEMAS
        .get("HookEvent")
        .into_iter()
        .flat_map(|schema| strings_in(&schema["enum"]))
}

pub fn is_event(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && events().any(|event| event == name)
}

/// Returns the corrected form of a faulty group, handler or matcher, if only one form can have been meant.
fn meant(value: &Value, mismatch: &Mismatch) -> Option<Value> {
    let mut own = value.as_object().cloned().unwrap_or_default();
    match (mismatch.keys().last().copied(), mismatch.cause.as_str()) {
        (_, "is not a list") if value.is_object() => Some(json!([value])),
        (_, "has no `hooks`") if own.contains_key("command") => {
            let matcher = own
                .shift_remove("matcher")
                .map(|matcher| ("matcher", matcher));
            Some(
                matcher
                    .into_iter()
                    .chain([("hooks", json!([own]))])
                    .collect(),
            )
        }
        (_, "has no `type`") if value["command"].is_string() => Some(
            [("type".to_owned(), "command".into())]
                .into_iter()
                .chain(own)
                .collect::<serde_json::Map<_, _>>()
                .into(),
        ),
        (Some("type"), _) if ["shell", "bash", "Command"].contains(&value.as_str()?) => {
            Some("command".into())
        }
        (Some("matcher"), _) => {
            let names: Vec<&str> = value
                .as_array()?
                .iter()
                .map(Value::as_str)
                .collect::<Option<_>>()?;
            (!names.is_empty()).then(|| names.join("|").into())
        }
        _ => None,
    }
}

/// Returns the faults in the hooks of one event, which are at `hooks.EVENT` in `data`.
fn faults_of(data: &Value, event: &str) -> Vec<Fault> {
    let groups = &data["hooks"][event];
    let found = if groups.is_null() {
        Vec::new()
    } else {
        SCHEMAS.check_all("HookGroups", groups)
    };
    let fault = |mismatch: Mismatch| {
        let mismatch = mismatch.under(&["hooks", event]);
        let mut fault = Fault::of(&mismatch, data);
        let is_a_list_of_handlers =
            mismatch.cause == "is not a list" && mismatch.keys().last() != Some(&"args");
        fault.meant = value_at(data, &mismatch.path)
            .and_then(|value| meant(value, &mismatch))
            .or(fault.meant.filter(|_| !is_a_list_of_handlers));
        if mismatch.cause == "has no `hooks`" || is_a_list_of_handlers {
            fault.fix = r#"write each hook as {"matcher": "TOOL", "hooks": [{"type": "command", "command": "COMMAND"}]}, in a list"#.into();
        }
        fault
    };
    found.into_iter().take(MAX_FINDINGS).map(fault).collect()
}

fn holds_guards(value: &Value) -> bool {
    GUARDING
        .iter()
        .any(|event| !items(&value[event]).is_empty())
}

/// Returns a fault in the hooks that makes Claude Code ignore the whole settings file, which `data` holds.
pub fn fatal_fault(data: &Value) -> Option<Fault> {
    const FIX: &str = "put each list of hooks directly under `hooks`, by the name of its event";
    let hooks = &data["hooks"];
    if items(hooks).iter().any(Value::is_object) || !items(&hooks["hooks"]).is_empty() {
        return Some(Fault::new(
            &["hooks"],
            "`hooks` has hooks that are not under an event name",
            FIX,
        ));
    }
    let at_the_top = members(data).filter(|(key, value)| {
        *key != "hooks"
            && (holds_guards(value) || GUARDING.contains(&key.as_str()) && !items(value).is_empty())
    });
    let too_deep = members(hooks).filter(|(_, value)| holds_guards(value));
    if let Some(path) = at_the_top
        .map(|(key, _)| vec![key.as_str()])
        .chain(too_deep.map(|(key, _)| vec!["hooks", key]))
        .next()
    {
        return Some(Fault::new(
            &path,
            format!(
                "`{}` is the wrong place for hooks that can block calls",
                path.join(".")
            ),
            FIX,
        ));
    }
    GUARDING
        .iter()
        .find_map(|event| faults_of(data, event).into_iter().next())
}

/// Returns the first fault in the hooks of any event. It is for files in which every such fault is fatal.
pub fn any_fault(data: &Value) -> Option<Fault> {
    match &data["hooks"] {
        Value::Null => None,
        Value::Object(events) => events
            .keys()
            .filter(|event| is_event(event))
            .find_map(|event| faults_of(data, event).into_iter().next()),
        _ => Some(Fault::new(
            &["hooks"],
            "`hooks` is not a map",
            "put each list of hooks under the name of its event",
        )),
    }
}

/// Why a matcher of a tool event matches no tool, and the matcher that was meant.
fn why_unmatched(text: &str) -> Option<(&'static str, Option<String>)> {
    const ONLY_NAMES: &str = "a matcher is compared only with the tool's name; a rule such as `Bash(git *)` belongs in the hook's `if`";
    let is_balanced =
        |[open, close]: [char; 2]| text.matches(open).count() == text.matches(close).count();
    match Matcher::parse(text) {
        // agentlay cannot parse every JavaScript regular expression, so it reports only obvious mistakes.
        Err(_) if !is_balanced(['(', ')']) || !is_balanced(['[', ']']) || text.starts_with('*') => {
            Some(("it is not a valid regular expression", None))
        }
        Err(_) if ["(*", "|*", "**"].iter().any(|glob| text.contains(glob)) => {
            Some((ONLY_NAMES, None))
        }
        Ok(Matcher::Names(names)) => {
            let is_named = |name: &String| {
                name.is_empty()
                    || is_tool(name)
                        && name
                            .strip_prefix("mcp__")
                            .is_none_or(|rest| rest.contains("__"))
            };
            let meant = |name: &String| {
                if name.starts_with("mcp__") {
                    Some(format!("{name}__.*"))
                } else {
                    tool_meant(name).map(str::to_owned)
                }
            };
            let meant = Vec::from_iter(names.iter().filter_map(meant));
            (!names.iter().any(is_named) && !meant.is_empty())
                .then(|| ("no tool has that name", Some(meant.join("|"))))
        }
        Ok(matcher)
            if !text.contains("mcp") && !permissions::tools().any(|tool| matcher.matches(tool)) =>
        {
            Some((ONLY_NAMES, None))
        }
        _ => None,
    }
}

fn group_remarks(
    json: &Json,
    file: &ConfigFile,
    event: &str,
    index: &str,
    group: &Value,
) -> Vec<Remark> {
    let is_for_tools = TOOL_EVENTS.contains(&event);
    let mut faults = Vec::new();
    if let Some(text) = group["matcher"].as_str().filter(|_| is_for_tools)
        && let Some((cause, meant)) = why_unmatched(text)
    {
        let fix = meant
            .as_ref()
            .map_or("correct the matcher".into(), |meant| {
                format!("write it as \"{meant}\"")
            });
        let fault = Fault::new(
            &["hooks", event, index, "matcher"],
            format!("the matcher \"{text}\" matches nothing ({cause})"),
            fix,
        );
        faults.push((
            Fault {
                meant: meant.map(Value::from),
                ..fault
            },
            "so Claude Code never runs its hooks",
        ));
    }
    for (place, handler) in items(&group["hooks"]).iter().enumerate().take(MAX_FINDINGS) {
        let at = |key, cause: String, fix| {
            Fault::new(
                &["hooks", event, index, "hooks", &place.to_string(), key],
                cause,
                fix,
            )
        };
        match handler["if"].as_str().filter(|rule| !rule.is_empty()) {
            Some(_) if !is_for_tools => faults.push((
                at(
                    "if",
                    format!("`if` is for tool events, and this is {event}"),
                    "delete the `if`",
                ),
                "so Claude Code never runs this hook",
            )),
            Some(rule) if rule.contains('(') != rule.ends_with(')') => faults.push((
                at(
                    "if",
                    "this `if` is not a single rule".into(),
                    "write one rule, such as `Bash(git *)`",
                ),
                "so Claude Code never runs this hook",
            )),
            _ => {}
        }
        let script = handler["command"]
            .as_str()
            .filter(|_| file.root == Root::Project)
            .and_then(project_script);
        if let Some(script) = script.filter(|script| !(file.exists)(&format!("../{script}"))) {
            faults.push((
                at(
                    "command",
                    format!("the script {script} does not exist"),
                    "correct the path, or delete the hook",
                ),
                "so this hook fails, and Claude Code goes on without it",
            ));
        }
    }
    faults
        .into_iter()
        .map(|(fault, effect)| fault.into_remark(json, effect))
        .collect()
}

pub fn remarks(json: &Json, file: &ConfigFile) -> Vec<Remark> {
    let hooks = &json.value["hooks"];
    if !hooks.is_object() {
        return Vec::from_iter(
            any_fault(&json.value)
                .filter(|_| *hooks != json!([]))
                .map(|fault| fault.into_remark(json, "so Claude Code ignores it")),
        );
    }
    let mut remarks = Vec::new();
    for (event, groups) in members(hooks).take(MAX_FINDINGS) {
        if is_event(event) {
            remarks.extend(
                faults_of(&json.value, event)
                    .into_iter()
                    .map(|fault| fault.into_remark(json, "so Claude Code skips that hook")),
            );
            for (index, group) in items(groups)
                .iter()
                .enumerate()
                .take(MAX_FINDINGS.saturating_sub(remarks.len()))
            {
                remarks.extend(group_remarks(json, file, event, &index.to_string(), group));
            }
        } else if !event.starts_with(['_', '$', '/']) && *groups != json!([]) {
            let meant = respelled(event, events()).or_else(|| mistyped(event, events()));
            let fix = meant.map_or(
                "use one of its events, such as `PreToolUse` or `Stop`".into(),
                |meant| format!("write it as `{meant}`"),
            );
            let remark = Remark::new(
                json.line_of(&["hooks", event]),
                format!("Claude Code has no event \"{event}\", so it skips these hooks"),
                fix,
            );
            // Renaming the event to one in `GUARDING` would make Claude Code ignore the whole file if a hook is faulty.
            let is_safe = meant.is_some_and(|meant| hooks.get(meant).is_none())
                && SCHEMAS.check("HookGroups", groups).is_none();
            remarks.push(remark.mended_by(
                json.key_range(&["hooks", event]).filter(|_| is_safe),
                Value::from(meant).to_string(),
            ));
        }
    }
    remarks
}
