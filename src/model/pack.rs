//! A project's settings for a pack: where it comes from, and which of its entries to install.

use super::{Kind, digest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// The folder for the licences of a pack's single-file entries. A skill keeps its licence in its own folder.
pub const LICENCES: &str = ".agents/licenses";
/// Where the first account keeps its packs' skills once there is a second account, whose hosts would find them in the
/// neutral folder. The real folder is beside the personal config, and no host reads it.
pub const SKILLS_APART: &str = ".packs/skills";
/// Where each pack's deny and ask rules are kept, in the dialect of `GUARD_HOST`.
pub const GUARDS: &str = ".agents/guards";
pub const GUARD_HOST: &str = "claude";
/// Where each pack's hooks are kept, with their scripts.
pub const HOOKS: &str = ".agents/hooks";
/// The entry id that the lock uses for a file in `LICENCES`, which belongs to no real entry.
pub const LICENCE_ENTRY: &str = "license";

/// Returns the id by which the config and the lock name an entry, such as `skill:review`.
pub fn entry_id(kind: Kind, name: &str) -> String {
    format!("{}:{name}", kind.name())
}

/// One pack in the config.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct PackChoice {
    /// A repository or a folder, with no credentials.
    pub source: String,
    /// A branch or a range of versions to follow, or a tag or commit to stay on.
    #[serde(default, rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The pack's folder in the repository.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// Whether to install every entry, including those that the pack adds later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all: bool,
    /// The entries that were chosen by name, as `KIND:NAME`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub only: BTreeSet<String>,
    /// The entries that `all` leaves out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub except: BTreeSet<String>,
    /// The extras that a chosen entry is allowed to include, such as `hooks of skill:NAME`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub allow: BTreeSet<String>,
    /// Whether a local edit fails `check`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub managed: bool,
}

impl PackChoice {
    pub fn wants(&self, entry: &str) -> bool {
        entry == LICENCE_ENTRY
            || self.only.contains(entry)
            || self.all && !self.except.contains(entry)
    }

    /// Returns the source with its ref. A pinned commit stays valid for as long as this string is unchanged.
    pub fn origin(&self) -> String {
        self.reference.as_ref().map_or(self.source.clone(), |name| {
            format!("{}#{name}", self.source)
        })
    }

    pub fn digest(&self) -> String {
        digest(&serde_json::to_vec(self).unwrap_or_default())
    }
}

pub fn short_commit(commit: &str) -> &str {
    commit.get(..10).unwrap_or(commit)
}

/// Whether an entry's id is that of a server or a hook, which is installed only when a person names it.
pub fn needs_consent(id: &str) -> bool {
    let kind = id.split(':').next().and_then(Kind::named);
    kind.is_some_and(Kind::runs_by_itself)
}

/// Returns the folder for a pack's entries of one kind, if git ignores Claude Code's own. The other hosts' copies are
/// committed, so they must be made from files that every clone has.
pub const fn folder_apart(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Subagent => Some(".agents/pack-agents"),
        Kind::Command => Some(".agents/pack-commands"),
        Kind::Rule => Some(".agents/pack-rules"),
        _ => None,
    }
}
