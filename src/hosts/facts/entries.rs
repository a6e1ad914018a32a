//! Where a host keeps its subagents, commands and rules, and their format.

use super::{Names, stored};
use crate::model::Ability;
use serde::Deserialize;

/// Where a host keeps one kind of entry.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    default,
    deny_unknown_fields,
    bound(deserialize = "F: Deserialize<'static> + Default")
)]
#[cfg_attr(test, schemars(bound = "F: schemars::JsonSchema + Default"))]
pub struct EntryFolder<F = ()> {
    /// The folder in a project.
    pub folder: &'static str,
    /// An alternative name for the folder, which the host also reads.
    pub alias: &'static str,
    /// The user's personal folder for this kind of entry.
    pub personal: &'static str,
    /// The file extension, without its dot. The default is `md`.
    pub extension: &'static str,
    /// Every key that agentlay may write in such a file. Other keys belong to the user, and are kept.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub keys: Names,
    /// The names of the host's built-in entries, which a translation must not use.
    #[serde(deserialize_with = "stored::list")]
    pub built_in: Names,
    /// The tables in the host's config files that can also define entries.
    #[serde(deserialize_with = "stored::list")]
    #[cfg_attr(test, schemars(skip))]
    pub config_keys: Names,
    pub format: F,
}

impl<F: Default> Default for EntryFolder<F> {
    fn default() -> Self {
        Self {
            folder: "",
            alias: "",
            personal: "",
            extension: "md",
            keys: &[],
            built_in: &[],
            config_keys: &[],
            format: F::default(),
        }
    }
}

impl<F> EntryFolder<F> {
    pub fn without_format(&self) -> EntryFolder {
        let Self {
            folder,
            alias,
            personal,
            extension,
            keys,
            built_in,
            config_keys,
            ..
        } = *self;
        EntryFolder {
            folder,
            alias,
            personal,
            extension,
            keys,
            built_in,
            config_keys,
            format: (),
        }
    }
}

/// A subagent's front matter, apart from `name` and `description`. If the host has no key for a limit, agentlay states
/// the limit in the prompt.
#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SubagentFormat {
    /// The key that lists the only tools that the subagent may use.
    pub allowed: Option<&'static str>,
    /// The key that lists the tools that the subagent may not use.
    pub denied: Option<&'static str>,
    /// The key for the subagent's maximum number of turns.
    pub turns: Option<&'static str>,
    /// The JSON pointer to a setting that disables all subagents when it is false.
    #[cfg_attr(test, schemars(skip))]
    pub switch: Option<&'static str>,
    /// The host's tool name for each ability. A name that appears twice grants both abilities.
    #[serde(deserialize_with = "stored::pairs")]
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<Ability, String>"))]
    pub tools: &'static [(Ability, &'static str)],
    /// The host's names for groups of tools. agentlay reads them in a source, but never writes them.
    #[serde(deserialize_with = "stored::spread")]
    #[cfg_attr(
        test,
        schemars(with = "std::collections::BTreeMap<String, Vec<Ability>>")
    )]
    pub groups: &'static [(&'static str, Ability)],
    /// Additional tools that must also be denied when an ability is denied.
    #[serde(deserialize_with = "stored::pairs")]
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<Ability, String>"))]
    pub second_tools: &'static [(Ability, &'static str)],
    /// How a list names one tool of a server, such as `mcp__{server}__{tool}`.
    pub mcp_tool: Option<&'static str>,
    /// How a list names all tools of a server, such as `mcp__{server}`.
    pub mcp_server: Option<&'static str>,
    /// Whether an empty list of allowed tools grants no tools. In most hosts it grants all of them.
    pub empty_list_is_none: bool,
    /// The item that allows every tool, for a host in which a subagent without a list gets none.
    pub every_tool: Option<&'static str>,
    /// The name that stands for the tools of every MCP server in a list of tools.
    pub every_server: Option<&'static str>,
    /// Whether a name may have only letters, digits and hyphens.
    pub hyphens_only: bool,
    /// The key that holds the prompt, for a host whose subagents are TOML files named after them.
    #[cfg_attr(test, schemars(skip))]
    pub prompt: Option<&'static str>,
    /// The keys and values that mark such a file as a subagent.
    #[serde(deserialize_with = "stored::pairs")]
    #[cfg_attr(test, schemars(skip))]
    pub marks: &'static [(&'static str, &'static str)],
    /// The host's other keys that can restrict a subagent.
    #[serde(deserialize_with = "stored::list")]
    pub limits: Names,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, bound(deserialize = "'de: 'static"))]
pub struct CommandFormat {
    pub prompt: PromptSyntax,
    /// Whether the host finds commands in subfolders.
    pub subfolders: bool,
    /// Whether the host would treat front matter as part of the prompt.
    pub no_front_matter: bool,
    /// Text in a prompt that makes the host run something without asking. A translation disables it by inserting a
    /// space.
    #[serde(deserialize_with = "stored::list")]
    pub active_words: Names,
}

/// The placeholders that a host expands when a command is called.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PromptSyntax {
    /// No placeholders. The host appends the arguments to the prompt.
    #[default]
    Plain,
    /// Only `$ARGUMENTS`.
    Arguments,
    /// Any `$NAME`. The host asks the user for its value.
    Named,
    /// `{{args}}`, `!{command}` and `@{file}`, as in Gemini CLI.
    Gemini,
}

/// The front matter of a rule.
#[derive(Clone, Copy, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RuleFormat {
    /// The key in the host's settings that lists the patterns of the rules which it must not load.
    #[cfg_attr(test, schemars(skip))]
    pub excluded_by: Option<&'static str>,
    /// The key that holds the rule's globs. The default is `paths`.
    pub globs: &'static str,
    /// Whether the globs are one comma-separated string, rather than a list.
    pub globs_in_one_string: bool,
    /// The fields that mark a rule as applying only to some paths, such as `{ trigger = "glob" }`.
    #[serde(deserialize_with = "stored::pairs")]
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
    pub for_paths: &'static [(&'static str, &'static str)],
    /// The fields that mark a rule which always applies.
    #[serde(deserialize_with = "stored::pairs")]
    #[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, String>"))]
    pub always: &'static [(&'static str, &'static str)],
    /// The keys that keep a rule from always applying, such as one that makes it a slash command.
    #[serde(deserialize_with = "stored::list")]
    pub on_demand: Names,
}

impl Default for RuleFormat {
    fn default() -> Self {
        Self {
            excluded_by: None,
            globs: "paths",
            on_demand: &[],
            globs_in_one_string: false,
            for_paths: &[],
            always: &[],
        }
    }
}

/// The keys of two top-level lists in a host's settings. Each item is a glob, or `re:` and a regular expression.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NameLists {
    /// If this list is not empty, only the entries that it names are on.
    pub only: &'static str,
    pub off: &'static str,
}
