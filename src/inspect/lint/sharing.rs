//! A host's own entries that the other chosen hosts do not get.

use crate::catalog::{self, Entry};
use crate::disk::{Verdict, find_folders};
use crate::hosts::Host;
use crate::model::{Code, Finding, Kind, RelPath};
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
        .chain(
            inputs
                .project
                .world
                .hosts
                .iter()
                .flat_map(|host| nested_rules(inputs, *host)),
        )
        .chain(crate::inspect::guards::not_shared(inputs))
        .collect()
}

/// Only the root's rules are translated. The search costs a walk, so it is made only where that host is in use.
fn nested_rules(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    let is_in_use = inputs.is_source(host) || inputs.is_chosen(host);
    let has_others = inputs
        .chosen
        .iter()
        .any(|other| other.facts().id != facts.id);
    let Some(rules) = facts
        .rules
        .filter(|rules| rules.in_subfolders && is_in_use && has_others)
    else {
        return Vec::new();
    };
    let own = rules.folder.split('/').next();
    let judge = |folder: &RelPath, names: &[(&str, _)]| match !folder.is_root()
        && names.iter().any(|(name, _)| Some(*name) == own)
    {
        true => Verdict::Keep,
        false => Verdict::Pass,
    };
    let enters = |folder: &RelPath| !folder.name().starts_with('.') && !inputs.is_excluded(folder);
    let note = |place: RelPath| {
        let folder = place.child(rules.folder);
        let files = inputs.draft.files_below(&folder).ok()?;
        let has_rule = files.iter().any(|file| {
            file.ends_with(rules.extension) && !inputs.is_excluded(&folder.child(file))
        });
        has_rule.then(|| {
            let message = format!(
                "only {} gets the rules in a subfolder's {}",
                facts.name, rules.folder
            );
            let fix = format!(
                "move them to the root's {}, with `globs: {place}/**`",
                rules.folder
            );
            Finding::new(Code::NotShared, &folder, message, fix)
        })
    };
    let found = find_folders(&inputs.project.tree, enters, judge);
    found.kept.into_iter().filter_map(note).collect()
}
