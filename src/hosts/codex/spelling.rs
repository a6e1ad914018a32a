//! Faults in the characters, which stop a TOML lexer: smart quotes, Windows paths, stray marks.

use super::config::Fix;
use crate::text::line_start;
use std::ops::Range;

const DOUBLE_QUOTES: [char; 4] = ['“', '”', '„', '"'];
const SINGLE_QUOTES: [char; 3] = ['‘', '’', '\''];

fn fix(range: Range<usize>, replacement: String, fault: &str, remedy: &str) -> Option<Fix> {
    Some(Fix {
        at: range.start,
        fault: fault.into(),
        remedy: remedy.into(),
        edits: vec![(range, replacement)],
    })
}

/// The first such fault outside comments and proper strings.
pub fn next_fix(text: &str) -> Option<Fix> {
    let (mut at, mut row) = (0, 0..0);
    while let Some(c) = text[at..].chars().next() {
        let (rest, here) = (&text[at..], at..at + c.len_utf8());
        // Found once, since one line can hold thousands of strings.
        if at >= row.end {
            row = line_start(text, at)..at + rest.find(['\n', '\r']).unwrap_or(rest.len());
        }
        let line = || &text[at..row.end];
        at += match c {
            '#' => line().len(),
            '\'' if rest.starts_with("'''") => multi_line_length(rest, rest[3..].find("'''"))?,
            '"' if rest.starts_with("\"\"\"") => {
                let length = multi_line_length(rest, unescaped(&rest[3..], "\"\"\""))?;
                if let Some(fix) = multi_line_backslashes(at, &rest[..length]) {
                    return Some(fix);
                }
                length
            }
            '"' | '\'' => {
                let inner = &line()[1..];
                let end = if c == '"' {
                    unescaped(inner, "\"")
                } else {
                    inner.find('\'')
                };
                let is_prose = inner[..end.unwrap_or(inner.len())].contains('\\')
                    && is_prose_key(&text[row.start..at]);
                match (
                    end,
                    (c == '"')
                        .then(|| backslashes(at, inner, end, is_prose))
                        .flatten(),
                ) {
                    (_, Some(fix)) => return Some(fix),
                    (Some(end), _) => end + 2,
                    (None, _) => return smart_quotes(at, line()),
                }
            }
            '“' | '”' | '„' | '‘' | '’' => return smart_quotes(at, line()),
            '\u{feff}' => {
                return fix(
                    here,
                    String::new(),
                    "a byte order mark stands in the middle of the file",
                    "removed it",
                );
            }
            '\u{a0}' => {
                return fix(
                    here,
                    " ".into(),
                    "a no-break space stands outside a string",
                    "made it a plain space",
                );
            }
            '\r' => {
                return fix(
                    here,
                    "\n".into(),
                    "a line ends in a lone carriage return",
                    "ended it in a newline",
                );
            }
            '=' => {
                let value = line()[1..].trim_start();
                let word = value
                    .split(|c: char| !c.is_alphanumeric())
                    .next()
                    .unwrap_or_default();
                if matches!(word, "True" | "False" | "TRUE" | "FALSE") {
                    let start = at + line().len() - value.len();
                    return fix(
                        start..start + word.len(),
                        word.to_lowercase(),
                        "a boolean has capitals",
                        &format!(
                            "wrote it as {}, so the setting now takes effect",
                            word.to_lowercase()
                        ),
                    );
                }
                1
            }
            _ => here.len(),
        };
    }
    None
}

fn is_prose_key(before: &str) -> bool {
    ["instructions", "prompt"]
        .iter()
        .any(|key| before.contains(key))
        && !before.contains("_file")
}

/// Whether a word starts like a Windows path with single backslashes, where TOML finds only valid escapes.
fn holds_a_path(string: &str) -> bool {
    let words = string
        .split([' ', '=', ';', '\''])
        .enumerate()
        .filter_map(|(place, word)| Some((place, word.split_once('\\')?)));
    words.into_iter().any(|(place, (start, rest))| {
        // Further on, `git add .\ngit` and `Plan A:\nread` are line breaks.
        let names_a_file = rest
            .rsplit('\\')
            .next()
            .is_some_and(|name| name.trim_end_matches('.').contains('.'));
        let is_sure = place == 0 || names_a_file || !rest.starts_with('n') && rest.contains('\\');
        let is_start = match start.as_bytes() {
            [b'.'] | [b'.', b'.'] => place == 0 || is_sure && !rest.starts_with('n'),
            [b'%', name @ .., b'%'] => is_sure && name.len() > 2,
            [drive, b':'] => is_sure && drive.is_ascii_alphabetic(),
            _ => false,
        };
        // `A:\tB` and `C:\u005C` were written as escapes.
        let goes_on = |rest: &str| {
            rest.starts_with(|c: char| c.is_lowercase() || c.is_numeric() || "\\-_".contains(c))
        };
        is_start
            && rest
                .strip_prefix(['b', 'e', 'f', 'n', 'r', 't'])
                .is_some_and(goes_on)
    })
}

