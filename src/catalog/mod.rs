//! Finding and parsing the sources: skills, commands, subagents, rules and MCP servers. The same code finds the
//! project's entries and the user's personal ones, in a fixed order.

mod confinement;
pub mod guards;
pub mod joined_names;
pub mod launch;
mod namesakes;
pub mod other_tools;
pub mod pack;
pub mod policy;
pub mod presence;
mod search;
pub mod server_secrets;
pub mod servers;
mod settings;
pub mod skill_folders;
pub mod skills;
pub mod verdicts;

pub use search::EntrySearch;

use crate::model::Callers;

use crate::disk::ReadError;
use crate::hosts::{Host, Hosts, slug};

use crate::model::{
    Code, Definition, Finding, Kind, Origin, Part, Problem, Provenance, RelPath, Server, Target,
};
use crate::project::Inputs;
use crate::text::Text;
use std::collections::HashSet;

pub struct Entry {
    pub kind: Kind,
    pub name: String,
    pub origin: Origin,
    pub path: RelPath,
    pub description: Option<String>,
    /// The host whose folder holds the entry. It is `None` for a skill, because hosts share skill folders.
    pub owner: Option<&'static dyn Host>,
    pub body: Body,
}

pub enum Body {
    /// A file that is used as it is, and is not translated.
    File,

    Skill(Callers),
    Defined(Definition),
    Server {
        server: Server,
        /// Another file that limits the server, if there is one.
        limited_in: Option<RelPath>,
        /// Whether a personal settings file limits the server. Copies ignore that, or each clone would generate
        /// different files.
        has_a_personal_ban: bool,
        tightened: Option<namesakes::Tightened>,
    },
    /// A server or subagent that the project defines but has disabled.
    SwitchedOff,
    Broken(Problem),
    /// A folder of entries that cannot be listed, or servers whose bans cannot be read.
    Unreadable(Finding),
}

impl Entry {
    /// Whether the entry stands in for all servers of a settings file that cannot be used.
    pub fn stands_for_a_file(&self) -> bool {
        self.kind == Kind::Mcp && self.name == self.path.name()
    }

    /// Why the entry is left out.
    pub fn problem(&self) -> Option<Finding> {
        match &self.body {
            Body::Broken(problem) => {
                let (name, cause) = (&self.name, &problem.cause);
                let message = match self.stands_for_a_file() {
                    true => format!("the servers in this file are left out: {cause}"),
                    false => format!("the {} \"{name}\" is left out: {cause}", self.kind.noun()),
                };
                Some(
                    Finding::new(Code::EntryBroken, &self.path, message, &problem.fix)
                        .at(problem.line),
                )
            }
            Body::Unreadable(finding) => Some(finding.clone()),
            _ => None,
        }
    }
}

pub fn faults<'a>(inputs: &'a Inputs, entries: &'a [Entry]) -> impl Iterator<Item = Finding> + 'a {
    entries.iter().filter_map(|entry| fault_of(inputs, entry))
}

/// Returns why an entry is left out. A file that cannot be read or decoded is an error, since the entry's outputs may
/// be out of date.
fn fault_of(inputs: &Inputs, entry: &Entry) -> Option<Finding> {
    let mut finding = entry.problem()?;
    match inputs.draft.read(&entry.path) {
        Ok(Some(file)) => {
            if let Err(problem) = Text::decode(&file.bytes) {
                finding = problem.in_file(Code::FileRefused, &entry.path);
            } else if let Some(line) = inputs.files().conflict_line(&entry.path, &file.bytes) {
                finding = Finding::merge_conflict(&entry.path, line);
            }
        }
        Err(ReadError::Unreadable(_)) => finding.code = Code::FileRefused,
        _ => {}
    }
    Some(finding)
}

pub fn project_entries(inputs: &Inputs) -> Vec<Entry> {
    entries_from(inputs, &|host| inputs.is_source(host))
}

/// The hosts that have an entry of their own here which agentlay can read.
pub fn hosts_with_entries(inputs: &Inputs) -> Vec<&'static str> {
    let mut entries = entries_from(inputs, &|_| true);
    entries.retain(|entry| entry.origin != Origin::Payload);
    let has_entry = |host: &&'static dyn Host| {
        let is_own = |entry: &Entry| match entry.body {
            Body::Defined(_) | Body::Server { .. } => entry
                .owner
                .is_some_and(|owner| owner.facts().id == host.facts().id),
            _ => {
                entry.kind == Kind::Skill
                    && host
                        .facts()
                        .own_skill_folders()
                        .any(|folder| entry.path.inside(folder).is_some())
            }
        };
        entries.iter().any(is_own) || !guards::Rules::of(inputs, &[*host]).declared.is_empty()
    };
    inputs
        .project
        .world
        .hosts
        .iter()
        .copied()
        .filter(has_entry)
        .map(|host| host.facts().id)
        .collect()
}

/// Returns the host, kind and entry name for a file in one of a host's entry folders.
pub fn place_of<'p>(
    hosts: &Hosts,
    path: &'p RelPath,
) -> Option<(&'static dyn Host, Kind, &'p str)> {
    let places = hosts
        .iter()
        .copied()
        .flat_map(|host| Kind::ALL.map(|kind| (host, kind)));
    places.into_iter().find_map(|(host, kind)| {
        let entries = host.facts().entry_folder(kind)?;
        let file = [entries.folder, entries.alias]
            .into_iter()
            .filter(|folder| !folder.is_empty())
            .find_map(|folder| path.inside(folder))?;
        Some((
            host,
            kind,
            file.strip_suffix(entries.extension)?.strip_suffix('.')?,
        ))
    })
}

