//! The subagents, commands and rules that a host lists for its model.

use super::list::Item;
use crate::catalog::place_of;
use crate::catalog::policy::Policy;
use crate::catalog::verdicts::rejection;
use crate::disk::ReadError;
use crate::hosts::Host;
use crate::model::{Definition, Kind, RelPath, Trigger};
use crate::project::Inputs;
use crate::text::Text;
use crate::text::front_matter::Page;
use std::collections::HashSet;

/// Returns the folders that a host reads for one kind of entry, each with its file extension. The host's own folders
/// come first.
fn folders(inputs: &Inputs, host: &dyn Host, kind: Kind) -> Vec<(RelPath, &'static str)> {
    let facts = host.facts();
    let lenders = facts
        .also_reads
        .iter()
        .filter(|(read, _)| *read == kind)
        .filter_map(|(_, id)| inputs.project.world.host(id));
    let places = [facts]
        .into_iter()
        .chain(lenders.map(|lender| lender.facts()))
        .filter_map(|facts| facts.entry_folder(kind));
    let named = places.flat_map(|entries| {
        [
            (entries.folder, entries.extension),
            (entries.alias, entries.extension),
        ]
    });
    named
        .filter(|(folder, _)| !folder.is_empty())
        .map(|(folder, extension)| (RelPath::from_trusted(folder), extension))
        .collect()
}

pub fn files(inputs: &Inputs, host: &dyn Host, kind: Kind) -> Vec<RelPath> {
    let mut paths = Vec::new();
    for (folder, extension) in folders(inputs, host, kind) {
        let below = inputs.files().entries_below(&folder).unwrap_or_default();
        paths.extend(
            below.into_iter().filter(|path| {
                path.as_str().ends_with(extension) && host.overlooks(path).is_none()
            }),
        );
    }
    paths
}

/// The folders and files of one kind that the host may load and that agentlay cannot read, each with the reason.
pub fn unread(inputs: &Inputs, host: &dyn Host, kind: Kind) -> Vec<(RelPath, String)> {
    let unlisted = |(folder, _): (RelPath, _)| {
        let finding = inputs.draft.files_below(&folder).err()?;
        Some((folder, finding.message))
    };
    let fault = |path: &RelPath| match inputs.draft.read(path) {
        Err(error @ (ReadError::Unreadable(_) | ReadError::TooLarge)) => {
            Some(format!("it {error}"))
        }
        Ok(Some(file)) if rejection(inputs, host, kind, path).is_none() => {
            let (owner, _, name) = place_of(&inputs.project.world.hosts, path)?;
            let unparsed = || {
                owner
                    .dialect()
                    .filter(|_| {
                        kind == Kind::Subagent && !path.name().eq_ignore_ascii_case("README.md")
                    })?
                    .read(kind, name, &file.bytes)
                    .err()
            };
            Some(Text::decode(&file.bytes).err().or_else(unparsed)?.cause)
        }
        _ => None,
    };
    let files = files(inputs, host, kind)
        .into_iter()
        .filter_map(|path| fault(&path).map(|cause| (path, cause)));
    folders(inputs, host, kind)
        .into_iter()
        .filter_map(unlisted)
        .chain(files)
        .collect()
}

fn item(inputs: &Inputs, host: &dyn Host, kind: Kind, path: RelPath) -> Option<Item> {
    let bytes = inputs.draft.get(&path)?.bytes;
    let (owner, _, name) = place_of(&inputs.project.world.hosts, &path)?;
    let (name, description) = match kind {
        Kind::Command => {
            let page =
                Some(Page::parse(&bytes)).filter(|page| !page.is_on("disable-model-invocation"))?;
            (
                name.replace('/', ":"),
                host.facts().cost.description_of(&page),
            )
        }
        _ => match owner.dialect()?.read(kind, name, &bytes).ok()? {
            Definition::Subagent(agent) if rejection(inputs, host, kind, &path).is_none() => {
                (agent.name, agent.description)
            }
            Definition::Rule(rule) => {
                let Trigger::Paths(globs) = &rule.trigger else {
                    return None;
                };
                let about = rule.description.as_deref().unwrap_or_default();
                (inputs.project.tree.show(&path), globs.join(",") + about)
            }
            _ => return None,
        },
    };
    Some(Item {
        kind,
        name,
        description,
        path,
    })
}

pub fn listed(inputs: &Inputs, host: &'static dyn Host, kind: Kind) -> Vec<Item> {
    let policy = std::cell::LazyCell::new(|| Policy::read(&inputs.draft, host, None));
    let mut seen = HashSet::new();
    let items = files(inputs, host, kind)
        .into_iter()
        .filter_map(|path| item(inputs, host, kind, path));
    items
        .filter(|item| kind != Kind::Subagent || !policy.switches_subagent_off(&item.name))
        .filter(|item| seen.insert(item.name.clone()))
        .collect()
}
