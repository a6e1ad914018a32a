//! One host's settings file: putting our keys of a server in, and taking them out.

use super::keys::{keys_of, leaves, our_part};
use super::switch::is_to_be_switched;
use crate::disk::Order;
use crate::document::settings::SettingsFile;
use crate::hosts::{BASELINE_FILE, Format, Host, Settings};
use crate::model::{Code, Created, Finding, Original, Privacy, Problem, RelPath};
use crate::produce::{Output, Rewrite};
use crate::project::Inputs;
use crate::text::Text;
use serde_json::{Value, json};

/// The settings file that one host uses.
pub struct HostFile {
    pub host: &'static dyn Host,
    pub settings: &'static Settings,
    pub path: RelPath,
    pub is_wanted: bool,
    /// The file before any server went in or out.
    pub before: Option<Text>,
}

pub fn settings_file(settings: &Settings, text: String) -> SettingsFile<'static> {
    SettingsFile {
        format: settings.format,
        key: settings.servers_key.unwrap_or_default(),
        text,
    }
}

/// For a file that is never edited, and that was there before the profile.
pub fn missing_step(file: &HostFile, text: &str) -> Option<Finding> {
    let HostFile {
        host,
        settings,
        path,
        ..
    } = file;
    (settings.format == Format::Opaque && file.is_wanted && !text.contains(BASELINE_FILE)).then(
        || {
            let message = format!(
                "{path} is yours, and does not make {} read the instructions",
                host.facts().name
            );
            Finding::new(
                Code::ProfileStep,
                path,
                message,
                format!("add `{}` to it", settings.skeleton.trim()),
            )
        },
    )
}

fn entry_in(text: &SettingsFile, name: &str) -> Result<Option<Value>, Problem> {
    Ok(text
        .servers()?
        .and_then(|servers| servers.get(name).cloned()))
}

/// Changes the keys that differ between `ours`, our part of the entry as it is, and `wanted`.
pub fn replace_keys(
    text: &mut SettingsFile,
    name: &str,
    ours: &Value,
    wanted: &Value,
) -> Result<(), Problem> {
    let (old, new) = (leaves(ours), leaves(wanted));
    for (key, value) in new
        .iter()
        .filter(|(key, value)| old.get(*key) != Some(value))
    {
        text.edit_key(name, key, Some(value))?;
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        text.edit_key(name, key, None)?;
        let map = key.split('.').next().unwrap_or_default();
        if entry_in(text, name)?.is_some_and(|entry| entry[map] == json!({})) {
            text.edit_key(name, map, None)?;
        }
    }
    Ok(())
}

pub fn put_server(
    text: &mut SettingsFile,
    name: &str,
    ours: &Value,
    wanted: &Value,
) -> Result<(), Problem> {
    match entry_in(text, name)? {
        Some(_) => replace_keys(text, name, ours, wanted),
        None => text.edit(&[text.key, name], Some(wanted)),
    }
}

pub fn removal_message(inputs: &Inputs, name: &str) -> Option<String> {
    inputs
        .wants_core
        .then(|| format!("The MCP server \"{name}\" is taken out of other hosts' settings."))
}

impl HostFile {
    /// Takes a server out. Where keys of the user's keep it, the result says what became of it.
    pub fn take_server(
        &self,
        text: &mut SettingsFile,
        name: &str,
        output: &Output,
    ) -> Result<Option<String>, Problem> {
        let (ours, stays) = (&our_part(output), is_to_be_switched(self.settings, output));
        if entry_in(text, name)?.is_none_or(|entry| !stays && keys_of(&entry) == keys_of(ours)) {
            return text.edit(&[text.key, name], None).map(|()| None);
        }
        let fate = match self.settings.server_switch {
            Some(switch) => text
                .edit_key(name, switch, Some(&false.into()))
                .map(|()| "it is switched off there")?,
            None => replace_keys(text, name, ours, &Value::Null).map(|()| "only that stays")?,
        };
        Ok(Some(format!(
            "The server \"{name}\" in {} has more than agentlay wrote, so {fate}.",
            self.path
        )))
    }

    pub fn rewrite(&self, text: &SettingsFile) -> Rewrite {
        let bytes = self.before.clone().unwrap_or_default().encode(&text.text);
        Rewrite {
            privacy: Privacy::MayHoldSecrets,
            ..Rewrite::new(&self.path, bytes, Order::Derived, "MCP servers")
        }
    }

    pub fn with_server(
        &self,
        inputs: &Inputs,
        mut text: SettingsFile,
        name: &str,
        ours: &Value,
        wanted: &Value,
    ) -> Result<Rewrite, Problem> {
        put_server(&mut text, name, ours, wanted)?;
        let is_first = inputs
            .project
            .lock
            .settings
            .get(&self.path)
            .is_none_or(|merged| merged.servers.is_empty());
        let original = self
            .before
            .as_ref()
            .filter(|_| is_first)
            .map(|before| Original::new(&before.bytes(), &text.text));
        Ok(Rewrite {
            original,
            ..self.rewrite(&text)
        })
    }

    /// With the last of our servers go the key that we made for them, and any trace in the layout.
    pub fn without_server(
        &self,
        inputs: &Inputs,
        mut text: SettingsFile,
        name: &str,
        output: &Output,
    ) -> Result<Rewrite, Problem> {
        let path = &self.path;
        if let Some(alert) = self.take_server(&mut text, name, output)? {
            return Ok(Rewrite {
                alert: Some(alert),
                ..self.rewrite(&text)
            });
        }
        let last = inputs
            .lock
            .settings
            .get(path)
            .filter(|merged| merged.servers.len() == 1);
        if last.is_some_and(|merged| merged.created > Created::Nothing)
            && text.servers()? == Some(json!({}))
        {
            text.edit(&[text.key], None)?;
        }
        let original = last
            .and(self.before.as_ref())
            .and_then(|before| inputs.project.record().original(path, &before.lf));
        let message = removal_message(inputs, name);
        let rewrite = self.rewrite(&text);
        Ok(Rewrite {
            bytes: original.or(rewrite.bytes.clone()),
            message,
            ..rewrite
        })
    }
}
