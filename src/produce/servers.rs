//! Merging the catalog's MCP servers into each chosen host's settings file, key by key.

mod carry;
mod wanted;

use super::{Carry, OnEdit, Output, Pair, Producer, Production, Wanted};
use crate::catalog::launch;
use crate::catalog::servers::convert;
use crate::catalog::{Body, Entry};
use crate::document::keys::{canonical, keys_of, only};
use crate::document::{Document, Format};
use crate::hosts::{BASELINE_FILE, Host, Settings, settings_of};
use crate::model::{Bytes, Code, Finding, Kind, Part, Provenance, RelPath, Server, Target};
use crate::project::{Files, Inputs};
use crate::text::Text;
use serde_json::Value;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

const KEPT_PARSES: usize = 16;

#[derive(Default)]
pub struct Servers {
    /// A cache of the servers in the most recently parsed files, so that a file is not parsed once for each server.
    parsed: Mutex<Vec<(Bytes, Arc<Value>)>>,
}

/// Returns the settings file that a host uses, or the one to create if it has none.
pub fn settings_path(inputs: &Inputs, settings: &Settings) -> Option<RelPath> {
    let paths = || settings.files.iter().copied().map(RelPath::from_trusted);
    let existing =
        || paths().filter(|path| inputs.draft.is_link(path) || inputs.draft.node(path).is_some());
    let path = existing()
        .find(|path| inputs.has_output_in(path))
        .or(existing().next())
        .or(paths().next_back())?;
    if inputs.is_off_limits(&path) {
        return paths()
            .find(|path| !inputs.is_off_limits(path))
            .or(Some(path));
    }
    Some(path)
}

/// Returns a finding if the user must add a setting by hand. That is the case if the file existed before the profile,
/// and has a format that agentlay never edits.
fn missing_step(
    inputs: &Inputs,
    host: &dyn Host,
    settings: &Settings,
    path: &RelPath,
) -> Option<Finding> {
    if settings.format() != Format::Opaque || inputs.text(path).ok()??.lf.contains(BASELINE_FILE) {
        return None;
    }
    let name = host.facts().name;
    let message =
        format!("{path} is your own file, and does not tell {name} to read the instructions");
    let fix = format!("add `{}` to it", settings.skeleton.trim());
    Some(Finding::new(Code::ProfileStep, path, message, fix))
}

fn produce_file(inputs: &Inputs, entries: &[Entry], host: &dyn Host, production: &mut Production) {
    let facts = host.facts();
    let Some(settings) = facts
        .settings
        .as_ref()
        .filter(|_| !facts.only_read.contains(&Kind::Mcp))
    else {
        return;
    };
    let is_served = inputs.serves(host, Kind::Mcp) || settings.always;
    let path = settings_path(inputs, settings);
    // A fork of a host may read the same file.
    let Some(path) = path
        .filter(|path| is_served && !inputs.is_excluded(path) && !production.served.contains(path))
    else {
        return;
    };
    if settings.always {
        let target = Target::new(&path, Part::Skeleton);
        let seed = Wanted::Seed(settings.skeleton);
        production.outputs.push(Output::made_from(
            Provenance::Skeleton,
            target,
            seed,
            OnEdit::Refuse,
        ));
    }
    production
        .findings
        .extend(missing_step(inputs, host, settings, &path));
    let wanted = wanted::servers(inputs, &mut production.findings, host, entries, &path);
    let mut named: HashSet<Part> = wanted
        .iter()
        .map(|output| output.target.part.clone())
        .collect();
    production.outputs.extend(wanted);
    for entry in entries.iter().filter(|entry| entry.kind == Kind::Mcp) {
        let wanted = match entry.body {
            Body::Broken(_) => Wanted::Unknown,
            Body::SwitchedOff => Wanted::Inactive { is_banned: true },
            _ => continue,
        };
        let part = Part::Server(entry.name.clone());
        if named.insert(part.clone()) {
            production.outputs.push(Output {
                sources: vec![entry.path.clone()],
                if_occupied: super::IfOccupied::Yield,
                ..Output::new(Target::new(&path, part), wanted, OnEdit::Refuse)
            });
        }
    }
    production.served.insert(path);
}

