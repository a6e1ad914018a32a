//! `list`: every entry, what each host gets of it, and what shadows what.

use super::availability::Reader;
use crate::catalog::pack::Offered;
use crate::catalog::{Body, Entry, EntrySearch, project_entries};
use crate::disk::{Draft, Tree, find_program};
use crate::document::json::members;
use crate::hosts::Duplicates;
use crate::hosts::context::Start;
use crate::hosts::settings_of;
use crate::hosts::skills::{self, Fate, Found};

use crate::model::{
    Callers, Code, Env, Finding, Kind, Origin, Part, Plan, RelPath, Root, Target, Transport,
};
use crate::produce::pinned::payload;
use crate::project::{Inputs, Project};
use crate::text::secrets::{find_in_prose, harmless};
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Listed {
    pub kind: Kind,
    pub name: String,
    pub origin: Origin,
    pub path: String,
    pub description: Option<String>,
    /// The path of the entry that takes this one's place.
    pub shadowed_by: Option<String>,
    /// Why no host can use the entry on this machine.
    pub unavailable: Option<Unavailable>,
    pub hosts: Vec<Availability>,
    /// The pack that the entry comes from. `commit` is that pack's commit.
    pub pack: Option<String>,
    pub commit: Option<String>,
}

impl Listed {
    pub fn offered(entry: &Offered, pack: &str, commit: Option<&str>) -> Self {
        Self {
            kind: entry.kind,
            name: entry.name.clone(),
            origin: Origin::Pack,
            path: entry.path.to_string(),
            description: entry.description.clone(),
            shadowed_by: None,
            unavailable: None,
            hosts: Vec::new(),
            pack: Some(pack.to_owned()),
            commit: commit.map(str::to_owned),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Availability {
    pub host: &'static str,
    pub available: bool,
    /// The model that a subagent names in this host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub unavailable: Option<Unavailable>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unavailable {
    pub reason: Reason,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Broken,
    Shadowed,
    CommandNotOnPath,
    VariableNotSet,
    KeptFromHost,
    KindUnsupported,
    NotTranslatable,
    ProfileNotChosen,
    NotSynced,
    OtherHost,
    SwitchedOff,
}

pub(super) fn because(reason: Reason, detail: impl Into<String>) -> Option<Unavailable> {
    let detail = detail.into();
    Some(Unavailable { reason, detail })
}

struct Lister<'a> {
    inputs: &'a Inputs<'a>,
    everything: &'a Draft<'a>,
    /// The project's root within `everything`.
    root: RelPath,
    hosts: Vec<(Reader<'a>, SkillsByName)>,
    /// The ids of the hosts whose own config marks the project as untrusted.
    distrusting: Vec<&'static str>,
}

/// A host's skills in order of precedence, indexed both by the skill's name and by its folder's name.
type SkillsByName = HashMap<String, Vec<Rc<Found>>>;

fn by_name(skills: Vec<Found>) -> SkillsByName {
    let mut index = SkillsByName::new();
    for skill in skills.into_iter().map(Rc::new) {
        for name in BTreeSet::from([&skill.name, skill.path.parent().name()]) {
            let namesakes = index.entry(name.to_owned()).or_default();
            namesakes.push(skill.clone());
        }
    }
    index
}

/// The servers that the user has added for this folder alone, as a plain `claude mcp add` does.
fn servers_for_this_folder(inputs: &Inputs, start: &Start) -> Vec<Entry> {
    let folder = inputs
        .project
        .tree
        .root()
        .to_string_lossy()
        .replace('\\', "/");
    let mut entries = Vec::new();
    for host in inputs.project.world.hosts.iter().copied() {
        let (files, key) = host.facts().personal_servers();
        for path in start.personal_paths(host.facts(), files) {
            let data = start.json(&path).unwrap_or_default();
            entries.extend(
                members(&data["projects"][&folder][key]).map(|(name, _)| Entry {
                    kind: Kind::Mcp,
                    name: name.clone(),
                    origin: Origin::User,
                    path: path.clone(),
                    description: None,
                    owner: Some(host),
                    body: Body::File,
                }),
            );
        }
    }
    entries
}

/// Replaces the entry that stands in for a whole file of servers with one for each server that the file names. Hosts
/// still have those servers while agentlay cannot share them.
fn by_server(inputs: &Inputs, entry: Entry) -> Vec<Entry> {
    let each = || {
        let problem = entry.problem().filter(|_| entry.stands_for_a_file())?;
        let key = settings_of(&inputs.project.world.hosts, &entry.path)?
            .1
            .servers_key?;
        let (_, document) = inputs.document(&entry.path).ok()??;
        let is_listed = |name: &&String| {
            !inputs.excludes_entry(Kind::Mcp, name)
                && !inputs.is_output(&Target::new(&entry.path, Part::Server((*name).clone())))
        };
        let names = members(&document.data[key])
            .map(|(name, _)| name)
            .filter(is_listed);
        let servers = Vec::from_iter(names.map(|name| Entry {
            name: name.clone(),
            path: entry.path.clone(),
            description: None,
            body: Body::Unreadable(problem.clone()),
            ..entry
        }));
        Some(servers).filter(|servers| !servers.is_empty())
    };
    each().unwrap_or_else(|| vec![entry])
}

pub fn list(project: &Project) -> Vec<Listed> {
    let (inputs, world) = (Inputs::stored(project), project.world);
    let tree = Tree::around(project.tree.root(), &world.env);
    let everything = Draft::new(&tree);
    let root = RelPath::below(tree.root(), project.tree.root()).unwrap_or_default();
    let start = Start {
        files: &everything,
        folder: root.clone(),
        repository: Some(root.clone()),
        ceiling: RelPath::ROOT,
        env: Some(&world.env),
    };
    let hosts = world
        .hosts
        .iter()
        .copied()
        .filter(|host| host.facts().is_main || inputs.is_chosen(*host))
        .map(|host| {
            (
                Reader::new(&inputs, host),
                by_name(skills::find(host, &start)),
            )
        });
    let lister = Lister {
        inputs: &inputs,
        everything: &everything,
        root,
        hosts: hosts.collect(),
        distrusting: world
            .hosts
            .iter()
            .filter(|host| host.distrusts(&start))
            .map(|host| host.facts().id)
            .collect(),
    };
    let own = project_entries(&inputs).into_iter();
    let mut own = Vec::from_iter(own.flat_map(|entry| by_server(&inputs, entry)));
    own.retain(|entry| entry.origin != Origin::Payload);
    let personal = EntrySearch {
        files: &everything,
        hosts: &world.hosts,
        origin: Origin::User,
        ledger: &Default::default(),
        pack_rules: Vec::new(),
        personal_bans: None,
        is_source: &|host| inputs.is_source(host),
        locate: &|facts, _, path| start.personal(facts, path).filter(|_| !path.is_empty()),
        is_derived: &|real| real.inside(lister.root.as_str()).is_some(),
    };
    let mut listed = Vec::from_iter(own.iter().map(|entry| lister.describe(entry, &[])));
    let offered = payload::offered(&inputs).into_iter();
    for item in offered.filter(|_| project.exists) {
        let paths: Vec<RelPath> = item.files.iter().map(|(path, _)| path.clone()).collect();
        let page = paths.iter().find(|path| path.name() == skills::SKILL_FILE);
        let Some(path) = page.or(paths.first()).cloned() else {
            continue;
        };
        let shadowing = payload::shadowing_entry(&inputs, &item, &own);
        let entry = Entry {
            kind: item.kind,
            name: item.name.into(),
            origin: Origin::Payload,
            path,
            description: item.description,
            owner: None,
            body: Body::File,
        };
        let mut described = lister.describe(&entry, &paths);
        if let Some(Entry { path, .. }) = shadowing {
            described.shadowed_by = Some(path.to_string());
            for host in &mut described.hosts {
                host.available = false;
                host.unavailable = because(Reason::Shadowed, format!("by {path}"));
            }
        }
        listed.push(described);
    }
    // With `--global`, the personal files are already listed as the project's own.
    if inputs.root == Root::Project {
        let entries = personal
            .entries()
            .into_iter()
            .chain(servers_for_this_folder(&inputs, &start));
        let kept = entries.filter(|entry| !inputs.excludes_entry(entry.kind, &entry.name));
        listed.extend(kept.map(|entry| lister.describe(&entry, &[])));
    }
    listed.sort_by(|a, b| (a.kind, &a.name, a.origin).cmp(&(b.kind, &b.name, b.origin)));
    for namesakes in listed.chunk_by_mut(|a, b| (a.kind, &a.name) == (b.kind, &b.name)) {
        if let [winner, others @ ..] = namesakes {
            // A rule that always applies reaches every host, whatever its name.
            let is_loaded = |other: &Listed| {
                other.kind == Kind::Rule && other.hosts.iter().all(|host| host.available)
            };
            for other in others.iter_mut().filter(|other| !is_loaded(other)) {
                other.shadowed_by.get_or_insert_with(|| winner.path.clone());
            }
        }
    }
    listed
}

/// Replaces the advice to run `sync`, if the plan of `check` shows that `sync` has nothing to write.
pub fn name_what_sync_leaves_out(entries: &mut [Listed], checked: &Plan) {
    let lacks_ignored_files = |finding: &Finding| finding.code == Code::IgnoredMissing;
    if checked.is_refused || !checked.is_empty() || checked.findings.iter().any(lacks_ignored_files)
    {
        return;
    }
    let hosts = entries.iter_mut().flat_map(|entry| &mut entry.hosts);
    for lack in hosts.filter_map(|host| host.unavailable.as_mut()) {
        if lack.reason == Reason::NotSynced {
            lack.reason = Reason::NotTranslatable;
            lack.detail =
                "`sync` does not give it to this host; `agentlay check --verbose` says why".into();
        }
    }
}

impl<'a> Lister<'a> {
    fn env(&self) -> &Env {
        &self.inputs.project.world.env
    }

    fn show(&self, path: &RelPath) -> String {
        match path.inside(self.root.as_str()) {
            Some(inside) if self.inputs.root == Root::Project => inside.to_owned(),
            _ => self.env().shorten(&path.under(self.everything.tree.root())),
        }
    }

    fn describe(&self, entry: &Entry, payload_files: &[RelPath]) -> Listed {
        let path = if entry.origin == Origin::User {
            entry.path.clone()
        } else {
            self.root
                .child(self.inputs.project.tree.place(&entry.path).as_str())
        };
        let on_this_machine = self.unavailable_here(entry);
        let choice = self
            .inputs
            .config
            .entries
            .get(&crate::model::pack::entry_id(entry.kind, &entry.name));
        let is_a_rule_with_exceptions =
            entry.kind == Kind::Rule && choice.is_some_and(|choice| !choice.except.is_empty());
        let availability = |(reader, found): &(Reader<'a>, SkillsByName)| {
            let in_host = match entry.kind {
                Kind::Skill => self.skill_in(reader, found, entry, &path),
                _ => reader.lacks(entry, payload_files),
            };
            // While a host's config is broken, `sync` cannot give it the entry.
            let in_host = in_host
                .filter(|lack| lack.reason != Reason::NotSynced || reader.stopped_by().is_none());
            let in_host = in_host.or_else(|| {
                if self.distrusting.contains(&reader.host.facts().id)
                    && entry.origin != Origin::User
                    && entry.kind != Kind::Skill
                {
                    return because(
                        Reason::SwitchedOff,
                        "your config marks this project as untrusted",
                    );
                }
                let (file, _) = reader.stopped_by()?;
                because(
                    Reason::Broken,
                    format!("{} keeps this host from starting", reader.show(file)),
                )
            });
            let cannot_start = || {
                on_this_machine.clone().filter(|why| {
                    matches!(
                        why.reason,
                        Reason::CommandNotOnPath | Reason::VariableNotSet
                    ) || entry.origin == Origin::User
                })
            };
            let is_kept = entry.origin != Origin::User
                && !self
                    .inputs
                    .config
                    .gives(entry.kind, &entry.name, reader.host.facts().id);
            let unavailable = match in_host {
                Some(_) if is_kept => because(
                    Reason::KeptFromHost,
                    "its `entries` table in the config leaves this host out",
                ),
                Some(why)
                    if matches!(why.reason, Reason::NotSynced) && is_a_rule_with_exceptions =>
                {
                    because(
                        Reason::KeptFromHost,
                        "this host reads the same instruction file as a host in `except`",
                    )
                }
                in_host => in_host
                    .or_else(cannot_start)
                    .or_else(|| self.cannot_launch(entry, reader.host)),
            };
            let has_a_model = entry.kind == Kind::Subagent
                && entry.origin != Origin::User
                && unavailable.is_none();
            Availability {
                model: has_a_model.then(|| reader.model_of(entry)).flatten(),
                host: reader.host.facts().id,
                available: unavailable.is_none(),
                unavailable,
            }
        };
        let hosts: Vec<Availability> = self.hosts.iter().map(availability).collect();
        let unavailable = on_this_machine.filter(|_| hosts.iter().all(|host| !host.available));
        let part = match entry.kind {
            Kind::Mcp => Part::Server(entry.name.clone()),
            _ => Part::File,
        };
        let pins = &self.inputs.ledger.pins.files;
        let pin = pins.get(&Target::new(&entry.path, part));
        let packed = pin.filter(|pin| entry.origin == Origin::Project && pin.pack().is_some());
        let description = entry.description.clone();
        Listed {
            kind: entry.kind,
            name: entry.name.clone(),
            origin: match entry.origin {
                _ if packed.is_some() => Origin::Pack,
                Origin::Project if self.inputs.root == Root::Home => Origin::User,
                origin => origin,
            },
            commit: packed.and_then(|pin| pin.commit().cloned()),
            pack: packed.and_then(|pin| pin.pack()).map(str::to_owned),
            path: self.show(&path),
            description: description.filter(|text| find_in_prose(text.as_bytes()).is_none()),
            shadowed_by: None,
            unavailable,
            hosts,
        }
    }

    /// Reports a host that gets a call of `launch` in place of a server, if that call would not find agentlay.
    fn cannot_launch(&self, entry: &Entry, host: &dyn crate::hosts::Host) -> Option<Unavailable> {
        let Body::Server { server, .. } = &entry.body else {
            return None;
        };
        crate::catalog::launch::call_for(self.inputs, server)?;
        let is_its_own = entry
            .owner
            .is_some_and(|owner| owner.facts().id == host.facts().id);
        because(Reason::CommandNotOnPath, "agentlay is not on PATH")
            .filter(|_| !is_its_own && find_program("agentlay", self.env()).is_none())
    }

    fn unavailable_here(&self, entry: &Entry) -> Option<Unavailable> {
        let server = match &entry.body {
            Body::Broken(problem) => return because(Reason::Broken, &problem.cause),
            Body::Unreadable(finding) => return because(Reason::Broken, &finding.message),
            Body::SwitchedOff => {
                return because(
                    Reason::SwitchedOff,
                    "the settings of its own host switch it off",
                );
            }
            Body::Server { server, .. } => server,
            _ => return None,
        };
        let is_found = |command: &str| match RelPath::parse(command) {
            _ if command.contains("${") => true,
            Some(path) if command.contains('/') => self.inputs.draft.is_file(&path),
            _ => find_program(command, self.env()).is_some(),
        };
        if let Transport::Stdio { command, .. } = &server.transport
            && !is_found(command)
        {
            // A command may include arguments or a path that hold a secret.
            let detail = format!(
                "{} is not on PATH",
                if !harmless::is_value("", command) {
                    "its command"
                } else {
                    command
                }
            );
            return because(Reason::CommandNotOnPath, detail);
        }
        let unset = crate::catalog::launch::needed_variables(server)
            .into_iter()
            .find(|variable| {
                variable.default.is_none() && self.env().get(variable.name).is_none()
            })?;
        because(Reason::VariableNotSet, format!("{} is not set", unset.name))
    }

    fn skill_in(
        &self,
        reader: &Reader,
        found: &SkillsByName,
        entry: &Entry,
        path: &RelPath,
    ) -> Option<Unavailable> {
        let host = reader.host;
        let found = found.get(&entry.name).map_or(&[][..], Vec::as_slice);
        let bytes = |path: &RelPath| self.everything.get(path).map(|content| content.bytes);
        let is_this = |other: &RelPath| {
            other == path || other.parent().name() == entry.name && bytes(other) == bytes(path)
        };
        let Some(skill) = found.iter().find(|skill| is_this(&skill.path)) else {
            return match found.iter().find(|skill| skill.name == entry.name) {
                _ if entry.origin == Origin::User => {
                    because(Reason::OtherHost, "it is in another host's personal folder")
                }
                Some(other) => because(Reason::Shadowed, format!("by {}", self.show(&other.path))),
                None if matches!(entry.body, Body::Skill(Callers::Nobody)) => because(
                    Reason::SwitchedOff,
                    "the settings of its own host switch it off",
                ),
                None if matches!(entry.body, Body::Skill(Callers::Person))
                    && self.inputs.is_chosen(host) =>
                {
                    because(
                        Reason::NotTranslatable,
                        "this host has no copy that only a person may start; `agentlay check` says why",
                    )
                }
                None if is_in_a_group(&self.inputs.project.world.hosts, &entry.path) => because(
                    Reason::NotTranslatable,
                    "it is in a group's folder, which agentlay does not copy; move it directly into the skills folder",
                ),
                None => reader.not_there(),
            };
        };
        match &skill.fate {
            Fate::Dropped(_, cause) => because(Reason::Broken, cause),
            Fate::ShadowedBy(other) if host.facts().skills.duplicates == Duplicates::AnyWins => {
                let detail = format!("in some runs, by {}", self.show(other));
                because(Reason::Shadowed, detail)
            }
            Fate::ShadowedBy(other) => {
                because(Reason::Shadowed, format!("by {}", self.show(other)))
            }
            Fate::Offered | Fate::ManualOnly => reader.switched_off_skill(&skill.name),
        }
    }
}

/// Whether a skill's folder is more than one level below a skills folder.
fn is_in_a_group(hosts: &crate::hosts::Hosts, main_file: &RelPath) -> bool {
    let folders = hosts.iter().flat_map(|host| host.facts().skills.folders);
    let mut rests = folders.filter_map(|folder| main_file.inside(folder));
    rests.any(|rest| rest.matches('/').count() > 1)
}
