//! Each chosen host's settings file, with the catalog's MCP servers merged into it key by key.

mod carry;
mod file;
mod keys;
mod wanted;

use super::{Carry, Edit, OnEdit, Output, Ownership, Pair, Producer, Production, Rewrite, Wanted};
use crate::catalog::servers::convert;
use crate::catalog::{Entry, project_entries};
use crate::disk::Order;
use crate::hosts::{Host, Settings};
use crate::model::{
    Claim, Code, Created, Edition, Finding, Kind, Merged, OwnedServer, Part, Privacy, Problem,
    RelPath, Server,
};
use crate::patch::text::{Text, is_blank};
use crate::project::{Files, Inputs};
use file::{HostFile, missing_step, settings_file};
use keys::{canonical, is_among, keys_of, only};
use serde_json::Value;
use std::collections::HashSet;
use wanted::{announcement, wanted_servers};

pub struct Servers<'a> {
    entries: &'a [Entry],
    files: Vec<HostFile>,
    /// Whether a settings file that was deleted comes back.
    restores: bool,
}

/// The files that the catalog's servers come from.
fn sources(inputs: &Inputs) -> Vec<(&'static dyn Host, RelPath)> {
    let files_of = |host: &'static dyn Host| {
        host.facts()
            .settings
            .iter()
            .flat_map(|s| s.files)
            .map(move |file| (host, RelPath::from_trusted(file)))
    };
    inputs
        .sources()
        .filter(|host| host.dialect().is_some())
        .flat_map(files_of)
        .collect()
}

/// A source file's host, and its entry for one server.
fn defined_in(
    inputs: &Inputs,
    files: Files,
    path: &RelPath,
    name: &str,
) -> Option<(&'static dyn Host, Value)> {
    let has_file = |host: &&dyn Host| {
        host.facts()
            .settings
            .as_ref()
            .is_some_and(|settings| settings.files.contains(&path.as_str()))
    };
    let host = inputs.project.world.hosts.iter().copied().find(has_file)?;
    let text = Text::lf_of(&files.read(path).ok()??)?;
    Some((
        host,
        settings_file(host.facts().settings.as_ref()?, text)
            .servers()
            .ok()??
            .get(name)?
            .clone(),
    ))
}

/// The one of a host's settings files that is in use, or is to be created.
pub fn settings_path(inputs: &Inputs, settings: &Settings) -> Option<RelPath> {
    let paths = || settings.files.iter().copied().map(RelPath::from_trusted);
    let existing =
        || paths().filter(|path| inputs.draft.is_link(path) || inputs.draft.node(path).is_some());
    let path = existing()
        .find(|path| inputs.lock.settings.contains_key(path))
        .or(existing().next())
        .or(paths().next_back())?;
    let alternative = || paths().find(|path| !inputs.is_off_limits(path));
    inputs
        .is_off_limits(&path)
        .then(alternative)
        .flatten()
        .or(Some(path))
}

