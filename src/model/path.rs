//! Paths that cannot leave their root.

use std::borrow::Borrow;
use std::fmt;
use std::path::{Component, Path, PathBuf};

/// A normalised path below a root. It cannot name anything outside that root, or inside `.git`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RelPath(String);

impl RelPath {
    pub const ROOT: Self = Self(String::new());

    /// Builds a path without checking it. Use this only for paths that come from agentlay itself.
    pub fn from_trusted(path: &str) -> Self {
        Self::ROOT.child(path)
    }

    /// Parses an untrusted path, such as one that a repository supplies.
    pub fn parse(path: &str) -> Option<Self> {
        Self::ROOT.join(path)
    }

    /// The part of `path` below `base`.
    pub fn below(base: &Path, path: &Path) -> Option<Self> {
        path.strip_prefix(base)
            .ok()?
            .components()
            .try_fold(Self::ROOT, |found, part| match part {
                Component::Prefix(_) | Component::RootDir => None,
                _ => found.join(part.as_os_str().to_str()?),
            })
    }

    /// Follows an untrusted relative path from this folder.
    pub fn join(&self, relative: &str) -> Option<Self> {
        if relative.starts_with('/')
            || relative.contains('\0')
            || (cfg!(windows) && relative.contains(['\\', ':']))
        {
            return None;
        }
        let mut joined = String::with_capacity(self.0.len() + relative.len() + 1);
        joined.push_str(&self.0);
        for part in relative.split('/') {
            match part {
                "" | "." => {}
                ".." if joined.is_empty() => return None,
                ".." => joined.truncate(joined.rfind('/').unwrap_or(0)),
                _ if is_git_folder(part) => return None,
                _ => joined.extend([if joined.is_empty() { "" } else { "/" }, part]),
            }
        }
        Some(Self(joined))
    }

    /// Appends names that come from agentlay or from a folder listing.
    pub fn child(&self, names: &str) -> Self {
        match (self.is_root(), names.is_empty()) {
            (_, true) => self.clone(),
            (true, _) => Self(names.to_owned()),
            _ => Self([&self.0, names].join("/")),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    /// Splits a path string into its folder and its file name.
    pub fn split(path: &str) -> (&str, &str) {
        memchr::memrchr(b'/', path.as_bytes())
            .map_or(("", path), |slash| (&path[..slash], &path[slash + 1..]))
    }

    pub fn parent(&self) -> Self {
        Self(Self::split(&self.0).0.to_owned())
    }

    pub fn name(&self) -> &str {
        Self::split(&self.0).1
    }

    pub fn extension(&self) -> Option<&str> {
        self.name().rsplit_once('.').map(|(_, extension)| extension)
    }

    /// Whether the file name marks the file as personal, as `.env` and `CLAUDE.local.md` do.
    pub fn is_personal(&self) -> bool {
        let name = self.name();
        let is_sample = [".example", ".sample", ".template"]
            .iter()
            .any(|end| name.ends_with(end));
        name.contains(".local.") || ((name == ".env" || name.starts_with(".env.")) && !is_sample)
    }

    /// Returns the reason why Windows cannot store a file at this path, if there is one.
    pub fn unportable(&self) -> Option<&'static str> {
        let is_a_device = |part: &str| {
            let stem = part
                .split('.')
                .next()
                .unwrap_or(part)
                .trim_end()
                .to_ascii_uppercase();
            matches!(
                stem.as_bytes(),
                b"CON"
                    | b"PRN"
                    | b"AUX"
                    | b"NUL"
                    | [b'C', b'O', b'M', b'1'..=b'9']
                    | [b'L', b'P', b'T', b'1'..=b'9']
            )
        };
        self.parts().find_map(|part| match part {
            _ if part.contains(|c: char| c.is_ascii_control() || "<>:\"\\|?*".contains(c)) => {
                Some("has a character that Windows does not allow in names")
            }
            _ if part.ends_with(['.', ' ']) => {
                Some("has a name that ends in a dot or a space, which Windows drops")
            }
            _ if part.len() > 255 => Some("has a name of more than 255 bytes"),
            _ => is_a_device(part).then_some("has a name that Windows reserves for a device"),
        })
    }

    /// Whether this is one of agentlay's temporary files, which is about to be renamed into place or was
    /// left by a crash.
    pub fn is_staged(&self) -> bool {
        self.name().starts_with(".agentlay-") && self.name().ends_with(".tmp")
    }

    /// The root, each folder on the way, and this path.
    pub fn ancestors(&self) -> Vec<Self> {
        let ends = self
            .0
            .match_indices('/')
            .map(|(at, _)| at)
            .chain((!self.is_root()).then_some(self.0.len()));
        std::iter::once(Self::ROOT)
            .chain(ends.map(|end| Self(self.0[..end].to_owned())))
            .collect()
    }

    /// Returns the rest of the path after `folder`, if this path is that folder or lies in it.
    pub fn inside(&self, folder: &str) -> Option<&str> {
        if folder.is_empty() {
            return Some(&self.0);
        }
        match self.0.strip_prefix(folder)? {
            rest if rest.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    /// Returns this path relative to `folder`.
    pub fn seen_from(&self, folder: &Self) -> String {
        let shared = self
            .parts()
            .zip(folder.parts())
            .take_while(|(a, b)| a == b)
            .count();
        folder
            .parts()
            .skip(shared)
            .map(|_| "..")
            .chain(self.parts().skip(shared))
            .collect::<Vec<_>>()
            .join("/")
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        let mut path = PathBuf::with_capacity(root.as_os_str().len() + self.0.len() + 1);
        path.push(root);
        if cfg!(unix) && !self.is_root() {
            path.push(&self.0)
        } else {
            path.extend(self.parts())
        }
        path
    }
}

/// Whether a name can refer to `.git`. Windows drops trailing dots and spaces, and also accepts the short name `git~1`.
fn is_git_folder(name: &str) -> bool {
    name.trim_end_matches(['.', ' '])
        .eq_ignore_ascii_case(".git")
        || name.eq_ignore_ascii_case("git~1")
}

impl serde::Serialize for RelPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl<'de> serde::Deserialize<'de> for RelPath {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| serde::de::Error::custom("the path leaves the project"))
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_root() { "." } else { &self.0 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untrusted_paths_stay_inside() {
        for path in [
            "../x",
            "a/../../x",
            "/etc/x",
            ".git/config",
            "a/.GIT/x",
            ".git./x",
            "a\0b",
        ] {
            assert_eq!(RelPath::parse(path), None, "{path}");
        }
        assert_eq!(
            RelPath::parse("./a//b/../c"),
            Some(RelPath::from_trusted("a/c"))
        );
    }

    #[test]
    fn relates_paths_by_whole_names() {
        let path = RelPath::from_trusted("ab/c/d.md");
        assert_eq!(path.inside("a"), None);
        assert_eq!(path.inside("ab"), Some("c/d.md"));
        assert_eq!(path.seen_from(&RelPath::from_trusted("ab/x")), "../c/d.md");
    }
}
