//! Checking a project against an organisation's policy, offline. No project setting can relax the check.

use super::wholeness;
use crate::catalog::project_entries;
use crate::guards::glob;
use crate::inspect::guards::kept_from_hosts;
use crate::model::pack::LICENCE_ENTRY;
use crate::model::pack::{GUARDS, PackChoice, needs_consent};
use crate::model::policy::{Address, Policy, Required};
use crate::model::{CONFIG_PATH, Code, Finding, LOCK_PATH, RelPath, pack_version, words};
use crate::project::{Inputs, Project};
use std::collections::BTreeSet;

fn violation(path: impl std::fmt::Display, message: String, fix: impl Into<String>) -> Finding {
    Finding::new(Code::PolicyViolated, path, message, fix)
}

fn covers(pattern: &Address, address: &Address) -> bool {
    pattern.scheme == address.scheme
        && glob::matches(&pattern.host, &address.host)
        && glob::matches(&pattern.path, &address.path)
}

/// Returns the ref to install for a policy's version requirement. A bare lower bound becomes a caret range, so that it
/// does not pull in a new major version.
fn reference(typed: &str) -> String {
    let lowest = typed
        .trim()
        .strip_prefix(">=")
        .map(str::trim)
        .filter(|rest| !rest.contains([' ', ',']));
    match lowest {
        None if pack_version::range(typed).is_some() => typed.to_owned(),
        _ => format!("^{}", lowest.unwrap_or(typed)),
    }
}

fn install(required: &Required) -> String {
    let range = required
        .version
        .as_ref()
        .map_or(String::new(), |(typed, _)| format!("#{}", reference(typed)));
    format!(
        "add {} --as {} --all --managed",
        words::shell_word(&format!("{}{range}", required.typed)),
        required.name
    )
}

/// Reports what is wrong with a required pack's records in the config and the lock.
fn of_choice(
    project: &Project,
    name: &str,
    choice: &PackChoice,
    required: &Required,
) -> Vec<Finding> {
    let (pins, mut findings) = (&project.ledger().pins, Vec::new());
    let mut say = |path: &str, cause: String, fix: String| {
        findings.push(violation(
            path,
            format!("the required pack {name} {cause}"),
            fix,
        ))
    };
    let take_whole = format!("agentlay add {name} --all --managed");
    if !choice.managed {
        say(
            CONFIG_PATH,
            "is not managed, so its files may be edited".into(),
            take_whole.clone(),
        );
    }
    // A server or a hook needs a person's consent, so no policy can require one.
    let removed = words::list(choice.except.iter().filter(|id| !needs_consent(id)));
    if !choice.all {
        say(CONFIG_PATH, "is installed only in part".into(), take_whole);
    } else if !removed.is_empty() {
        say(
            CONFIG_PATH,
            format!("lacks {removed}, which the project has removed"),
            take_whole,
        );
    }
    let update = format!("agentlay update {name}");
    match pins.packs.get(name) {
        Some(pin) if pin.origin != choice.origin() || pin.choice != choice.digest() => say(
            LOCK_PATH,
            "is installed differently from what the config asks for".into(),
            update,
        ),
        Some(pin) if pin.seal.is_none() => say(
            LOCK_PATH,
            "was installed by an older agentlay, which did not record whether it is complete"
                .into(),
            update,
        ),
        Some(pin) if pin.seal != pins.seal(name) => say(
            LOCK_PATH,
            "has lines in the lock that differ from what agentlay wrote".into(),
            update,
        ),
        Some(pin) => {
            let version = pin.version.as_deref().and_then(pack_version::of_tag);
            if let Some((typed, _)) = required
                .version
                .as_ref()
                .filter(|(_, range)| !version.is_some_and(|version| range.matches(&version)))
            {
                let own = pin
                    .version
                    .as_deref()
                    .unwrap_or("a commit that is not tagged as a version");
                let fix = format!("{update} --to {}", words::shell_word(&reference(typed)));
                say(
                    CONFIG_PATH,
                    format!("is at {own}, and the policy asks for {typed}"),
                    fix,
                );
            }
            if !pin.flawed.is_empty() {
                let cause = format!(
                    "lacks all or part of {}, because of a mistake in the pack",
                    words::list(&pin.flawed)
                );
                say(
                    LOCK_PATH,
                    cause,
                    format!(
                        "ask the pack's maintainers to run `agentlay check --pack` and to publish a new version, then run `{update}`"
                    ),
                );
            }
            let older = pins
                .of_pack(name)
                .filter(|(_, file)| file.commit() != pin.commit.as_ref());
            let older = BTreeSet::from_iter(older.filter_map(|(_, file)| file.entry()));
            let older = words::list(
                older
                    .into_iter()
                    .filter(|id| *id != LICENCE_ENTRY && !needs_consent(id)),
            );
            if required.version.is_some() && !older.is_empty() {
                say(
                    LOCK_PATH,
                    format!(
                        "still has {older} from an older version, which an update could not replace"
                    ),
                    update,
                );
            }
        }
        None => say(
            LOCK_PATH,
            "is named in the config, and is not installed".into(),
            update,
        ),
    }
    findings
}