impl<'a> Servers<'a> {
    pub fn new(inputs: &Inputs, entries: &'a [Entry], restores: bool) -> Self {
        let in_use = |host: &'static dyn Host| {
            let settings = host
                .facts()
                .settings
                .as_ref()
                .filter(|_| !host.facts().only_read.contains(&Kind::Mcp))?;
            let path = settings_path(inputs, settings)?;
            let is_wanted = (inputs.serves(host, Kind::Mcp)
                || inputs.is_chosen(host) && settings.always)
                && !inputs.is_excluded(&path);
            Some(HostFile {
                host,
                settings,
                is_wanted,
                before: inputs.text(&path).ok().flatten(),
                path,
            })
        };
        Self {
            entries,
            files: inputs
                .project
                .world
                .hosts
                .iter()
                .copied()
                .filter_map(in_use)
                .collect(),
            restores,
        }
    }

    /// A broken or git-ignored source does not mean that the server is unwanted.
    fn is_source_unknown(inputs: &Inputs, entries: &[Entry], name: &str) -> bool {
        let is_broken = |entry: &Entry| {
            entry.kind == Kind::Mcp
                && entry.problem().is_some()
                && (entry.name == name || entry.name == entry.path.name())
        };
        let is_elsewhere = |(_, path): &(_, RelPath)| {
            !inputs.draft.is_file(path) && inputs.project.tree.is_ignored(path)
        };
        entries.iter().any(is_broken) || sources(inputs).iter().any(is_elsewhere)
    }

    fn produce_file(
        &self,
        inputs: &Inputs,
        entries: &[Entry],
        file: &HostFile,
        production: &mut Production,
    ) -> Result<(), Finding> {
        let HostFile {
            host,
            settings,
            path,
            is_wanted,
            ..
        } = file;
        let others = settings
            .files
            .iter()
            .filter(|other| **other != path.as_str() && inputs.lock.settings.contains_key(**other));
        production.outputs.extend(others.map(|other| {
            Output::released(
                inputs.target(&RelPath::from_trusted(other), Part::Skeleton),
                None,
            )
        }));
        let wanted = if *is_wanted {
            wanted_servers(inputs, &mut production.findings, *host, entries, path)
        } else {
            Vec::new()
        };
        let locked = inputs.lock.settings.get(path);
        if wanted.is_empty() && locked.is_none() && !(*is_wanted && settings.always) {
            return Ok(());
        }
        let text = inputs.text(path)?.map(|text| text.lf);
        let ours = locked
            .map(|merged| merged.servers.clone())
            .unwrap_or_default();
        let has_servers = !wanted.is_empty() || !ours.is_empty();
        production
            .outputs
            .extend(self.skeleton(inputs, file, text.as_deref(), has_servers));
        production
            .findings
            .extend(text.as_deref().and_then(|text| missing_step(file, text)));
        if !has_servers {
            return Ok(());
        }
        let parsed = settings_file(settings, text.clone().unwrap_or_default());
        let present = parsed
            .servers()
            .map_err(|problem| problem.in_file(Code::ServerSkipped, path))?;
        let created = if text.is_none() {
            Created::File
        } else if present.is_none() {
            Created::Key
        } else {
            Created::Nothing
        };
        let sources: Vec<RelPath> = sources(inputs)
            .into_iter()
            .map(|(_, source)| source)
            .filter(|source| source != path)
            .collect();
        let is_current = inputs.lock.edition() == Edition::Current;
        let current = |name: &str| present.as_ref().and_then(|servers| servers.get(name));
        let output = |name: &str, wanted: Option<&Value>, locked: &OwnedServer| {
            let keys = wanted.map(keys_of).unwrap_or_default();
            let is_ours = |key: &str| {
                keys.contains(key)
                    || locked.keys.contains(key)
                    || locked.keys.is_empty() && is_among(settings.server_keys, key)
            };
            let actual = current(name)
                .map(|entry| canonical(&only(entry, is_ours)))
                .filter(|ours| ours != "{}");
            // Taking the entry out would lose a comment in it, so that counts as an edit.
            let comment = if wanted.is_none() && parsed.is_annotated(name) {
                " (and a comment)"
            } else {
                ""
            };
            let wanted = wanted.map_or(Wanted::Absent, |value| Wanted::text(&canonical(value)));
            let actual = actual.map(|ours| (ours + comment).as_bytes().into());
            Output {
                sources: sources.clone(),
                claim: Claim::Settings(
                    created,
                    OwnedServer {
                        keys: if is_current { keys } else { Default::default() },
                        ..locked.clone()
                    },
                ),
                ..Output::new(
                    inputs.target(path, Part::Server(name.to_owned())),
                    wanted,
                    actual,
                    OnEdit::Refuse,
                )
            }
        };
        for (entry, value) in &wanted {
            let name = entry.name.as_str();
            let from_entry = |output| Output {
                sources: vec![entry.path.clone()],
                on_edit: OnEdit::CarryBack,
                ..output
            };
            if let Some(locked) = ours.get(name) {
                production
                    .outputs
                    .push(from_entry(output(name, Some(value), locked)));
                continue;
            }
            // Their own variables and headers may stand beside ours. Their own arguments make it another server.
            let own = current(name).map(|theirs| {
                only(theirs, |key| {
                    is_among(settings.server_keys, key)
                        && !key.contains('.')
                        && theirs[key] != serde_json::json!([])
                })
            });
            let own = own.as_ref().map(keys_of).unwrap_or_default();
            let first = output(
                name,
                Some(value),
                &OwnedServer {
                    adopted: !own.is_empty(),
                    keys: &own | &keys_of(value),
                },
            );
            if current(name).is_none()
                || is_current && (first.actual.is_none() || first.is_in_step())
            {
                production.outputs.push(from_entry(first));
            } else if !first.is_in_step() {
                let message = format!(
                    "your server \"{name}\" here takes the place of the one in {}",
                    entry.path
                );
                production.findings.push(Finding::new(
                    if inputs.is_source(*host) {
                        Code::NameClash
                    } else {
                        Code::Shadowed
                    },
                    path,
                    message,
                    "delete it here to get that one",
                ));
            }
        }
        let names: HashSet<&str> = wanted
            .iter()
            .map(|(entry, _)| entry.name.as_str())
            .collect();
        let stays = |name: &str| {
            names.contains(name)
                || *is_wanted && text.is_some() && Self::is_source_unknown(inputs, entries, name)
        };
        // Last in, first out: that gives the file's own layout back.
        for (name, locked) in ours.iter().rev().filter(|(name, _)| !stays(name)) {
            let mut unwanted = output(name, None, locked);
            if locked.adopted && !is_wanted {
                unwanted.wanted =
                    Wanted::Released(Some("a server in it was there before agentlay"));
            }
            production.outputs.push(unwanted);
        }
        Ok(())
    }

    /// The file itself, apart from its servers.
    fn skeleton(
        &self,
        inputs: &Inputs,
        file: &HostFile,
        text: Option<&str>,
        has_servers: bool,
    ) -> Option<Output> {
        let (settings, locked) = (file.settings, inputs.lock.settings.get(&file.path));
        let output = |wanted, actual: Option<&str>| Output {
            claim: Claim::Settings(Created::File, OwnedServer::default()),
            ..Output::new(
                inputs.target(&file.path, Part::Skeleton),
                wanted,
                actual.map(|text| text.as_bytes().into()),
                OnEdit::Refuse,
            )
        };
        let lost_its_lock = inputs.project.exists && inputs.project.lock.release.is_none();
        let is_needed = file.is_wanted && settings.always;
        match text {
            Some(text)
                if lost_its_lock && text == settings.skeleton && (is_needed || has_servers) =>
            {
                Some(output(Wanted::text(text), Some(text)))
            }
            _ if has_servers || text.is_some() && inputs.lock.guards.contains_key(&file.path) => {
                None
            }
            None if is_needed => (locked.is_none() || self.restores)
                .then(|| output(Wanted::text(settings.skeleton), None)),
            Some(_) if is_needed && locked != Some(&Merged::default()) => None,
            Some(text) if locked?.created == Created::File => {
                let is_bare = is_blank(text) || text == settings.skeleton || text.trim() == "{}";
                let wanted = if is_bare {
                    Wanted::Absent
                } else {
                    Wanted::Released(Some("it has settings of yours"))
                };
                Some(Output {
                    ownership: Ownership::Pinned(vec![text.to_owned()]),
                    ..output(wanted, Some(text))
                })
            }
            _ => Some(output(Wanted::Released(None), None)),
        }
    }
}

