//! Subagents, commands and rules in each chosen host's format.

mod carry;
mod format;
mod places;

pub use format::translate;

use super::privacy::{leak, may_be_elsewhere, was_deleted};
use super::{Carry, Edit, OnEdit, Output, Ownership, Pair, Producer, Production, Rewrite, Wanted};
use crate::catalog::{Body, Entry, changed_entries, place_of};
use crate::disk::Order;
use crate::model::{Claim, Code, Edition, Finding, Owned, Part, RelPath, words};
use crate::project::{Files, Inputs};
use crate::text::{Text, normalized_text};
use places::{Names, Place};
use std::collections::BTreeMap;

pub struct Translations<'a> {
    /// The entries as they are on disk.
    pub entries: &'a [Entry],
}

fn output(inputs: &Inputs, entry: &Entry, path: &RelPath, text: &str) -> Result<Output, Finding> {
    let (source, hosts) = (&entry.path, &inputs.project.world.hosts);
    let conflict = text.contains("<<<").then(|| {
        inputs
            .files()
            .conflict_line(source, &inputs.draft.get(source)?.bytes)
    });
    if let Some(line) = conflict
        .flatten()
        .filter(|_| inputs.project.tree.git.is_unmerged(source))
    {
        return Err(Finding::merge_conflict(source, line));
    }
    let locked = match inputs.lock.files.get(path) {
        Some(Owned::Translation { of, adopted }) => Some((of, *adopted)),
        _ => None,
    };
    let taken = || {
        let message =
            format!("{path} is yours, so the translation of {source} is not written there");
        Finding::new(
            Code::TargetTaken,
            path,
            message,
            "delete it to get the translation, or add it to `exclude`",
        )
    };
    let actual = match inputs.draft.read(path) {
        Err(error) if error.may_hide_a_file() => return Err(error.finding(path)),
        Ok(None) if !inputs.draft.is_link(path) => None,
        Ok(Some(content)) if !inputs.draft.is_link(path) => {
            Some(Text::lf_of(&content.bytes).ok_or_else(taken)?)
        }
        _ => return Err(taken()),
    };
    let wanted = format::over(hosts, path, text, actual.as_deref());
    let is_hand_written = |actual: &String| {
        actual != text || place_of(hosts, path).is_some_and(|(host, ..)| inputs.is_source(host))
    };
    let adopted = locked.map_or(
        actual.as_ref().is_some_and(is_hand_written),
        |(_, adopted)| adopted,
    );
    if locked.is_none()
        && adopted
        && (actual.as_ref() != Some(&wanted) || inputs.lock.edition() == Edition::First)
    {
        return Err(taken());
    }
    let actual = actual.map(|actual| actual.as_bytes().into());
    Ok(Output {
        sources: [source]
            .into_iter()
            .chain(locked.map(|(of, _)| of).filter(|of| *of != source))
            .cloned()
            .collect(),
        ownership: if locked.is_some() {
            Ownership::Tracked
        } else {
            Ownership::NotOurs
        },
        claim: Claim::File(Owned::Translation {
            of: source.clone(),
            adopted,
        }),
        ..Output::new(
            inputs.target(path, Part::File),
            Wanted::text(&wanted),
            actual,
            OnEdit::CarryBack,
        )
    })
}

/// One note for an entry, however many hosts lose something.
fn losses_note(entry: &Entry, losses: BTreeMap<String, Vec<&str>>) -> Option<Finding> {
    let mut by_hosts: BTreeMap<Vec<&str>, Vec<String>> = BTreeMap::new();
    losses
        .into_iter()
        .for_each(|(lost, hosts)| by_hosts.entry(hosts).or_default().push(lost));
    let parts: Vec<String> = by_hosts
        .iter()
        .map(|(hosts, lost)| format!("to {}: {}", words::list(hosts), lost.join(", ")))
        .collect();
    let fix = "nothing, unless you need it there: then write that host's file by hand";
    (!parts.is_empty()).then(|| {
        Finding::new(
            Code::TranslationLossy,
            &entry.path,
            format!("not carried over {}", parts.join("; ")),
            fix,
        )
    })
}

