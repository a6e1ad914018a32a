//! The checks that keep one account's text and secrets from reaching another account.

use crate::catalog::launch;
use crate::disk::real_path;
use crate::document::json::members;
use crate::hosts::BASELINE_SKILLS;
use crate::hosts::Facts;
use crate::model::{CONFIG_PATH, Code, Finding, RelPath, words};
use crate::produce::servers::settings_path;
use crate::project::Inputs;
use crate::project::account::is_same_place;
use std::collections::BTreeSet;

/// Refuses a run whose host folders differ from those of the personal set-up. With `may_move`, a different folder is
/// accepted if the old one no longer exists.
pub fn confirm_account(inputs: &Inputs, may_move: bool) -> Result<(), Finding> {
    let project = inputs.project;
    let Some(account) = project.world.account.as_ref().filter(|_| project.exists) else {
        return Ok(());
    };
    for host in &project.world.hosts {
        let facts = host.facts();
        let (Some(own), Some(current)) = (
            account.own.by_host.get(facts.id),
            account.current.by_host.get(facts.id),
        ) else {
            continue;
        };
        let Some((own, current)) = own
            .iter()
            .zip(current)
            .find(|(own, current)| !is_same_place(own, current))
        else {
            continue;
        };
        // An additional account does not use a host until it has its own folder for that host.
        let variable = facts.home.account_variable().unwrap_or(facts.home.variable);
        if account.further_name.is_some() && !account.own.variables.contains_key(variable) {
            continue;
        }
        let is_named = project
            .config
            .tools
            .iter()
            .chain(&inputs.config.from)
            .any(|id| id == facts.id);
        let has_text = facts
            .instructions
            .own
            .iter()
            .any(|file| inputs.draft.is_file(&RelPath::from_trusted(file)));
        if (is_named || has_text) && (own.exists() || !may_move) {
            let [own, current] = [own, current].map(|path| project.world.env.shorten(path));
            let message = format!(
                "your set-up has {}'s files in {own}, and this run would use {current}, which may be another account's, so nothing is written",
                facts.name
            );
            let fix = format!(
                "run this again with {variable} as it was before; for a second account, run `agentlay init --global --account NAME`; if you have moved the folder for good, make sure that {own} is gone, and then run `agentlay init --global`"
            );
            return Err(Finding::new(Code::FileRefused, CONFIG_PATH, message, fix));
        }
    }
    Ok(())
}

/// Confirms that no write follows a link into another account's files.
pub fn confirm_writes(inputs: &Inputs) -> Result<(), Finding> {
    let Some(account) = inputs
        .project
        .world
        .account
        .as_ref()
        .filter(|account| !account.foreign.is_empty())
    else {
        return Ok(());
    };
    let is_foreign = |path: &&RelPath| {
        let whole = path.under(inputs.project.tree.root());
        let real = real_path(&whole).unwrap_or(whole);
        account.foreign.iter().any(|place| real.starts_with(place))
    };
    inputs.draft.changed().find(is_foreign).map_or(Ok(()), |path| {
        let message = "this run would change a file that another account uses, so nothing is written";
        Err(Finding::new(Code::FileRefused, path, message, "replace the link to that file with a copy, or undo the edit that would be carried back to it"))
    })
}

/// Reports a server that is launched with another account's secrets, as happens when a config is copied
/// from that account.
fn calls_of_another(inputs: &Inputs, facts: &Facts, account: &str) -> Option<Finding> {
    let (settings, host) = (
        facts.settings.as_ref()?,
        inputs.project.world.host(facts.id)?,
    );
    let path = settings_path(inputs, settings).filter(|path| !inputs.is_excluded(path))?;
    let (_, document) = inputs.document(&path).ok()??;
    let mut servers = members(&document.data[settings.servers_key?])
        .filter_map(|(name, entry)| host.dialect()?.read_server(name, entry).ok());
    let call = servers
        .find(|server| launch::is_a_call(server) && launch::account_of(server) != account)?;
    let message = format!(
        "the server \"{}\" in this file starts a server of the account {}, with that account's secrets",
        call.name,
        launch::account_of(&call)
    );
    Some(Finding::new(
        Code::FolderShared,
        &path,
        message,
        "delete the server from this file",
    ))
}

