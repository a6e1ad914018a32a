//! Checking the config's `entries` tables for unknown entries, and for host selections that cannot be honoured.

use super::availability::Reader;
use crate::catalog::{Body, Entry};
use crate::hosts::context::Start;
use crate::hosts::custom::line_of;
use crate::hosts::skills::{self, Fate};
use crate::hosts::{BASELINE_FILE, Host};
use crate::model::Callers;
use crate::model::pack::entry_id;
use crate::model::{
    CONFIG_PATH, Code, Definition, EntryChoice, Finding, Kind, Part, Receipt, RelPath, Root,
    Target, Trigger, words,
};
use crate::project::Inputs;
use std::collections::BTreeSet;

/// Returns the ids of the project's own entries, the payload's entries, and the entries pinned from packs.
pub fn known_ids(inputs: &Inputs, entries: &[Entry]) -> BTreeSet<String> {
    let own = entries
        .iter()
        .map(|entry| entry_id(entry.kind, &entry.name));
    let payload = inputs.project.world.payload.items(&inputs.chosen, true);
    let of_payload = payload.iter().map(|item| entry_id(item.kind, item.name));
    let pins = &inputs.ledger.pins;
    let of_packs = pins
        .files
        .values()
        .filter_map(|pin| pin.entry())
        .map(str::to_owned);
    own.chain(of_payload).chain(of_packs).collect()
}

/// Returns a finding for each table that names no entry, and whether any of them may be meant for an entry with a
/// similar name, or for one that was renamed by hand and would now be shared for the first time.
/// `was_here` says whether this machine had a personal entry at the last run.
pub fn unknown(
    inputs: &Inputs,
    entries: &[Entry],
    was_here: &dyn Fn(&str) -> bool,
) -> (Vec<Finding>, bool) {
    // A file that cannot be read may hold any entry.
    let is_unread = |entry: &Entry| {
        matches!(entry.body, Body::Unreadable(_))
            || entry.kind == Kind::Mcp && entry.problem().is_some()
    };
    if inputs.config.entries.is_empty() || entries.iter().any(is_unread) {
        return Default::default();
    }
    let known = known_ids(inputs, entries);
    let config = inputs
        .text(&RelPath::from_trusted(CONFIG_PATH))
        .ok()
        .flatten()
        .unwrap_or_default()
        .lf;
    let (mut findings, mut has_a_slip) = (Vec::new(), false);
    for id in inputs
        .config
        .entries
        .keys()
        .filter(|id| !known.contains(*id))
    {
        let Some((kind, name)) = id
            .split_once(':')
            .and_then(|(kind, name)| Some((Kind::named(kind)?, name)))
        else {
            continue;
        };
        if inputs.excludes_entry(kind, name) {
            continue;
        }
        // A personal rename leaves the old table beside the new one, for the other machines.
        let candidates = known
            .iter()
            .filter(|id| inputs.root == Root::Project || !inputs.config.entries.contains_key(*id));
        let hint = words::near_entries(id, candidates.map(String::as_str));
        let mut hosts = inputs.project.world.hosts.iter();
        let may_be_renamed = hosts.any(|host| !inputs.config.gives(kind, name, host.facts().id))
            && (inputs.root == Root::Project || was_here(id))
            && shares_a_new_entry(inputs, entries, kind);
        let is_a_slip = !hint.is_empty() || may_be_renamed;
        // Another machine may have a personal entry that this one lacks.
        let code = if inputs.root == Root::Home && !is_a_slip {
            Code::NotShared
        } else {
            Code::EntryUnknown
        };
        has_a_slip |= is_a_slip;
        let message = format!("`entries` has a table for {id}, and there is no such entry{hint}");
        findings.push(
            Finding::new(
                code,
                CONFIG_PATH,
                message,
                "correct the name or delete the table; `agentlay list` shows every entry",
            )
            .at(line_of(&config, &["entries", id])),
        );
    }
    (findings, has_a_slip)
}

