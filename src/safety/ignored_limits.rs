//! Finding a limit on a shared entry that is in a file which git ignores. This checkout and a clone would then write
//! different files, and each would undo the other's.

use crate::catalog::policy::Policy;
use crate::catalog::{Body, Entry};
use crate::hosts::Host;
use crate::model::{Code, Finding, Kind, RelPath, Root, Subagent};
use crate::project::Inputs;
use serde_json::Value;

/// Whether the two policies give an entry different powers.
fn differ(entry: &Entry, policies: [&Policy; 2]) -> bool {
    fn are_unequal<T: PartialEq>([one, other]: [T; 2]) -> bool {
        one != other
    }
    let name = &entry.name;
    match entry.kind {
        Kind::Mcp => are_unequal(policies.map(|it| it.server_limits(name, &Value::Null))),
        Kind::Skill => are_unequal(policies.map(|it| it.skill_callers(name))),
        Kind::Subagent => are_unequal(policies.map(|policy| {
            let mut agent = Subagent {
                name: name.clone(),
                ..Subagent::default()
            };
            policy.confine(&mut agent);
            agent
        })),
        Kind::Command | Kind::Rule | Kind::Guard | Kind::Hook => false,
    }
}

/// Whether another chosen host gets this entry in a place that git shows.
fn is_shared(inputs: &Inputs, owner: &dyn Host, entry: &Entry) -> bool {
    let gets_it = |host: &&&dyn Host| {
        let facts = host.facts();
        let place = match entry.kind {
            Kind::Mcp => facts.settings.and_then(|it| it.files.first().copied()),
            Kind::Skill => facts.skills.folders.first().copied(),
            kind => facts.entry_folder(kind).map(|entries| entries.folder),
        };
        let inside = |place| match entry.kind {
            Kind::Mcp => RelPath::from_trusted(place),
            _ => RelPath::from_trusted(place).child(&entry.name),
        };
        facts.id != owner.facts().id
            && inputs.config.gives(entry.kind, &entry.name, facts.id)
            && place.is_some_and(|place| !inputs.is_private(&inside(place)))
    };
    !inputs.is_private(&entry.path) && inputs.chosen.iter().any(|host| gets_it(&host))
}

fn of_host(inputs: &Inputs, host: &'static dyn Host, entries: &[Entry]) -> Option<Finding> {
    let facts = host.facts();
    let is_ignored = |file: &&str| inputs.is_private(&RelPath::from_trusted(file));
    facts.policy_files.iter().copied().find(is_ignored)?;
    let here = Policy::as_written(inputs, host);
    let (in_a_clone, ignored) = here.in_a_clone(inputs)?;
    let is_its_own = |entry: &&Entry| match (&entry.body, entry.owner) {
        (Body::Skill(_), _) => facts
            .own_skill_folders()
            .any(|folder| entry.path.inside(folder).is_some()),
        (_, owner) => owner.is_some_and(|owner| owner.facts().id == facts.id),
    };
    let entry = entries
        .iter()
        .filter(is_its_own)
        .find(|entry| differ(entry, [&here, &in_a_clone]) && is_shared(inputs, host, entry))?;
    let message = format!(
        "git ignores {ignored}, which limits the shared {} \"{}\", so a clone and CI would write it for the other hosts without that limit",
        entry.kind.noun(),
        entry.name
    );
    let own = facts.personal_policy.unwrap_or("your personal settings");
    let fix = format!("commit {ignored}; or, if the rule is for you alone, move it to {own}");
    Some(Finding::new(Code::PersonalClash, &ignored, message, fix))
}

pub fn findings(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    if inputs.root != Root::Project || inputs.config.local {
        return Vec::new();
    }
    let sources = inputs.sources();
    sources
        .filter_map(|host| of_host(inputs, host, entries))
        .collect()
}
