//! The subagents and servers that Claude Code drops, and what it ignores in a subagent, a rule, a skill or a command.

use super::permissions::{is_tool, tool_meant};
use crate::hosts::verdict::mistyped;
use crate::hosts::{Remark, front_matter_keys, reading, server_files};
use crate::model::{Kind, Problem, Tool, words};
use crate::text::front_matter::{Page, Syntax, split_outside_brackets};
use serde_json::Value;

const SUBAGENT_KEYS: &[&str] = &[
    "name",
    "description",
    "tools",
    "disallowedTools",
    "model",
    "permissionMode",
    "maxTurns",
    "skills",
    "mcpServers",
    "hooks",
    "memory",
    "background",
    "effort",
    "isolation",
    "color",
    "initialPrompt",
];
const CHOICES: &[(&str, &[&str])] = &[
    (
        "permissionMode",
        &[
            "acceptEdits",
            "auto",
            "bypassPermissions",
            "default",
            "dontAsk",
            "manual",
            "plan",
        ],
    ),
    ("memory", &["user", "project", "local"]),
    ("isolation", &["worktree", "remote"]),
    ("background", &["true", "false"]),
];
const MODELS: [&str; 5] = ["inherit", "sonnet", "opus", "haiku", "opusplan"];
pub const RESERVED_SERVERS: [&str; 4] = [
    "workspace",
    "computer-use",
    "claude-in-chrome",
    "Claude Preview",
];

pub fn rejects_server(name: &str, entry: &Value) -> Option<String> {
    let is_remote = match entry
        .get("type")
        .map(|kind| kind.as_str().unwrap_or_default())
    {
        _ if RESERVED_SERVERS.contains(&name) => return Some("that name is reserved".into()),
        None if entry.get("url").is_some() && entry.get("command").is_none() => {
            return Some("it has a `url` and no `\"type\": \"http\"`".into());
        }
        None | Some("stdio") => false,
        Some("http" | "streamable-http" | "sse" | "ws") => true,
        Some(_) => return Some("its `type` is not stdio, http, sse or ws".into()),
    };
    let is_sound = |oauth: &Value| {
        oauth.is_object()
            && ["scopes", "clientId"]
                .iter()
                .all(|key| oauth.get(key).is_none_or(Value::is_string))
    };
    let oauth = (is_remote && !entry.get("oauth").is_none_or(is_sound))
        .then(|| "its `oauth` is not a map with `scopes` as one string".into());
    server_files::mistyped_key(entry, is_remote).or(oauth)
}

pub fn rejects_subagent(page: &Page) -> Option<Problem> {
    if let Some((line, cause)) = page.defect() {
        let is_there = matches!(page.syntax, Syntax::Broken(..));
        return Some(Problem::new(
            line,
            cause,
            if is_there {
                "correct the front matter"
            } else {
                reading::ADD_FRONT_MATTER
            },
        ));
    }
    let problem =
        |key: &str, cause: String, fix: &str| Some(Problem::new(page.line_of(key), cause, fix));
    let text = |key: &str| {
        page.fields
            .get(key)
            .and_then(Value::as_str)
            .filter(|text| !text.is_empty())
    };
    if let Some(key) = ["name", "description"]
        .into_iter()
        .find(|key| text(key).is_none())
    {
        return problem(
            key,
            format!("it has no `{key}` string"),
            reading::ADD_FRONT_MATTER,
        );
    }
    if text("name").is_some_and(|name| name.contains(':') || name.starts_with('-')) {
        return problem(
            "name",
            "its name has a `:`, or starts with `-`".into(),
            "rename it",
        );
    }
    let fault =
        super::hooks::any_fault(&serde_json::json!({ "hooks": page.fields.get("hooks")? }))?;
    problem("hooks", fault.cause, &fault.fix)
}

/// Returns the names in a list of tools, without their patterns.
fn tool_names(page: &Page, key: &str) -> Vec<String> {
    let items = page.list(key).unwrap_or_default();
    let named = items
        .iter()
        .flat_map(|item| split_outside_brackets(item, char::is_whitespace));
    named
        .map(|item| item.split('(').next().unwrap_or(item).to_owned())
        .collect()
}

fn is_unknown(name: &str) -> bool {
    !is_tool(name) && !name.contains('*')
}

pub fn knows_no_tool_of(subagent: &Page) -> bool {
    let names = tool_names(subagent, "tools");
    !names.is_empty() && names.iter().all(|name| is_unknown(name))
}

