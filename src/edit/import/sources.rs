//! Another tool's sources, in a form that is the same for ruler and rulesync.

use crate::catalog::policy::is_off;
use crate::document::json::{Json, members};
use crate::hosts::limits;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{Dialect, Host};
use crate::model::{Audience, Code, Definition, Finding, Kind, RelPath, Server};
use crate::project::Inputs;
use crate::safety::audience::file_changed_unseen;
use crate::text::front_matter::{Page, compose, scalar};
use crate::text::trim_blank_lines;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

/// Both tools spell subagents, commands and servers nearly as this host does.
pub const DIALECT: &str = "claude";
/// That host's key for a skill that only a person may start.
pub const PERSON_ONLY: &str = "disable-model-invocation";

pub struct SkillFile {
    pub path: RelPath,
    /// The file's path below a skills folder.
    pub name: String,
    /// The project folder under which the tool made copies of the file.
    pub place: RelPath,
    /// The text to write instead of the file's own, as when the tool's keys had to be removed.
    pub text: Option<String>,
}

impl SkillFile {
    /// Returns the name of the skill that this file is part of.
    pub fn skill(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }
}

/// What the tool gave one host in place of a shared server.
pub struct Override {
    /// The tool's name for the host.
    pub host: String,
    pub name: String,
    /// This is `None` if the host did not get the server.
    pub server: Option<Server>,
}

#[derive(Default)]
pub struct Sources {
    /// The instructions, by the folder that they apply to.
    pub instructions: BTreeMap<RelPath, String>,
    /// Each entry, with its page if that is written in `DIALECT`.
    pub entries: Vec<(Definition, Option<String>)>,
    pub skill_files: Vec<SkillFile>,
    pub servers: Vec<Server>,
    /// The servers that cannot be shared from the source host's file. Each host that had one keeps it as its own.
    pub servers_apart: Vec<Server>,
    pub overrides: Vec<Override>,
    /// The names of the servers that the tool has, and gave to no host or only to some.
    pub idle_servers: Vec<String>,
    /// Whether the tool wrote the hosts' servers.
    pub manages_servers: bool,
    /// The tool's names for the hosts that it gave no servers.
    pub hosts_without_servers: Vec<String>,
    /// The keys that an entry has for one host, as the entry's index, the tool's name for the host, and the keys.
    pub host_keys: Vec<(usize, String, Map<String, Value>)>,
    /// The texts of personal and git-ignored sources.
    pub personal: Vec<String>,
    /// A text that counts as personal only because git ignores it.
    pub first_ignored: Option<RelPath>,
    /// The tool's own folders and config.
    pub own_paths: Vec<String>,
    /// The sources that the tool gave to some hosts only.
    pub widened: Vec<String>,
    /// Descriptions of what was not imported, for the user to handle.
    pub left: Vec<String>,
}

/// Renders a page with these keys as its front matter.
pub fn page_with(fields: &Map<String, Value>, body: &str) -> String {
    let line = |(key, value): (&String, &Value)| match value {
        Value::String(text) => format!("{key}: {}", scalar(text)),
        _ => format!("{key}: {value}"),
    };
    compose(&fields.iter().map(line).collect::<Vec<_>>(), body)
}

pub fn dialect<'a>(inputs: &'a Inputs) -> Option<&'a dyn Dialect> {
    inputs.project.world.host(DIALECT)?.dialect()
}

/// Whether a source has text that git does not show to everyone, because it ignores the file, stores it through a filter
/// or is told not to see its changes.
pub fn is_personal(inputs: &Inputs, path: &RelPath) -> bool {
    inputs.project.tree.audience(path) != Audience::Everyone
        || file_changed_unseen(inputs, path).is_some()
}

fn is_name_of(inputs: &Inputs, name: &str, host: &dyn Host) -> bool {
    super::host_named(inputs, name).is_some_and(|named| named.facts().id == host.facts().id)
}

pub fn strings(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Value::as_str).map(str::to_owned).collect()
}

impl Sources {
    pub fn add_instructions(&mut self, folder: &RelPath, text: &str) {
        let all = self.instructions.entry(folder.clone()).or_default();
        *all = trim_blank_lines(&format!("{all}\n{}", trim_blank_lines(text)));
    }

    /// Returns the names of the skills that only a person may start.
    pub fn skills_for_people(&self, inputs: &Inputs) -> BTreeSet<&str> {
        let is_limited = |file: &&SkillFile| {
            let page = match &file.text {
                Some(text) => Some(Page::parse(text.as_bytes()).into()),
                None => inputs.draft.page(&file.path),
            };
            page.is_some_and(|page| page.is_on(PERSON_ONLY))
        };
        let pages = self
            .skill_files
            .iter()
            .filter(|file| file.path.name() == SKILL_FILE);
        pages.filter(is_limited).map(SkillFile::skill).collect()
    }

