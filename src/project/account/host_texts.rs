//! The personal host files as the last run read them. A deleted or changed file no longer names the places that
//! agentlay wrote to, and `sync` must still clear those.

use crate::disk::read_user_file;
use crate::hosts::custom::{self, Author};
use crate::hosts::{Facts, Host, Hosts, Instructions};
use crate::model::RecordFile;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The text of each host file, by the host's id.
pub type Texts = BTreeMap<String, String>;

#[derive(Clone)]
pub struct HostTexts {
    file: PathBuf,
    stored: Texts,
    current: Texts,
}

impl HostTexts {
    /// A damaged file counts as empty. The ledger then reports any receipt for which there is no host.
    pub fn load(file: PathBuf, current: Texts) -> Self {
        let content = read_user_file(&file).ok().flatten();
        let stored = content.and_then(|(_, content)| serde_json::from_slice(&content.bytes).ok());
        Self {
            file,
            stored: stored.unwrap_or_default(),
            current,
        }
    }

    /// Returns `hosts`, followed by a host for the places that only an earlier version of a host file named.
    pub fn with_former(&self, hosts: &Hosts) -> Vec<&'static dyn Host> {
        let mut all = hosts.to_vec();
        for (id, text) in self
            .stored
            .iter()
            .filter(|(id, text)| self.current.get(*id) != Some(text))
        {
            let (same, others): (Vec<_>, Vec<_>) =
                all.iter().copied().partition(|host| host.facts().id == id);
            let Ok(old) = custom::parse(id, text, Author::User, &others) else {
                continue;
            };
            let mirror = |facts: &Facts| facts.instructions.personal.first().copied();
            let former = match same.first() {
                None => *old,
                Some(now) if mirror(now.facts()) == mirror(old) => continue,
                Some(_) => Facts {
                    id: format!("former-{id}").leak(),
                    name: old.name,
                    home: old.home,
                    instructions: Instructions {
                        personal: old.instructions.personal,
                        ..Instructions::BASE
                    },
                    ..Facts::default()
                },
            };
            all.push(&*Box::leak(Box::new(Facts {
                is_former: true,
                ..former
            })));
        }
        all
    }

    /// Returns the write that records the current texts, or `None` if they are recorded already.
    pub fn remembered(&self) -> Option<RecordFile> {
        let bytes = serde_json::to_vec(&self.current)
            .ok()
            .filter(|_| !self.current.is_empty());
        (self.current != self.stored).then(|| RecordFile {
            path: self.file.clone(),
            bytes: bytes.map(Into::into),
        })
    }

    pub fn forgotten(&self) -> RecordFile {
        RecordFile {
            path: self.file.clone(),
            bytes: None,
        }
    }
}
