//! Subagents and commands in each chosen host's format.

use super::registry::{Body, Entry};
use super::{may_be_elsewhere, unmerged, would_leak};
use crate::disk::Order;
use crate::hosts::{Host, Translation};
use crate::model::{Code, Finding, Kind, Owned, RelPath, words};
use crate::patch::conflict;
use crate::patch::front_matter::Page;
use crate::patch::merge::{Collision, Side};
use crate::plan::past::{History, Pair, Snapshot, Trail, comparable};
use crate::plan::{Goal, Planner};
use std::collections::{BTreeMap, BTreeSet};

/// The entry in a host's format, and where it goes.
pub fn translate(host: &dyn Host, body: &Body) -> Option<(RelPath, Translation)> {
    let (kind, translation) = match body {
        _ if host.facts().reads_catalog => return None,
        Body::Subagent(agent) => (Kind::Subagent, host.write_subagent(agent)?),
        Body::Command(command) => (Kind::Command, host.write_command(command)?),
        _ => return None,
    };
    Some((RelPath::known(host.facts().shelf(kind)?.folder).child(&translation.file), translation))
}

pub fn sync(planner: &mut Planner, entries: &[Entry]) -> Result<(), Finding> {
    let mut wanted = BTreeSet::new();
    // Where the lock was lost, an entry may have turned out to be the payload's.
    let is_payload = |entry: &&Entry| matches!(planner.lock.files.get(&entry.path), Some(Owned::Payload(_)));
    for entry in entries.iter().filter(|entry| !is_payload(entry)).collect::<Vec<_>>() {
        let mut losses: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for host in planner.chosen.clone() {
            let Some((path, translation)) = translate(host, &entry.body) else { continue };
            let is_locked = matches!(planner.lock.files.get(&path), Some(Owned::Translation { .. }));
            if planner.is_excluded(&path) || would_leak(planner, &entry.path, &path, is_locked) {
                continue;
            }
            let is_theirs = |other: &&Entry| {
                (other.kind, &other.name) == (entry.kind, &entry.name)
                    && other.path != path
                    && other.owner.is_some_and(|owner| owner.facts().id == host.facts().id)
            };
            if let Some(theirs) = entries.iter().find(is_theirs) {
                let message =
                    format!("your {} here takes the place of the translation of {}", entry.kind.name(), entry.path);
                planner.report(Finding::new(Code::Shadowed, &theirs.path, message, "delete it to get the translation"));
            } else if !wanted.insert(path.clone()) {
                let message = format!(
                    "another {} has the name \"{}\", so this one is not translated",
                    entry.kind.name(),
                    entry.name
                );
                planner.report(Finding::new(Code::NameClash, &entry.path, message, "rename one of them"));
            } else if place(planner, entry, &path, &translation.text, is_locked)? {
                let name = host.facts().name;
                translation.lost.into_iter().for_each(|lost| losses.entry(lost).or_default().push(name));
                if !translation.loosened.is_empty() {
                    let message = format!(
                        "in {name}, \"{}\" is less restricted: it loses {}",
                        entry.name,
                        words::list(&translation.loosened)
                    );
                    planner.report(Finding::new(
                        Code::RestrictionLost,
                        &entry.path,
                        message,
                        format!("if that is not acceptable, add \"{path}\" to `exclude`"),
                    ));
                }
            }
        }
        report_losses(planner, entry, losses);
    }
    let locked = planner.lock.files.iter().filter_map(|(path, owned)| match owned {
        Owned::Translation { of } if !wanted.contains(path) => Some((path.clone(), of.clone())),
        _ => None,
    });
    locked.collect::<Vec<_>>().iter().try_for_each(|(path, of)| retire(planner, entries, path, of))
}

/// One note for an entry, however many hosts lose something.
fn report_losses(planner: &mut Planner, entry: &Entry, losses: BTreeMap<String, Vec<&str>>) {
    let mut by_hosts: BTreeMap<Vec<&str>, Vec<String>> = BTreeMap::new();
    losses.into_iter().for_each(|(lost, hosts)| by_hosts.entry(hosts).or_default().push(lost));
    let parts: Vec<String> =
        by_hosts.iter().map(|(hosts, lost)| format!("to {}: {}", words::list(hosts), lost.join(", "))).collect();
    if !parts.is_empty() {
        let message = format!("not carried over {}", parts.join("; "));
        planner.report(Finding::new(
            Code::TranslationLossy,
            &entry.path,
            message,
            "nothing, unless you need it there: then write that host's file by hand",
        ));
    }
}

