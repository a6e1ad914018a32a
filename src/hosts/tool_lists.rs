//! Subagents for the hosts that take Claude Code's shape, with their own names for tools and no patterns.

use super::translation::{describe, slug, tool_name};
use super::{Translation, reading};
use crate::model::{Ability, Definition, Problem, Subagent, Tool};
use crate::text::front_matter::{Page, compose, scalar};
use serde_json::Value;

pub struct ToolLists {
    /// A name that stands twice grants both abilities.
    pub names: &'static [(Ability, &'static str)],
    /// Whether it has `disallowedTools`, and MCP tools in its lists.
    pub can_deny: bool,
    /// Further tools that must go when an ability is denied.
    pub also_denied: &'static [(Ability, &'static str)],
    /// What follows `mcp__SERVER` to mean all of a server's tools.
    pub whole_server: &'static str,
    pub turns_key: Option<&'static str>,
    /// Its own keys that can hold an agent back.
    pub limits: &'static [&'static str],
}

impl ToolLists {
    fn spell(&self, tool: &Tool) -> Option<String> {
        match tool {
            Tool::Whole(ability) => tool_name(self.names, *ability).map(str::to_owned),
            Tool::Mcp { .. } if !self.can_deny => None,
            Tool::Mcp { server, .. } if server == "*" => Some("mcp__*".into()),
            Tool::Mcp {
                server,
                tool: Some(tool),
            } => Some(format!("mcp__{server}__{tool}")),
            Tool::Mcp { server, .. } => Some(format!("mcp__{server}{}", self.whole_server)),
            Tool::Scoped(..) | Tool::Other(_) => None,
        }
    }

    /// The tools that the agent may use without limit. Anything finer is left out, which is the stricter side.
    pub fn allowed(&self, agent: &Subagent) -> Vec<String> {
        let own = self.names.iter().filter(|(ability, _)| agent.can(*ability));
        let of_servers = agent
            .allowed
            .iter()
            .flatten()
            .filter(|tool| matches!(tool, Tool::Mcp { .. }));
        let mut names: Vec<String> = own.map(|(_, name)| (*name).to_owned()).collect();
        names.dedup();
        names.extend(of_servers.filter_map(|tool| self.spell(tool)));
        names
    }

    pub fn write(&self, agent: &Subagent, name: &str, extension: &str) -> Translation {
        let mut translation =
            Translation::of_subagent(agent, format!("{}.{extension}", slug(&agent.name)));
        let mut yaml = vec![
            format!("name: {}", scalar(name)),
            format!("description: {}", scalar(&agent.description)),
        ];
        let list = |names: Vec<String>| match names.is_empty() {
            true => " []".to_owned(),
            false => names
                .iter()
                .map(|name| format!("\n  - {}", scalar(name)))
                .collect(),
        };
        if agent.allowed.is_some() || agent.is_restricted() && !self.can_deny {
            yaml.push(format!("tools:{}", list(self.allowed(agent))));
        }
        let denied = agent.denied.iter().filter_map(|tool| match tool {
            Tool::Scoped(ability, _) => self.spell(&Tool::Whole(*ability)),
            _ => self.spell(tool),
        });
        let also_denied = self
            .also_denied
            .iter()
            .filter(|(ability, _)| agent.denied.contains(&Tool::Whole(*ability)));
        let denied: Vec<String> = denied
            .chain(also_denied.map(|(_, name)| (*name).to_owned()))
            .collect();
        if self.can_deny && !denied.is_empty() {
            yaml.push(format!("disallowedTools:{}", list(denied)));
        }
        let allowed = agent.allowed.iter().flatten();
        translation.lost.extend(
            allowed
                .filter(|tool| self.spell(tool).is_none())
                .map(describe),
        );
        let [edit, write] = [Ability::Edit, Ability::Write];
        if tool_name(self.names, edit) == tool_name(self.names, write)
            && agent.can(edit) != agent.can(write)
        {
            translation
                .loosened
                .push("the difference between editing and writing files".into());
        }
        match (agent.max_turns.filter(|turns| *turns > 0), self.turns_key) {
            (Some(turns), Some(key)) => yaml.push(format!("{key}: {turns}")),
            (Some(_), None) => translation.loosened.push("its limit on turns".into()),
            (None, _) => {}
        }
        Translation {
            text: compose(&yaml, &agent.prompt),
            ..translation
        }
    }

    fn tools_named(&self, name: &str) -> Vec<Tool> {
        if let Some(rest) = name.strip_prefix("mcp__") {
            let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
            return vec![Tool::Mcp {
                server: server.to_owned(),
                tool: (tool != "*").then(|| tool.to_owned()),
            }];
        }
        let known = self.names.iter().filter(|(_, known)| *known == name);
        let known: Vec<Tool> = known.map(|(ability, _)| Tool::Whole(*ability)).collect();
        match known.is_empty() {
            true => vec![Tool::Other(name.to_owned())],
            false => known,
        }
    }

    pub fn read(&self, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        let page = reading::page(Page::parse(bytes))?;
        let tools = |key: &str| {
            let names = page
                .list(key)
                .filter(|names| names.iter().all(|name| name != "*"))?;
            Some(
                names
                    .iter()
                    .flat_map(|name| self.tools_named(name))
                    .collect(),
            )
        };
        let turns_key = self.turns_key.unwrap_or_default();
        let carried = ["name", "description", "tools", "disallowedTools", turns_key];
        let (other_keys, other_limits) = reading::other_keys(&page.fields, &carried, self.limits);
        Ok(Definition::Subagent(Subagent {
            name: page.string("name").unwrap_or_else(|| name.to_owned()),
            description: reading::description(&page, name),
            prompt: page.body().to_owned(),
            allowed: tools("tools"),
            denied: tools("disallowedTools").unwrap_or_default(),
            max_turns: page.fields.get(turns_key).and_then(Value::as_u64),
            other_keys,
            other_limits,
        }))
    }
}
