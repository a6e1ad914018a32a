//! Keeping each restriction that held under the other tool.

use super::sources::page_with;
use super::{Import, host_named};
use crate::catalog::servers::spelled_out_secrets;
use crate::catalog::{self, place_of};
use crate::document::toml;
use crate::guards::powers::excess_tools;
use crate::hosts::{Host, slug};
use crate::model::{Command, Subagent};
use crate::model::{Definition, Finding, Kind, RelPath};
use crate::produce::entries::translate;
use crate::produce::servers::settings_path;
use crate::project::Inputs;
use crate::text::front_matter::Page;
use serde_json::Map;
use serde_json::{Value, json};

/// Whether a host's own file restricts an entry in a way that the new source would not.
fn is_stricter(own: &Definition, source: &Definition) -> bool {
    let has_more =
        |own: &[String], source: &[String]| own.iter().any(|limit| !source.contains(limit));
    match (own, source) {
        (Definition::Subagent(own), Definition::Subagent(source)) => {
            let confined = Subagent {
                denied: [&source.denied[..], &source.vetted].concat(),
                ..source.clone()
            };
            !excess_tools(&confined, own).is_empty()
                || has_more(&own.other_limits, &source.other_limits)
                || own.is_switched_off && !source.is_switched_off
                || own.unportable.is_some() && source.unportable.is_none()
                || own
                    .turn_limit()
                    .is_some_and(|turns| source.turn_limit().is_none_or(|most| turns < most))
        }
        (Definition::Command(own), Definition::Command(source)) => {
            has_more(&own.other_limits, &source.other_limits)
        }
        _ => false,
    }
}

/// Returns the file that the tool would generate from a subagent or a command and its keys for one host, if those keys
/// add a restriction. The entry as that host reads it comes last.
pub(super) fn restricted_in(
    inputs: &Inputs,
    name: &str,
    source: &Definition,
    keys: &Map<String, Value>,
) -> Option<(RelPath, String, Definition)> {
    let host = host_named(inputs, name)?;
    let (path, _) = translate(host, source)?;
    let (kind, name, mut fields, prompt_key) = match source {
        Definition::Subagent(Subagent {
            name, description, ..
        }) => (
            Kind::Subagent,
            name,
            json!({ "name": name, "description": description }),
            "developer_instructions",
        ),
        Definition::Command(Command {
            name, description, ..
        }) => (
            Kind::Command,
            name,
            json!({ "description": description }),
            "prompt",
        ),
        Definition::Rule(_) => return None,
    };
    let fields = fields.as_object_mut()?;
    fields.retain(|_, value| !value.is_null());
    fields.extend(keys.clone());
    let text = if path.extension() == Some("toml") {
        fields.insert(prompt_key.into(), source.text().trim().into());
        toml::pairs(&fields.clone().into())
    } else {
        page_with(fields, source.text())
    };
    let own = host.dialect()?.read(kind, name, text.as_bytes()).ok()?;
    is_stricter(&own, source).then_some((path, text, own))
}

/// Whether a host's entry lacks a value that the tool's own definition of the server has, such as `--read-only`.
fn lacks_a_value_of(entry: &catalog::Entry, own: &crate::model::Server) -> bool {
    let catalog::Body::Server { server, .. } = &entry.body else {
        return false;
    };
    let held = Vec::from_iter(
        server
            .strings()
            .into_iter()
            .map(super::servers::with_plain_variables),
    );
    // The import refers to a secret by its variable, which makes no other server of it.
    let secrets = Vec::from_iter(spelled_out_secrets(own).map(|(_, value)| value));
    own.strings()
        .into_iter()
        .filter(|value| !secrets.contains(value))
        .any(|value| !held.contains(&super::servers::with_plain_variables(value)))
}

impl Import<'_, '_> {
    /// Whether a host's file is stricter than both the source and agentlay's translation of the source for that host.
    fn is_stricter_than(&self, path: &RelPath, bytes: &[u8], source: &Definition) -> bool {
        let read = |host: &dyn Host, kind, name, bytes: &[u8]| {
            host.dialect()?.read(kind, name, bytes).ok()
        };
        let compare = || {
            let (host, kind, name) = place_of(&self.inputs().project.world.hosts, path)?;
            let own = read(host, kind, name, bytes)?;
            let translated = read(host, kind, name, translate(host, source)?.1.text.as_bytes())?;
            Some(is_stricter(&own, source) && is_stricter(&own, &translated))
        };
        compare() == Some(true)
    }

