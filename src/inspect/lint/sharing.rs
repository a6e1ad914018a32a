//! A host's own entries that the other chosen hosts do not get.

use crate::catalog::{self, Entry};
use crate::hosts::Host;
use crate::model::{Code, Finding, Kind};
use crate::project::Inputs;

pub fn not_shared(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let is_own = |host: &dyn Host, entry: &Entry| match entry.kind {
        Kind::Skill => {
            host.facts().skill_copies().is_none()
                && host
                    .facts()
                    .own_skill_folders()
                    .any(|folder| entry.path.inside(folder).is_some())
        }
        _ => {
            host.dialect().is_some()
                && entry
                    .owner
                    .is_some_and(|owner| owner.facts().id == host.facts().id)
        }
    };
    let readable = std::cell::LazyCell::new(|| catalog::hosts_with_entries(inputs));
    let note = |host: &&dyn Host| {
        let facts = host.facts();
        let is_alone = |entry: &&Entry| {
            !entries.iter().any(|other| {
                (other.kind, &other.name) == (entry.kind, &entry.name) && other.path != entry.path
            })
        };
        let own: Vec<&Entry> = entries
            .iter()
            .filter(|entry| is_own(*host, entry))
            .filter(is_alone)
            .collect();
        let first = own.first().filter(|_| {
            inputs
                .chosen
                .iter()
                .any(|other| other.facts().id != facts.id)
                && readable.contains(&facts.id)
        })?;
        let more = if own.len() > 1 {
            format!(" and {} more", own.len() - 1)
        } else {
            String::new()
        };
        let message = format!(
            "only {} gets the {} \"{}\"{more}",
            facts.name,
            first.kind.name(),
            first.name
        );
        let from = inputs
            .config
            .from
            .iter()
            .map(String::as_str)
            .chain([facts.id])
            .collect::<Vec<_>>()
            .join(",");
        Some(Finding::new(
            Code::NotShared,
            &first.path,
            message,
            format!("agentlay init --from {from}"),
        ))
    };
    inputs
        .project
        .world
        .hosts
        .iter()
        .filter(|host| !inputs.is_source(**host))
        .filter_map(note)
        .collect()
}
