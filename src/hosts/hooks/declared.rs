//! Reading the hooks in a settings file in Claude Code's format, and evaluating their matchers.

use super::{Moment, NEUTRAL_EVENTS};
use crate::document::json;
use crate::model::words::{is_alphanumeric_or, shell_word};
use crate::text::secrets;
use regex_lite::Regex;
use serde_json::Value;

pub use crate::hosts::claude::guards::read_rule as read_condition;

/// The host that the project's hooks are written for, and the file that has them.
pub const SOURCE_HOST: &str = "claude";
pub const SOURCE_FILE: &str = ".claude/settings.json";
const DEFAULT_SECONDS: u64 = 600;
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, Debug)]
pub struct DeclaredHook {
    /// The hook's event, the index of its group, and its index in that group.
    pub place: (String, usize, usize),
    /// The shell command. It is empty if the hook is of another type.
    pub command: String,
    /// The matcher. `None` matches every call.
    pub matcher: Option<String>,
    /// The hook's `if`: a permission rule that the call must also match.
    pub condition: Option<String>,
    pub seconds: u64,
    /// Whether the hook is a program with `args`, which cannot be wrapped in place.
    pub has_arguments: bool,
    /// When the hook runs, or why no other host can run it.
    pub moment: Result<Moment, String>,
}

impl DeclaredHook {
    /// Whether the command spells out a secret. A hook that looks for secrets names them in patterns, which do not count.
    pub fn has_a_secret(&self) -> bool {
        let is_a_value = |text: &str| {
            text.len() >= SHORTEST_SECRET
                && text.contains(|c: char| c.is_ascii_digit())
                && is_alphanumeric_or(text, "-_./+=")
        };
        let named = secrets::find_in(&self.command, secrets::IfUnsure::Pass);
        secrets::find_in_prose(self.command.as_bytes()).is_some()
            || named
                .into_iter()
                .any(|range| is_a_value(&self.command[range]))
    }
}

pub enum Matcher {
    Names(Vec<String>),
    Pattern(Regex),
}

impl Matcher {
    pub fn parse(text: &str) -> Result<Self, String> {
        if is_alphanumeric_or(text, "_-|, ") {
            let names = text.split(['|', ',']).map(|name| name.trim().to_owned());
            return Ok(Self::Names(names.collect()));
        }
        let unreadable = |cause| format!("agentlay cannot read its matcher ({cause})");
        let pattern = Regex::new(if text == "*" { "" } else { text });
        pattern.map(Self::Pattern).map_err(unreadable)
    }

    pub fn matches(&self, name: &str) -> bool {
        let is_named = |known: &String| {
            known.is_empty() || known == name || known == "Task" && name == "Agent"
        };
        match self {
            Self::Names(names) => names.iter().any(is_named),
            Self::Pattern(pattern) => pattern.is_match(name),
        }
    }
}

/// Joins a program and its `args` into one shell command, which expands the project's folder as Claude Code does.
fn with_arguments(program: &str, arguments: &Value) -> String {
    let word = |word: &str| {
        let parts = word.split("${CLAUDE_PROJECT_DIR}").map(shell_word);
        Vec::from_iter(parts).join("\"$CLAUDE_PROJECT_DIR\"")
    };
    let words = [program].into_iter().chain(json::strings_in(arguments));
    words.map(word).collect::<Vec<_>>().join(" ")
}

fn read(place: (String, usize, usize), group: &Value, handler: &Value) -> DeclaredHook {
    let text = |value: &Value| {
        let text = value.as_str()?;
        (!["", "*"].contains(&text.trim())).then(|| text.to_owned())
    };
    let moment = Moment::named(&place.0, NEUTRAL_EVENTS);
    let command = text(&handler["command"]).unwrap_or_default();
    let arguments = handler.get("args").filter(|arguments| arguments.is_array());
    let command = match arguments {
        Some(arguments) if !command.is_empty() => with_arguments(&command, arguments),
        _ => command,
    };
    let matcher = text(&group["matcher"]).filter(|_| moment != Some(Moment::TurnEnd));
    let condition = text(&handler["if"]);
    let moment = match moment {
        None => Err(
            "agentlay adapts only PreToolUse, PostToolUse, SessionStart and Stop hooks".to_owned(),
        ),
        _ if handler["type"] != "command" || command.is_empty() => {
            Err("it is not a command".into())
        }
        Some(Moment::Start | Moment::TurnEnd) if condition.is_some() => {
            Err("Claude Code never runs it either, since `if` is for tool events".into())
        }
        _ if command.contains('\0') => Err("its command has a NUL in it".into()),
        _ if handler["async"] == true || handler["asyncRewake"] == true => {
            Err("it runs in the background".into())
        }
        _ if handler["shell"] == "powershell" => Err("it is for PowerShell".into()),
        _ if let Some(Err(cause)) = matcher.as_deref().map(Matcher::parse) => Err(cause),
        _ if let Some(Err(cause)) = condition.as_deref().map(read_condition) => {
            Err(format!("agentlay cannot read its `if` ({cause})"))
        }
        Some(moment) => Ok(moment),
    };
    let seconds = handler["timeout"].as_f64().filter(|seconds| *seconds > 0.0);
    DeclaredHook {
        command,
        has_arguments: arguments.is_some(),
        seconds: seconds.map_or(DEFAULT_SECONDS, |seconds| {
            seconds.min(86_400.0).ceil() as u64
        }),
        place,
        matcher,
        condition,
        moment,
    }
}

/// Returns every handler under `hooks`, in the file's order.
pub fn declared(settings: &Value) -> Vec<DeclaredHook> {
    let items = |list| json::items(list).iter().enumerate();
    let mut hooks = Vec::new();
    for (event, groups) in json::members(&settings["hooks"]) {
        for (group_index, group) in items(groups) {
            let hook = |(index, handler)| read((event.clone(), group_index, index), group, handler);
            hooks.extend(items(&group["hooks"]).map(hook));
        }
    }
    if settings["disableAllHooks"] == true {
        for hook in &mut hooks {
            hook.moment = Err("`disableAllHooks` switches it off".into());
        }
    }
    hooks
}
