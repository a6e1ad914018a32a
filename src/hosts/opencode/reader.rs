//! Reading OpenCode's subagents, commands and servers.

use super::bans;
use super::guards::wildcard;
use super::{OTHER_TOOLS, OpenCode, PERMISSIONS};
use crate::document::json;
use crate::hosts::Dialect;
use crate::hosts::reading::{self, replace_between};
use crate::hosts::translation::replace_positionals;
use crate::model::{Access, Callers, ToolRules};
use crate::model::{Definition, Kind, Problem, Server, Subagent, Tool};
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
        .filter(|(_, known)| wildcard(name, known));
    let mut tools = Vec::from_iter(abilities.map(|(ability, _)| Tool::Whole(*ability)));
    match name {
        "*" => tools.push(Tool::mcp("*", "*")),
        "external_directory" | "doom_loop" => {}
        _ if name.contains('_') => tools.push(Tool::mcp_joined(name, "_")),
        _ => {}
    }
    tools
}

/// The last matching rule wins. Other hosts have no equivalent of an ask rule here, so it is reported as a lost limit.
fn apply_rule(agent: &mut Subagent, name: &str, rule: &Value) {
    let (tools, verdict) = (tools_named(name), rule.get("*").unwrap_or(rule));
    let patterns = json::members(rule).filter(|(pattern, _)| *pattern != "*");
    agent.denied.retain(|tool| !tools.contains(tool));
    agent.denied_patterns.retain(|pattern| pattern != name);
    // An action that cannot be understood grants nothing.
    if !verdict.is_object() && verdict != "allow" && verdict != "ask" && verdict != true {
        agent.denied.extend(tools.iter().cloned());
        if name != "*" && name.contains(['*', '?']) && !name.contains('_') {
            agent.denied_patterns.push(name.to_owned());
        }
    }
    let mut is_carried = verdict != "ask" && (!tools.is_empty() || OTHER_TOOLS.contains(&name));
    for (pattern, verdict) in patterns {
        if verdict == "deny" && !tools.is_empty() {
            agent.denied.extend(tools.iter().map(|tool| match tool {
                Tool::Whole(ability) => Tool::Scoped(*ability, pattern.clone()),
                _ => tool.clone(),
            }));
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
    let carried = ["steps", "maxSteps", "tools", "permission", "disable", mode];
    let mut agent = reading::subagent(page, name, &carried, &[]);
    apply_settings(&mut agent, &page.fields.clone().into());
    agent
}

/// A subagent's front matter and its entry in a config file have the same keys.
fn apply_settings(agent: &mut Subagent, settings: &Value) {
    agent.is_switched_off |= settings["disable"] == true;
    agent.max_turns = agent
        .max_turns
        .or(settings["steps"].as_u64())
        .or(settings["maxSteps"].as_u64());
    for key in ["tools", "permission"] {
        match &settings[key] {
            Value::Null => {}
            Value::Object(rules) => rules
                .iter()
                .for_each(|(name, rule)| apply_rule(agent, name, rule)),
            rule => apply_rule(agent, "*", rule),
        }
    }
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

    fn joins_with_underscore(&self) -> bool {
        true
    }

    fn tool_rules(&self, name: &str, _entry: &Value, policy: &[&Value]) -> ToolRules {
        bans::tool_rules(name, policy)
    }

    fn main_agent<'v>(&self, policy: &[&'v Value]) -> Option<&'v str> {
        Some(bans::main_agent(policy))
    }

    fn reopens_server(
        &self,
        name: &str,
        policy: &[&Value],
        agents: &dyn Fn() -> Vec<Value>,
    ) -> bool {
        let in_files = agents();
        let in_config = policy
            .iter()
            .flat_map(|file| json::members(&file["agent"]))
            .map(|(_, agent)| agent);
        policy
            .iter()
            .all(|file| file["mcp"][name]["enabled"] != false)
            && bans::is_allowed_by(name, in_config.chain(&in_files))
    }

    fn tool_rules_under(&self, name: &str, policy: &[&Value], agent: &Value) -> Option<ToolRules> {
        bans::tool_rules_under(name, policy, agent)
    }

    fn reopens_skill(&self, name: &str, agent: &Value) -> bool {
        bans::skill_access(name, &[agent]) == Some(Access::Allow)
    }

    /// Here the config's rules only add restrictions, although in OpenCode the subagent's own file can overrule them.
    fn confine(&self, agent: &mut Subagent, policy: &[&Value]) {
        let mut configured = Subagent::default();
        for file in policy {
            apply_settings(&mut configured, &file["agent"][&agent.name]);
        }
        configured
            .denied
            .retain(|tool| !agent.denied.contains(tool));
        agent.denied.extend(configured.denied);
        agent.denied_patterns.extend(configured.denied_patterns);
        agent.other_limits.extend(configured.other_limits);
        agent.max_turns = agent.max_turns.or(configured.max_turns);
        agent.is_switched_off |=
            configured.is_switched_off || super::bans::denies_subagent(&agent.name, policy);
    }

    fn skill_callers(&self, name: &str, policy: &[&Value]) -> Callers {
        if bans::denies_skill(name, policy) {
            Callers::Person
        } else {
            Callers::Anyone
        }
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
        reading::server(name, &shared.into(), &["enabled", "cwd"], |text| match text
            .contains("{file:")
        {
            true => Err("only OpenCode can fill in its `{file:`".into()),
            false => Ok(replace_between(text, "{env:", '}', |name| {
                Some(format!("${{{name}}}"))
            })),
        })
    }
}
