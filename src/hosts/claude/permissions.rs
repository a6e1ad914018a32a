//! The names of Claude Code's tools, and the permission rules that it skips or never matches.

use super::TOOLS;
use crate::document::json::{Json, items, strings_in};
use crate::hosts::Remark;
use crate::hosts::verdict::{mistyped, respelled};
use serde_json::Value;

/// The tools that have no matching `Ability`.
const OTHER_TOOLS: &[&str] = &[
    "Artifact",
    "BashOutput",
    "Brief",
    "Cd",
    "CronCreate",
    "CronDelete",
    "CronList",
    "DesignSync",
    "EndConversation",
    "EnterPlanMode",
    "EnterWorktree",
    "ExitPlanMode",
    "ExitWorktree",
    "KillBash",
    "KillShell",
    "LSP",
    "ListAgents",
    "ListMcpResources",
    "ListMcpResourcesTool",
    "McpTaskCheck",
    "Monitor",
    "NotebookEdit",
    "PowerShell",
    "PushNotification",
    "REPL",
    "ReadMcpResource",
    "ReadMcpResourceTool",
    "RemoteTrigger",
    "ReportFindings",
    "ScheduleWakeup",
    "SendMessage",
    "SendUserFile",
    "SendUserMessage",
    "ShareOnboardingGuide",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TeamCreate",
    "TeamDelete",
    "ToolSearch",
    "WaitForMcpServers",
    "Workflow",
];
/// Tools that only older versions have. A list that still names one loses nothing, so they count as known.
const FORMER_TOOLS: &[&str] = &[
    "LS",
    "MCPSearch",
    "MultiEdit",
    "NotebookRead",
    "SlashCommand",
    "TodoRead",
];
/// Other hosts' names for Claude Code's tools.
const FOREIGN_NAMES: &[(&str, &str)] = &[
    ("shell", "Bash"),
    ("run_shell_command", "Bash"),
    ("read_file", "Read"),
    ("write_file", "Write"),
    ("fetch", "WebFetch"),
];

pub fn tools() -> impl Iterator<Item = &'static str> {
    TOOLS
        .iter()
        .map(|(_, name)| *name)
        .chain(OTHER_TOOLS.iter().chain(FORMER_TOOLS).copied())
}

pub fn is_tool(name: &str) -> bool {
    name.starts_with("mcp__") || tools().any(|tool| tool == name)
}

/// The tool that an unknown name most likely stands for.
pub fn tool_meant(name: &str) -> Option<&'static str> {
    let foreign = FOREIGN_NAMES
        .iter()
        .find(|(foreign, _)| name.eq_ignore_ascii_case(foreign));
    respelled(name, tools())
        .or(foreign.map(|(_, own)| *own))
        .or_else(|| mistyped(name, tools()))
}

/// Why a rule does nothing.
pub struct Idle {
    pub cause: String,
    /// The rule that was meant.
    pub meant: Option<String>,
}

/// Returns the tool whose path rules also govern `tool`, if that is a different tool.
fn path_tool(tool: &str) -> Option<&'static str> {
    match tool {
        "Write" | "MultiEdit" | "NotebookEdit" => Some("Edit"),
        "Glob" | "LS" | "NotebookRead" => Some("Read"),
        _ => None,
    }
}

/// The parameter that a rule such as `Bash(run_in_background:true)` is about.
pub fn parameter<'a>(tool: &str, argument: &'a str) -> Option<&'a str> {
    let names: &[&str] = match tool {
        "Bash" => &[
            "command",
            "description",
            "timeout",
            "run_in_background",
            "dangerouslyDisableSandbox",
        ],
        "Read" | "Edit" | "Write" => &["file_path", "offset", "limit", "pages", "replace_all"],
        _ => &[],
    };
    // `timeout:*` is not a parameter. It is the older syntax for any command that starts with `timeout`.
    let (name, _) = argument
        .split_once(':')
        .filter(|(_, value)| value.trim() != "*")?;
    names.contains(&name.trim()).then_some(name.trim())
}

