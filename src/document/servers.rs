//! Editing the entries of MCP servers, each of which is a `Slot::Key` of two keys.

use super::json::Json;
use super::keys::leaves;
use super::{Document, Format, SlotEdit, Splice, count_comments, listed, toml};
use crate::model::Problem;
use crate::model::guard::Slot;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// A text with servers under `key`. It is parsed only as far as each edit needs.
#[derive(Clone)]
pub(super) struct ServerText<'a> {
    pub format: Format,
    pub key: &'a str,
    pub text: String,
}

fn key_and_name(slot: &Slot) -> (&str, &str) {
    match slot {
        Slot::Key(keys) if let [key, name] = &keys[..] => (key, name),
        _ => ("", ""),
    }
}

impl Document {
    pub(super) fn server_text<'a>(&self, key: &'a str) -> ServerText<'a> {
        ServerText {
            format: self.format,
            key,
            text: self.text.clone(),
        }
    }

    pub(super) fn with_entry(&self, slot: &Slot, splice: &Splice) -> Result<Self, Problem> {
        let (key, name) = key_and_name(slot);
        let mut text = self.server_text(key);
        text.splice(name, splice)?;
        let edited = Self::of(self.format, text.text.clone())?;
        if !matches!(splice, Splice::RemoveEntry(0)) || edited.data[key] != json!({}) {
            return Ok(edited);
        }
        text.edit(&[key], None)?;
        let pruned = Self::of(self.format, text.text)?;
        Ok(if pruned.comments() == edited.comments() {
            pruned
        } else {
            edited
        })
    }

    pub(super) fn with_many_entries(
        &self,
        edits: &[SlotEdit],
    ) -> Result<(Self, Vec<bool>), Problem> {
        let key = edits.first().map_or("", |(slot, _)| key_and_name(slot).0);
        let names: Vec<&str> = edits.iter().map(|(slot, _)| key_and_name(slot).1).collect();
        let mut text = self.server_text(key);
        let results = text.edit_apart(&names, |index, small| {
            small.splice(names[index], &edits[index].1).ok()
        });
        let made = results.iter().map(Option::is_some).collect();
        Ok((Self::of(self.format, text.text)?, made))
    }

    /// Returns the named servers under `key` that have a comment inside their entry. Removing such an entry would lose
    /// the comment.
    pub fn annotated<'n>(&self, key: &str, names: &[&'n str]) -> BTreeSet<&'n str> {
        if names.is_empty() || self.comments() == 0 {
            return BTreeSet::new();
        }
        let whole = self.server_text(key);
        let known = whole
            .clone()
            .edit_apart(names, |index, small| Some(small.is_annotated(names[index])));
        names
            .iter()
            .zip(known)
            .filter(|(name, known)| known.unwrap_or_else(|| whole.is_annotated(name)))
            .map(|(name, _)| *name)
            .collect()
    }
}

impl ServerText<'_> {
    pub fn servers(&self) -> Result<Value, Problem> {
        let mut data = Document::of(self.format, self.text.clone())?.data;
        Ok(data.get_mut(self.key).map(Value::take).unwrap_or_default())
    }

    /// Whether the servers are a list of named tables, or become one through `new`.
    pub fn is_a_list(&self, new: Option<&Value>) -> bool {
        self.format == Format::Toml && listed::is_a_list(&self.text, self.key, new)
    }

    fn comments(&self) -> usize {
        count_comments(self.format, &self.text)
    }

    fn is_annotated(&self, name: &str) -> bool {
        let mut without = self.clone();
        without.edit(&[self.key, name], None).is_ok() && without.comments() < self.comments()
    }

    fn splice(&mut self, name: &str, splice: &Splice) -> Result<(), Problem> {
        match splice {
            Splice::SetEntry(entry) => self.edit(&[self.key, name], Some(entry)),
            Splice::PatchEntry { old, new } => self.patch(name, old, new),
            _ => self.edit(&[self.key, name], None),
        }
    }

    fn patch(&mut self, name: &str, old: &Value, new: &Value) -> Result<(), Problem> {
        let old = leaves(old);
        let new = leaves(new);
        for (key, value) in &new {
            if old.get(key) != Some(value) {
                self.edit_key(name, key, Some(value))?;
            }
        }
        for key in old.keys().filter(|key| !new.contains_key(*key)) {
            self.edit_key(name, key, None)?;
            let map = key.split('.').next().unwrap_or_default();
            if self.servers()?[name][map] == json!({}) {
                self.edit_key(name, map, None)?;
            }
        }
        Ok(())
    }

    /// Sets or takes out one key of a server, such as `args` or `env.NAME`. No comment is lost.
    pub fn edit_key(
        &mut self,
        name: &str,
        key: &str,
        value: Option<&Value>,
    ) -> Result<(), Problem> {
        let mut path = vec![self.key, name];
        path.extend(key.splitn(2, '.'));
        let comments = self.comments();
        match self.format {
            _ if self.is_a_list(None) => {
                let set = |text: &str, table: &[&str]| {
                    toml::set_key(text, &[table, &path[2..]].concat(), value)
                };
                self.text = listed::edit(&self.text, name, set)?;
            }
            Format::Toml => self.text = toml::set_key(&self.text, &path, value)?,
            _ => self.edit(&path, value)?,
        }
        if self.comments() < comments {
            let cause = format!(
                "`{key}` of the server \"{name}\" cannot be changed without losing a comment"
            );
            return Err(Problem::new(1, cause, "move the comment above that key"));
        }
        Ok(())
    }

    pub fn edit(&mut self, path: &[&str], entry: Option<&Value>) -> Result<(), Problem> {
        let in_toml = |text: &str, path: &[&str]| match entry {
            Some(entry) => toml::set_table(text, path, entry),
            None => toml::remove_table(text, path),
        };
        self.text = match (self.format, entry) {
            _ if let [_, name] = path
                && self.is_a_list(entry) =>
            {
                listed::edit(&self.text, name, in_toml)?
            }
            (Format::Toml, _) => in_toml(&self.text, path)?,
            (_, Some(entry)) => Json::parse(&self.text)?.set(path, entry)?.text,
            (_, None) => Json::parse(&self.text)?.remove(path)?.text,
        };
        Ok(())
    }
}
