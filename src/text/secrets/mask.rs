//! Hiding secrets in a diff. It works on broken TOML and JSON too, since that is what gets repaired.

use super::harmless;
use super::tokens_in;
use super::{IfUnsure, USER_FLAGS, find_in, is_reference, is_secret_name};
use crate::model::Root;
use crate::text::splice;
use std::collections::HashSet;
use std::ops::Range;

pub const MASK: &str = "********";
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
    mask_for(Root::Project, text)
}

/// Like `mask`, but in personal files a value is shown only if it is clearly harmless.
pub fn mask_for(root: Root, text: &str) -> String {
    without(
        text,
        [secrets_in(text, root), tokens_in(text.as_bytes())].concat(),
    )
}

/// Masks an excerpt of a server's entry. A value can be a secret because of a flag or a table that the excerpt leaves
/// out, so the whole `entries` decide too.
pub fn mask_excerpt(root: Root, excerpt: &str, entries: &[&str]) -> String {
    let mut hidden = [secrets_in(excerpt, root), tokens_in(excerpt.as_bytes())].concat();
    for entry in entries {
        for range in secrets_in(entry, root) {
            let quoted = format!("\"{}\"", &entry[range]);
            let found = excerpt.match_indices(&quoted);
            hidden.extend(found.map(|(at, _)| at + 1..at + quoted.len() - 1));
        }
    }
    without(excerpt, hidden)
}

/// Masks only the values that are secrets by their name or shape, so that a reviewer sees every ordinary setting.
pub fn mask_certain(text: &str) -> String {
    without(
        text,
        [find_in(text, IfUnsure::Pass), tokens_in(text.as_bytes())].concat(),
    )
}

/// Masks the secrets that `in_file` recognises in a file with this name.
pub fn mask_file(name: &str, text: &str) -> String {
    without(text, super::in_file(name, text.as_bytes()))
}

/// Masks the new version of a file. A value that the old version lacks is shown, unless it is a recognised token,
/// because the run would write it and the reader of the diff must see that.
pub fn mask_known(root: Root, new: &str, old: &str) -> String {
    // A repair can change how a value is quoted.
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    let known: HashSet<String> = secrets_in(old, root)
        .into_iter()
        .map(|range| letters(&old[range]))
        .collect();
    let mut hidden = secrets_in(new, root);
    hidden.retain(|range| known.contains(&letters(&new[range.clone()])));
    without(new, [hidden, tokens_in(new.as_bytes())].concat())
}

pub(super) fn without(text: &str, mut hidden: Vec<Range<usize>>) -> String {
    hidden.sort_by_key(|range| range.start);
    hidden.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    let edits = hidden.into_iter().map(|range| {
        let lines = text[range.clone()].split_inclusive('\n');
        (range, lines.map(masked_line).collect())
    });
    splice(text, edits.collect())
}

fn masked_line(line: &str) -> String {
    if line.trim().is_empty() {
        return line.to_owned();
    }
    let ending = &line[line.trim_end_matches(['\r', '\n']).len()..];
    format!("{MASK}{ending}")
}

/// The scan's position in the file's structure.
#[derive(Default)]
struct Place<'a> {
    /// The last table header.
    table: &'a str,
    /// The keys of the open brackets.
    outer: Vec<&'a str>,
    /// The key whose value is being read.
    key: &'a str,
}

impl Place<'_> {
    fn is_private(&self) -> bool {
        let table = self.table.rsplit('.').take(1);
        let outer = self.outer.iter().copied();
        let mut names = table.chain(outer).chain(self.key.split('.'));
        names.any(|name| PRIVATE_TABLES.contains(&name.trim_matches(['"', '\'', ' '])))
    }
}

/// The ranges to hide. They may overlap.
fn secrets_in(text: &str, root: Root) -> Vec<Range<usize>> {
    let mut hidden = Vec::new();
    let mut place = Place::default();
    let mut previous = "";
    let (mut at, mut line_end) = (0, 0);
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        // The end of each line is searched for only once, since a whole file can be one line.
        if at >= line_end {
            line_end = at + rest.lines().next().unwrap_or_default().len();
        }
        let line = &text[at..line_end];
        let shift = |inner: Range<usize>| at + inner.start..at + inner.end;
        let mut length = c.len_utf8();
        match c {
            '#' | '/' if c == '#' || rest.starts_with("//") => {
                length = line.len();
                hidden.extend(find_in(line, IfUnsure::Hide).into_iter().map(shift));
                if let Some(equals) = line.find('=')
                    && place.is_private()
                {
                    hidden.push(shift(equals + 1..length));
                }
            }
            '[' if place.outer.is_empty() && place.key.is_empty() => {
                let last = line.rfind(']').filter(|_| !line.contains('#'));
                length = last.or(line.find(']')).unwrap_or(line.len()).max(1);
                place.table = line[..length].trim_matches(['[', ']', ' ']);
            }
            '[' | '{' => place.outer.push(place.key),
            ']' | '}' => place.key = place.outer.pop().unwrap_or_default(),
            '\n' if place.outer.is_empty() => place.key = "",
            _ if c.is_whitespace() || ",=:|\u{feff}".contains(c) => {}
            _ => {
                let (inner, whole) = token(rest, line);
                length = whole;
                let word = &rest[inner.clone()];
                let after = rest[length..].trim_start_matches([' ', '\t']);
                let is_number_or_switch = inner.start == 0
                    && (word.len() < 6 || word.parse::<f64>().is_ok() && !place.is_private());
                if after.starts_with([':', '.']) && inner.start > 0 || after.starts_with('=') {
                    place.key = word;
                } else if is_number_or_switch || is_reference(word) {
                } else if place.is_private()
                    || is_secret_name(place.key)
                    || follows_flag(previous, word)
                    || root == Root::Home
                        && inner.start > 0
                        && !harmless::is_argument(previous, word)
                {
                    hidden.push(shift(inner));
                } else {
                    for found in find_in(word, IfUnsure::Hide) {
                        hidden.push(shift(inner.start + found.start..inner.start + found.end));
                    }
                }
                previous = word;
            }
        }
        at += length;
    }
    hidden
}

/// Whether the argument `previous` announces that `word` is a secret.
fn follows_flag(previous: &str, word: &str) -> bool {
    previous.starts_with('-') && !previous.contains('=') && is_secret_name(previous)
        || USER_FLAGS.contains(&previous) && word.contains(':')
        || previous == "-p" && word.starts_with(char::is_alphabetic)
}

/// Returns the inner range and the full length of the quoted string or bare word at the start of `text`. `line` is the
/// first line of `text`.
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
    let Some(&(opener, closer)) = quotes.iter().find(|(opener, _)| text.starts_with(opener)) else {
        let end = line.find(|c: char| c.is_whitespace() || ",=]}".contains(c));
        let end = end.unwrap_or(line.len());
        return (0..end, end);
    };
    let spans_lines = opener.chars().count() == 3;
    let scope = if spans_lines { text } else { line };
    let mut closers = scope[opener.len()..]
        .match_indices(closer)
        .map(|(at, _)| at + opener.len());
    let is_escaped =
        |at: &usize| opener == "\"" && (at - scope[..*at].trim_end_matches('\\').len()) % 2 == 1;
    match closers.find(|at| !is_escaped(at)) {
        Some(end) => (opener.len()..end, end + closer.len()),
        None => (opener.len()..scope.len(), scope.len()),
    }
}
