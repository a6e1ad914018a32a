//! Deciding which of a pack's chosen entries may be installed. An entry's name must be free, and the user must have
//! allowed its powers.

use super::payload;
use crate::catalog::Entry;
use crate::catalog::pack::TELL_MAINTAINERS;
use crate::catalog::pack::{Contents, Delivery, Offered, permission_modes};
use crate::hosts::personal::Place;
use crate::model::pack::{PackChoice, entry_id};
use crate::model::{Code, Content, Finding, Kind, Part, Pins, RelPath, Target, digest, words};

use crate::project::Inputs;
use std::collections::HashMap;

/// The current owner of each entry id and each path.
pub struct Owners {
    names: HashMap<String, Owner>,
    /// The packs that the config names and that have no pins, as after the lock was lost.
    unpinned: Vec<String>,
}

enum Owner {
    Project(RelPath),
    Pack(String),
    Other(String),
}

/// Returns the host's place that holds a path, if another account uses that place too.
pub fn shared_place<'i>(inputs: &'i Inputs, path: &RelPath) -> Option<&'i Place> {
    let mut shared = inputs.project.world.account.as_ref()?.shared.iter();
    shared.find(|place| path.inside(place.path.as_str()).is_some())
}

/// Whether an installed entry gets a permission mode that its installed version does not have.
fn has_another_mode(
    inputs: &Inputs,
    (stored, delivery): (&Pins, &Delivery),
    entry: &Offered,
    contents: &Contents,
) -> bool {
    let differs = |(target, new): (&Target, &Content)| {
        let path = &target.path;
        let pin = stored.files.get(target)?;
        let mut versions = delivery
            .bases
            .get(target)
            .into_iter()
            .flatten()
            .chain([&new.bytes]);
        let installed = versions.find(|old| digest(old) == pin.digest).cloned();
        let old = permission_modes(
            path,
            &installed.or_else(|| Some(inputs.draft.get(path)?.bytes))?,
        );
        Some(
            permission_modes(path, &new.bytes)
                .iter()
                .any(|(key, mode)| old.get(key) != Some(mode)),
        )
    };
    entry.kind != Kind::Skill
        && !entry.powers.is_empty()
        && contents
            .files
            .iter()
            .any(|file| differs(file) == Some(true))
}

/// What the user must agree to, by naming an entry, before it is installed or updated.
pub enum Consent {
    Powers,
    OtherMode,
    HookFiles,
}

pub fn consent_needed(
    inputs: &Inputs,
    (pack, choice, stored): (&str, &PackChoice, &Pins),
    delivery: &Delivery,
    (entry, contents): &(Offered, Contents),
) -> Option<Consent> {
    if entry
        .consents()
        .any(|consent| !choice.allow.contains(&consent))
    {
        Some(Consent::Powers)
    } else if delivery.named.contains(&entry.id()) {
        None
    } else if has_another_mode(inputs, (stored, delivery), entry, contents) {
        Some(Consent::OtherMode)
    } else if contents.breaks_wired_hook(entry, stored, pack) {
        Some(Consent::HookFiles)
    } else {
        None
    }
}

impl Owners {
    pub fn of(inputs: &Inputs, entries: &[Entry], pins: &Pins) -> Result<Self, Finding> {
        // An ignored entry blocks a pack's entry only if it has the very same path, which `holder` checks.
        let shown = entries
            .iter()
            .filter(|entry| entry.kind == Kind::Mcp || !inputs.is_private(&entry.path));
        let own = shown.map(|entry| {
            (
                entry_id(entry.kind, &entry.name.to_lowercase()),
                Owner::Project(entry.path.clone()),
            )
        });
        let ours = payload::offered(inputs).into_iter().map(|item| {
            (
                entry_id(item.kind, item.name),
                Owner::Other("agentlay's payload".into()),
            )
        });
        let others = crate::catalog::other_tools::owned(inputs)?
            .into_iter()
            .map(|(key, lock)| (key, Owner::Other(format!("the tool that wrote {lock}"))));
        let packs = pins.files.values().filter_map(|pin| {
            Some((
                pin.entry()?.to_lowercase(),
                Owner::Pack(pin.pack()?.to_owned()),
            ))
        });
        let named = inputs.project.config.packs.keys();
        Ok(Self {
            names: own.chain(ours).chain(others).chain(packs).collect(),
            unpinned: named
                .filter(|name| !pins.packs.contains_key(*name))
                .cloned()
                .collect(),
        })
    }