/// Reports the files and folders that a chosen host shares with another account.
pub fn shared_places(inputs: &Inputs) -> Vec<Finding> {
    let (env, mut findings) = (&inputs.project.world.env, Vec::new());
    let Some(account) = inputs
        .project
        .world
        .account
        .as_ref()
        .filter(|account| account.has_siblings)
    else {
        return findings;
    };
    let has_entries = |folder: &std::path::Path| {
        crate::disk::names_in_user_folder(folder).is_ok_and(|names| !names.is_empty())
    };
    let mut read_anyway = std::collections::BTreeMap::<String, Vec<&str>>::new();
    for facts in inputs.chosen.iter().map(|host| host.facts()) {
        let shared = account
            .shared
            .iter()
            .filter(|place| place.host.id == facts.id);
        let paths = BTreeSet::from_iter(
            shared
                .filter_map(|place| place.under(env))
                .map(|path| env.shorten(&path)),
        );
        let variable = facts.home.account_variable();
        if account.further_name.is_some() && variable.is_none_or(|name| env.path(name).is_none()) {
            let folder =
                facts.personal_path(env, facts.instructions.personal.first().unwrap_or(&"-"));
            let folder = folder
                .as_deref()
                .and_then(|file| file.parent())
                .map_or("~".into(), |folder| env.shorten(folder));
            let fix = match variable {
                Some(name) => {
                    format!("set {name} to a folder for this account, and run `agentlay init`")
                }
                None => format!("drop the host with `agentlay init --tools -{}`", facts.id),
            };
            findings.push(Finding::new(
                Code::FolderShared,
                folder,
                format!(
                    "{} has no folder of its own for the account {}, so its files are left alone",
                    facts.name,
                    account.name()
                ),
                fix,
            ));
            continue;
        }
        for path in paths {
            let message = format!(
                "another account uses this path too, so it is left alone, and nothing there is shared with or written for {}",
                facts.name
            );
            let fix = "to keep the accounts apart, give this account a file or folder of its own there, in place of any link";
            findings.push(Finding::new(Code::FolderShared, path, message, fix));
        }
        findings.extend(calls_of_another(inputs, facts, account.name()));
        // The host reads these folders whatever its environment variables are set to.
        let fixed = facts.skills.personal.iter().filter(|folder| {
            folder.starts_with("~/")
                && (account.further_name.is_some() || folder.ends_with(BASELINE_SKILLS))
        });
        let fixed = fixed
            .filter(|_| !facts.leaves_neutral_home)
            .filter_map(|folder| facts.personal_path(env, folder));
        let usual = facts
            .home
            .inner
            .filter(|_| account.further_name.is_some())
            .and_then(|(_, folder)| {
                Some(
                    env.folder(facts.home.variable, facts.home.default)?
                        .join(folder),
                )
            });
        let is_left = |folder: &std::path::PathBuf| match account.further_name {
            Some(_) => has_entries(folder),
            None => inputs
                .draft
                .files_below(&RelPath::from_trusted(BASELINE_SKILLS))
                .is_ok_and(|files| {
                    files.iter().any(|file| {
                        !inputs.is_pinned(&RelPath::from_trusted(BASELINE_SKILLS).child(file))
                    })
                }),
        };
        for folder in fixed.chain(usual).filter(is_left) {
            read_anyway
                .entry(env.shorten(&folder))
                .or_default()
                .push(facts.name);
        }
    }
    for (folder, hosts) in read_anyway {
        let message = format!(
            "this folder is read by {} under every account",
            words::list(hosts)
        );
        let fix = match folder.ends_with("/skills") && !folder.contains(".claude") {
            true => {
                "sync each account, which removes the copies; then move each skill that is left into the folder of a host in `from`, such as ~/.claude/skills, after you delete its copy there"
            }
            false => {
                "everything in it, servers too, reaches the other accounts; to prevent that, use these hosts under one account only"
            }
        };
        findings.push(Finding::new(Code::FolderShared, folder, message, fix));
    }
    findings
}
