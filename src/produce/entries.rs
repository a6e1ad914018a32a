//! Translating subagents, commands and rules into each chosen host's format.

mod carry;
mod context;
mod format;
mod links;
pub mod model;
mod places;
pub mod verbatim;

pub use format::{has_additions, read_copy, translate};

use super::{Carry, IfOccupied, Loss, OnEdit, Output, Pair, Producer, Production, Rewrite, Wanted};
use crate::catalog::{Body, Entry, place_of};
use crate::disk::Order;
use crate::hosts::{BASELINE_SKILLS, Hosts, custom};
use crate::model::Trigger;
use crate::model::{Code, Definition, Finding, Kind, Provenance, RelPath, Target, words};
use crate::project::{Files, Inputs, Revision};
use crate::text::{Text, normalized_text};
use places::{Names, Place};
use std::borrow::Cow;
use std::collections::HashMap;

/// How many of the latest versions of a host file are searched for a folder that it used to name.
const MAX_HOST_VERSIONS: usize = 20;

pub struct Translations;

fn output(inputs: &Inputs, entry: &Entry, path: &RelPath, text: &str) -> Result<Output, Finding> {
    let source = &entry.path;
    let hosts = &inputs.project.world.hosts;
    if text.contains("<<<")
        && let Some(content) = inputs.draft.get(source)
        && let Some(line) = inputs.files().conflict_line(source, &content.bytes)
        && inputs.project.tree.git.is_unmerged(source)
    {
        return Err(Finding::merge_conflict(source, line));
    }
    if verbatim::is_copy(hosts, source, path) {
        let provenance = Provenance::Translation {
            of: source.clone(),
            sets_model: false,
        };
        return Ok(Output {
            if_occupied: IfOccupied::Claim,
            ..Output::made_from(
                provenance,
                Target::file(path),
                Wanted::text(text),
                OnEdit::CarryBack,
            )
        });
    }
    let text = &*links::moved(inputs, hosts, source, path, text);
    // Fields that somebody added to the translation are kept, so the wanted text depends on the current file.
    let now = inputs
        .draft
        .get(path)
        .and_then(|file| Text::lf_of(&file.bytes));
    // A model that somebody typed into the translation takes precedence over the config's `models` table.
    let was_set = inputs.sets_model(path);
    let is_free = |model: &String| {
        was_set
            || now
                .as_ref()
                .and_then(|now| model::stated(path, now))
                .is_none_or(|own| own == *model)
    };
    let model = model::for_translation(inputs, inputs.files(), source, path).filter(is_free);
    let text = &*model::added(path, text, model.as_deref());
    let wanted = format::over(
        hosts,
        path,
        text,
        now.as_deref(),
        was_set || model.is_some(),
    );
    let looks_generated = now.as_deref() == Some(text)
        && place_of(hosts, path).is_none_or(|(host, ..)| !inputs.is_source(host));
    let provenance = Provenance::Translation {
        of: source.clone(),
        sets_model: model.is_some(),
    };
    Ok(Output {
        may_be_deleted: entry.origin == crate::model::Origin::Payload,
        if_occupied: if looks_generated {
            IfOccupied::Claim
        } else {
            IfOccupied::Adopt
        },
        ..Output::made_from(
            provenance,
            Target::file(path),
            Wanted::text(&wanted),
            OnEdit::CarryBack,
        )
    })
}

fn is_verbatim(inputs: &Inputs, output: &Output) -> bool {
    let (hosts, source) = (&inputs.project.world.hosts, output.sources.first());
    source.is_some_and(|source| verbatim::is_copy(hosts, source, &output.target.path))
}

fn has_the_same_model(path: &RelPath, one: &str, other: &str) -> bool {
    model::stated(path, one) == model::stated(path, other)
}