    fn holder(
        &self,
        inputs: &Inputs,
        pack: &str,
        entry: &Offered,
        contents: &Contents,
    ) -> Option<String> {
        let by_path = || {
            contents
                .files
                .keys()
                .find_map(|place| self.names.get(place.path.as_str()))
        };
        // If the lock was lost, the pack's files are still there, and must not count as the project's own.
        let is_as_delivered = |path: &RelPath| {
            let delivered = contents.files.iter().find(|(place, _)| place.path == *path);
            self.unpinned.iter().any(|name| name == pack) && delivered.is_some()
        };
        // Each pack has its own folder for guards and hooks, so their names cannot clash.
        if matches!(entry.kind, Kind::Guard | Kind::Hook) {
            return None;
        }
        match self.names.get(&entry.id().to_lowercase()).or_else(by_path) {
            Some(Owner::Pack(name)) if name == pack => None,
            Some(Owner::Project(path)) if is_as_delivered(path) => None,
            Some(Owner::Pack(name)) => Some(format!("the pack {name}")),
            Some(Owner::Project(path)) => Some(format!("your {path}")),
            Some(Owner::Other(name)) => Some(name.clone()),
            None => {
                let folder = (entry.kind == Kind::Skill)
                    .then(|| inputs.project.pack_skills().child(&entry.name));
                let files = contents
                    .files
                    .keys()
                    .filter(|place| place.part == Part::File)
                    .map(|place| &place.path);
                let is_there = |path: &&RelPath| {
                    inputs.draft.is_link(path)
                        || inputs.draft.is_file(path)
                        || inputs
                            .draft
                            .files_below(path)
                            .is_ok_and(|files| !files.is_empty())
                };
                folder
                    .iter()
                    .chain(files.take(1))
                    .find(is_there)
                    .map(|path| format!("your {path}"))
            }
        }
    }

    /// Reserves the entry's name for the pack, or returns the reason why the entry is not installed.
    pub fn admit(
        &mut self,
        inputs: &Inputs,
        (pack, choice, stored): (&str, &PackChoice, &Pins),
        delivery: &Delivery,
        chosen @ (entry, contents): &(Offered, Contents),
    ) -> Result<(), Finding> {
        let (id, path) = (
            entry.id(),
            contents
                .files
                .keys()
                .find(|place| place.path.name() == entry.path.name())
                .or(contents.files.keys().next())
                .map_or(&entry.path, |place| &place.path),
        );
        let refusal = |code, cause: String, fix: String| {
            Err(Finding::new(
                code,
                path,
                format!("{id} of the pack {pack} {cause}"),
                fix,
            ))
        };
        let if_named = |refusing, passing| {
            if delivery.named.contains(&id) {
                refusing
            } else {
                passing
            }
        };
        if let Some(defect) = &contents.defect {
            return refusal(
                if_named(Code::FileRefused, Code::PackIncomplete),
                format!("is not installed: {defect}"),
                TELL_MAINTAINERS.into(),
            );
        }
        if let Some(Place { host, .. }) = shared_place(inputs, path) {
            let variable = host.home.account_variable().unwrap_or(host.home.variable);
            return refusal(
                if_named(Code::FileRefused, Code::FolderShared),
                format!(
                    "is not installed: it goes into {}'s folder, which another account uses",
                    host.name
                ),
                format!(
                    "set {variable} to a folder for this account, run `agentlay init`, and then add the entry again"
                ),
            );
        }
        if let Some(holder) = self.holder(inputs, pack, entry, contents) {
            return refusal(
                if_named(Code::NameTaken, Code::NameClash),
                format!("is not installed: {holder} has that name already"),
                "remove or rename the existing entry, or do without the pack's".into(),
            );
        }
        let mut places = contents.files.keys().map(|place| &place.path);
        if let Some(file) = places.find(|file| inputs.is_off_limits(file)) {
            return refusal(
                if_named(Code::FileRefused, Code::TrackedSkipped),
                format!("is left out: a local set-up cannot change {file} without git showing it"),
                "add the pack to your own set-up with --global, or share this one with `agentlay init --no-local`".into(),
            );
        }
        let by_name = format!(
            "agentlay add {} --only {}",
            words::shell_word(pack),
            words::shell_word(&id)
        );
        if let Some(file) = entry.needs.as_ref().filter(|_| !choice.only.contains(&id)) {
            let cause = format!(
                "is held back: it needs {file}, which is outside its own files and would not be installed"
            );
            return refusal(
                Code::PackIncomplete,
                cause,
                format!("{TELL_MAINTAINERS}, or install it anyway with `{by_name}`"),
            );
        }
        if let Some(need) = consent_needed(inputs, (pack, choice, stored), delivery, chosen) {
            let review = format!("review the entry, then run `{by_name}`");
            let (cause, fix) = match need {
                Consent::Powers => (
                    format!("it brings its own {}", words::list(&entry.powers)),
                    review,
                ),
                Consent::OtherMode => (
                    "its permission mode differs from the one that you allowed".into(),
                    review,
                ),
                Consent::HookFiles => (
                    "it drops a file that the commands which you wired may need".into(),
                    format!(
                        "review the entry, run `{by_name}`, and then run `agentlay wire` again"
                    ),
                ),
            };
            return refusal(Code::PackHeldBack, format!("is held back: {cause}"), fix);
        }
        self.names
            .insert(id.to_lowercase(), Owner::Pack(pack.to_owned()));
        Ok(())
    }
}
