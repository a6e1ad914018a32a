//! Work items: four deliverables, and the gate that each item has reached.

mod deliverable;
mod gaps;
mod ids;
mod item;
mod line;
mod links;
mod table;
mod verdict;

use crate::disk::{Draft, Node, Order};
use crate::model::{Code, Error, Finding, Plan, RelPath};
use crate::project::Project;
use crate::text::Text;
use deliverable::Deliverable;
use line::Part;
use serde::Serialize;

/// A deliverable, and the parts that it must fill. Only these count, so a finished item stays done when the
/// templates gain others.
struct Form {
    file: &'static str,
    template: &'static str,
    required: &'static [Part],
    gate: Gate,
    skill: &'static str,
}

const FORMS: [Form; 4] = [
    Form {
        file: "brief.md",
        template: include_str!("../../templates/work/brief.md"),
        required: &[Part::Goal, Part::Criteria],
        gate: Gate::Frame,
        skill: "frame-task",
    },
    Form {
        file: "plan.md",
        template: include_str!("../../templates/work/plan.md"),
        required: &[Part::Tasks],
        gate: Gate::Plan,
        skill: "plan-work",
    },
    Form {
        file: "verification.md",
        template: include_str!("../../templates/work/verification.md"),
        required: &[Part::Evidence],
        gate: Gate::Verify,
        skill: "verify-work",
    },
    Form {
        file: "handoff.md",
        template: include_str!("../../templates/work/handoff.md"),
        required: &[Part::Summary],
        gate: Gate::Handoff,
        skill: "hand-over",
    },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Gate {
    Frame,
    Plan,
    Work,
    Verify,
    Handoff,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Missing,
    Template,
    Partial,
    Filled,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Deliverable"))]
pub struct DeliverableState {
    pub path: String,
    pub state: Progress,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorkItem {
    pub name: String,
    pub gate: Gate,
    pub deliverables: Vec<DeliverableState>,
    /// The next step, or null once it is done.
    pub next: Option<String>,
}

pub fn create(project: &Project, name: &str) -> Result<Plan, Error> {
    let is_plain = name.len() <= 100
        && name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    let Some(folder) = project.config.work_dir.join(name).filter(|_| is_plain) else {
        return Err(Error::usage(format!(
            "\"{name}\" cannot name a work item: use letters, digits, `-`, `_` and `.`, as in add-login"
        )));
    };
    let (mut draft, mut plan) = (Draft::new(&project.tree), Plan::default());
    for Form { file, template, .. } in &FORMS {
        let path = folder.child(file);
        if draft.node(&path).is_none() && !draft.is_link(&path) {
            plan.findings.extend(
                draft
                    .write(
                        &path,
                        template.replace("{name}", name),
                        Order::Derived,
                        "template",
                    )
                    .err(),
            );
        }
    }
    if !plan.is_refused {
        plan.project = draft.into_changes();
        plan.messages.push(match plan.project.len() {
            0 => format!("{folder} is there already; `agentlay status` shows its gate."),
            _ => format!(
                "Next: fill in {}, with the frame-task skill.",
                folder.child(FORMS[0].file)
            ),
        });
    }
    Ok(plan)
}

/// Every work item, and what does not conform in them.
pub fn survey(project: &Project) -> (Vec<WorkItem>, Vec<Finding>) {
    let (draft, root) = (Draft::new(&project.tree), &project.config.work_dir);
    let excluded = crate::disk::Patterns::parse(project.config.exclude.join("\n").as_bytes());
    let mut findings = Vec::new();
    let listing = draft.list(root).unwrap_or_else(|finding| {
        findings.push(finding);
        Default::default()
    });
    let folders = listing
        .iter()
        .filter(|(_, node)| *node != Node::File)
        .map(|(name, _)| root.child(name));
    let is_item = |folder: &RelPath| {
        FORMS
            .iter()
            .any(|form| draft.is_file(&folder.child(form.file)))
            && !excluded.covers(folder, true)
    };
    let items = folders
        .filter(is_item)
        .map(|folder| assess(&draft, &folder, &mut findings))
        .collect();
    findings.retain(|finding| !project.config.ignore.contains(&finding.code));
    (items, findings)
}

fn assess(draft: &Draft, folder: &RelPath, findings: &mut Vec<Finding>) -> WorkItem {
    let deliverables = FORMS.each_ref().map(|form| {
        let path = folder.child(form.file);
        let text = draft.get(&path).map(|content| {
            Text::decode(&content.bytes).map_or_else(
                |_| String::from_utf8_lossy(&content.bytes).into_owned(),
                |text| text.lf,
            )
        });
        Deliverable::read(path, text.as_deref(), form.template, form.required)
    });
    let gaps = gaps::find(&deliverables);
    let open_task = gaps::open_task(&deliverables[1]);
    let stop_at = |index: usize| {
        let (Form { gate, skill, .. }, deliverable) = (&FORMS[index], &deliverables[index]);
        let unfilled = (deliverable.progress != Progress::Filled).then(|| {
            format!(
                "Fill in {}{}, with the {skill} skill.",
                deliverable.path, deliverable.lacking
            )
        });
        let gap = || {
            gaps.iter()
                .find(|(at, _)| at == gate)
                .map(|(_, gap)| format!("At {}, {}: {}.", gap.place(), gap.message, gap.fix))
        };
        Some((*gate, unfilled.or_else(gap)?))
    };
    let working = || {
        open_task.map(|task| {
            (
                Gate::Work,
                format!(
                    "Do task {} ({}:{}) with the work skill, then tick it.",
                    task.id, deliverables[1].path, task.line
                ),
            )
        })
    };
    let stop = stop_at(0)
        .or_else(|| stop_at(1))
        .or_else(working)
        .or_else(|| stop_at(2))
        .or_else(|| stop_at(3));
    for (index, deliverable) in deliverables
        .iter()
        .enumerate()
        .filter(|(_, deliverable)| deliverable.progress == Progress::Filled)
    {
        if let Some(earlier) = deliverables[..index]
            .iter()
            .find(|earlier| earlier.progress != Progress::Filled)
        {
            let message = format!(
                "{} is filled in before {}",
                deliverable.path.name(),
                earlier.path.name()
            );
            findings.push(
                Finding::new(
                    Code::GateSkipped,
                    &deliverable.path,
                    message,
                    format!("fill in {}", earlier.path),
                )
                .at(1),
            );
        }
    }
    findings.extend(gaps.iter().map(|(_, gap)| gap.clone()));
    if let Some((gate, next)) = &stop {
        let message = format!(
            "the work item {} is at the {} gate",
            folder.name(),
            format!("{gate:?}").to_lowercase()
        );
        findings.push(Finding::new(Code::WorkUnfinished, folder, message, next));
    }
    let deliverables = deliverables
        .iter()
        .map(|deliverable| DeliverableState {
            path: deliverable.path.to_string(),
            state: deliverable.progress,
        })
        .collect();
    WorkItem {
        name: folder.name().to_owned(),
        gate: stop.as_ref().map_or(Gate::Done, |(gate, _)| *gate),
        deliverables,
        next: stop.map(|(_, next)| next),
    }
}
