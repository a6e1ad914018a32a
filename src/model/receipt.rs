//! Pins and receipts. A pin says which version of an output the team wants. A receipt says that agentlay
//! wrote the output.

use super::{RelPath, Target};
use std::collections::{BTreeMap, BTreeSet};

/// The versions that the team wants. They are always stored in the lock, even for files that git ignores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pins {
    pub release: Option<Release>,
    /// The digest of the guide that was installed.
    pub guide: Option<String>,
    pub packs: BTreeMap<String, PackPin>,
    pub files: BTreeMap<Target, Pin>,
}

impl Pins {
    /// Returns one digest over everything that the lock says about a pack, so that a hand edit of the lock
    /// can be detected.
    pub fn seal(&self, pack: &str) -> Option<String> {
        let PackPin {
            commit,
            origin,
            version,
            entries,
            scripts,
            flawed,
            ..
        } = self.packs.get(pack)?;
        let files = Vec::from_iter(
            self.of_pack(pack)
                .map(|(target, pin)| (target.path.as_str(), pin.entry(), &pin.digest)),
        );
        let all = (
            commit,
            origin,
            version,
            Vec::from_iter(
                entries
                    .keys()
                    .chain(flawed)
                    .map(String::as_str)
                    .chain(scripts.iter().map(RelPath::as_str)),
            ),
            files,
        );
        Some(super::digest(&serde_json::to_vec(&all).ok()?))
    }

    /// The ids of a pack's installed entries.
    pub fn entries_of<'p>(&'p self, pack: &'p str) -> BTreeSet<&'p str> {
        let ids = self.of_pack(pack).filter_map(|(_, pin)| pin.entry());
        ids.filter(|id| *id != super::pack::LICENCE_ENTRY).collect()
    }

    /// The files and servers of one pack.
    pub fn of_pack<'p>(&'p self, pack: &'p str) -> impl Iterator<Item = (&'p Target, &'p Pin)> {
        self.files
            .iter()
            .filter(move |(_, pin)| pin.pack() == Some(pack))
    }
}

/// The version of the payload that a project has installed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
pub struct Release {
    pub version: String,
    pub digest: String,
}

/// Compares two versions as semver does. A version that is not semver ranks below all others.
pub fn is_newer(version: &str, other: &str) -> bool {
    let rank = |text: &str| {
        let version = semver::Version::parse(text).ok()?;
        Some((version.major, version.minor, version.patch, version.pre))
    };
    rank(version) > rank(other)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PackPin {
    /// A plain folder has no commit.
    pub commit: Option<String>,
    pub origin: String,
    /// The digest of the `PackChoice` from which the files were installed.
    pub choice: String,
    /// The commit's tag, if that tag is a version number.
    pub version: Option<String>,
    /// Each entry that the config asks for, with its main file in the pack. An entry that is listed here but has no
    /// pinned files could not be installed.
    pub entries: BTreeMap<String, RelPath>,
    /// The files of its skills that have the executable bit in the pack.
    pub scripts: BTreeSet<RelPath>,
    /// The wanted entries that are broken in the pack, and that are therefore missing or incomplete here.
    pub flawed: BTreeSet<String>,
    /// See `Pins::seal`. Releases before 0.3 wrote none.
    pub seal: Option<String>,
}

/// One version of one file, or one server, of the payload or a pack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    pub supplier: Supplier,
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Supplier {
    Payload,
    Pack {
        name: String,
        /// The id of the entry that the file belongs to, such as `skill:review`.
        entry: String,
        /// The commit that the file came from. It is older than the pack's commit if an update had to skip the file.
        commit: Option<String>,
    },
}

impl Pin {
    /// Whether a file is only a Git LFS pointer to the pinned version, as in a checkout without LFS. A pointer holds
    /// the digest of the exact bytes, while agentlay's digest treats CRLF as LF, so the two differ for many binary
    /// files. The digests are therefore compared only for text files that an agent reads or runs.
    pub fn is_behind_pointer(&self, path: &RelPath, bytes: &[u8]) -> bool {
        const TEXTS: [&str; 10] = [
            "md", "mdc", "toml", "json", "yaml", "yml", "txt", "sh", "py", "js",
        ];
        let Some(rest) = bytes
            .strip_prefix(b"version https://git-lfs.github.com/spec/v1")
            .filter(|rest| rest.len() < 200)
        else {
            return false;
        };
        let oid = format!("oid sha256:{}", self.digest);
        rest.trim_ascii_start().starts_with(oid.as_bytes())
            || path
                .extension()
                .is_some_and(|extension| !TEXTS.contains(&extension))
    }

    pub fn pack(&self) -> Option<&str> {
        match &self.supplier {
            Supplier::Payload => None,
            Supplier::Pack { name, .. } => Some(name),
        }
    }

    pub fn entry(&self) -> Option<&str> {
        match &self.supplier {
            Supplier::Payload => None,
            Supplier::Pack { entry, .. } => Some(entry),
        }
    }

    pub fn commit(&self) -> Option<&String> {
        match &self.supplier {
            Supplier::Payload => None,
            Supplier::Pack { commit, .. } => commit.as_ref(),
        }
    }
}

pub type Receipts = BTreeMap<Target, Receipt>;

/// The record that agentlay wrote an output, with what it was made from and what was there before.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    pub provenance: Provenance,
    pub found: Found,
}

