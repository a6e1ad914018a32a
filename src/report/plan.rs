//! The text output for a plan and its findings.

use super::diff::Diff;
use super::{Screen, Tone};
use crate::model::{Action, Change, Code, Env, Finding, Plan, RelPath, Severity, words};
use crate::work::{Gate, WorkItem};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// If a folder has more than this many changes with the same action and reason, they are shown as a count.
const MAX_LISTED: usize = 3;
const MAX_ERRORS_OF_A_CODE: usize = 10;
const MAX_CAUSES_OF_A_CODE: usize = 3;
const MAX_FINDINGS_FOR_A_MODEL: usize = 5;

fn by_path(plan: &Plan) -> Vec<&Change> {
    let mut changes: Vec<&Change> = plan.project.iter().collect();
    changes.sort_unstable_by_key(|change| &change.path);
    changes
}

pub fn diffs_of(
    plan: &Plan,
    highlights: bool,
    is_shown: impl Fn(&Change<RelPath>) -> bool,
) -> Screen {
    let mut screen = Screen::default();
    let mut changes = by_path(plan);
    // The lock's diff is long and tells a reader the least, so it comes last.
    changes.sort_by_key(|change| change.path.name() == RelPath::split(crate::model::LOCK_PATH).1);
    for change in changes.into_iter().filter(|change| is_shown(change)) {
        screen.append(Diff::of(change.path.as_str(), change, highlights).screen);
    }
    screen
}

/// Like `diffs_of`, but returns `None` if the diffs have more lines than `limit`. A large pack is ruled out by its
/// line counts alone, because its diff would take ten times its size in memory.
pub fn short_diffs_of(
    plan: &Plan,
    highlights: bool,
    limit: usize,
    is_shown: impl Fn(&Change<RelPath>) -> bool,
) -> Option<Screen> {
    let changes = plan.project.iter().filter(|change| is_shown(change));
    (changes.map(Diff::least_lines).sum::<usize>() <= limit)
        .then(|| diffs_of(plan, highlights, is_shown))
        .filter(|screen| screen.lines() <= limit)
}

pub fn diffs(plan: &Plan, env: &Env, highlights: bool) -> Screen {
    let mut screen = diffs_of(plan, highlights, |_| true);
    for change in &plan.user {
        screen.append(Diff::of(&env.shorten(&change.path), change, highlights).screen);
    }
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
    // Changes are grouped by host folder, and nested files are grouped by name.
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
        let path = &change.path;
        let rank = (path.as_str().starts_with('.'), !path.parent().is_root());
        let key = (rank, place(path), change.action() as u8, &change.why);
        groups.entry(key).or_default().push(change);
    }
    let mut rows = Vec::new();
    for ((_, place, _, why), group) in groups {
        if group.len() > MAX_LISTED && !is_verbose {
            let files = format!("{place} ({} files)", group.len());
            rows.push(row(group[0].action(), files, why));
            continue;
        }
        for change in group {
            rows.push(row(change.action(), change.path.to_string(), why));
        }
    }
    for change in &plan.user {
        rows.push(row(change.action(), env.shorten(&change.path), &change.why));
    }
    let mut screen = Screen::default();
    screen.table("  ", rows);
    screen.into_prose()
}

pub fn messages(plan: &Plan) -> Screen {
    let mut screen = Screen::of_lines(Tone::Plain, &plan.messages).into_prose();
    screen.append(alerts(plan));
    screen
}

pub fn alerts(plan: &Plan) -> Screen {
    Screen::of_lines(Tone::Wary, &plan.alerts).into_prose()
}

/// Returns a finding's message without its names, paths and numbers, so that findings with one cause can be grouped.
fn cause_of(finding: &Finding) -> String {
    let unquoted = finding.message.split('"').step_by(2);
    unquoted
        .flat_map(str::split_whitespace)
        .filter(|word| !word.contains(|c: char| c == '/' || c.is_ascii_digit()))
        .collect()
}

