//! Pinning the files of packs. Once installed, those files are sources like the project's own.

use super::admission::{Owners, shared_place};
use super::alerts;
use super::news::News;
use super::review::{self, Changed};
use super::{Pinned, Supply};
use crate::catalog::Entry;
use crate::catalog::pack::{Contents, Delivery, Offered};
use crate::document::keys::canonical;
use crate::hosts::settings_of;
use crate::hosts::skills::SKILL_FILE;
use crate::model::Part;
use crate::model::pack::{LICENCE_ENTRY, PackChoice, needs_consent};
use crate::model::{Action, Bytes, Kind, Reviewed};
use crate::model::{
    CONFIG_PATH, Code, Content, Finding, PackPin, Pin, Pins, RelPath, Supplier, Target, digest,
};
use crate::produce::{OnEdit, Output};
use crate::project::Inputs;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub type Deliveries = BTreeMap<String, Delivery>;

type Chosen = (Offered, Contents);

/// One pack that the config names.
struct Pack<'a> {
    inputs: &'a Inputs<'a>,
    name: &'a str,
    choice: &'a PackChoice,
    stored: &'a Pins,
    /// False if the pack was installed before this run, and was not managed.
    was_managed: bool,
    /// The folder of the installed skills.
    skills: RelPath,
}

fn is_excluded(inputs: &Inputs, (entry, contents): &Chosen) -> bool {
    let mut files = contents.files.keys().map(|file| &file.path);
    inputs.excludes_entry(entry.kind, &entry.name)
        || files.all(|file| inputs.is_excluded(file) && shared_place(inputs, file).is_none())
}

/// Returns a pack's file or server as the project has it now, in the form in which the pack delivers it.
fn installed(inputs: &Inputs, target: &Target) -> Option<Bytes> {
    let Part::Server(name) = &target.part else {
        return Some(inputs.draft.get(&target.path)?.bytes);
    };
    let key = settings_of(&inputs.project.world.hosts, &target.path)?
        .1
        .servers_key?;
    let (_, document) = inputs.document(&target.path).ok()??;
    Some(canonical(document.data[key].get(name)?).into_bytes().into())
}

impl Pinned {
    pub(super) fn add_packs(
        &mut self,
        inputs: &Inputs,
        entries: &[Entry],
        stored: &Pins,
        supply: &Supply,
    ) -> Result<(), Finding> {
        let mut owners = None;
        let chosen = inputs.config.packs.iter().filter(|_| inputs.wants_core);
        for (name, choice) in chosen {
            let pack = Pack {
                inputs,
                name,
                choice,
                stored,
                was_managed: inputs
                    .project
                    .config
                    .packs
                    .get(name)
                    .is_none_or(|old| old.managed),
                skills: inputs.project.pack_skills(),
            };
            match supply.deliveries.get(name) {
                Some(delivery) if !supply.only_restores => {
                    let owners = match &mut owners {
                        Some(owners) => owners,
                        empty => empty.insert(Owners::of(inputs, entries, stored)?),
                    };
                    self.receive(&pack, owners, delivery)?;
                }
                cached => self.keep(&pack, cached),
            }
        }
        for (target, pin) in &stored.files {
            if pin.pack().is_some()
                && !self.pins.files.contains_key(target)
                && inputs.is_excluded(&target.path)
            {
                self.outputs.push(Output::released(target.clone(), None));
            }
        }
        Ok(())
    }

    fn want_of_pack(
        &mut self,
        pack: &Pack,
        target: &Target,
        pin: Pin,
        content: Option<Content>,
    ) -> &mut Output {
        let skill = pin.entry().and_then(|entry| entry.strip_prefix("skill:"));
        let main = skill.map(|name| pack.skills.child(name).child(SKILL_FILE));
        let output = self.want(target, pin, content);
        // A new file of a skill is not installed if the user has deleted that skill.
        output
            .sources
            .extend(main.filter(|main| *main != target.path));
        if pack.choice.managed {
            output.on_edit = if pack.was_managed {
                OnEdit::Overwrite
            } else {
                OnEdit::Refuse
            };
        }
        output
    }

