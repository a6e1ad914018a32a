//! What a pack offers. It is somebody else's repository: nothing in it is trusted, and nothing is run.

mod contents;
mod discovery;
mod manifests;

pub use contents::{Contents, Reader, is_a_licence};
pub use discovery::offer;

use crate::hosts::Host;
use crate::model::pack::{PackChoice, entry_id};
use crate::model::{Finding, Kind, RelPath};
use std::collections::{BTreeSet, HashMap};

/// One entry of a pack.
#[derive(Clone)]
pub struct Offered {
    pub kind: Kind,
    pub name: String,
    pub description: Option<String>,
    /// Its main file in the pack.
    pub path: RelPath,
    /// The host in whose dialect it is written. `None` for a skill.
    pub host: Option<&'static dyn Host>,
    /// What it would bring that runs by itself or widens what may run, as `hooks`.
    pub powers: Vec<&'static str>,
    /// Whether its pack hides it from those who do not name it.
    pub is_internal: bool,
}

impl Offered {
    pub fn id(&self) -> String {
        entry_id(self.kind, &self.name)
    }

    /// What the config must `allow` for it.
    pub fn consents(&self) -> impl Iterator<Item = String> {
        self.powers
            .iter()
            .map(|power| format!("{power} of {}", self.id()))
    }

    pub fn is_chosen(&self, choice: &PackChoice) -> bool {
        choice.only.contains(&self.id())
            || choice.wants(&self.id()) && !self.is_internal && self.kind != Kind::Mcp
    }
}

#[derive(Clone, Default)]
pub struct Offer {
    /// By kind and name.
    pub entries: Vec<Offered>,
    /// What looked like an entry, and is none.
    pub findings: Vec<Finding>,
}

/// A pack as it was fetched for one run.
#[derive(Default)]
pub struct Delivery {
    pub commit: Option<String>,
    pub offer: Offer,
    /// The chosen entries.
    pub chosen: Vec<(Offered, Contents)>,
    /// The entries that were named in this run. One that cannot be installed fails it.
    pub named: BTreeSet<String>,
    /// The entries of the commit before, if that could be read.
    pub earlier_ids: Option<BTreeSet<String>>,
    /// Each file as the commits that are installed have it.
    pub bases: HashMap<crate::model::Target, Vec<crate::model::Bytes>>,
}
