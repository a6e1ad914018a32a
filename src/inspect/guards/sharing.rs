//! The deny rules and hooks that only one host gets.

use crate::catalog::Entry;
use crate::catalog::guards::{Declared, Rules};
use crate::hosts::Host;
use crate::hosts::guards::ServerNames;
use crate::hosts::hooks::{DeclaredHook, Installation, SOURCE_FILE, SOURCE_HOST};
use crate::hosts::hooks::{Moment, project_script};
use crate::inspect::wire::guard::{Adaptation, HookFile};
use crate::inspect::wire::pack_hooks::PackHooks;
use crate::inspect::{and_more, others};
use crate::model::RelPath;
use crate::model::{Code, Finding, Root, words};
use crate::model::{Kind, guard::Subject};
use crate::project::Inputs;
use crate::text::secrets;
use std::collections::HashMap;

const ENV_FILE: &str = "CLAUDE_ENV_FILE";

pub fn not_shared(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    if inputs.root != Root::Project {
        return Vec::new();
    }
    let mut findings = Vec::new();
    for host in &inputs.project.world.hosts {
        findings.extend(unshared_rules(inputs, entries, *host));
        findings.extend(foreign_hooks(inputs, *host));
    }
    findings.extend(unwired_hooks(inputs));
    if inputs
        .config
        .packs
        .values()
        .any(|pack| pack.only.iter().any(|id| id.starts_with("hook:")))
    {
        findings.extend(
            PackHooks::all(inputs)
                .iter()
                .filter_map(|hooks| hooks.reminder(inputs.project)),
        );
    }
    findings
}

fn unshared_rules(inputs: &Inputs, entries: &[Entry], host: &'static dyn Host) -> Option<Finding> {
    let (facts, is_source) = (host.facts(), inputs.is_source(host));
    if is_source && inputs.config.guards {
        return None;
    }
    others(inputs, facts.id).next()?;
    let mut own = Rules::of(inputs, &[host]).declared;
    // A rule about a shared server is copied together with that server.
    let is_its_server = |entry: &&Entry| {
        is_source
            && entry.kind == Kind::Mcp
            && entry
                .owner
                .is_some_and(|owner| owner.facts().id == facts.id || entry.is_tightened_by(host))
    };
    let servers = ServerNames::from_iter(
        entries
            .iter()
            .filter(is_its_server)
            .map(|entry| entry.name.clone()),
    );
    own.retain(|rule| !matches!(&rule.guard.subject, Subject::Mcp { server, .. } if !servers.matching(server).is_empty()));
    // A ban on a subagent or a skill travels with that entry, or the entry is left out of the other hosts.
    own.retain(|rule| !is_source || super::banned_by(rule, entries).is_none());
    own.first()?;
    let all = Rules::of(inputs, &inputs.project.world.hosts).declared;
    let mut twins = HashMap::<_, Vec<&Declared>>::new();
    all.iter()
        .for_each(|rule| twins.entry(&rule.guard).or_default().push(rule));
    let has = |other: &dyn Host, rule: &Declared| {
        let gives_it = |twin: &Declared| {
            twin.is_of(other) || inputs.config.guards && inputs.is_source(twin.owner)
        };
        twins
            .get(&rule.guard)
            .is_some_and(|twins| twins.iter().any(|twin| gives_it(twin)))
    };
    let unhooked: Vec<_> = others(inputs, facts.id)
        .filter(|other| !(is_source && Adaptation::enforces_rules(inputs.project, *other)))
        .collect();
    let lacking = |rule| unhooked.iter().filter(move |other| !has(**other, rule));
    let alone = Vec::from_iter(own.iter().filter(|rule| lacking(rule).next().is_some()));
    let first = alone.first()?;
    let names = words::list(lacking(first).map(|other| other.facts().name));
    let rules = first.name() + &and_more(alone.len());
    let message = format!("{rules} from {}: not in force in {names}", facts.name);
    let mut fix = "agentlay init --guards".to_owned();
    if !is_source {
        fix += &format!(" --from +{}", facts.id);
    }
    Some(Finding::new(Code::NotShared, &first.path, message, fix).at(first.line))
}

fn name(hook: &DeclaredHook) -> String {
    let command = secrets::mask(hook.command.lines().next().unwrap_or_default());
    match command.is_empty() {
        true => format!("a {} hook", hook.place.0),
        false => format!("the {} hook `{command}`", hook.place.0),
    }
}

