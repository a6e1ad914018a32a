//! What hosts load, for people.

use super::{Screen, Tone};
use crate::inspect::explain::{Explanation, File, Left};

const BAR_CELLS: usize = 10;

fn bar(bytes: usize, whole: usize) -> String {
    let filled = (bytes * BAR_CELLS).div_ceil(whole.max(1)).min(BAR_CELLS);
    format!("{}{}", "█".repeat(filled), "░".repeat(BAR_CELLS - filled))
}

fn remarks(file: &File) -> (Tone, String) {
    let cut = file.cut_at_line.map(|line| match file.loaded_bytes {
        0 => "cut whole: the budget is used up".to_owned(),
        loaded => format!("cut at line {line}: only {loaded} bytes are loaded"),
    });
    let problems = [
        cut,
        file.doubles
            .as_ref()
            .map(|other| format!("doubles {other}")),
        file.unreadable
            .then(|| "UTF-16: the model gets garbage".into()),
    ];
    let tone = if problems.iter().any(Option::is_some) {
        Tone::Wary
    } else {
        Tone::Faint
    };
    let import = file
        .imported_by
        .as_ref()
        .map(|importer| format!("imported by {importer}"));
    (
        tone,
        import
            .into_iter()
            .chain(problems.into_iter().flatten())
            .collect::<Vec<_>>()
            .join("; "),
    )
}

fn left_out(screen: &mut Screen, title: &str, items: &[Left]) {
    let row = |Left { path, line, reason }: &Left| {
        vec![
            (
                Tone::Plain,
                line.map_or(path.clone(), |line| format!("{path}:{line}")),
            ),
            (Tone::Wary, reason.clone()),
        ]
    };
    if !items.is_empty() {
        screen
            .gap()
            .line(Tone::Strong, title)
            .table("  ", &items.iter().map(row).collect::<Vec<_>>());
    }
}

/// The single layout helps where the doubled file is another host's instruction file.
fn offer_single_layout<'f>(screen: &mut Screen, mut files: impl Iterator<Item = &'f File>) {
    let is_a_mirror = |file: &File| {
        file.imported_by.is_none()
            && !file.path.starts_with(['~', '/'])
            && file
                .doubles
                .as_ref()
                .is_some_and(|first| !first.starts_with(['~', '/']))
            && ["CLAUDE.md", "GEMINI.md"]
                .iter()
                .any(|name| file.path.ends_with(name))
    };
    if files.any(|file| file.doubles.is_some() && is_a_mirror(file)) {
        screen.line(
            Tone::Info,
            "`agentlay init --layout single` gives each host the text once.",
        );
    }
}

pub fn one(name: &str, folder: &str, explanation: &Explanation) -> Screen {
    let Explanation {
        tested_with,
        budget,
        files,
        hidden,
        skills,
        dropped_skills,
        ..
    } = explanation;
    let mut screen = Screen::default();
    let evidence = tested_with.map_or("(from docs)".to_owned(), str::to_owned);
    screen.line(
        Tone::Strong,
        format!("{name} {evidence}, started in {folder}, loads:"),
    );
    let total: usize = files.iter().map(|file| file.loaded_bytes).sum();
    let digits = files
        .iter()
        .map(|file| file.bytes.to_string().len())
        .max()
        .unwrap_or(0);
    let row = |file: &File| {
        vec![
            (Tone::Plain, file.path.clone()),
            (Tone::Plain, format!("{:>digits$} B", file.bytes)),
            (Tone::Info, bar(file.bytes, budget.unwrap_or(total))),
            remarks(file),
        ]
    };
    screen.table("  ", &files.iter().map(row).collect::<Vec<_>>());
    screen.line(
        Tone::Faint,
        match budget {
            _ if files.is_empty() => "  no instruction file".to_owned(),
            Some(budget) => {
                format!("  {total} bytes in all; the project's files may have {budget}")
            }
            None => format!(
                "  {total} bytes in all, with no shared budget; each bar is that file's share"
            ),
        },
    );
    offer_single_layout(&mut screen, files.iter());
    left_out(&mut screen, "Not loaded:", hidden);
    screen.gap().line(
        Tone::Strong,
        if skills.is_empty() {
            "Skills: none"
        } else {
            "Skills:"
        },
    );
    screen.table(
        "  ",
        &skills
            .iter()
            .map(|skill| {
                vec![
                    (Tone::Plain, skill.name.clone()),
                    (Tone::Faint, skill.path.clone()),
                ]
            })
            .collect::<Vec<_>>(),
    );
    left_out(&mut screen, "Skills not offered:", dropped_skills);
    super::guards::standings(&mut screen, &explanation.guards);
    screen
}

pub fn all(explanations: &[Explanation]) -> Screen {
    let loaded = explanations
        .iter()
        .flat_map(|explanation| explanation.files.iter().map(|file| &file.path));
    let paths: std::collections::BTreeSet<&String> = loaded
        .chain(
            explanations
                .iter()
                .flat_map(|e| e.hidden.iter().map(|left| &left.path)),
        )
        .collect();
    let cell = |explanation: &Explanation, path: &str| match explanation
        .files
        .iter()
        .rfind(|file| file.path == path)
    {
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
    rows.extend(
        paths
            .iter()
            .map(|path| row((Tone::Plain, path), &|explanation| cell(explanation, path))),
    );
    rows.push(row((Tone::Faint, "bytes"), &|explanation| {
        (
            Tone::Plain,
            explanation
                .files
                .iter()
                .map(|file| file.loaded_bytes)
                .sum::<usize>()
                .to_string(),
        )
    }));
    rows.push(row((Tone::Faint, "skills"), &|explanation| {
        (Tone::Plain, explanation.skills.len().to_string())
    }));
    let mut screen = Screen::default();
    screen
        .table("", &rows)
        .gap()
        .line(Tone::Faint, "`agentlay explain HOST` says why.");
    offer_single_layout(
        &mut screen,
        explanations
            .iter()
            .flat_map(|explanation| &explanation.files),
    );
    screen
}

/// The text that a host gets twice, and the skills that it leaves out.
pub fn clashes(explanations: &[Explanation]) -> Screen {
    let mut hosts_of: std::collections::BTreeMap<String, Vec<&str>> = Default::default();
    for Explanation {
        host,
        files,
        dropped_skills,
        ..
    } in explanations
    {
        let doubled = files
            .iter()
            .filter_map(|file| Some(format!("{} doubles {}", file.path, file.doubles.as_ref()?)));
        let dropped = dropped_skills
            .iter()
            .map(|left| format!("{} is not offered: {}", left.path, left.reason));
        doubled
            .chain(dropped)
            .for_each(|line| hosts_of.entry(line).or_default().push(host));
    }
    let mut screen = Screen::default();
    hosts_of.iter().for_each(|(line, hosts)| {
        _ = screen.line(Tone::Wary, format!("{}: {line}", hosts.join(", ")))
    });
    screen
}