/// A translation that the lock has and no entry gives.
fn unwanted(
    inputs: &Inputs,
    entries: &[Entry],
    path: &RelPath,
    source: &RelPath,
    adopted: bool,
) -> Result<Option<Output>, Finding> {
    let (hosts, target) = (&inputs.project.world.hosts, inputs.target(path, Part::File));
    let source_folder =
        place_of(hosts, source).and_then(|(host, kind, _)| host.facts().entry_folder(kind));
    let is_gone = inputs.draft.read(source) == Ok(None);
    let is_stranded = match inputs.draft.read(source) {
        Ok(None) => source_folder.is_some_and(|entries| {
            may_be_elsewhere(inputs, &RelPath::from_trusted(entries.folder), source)
        }),
        read => read.is_err_and(|error| error.may_hide_a_file()),
    };
    let is_broken = || {
        entries
            .iter()
            .any(|entry| source.inside(entry.path.as_str()).is_some() && entry.problem().is_some())
    };
    let host = place_of(hosts, path).map(|(host, ..)| host);
    let is_served = inputs.wants_core
        && (host.is_none()
            || inputs
                .chosen
                .iter()
                .any(|chosen| places::has_folder_of(*chosen, path)));
    if is_served && (is_stranded || is_broken()) {
        return match inputs.draft.read(source) {
            Err(error) if !is_broken() => Err(error.finding(source)),
            _ => Ok(Some(Output::new(
                target,
                Wanted::Unknown,
                None,
                OnEdit::Refuse,
            ))),
        };
    }
    let actual = match inputs.draft.read(path) {
        Err(error) if error.may_hide_a_file() => return Err(error.finding(path)),
        content => content.ok().flatten().map(|content| content.bytes),
    };
    // In a folder whose entries are shared, a file that stayed would bring its deleted source back.
    let would_return = is_served && is_gone && host.is_none_or(|host| inputs.is_source(host));
    let has_additions = actual
        .as_ref()
        .is_some_and(|bytes| format::has_additions(hosts, path, &normalized_text(bytes)));
    Ok(Some(match actual {
        Some(_) if is_stranded => {
            Output::released(target, Some("its source is not in this checkout"))
        }
        Some(_) if adopted && !(is_served && is_gone) => Output::released(target, None),
        _ => Output {
            sources: vec![source.clone()],
            ownership: if has_additions {
                Ownership::Pinned(Vec::new())
            } else {
                Ownership::Tracked
            },
            ..Output::new(
                target,
                Wanted::Absent,
                actual,
                if would_return {
                    OnEdit::CarryBack
                } else {
                    OnEdit::Refuse
                },
            )
        },
    }))
}

