//! The committed record of which files are agentlay's.

use super::guard::{OwnedGuard, Slot};
use super::pack::{LockedFile, LockedPack, PackPlace};
use super::{Part, RelPath, Target};
use std::collections::{BTreeMap, BTreeSet};

pub const LOCK_PATH: &str = ".agents/agentlay.lock";

/// Which files are ours, and from what.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    pub release: Option<Release>,
    /// The digest of the guide that was installed.
    pub guide: Option<String>,
    pub files: BTreeMap<RelPath, Owned>,
    pub settings: BTreeMap<RelPath, Merged>,
    pub guards: BTreeMap<RelPath, BTreeMap<Slot, OwnedGuard>>,
    /// Their files are sources like the project's own, so they are not among `files`.
    pub packs: BTreeMap<String, LockedPack>,
    /// Where the stored file has git's conflict markers, if it was read from their two sides.
    pub conflict_line: Option<usize>,
}

/// What the lock says of an output while that is ours.
#[derive(Clone, Debug, Default)]
pub enum Claim {
    /// Mirrors stay out of the lock, so that branches merge as their sources do.
    #[default]
    Nothing,
    File(Owned),
    /// With its digest.
    Guide(String),
    Settings(Created, OwnedServer),
    Guard(OwnedGuard),
    /// With the name of its pack.
    Pack(String, LockedFile),
}

impl Claim {
    pub fn outlives_removal(&self) -> bool {
        matches!(self, Self::Settings(_, server) if server.is_off)
    }
}

impl Lock {
    pub fn edition(&self) -> Edition {
        if self
            .release
            .as_ref()
            .is_some_and(|release| release.version.starts_with("0.1."))
        {
            Edition::First
        } else {
            Edition::Current
        }
    }

    pub fn claim(&mut self, target: &Target, claim: &Claim) {
        match claim {
            Claim::Nothing => {}
            Claim::File(owned) if self.files.get(&target.path) == Some(owned) => {}
            Claim::File(owned) => _ = self.files.insert(target.path.clone(), owned.clone()),
            Claim::Guide(digest) => self.guide = Some(digest.clone()),
            Claim::Pack(name, file) => {
                let files = &mut self.packs.entry(name.clone()).or_default().files;
                files.extend(PackPlace::of(target).map(|place| (place, file.clone())));
            }
            Claim::Guard(owned) => {
                if let Part::Guard(slot) = &target.part {
                    let ours = self.guards.entry(target.path.clone()).or_default();
                    ours.insert(slot.clone(), owned.clone());
                }
            }
            Claim::Settings(created, server) => {
                let merged = self.settings.entry(target.path.clone()).or_default();
                merged.created = merged.created.max(*created);
                if let Part::Server(name) = &target.part {
                    merged.servers.insert(name.clone(), server.clone());
                }
            }
        }
    }

    /// Returns whether the lock had the target.
    pub fn release(&mut self, target: &Target, claim: &Claim) -> bool {
        if let (Claim::Pack(name, _), Some(place)) = (claim, PackPlace::of(target)) {
            return self
                .packs
                .get_mut(name)
                .is_some_and(|pack| pack.files.remove(&place).is_some());
        }
        match &target.part {
            Part::File => self.files.remove(&target.path).is_some(),
            Part::Skeleton => self.settings.remove(&target.path).is_some(),
            Part::Server(name) => self
                .settings
                .get_mut(&target.path)
                .is_some_and(|merged| merged.servers.remove(name).is_some()),
            Part::Guard(slot) => self.release_guard(&target.path, slot),
            Part::RunBit | Part::Mirror | Part::Addition | Part::Import(_) | Part::Guide => false,
        }
    }

    fn release_guard(&mut self, path: &RelPath, slot: &Slot) -> bool {
        let Some(owned) = self.guards.get_mut(path).and_then(|ours| ours.remove(slot)) else {
            return false;
        };
        self.guards.retain(|_, ours| !ours.is_empty());
        // A file that was made for a guard now goes with its last server.
        if let Some(merged) = self.settings.get_mut(path).filter(|_| owned.found == 0) {
            merged.created = Created::File;
        }
        true
    }

