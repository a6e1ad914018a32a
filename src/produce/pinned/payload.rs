//! Pinning the files of the embedded payload. Only `update` moves a project to another release of the payload.

use super::Pinned;
use crate::catalog::Entry;
use crate::catalog::place_of;
use crate::hosts::skills::SKILL_FILE;
use crate::hosts::{BASELINE_SKILLS, Host};
use crate::model::Origin;
use crate::model::{
    Code, Content, Finding, Kind, LOCK_PATH, Pin, Pins, RelPath, Root, Supplier, Target, digest,
    is_newer,
};
use crate::project::Inputs;
use crate::project::payload::{Item, OWN_SKILL};
use crate::text::normalized_text;
use std::collections::BTreeMap;

/// How much of the installed payload a run may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Installed,
    /// A newly chosen profile gets its files, even if the rest of the payload is from another release.
    NewProfiles,
    ThisRelease,
}

impl Pinned {
    pub(super) fn add_payload(
        &mut self,
        inputs: &Inputs,
        entries: &[Entry],
        stored: &Pins,
        reach: Reach,
    ) -> Result<(), Finding> {
        self.pin_release(inputs, stored, reach)?;
        let texts = self.payload_texts(inputs, entries, stored);
        let installed = stored.files.iter().filter(|(_, pin)| pin.pack().is_none());
        for (target, pin) in installed {
            if !texts.contains_key(&target.path)
                && !self.is_current
                && !is_unchosen(inputs, &target.path)
            {
                self.want(target, pin.clone(), None);
            }
        }
        for (path, text) in texts {
            let target = Target::file(&path);
            let new = Pin {
                supplier: Supplier::Payload,
                digest: digest(text.as_bytes()),
            };
            let is_new_profile = reach == Reach::NewProfiles && is_newly_chosen(inputs, &path);
            match stored.files.get(&target) {
                Some(old) if old.pack().is_some() => {}
                Some(old) if *old != new && reach != Reach::ThisRelease => {
                    _ = self.want(&target, old.clone(), None)
                }
                None if !self.is_current && !is_new_profile => {}
                _ => _ = self.want(&target, new, Some(Content::plain(text))),
            }
        }
        Ok(())
    }

    fn pin_release(&mut self, inputs: &Inputs, stored: &Pins, reach: Reach) -> Result<(), Finding> {
        let ours = inputs.project.world.payload.release();
        let theirs = stored.release.as_ref().unwrap_or(ours);
        let version = &theirs.version;

        let is_ahead = is_newer(version, &ours.version);
        self.is_current = theirs == ours || reach == Reach::ThisRelease;
        if reach == Reach::ThisRelease && is_ahead {
            let message = format!(
                "the project has the payload of agentlay {version}, but this is the older agentlay {}",
                ours.version
            );
            let fix = format!("install agentlay {version} or later");
            return Err(Finding::new(Code::Downgrade, LOCK_PATH, message, fix));
        }
        if !self.is_current && !is_ahead && inputs.wants_core && inputs.root == Root::Project {
            let message = format!(
                "the project has the payload of agentlay {version}, and this agentlay has a newer one"
            );
            self.findings.push(Finding::new(
                Code::PayloadOutdated,
                LOCK_PATH,
                message,
                "agentlay update",
            ));
        }

        self.pins.release = Some(if self.is_current { ours } else { theirs }.clone());
        Ok(())
    }

    fn payload_texts(
        &mut self,
        inputs: &Inputs,
        entries: &[Entry],
        stored: &Pins,
    ) -> BTreeMap<RelPath, String> {
        let mut texts = BTreeMap::new();
        for mut item in offered(inputs) {
            if let Some(own) = shadowing_entry(inputs, &item, entries) {
                let message = format!(
                    "your {} takes the place of agentlay's {} \"{}\"",
                    own.kind.name(),
                    item.kind.name(),
                    item.name
                );
                self.findings.push(
                    Finding::new(
                        Code::Shadowed,
                        &own.path,
                        message,
                        "rename yours to have both",
                    )
                    .quiet(),
                );
                continue;
            }
            if item.kind == Kind::Skill {
                self.skills.push(item.name);
            }
            if item.kind == Kind::Subagent {
                keep_one_source(inputs, stored, &mut item);
            }
            texts.extend(item.files);
        }
        texts
    }
}

