//! One line of a deliverable: the part that it belongs to, and the item that it may start.

use super::ids::{self, EMPHASIS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Goal,
    Criteria,
    Tasks,
    Evidence,
    Summary,
}

impl Part {
    /// Returns the part's heading in the template, followed by its synonyms.
    pub fn headings(self) -> &'static [&'static str] {
        match self {
            Self::Goal => &["goal", "objective", "problem", "purpose", "why"],
            Self::Criteria => &[
                "acceptance criteria",
                "acceptance",
                "criteria",
                "success criteria",
                "done when",
                "definition of done",
            ],
            Self::Tasks => &["tasks", "task", "steps", "to do", "work items"],
            Self::Evidence => &["evidence", "results", "verification", "checks"],
            Self::Summary => &["summary", "what changed", "changes", "outcome"],
        }
    }
}

#[derive(Clone)]
pub struct Line {
    pub number: usize,
    pub text: String,
    pub part: Option<Part>,
    /// The number of headings above this line, not counting the subheadings inside a part.
    pub section: usize,
    /// Whether the line is a heading inside a part. Such a heading may start an item.
    pub is_subheading: bool,
    pub is_code: bool,
    /// Whether the line is in the section on what was not checked.
    pub is_a_caveat: bool,
}

/// Returns the line's words in lower case, without marks, boxes or list numbers, so that reformatting changes nothing.
pub fn bare_words(line: &str) -> String {
    let lower = strip_marker(line).0.to_lowercase().replace("[x]", "");
    ids::words_of(&lower).join(" ")
}

/// Words that may stand before the id of a piece of evidence.
pub const RESULTS: &[&str] = &[
    "passed",
    "pass",
    "ok",
    "failed",
    "fail",
    "skipped",
    "not verified",
];

pub const FINISHED: &[&str] = &["done", "complete", "completed", "finished"];

/// A line that may start an item.
pub struct Start {
    pub indent: usize,
    pub is_listed: bool,
    pub is_struck: bool,
    pub number: Option<usize>,
    pub checked: Option<bool>,
    pub id: Option<String>,
    pub rest: String,
}

impl Start {
    pub fn of(line: &Line, prefix: &str) -> Option<Self> {
        let (rest, marker) = strip_marker(line.text.trim_start().trim_start_matches(['#', '|']));
        let (marked, checked) = strip_box(rest);
        let rest = marked.trim_start_matches(['*', '_', '`', '~', '(', '[', '|', ' ']);
        let named = ids::leading(rest, prefix)
            .map(|(id, after)| (id, after.to_owned()))
            .or_else(|| after_result(rest, prefix));
        let (id, after) = named.map_or((None, rest.to_owned()), |(id, after)| (Some(id), after));
        let is_row = line.text.trim_start().starts_with('|');
        let in_cell = |cell: &str| {
            let (_, checked) = strip_box(cell.trim());
            checked.or(is_finished(cell).then_some(true))
        };
        let at_end = || {
            let (_, checked) = strip_box(after.split_whitespace().next_back()?);
            checked.filter(|ticked| *ticked && id.is_some())
        };
        let content = after.trim_start_matches([':', '*', '.', ' ']);
        let checked = match checked.or(strip_box(content).1) {
            None if is_row => after.split('|').find_map(in_cell),
            None => at_end(),
            checked => checked,
        };
        let is_listed = (marker.is_some() || checked.is_some()) && !line.is_subheading && !is_row;
        let expanded = line.text.replace('\t', "    ");
        let indent = expanded.chars().take_while(|c| *c == ' ').count();
        let is_struck_out = |text: &str| text.starts_with("~~") && text.trim_end().ends_with("~~");
        let is_struck = id.is_some() && marked[..marked.len() - rest.len()].contains("~~")
            || is_struck_out(marked)
            || is_struck_out(content);
        let is_start = !line.is_code && (is_listed || id.is_some() && (indent == 0 || is_row));
        is_start.then_some(Self {
            indent,
            is_listed,
            is_struck,
            number: marker.flatten(),
            checked,
            id,
            rest: after,
        })
    }
}

/// Reads `FAILED AC2: ...` as if the result stood after the id.
fn after_result(text: &str, prefix: &str) -> Option<(String, String)> {
    RESULTS.iter().find_map(|result| {
        let rest = ids::strip_word(text, result)?
            .trim_start_matches(|c| EMPHASIS.contains(&c) || ":]".contains(c));
        ids::leading(rest, prefix).map(|(id, after)| (id, format!("{after}\n{result}")))
    })
}

/// Returns the line without its list marker, and the marker: `Some(None)` for a bullet, `Some(Some(n))` for a number.
pub fn strip_marker(line: &str) -> (&str, Option<Option<usize>>) {
    let line = line.trim_start();
    let digits = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let marked = if digits > 0 {
        line[digits..].strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–'])
    };
    match marked.filter(|rest| rest.starts_with([' ', '\t', '[', '\u{a0}'])) {
        Some(rest) => (rest.trim_start(), Some(line[..digits].parse().ok())),
        None => (line, None),
    }
}

fn strip_box(text: &str) -> (&str, Option<bool>) {
    if let Some((mark, rest)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && mark.trim().chars().count() <= 1
    {
        (rest.trim_start(), Some(mark.contains(['x', 'X', '✓', '✔'])))
    } else if let Some(rest) = text.strip_prefix(['✅', '☑', '✔', '✓']) {
        (rest.trim_start_matches(['\u{fe0f}', ' ']), Some(true))
    } else if let Some(rest) = text.strip_prefix(['☐', '⬜', '❌']) {
        (rest.trim_start(), Some(false))
    } else {
        (text, None)
    }
}

pub fn is_finished(status: &str) -> bool {
    let word = status
        .trim_start_matches(EMPHASIS)
        .trim_end_matches(|c| EMPHASIS.contains(&c) || c == '.');
    FINISHED.contains(&word.to_ascii_lowercase().as_str()) || word.starts_with('✅')
}