/// Returns a path that starts with the variable for the home or project folder, as a rule must spell it.
fn without_variable(path: &str) -> Option<String> {
    let (first, rest) = path.split_once('/')?;
    match first.strip_prefix('$')?.trim_matches(['{', '}']) {
        "HOME" => Some(format!("~/{rest}")),
        "CLAUDE_PROJECT_DIR" | "PWD" => Some(format!("/{rest}")),
        _ => None,
    }
}

/// Returns why a rule has no effect, if it has none. `restricts` is true for a deny or an ask rule.
pub fn why_idle(rule: &str, restricts: bool) -> Option<Idle> {
    let idle = |cause: &str, meant: Option<String>| {
        Some(Idle {
            cause: cause.into(),
            meant,
        })
    };
    let (tool, argument) = match rule.split_once('(') {
        None => (rule, None),
        Some((tool, rest)) => match rest.strip_suffix(')') {
            Some(argument) => (tool, Some(argument)),
            None => {
                return idle(
                    "it does not end in `)`",
                    (!rest.contains(')')).then(|| format!("{rule})")),
                );
            }
        },
    };
    let with_tool = |name: &str| format!("{name}{}", &rule[tool.len()..]);
    let is_a_file_tool = ["Read", "Edit"].contains(&tool) || path_tool(tool).is_some();
    match argument {
        _ if rule.trim().is_empty() => idle("it is empty", None),
        Some("") => idle("there is nothing between its brackets", None),
        Some(argument)
            if tool.starts_with("mcp__")
                && !(restricts && argument.contains(':') && tool[5..].contains("__")) =>
        {
            idle(
                "brackets after an MCP tool can only hold `PARAMETER:VALUE`, in a deny or an ask rule",
                None,
            )
        }
        _ if tool.contains('*')
            && !restricts
            && tool
                .split('*')
                .next()
                .is_none_or(|start| start.matches("__").count() < 2) =>
        {
            idle(
                "an allow rule takes a wildcard only after `mcp__SERVER__`",
                None,
            )
        }
        _ if tool.contains('*') || tool.starts_with("mcp__") => None,
        _ if !is_tool(tool) => match tool_meant(tool) {
            Some(meant) => idle(
                &format!("Claude Code has no tool \"{tool}\""),
                Some(with_tool(meant)),
            ),
            None if restricts => idle(&format!("Claude Code has no tool \"{tool}\""), None),
            None => None,
        },
        None | Some("*") => None,
        Some(":*") if tool == "Bash" => idle("it has no command before `:*`", None),
        Some(argument) if is_a_file_tool && argument.ends_with(":*") => {
            idle("`:*` is only for commands", None)
        }
        Some(argument) if tool == "WebFetch" && !argument.starts_with("domain:") => {
            idle("it is not of the form `WebFetch(domain:NAME)`", None)
        }
        Some(argument) if tool == "WebSearch" && argument.contains(['*', '?']) => {
            idle("`WebSearch` takes no wildcard", None)
        }
        _ if !restricts => None,
        Some(argument) if is_a_file_tool && let Some(path) = without_variable(argument) => idle(
            "a rule's path cannot have a variable",
            Some(format!("{}({path})", path_tool(tool).unwrap_or(tool))),
        ),
        Some(argument) if tool == "Bash" && has_a_stray_colon(argument) => idle(
            "`:*` is a wildcard only at the end, so this matches only a command that has a colon there",
            None,
        ),
        Some(argument)
            if let Some(name @ ("command" | "file_path")) = parameter(tool, argument) =>
        {
            idle(
                &format!("its pattern must be written without `{name}:`"),
                None,
            )
        }
        Some(argument)
            if tool == "Bash"
                && let Some(start) = argument
                    .strip_suffix(":*")
                    .filter(|start| start.replace("\\*", "").contains('*')) =>
        {
            idle(
                "a `*` before a final `:*` is not a wildcard",
                // With a `*` in the middle, the rule that was meant may be much wider or much narrower.
                start
                    .strip_suffix('*')
                    .filter(|start| !start.contains('*'))
                    .map(|start| format!("Bash({start}*)")),
            )
        }
        Some(_) => path_tool(tool).and_then(|other| {
            idle(
                &format!("a rule on a path works only as `{}`", with_tool(other)),
                Some(with_tool(other)),
            )
        }),
    }
}

