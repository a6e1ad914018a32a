//! Reading OpenCode's subagents, commands and servers.

use super::{OTHER_TOOLS, OpenCode, PERMISSIONS};
use crate::hosts::Dialect;
use crate::hosts::reading::{self, replace_between};
use crate::hosts::translation::replace_positionals;
use crate::model::{Ability, Definition, Kind, Problem, Server, Subagent, Tool};
use crate::text::front_matter::Page;
use serde_json::{Map, Value};

/// The tools that one name in `permission` or `tools` stands for.
fn tools_named(name: &str) -> Vec<Tool> {
    let name = if ["write", "patch", "multiedit"].contains(&name) {
        "edit"
    } else {
        name
    };
    let abilities = PERMISSIONS
        .iter()
        .filter(|(_, known)| *known == name || name == "*");
    let server = Some(("*", "*"))
        .filter(|_| name == "*")
        .or(name.split_once('_'))
        .filter(|_| !["external_directory", "doom_loop"].contains(&name));
    let mcp = server.map(|(server, tool)| Tool::Mcp {
        server: server.to_owned(),
        tool: (tool != "*").then(|| tool.to_owned()),
    });
    abilities
        .map(|(ability, _)| Tool::Whole(*ability))
        .chain(mcp)
        .collect()
}

/// The last rule that matches wins. One that asks has no match in other hosts, and is named as a lost limit.
fn apply_rule(agent: &mut Subagent, name: &str, rule: &Value) {
    let (tools, verdict) = (tools_named(name), rule.get("*").unwrap_or(rule));
    let patterns = rule
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(pattern, _)| *pattern != "*");
    agent.denied.retain(|tool| !tools.contains(tool));
    if verdict == "deny" || verdict == false {
        agent.denied.extend(tools.iter().cloned());
    }
    let mut is_carried = verdict != "ask" && (!tools.is_empty() || OTHER_TOOLS.contains(&name));
    for (pattern, verdict) in patterns {
        if name == "bash" && verdict == "deny" {
            agent
                .denied
                .push(Tool::Scoped(Ability::Shell, pattern.clone()));
        }
        is_carried &= name == "bash" && verdict == "deny";
    }
    if !is_carried {
        let may_restrict = ["\"ask\"", "\"deny\"", "false"]
            .iter()
            .any(|word| rule.to_string().contains(word));
        if may_restrict {
            &mut agent.other_limits
        } else {
            &mut agent.other_keys
        }
        .push(format!("{name}: {rule}"));
    }
}

fn subagent(name: &str, page: &Page) -> Subagent {
    let mode = if page.string("mode").as_deref() == Some("primary") {
        ""
    } else {
        "mode"
    };
    let carried = [
        "name",
        "description",
        "steps",
        "maxSteps",
        "tools",
        "permission",
        mode,
    ];
    let (other_keys, other_limits) = reading::other_keys(&page.fields, &carried, &["disable"]);
    let mut agent = Subagent {
        name: page.string("name").unwrap_or_else(|| name.to_owned()),
        description: reading::description(page, name),
        prompt: page.body().to_owned(),
        max_turns: ["steps", "maxSteps"]
            .iter()
            .find_map(|key| page.fields.get(*key)?.as_u64()),
        other_keys,
        other_limits,
        ..Subagent::default()
    };
    for rules in ["tools", "permission"]
        .iter()
        .filter_map(|key| page.fields.get(*key))
    {
        match rules.as_object() {
            Some(rules) => rules
                .iter()
                .for_each(|(name, rule)| apply_rule(&mut agent, name, rule)),
            None => apply_rule(&mut agent, "*", rules),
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
        let prompt = replace_positionals(page.body(), |index| {
            index
                .checked_sub(1)
                .map_or("\\$0".into(), |index| format!("${index}"))
        });
        reading::command(name, &page.fields, prompt, &[], &["agent"])
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut shared: Map<_, _> = entry.as_object().cloned().unwrap_or_default();
        shared.shift_remove("type");
        let env = shared.shift_remove("environment");
        shared.extend(env.map(|env| ("env".into(), env)));
        if let Some((command, args)) = entry["command"]
            .as_array()
            .and_then(|words| words.split_first())
        {
            shared.extend([
                ("command".into(), command.clone()),
                ("args".into(), args.into()),
            ]);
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
