//! The files of packs. Once installed they are sources like the project's own, and only `add` and `update` move them.

mod admission;
mod place;
mod receive;
mod review;

use super::payload::version_with_digest;
use super::{Edit, OnEdit, Output, Ownership, Producer, Production, Rewrite, Wanted};
use crate::catalog::pack::{Contents, Delivery, Offered};
use crate::hosts::BASELINE_SKILLS;
use crate::hosts::skills::SKILL_FILE;
use crate::model::pack::{LockedFile, PackChoice, PackPlace};
use crate::model::{Bytes, CONFIG_PATH, Claim, Code, Content, Finding, RelPath, digest};
use crate::project::Inputs;
use crate::text::normalized_text;
use admission::Owners;
use std::collections::{BTreeMap, HashSet};

pub type Deliveries = BTreeMap<String, Delivery>;

/// A file as it should be.
struct Due {
    pack: String,
    file: LockedFile,
    content: Content,
}

#[derive(Default)]
pub struct PackFiles<'a> {
    deliveries: Option<&'a Deliveries>,
    due: BTreeMap<PackPlace, Due>,
    /// The entries that stay at the version that they have, by pack and id.
    held: HashSet<(String, String)>,
    /// Whether deleted files come back.
    restores: bool,
    findings: Vec<Finding>,
    pub messages: Vec<String>,
    pub alerts: Vec<String>,
}

/// What the engine compares and merges. Anything but UTF-8 text is one line, so that it is never merged.
fn comparable(bytes: &[u8]) -> String {
    if std::str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0')) {
        normalized_text(bytes).into_owned()
    } else {
        format!("(binary {})\n", digest(bytes))
    }
}

fn choice_of<'i>(inputs: &'i Inputs, pack: &str) -> Option<&'i PackChoice> {
    inputs.config.packs.get(pack).filter(|_| inputs.wants_core)
}

fn is_excluded(inputs: &Inputs, (entry, contents): &(Offered, Contents)) -> bool {
    inputs.excludes_entry(entry.kind, &entry.name)
        || contents
            .files
            .keys()
            .all(|place| inputs.is_excluded(&place.path))
}

/// Whether an update of a pack that has nothing new would still have files to write.
pub fn has_managed_edits(inputs: &Inputs, pack: &str) -> bool {
    let files = inputs
        .lock
        .packs
        .get(pack)
        .into_iter()
        .flat_map(|locked| &locked.files);
    choice_of(inputs, pack).is_some_and(|choice| choice.managed)
        && files
            .into_iter()
            .any(|(place, file)| !holds(inputs, place, file))
}

fn holds(inputs: &Inputs, place: &PackPlace, file: &LockedFile) -> bool {
    place::read(inputs, place)
        .is_ok_and(|bytes| bytes.is_some_and(|bytes| digest(&bytes) == file.digest))
}

/// Whether the user has deleted the skill that a new file belongs to.
fn is_in_deleted_skill(inputs: &Inputs, pack: &str, file: &LockedFile) -> bool {
    let main = |name: &str| {
        RelPath::from_trusted(BASELINE_SKILLS)
            .child(name)
            .child(SKILL_FILE)
    };
    let locked = inputs.project.lock.packs.get(pack);
    let main = file.entry.strip_prefix("skill:").map(main);
    main.zip(locked).is_some_and(|(main, locked)| {
        !inputs.draft.is_file(&main) && locked.files.contains_key(&PackPlace::file(main))
    })
}

impl<'a> PackFiles<'a> {
    /// With `restores`, a delivery is only a place to find the installed versions in.
    pub fn new(
        inputs: &Inputs,
        deliveries: &'a Deliveries,
        restores: bool,
    ) -> Result<Self, Finding> {
        let mut files = Self {
            deliveries: Some(deliveries).filter(|_| !restores),
            restores,
            ..Self::default()
        };
        if restores {
            files.restore(inputs, deliveries);
        } else if !deliveries.is_empty() {
            let mut owners = Owners::of(inputs)?;
            for (pack, delivery) in deliveries {
                choice_of(inputs, pack)
                    .inspect(|choice| files.receive(inputs, &mut owners, (pack, choice), delivery));
            }
        }
        Ok(files)
    }

    fn delivery(&self, pack: &str) -> Option<&Delivery> {
        self.deliveries?.get(pack)
    }

