//! Confirms that no copy escapes the user's own limits on it by getting another name or another folder.

use crate::catalog::policy::{Policy, without_our_rules};
use crate::document::Document;
use crate::guards::powers::lost_server_limit;
use crate::hosts::settings_of;
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::Ledger;
use crate::model::{Code, Finding, Part, Provenance, RelPath, Root, Target};
use crate::project::Inputs;
use crate::text::Text;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};

/// Returns the servers that have a receipt in `ledger` and are not in use in `other`, by file.
fn servers_only_in<'l>(ledger: &'l Ledger, other: &Ledger) -> BTreeMap<&'l RelPath, Vec<&'l str>> {
    let is_in_use = |ledger: &Ledger, target: &Target| {
        ledger
            .get(target)
            .is_some_and(|it| !it.provenance.is_switched_off())
    };
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for (target, _) in ledger.iter() {
        if let Part::Server(name) = &target.part
            && is_in_use(ledger, target)
            && !is_in_use(other, target)
        {
            found.entry(&target.path).or_default().push(name.as_str());
        }
    }
    found
}

/// Returns what a server runs or calls. A call of `launch` holds the server's name, so that is left out.
fn identity(name: &str, entry: &Value) -> String {
    let what = json!(["command", "args", "url", "httpUrl"].map(|key| &entry[key]));
    what.to_string()
        .replace(&format!(",{}]", Value::from(name)), "]")
}

/// A source can be renamed where this machine's limits are not known, as on another machine.
fn renamed_server(inputs: &Inputs, path: &RelPath, gone: &[&str], new: &[&str]) -> Option<Finding> {
    let (project, before) = (inputs.project, inputs.project.ledger());
    let (host, settings) = settings_of(&project.world.hosts, path)?;
    let (key, stored) = (
        settings.servers_key?,
        project
            .tree
            .read(&project.tree.resolve(path).ok()?)
            .ok()??,
    );
    let then = without_our_rules(
        before,
        path,
        Document::parse(path, Text::lf_of(&stored.bytes)?)
            .ok()?
            .data,
    );
    let now = inputs.document(path).ok()??.1.data;
    let (own_rules, all_rules) = (
        Policy::as_written(inputs, host),
        Policy::read(&inputs.draft, host, None),
    );
    let successors = HashMap::<_, _>::from_iter(
        new.iter()
            .map(|name| (identity(name, &now[key][name]), name)),
    );
    gone.iter().find_map(|old| {
        let mut entry = then[key].get(old)?.as_object()?.clone();
        let new = successors.get(&identity(old, &then[key][old]))?;
        if let Provenance::Server { keys, .. } = &before.get(&Target::new(path, Part::Server((*old).to_owned())))?.provenance {
            entry.retain(|key, _| !keys.contains(key));
        }
        let limits = [all_rules.server_limits(new, &now[key][new]), own_rules.server_limits(old, &entry.into())];
        let (lost, host) = (lost_server_limit(&limits[0], &limits[1], false)?, host.facts().name);
        let message = format!("the server \"{old}\" is now called \"{new}\", and would run in {host} without {lost}, so nothing is written");
        let fix = format!("in the settings of {host}, move that limit to \"{new}\" or delete it, and then run this again");
        Some(Finding::new(Code::FileRefused, path, message, fix))
    })
}

/// A second account moves the copies of skills, and a switch that names the old path would no longer apply.
fn moved_skill(inputs: &Inputs) -> Option<Finding> {
    let draft = &inputs.draft;
    let is_removed = |path: &&RelPath| path.name() == SKILL_FILE && draft.is_removed(path);
    let mut hosts = inputs
        .chosen
        .iter()
        .filter(|host| host.facts().skills.personal_switches.is_some());
    draft.changed().find(is_removed)?;
    hosts.find_map(|host| {
        let (facts, policy) = (host.facts(), Policy::as_written(inputs, *host));
        draft.changed().filter(is_removed).find_map(|old| {
            let name = old.parent().name().to_owned();
            let folders = facts.skills.folders.iter().map(|folder| RelPath::from_trusted(folder).child(&name));
            let mut present = folders.filter(|folder| draft.is_file(&folder.child(SKILL_FILE)));
            let is_on_again = policy.switches_off(&name, &old.parent()) && present.any(|folder| !policy.switches_off(&name, &folder));
            let message = format!("{} switches this skill off by its path, and the skill would move to another folder, so nothing is written", facts.name);
            let fix = format!("in that switch, replace the `path` with `name = \"{name}\"`, and then run this again");
            is_on_again.then(|| Finding::new(Code::FileRefused, old, message, fix))
        })
    })
}

pub fn confirm(inputs: &Inputs) -> Result<(), Finding> {
    let (before, now) = (inputs.project.ledger(), &inputs.ledger);
    if inputs.draft.changed().next().is_none() {
        return Ok(());
    }
    let new = servers_only_in(now, before);
    let mut gone = servers_only_in(before, now).into_iter();
    let of_server =
        gone.find_map(|(path, names)| renamed_server(inputs, path, &names, new.get(path)?));
    let of_skill = || (inputs.root == Root::Home).then(|| moved_skill(inputs))?;
    of_server.or_else(of_skill).map_or(Ok(()), Err)
}
