//! Creating an entry, in the folder and the dialect in which the user keeps the other entries of its kind.

use super::{edit_text, refusal};
use crate::catalog::presence::is_in_dotfiles;
use crate::catalog::servers::spelled_for_source;
use crate::catalog::skills::folder_of;
use crate::catalog::{Body, Entry};
use crate::disk::Order;
use crate::document::{Document, Splice};
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host, settings_of};
use crate::model::guard::Slot;
use crate::model::{Definition, Finding, Kind, Origin, RelPath, Root, SERVERS_PATH, Server};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::produce::entries::translate;
use crate::produce::servers::settings_path;
use crate::project::Inputs;
use crate::text::front_matter::{compose, scalar};
use serde_json::Value;
use std::cmp::Reverse;

/// A new entry for which no file has been chosen yet.
pub enum Draft {
    Skill {
        name: String,
        description: String,
        text: String,
    },
    File(Kind, Definition),
    Server(Server),
}

#[derive(Clone)]
enum Content {
    File(String),
    /// The key path of a server in its settings file, and the value to put there.
    Server([String; 2], Value),
}

#[derive(Clone)]
pub struct Placed {
    pub path: RelPath,
    /// The host that must be a source for the entry to be shared.
    host: Option<&'static dyn Host>,
    content: Content,
}

/// Returns the user's own entries of a kind that are shared with other hosts.
fn siblings<'e>(
    inputs: &'e Inputs,
    entries: &'e [Entry],
    kind: Kind,
) -> impl Iterator<Item = &'e Entry> + Clone {
    entries.iter().filter(move |entry| {
        entry.kind == kind
            && entry.origin == Origin::Project
            && !matches!(entry.body, Body::File)
            && !inputs.is_pinned(&entry.path)
    })
}

/// Ranks the hosts that could keep the entry: a source with such entries, any source, a chosen host, then the rest.
fn ranked_hosts(inputs: &Inputs, entries: &[Entry], kind: Kind) -> Vec<&'static dyn Host> {
    let mut hosts = inputs.project.world.hosts.clone();
    hosts.retain(|host| !host.facts().is_former);
    hosts.sort_by_cached_key(|host| {
        let count = siblings(inputs, entries, kind)
            .filter(|entry| {
                entry
                    .owner
                    .is_some_and(|owner| owner.facts().id == host.facts().id)
            })
            .count();
        Reverse((count, inputs.is_source(*host), inputs.is_chosen(*host)))
    });
    hosts
}

/// Whether a new entry may go into this file. A git-ignored file is not shared, so it suits only a
/// local or personal set-up.
fn is_usable(inputs: &Inputs, path: &RelPath) -> bool {
    !inputs.is_excluded(path)
        && !inputs.is_off_limits(path)
        && (inputs.root == Root::Home || inputs.config.local || !inputs.is_private(path))
}

/// Returns the folders that could keep a new skill, each with its host.
fn skill_folders(inputs: &Inputs, entries: &[Entry]) -> Vec<(RelPath, Option<&'static dyn Host>)> {
    let of_hosts = ranked_hosts(inputs, entries, Kind::Skill)
        .into_iter()
        .filter(|host| {
            inputs.is_source(*host) || inputs.is_chosen(*host) && inputs.shares_neutral_skills()
        });
    let own = of_hosts.flat_map(|host| {
        host.facts()
            .own_skill_folders()
            .map(move |folder| (folder, Some(host)))
    });
    let neutral = Some((BASELINE_SKILLS, None)).filter(|_| !inputs.shares_neutral_skills());
    let all = neutral.into_iter().chain(own);
    let mut folders =
        Vec::from_iter(all.map(|(folder, host)| (RelPath::from_trusted(folder), host)));
    folders.sort_by_cached_key(|(folder, host)| {
        let skills = siblings(inputs, entries, Kind::Skill)
            .filter(|skill| folder_of(&skill.path).parent() == *folder);
        // Another machine would take a copy in the dotfiles for the source, so the source itself belongs there.
        // A host's own folder also stays private if the user adds a second account.
        let is_its_only_folder = inputs.root == Root::Home
            && host.is_some_and(|host| {
                inputs.is_chosen(host) && host.facts().skill_copies().is_some()
            });
        Reverse((
            is_in_dotfiles(inputs, folder),
            skills.count(),
            is_its_only_folder,
        ))
    });
    folders
}