    fn output(
        inputs: &Inputs,
        place: &PackPlace,
        claim: Claim,
        wanted: Wanted,
        actual: Option<&Bytes>,
        base: Option<&Bytes>,
    ) -> Output {
        let actual = actual.map(|bytes| comparable(bytes).as_bytes().into());
        Output {
            claim,
            ownership: Ownership::Pinned(Vec::from_iter(base.map(|bytes| comparable(bytes)))),
            ..Output::new(
                inputs.target(&place.path, place.part()),
                wanted,
                actual,
                OnEdit::KeepAndMerge,
            )
        }
    }

    fn moving(
        &self,
        inputs: &Inputs,
        place: &PackPlace,
        Due {
            pack,
            file,
            content,
        }: &Due,
    ) -> Result<Option<Output>, Finding> {
        let (actual, locked) = (
            place::read(inputs, place)?,
            inputs
                .lock
                .packs
                .get(pack)
                .and_then(|locked| locked.files.get(place)),
        );
        let (is_managed, new) = (
            choice_of(inputs, pack).is_some_and(|choice| choice.managed),
            Some(content.bytes.clone()),
        );
        let is_untouched = locked.is_some_and(|locked| holds(inputs, place, locked));
        let has_other_mode = cfg!(unix)
            && place.server.is_none()
            && inputs
                .draft
                .get(&place.path)
                .is_some_and(|now| now.executable != content.executable);
        let (actual, base) = match locked {
            Some(_) if is_untouched && has_other_mode => (None, None),
            Some(_) if is_untouched || is_managed || self.restores => (actual.clone(), actual),
            // What the user deleted stays deleted, and an edit is in step until the pack changes the file.
            Some(locked) if actual.is_none() || locked.digest == file.digest => (new, None),
            Some(locked) => {
                let delivered = self
                    .delivery(pack)
                    .and_then(|delivery| delivery.bases.get(&locked.digest))
                    .cloned();
                (
                    actual,
                    delivered.or_else(|| {
                        version_with_digest(
                            inputs,
                            &inputs.target(&place.path, place.part()),
                            &locked.digest,
                        )
                    }),
                )
            }
            None if is_managed => (actual.clone(), actual),
            None if actual.is_none() && is_in_deleted_skill(inputs, pack, file) => (new, None),
            None => (actual, None),
        };
        let (claim, wanted) = (
            Claim::Pack(pack.clone(), file.clone()),
            Wanted::text(&comparable(&content.bytes)),
        );
        Ok(Some(Self::output(
            inputs,
            place,
            claim,
            wanted,
            actual.as_ref(),
            base.as_ref(),
        )))
    }

    /// A file of the lock's that this run has no content for.
    fn installed(
        &self,
        inputs: &Inputs,
        pack: &str,
        place: &PackPlace,
        file: &LockedFile,
    ) -> Result<Option<Output>, Finding> {
        let is_gone = self.delivery(pack).is_some()
            && !self.held.contains(&(pack.to_owned(), file.entry.clone()));
        let claim = Claim::Pack(pack.to_owned(), file.clone());
        match choice_of(inputs, pack).filter(|choice| choice.wants(&file.entry) && !is_gone) {
            Some(choice) if choice.managed && !holds(inputs, place, file) => {
                let target = inputs.target(&place.path, place.part());
                let what = if place::read(inputs, place)?.is_some() {
                    "edited"
                } else {
                    "deleted"
                };
                let fix = if self.restores {
                    format!("agentlay update {pack}")
                } else {
                    "make the change in the pack, and run `agentlay repair` here".into()
                };
                Err(Finding::new(
                    Code::ManagedEdited,
                    &place.path,
                    format!("{target} was {what}, and it belongs to the managed pack {pack}"),
                    fix,
                ))
            }
            Some(_) => Ok(None),
            None if inputs.is_excluded(&place.path) => Ok(Some(Self::output(
                inputs,
                place,
                claim,
                Wanted::Released(None),
                None,
                None,
            ))),
            None => {
                let actual = place::read(inputs, place)?;
                let base = actual.as_ref().filter(|bytes| digest(bytes) == file.digest);
                Ok(Some(Self::output(
                    inputs,
                    place,
                    claim,
                    Wanted::Absent,
                    actual.as_ref(),
                    base,
                )))
            }
        }
    }

