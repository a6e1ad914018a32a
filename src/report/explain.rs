//! The text output of `explain`: what each host loads.

use super::{Screen, Tone};
use crate::inspect::explain::{Explanation, File, Left, Skill};
use std::collections::{BTreeMap, BTreeSet};

const BAR_CELLS: usize = 10;

fn bar(bytes: usize, whole: usize) -> String {
    let filled = (bytes * BAR_CELLS).div_ceil(whole.max(1)).min(BAR_CELLS);
    format!("{}{}", "█".repeat(filled), "░".repeat(BAR_CELLS - filled))
}

fn remarks(file: &File) -> (Tone, String) {
    let cut = file.cut_at_line.map(|line| match file.loaded_bytes {
        0 => "not loaded at all: the budget is used up".to_owned(),
        loaded => format!("cut at line {line}: only {loaded} bytes are loaded"),
    });
    let doubles = file.doubles.iter().map(|other| format!("doubles {other}"));
    let mut remarks: Vec<String> = cut.into_iter().chain(doubles).collect();
    if file.unreadable {
        remarks.push("UTF-16: the model gets garbage".into());
    }
    let is_sound = remarks.is_empty();
    if let Some(importer) = &file.imported_by {
        remarks.insert(0, format!("imported by {importer}"));
    }
    let tone = if is_sound { Tone::Faint } else { Tone::Wary };
    (tone, remarks.join("; "))
}

fn left_out(screen: &mut Screen, title: &str, items: &[Left]) {
    let row = |Left { path, line, reason }: &Left| {
        let place = line.map_or(path.clone(), |line| format!("{path}:{line}"));
        vec![(Tone::Plain, place), (Tone::Wary, reason.clone())]
    };
    if !items.is_empty() {
        screen.gap().line(Tone::Strong, title);
        screen.table("  ", items.iter().map(row));
    }
}

/// Suggests the single layout if a host loads the same text twice because it also reads another host's instruction
/// file.
fn offer_single_layout<'f>(screen: &mut Screen, mut files: impl Iterator<Item = &'f File>) {
    let is_in_project = |path: &str| !path.starts_with(['~', '/']);
    let is_a_doubled_mirror = |file: &File| {
        file.imported_by.is_none()
            && is_in_project(&file.path)
            && file.doubles.as_deref().is_some_and(is_in_project)
            && (file.path.ends_with("CLAUDE.md") || file.path.ends_with("GEMINI.md"))
    };
    if files.any(is_a_doubled_mirror) {
        let offer = "`agentlay init --layout single` gives each host the text once.";
        screen.line(Tone::Info, offer);
    }
}

fn does_not_start(name: &str, explanation: &Explanation) -> Option<String> {
    let Left { path, line, reason } = explanation.stopped_by.as_ref()?;
    Some(format!(
        "{name} does not start until {path}:{} is corrected: {reason}",
        line.unwrap_or(1)
    ))
}

pub fn one(name: &str, folder: &str, explanation: &Explanation) -> Screen {
    let Explanation { budget, files, .. } = explanation;
    let evidence = explanation.tested_with.unwrap_or("(from docs)");
    let mut screen = Screen::of_lines(Tone::Wary, does_not_start(name, explanation));
    let verb = if explanation.stopped_by.is_some() {
        "would load"
    } else {
        "loads"
    };
    screen.line(
        Tone::Strong,
        format!("{name} {evidence}, started in {folder}, {verb}:"),
    );
    let total = loaded_bytes(files);
    let largest = files.iter().map(|file| file.bytes).max().unwrap_or(0);
    let digits = largest.to_string().len();
    let row = |file: &File| {
        vec![
            (Tone::Plain, file.path.clone()),
            (Tone::Plain, format!("{:>digits$} B", file.bytes)),
            (Tone::Info, bar(file.bytes, budget.unwrap_or(total))),
            remarks(file),
        ]
    };
    screen.table("  ", files.iter().map(row));
    let summary = match budget {
        _ if files.is_empty() => "  no instruction file".to_owned(),
        Some(budget) => {
            format!("  {total} bytes in all; the limit for the project's files is {budget}")
        }
        None => {
            format!("  {total} bytes in all, with no shared budget; each bar is that file's share")
        }
    };
    screen.line(Tone::Faint, summary);
    offer_single_layout(&mut screen, files.iter());
    left_out(&mut screen, "Not loaded:", &explanation.hidden);
    let skills = &explanation.skills;
    let none = if skills.is_empty() { " none" } else { "" };
    screen.gap().line(Tone::Strong, format!("Skills:{none}"));
    let row = |Skill { name, path }: &Skill| {
        vec![(Tone::Plain, name.clone()), (Tone::Faint, path.clone())]
    };
    screen.table("  ", skills.iter().map(row));
    let dropped = &explanation.dropped_skills;
    left_out(&mut screen, "Skills not offered:", dropped);
    super::cost::chart(&mut screen, &explanation.cost);
    super::guards::standings(&mut screen, &explanation.guards);
    screen
}

