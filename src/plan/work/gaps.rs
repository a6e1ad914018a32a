//! Where a work item's deliverables do not fit together.

use super::sheet::{Item, Part, Sheet, references};
use super::{Gate, Progress};
use crate::model::{Code, Finding};
use std::collections::{BTreeSet, HashMap};

const DEPENDS: &[&str] = &["depends", "deps", "after", "needs", "requires", "blocked by"];
const MAX_RANGE: usize = 100;

/// The ids in a text, with ranges such as `AC1-AC3` spelled out.
fn ids(text: &str, prefix: &str) -> Vec<String> {
    let found = references(text, prefix);
    let number = |id: &str| id[prefix.len()..].parse::<usize>().unwrap_or(0);
    let mut ids: Vec<String> = found.iter().map(|(_, id)| id.clone()).collect();
    for pair in found.windows(2).filter(|pair| {
        pair[0].0.end <= pair[1].0.start
            && ["-", "–", "..", "to"].contains(&text[pair[0].0.end..pair[1].0.start].trim())
    }) {
        ids.extend((number(&pair[0].1)..number(&pair[1].1)).take(MAX_RANGE).map(|n| format!("{prefix}{n}")));
    }
    ids
}

/// The tasks named after a word such as "depends". In a table, every task in the row.
fn dependencies(task: &Item) -> BTreeSet<String> {
    let in_line = |line: &str| {
        let lower = line.to_ascii_lowercase();
        let start = DEPENDS.iter().filter_map(|word| lower.find(word)).min().or(line.find('|'));
        start.map(|start| ids(line[start..].split(')').next().unwrap_or_default(), "T")).unwrap_or_default()
    };
    task.text.lines().flat_map(in_line).collect()
}

/// Each gap, with the gate that it holds the item at.
pub fn find([brief, plan, verification, _]: &[Sheet; 4]) -> Vec<(Gate, Finding)> {
    let (criteria, tasks, evidence) =
        (brief.items(Part::Criteria), plan.items(Part::Tasks), verification.items(Part::Evidence));
    let is_started = |sheet: &Sheet| matches!(sheet.progress, Progress::Partial | Progress::Filled);
    let mut gaps = Vec::new();
    let mut gap = |gate, code, sheet: &Sheet, line, message: String, fix: String| {
        gaps.push((gate, Finding::new(code, &sheet.path, message, fix).at(line)))
    };
    if brief.progress == Progress::Filled && criteria.is_empty() {
        gap(
            Gate::Frame,
            Code::CriterionWithoutTask,
            brief,
            brief.first_line(Part::Criteria),
            "the criteria are not a list".into(),
            "write one a line, as `- AC1: ...`".into(),
        );
    }
    for criterion in &criteria {
        let id = &criterion.id;
        if is_started(plan) && !tasks.iter().any(|task| ids(&task.text, "AC").contains(id)) {
            gap(
                Gate::Plan,
                Code::CriterionWithoutTask,
                brief,
                criterion.line,
                format!("no task covers criterion {id}"),
                format!("name it in a task in {}, as `(covers: AC1)`", plan.path),
            );
        }
        let proves = |item: &Item| {
            let named = ids(&format!("{}{}", item.id, item.text.split([':', '|']).next().unwrap_or_default()), "AC");
            let says_something = item
                .text
                .split(|c: char| !c.is_alphanumeric())
                .any(|word| !word.is_empty() && references(word, "AC").is_empty());
            (item.id == *id || named.contains(id))
                && item.checked != Some(false)
                && says_something
                && !admits_failure(&item.text)
        };
        if is_started(verification) && !evidence.iter().any(proves) {
            gap(
                Gate::Verify,
                Code::CriterionWithoutEvidence,
                brief,
                criterion.line,
                format!("criterion {id} has no passing evidence"),
                format!("add `- {id}: what you ran and saw` to {}", verification.path),
            );
        }
    }
    let graph: HashMap<&str, BTreeSet<String>> =
        tasks.iter().map(|task| (task.id.as_str(), dependencies(task))).collect();
    for task in &tasks {
        let id = &task.id;
        for unknown in dependencies(task).iter().filter(|other| !graph.contains_key(other.as_str())) {
            gap(
                Gate::Plan,
                Code::ReferenceUnknown,
                plan,
                task.line,
                format!("task {id} depends on {unknown}, which is not in the plan"),
                "correct the name, or add that task".into(),
            );
        }
        for unknown in ids(&task.text, "AC")
            .iter()
            .filter(|named| !criteria.is_empty() && !criteria.iter().any(|criterion| criterion.id == **named))
        {
            gap(
                Gate::Plan,
                Code::ReferenceUnknown,
                plan,
                task.line,
                format!("task {id} covers {unknown}, which is not in the brief"),
                "correct the name, or add that criterion".into(),
            );
        }
        if leads_back(&graph, id) {
            gap(
                Gate::Plan,
                Code::DependencyCycle,
                plan,
                task.line,
                format!("task {id} depends on itself, through a cycle"),
                "remove one of the dependencies".into(),
            );
        }
    }
    gaps
}

fn admits_failure(evidence: &str) -> bool {
    let verdict = evidence.trim_start_matches(|c: char| !c.is_alphanumeric());
    let lower = verdict.to_lowercase();
    verdict.starts_with("FAIL")
        || ["failed:", "fail:", "not verified", "not met", "unverified", "pending"]
            .iter()
            .any(|word| lower.starts_with(word))
}

fn leads_back(graph: &HashMap<&str, BTreeSet<String>>, start: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(task) = pending.pop() {
        pending.extend(graph.get(task).into_iter().flatten().map(String::as_str).filter(|next| seen.insert(*next)));
    }
    seen.contains(start)
}
