//! The payload's files in a project. They are the user's to edit or delete, and only `update` moves them.

use super::output::record_key;
use super::privacy::was_never_here;
use super::{Edit, OnEdit, Output, Ownership, Producer, Production, Rewrite, Wanted};
use crate::catalog::Entry;
use crate::disk::{Order, ReadError};
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host};
use crate::model::{
    Bytes, Claim, Code, Finding, Kind, LOCK_PATH, Owned, Part, RelPath, Root, Target, digest,
};
use crate::project::Inputs;
use crate::project::payload::{Item, OWN_SKILL};
use crate::text::normalized_text;
use std::collections::BTreeMap;

/// How far the installed payload may move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Installed,
    /// A newly chosen profile gets its files, even beside another release's payload.
    NewProfiles,
    /// Deleted files come back.
    Restore,
    ThisRelease,
}

pub struct PayloadFiles {
    reach: Reach,
    /// Whether the project is to have this binary's payload.
    pub is_current: bool,
    /// The names of the payload's skills that are part of the project.
    pub skills: Vec<&'static str>,
    wanted: BTreeMap<RelPath, String>,
    findings: Vec<Finding>,
}

impl PayloadFiles {
    pub fn new(inputs: &Inputs, entries: &[Entry], reach: Reach) -> Result<Self, Finding> {
        let (ours, theirs) = (
            inputs.project.world.payload.release(),
            inputs.lock.release.as_ref(),
        );
        let is_current = theirs.is_none_or(|theirs| theirs == ours) || reach == Reach::ThisRelease;
        let mut files = Self {
            reach,
            is_current,
            skills: Vec::new(),
            wanted: BTreeMap::new(),
            findings: Vec::new(),
        };
        match theirs.map(|theirs| (&theirs.version, theirs.is_newer_than(ours))) {
            Some((version, true)) if reach == Reach::ThisRelease => {
                let message = format!(
                    "the project has the payload of agentlay {version}, and this is {}",
                    ours.version
                );
                return Err(Finding::new(
                    Code::Downgrade,
                    LOCK_PATH,
                    message,
                    format!("install agentlay {version} or later"),
                ));
            }
            Some((version, false)) if !is_current && inputs.wants_core => {
                let message = format!(
                    "the project has the payload of agentlay {version}, and this agentlay has a newer one"
                );
                files.findings.push(Finding::new(
                    Code::PayloadOutdated,
                    LOCK_PATH,
                    message,
                    "agentlay update",
                ));
            }
            _ => {}
        }
        for item in offered(inputs) {
            if let Some(own) = shadowing_entry(inputs, &item, entries) {
                let (kind, name) = (item.kind.name(), item.name);
                let message = format!(
                    "your {} takes the place of agentlay's {kind} \"{name}\"",
                    own.kind.name()
                );
                files.findings.push(Finding::new(
                    Code::Shadowed,
                    &own.path,
                    message,
                    "rename yours to have both",
                ));
                continue;
            }
            files
                .skills
                .extend((item.kind == Kind::Skill).then_some(item.name));
            files.wanted.extend(item.files);
        }
        Ok(files)
    }

    /// A file that the lock has. Unless it is to move, whatever the user made of it is in step.
    fn installed(
        &self,
        inputs: &Inputs,
        path: &RelPath,
        text: &str,
        locked: &str,
    ) -> Result<Option<Output>, Finding> {
        let is_same = locked == digest(text.as_bytes());
        let moves = !is_same && self.reach == Reach::ThisRelease;
        let is_emptied = || {
            inputs
                .draft
                .get(path)
                .is_some_and(|content| content.bytes.is_empty())
        };
        let is_missing = inputs.draft.node(path).is_none();
        let target = inputs.target(path, Part::File);
        let installed_text = || {
            version_with_digest(inputs, &target, locked)
                .map(|bytes| normalized_text(&bytes).into_owned())
        };
        Ok(match self.reach {
            Reach::Restore if is_missing || is_emptied() => {
                let installed = if is_same { None } else { installed_text() };
                Some(output(
                    inputs,
                    path,
                    installed.as_deref().unwrap_or(text),
                    None,
                ))
            }
            // A copy may hold edits, and brings the file back itself.
            _ if is_missing
                && is_same
                && was_never_here(inputs, &target, OnEdit::KeepAndMerge)
                && !has_a_copy(inputs, path) =>
            {
                Some(output(inputs, path, text, None))
            }
            Reach::ThisRelease if is_missing || is_same => {
                Some(output(inputs, path, text, Some(text)))
            }
            _ if is_missing => {
                let fix = "`agentlay repair` restores it; `exclude` makes that final";
                return Err(Finding::new(
                    Code::PayloadMissing,
                    path,
                    format!("{path} was deleted"),
                    fix,
                ));
            }
            _ if moves => {
                let file = inputs.text(path)?.unwrap_or_default().lf;
                let is_untouched = digest(file.as_bytes()) == locked;
                let base = if is_untouched {
                    Some(file.clone())
                } else {
                    installed_text()
                };
                Some(Output {
                    ownership: Ownership::Pinned(Vec::from_iter(base)),
                    ..output(inputs, path, text, Some(&file))
                })
            }
            _ => is_same.then(|| output(inputs, path, text, Some(text))),
        })
    }
}

