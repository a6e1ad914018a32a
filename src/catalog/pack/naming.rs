//! Giving a pack's entries unique names. Each plugin has its own namespace, but a project has only one.

use super::{Form, Offer, Offered};
use crate::model::pack::entry_id;
use crate::model::{Code, Finding, Kind, RelPath};
use std::collections::{BTreeMap, HashMap, HashSet};

const MAX_NAME_CHARACTERS: usize = 64;

/// An entry under the name that it gives itself, with the digest of its main file.
pub type Candidate = (Offered, String);

/// Normalises a name to the form that the Agent Skills specification requires.
pub fn plain_name(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    let name = Vec::from_iter(crate::model::words::split(&lower)).join("-");
    (1..=MAX_NAME_CHARACTERS)
        .contains(&name.chars().count())
        .then_some(name)
}

/// Returns a prefix that distinguishes an entry from the first one with the same name. It is the plugin's name, or else
/// the first folder in which their paths differ.
fn qualifier<'e>(entry: &'e Offered, first: &Offered, base: &RelPath) -> &'e str {
    if entry.plugin != *base && (entry.plugin != first.plugin || entry.path == first.path) {
        return entry.plugin.name();
    }
    let mut theirs = first.path.parts();
    entry
        .path
        .parts()
        .find(|part| theirs.next() != Some(part))
        .unwrap_or_default()
}

/// Whether two entries with the same name are versions of one entry for different hosts.
fn is_for_another_host(entry: &Offered, first: &Offered, base: &RelPath) -> bool {
    let host = |entry: &Offered| entry.host.map(|host| host.facts().id);
    entry.plugin == first.plugin
        && (host(entry) != host(first)
            || entry.kind == Kind::Mcp
            || qualifier(entry, first, base).starts_with('.'))
}

fn qualified(entry: &Offered, qualifier: &str) -> Option<String> {
    match entry.kind {
        Kind::Command | Kind::Rule => Some(format!("{qualifier}/{}", entry.name)),
        Kind::Mcp => Some(format!("{}-{}", plain_name(qualifier)?, entry.name)),
        _ => plain_name(&format!("{qualifier}-{}", entry.name)),
    }
}

/// Gives each candidate a unique name. An installed entry keeps its name; `known` maps its id to its file in the pack.
pub fn settle(
    mut candidates: Vec<Candidate>,
    base: &RelPath,
    known: &BTreeMap<String, RelPath>,
    offer: &mut Offer,
) {
    let mut installed: HashMap<&RelPath, Vec<&str>> = HashMap::new();
    for (id, path) in known {
        installed.entry(path).or_default().push(id);
    }
    let name_here = |entry: &Offered| {
        let ids = installed.get(&entry.path)?.iter();
        let mut names = ids.filter_map(|id| id.strip_prefix(entry.kind.name())?.strip_prefix(':'));
        let is_its_name = |name: &&str| {
            name.strip_suffix(&entry.name)
                .is_some_and(|start| start.is_empty() || start.ends_with(['-', '/']))
        };
        names
            .clone()
            .find(|name| *name == entry.name)
            .or_else(|| match entry.kind {
                // These are named after their plugin, whose name can change, and their file holds no other.
                Kind::Hook | Kind::Guard => names.next(),
                _ => names.find(is_its_name).filter(|_| entry.plugin != *base),
            })
    };
    candidates.sort_by_key(|(entry, _)| name_here(entry).is_none());
    let own_ids: HashSet<String> = candidates.iter().map(|(entry, _)| entry.id()).collect();
    let mut firsts: HashMap<String, Offered> = HashMap::new();
    let mut texts: HashMap<(String, String), RelPath> = HashMap::new();
    let mut named: BTreeMap<(Kind, String), Offered> = BTreeMap::new();
    for (mut entry, digest) in candidates {
        let (id, kept) = (entry.id(), name_here(&entry));
        let first = firsts.get(&id);
        let twin = texts.get(&(id.clone(), digest.clone()));
        let original = twin.or(first
            .filter(|first| is_for_another_host(&entry, first, base))
            .map(|first| &first.path));
        if let Some(original) = original.filter(|_| kept.is_none()) {
            let message = format!("this is a copy of {original}, which is offered as {id}");
            offer
                .findings
                .push(Finding::new(Code::Shadowed, &entry.path, message, "nothing").quiet());
            continue;
        }
        // An installed entry that breaks or goes is not replaced by another plugin's entry of the same name.
        let is_another_plugins = |file: &RelPath| {
            entry.plugin != *base
                && file.inside(entry.plugin.parent().as_str()).is_some()
                && file.inside(entry.plugin.as_str()).is_none()
        };
        let is_free = |name: &String| {
            !named.contains_key(&(entry.kind, name.clone()))
                && !known
                    .get(&entry_id(entry.kind, name))
                    .is_some_and(is_another_plugins)
        };
        let name = match (kept, first) {
            (Some(name), _) => Some(name.to_owned()),
            _ if is_free(&entry.name) => Some(entry.name.clone()),
            (None, first) => qualified(&entry, qualifier(&entry, first.unwrap_or(&entry), base))
                .filter(|name| !own_ids.contains(&entry_id(entry.kind, name))),
        };
        let Some(name) = name.filter(is_free) else {
            offer.refuse_broken(
                String::new(),
                &entry.path,
                1,
                &format!("another entry is called {id}"),
            );
            continue;
        };
        texts.insert((id.clone(), digest), entry.path.clone());
        firsts.entry(id).or_insert_with(|| entry.clone());
        if name != entry.name && matches!(entry.kind, Kind::Skill | Kind::Subagent) {
            entry.form = Form::Renamed;
        }
        entry.name.clone_from(&name);
        named.insert((entry.kind, name), entry);
    }
    offer.entries = named.into_values().collect();
}
