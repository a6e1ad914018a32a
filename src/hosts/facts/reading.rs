//! The instruction files and skills that a host reads.

use super::{Names, stored};
use crate::hosts::BASELINE_SKILLS;
use crate::text::imports::Syntax;
use serde::Deserialize;

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Instructions {
    /// The files that the host reads instead of AGENTS.md. Its profile creates the first.
    #[serde(deserialize_with = "stored::list")]
    pub own: Names,
    /// Files that people write for the host, although it does not read them.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub unread: Names,
    /// The host's legacy or alternative instruction files. They can be a source, but never get a mirror.
    #[serde(deserialize_with = "stored::list")]
    pub sources: Names,
    /// The host's other instruction files and folders, which agentlay reports but does not share. A path that starts
    /// with `~/` is a personal one.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub unshared: Names,
    /// Whether the host's own file is the source when AGENTS.md also has text.
    #[cfg_attr(test, schemars(skip))]
    pub outranks_baseline: bool,
    /// Whether the host falls back to AGENTS.md where none of its own files has text.
    #[cfg_attr(test, schemars(skip))]
    pub falls_back: bool,
    /// Files that the host reads in addition to AGENTS.md.
    #[serde(deserialize_with = "stored::list")]
    pub beside: Names,
    /// Candidate files in order of preference. If one exists in a folder, the host reads the first such file, and
    /// neither AGENTS.md nor any other there.
    #[serde(deserialize_with = "stored::list")]
    pub first_of: Names,
    /// Folders in the project's root from which the host loads every file, whatever its front matter says.
    #[serde(deserialize_with = "stored::list")]
    pub rule_folders: Names,
    /// The user's personal instruction files. `--global` writes the first.
    #[serde(deserialize_with = "stored::list")]
    pub personal: Names,
    /// Whether the host reads only the project's root, wherever it starts.
    pub root_only: bool,
    /// Whether the host reads only the folder in which it starts.
    pub start_only: bool,
    /// Whether the host loads the folder in which it starts before that folder's parents.
    pub innermost_first: bool,
    /// Whether the host loads the user's personal files after the project's.
    pub personal_last: bool,
    /// Which forms of `@path` the host follows as imports.
    pub imports: Syntax,
    /// The maximum total size in bytes of the files from the root down to the start folder.
    #[cfg_attr(test, schemars(skip))]
    pub budget: Option<usize>,
}

impl Instructions {
    pub const BASE: Self = Self {
        own: &[],
        unread: &[],
        sources: &[],
        unshared: &[],
        outranks_baseline: false,
        falls_back: false,
        beside: &[],
        first_of: &[],
        rule_folders: &[],
        personal: &[],
        root_only: false,
        start_only: false,
        innermost_first: false,
        personal_last: false,
        imports: Syntax::None,
        budget: None,
    };
}

impl Default for Instructions {
    fn default() -> Self {
        Self::BASE
    }
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Skills {
    /// The project's skill folders, in order of precedence. If `.agents/skills` is not among them, agentlay copies the
    /// skills into the first.
    #[serde(deserialize_with = "stored::list")]
    pub folders: Names,
    /// The user's personal skill folders.
    #[serde(deserialize_with = "stored::list")]
    pub personal: Names,
    /// Whether the host also looks in each folder above the one in which it starts.
    pub from_parents: bool,
    /// Whether the host looks only in the project's root, wherever it starts.
    pub root_only: bool,
    /// Those of `folders` that the host looks for only in the folder in which it starts, and not in its parents.
    #[serde(deserialize_with = "stored::list")]
    pub start_only: Names,
    /// Whether each skill is also a slash command, so that no command may have the same name.
    pub are_commands: bool,

    /// Whether the host finds skills in subfolders, such as `group/name/SKILL.md`.
    pub nested: bool,
    /// Whether a `SKILL.md` inside another skill's folder is a skill too.
    pub inside_skills: bool,
    pub follows_file_links: bool,
    /// Whether a skill is named after its folder, rather than by `name` in its front matter.
    pub named_by_folder: bool,
    /// The JSON pointer of the setting that switches all skills off when it is false.
    #[cfg_attr(test, schemars(skip))]
    pub switch: Option<&'static str>,
    /// The JSON pointer of a list in the user's personal settings, each of whose items switches one skill on or off by
    /// its name or its absolute path.
    #[cfg_attr(test, schemars(skip))]
    pub personal_switches: Option<&'static str>,
    /// The manifest file that marks a folder among the skills as a plugin. The host then loads the plugin's skills.
    #[cfg_attr(test, schemars(skip))]
    pub plugin_manifest: Option<&'static str>,
    pub manual: Option<Manual>,
    /// Which skill the host keeps when two have the same name.
    pub duplicates: Duplicates,
    /// The faults for which the host drops a skill, in addition to a missing name or description.
    #[serde(deserialize_with = "stored::list")]
    pub drops: &'static [SkillFault],
}

impl Skills {
    pub const BASE: Self = Self {
        folders: &[BASELINE_SKILLS],
        personal: &[],
        from_parents: true,
        root_only: false,
        start_only: &[],
        are_commands: false,

        nested: false,
        inside_skills: false,
        follows_file_links: true,
        named_by_folder: false,
        switch: None,
        personal_switches: None,
        plugin_manifest: None,
        manual: None,
        duplicates: Duplicates::FirstWins,
        drops: &[],
    };
}

impl Default for Skills {
    fn default() -> Self {
        Self::BASE
    }
}

/// The setting that hides a skill from the model, so that only the user can call it.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Manual {
    /// The skill is hidden when this front matter key is true.
    Key(&'static str),
    /// The skill is hidden when this key is false in a YAML file in the skill's folder.
    #[cfg_attr(test, schemars(skip))]
    Policy {
        file: &'static str,
        table: &'static str,
        key: &'static str,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Duplicates {
    FirstWins,
    PersonalWins,
    AnyWins,
    AllListed,
}

#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SkillFault {
    ByteOrderMark,
    LooseYaml,
    NoText,
    OddName,
    LongDescription,
}
