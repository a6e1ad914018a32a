//! Applying each source host's policy files to its skills and subagents.

use super::policy::{Policy, Unknown, switches_off_rule};
use super::{Body, Entry, EntrySearch};
use crate::hosts::Host;
use crate::hosts::{BASELINE_SKILLS, skills::SKILL_FILE};
use crate::model::{Callers, Definition, Origin, Problem, Provenance, RelPath};
use crate::project::{Files, Revision};
use crate::text::front_matter::Page;
use std::cell::OnceCell;

/// Each source host's policy, read when it is first needed.
pub(super) struct Policies<'a> {
    search: &'a EntrySearch<'a>,
    by_host: Vec<OnceCell<Policy<'a>>>,
}

impl<'a> Policies<'a> {
    pub fn new(search: &'a EntrySearch<'a>) -> Self {
        Self {
            search,
            by_host: search.hosts.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    pub fn of(&self, host: &dyn Host) -> Option<&Policy<'a>> {
        (self.search.is_source)(host).then(|| self.of_any(host))?
    }

    fn of_any(&self, host: &dyn Host) -> Option<&Policy<'a>> {
        let search = self.search;
        let at = search
            .hosts
            .iter()
            .position(|other| other.facts().id == host.facts().id)?;
        let read = || match (search.origin, search.personal_bans) {
            (Origin::Project, None) => {
                Policy::read(search.files, search.hosts[at], Some(search.ledger))
            }
            (Origin::Project, Some(env)) => {
                Policy::read(search.files, search.hosts[at], Some(search.ledger))
                    .with_personal_bans(search.ledger, env)
            }
            _ => Policy::empty(search.files, search.hosts[at]),
        };
        Some(
            self.by_host[at]
                .get_or_init(|| read().with_pack_rules(search.hosts, &search.pack_rules)),
        )
    }

    /// Returns who may start a skill. The strictest limit wins, whether it is in the skill's own files or in the
    /// settings of a host whose folder holds the skill. The neutral folder belongs to every main host that reads it.
    pub fn skill_callers(&self, folder: &RelPath, page: &Page) -> Callers {
        let hosts = self.search.hosts.iter();
        let is_the_users = self
            .search
            .ledger
            .of_file(&folder.child(SKILL_FILE))
            .is_none();
        let is_neutral = is_the_users && folder.inside(BASELINE_SKILLS).is_some();
        let owners = hosts.clone().filter(|host| {
            let facts = host.facts();
            facts
                .own_skill_folders()
                .any(|own| folder.inside(own).is_some())
                || is_neutral && facts.is_main && facts.skills.folders.contains(&BASELINE_SKILLS)
        });
        let has_a_copy = || {
            let main = folder.child(SKILL_FILE);
            let mut receipts = self.search.ledger.iter();
            receipts.any(|(_, receipt)| matches!(&receipt.provenance, Provenance::Copy { of } if *of == main))
        };
        let by_settings = owners.filter_map(|host| {
            // A skill's copies outlast a change of `from`, so its limits must too.
            let (policy, name) = (
                self.of_any(*host)?,
                host.facts().skills.name_of(folder, page),
            );
            Some(match policy.unknown_for(&name) {
                // A skill without a copy may have been switched off, so it gets none meanwhile.
                Some(_) if (self.search.is_source)(*host) && !is_neutral && !has_a_copy() => {
                    Callers::Nobody
                }
                Some(_) if (self.search.is_source)(*host) => Callers::Person,
                _ => policy.callers_in(&name, folder),
            })
        });
        let mut switches = hosts
            .filter(|host| host.facts().is_main)
            .filter_map(|host| host.facts().skills.manual);
        let is_manual = switches.any(|manual| manual.is_set(self.search.files, folder, page));
        by_settings
            .chain(is_manual.then_some(Callers::Person))
            .min()
            .unwrap_or(Callers::Anyone)
    }

    /// Applies the limits in a host's settings to one of its subagents or rules.
    pub fn confined(&self, mut entry: Entry) -> Entry {
        let files = Files {
            draft: self.search.files,
            revision: Revision::Draft,
            ignores_filters: false,
        };
        if let (Body::Defined(Definition::Rule(_)), Some(host), Origin::Project) =
            (&entry.body, entry.owner, entry.origin)
            && switches_off_rule(files, host, &entry.path)
        {
            entry.body = Body::SwitchedOff;
        }
        if let (Body::Defined(Definition::Subagent(agent)), Some(host)) =
            (&mut entry.body, entry.owner)
            && let Some(policy) = self.of(host)
        {
            policy.confine(agent);
            if let Some(Unknown { path, cause, .. }) = policy.unknown_for(&agent.name) {
                entry.body = Body::Broken(Problem::new(
                    1,
                    format!("{path}, which may limit it, {cause}"),
                    format!("fix {path}"),
                ));
            } else if agent.is_switched_off {
                entry.body = Body::SwitchedOff;
            }
        }
        entry
    }
}
