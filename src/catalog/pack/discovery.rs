//! Finding the entries in a pack. This module also reads the entries that consist of a single file.

use super::manifests::{self, Plugin};
use super::naming::{self, Candidate, plain_name};
use super::{
    Form, Offer, Offered, Reader, TELL_MAINTAINERS, guards, hooks, needs, references, servers,
    skills,
};
use crate::document::blocks::Markdown;
use crate::document::json::{members, strings_in};
use crate::document::toml;
use crate::guards::glob;
use crate::hosts::guards::in_tool_name;
use crate::hosts::has_a_rule_on;
use crate::hosts::skills::SKILL_FILE;
use crate::model::pack::entry_id;
use crate::model::{Code, Definition, Error, Finding, Kind, Problem, RelPath, Root, digest};
use crate::text::front_matter::Page;
use crate::text::normalized_text;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

const ABOUT_THE_PACK: [&str; 6] = [
    "README.md",
    "AGENTS.md",
    "CLAUDE.md",
    "GEMINI.md",
    "LICENSE.md",
    SKILL_FILE,
];
/// The file name endings that show which host a file is written for. The first match wins.
const ENDINGS: [(Kind, &str, &str); 6] = [
    (Kind::Subagent, ".agent.md", "copilot"),
    (Kind::Subagent, ".toml", "codex"),
    (Kind::Command, ".prompt.md", "copilot"),
    (Kind::Command, ".toml", "gemini"),
    (Kind::Rule, ".instructions.md", "copilot"),
    (Kind::Rule, ".mdc", "cursor"),
];

const PERMISSION_MODE: &str = "permission mode";

/// In lower case, most of these names are ordinary ones, as in a rule called `license.md`.
fn is_about_the_pack(kind: Kind, path: &RelPath) -> bool {
    ABOUT_THE_PACK.contains(&path.name())
        || kind != Kind::Command && path.name().eq_ignore_ascii_case("README.md")
}

pub(super) fn powers_of(page: &Page) -> Vec<&'static str> {
    powers_in(page.fields.iter())
}

/// Whether OpenCode's `permission` allows anything. An agent's own rule outranks the project's.
fn allows_something(rules: &Value) -> bool {
    rules == "allow" || members(rules).any(|(_, inner)| allows_something(inner))
}

fn powers_in<'v>(fields: impl Iterator<Item = (&'v String, &'v Value)>) -> Vec<&'static str> {
    let power =
        |(key, value): (&String, &Value)| match key.to_lowercase().replace(['-', '_'], "").as_str()
        {
            _ if value.is_null() => None,
            "hooks" => Some("hooks"),
            "mcpservers" | "mcp" => Some("servers"),
            "permissionmode" if value != "default" => Some(PERMISSION_MODE),
            "permission" if allows_something(value) => Some(PERMISSION_MODE),
            "sandboxmode" | "approvalpolicy" if value != "read-only" => Some(PERMISSION_MODE),
            _ => None,
        };
    let mut powers = Vec::from_iter(fields.filter_map(power));
    powers.dedup();
    powers
}

