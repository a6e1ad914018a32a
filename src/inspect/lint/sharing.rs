//! The entries of one host that the other chosen hosts do not get.

use crate::catalog::Body;
use crate::catalog::{self, Entry};
use crate::hosts::Host;
use crate::hosts::settings_of;
use crate::inspect::{and_more, others};
use crate::model::CONFIG_PATH;
use crate::model::{Code, Finding, Kind, RelPath, words};
use crate::model::{Origin, Root};
use crate::project::Inputs;

fn of_other_hosts(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let is_own = |host: &dyn Host, entry: &Entry| {
        let facts = host.facts();
        if entry.kind == Kind::Skill {
            let mut folders = facts.own_skill_folders();
            return facts.skill_copies().is_none()
                && folders.any(|folder| entry.path.inside(folder).is_some());
        }
        host.dialect().is_some() && entry.owner.map(|owner| owner.facts().id) == Some(facts.id)
    };
    let counts = std::cell::LazyCell::new(|| {
        let mut counts = std::collections::HashMap::<_, usize>::new();
        // Two hosts may read one file, whose entries then come twice.
        let mut seen = std::collections::HashSet::new();
        entries
            .iter()
            .filter(|entry| seen.insert((&entry.path, &entry.name)))
            .for_each(|entry| *counts.entry((entry.kind.name(), &entry.name)).or_default() += 1);
        counts
    });
    let is_alone = |entry: &Entry| {
        entry.origin != Origin::Payload && counts.get(&(entry.kind.name(), &entry.name)) == Some(&1)
    };
    let readable = std::cell::LazyCell::new(|| catalog::hosts_with_entries(inputs));
    let hosts = &inputs.project.world.hosts;
    let mut findings = Vec::new();
    for host in hosts.iter().filter(|host| !inputs.is_source(**host)) {
        let (id, name) = (host.facts().id, host.facts().name);
        let is_unshared = |entry: &&Entry| is_own(*host, entry) && is_alone(entry);
        let own: Vec<&Entry> = entries.iter().filter(is_unshared).collect();
        if let Some(first) = own.first()
            && others(inputs, id).next().is_some()
            && (readable.contains(&id) || own.iter().any(|entry| is_a_whole_server(inputs, entry)))
        {
            let (kind, more) = (first.kind.noun(), and_more(own.len()));
            let message = format!("only {name} gets the {kind} \"{}\"{more}", first.name);
            let fix = format!("agentlay init --from +{id}");
            findings.push(Finding::new(Code::NotShared, &first.path, message, fix));
        }
    }
    findings
}

/// Whether an entry is a server with a command or an address, and not only some settings for one.
fn is_a_whole_server(inputs: &Inputs, entry: &Entry) -> bool {
    let has_a_transport = || {
        let key = settings_of(&inputs.project.world.hosts, &entry.path)?
            .1
            .servers_key?;
        let (_, document) = inputs.document(&entry.path).ok()??;
        let server = document.data[key].get(&entry.name)?;
        Some(
            server["enabled"] != false
                && (server.get("url").is_some() || server.get("command").is_some()),
        )
    };
    entry.kind == Kind::Mcp && has_a_transport() == Some(true)
}

