//! Deny and ask rules in no host's format, and the places that they take in a host's config.

use super::Ability;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

/// The stricter one comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Hash)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Ruling {
    Deny,
    Ask,
}

impl Ruling {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub ruling: Ruling,
    pub subject: Subject,
}

/// What a guard is about. Each pattern is a glob, in which a backslash makes the next character literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Whole(Ability),
    /// A command line. A final ` *` also matches no argument at all.
    Command(String),
    /// A file that may not be read may not be changed either.
    Read(Paths),
    Edit(Paths),
    Domain(String),
    Mcp {
        server: String,
        tool: String,
    },
    /// A rule that only its own host can follow, and why.
    Other(&'static str),
}

/// The paths that match `glob`, and all below them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Paths {
    pub base: Base,
    pub glob: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Project,
    Home,
    FileSystem,
}

impl fmt::Display for Paths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = match self.base {
            Base::Project => "",
            Base::Home => "~/",
            Base::FileSystem => "/",
        };
        write!(f, "{base}{}", self.glob)
    }
}

/// One line that is the same for equal guards.
impl fmt::Display for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.ruling.name())?;
        match &self.subject {
            Subject::Whole(ability) => write!(f, "tool {}", format!("{ability:?}").to_lowercase()),
            Subject::Command(pattern) => write!(f, "command {pattern}"),
            Subject::Read(paths) => write!(f, "read {paths}"),
            Subject::Edit(paths) => write!(f, "edit {paths}"),
            Subject::Domain(domain) => write!(f, "fetch {domain}"),
            Subject::Mcp { server, tool } => write!(f, "mcp {server} {tool}"),
            Subject::Other(_) => write!(f, "other"),
        }
    }
}

/// How well a host holds to a guard.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Strength {
    Enforced,
    /// With what gets past it.
    Weaker(String),
    /// With the reason.
    Missing(String),
}

/// Where a guard, or a setting that it needs, stands in a config file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Slot {
    Key(Vec<String>),
    /// A string in the list under those keys.
    Item(Vec<String>, String),
    /// A statement under a comment of ours, in a file of rules.
    Paragraph(String),
}

impl Slot {
    pub fn key(keys: &[&str]) -> Self {
        Self::Key(keys.iter().map(|key| (*key).to_owned()).collect())
    }

    pub fn item(keys: &[&str], item: &str) -> Self {
        let keys = keys.iter().map(|key| (*key).to_owned()).collect();
        Self::Item(keys, item.to_owned())
    }

    /// The keys of the objects and the list that hold it, from the outside in.
    pub fn holders(&self) -> &[String] {
        match self {
            Self::Key(keys) => keys.split_last().map_or(&[], |(_, holders)| holders),
            Self::Item(keys, _) => keys,
            Self::Paragraph(_) => &[],
        }
    }

    /// Takes it out of its file's data.
    pub fn remove_from(&self, data: &mut Value) {
        let holder = self
            .holders()
            .iter()
            .try_fold(data, |data, key| data.get_mut(key));
        match (self, holder) {
            (Self::Key(keys), Some(Value::Object(members))) => {
                _ = keys.last().map(|key| members.shift_remove(key))
            }
            (Self::Item(_, item), Some(Value::Array(items))) => items.retain(|other| other != item),
            _ => {}
        }
    }

    /// Its name in the lock: the keys with ` > ` between them, and ` >> ` before an item.
    pub fn id(&self) -> String {
        let spell = |word: &String| word.replace('%', "%25").replace('>', "%3E");
        let path = |keys: &[String]| keys.iter().map(spell).collect::<Vec<_>>().join(" > ");
        match self {
            Self::Key(keys) => path(keys),
            Self::Item(keys, item) => format!("{} >> {}", path(keys), spell(item)),
            Self::Paragraph(name) => format!("# {name}"),
        }
    }

    pub fn from_id(id: &str) -> Self {
        let read = |word: &str| word.replace("%3E", ">").replace("%25", "%");
        let path = |keys: &str| keys.split(" > ").map(read).collect();
        match (id.strip_prefix("# "), id.split_once(" >> ")) {
            (Some(name), _) => Self::Paragraph(name.to_owned()),
            (_, Some((keys, item))) => Self::Item(path(keys), read(item)),
            _ => Self::Key(path(id)),
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(keys) => write!(f, "{}", keys.join(" > ")),
            Self::Item(_, name) | Self::Paragraph(name) => write!(f, "{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_comes_back_from_its_id() {
        for slot in [
            Slot::key(&["permission", "bash *", "echo > a >> b %3E "]),
            Slot::item(&["permissions", "deny"], "Shell(a >> b)"),
            Slot::Paragraph("deny command a > b".into()),
        ] {
            assert_eq!(Slot::from_id(&slot.id()), slot);
        }
    }
}
