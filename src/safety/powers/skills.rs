//! Comparing who may start a skill in each host with who may start it in its own host.

use super::{Reader, Review, read_without, withheld};
use crate::catalog::Entry;
use crate::catalog::policy::Policy;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Dialect};
use crate::model::{Callers, Code, Finding, RelPath, Target};
use crate::produce::narrowing::{copies_for, is_manual_in, limited_skill, name_in, source_for};
use crate::project::Inputs;
use serde_json::Value;
use std::collections::HashSet;

impl Reader<'_> {
    pub(super) fn review_skill(&self, entry: &Entry, review: &mut Review) -> Option<()> {
        const LIMIT: &str = "the limit that only a person may start it";
        let (name, meant) = limited_skill(entry)?;
        let facts = self.host.facts();
        // A host that reads the source gains nothing from a copy, unless it switches only the source off.
        let source = source_for(self.host, entry);
        let reads_the_source = source
            .as_ref()
            .is_some_and(|folder| !self.policy.switches_off(&name, folder));
        let callers_under = |policy: &Policy, folder: &RelPath| {
            let by_settings = policy.callers_in(&name_in(self.inputs, self.host, folder), folder);
            match is_manual_in(self.inputs, self.host, folder) {
                true => by_settings.min(Callers::Person),
                false => by_settings,
            }
        };
        let callers_in = |folder: &RelPath| callers_under(&self.policy, folder);
        // `check` reports a limit that is in the skill's own files, together with this host's key for it.
        let is_in_its_files = |folder: &RelPath| {
            self.inputs
                .project
                .world
                .hosts
                .iter()
                .any(|host| is_manual_in(self.inputs, *host, folder))
        };
        if source.is_some_and(|folder| {
            callers_in(&folder) == Callers::Anyone
                && !is_in_its_files(&folder)
                && !self.policy.lacks_a_dropped_file
        }) {
            review
                .findings
                .push(read_without(entry, self.host, "lets its model start it"));
        }
        let was_there = |file: &RelPath| {
            let tree = &self.inputs.project.tree;
            matches!(
                tree.resolve(file).and_then(|real| tree.read(&real)),
                Ok(Some(_))
            )
        };
        let reopens = |dialect: &dyn Dialect, agent: &Value| {
            dialect
                .reopens_skill(&name, agent)
                .then(|| LIMIT.to_owned())
        };
        let lifted = self
            .lifted_by_an_agent(reopens)
            .filter(|_| self.inputs.is_chosen(self.host));
        if let Some(limit) = lifted.as_ref().filter(|_| reads_the_source) {
            let message = format!(
                "{} reads this skill itself, and runs it without {limit}",
                facts.name
            );
            let fix = "deny the skill in that agent's own rules";
            review.findings.push(Finding::new(
                Code::RestrictionLost,
                &entry.path,
                message,
                fix,
            ));
        }
        for folder in copies_for(self.inputs, self.host, &name) {
            let (given, limit) = match &lifted {
                Some(limit) => (Callers::Anyone, limit.as_str()),
                None if meant == Callers::Nobody => {
                    (callers_in(&folder), "the setting that switches it off")
                }
                None => (callers_in(&folder), LIMIT),
            };
            let main = folder.child(SKILL_FILE);
            let is_ours_alone = !reads_the_source && !self.is_the_users(&Target::file(&main));
            // A host does not start while its settings are broken, so a copy that other hosts read can stay.
            if self.policy.unknown.is_some() && !facts.configs.runs_without_them && was_there(&main)
            {
                continue;
            }
            if given <= meant && is_ours_alone {
                let lost_under = |policy: &Policy| {
                    (callers_under(policy, &folder) > meant).then(|| limit.to_owned())
                };
                self.review_in_a_clone(entry, (Target::file(&folder), &main), lost_under, review);
            }
            if given > meant && is_ours_alone {
                let mut finding = withheld(entry, self.host, limit);
                if folder.inside(BASELINE_SKILLS).is_some() && !facts.is_baseline {
                    finding.message += &format!(
                        "; it reads {BASELINE_SKILLS}, so the other hosts that read that folder lack it too"
                    );
                }
                review.withheld.add(Target::file(&folder), finding);
            } else if given < meant && self.inputs.config.gives(entry.kind, &entry.name, facts.id) {
                review.findings.push(withheld(entry, self.host, limit));
            }
        }
        None
    }
}

/// Returns an error for each copy of a limited skill that `uninstall` would keep, since it removes the copy's limits.
pub fn skills_left_unlimited(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let limited = entries
        .iter()
        .filter(|entry| limited_skill(entry).is_some());
    let limited = HashSet::<&RelPath>::from_iter(limited.map(|entry| &entry.path));
    let made = inputs.project.ledger().iter().filter(|(target, receipt)| {
        let is_limited = receipt
            .provenance
            .source()
            .is_some_and(|source| limited.contains(source));
        is_limited && !receipt.is_adopted() && target.path.name() == SKILL_FILE
    });
    let kept = made.filter(|(target, _)| inputs.draft.is_file(&target.path));
    let message =
        "this copy of a skill would stay without the settings that keep a model from starting it";
    let fix = "run `agentlay sync` to carry its edit back, or delete the copy; then run this again";
    kept.map(|(target, _)| Finding::new(Code::FileRefused, &target.path, message, fix))
        .collect()
}
