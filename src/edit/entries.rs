//! Making, renaming and removing one of the user's own entries. Only the source is edited, and the copies follow it.

mod limits;
mod new;
mod remove;
mod rename;

pub use limits::confirm_no_ban_is_escaped;
pub use new::{Draft as NewEntry, Placed};

use crate::catalog::presence::is_in_dotfiles;
use crate::catalog::{Body, Entry, place_of};
use crate::disk::Order;
use crate::hosts::slug;
use crate::model::pack::entry_id;
use crate::model::{
    CONFIG_PATH, Code, Finding, Kind, Origin, Part, Problem, Provenance, RelPath, Target, words,
};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::project::Inputs;

const MAX_NAME: usize = 64;

#[derive(Clone)]
pub enum EntryEdit {
    New(Box<Placed>),
    Remove {
        kind: Kind,
        name: String,
    },
    Rename {
        kind: Kind,
        old: String,
        new: String,
    },
}

/// Returns why the name is not valid in every host, or `None` if it is valid.
pub fn objection_to_name(kind: Kind, name: &str) -> Option<String> {
    let is_plain = |part: &str| {
        part.split('-').all(|word| {
            !word.is_empty()
                && word
                    .bytes()
                    .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        })
    };
    let (is_valid, rule) = match kind {
        Kind::Mcp => (
            name.starts_with(char::is_alphanumeric)
                && words::is_alphanumeric_or(name, "-_")
                && !name.contains("__"),
            "letters, digits, `-` and `_`",
        ),
        Kind::Command | Kind::Rule => (
            name.split('/').all(is_plain),
            "lower-case letters and digits, with single hyphens between words and `/` after a folder",
        ),
        _ => (
            is_plain(name),
            "lower-case letters and digits, with single hyphens between words",
        ),
    };
    (!is_valid || name.len() > MAX_NAME).then(|| {
        format!(
            "\"{name}\" cannot name a {}: use at most {MAX_NAME} {rule}",
            kind.noun()
        )
    })
}

/// Finds an existing entry that a host would confuse with a new entry of this kind and name.
pub fn namesake<'e>(entries: &'e [Entry], kind: Kind, name: &str) -> Option<&'e Entry> {
    // Skills and commands share a namespace, because a user starts both with a slash.
    let is_called = |kind: Kind| matches!(kind, Kind::Skill | Kind::Command);
    entries.iter().find(|entry| {
        (entry.kind == kind || is_called(entry.kind) && is_called(kind))
            && slug(&entry.name) == slug(name)
    })
}

/// Finds the user's own definitions of an entry. If some are shared with other hosts, returns only those.
pub fn own<'e>(inputs: &Inputs, entries: &'e [Entry], kind: Kind, name: &str) -> Vec<&'e Entry> {
    let is_pinned = |entry: &Entry| {
        let part = if kind == Kind::Mcp {
            Part::Server(entry.name.clone())
        } else {
            Part::File
        };
        inputs
            .ledger
            .pins
            .files
            .contains_key(&Target::new(&entry.path, part))
    };
    let mut named = Vec::from_iter(entries.iter().filter(|entry| {
        entry.kind == kind
            && entry.name == name
            && entry.origin == Origin::Project
            && !is_pinned(entry)
    }));
    let is_shared = |entry: &&Entry| entry.owner.is_none_or(|owner| inputs.is_source(owner));
    if named.iter().any(is_shared) {
        named.retain(is_shared);
    }
    named
}

fn refusal(
    path: impl std::fmt::Display,
    cause: impl std::fmt::Display,
    fix: impl Into<String>,
) -> Finding {
    Finding::new(
        Code::FileRefused,
        path,
        format!("{cause}, so nothing is written"),
        fix,
    )
}

