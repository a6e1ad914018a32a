//! What to do after a run, for people and for programs.

use super::{Screen, Tone};
use crate::model::Finding;
use serde::Serialize;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Step {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

fn is_a_command(text: &str) -> bool {
    text.starts_with("agentlay ") || text.starts_with("git ")
}

impl Step {
    pub fn advice(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            command: None,
        }
    }

    /// A sentence whose first command in backticks is the step's.
    pub fn with_command(message: impl Into<String>) -> Self {
        let message = message.into();
        let mut spans = message.split('`').skip(1).step_by(2);
        let command = spans.find(|code| is_a_command(code)).map(str::to_owned);
        Self { message, command }
    }

    /// Each distinct fix once. A question has a step for each answer.
    pub fn to_settle<'f>(findings: impl Iterator<Item = &'f Finding>) -> Vec<Self> {
        let steps = findings.flat_map(|Finding { fix, path, .. }| match is_a_command(fix) {
            true => vec![Self {
                message: format!("Run `{fix}`."),
                command: Some(fix.clone()),
            }],
            false if fix.starts_with('`') => fix
                .split("; ")
                .map(|answer| Self::with_command(format!("{path}: {answer}")))
                .collect(),
            false => vec![Self::with_command(format!("{path}: {fix}"))],
        });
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
            .for_each(|step| _ = screen.line(Tone::Plain, format!("  - {}", step.message)));
        screen
    }
}
