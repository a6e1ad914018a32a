//! The dialect that a host file declares. This module reads and writes all the entries of a host that has no Rust
//! implementation of its own.

pub mod commands;
pub mod guards;
mod loading;
pub mod rules;
pub mod servers;
pub mod subagents;

pub use guards::GuardFiles;

use super::hooks::vetting;
use super::{Dialect, Facts, Host, NameLists};
use crate::document::json::{items, strings_in};
use crate::guards::glob;
use crate::model::{Callers, Definition, Kind, Problem, Server, Subagent, ToolRules};
use regex_lite::Regex;
use serde_json::Value;

/// Whether the lists in a host's settings switch the entry of this name off. A pattern that does not parse grants nothing.
fn is_listed_out(lists: NameLists, name: &str, policy: &[&Value]) -> bool {
    let name = name.to_lowercase();
    let names_it = |pattern: &str| match pattern.to_lowercase().strip_prefix("re:") {
        Some(_) => Regex::new(&format!("(?i)^(?:{})$", &pattern[3..]))
            .ok()
            .map(|pattern| pattern.is_match(&name)),
        None => Some(glob::matches(&pattern.to_lowercase(), &name)),
    };
    let leaves_it_out = |settings: &&Value| match items(&settings[lists.only]) {
        [] => strings_in(&settings[lists.off]).any(|pattern| names_it(pattern) != Some(false)),
        _ => !strings_in(&settings[lists.only]).any(|pattern| names_it(pattern) == Some(true)),
    };
    !lists.off.is_empty() && policy.iter().any(leaves_it_out)
}

impl Host for Facts {
    fn facts(&self) -> &Facts {
        self
    }
}

impl Dialect for Facts {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        let facts = self.whole();
        match kind {
            Kind::Subagent => {
                subagents::read(&facts.subagents.unwrap_or_default().format, name, bytes)
            }
            Kind::Rule => rules::read(&facts.rules.unwrap_or_default().format, name, bytes)
                .map(Definition::Rule),
            _ => commands::read(&facts.commands.unwrap_or_default().format, name, bytes),
        }
    }

    fn only_starts_another(&self, kind: Kind, bytes: &[u8]) -> bool {
        let format = self.whole().subagents.unwrap_or_default().format;
        let is_a_mode = |key| matches!(subagents::as_page(&format, key, bytes), Ok(None));
        kind == Kind::Subagent && format.prompt.is_some_and(is_a_mode)
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        servers::read(&self.whole().settings.unwrap_or_default(), name, entry)
    }

    fn joins_with_underscore(&self) -> bool {
        let subagents = self.whole().subagents;
        let form = subagents.and_then(|entries| entries.format.mcp_tool);
        form.is_some_and(|form| form.ends_with("{server}_{tool}"))
    }

    fn confine(&self, agent: &mut Subagent, policy: &[&Value]) {
        agent.is_switched_off |= is_listed_out(self.subagent_lists, &agent.name, policy);
    }

    fn skill_callers(&self, name: &str, policy: &[&Value]) -> Callers {
        match is_listed_out(self.skill_lists, name, policy) {
            true => Callers::Nobody,
            false => Callers::Anyone,
        }
    }

    fn tool_rules(&self, name: &str, _entry: &Value, policy: &[&Value]) -> ToolRules {
        let mut rules = vetting::rules_in_any_spelling(policy, name);
        rules.extend(
            self.settings
                .iter()
                .flat_map(|settings| servers::rules_on_bare_names(settings, policy)),
        );
        rules
    }
}
