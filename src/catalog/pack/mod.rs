//! What a pack offers. It is somebody else's repository: nothing in it is trusted, and nothing is run.

mod contents;
mod delivery;
mod discovery;
mod guards;
mod hooks;
mod manifests;
mod marketplace;
mod naming;
mod needs;
mod reader;
mod references;
mod servers;
mod skills;

pub use contents::{Contents, is_a_licence};
pub use delivery::Delivery;
pub use discovery::{offer, permission_modes};
pub use hooks::HOOKS_FILE;
pub use marketplace::External;
pub use needs::ROOT_VARIABLES;
pub use reader::Reader;

use crate::hosts::Host;
use crate::model::pack::{PackChoice, entry_id};
use crate::model::{Code, Finding, Kind, RelPath};
use serde_json::Value;
use std::sync::Arc;

pub const TELL_MAINTAINERS: &str = "tell the pack's maintainers";

/// One entry of a pack.
#[derive(Clone)]
pub struct Offered {
    pub kind: Kind,
    pub name: String,
    /// Its name in its plugin, which `name` differs from if another plugin has an entry of that name.
    own_name: String,
    renames: Arc<references::Renames>,
    pub description: Option<String>,
    /// Its main file in the pack.
    pub path: RelPath,
    /// The folder of the plugin that it belongs to.
    pub plugin: RelPath,
    /// The host in whose folder it is installed. A skill, a guard and a hook have none.
    pub host: Option<&'static dyn Host>,
    form: Form,
    /// The features of the entry that run automatically or widen permissions, such as `hooks`.
    pub powers: Vec<&'static str>,
    /// A file of the pack that the entry refers to, but that is not installed with it.
    pub needs: Option<RelPath>,
    /// Whether a part of the entry could not be read. Such a version does not replace an installed one.
    pub is_flawed: bool,
    /// Whether the pack marks the entry as internal, so that it is installed only when asked for by name.
    pub is_internal: bool,
}

/// How the installed main file is derived from the pack's file.
#[derive(Clone)]
enum Form {
    AsWritten,
    /// Another entry has the same name, so the `name` in this one's front matter is changed.
    Renamed,
    /// A server, deny rules or hooks, as Claude Code spells them.
    Data(Value),
}

impl Offered {
    fn new(kind: Kind, name: impl Into<String>, path: &RelPath, plugin: &RelPath) -> Self {
        let name = name.into();
        Self {
            kind,
            own_name: name.clone(),
            name,
            renames: Arc::default(),
            description: None,
            path: path.clone(),
            plugin: plugin.clone(),
            host: None,
            form: Form::AsWritten,
            powers: Vec::new(),
            needs: None,
            is_flawed: false,
            is_internal: false,
        }
    }

    pub fn id(&self) -> String {
        entry_id(self.kind, &self.name)
    }

    /// Returns the items that the config's `allow` must list before the entry is installed.
    pub fn consents(&self) -> impl Iterator<Item = String> {
        self.powers
            .iter()
            .map(|power| format!("{power} of {}", self.id()))
    }

    pub fn is_chosen(&self, choice: &PackChoice) -> bool {
        choice.only.contains(&self.id())
            || choice.wants(&self.id()) && !self.is_internal && !self.kind.runs_by_itself()
    }

    /// Why `--all` does not install it.
    pub fn caution(&self) -> Option<String> {
        match &self.needs {
            _ if self.kind.runs_by_itself() => Some("only by name".into()),
            _ if !self.powers.is_empty() => {
                let powers = crate::model::words::list(&self.powers);
                Some(format!("only by name: brings {powers}"))
            }
            Some(file) => Some(format!("only by name: needs {file}")),
            None => None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Offer {
    /// The entries, sorted by kind and name.
    pub entries: Vec<Offered>,
    /// What the pack has and does not offer, each with the reason.
    pub findings: Vec<Finding>,
    /// The id that each entry would have had, with the finding that says why it is not offered.
    pub refused: Vec<(String, Finding)>,
    pub external: Vec<External>,
}

impl Offer {
    fn refuse(&mut self, id: String, finding: Finding) {
        self.findings.push(finding.clone());
        self.refused.push((id, finding));
    }

    fn refuse_broken(&mut self, id: String, path: &RelPath, line: usize, cause: &str) {
        let message = format!("this file of the pack is not offered: {cause}");
        self.refuse(
            id,
            Finding::new(Code::EntryBroken, path, message, TELL_MAINTAINERS).at(line),
        );
    }

    /// Adds a note about something that is left out by design, and needs no fix.
    fn note(&mut self, path: &RelPath, message: impl Into<String>) {
        let fix = "nothing; if you need it, set it up in the host itself";
        self.findings
            .push(Finding::new(Code::NotShared, path, message, fix));
    }
}