/// Reports the entries that a source host defines in a way that no other host supports.
fn kept_to_their_host(inputs: &Inputs, entries: &[Entry]) -> Vec<Finding> {
    let shared = std::cell::LazyCell::new(|| {
        let defined = entries
            .iter()
            .filter(|entry| matches!(entry.body, Body::Defined(_)));
        std::collections::HashSet::<_>::from_iter(
            defined.map(|entry| (entry.kind.name(), &entry.name)),
        )
    });
    let note = |entry: &Entry| {
        let owner = entry.owner.filter(|_| matches!(entry.body, Body::File))?;
        // The files of a host that is not a source have a note of their own, which its config's entries would not get.
        let is_in_its_config =
            entry.kind != Kind::Mcp && owner.facts().configs.project.contains(&entry.path.as_str());
        if !(inputs.is_source(owner) || is_in_its_config && inputs.is_chosen(owner)) {
            return None;
        }
        let owner = owner.facts();
        others(inputs, owner.id).next()?;
        if entry.kind == Kind::Mcp {
            let message = format!(
                "only {} gets the server \"{}\", since its transport or one of its values is specific to that host",
                owner.name, entry.name
            );
            return Some(Finding::new(
                Code::NotShared,
                &entry.path,
                message,
                "give it a plain command or an HTTP address, if other hosts need it",
            ));
        }
        let home = owner.entry_folder(entry.kind)?;
        let message = format!(
            "only {} gets this file's settings for the {} \"{}\"",
            owner.name,
            entry.kind.name(),
            entry.name
        );
        if entry.path.inside(home.folder).is_some()
            || shared.contains(&(entry.kind.name(), &entry.name))
            || home.built_in.contains(&entry.name.as_str())
        {
            let fix = "nothing; it only adjusts, starts or completes another entry of that host";
            return Some(Finding::new(Code::NotShared, &entry.path, message, fix).quiet());
        }
        Some(Finding::new(
            Code::NotShared,
            &entry.path,
            message,
            format!(
                "move its full definition to a file of its own in {}",
                home.folder
            ),
        ))
    };
    entries.iter().filter_map(note).collect()
}

/// Reports entries that a chosen host misses because it reads that kind only from another host's files, and the other
/// host is not chosen.
fn without_a_profile(inputs: &Inputs, entries: &[Entry], host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    facts
        .also_reads
        .iter()
        .filter(|(kind, _)| facts.only_read.contains(kind))
        .filter_map(|(kind, id)| {
            let lender = inputs
                .project
                .world
                .host(id)
                .filter(|lender| !inputs.is_chosen(*lender))?;
            let is_missed = |entry: &&Entry| {
                entry.kind == *kind
                    && matches!(entry.body, Body::Defined(_) | Body::Server { .. })
                    && entry.owner.is_some_and(|owner| {
                        owner.facts().id != *id
                            && (owner.facts().id != facts.id
                                || host.overlooks(&entry.path).is_some())
                    })
            };
            let missed = Vec::from_iter(entries.iter().filter(is_missed));
            let first = missed.first()?;
            let message = format!(
                "{} lacks {}:{}{}, because it reads such entries from {}'s files",
                facts.name,
                kind.name(),
                first.name,
                and_more(missed.len()),
                lender.facts().name
            );
            Some(Finding::new(
                Code::NotShared,
                &first.path,
                message,
                format!("agentlay init --tools +{id}"),
            ))
        })
        .collect()
}

/// Reports the commands that a chosen host passes over in the folder which it reads from another host.
fn overlooked_commands(inputs: &Inputs, entries: &[Entry], host: &dyn Host) -> Option<Finding> {
    let facts = host.facts();
    let (_, lender) = facts
        .also_reads
        .iter()
        .find(|(kind, _)| *kind == Kind::Command)?;
    let lender = inputs
        .project
        .world
        .host(lender)
        .filter(|lender| inputs.is_chosen(*lender))?;
    let folder = lender.facts().entry_folder(Kind::Command)?.folder;
    let missed = Vec::from_iter(entries.iter().filter_map(|entry| {
        let is_shared = entry.kind == Kind::Command && matches!(entry.body, Body::Defined(_));
        let path = is_shared.then(|| RelPath::from_trusted(folder).child(&entry.name))?;
        Some((entry, host.overlooks(&path)?))
    }));
    let (first, cause) = missed.first()?;
    let message = format!(
        "{} lacks command:{}{}, because {cause}",
        facts.name,
        first.name,
        and_more(missed.len())
    );
    let fix = format!(
        "agentlay rename {} {}",
        words::shell_word(&format!("command:{}", first.name)),
        words::shell_word(&first.name.replace('/', "-"))
    );
    Some(Finding::new(Code::NotShared, &first.path, message, fix))
}