/// Whether `:*` stands in the middle of a pattern, after a word that never ends in a colon. That is a program, or a
/// subcommand of a common one. In `npm run test:* --watch` the colon is meant.
fn has_a_stray_colon(pattern: &str) -> bool {
    const PROGRAMS: [&str; 10] = [
        "aws",
        "cargo",
        "docker",
        "gh",
        "git",
        "go",
        "helm",
        "kubectl",
        "npm",
        "terraform",
    ];
    let Some((start, _)) = pattern
        .split_once(":*")
        .filter(|(_, rest)| !rest.is_empty())
    else {
        return false;
    };
    match start.split_once(' ') {
        None => !start.contains('*'),
        Some((program, word)) => PROGRAMS.contains(&program) && !word.contains([' ', '*']),
    }
}

/// Shortens a rule for a message. Claude Code saves whole commands as allow rules, and those may hold passwords.
fn shown(rule: &str, restricts: bool) -> String {
    let words = rule
        .split(' ')
        .take_while(|word| !word.contains(['=', '@']) && !word.starts_with(['-', '"', '\'']));
    let start = Vec::from_iter(words).join(" ");
    match restricts || start == rule {
        true => rule.to_owned(),
        false if start.is_empty() => format!("{}(...)", rule.split('(').next().unwrap_or_default()),
        false => format!("{start} ...)"),
    }
}

pub fn remarks(json: &Json) -> Vec<Remark> {
    let lists = &json.value["permissions"];
    let mut remarks = Vec::new();
    for list in ["deny", "ask", "allow"] {
        let restricts = list != "allow";
        let places = std::cell::LazyCell::new(|| {
            (
                json.item_lines(&["permissions", list]),
                json.elements(&["permissions", list]),
            )
        });
        let present = std::cell::LazyCell::new(|| {
            std::collections::HashSet::<&str>::from_iter(
                strings_in(&lists[list]).chain(strings_in(&lists["deny"])),
            )
        });
        for (index, rule) in items(&lists[list])
            .iter()
            .enumerate()
            .filter_map(|(index, rule)| Some((index, rule.as_str()?)))
        {
            let Some(Idle { cause, meant }) = why_idle(rule, restricts) else {
                continue;
            };
            // The intended rule may already be there. A rule against reading a file also covers editing it.
            if meant.as_ref().is_some_and(|meant| {
                present.contains(meant.as_str())
                    || present.contains(meant.replacen("Edit(", "Read(", 1).as_str())
            }) {
                continue;
            }
            let fix = meant
                .as_ref()
                .map_or("correct or delete it".into(), |meant| {
                    format!("write it as \"{}\"", shown(meant, restricts))
                });
            let (lines, elements) = &*places;
            let remark = Remark::new(
                lines.get(index).copied().unwrap_or(1),
                format!(
                    "the {list} rule \"{}\" does nothing in Claude Code: {cause}",
                    shown(rule, restricts)
                ),
                fix,
            );
            // A repair never turns on an allow rule. It also skips a rule that lacks its `)`, since more may be
            // missing.
            let place = elements.get(index).filter(|_| {
                restricts && meant.is_some() && rule.ends_with(')') == rule.contains('(')
            });
            remarks.push(remark.mended_by(
                place.map(|(_, range)| range.clone()),
                Value::from(meant).to_string(),
            ));
        }
    }
    remarks
}
