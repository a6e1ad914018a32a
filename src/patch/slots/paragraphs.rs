//! A file of rules in which each of ours is one statement under a comment that names it.

use crate::patch::text::{is_blank, lines, splice};
use std::ops::Range;

const MARK: &str = "# agentlay: ";

struct Paragraph<'a> {
    name: &'a str,
    start: usize,
    statement: Range<usize>,
}

/// A table's header, or a call.
fn opens_a_statement(line: &str) -> bool {
    line.starts_with('[')
        || line
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_')
            .starts_with('(')
}

fn all(text: &str) -> Vec<Paragraph<'_>> {
    let (mut found, mut is_open) = (Vec::<Paragraph>::new(), false);
    for (range, line) in lines(text) {
        if let Some(name) = line.strip_prefix(MARK) {
            is_open = true;
            found.push(Paragraph {
                name: name.trim_end(),
                start: range.start,
                statement: range.end..range.end,
            });
        } else if let Some(last) = found.last_mut().filter(|_| is_open) {
            is_open = !is_blank(line)
                && !line.starts_with('#')
                && (last.statement.is_empty() || !opens_a_statement(line));
            if is_open {
                last.statement.end = range.end;
            }
        }
    }
    found
}

fn find<'a>(text: &'a str, name: &str) -> Option<Paragraph<'a>> {
    all(text)
        .into_iter()
        .find(|found| found.name == name.trim_end())
}

pub fn get<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    find(text, name).map(|found| text[found.statement].trim_end())
}

pub fn set(text: &str, name: &str, statement: &str) -> String {
    let paragraph = format!("{MARK}{name}\n{statement}\n");
    match find(text, name) {
        Some(old) => splice(text, vec![(old.start..old.statement.end, paragraph)]),
        None if text.is_empty() => paragraph,
        None => format!("{text}\n{paragraph}"),
    }
}

pub fn remove(text: &str, name: &str) -> String {
    let Some(old) = find(text, name) else {
        return text.to_owned();
    };
    let (above, below) = (&text[..old.start], &text[old.statement.end..]);
    let is_apart = below.is_empty() || below.starts_with('\n');
    let above = above
        .strip_suffix('\n')
        .filter(|_| is_apart)
        .unwrap_or(above);
    [above, below].concat()
}

/// Takes out only the comment, so that the statement is the user's.
pub fn unmark(text: &str, name: &str) -> String {
    let mark = find(text, name).map(|old| (old.start..old.statement.start, String::new()));
    splice(text, mark.into_iter().collect())
}

/// The user's own statements, each on the line where it stands.
pub fn users_part(text: &str) -> String {
    let blank = |ours: Paragraph| {
        let range = ours.start..ours.statement.end;
        (range.clone(), text[range].matches('\n').collect())
    };
    splice(text, all(text).into_iter().map(blank).collect())
}