fn restriction_lost(inputs: &Inputs, entry: &Entry, place: &Place) -> Option<Finding> {
    let loosened = &place.translation.loosened;
    if loosened.is_empty()
        || entry.origin == crate::model::Origin::Payload
        || inputs
            .config
            .accepts_weaker(entry.kind, &entry.name, place.id)
    {
        return None;
    }
    let told = if place.is_written {
        ", and only its prompt states the limit"
    } else {
        ""
    };
    let message = format!(
        "in {}, \"{}\" is less restricted: it loses {}{told}",
        place.host,
        entry.name,
        words::list(loosened)
    );
    let fix = match place.falls_back {
        true => format!(
            "if that is not acceptable, move it out of {}, which {} reads itself",
            entry.path.parent(),
            place.host
        ),
        false => format!(
            "if that is not acceptable, add \"{}\" to `exclude`",
            place.path
        ),
    };
    Some(Finding::new(
        Code::RestrictionLost,
        &entry.path,
        message,
        fix,
    ))
}

/// Collects the translations of all entries.
struct Collector<'a> {
    inputs: &'a Inputs<'a>,
    names: Names<'a>,
    /// The translations collected so far, each with its source and its index among the outputs.
    wanted: HashMap<RelPath, (&'a RelPath, usize)>,
    production: Production,
}

impl<'a> Collector<'a> {
    fn add_entry(&mut self, entry: &'a Entry, definition: &Definition) {
        let renamed;
        let definition = match self.names.earlier_namesake(entry) {
            None => definition,
            Some(first) => {
                let Some(clash) = places::clash(first, entry) else {
                    return;
                };
                self.production.findings.push(clash);
                let Some(rule) = places::under_a_second_name(entry) else {
                    return;
                };
                renamed = Definition::Rule(rule);
                &renamed
            }
        };
        for place in self
            .names
            .places_beside_namesakes(self.inputs, entry, definition)
        {
            let warning = restriction_lost(self.inputs, entry, &place);
            if !place.is_written {
                self.production.findings.extend(warning);
                continue;
            }
            match self.index_of(entry, &place) {
                Ok(index) => self.production.outputs[index].notes.extend(warning),
                Err(finding) => {
                    self.production.findings.extend(finding);
                    continue;
                }
            }
            let losses = place.translation.lost.into_iter().map(|what| Loss {
                target: Target::file(&place.path),
                source: entry.path.clone(),
                host: place.host,
                what,
            });
            self.production.losses.extend(losses);
        }
    }

    /// Finds or adds the output for a place. Several hosts can read one file.
    fn index_of(&mut self, entry: &'a Entry, place: &Place) -> Result<usize, Option<Finding>> {
        let path = &place.path;
        match self.wanted.get(path) {
            Some((first, index)) if **first == entry.path => return Ok(*index),
            Some((first, _)) => {
                let message = format!(
                    "{} does not get this entry, because {path} is the translation of {first}",
                    place.host
                );
                return Err(Some(Finding::new(
                    Code::NameClash,
                    &entry.path,
                    message,
                    "rename one of them",
                )));
            }
            None => {}
        }
        // If both entries are shared, their name clash has been reported already.
        if let Some(blocker) = self.names.blocker(self.inputs, entry, place) {
            return Err(Some(blocker).filter(|it| !self.names.is_shared_namesake(entry, &it.path)));
        }
        let mut output = output(self.inputs, entry, path, &place.translation.text)?;
        output.is_withdrawn = place.is_withdrawn;
        output.is_contested = self.names.is_shared_namesake(entry, path.as_str());
        let index = self.production.outputs.len();
        self.production.outputs.push(output);
        self.wanted.insert(path.clone(), (&entry.path, index));
        Ok(index)
    }
}

