//! The names that a new file may have: those that a checkout on Windows or a case-blind disk can hold.

use super::{Draft, Node, raw};
use crate::model::{Code, Finding, RelPath};
use std::collections::{BTreeSet, HashMap};

/// For each folder that gets a new file, its entries by their names in lower case.
#[derive(Default)]
pub(super) struct Spellings(HashMap<RelPath, HashMap<String, BTreeSet<String>>>);

impl Spellings {
    /// Why the resolved `path` must not be made. Only its new names count: the others are the user's choice.
    pub(super) fn objection(&mut self, draft: &Draft, path: &RelPath) -> Option<Finding> {
        if draft.tree.node(path).is_some() {
            return None;
        }
        let mut new = path.ancestors();
        new.retain(|outer| draft.tree.node(outer).is_none());
        let (cause, fix) = new
            .iter()
            .find_map(|outer| self.fault_of_name(draft, outer))?;
        let message = format!("{path} is not written: it {cause}");
        Some(Finding::new(Code::NameUnportable, path, message, fix))
    }

    fn fault_of_name(&mut self, draft: &Draft, path: &RelPath) -> Option<(String, &'static str)> {
        if let Some(cause) = RelPath::from_trusted(path.name()).unportable() {
            return Some((cause.into(), "give what it is made from another name"));
        }
        let folder = path.parent();
        let entries = self.0.entry(folder.clone()).or_insert_with(|| {
            let mut entries: HashMap<_, BTreeSet<_>> = HashMap::new();
            for (name, _) in draft.tree.list(&folder).unwrap_or_default().iter() {
                let alike = entries.entry(name.to_lowercase()).or_default();
                alike.insert(name.clone());
            }
            entries
        });
        let alike = entries.entry(path.name().to_lowercase()).or_default();
        alike.insert(path.name().to_owned());
        let others = alike.iter().filter(|name| *name != path.name());
        others.map(|name| folder.child(name)).find_map(|twin| {
            let fix = match () {
                () if stays(draft, &twin) => "rename one of the two, or what it is made from",
                // Removals come last, so a case-blind disk would still hold the twin when this is written.
                () if raw::node_at(&path.under(draft.tree.root())).is_some() => {
                    "run `agentlay sync` once the other is gone"
                }
                () => return None,
            };
            Some((format!("differs from {twin} only in letter case"), fix))
        })
    }
}

/// Git keeps no folder without a file.
fn stays(draft: &Draft, path: &RelPath) -> bool {
    match draft.node(path) {
        _ if draft.is_link(path) => true,
        Some(Node::Folder) => draft.files_below(path) != Ok(Vec::new()),
        node => node.is_some(),
    }
}
