//! The `--json` contract. Fields are only ever added.

use super::Step;
use super::diff::Diff;
use super::machine::Machine;
use crate::hosts::Detection;
use crate::inspect::explain::Explanation;
use crate::inspect::listing::Listed;
use crate::inspect::runtime::{Choice, Probe};
use crate::inspect::wire::Channel;
use crate::model::{self, Action, Change, Env, ErrorCode, Plan, Severity};
use crate::text::secrets::mask_tokens;
use crate::work::WorkItem;
use serde::Serialize;
use serde_json::Value;
use std::borrow::Cow;

/// What every agentlay command prints with `--json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report {
    pub schema: u32,
    pub command: String,
    /// Whether the check passed. Only `check` prints this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Whether the changes were only planned.
    pub dry_run: bool,
    pub changes: Vec<FileChange>,
    pub findings: Vec<Finding>,
    /// What the changes mean, in sentences.
    pub messages: Vec<String>,
    /// The entries of packs that change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub review: Vec<model::Reviewed>,
    /// What to do now.
    pub next: Vec<Step>,
    #[serde(flatten)]
    pub detail: Detail,
    /// Why the command could not run. Present only with exit status 2.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct FileChange {
    pub path: String,
    pub action: Action,
    pub reason: String,
    /// The change as a unified diff. `--compact` leaves it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Finding {
    pub code: &'static str,
    pub severity: Severity,
    pub path: String,
    /// The line number, which is 1 if the finding is about the whole file.
    pub line: usize,
    pub message: String,
    pub fix: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    pub code: ErrorCode,
    pub message: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Detected {
    pub host: Option<&'static str>,
    /// How the host was detected: `flag`, `config`, `env`, `files` or `default`.
    pub source: &'static str,
    pub reason: String,
    /// The tool with which that host's model asks the user.
    pub ask_tool: Option<&'static str>,
}

impl From<&Detection> for Detected {
    fn from(detection: &Detection) -> Self {
        let facts = detection.host.map(|host| host.facts());
        Self {
            host: facts.map(|facts| facts.id),
            source: detection.source,
            reason: detection.reason.clone(),
            ask_tool: facts.and_then(|facts| facts.ask_tool),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Pack {
    pub name: String,
    pub source: String,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub commit: Option<String>,
    /// The tag of that commit, if it is a version.
    pub version: Option<String>,
    pub managed: bool,
    /// The installed entries, as `KIND:NAME`.
    pub entries: std::collections::BTreeSet<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Outdated {
    pub name: String,
    /// The installed tag, or the commit if there is no tag. A pack from a plain folder has neither.
    pub installed: Option<String>,
    pub latest: Option<String>,
    pub behind: bool,
    /// The entries that differ, as `KIND:NAME`.
    pub entries: std::collections::BTreeSet<String>,
    /// The command that updates the pack, if it is behind in an entry that is not broken upstream.
    pub command: Option<String>,
}

/// The fields that are specific to each command.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Detail {
    Init {
        tools: Vec<String>,
        detection: Detected,
    },
    Check {
        work: Vec<WorkItem>,
    },
    Status {
        tools: Vec<String>,
        source: Option<String>,
        payload: Option<String>,
        in_sync: bool,
        packs: Vec<Pack>,
        work: Vec<WorkItem>,
    },
    New {
        /// The file to fill in.
        path: String,
    },
    Outdated {
        packs: Vec<Outdated>,
    },
    Wire {
        wires: bool,
        detection: Detected,
        channels: Vec<Channel>,
    },
    Explain(Explanation),
    ExplainCode {
        code: &'static str,
        severity: Severity,
        /// The manual's section on this code, in Markdown.
        text: &'static str,
    },
    ExplainAll {
        hosts: Vec<Explanation>,
    },
    Doctor {
        detection: Detected,
        hosts: Vec<Machine>,
        /// What each main host loads here, from both the project's files and the user's.
        loads: Vec<Explanation>,
    },
    List {
        entries: Vec<Listed>,
    },
    Runtime {
        runtime: Choice,
        probes: Vec<Probe>,
    },
    Text {
        text: String,
    },
    #[default]
    #[serde(serialize_with = "no_fields")]
    #[cfg_attr(
        test,
        schemars(with = "std::collections::BTreeMap<String, serde_json::Value>")
    )]
    None,
}

fn no_fields<S: serde::Serializer>(serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(std::iter::empty::<((), ())>())
}

fn mask_strings(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask_tokens(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_strings),
        Value::Object(members) => members.values_mut().for_each(mask_strings),
        _ => {}
    }
}

impl Report {
    pub fn new(command: &str, plan: &Plan, env: &Env, has_diffs: bool) -> Self {
        fn describe<P>(path: String, change: &Change<P>, has_diffs: bool) -> FileChange {
            FileChange {
                diff: has_diffs.then(|| Diff::of(&path, change, false).text),
                path,
                action: change.action(),
                reason: change.why.clone(),
            }
        }
        let mut changes = Vec::new();
        for change in &plan.project {
            changes.push(describe(change.path.to_string(), change, has_diffs));
        }
        changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        for change in &plan.user {
            changes.push(describe(env.shorten(&change.path), change, has_diffs));
        }
        let finding = |found: &model::Finding| Finding {
            code: found.code.name(),
            severity: found.code.severity(),
            path: found.path.clone(),
            line: found.line.unwrap_or(1),
            message: found.message.clone(),
            fix: found.fix.clone(),
        };
        Self {
            schema: 1,
            command: command.to_owned(),
            verdict: None,
            dry_run: false,
            changes,
            findings: plan.findings.iter().map(finding).collect(),
            messages: [&plan.messages[..], &plan.alerts].concat(),
            review: plan.review.clone(),
            next: Step::to_settle(plan.findings.iter().filter(|finding| finding.is_error())),
            detail: Detail::None,
            error: None,
        }
    }

    pub fn to_bytes(&self, is_compact: bool) -> Vec<u8> {
        let mut report = serde_json::to_value(self).unwrap_or_default();
        mask_strings(&mut report);
        let bytes = if is_compact {
            serde_json::to_vec(&report)
        } else {
            serde_json::to_vec_pretty(&report)
        };
        let mut bytes = bytes.unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }
}
