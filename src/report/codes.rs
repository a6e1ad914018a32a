//! What each finding means, from the manual's page on findings.

use super::{Screen, Tone};
use crate::model::{Code, Severity};

const MANUAL: &str = include_str!("../../docs/findings.md");
const JSON_PAGE: &str = include_str!("../../docs/json.md");
const WIDTH: usize = 79;

/// Returns the manual's text under the code's heading.
pub fn section(code: Code) -> &'static str {
    let mut sections = MANUAL
        .split("\n### ")
        .filter_map(|section| section.split_once('\n'));
    let (_, text) = sections
        .find(|(heading, _)| heading.trim() == code.name())
        .unwrap_or_default();
    text.split("\n## ").next().unwrap_or_default().trim()
}

/// Returns the code and the meaning of an error that ends a run, from the manual's table of such errors.
pub fn error(word: &str) -> Option<(&'static str, &'static str)> {
    row_under("\n## Errors", word)
}

/// Returns the code and the meaning of a reason that `list` gives for an unavailable entry.
pub fn reason(word: &str) -> Option<(&'static str, &'static str)> {
    row_under("\n### Why an entry is unavailable", word)
}

fn row_under(heading: &str, word: &str) -> Option<(&'static str, &'static str)> {
    let table = JSON_PAGE.split_once(heading)?.1.split("\n## ").next()?;
    let mut rows = table.lines().filter_map(|row| {
        row.strip_prefix("| `")?
            .strip_suffix(" |")?
            .split_once("` | ")
    });
    rows.find(|(code, _)| *code == word)
}

/// Wraps a Markdown paragraph to fit a terminal. A link becomes its text, followed by the path of its page.
fn rows(paragraph: &str) -> Vec<String> {
    let mut pieces = paragraph.split("](");
    let first = pieces.next().unwrap_or_default().to_owned();
    let plain = pieces.fold(first, |mut plain, piece| {
        let (page, rest) = piece.split_once(')').unwrap_or_default();
        plain.rfind('[').map(|at| plain.remove(at));
        match page.split('#').next().filter(|page| !page.is_empty()) {
            Some(page) => format!("{plain} (docs/{page}){rest}"),
            None => plain + rest,
        }
    });
    let mut rows = Vec::<String>::new();
    for word in plain.replace("**", "").split_whitespace() {
        match rows
            .last_mut()
            .filter(|row| row.chars().count() + 1 + word.chars().count() <= WIDTH)
        {
            Some(row) => row.extend([" ", word]),
            None => rows.push(word.to_owned()),
        }
    }
    rows
}

pub fn describe(code: &str, severity: Severity, text: &str) -> Screen {
    let mut screen = Screen::of_lines(Tone::Strong, [format!("{}[{code}]", severity.name())]);
    for paragraph in text.lines().filter(|line| !line.trim().is_empty()) {
        screen.section(Screen::of_lines(Tone::Plain, rows(paragraph)));
    }
    screen
}