/// Whether the draft gives a host an entry of this kind which that host did not have, and which has no table.
fn shares_a_new_entry(inputs: &Inputs, entries: &[Entry], kind: Kind) -> bool {
    let has_a_table = |name: &str| inputs.config.entries.contains_key(&entry_id(kind, name));
    let sources = BTreeSet::from_iter(
        entries
            .iter()
            .filter(|entry| entry.kind == kind && !has_a_table(&entry.name))
            .map(|entry| &entry.path),
    );
    let before = inputs.project.ledger();
    let is_new_output = |(target, receipt): (&Target, &Receipt)| {
        before.get(target).is_none()
            && !matches!(&target.part, Part::Server(name) if has_a_table(name))
            && receipt
                .provenance
                .source()
                .is_some_and(|source| sources.contains(source))
    };
    // A rule's text in a mirror has no receipt.
    let changes_a_mirror = || {
        inputs
            .draft
            .changed()
            .any(|path| path.name() == BASELINE_FILE)
    };
    inputs.ledger.iter().any(is_new_output) || kind == Kind::Rule && changes_a_mirror()
}

/// Returns the file from which a host loads an entry.
fn way_in(
    inputs: &Inputs,
    reader: &Reader,
    entries: &[Entry],
    kind: Kind,
    name: &str,
) -> Option<RelPath> {
    if kind != Kind::Skill {
        let entry = entries
            .iter()
            .find(|entry| entry.kind == kind && entry.name == name)?;
        return reader
            .lacks(entry, &[])
            .is_none()
            .then(|| entry.path.clone());
    }
    let start = Start {
        files: &inputs.draft,
        folder: RelPath::ROOT,
        repository: Some(RelPath::ROOT),
        ceiling: RelPath::ROOT,
        env: None,
    };
    let found = skills::find(reader.host, &start).into_iter();
    let mut loaded = found.filter(|skill| {
        matches!(skill.fate, Fate::Offered | Fate::ManualOnly) && skill.path.parent().name() == name
    });
    loaded
        .find(|skill| reader.switched_off_skill(&skill.name).is_none())
        .map(|skill| skill.path)
}

fn in_host(
    inputs: &Inputs,
    reader: &Reader,
    entries: &[Entry],
    (kind, name, choice): (Kind, &str, &EntryChoice),
) -> Option<Finding> {
    let (facts, id) = (reader.host.facts(), entry_id(kind, name));
    let rule = entries.iter().find(|entry| {
        let is_mirrored = matches!(&entry.body, Body::Defined(Definition::Rule(rule)) if matches!(rule.trigger, Trigger::Always | Trigger::Paths(_)));
        is_mirrored && kind == Kind::Rule && entry.name == name
    });
    if choice.gives(facts.id) {
        let rule = rule
            .filter(|rule| !inputs.is_private(&rule.path) && reader.lacks(rule, &[]).is_some())?;
        let message = format!(
            "{} does not get {id} either, because it reads the same instruction file as a host in `except`",
            facts.name
        );
        return Some(Finding::new(
            Code::Withheld,
            &rule.path,
            message,
            "to give it to all the hosts that read that file, list them under `only` instead",
        ));
    }
    let path = way_in(inputs, reader, entries, kind, name)?;
    if kind == Kind::Skill && reader.policy.skill_callers(name) == Callers::Person {
        let message = format!(
            "{} reads this file directly; its settings hide {id} from the model, but a person can still start it there",
            facts.name
        );
        return Some(Finding::new(
            Code::NotShared,
            path,
            message,
            "nothing, or move the skill to a folder that this host does not read",
        ));
    }
    let cause = if rule.is_some_and(|rule| {
        rule.owner
            .is_some_and(|owner| !facts.reads_from(owner.facts(), kind))
    }) {
        "it reads the same instruction file as a host that should get the rule"
    } else {
        "it reads the entry's source, or a copy that another host needs"
    };
    let message = format!("{} cannot be kept from {id}, because {cause}", facts.name);
    Some(Finding::new(
        Code::RestrictionLost,
        path,
        message,
        "move the entry to the folder of a host that should get it, or switch it off in this host's own settings",
    ))
}

/// Reports each host that gets an entry although the config leaves the host out. Also reports each host that misses a
/// rule because it shares an instruction file with a host that is left out.
pub fn unfollowed(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for host in inputs.project.world.hosts.iter().copied() {
        let concerns = |choice: &EntryChoice, host: &dyn Host| {
            inputs.is_chosen(host) || choice.except.iter().any(|id| id == host.facts().id)
        };
        let reader = std::cell::LazyCell::new(|| Reader::new(inputs, host));
        let selective = inputs
            .config
            .selective_entries()
            .filter(|(.., choice)| concerns(choice, host));
        findings
            .extend(selective.filter_map(|selected| in_host(inputs, &reader, entries, selected)));
    }
    findings
}