    pub fn add_personal(&mut self, inputs: &Inputs, path: &RelPath) {
        if path.extension() == Some("md")
            && let Some(content) = inputs.draft.get(path)
        {
            let page = Page::parse(&content.bytes);
            self.personal.push(page.body().to_owned());
        }
        if path.extension() == Some("md")
            && inputs.project.tree.is_private(path)
            && !path.is_personal()
        {
            self.first_ignored.get_or_insert(path.clone());
        }
        self.left
            .push(format!("{path}, which is personal or encrypted"));
    }

    pub fn add_entry(
        &mut self,
        inputs: &Inputs,
        kind: Kind,
        path: &RelPath,
        name: &str,
        page: String,
    ) {
        match dialect(inputs).map(|dialect| dialect.read(kind, name, page.as_bytes())) {
            Some(Ok(definition)) => self.entries.push((definition, Some(page))),
            _ => self
                .left
                .push(format!("{path}, which cannot be read as a {}", kind.name())),
        }
    }

    pub fn add_servers(&mut self, inputs: &Inputs, servers: &Value, are_on: bool) {
        self.manages_servers |= are_on && servers.is_object();
        for (name, entry) in servers.as_object().into_iter().flatten() {
            let label = format!("the server \"{name}\"");
            let targets = strings(&entry["targets"]);
            if !are_on || is_off(&limits::of_entry(entry)) {
                self.idle_servers.push(name.clone());
                self.left.push(format!("{label}, which is switched off"));
            } else if entry["targets"].is_array() && !targets.iter().any(|host| host == "*") {
                self.idle_servers.push(name.clone());
                self.left
                    .push(format!("{label}, which is for some hosts only"));
            } else if let Some(Ok(server)) = dialect(inputs).map(|own| own.read_server(name, entry))
            {
                let keys = server.other_keys.iter().filter(|key| *key != "targets");
                self.left
                    .extend(keys.map(|key| format!("`{key}` of {label}")));
                self.servers.push(server);
            } else {
                self.left.push(format!("{label}, which cannot be read"));
            }
        }
    }

    /// Adds the servers that the tool defines or removes for one host.
    pub fn add_overrides(&mut self, inputs: &Inputs, host: &str, servers: &Value, are_on: bool) {
        for (name, entry) in members(servers) {
            let server = dialect(inputs).and_then(|own| own.read_server(name, entry).ok());
            self.idle_servers.push(name.clone());
            self.left.push(format!(
                "the server \"{name}\", which has a setting for {host} alone and is not shared"
            ));
            self.overrides.push(Override {
                host: host.to_owned(),
                name: name.clone(),
                server: server.filter(|_| are_on && !is_off(&limits::of_entry(entry))),
            });
        }
    }

    /// Stops sharing the servers that `picks`. `why` follows a server's name in the report.
    pub fn set_apart(&mut self, why: &str, picks: impl Fn(&Server) -> bool) {
        for server in self.servers.extract_if(.., |server| picks(server)) {
            self.left
                .push(format!("the server \"{}\", {why}", server.name));
            self.idle_servers.push(server.name.clone());
            self.servers_apart.push(server);
        }
    }

    /// Stops sharing each server that the hosts did not all get alike.
    pub fn set_uneven_servers_apart(&mut self, inputs: &Inputs) {
        let is_overridden =
            |server: &mut Server| self.overrides.iter().any(|own| own.name == server.name);
        self.servers_apart
            .extend(self.servers.extract_if(.., is_overridden));
        let source = inputs.sources().find(|host| host.facts().takes(Kind::Mcp));
        if let Some(host) = source.filter(|host| self.gave_no_servers_to(inputs, *host)) {
            let why = format!(
                "which is not shared because {} did not get it",
                host.facts().name
            );
            self.set_apart(&why, |_| true);
        }
    }

    pub fn gave_no_servers_to(&self, inputs: &Inputs, host: &dyn Host) -> bool {
        self.hosts_without_servers
            .iter()
            .any(|name| is_name_of(inputs, name, host))
    }

    /// Returns the servers that are not shared, as the tool gave them to this host.
    pub fn own_servers_of(&self, inputs: &Inputs, host: &dyn Host) -> Vec<Server> {
        if self.gave_no_servers_to(inputs, host) {
            return Vec::new();
        }
        let overrides = Vec::from_iter(
            self.overrides
                .iter()
                .filter(|own| is_name_of(inputs, &own.host, host)),
        );
        let usual = self
            .servers_apart
            .iter()
            .filter(|server| overrides.iter().all(|own| own.name != server.name));
        usual
            .chain(overrides.iter().filter_map(|own| own.server.as_ref()))
            .cloned()
            .collect()
    }

    pub fn add_servers_in_json(
        &mut self,
        inputs: &Inputs,
        path: &RelPath,
        are_on: bool,
    ) -> Result<(), Finding> {
        let json = Json::parse(&inputs.text(path)?.unwrap_or_default().lf);
        let json = json.map_err(|problem| problem.in_file(Code::FileRefused, path))?;
        self.add_servers(inputs, &json.value["mcpServers"], are_on);
        for (host, own) in members(&json.value).filter(|(key, _)| *key != "mcpServers") {
            self.add_overrides(inputs, host, &own["mcpServers"], are_on);
        }
        Ok(())
    }
}
