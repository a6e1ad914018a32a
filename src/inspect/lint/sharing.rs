//! The entries of one host that the other chosen hosts do not get.

use crate::catalog::Body;
use crate::catalog::{self, Entry};
use crate::disk::Node;
use crate::hosts::custom::HOST_FILES;
use crate::hosts::settings_of;
use crate::hosts::{BASELINE_SKILLS, Host};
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
        entries
            .iter()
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
fn without_a_profile(inputs: &Inputs, entries: &[Entry], host: &dyn Host) -> Option<Finding> {
    let facts = host.facts();
    facts
        .also_reads
        .iter()
        .filter(|(kind, _)| facts.only_read.contains(kind))
        .find_map(|(kind, id)| {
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

/// The instructions and entries of a less common host that agentlay does not read.
fn not_read(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    if others(inputs, facts.id).next().is_none() {
        return Vec::new();
    }
    let files_at = |name: &str| {
        let path = RelPath::from_trusted(name);
        let mut files = match inputs.draft.node(&path) {
            Some(Node::File) => vec![path],
            Some(Node::Folder) => inputs.files().files_below(&path).unwrap_or_default(),
            _ => Vec::new(),
        };
        files.retain(|file| {
            !inputs.is_excluded(file) && !inputs.is_private(file) && !inputs.is_derived(file)
        });
        files
    };
    let note = |files: Vec<RelPath>, what: &str, fix: String| {
        let message = format!(
            "only {} gets the {what} in {}{}",
            facts.name,
            files.first()?,
            and_more(files.len())
        );
        Some(Finding::new(Code::NotShared, files.first()?, message, fix))
    };
    let mut texts = Vec::from_iter(
        facts
            .instructions
            .unshared
            .iter()
            .flat_map(|name| files_at(name)),
    );
    texts.retain(|file| {
        catalog::place_of(&inputs.project.world.hosts, file).is_none()
            && facts
                .skills
                .folders
                .iter()
                .all(|folder| file.inside(folder).is_none())
    });
    let mut notes = Vec::from_iter(note(
        texts,
        "text",
        "move it into the instructions, or into a rule".into(),
    ));
    if let Some(entries) = facts.subagents.filter(|_| facts.code.is_none()) {
        let mut files = files_at(entries.folder);
        files.retain(|file| matches!(file.extension(), Some("json" | "toml" | "yaml" | "yml")));
        notes.extend(note(
            files,
            "subagent",
            format!("write it as a .{} file", entries.extension),
        ));
    }
    notes
}

/// Reports entries in subfolders, since only those at the root are shared. `folders` lists the folders that have any
/// host's files.
fn in_subfolders(inputs: &Inputs, host: &dyn Host, folders: &[RelPath]) -> Vec<Finding> {
    let facts = host.facts();
    if !(inputs.is_source(host) || inputs.is_chosen(host))
        || others(inputs, facts.id).next().is_none()
    {
        return Vec::new();
    }
    let mut homes = Vec::from_iter(
        Kind::ALL
            .into_iter()
            .filter_map(|kind| Some((kind, facts.entry_folder(kind)?.folder))),
    );
    homes.extend(
        facts
            .own_skill_folders()
            .map(|folder| (Kind::Skill, folder)),
    );
    homes.extend(
        facts
            .settings
            .iter()
            .flat_map(|settings| settings.files)
            .filter(|file| file.contains("mcp"))
            .map(|file| (Kind::Mcp, *file)),
    );
    let note = |place: &RelPath, (kind, home): (Kind, &str)| {
        let path = place.child(home);
        let is_own = |file: &RelPath| !inputs.is_excluded(file) && !inputs.is_private(file);
        // A link to the root's own folder, or to the neutral one, brings nothing new.
        let has_one = !inputs.draft.is_link(&path)
            && (inputs.draft.is_file(&path) && is_own(&path)
                || inputs.files().files_below(&path).ok()?.iter().any(is_own));
        let (what, fix) = match kind {
            Kind::Rule => (
                "rules".into(),
                format!("move them to the root's {home}, each for the paths `{place}/**`"),
            ),
            Kind::Mcp => ("servers".into(), format!("move them to the root's {home}")),
            _ => (
                format!("{}s", kind.name()),
                format!("move them to the root's {home}"),
            ),
        };
        let message = format!(
            "only {} gets the {what} in a subfolder's {home}",
            facts.name
        );
        has_one.then(|| Finding::new(Code::NotShared, &path, message, fix))
    };
    let in_folder = |place: &RelPath| {
        let listing = inputs.draft.list(place).unwrap_or_default();
        let is_there = |(_, home): &&(Kind, &str)| {
            listing
                .iter()
                .any(|(name, _)| name.starts_with('.') && home.split('/').next() == Some(name))
        };
        Vec::from_iter(
            homes
                .iter()
                .filter(is_there)
                .filter_map(|home| note(place, *home)),
        )
    };
    folders
        .iter()
        .filter(|folder| !folder.is_root())
        .flat_map(in_folder)
        .collect()
}

/// Reports the neutral skills in subfolders, if a chosen host has skills only through copies of the root's.
fn neutral_skills_in_subfolders(inputs: &Inputs, folders: &[RelPath]) -> Vec<Finding> {
    let mut chosen = inputs.chosen.iter().map(|host| host.facts());
    let Some(lacking) = chosen.find(|facts| facts.skill_copies().is_some()) else {
        return Vec::new();
    };
    let note = |folder: &RelPath| {
        let listing = inputs.draft.list(folder).ok()?;
        listing
            .iter()
            .find(|(name, _)| BASELINE_SKILLS.split('/').next() == Some(name))?;
        let path = folder.child(BASELINE_SKILLS);
        let is_own = |file: &RelPath| !inputs.is_excluded(file) && !inputs.is_private(file);
        let has_one = !inputs.draft.is_link(&path)
            && inputs.files().files_below(&path).ok()?.iter().any(is_own);
        let message = format!(
            "{} does not get the skills in a subfolder's {BASELINE_SKILLS}",
            lacking.name
        );
        has_one.then(|| {
            Finding::new(
                Code::NotShared,
                &path,
                message,
                format!("move them to the root's {BASELINE_SKILLS}"),
            )
        })
    };
    folders
        .iter()
        .filter(|folder| !folder.is_root())
        .filter_map(note)
        .collect()
}

/// Reports a custom host that only this machine defines. Teammates could not load a config that names it.
fn only_on_this_machine(inputs: &Inputs, host: &dyn Host) -> Option<Finding> {
    let facts = host.facts();
    let file = RelPath::from_trusted(HOST_FILES).child(&format!("{}.toml", facts.id));
    if !facts.is_custom
        || inputs.config.local
        || inputs.draft.is_file(&file) && !inputs.is_private(&file)
    {
        return None;
    }
    let message = format!(
        "only this machine has the host file of {}, so agentlay will stop for your teammates and in CI",
        facts.name
    );
    Some(Finding::new(
        Code::NotShared,
        CONFIG_PATH,
        message,
        format!("commit that file as {file}, or use `agentlay init --local`"),
    ))
}

/// Reports the plugins in a host's skill folders.
fn plugins(inputs: &Inputs, host: &dyn Host) -> Vec<Finding> {
    let facts = host.facts();
    let Some(manifest) = facts
        .skills
        .plugin_manifest
        .filter(|_| others(inputs, facts.id).next().is_some())
    else {
        return Vec::new();
    };
    let roots = facts.own_skill_folders().map(RelPath::from_trusted);
    let folders = roots.flat_map(|root| {
        Vec::from_iter(
            inputs
                .draft
                .list(&root)
                .unwrap_or_default()
                .iter()
                .map(|(name, _)| root.child(name)),
        )
    });
    let has_manifest = |folder: &RelPath| {
        let listing = inputs.draft.list(folder).unwrap_or_default();
        listing
            .iter()
            .any(|(name, _)| manifest.split('/').next() == Some(name))
            && !inputs.is_excluded(folder)
    };
    let note = |folder: RelPath| {
        let message = format!(
            "only {} gets all of the plugin \"{}\"",
            facts.name,
            folder.name()
        );
        Finding::new(
            Code::NotShared,
            &folder,
            message,
            "move the skills that other hosts need into folders of their own",
        )
    };
    folders.filter(has_manifest).map(note).collect()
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
    findings.extend(others.flat_map(|host| without_a_place(inputs, entries, *host)));
    if inputs.root == Root::Home {
        findings.extend(without_personal_instructions(inputs));
    } else {
        findings.extend(
            inputs
                .chosen
                .iter()
                .filter_map(|host| without_a_profile(inputs, entries, *host)),
        );
        findings.extend(
            inputs
                .project
                .world
                .hosts
                .iter()
                .flat_map(|host| in_subfolders(inputs, *host, folders)),
        );
        findings.extend(neutral_skills_in_subfolders(inputs, folders));
        findings.extend(inputs.sources().flat_map(|host| plugins(inputs, host)));
        let in_use = inputs.project.world.hosts.iter().filter(|host| {
            !host.facts().is_main && (inputs.is_chosen(**host) || inputs.is_source(**host))
        });
        for host in in_use {
            findings.extend(not_read(inputs, *host));
            findings.extend(only_on_this_machine(inputs, *host));
        }
        findings.extend(super::inventory::notes(inputs));
        findings.extend(crate::inspect::guards::not_shared(inputs, entries));
    }
    findings
}
