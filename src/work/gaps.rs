//! Finding the gaps between a work item's deliverables, such as a criterion that has no task or no evidence.

use super::OpenTask;
use super::deliverable::Deliverable;
use super::ids::{self, TASK, is_part_of};
use super::item::Item;
use super::line::{Part, bare_words};
use super::{Gate, Progress, links, verdict};
use crate::model::{Code, Finding};
use std::collections::{BTreeSet, HashMap};

/// What the heading "Not checked" says of the criteria below it.
const NOT_RUN: &str = "\nI did not run this.";

/// A deliverable and its items.
struct Listing<'a> {
    deliverable: &'a Deliverable,
    items: Vec<Item>,
}

impl<'a> Listing<'a> {
    fn of(deliverable: &'a Deliverable, part: Part, prefix: &str) -> Self {
        let items = deliverable.items(part, prefix);
        Self { deliverable, items }
    }

    fn is_started(&self) -> bool {
        [Progress::Partial, Progress::Filled].contains(&self.deliverable.progress)
    }

    fn live(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| !item.is_dropped)
    }

    fn has_parts(&self, item: &Item) -> bool {
        let mut others = self.items.iter();
        others.any(|other| is_part_of(&other.id, &item.id))
    }

    /// Returns the items without sub-items. Each needs a task and evidence of its own.
    fn leaves(&self) -> impl Iterator<Item = &Item> {
        self.live().filter(|item| !self.has_parts(item))
    }

    /// Whether `name` refers to the item: as the item's id, its parent's id, or the id of a
    /// sub-item that is not listed.
    fn means(&self, name: &str, item: &Item) -> bool {
        item.id == name
            || is_part_of(&item.id, name)
            || is_part_of(name, &item.id) && !self.has_parts(item)
    }

    fn knows(&self, name: &str) -> bool {
        self.items.iter().any(|item| self.means(name, item))
    }

    fn finding(&self, code: Code, item: &Item, message: String, fix: impl Into<String>) -> Finding {
        Finding::new(code, &self.deliverable.path, message, fix.into()).at(item.line)
    }

    fn duplicates(&self) -> Vec<Finding> {
        let repeated = |item: &Item| {
            let is_earlier = |other: &&Item| other.id == item.id && other.line < item.line;
            let first = self.live().find(is_earlier)?;
            let message = format!("{} is already the id on line {}", item.id, first.line);
            let fix = "give this item an id of its own";
            Some(self.finding(Code::ReferenceUnknown, item, message, fix))
        };
        self.live().filter_map(repeated).collect()
    }
}

pub fn open_tasks(plan: &Deliverable) -> Vec<OpenTask> {
    let tasks = Listing::of(plan, Part::Tasks, TASK);
    let is_open =
        |task: &&Item| !task.is_dropped && !task.checked.unwrap_or_else(|| tasks.has_parts(task));
    let describe = |task: &Item| OpenTask {
        id: task.id.clone(),
        line: task.line,
        text: task
            .text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches([':', '.', '*', ' '])
            .trim_end()
            .to_owned(),
    };
    tasks.items.iter().filter(is_open).map(describe).collect()
}

/// Returns each gap, with the gate at which the gap stops the work item.
pub fn find([brief, plan, verification, _]: &[Deliverable; 4]) -> Vec<(Gate, Finding)> {
    let prefix = &brief.criterion_prefix();
    let criteria = Listing::of(brief, Part::Criteria, prefix);
    let tasks = Listing::of(plan, Part::Tasks, TASK);
    let evidence = Listing::of(verification, Part::Evidence, prefix);
    let by_gate = [
        (Gate::Frame, in_criteria(&criteria)),
        (Gate::Plan, tasks.duplicates()),
        (Gate::Plan, in_coverage(&criteria, &tasks, prefix)),
        (Gate::Plan, in_dependencies(&tasks)),
        (Gate::Verify, in_evidence(&criteria, &evidence, prefix)),
    ];
    by_gate
        .into_iter()
        .flat_map(|(gate, gaps)| gaps.into_iter().map(move |gap| (gate, gap)))
        .collect()
}

fn in_criteria(criteria: &Listing) -> Vec<Finding> {
    let brief = criteria.deliverable;
    if brief.progress != Progress::Filled || criteria.live().next().is_some() {
        return criteria.duplicates();
    }
    let message = "the criteria are not a list";
    let fix = "write one criterion on each line, as `- AC1: ...`";
    let finding = Finding::new(Code::CriterionWithoutTask, &brief.path, message, fix);
    vec![finding.at(brief.first_line(Part::Criteria))]
}