    /// Where files are `still_ours`, takes back the entries of an earlier lock that this one lacks, and what that
    /// knew of how each file was found.
    pub fn recall(&mut self, earlier: Self, still_ours: impl Fn(&RelPath) -> bool) {
        let of_packs = self.packs.values().flat_map(|pack| pack.files.keys());
        let sources: BTreeSet<RelPath> = (self.files.values().filter_map(Owned::source))
            .chain(of_packs.map(|place| &place.path))
            .cloned()
            .collect();
        for (path, owned) in earlier.files {
            if !self.files.contains_key(&path) && !sources.contains(&path) && still_ours(&path) {
                self.files.insert(path, owned);
            }
        }
        for (path, then) in earlier.settings {
            if self.settings.get(&path) != Some(&then) && still_ours(&path) {
                let now = self.settings.entry(path).or_default();
                now.created = then.created;
                for (name, then) in then.servers {
                    let now = now.servers.entry(name).or_insert_with(|| then.clone());
                    (now.adopted, now.is_off) = (then.adopted, then.is_off);
                }
            }
        }
        for (path, then) in earlier.guards {
            if self.guards.get(&path) != Some(&then) && still_ours(&path) {
                let now = self.guards.entry(path).or_default();
                for (slot, then) in then {
                    now.entry(slot).or_insert_with(|| then.clone()).found = then.found;
                }
            }
        }
    }

    /// Without how the unshared settings files were found, which differs from one checkout to the next.
    pub fn as_shared(&self, is_unshared: impl Fn(&RelPath) -> bool) -> Self {
        let mut lock = self.clone();
        lock.settings.retain(|path, merged| {
            if !is_unshared(path) {
                return true;
            }
            merged.created = Created::Nothing;
            merged.servers.retain(|_, server| !server.is_off);
            (merged.servers.values_mut()).for_each(|server| server.adopted = false);
            !merged.servers.is_empty()
        });
        for (_, ours) in lock.guards.iter_mut().filter(|(path, _)| is_unshared(path)) {
            ours.values_mut().for_each(|owned| owned.found = 0);
        }
        lock
    }

    /// The entries of two branches together. `None` if they say different things of one file or of the payload.
    pub fn joined_with(mut self, other: Self) -> Option<Self> {
        for (path, owned) in other.files {
            if *self.files.entry(path).or_insert_with(|| owned.clone()) != owned {
                return None;
            }
        }
        for (path, Merged { created, servers }) in other.settings {
            let merged = self.settings.entry(path).or_default();
            merged.created = merged.created.max(created);
            merged.servers.extend(servers);
        }
        for (path, ours) in other.guards {
            self.guards.entry(path).or_default().extend(ours);
        }
        for (name, pack) in other.packs {
            if *self.packs.entry(name).or_insert_with(|| pack.clone()) != pack {
                return None;
            }
        }
        (self.release == other.release && self.guide == other.guide).then_some(self)
    }
}

/// The payload that a project has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub version: String,
    pub digest: String,
}

/// Which outputs and defaults a project has asked for, by its first `init` or its last `update`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edition {
    /// Release 0.1.
    First,
    Current,
}

impl Release {
    /// A version that is not semver ranks below all others.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        let rank = |release: &Self| {
            let version = semver::Version::parse(&release.version).ok()?;
            Some((version.major, version.minor, version.patch, version.pre))
        };
        rank(self) > rank(other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owned {
    /// Installed from the payload, with this digest.
    Payload(String),
    /// A copy of a skill's file. An adopted one was there before agentlay.
    Copy { of: RelPath, adopted: bool },
    /// A subagent or command in another host's format.
    Translation { of: RelPath, adopted: bool },
}

impl Owned {
    pub fn source(&self) -> Option<&RelPath> {
        match self {
            Self::Payload(_) => None,
            Self::Copy { of, .. } | Self::Translation { of, .. } => Some(of),
        }
    }
}

/// Our part of a host's settings file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    pub created: Created,
    pub servers: BTreeMap<String, OwnedServer>,
}

/// Our part of one server's entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnedServer {
    /// The keys that we wrote, as `args` or `env.NAME`. Empty where release 0.1 wrote it, which owned them all.
    pub keys: BTreeSet<String>,
    /// Whether it was there, and equal, before agentlay.
    pub adopted: bool,
    /// Whether agentlay has switched it off, or taken an adopted one out for a ban. Either ends when it is wanted again.
    pub is_off: bool,
}

/// How much of a settings file would not be there without agentlay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Created {
    #[default]
    Nothing,
    Key,
    File,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_rank_as_semver_does() {
        let release = |version: &str| Release {
            version: version.into(),
            digest: String::new(),
        };
        let rising = [
            "0.9.0",
            "0.10.0",
            "1.0.0-rc.1",
            "1.0.0-rc.2",
            "1.0.0-rc.10",
            "1.0.0",
        ]
        .map(release);
        for pair in rising.windows(2) {
            assert!(
                pair[1].is_newer_than(&pair[0]) && !pair[0].is_newer_than(&pair[1]),
                "{pair:?}"
            );
        }
        assert!(!release("1.0.0").is_newer_than(&release("1.0.0+a-b")));
    }
}