/// Returns the folders into which translations are written.
fn served(inputs: &Inputs) -> impl Iterator<Item = RelPath> {
    let of_hosts = inputs
        .chosen
        .iter()
        .map(|host| host.facts())
        .flat_map(|facts| {
            let entries = Kind::ALL
                .into_iter()
                .filter_map(|kind| facts.entry_folder(kind));
            entries
                .map(|entries| entries.folder)
                .chain(facts.skill_copies())
        });
    let neutral = inputs.wants_core.then_some(BASELINE_SKILLS);
    of_hosts.chain(neutral).map(RelPath::from_trusted)
}

/// Returns the hosts under which a translation was written. If a team's host file no longer names the translation's
/// folder, this is the newest committed version that does.
fn hosts_that_wrote<'i>(inputs: &'i Inputs, path: &RelPath) -> Cow<'i, Hosts> {
    let now = &inputs.project.world.hosts;
    let mut owners = now.iter().map(|host| host.facts());
    let owner = owners.find(|facts| facts.has_custom_folder_with(path));
    let Some(owner) = owner.filter(|_| place_of(now, path).is_none()) else {
        return now.into();
    };
    let git = &inputs.project.tree.git;
    git.recent_changes(&custom::file_of(owner.id), MAX_HOST_VERSIONS)
        .iter()
        .map(|commit| inputs.hosts_in(inputs.files_at(Revision::Commit(commit))))
        .find(|then| place_of(then, path).is_some())
        .unwrap_or(now.into())
}

impl Producer for Translations {
    fn stale_code(&self) -> Code {
        Code::CopyStale
    }

    fn makes(&self, provenance: &Provenance) -> bool {
        matches!(provenance, Provenance::Translation { .. })
    }

    fn produce(&self, inputs: &Inputs, entries: &[Entry]) -> Result<Production, Finding> {
        let mut collector = Collector {
            inputs,
            names: Names::of(entries),
            wanted: HashMap::new(),
            production: Production::default(),
        };
        for entry in entries {
            match &entry.body {
                Body::Defined(Definition::Rule(rule)) if rule.trigger == Trigger::Review => {
                    let message =
                        "this rule applies only to its host's code review, so it is not shared";
                    collector.production.findings.push(
                        Finding::new(
                            Code::NotShared,
                            &entry.path,
                            message,
                            "to share the rule, remove its `excludeAgent`",
                        )
                        .quiet(),
                    );
                }
                Body::Defined(_) if context::has_unknown_rules(inputs, entries, entry) => {
                    _ = collector.production.unknown.insert(entry.path.clone())
                }
                Body::Defined(definition) => {
                    let bound = context::with_project_rules(inputs, entries, definition);
                    collector.add_entry(entry, bound.as_ref().unwrap_or(definition));
                }
                Body::Broken(_) | Body::Unreadable(_) => {
                    _ = collector.production.unknown.insert(entry.path.clone())
                }
                Body::SwitchedOff => _ = collector.production.banned.insert(entry.path.clone()),
                _ => {}
            }
        }
        collector.production.served.extend(served(inputs));
        Ok(collector.production)
    }

    fn taken(&self, _inputs: &Inputs, output: &Output) -> Option<Finding> {
        let path = &output.target.path;
        let source = output.sources.first().filter(|_| !output.is_contested)?;
        let message =
            format!("{path} is your own file, so the translation of {source} is not written there");
        let fix = "delete it to get the translation, or add it to `exclude`";
        Some(Finding::new(Code::TargetTaken, path, message, fix))
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let hosts = &*inputs.hosts_in(files);
        let path = &output.target.path;
        let copy = files
            .read(path)
            .ok()
            .flatten()
            .and_then(|bytes| Text::lf_of(&bytes));
        let expected = output.sources.iter().rev().find_map(|source| {
            if verbatim::is_copy(hosts, source, path) {
                return Text::lf_of(&files.read(source).ok()??);
            }
            let alone = format::read(hosts, source, &files.read(source).ok()??)?;
            let is_ours = |_: &String| {
                inputs.sets_model(path)
                    || copy
                        .as_ref()
                        .and_then(|copy| model::stated(path, copy))
                        .is_none()
            };
            let model = model::for_translation(inputs, files, source, path).filter(is_ours);
            let text_of = |definition: &Definition| {
                let written = format::write(hosts, path, definition)?;
                let text = model::added(
                    path,
                    &links::moved(inputs, hosts, source, path, &written),
                    model.as_deref(),
                );
                Some(format::over(
                    hosts,
                    path,
                    &text,
                    copy.as_deref(),
                    inputs.sets_model(path) || model.is_some(),
                ))
            };
            // The settings that restrict the entry today may not have existed at that revision, so the entry is first
            // tried without them.
            let unbound = text_of(&alone)?;
            if copy.as_ref() == Some(&unbound) {
                Some(unbound)
            } else {
                text_of(&context::complete(inputs, source, alone))
            }
        });
        Pair { copy, expected }
    }