impl Producer for Servers<'_> {
    fn stale_code(&self) -> Code {
        Code::OutOfDate
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let fresh = (!inputs.draft.is_empty()).then(|| project_entries(inputs));
        let (entries, mut production) = (
            fresh.as_deref().unwrap_or(self.entries),
            Production::default(),
        );
        for file in &self.files {
            if let Err(finding) = self.produce_file(inputs, entries, file, &mut production) {
                let message = format!(
                    "{} is left as it is, without the project's servers: {}",
                    file.path, finding.message
                );
                production.findings.push(Finding {
                    code: Code::ServerSkipped,
                    message,
                    ..finding
                });
            }
        }
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let path = &output.target.path;
        let Some(file) = self.files.iter().find(|file| file.path == *path) else {
            return Ok(None);
        };
        let text = settings_file(
            file.settings,
            inputs
                .text(path)?
                .map_or(file.settings.skeleton.to_owned(), |text| text.lf),
        );
        let ours: Value = output
            .actual
            .as_ref()
            .and_then(|actual| serde_json::from_slice(actual).ok())
            .unwrap_or_default();
        let skipped = |problem: Problem| problem.in_file(Code::ServerSkipped, path);
        match (&output.target.part, edit) {
            (Part::Server(name), Edit::Put(_)) => {
                let Some((source, server)) = server_of(inputs, inputs.files(), output, name) else {
                    return Ok(None);
                };
                let Ok(wanted) =
                    convert(file.host, &server, Edition::Current).map(|converted| converted.entry)
                else {
                    return Ok(None);
                };
                let rewrite = file
                    .with_server(inputs, text, name, &ours, &wanted)
                    .map_err(skipped)?;
                Ok(Some(Rewrite {
                    alert: Some(announcement(source, &server)),
                    ..rewrite
                }))
            }
            (Part::Server(name), Edit::TakeOut) => file
                .without_server(inputs, text, name, &ours)
                .map(Some)
                .map_err(skipped),
            (_, Edit::Put(bytes)) => {
                Ok(Some(Rewrite::new(path, bytes, Order::Derived, "settings")))
            }
            (_, Edit::TakeOut) => Ok(Some(Rewrite {
                privacy: Privacy::MayHoldSecrets,
                ..Rewrite::removal(path, "settings")
            })),
            _ => Ok(None),
        }
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let file = self
            .files
            .iter()
            .find(|file| file.path == output.target.path);
        let (Some(file), Part::Server(name)) = (file, &output.target.part) else {
            return Pair::default();
        };
        let server = server_of(inputs, files, output, name).map(|(_, server)| server);
        let [expected, as_released] = [Edition::Current, Edition::First]
            .map(|edition| Some(convert(file.host, server.as_ref()?, edition).ok()?.entry));
        // The keys that were ours then are those that the source gave then.
        let copy = defined_in(inputs, files, &file.path, name).map(|(_, entry)| {
            let ours = |given: &Value| {
                let keys = keys_of(given);
                only(&entry, |key| keys.contains(key))
            };
            [&expected, &as_released]
                .into_iter()
                .flatten()
                .find(|given| ours(given) == **given)
                .cloned()
                .unwrap_or(entry)
        });
        let [copy, expected, as_released] =
            [copy, expected, as_released].map(|entry| entry.as_ref().map(canonical));
        Pair {
            copy,
            expected,
            as_released,
        }
    }

    fn carry_back(&self, inputs: &Inputs, output: &Output, merged: &str) -> Result<Carry, Finding> {
        let file = self
            .files
            .iter()
            .find(|file| file.path == output.target.path);
        let carried = file.and_then(|file| carry::to_source(inputs, file.host, output, merged));
        Ok(carried.unwrap_or(Carry {
            is_impossible: true,
            ..Carry::default()
        }))
    }
}

/// The server as the first of the output's sources that has it defines it.
fn server_of<'o>(
    inputs: &Inputs,
    files: Files,
    output: &'o Output,
    name: &str,
) -> Option<(&'o RelPath, Server)> {
    output.sources.iter().find_map(|path| {
        let (host, entry) = defined_in(inputs, files, path, name)?;
        Some((path, host.dialect()?.read_server(name, &entry).ok()?))
    })
}
