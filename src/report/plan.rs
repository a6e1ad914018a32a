//! A plan and its findings, for people.

use super::diff::Diff;
use super::{Screen, Tone};
use crate::model::{Action, Change, Env, Finding, Plan, RelPath, Severity, words};
use crate::work::{Gate, WorkItem};
use std::collections::BTreeMap;

/// More changes of one sort than this in one place are shown as a count.
const MAX_LISTED: usize = 3;
const MAX_FINDINGS_OF_A_CODE: usize = 10;
const MAX_FINDINGS_FOR_A_MODEL: usize = 5;

fn by_path(plan: &Plan) -> Vec<&Change> {
    let mut changes: Vec<&Change> = plan.project.iter().collect();
    changes.sort_unstable_by_key(|change| &change.path);
    changes
}

pub fn diffs(plan: &Plan, env: &Env, highlights: bool) -> Screen {
    let project = by_path(plan)
        .into_iter()
        .map(|change| Diff::of(change.path.as_str(), change, highlights));
    let user = plan
        .user
        .iter()
        .map(|change| Diff::of(&env.shorten(&change.path), change, highlights));
    let mut screen = Screen::default();
    project
        .chain(user)
        .for_each(|diff| _ = screen.append(diff.screen));
    screen
}

pub fn changes(plan: &Plan, env: &Env) -> Screen {
    let row = |action: Action, path: String, why: &str| {
        let (tone, verb) = match action {
            Action::Create => (Tone::Good, "create"),
            Action::Update => (Tone::Wary, "update"),
            Action::Delete => (Tone::Bad, "delete"),
        };
        vec![
            (tone, verb.to_owned()),
            (Tone::Plain, path),
            (Tone::Faint, why.to_owned()),
        ]
    };
    // A host's folder, or all nested files of one name.
    let place = |path: &RelPath| match path.parts().collect::<Vec<_>>()[..] {
        [first, second, _, ..] if first.starts_with('.') => format!("{first}/{second}/"),
        [_, .., name] if !path.as_str().starts_with('.') => format!("**/{name}"),
        _ => path.to_string(),
    };
    let mut groups: BTreeMap<_, Vec<&Change>> = BTreeMap::new();
    for change in by_path(plan) {
        let rank = (
            change.path.as_str().starts_with('.'),
            !change.path.parent().is_root(),
        );
        groups
            .entry((
                rank,
                place(&change.path),
                change.action() as u8,
                &change.why,
            ))
            .or_default()
            .push(change);
    }
    let mut rows = Vec::new();
    for ((_, place, _, why), group) in groups {
        match group[..] {
            [first, ..] if group.len() > MAX_LISTED => rows.push(row(
                first.action(),
                format!("{place} ({} files)", group.len()),
                why,
            )),
            _ => rows.extend(
                group
                    .iter()
                    .map(|change| row(change.action(), change.path.to_string(), why)),
            ),
        }
    }
    rows.extend(
        plan.user
            .iter()
            .map(|change| row(change.action(), env.shorten(&change.path), &change.why)),
    );
    let mut screen = Screen::default();
    screen.table("  ", &rows);
    screen
}

pub fn messages(plan: &Plan) -> Screen {
    let mut screen = Screen::default();
    plan.messages
        .iter()
        .for_each(|line| _ = screen.line(Tone::Plain, line));
    screen.append(alerts(plan));
    screen
}

