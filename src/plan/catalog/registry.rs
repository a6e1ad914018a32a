//! Assembling entries. The project's and the user's take the same path, in a fixed order.

use crate::disk::Draft;
use crate::hosts::skills::{SKILL_FILE, folders_in};
use crate::hosts::{BASELINE_SKILLS, ConfigFile, Facts, Format, Host, Hosts, Scope, ServerPolicy};
use crate::model::{Command, Kind, Origin, Owned, Problem, RelPath, Server, Subagent};
use crate::patch::front_matter::Page;
use crate::patch::json::Json;
use crate::patch::text::Text;
use crate::patch::toml;
use crate::plan::Planner;
use serde_json::Value;
use std::collections::HashSet;

pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub origin: Origin,
    pub path: RelPath,
    pub description: Option<String>,
    /// The host in whose folder it stands. `None` for a skill, whose folders hosts share.
    pub owner: Option<&'static dyn Host>,
    pub body: Body,
}

pub enum Body {
    /// Used as it is.
    File,
    Subagent(Subagent),
    Command(Command),
    Server {
        server: Server,
        denied_tools: Vec<String>,
    },
    /// A server that the project has, and does not want to run.
    SwitchedOff,
    Broken(Problem),
}

impl Entry {
    pub fn problem(&self) -> Option<&Problem> {
        match &self.body {
            Body::Broken(problem) => Some(problem),
            _ => None,
        }
    }
}

/// Where entries of one origin are looked for.
pub struct Shelves<'a> {
    pub files: &'a Draft<'a>,
    pub hosts: &'a Hosts,
    pub origin: Origin,
    /// Picks the project's or the user's spelling of a host's folder, and finds it among `files`.
    pub locate: &'a dyn Fn(&Facts, &str, &str) -> Option<RelPath>,
    /// Whether a file is one of agentlay's own.
    pub is_derived: &'a dyn Fn(&RelPath) -> bool,
}

pub fn project_entries(planner: &Planner) -> Vec<Entry> {
    let (draft, lock) = (&planner.draft, &planner.lock);
    // A copy whose source is gone is the entry now.
    let has_source = |(_, owned): &(&RelPath, &Owned)| match owned {
        Owned::Copy { of, .. } => lock.files.contains_key(of) || draft.is_file(of),
        _ => true,
    };
    let derived: HashSet<RelPath> =
        lock.files.iter().filter(has_source).filter_map(|(path, _)| draft.resolve(path).ok()).collect();
    let shelves = Shelves {
        files: draft,
        hosts: &planner.project.world.hosts,
        origin: Origin::Project,
        locate: &|_, project, _| Some(RelPath::known(project)).filter(|_| !project.is_empty()),
        is_derived: &|real| derived.contains(real),
    };
    let is_merged =
        |entry: &Entry| lock.settings.get(&entry.path).is_some_and(|merged| merged.servers.contains(&entry.name));
    let mut entries = shelves.entries();
    entries.retain(|entry| {
        !planner.is_excluded(&entry.path) && !planner.excludes_entry(entry.kind, &entry.name) && !is_merged(entry)
    });
    entries
}