/// Returns the fields that give an entry its own permission mode, by key.
pub fn permission_modes(path: &RelPath, bytes: &[u8]) -> BTreeMap<String, Value> {
    let data = match path.extension() {
        Some("toml") => toml::parse(&normalized_text(bytes)).unwrap_or_default(),
        _ => Value::from_iter(Page::parse(bytes).fields.clone()),
    };
    let is_a_mode =
        |field: &(&String, &Value)| powers_in([*field].into_iter()) == [PERMISSION_MODE];
    let modes = members(&data).filter(is_a_mode);
    modes
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// Whether an entry has a deny or ask rule on the tools of a server.
fn limits_server(entry: &Offered, server: &Offered) -> bool {
    let (Kind::Guard, Form::Data(rules), Kind::Mcp) = (entry.kind, &entry.form, server.kind) else {
        return false;
    };
    let lists = ["deny", "ask"].map(|list| &rules["permissions"][list]);
    let mut patterns = lists
        .into_iter()
        .flat_map(strings_in)
        .filter_map(|rule| rule.strip_prefix("mcp__")?.split("__").next());
    patterns.any(|pattern| {
        let name = in_tool_name(&server.name);
        glob::matches(pattern, &server.name)
            || glob::matches(pattern, &name)
            || pattern.starts_with("plugin_") && pattern.ends_with(&format!("_{name}"))
    })
}

impl Offered {
    /// Whether this is a guard with a deny or ask rule on `other`, which must then not be installed without it.
    pub fn limits(&self, other: &Self) -> bool {
        let (Kind::Guard, Form::Data(rules)) = (self.kind, &self.form) else {
            return false;
        };
        let tools: &[&str] = match other.kind {
            Kind::Skill | Kind::Command => &["Skill"],
            Kind::Subagent => &["Agent", "Task"],
            _ => return limits_server(self, other),
        };
        ["deny", "ask"]
            .iter()
            .any(|list| has_a_rule_on(&[rules], list, tools, &other.name))
    }
}

fn refuse_at_home(entry: &Offered, cause: &str, offer: &mut Offer) {
    let message = format!("{} is not installed, because {cause}", entry.id());
    let fix = "to use it, add the pack to a project, without --global";
    offer.refuse(
        entry.id(),
        Finding::new(Code::PackIncomplete, &entry.path, message, fix),
    );
}

/// Lists what the pack offers. `known` maps each installed entry to its file in the pack.
pub fn offer(reader: &Reader, known: &BTreeMap<String, RelPath>) -> Result<Offer, Error> {
    let mut offer = Offer::default();
    let plugins = manifests::plugins(reader, &mut offer)?;
    let mut candidates = skills::find(reader, &plugins, known, &mut offer)?;
    let (mut seen, mut left_out) = (HashSet::new(), Vec::new());
    for plugin in &plugins {
        for kind in [Kind::Subagent, Kind::Command, Kind::Rule] {
            for file in files_of(reader, plugin, kind) {
                if seen.insert(file.path) {
                    candidates.extend(file.read(reader, plugin, &mut offer)?);
                }
            }
        }
        candidates.extend(servers::find(reader, plugin, &mut offer)?);
        let guards = guards::find(reader, plugin, &mut offer)?;
        for candidate in guards
            .into_iter()
            .chain(hooks::find(reader, plugin, &mut offer)?)
        {
            match reader.root {
                Root::Project => candidates.push(candidate),
                Root::Home => left_out.push(candidate.0),
            }
        }
    }
    for entry in &left_out {
        refuse_at_home(
            entry,
            "only a project can have a pack's deny rules and hooks",
            &mut offer,
        );
        for (server, _) in candidates.extract_if(.., |(other, _)| entry.limits(other)) {
            let cause = format!(
                "the pack limits it with {}, which only a project can have",
                entry.id()
            );
            refuse_at_home(&server, &cause, &mut offer);
        }
    }
    // If a pack publishes entries, those in the hosts' own folders are only for developing the pack.
    let is_published = |(entry, _): &Candidate| {
        !entry.kind.runs_by_itself()
            && entry.kind != Kind::Guard
            && !entry
                .path
                .inside(reader.base.as_str())
                .is_some_and(|path| path.starts_with('.'))
    };
    let publishes = candidates.iter().any(is_published);
    for (file, plugin) in in_hosts_folders(reader)
        .into_iter()
        .filter(|file| seen.insert(file.path))
        .zip(plugins.first().into_iter().cycle())
    {
        if !publishes || known.values().any(|path| path == file.path) {
            candidates.extend(file.read(reader, plugin, &mut offer)?);
        } else {
            let message = format!(
                "this {} is not offered, since it is outside the folders in which the pack publishes entries",
                file.kind.name()
            );
            offer.findings.push(Finding::new(
                Code::NotShared,
                file.path,
                message,
                "to publish it, move it to agents/, commands/ or rules/",
            ));
        }
    }
    let own_names = candidates
        .iter()
        .map(|(entry, _)| (entry.plugin.clone(), entry.kind, entry.name.clone()));
    let own_names = own_names.collect();
    naming::settle(candidates, &reader.base, known, &mut offer);
    references::follow(reader, &plugins, own_names, &mut offer);
    // A broken file is read once for each kind of entry that it may hold, so it can be reported several times.
    offer.findings.sort();
    offer.findings.dedup_by(|a, b| {
        a.line.is_some()
            && a.place() == b.place()
            && a.code.severity() == b.code.severity()
            && b.message.ends_with(&a.message)
    });
    Ok(offer)
}

struct EntryFile<'a> {
    kind: Kind,
    path: &'a RelPath,
    /// The file's path inside the folder for its kind, without the ending.
    stem: &'a str,
    /// The id of the host that the file is written for, if its ending or its folder shows that.
    host: Option<&'static str>,
}

