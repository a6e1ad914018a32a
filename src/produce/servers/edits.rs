//! One server in its file: putting it in, taking it out, reading it from a commit, and carrying its edits back.

use super::file::{HostFile, put_server, removal_message, settings_file};
use super::keys::{canonical, keys_of, only, our_part};
use super::wanted::announcement;
use super::{Servers, carry};
use crate::catalog::changed_entries;
use crate::catalog::servers::convert;
use crate::disk::Order;
use crate::document::settings::SettingsFile;
use crate::hosts::Host;
use crate::model::{Bytes, Code, Edition, Finding, Part, Privacy, Problem, RelPath, Server};
use crate::produce::{Carry, Edit, Output, Pair, Producer, Production, Rewrite, Together};
use crate::project::{Files, Inputs};
use crate::text::Text;
use serde_json::Value;
use std::sync::{Arc, Mutex};

const KEPT_PARSES: usize = 16;

/// The servers of the files that were read last, since each of a file's servers asks for them.
#[derive(Default)]
pub struct Parsed(Mutex<Vec<(Bytes, Arc<Value>)>>);

impl Parsed {
    /// A settings file's host, and its entry for one server.
    pub fn entry(
        &self,
        inputs: &Inputs,
        files: Files,
        path: &RelPath,
        name: &str,
    ) -> Option<(&'static dyn Host, Value)> {
        let has_file = |host: &&dyn Host| {
            host.facts()
                .settings
                .is_some_and(|settings| settings.files.contains(&path.as_str()))
        };
        let host = inputs.project.world.hosts.iter().copied().find(has_file)?;
        let (bytes, mut known) = (files.read(path).ok()??, self.0.lock().ok()?);
        if !known
            .iter()
            .any(|(other, _)| std::ptr::eq(&**other, &*bytes))
        {
            let servers =
                settings_file(host.facts().settings.as_ref()?, Text::lf_of(&bytes)?).servers();
            known.truncate(KEPT_PARSES);
            known.insert(
                0,
                (
                    bytes.clone(),
                    servers.ok().flatten().unwrap_or_default().into(),
                ),
            );
        }
        let (_, servers) = known
            .iter()
            .find(|(other, _)| std::ptr::eq(&**other, &*bytes))?;
        Some((host, servers.get(name)?.clone()))
    }
}

impl Servers<'_> {
    fn file_of(&self, output: &Output) -> Option<&HostFile> {
        self.files
            .iter()
            .find(|file| file.path == output.target.path)
    }

    fn text_of(inputs: &Inputs, file: &HostFile) -> Result<SettingsFile<'static>, Finding> {
        let text = inputs
            .text(&file.path)?
            .map_or(file.settings.skeleton.to_owned(), |text| text.lf);
        Ok(settings_file(file.settings, text))
    }

    /// The server as the first of the output's sources that has it defines it.
    fn server_of<'o>(
        &self,
        inputs: &Inputs,
        files: Files,
        output: &'o Output,
        name: &str,
    ) -> Option<(&'o RelPath, Server)> {
        output.sources.iter().find_map(|path| {
            let (host, entry) = self.parsed.entry(inputs, files, path, name)?;
            Some((path, host.dialect()?.read_server(name, &entry).ok()?))
        })
    }

    /// The entry to write, and the alert that names it.
    fn entry_for(
        &self,
        inputs: &Inputs,
        file: &HostFile,
        output: &Output,
        name: &str,
    ) -> Option<(Value, String)> {
        let (source, server) = self.server_of(inputs, inputs.files(), output, name)?;
        Some((
            convert(file.host, &server, Edition::Current).ok()?.entry,
            announcement(source, &server),
        ))
    }
}

impl Producer for Servers<'_> {
    fn stale_code(&self) -> Code {
        Code::OutOfDate
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let fresh = changed_entries(inputs);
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
        let Some(file) = self.file_of(output) else {
            return Ok(None);
        };
        let (text, ours) = (Self::text_of(inputs, file)?, our_part(output));
        let skipped = |problem: Problem| problem.in_file(Code::ServerSkipped, path);
        match (&output.target.part, edit) {
            (Part::Server(name), Edit::Put(_)) => {
                let Some((wanted, alert)) = self.entry_for(inputs, file, output, name) else {
                    return Ok(None);
                };
                let rewrite = file
                    .with_server(inputs, text, name, &ours, &wanted)
                    .map_err(skipped)?;
                Ok(Some(Rewrite {
                    alert: Some(alert),
                    ..rewrite
                }))
            }
            (Part::Server(name), Edit::TakeOut) => file
                .without_server(inputs, text, name, output)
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

    fn rewrite_together(&self, inputs: &Inputs, edits: &[(&Output, Edit)]) -> Option<Together> {
        let file = self.file_of(edits.first()?.0)?;
        let names = edits.iter().map(|(output, _)| {
            if let Part::Server(name) = &output.target.part {
                Some(name.as_str())
            } else {
                None
            }
        });
        let (names, mut text) = (
            names.collect::<Option<Vec<&str>>>()?,
            Self::text_of(inputs, file).ok()?,
        );
        let results = text.edit_apart(&names, |index, small| {
            let ((output, edit), name) = (edits[index], names[index]);
            let Edit::Put(_) = edit else {
                let alert = file.take_server(small, name, output).ok()?;
                return Some((
                    removal_message(inputs, name).filter(|_| alert.is_none()),
                    alert,
                ));
            };
            let (wanted, alert) = self.entry_for(inputs, file, output, name)?;
            put_server(small, name, &our_part(output), &wanted)
                .ok()
                .map(|()| (None, Some(alert)))
        });
        let made = results.iter().map(Option::is_some).collect();
        let (messages, alerts): (Vec<_>, Vec<_>) = results.into_iter().flatten().unzip();
        Some(Together {
            rewrite: file.rewrite(&text),
            made,
            messages: messages.into_iter().flatten().collect(),
            alerts: alerts.into_iter().flatten().collect(),
        })
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let file = self.file_of(output);
        let (Some(file), Part::Server(name)) = (file, &output.target.part) else {
            return Pair::default();
        };
        let server = self
            .server_of(inputs, files, output, name)
            .map(|(_, server)| server);
        let [expected, as_released] = [Edition::Current, Edition::First]
            .map(|edition| Some(convert(file.host, server.as_ref()?, edition).ok()?.entry));
        // The keys that were ours then are those that the source gave then.
        let copy = self
            .parsed
            .entry(inputs, files, &file.path, name)
            .map(|(_, entry)| {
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
        let file = self.file_of(output);
        let carried =
            file.and_then(|file| carry::to_source(inputs, &self.parsed, file.host, output, merged));
        Ok(carried.unwrap_or(Carry {
            is_impossible: true,
            ..Carry::default()
        }))
    }
}