impl Receipt {
    /// Whether agentlay wrote the output in a host's own format: it is a translation or a server.
    pub fn is_translated(&self) -> bool {
        matches!(
            self.provenance,
            Provenance::Translation { .. } | Provenance::Server { .. }
        ) && !self.is_adopted()
    }

    pub fn is_adopted(&self) -> bool {
        self.found == Found::Adopted
    }

    pub fn made_the_file(&self) -> bool {
        self.found == Found::NOTHING
    }
}

/// What an output was made from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provenance {
    Pinned(Pin),
    /// A copy of a skill's file.
    Copy {
        of: RelPath,
    },
    /// A subagent, command or rule in another host's format.
    Translation {
        of: RelPath,
        /// Whether agentlay wrote its `model`, from the config's table of models.
        sets_model: bool,
    },
    Server {
        of: RelPath,
        /// The keys that agentlay wrote, such as `args` or `env.NAME`.
        keys: BTreeSet<String>,
        /// Whether agentlay has switched the server off. It is switched on again when it is wanted again.
        is_off: bool,
    },
    Guard {
        of: RelPath,
        /// The digest of what was written. It changes only with the rule, so it causes no merge conflicts.
        digest: String,
    },
    /// A settings file that a profile makes even when there is nothing to put in it.
    Skeleton,
}

impl Provenance {
    pub fn source(&self) -> Option<&RelPath> {
        match self {
            Self::Pinned(_) | Self::Skeleton => None,
            Self::Copy { of }
            | Self::Translation { of, .. }
            | Self::Server { of, .. }
            | Self::Guard { of, .. } => Some(of),
        }
    }

    pub fn pin(&self) -> Option<&Pin> {
        match self {
            Self::Pinned(pin) => Some(pin),
            _ => None,
        }
    }

    /// Whether the output is only generated, and does not count as an entry of the project. This is false for a pack's
    /// files, which are both outputs and sources.
    pub fn is_derived(&self) -> bool {
        self.pin().is_none_or(|pin| pin.pack().is_none())
    }

    pub fn is_switched_off(&self) -> bool {
        matches!(self, Self::Server { is_off: true, .. })
    }
}

/// What was in an output's place before agentlay wrote there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Found {
    /// The number of the output's containers that already existed, counting the file first and then each enclosing key.
    /// agentlay created the others, and removes each with the last output in it.
    Containers(usize),
    /// The output already existed with the right contents. `uninstall` leaves it in place.
    Adopted,
}

impl Found {
    pub const NOTHING: Self = Self::Containers(0);

    pub fn containers(self) -> usize {
        match self {
            Self::Containers(count) => count,
            Self::Adopted => usize::MAX,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_newer;

    #[test]
    fn versions_rank_as_semver_does() {
        let rising = [
            "0.9.0",
            "0.10.0",
            "1.0.0-rc.1",
            "1.0.0-rc.2",
            "1.0.0-rc.10",
            "1.0.0",
        ];
        for pair in rising.windows(2) {
            assert!(
                is_newer(pair[1], pair[0]) && !is_newer(pair[0], pair[1]),
                "{pair:?}"
            );
        }
        assert!(!is_newer("1.0.0", "1.0.0+a-b"));
    }
}