    fn reads_back(&self, inputs: &Inputs, output: &Output, copy: &str) -> bool {
        let hosts = &inputs.project.world.hosts;
        let path = &output.target.path;
        let read = format::read_copy(hosts, path, copy.as_bytes());
        let Some((read, _)) = read.filter(|_| !is_verbatim(inputs, output)) else {
            return false;
        };
        let wanted = match &output.wanted {
            Wanted::Content(bytes)
                if inputs.sets_model(path)
                    && !has_the_same_model(path, &normalized_text(bytes), copy) =>
            {
                return false;
            }
            Wanted::Content(bytes) => {
                format::read_copy(hosts, path, bytes).map(|(wanted, _)| wanted)
            }
            _ => None,
        };
        let source = || {
            let source = output.sources.first()?;
            format::read(hosts, source, &inputs.draft.get(source)?.bytes)
        };
        wanted.as_ref() == Some(&read) || source().as_ref() == Some(&read)
    }

    fn has_additions(&self, inputs: &Inputs, output: &Output, copy: &str) -> bool {
        let path = &output.target.path;
        let hosts = hosts_that_wrote(inputs, path);
        !is_verbatim(inputs, output)
            && format::has_additions(&hosts, path, copy, inputs.sets_model(path))
    }

    fn carry_back(
        &self,
        inputs: &Inputs,
        output: &Output,
        merged: &str,
    ) -> Result<Option<Carry>, Finding> {
        let path = &output.target.path;
        let (Some(source), Wanted::Content(wanted)) = (output.sources.first(), &output.wanted)
        else {
            return Ok(None);
        };
        // A translation's model comes from the config, so an edit of it cannot be carried back to the source.
        let is_verbatim = is_verbatim(inputs, output);
        if !is_verbatim && !has_the_same_model(path, &normalized_text(wanted), merged) {
            return Ok(None);
        }
        let old = inputs.text(source)?.unwrap_or_default();
        let new = match is_verbatim {
            true => Some(merged.to_owned()),
            false => carry::source_with_edit(
                inputs,
                (source, &old.lf),
                path,
                &normalized_text(wanted),
                merged,
            ),
        };
        let Some(new) = new.filter(|new| *new != old.lf) else {
            return Ok(None);
        };
        let is_restricted = |text: &[u8]| {
            let read = format::read_copy(&inputs.project.world.hosts, path, text);
            matches!(read, Some((Definition::Subagent(agent), _)) if agent.is_restricted())
        };
        // An agent that writes the whole file anew easily leaves the limits out.
        let lifts_every_limit = is_restricted(wanted) && !is_restricted(merged.as_bytes());
        let why = format!("edit carried back from {path}");
        Ok(Some(Carry {
            drastic: lifts_every_limit.then(|| format!("lift the limits on the tools of {source}")),
            rewrites: vec![Rewrite::new(source, old.encode(&new), Order::Source, why)],
            messages: vec![format!("The edit in {path} is carried back to {source}.")],
            ..Carry::default()
        }))
    }
}