/// Reports the files of a required pack that would be missing or altered in a clone.
fn of_files(project: &Project, name: &str) -> Vec<Finding> {
    let checkout = project.checkout(&project.config);
    let files = project
        .ledger()
        .pins
        .of_pack(name)
        .filter_map(
            |(target, pin)| match project.tree.is_private(&target.path) {
                true => Some(violation(
                    &target.path,
                    format!(
                        "git ignores this file of the required pack {name}, so a clone lacks it"
                    ),
                    "take it out of .gitignore, and commit it",
                )),
                false if checkout.holds(target, pin) => None,
                false => Some(violation(
                    &target.path,
                    format!("{target} differs from the version in the required pack {name}"),
                    "agentlay repair",
                )),
            },
        );
    files.collect()
}

pub fn violations(project: &Project, policy: &Policy) -> Vec<Finding> {
    let inputs = Inputs::stored(project);
    let address = |choice: &PackChoice| Address::of(&choice.source, project.tree.root()).ok();
    let is_it = |choice: &PackChoice, required: &Required| {
        address(choice).as_ref() == Some(&required.address) && choice.path == required.path
    };
    let mut findings = Vec::new();
    for (name, choice) in &project.config.packs {
        let is_listed = |patterns: &Vec<Address>| {
            address(choice).is_some_and(|own| patterns.iter().any(|pattern| covers(pattern, &own)))
        };
        if !policy.allowed_sources.as_ref().is_none_or(is_listed)
            && !policy
                .required
                .iter()
                .any(|required| is_it(choice, required))
        {
            let message = format!(
                "the pack {name} is from {}, which the policy does not allow",
                choice.source
            );
            findings.push(violation(
                CONFIG_PATH,
                message,
                format!("agentlay remove {name}"),
            ));
        }
    }
    for id in policy
        .hosts
        .iter()
        .filter(|id| inputs.chosen.iter().all(|host| host.facts().id != **id))
    {
        findings.push(violation(
            CONFIG_PATH,
            format!("the policy asks for the host {id}, which is not in `tools`"),
            format!("agentlay init --tools +{id}"),
        ));
    }
    let entries = project_entries(&inputs);
    for required in &policy.required {
        let packs = project
            .config
            .packs
            .iter()
            .filter(|(_, choice)| is_it(choice, required));
        let Some((name, choice)) = packs.max_by_key(|(name, _)| **name == required.name) else {
            let (name, add) = (&required.name, install(required));
            let (cause, fix) = match project.config.packs.get(name) {
                Some(other) => (
                    format!(
                        "must come from {}, and here it is from {}{}",
                        required.typed,
                        other.source,
                        if other.path.is_empty() {
                            String::new()
                        } else {
                            format!("?path={}", other.path)
                        }
                    ),
                    format!("run `agentlay remove {name}`, then `agentlay {add}`"),
                ),
                None if project.exists => ("is not installed".into(), format!("agentlay {add}")),
                None => (
                    "is not installed, since agentlay is not set up here".into(),
                    format!("run `agentlay init`, then `agentlay {add}`"),
                ),
            };
            findings.push(violation(
                CONFIG_PATH,
                format!("the required pack {name} {cause}"),
                fix,
            ));
            continue;
        };
        if project.config.local {
            findings.push(violation(
                CONFIG_PATH,
                format!("the required pack {name} is in a local set-up, so a clone lacks it"),
                "agentlay init --no-local",
            ));
        }
        findings.extend(of_choice(project, name, choice, required));
        findings.extend(of_files(project, name));
        findings.extend(wholeness::lapses(
            &inputs,
            &entries,
            name,
            Code::PolicyViolated,
        ));
        let folder = RelPath::from_trusted(GUARDS).child(name);
        findings.extend(kept_from_hosts(
            &inputs,
            &|path| path.parent() == folder,
            Code::PolicyViolated,
        ));
    }
    findings
}
