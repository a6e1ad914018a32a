//! Reading and splicing one part of a file. Users' files are edited by byte range and never serialised again, because a
//! serialiser would also reformat the parts that were not edited.
//!
//! `Document` is a settings file in any syntax. `blocks::Markdown` is an instruction file.

mod apart;
pub mod blocks;
pub mod fields;
pub mod json;
pub mod keys;
pub mod links;
mod listed;
mod many;
mod many_toml;
pub mod paragraphs;
pub mod rekey;
pub mod sections;
mod servers;
mod slots;
pub mod toml;
mod toml_lists;

use crate::model::guard::Slot;
use crate::model::{Problem, RelPath};
use crate::text::{conflict, is_blank};
use json::Json;
use serde_json::{Value, json};
use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    /// A language that is not parsed here. Its only parts are paragraphs.
    Opaque,
}

impl Format {
    pub fn of_extension(extension: Option<&str>) -> Self {
        match extension {
            Some("json" | "jsonc") => Self::Json,
            Some("toml") => Self::Toml,
            _ => Self::Opaque,
        }
    }
}

/// A change to one slot of a document.
#[derive(Clone)]
pub enum Splice {
    Fill(Value),
    /// Empties the slot, and removes the holders (enclosing objects or lists) that become empty. The number says how
    /// many of the outermost holders are always kept.
    Empty(usize),
    /// Takes out only the comment that marks a paragraph as agentlay's.
    Unmark,
    /// Sets a server's whole entry, which is a table of its own in TOML.
    SetEntry(Value),
    /// Changes the keys of a server's entry that differ between the two values, and leaves its other keys alone.
    PatchEntry {
        old: Value,
        new: Value,
    },
    /// Removes a server's entry, and its holder as `Empty` does.
    RemoveEntry(usize),
}

impl Splice {
    fn is_of_entry(&self) -> bool {
        matches!(
            self,
            Self::SetEntry(_) | Self::PatchEntry { .. } | Self::RemoveEntry(_)
        )
    }
}

pub type SlotEdit = (Slot, Splice);

#[derive(Clone)]
pub struct Document {
    format: Format,
    pub text: String,
    pub data: Value,
    /// The range of each paragraph's statement, by the paragraph's name.
    statements: OnceCell<HashMap<String, Range<usize>>>,
    /// For each list that has been searched, the last index of each string in it.
    items: RefCell<HashMap<Vec<String>, HashMap<String, usize>>>,
}

impl Document {
    pub fn parse(path: &RelPath, text: String) -> Result<Self, Problem> {
        Self::of(Format::of_extension(path.extension()), text)
    }

    fn of(format: Format, text: String) -> Result<Self, Problem> {
        let data = match format {
            Format::Json => Json::parse(&text)?.value,
            Format::Toml => listed::with_map(toml::parse(&text)?),
            Format::Opaque => conflict::as_cause(&text).map_or(Ok(Value::Null), Err)?,
        };
        Ok(Self::with_data(format, text, data))
    }

    fn with_data(format: Format, text: String, data: Value) -> Self {
        Self {
            format,
            text,
            data,
            statements: OnceCell::new(),
            items: RefCell::default(),
        }
    }

    /// Makes all of a file's edits in order, and returns the result of each. An edit that fails changes nothing.
    pub fn apply(&mut self, edits: &[SlotEdit]) -> Vec<Result<(), Problem>> {
        let mut results = Vec::with_capacity(edits.len());
        for run in edits.chunk_by(|one, next| one.1.is_of_entry() == next.1.is_of_entry()) {
            // The first edit may create the holders and the last may remove them, so those two are made singly. The
            // edits between them are batched, to share one parse.
            let mut made = Vec::new();
            for (index, edit) in run.iter().enumerate() {
                if index == 1 && run.len() > 2 {
                    made = self.apply_together(&run[1..run.len() - 1]);
                }
                let is_made = index > 0 && made.get(index - 1) == Some(&true);
                results.push(if is_made {
                    Ok(())
                } else {
                    self.apply_one(edit)
                });
            }
        }
        results
    }

    /// Makes as many edits as possible in a batch. Returns for each edit whether it was made.
    fn apply_together(&mut self, edits: &[SlotEdit]) -> Vec<bool> {
        let result = match edits.first() {
            Some((_, splice)) if splice.is_of_entry() => self.with_many_entries(edits),
            _ => self.clone().with_many(edits),
        };
        let Ok((edited, made)) = result else {
            return Vec::new();
        };
        *self = edited;
        made
    }

    fn apply_one(&mut self, (slot, splice): &SlotEdit) -> Result<(), Problem> {
        *self = match (splice, slot) {
            (Splice::Fill(value), _) => self.with(slot, value)?,
            (Splice::Empty(kept), _) => self.without(slot, *kept)?,
            (Splice::Unmark, Slot::Paragraph(name)) => {
                Self::of(self.format, paragraphs::unmark(&self.text, name))?
            }
            (Splice::Unmark, _) => return Ok(()),
            _ => self.with_entry(slot, splice)?,
        };
        Ok(())
    }

    pub fn comments(&self) -> usize {
        count_comments(self.format, &self.text)
    }

    /// Whether the document holds nothing beyond `skeleton`, the content of a new file.
    pub fn is_bare(&self, skeleton: &str) -> bool {
        let says_the_same = |new: Json| self.data == new.value || self.data == json!({});
        match self.format {
            Format::Json => self.comments() == 0 && Json::parse(skeleton).is_ok_and(says_the_same),
            _ => is_blank(&self.text) || self.text.trim() == skeleton.trim(),
        }
    }

    /// Whether the two differ in their layout alone.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        let words = |document: &Self| document.text.split_whitespace().collect::<String>();
        match self.format {
            Format::Opaque => words(self) == words(other),
            _ => self.data == other.data && self.comments() == other.comments(),
        }
    }
}

fn count_comments(format: Format, text: &str) -> usize {
    match format {
        Format::Json => Json::parse(text).map_or(0, |json| json.comments.len()),
        _ => toml::comments(text).count(),
    }
}

/// Returns a slot's value as the text that the engine compares.
pub fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// The reverse of `text_of`, for the values that guards have.
pub fn value_of(slot: &Slot, text: &str) -> Value {
    match (text, slot) {
        ("false", Slot::Key(_)) => Value::Bool(false),
        _ => text.into(),
    }
}
