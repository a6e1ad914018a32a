//! A pack as it was fetched for one run, and how it differs from what is installed.

use super::{Contents, Offer, Offered, TELL_MAINTAINERS};
use crate::model::pack::LICENCE_ENTRY;
use crate::model::{Bytes, Code, Finding, Pins, Target, digest};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Default)]
pub struct Delivery {
    pub commit: Option<String>,
    /// The commit's tag, if that tag is a version.
    pub version: Option<String>,
    pub offer: Offer,
    /// The chosen entries.
    pub chosen: Vec<(Offered, Contents)>,
    /// The installed entries that are broken in this commit, each with its fault. They are not updated.
    pub broken: BTreeMap<String, Finding>,
    /// The entries that the user named in this run. The run fails if one of them cannot be installed.
    pub named: BTreeSet<String>,
    /// What the pinned commit offers, if it differs from this commit and could be read.
    pub earlier: Option<Offer>,
    /// The contents of each file in the installed commits, for use as merge bases.
    pub bases: HashMap<Target, Vec<Bytes>>,
    /// The entries in which a file's executable bit has changed since the pinned commit.
    pub other_modes: BTreeSet<String>,
}

impl Delivery {
    /// Adds the files of a commit that is installed, as merge bases.
    pub fn take_in(&mut self, installed: Self, is_pinned: bool) {
        let mut modes = HashMap::new();
        for (_, contents) in &installed.chosen {
            for (target, content) in contents.files.iter().chain(&contents.licences) {
                self.bases
                    .entry(target.clone())
                    .or_default()
                    .push(content.bytes.clone());
                modes.insert(target, content.executable);
            }
        }
        if is_pinned {
            let differs = |contents: &Contents| {
                contents.files.iter().any(|(target, new)| {
                    modes.get(target).is_some_and(|old| *old != new.executable)
                })
            };
            self.other_modes = self
                .chosen
                .iter()
                .filter(|(_, contents)| differs(contents))
                .map(|(entry, _)| entry.id())
                .collect();
            self.earlier = Some(installed.offer);
        }
    }

    /// The installed entries that differ in this commit, or that it no longer has.
    pub fn altered(&self, pins: &Pins, pack: &str) -> BTreeSet<String> {
        let mut installed: BTreeMap<&str, BTreeMap<&Target, String>> = BTreeMap::new();
        for (target, pin) in pins.of_pack(pack) {
            installed
                .entry(pin.entry().unwrap_or_default())
                .or_default()
                .insert(target, pin.digest.clone());
        }
        let mut altered = self.other_modes.clone();
        let licences = installed.remove(LICENCE_ENTRY).unwrap_or_default();
        for (entry, contents) in &self.chosen {
            let Some(pinned) = installed.remove(entry.id().as_str()) else {
                continue;
            };
            let files = contents
                .files
                .iter()
                .map(|(target, content)| (target, digest(&content.bytes)));
            let has_other_terms = contents
                .licences
                .iter()
                .any(|(target, content)| licences.get(target) != Some(&digest(&content.bytes)));
            if pinned != files.collect() || has_other_terms {
                altered.insert(entry.id());
            }
        }
        altered.extend(installed.into_keys().map(str::to_owned));
        altered.retain(|id| !self.broken.contains_key(id));
        altered
    }

    /// Adds to `broken` each installed entry that could not be installed from this commit.
    pub fn hold_defective(&mut self, pins: &Pins, pack: &str) {
        let installed = pins.entries_of(pack);
        for (entry, contents) in &self.chosen {
            let id = entry.id();
            if let Some(defect) = contents
                .defect
                .as_ref()
                .filter(|_| installed.contains(id.as_str()))
            {
                let message = format!(
                    "{id} stays as it is installed, because it is broken in the pack {pack}: {defect}"
                );
                let finding =
                    Finding::new(Code::PackIncomplete, &entry.path, message, TELL_MAINTAINERS);
                self.broken.entry(id).or_insert(finding);
            }
        }
    }

    /// Removes an entry from `broken` if it is identical to the installed version, which has the same flaws.
    pub fn excuse_unchanged(&mut self, pins: &Pins, pack: &str) {
        if !self.broken.is_empty() {
            let mut broken = std::mem::take(&mut self.broken);
            let altered = self.altered(pins, pack);
            broken.retain(|id, _| altered.contains(id));
            self.broken = broken;
        }
    }

    /// The entries that an update to this commit would change, remove or add.
    pub fn changes(&self, pins: &Pins, pack: &str) -> BTreeSet<String> {
        let mut known: BTreeSet<&str> = pins
            .of_pack(pack)
            .filter_map(|(_, pin)| pin.entry())
            .collect();
        known.extend(
            pins.packs
                .get(pack)
                .iter()
                .flat_map(|pin| pin.entries.keys())
                .map(String::as_str),
        );
        let whole = self
            .chosen
            .iter()
            .filter(|(entry, contents)| contents.defect.is_none() && entry.needs.is_none());
        let new = whole
            .map(|(entry, _)| entry.id())
            .filter(|id| !known.contains(id.as_str()));
        new.chain(self.altered(pins, pack)).collect()
    }
}
