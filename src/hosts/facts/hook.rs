//! A host's turn-end hook, and the config files that `check` and `repair` look at.

use super::{Names, stored};
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hook {
    /// The id by which `agentlay wire` names this hook.
    pub id: &'static str,
    /// The files that can hold the hook. `wire` uses the first, but a hook in any of them counts as installed.
    #[serde(deserialize_with = "stored::list")]
    pub files: Names,
    pub install: Install,
    pub loop_breaker: LoopBreaker,
    /// Whether the user sees the stderr of a hook that succeeded, such as "command not found".
    pub shows_stderr: bool,
    /// What the user must still do or know after the hook is installed.
    #[serde(deserialize_with = "stored::optional_text")]
    pub caveat: Option<&'static str>,
    /// The environment variable in which the host gives hooks the project's folder.
    pub project_variable: Option<&'static str>,
    pub also_runs: Option<BorrowedHooks>,
}

impl Hook {
    /// A `Stop` hook as Claude Code and Codex have it.
    pub const BASE: Self = Self {
        id: "",
        files: &[],
        install: Install::Merge {
            event: "Stop",
            timeout: 30,
        },
        loop_breaker: LoopBreaker::Flag,
        shows_stderr: false,
        caveat: None,
        project_variable: None,
        also_runs: None,
    };
}

impl Default for Hook {
    fn default() -> Self {
        Self::BASE
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Install {
    /// Adds a handler under `hooks.EVENT` in a JSON file. `timeout` is in the host's own unit.
    Merge { event: &'static str, timeout: u64 },
    /// Adds a handler to the flat list under `hooks.EVENT`, in a file that has a `version` key.
    List { event: &'static str, timeout: u64 },
    /// Writes a separate file from this template, in which `{command}` stands for the hook's command.
    File(#[serde(deserialize_with = "stored::text")] &'static str),
}

/// How a hook avoids blocking the same turn twice.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopBreaker {
    /// The host sets `stop_hook_active` after a block.
    Flag,
    /// The host's flag is not reliable, so after each block the next stop is let through.
    Alternate,
    /// The installed file that calls agentlay prevents the loop.
    Caller,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Configs {
    /// The project's config files. `FOLDER/*.EXTENSION` stands for each such file below the folder.
    #[serde(deserialize_with = "stored::list")]
    pub project: Names,
    #[serde(deserialize_with = "stored::list")]
    pub personal: Names,
    /// Whether `init` repairs these files, as `repair` does, when this host is chosen.
    pub mended_by_init: bool,
    /// Whether the host still runs when one of these files is broken, and so runs without the bans in it.
    pub runs_without_them: bool,
    /// Whether the host reads the project's deny rules only when it is started in the project's root.
    pub rules_only_at_root: bool,
}

/// Another host's hooks that this host also runs.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BorrowedHooks {
    pub host: &'static str,
    /// An environment variable that is set only when this host runs the hook.
    pub variable: &'static str,
    /// A key that is in the hook's input only when this host runs the hook.
    pub input_key: Option<&'static str>,
}

impl Install {
    /// Returns the key that holds the commands in each item of an event's list.
    pub fn key_of_calls(self) -> &'static str {
        match self {
            Self::List { .. } => "command",
            Self::Merge { .. } | Self::File(_) => "hooks",
        }
    }
}
