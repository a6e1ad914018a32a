//! Copilot's agents, instructions, prompt files and VS Code's servers.

use super::Copilot;
use crate::hosts::translation::{describe, slug, tool_name};
use crate::hosts::{Dialect, Translation, reading};
use crate::model::{Ability, Definition, Kind, Problem, Rule, Server, Subagent, Tool, Trigger};
use crate::text::front_matter::{Page, compose, scalar};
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
        Some((server, tool)) => vec![Tool::Mcp {
            server: server.to_owned(),
            tool: (tool != "*").then(|| tool.to_owned()),
        }],
        None => vec![Tool::Other(name.to_owned())],
    }
}

/// Copilot has only a list of allowed tools, so anything finer is left out, which is the stricter side.
pub fn write_subagent(agent: &Subagent) -> Translation {
    let mut translation =
        Translation::of_subagent(agent, format!("{}.agent.md", slug(&agent.name)));
    let mut yaml = vec![
        format!("name: {}", scalar(&slug(&agent.name))),
        format!("description: {}", scalar(&agent.description)),
    ];
    let mut names: Vec<String> = TOOLS
        .iter()
        .filter(|(ability, _)| agent.can(*ability))
        .map(|(_, name)| (*name).to_owned())
        .collect();
    names.dedup();
    for tool in agent
        .allowed
        .iter()
        .flatten()
        .filter(|tool| !agent.denied.contains(tool))
    {
        match tool {
            Tool::Whole(ability) if tool_name(TOOLS, *ability).is_some() => {}
            Tool::Mcp { server, tool } => {
                names.push(format!("{server}/{}", tool.as_deref().unwrap_or("*")))
            }
            other => translation.lost.push(describe(other)),
        }
    }
    let is_split = agent.can(Ability::Edit) != agent.can(Ability::Write);
    if is_split {
        translation
            .loosened
            .push("the difference between editing and writing files".to_owned());
    }
    if agent.max_turns.is_some() {
        translation.loosened.push("its limit on turns".to_owned());
    }
    let quoted: Vec<String> = names
        .into_iter()
        .map(|name| Value::from(name).to_string())
        .collect();
    if agent.is_restricted() {
        yaml.push(format!("tools: [{}]", quoted.join(", ")));
    }
    Translation {
        text: compose(&yaml, &agent.prompt),
        ..translation
    }
}

pub fn write_rule(rule: &Rule) -> Translation {
    let description = rule
        .description
        .iter()
        .filter(|_| rule.trigger != Trigger::Manual);
    let mut yaml = Vec::from_iter(description.map(|text| format!("description: {}", scalar(text))));
    yaml.extend(match &rule.trigger {
        Trigger::Always => Some("applyTo: \"**\"".to_owned()),
        Trigger::Paths(globs) => Some(format!("applyTo: {}", Value::from(globs.join(",")))),
        Trigger::Model | Trigger::Manual => None,
    });
    Translation {
        text: compose(&yaml, &rule.text),
        ..Translation::of_rule(rule, format!("{}.instructions.md", rule.name))
    }
}

fn rule(name: &str, page: &Page) -> Rule {
    let description = page.string("description");
    let globs = reading::globs(page, "applyTo");
    let trigger = if globs.iter().any(|glob| glob == "**" || glob == "**/*") {
        Trigger::Always
    } else if !globs.is_empty() {
        Trigger::Paths(globs)
    } else if description.is_some() {
        Trigger::Model
    } else {
        Trigger::Manual
    };
    let other_keys = reading::other_keys(&page.fields, &["name", "description", "applyTo"], &[]).0;
    Rule {
        name: name.to_owned(),
        description,
        trigger,
        text: page.body().to_owned(),
        other_keys,
    }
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
    let (other_keys, other_limits) = reading::other_keys(
        &page.fields,
        &["name", "description", "tools"],
        &["hooks", "disable-model-invocation"],
    );
    Subagent {
        name: page.string("name").unwrap_or_else(|| name.to_owned()),
        description: reading::description(page, name),
        prompt: page.body().to_owned(),
        allowed: page
            .list("tools")
            .filter(|names| !names.iter().any(|name| name == "*"))
            .map(distinct),
        other_keys,
        other_limits,
        ..Subagent::default()
    }
}

impl Dialect for Copilot {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Rule {
            // An unquoted `applyTo: **` is not YAML, and is common.
            return Ok(Definition::Rule(rule(
                name,
                &reading::page(Page::parse_by_lines(bytes))?,
            )));
        }
        let page = reading::page(Page::parse(bytes))?;
        if kind == Kind::Subagent {
            return Ok(Definition::Subagent(subagent(name, &page)));
        }
        let mut fields = page.fields.clone();
        for opener in ["${input:", "${selection", "${file", "#tool:"]
            .into_iter()
            .filter(|opener| page.body().contains(opener))
        {
            fields.insert(format!("{opener}..."), true.into());
        }
        reading::command(
            name,
            &fields,
            reading::with_literal_dollars(&reading::without_shell_calls(page.body())),
            &["name"],
            &["tools"],
        )
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut server = reading::server(name, entry, &[], reading::editor_variables)?;
        if entry.to_string().contains("${input:") {
            server
                .other_keys
                .push("inputs: set each as a variable, in capitals".to_owned());
        }
        Ok(server)
    }
}
