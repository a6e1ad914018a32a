//! Claude Code's copy of a pack's entry that is installed outside its folder. The entry is in Claude Code's dialect
//! already, so the copy has the very same text.

use crate::catalog::{Entry, place_of};
use crate::hosts::{Host, Hosts, Translation};
use crate::model::RelPath;
use crate::project::Inputs;

fn has_the_dialect_of(host: &dyn Host, owner: &dyn Host) -> bool {
    owner.facts().is_internal && owner.facts().code == host.facts().code
}

/// Whether the translation at `path` repeats `source` exactly.
pub fn is_copy(hosts: &Hosts, source: &RelPath, path: &RelPath) -> bool {
    let both = place_of(hosts, source).filter(|(owner, ..)| owner.facts().is_internal);
    both.is_some_and(|(owner, ..)| {
        place_of(hosts, path).is_some_and(|(host, ..)| has_the_dialect_of(host, owner))
    })
}

/// Returns the host's copy of an entry with its path, if the host gets the very same text.
pub fn copy_for(inputs: &Inputs, host: &dyn Host, entry: &Entry) -> Option<(RelPath, Translation)> {
    let owner = entry
        .owner
        .filter(|owner| has_the_dialect_of(host, *owner))?;
    let file = entry
        .path
        .inside(owner.facts().entry_folder(entry.kind)?.folder)?;
    let translation = Translation {
        file: file.to_owned(),
        text: inputs.text(&entry.path).ok()??.lf,
        ..Translation::default()
    };
    let folder = RelPath::from_trusted(host.facts().entry_folder(entry.kind)?.folder);
    Some((folder.child(file), translation))
}
