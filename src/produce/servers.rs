//! Each chosen host's settings file, with the catalog's MCP servers merged into it key by key.

mod carry;
mod edits;
mod file;
mod keys;
mod switch;
mod wanted;

use super::{OnEdit, Output, Ownership, Production, Wanted};
use crate::catalog::Entry;
use crate::hosts::{Host, Settings};
use crate::model::{
    Bytes, Claim, Code, Created, Edition, Finding, Kind, Merged, OwnedServer, Part, RelPath,
};
use crate::project::Inputs;
use crate::text::is_blank;
use file::{HostFile, missing_step, settings_file};
use keys::{canonical, is_among, keys_of, only, our_part};
use serde_json::Value;
use std::collections::HashSet;
use wanted::wanted_servers;

pub struct Servers<'a> {
    entries: &'a [Entry],
    files: Vec<HostFile>,
    /// Whether a settings file that was deleted comes back.
    restores: bool,
    parsed: edits::Parsed,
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
            parsed: Default::default(),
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
        let names: HashSet<&str> = wanted
            .iter()
            .map(|(entry, _)| entry.name.as_str())
            .collect();
        let unwanted: Vec<&str> = ours
            .keys()
            .map(String::as_str)
            .filter(|name| !names.contains(name))
            .collect();
        let annotated = parsed.annotated(&unwanted);
        let current = |name: &str| present.as_ref().and_then(|servers| servers.get(name));
        let output = |name: &str, wanted: Option<&Value>, locked: &OwnedServer| {
            let keys = wanted.map(keys_of).unwrap_or_default();
            let is_ours = |key: &str| {
                keys.contains(key)
                    || locked.keys.contains(key)
                    || locked.is_off && settings.server_switch == Some(key)
                    || locked.keys.is_empty() && is_among(settings.server_keys, key)
            };
            let actual = current(name)
                .map(|entry| canonical(&only(entry, is_ours)))
                .filter(|ours| ours != "{}");
            let wanted = wanted.map_or(Wanted::Absent, |value| Wanted::text(&canonical(value)));
            let actual = actual.map(|ours| ours.as_bytes().into());
            Output {
                sources: sources.clone(),
                claim: Claim::Settings(
                    created,
                    OwnedServer {
                        keys: if is_current { keys } else { Default::default() },
                        adopted: locked.adopted,
                        is_off: false,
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
                let found = from_entry(output(name, Some(value), locked));
                production.outputs.push(match locked.is_off {
                    true => switch::returning(inputs, settings, found),
                    false => found,
                });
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
                    is_off: false,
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
        let stays = |name: &str| {
            names.contains(name)
                || *is_wanted && text.is_some() && Self::is_source_unknown(inputs, entries, name)
        };
        let banned = switch::banned(entries);
        // Last in, first out: that gives the file's own layout back.
        for (name, locked) in ours.iter().rev().filter(|(name, _)| !stays(name)) {
            let mut unwanted = output(name, None, locked);
            let (entry, is_banned) = (current(name), banned.contains(name.as_str()));
            let has_comment = annotated.contains(name.as_str());
            let is_all_ours = !has_comment
                && entry.is_none_or(|entry| keys_of(entry) == keys_of(&our_part(&unwanted)));
            if locked.is_off {
                if *is_wanted && (is_banned || switch::is_off(settings, entry)) {
                    continue;
                }
                unwanted.wanted = Wanted::Released(None);
            } else if locked.adopted && !is_wanted {
                unwanted.wanted =
                    Wanted::Released(Some("a server in it was there before agentlay"));
            } else if *is_wanted
                && switch::stays_in_the_lock(
                    settings,
                    entry,
                    is_all_ours,
                    locked.adopted && is_banned,
                )
            {
                let off = OwnedServer {
                    is_off: true,
                    ..locked.clone()
                };
                unwanted.claim = Claim::Settings(created, off);
            }
            // Taking the entry out would lose a comment in it, so that counts as an edit.
            if has_comment && !switch::is_to_be_switched(settings, &unwanted) {
                let edited = |ours: Bytes| [&*ours, b" (and a comment)"].concat().into();
                unwanted.actual = unwanted.actual.map(edited);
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
