//! Hiding secrets in a diff. It works on broken TOML and JSON too, since that is what gets repaired.

use super::{IfUnsure, USER_FLAGS, find_in, is_reference, is_secret_name};
use crate::text::splice;
use std::ops::Range;

const MASK: &str = "********";
/// Tables in which any value may be a secret, whatever its name.
const PRIVATE_TABLES: &[&str] = &[
    "env",
    "environment",
    "set",
    "headers",
    "http_headers",
    "query_params",
];

/// The text with each secret replaced, line for line.
pub fn mask(text: &str) -> String {
    let mut hidden: Vec<Range<usize>> = Vec::new();
    // The table header, the keys of the open brackets, and the key whose value is being read.
    let (mut table, mut outer, mut key) = (String::new(), Vec::<String>::new(), String::new());
    let (mut at, mut line_end, mut previous) = (0, 0, "");
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        // Found once, since a whole file can be one line.
        if at >= line_end {
            line_end = at + rest.lines().next().unwrap_or_default().len();
        }
        let line = &text[at..line_end];
        let shift = |inner: Range<usize>| at + inner.start..at + inner.end;
        let mut length = c.len_utf8();
        let last = table
            .rsplit('.')
            .next()
            .into_iter()
            .chain(outer.iter().map(String::as_str));
        let is_private = || {
            last.clone()
                .chain(key.split('.'))
                .any(|name| PRIVATE_TABLES.contains(&name.trim_matches(['"', '\'', ' '])))
        };
        match c {
            '#' | '/' if c == '#' || rest.starts_with("//") => {
                length = line.len();
                let assigned = line
                    .find('=')
                    .filter(|_| is_private())
                    .map(|equals| equals + 1..length);
                hidden.extend(
                    find_in(line, IfUnsure::Hide)
                        .into_iter()
                        .chain(assigned)
                        .map(shift),
                );
            }
            '[' if outer.is_empty() && key.is_empty() => {
                length = line
                    .rfind(']')
                    .filter(|_| !line.contains('#'))
                    .or(line.find(']'))
                    .unwrap_or(line.len())
                    .max(1);
                table = line[..length].trim_matches(['[', ']', ' ']).to_owned();
            }
            '[' | '{' => outer.push(key.clone()),
            ']' | '}' => key = outer.pop().unwrap_or_default(),
            '\n' if outer.is_empty() => key.clear(),
            _ if c.is_whitespace() || ",=:\u{feff}".contains(c) => {}
            _ => {
                let (inner, whole) = token(rest, line);
                length = whole;
                let (word, after) = (
                    &rest[inner.clone()],
                    rest[length..].trim_start_matches([' ', '\t']),
                );
                let is_number_or_switch = inner.start == 0
                    && (word.len() < 6 || word.parse::<f64>().is_ok() && !is_private());
                let follows_flag = previous.starts_with('-')
                    && !previous.contains('=')
                    && is_secret_name(previous)
                    || USER_FLAGS.contains(&previous) && word.contains(':')
                    || previous == "-p" && word.starts_with(char::is_alphabetic);
                if after.starts_with([':', '.']) && inner.start > 0 || after.starts_with('=') {
                    key = word.to_owned();
                } else if is_number_or_switch || is_reference(word) {
                } else if is_private() || is_secret_name(&key) || follows_flag {
                    hidden.push(shift(inner));
                } else {
                    hidden.extend(
                        find_in(word, IfUnsure::Hide)
                            .into_iter()
                            .map(|found| shift(inner.start + found.start..inner.start + found.end)),
                    );
                }
                previous = word;
            }
        }
        at += length;
    }
    hidden.sort_by_key(|range| range.start);
    hidden.dedup_by(|next, kept| {
        next.start <= kept.end && {
            kept.end = kept.end.max(next.end);
            true
        }
    });
    let masked = |line: &str| {
        if line.trim().is_empty() {
            line.to_owned()
        } else {
            format!(
                "{MASK}{}",
                &line[line.trim_end_matches(['\r', '\n']).len()..]
            )
        }
    };
    splice(
        text,
        hidden
            .into_iter()
            .map(|range| {
                (
                    range.clone(),
                    text[range].split_inclusive('\n').map(masked).collect(),
                )
            })
            .collect(),
    )
}

/// The inside and the whole length of the string or bare word that starts `text` and its `line`.
fn token(text: &str, line: &str) -> (Range<usize>, usize) {
    let quotes = [
        ("\"\"\"", "\"\"\""),
        ("'''", "'''"),
        ("\"", "\""),
        ("'", "'"),
        ("“", "”"),
        ("”", "”"),
        ("‘", "’"),
    ];
    let Some((opener, closer)) = quotes
        .into_iter()
        .find(|(opener, _)| text.starts_with(opener))
    else {
        let end = line
            .find(|c: char| c.is_whitespace() || ",=]}".contains(c))
            .unwrap_or(line.len());
        return (0..end, end);
    };
    let scope = if opener.chars().count() == 3 {
        text
    } else {
        line
    };
    let mut closers = scope[opener.len()..]
        .match_indices(closer)
        .map(|(at, _)| at + opener.len());
    let is_escaped =
        |at: &usize| opener == "\"" && (at - scope[..*at].trim_end_matches('\\').len()) % 2 == 1;
    closers
        .find(|at| !is_escaped(at))
        .map_or((opener.len()..scope.len(), scope.len()), |end| {
            (opener.len()..end, end + closer.len())
        })
}