fn loaded_bytes(files: &[File]) -> usize {
    files.iter().map(|file| file.loaded_bytes).sum()
}

pub fn all(explanations: &[Explanation]) -> Screen {
    let files = explanations.iter().flat_map(|host| &host.files);
    let hidden = explanations.iter().flat_map(|host| &host.hidden);
    let mut paths: BTreeSet<&String> = files.clone().map(|file| &file.path).collect();
    paths.extend(hidden.map(|left| &left.path));
    let cell = |files: &[File], path: &str| match files.iter().rfind(|file| file.path == path) {
        Some(file) if file.cut_at_line.is_some() => (Tone::Wary, "cut".to_owned()),
        Some(file) if file.doubles.is_some() => (Tone::Wary, "doubled".to_owned()),
        Some(_) => (Tone::Good, "loaded".to_owned()),
        None => (Tone::Faint, "-".to_owned()),
    };
    let row = |title: (Tone, &str), cell: &dyn Fn(&Explanation) -> (Tone, String)| {
        std::iter::once((title.0, title.1.to_owned()))
            .chain(explanations.iter().map(cell))
            .collect()
    };
    let mut rows: Vec<Vec<_>> = vec![row((Tone::Strong, "file"), &|explanation| {
        (Tone::Strong, explanation.host.to_owned())
    })];
    for path in paths {
        rows.push(row((Tone::Plain, path), &|host| cell(&host.files, path)));
    }
    let bytes = |host: &Explanation| (Tone::Plain, loaded_bytes(&host.files).to_string());
    let skills = |host: &Explanation| (Tone::Plain, host.skills.len().to_string());
    rows.push(row((Tone::Faint, "bytes"), &bytes));
    rows.push(row((Tone::Faint, "skills"), &skills));
    rows.push(row((Tone::Strong, "added to each request"), &|_| {
        (Tone::Plain, String::new())
    }));
    for kind in [
        "instructions",
        "rule",
        "skill",
        "subagent",
        "command",
        "tree",
        "wrapping",
    ] {
        let bytes = |host: &Explanation| {
            host.cost
                .parts
                .iter()
                .filter(|part| part.kind == kind)
                .map(|part| part.bytes)
                .sum::<usize>()
        };
        if explanations.iter().any(|host| bytes(host) > 0) {
            rows.push(row((Tone::Faint, &format!("  {kind}")), &|host| {
                (Tone::Plain, format!("{} B", bytes(host)))
            }));
        }
    }
    rows.push(row((Tone::Plain, "  in all"), &|host| {
        (Tone::Plain, format!("{} B", host.cost.bytes))
    }));
    rows.push(row((Tone::Plain, "  tokens, estimated"), &|host| {
        (Tone::Plain, format!("~{}", host.cost.tokens))
    }));
    let mut screen = Screen::default();
    screen.table("", rows).gap();
    let left_out = BTreeSet::from_iter(
        explanations
            .iter()
            .flat_map(|host| &host.cost.not_counted)
            .map(|part| {
                if part.kind == "mcp" {
                    format!("the server {}", part.name)
                } else {
                    part.name.clone()
                }
            }),
    );
    if !left_out.is_empty() {
        screen.line(
            Tone::Wary,
            format!("Not counted: {}.", crate::model::words::list(left_out)),
        );
    }
    screen.line(
        Tone::Faint,
        "`agentlay explain HOST` shows the details for one host.",
    );
    offer_single_layout(&mut screen, files);
    screen
}

/// Lists the files whose text a host loads twice, and the skills that it leaves out.
pub fn clashes(explanations: &[Explanation]) -> Screen {
    let mut hosts_of: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for explanation in explanations {
        let mut note = |line| hosts_of.entry(line).or_default().push(explanation.host);
        if let Some(line) = does_not_start("it", explanation) {
            note(line);
        }
        for file in &explanation.files {
            if let Some(first) = &file.doubles {
                note(format!("{} doubles {first}", file.path));
            }
        }
        for left in &explanation.dropped_skills {
            note(format!("{} is not offered: {}", left.path, left.reason));
        }
    }
    let line = |(clash, hosts): (String, Vec<&str>)| format!("{}: {clash}", hosts.join(", "));
    Screen::of_lines(Tone::Wary, hosts_of.into_iter().map(line))
}
