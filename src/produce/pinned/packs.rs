//! Packs as a supplier of pinned files. Once installed, those are sources like the project's own.

use super::admission::Owners;
use super::review::{self, Changed};
use super::{Pinned, Supply};
use crate::catalog::Entry;
use crate::catalog::pack::{Contents, Delivery, Offered};
use crate::hosts::BASELINE_SKILLS;
use crate::hosts::skills::SKILL_FILE;
use crate::model::pack::{LICENCE_ENTRY, PackChoice, short_commit};
use crate::model::{
    CONFIG_PATH, Code, Content, Finding, PackPin, Pin, Pins, RelPath, Supplier, Target, digest,
    words,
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
}

fn is_excluded(inputs: &Inputs, (entry, contents): &Chosen) -> bool {
    let mut files = contents.files.keys();
    inputs.excludes_entry(entry.kind, &entry.name)
        || files.all(|file| inputs.is_excluded(&file.path))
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
        let main = skill.map(|name| {
            RelPath::from_trusted(BASELINE_SKILLS)
                .child(name)
                .child(SKILL_FILE)
        });
        let output = self.want(target, pin, content);
        // A new file of a skill is not installed if the user has deleted that skill.
        output
            .sources
            .extend(main.filter(|main| *main != target.path));
        if pack.choice.managed {
            output.on_edit = OnEdit::Overwrite;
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
                format!("the pack {name} is not installed from the source that is named here");
            let fix = format!("agentlay update {name}");
            self.findings
                .push(Finding::new(Code::PackOutdated, CONFIG_PATH, message, fix));
        }
        // `remove` narrows a choice, and the files follow it with no fetch.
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
        self.pins
            .packs
            .extend(pin.map(|pin| (name.to_owned(), pin)));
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
        } = *pack;
        let mut admitted = Vec::new();
        let mut held = BTreeSet::new();
        for chosen in &delivery.chosen {
            if is_excluded(inputs, chosen) {
                continue;
            }
            match owners.admit(inputs, (name, choice), delivery, chosen) {
                Ok(()) => admitted.push(chosen),
                Err(finding) if finding.is_error() => return Err(finding),
                Err(finding) => {
                    held.insert(chosen.0.id());
                    self.findings.push(finding);
                }
            }
        }
        for (entry, contents) in &admitted {
            self.receive_files(pack, delivery, &entry.id(), &contents.files);
            self.receive_files(pack, delivery, LICENCE_ENTRY, &contents.licences);
        }
        for (target, pin) in stored.of_pack(name) {
            if pin.entry().is_some_and(|entry| held.contains(entry)) {
                self.want_of_pack(pack, target, pin.clone(), None);
            }
        }
        for chosen in &admitted {
            self.review(pack, chosen);
        }
        self.announce(pack, delivery, &admitted);
        let pin = PackPin {
            commit: delivery.commit.clone(),
            origin: choice.origin(),
            choice: choice.digest(),
        };
        self.pins.packs.insert(name.to_owned(), pin);
        Ok(())
    }

    fn receive_files(
        &mut self,
        pack: &Pack,
        delivery: &Delivery,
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
                    commit: delivery.commit.clone(),
                },
                digest: digest(&content.bytes),
            };
            let output = self.want_of_pack(pack, target, pin, Some(content.clone()));
            output
                .versions
                .extend(delivery.bases.get(target).into_iter().flatten().cloned());
        }
    }

    /// Names what a reviewer should look at in an entry's new and changed files.
    fn review(&mut self, pack: &Pack, (entry, contents): &Chosen) {
        let mut changed = Vec::new();
        for (target, content) in contents.files.iter().chain(&contents.licences) {
            let old = pack.stored.files.get(target);
            let new = self.pins.files.get(target);
            if new.is_some_and(|new| old.is_none_or(|old| old.digest != new.digest)) {
                let now = || pack.inputs.draft.get(&target.path).map(|file| file.bytes);
                let before = old.map(|_| now().unwrap_or_default());
                changed.push(Changed {
                    target,
                    content,
                    before,
                });
            }
        }
        if changed.is_empty() {
            return;
        }
        let exists = |path: &RelPath| {
            pack.inputs.draft.is_file(path) || self.pins.files.contains_key(&Target::file(path))
        };
        let findings: Vec<Finding> = changed
            .iter()
            .flat_map(|file| review::findings(file, contents, &exists))
            .collect();
        self.findings.extend(findings);
        self.findings.extend(contents.findings.iter().cloned());
        self.alerts.extend(review::alerts(entry, &changed));
    }

    /// Says which entries arrive, which are newly offered and which are gone.
    fn announce(&mut self, pack: &Pack, delivery: &Delivery, admitted: &[&Chosen]) {
        let Pack {
            name,
            choice,
            stored,
            ..
        } = *pack;
        let installed = stored.packs.get(name);
        let is_first_of_all = installed.is_none() && choice.all;
        let had = stored.of_pack(name).filter_map(|(_, pin)| pin.entry());
        let mut had: BTreeSet<String> = had.map(str::to_owned).collect();
        had.remove(LICENCE_ENTRY);
        let has: BTreeSet<String> = admitted.iter().map(|(entry, _)| entry.id()).collect();
        let entries = &delivery.offer.entries;
        let offered: BTreeSet<String> = entries.iter().map(Offered::id).collect();
        let is_news = |id: &String| match &delivery.earlier_ids {
            Some(earlier) => !earlier.contains(id),
            None => is_first_of_all,
        };
        let unchosen = entries
            .iter()
            .filter(|entry| !entry.is_chosen(choice) && !entry.is_internal);
        if let Some(old) = installed.and_then(|pin| pin.commit.as_deref())
            && let Some(new) = delivery.commit.as_deref().filter(|new| *new != old)
        {
            let [old, new] = [old, new].map(short_commit);
            self.messages
                .push(format!("The pack {name} moves from {old} to {new}."));
        }
        for (title, ids) in [
            (
                format!("Installed from {name}"),
                words::some_of(&has - &had),
            ),
            (
                format!(
                    "Offered by {name}, and installed only by `agentlay add {name} --only NAME`"
                ),
                words::list(unchosen.map(Offered::id).filter(is_news)),
            ),
            (format!("Gone from {name}"), words::list(&had - &offered)),
        ] {
            if !ids.is_empty() {
                self.messages.push(format!("{title}: {ids}."));
            }
        }
        if is_first_of_all {
            self.findings
                .extend(delivery.offer.findings.iter().cloned());
        }
    }
}