    /// Moves each delivered pack's pin, once its files are settled.
    pub fn pin(&self, inputs: &mut Inputs) {
        let (lock, choices, draft) = (&mut inputs.lock, &inputs.config.packs, &inputs.draft);
        for (name, delivery) in self.deliveries.into_iter().flatten() {
            let (pack, Some(choice)) = (
                lock.packs.entry(name.clone()).or_default(),
                choices.get(name),
            ) else {
                continue;
            };
            // A new file that met one of the user's stays open, as an empty one that they have edited.
            let is_there = |place: &PackPlace| place.server.is_none() && draft.is_file(&place.path);
            for (place, due) in self
                .due
                .iter()
                .filter(|(place, due)| due.pack == *name && is_there(place))
            {
                pack.files
                    .entry(place.clone())
                    .or_insert_with(|| LockedFile {
                        digest: digest(b""),
                        ..due.file.clone()
                    });
            }
            let is_behind = |(place, file): &(&PackPlace, &mut LockedFile)| {
                self.due
                    .get(place)
                    .is_none_or(|due| due.file.digest != file.digest)
            };
            for (_, file) in pack.files.iter_mut().filter(is_behind) {
                file.commit = file.commit.take().or(pack.commit.clone());
            }
            (pack.commit, pack.origin, pack.choice) =
                (delivery.commit.clone(), choice.origin(), choice.digest());
        }
        // `remove` narrows a choice, and the files have followed it with no fetch.
        for (name, pack) in &mut lock.packs {
            let stored = inputs
                .project
                .config
                .packs
                .get(name)
                .map(PackChoice::digest);
            if let Some(choice) = choices
                .get(name)
                .filter(|_| stored.as_ref() == Some(&pack.choice))
            {
                pack.choice = choice.digest();
            }
        }
        lock.packs
            .retain(|name, pack| choices.contains_key(name) || !pack.files.is_empty());
    }
}

impl Producer for PackFiles<'_> {
    fn stale_code(&self) -> Code {
        Code::OutOfDate
    }

    fn produce(&self, inputs: &Inputs) -> Result<Production, Finding> {
        let mut production = Production {
            findings: self.findings.clone(),
            ..Production::default()
        };
        for (pack, locked) in &inputs.lock.packs {
            for (place, file) in locked
                .files
                .iter()
                .filter(|(place, _)| !self.due.contains_key(place))
            {
                production.add(self.installed(inputs, pack, place, file));
            }
        }
        self.due
            .iter()
            .for_each(|(place, due)| production.add(self.moving(inputs, place, due)));
        let is_unfetched = |(pack, choice): &(&String, &PackChoice)| {
            inputs.wants_core
                && self.delivery(pack).is_none()
                && inputs
                    .lock
                    .packs
                    .get(*pack)
                    .is_none_or(|locked| locked.origin != choice.origin())
        };
        production
            .findings
            .extend(inputs.config.packs.iter().filter(is_unfetched).map(
            |(pack, _)| {
                Finding::new(
                    Code::PackOutdated,
                    CONFIG_PATH,
                    format!("the pack {pack} is not installed from the source that is named here"),
                    format!("agentlay update {pack}"),
                )
            },
        ));
        Ok(production)
    }

    fn rewrite(
        &self,
        inputs: &Inputs,
        output: &Output,
        edit: Edit,
    ) -> Result<Option<Rewrite>, Finding> {
        let (Some(place), Claim::Pack(pack, _)) = (PackPlace::of(&output.target), &output.claim)
        else {
            return Ok(None);
        };
        let (due, why) = (
            self.due.get(&place).map(|due| &due.content),
            format!("pack {pack}"),
        );
        let locked = inputs
            .lock
            .packs
            .get(pack)
            .and_then(|locked| locked.files.get(&place));
        let replaces_an_edit =
            output.actual.is_some() && locked.is_none_or(|file| !holds(inputs, &place, file));
        match (edit, due) {
            (Edit::Put(_), Some(content)) => Ok(Some(Rewrite {
                alert: replaces_an_edit.then(|| format!("The edit in {} gives way to the pack's text; `agentlay undo` brings it back.", output.target)),
                ..place::rewrite(inputs, &place, Some(content), why)?
            })),
            (Edit::PutMerged(text), Some(content)) if output.actual.as_deref() != Some(text.as_bytes()) => {
                let bytes = if text == comparable(&content.bytes) { content.bytes.clone() } else { inputs.text(&place.path)?.unwrap_or_default().encode(text).into() };
                place::rewrite(inputs, &place, Some(&Content { bytes, ..*content }), format!("{why}, merged with your edits")).map(Some)
            }
            (Edit::TakeOut, _) => place::rewrite(inputs, &place, None, why).map(Some),
            _ => Ok(None),
        }
    }
}