fn in_coverage(criteria: &Listing, tasks: &Listing, prefix: &str) -> Vec<Finding> {
    let mut covered: Vec<(&Item, String)> = Vec::new();
    for task in tasks.live() {
        let names = links::covered(&task.text, prefix);
        covered.extend(names.into_iter().map(|name| (task, name)));
    }
    let is_due = tasks.is_started() && !tasks.live().any(|task| links::covers_all(&task.text));
    let is_covered = |item: &Item| covered.iter().any(|(_, name)| criteria.means(name, item));
    let mut gaps = Vec::new();
    for criterion in criteria.leaves().filter(|item| is_due && !is_covered(item)) {
        let (id, plan) = (&criterion.id, &tasks.deliverable.path);
        let message = format!("no task covers criterion {id}");
        let fix = if id.starts_with(prefix) {
            format!("name the criterion in a task in {plan}, as `(covers: {id})`")
        } else {
            format!(
                "give the criterion an id like the others, and name that id in a task in {plan}"
            )
        };
        gaps.push(criteria.finding(Code::CriterionWithoutTask, criterion, message, fix));
    }
    for (task, name) in &covered {
        if !criteria.items.is_empty() && !criteria.knows(name) {
            let message = format!("task {} covers {name}, which is not in the brief", task.id);
            let fix = "correct the name, or add that criterion";
            gaps.push(tasks.finding(Code::ReferenceUnknown, task, message, fix));
        }
    }
    gaps
}

fn in_dependencies(tasks: &Listing) -> Vec<Finding> {
    let mut gaps = Vec::new();
    let mut graph: HashMap<&str, Vec<&str>> = HashMap::new();
    for task in tasks.live() {
        let own = &task.id;
        for name in links::dependencies(&task.text) {
            if !tasks.knows(&name) {
                let message = format!("task {own} depends on {name}, which is not in the plan");
                let fix = "correct the name, or add that task";
                gaps.push(tasks.finding(Code::ReferenceUnknown, task, message, fix));
            }
            let is_awaited =
                |id: &&str| *id == name || is_part_of(id, &name) && !is_part_of(own, &name);
            let ids = tasks.live().map(|other| other.id.as_str());
            graph.entry(own).or_default().extend(ids.filter(is_awaited));
        }
    }
    for task in tasks.live().filter(|task| leads_back(&graph, &task.id)) {
        let message = format!("task {} depends on itself, through a cycle", task.id);
        let fix = "remove one of the dependencies";
        gaps.push(tasks.finding(Code::DependencyCycle, task, message, fix));
    }
    gaps
}

fn leads_back(graph: &HashMap<&str, Vec<&str>>, start: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut pending = vec![start];
    while let Some(task) = pending.pop() {
        let awaited = graph.get(task).into_iter().flatten().copied();
        pending.extend(awaited.filter(|next| seen.insert(*next)));
    }
    seen.contains(start)
}

/// What one piece of evidence says, and which criteria it is about.
struct Claim<'a> {
    item: &'a Item,
    names: Vec<String>,
    has_failed: bool,
    is_empty: bool,
}

impl<'a> Claim<'a> {
    /// `preface` is the text above the first piece of evidence, which speaks for all of them. `caveats` has the
    /// line on what was not checked, for each criterion that has one.
    fn of(item: &'a Item, prefix: &str, preface: &str, caveats: &HashMap<String, &str>) -> Self {
        // In a list without ids, the id comes from the item's position, and the text must not run into that id.
        let runs_in = item.text.starts_with(char::is_alphanumeric);
        let gap = if runs_in { ": " } else { "" };
        let whole = format!("{}{gap}{}", item.id, item.text);
        let (mut names, said) = ids::list(&whole, prefix, false);
        let label = said.split([':', '\n']).next().unwrap_or_default();
        names.extend(ids::mentions(label, prefix));
        let caveat = match names.iter().find_map(|name| caveats.get(name)) {
            Some(line) if is_about_the_whole(line, prefix) => NOT_RUN,
            Some(line) => line,
            None => "",
        };
        Self {
            item,
            names,
            has_failed: item.checked == Some(false)
                || verdict::admits_failure(said)
                || item.code.is_empty()
                    && super::admission::says_nothing_was_run(&format!(
                        "{preface}\n{said}\n{caveat}"
                    ))
                || verdict::shows_failure(&item.code, said),
            is_empty: item.code.is_empty() && !said.contains(char::is_alphanumeric),
        }
    }
}

