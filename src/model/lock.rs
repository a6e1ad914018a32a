use super::RelPath;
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
    /// Where the stored file has git's conflict markers, if it was read from their two sides.
    pub conflict_line: Option<usize>,
}

impl Lock {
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
        (self.release == other.release && self.guide == other.guide).then_some(self)
    }
}

/// The payload that a project has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub version: String,
    pub digest: String,
}

impl Release {
    pub fn is_newer_than(&self, other: &Self) -> bool {
        let rank = |version: &str| {
            let (numbers, preview) = version.split_once('-').map_or((version, false), |(numbers, _)| (numbers, true));
            (numbers.split(['.', '+']).map(|n| n.parse::<u64>().unwrap_or(0)).take(3).collect::<Vec<_>>(), !preview)
        };
        rank(&self.version) > rank(&other.version)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owned {
    /// Installed from the payload, with this digest.
    Payload(String),
    /// A copy of a skill's file. An adopted one was there before agentlay.
    Copy { of: RelPath, adopted: bool },
    /// A subagent or command in another host's format.
    Translation { of: RelPath },
}

/// Our part of a host's settings file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merged {
    pub created: Created,
    pub servers: BTreeSet<String>,
}

/// How much of a settings file would not be there without agentlay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Created {
    #[default]
    Nothing,
    Key,
    File,
}