    /// Whether a subagent or a command has more than the tool's sources gave it, so that its file must stay. That is a
    /// restriction, or a name that no source has.
    pub(super) fn has_more_than_its_source(&self, path: &RelPath, bytes: &[u8]) -> bool {
        let Some((_, kind, name)) = place_of(&self.inputs().project.world.hosts, path) else {
            return false;
        };
        // A tool may put an entry into another subfolder, or into none.
        let short = |name: &str| slug(name.rsplit(['/', ':']).next().unwrap_or(name));
        let name = name.trim_end_matches(".agent");
        let mut names = self
            .sources
            .entries
            .iter()
            .filter_map(|(entry, _)| match (entry, kind) {
                (Definition::Subagent(agent), Kind::Subagent) => Some((&agent.name, entry)),
                (Definition::Command(command), Kind::Command) => Some((&command.name, entry)),
                _ => None,
            });
        let stated = Page::parse(bytes).string("name");
        let exact = names
            .clone()
            .find(|(own, _)| slug(own) == slug(name) || stated.as_ref() == Some(own));
        match exact.or_else(|| names.find(|(own, _)| short(own) == short(name))) {
            Some((_, source)) => self.is_stricter_than(path, bytes, source),
            None => kind != Kind::Rule && !self.may_be_stale(path, ""),
        }
    }

    /// Writes a separate file for each host in which the tool's source gave an entry extra restrictions.
    pub(super) fn keep_limits_for_one_host(&mut self) -> Result<(), Finding> {
        for (index, name, keys) in &self.sources.host_keys {
            let (source, _) = &self.sources.entries[*index];
            if let Some((path, text, _)) = restricted_in(self.inputs(), name, source, keys)
                && self.inputs().draft.node(&path).is_none()
                && self.is_stricter_than(&path, text.as_bytes(), source)
                && self.can_make(&path)
            {
                self.engine.write(self.source(&path, text))?;
                self.homes.push(path);
            }
        }
        Ok(())
    }

    /// Adds to `exclude`, so that no host gains a server that the tool did not give it.
    pub(super) fn keep_servers_where_they_are(&mut self) {
        if self.inputs().project.exists {
            return;
        }
        let mut excluded = Vec::new();
        for entry in catalog::project_entries(self.inputs())
            .iter()
            .filter(|entry| entry.kind == Kind::Mcp && entry.problem().is_none())
        {
            let name = &entry.name;
            let was_the_tools = self.sources.manages_servers
                || self.sources.idle_servers.contains(name)
                || self.known.had_server(name);
            let is_shared = entry
                .owner
                .is_some_and(|owner| self.inputs().is_source(owner));
            let own = self
                .sources
                .servers
                .iter()
                .find(|server| server.name == *name);
            if is_shared && own.is_some_and(|own| lacks_a_value_of(entry, own)) {
                let pattern = format!("mcp:{}", crate::guards::glob::escape(name, ""));
                self.left.push(format!("the server \"{name}\", which {} defines differently; to share the one in that file, take \"{pattern}\" out of `exclude`", entry.path));
                excluded.push(pattern);
            } else if is_shared
                && was_the_tools
                && self
                    .sources
                    .servers
                    .iter()
                    .all(|server| server.name != *name)
            {
                let pattern = format!("mcp:{}", crate::guards::glob::escape(name, ""));
                self.engine.plan.alerts.push(format!("{} does not give all hosts the server \"{name}\" in {}, so it is not shared. To share it, take \"{pattern}\" out of `exclude`.", self.tool.name(), entry.path));
                excluded.push(pattern);
            }
        }
        for host in self.inputs().chosen.clone() {
            let path = host
                .facts()
                .settings
                .and_then(|settings| settings_path(self.inputs(), &settings));
            if let Some(path) = path.filter(|_| {
                self.sources.gave_no_servers_to(self.inputs(), host)
                    && self.inputs().serves(host, Kind::Mcp)
                    && !self.inputs().is_source(host)
                    && !self.sources.servers.is_empty()
            }) {
                self.engine.plan.alerts.push(format!(
                    "{} gave {} no servers, so {path} is in `exclude`.",
                    self.tool.name(),
                    host.facts().name
                ));
                excluded.push(format!("/{path}"));
            }
        }
        self.engine.inputs.exclude(excluded);
        self.engine.sources_changed();
    }
}
