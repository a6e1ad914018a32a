//! Walking the hosts' folders and config files for their entries.

use super::{Body, Entry, confinement};
use crate::disk::Draft;
use crate::document::json::Json;
use crate::document::json::members;
use crate::document::toml;
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_SKILLS, Facts, Host, Hosts};
use crate::ledger::Ledger;
use crate::model::Env;
use crate::model::{Command, Rule};
use crate::model::{Definition, Kind, Origin, Problem, RelPath};
use crate::text::Text;
use crate::text::front_matter::Page;
use crate::text::front_matter::Syntax;
use serde_json::Value;
use std::collections::HashSet;

/// Where entries of one origin are looked for.
pub struct EntrySearch<'a> {
    pub files: &'a Draft<'a>,
    pub hosts: &'a Hosts,
    pub origin: Origin,
    /// Whether the host's entries are sources, and so are parsed.
    pub is_source: &'a dyn Fn(&dyn Host) -> bool,
    /// Given a host's project path and personal path, picks the one for this origin and locates it in `files`.
    pub locate: &'a dyn Fn(&Facts, &str, &str) -> Option<RelPath>,
    /// Whether agentlay generated a file.
    pub is_derived: &'a dyn Fn(&RelPath) -> bool,
    /// Identifies the guards that agentlay wrote, so that they are not mistaken for the user's bans.
    pub ledger: &'a Ledger,
    /// The files with packs' deny and ask rules.
    pub pack_rules: Vec<RelPath>,
    /// The environment in which to find the user's personal bans. It is set only under `--local`, where no file is
    /// shared and so those bans count too.
    pub personal_bans: Option<&'a Env>,
}

/// Rejects a subagent whose front matter follows other text. Read as part of the prompt, its limits would be lost.
fn require_front_matter_first(bytes: &[u8]) -> Result<(), Problem> {
    let page = (!bytes.starts_with(b"---")).then(|| Page::parse(bytes));
    match page
        .filter(|page| page.syntax == Syntax::NotFirst)
        .and_then(|page| page.defect())
    {
        Some((line, cause)) => Err(Problem::new(
            line,
            cause,
            "make the `---` the first line of the file",
        )),
        None => Ok(()),
    }
}

