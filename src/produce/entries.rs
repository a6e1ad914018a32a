//! Subagents and commands in each chosen host's format.

use super::privacy::{leak, may_be_elsewhere};
use super::{Edit, OnEdit, Output, Ownership, Pair, Producer, Production, Rewrite, Wanted};
use crate::catalog::{Body, Entry};
use crate::disk::Order;
use crate::hosts::{Host, Translation, adapt};
use crate::model::{Claim, Code, Edition, Finding, Kind, Owned, Part, RelPath, words};
use crate::patch::front_matter::Page;
use crate::patch::text::{Text, normalized_text};
use crate::project::{Files, Inputs};
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct Translations<'a> {
    pub entries: &'a [Entry],
}

/// The entry in a host's format, and where it goes.
pub fn translate(host: &dyn Host, body: &Body, edition: Edition) -> Option<(RelPath, Translation)> {
    let (kind, translation) = match body {
        _ if host.facts().reads_catalog => return None,
        Body::Subagent(agent) if edition == Edition::First => {
            (Kind::Subagent, host.write_subagent(agent)?)
        }
        Body::Command(command) if edition == Edition::First => {
            (Kind::Command, host.write_command(command)?)
        }
        Body::Subagent(agent) => (Kind::Subagent, adapt::subagent(host, agent)?),
        Body::Command(command) => (Kind::Command, adapt::command(host, command)?),
        _ => return None,
    };
    Some((
        RelPath::from_trusted(host.facts().entry_folder(kind)?.folder).child(&translation.file),
        translation,
    ))
}

/// The host's folder of subagents or commands that holds `path`.
fn folder_of(host: &dyn Host, path: &RelPath) -> Option<RelPath> {
    let folders = [Kind::Subagent, Kind::Command]
        .into_iter()
        .filter_map(|kind| host.facts().entry_folder(kind));
    folders
        .map(|entries| entries.folder)
        .find(|folder| path.inside(folder).is_some())
        .map(RelPath::from_trusted)
}

/// Whether a link makes the host read the source's own folder, so that it needs no translation there.
fn reads_the_source(inputs: &Inputs, host: &dyn Host, entry: &Entry, path: &RelPath) -> bool {
    let real = |host, path| inputs.draft.resolve(&folder_of(host, path)?).ok();
    let folder = real(host, path);
    folder.is_some() && folder == entry.owner.and_then(|owner| real(owner, &entry.path))
        || inputs.draft.resolve(path) == inputs.draft.resolve(&entry.path)
}

