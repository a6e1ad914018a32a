//! A plan and its findings, for people.

use super::diff::Diff;
use super::{Screen, Tone};
use crate::model::{Action, Change, Env, Finding, Plan, RelPath, Severity, words};
use crate::work::{Gate, WorkItem};
use std::collections::{BTreeMap, HashMap};

/// More changes of one sort than this in one place are shown as a count.
const MAX_LISTED: usize = 3;
const MAX_ERRORS_OF_A_CODE: usize = 10;
const MAX_CAUSES_OF_A_CODE: usize = 3;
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

pub fn changes(plan: &Plan, env: &Env, is_verbose: bool) -> Screen {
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
        _ if path.as_str().starts_with(['~', '/']) => {
            let kind = ["/skills/", "/agents/", "/commands/"]
                .iter()
                .find_map(|kind| Some(path.as_str().find(kind)? + kind.len()));
            path.as_str()[..kind.unwrap_or(path.as_str().len())].to_owned()
        }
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
            [first, ..] if group.len() > MAX_LISTED && !is_verbose => rows.push(row(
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

/// A finding's message without the names, paths and numbers in it.
fn cause_of(finding: &Finding) -> String {
    let unquoted = finding
        .message
        .split('"')
        .step_by(2)
        .flat_map(str::split_whitespace);
    unquoted
        .filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()))
        .collect()
}

/// Each error by itself. Of the other findings, the first of each cause, with a count.
pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>, is_verbose: bool) -> Screen {
    let mut causes: Vec<(&Finding, usize)> = Vec::new();
    let mut places = HashMap::new();
    let mut shown = HashMap::new();
    let mut hidden = BTreeMap::new();
    for (index, finding) in findings.into_iter().enumerate() {
        let is_single = is_verbose || finding.is_error();
        let cause = (
            finding.code.name(),
            if is_single {
                index.to_string()
            } else {
                cause_of(finding)
            },
        );
        let most = if finding.is_error() {
            MAX_ERRORS_OF_A_CODE
        } else {
            MAX_CAUSES_OF_A_CODE
        };
        let count: &mut usize = shown.entry(finding.code.name()).or_default();
        match places
            .get(&cause)
            .and_then(|place: &usize| causes.get_mut(*place))
        {
            Some((_, alike)) => *alike += 1,
            None if *count >= most && !is_verbose => {
                *hidden.entry(finding.code.name()).or_insert(0_usize) += 1
            }
            None => {
                *count += 1;
                places.insert(cause, causes.len());
                causes.push((finding, 0));
            }
        }
    }
    let mut screen = Screen::default();
    for (finding, alike) in &causes {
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
        screen.put(Tone::Strong, format!(" {}", finding.place()));
        screen.put(
            Tone::Strong,
            if *alike > 0 {
                format!(" and {alike} more")
            } else {
                String::new()
            },
        );
        screen.line(
            Tone::Plain,
            format!(": {}", lines.next().unwrap_or_default()),
        );
        for line in lines {
            // A name can hold a line break, and GitHub's runner obeys a line that starts with `::`.
            let guard = if line.trim_start().starts_with("::") {
                "| "
            } else {
                ""
            };
            screen.line(Tone::Plain, format!("  {guard}{line}"));
        }
        screen.line(Tone::Faint, format!("  fix: {}", finding.fix));
    }
    if !hidden.is_empty() {
        let more = words::list(
            hidden
                .iter()
                .map(|(code, count)| format!("{count} more of {code}")),
        );
        screen.line(
            Tone::Faint,
            format!("... and {more}. --verbose lists them all."),
        );
    } else if causes.iter().any(|(_, alike)| *alike > 0) {
        screen.line(Tone::Faint, "--verbose lists them all.");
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