    /// Leaves a pack at its pinned commit. The cache may have the content of that commit.
    fn keep(&mut self, pack: &Pack, cached: Option<&Delivery>) {
        let Pack {
            inputs,
            name,
            choice,
            stored,
            ..
        } = *pack;
        let chosen = cached.into_iter().flat_map(|delivery| &delivery.chosen);
        let at_hand: HashMap<&Target, &Content> = chosen
            .flat_map(|(_, contents)| contents.files.iter().chain(&contents.licences))
            .collect();
        for (target, pin) in stored.of_pack(name) {
            if pin.entry().is_some_and(|entry| choice.wants(entry)) {
                let content = at_hand.get(target).filter(|content| {
                    digest(&content.bytes) == pin.digest && !inputs.is_excluded(&target.path)
                });
                self.want_of_pack(pack, target, pin.clone(), content.copied().cloned());
            }
        }
        let mut pin = stored.packs.get(name).cloned();
        if pin.as_ref().is_none_or(|pin| pin.origin != choice.origin()) {
            let message =
                format!("the pack {name} is not installed from the source that the config names");
            let fix = format!("agentlay update {name}");
            self.findings
                .push(Finding::new(Code::PackOutdated, CONFIG_PATH, message, fix));
        }
        // `remove` narrows the choice of entries, and the pin is updated to match without a fetch.
        let before = inputs
            .project
            .config
            .packs
            .get(name)
            .map(PackChoice::digest);
        if let Some(pin) = pin
            .as_mut()
            .filter(|pin| before.as_ref() == Some(&pin.choice))
        {
            pin.choice = choice.digest();
        }
        if let Some(mut pin) = pin {
            pin.entries.retain(|id, _| choice.wants(id));
            self.pins.packs.insert(name.to_owned(), pin);
        }
        if before.is_some_and(|before| before != choice.digest())
            && stored
                .packs
                .get(name)
                .is_some_and(|old| old.seal == stored.seal(name))
        {
            self.seal(name);
        }
    }

    fn seal(&mut self, pack: &str) {
        let seal = self.pins.seal(pack);
        self.pins
            .packs
            .entry(pack.to_owned())
            .and_modify(|pin| pin.seal = seal);
    }

    /// Moves a pack to the commit that was fetched.
    fn receive(
        &mut self,
        pack: &Pack,
        owners: &mut Owners,
        delivery: &Delivery,
    ) -> Result<(), Finding> {
        let Pack {
            inputs,
            name,
            choice,
            stored,
            ..
        } = *pack;
        let (mut admitted, mut held) = (
            Vec::new(),
            BTreeSet::from_iter(delivery.broken.keys().cloned()),
        );
        for chosen in &delivery.chosen {
            if is_excluded(inputs, chosen) || held.contains(&chosen.0.id()) {
                continue;
            }
            match owners.admit(inputs, (name, choice, stored), delivery, chosen) {
                Ok(()) => admitted.push(chosen),
                Err(finding) if finding.is_error() => return Err(finding),
                Err(finding) => {
                    held.insert(chosen.0.id());
                    self.findings.push(finding);
                }
            }
        }
        let pin = pin_for(pack, delivery, &admitted);
        for (entry, contents) in &admitted {
            self.receive_files(pack, delivery, &pin, &entry.id(), &contents.files);
            self.receive_files(pack, delivery, &pin, LICENCE_ENTRY, &contents.licences);
        }
        let keeps_a_single_file = held.iter().any(|id| !id.starts_with("skill:"));
        for (target, pin) in stored.of_pack(name) {
            let stays =
                |entry: &str| held.contains(entry) || entry == LICENCE_ENTRY && keeps_a_single_file;
            if pin.entry().is_some_and(stays) && !self.pins.files.contains_key(target) {
                self.want_of_pack(pack, target, pin.clone(), None);
            }
        }
        self.pins.packs.insert(name.to_owned(), pin);
        self.seal(name);
        self.review(pack, &admitted);
        let news = News {
            name,
            choice,
            delivery,
            before: stored,
            after: &self.pins,
        };
        self.messages.extend(news.messages());
        self.findings.extend(news.left_out());
        Ok(())
    }

