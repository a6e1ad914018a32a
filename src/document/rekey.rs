//! Renaming or removing one member of a top-level table, with its comments and its layout left as they are.

use super::json::Json;
use super::toml::{self, Statement};
use super::{Document, Format, listed};
use crate::model::{Problem, RelPath};
use crate::text::{delete, splice};
use serde_json::Value;

/// The statements whose own key names the member, each with the index of the member's name in that key.
fn naming<'s>(
    all: &'s [Statement],
    table: &'s str,
    name: &'s str,
) -> impl Iterator<Item = (&'s Statement, usize)> {
    all.iter().filter_map(move |statement| {
        let above = statement.table_in(all);
        let is_named = above.iter().chain(&statement.key).take(2).eq([table, name]);
        Some((
            statement,
            1_usize.checked_sub(above.len()).filter(|_| is_named)?,
        ))
    })
}

/// Returns the edited text, after checking that its `table` equals the old table with `change` applied.
fn confirmed(
    path: &RelPath,
    text: &str,
    edited: String,
    table: &str,
    change: impl Fn(&mut serde_json::Map<String, Value>),
) -> Result<String, Problem> {
    let members = |data: Value| data[table].as_object().cloned().unwrap_or_default();
    let mut meant = members(Document::parse(path, text.to_owned())?.data);
    change(&mut meant);
    match Document::parse(path, edited) {
        Ok(Document { text, data, .. }) if members(data.clone()) == meant => Ok(text),
        _ => Err(Problem::new(
            1,
            format!("`{table}` is written in a form that agentlay does not edit"),
            "give each of its members a line or a table of its own",
        )),
    }
}

pub fn renamed(
    path: &RelPath,
    text: &str,
    table: &str,
    old: &str,
    new: &str,
) -> Result<String, Problem> {
    let mut servers = Document::parse(path, text.to_owned())?.server_text(table);
    if servers.is_a_list(None) {
        if servers.servers()?.get(old).is_some() {
            servers.edit_key(old, listed::NAME, Some(&new.into()))?;
        }
        return Ok(servers.text);
    }
    let mut edits = Vec::new();
    if Format::of_extension(path.extension()) == Format::Toml {
        for (statement, index) in naming(&toml::statements(text)?, table, old) {
            let mut key = statement.key.clone();
            new.clone_into(&mut key[index]);
            edits.push((statement.key_span.clone(), toml::spell_key(&key)));
        }
    } else {
        let (members, _) = Json::parse(text)?.members(table).unwrap_or_default();
        let typed = Value::from(old).to_string();
        for (_, span) in members
            .iter()
            .filter(|(name, span)| name == old && text[span.clone()].starts_with(&typed))
        {
            edits.push((
                span.start..span.start + typed.len(),
                Value::from(new).to_string(),
            ));
        }
    }
    confirmed(path, text, splice(text, edits), table, |members| {
        let moved = members.remove(old).map(|value| (new.to_owned(), value));
        members.extend(moved);
    })
}

/// Removes one member from a top-level table of a TOML file.
pub fn removed(path: &RelPath, text: &str, table: &str, name: &str) -> Result<String, Problem> {
    let rest = toml::remove_table(text, &[table, name])?;
    let statements = toml::statements(&rest)?;
    let lines = naming(&statements, table, name).map(|(statement, _)| statement.lines.clone());
    confirmed(
        path,
        text,
        delete(&rest, Vec::from_iter(lines)),
        table,
        |members| _ = members.remove(name),
    )
}
