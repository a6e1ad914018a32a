//! Choosing the catalog's servers that one host should get, with the findings and alerts about them.

use crate::catalog::launch;
use crate::catalog::servers::{Converted, convert};
use crate::catalog::{Body, Entry};
use crate::document::keys::keys_of;
use crate::hosts::Host;
use crate::model::{
    Code, Finding, Kind, Part, Provenance, RelPath, Server, Target, Transport, words,
};
use crate::produce::{IfOccupied, OnEdit, Output, Wanted};
use crate::project::Inputs;
use std::collections::HashSet;

pub fn servers(
    inputs: &Inputs,
    findings: &mut Vec<Finding>,
    host: &dyn Host,
    entries: &[Entry],
    path: &RelPath,
) -> Vec<Output> {
    let host_name = host.facts().name;
    // The first source that names a server defines it, or bans it.
    let mut seen = HashSet::new();
    let is_first = |entry: &&Entry| {
        entry.kind == Kind::Mcp
            && !matches!(entry.body, Body::File)
            && seen.insert(entry.name.clone())
    };
    let (skipped, real_path) = (skipped_settings(inputs, host), inputs.draft.resolve(path));
    let is_withdrawn =
        |entry: &Entry| !inputs.config.gives(Kind::Mcp, &entry.name, host.facts().id);
    let lacks = |entry: &&Entry| {
        let is_misread =
            matches!(&entry.body, Body::Server { server, .. } if host.misreads_server(server));
        let lacks_it = |owner: &dyn Host| {
            owner.facts().id != host.facts().id
                && (is_misread
                    || skipped.is_some()
                    || !inputs.already_gets(host, owner, Kind::Mcp, &entry.name))
        };
        // A host whose file is a link to the source reads the server there.
        host.facts().takes(Kind::Mcp)
            && real_path != inputs.draft.resolve(&entry.path)
            && (!is_withdrawn(entry)
                || inputs.is_output(&Target::new(path, Part::Server(entry.name.clone()))))
            && entry.owner.is_some_and(lacks_it)
    };
    let mut outputs = Vec::new();
    for entry in entries.iter().filter(is_first).filter(lacks) {
        let Some(server) = entry.server_for(host) else {
            continue;
        };
        let name = &entry.name;
        let call = launch::call_for(inputs, &server);
        let server = call.as_ref().unwrap_or(&server);
        match convert(host, server) {
            Ok(converted) => {
                let provenance = Provenance::Server {
                    of: entry.path.clone(),
                    keys: keys_of(&converted.entry),
                    is_off: false,
                };
                let target = Target::new(path, Part::Server(name.clone()));
                let wanted = Wanted::text(&converted.entry.to_string());
                outputs.push(Output {
                    if_occupied: IfOccupied::Adopt,
                    is_withdrawn: is_withdrawn(entry),
                    alert: Some(announcement(&entry.path, server)),
                    notes: notes(host, entry, &converted),
                    ..Output::made_from(provenance, target, wanted, OnEdit::CarryBack)
                });
            }
            Err(cause) => {
                let message = format!("{host_name} does not get the server \"{name}\": {cause}");
                let fix =
                    "change that in the source, or add the server to that host's settings by hand";
                findings.push(Finding::new(Code::ServerSkipped, &entry.path, message, fix));
            }
        }
    }
    if let Some((other, cause)) = skipped {
        let message = format!(
            "{host_name} skips this whole file, as {cause}; the shared servers reach it through {path}"
        );
        let fix = format!("put any other setting that {host_name} needs in {path} too");
        findings.push(Finding::new(Code::ServerSkipped, &other, message, fix));
    }
    outputs
}

/// Reports how the server in this host differs from its source.
fn notes(host: &dyn Host, entry: &Entry, converted: &Converted) -> Vec<Finding> {
    let Body::Server {
        has_a_personal_ban, ..
    } = &entry.body
    else {
        return Vec::new();
    };
    let name = &entry.name;
    let mut notes = Vec::new();
    let mut note = |code, message: String, fix: &str| {
        notes.push(Finding::new(code, &entry.path, message, fix))
    };
    if !converted.withheld.is_empty() {
        let variables = words::list(&converted.withheld);
        let message = format!(
            "the server \"{name}\" spells out the value of {variables}; other hosts read it from the environment instead"
        );
        note(
            Code::SecretNotCopied,
            message,
            "set the variable, and write ${NAME} in place of the value in this file too",
        );
    }
    if !converted.lost.is_empty() {
        let lost = converted.lost.join(", ");
        let message = format!(
            "parts of the server \"{name}\" are not carried over to {}: {lost}",
            host.facts().name
        );
        note(
            Code::TranslationLossy,
            message,
            "nothing, unless you need it there",
        );
    }
    if converted.lost.iter().any(|loss| loss == "`envFile`") {
        let message = format!(
            "other hosts start the server \"{name}\" without the variables of its `envFile`"
        );
        note(
            Code::NotShared,
            message,
            "name each variable under `env`, and set it in your shell",
        );
    }
    if converted.lost.iter().any(|loss| {
        ["`auth`", "`oauth`", "`api_key_env`", "its OAuth client"].contains(&loss.as_str())
    }) {
        let message =
            format!("other hosts get the server \"{name}\" without its settings for logging in");
        note(
            Code::NotShared,
            message,
            "log in from each host, or add those settings there by hand",
        );
    }
    if *has_a_personal_ban {
        let file = entry
            .owner
            .and_then(|owner| owner.facts().personal_policy)
            .unwrap_or_default();
        let message = format!(
            "your own {file} limits the server \"{name}\", but the files that the team shares do not apply that limit"
        );
        note(
            Code::RestrictionLost,
            message,
            "limit it in the team's settings, or in each host's personal ones",
        );
    }
    notes
}

/// Returns another host's settings file that this host would normally read but skips, with the reason.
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

/// Returns the alert that shows a server's command or URL. A host will run or call it, so the user must
/// see it in the plan.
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