/// Returns the sources of an entry, or a refusal if they cannot be edited as one entry.
fn sources<'e>(
    inputs: &Inputs,
    entries: &'e [Entry],
    kind: Kind,
    name: &str,
) -> Result<Vec<&'e Entry>, Finding> {
    let (found, id) = (own(inputs, entries, kind, name), entry_id(kind, name));
    let says = |entry: &Entry| match &entry.body {
        Body::Defined(definition) => Some(definition.text().split_whitespace().collect::<String>()),
        Body::Server { server, .. } => Some(server.strings().join("\0")),
        _ => None,
    };
    let first = found.first().ok_or_else(|| {
        refusal(
            CONFIG_PATH,
            format!("{id} no longer exists once the copies are brought in step"),
            "agentlay sync",
        )
    })?;
    if let Some(other) = found
        .iter()
        .skip(1)
        .find(|other| says(other).is_none() || says(other) != says(first))
    {
        return Err(refusal(
            &other.path,
            format!(
                "{} and {} are different entries that are both called {id}",
                first.path, other.path
            ),
            "rename or delete one of them by hand",
        ));
    }
    for Entry { path, .. } in found.iter().filter(|_| kind != Kind::Mcp) {
        if inputs.draft.is_link(path) || kind == Kind::Skill && inputs.draft.is_link(&path.parent())
        {
            return Err(refusal(
                path,
                format!("{id} is a link, and its target may be used by something else too"),
                "rename or delete the link by hand, then run `agentlay sync`",
            ));
        }
        if kind != Kind::Skill && place_of(&inputs.project.world.hosts, path).is_none() {
            return Err(refusal(
                path,
                format!("{id} is defined inside this settings file"),
                "rename or delete the entry in that file by hand",
            ));
        }
    }
    Ok(found)
}

/// Edits a settings file or the config as text, in the encoding in which it is saved.
fn edit_text(
    engine: &mut Engine,
    path: &RelPath,
    why: &str,
    edit: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<(), Finding> {
    let old = engine.inputs.text(path)?.unwrap_or_default();
    let new = edit(&old.lf).map_err(|problem| problem.in_file(Code::FileRefused, path))?;
    let order = if path.as_str() == CONFIG_PATH {
        Order::Record
    } else {
        Order::Source
    };
    engine
        .write(Rewrite::new(path, old.encode(&new), order, why).of_settings())
        .map(drop)
}

impl EntryEdit {
    /// Makes the edit. Every copy must already be in step, so that the source holds every edit that was made in a copy.
    pub fn apply(&self, engine: &mut Engine) -> Result<(), Finding> {
        match self {
            Self::New(placed) => placed.write(engine),
            Self::Remove { kind, name } => remove::run(engine, *kind, name),
            Self::Rename { kind, old, new } => rename::run(engine, *kind, old, new),
        }
    }

    /// Returns the personal servers file if this edit adds a server to it. That file may take secrets that the user
    /// typed on the command line.
    pub fn typed_into(&self) -> Option<&RelPath> {
        match self {
            Self::New(placed) => {
                Some(&placed.path).filter(|path| path.as_str() == crate::model::SERVERS_PATH)
            }
            _ => None,
        }
    }
}

/// Returns the paths of the translations that were made from a source.
fn translations_of(inputs: &Inputs, source: &RelPath) -> Vec<RelPath> {
    let made = inputs.ledger.iter().filter(|(_, receipt)| matches!(&receipt.provenance, Provenance::Translation { of, .. } if of == source));
    made.map(|(target, _)| target.path.clone()).collect()
}

/// Whether the entry's table in the config may also serve other machines. That is so if the personal config is in a
/// dotfiles repository and the entry's source is not, since each machine then has an entry of its own.
fn has_a_table_for_other_machines(inputs: &Inputs, sources: &[&Entry]) -> bool {
    let is_shared = |path: &RelPath| {
        is_in_dotfiles(inputs, path) && !inputs.project.tree.is_ignored_by_dotfiles(path)
    };
    is_in_dotfiles(inputs, &RelPath::from_trusted(CONFIG_PATH))
        && !sources.iter().all(|entry| is_shared(&entry.path))
}
