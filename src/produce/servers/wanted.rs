//! The catalog's servers that one host is to get, and what is said about them.

use crate::catalog::servers::{Converted, Skip, convert};
use crate::catalog::{Body, Entry};
use crate::hosts::Host;
use crate::model::{Code, Edition, Finding, Kind, RelPath, Server, Transport, words};
use crate::produce::privacy::leak;
use crate::project::Inputs;
use serde_json::Value;

pub fn wanted_servers<'e>(
    inputs: &Inputs,
    findings: &mut Vec<Finding>,
    host: &dyn Host,
    entries: &'e [Entry],
    target: &RelPath,
) -> Vec<(&'e Entry, Value)> {
    let mut wanted = Vec::new();
    let host_name = host.facts().name;
    // The first source that names a server defines it, or bans it.
    let mut seen = std::collections::HashSet::new();
    let is_first = |entry: &&Entry| {
        entry.kind == Kind::Mcp
            && !matches!(entry.body, Body::File)
            && seen.insert(entry.name.clone())
    };
    let skipped = skipped_settings(inputs, host);
    let lacks = |entry: &&Entry| {
        let is_misread =
            matches!(&entry.body, Body::Server { server, .. } if host.misreads_server(server));
        let lacks_it = |owner: &dyn Host| {
            owner.facts().id != host.facts().id
                && (is_misread || skipped.is_some() || !inputs.already_gets(host, owner, Kind::Mcp))
        };
        host.facts().takes(Kind::Mcp) && entry.owner.is_some_and(lacks_it)
    };
    for entry in entries.iter().filter(is_first).filter(lacks) {
        let Body::Server {
            server,
            denied_tools,
            banned_in,
        } = &entry.body
        else {
            continue;
        };
        let is_locked = inputs
            .lock
            .settings
            .get(target)
            .is_some_and(|merged| merged.servers.contains_key(&entry.name));
        if let Some(leak) = leak(inputs, &entry.path, target, is_locked) {
            findings.push(leak);
            continue;
        }
        let name = &entry.name;
        let mut report = |code, message: String, fix: &str| {
            findings.push(Finding::new(code, &entry.path, message, fix))
        };
        let is_new_here = !is_locked
            && inputs.lock.edition() == Edition::First
            && convert(host, server, Edition::First).is_err();
        match convert(host, server, Edition::Current) {
            Ok(_) if is_new_here => report(
                Code::ServerSkipped,
                format!("{host_name} does not get the server \"{name}\" yet"),
                "agentlay update",
            ),
            Ok(Converted {
                entry: value,
                lost,
                withheld,
            }) => {
                if !withheld.is_empty() {
                    let message = format!(
                        "the server \"{name}\" spells out {}; other hosts read it from the environment instead",
                        words::list(&withheld)
                    );
                    report(
                        Code::SecretNotCopied,
                        message,
                        "set the variable, and write ${NAME} here too",
                    );
                }
                if !lost.is_empty() {
                    report(
                        Code::TranslationLossy,
                        format!(
                            "of the server \"{name}\", not carried over to {host_name}: {}",
                            lost.join(", ")
                        ),
                        "nothing, unless you need it there",
                    );
                }
                // Guards carry each rule that names tools, and report on those themselves.
                let is_guarded = |rule: &&String| {
                    inputs.config.guards
                        && ["mcp__", "disabled_tools", "excludeTools"]
                            .iter()
                            .any(|sign| rule.contains(sign))
                };
                let denied_tools: Vec<_> = denied_tools
                    .iter()
                    .filter(|rule| !is_guarded(rule))
                    .collect();
                if !denied_tools.is_empty() {
                    let message = format!(
                        "other hosts do not deny {} of the server \"{name}\"",
                        words::list(denied_tools)
                    );
                    let fix = format!(
                        "deny that in each host's settings, or add \"mcp:{name}\" to `exclude`"
                    );
                    report(Code::RestrictionLost, message, &fix);
                }
                if let Some(file) = banned_in {
                    let message = format!(
                        "your own {file} bans the server \"{name}\", but other hosts run it"
                    );
                    report(
                        Code::RestrictionLost,
                        message,
                        "ban it in the team's settings, or in each host's personal ones",
                    );
                }
                wanted.push((entry, value));
            }
            Err(Skip::Secret) => report(
                Code::SecretNotCopied,
                format!(
                    "the server \"{name}\" spells out a secret, so it is not copied for other hosts"
                ),
                "write ${NAME} in its place",
            ),
            Err(Skip::Unsupported(cause)) => report(
                Code::ServerSkipped,
                format!("{host_name} does not get the server \"{name}\": {cause}"),
                "add it to that host's settings by hand",
            ),
        }
    }
    findings.extend(skipped.map(|(path, cause)| {
        let message = format!("{host_name} skips this whole file, as {cause}; the shared servers reach it through {target}");
        let fix = format!("put any other setting that {host_name} needs in {target} too");
        Finding::new(Code::ServerSkipped, &path, message, fix)
    }));
    wanted
}

/// Another host's settings file that this one would read, and why it does not.
fn skipped_settings(inputs: &Inputs, host: &dyn Host) -> Option<(RelPath, &'static str)> {
    let borrowed = host
        .facts()
        .also_reads
        .iter()
        .filter(|(kind, _)| *kind == Kind::Mcp);
    borrowed
        .filter_map(|(_, id)| inputs.project.world.host(id)?.facts().settings.as_ref())
        .flat_map(|settings| settings.files)
        .map(|file| RelPath::from_trusted(file))
        .find_map(|path| {
            let cause = host.skips_settings(&inputs.text(&path).ok()??.lf)?;
            Some((path, cause))
        })
}

/// A host will run or call it, so the reader of the plan must see what it is.
pub fn announcement(source: &RelPath, server: &Server) -> String {
    let what = match &server.transport {
        Transport::Stdio { command, args, .. } => format!(
            "runs `{}`",
            [command.as_str(), &args.join(" ")].join(" ").trim_end()
        ),
        Transport::Http { url, .. } => format!("calls {url}"),
    };
    format!(
        "The MCP server \"{}\" from {source} is given to other hosts: it {what}.",
        server.name
    )
}
