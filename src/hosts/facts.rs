//! The description of a host, as read from its host file. Paths are relative to the project. Personal paths start with
//! `~/`, or are relative to the host's own home folder. Fields that the schema skips are only for built-in hosts.

mod cost;
mod entries;
mod hook;
mod reading;
mod servers;
mod stored;

pub use crate::document::Format;
pub use cost::*;
pub use entries::*;
pub use hook::*;
pub use reading::*;
pub use servers::*;

use super::declared::GuardFiles;
use super::registry::Code;
use super::{BASELINE_FILE, BASELINE_SKILLS};
use crate::model::{Env, Kind, RelPath};
use serde::Deserialize;
use std::path::PathBuf;

pub type Names = &'static [&'static str];

/// An AI coding agent, described by the files that it reads.
#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Facts {
    #[cfg_attr(test, schemars(skip))]
    pub id: &'static str,
    /// The name that messages use.
    pub name: &'static str,
    /// The command that starts the host. The default is the host's id.
    pub program: &'static str,
    /// The Rust implementation of the behaviour that the host's file cannot express.
    #[cfg_attr(test, schemars(skip))]
    pub code: Option<Code>,
    /// The host's position in the order of hosts. Hosts without a rank come last, sorted by id.
    #[cfg_attr(test, schemars(skip))]
    pub rank: Option<u8>,
    /// The version that the real-host test suite runs. `None` means that the facts come from the host's documentation.
    #[cfg_attr(test, schemars(skip))]
    pub tested_with: Option<&'static str>,
    /// The cells in the manual's tables that come from the host's documentation, although the suite tests the host.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub from_docs: Names,
    /// Whether `explain`, `list` and `check` cover the host even in a project that did not choose it.
    #[cfg_attr(test, schemars(skip))]
    pub is_main: bool,
    /// Whether the neutral core is this host's native format, so that the host's limits apply in every project.
    #[cfg_attr(test, schemars(skip))]
    pub is_baseline: bool,
    /// Environment variables that the host sets for the commands that it runs. Write `NAME`, or `NAME=START` to match
    /// only a value that begins with `START`.
    #[serde(deserialize_with = "stored::list")]
    pub markers: Names,
    /// Markers of other hosts that this host also sets.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub borrowed_markers: Names,
    /// Project files and folders that only this host reads.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub own_paths: Names,
    #[cfg_attr(test, schemars(skip))]
    pub home: HomeFolder,
    /// The personal files under `~/` that move into the host's home folder when `home.variable` is set.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub moved_in: Names,
    /// Whether the host stops reading the user's `~/.agents` when `home.variable` is set.
    #[cfg_attr(test, schemars(skip))]
    pub leaves_neutral_home: bool,
    pub instructions: Instructions,
    pub skills: Skills,
    pub subagents: Option<EntryFolder<SubagentFormat>>,
    pub commands: Option<EntryFolder<CommandFormat>>,
    pub rules: Option<EntryFolder<RuleFormat>>,
    /// The entries of other hosts that this host reads directly, by kind and host id.
    #[serde(deserialize_with = "stored::spread")]
    #[cfg_attr(test, schemars(skip))]
    pub also_reads: &'static [(Kind, &'static str)],
    /// The kinds that agentlay reads in this host's folders, and never writes there.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub only_read: &'static [Kind],

    /// Whether the host gets the payload's commands. It is false where the user can already start a skill as a slash
    /// command, because a command of the same name would clash with the skill.
    #[cfg_attr(test, schemars(skip))]
    pub takes_payload_commands: bool,
    #[serde(rename = "servers")]
    pub settings: Option<Settings>,
    /// A file of servers that the host reads only when the one from `also_reads` does not exist. agentlay uses it only
    /// as a source.
    #[cfg_attr(test, schemars(skip))]
    #[serde(rename = "fallback_servers")]
    pub fallback_settings: Option<Settings>,
    /// The project's files that can ban or limit the host's entries. `./` stands for the folder of the first file, and
    /// `*` for any name.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub policy_files: Names,
    /// The policy file in the project that belongs to one user rather than to the team.
    #[cfg_attr(test, schemars(skip))]
    pub personal_policy: Option<&'static str>,
    #[cfg_attr(test, schemars(skip))]
    pub configs: Configs,
    #[cfg_attr(test, schemars(skip))]
    pub hook: Option<Hook>,
    /// The tool that the host's model uses to ask the user a question.
    pub ask_tool: Option<&'static str>,
    /// What the user must do before the host uses its profile.
    #[serde(deserialize_with = "stored::optional_text")]
    #[cfg_attr(test, schemars(skip))]
    pub first_step: Option<&'static str>,
    pub guards: Option<GuardFiles>,
    #[cfg_attr(test, schemars(skip))]
    pub cost: CostFacts,
    /// Whether the host comes from a team's or a user's host file, rather than being built in.
    #[serde(skip)]
    pub is_custom: bool,
    /// The lists in the host's settings that switch subagents off.
    #[cfg_attr(test, schemars(skip))]
    pub subagent_lists: NameLists,
    /// The lists in the host's settings that switch skills off.
    #[cfg_attr(test, schemars(skip))]
    pub skill_lists: NameLists,
    /// Whether the host's file has been deleted. Such a host is kept only so that its outputs can be removed.
    #[serde(skip)]
    pub is_former: bool,
    /// Whether this is the pseudo-host for agentlay's own file of personal servers. That file is always a source, and
    /// no real host reads it.
    #[serde(skip)]
    pub is_internal: bool,
    /// The complete facts, if the host has a kind of entry only at home. Such kinds are left out of `self`.
    #[serde(skip)]
    pub with_personal_kinds: Option<&'static Facts>,
}