    fn receive_files(
        &mut self,
        pack: &Pack,
        delivery: &Delivery,
        PackPin { commit, .. }: &PackPin,
        entry: &str,
        files: &BTreeMap<Target, Content>,
    ) {
        for (target, content) in files {
            if pack.inputs.is_excluded(&target.path) || self.pins.files.contains_key(target) {
                continue;
            }
            let pin = Pin {
                supplier: Supplier::Pack {
                    name: pack.name.to_owned(),
                    entry: entry.to_owned(),
                    commit: commit.clone(),
                },
                digest: digest(&content.bytes),
            };
            let output = self.want_of_pack(pack, target, pin, Some(content.clone()));
            output
                .versions
                .extend(delivery.bases.get(target).into_iter().flatten().cloned());
        }
    }

    /// Returns the files of an entry that are new or differ from their pins.
    fn changed<'c>(&self, pack: &Pack, contents: &'c Contents) -> Vec<Changed<'c>> {
        let changed = |(target, content): (&'c Target, &'c Content)| {
            let (old, new) = (pack.stored.files.get(target), self.pins.files.get(target)?);
            let now = || installed(pack.inputs, target);
            old.is_none_or(|old| old.digest != new.digest)
                .then(|| Changed {
                    target,
                    content,
                    before: old.map(|_| now().unwrap_or_default()),
                })
        };
        contents
            .files
            .iter()
            .chain(&contents.licences)
            .filter_map(changed)
            .collect()
    }

    /// Sums up each entry that changes, and names what a reviewer should look at.
    fn review(&mut self, pack: &Pack, admitted: &[&Chosen]) {
        let (had, has) = (
            pack.stored.entries_of(pack.name),
            self.pins.entries_of(pack.name),
        );
        let mut review = BTreeMap::<String, Reviewed>::new();
        let mut count = |id: &str, old: &[u8], new: &[u8]| {
            let action = match (had.contains(id), has.contains(id)) {
                (false, _) => Action::Create,
                (true, true) => Action::Update,
                (true, false) => Action::Delete,
            };
            let blank = || Reviewed {
                pack: pack.name.to_owned(),
                id: id.to_owned(),
                action,
                files: 0,
                added: 0,
                removed: 0,
            };
            let (entry, (added, removed)) = (
                review.entry(id.to_owned()).or_insert_with(blank),
                review::lines_changed(old, new),
            );
            (entry.files, entry.added, entry.removed) = (
                entry.files + 1,
                entry.added + added,
                entry.removed + removed,
            );
        };
        let (mut findings, mut alerts) = (Vec::new(), Vec::new());
        let exists = |path: &RelPath| {
            pack.inputs.draft.is_file(path) || self.pins.files.contains_key(&Target::file(path))
        };
        for (entry, contents) in admitted {
            let changed = self.changed(pack, contents);
            for Changed {
                target,
                content,
                before,
            } in &changed
            {
                findings.extend(review::shortcomings(target, content, contents, &exists));
                if contents.files.contains_key(*target) {
                    count(
                        &entry.id(),
                        before.as_deref().unwrap_or_default(),
                        &content.bytes,
                    );
                }
            }
            if !changed.is_empty() {
                findings.extend(contents.findings.iter().cloned());
                if let Some((file, first)) = entry.needs.as_ref().zip(changed.first()) {
                    let message = format!(
                        "{} needs the pack's {file}, which is not installed",
                        entry.id()
                    );
                    findings.push(Finding::new(
                        Code::PackIncomplete,
                        &first.target.path,
                        message,
                        "add what it needs, or do without this entry",
                    ));
                }
                alerts.extend(alerts::of(entry, &changed));
            }
        }
        for (target, pin) in pack
            .stored
            .of_pack(pack.name)
            .filter(|(target, _)| !self.pins.files.contains_key(*target))
        {
            let old = installed(pack.inputs, target).unwrap_or_default();
            if let Some(id) = pin.entry().filter(|id| *id != LICENCE_ENTRY) {
                count(id, &old, &[]);
                alerts.extend(
                    alerts::lifted_switch(id, &target.path, &old, &[]).filter(|_| has.contains(id)),
                );
                alerts.extend(
                    alerts::lifted_rules(id, &old, &[])
                        .filter(|_| id.starts_with(Kind::Guard.name())),
                );
            }
        }
        self.findings.extend(findings);
        self.alerts.extend(alerts);
        self.review.extend(review.into_values());
    }
}

