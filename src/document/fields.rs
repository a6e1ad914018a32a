//! Changing some fields of a Markdown page with front matter, or of a TOML file. The other fields keep their
//! formatting.

use crate::document::toml;
use crate::text::front_matter::{Page, compose, locate, scalar, split_key, yaml_file};
use crate::text::{insertion, is_blank, lines, splice, split, trim_blank_lines};
use serde_json::{Map, Value};
use std::ops::Range;

/// The key under which a page's body is stored among its fields.
pub const BODY: &str = "\0body";
/// The limit on how many `#` signs are tried as the start of a comment, since each try costs a parse.
const MAX_COMMENT_SIGNS: usize = 16;

/// A page with front matter, or a TOML file, as text with LF line endings.
pub struct Fields<'a> {
    text: &'a str,
    values: Map<String, Value>,
    /// Each top-level key, with the range of its lines.
    places: Vec<(String, Range<usize>)>,
    /// The offset at which a new key goes, or `None` in a page without front matter.
    end: Option<usize>,
}

impl<'a> Fields<'a> {
    /// Returns `None` for a file that does not parse.
    pub fn parse(text: &'a str, extension: Option<&str>) -> Option<Self> {
        match extension {
            Some("toml") => Self::of_toml(text),
            Some("mdc") => Self::of_page(text, Page::parse_by_lines(text.as_bytes())),
            _ => Self::of_page(text, Page::parse(text.as_bytes())),
        }
    }

    fn of_toml(text: &'a str) -> Option<Self> {
        let values = toml::parse(text).ok()?.as_object()?.clone();
        let statements = toml::statements(text).ok()?.into_iter();
        let pairs = statements.take_while(|statement| !statement.is_header());
        let places: Vec<_> = pairs.map(|pair| (pair.key.join("."), pair.lines)).collect();
        Some(Self {
            text,
            values,
            end: Some(places.last().map_or(0, |(_, range)| range.end)),
            places,
        })
    }

