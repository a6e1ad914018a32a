//! Comparing the tools of each translated subagent with those of its source.

use super::{Reader, Review, read_without, withheld};
use crate::catalog::{Body, Entry};
use crate::guards::powers::excess_tools;
use crate::hosts::describe;
use crate::model::{Content, Definition, Kind, Provenance, RelPath, Subagent};
use crate::produce::entries::{read_copy, verbatim};
use crate::project::Inputs;
use std::collections::HashMap;

impl Reader<'_> {
    pub(super) fn review_banned_subagent(&self, entry: &Entry, review: &mut Review) -> Option<()> {
        let (facts, owner) = (self.host.facts(), entry.owner?.facts());
        let mut agent = Subagent {
            name: entry.name.clone(),
            ..Subagent::default()
        };
        (facts.id != owner.id
            && facts.reads_from(owner, Kind::Subagent)
            && self.inputs.is_chosen(self.host))
        .then_some(())?;
        self.policy.confine(&mut agent);
        if !agent.is_switched_off {
            review
                .findings
                .push(read_without(entry, self.host, "offers it"));
        }
        None
    }
}

/// Returns a limit of the subagent that its translation neither enforces nor states in its prompt.
fn lost_subagent_limit(
    inputs: &Inputs,
    (of, source): (&RelPath, &Subagent),
    path: &RelPath,
) -> Option<String> {
    if let Some(limit) = source.unportable {
        return Some(limit.to_owned());
    }
    // A translation that this run does not change was checked when it was written, unless its source has become
    // private and no longer updates it.
    let draft = &inputs.draft;
    let on_disk = || {
        draft
            .resolve(path)
            .and_then(|real| draft.tree.read(&real))
            .ok()
            .flatten()
    };
    let is_unchecked = |file: &Content| {
        on_disk().as_ref() != Some(file) || inputs.keeps_out_of(of, path).is_some()
    };
    let file = draft
        .get(path)
        .filter(|file| source.is_restricted() && is_unchecked(file))?;
    match read_copy(&inputs.project.world.hosts, path, &file.bytes) {
        Some((_, Some(_))) => None,
        Some((Definition::Subagent(copy), None)) => Some(format!(
            "the ban on {}",
            describe(excess_tools(&copy, source).first()?)
        )),
        _ => Some("its list of tools".into()),
    }
}

pub fn review_subagents(inputs: &Inputs, entries: &[Entry], review: &mut Review) {
    let limited: HashMap<&RelPath, (&Entry, &Subagent)> = entries
        .iter()
        .filter_map(|entry| match &entry.body {
            Body::Defined(Definition::Subagent(agent))
                if agent.is_restricted() || agent.unportable.is_some() =>
            {
                Some((&entry.path, (entry, agent)))
            }
            _ => None,
        })
        .collect();
    for (target, receipt) in inputs
        .ledger
        .iter()
        .filter(|(_, receipt)| !limited.is_empty() && !receipt.is_adopted())
    {
        if let Provenance::Translation { of, .. } = &receipt.provenance
            && let Some((entry, agent)) = limited.get(of)
            && !verbatim::is_copy(&inputs.project.world.hosts, of, &target.path)
            && let Some(limit) = lost_subagent_limit(inputs, (of, agent), &target.path)
            && let Some((host, ..)) =
                crate::catalog::place_of(&inputs.project.world.hosts, &target.path)
            && !inputs
                .config
                .accepts_weaker(entry.kind, &entry.name, host.facts().id)
        {
            review
                .withheld
                .add(target.clone(), withheld(entry, host, &limit));
        }
    }
}