impl Servers {
    /// Returns the host of a settings file, and the file's entry for one server.
    fn entry(
        &self,
        inputs: &Inputs,
        files: Files,
        path: &RelPath,
        name: &str,
    ) -> Option<(&'static dyn Host, Value)> {
        let (host, settings) = settings_of(&inputs.hosts_in(files), path)?;
        let bytes = files.read(path).ok()??;
        let mut known = self.parsed.lock().ok()?;
        let is_same = |(other, _): &(Bytes, _)| std::ptr::eq(&**other, &*bytes);
        if !known.iter().any(is_same) {
            let document = Document::parse(path, Text::lf_of(&bytes)?).ok();
            let servers =
                document.and_then(|mut it| Some(it.data.get_mut(settings.servers_key?)?.take()));
            known.truncate(KEPT_PARSES);
            known.insert(0, (bytes.clone(), servers.unwrap_or_default().into()));
        }
        let (_, servers) = known.iter().find(|parse| is_same(parse))?;
        Some((host, servers.get(name)?.clone()))
    }

    /// Reads the server from the first of the output's sources that defines it.
    fn server_of(
        &self,
        inputs: &Inputs,
        files: Files,
        output: &Output,
        name: &str,
    ) -> Option<Server> {
        output.sources.iter().find_map(|path| {
            let (host, entry) = self.entry(inputs, files, path, name)?;
            host.dialect()?.read_server(name, &entry).ok()
        })
    }
}

/// Returns the host that reads an output, and the server's name.
fn place_of<'o>(inputs: &Inputs, output: &'o Output) -> Option<(&'static dyn Host, &'o str)> {
    let Part::Server(name) = &output.target.part else {
        return None;
    };
    Some((
        settings_of(&inputs.project.world.hosts, &output.target.path)?.0,
        name,
    ))
}

impl Producer for Servers {
    fn makes(&self, provenance: &Provenance) -> bool {
        matches!(provenance, Provenance::Server { .. } | Provenance::Skeleton)
    }

    fn produce(&self, inputs: &Inputs, entries: &[Entry]) -> Result<Production, Finding> {
        let mut production = Production::default();
        for host in &inputs.chosen {
            produce_file(inputs, entries, *host, &mut production);
        }
        let is_broken_file =
            |entry: &&Entry| entry.stands_for_a_file() && entry.problem().is_some();
        let broken = entries.iter().filter(is_broken_file);
        production
            .unknown
            .extend(broken.map(|entry| entry.path.clone()));
        Ok(production)
    }

    fn taken(&self, inputs: &Inputs, output: &Output) -> Option<Finding> {
        let (host, name) = place_of(inputs, output)?;
        let source = output.sources.first()?;
        let code = if inputs.is_source(host) {
            Code::NameClash
        } else {
            Code::Shadowed
        };
        let message =
            format!("your server \"{name}\" in this file takes the place of the one in {source}");
        Some(Finding::new(
            code,
            &output.target.path,
            message,
            "delete the server from this file to get the shared one",
        ))
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let Some((host, name)) = place_of(inputs, output) else {
            return Pair::default();
        };
        let server = self.server_of(inputs, files, output, name);
        let (then, found) = self.entry(inputs, files, &output.target.path, name).unzip();
        let host = then.unwrap_or(host);
        let expected = server.and_then(|server| {
            // A copy that matches its source holds no edit, even if it is about to be replaced by a call of
            // `agentlay launch`.
            let plain = convert(host, &server).ok().map(|converted| converted.entry);
            let keys = plain.as_ref().map(keys_of).unwrap_or_default();
            let is_plain = plain.is_some()
                && found
                    .as_ref()
                    .map(|found| only(found, |key| keys.contains(key)))
                    == plain;
            match launch::call_for(inputs, &server).filter(|_| !is_plain) {
                Some(call) => Some(convert(host, &call).ok()?.entry),
                None => plain,
            }
        });
        // At that revision, agentlay owned exactly the keys that the source then produced.
        let copy = found.map(|entry| {
            let keys = expected.as_ref().map(keys_of).unwrap_or_default();
            let ours = only(&entry, |key| keys.contains(key));
            if Some(&ours) == expected.as_ref() {
                ours
            } else {
                entry
            }
        });
        Pair {
            copy: copy.as_ref().map(canonical),
            expected: expected.as_ref().map(canonical),
        }
    }

    fn reads_back(&self, inputs: &Inputs, output: &Output, copy: &str) -> bool {
        let says_the_same = || {
            let (host, name) = place_of(inputs, output)?;
            let read = host
                .dialect()?
                .read_server(name, &serde_json::from_str(copy).ok()?);
            let source = self.server_of(inputs, inputs.files(), output, name)?;
            read.ok()
                .map(|read| (read.transport, read.cwd) == (source.transport, source.cwd))
        };
        says_the_same() == Some(true)
    }

    fn carry_back(
        &self,
        inputs: &Inputs,
        output: &Output,
        merged: &str,
    ) -> Result<Option<Carry>, Finding> {
        Ok(carry::to_source(inputs, self, output, merged))
    }
}
