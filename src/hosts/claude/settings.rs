//! Checking and repairing Claude Code's settings files.

use super::{hooks, permissions};
use crate::document::json::{Json, members};
use crate::hosts::schema::{Mismatch, Schemas};
use crate::hosts::strict_json::{Demands, Fault, MAX_FINDINGS};
use crate::hosts::verdict::{mistyped, respelled};
use crate::hosts::{ConfigFile, Mended, Remark};
use crate::model::Problem;
use serde_json::{Value, json};

/// `scripts/refresh_claude_schema.py` regenerates this file from a real Claude Code. It has one line per settings key.
pub(super) const SCHEMA: &str = include_str!("schema.json");

/// Keys that people put here by mistake, each with the place where it takes effect.
const MISPLACED: &[(&[&str], &str)] = &[
    (
        &[
            "allow",
            "deny",
            "ask",
            "defaultMode",
            "additionalDirectories",
        ],
        "under `permissions`",
    ),
    (&["mcpServers"], "into .mcp.json"),
    (&["allowedTools"], "into `permissions.allow`"),
    (
        &["disallowedTools", "deniedTools", "ignorePatterns"],
        "into `permissions.deny`, as rules such as `Read(PATH)`",
    ),
];
const PERMISSION_KEYS: [&str; 5] = [
    "allow",
    "deny",
    "ask",
    "defaultMode",
    "additionalDirectories",
];

pub fn keys() -> impl Iterator<Item = &'static str> {
    Schemas::names_in(SCHEMA).filter(|name| !name.starts_with("Hook"))
}

fn mismatches(data: &Value) -> Vec<Mismatch> {
    let schemas = Schemas::parse_some(SCHEMA, |name| {
        data.get(name).is_some() && !name.starts_with("Hook")
    });
    members(data)
        .flat_map(|(key, value)| {
            schemas
                .check_all(key, value)
                .into_iter()
                .map(|found| found.under(&[key]))
        })
        .collect()
}

fn fault(data: &Value) -> Option<Fault> {
    let Some(mismatch) = mismatches(data)
        .into_iter()
        .find(|mismatch| !mismatch.is_forgiven)
    else {
        return hooks::fatal_fault(data);
    };
    let mut fault = Fault::of(&mismatch, data);
    match (&mismatch.keys()[..], &data[mismatch.keys()[0]]) {
        (["statusLine"], Value::String(command)) => {
            fault.meant = Some(json!({ "type": "command", "command": command }))
        }
        // A repair never corrects a value that would grant more permissions.
        (["permissions", "allow" | "additionalDirectories"], _) => fault.meant = None,
        ([key, ..], _) if key.starts_with("enable") => fault.meant = None,
        _ => {}
    }
    Some(fault)
}

/// An unknown key may belong to a newer Claude Code, so it is reported only if it looks misplaced or misspelt,
/// or holds rules.
fn stray_key(json: &Json, path: &[&str], known: &[&'static str]) -> Option<Remark> {
    let (key, holder) = path
        .split_last()
        .filter(|(key, _)| !known.contains(key) && !key.starts_with(['_', '$', '/']))?;
    let remark = |fix: String| {
        Remark::new(
            json.line_of(path),
            format!("Claude Code ignores `{}`", path.join(".")),
            fix,
        )
    };
    let is_empty = json
        .get(path)
        .is_some_and(|value| *value == json!([]) || *value == json!({}));
    if let Some((_, place)) = MISPLACED.iter().find(|(keys, _)| keys.contains(key)) {
        return (!is_empty).then(|| remark(format!("move it {place}")));
    }
    if hooks::is_event(key) {
        return Some(remark("move it under `hooks`".into()));
    }
    let meant =
        respelled(key, known.iter().copied()).or_else(|| mistyped(key, known.iter().copied()));
    let Some(meant) = meant else {
        let holds_rules = holder == ["permissions"] && json.get(path).is_some_and(Value::is_array);
        return (holds_rules && !is_empty)
            .then(|| remark("move its rules into `deny`, `ask` or `allow`".into()));
    };
    // A repair never turns on a setting that would grant more permissions.
    let is_safe =
        ["deny", "ask"].contains(&meant) && json.get(&[holder, &[meant]].concat()).is_none();
    Some(remark(format!("write it as `{meant}`")).mended_by(
        is_safe.then(|| json.key_range(path)).flatten(),
        Value::from(meant).to_string(),
    ))
}

fn remarks(json: &Json, file: &ConfigFile) -> Vec<Remark> {
    let data = &json.value;
    let forgiven = mismatches(data).into_iter().take(MAX_FINDINGS);
    let mut remarks =
        Vec::from_iter(forgiven.map(|mismatch| {
            Fault::of(&mismatch, data).into_remark(json, "so Claude Code ignores it")
        }));
    let known = Vec::from_iter(keys());
    remarks.extend(
        members(data)
            .take(MAX_FINDINGS)
            .filter_map(|(key, _)| stray_key(json, &[key], &known)),
    );
    remarks.extend(
        members(&data["permissions"])
            .take(MAX_FINDINGS)
            .filter_map(|(key, _)| stray_key(json, &["permissions", key], &PERMISSION_KEYS)),
    );
    remarks.extend(permissions::remarks(json));
    remarks.extend(hooks::remarks(json, file));
    remarks
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    Demands {
        host: "Claude Code",
        takes_a_bom: true,
        fault: &fault,
        remarks: &|json| remarks(json, file),
    }
    .mend(file)
}