impl EntrySearch<'_> {
    /// Returns the entries, ordered by kind, host and path. Two paths to the same real file give one entry.
    pub fn entries(&self) -> Vec<Entry> {
        let policies = confinement::Policies::new(self);
        let mut seen = HashSet::new();
        let mut is_new = |path: &RelPath| {
            self.files
                .resolve(path)
                .is_ok_and(|real| !(self.is_derived)(&real) && seen.insert(real))
        };
        let mut entries = Vec::new();
        for folder in self
            .skill_folders()
            .iter()
            .flat_map(|root| folders_in(self.files, root, 1))
            .map(|(folder, _)| folder)
        {
            let path = folder.child(SKILL_FILE);
            let Some(page) = is_new(&path).then(|| self.files.page(&path)).flatten() else {
                continue;
            };
            entries.push(Entry {
                kind: Kind::Skill,
                name: folder.name().to_owned(),
                origin: self.origin,
                path,
                description: page.string("description"),
                owner: None,
                body: Body::Skill(policies.skill_callers(&folder, &page)),
            });
        }
        for (kind, host) in [Kind::Command, Kind::Subagent, Kind::Rule]
            .into_iter()
            .flat_map(|kind| self.hosts.iter().map(move |host| (kind, *host)))
        {
            let Some(entry_folder) = host.facts().entry_folder(kind) else {
                continue;
            };
            let folders = [
                (entry_folder.folder, entry_folder.personal),
                (entry_folder.alias, ""),
            ]
            .map(|(project, personal)| (self.locate)(host.facts(), project, personal));
            for folder in folders.into_iter().flatten() {
                let files = self.files.entries_below(&folder).unwrap_or_else(|finding| {
                    let (name, path, body) = (
                        folder.name().to_owned(),
                        folder.clone(),
                        Body::Unreadable(finding),
                    );
                    entries.push(Entry {
                        kind,
                        name,
                        origin: self.origin,
                        path,
                        description: None,
                        owner: Some(host),
                        body,
                    });
                    Vec::new()
                });
                let ending = format!(".{}", entry_folder.extension);
                for file in files {
                    let (name, path) = (file.strip_suffix(&ending), folder.child(&file));
                    if path.name().eq_ignore_ascii_case("README.md")
                        || self.completes_another(host, kind, &file, &path)
                    {
                        continue;
                    }
                    if let Some(name) = name.filter(|_| is_new(&path)) {
                        entries.push(policies.confined(self.file_entry(host, kind, name, path)));
                    } else if name.is_none() && file.to_lowercase().ends_with(&ending) {
                        let problem = Problem::new(
                            1,
                            format!("hosts read only a name that ends in {ending}, in lower case"),
                            "rename it",
                        );
                        entries.push(Entry {
                            body: Body::Broken(problem),
                            ..self.file_entry(host, kind, &file, path)
                        });
                    }
                }
            }
        }
        entries.extend(
            self.hosts
                .iter()
                .flat_map(|host| self.defined_in_config(*host)),
        );
        entries.extend(self.all_servers(&policies));
        entries
    }

    fn all_servers<'s>(&'s self, policies: &'s confinement::Policies<'s>) -> Vec<Entry> {
        let of_hosts = self
            .hosts
            .iter()
            .flat_map(|host| self.servers(*host, policies));
        let mut all = Vec::from_iter(of_hosts);
        // Two hosts may share one file. Each server in it is then one entry, which belongs to a source if either is one.
        let is_of_a_source = |entry: &Entry| entry.owner.is_some_and(self.is_source);
        let place = |entry: &Entry| (entry.path.clone(), entry.name.clone());
        let of_sources: HashSet<_> = all
            .iter()
            .filter(|entry| is_of_a_source(entry))
            .map(place)
            .collect();
        let mut seen = HashSet::new();
        all.retain(|entry| {
            (is_of_a_source(entry) || !of_sources.contains(&place(entry)))
                && seen.insert(place(entry))
        });
        all
    }

    /// Returns only the servers, without reading any folder of entries.
    pub fn server_entries(&self) -> Vec<Entry> {
        self.all_servers(&confinement::Policies::new(self))
    }

    /// Whether a file in the subagents folder only supports another subagent. It is then a reference page in a
    /// subfolder, or holds extra settings for a subagent that a config file defines.
    fn completes_another(&self, host: &dyn Host, kind: Kind, file: &str, path: &RelPath) -> bool {
        if kind != Kind::Subagent {
            return false;
        }
        let bytes = || {
            self.files
                .get(path)
                .map(|content| content.bytes)
                .unwrap_or_default()
        };
        if path.extension() != Some("toml") {
            return file.contains('/') && Page::parse(&bytes()).syntax == Syntax::Absent;
        }
        let is_named_in = |config: RelPath| {
            let data = self.data_in(&config).unwrap_or_default();
            members(&data["agents"]).any(|(_, role)| {
                role["config_file"]
                    .as_str()
                    .and_then(|named| config.parent().join(named))
                    .as_ref()
                    == Some(path)
            })
        };
        let is_whole = ["name", "description"].iter().all(|key| {
            bytes()
                .split(|byte| *byte == b'\n')
                .any(|line| line.starts_with(key.as_bytes()))
        });
        !is_whole
            && host
                .facts()
                .configs
                .project
                .iter()
                .filter_map(|config| (self.locate)(host.facts(), config, ""))
                .any(is_named_in)
    }

    fn skill_folders(&self) -> Vec<RelPath> {
        let of_host = |host: &&'static dyn Host| {
            let facts: &Facts = (*host).facts();
            let project = facts
                .skills
                .folders
                .iter()
                .map(|folder| (self.locate)(facts, folder, ""));
            project
                .chain(
                    facts
                        .skills
                        .personal
                        .iter()
                        .map(|folder| (self.locate)(facts, "", folder)),
                )
                .flatten()
                .collect::<Vec<_>>()
        };
        let neutral =
            (self.origin == Origin::Project).then(|| RelPath::from_trusted(BASELINE_SKILLS));
        let mut seen = HashSet::new();
        neutral
            .into_iter()
            .chain(self.hosts.iter().flat_map(of_host))
            .filter(|folder| seen.insert(folder.clone()))
            .collect()
    }

    pub(super) fn file_entry(
        &self,
        host: &'static dyn Host,
        kind: Kind,
        name: &str,
        path: RelPath,
    ) -> Entry {
        let content = self
            .files
            .read(&path)
            .map_err(|fault| Problem::new(1, format!("it {fault}"), "put a regular file there"));
        let bytes = content.map(|content| content.map(|content| content.bytes).unwrap_or_default());
        let text = bytes.clone().unwrap_or_default();
        // A file with the name of a built-in subagent only adjusts that subagent. A command's file is always whole.
        let is_an_entry = host
            .facts()
            .entry_folder(kind)
            .is_some_and(|entries| kind == Kind::Command || !entries.built_in.contains(&name));
        let dialect = host.dialect().filter(|dialect| {
            (self.is_source)(host) && is_an_entry && !dialect.only_starts_another(kind, &text)
        });
        let body = bytes.and_then(|bytes| {
            dialect.map_or(Ok(Body::File), |dialect| {
                if kind == Kind::Subagent && path.extension() != Some("toml") {
                    require_front_matter_first(&bytes)?;
                }
                dialect.read(kind, name, &bytes).map(Body::Defined)
            })
        });
        let (own_name, description) = match &body {
            Ok(Body::Defined(Definition::Subagent(agent))) => {
                (Some(agent.name.clone()), Some(agent.description.clone()))
            }
            Ok(Body::Defined(
                Definition::Command(Command { description, .. })
                | Definition::Rule(Rule { description, .. }),
            )) => (None, description.clone()),
            _ => {
                let fields = if path.extension() == Some("toml") {
                    self.data_in(&path).unwrap_or_default()
                } else {
                    Page::parse(&text).fields.into()
                };
                let field = |key: &str| {
                    fields[key]
                        .as_str()
                        .map(|text| text.trim().to_owned())
                        .filter(|text| !text.is_empty())
                };
                (
                    field("name").filter(|_| kind == Kind::Subagent),
                    field("description"),
                )
            }
        };
        let name = own_name.unwrap_or_else(|| name.trim_end_matches(".agent").to_owned());
        Entry {
            kind,
            name,
            origin: self.origin,
            path,
            description,
            owner: Some(host),
            body: body.unwrap_or_else(Body::Broken),
        }
    }

    /// Parses a JSON or TOML file. A broken file gives `None`; the check of the host's config reports it.
    fn data_in(&self, path: &RelPath) -> Option<Value> {
        let text = Text::lf_of(&self.files.get(path)?.bytes)?;
        if path.extension() == Some("toml") {
            toml::parse(&text).ok()
        } else {
            Json::parse(&text).ok().map(|json| json.value)
        }
    }

    /// The subagents and commands that a host's config files define.
    fn defined_in_config(&self, host: &'static dyn Host) -> Vec<Entry> {
        let (facts, mut entries) = (host.facts(), Vec::new());
        let tables = [Kind::Subagent, Kind::Command]
            .into_iter()
            .filter_map(|kind| Some((kind, facts.entry_folder(kind)?.config_keys)));
        let tables: Vec<(Kind, &str)> = tables
            .flat_map(|(kind, keys)| keys.iter().map(move |key| (kind, *key)))
            .collect();
        let may_define = |path: &RelPath| {
            let has = |bytes: &[u8]| {
                tables
                    .iter()
                    .any(|(_, key)| memchr::memmem::find(bytes, key.as_bytes()).is_some())
            };
            self.files
                .get(path)
                .is_some_and(|content| has(&content.bytes))
        };
        for path in facts
            .configs
            .project
            .iter()
            .filter_map(|file| (self.locate)(facts, file, ""))
            .filter(may_define)
        {
            let data = self.data_in(&path).unwrap_or_default();
            for (kind, key) in tables.iter().copied() {
                // A table without any of these keys only adjusts an existing entry of that name.
                let defines = |(_, entry): &(&String, &Value)| {
                    ["prompt", "template", "description", "config_file"]
                        .iter()
                        .any(|key| entry.get(key).is_some())
                };
                entries.extend(
                    data[key]
                        .as_object()
                        .into_iter()
                        .flatten()
                        .filter(defines)
                        .map(|(name, entry)| Entry {
                            kind,
                            name: name.clone(),
                            origin: self.origin,
                            path: path.clone(),
                            description: entry["description"].as_str().map(str::to_owned),
                            owner: Some(host),
                            body: Body::File,
                        }),
                );
            }
        }
        entries
    }
}