/// Lists each error separately. Other findings are grouped by cause, and each group shows its first finding and a
/// count.
pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>, is_verbose: bool) -> Screen {
    let mut causes: Vec<(&Finding, usize)> = Vec::new();
    let mut places: HashMap<_, usize> = HashMap::new();
    let mut shown = HashMap::new();
    let mut hidden = BTreeMap::new();
    for (index, finding) in findings.into_iter().enumerate() {
        let code = finding.code.name();
        // The warning that a copy held a secret appears only once, so it must name every file.
        let is_verbose = is_verbose || finding.code == Code::SecretInText;
        let cause = if is_verbose || finding.is_error() {
            (code, index.to_string())
        } else {
            (code, cause_of(finding))
        };
        let most = if finding.is_error() {
            MAX_ERRORS_OF_A_CODE
        } else {
            MAX_CAUSES_OF_A_CODE
        };
        let count: &mut usize = shown.entry(code).or_default();
        match places.get(&cause) {
            Some(&place) => causes[place].1 += 1,
            None if *count >= most && !is_verbose => *hidden.entry(code).or_insert(0_usize) += 1,
            None => {
                *count += 1;
                places.insert(cause, causes.len());
                causes.push((finding, 0));
            }
        }
    }
    let mut screen = Screen::default();
    for (finding, alike) in &causes {
        let (code, severity) = (finding.code.name(), finding.code.severity());
        let tone = match severity {
            Severity::Error => Tone::Bad,
            Severity::Warning => Tone::Wary,
            Severity::Note => Tone::Info,
        };
        let mut lines = finding.message.split('\n');
        screen.put(tone, format!("{}[{code}]", severity.name()));
        screen.put(Tone::Strong, format!(" {}", finding.place()));
        if *alike > 0 {
            screen.put(Tone::Strong, format!(" and {alike} more"));
        }
        let first = lines.next().unwrap_or_default();
        screen.prose(Tone::Plain, format!(": {first}"));
        for line in lines {
            // A file name can contain a line break, and GitHub's runner executes a line that starts with `::` as a
            // workflow command.
            let is_a_command = line.trim_start().starts_with("::");
            let guard = if is_a_command { "| " } else { "" };
            screen.line(Tone::Plain, format!("  {guard}{line}"));
        }
        let fix = format!("  fix: {}", finding.fix);
        // A command outside a code span must stay on one line.
        let mut outside_code = finding.fix.split('`').step_by(2);
        match outside_code.any(|text| text.contains("agentlay ") || text.contains("git ")) {
            true => screen.line(Tone::Faint, fix),
            false => screen.prose(Tone::Faint, fix),
        };
    }
    if !hidden.is_empty() {
        let more = |(code, count)| format!("{count} more of {code}");
        let more = words::list(hidden.iter().map(more));
        let hint = format!("... and {more}. --verbose lists them all.");
        screen.line(Tone::Faint, hint);
    } else if causes.iter().any(|(_, alike)| *alike > 0) {
        screen.line(Tone::Faint, "--verbose lists them all.");
    }
    screen
}

/// Returns a count such as `2 errors, 1 warning`, which is empty if there are no findings.
pub fn tally(findings: &[Finding]) -> String {
    let of = |severity: Severity| {
        let has_it = |finding: &&Finding| finding.code.severity() == severity;
        let count = findings.iter().filter(has_it).count();
        (count > 0).then(|| words::count(count, severity.name()))
    };
    let severities = [Severity::Error, Severity::Warning, Severity::Note];
    Vec::from_iter(severities.into_iter().filter_map(of)).join(", ")
}

/// Formats findings as workflow commands, which GitHub Actions shows on the lines of a pull request. `prefix` is the
/// project's folder in the repository.
pub fn annotations(findings: &[Finding], prefix: &RelPath) -> Screen {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let annotation = |finding: &Finding| {
        let level = match finding.code.severity() {
            Severity::Note => "notice",
            severity => severity.name(),
        };
        let file = data(prefix.child(&finding.path).as_str());
        let file = file.replace(':', "%3A").replace(',', "%2C");
        let line = finding.line.unwrap_or(1);
        let title = finding.code.name();
        let message = data(&format!("{}\nfix: {}", finding.message, finding.fix));
        format!("::{level} file={file},line={line},title={title}::{message}")
    };
    Screen::of_lines(
        Tone::Plain,
        findings
            .iter()
            .filter(|finding| !finding.is_quiet())
            .map(annotation),
    )
}

/// Returns the text that a turn-end hook gives the model when the check fails.
pub fn for_a_model(errors: &[&Finding]) -> String {
    let mut lines = vec!["agentlay check failed:".to_owned()];
    for finding in errors.iter().take(MAX_FINDINGS_FOR_A_MODEL) {
        let first = finding.message.lines().next().unwrap_or_default();
        lines.push(format!("- {}: {first}", finding.place()));
    }
    if errors.len() > MAX_FINDINGS_FOR_A_MODEL {
        let more = errors.len() - MAX_FINDINGS_FOR_A_MODEL;
        lines.push(format!("- and {more} more"));
    }
    let fixes: BTreeSet<&str> = errors.iter().map(|finding| finding.fix.as_str()).collect();
    for fix in fixes.into_iter().take(MAX_FINDINGS_FOR_A_MODEL) {
        lines.push(if fix.starts_with("agentlay ") {
            format!("Run `{fix}`.")
        } else {
            format!("To fix: {fix}.")
        });
    }
    Screen::of_lines(Tone::Plain, lines).render(Default::default())
}

pub fn work(items: &[WorkItem]) -> Screen {
    let word = |value: &dyn std::fmt::Debug| format!("{value:?}").to_lowercase();
    let mut screen = Screen::default();
    for item in items {
        let tone = match item.gate {
            Gate::Done => Tone::Good,
            _ => Tone::Wary,
        };
        screen.gap().put(Tone::Strong, &item.name);
        screen.put(Tone::Plain, ": ").line(tone, word(&item.gate));
        if let Some(next) = &item.next {
            let rows = item.deliverables.iter().map(|file| {
                let state = word(&file.state);
                vec![(Tone::Plain, file.path.clone()), (Tone::Faint, state)]
            });
            screen.table("  ", rows);
            for task in &item.open_tasks {
                screen.line(Tone::Plain, format!("  [ ] {}: {}", task.id, task.text));
            }
            screen.line(Tone::Plain, format!("  next: {next}"));
        }
    }
    screen
}