fn search_in<'a>(
    inputs: &'a Inputs,
    is_source: &'a dyn Fn(&dyn Host) -> bool,
    is_derived: &'a dyn Fn(&RelPath) -> bool,
) -> EntrySearch<'a> {
    EntrySearch {
        files: &inputs.draft,
        hosts: &inputs.project.world.hosts,
        origin: Origin::Project,
        is_source,
        locate: &|_, project, _| {
            Some(RelPath::from_trusted(project)).filter(|_| !project.is_empty())
        },
        is_derived,
        ledger: &inputs.ledger,
        pack_rules: guards::pack_rule_files(inputs),
        personal_bans: inputs.config.local.then_some(&inputs.project.world.env),
    }
}

/// Whether an entry is neither excluded nor a server that agentlay has merged in.
fn is_the_users(inputs: &Inputs, entry: &Entry) -> bool {
    let target = || Target::new(&entry.path, Part::Server(entry.name.clone()));
    let is_merged = entry.kind == Kind::Mcp
        && inputs
            .ledger
            .get(&target())
            .is_some_and(|receipt| receipt.provenance.is_derived());
    !inputs.is_excluded(&entry.path)
        && !inputs.excludes_entry(entry.kind, &entry.name)
        && !is_merged
}

/// Returns the servers of the source hosts. If several have the same name, the first is the definition.
pub fn source_servers(inputs: &Inputs) -> Vec<Entry> {
    let (sources, is_source) = (Vec::from_iter(inputs.sources()), |host: &dyn Host| {
        inputs.is_source(host)
    });
    let mut servers = EntrySearch {
        hosts: &sources,
        ..search_in(inputs, &is_source, &|_| false)
    }
    .server_entries();
    servers.retain(|entry| is_the_users(inputs, entry) && !matches!(entry.body, Body::File));
    servers
}

fn entries_from(inputs: &Inputs, is_source: &dyn Fn(&dyn Host) -> bool) -> Vec<Entry> {
    let draft = &inputs.draft;
    let ledger = &inputs.ledger;
    // A copy whose source is gone becomes the entry itself. A file that a symlink has made the same as its source also
    // counts as the user's.
    let has_source = |path: &RelPath, provenance: &Provenance| match provenance {
        Provenance::Copy { of } if ledger.of_file(of).is_none() && draft.read(of) == Ok(None) => {
            false
        }
        _ => provenance
            .source()
            .is_none_or(|of| draft.resolve(of) != draft.resolve(path)),
    };
    ledger.list_folders(draft.tree);
    let mut derived = HashSet::new();
    for (Target { path, part }, receipt) in ledger.iter() {
        let provenance = &receipt.provenance;
        if *part == Part::File && provenance.is_derived() && has_source(path, provenance) {
            derived.extend(draft.resolve(path).ok());
        }
    }
    let is_derived = |real: &RelPath| derived.contains(real);
    let search = search_in(inputs, is_source, &is_derived);
    let mut entries = search.entries();
    let mut adopted = Vec::from_iter(entries.extract_if(.., |entry| !is_the_users(inputs, entry)));
    adopted.retain(|entry| {
        let receipt = || ledger.get(&Target::new(&entry.path, Part::Server(entry.name.clone())));
        entry.kind == Kind::Mcp
            && receipt().is_some_and(|it| it.is_adopted() && !it.provenance.is_switched_off())
    });
    entries.extend(payload_subagent(inputs, &search));
    put_private_namesakes_last(inputs, &mut entries);
    namesakes::add_their_limits(inputs, &mut entries, &adopted);
    joined_names::split_all(&mut entries);
    entries
}

/// The payload installs its subagent for one host. The others get translations, so that an edit reaches them all.
fn payload_subagent(inputs: &Inputs, search: &EntrySearch) -> Option<Entry> {
    let main = search
        .hosts
        .iter()
        .filter(|host| host.facts().is_main_profile());
    let homes = main.filter_map(|host| Some((*host, host.facts().subagents?.folder)));
    let files = homes.flat_map(|(host, folder)| {
        inputs
            .ledger
            .below(&RelPath::from_trusted(folder))
            .map(move |(target, receipt)| (host, &target.path, receipt))
            .collect::<Vec<_>>()
    });
    let pinned = files.filter(|(_, path, receipt)| {
        receipt
            .provenance
            .pin()
            .is_some_and(|pin| pin.pack().is_none())
            && inputs.draft.is_file(path)
    });
    let (host, path, _) = pinned
        .filter(|(_, path, _)| inputs.is_pinned(path))
        .min_by_key(|(host, ..)| host.facts().is_baseline)?;
    let (.., name) = place_of(search.hosts, path)?;
    let search = EntrySearch {
        origin: Origin::Payload,
        is_source: &|_| true,
        pack_rules: search.pack_rules.clone(),
        ..*search
    };
    let entry = search.file_entry(host, Kind::Subagent, name, path.clone());
    Some(
        confinement::Policies::new(&EntrySearch {
            origin: Origin::Project,
            ..search
        })
        .confined(entry),
    )
}

/// Of several entries with one name, the first is shared. Files that git ignores go last, so that one person's file
/// does not decide what the team gets.
fn put_private_namesakes_last(inputs: &Inputs, entries: &mut [Entry]) {
    let key = |entry: &Entry| (entry.kind.name(), slug(&entry.name));
    let mut seen = HashSet::new();
    let repeated: HashSet<_> = entries
        .iter()
        .map(key)
        .filter(|key| !seen.insert(key.clone()))
        .collect();
    if !repeated.is_empty() {
        entries.sort_by_cached_key(|entry| {
            repeated.contains(&key(entry)) && inputs.is_private(&entry.path)
        });
    }
}
