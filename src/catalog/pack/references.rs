//! The names by which a plugin's entries refer to each other. A host gives a plugin's entries a namespace, which they
//! lose in a project, and `naming` may give them another name there.

use super::manifests::Plugin;
use super::{Form, Offer, Reader};
use crate::hosts::guards::in_tool_name;
use crate::model::{Bytes, Kind, RelPath};
use crate::text::front_matter::{Page, scalar};
use crate::text::{Text, splice};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

/// The name in a project for each name that differs in the plugin. A server's name is as it stands in a tool's name.
#[derive(Default)]
pub struct Renames(HashMap<(Kind, String), String>);

/// An entry as its plugin knows it.
pub type OwnName = (RelPath, Kind, String);

impl Renames {
    fn add(&mut self, plugin: Option<&str>, kind: Kind, own: &str, here: &str) {
        let (own, here, qualified) = match kind {
            Kind::Mcp => {
                let own = in_tool_name(own);
                let qualified = plugin.map(|plugin| format!("plugin_{plugin}_{own}"));
                (own, in_tool_name(here), qualified)
            }
            _ => (
                own.to_owned(),
                here.to_owned(),
                plugin.map(|plugin| format!("{plugin}:{own}")),
            ),
        };
        let names = qualified
            .into_iter()
            .chain([own])
            .filter(|name| *name != here);
        self.0
            .extend(names.map(|name| ((kind, name), here.clone())));
    }

    fn get(&self, kind: Kind, name: &str) -> Option<&String> {
        self.0.get(&(kind, name.to_owned()))
    }

    /// Renames the servers in tool names, and the entries in rules such as `Skill(NAME)`.
    fn in_text(&self, text: &str) -> String {
        let openers = [
            ("mcp__", Kind::Mcp),
            ("Skill(", Kind::Skill),
            ("Agent(", Kind::Subagent),
            ("Task(", Kind::Subagent),
        ];
        openers
            .into_iter()
            .fold(text.to_owned(), |text, (opener, kind)| {
                crate::hosts::reading::rewrite_after(&text, opener, |part| {
                    let is_in_name = |c: char| {
                        c.is_alphanumeric() || "-_".contains(c) || c == ':' && kind != Kind::Mcp
                    };
                    let word = part.split(|c| !is_in_name(c)).next()?;
                    let name = word.split("__").next()?.trim_end_matches(':');
                    Some(format!(
                        "{opener}{}{}",
                        self.get(kind, name)?,
                        &part[name.len()..]
                    ))
                })
            })
    }

    fn in_data(&self, data: &mut Value) {
        match data {
            Value::String(text) => *text = self.in_text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.in_data(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.in_data(member)),
            _ => {}
        }
    }

    /// Returns an entry's main file with its references renamed, including the `skills` that a subagent loads.
    pub fn in_file(&self, bytes: Bytes) -> Bytes {
        let Some(text) = Text::decode(&bytes).ok().filter(|_| !self.0.is_empty()) else {
            return bytes;
        };
        let mut edited = self.in_text(&text.lf);
        let page = Page::parse(edited.as_bytes());
        let skills = page.list("skills").unwrap_or_default();
        if let Some((range, _)) = page.field("skills")
            && skills
                .iter()
                .any(|name| self.get(Kind::Skill, name).is_some())
        {
            let item = |name: &String| {
                format!(
                    "  - {}\n",
                    scalar(self.get(Kind::Skill, name).unwrap_or(name))
                )
            };
            let field = format!("skills:\n{}", String::from_iter(skills.iter().map(item)));
            edited = splice(&edited, vec![(range, field)]);
        }
        if edited == text.lf {
            bytes
        } else {
            text.encode(&edited).into()
        }
    }
}

/// Gives each offered entry the renames of its plugin, and applies them to deny rules and hooks. `own_names` has every
/// candidate, including those that are offered as another plugin's identical entry.
pub fn follow(reader: &Reader, plugins: &[Plugin], own_names: Vec<OwnName>, offer: &mut Offer) {
    let settled = offer.entries.iter().map(|entry| {
        (
            (entry.plugin.clone(), entry.kind, entry.own_name.clone()),
            &entry.name,
        )
    });
    let settled: HashMap<OwnName, &String> = settled.collect();
    let names: HashMap<&RelPath, _> = plugins
        .iter()
        .map(|plugin| (&plugin.folder, plugin.name(reader)))
        .collect();
    let mut by_plugin: HashMap<RelPath, Renames> = HashMap::new();
    for key in &own_names {
        let (folder, kind, own) = key;
        let plugin = names.get(folder).and_then(Option::as_deref);
        let here = settled.get(key).copied().unwrap_or(own);
        by_plugin
            .entry(folder.clone())
            .or_default()
            .add(plugin, *kind, own, here);
    }
    let by_plugin: HashMap<_, _> = by_plugin
        .into_iter()
        .map(|(folder, renames)| (folder, Arc::new(renames)))
        .collect();
    for entry in &mut offer.entries {
        entry.renames = by_plugin.get(&entry.plugin).cloned().unwrap_or_default();
        if let (Kind::Guard | Kind::Hook, Form::Data(data)) = (entry.kind, &mut entry.form) {
            entry.renames.in_data(data);
        }
    }
}