/// Whether the file is what agentlay made of `source`, now or at some time.
fn history(planner: &Planner, source: &RelPath, path: &RelPath, current: &str) -> History {
    let hosts = &planner.project.world.hosts;
    let expected_in = |snapshot: Snapshot| {
        let page = Page::parse(&snapshot.get(source)?);
        let body = hosts.iter().find_map(|host| {
            let name_in = |kind| source.inside(host.facts().shelf(kind)?.folder);
            match (host.catalog_reader()?, name_in(Kind::Command)) {
                (reader, Some(file)) => reader.command(file.rsplit_once('.')?.0, &page).ok().map(Body::Command),
                (reader, None) => name_in(Kind::Subagent).and(reader.subagent(&page).ok().map(Body::Subagent)),
            }
        })?;
        hosts
            .iter()
            .filter_map(|host| translate(*host, &body))
            .find(|(target, _)| target == path)
            .map(|(_, translation)| translation.text)
    };
    let pair_in =
        |snapshot: Snapshot| Some(Pair { copy: comparable(&snapshot.get(path)?), expected: expected_in(snapshot) });
    let trail =
        Trail { key: path.to_string(), copy: current, file: path, sources: vec![source.clone()], pair_in: &pair_in };
    planner.past.history(&planner.draft, &trail)
}

/// Returns whether the file at `path` is, or will be, this translation.
fn place(planner: &mut Planner, entry: &Entry, path: &RelPath, text: &str, is_locked: bool) -> Result<bool, Finding> {
    let source = &entry.path;
    if let Some(conflict) = conflict::first_line(text).and_then(|_| unmerged(planner, source)) {
        return Err(conflict);
    }
    let file = planner.text(path).ok().filter(|_| !planner.draft.is_link(path));
    let current = file.as_ref().and_then(Option::as_ref).map(|file| file.lf.as_str());
    if file.is_none() || !is_locked && current.is_some_and(|current| current != text) {
        let message = format!("{path} is yours, so the translation of {source} is not written there");
        planner.report(Finding::new(
            Code::TargetTaken,
            path,
            message,
            "delete it to get the translation, or add it to `exclude`",
        ));
        return Ok(false);
    }
    if let Some(current) = current.filter(|current| *current != text && planner.prefer != Some(Side::Source)) {
        let of = match planner.lock.files.get(path) {
            Some(Owned::Translation { of }) => of,
            _ => source,
        };
        let history = history(planner, of, path, current);
        if history != History::Unedited {
            if planner.prefer == Some(Side::Copy) {
                planner.lock.files.remove(path);
                planner.keep(path, "it is no longer translated");
                return Ok(false);
            }
            if history == History::Unknown && planner.goal == Goal::Check {
                planner.drift(Code::CopyStale, path, format!("{path} does not match {source}"));
                return Ok(false);
            }
            let collision = Collision::between(text, current);
            let message = format!(
                "{path} {}, and an edit cannot be carried back to {source}{}",
                history.claim(),
                collision.show("the translation", path.as_str())
            );
            let fix = format!(
                "make the edit in {source} and run `agentlay sync --prefer source`, or keep this file as yours with `agentlay sync --prefer copy`"
            );
            planner.report(Finding::new(Code::CopyConflict, path, message, fix).at(collision.line + 1));
            return Ok(false);
        }
    }
    if current != Some(text) {
        let bytes = file.clone().flatten().unwrap_or_default().encode(text);
        planner.draft.write(path, bytes, Order::Derived, format!("translation of {}", source.parent()))?;
        planner.drift(Code::CopyStale, path, format!("{path} does not match {source}"));
    }
    if current != Some(text) || !is_locked {
        planner.remember(path, text);
    }
    planner.lock.files.insert(path.clone(), Owned::Translation { of: source.clone() });
    Ok(true)
}

fn retire(planner: &mut Planner, entries: &[Entry], path: &RelPath, source: &RelPath) -> Result<(), Finding> {
    let shelf_of = |host: &&dyn Host, path: &RelPath| {
        [Kind::Subagent, Kind::Command]
            .iter()
            .filter_map(|kind| host.facts().shelf(*kind))
            .map(|shelf| shelf.folder)
            .find(|folder| path.inside(folder).is_some())
    };
    let source_folder = planner.project.world.hosts.iter().find_map(|host| shelf_of(host, source)).map(RelPath::known);
    let is_stranded =
        !planner.draft.is_file(source) && source_folder.is_some_and(|folder| may_be_elsewhere(planner, &folder));
    let is_broken = entries.iter().any(|entry| entry.path == *source && entry.problem().is_some());
    if (is_stranded || is_broken)
        && planner.goal != Goal::Uninstall
        && planner.chosen.iter().any(|host| shelf_of(host, path).is_some())
    {
        return Ok(());
    }
    planner.lock.files.remove(path);
    match planner.draft.get(path).map(|content| comparable(&content.bytes)) {
        Some(_) if is_stranded => planner.keep(path, "its source is not in this checkout"),
        Some(current) if history(planner, source, path, &current) == History::Unedited => {
            planner.draft.remove(path, format!("translation of {}", source.parent()))?;
            planner.drift(
                Code::CopyStale,
                path,
                format!("{path} is a translation of {source} that is no longer wanted"),
            );
        }
        Some(_) => planner.keep(path, "it was edited"),
        None => {}
    }
    Ok(())
}
