//! The next steps after a run, in text and in JSON.

use super::{Screen, Tone};
use crate::model::{ErrorCode, Finding};
use serde::Serialize;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Step {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

const COMMANDS: [&str; 17] = [
    "add",
    "check",
    "doctor",
    "explain",
    "init",
    "list",
    "new",
    "outdated",
    "remove",
    "rename",
    "repair",
    "status",
    "sync",
    "undo",
    "uninstall",
    "update",
    "wire",
];
/// The placeholders in a suggested command, which the reader must fill in.
const PLACEHOLDERS: [&str; 9] = [
    "CODE", "COMMAND", "DIR", "FILE", "HOST", "KIND", "NAME", "PATH", "SOURCE",
];

fn starts_with_a_command(text: &str) -> bool {
    let word = text
        .split(|c: char| !c.is_ascii_lowercase())
        .next()
        .unwrap_or_default();
    COMMANDS.contains(&word)
}

/// Whether `text` is a command that can be run unchanged.
fn is_a_command(text: &str) -> bool {
    let is_open = text
        .split([' ', ':', '+'])
        .any(|word| PLACEHOLDERS.contains(&word));
    !is_open
        && (text.starts_with("git ")
            || text
                .strip_prefix("agentlay ")
                .is_some_and(starts_with_a_command))
}

/// Adds `-C FOLDER` to `text` if it is a command, and to each command that it quotes in backticks. `folder_for` gives
/// the folder for a program, if it needs one.
pub fn with_folder(text: &str, folder_for: impl Fn(&str) -> Option<String>) -> String {
    let piece = |piece: &str| match piece.split_once(' ') {
        Some((program, rest))
            if is_a_command(piece)
                && let Some(folder) = folder_for(program) =>
        {
            format!("{program} -C {folder} {rest}")
        }
        _ => piece.to_owned(),
    };
    Vec::from_iter(text.split('`').map(piece)).join("`")
}

impl Step {
    pub fn advice(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            command: None,
        }
    }

    /// Makes a step from a sentence. The first runnable command in backticks becomes the step's `command`.
    pub fn with_command(message: impl Into<String>) -> Self {
        let message = message.into();
        let mut spans = message.split('`').skip(1).step_by(2);
        let command = spans.find(|code| is_a_command(code)).map(str::to_owned);
        Self { message, command }
    }

    /// Returns the next step after an error. If the error's message names a command, the step uses it. Otherwise it
    /// gives general advice.
    pub fn after_failure(code: ErrorCode, message: &str, command: &str) -> Self {
        let named = Self::with_command(message).command;
        let (message, command) = match code {
            // The command that the message names helps only after a step that the reader must choose.
            ErrorCode::LockInvalid => (message.to_owned(), None),
            _ if named.is_some() => (message.to_owned(), named),
            ErrorCode::Usage => (
                "Correct what the error names, and run the command again. Its help lists the arguments.".into(),
                Some(format!("agentlay {command} --help").replace("  ", " ")),
            ),
            ErrorCode::Busy | ErrorCode::ChangedMeanwhile => {
                ("Run the same command again.".into(), None)
            }
            _ => (
                "Fix the problem that the error describes, and run the same command again.".into(),
                None,
            ),
        };
        Self { message, command }
    }

    /// Returns one step for each distinct fix. A question from `sync` gets one step for each possible answer.
    pub fn to_settle<'f>(findings: impl Iterator<Item = &'f Finding>) -> Vec<Self> {
        let steps = findings.flat_map(
            |Finding {
                 fix, path, message, ..
             }| match is_a_command(fix) {
                true => vec![Self {
                    message: format!("Run `{fix}`."),
                    command: Some(fix.clone()),
                }],
                false if fix.starts_with('`') => fix
                    .split("; ")
                    .map(|answer| Self::with_command(format!("{path}: {answer}")))
                    .collect(),
                false => vec![Self {
                    message: format!(
                        "{path}: {}; {fix}",
                        message.lines().next().unwrap_or_default()
                    ),
                    ..Self::with_command(fix)
                }],
            },
        );
        let mut seen = std::collections::HashSet::new();
        steps.filter(|step| seen.insert(step.clone())).collect()
    }

    pub fn show(steps: &[Self]) -> Screen {
        let mut screen = Screen::default();
        if !steps.is_empty() {
            screen.line(Tone::Strong, "Next steps:");
        }
        steps
            .iter()
            .for_each(|step| _ = screen.prose(Tone::Plain, format!("  - {}", step.message)));
        screen
    }
}