fn output(inputs: &Inputs, path: &RelPath, text: &str, actual: Option<&str>) -> Output {
    let actual = actual.map(|actual| actual.as_bytes().into());
    Output {
        ownership: Ownership::NotOurs,
        claim: Claim::File(Owned::Payload(digest(text.as_bytes()))),
        ..Output::new(
            inputs.target(path, Part::File),
            Wanted::text(text),
            actual,
            OnEdit::KeepAndMerge,
        )
    }
}

/// A file that the lock does not have yet.
fn new_file(inputs: &Inputs, path: &RelPath, text: &str) -> Result<Option<Output>, Finding> {
    match inputs.draft.read(path) {
        Err(error @ ReadError::NotCheckedOut(_)) => Err(error.finding(path)),
        Err(error) if path.inside(BASELINE_SKILLS).is_none() => Err(Finding {
            code: Code::TargetTaken,
            ..error.finding(path)
        }),
        Err(error) => Err(error.finding(path)),
        Ok(None) if inputs.draft.is_link(path) => Ok(None),
        Ok(content) => {
            let actual = content
                .as_ref()
                .map(|content| normalized_text(&content.bytes));
            Ok(Some(output(inputs, path, text, actual.as_deref())))
        }
    }
}

fn unwanted_file(inputs: &Inputs, path: &RelPath, locked: &str) -> Result<Option<Output>, Finding> {
    let target = inputs.target(path, Part::File);
    let actual = match inputs.draft.read(path) {
        Ok(content) => content.map(|content| content.bytes),
        Err(error) if error.may_hide_a_file() => return Err(error.finding(path)),
        Err(_) => None,
    };
    let installed = actual
        .iter()
        .filter(|bytes| digest(bytes) == locked)
        .map(|bytes| normalized_text(bytes).into_owned());
    let ownership = Ownership::Pinned(installed.collect());
    Ok(Some(Output {
        ownership,
        ..Output::new(target, Wanted::Absent, actual, OnEdit::KeepAndMerge)
    }))
}

/// The version of an installed file that has this digest, from the write record or from git history.
pub(super) fn version_with_digest(inputs: &Inputs, target: &Target, wanted: &str) -> Option<Bytes> {
    let project = inputs.project;
    let recorded = project
        .record()
        .last_write(&record_key(target, OnEdit::KeepAndMerge))
        .map(|last| last.bytes.clone());
    recorded
        .filter(|bytes| digest(bytes) == wanted)
        .or_else(|| {
            let (git, real) = (&project.tree.git, project.tree.resolve(&target.path).ok()?);
            let commits = git.commits_touching(git.head()?, std::slice::from_ref(&real));
            commits
                .iter()
                .filter_map(|commit| git.read_at(&commit.id, &real))
                .find(|bytes| digest(bytes) == wanted)
        })
}

impl Producer for PayloadFiles {
    fn stale_code(&self) -> Code {
        Code::OutOfDate
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let unwanted = inputs
            .lock
            .files
            .iter()
            .filter_map(|(path, owned)| match owned {
                Owned::Payload(locked)
                    if !self.wanted.contains_key(path)
                        && (self.is_current || is_unchosen(inputs, path)) =>
                {
                    Some(unwanted_file(inputs, path, locked))
                }
                _ => None,
            });
        let wanted = self
            .wanted
            .iter()
            .map(|(path, text)| match inputs.lock.files.get(path) {
                Some(Owned::Payload(locked)) => self.installed(inputs, path, text, locked),
                None if self.is_current
                    || self.reach == Reach::NewProfiles && is_newly_chosen(inputs, path) =>
                {
                    new_file(inputs, path, text)
                }
                _ => Ok(None),
            });
        let mut production = Production {
            findings: self.findings.clone(),
            ..Production::default()
        };
        unwanted
            .chain(wanted)
            .for_each(|output| production.add(output));
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let path = &output.target.path;
        let put = |text: &str, why| {
            Ok(Some(Rewrite::new(
                path,
                inputs.text(path)?.unwrap_or_default().encode(text),
                Order::Derived,
                why,
            )))
        };
        match edit {
            Edit::Put(bytes) if self.reach == Reach::Restore => {
                put(&normalized_text(bytes), "payload, restored")
            }
            Edit::Put(bytes) => put(&normalized_text(bytes), "payload"),
            Edit::PutMerged(text) => put(text, "payload, merged with your edits"),
            Edit::TakeOut => Ok(Some(Rewrite::removal(path, "payload"))),
            Edit::Unwrap | Edit::MoveOut(_) => Ok(None),
        }
    }
}