/// Reports hooks that are written for a host other than Claude Code. Only Claude Code's hooks can be adapted.
fn foreign_hooks(inputs: &Inputs, host: &dyn Host) -> Option<Finding> {
    let facts = host.hook_protocol()?.hook_facts();
    if !matches!(facts.installation, Installation::Groups { .. }) {
        return None;
    }
    others(inputs, host.facts().id).next()?;
    let file = HookFile::read(inputs.project, facts.file).ok()?;
    let mut own = file.users_hooks();
    if !own.is_empty()
        && let Ok(source) = HookFile::read(inputs.project, SOURCE_FILE)
    {
        let shared = source.users_hooks();
        own.retain(|hook| !shared.iter().any(|twin| twin.command == hook.command));
    }
    let first = own.first()?;
    let hooks = name(first) + &and_more(own.len());
    let message = format!("only {} runs {hooks}", host.facts().name);
    let fix = format!(
        "define the hook in {SOURCE_FILE}, then run `agentlay wire` to adapt it for other hosts"
    );
    Some(Finding::new(Code::NotShared, facts.file, message, fix).at(file.line_of(first)))
}

fn secret_in(source: &HookFile, hook: &DeclaredHook) -> Finding {
    let message = format!(
        "{} spells out a secret, so `wire` adapts it for no other host",
        name(hook)
    );
    let fix = "replace the secret with a variable, and run `agentlay wire`";
    Finding::new(Code::SecretNotCopied, SOURCE_FILE, message, fix).at(source.line_of(hook))
}

fn unwired_hooks(inputs: &Inputs) -> Vec<Finding> {
    // An unreadable file is skipped here. `check` reports it when it reads the host's config or the deny rules.
    let source = others(inputs, SOURCE_HOST)
        .next()
        .and_then(|_| HookFile::read(inputs.project, SOURCE_FILE).ok());
    let Some(source) = source else {
        return Vec::new();
    };
    let (hooks, mut findings) = (source.users_hooks(), Vec::new());
    let note = |hook, message, fix| {
        Finding::new(Code::NotShared, SOURCE_FILE, message, fix).at(source.line_of(hook))
    };
    for hook in &hooks {
        let script = || {
            inputs
                .project
                .text(&RelPath::parse(&project_script(&hook.command)?)?)
        };
        if hook.moment == Ok(Moment::Start)
            && (hook.command.contains(ENV_FILE)
                || script().is_some_and(|text| text.contains(ENV_FILE)))
        {
            let message = format!(
                "{} sets variables through {ENV_FILE}, which only Claude Code has",
                name(hook)
            );
            findings.push(note(
                hook,
                message,
                "set them in the shell that starts the other hosts".to_owned(),
            ));
        }
        if let Err(cause) = &hook.moment {
            let message = format!("{} is not adapted for other hosts: {cause}", name(hook));
            let fix = "nothing, unless you need it there";
            findings.push(note(hook, message, fix.to_owned()).quiet());
        } else if hook.has_a_secret() {
            findings.push(secret_in(&source, hook));
        }
    }
    let is_carried = |hook: &&DeclaredHook| hook.moment.is_ok() && !hook.has_a_secret();
    let carried = Vec::from_iter(hooks.iter().filter(is_carried));
    let (mut lacking, mut commands) = (Vec::new(), Vec::new());
    let may_matter = |host: &&dyn Host| {
        !carried.is_empty() && !host.runs_hooks_of(SOURCE_HOST)
            || Adaptation::is_installed(inputs.project, *host)
    };
    for host in others(inputs, SOURCE_HOST).filter(may_matter) {
        let command = format!("agentlay wire --host {}", host.facts().id);
        match Adaptation::of(inputs.project, host) {
            Some(Ok(adapted)) if adapted.is_outdated() => {
                let (name, file) = (host.facts().name, adapted.facts.file);
                let message = format!("the hooks that were wired for {name} are out of date");
                findings.push(Finding::new(Code::NotShared, file, message, command));
            }
            Some(Ok(adapted)) if adapted.is_installed || !adapted.has_hooks() => {}
            adapted => {
                lacking.push(host.facts().name);
                if adapted.is_some() {
                    commands.push(command);
                }
            }
        }
    }
    if let Some(first) = carried.first()
        && !lacking.is_empty()
    {
        let hooks = name(first) + &and_more(carried.len());
        let message = format!("{hooks}: not in force in {}", words::list(&lacking));
        let fix = match &commands[..] {
            [] => "set it up there by hand",
            [one] => one,
            _ => "agentlay wire",
        };
        findings.push(note(first, message, fix.to_owned()));
    }
    findings
}