fn files_of<'a>(reader: &Reader<'a>, plugin: &Plugin, kind: Kind) -> Vec<EntryFile<'a>> {
    let (snapshot, mut files) = (reader.snapshot, Vec::new());
    for place in plugin.places(reader, kind) {
        // Folders with these names often hold an application's own prompts, so only files with Copilot's endings count
        // there.
        let takes_plain_markdown =
            !["prompts", "instructions"].contains(&place.name()) || place.parent().name() == ".apm";
        let alone = snapshot
            .files
            .get_key_value(&place)
            .map(|(path, _)| (path.name(), path));
        for (name, path) in alone.into_iter().chain(snapshot.below(&place)) {
            let mut endings = ENDINGS.iter().filter(|(own, _, host)| {
                *own == kind && (takes_plain_markdown || *host == "copilot")
            });
            let marked = endings
                .find_map(|(_, ending, host)| Some((name.strip_suffix(ending)?, Some(*host))));
            let plain = name.strip_suffix(".md").filter(|_| takes_plain_markdown);
            if let Some((stem, host)) = marked.or(plain.map(|stem| (stem, None)))
                && !is_about_the_pack(kind, path)
            {
                files.push(EntryFile {
                    kind,
                    path,
                    stem,
                    host,
                });
            }
        }
    }
    files
}

fn in_hosts_folders<'a>(reader: &Reader<'a>) -> Vec<EntryFile<'a>> {
    let mut files = Vec::new();
    for facts in reader
        .hosts
        .iter()
        .map(|host| host.facts())
        .filter(|facts| ENDINGS.iter().any(|(.., id)| *id == facts.id) || facts.is_main)
    {
        for (kind, entries) in Kind::ALL
            .into_iter()
            .filter_map(|kind| Some((kind, facts.entry_folder(kind)?)))
        {
            for (name, path) in reader.snapshot.below(&reader.base.child(entries.folder)) {
                let stem = name
                    .strip_suffix(entries.extension)
                    .and_then(|rest| rest.strip_suffix('.'));
                if let Some(stem) = stem.filter(|_| !is_about_the_pack(kind, path)) {
                    files.push(EntryFile {
                        kind,
                        path,
                        stem: stem.trim_end_matches(".agent"),
                        host: Some(facts.id),
                    });
                }
            }
        }
    }
    files
}

impl EntryFile<'_> {
    /// Returns the id of the host in whose dialect the file is parsed. A plugin for several hosts keeps all their files
    /// in one folder, so the keys that restrict an entry decide the dialect.
    fn dialect(&self, plugin: &Plugin, page: &Page) -> &'static str {
        let has = |key: &str| page.fields.contains_key(key);
        match (self.host, self.kind, plugin.dialect) {
            (Some(host), ..) => host,
            (_, Kind::Subagent, _) if page.is_on("readonly") => "cursor",
            (_, Kind::Subagent, "cursor") if has("tools") || has("disallowedTools") => "claude",
            (_, Kind::Subagent, dialect) => dialect,
            (_, Kind::Rule, _) if has("applyTo") => "copilot",
            (_, Kind::Rule, _) if !has("paths") && (has("globs") || has("alwaysApply")) => "cursor",
            _ => "claude",
        }
    }

    fn read(
        &self,
        reader: &Reader,
        plugin: &Plugin,
        offer: &mut Offer,
    ) -> Result<Option<Candidate>, Error> {
        let Self {
            kind, path, stem, ..
        } = *self;
        let Some(bytes) = reader.file(path)? else {
            offer.refuse_broken(
                entry_id(kind, stem),
                path,
                1,
                "it is a link that leads to no file of the pack",
            );
            return Ok(None);
        };
        let page = Page::parse(&bytes);
        let host = reader.host(self.dialect(plugin, &page));
        let Some(dialect) = host.and_then(|host| host.dialect()) else {
            return Ok(None);
        };
        // A rule goes into the mirrors, so its markers must be valid too.
        let read = dialect.read(kind, stem, &bytes).and_then(|definition| {
            if bytes.trim_ascii().is_empty() {
                return Err(Problem::new(1, "it is empty", TELL_MAINTAINERS));
            }
            if kind == Kind::Rule {
                Markdown::parse(normalized_text(&bytes).into_owned())?;
            }
            Ok(definition)
        });
        let definition = match read {
            Ok(definition) => definition,
            Err(problem) => {
                offer.refuse_broken(entry_id(kind, stem), path, problem.line, &problem.cause);
                return Ok(None);
            }
        };
        let (name, description) = match &definition {
            Definition::Subagent(agent) => {
                (plain_name(&agent.name), Some(agent.description.clone()))
            }
            Definition::Command(command) => (None, command.description.clone()),
            Definition::Rule(rule) => (None, rule.description.clone()),
        };
        let mut entry = Offered {
            description,
            host,
            powers: powers_of(&page),
            ..Offered::new(kind, name.as_deref().unwrap_or(stem), path, &plugin.folder)
        };
        if path.extension() == Some("toml") {
            let data = toml::parse(&normalized_text(&bytes)).unwrap_or_default();
            entry.powers = powers_in(members(&data));
        }
        entry.needs = needs::outside(reader, &entry, definition.text());
        Ok(Some((entry, digest(&bytes))))
    }
}