pub fn alerts(plan: &Plan) -> Screen {
    let mut screen = Screen::default();
    plan.alerts
        .iter()
        .for_each(|line| _ = screen.line(Tone::Wary, line));
    screen
}

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Screen {
    let mut screen = Screen::default();
    let mut counts = BTreeMap::new();
    for finding in findings {
        let count = counts.entry(finding.code).or_insert(0_usize);
        *count += 1;
        if *count > MAX_FINDINGS_OF_A_CODE {
            continue;
        }
        let tone = match finding.code.severity() {
            Severity::Error => Tone::Bad,
            Severity::Warning => Tone::Wary,
            Severity::Note => Tone::Info,
        };
        let mut lines = finding.message.split('\n');
        screen.put(
            tone,
            format!(
                "{}[{}]",
                finding.code.severity().name(),
                finding.code.name()
            ),
        );
        screen
            .put(Tone::Strong, format!(" {}", finding.place()))
            .line(
                Tone::Plain,
                format!(": {}", lines.next().unwrap_or_default()),
            );
        lines.for_each(|line| _ = screen.line(Tone::Plain, format!("  {line}")));
        screen.line(Tone::Faint, format!("  fix: {}", finding.fix));
    }
    for (code, count) in counts
        .into_iter()
        .filter(|(_, count)| *count > MAX_FINDINGS_OF_A_CODE)
    {
        screen.line(
            Tone::Faint,
            format!(
                "... and {} more of {}; --json lists them all",
                count - MAX_FINDINGS_OF_A_CODE,
                code.name()
            ),
        );
    }
    screen
}

/// `2 errors, 1 warning`, or nothing.
pub fn tally(findings: &[Finding]) -> String {
    let of = |severity: Severity| {
        let count = findings
            .iter()
            .filter(|finding| finding.code.severity() == severity)
            .count();
        (count > 0).then(|| words::count(count, severity.name()))
    };
    [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .filter_map(of)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Workflow commands, which GitHub Actions shows on the lines of a pull request. `prefix` is the project's folder.
pub fn annotations(findings: &[Finding], prefix: &RelPath) -> Screen {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let mut screen = Screen::default();
    for Finding {
        path,
        line,
        code,
        message,
        fix,
    } in findings
    {
        let level = if code.severity() == Severity::Note {
            "notice"
        } else {
            code.severity().name()
        };
        let file = data(prefix.child(path).as_str())
            .replace(':', "%3A")
            .replace(',', "%2C");
        let message = data(&format!("{message}\nfix: {fix}"));
        screen.line(
            Tone::Plain,
            format!(
                "::{level} file={file},line={},title={}::{message}",
                line.unwrap_or(1),
                code.name()
            ),
        );
    }
    screen
}

/// What a turn-end hook tells the model.
pub fn for_a_model(errors: &[&Finding]) -> String {
    let mut screen = Screen::default();
    screen.line(Tone::Plain, "agentlay check failed:");
    for finding in errors.iter().take(MAX_FINDINGS_FOR_A_MODEL) {
        screen.line(
            Tone::Plain,
            format!(
                "- {}: {}",
                finding.place(),
                finding.message.lines().next().unwrap_or_default()
            ),
        );
    }
    if errors.len() > MAX_FINDINGS_FOR_A_MODEL {
        screen.line(
            Tone::Plain,
            format!("- and {} more", errors.len() - MAX_FINDINGS_FOR_A_MODEL),
        );
    }
    let mut fixes: Vec<&str> = errors.iter().map(|finding| finding.fix.as_str()).collect();
    fixes.sort_unstable();
    fixes.dedup();
    for fix in fixes.into_iter().take(MAX_FINDINGS_FOR_A_MODEL) {
        screen.line(
            Tone::Plain,
            if fix.starts_with("agentlay ") {
                format!("Run `{fix}`.")
            } else {
                format!("To fix: {fix}.")
            },
        );
    }
    screen.render(false)
}

pub fn work(items: &[WorkItem]) -> Screen {
    let word = |value: &dyn std::fmt::Debug| format!("{value:?}").to_lowercase();
    let mut screen = Screen::default();
    for item in items {
        screen
            .gap()
            .put(Tone::Strong, &item.name)
            .put(Tone::Plain, ": ")
            .line(
                if item.gate == Gate::Done {
                    Tone::Good
                } else {
                    Tone::Wary
                },
                word(&item.gate),
            );
        if let Some(next) = &item.next {
            let rows: Vec<_> = item
                .deliverables
                .iter()
                .map(|file| {
                    vec![
                        (Tone::Plain, file.path.clone()),
                        (Tone::Faint, word(&file.state)),
                    ]
                })
                .collect();
            screen
                .table("  ", &rows)
                .line(Tone::Plain, format!("  next: {next}"));
        }
    }
    screen
}
