//! The servers in one settings file's text, in either format.

mod apart;

use crate::document::json::Json;
use crate::document::toml;
use crate::model::Problem;
use crate::text::conflict;
use serde_json::Value;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    /// Created whole and never edited.
    Opaque,
}

pub struct SettingsFile<'a> {
    pub format: Format,
    pub key: &'a str,
    pub text: String,
}

impl SettingsFile<'_> {
    pub fn servers(&self) -> Result<Option<Value>, Problem> {
        let data = if self.format == Format::Toml {
            toml::parse(&self.text)?
        } else {
            Json::parse(&self.text)?.value
        };
        Ok(data.get(self.key).cloned())
    }

    /// Whether somebody has put a comment in a server's entry, which rewriting it would lose.
    pub fn is_annotated(&self, name: &str) -> bool {
        let mut without = Self {
            text: self.text.clone(),
            ..*self
        };
        without.edit(&[self.key, name], None).is_ok() && without.comments() < self.comments()
    }

    /// Those of `names` that are annotated.
    pub fn annotated<'n>(&self, names: &[&'n str]) -> BTreeSet<&'n str> {
        if names.is_empty() || self.comments() == 0 {
            return BTreeSet::new();
        }
        let known = Self {
            text: self.text.clone(),
            ..*self
        }
        .edit_apart(names, |index, small| Some(small.is_annotated(names[index])));
        names
            .iter()
            .zip(known)
            .filter(|(name, known)| known.unwrap_or_else(|| self.is_annotated(name)))
            .map(|(name, _)| *name)
            .collect()
    }

    fn comments(&self) -> usize {
        match self.format {
            Format::Toml => toml::comments(&self.text).count(),
            _ => Json::parse(&self.text).map_or(0, |json| json.comments.len()),
        }
    }

    /// Sets or takes out one key of a server, as `args` or `env.NAME`. No comment is lost.
    pub fn edit_key(
        &mut self,
        name: &str,
        key: &str,
        value: Option<&Value>,
    ) -> Result<(), Problem> {
        let (path, comments): (Vec<&str>, _) = (
            [self.key, name]
                .into_iter()
                .chain(key.splitn(2, '.'))
                .collect(),
            self.comments(),
        );
        match self.format {
            Format::Toml => self.text = toml::set_key(&self.text, &path, value)?,
            _ => self.edit(&path, value)?,
        }
        let cause =
            format!("`{key}` of the server \"{name}\" must change, and has a comment inside");
        if self.comments() < comments {
            Err(Problem::new(1, cause, "move the comment above that key"))
        } else {
            Ok(())
        }
    }

    pub fn edit(&mut self, path: &[&str], entry: Option<&Value>) -> Result<(), Problem> {
        self.text = match (self.format, entry) {
            (Format::Toml, Some(entry)) => toml::set_table(&self.text, path, entry)?,
            (Format::Toml, None) => toml::remove_table(&self.text, path)?,
            (_, Some(entry)) => Json::parse(&self.text)?.set(path, entry)?.text,
            (_, None) => Json::parse(&self.text)?.remove(path)?.text,
        };
        Ok(())
    }

    /// Both sides of git's conflicts as one text, if they differ only in which of `ours` they have.
    pub fn resolved(&self, ours: &BTreeSet<String>) -> Option<String> {
        let [mut joined, other] = conflict::sides(&self.text).map(|text| Self { text, ..*self });
        let rest_of = |side: &Self| {
            let mut rest = Self {
                text: side.text.clone(),
                ..*side
            };
            for name in side
                .servers()
                .ok()??
                .as_object()?
                .keys()
                .rev()
                .filter(|name| ours.contains(*name))
            {
                rest.edit(&[self.key, name], None)
                    .ok()
                    .filter(|()| !side.is_annotated(name))?;
            }
            Some(rest.text)
        };
        if rest_of(&joined)? != rest_of(&other)? {
            return None;
        }
        let present = joined.servers().ok()??;
        for (name, entry) in other.servers().ok()??.as_object()? {
            match present.get(name) {
                Some(twin) if twin == entry => {}
                Some(_) => return None,
                None => joined.edit(&[self.key, name], Some(entry)).ok()?,
            }
        }
        Some(joined.text)
    }
}
