//! Reading Gemini CLI's subagents, commands and servers.

use super::{Gemini, NUMBERED_ARGUMENTS, TOOLS};
use crate::document::{json, toml};
use crate::hosts::Dialect;
use crate::hosts::guards::strings;
use crate::hosts::reading::{self, replace_between};
use crate::hosts::translation::ability_named;
use crate::model::{Ability, Definition, Kind, Problem, Server, Subagent, Tool};
use crate::model::{Callers, ToolRules};
use crate::text::Text;
use crate::text::front_matter::Page;
use crate::text::imports;
use serde_json::Value;

fn tool(name: &str) -> Tool {
    match (ability_named(TOOLS, name), name.strip_prefix("mcp_")) {
        (Some(ability), _) => Tool::Whole(ability),
        _ if name == "search_file_content" => Tool::Whole(Ability::Search),
        (_, Some(names)) => Tool::mcp_joined(names, "_"),
        _ => Tool::Other(name.to_owned()),
    }
}

fn subagent(page: &Page) -> Result<Definition, Problem> {
    reading::require_front_matter(page)?;
    reading::require_tool_lists(page, &["tools"])?;
    let is_remote = page.string("kind").as_deref() == Some("remote")
        || page.fields.contains_key("agent_card_url");
    let names = reading::tool_list(page, "tools");
    Ok(Definition::Subagent(Subagent {
        allowed: names.map(|names| names.iter().map(|name| tool(name)).collect()),
        unportable: is_remote.then_some("the remote service that runs it"),
        max_turns: page.fields.get("max_turns").and_then(Value::as_u64),
        ..reading::subagent(page, "", &["tools", "max_turns", "kind"], &["timeout_mins"])
    }))
}

/// Applies a policy rule that names this subagent. If the rule has a further condition, other hosts get none of the
/// tools that it concerns.
fn apply_policy_rule(agent: &mut Subagent, rule: &Value) {
    if rule["subagent"] != *agent.name || rule["decision"] == "allow" {
        return;
    }
    let mut names = strings(&rule["toolName"]);
    let conditions = [
        "argsPattern",
        "commandPrefix",
        "commandRegex",
        "modes",
        "interactive",
    ];
    if names.is_empty() {
        let is_on_commands = conditions[1..3].iter().any(|key| rule.get(key).is_some());
        names.push(if is_on_commands {
            "run_shell_command"
        } else {
            "*"
        });
    }
    let tools = names
        .into_iter()
        .flat_map(|name| match rule["mcpName"].as_str() {
            Some(server) => vec![Tool::mcp(server, name)],
            None if name == "*" => {
                let built_in = TOOLS.iter().map(|(ability, _)| Tool::Whole(*ability));
                built_in.chain([Tool::mcp("*", "*")]).collect()
            }
            None => vec![tool(name)],
        });
    if rule["decision"] == "deny" && conditions.iter().all(|key| rule.get(key).is_none()) {
        agent.denied.extend(tools);
    } else {
        agent.vetted.extend(tools);
    }
}

/// Rewrites each `!{command}` as a shell call in backticks. Braces inside the command are balanced.
fn with_shell_calls(prompt: &str) -> String {
    reading::rewrite_after(prompt, "!{", |part| {
        let mut depth = 1;
        let end = part.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        })?;
        let (script, rest) = (
            super::arguments::for_pasting(&part[..end]),
            &part[end + 1..],
        );
        Some(match script.contains(['`', '\n']) {
            true => format!("\n```!\n{script}\n```\n{rest}"),
            false => format!("!`{script}`{rest}"),
        })
    })
}

pub fn neutral_prompt(prompt: &str) -> String {
    let prompt = reading::without_shell_calls(prompt)
        .replace("$ARGUMENTS", "\\$ARGUMENTS")
        .replace("{{args}}", "$ARGUMENTS");
    let prompt = match prompt.split_once(NUMBERED_ARGUMENTS) {
        Some((above, below)) => format!("{above}{below}"),
        None => reading::with_literal_dollars(&prompt),
    };
    replace_between(&with_shell_calls(&prompt), "@{", '}', |path| {
        Some(imports::spell(path))
    })
}

impl Dialect for Gemini {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Subagent {
            return subagent(&Page::parse(bytes));
        }
        let data = toml::parse(&Text::decode(bytes)?.lf)?;
        let fields = data.as_object().cloned().unwrap_or_default();
        let prompt = neutral_prompt(data["prompt"].as_str().unwrap_or_default());
        reading::command(name, &fields, prompt, &["prompt"], &[])
    }

    fn tool_rules(&self, name: &str, _entry: &Value, policy: &[&Value]) -> ToolRules {
        super::bans::tool_rules(name, policy)
    }

    fn joins_with_underscore(&self) -> bool {
        true
    }

    fn confine(&self, agent: &mut Subagent, policy: &[&Value]) {
        for settings in policy {
            let own = &settings["agents"]["overrides"][&agent.name];
            agent.is_switched_off |=
                own["enabled"] == false || super::bans::denies_subagent(&agent.name, settings);
            agent.max_turns = own["runConfig"]["maxTurns"].as_u64().or(agent.max_turns);
            if own["tools"].is_array() && !strings(&own["tools"]).contains(&"*") {
                agent.allowed = Some(strings(&own["tools"]).into_iter().map(tool).collect());
            }
            for rule in json::items(&settings["rule"]) {
                apply_policy_rule(agent, rule);
            }
        }
    }

    fn skill_callers(&self, name: &str, policy: &[&Value]) -> Callers {
        let mut disabled = policy
            .iter()
            .flat_map(|settings| strings(&settings["skills"]["disabled"]));
        if disabled.any(|listed| listed.eq_ignore_ascii_case(name)) {
            Callers::Nobody
        } else {
            Callers::Anyone
        }
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut shared = entry.as_object().cloned().unwrap_or_default();
        if let Some(url) = shared.shift_remove("httpUrl") {
            shared.insert("url".into(), url);
            shared.insert("type".into(), "http".into());
        }
        reading::server(name, &shared.into(), &["cwd"], |text| {
            Ok(reading::with_braces(text))
        })
    }
}
