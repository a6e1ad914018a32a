//! Whether a host starts a server, judged by the settings files that it reads.

use super::Reader;
use crate::catalog::Entry;
use crate::catalog::policy::is_off;
use crate::document::json::members;
use crate::hosts::{ConfigFile, settings_of};
use crate::inspect::listing::{Reason, Unavailable, because};
use crate::model::{Kind, Part, RelPath, Target};
use crate::produce::servers::settings_path;
use crate::text::normalized_text;
use serde_json::Value;

impl Reader<'_> {
    /// Returns why `sync` cannot write a server into this host's settings.
    pub(super) fn takes_no_server(&self) -> Option<Unavailable> {
        let path = settings_path(self.inputs, self.host.facts().settings.as_ref()?)?;
        if self.inputs.is_excluded(&path) {
            return because(Reason::KeptFromHost, format!("{path} is in `exclude`"));
        }
        let finding = self.inputs.document(&path).err()?;
        because(
            Reason::Broken,
            format!("{path} cannot be read: {}", finding.message),
        )
    }

    fn read_server_files(&self) -> Vec<(RelPath, Value, Option<String>)> {
        let (inputs, facts) = (self.inputs, self.host.facts());
        let hosts = &inputs.project.world.hosts;
        let lenders = hosts.iter().filter(|other| {
            other.facts().id != facts.id && facts.reads_from(other.facts(), Kind::Mcp)
        });
        let all = facts
            .settings
            .iter()
            .chain(lenders.filter_map(|other| other.facts().settings.as_ref()));
        let read = |file: &&str| {
            let path = Some(RelPath::from_trusted(file))
                .filter(|path| self.host.overlooks(path).is_none())?;
            let content = inputs.draft.get(&path)?;
            let data = inputs
                .document(&path)
                .ok()
                .flatten()
                .map_or(Value::Null, |(_, document)| document.data);
            let file = facts
                .configs
                .project
                .contains(file)
                .then(|| ConfigFile::alone(path.as_str(), inputs.root, &content.bytes));
            let refusal = file.and_then(|file| Some(file.refusal(self.host)?.cause));
            let is_borrowed = facts
                .settings
                .is_none_or(|own| !own.files.contains(&path.as_str()));
            let skipped = self
                .host
                .skips_settings(&normalized_text(&content.bytes))
                .filter(|_| is_borrowed)
                .map(str::to_owned);
            Some((
                path.clone(),
                data[settings_of(hosts, &path)?.1.servers_key?].clone(),
                refusal.or(skipped),
            ))
        };
        let files = Vec::from_iter(all.flat_map(|settings| settings.files).filter_map(read));
        if files.is_empty() {
            facts
                .fallback_settings
                .iter()
                .flat_map(|settings| settings.files)
                .filter_map(read)
                .collect()
        } else {
            files
        }
    }

    /// Returns whether the server is unavailable, and why. The outer `None` means that no file which the host reads has
    /// a server of that name.
    pub(super) fn server(&self, entry: &Entry) -> Option<Option<Unavailable>> {
        let (name, facts) = (&entry.name, self.host.facts());
        let files = self.server_files.get_or_init(|| self.read_server_files());
        let (path, servers, refusal) = files
            .iter()
            .find(|(_, servers, _)| servers.get(name).is_some())?;
        let written = &servers[name];
        let receipt = self
            .inputs
            .ledger
            .get(&Target::new(path, Part::Server(name.clone())));
        let is_this_one = *path == entry.path
            || receipt.is_some_and(|receipt| receipt.provenance.source() == Some(&entry.path));
        // Tests with the main hosts show that those without an on/off key ignore `enabled` and `disabled`.
        let has_a_switch = facts
            .settings
            .is_some_and(|settings| settings.server_switch.is_some())
            || !facts.is_main;
        let as_read: Value = members(written)
            .filter(|(key, _)| {
                has_a_switch
                    || !["enabled", "active", "isActive", "disabled"].contains(&key.as_str())
            })
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect();
        Some(
            match refusal
                .clone()
                .or_else(|| self.host.rejects_server(name, written))
            {
                Some(cause) => because(Reason::Broken, cause),
                None if is_off(&self.policy.server_limits(name, &as_read))
                    && !self.policy.reopens(name) =>
                {
                    self.switched_off()
                }
                None if !is_this_one => because(Reason::Shadowed, format!("by {path}")),
                None => None,
            },
        )
    }
}