/// Reports the kinds of entry that a chosen host misses because agentlay has nowhere to write them for it.
fn without_a_place(inputs: &Inputs, entries: &[Entry], host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    let note = |kind: Kind| {
        let is_missed = |entry: &&Entry| {
            entry.kind == kind
                && entry.origin != Origin::Payload
                && matches!(entry.body, Body::Defined(_) | Body::Server { .. })
                && entry
                    .owner
                    .is_some_and(|owner| !facts.reads_from(owner.facts(), kind))
        };
        let missed = Vec::from_iter(entries.iter().filter(is_missed));
        let first = missed.first()?;
        let message = format!(
            "{} lacks {}:{}{}, because agentlay cannot write such entries for that host",
            facts.name,
            kind.name(),
            first.name,
            and_more(missed.len())
        );
        Some(match kind {
            Kind::Mcp => Finding::new(
                Code::NotShared,
                &first.path,
                message,
                "add the server in that host's own settings",
            ),
            _ => Finding::new(
                Code::NotShared,
                &first.path,
                message,
                "nothing, or make it a skill",
            )
            .quiet(),
        })
    };
    let has_no_place = |kind: &Kind| {
        let lenders = facts.also_reads.iter().filter(|(read, _)| read == kind);
        !facts.takes(*kind)
            && !facts.only_read.contains(kind)
            && !lenders
                .filter_map(|(_, id)| inputs.project.world.host(id))
                .any(|lender| inputs.is_chosen(lender))
    };
    [Kind::Command, Kind::Subagent, Kind::Mcp]
        .into_iter()
        .filter(has_no_place)
        .filter_map(note)
        .collect()
}

/// Reports the chosen hosts for which no file of personal instructions is known.
fn without_personal_instructions(inputs: &Inputs) -> Option<Finding> {
    let lacking = inputs
        .chosen
        .iter()
        .map(|host| host.facts())
        .filter(|facts| facts.instructions.personal.is_empty());
    let lacking = words::list(lacking.map(|facts| facts.name));
    let mut files = inputs
        .project
        .world
        .hosts
        .iter()
        .flat_map(|host| host.facts().instructions.own);
    files.find(|file| !lacking.is_empty() && inputs.draft.is_file(&RelPath::from_trusted(file)))?;
    Some(Finding::new(
        Code::NotShared,
        CONFIG_PATH,
        format!(
            "your personal instructions and rules do not reach {lacking}, because agentlay knows no file for them there"
        ),
        "enter them in that host's own settings",
    ))
}

/// Reports everything that one chosen or source host gets and the other hosts do not.
pub fn not_shared(inputs: &Inputs, entries: &[Entry], folders: &[RelPath]) -> Vec<Finding> {
    let mut findings = [
        of_other_hosts(inputs, entries),
        kept_to_their_host(inputs, entries),
    ]
    .concat();
    // The main hosts are skipped. The manual covers their limits, which would cause a note in nearly every project.
    let others = inputs.chosen.iter().filter(|host| !host.facts().is_main);
    findings.extend(
        others
            .clone()
            .flat_map(|host| without_a_place(inputs, entries, *host)),
    );
    if inputs.root == Root::Home {
        findings.extend(without_personal_instructions(inputs));
        findings.extend(others.flat_map(|host| super::unread::not_read(inputs, *host)));
    } else {
        findings.extend(
            inputs
                .chosen
                .iter()
                .flat_map(|host| without_a_profile(inputs, entries, *host)),
        );
        let chosen = inputs.chosen.iter();
        findings.extend(chosen.filter_map(|host| overlooked_commands(inputs, entries, *host)));
        findings.extend(super::unread::notes(inputs, folders));
        findings.extend(super::inventory::notes(inputs));
        findings.extend(crate::inspect::guards::not_shared(inputs, entries));
    }
    findings
}
