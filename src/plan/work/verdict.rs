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
];
/// After a verdict, these give its reason.
const REASONS: &[&str] = &["to", "because", "since", "due", "until", "for", "on", "in"];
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
        let (label, content) = prose.split_once(':').unwrap_or_default();
        let is_shouted = |clause: &str| ["FAIL", "NOT "].iter().any(|word| opening(clause).starts_with(word));
        let mut clauses = prose.split([':', ';', ',', '.', '(', ')', '|', '-', '–', '—', '→']);
        is_verdict(&prose)
            || is_verdict(content) && !label.to_lowercase().contains("expect")
            || clauses.any(|clause| is_shouted(clause) && is_verdict(clause))
    })
}

fn opening(text: &str) -> &str {
    text.trim_start_matches(|c: char| !c.is_alphanumeric())
}

fn first_word(text: &str) -> String {
    text.trim_start().chars().take_while(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

fn is_verdict(text: &str) -> bool {
    let (marks, text) = text.split_at(text.len() - opening(text).len());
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