/// The project's entry that takes the place of a payload item. Skills and commands share their names in some hosts.
pub fn shadowing_entry<'a>(
    inputs: &Inputs,
    item: &Item,
    entries: &'a [Entry],
) -> Option<&'a Entry> {
    let is_callable = |kind| matches!(kind, Kind::Skill | Kind::Command);
    // A file that is word for word ours is ours, even where the lock was lost.
    let is_ours = |entry: &Entry| {
        let content = inputs
            .draft
            .get(&entry.path)
            .map(|content| normalized_text(&content.bytes).into_owned());
        let world = inputs.project.world;
        let namesakes = world
            .payload
            .items(&world.hosts, true)
            .into_iter()
            .filter(|namesake| namesake.name == item.name);
        namesakes
            .flat_map(|namesake| namesake.files)
            .any(|(_, text)| Some(text) == content)
    };
    let is_same_name = |entry: &&Entry| {
        (entry.name == item.name
            || entry.kind == Kind::Subagent && crate::hosts::slug(&entry.name) == item.name)
            && (entry.kind == item.kind || is_callable(entry.kind) && is_callable(item.kind))
    };
    entries
        .iter()
        .filter(is_same_name)
        .find(|entry| !is_ours(entry))
}

/// The payload's items that the config leaves in.
pub fn offered(inputs: &Inputs) -> Vec<Item> {
    let mut items = inputs
        .project
        .world
        .payload
        .items(&inputs.chosen, inputs.config.phases);
    let is_out = |item: &Item| {
        let main = RelPath::from_trusted(BASELINE_SKILLS)
            .child(item.name)
            .child(SKILL_FILE);
        // A command only starts the skill of its name.
        let lacks_skill = item.kind != Kind::Subagent
            && (inputs.excludes_entry(Kind::Skill, item.name) || inputs.is_excluded(&main));
        // At home, agentlay's own skill comes only with the guide that names it.
        let is_unasked =
            inputs.root == Root::Home && item.name == OWN_SKILL && !inputs.config.guide;
        !inputs.wants_core
            || inputs.excludes_entry(item.kind, item.name)
            || lacks_skill
            || is_unasked
    };
    items.retain(|item| !is_out(item));
    items
        .iter_mut()
        .for_each(|item| item.files.retain(|(path, _)| !inputs.is_excluded(path)));
    items
}

fn is_in_profile(host: &dyn Host, path: &RelPath) -> bool {
    [Kind::Subagent, Kind::Command]
        .iter()
        .filter_map(|kind| host.facts().entry_folder(*kind))
        .any(|entry_folder| path.inside(entry_folder.folder).is_some())
}

/// Whether the choices leave a file out, rather than this release merely lacking it.
fn is_unchosen(inputs: &Inputs, path: &RelPath) -> bool {
    let skill = path
        .inside(BASELINE_SKILLS)
        .and_then(|rest| rest.split('/').next());
    !inputs.wants_core
        || inputs.is_excluded(path)
        || !inputs.config.phases && skill != Some(OWN_SKILL)
        || skill.map_or_else(
            || !inputs.chosen.iter().any(|host| is_in_profile(*host, path)),
            |name| inputs.excludes_entry(Kind::Skill, name),
        )
}

fn is_newly_chosen(inputs: &Inputs, path: &RelPath) -> bool {
    let stored = &inputs.project.config;
    !stored.phases
        || path.inside(BASELINE_SKILLS).is_none()
            && !inputs
                .project
                .hosts_of(stored)
                .iter()
                .any(|host| is_in_profile(*host, path))
}

fn has_a_copy(inputs: &Inputs, path: &RelPath) -> bool {
    let mut files = inputs.lock.files.iter();
    files.any(|(copy, owned)| {
        matches!(owned, Owned::Copy { of, .. } if of == path) && inputs.draft.is_file(copy)
    })
}