/// The folder of a host's personal files.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HomeFolder {
    /// The environment variable that overrides the folder's location.
    pub variable: &'static str,
    /// The default location, relative to the user's home.
    pub default: &'static str,
    /// A variable that moves only one subfolder, and the name of that subfolder. The host still reads the default
    /// location as well.
    #[serde(default)]
    pub inner: Option<(&'static str, &'static str)>,
}

impl HomeFolder {
    /// Returns the variable that switches the host to another account. XDG variables are excluded, because they would
    /// also move agentlay's own config.
    pub fn account_variable(&self) -> Option<&'static str> {
        let own = Some(self.variable).filter(|name| !name.is_empty() && !name.starts_with("XDG_"));
        self.inner.map(|(variable, _)| variable).or(own)
    }

    /// Returns the folder that the host uses in this environment.
    pub fn folder(&self, env: &Env) -> Option<PathBuf> {
        self.inner
            .and_then(|(variable, _)| env.path(variable))
            .or_else(|| env.folder(self.variable, self.default))
    }
}

impl Facts {
    /// Returns these facts, including the kinds of entry that the host has only at home.
    pub fn whole(&self) -> &Self {
        self.with_personal_kinds.unwrap_or(self)
    }

    /// Returns the name of the user's own settings file, if `configs.personal` does not list it because agentlay does
    /// not check it.
    pub fn personal_settings(&self) -> Option<&'static str> {
        let shared = self
            .policy_files
            .first()
            .filter(|_| self.personal_policy.is_some() && self.configs.personal.is_empty())?;
        shared.rsplit('/').next()
    }

    /// Whether this is a custom host and `path` is in its folder `.ID`.
    pub fn has_custom_folder_with(&self, path: &RelPath) -> bool {
        self.is_custom
            && path.parts().next().and_then(|name| name.strip_prefix('.')) == Some(self.id)
    }

    /// Returns the personal files that hold the host's servers, and the key that the servers are under.
    pub fn personal_servers(&self) -> (Names, &'static str) {
        match &self.whole().settings {
            Some(settings) => (
                settings.personal,
                settings
                    .personal_key
                    .or(settings.servers_key)
                    .unwrap_or_default(),
            ),
            None => (&[], ""),
        }
    }

    pub fn personal_path(&self, env: &Env, path: &str) -> Option<PathBuf> {
        match path.strip_prefix("~/") {
            Some(rest) => {
                let moved = env
                    .path(self.home.variable)
                    .filter(|_| self.moved_in.contains(&path));
                Some(moved.or_else(|| env.home())?.join(rest))
            }
            None => {
                let moved = |(variable, folder): (&str, &str)| {
                    Some(
                        env.path(variable)?
                            .join(path.strip_prefix(folder)?.strip_prefix('/')?),
                    )
                };
                self.home.inner.and_then(moved).or_else(|| {
                    Some(
                        env.folder(self.home.variable, self.home.default)?
                            .join(path),
                    )
                })
            }
        }
    }

    /// Returns the instruction files that the host reads, in order of preference.
    pub fn reads(&self) -> Names {
        if self.instructions.own.is_empty() {
            &[BASELINE_FILE]
        } else {
            self.instructions.own
        }
    }

    /// Returns the folder that needs copies of the skills, if the host does not read `.agents/skills`.
    pub fn skill_copies(&self) -> Option<&'static str> {
        let folders = self.skills.folders;
        let reads_baseline = folders.contains(&BASELINE_SKILLS);
        folders.first().copied().filter(|_| !reads_baseline)
    }

    /// Returns the host's own skill folders, leaving out those that it shares with other hosts.
    pub fn own_skill_folders(&self) -> impl Iterator<Item = &'static str> {
        let is_own = |folder: &&str| self.own_paths.iter().any(|own| folder.starts_with(own));
        self.skills.folders.iter().copied().filter(is_own)
    }

    pub fn entry_folder(&self, kind: Kind) -> Option<EntryFolder> {
        match kind {
            Kind::Subagent => Some(self.subagents.as_ref()?.without_format()),
            Kind::Command => Some(self.commands.as_ref()?.without_format()),
            Kind::Rule => Some(self.rules.as_ref()?.without_format()),
            Kind::Skill | Kind::Mcp | Kind::Guard | Kind::Hook => None,
        }
    }

    /// Whether the host's profile writes anything. If not, the neutral core is all that the host needs.
    pub fn has_files(&self) -> bool {
        // Claude Code's files are the usual source, so a host that reads them directly needs no copies.
        let lacks = |kind: Kind| self.takes(kind) && !self.also_reads.contains(&(kind, "claude"));
        let entry_folders = Kind::ALL.into_iter().any(lacks);
        !self.instructions.own.is_empty()
            || self.skill_copies().is_some()
            || self.settings.is_some_and(|settings| settings.always)
            || entry_folders
    }

    /// Whether this host reads the entries of that kind in `owner`'s files.
    pub fn reads_from(&self, owner: &Self, kind: Kind) -> bool {
        self.id == owner.id || self.also_reads.contains(&(kind, owner.id))
    }

    /// Whether the host reads another host's entries of any kind other than servers.
    pub fn borrows_text(&self) -> bool {
        self.also_reads.iter().any(|(kind, _)| *kind != Kind::Mcp)
    }

    /// Whether agentlay may write entries of that kind for this host.
    pub fn takes(&self, kind: Kind) -> bool {
        let has_servers = self.settings.and_then(|file| file.servers_key).is_some();
        (self.entry_folder(kind).is_some() || kind == Kind::Mcp && has_servers)
            && !self.only_read.contains(&kind)
    }

    /// Whether `--tools all` includes the host, and the host gets the payload's subagent. Copilot is left out because
    /// it reads Claude Code's files.
    pub fn is_main_profile(&self) -> bool {
        self.is_main && self.also_reads.is_empty()
    }

    /// Returns the command of the turn-end hook. It ends in `; exit 0` so that a missing or broken binary does not
    /// block the turn. It must work in sh, fish and PowerShell 5.1, and the last has no `||`.
    pub fn hook_command(&self) -> String {
        // sh expands `${null-/dev/null}` to `/dev/null`. PowerShell reads it as one unset variable, and redirecting to
        // that also discards the output.
        let quiet = match &self.hook {
            Some(hook) if hook.shows_stderr => " 2>${null-/dev/null}",
            _ => "",
        };
        format!("agentlay check --hook {}{quiet}; exit 0", self.id)
    }
}