fn unknown_tools(page: &Page, key: &str) -> Vec<Remark> {
    let names = tool_names(page, key);
    let unknown = Vec::from_iter(
        names
            .iter()
            .map(String::as_str)
            .filter(|name| is_unknown(name)),
    );
    if unknown.is_empty() {
        return Vec::new();
    }
    let effect = match key {
        "tools" if unknown.len() == names.len() => "so it refuses to start this subagent",
        "tools" => "so this subagent lacks that tool",
        _ => "so listing it denies nothing",
    };
    let quoted = words::some_of(unknown.iter().map(|name| format!("\"{name}\"")));
    let meant: Option<Vec<&str>> = unknown.iter().map(|name| tool_meant(name)).collect();
    let fix = meant.as_ref().map_or(
        "use Claude Code's tool names, such as `Read`, `Bash` or `mcp__SERVER__TOOL`".into(),
        |meant| format!("write {}", words::list(meant)),
    );
    let remark = Remark::new(
        page.line_of(key),
        format!("Claude Code has no tool {quoted}, {effect}"),
        fix,
    );
    // A repair may give a subagent only read-only tools.
    let only_reads = |meant: &Vec<&str>| {
        meant
            .iter()
            .all(|tool| ["Read", "Grep", "Glob"].contains(tool))
    };
    let meant = meant.filter(|meant| key != "tools" || only_reads(meant));
    let mended = page.field(key).zip(meant).map(|((range, typed), meant)| {
        let pieces = typed[key.len()..].split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
        let respell = |piece: &str| {
            let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
            unknown
                .iter()
                .position(|name| *name == word)
                .map_or(piece.to_owned(), |at| piece.replacen(word, meant[at], 1))
        };
        (
            range,
            format!("{key}{}", String::from_iter(pieces.map(respell))),
        )
    });
    // Inside a pattern such as `Bash(read *)`, the word may not be a tool name, so such a list is not repaired.
    vec![Remark {
        edit: mended.filter(|(_, text)| !text.contains('(')),
        ..remark
    }]
}

/// In a subagent, a wildcard works only for all tools of one server, or to deny the tools of every server.
fn ignored_pattern(page: &Page, key: &str) -> Option<Remark> {
    let is_ignored = |name: &String| {
        let tool = name
            .strip_prefix("mcp__")
            .map(|names| Tool::mcp_joined(names, "__"));
        tool.is_some_and(|tool| {
            tool.is_a_pattern() && (key == "tools" || tool != Tool::mcp("*", "*"))
        })
    };
    let name = tool_names(page, key).into_iter().find(is_ignored)?;
    let effect = if key == "tools" { "allows" } else { "denies" };
    Some(Remark::new(
        page.line_of(key),
        format!("Claude Code does not expand the wildcard in \"{name}\", so it {effect} nothing"),
        "name each tool as `mcp__SERVER__TOOL`, or a whole server as `mcp__SERVER`",
    ))
}

fn subagent_remarks(page: &Page) -> Vec<Remark> {
    let mut remarks = front_matter_keys::misspelt(
        "Claude Code",
        page,
        SUBAGENT_KEYS,
        &[("allowedtools", "tools")],
    );
    for key in ["tools", "disallowedTools"] {
        remarks.extend(unknown_tools(page, key));
        remarks.extend(ignored_pattern(page, key));
    }
    for (key, choices) in CHOICES {
        if let Some(value) = page
            .string(key)
            .filter(|value| !choices.contains(&value.as_str()))
        {
            remarks.push(Remark::new(
                page.line_of(key),
                format!("Claude Code ignores `{key}: {value}`"),
                format!("choose among {}", words::list(*choices)),
            ));
        }
    }
    if page
        .string("maxTurns")
        .is_some_and(|turns| !turns.parse::<u64>().is_ok_and(|turns| turns > 0))
    {
        remarks.push(Remark::new(
            page.line_of("maxTurns"),
            "Claude Code ignores this `maxTurns`",
            "write a whole number above zero",
        ));
    }
    remarks
}

fn misspelt_model(page: &Page) -> Option<Remark> {
    let model = page
        .string("model")
        .filter(|model| !MODELS.contains(&model.to_lowercase().as_str()))?;
    let meant = mistyped(&model, MODELS)?;
    let remark = Remark::new(
        page.line_of("model"),
        format!("Claude Code has no model \"{model}\", so each call of it fails"),
        format!("write \"{meant}\""),
    );
    Some(remark.mended_by(page.find_in("model", &model), meant))
}