impl Shelves<'_> {
    /// By kind, then in the order of the hosts, then by path. Two paths to one real file are one entry.
    pub fn entries(&self) -> Vec<Entry> {
        let mut seen = HashSet::new();
        let mut is_new =
            |path: &RelPath| self.files.resolve(path).is_ok_and(|real| !(self.is_derived)(&real) && seen.insert(real));
        let mut entries = Vec::new();
        for folder in
            self.skill_folders().iter().flat_map(|root| folders_in(self.files, root, 1)).map(|(folder, _)| folder)
        {
            let path = folder.child(SKILL_FILE);
            let Some(content) = is_new(&path).then(|| self.files.get(&path)).flatten() else { continue };
            let (name, description) = (folder.name().to_owned(), Page::parse(&content.bytes).string("description"));
            entries.push(Entry {
                kind: Kind::Skill,
                name,
                origin: self.origin,
                path,
                description,
                owner: None,
                body: Body::File,
            });
        }
        for (kind, host) in [Kind::Command, Kind::Subagent, Kind::Rule]
            .into_iter()
            .flat_map(|kind| self.hosts.iter().map(move |host| (kind, *host)))
        {
            let Some(shelf) = host.facts().shelf(kind) else { continue };
            let folders = [(shelf.folder, shelf.personal), (shelf.alias, "")]
                .map(|(project, personal)| (self.locate)(host.facts(), project, personal));
            for (folder, file) in folders
                .iter()
                .flatten()
                .flat_map(|folder| self.files.files_below(folder).into_iter().map(move |file| (folder, file)))
            {
                let name = file.strip_suffix(shelf.extension).and_then(|name| name.strip_suffix('.'));
                let path = folder.child(&file);
                if let Some(name) = name.filter(|_| !path.name().eq_ignore_ascii_case("README.md") && is_new(&path)) {
                    entries.push(self.shelved(host, kind, name, path));
                }
            }
        }
        entries.extend(self.hosts.iter().flat_map(|host| self.servers(*host)));
        entries
    }

    fn skill_folders(&self) -> Vec<RelPath> {
        let of_host = |host: &&'static dyn Host| {
            let facts: &Facts = (*host).facts();
            let project = facts.skills.folders.iter().map(|folder| (self.locate)(facts, folder, ""));
            project
                .chain(facts.skills.personal.iter().map(|folder| (self.locate)(facts, "", folder)))
                .flatten()
                .collect::<Vec<_>>()
        };
        let neutral = (self.origin == Origin::Project).then(|| RelPath::known(BASELINE_SKILLS));
        let mut seen = HashSet::new();
        neutral
            .into_iter()
            .chain(self.hosts.iter().flat_map(of_host))
            .filter(|folder| seen.insert(folder.clone()))
            .collect()
    }

    fn shelved(&self, host: &'static dyn Host, kind: Kind, name: &str, path: RelPath) -> Entry {
        let content =
            self.files.read(&path).map_err(|fault| Problem::new(1, format!("it {fault}"), "put a regular file there"));
        let bytes = content.map(|content| content.map(|content| content.bytes).unwrap_or_default());
        let page = Page::parse(bytes.as_deref().unwrap_or_default());
        let body = bytes.clone().and_then(|_| match (host.catalog_reader(), kind) {
            (Some(reader), Kind::Subagent) => reader.subagent(&page).map(Body::Subagent),
            (Some(reader), Kind::Command) => reader.command(name, &page).map(Body::Command),
            _ => Ok(Body::File),
        });
        let in_toml = || {
            Some(toml::parse(std::str::from_utf8(bytes.as_ref().ok()?).ok()?).ok()?["description"].as_str()?.to_owned())
        };
        let description = if path.extension() == Some("toml") { in_toml() } else { page.string("description") };
        let name = page.string("name").filter(|_| kind == Kind::Subagent).unwrap_or_else(|| name.to_owned());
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

    fn servers(&self, host: &'static dyn Host) -> Vec<Entry> {
        let facts = host.facts();
        let Some((settings, key)) =
            facts.settings.as_ref().and_then(|settings| Some((settings, settings.servers_key?)))
        else {
            return Vec::new();
        };
        let project = settings.files.iter().map(|file| (self.locate)(facts, file, ""));
        let files = project.chain(facts.configs.personal.iter().map(|file| (self.locate)(facts, "", file))).flatten();
        let read_policy = || {
            let content = self.files.get(&(self.locate)(facts, host.catalog_reader()?.policy_file(), "")?)?;
            Some(Json::parse(&Text::lf_of(&content.bytes)?).ok()?.value)
        };
        let policy = std::cell::LazyCell::new(|| read_policy().unwrap_or_default());
        let in_file = |path: RelPath| {
            let entry = |name: &str, body| Entry {
                kind: Kind::Mcp,
                name: name.to_owned(),
                origin: self.origin,
                path: path.clone(),
                description: None,
                owner: Some(host),
                body,
            };
            let Some(content) = self.files.get(&path) else { return Vec::new() };
            let parsed = Text::decode(&content.bytes).and_then(|text| match settings.format {
                Format::Toml => toml::parse(&text.lf).map(|data| (data, None)),
                _ => Json::parse(&text.lf).map(|json| (json.value.clone(), Some(json))),
            });
            // What the host itself ignores is not turned on for the others.
            let file =
                ConfigFile { name: path.name(), scope: Scope::Project, bytes: &content.bytes, exists: &|_| true };
            let loads = if host.catalog_reader().is_some() { host.mend(&file).map(drop) } else { Ok(()) };
            match (loads.and(parsed), host.catalog_reader()) {
                (Err(problem), Some(_)) => vec![entry(path.name(), Body::Broken(problem))],
                (Err(_), None) => Vec::new(),
                (Ok((data, json)), reader) => {
                    let body = |name: &str, value: &Value| {
                        let Some(reader) = reader else { return Body::File };
                        match (reader.server_policy(name, value, &policy), reader.server(name, value)) {
                            (ServerPolicy::Off, _) => Body::SwitchedOff,
                            (ServerPolicy::On { denied_tools }, Ok(server)) => Body::Server { server, denied_tools },
                            (_, Err(cause)) => {
                                let line = json.as_ref().map_or(1, |json| json.line_of(&[key, name]));
                                Body::Broken(Problem::new(line, cause, "correct it"))
                            }
                        }
                    };
                    data[key]
                        .as_object()
                        .into_iter()
                        .flatten()
                        .map(|(name, value)| entry(name, body(name, value)))
                        .collect()
                }
            }
        };
        files.flat_map(in_file).collect()
    }
}
