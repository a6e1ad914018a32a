//! Reading YAML front matter. It is parsed strictly first, and if that fails, as loosely as hosts parse it.

use crate::text::{Encoding, Text, lines};
use serde_json::{Map, Value};
use std::ops::Range;

/// How far down misplaced front matter is looked for. This leaves room for a licence header.
const MAX_LINES_ABOVE: usize = 40;

pub struct Located {
    pub yaml: Range<usize>,
    /// Where the line after the closing `---` starts.
    pub end: usize,
}

/// Finds the front matter, which must open the text and start with a key. Anything else between two `---` lines is
/// prose.
pub fn locate(text: &str) -> Option<Located> {
    let mut lines = lines(text);
    let (opener, _) = lines.next().filter(|(_, line)| line.trim_end() == "---")?;
    let start = opener.end;
    let (closer, _) = lines.find(|(_, line)| line.trim_end() == "---")?;
    let yaml = &text[start..closer.start];
    let first = yaml
        .lines()
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    let is_yaml = first.map_or(yaml.trim().is_empty(), |line| split_key(line).is_some());
    is_yaml.then_some(Located {
        yaml: start..closer.start,
        end: closer.end,
    })
}

pub fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_in_a_key = |c: char| c.is_alphanumeric() || "-_$.\"'".contains(c);
    let is_key = !key.is_empty() && key.chars().all(is_in_a_key);
    (is_key && (value.is_empty() || value.starts_with([' ', '\t']))).then(|| (key, value.trim()))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Syntax {
    Strict,
    /// Not valid YAML, but readable as `key: rest of the line`. Holds the number of the first such line.
    Loose(usize),
    Broken(usize, String),
    /// Some other text comes before the opening `---`.
    NotFirst,
    Absent,
    NotUtf8,
}

/// A Markdown file with front matter.
#[derive(Clone, Debug)]
pub struct Page {
    pub syntax: Syntax,
    pub bom: bool,
    pub fields: Map<String, Value>,
    text: String,
    body: usize,
}

impl Page {
    pub fn parse(bytes: &[u8]) -> Self {
        let mut page = Self {
            syntax: Syntax::NotUtf8,
            bom: false,
            fields: Map::new(),
            text: String::new(),
            body: 0,
        };
        let text = match Text::decode(bytes) {
            Ok(text) if text.encoding == Encoding::Utf8 => text,
            _ => return page,
        };
        (page.bom, page.text) = (text.bom, text.lf);
        match locate(&page.text) {
            Some(found) => {
                (page.syntax, page.fields) = read_fields(&page.text[found.yaml]);
                page.body = found.end;
            }
            None if page.text.starts_with("---") => {
                let cause = "it is not a list of keys between two `---` lines";
                page.syntax = Syntax::Broken(1, cause.into());
            }
            None if follows_something(&page.text) => page.syntax = Syntax::NotFirst,
            None => page.syntax = Syntax::Absent,
        }
        page
    }

    /// Parses front matter that only looks like YAML, as in Cursor's rules. Each value is the rest of its line, or a
    /// list.
    pub fn parse_by_lines(bytes: &[u8]) -> Self {
        let mut page = Self::parse(bytes);
        let Some(found) = locate(&page.text) else {
            return page;
        };
        let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
        let mut fields = Map::new();
        for line in page.text[found.yaml].lines() {
            // A `#` with a space on each side starts a comment, except in the description, which is prose.
            let line = match line.split_once(" # ") {
                Some((value, _)) if !line.starts_with("description") => value,
                _ => line,
            };
            let item = line.trim_start().strip_prefix("- ");
            match (item, line.split_once(':'), fields.values_mut().next_back()) {
                (Some(item), _, Some(Value::Array(items))) => items.push(unquoted(item).into()),
                (Some(item), _, Some(last @ Value::Null)) => *last = vec![unquoted(item)].into(),
                (None, Some((key, value)), _) if !key.starts_with([' ', '\t', '#']) => {
                    let value = match value.trim() {
                        "" | "null" => Value::Null,
                        list if key.trim() != "description"
                            && list.starts_with('[')
                            && list.ends_with(']') =>
                        {
                            let items =
                                split_outside_brackets(&list[1..list.len() - 1], |c| c == ',');
                            items.into_iter().map(unquoted).collect()
                        }
                        head if opens_a_block(head)
                            || head.starts_with('"') && page.syntax == Syntax::Strict =>
                        {
                            page.fields.get(key).cloned().unwrap_or_default()
                        }
                        text => without_quotes(text).into(),
                    };
                    fields.insert(key.trim().to_owned(), value);
                }
                _ => {}
            }
        }
        (page.syntax, page.fields) = (Syntax::Strict, fields);
        page
    }

