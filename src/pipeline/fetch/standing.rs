//! Comparing an installed pack with its source, for `outdated`.

use super::{Fetcher, Revision, Wanted, moving};
use crate::catalog;
use crate::inspect::entry_choices::known_ids;
use crate::model::pack::PackChoice;
use crate::model::{Error, Finding, Kind, Pin, pack_version, words};
use crate::produce::pinned::consent_needed;
use crate::project::Inputs;
use std::collections::BTreeSet;

/// How an installed pack compares with the latest revision at its source.
pub struct Standing {
    pub installed: Option<Revision>,
    pub latest: Revision,
    /// The entries that differ in `latest`.
    pub changes: BTreeSet<String>,
    /// The installed entries that are broken in `latest`, and that an update would therefore leave as they are.
    pub broken: BTreeSet<String>,
    /// The command that moves the pack to `latest`.
    pub command: String,
    pub findings: Vec<Finding>,
}

impl Fetcher<'_> {
    pub fn standing(&self, name: &str, choice: &PackChoice) -> Result<Standing, Error> {
        let pack = Wanted {
            name,
            choice,
            origin: &self.origin(choice, None)?,
        };
        let (latest, command) = self.latest(pack)?;
        let mut standing = Standing {
            installed: self.locked(name).map(Revision::of),
            latest: latest.clone(),
            changes: BTreeSet::new(),
            broken: BTreeSet::new(),
            command,
            findings: Vec::new(),
        };
        let has_moved = self
            .locked(name)
            .is_none_or(|locked| locked.commit != latest.commit);
        // An entry that an update held back is still at an older commit than its pack.
        let is_at_latest = |(_, pin): (_, &Pin)| pin.commit() == latest.commit.as_ref();
        let missing = self.installable(name);
        if latest.commit.is_some()
            && !has_moved
            && missing.is_empty()
            && self.pins().of_pack(name).all(is_at_latest)
        {
            return Ok(standing);
        }
        let delivery = self.deliver(pack, &self.fetch(pack, latest)?)?;
        standing.changes = delivery.changes(self.pins(), name);
        let (inputs, mut held_back) = (Inputs::stored(self.project), Vec::new());
        for chosen in &delivery.chosen {
            let id = chosen.0.id();
            if consent_needed(&inputs, (name, choice, self.pins()), &delivery, chosen).is_some() {
                if standing.changes.contains(&id) {
                    held_back.push(id);
                }
            } else if missing.contains(&id) {
                standing.changes.insert(id);
            }
        }
        // `update` has nothing more to do if only these entries are left, since each needs the user's consent.
        if !has_moved && !held_back.is_empty() && held_back.len() == standing.changes.len() {
            standing.command = format!(
                "agentlay add {name} --only {}",
                words::shell_word(&held_back.join(","))
            );
        }
        standing.broken.extend(delivery.broken.keys().cloned());
        standing.findings.extend(delivery.broken.into_values());
        Ok(standing)
    }

    /// Returns the revision to compare a pack with, and the command that moves the pack there. A pack that is fixed to
    /// one version is compared with the newest version, and a pack that is fixed to a commit is compared with `HEAD`.
    fn latest(&self, pack: Wanted) -> Result<(Revision, String), Error> {
        let Wanted {
            name,
            choice,
            origin,
        } = pack;
        let followed = origin.resolve(choice, self.pinned(pack))?;
        let version = followed.version.as_deref().or(choice.reference.as_deref());
        let ahead = match version.filter(|tag| pack_version::of_tag(tag).is_some()) {
            _ if origin.follows(choice)? => None,
            Some(version) => origin.release_after(Some(version))?,
            None => {
                let head = PackChoice {
                    reference: None,
                    ..choice.clone()
                };
                Some(origin.resolve(&head, None)?)
            }
        };
        let Some(ahead) = ahead else {
            return Ok((followed, format!("agentlay update {name}")));
        };
        let reference = ahead.version.as_ref().or(ahead.commit.as_ref());
        let command = moving(name, reference.map_or("HEAD", String::as_str));
        Ok((ahead, command))
    }

    /// Returns the entries that an earlier run had to leave out, and whose name is free now.
    fn installable(&self, pack: &str) -> BTreeSet<String> {
        let installed = self.pins().entries_of(pack);
        let owed = self
            .locked(pack)
            .into_iter()
            .flat_map(|pin| pin.entries.keys());
        let mut missing =
            BTreeSet::from_iter(owed.filter(|id| !installed.contains(id.as_str())).cloned());
        if !missing.is_empty() {
            let inputs = Inputs::stored(self.project);
            let taken = known_ids(&inputs, &catalog::project_entries(&inputs));
            let is_excluded = |id: &str| {
                id.split_once(':').is_some_and(|(kind, name)| {
                    Kind::named(kind).is_some_and(|kind| inputs.excludes_entry(kind, name))
                })
            };
            missing.retain(|id| !taken.contains(id) && !is_excluded(id));
        }
        missing
    }
}
