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
use super::{Dialect, Facts, Host};
use crate::model::{Definition, Kind, Problem, Server, ToolRules};
use serde_json::Value;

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

    fn tool_rules(&self, name: &str, _entry: &Value, policy: &[&Value]) -> ToolRules {
        vetting::rules_in_any_spelling(policy, name)
    }
}