/// Up to two more quotes may stand before the closing three.
fn multi_line_length(rest: &str, closer: Option<usize>) -> Option<usize> {
    let end = closer? + 6;
    Some(
        end + rest[end..]
            .bytes()
            .take(2)
            .take_while(|byte| *byte == rest.as_bytes()[0])
            .count(),
    )
}

fn unescaped(text: &str, closer: &str) -> Option<usize> {
    let is_closer = |at: &usize| {
        text[*at..].starts_with(closer)
            && (at - text[..*at].trim_end_matches('\\').len()).is_multiple_of(2)
    };
    text.match_indices('"').map(|(at, _)| at).find(is_closer)
}

/// Whether a string can end where `rest` starts.
fn ends_a_string(rest: &str) -> bool {
    let next = rest.trim_start();
    next.is_empty()
        || next.starts_with([']', '}', '#', '='])
        || rest.starts_with('.')
        || next.strip_prefix(',').is_some()
}

fn smart_quotes(at: usize, line: &str) -> Option<Fix> {
    let opener = line.chars().next()?;
    let family: &[char] = if DOUBLE_QUOTES.contains(&opener) {
        &DOUBLE_QUOTES
    } else {
        &SINGLE_QUOTES
    };
    let inner = &line[opener.len_utf8()..];
    let is_closer = |(end, c): &(usize, char)| {
        family.contains(c) && ends_a_string(&inner[end + c.len_utf8()..])
    };
    let (end, closer) = inner
        .char_indices()
        .find(is_closer)
        .filter(|(_, closer)| !opener.is_ascii() || !closer.is_ascii())?;
    let quote = family.last()?;
    let range = at..at + opener.len_utf8() + end + closer.len_utf8();
    let string = &inner[..end];
    let holds_quote = unescaped(&inner[..end], "\"").is_some();
    let spelled = match quote {
        '"' if !holds_quote => format!("\"{string}\""),
        '\'' if !string.contains('\'') => format!("'{string}'"),
        _ => serde_json::Value::from(string).to_string(),
    };
    fix(
        range,
        spelled,
        "curly quotes stand around a string",
        "made them straight",
    )
}

/// `inner` is the rest of the line after an opening `"`, and `end` where TOML takes the string to end.
fn backslashes(at: usize, inner: &str, end: Option<usize>, is_prose: bool) -> Option<Fix> {
    let is_valid = |inner: &str| format!("\"{inner}\"").parse::<toml_edit::Value>().is_ok();
    let has_drive = |text: &str| matches!(text.as_bytes(), [drive, b':', b'\\', ..] if drive.is_ascii_alphabetic() && !text[3..].starts_with('\\'));
    // A path may end in a backslash, which TOML takes for an escaped quote.
    let first_quote = inner
        .find('"')
        .filter(|quote| ends_a_string(&inner[quote + 1..]));
    let end = first_quote
        .filter(|quote| {
            has_drive(inner) || end.is_none() || !is_valid(&inner[..end.unwrap_or(*quote)])
        })
        .or(end)?;
    let string = &inner[..end];
    if !string.contains('\\') || is_valid(string) && (is_prose || !holds_a_path(string)) {
        return None;
    }
    let is_path = ["\\\\", ".\\", "..\\", "~\\", "%"]
        .iter()
        .any(|start| string.starts_with(start))
        || string.contains(":\\")
        || holds_a_path(string)
        || !string.contains(' ') && !string.contains(['+', '*', '[', '^', '$']);
    let could_be_meant = ["\\n", "\\t", "\\r"]
        .iter()
        .any(|escape| string.contains(escape));
    if could_be_meant && (is_prose || !is_path) {
        return None;
    }
    // Doubled backslashes were escaped already, except the two that start a network path.
    let (start, tail) = if string.starts_with("\\\\") && !string.starts_with("\\\\\\") {
        string.split_at(2)
    } else {
        ("", string)
    };
    let meant = format!(
        "{start}{}",
        tail.replace("\\\\", "\\").replace("\\\"", "\"")
    );
    let spelled = if meant.contains('\'') {
        serde_json::Value::from(meant).to_string()
    } else {
        format!("'{meant}'")
    };
    literal_backslashes(at..at + end + 2, spelled)
}

/// Only where the string is invalid as it stands, and no backslash in it looks like a meant escape.
fn multi_line_backslashes(at: usize, string: &str) -> Option<Fix> {
    let inner = string.get(3..string.len() - 3)?;
    let may_be_meant = |line: &str| {
        line.contains('\\') && !line.contains(":\\")
            || [" \\", "\\\\", "\\\"", ".\\n", "'''"]
                .iter()
                .any(|sign| line.contains(sign))
    };
    if !inner.contains('\\')
        || string.parse::<toml_edit::Value>().is_ok()
        || inner.lines().any(may_be_meant)
    {
        return None;
    }
    literal_backslashes(at..at + string.len(), format!("'''{inner}'''"))
}

fn literal_backslashes(range: Range<usize>, spelled: String) -> Option<Fix> {
    fix(
        range,
        spelled,
        "TOML takes the backslashes in this string for escapes",
        "quoted it so that they are literal",
    )
}
