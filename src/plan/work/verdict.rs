//! Whether a piece of evidence says that its criterion failed or was not tried.

use super::ids::strip_word;

/// These can also start a sentence about the product, as in "Pending orders are listed".
const VERDICTS: &[&str] = &[
    "failed",
    "fails",
    "fail",
    "failing",
    "skipped",
    "pending",
    "blocked",
    "todo",
    "tbd",
    "n/a",
    "unverified",
    "untested",
    "unchecked",
    "unmet",
    "wip",
    "deferred",
    "postponed",
    "partial",
    "incomplete",
    "in progress",
];
/// After a verdict, these give its reason.
const REASONS: &[&str] = &["to", "because", "since", "due", "until", "for", "on", "in"];
const NOTHING: &[&str] = &["0", "no", "none", "false", "-", "–", "—"];
const DENIALS: &[&str] = &[
    "not yet ",
    "not ",
    "could not be ",
    "could not ",
    "couldn't ",
    "cannot be ",
    "cannot ",
    "can't ",
    "unable to ",
    "did not ",
    "didn't ",
    "does not ",
    "partially ",
    "partly ",
];
const DENIED: &[&str] = &[
    "verified",
    "verify",
    "tested",
    "test",
    "checked",
    "check",
    "run",
    "tried",
    "met",
    "done",
    "pass",
    "passing",
    "implemented",
    "confirmed",
    "confirm",
];

/// `evidence` is what follows the criterion's id.
pub fn admits_failure(evidence: &str) -> bool {
    evidence.lines().any(|line| {
        // What a command printed is quoted, and is no verdict.
        let prose = line.split(['`', '"']).step_by(2).collect::<Vec<_>>().join("code");
        let (label, content) = prose.trim_start_matches([':', '*']).split_once(':').unwrap_or_default();
        let is_a_result = ["status", "result", "verdict", "outcome"].contains(&first_word(opening(label)).as_str());
        let is_answered_no = ["pass", "passed", "met", "verified", "ok"].contains(&first_word(opening(label)).as_str())
            && opening(content).trim_end().eq_ignore_ascii_case("no");
        let is_shouted = |clause: &str| ["FAIL", "NOT "].iter().any(|word| opening(clause).starts_with(word));
        let mut clauses = prose.split([':', ';', ',', '.', '(', ')', '|', '-', '–', '—', '→']);
        // As in a table's column "Failed".
        if is_verdict(label) && NOTHING.contains(&content.trim_matches([' ', '*', '.']).to_lowercase().as_str()) {
            return false;
        }
        is_verdict(&prose)
            || is_a_result && is_verdict(content)
            || prose
                .split_once(':')
                .is_some_and(|(label, content)| is_verdict(content) && !label.to_lowercase().contains("expect"))
            || is_answered_no
            || counts_failures(&prose)
            || clauses.any(|clause| is_shouted(clause) && is_verdict(clause))
    })
}

/// Whether the last summary of a test run in some pasted output has failures, and `evidence` does not explain them.
pub fn shows_failure(output: &str, evidence: &str) -> bool {
    let summary = output.lines().rfind(|line| count_of("passed", line).or(count_of("failed", line)).is_some());
    !tells_history(evidence)
        && summary.is_some_and(|line| count_of("passed", line).is_some() && count_of("failed", line) > Some(0))
}

/// The number before `word`, as in "3 passed".
fn count_of(word: &str, line: &str) -> Option<usize> {
    let words: Vec<&str> = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.windows(2).find(|pair| pair[1] == word && pair[0].parse::<usize>().is_ok())?[0].parse().ok()
}

fn tells_history(prose: &str) -> bool {
    let lower = prose.to_lowercase();
    ["before", "without", "now", "then", "expected", "unrelated", "existing"].iter().any(|word| lower.contains(word))
}

/// As in "1 failed, 3 passed", unless that tells how it was before the change.
fn counts_failures(prose: &str) -> bool {
    let lower = prose.to_lowercase();
    let is_a_count = |clause: &str| match clause.split_whitespace().collect::<Vec<_>>()[..] {
        [.., count, "failed" | "failing" | "failure" | "failures"] | [.., count, "failed", "in", _] => {
            count.parse::<usize>().is_ok_and(|count| count > 0)
        }
        _ => false,
    };
    !tells_history(prose) && lower.contains("passed") && lower.split([':', ';', ',', '.', '(', ')']).any(is_a_count)
}

fn opening(text: &str) -> &str {
    text.trim_start_matches(|c: char| !c.is_alphanumeric())
}

fn first_word(text: &str) -> String {
    text.trim_start().chars().take_while(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

pub fn is_verdict(text: &str) -> bool {
    let (marks, text) = text.split_at(text.len() - opening(text).len());
    let text = strip_word(text, "still ").unwrap_or(text);
    let stands_alone = |verdict: &&str| {
        let Some(rest) = strip_word(text, verdict) else { return false };
        let is_longer_word = rest.trim_start_matches(['_', '-', '=', '.']).starts_with(char::is_alphanumeric);
        let is_shouted = text.starts_with(&verdict.to_uppercase());
        let next = first_word(rest);
        let gives_reason = REASONS.contains(&next.as_str()) && *verdict != "fails";
        !is_longer_word && (next.is_empty() || gives_reason || is_shouted && next != "list")
    };
    let mut denied = DENIALS.iter().filter_map(|denial| strip_word(text, denial));
    marks.contains(['❌', '✗', '✘'])
        || VERDICTS.iter().any(stands_alone)
        || denied.any(|rest| DENIED.contains(&first_word(rest).as_str()))
}