impl Producer for Translations<'_> {
    fn stale_code(&self) -> Code {
        Code::CopyStale
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let fresh = changed_entries(inputs);
        let entries = fresh.as_deref().unwrap_or(self.entries);
        let (mut production, mut wanted, names) =
            (Production::default(), BTreeMap::new(), Names::of(entries));
        // Where the lock was lost, an entry may have turned out to be the payload's.
        for entry in entries
            .iter()
            .filter(|entry| !matches!(inputs.lock.files.get(&entry.path), Some(Owned::Payload(_))))
        {
            let Body::Defined(definition) = &entry.body else {
                continue;
            };
            if let Some(first) = names.earlier_namesake(entry) {
                production.findings.extend(places::clash(first, entry));
                continue;
            }
            let mut losses: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for place in places::of(inputs, entry, definition) {
                let (path, is_locked) = (&place.path, inputs.lock.files.contains_key(&place.path));
                let first = wanted.get(path).filter(|_| place.is_written);
                if let Some(first) = first.filter(|first| **first != &entry.path) {
                    let message = format!(
                        "{} does not get this: {path} is the translation of {first}",
                        place.host
                    );
                    production.findings.push(Finding::new(
                        Code::NameClash,
                        &entry.path,
                        message,
                        "rename one of them",
                    ));
                    continue;
                }
                if place.is_written && first.is_none() {
                    let blocked = leak(inputs, &entry.path, path, is_locked)
                        .or_else(|| names.blocker(entry, &place));
                    wanted.extend(blocked.is_none().then(|| (path.clone(), &entry.path)));
                    let placed = blocked.map_or_else(
                        || output(inputs, entry, path, &place.translation.text).map(Some),
                        Err,
                    );
                    let is_placed = placed.is_ok();
                    // Two entries that are both shared have their one warning already.
                    let is_told = |finding: &Finding| {
                        matches!(finding.code, Code::TargetTaken | Code::Shadowed)
                            && names.is_shared_namesake(entry, &finding.path)
                    };
                    if !placed.as_ref().is_err_and(is_told) {
                        production.add(placed);
                    }
                    if !is_placed {
                        continue;
                    }
                }
                let Place {
                    host,
                    path,
                    translation,
                    is_written,
                    ..
                } = place;
                translation
                    .lost
                    .into_iter()
                    .filter(|_| is_written)
                    .for_each(|lost| losses.entry(lost).or_default().push(host));
                production
                    .findings
                    .extend((!translation.loosened.is_empty()).then(|| {
                        let message = format!(
                            "in {host}, \"{}\" is less restricted: it loses {}",
                            entry.name,
                            words::list(&translation.loosened)
                        );
                        Finding::new(
                            Code::RestrictionLost,
                            &entry.path,
                            message,
                            format!("if that is not acceptable, add \"{path}\" to `exclude`"),
                        )
                    }));
            }
            production.findings.extend(losses_note(entry, losses));
        }
        for (path, owned) in inputs
            .lock
            .files
            .iter()
            .filter(|(path, _)| !wanted.contains_key(*path))
        {
            if let Owned::Translation { of, adopted } = owned {
                production.add(unwanted(inputs, entries, path, of, *adopted));
            }
        }
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let path = &output.target.path;
        let why = format!(
            "translation of {}",
            output
                .sources
                .first()
                .map(RelPath::parent)
                .unwrap_or_default()
        );
        Ok(match edit {
            Edit::Put(text) => Some(Rewrite::new(
                path,
                inputs
                    .text(path)?
                    .unwrap_or_default()
                    .encode(&normalized_text(text)),
                Order::Derived,
                why,
            )),
            Edit::TakeOut => {
                // To move a source onto an equal translation looks the same as to delete it.
                let is_news = |source: &&RelPath| {
                    output.on_edit == OnEdit::CarryBack && was_deleted(inputs, source)
                };
                let way_back = "`agentlay undo` brings them back";
                let message = output.sources.first().filter(is_news).map(|source| {
                    format!("{source} was deleted, so its translations go too; {way_back}.")
                });
                Some(Rewrite {
                    message,
                    ..Rewrite::removal(path, why)
                })
            }
            _ => None,
        })
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let (hosts, path) = (&inputs.project.world.hosts, &output.target.path);
        let copy = files
            .read(path)
            .ok()
            .flatten()
            .and_then(|bytes| Text::lf_of(&bytes));
        let given = |edition| {
            let from = |source: &RelPath| {
                format::write(
                    hosts,
                    path,
                    &format::read(hosts, source, &files.read(source).ok()??)?,
                    edition,
                )
            };
            Some(format::over(
                hosts,
                path,
                &output.sources.iter().rev().find_map(from)?,
                copy.as_deref(),
            ))
        };
        Pair {
            expected: given(Edition::Current),
            as_released: given(Edition::First),
            copy,
        }
    }

    fn carry_back(&self, inputs: &Inputs, output: &Output, merged: &str) -> Result<Carry, Finding> {
        let (path, impossible) = (
            &output.target.path,
            Carry {
                is_impossible: true,
                ..Carry::default()
            },
        );
        let (Some(source), Wanted::Content(wanted)) = (output.sources.first(), &output.wanted)
        else {
            return Ok(impossible);
        };
        let old = inputs.text(source)?.unwrap_or_default();
        let new = carry::source_with_edit(
            &inputs.project.world.hosts,
            (source, &old.lf),
            path,
            &normalized_text(wanted),
            merged,
        );
        Ok(new
            .filter(|new| *new != old.lf)
            .map_or(impossible, |new| Carry {
                rewrites: vec![Rewrite::new(
                    source,
                    old.encode(&new),
                    Order::Source,
                    format!("edit carried back from {path}"),
                )],
                messages: vec![format!("The edit in {path} is carried back to {source}.")],
                ..Carry::default()
            }))
    }
}