/// Returns the project's entry that takes the place of a payload item. In some hosts, skills and commands
/// share one namespace.
pub fn shadowing_entry<'a>(
    inputs: &Inputs,
    item: &Item,
    entries: &'a [Entry],
) -> Option<&'a Entry> {
    let is_callable = |kind| matches!(kind, Kind::Skill | Kind::Command);
    // A file with exactly the payload's text counts as the payload's, even if the lock was lost.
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
    // One person's ignored entry must not keep the team from getting the payload's files.
    let tree = &inputs.project.tree;
    let is_private = |entry: &Entry| {
        tree.is_private(&entry.path) && !tree.is_private(&RelPath::from_trusted(LOCK_PATH))
    };
    let reaches_a_host = |entry: &Entry| {
        entry.owner.is_none_or(|owner| {
            inputs.is_chosen(owner) || inputs.is_source(owner) || entry.kind != Kind::Subagent
        })
    };
    let is_same_name = |entry: &&Entry| {
        (entry.name == item.name
            || entry.kind == Kind::Subagent && crate::hosts::slug(&entry.name) == item.name)
            && (entry.kind == item.kind || is_callable(entry.kind) && is_callable(item.kind))
    };
    entries
        .iter()
        .filter(|entry| entry.origin != Origin::Payload && reaches_a_host(entry))
        .filter(is_same_name)
        .find(|entry| !is_private(entry) && !is_ours(entry))
}

/// Returns the payload's items that the config does not exclude.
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
        // A payload command only starts the skill of the same name, so it is useless without that skill.
        let lacks_skill = item.kind != Kind::Subagent
            && (inputs.excludes_entry(Kind::Skill, item.name) || inputs.is_excluded(&main));
        // At home, agentlay's own skill is installed only together with the guide, which refers to it.
        let is_unasked =
            inputs.root == Root::Home && item.name == OWN_SKILL && !inputs.config.guide;
        !inputs.wants_core
            || inputs.excludes_entry(item.kind, item.name)
            || lacks_skill
            || is_unasked
    };
    items.retain(|item| !is_out(item));
    for item in &mut items {
        item.files.retain(|(path, _)| !inputs.is_excluded(path));
    }
    items
}

/// The subagent is installed for one host and translated for the others, so that an edit reaches them all.
fn keep_one_source(inputs: &Inputs, stored: &Pins, item: &mut Item) {
    let pin_of = |path: &RelPath| {
        stored
            .files
            .get(&Target::file(path))
            .filter(|pin| pin.pack().is_none())
    };
    let is_deleted = |path: &RelPath| pin_of(path).is_some() && inputs.draft.node(path).is_none();
    let is_edited = |path: &RelPath| {
        let pin = pin_of(path);
        let text = pin.and_then(|_| inputs.project.text(path));
        pin.zip(text)
            .is_some_and(|(pin, text)| digest(text.as_bytes()) != pin.digest)
    };
    // An edited file stays the source even when its host is dropped, or the other hosts would lose the edit.
    let is_of_a_dropped_host = |path: &RelPath| {
        let place = place_of(&inputs.project.world.hosts, path);
        place.is_some_and(|(host, kind, _)| kind == Kind::Subagent && !inputs.is_chosen(host))
    };
    let mut pinned = stored.files.keys().map(|target| &target.path);
    if let Some(left) = pinned.find(|path| {
        path.name().starts_with(item.name) && is_of_a_dropped_host(path) && is_edited(path)
    }) {
        let world = inputs.project.world;
        let files = world
            .payload
            .items(&world.hosts, true)
            .into_iter()
            .flat_map(|item| item.files);
        item.files
            .extend(files.filter(|(path, _)| path == left && !inputs.is_excluded(path)));
    }
    // The file with the lowest rank becomes the source. Codex, the baseline host, is avoided because its format
    // cannot list tools.
    let unfitness = |path: &RelPath| {
        let pin = pin_of(path);
        let is_baseline = place_of(&inputs.project.world.hosts, path)
            .is_some_and(|(host, ..)| host.facts().is_baseline);
        [
            !is_edited(path),
            is_baseline,
            inputs.is_private(path),
            pin.is_none(),
            is_deleted(path),
        ]
    };
    let paths = item.files.iter().map(|(path, _)| path);
    let source = paths.min_by_key(|path| unfitness(path)).cloned();
    // A deleted file keeps its pin, or it would come back as a translation. No file that git shows can be translated
    // from an ignored source, so each of those is installed too.
    let is_ignored = source
        .as_ref()
        .is_some_and(|source| inputs.is_private(source));
    item.files.retain(|(path, _)| {
        Some(path) == source.as_ref()
            || (is_ignored || is_deleted(path)) && !inputs.is_private(path)
    });
}

fn is_in_profile(host: &dyn Host, path: &RelPath) -> bool {
    [Kind::Subagent, Kind::Command]
        .iter()
        .filter_map(|kind| host.facts().entry_folder(*kind))
        .any(|entry_folder| path.inside(entry_folder.folder).is_some())
}

/// Whether the config leaves a file out, as opposed to this release simply not having it.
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