/// Returns the pack's pin after a delivery. The pin stays on its commit if the new commit changes no installed entry,
/// so that the project's history does not fill up with updates that change nothing.
fn pin_for(pack: &Pack, delivery: &Delivery, admitted: &[&Chosen]) -> PackPin {
    let Pack {
        name,
        choice,
        stored,
        ..
    } = *pack;
    let (old, installed) = (stored.packs.get(name), stored.entries_of(name));
    // An entry that is defective or incomplete in the pack itself does not count as missing from the project.
    let is_owed = |(entry, contents): &&Chosen| {
        installed.contains(entry.id().as_str())
            || contents.defect.is_none()
                && (entry.needs.is_none() || choice.only.contains(&entry.id()))
    };
    let mut entries = BTreeMap::from_iter(
        delivery
            .chosen
            .iter()
            .filter(is_owed)
            .map(|(entry, _)| (entry.id(), entry.path.clone())),
    );
    for (id, fault) in &delivery.broken {
        let known = old.and_then(|old| old.entries.get(id).cloned());
        entries.insert(
            id.clone(),
            known.unwrap_or_else(|| RelPath::from_trusted(&fault.path)),
        );
    }
    // The user's consent to an entry that has gone must not pass to another plugin's entry of that name.
    for (id, path) in old.iter().flat_map(|old| &old.entries) {
        if choice.only.contains(id) && needs_consent(id) {
            entries.entry(id.clone()).or_insert_with(|| path.clone());
        }
    }
    let flawed = flawed(pack, delivery);
    let is_unchanged = |old: &&PackPin| {
        old.origin == choice.origin()
            && old.flawed.is_subset(&flawed)
            && (old.flawed == flawed || old.commit != delivery.commit)
            && old.seal.is_some()
            && (delivery.earlier.is_some() || old.commit == delivery.commit)
            && old.entries.keys().eq(entries.keys())
            && admitted
                .iter()
                .all(|(entry, _)| installed.contains(entry.id().as_str()))
            && delivery.altered(stored, name).is_empty()
    };
    match old.filter(is_unchanged) {
        Some(old) if old.seal == stored.seal(name) => PackPin {
            choice: choice.digest(),
            ..old.clone()
        },
        _ => PackPin {
            commit: delivery.commit.clone(),
            origin: choice.origin(),
            choice: choice.digest(),
            version: delivery.version.clone(),
            entries,
            scripts: scripts_of(admitted),
            flawed,
            seal: None,
        },
    }
}

fn scripts_of(admitted: &[&Chosen]) -> BTreeSet<RelPath> {
    let skills = admitted
        .iter()
        .filter(|(entry, _)| entry.kind == Kind::Skill);
    let files = skills.flat_map(|(_, contents)| &contents.files);
    files
        .filter(|(_, content)| content.executable)
        .map(|(target, _)| target.path.clone())
        .collect()
}

/// Returns the entries of a managed pack that the project does not get whole. One that broke after it was installed
/// keeps its whole older version.
fn flawed(pack: &Pack, delivery: &Delivery) -> BTreeSet<String> {
    let refused = delivery.offer.refused.iter().map(|(id, _)| id.clone());
    let defective = delivery.chosen.iter().filter(|(entry, contents)| {
        let id = entry.id();
        contents.defect.is_some()
            || entry.needs.is_some()
                && !pack.choice.only.contains(&id)
                && !pack.stored.entries_of(pack.name).contains(id.as_str())
    });
    let was_flawed = |id: &String| {
        pack.stored
            .packs
            .get(pack.name)
            .is_some_and(|old| old.flawed.contains(id))
    };
    let all = refused.chain(defective.map(|(entry, _)| entry.id()));
    all.filter(|id| pack.choice.managed && pack.choice.wants(id) && !needs_consent(id))
        .filter(|id| !delivery.broken.contains_key(id) || was_flawed(id))
        .collect()
}