    pub fn body(&self) -> &str {
        &self.text[self.body..]
    }

    pub fn string(&self, key: &str) -> Option<String> {
        match self.fields.get(key)? {
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
            _ => None,
        }
    }

    /// Returns the text that a host shows for the page in a list: its description, or else its first line.
    pub fn summary(&self) -> String {
        let first_line = || {
            self.body()
                .lines()
                .map(|line| line.trim_start_matches('#').trim())
                .find(|line| !line.is_empty())
        };
        self.string("description")
            .or_else(|| first_line().map(|line| line.chars().take(100).collect()))
            .unwrap_or_default()
    }

    /// Whether a boolean field is on. `true`, `yes` and `on` all count, in any letter case.
    pub fn is_on(&self, key: &str) -> bool {
        let value = self.string(key).unwrap_or_default().to_lowercase();
        matches!(value.as_str(), "true" | "yes" | "on")
    }

    /// A YAML list, or one string with commas between the items. Commas in brackets belong to their item.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let items: Vec<&str> = match self.fields.get(key)? {
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
            Value::String(text) => split_outside_brackets(text, |c| c == ','),
            _ => return None,
        };
        let items = items.into_iter().map(str::trim);
        let filled = items.filter(|item| !item.is_empty());
        Some(filled.map(str::to_owned).collect())
    }

    pub fn line_of(&self, key: &str) -> usize {
        let is_key = |line: &str| split_key(line).is_some_and(|(found, _)| found == key);
        let index = self.text[..self.body].lines().position(is_key);
        index.map_or(1, |index| index + 1)
    }

    /// Returns the lines of one key, with their range in the page's LF text.
    pub fn field(&self, key: &str) -> Option<(Range<usize>, &str)> {
        let mut starts = lines(&self.text[..self.body])
            .filter(|(_, line)| split_key(line).is_some() || line.trim_end() == "---");
        let (first, _) =
            starts.find(|(_, line)| split_key(line).is_some_and(|(found, _)| found == key))?;
        let range = first.start..starts.next()?.0.start;
        Some((range.clone(), &self.text[range]))
    }

    /// Returns the range of `words` in the value of a key, if they occur there exactly once.
    pub fn find_in(&self, key: &str, words: &str) -> Option<Range<usize>> {
        let (range, typed) = self.field(key)?;
        let mut places = typed[key.len()..]
            .match_indices(words)
            .map(|(at, _)| range.start + key.len() + at);
        places
            .next()
            .filter(|_| places.next().is_none())
            .map(|start| start..start + words.len())
    }

    /// Why the front matter cannot be read at all, with the line.
    pub fn defect(&self) -> Option<(usize, String)> {
        let cause = match &self.syntax {
            Syntax::Strict | Syntax::Loose(_) => return None,
            Syntax::Broken(line, cause) => {
                let cause = format!("its front matter is not valid YAML: {cause}");
                return Some((*line, cause));
            }
            Syntax::NotFirst => "there is text before the `---` that opens its front matter",
            Syntax::Absent => "it has no front matter",
            Syntax::NotUtf8 => "it is not saved as UTF-8",
        };
        Some((1, cause.into()))
    }
}

/// Whether a value opens a YAML block scalar: `|` or `>`, followed only by its indicators and a comment.
fn opens_a_block(value: &str) -> bool {
    value.strip_prefix(['|', '>']).is_some_and(|rest| {
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "+-".contains(c));
        rest.is_empty() || rest.trim_start().starts_with('#')
    })
}

/// Removes the quotes from a value that is one quoted string. In `"A" or "B"`, the quotes are part of the text.
fn without_quotes(value: &str) -> String {
    let inside = |quote: char| {
        let inner = value.strip_prefix(quote)?.strip_suffix(quote)?;
        (!inner.replace("''", "").contains(quote)).then(|| inner.to_owned())
    };
    inside('"')
        .or_else(|| Some(inside('\'')?.replace("''", "'")))
        .or_else(|| serde_json::from_str(value).ok())
        .unwrap_or_else(|| value.to_owned())
}

