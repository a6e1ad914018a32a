//! Reading OpenCode's subagents, commands and servers.

use super::{OTHER_TOOLS, OpenCode, PERMISSIONS};
use crate::document::json;
use crate::hosts::Dialect;
use crate::hosts::reading::{self, replace_between};
use crate::hosts::translation::replace_positionals;
use crate::model::{Ability, Definition, Kind, Problem, Server, Subagent, Tool};
use crate::text::front_matter::Page;
use serde_json::{Map, Value};

/// The tools that one name in `permission` or `tools` stands for.
fn tools_named(name: &str) -> Vec<Tool> {
    let name = match name {
        "write" | "patch" | "multiedit" => "edit",
        _ => name,
    };
    let abilities = PERMISSIONS
        .iter()
        .filter(|(_, known)| *known == name || name == "*");
    let mut tools = Vec::from_iter(abilities.map(|(ability, _)| Tool::Whole(*ability)));
    match name {
        "*" => tools.push(Tool::mcp("*", "*")),
        "external_directory" | "doom_loop" => {}
        _ if name.contains('_') => tools.push(Tool::mcp_joined(name, "_")),
        _ => {}
    }
    tools
}

/// The last rule that matches wins. One that asks has no match in other hosts, and is named as a lost limit.
fn apply_rule(agent: &mut Subagent, name: &str, rule: &Value) {
    let (tools, verdict) = (tools_named(name), rule.get("*").unwrap_or(rule));
    let patterns = json::members(rule).filter(|(pattern, _)| *pattern != "*");
    agent.denied.retain(|tool| !tools.contains(tool));
    if verdict == "deny" || verdict == false {
        agent.denied.extend(tools.iter().cloned());
    }
    let mut is_carried = verdict != "ask" && (!tools.is_empty() || OTHER_TOOLS.contains(&name));
    for (pattern, verdict) in patterns {
        if name == "bash" && verdict == "deny" {
            let command = Tool::Scoped(Ability::Shell, pattern.clone());
            agent.denied.push(command);
        } else {
            is_carried = false;
        }
    }
    if !is_carried {
        let (spelled, limits) = (rule.to_string(), ["\"ask\"", "\"deny\"", "false"]);
        if limits.iter().any(|word| spelled.contains(word)) {
            agent.other_limits.push(format!("{name}: {rule}"));
        } else {
            agent.other_keys.push(format!("{name}: {rule}"));
        }
    }
}

fn subagent(name: &str, page: &Page) -> Subagent {
    let is_primary = page.string("mode").as_deref() == Some("primary");
    let mode = if is_primary { "" } else { "mode" };
    let carried = ["steps", "maxSteps", "tools", "permission", mode];
    let mut agent = reading::subagent(page, name, &carried, &["disable"]);
    let number = |key| page.fields.get(key)?.as_u64();
    agent.max_turns = number("steps").or(number("maxSteps"));
    for key in ["tools", "permission"] {
        match page.fields.get(key) {
            Some(Value::Object(rules)) => rules
                .iter()
                .for_each(|(name, rule)| apply_rule(&mut agent, name, rule)),
            Some(rule) => apply_rule(&mut agent, "*", rule),
            None => {}
        }
    }
    agent
}

impl Dialect for OpenCode {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        let page = reading::page(Page::parse(bytes))?;
        if kind == Kind::Subagent {
            return Ok(Definition::Subagent(subagent(name, &page)));
        }
        let prompt = replace_positionals(page.body(), |index| match index {
            0 => "\\$0".into(),
            _ => format!("${}", index - 1),
        });
        reading::command(name, &page.fields, prompt, &[], &["agent"])
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut shared: Map<_, _> = entry.as_object().cloned().unwrap_or_default();
        shared.shift_remove("type");
        let env = shared.shift_remove("environment");
        shared.extend(env.map(|env| ("env".into(), env)));
        if let [command, args @ ..] = json::items(&entry["command"]) {
            shared.insert("command".into(), command.clone());
            shared.insert("args".into(), args.into());
        }
        reading::server(name, &shared.into(), &["enabled"], |text| {
            match text.contains("{file:") {
                true => Err("only OpenCode can fill in its `{file:`".into()),
                false => Ok(replace_between(text, "{env:", '}', |name| {
                    Some(format!("${{{name}}}"))
                })),
            }
        })
    }
}