fn server_in(inputs: &Inputs, path: RelPath, server: &Server) -> Option<Placed> {
    let (host, settings) = settings_of(&inputs.project.world.hosts, &path)?;
    let (entry, lost) = spelled_for_source(host, settings, server).ok()?;
    let content = Content::Server(
        [settings.servers_key?.to_owned(), server.name.clone()],
        entry,
    );
    lost.is_empty().then_some(Placed {
        path,
        host: Some(host),
        content,
    })
}

impl Draft {
    /// Chooses the file for the entry, or returns `None` if no file that could hold the entry may be written.
    pub fn placed(&self, inputs: &Inputs, entries: &[Entry]) -> Option<Placed> {
        let candidates: Vec<Placed> = match self {
            Self::Skill {
                name,
                description,
                text,
            } => {
                let page = compose(
                    &[
                        format!("name: {}", scalar(name)),
                        format!("description: {}", scalar(description)),
                    ],
                    text,
                );
                let placed = |(folder, host): (RelPath, _)| Placed {
                    path: folder.child(name).child(SKILL_FILE),
                    host,
                    content: Content::File(page.clone()),
                };
                skill_folders(inputs, entries)
                    .into_iter()
                    .map(placed)
                    .collect()
            }
            Self::File(kind, definition) => {
                let placed = |host: &'static dyn Host| {
                    let (path, written) = translate(host, definition)?;
                    written.lost.is_empty().then_some(Placed {
                        path,
                        host: Some(host),
                        content: Content::File(written.text),
                    })
                };
                ranked_hosts(inputs, entries, *kind)
                    .into_iter()
                    .filter_map(placed)
                    .collect()
            }
            Self::Server(server) if inputs.root == Root::Home => Vec::from_iter(server_in(
                inputs,
                RelPath::from_trusted(SERVERS_PATH),
                server,
            )),
            Self::Server(server) => {
                let file_of = |host: &'static dyn Host| {
                    let mut own = siblings(inputs, entries, Kind::Mcp).filter(|entry| {
                        entry
                            .owner
                            .is_some_and(|owner| owner.facts().id == host.facts().id)
                    });
                    own.next()
                        .map(|entry| entry.path.clone())
                        .or_else(|| settings_path(inputs, host.facts().settings.as_ref()?))
                };
                let files = ranked_hosts(inputs, entries, Kind::Mcp)
                    .into_iter()
                    .filter_map(file_of);
                files
                    .filter_map(|path| server_in(inputs, path, server))
                    .collect()
            }
        };
        let is_in_use = |placed: &&Placed| {
            placed.host.is_none_or(|host| {
                inputs.is_source(host) || inputs.is_chosen(host) || host.facts().is_main
            })
        };
        candidates
            .iter()
            .filter(is_in_use)
            .find(|placed| is_usable(inputs, &placed.path))
            .cloned()
    }
}

impl Placed {
    pub(super) fn write(&self, engine: &mut Engine) -> Result<(), Finding> {
        let (path, inputs) = (&self.path, &mut engine.inputs);
        if let Some(host) = self.host.filter(|host| !inputs.is_source(*host)) {
            inputs.config.from.push(host.facts().id.to_owned());
            engine.plan.messages.push(format!("The entries that you keep for {} are now shared with the other hosts, so that host was added to `from` in the config.", host.facts().name));
        }
        engine.authored.push(path.clone());
        match &self.content {
            Content::File(_) if inputs.draft.node(path).is_some() || inputs.draft.is_link(path) => {
                Err(refusal(
                    path,
                    "this file already exists",
                    "choose another name",
                ))
            }
            Content::File(text) => engine
                .write(Rewrite::new(path, text, Order::Source, "new entry"))
                .map(drop),
            Content::Server([key, name], entry) => edit_text(engine, path, "new server", |text| {
                let mut document = Document::parse(path, text.to_owned())?;
                if document.data[key].get(name).is_some() {
                    return Err(crate::model::Problem::new(
                        1,
                        format!("this file already has a server \"{name}\""),
                        "choose another name",
                    ));
                }
                let results =
                    document.apply(&[(Slot::key(&[key, name]), Splice::SetEntry(entry.clone()))]);
                results
                    .into_iter()
                    .collect::<Result<(), _>>()
                    .map(|()| document.text)
            }),
        }
    }
}