/// Whether a line under "Not checked" names the tests as a whole, as "The test suite (no network)" does and "The tests on
/// Windows" does not.
fn names_every_test(words: &[&str]) -> bool {
    let leads = [
        "all",
        "the",
        "any",
        "running",
        "whole",
        "full",
        "test",
        "automated",
    ];
    let rest = Vec::from_iter(
        words
            .iter()
            .copied()
            .skip_while(|word| leads.contains(word)),
    );
    let qualifiers = [
        "on", "for", "of", "in", "with", "against", "under", "that", "passed", "pass", "ran",
        "were", "path", "paths",
    ];
    matches!(rest[..], ["tests" | "suite" | "code", ..])
        && rest.get(1).is_none_or(|next| !qualifiers.contains(next))
        && (rest[0] != "code" || words[0] == "running")
}

/// Whether a line under "Not checked" names whole criteria, as "AC1: no Python here" does and "AC1 on Windows" does not.
fn is_about_the_whole(line: &str, prefix: &str) -> bool {
    let (names, rest) = ids::list(line.trim_start_matches(['-', '*', ' ']), prefix, false);
    !names.is_empty()
        && !rest
            .trim_start_matches(['*', ' '])
            .starts_with(char::is_alphanumeric)
}

fn in_evidence(criteria: &Listing, evidence: &Listing, prefix: &str) -> Vec<Finding> {
    let first_line = evidence.items.first().map_or(0, |item| item.line);
    let mut preface = evidence.deliverable.prose_above(Part::Evidence, first_line);
    for line in evidence
        .deliverable
        .caveats()
        .filter(|line| ids::mentions(line, prefix).is_empty())
    {
        let words = bare_words(line);
        let words = Vec::from_iter(words.split(' '));
        let is_broad = |word: &&str| {
            [
                "nothing", "anything", "tests", "suite", "sandbox", "evidence", "these",
            ]
            .contains(word)
        };
        match words[..] {
            ["everything", ref rest @ ..]
                if rest
                    .first()
                    .is_none_or(|next| !["else", "was", "is", "has", "above"].contains(next)) =>
            {
                preface += NOT_RUN;
            }
            ["all", "of", "it" | "this" | "them", ..] => preface += NOT_RUN,
            _ if names_every_test(&words) => preface += NOT_RUN,
            // A bare "Nothing." under that heading says the opposite.
            [_, _, _, ..] if words.iter().any(is_broad) || line.contains('`') => {
                preface += &format!("\n{line}")
            }
            _ => {}
        }
    }
    let is_about_all = |line: &&str| {
        let is_broad = |word| ["nothing", "anything", "tests"].contains(&word);
        bare_words(line).split(' ').any(is_broad) && super::admission::says_nothing_was_run(line)
    };
    for line in evidence.deliverable.remarks().filter(is_about_all) {
        preface += &format!("\n{line}");
    }
    let by_id = |line| {
        ids::mentions(line, prefix)
            .into_iter()
            .map(move |id| (id, line))
    };
    let caveats = evidence.deliverable.caveats().flat_map(by_id).collect();
    let claims = Vec::from_iter(
        evidence
            .live()
            .map(|item| Claim::of(item, prefix, &preface, &caveats)),
    );
    let gap = |criterion: &Item| {
        let (id, code) = (&criterion.id, Code::CriterionWithoutEvidence);
        let means_it = |name: &String| criteria.means(name, criterion);
        let mut own = claims
            .iter()
            .filter(|claim| claim.names.iter().any(means_it));
        if let Some(failed) = own.clone().find(|claim| claim.has_failed) {
            let message = format!("criterion {id} failed, or was not checked");
            let fix = "run the check, mend what fails, and write the result on this line";
            return Some(evidence.finding(code, failed.item, message, fix));
        }
        let path = &evidence.deliverable.path;
        let message = format!("criterion {id} has no passing evidence");
        let fix = format!("add `- {id}: what you ran and saw` to {path}");
        let only_repeats = |item: &Item| {
            item.is_heading
                && item.checked.is_none()
                && item.code.is_empty()
                && bare_words(&item.text) == bare_words(&criterion.text)
        };
        own.all(|claim| claim.is_empty || only_repeats(claim.item))
            .then(|| criteria.finding(code, criterion, message, fix))
    };
    if !evidence.is_started() {
        return Vec::new();
    }
    criteria.leaves().filter_map(gap).collect()
}