fn place(inputs: &Inputs, entry: &Entry, path: &RelPath, text: &str) -> Result<Output, Finding> {
    let source = &entry.path;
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
        Some(Owned::Translation { of }) => Some(of),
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
    if locked.is_none() && actual.as_ref().is_some_and(|actual| actual != text) {
        return Err(taken());
    }
    let actual = actual.map(|actual| actual.as_bytes().into());
    Ok(Output {
        sources: [source]
            .into_iter()
            .chain(locked.filter(|of| *of != source))
            .cloned()
            .collect(),
        ownership: if locked.is_some() {
            Ownership::Tracked
        } else {
            Ownership::NotOurs
        },
        claim: Claim::File(Owned::Translation { of: source.clone() }),
        ..Output::new(
            inputs.target(path, Part::File),
            Wanted::text(text),
            actual,
            OnEdit::Refuse,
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

impl Translations<'_> {
    /// A translation that the lock has and no entry gives.
    fn unwanted(
        &self,
        inputs: &Inputs,
        path: &RelPath,
        source: &RelPath,
    ) -> Result<Option<Output>, Finding> {
        let target = inputs.target(path, Part::File);
        let source_folder = inputs
            .project
            .world
            .hosts
            .iter()
            .find_map(|host| folder_of(*host, source));
        let is_stranded = match inputs.draft.read(source) {
            Ok(None) => source_folder.is_some_and(|folder| may_be_elsewhere(inputs, &folder)),
            read => read.is_err_and(|error| error.may_hide_a_file()),
        };
        let is_broken = || {
            self.entries.iter().any(|entry| {
                source.inside(entry.path.as_str()).is_some() && entry.problem().is_some()
            })
        };
        if inputs
            .chosen
            .iter()
            .any(|host| folder_of(*host, path).is_some())
            && (is_stranded || is_broken())
        {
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
        Ok(Some(match actual {
            Some(_) if is_stranded => {
                Output::released(target, Some("its source is not in this checkout"))
            }
            _ => Output {
                sources: vec![source.clone()],
                ..Output::new(target, Wanted::Absent, actual, OnEdit::Refuse)
            },
        }))
    }
}

impl Producer for Translations<'_> {
    fn stale_code(&self) -> Code {
        Code::CopyStale
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let (mut production, mut wanted) = (Production::default(), BTreeSet::new());
        let mut namesakes: HashMap<(&str, &str, String), Vec<&Entry>> = HashMap::new();
        for (owner, entry) in self
            .entries
            .iter()
            .filter_map(|entry| Some((entry.owner?, entry)))
        {
            namesakes
                .entry((
                    owner.facts().id,
                    entry.kind.name(),
                    entry.name.to_lowercase(),
                ))
                .or_default()
                .push(entry);
        }
        let skills: HashMap<&str, &Entry> = self
            .entries
            .iter()
            .filter(|entry| entry.kind == Kind::Skill)
            .map(|skill| (skill.name.as_str(), skill))
            .collect();
        // Where the lock was lost, an entry may have turned out to be the payload's.
        let is_payload =
            |entry: &&Entry| matches!(inputs.lock.files.get(&entry.path), Some(Owned::Payload(_)));
        for entry in self.entries.iter().filter(|entry| !is_payload(entry)) {
            let (kind, name) = (entry.kind.name(), entry.name.as_str());
            let mut losses: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for host in inputs.chosen.iter().copied() {
                let Some((path, translation)) = translate(host, &entry.body, Edition::Current)
                else {
                    continue;
                };
                if inputs.is_excluded(&path) || reads_the_source(inputs, host, entry, &path) {
                    continue;
                }
                let is_locked = matches!(
                    inputs.lock.files.get(&path),
                    Some(Owned::Translation { .. })
                );
                let name_there = translation
                    .file
                    .rsplit_once('.')
                    .map_or(name, |(stem, _)| stem)
                    .to_lowercase();
                let theirs = namesakes
                    .get(&(host.facts().id, kind, name_there))
                    .into_iter()
                    .flatten()
                    .find(|other| other.path != path);
                let skill = skills
                    .get(name)
                    .filter(|_| entry.kind == Kind::Command && host.facts().skills.are_commands);
                let placed = if let Some(leak) = leak(inputs, &entry.path, &path, is_locked) {
                    Err(leak)
                } else if let Some(theirs) = theirs {
                    let message = format!(
                        "your {kind} here takes the place of the translation of {}",
                        entry.path
                    );
                    Err(Finding::new(
                        Code::Shadowed,
                        &theirs.path,
                        message,
                        "delete it to get the translation",
                    ))
                } else if let Some(skill) = skill {
                    let message = format!(
                        "the skill {} has this command's name, and takes its place in every host",
                        skill.path.parent()
                    );
                    Err(Finding::new(
                        Code::Shadowed,
                        &entry.path,
                        message,
                        "rename one of them",
                    ))
                } else if !wanted.insert(path.clone()) {
                    let message = format!(
                        "another {kind} has the name \"{name}\", so this one is not translated"
                    );
                    Err(Finding::new(
                        Code::NameClash,
                        &entry.path,
                        message,
                        "rename one of them",
                    ))
                } else {
                    place(inputs, entry, &path, &translation.text)
                };
                if placed.is_ok() {
                    let host = host.facts().name;
                    translation
                        .lost
                        .into_iter()
                        .for_each(|lost| losses.entry(lost).or_default().push(host));
                    production
                        .findings
                        .extend((!translation.loosened.is_empty()).then(|| {
                            let message = format!(
                                "in {host}, \"{name}\" is less restricted: it loses {}",
                                words::list(&translation.loosened)
                            );
                            let fix =
                                format!("if that is not acceptable, add \"{path}\" to `exclude`");
                            Finding::new(Code::RestrictionLost, &entry.path, message, fix)
                        }));
                }
                production.add(placed.map(Some));
            }
            production.findings.extend(losses_note(entry, losses));
        }
        for (path, owned) in inputs
            .lock
            .files
            .iter()
            .filter(|(path, _)| !wanted.contains(*path))
        {
            if let Owned::Translation { of } = owned {
                production.add(self.unwanted(inputs, path, of));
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
            Edit::Put(text) => {
                let bytes = inputs
                    .text(path)?
                    .unwrap_or_default()
                    .encode(&normalized_text(text));
                Some(Rewrite::new(path, bytes, Order::Derived, why))
            }
            Edit::TakeOut => Some(Rewrite::removal(path, why)),
            _ => None,
        })
    }

    fn recall(&self, inputs: &Inputs, files: Files, output: &Output) -> Pair {
        let (hosts, path) = (&inputs.project.world.hosts, &output.target.path);
        let translation_of = |source: &RelPath, edition| {
            let page = Page::parse(&files.read(source).ok()??);
            let body = hosts.iter().find_map(|host| {
                let name_in = |kind| source.inside(host.facts().entry_folder(kind)?.folder);
                match (host.catalog_reader()?, name_in(Kind::Command)) {
                    (reader, Some(file)) => reader
                        .command(file.rsplit_once('.')?.0, &page)
                        .ok()
                        .map(Body::Command),
                    (reader, None) => {
                        name_in(Kind::Subagent).and(reader.subagent(&page).ok().map(Body::Subagent))
                    }
                }
            })?;
            Some(
                hosts
                    .iter()
                    .filter_map(|host| translate(*host, &body, edition))
                    .find(|(target, _)| target == path)?
                    .1
                    .text,
            )
        };
        let copy = files
            .read(path)
            .ok()
            .flatten()
            .and_then(|bytes| Text::lf_of(&bytes));
        let given = |edition| {
            output
                .sources
                .iter()
                .rev()
                .find_map(|source| translation_of(source, edition))
        };
        Pair {
            copy,
            expected: given(Edition::Current),
            as_released: given(Edition::First),
        }
    }
}