    fn of_page(text: &'a str, page: Page) -> Option<Self> {
        let found = locate(text);
        if found.is_some() && page.defect().is_some() {
            return None;
        }
        let mut values = page.fields.clone();
        let mut places = Vec::<(String, Range<usize>)>::new();
        let yaml = found.as_ref().map_or(0..0, |found| found.yaml.clone());
        for (range, line) in
            lines(&text[yaml.clone()]).filter(|(_, line)| !is_blank(line) && !line.starts_with('#'))
        {
            let range = yaml.start + range.start..yaml.start + range.end;
            match (split_key(line), places.last_mut()) {
                (Some((key, _)), _) => {
                    places.push((key.trim_matches(['"', '\'']).to_owned(), range))
                }
                (None, Some((_, last))) => last.end = range.end,
                (None, None) => {}
            }
        }
        let body = found.as_ref().map_or(0, |found| found.end)..text.len();
        let words = trim_blank_lines(&text[body.clone()]);
        values.insert(BODY.to_owned(), words.into());
        places.push((BODY.to_owned(), body));
        Some(Self {
            text,
            values,
            places,
            end: found.map(|found| found.yaml.end),
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.values.get(key)?.as_str()
    }

    /// Returns this file with one field set to a string. The rest keeps its formatting.
    pub fn with_string(&self, key: &str, value: &str) -> Option<String> {
        let (line, extension) = match self.place(BODY) {
            Some(_) => (compose(&[format!("{key}: {}", scalar(value))], ""), "md"),
            None => (format!("{key} = {}\n", toml::spell(&value.into())), "toml"),
        };
        Some(
            self.overlaid(&Fields::parse(&line, Some(extension))?, |other| {
                other == key
            }),
        )
    }

    pub fn agrees_with(&self, other: &Self, key: &str) -> bool {
        self.values.get(key) == other.values.get(key)
    }

    pub fn has_comments(&self) -> bool {
        match self.place(BODY) {
            // A `#` that is in no key or value starts a comment.
            Some(body) => {
                let signs = |text: &str| text.matches('#').count();
                let fields = self.values.iter().filter(|(key, _)| *key != BODY);
                let in_fields = fields.map(|(key, value)| signs(key) + signs(&value.to_string()));
                let all = signs(&self.text[..body.start]);
                all > 0 && all > in_fields.sum()
            }
            None => toml::comments(self.text).next().is_some(),
        }
    }

    fn place(&self, key: &str) -> Option<Range<usize>> {
        let (_, range) = self.places.iter().find(|(found, _)| found == key)?;
        Some(range.clone())
    }

    /// The comment on a field's last line, with the space before it.
    fn comment_after(&self, key: &str) -> Option<&str> {
        let field = self.text[self.place(key).filter(|_| key != BODY)?].trim_end();
        let value_of = |text: &str| match self.place(BODY) {
            Some(_) => yaml_file(text.as_bytes())?.remove(key),
            None => toml::parse(text).ok()?.get(key).cloned(),
        };
        let start = field.rfind('\n').map_or(0, |end| end + 1);
        let signs = field[start..].match_indices('#').take(MAX_COMMENT_SIGNS);
        let mut values = signs.map(|(at, _)| field[..start + at].trim_end());
        let value = values.find(|text| value_of(text).as_ref() == self.values.get(key))?;
        Some(&field[value.len()..])
    }

    /// Returns the value of `key`, if it is a list of strings in front matter.
    pub fn list(&self, key: &str) -> Option<Vec<&str>> {
        let items = self.place(BODY).and(self.values.get(key))?.as_array()?;
        items.iter().map(Value::as_str).collect()
    }

    /// Applies the additions and removals between `before` and `after` to this page's list `key`. The other items keep
    /// their formatting. Returns `None` if an item to remove is not in the list under that name.
    pub fn with_items_changed(&self, key: &str, before: &[&str], after: &[&str]) -> Option<String> {
        let (own, place) = (self.list(key)?, self.place(key)?);
        let is_lost = |item: &&str| before.contains(item) && !after.contains(item);
        let is_unknown = |item: &&str| is_lost(item) && !own.contains(item);
        if before.iter().any(is_unknown) {
            return None;
        }
        let gained = after
            .iter()
            .filter(|item| !before.contains(item) && !own.contains(item));
        let kept = own.iter().filter(|item| !is_lost(item));
        let all: Vec<&str> = kept.chain(gained.clone()).copied().collect();
        let rows = split(&self.text[place.clone()]);
        let is_an_item = |row: &&&str| row.trim_start().starts_with("- ");
        let first_item = rows.iter().find(is_an_item);
        let spelled = match first_item.and_then(|row| row.split_once('-')) {
            Some((indent, _))
                if rows.iter().filter(is_an_item).count() == own.len() && !all.is_empty() =>
            {
                let mut items = own.iter();
                let stays = |row: &&&str| !is_an_item(row) || !items.next().is_some_and(is_lost);
                let added = gained.map(|item| format!("{indent}- {}\n", scalar(item)));
                let staying = rows.iter().filter(stays).map(|row| (*row).to_owned());
                staying.chain(added).collect()
            }
            _ => {
                let items = Vec::from_iter(all.iter().map(|item| Value::from(*item).to_string()));
                let comment = self.comment_after(key).unwrap_or_default();
                format!("{key}: [{}]{comment}\n", items.join(", "))
            }
        };
        Some(splice(self.text, vec![(place, spelled)]))
    }

    /// Returns this file with each field that `is_taken` selects copied from `other`, or removed if `other` lacks it.
    pub fn overlaid(&self, other: &Self, is_taken: impl Fn(&str) -> bool) -> String {
        let new_keys = other.keys().filter(|key| !self.values.contains_key(*key));
        let all = self.keys().chain(new_keys);
        let changed = all.filter(|key| is_taken(key) && !self.agrees_with(other, key));
        let (mut edits, mut added) = (Vec::new(), String::new());
        for key in changed {
            let theirs = other.place(key).map_or("", |range| &other.text[range]);
            let mut spelled = match self.place(key) {
                _ if key != BODY => theirs.to_owned(),
                Some(body) if self.text[body.clone()].starts_with('\n') => {
                    format!("\n{}", trim_blank_lines(theirs))
                }
                _ => trim_blank_lines(theirs),
            };
            if !spelled.is_empty()
                && let Some(comment) = self.comment_after(key)
            {
                let value = spelled.trim_end();
                spelled = match value.contains('\n') && self.place(BODY).is_some() {
                    true => format!("{}\n{value}\n", comment.trim_start()),
                    false => format!("{value}{comment}\n"),
                };
            }
            match self.place(key) {
                Some(range) => edits.push((range, spelled)),
                None => added += &spelled,
            }
        }
        match self.end {
            _ if added.is_empty() => splice(self.text, edits),
            Some(end) => {
                edits.push(insertion(self.text, end, &added));
                splice(self.text, edits)
            }
            None => compose(&[added.trim_end().to_owned()], &splice(self.text, edits)),
        }
    }
}