pub fn split_outside_brackets(text: &str, separates: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0_usize;
    let at_separator = move |c: char| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separates(c)
    };
    text.split(at_separator)
        .filter(|item| !item.is_empty())
        .collect()
}

fn follows_something(text: &str) -> bool {
    lines(text).take(MAX_LINES_ABOVE).any(|(range, line)| {
        line.trim_end() == "---"
            && locate(&text[range.start..]).is_some_and(|found| !found.yaml.is_empty())
    })
}

/// Whether YAML can only read the unquoted value as one string.
fn is_plain(value: &str) -> bool {
    let reserved = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    value.starts_with(|c: char| c.is_ascii_alphabetic())
        && !reserved.iter().any(|word| value.eq_ignore_ascii_case(word))
        && !value.ends_with([':', ' '])
        && !value.contains(": ")
        && !value.contains(" #")
        && !value.contains(is_unprintable)
}

fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// Parses a file that is all YAML, rather than front matter and a body.
pub fn yaml_file(bytes: &[u8]) -> Option<Map<String, Value>> {
    let (syntax, fields) = read_fields(&Text::lf_of(bytes)?);
    (syntax == Syntax::Strict).then_some(fields)
}

fn read_fields(yaml: &str) -> (Syntax, Map<String, Value>) {
    // Most front matter is plain `key: words`. Sending it through the parser doubles the instructions that an idle
    // `check` of 300 skills runs, and takes it from 20 to 28 ms.
    let plain = |line| split_key(line).filter(|(key, value)| is_plain(key) && is_plain(value));
    let simple: Option<Map<_, _>> = yaml
        .lines()
        .map(|line| plain(line).map(|(k, v)| (k.to_owned(), v.into())))
        .collect();
    if let Some(fields) = simple.filter(|fields| fields.len() == yaml.lines().count()) {
        return (Syntax::Strict, fields);
    }
    let parse = |yaml: &str| {
        // Hosts read YAML 1.2, in which `no` and `y` are strings rather than booleans.
        let options = serde_saphyr::options! { strict_booleans: true };
        serde_saphyr::from_str_with_options::<Option<Map<String, Value>>>(yaml, options)
            .map(Option::unwrap_or_default)
    };
    let error = match parse(yaml) {
        Ok(fields) => return (Syntax::Strict, fields),
        Err(error) => error,
    };
    let place = error.location();
    let line = place.map_or(1, |place| place.line() as usize + 1);
    let goes_on = |value: &str| {
        let is_open = |quote| value.starts_with(quote) && value.matches(quote).count() % 2 == 1;
        value.starts_with(['|', '>']) || is_open('"') || is_open('\'')
    };
    let quote_if_loose = |line: &str| match split_key(line) {
        Some((key, value)) if !goes_on(value) && parse(line).is_err() => {
            format!("{key}: {}\n", Value::from(value))
        }
        _ => format!("{line}\n"),
    };
    match parse(&yaml.lines().map(quote_if_loose).collect::<String>()) {
        Ok(fields) => (Syntax::Loose(line), fields),
        Err(_) => {
            let message = error.without_snippet().to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            (Syntax::Broken(line, cause.to_owned()), Map::new())
        }
    }
}

/// A YAML scalar for any text, quoted as Prettier would.
pub fn scalar(text: &str) -> String {
    let needs_escapes = |c: char| c == '\'' || c == '\\' || is_unprintable(c);
    match text {
        _ if is_plain(text) => text.to_owned(),
        _ if text.contains('"') && !text.contains(needs_escapes) => format!("'{text}'"),
        _ => crate::text::quoted(text),
    }
}

/// Builds a page from lines of YAML and a body.
pub fn compose(yaml: &[String], body: &str) -> String {
    let body = crate::text::trim_blank_lines(body);
    match (yaml.is_empty(), body.is_empty()) {
        (true, _) => body,
        (_, true) => format!("---\n{}\n---\n", yaml.join("\n")),
        _ => format!("---\n{}\n---\n\n{body}", yaml.join("\n")),
    }
}
