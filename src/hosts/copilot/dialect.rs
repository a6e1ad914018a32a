//! Copilot's agents, instructions, prompt files and VS Code's servers.

use super::Copilot;
use crate::hosts::translation::{
    EDIT_OR_WRITE, TURN_LIMIT, describe, field, granted, name_and_description, slug, tool_name,
};
use crate::hosts::{Dialect, Translation, reading};
use crate::model::{Ability, Definition, Kind, Problem, Rule, Server, Subagent, Tool, Trigger};
use crate::text::front_matter::Page;
use serde_json::Value;

/// One name grants all of its abilities.
const TOOLS: &[(Ability, &str)] = &[
    (Ability::Read, "read"),
    (Ability::Search, "search"),
    (Ability::Glob, "search"),
    (Ability::Edit, "edit"),
    (Ability::Write, "edit"),
    (Ability::Shell, "execute"),
    (Ability::Fetch, "web"),
    (Ability::WebSearch, "web"),
    (Ability::Delegate, "agent"),
    (Ability::Todo, "todo"),
];
/// The names in older files, and those of VS Code's own tools.
const OLDER_NAMES: &[(&str, &str)] = &[
    ("shell", "execute"),
    ("bash", "execute"),
    ("runcommands", "execute"),
    ("runinterminal", "execute"),
    ("editfiles", "edit"),
    ("write", "edit"),
    ("codebase", "search"),
    ("codebase", "read"),
    ("grep", "search"),
    ("glob", "search"),
    ("view", "read"),
    ("fetch", "web"),
    ("todos", "todo"),
    ("custom-agent", "agent"),
];

fn tools_named(name: &str) -> Vec<Tool> {
    let lower = name.to_lowercase();
    let is_meant = |known: &str| {
        lower.split('/').next() == Some(known)
            || OLDER_NAMES
                .iter()
                .any(|(old, new)| *new == known && lower.rsplit('/').next() == Some(old))
    };
    let own: Vec<Tool> = TOOLS
        .iter()
        .filter(|(_, known)| is_meant(known))
        .map(|(ability, _)| Tool::Whole(*ability))
        .collect();
    match name.split_once('/') {
        _ if !own.is_empty() => own,
        Some((server, tool)) => vec![Tool::mcp(server, tool)],
        None => vec![Tool::Other(name.to_owned())],
    }
}

/// Copilot has only a list of allowed tools, so anything finer is left out, which is the stricter side.
pub fn write_subagent(agent: &Subagent) -> Translation {
    let mut translation = Translation::of_subagent(agent, "agent.md");
    let mut yaml = name_and_description(&slug(&agent.name), &agent.description);
    let mut names = granted(TOOLS, agent);
    for tool in agent.listed_tools() {
        match tool {
            Tool::Whole(ability) if tool_name(TOOLS, *ability).is_some() => {}
            Tool::Mcp { server, tool } => {
                names.push(format!("{server}/{}", tool.as_deref().unwrap_or("*")))
            }
            other => translation.lost.push(describe(other)),
        }
    }
    if agent.can(Ability::Edit) != agent.can(Ability::Write) {
        translation.loosen(EDIT_OR_WRITE);
    }
    if agent.max_turns.is_some() {
        translation.loosen(TURN_LIMIT);
    }
    if agent.is_restricted() {
        let quoted = Vec::from_iter(names.into_iter().map(|name| Value::from(name).to_string()));
        yaml.push(format!("tools: [{}]", quoted.join(", ")));
    }
    translation.with_page(&yaml, &agent.prompt)
}

pub fn write_rule(rule: &Rule) -> Translation {
    let mut yaml = Vec::from_iter(
        rule.description_for_model()
            .map(|text| field("description", text)),
    );
    yaml.extend(match &rule.trigger {
        Trigger::Always => Some("applyTo: \"**\"".to_owned()),
        Trigger::Paths(globs) => Some(format!("applyTo: {}", Value::from(globs.join(",")))),
        Trigger::Model | Trigger::Manual => None,
    });
    Translation::of_rule(rule, format!("{}.instructions.md", rule.name), &yaml)
}

fn rule(name: &str, page: &Page) -> Rule {
    let globs = reading::globs(page, "applyTo");
    let is_always = globs.iter().any(|glob| glob == "**" || glob == "**/*");
    let keys = ["name", "description", "applyTo"];
    reading::rule(name, page, is_always, globs, &keys)
}

fn subagent(name: &str, page: &Page) -> Subagent {
    let name = name
        .trim_end_matches(".agent")
        .trim_end_matches(".chatmode");
    let distinct = |names: Vec<String>| {
        let mut seen = std::collections::HashSet::new();
        names
            .iter()
            .flat_map(|name| tools_named(name))
            .filter(|tool| seen.insert(format!("{tool:?}")))
            .collect()
    };
    let limits = ["hooks", "disable-model-invocation"];
    Subagent {
        allowed: reading::tool_list(page, "tools").map(distinct),
        ..reading::subagent(page, name, &["tools"], &limits)
    }
}

impl Dialect for Copilot {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Rule {
            // An unquoted `applyTo: **` is not YAML, and is common.
            let page = reading::page(Page::parse_by_lines(bytes))?;
            return Ok(Definition::Rule(rule(name, &page)));
        }
        let page = reading::page(Page::parse(bytes))?;
        if kind == Kind::Subagent {
            return Ok(Definition::Subagent(subagent(name, &page)));
        }
        let mut fields = page.fields.clone();
        for opener in ["${input:", "${selection", "${file", "#tool:"] {
            if page.body().contains(opener) {
                fields.insert(format!("{opener}..."), true.into());
            }
        }
        let prompt = reading::with_literal_dollars(&reading::without_shell_calls(page.body()));
        reading::command(name, &fields, prompt, &["name"], &["tools"])
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut server = reading::server(name, entry, &[], reading::editor_variables)?;
        if entry.to_string().contains("${input:") {
            let inputs = "inputs: set each as a variable, in capitals";
            server.other_keys.push(inputs.to_owned());
        }
        Ok(server)
    }
}