/// Why a rule's pattern matches no file, and the pattern that was meant.
pub fn why_unmatched(pattern: &str) -> Option<(&'static str, Option<String>)> {
    let is_open = |[open, close]: [char; 2]| {
        pattern
            .rfind(open)
            .is_some_and(|at| !pattern[at..].contains(close) && !pattern[..at].ends_with('\\'))
    };
    match pattern.strip_prefix("./") {
        Some(rest) => Some(("it starts with `./`", Some(rest.to_owned()))),
        _ if pattern.starts_with("../") => Some((
            "it starts with `../`, and patterns are relative to the project's root",
            None,
        )),
        _ if is_open(['[', ']']) || is_open(['{', '}']) => {
            Some(("a bracket in it is never closed", None))
        }
        _ if pattern.starts_with("[*") => Some(("the items of this list need quotes", None)),
        _ if !pattern.contains('/')
            && pattern
                .split('\\')
                .skip(1)
                .any(|rest| rest.starts_with(char::is_alphanumeric)) =>
        {
            Some(("it separates folders with `\\` instead of `/`", None))
        }
        _ => None,
    }
}

fn rule_remarks(page: &Page) -> Vec<Remark> {
    const ALWAYS: &str = "so Claude Code always loads this rule";
    let paths = page.field("paths");
    if let (Syntax::Broken(line, _), Some((range, typed))) = (&page.syntax, &paths) {
        let quoted = |line: &str| match line.split_once("- *") {
            Some((indent, rest)) if indent.trim().is_empty() => format!(
                "{indent}- {}\n",
                Value::from(format!("*{}", rest.trim_end()))
            ),
            _ => line.to_owned(),
        };
        let mended = String::from_iter(typed.split_inclusive('\n').map(quoted));
        let remark = Remark::new(
            *line,
            format!("its front matter is not valid YAML, {ALWAYS}"),
            "put each pattern in quotes",
        );
        return vec![remark.mended_by(
            (mended != *typed && !typed.contains(" #")).then(|| range.clone()),
            mended,
        )];
    }
    let Some(patterns) = page.list("paths") else {
        let is_a_scope = |key: &&String| {
            ["globs", "glob", "applyto", "paths", "path"].contains(&key.to_lowercase().as_str())
        };
        let narrows = |key: &&String| {
            page.list(key)
                .unwrap_or_default()
                .iter()
                .any(|glob| !["*", "**", "**/*"].contains(&glob.as_str()))
        };
        let key = page
            .fields
            .keys()
            .filter(is_a_scope)
            .find(narrows)
            .filter(|_| !page.is_on("alwaysApply"));
        return Vec::from_iter(key.map(|key| {
            let remark = Remark::new(
                page.line_of(key),
                format!("only `paths` gives a rule a scope, and not `{key}`, {ALWAYS}"),
                "rename the key to `paths`",
            );
            remark.mended_by(
                page.field(key)
                    .filter(|_| paths.is_none())
                    .map(|(range, _)| range.start..range.start + key.len()),
                "paths",
            )
        }));
    };
    let remark = |pattern: &String| {
        let (cause, meant) = why_unmatched(pattern)?;
        let fix = meant
            .as_ref()
            .map_or("correct the pattern".into(), |meant| {
                format!("write it as \"{meant}\"")
            });
        let remark = Remark::new(
            page.line_of("paths"),
            format!("the pattern \"{pattern}\" matches no file in Claude Code: {cause}"),
            fix,
        );
        // A pattern that starts with a star is valid YAML only in quotes.
        let is_safe = |meant: &String| {
            !meant.starts_with('*') || page.find_in("paths", &format!("\"{pattern}\"")).is_some()
        };
        Some(Remark {
            edit: meant
                .filter(is_safe)
                .and_then(|meant| Some((page.find_in("paths", pattern)?, meant))),
            ..remark
        })
    };
    patterns.iter().filter_map(remark).collect()
}

pub fn remarks(kind: Kind, page: &Page) -> Vec<Remark> {
    let mut remarks = match kind {
        Kind::Rule => return rule_remarks(page),
        Kind::Subagent => subagent_remarks(page),
        _ => front_matter_keys::misspelt("Claude Code", page, front_matter_keys::SKILL_KEYS, &[]),
    };
    if let (Kind::Skill, Syntax::Broken(line, _)) = (kind, &page.syntax) {
        remarks.push(Remark::new(
            *line,
            "its front matter is not valid YAML, so Claude Code ignores all of its keys",
            "correct the front matter",
        ));
    }
    remarks.extend(misspelt_model(page));
    remarks
}
