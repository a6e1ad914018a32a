//! Reading Codex's subagents and servers.

use super::{Codex, agents};
use crate::document::{json, toml};
use crate::hosts::guards::in_tool_name;
use crate::hosts::guards::strings;
use crate::hosts::hooks::vetting;
use crate::hosts::{Dialect, reading, variables};
use crate::model::{Ability, Definition, Kind, Problem, Server, Subagent, Tool, Transport};
use crate::model::{Callers, ToolRules};
use crate::text::Text;
use serde_json::Value;

impl Dialect for Codex {
    fn read(&self, _kind: Kind, _name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        agents::check(bytes)?;
        let data = toml::parse(&Text::decode(bytes)?.lf)?;
        let fields = data.as_object().cloned().unwrap_or_default();
        let text = |key: &str| data[key].as_str().unwrap_or_default().to_owned();
        let mut carried = vec!["name", "description", "developer_instructions"];
        let mut denied = Vec::new();
        if data["sandbox_mode"] == "read-only" {
            carried.push("sandbox_mode");
            denied = vec![Tool::Whole(Ability::Edit), Tool::Whole(Ability::Write)];
        }
        if data["web_search"] == "disabled" {
            carried.push("web_search");
            denied.push(Tool::Whole(Ability::WebSearch));
        }
        if data["features"]["shell_tool"] == false {
            denied.push(Tool::Whole(Ability::Shell));
        }
        let limits = ["approval_policy", "default_permissions"];
        for (name, entry) in json::members(&data["mcp_servers"]) {
            let tool = |tool: Option<&str>| Tool::Mcp {
                server: name.clone(),
                tool: tool.map(str::to_owned),
            };
            denied.extend(
                strings(&entry["disabled_tools"])
                    .into_iter()
                    .map(Some)
                    .map(tool),
            );
            // Other hosts cannot allow some tools of one server without listing every other tool, so they get none.
            if entry["enabled"] == false || entry.get("enabled_tools").is_some() {
                denied.push(tool(None));
            }
        }
        let (other_keys, other_limits) = reading::other_keys(&fields, &carried, &limits);
        Ok(Definition::Subagent(Subagent {
            name: text("name"),
            description: text("description"),
            prompt: text("developer_instructions"),
            denied,
            other_keys,
            other_limits,
            ..Subagent::default()
        }))
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let carried = [
            "enabled",
            "cwd",
            "env_vars",
            "bearer_token_env_var",
            "http_headers",
            "env_http_headers",
            "tools",
            "default_tools_approval_mode",
        ];
        let mut server = reading::server(name, entry, &carried, |text| Ok(text.to_owned()))?;
        let pairs = |key: &str| {
            json::members(&entry[key])
                .filter_map(|(name, value)| Some((name.clone(), value.as_str()?)))
        };
        match &mut server.transport {
            Transport::Stdio { command, args, env } => {
                let is_set_here = |text: &String| {
                    variables(text)
                        .iter()
                        .any(|used| env.iter().any(|(name, _)| name == used.name))
                };
                let is_in_a_value = |(name, value): &(String, String)| {
                    variables(value)
                        .iter()
                        .any(|used| used.name != name && used.spelled != value)
                };
                server.has_literal_variable = args.iter().chain([&*command]).any(is_set_here)
                    || env.iter().any(is_in_a_value);
                let names = json::items(&entry["env_vars"])
                    .iter()
                    .filter_map(|item| item.as_str().or(item["name"].as_str()));
                env.extend(names.map(|name| (name.to_owned(), format!("${{{name}}}"))));
            }
            Transport::Http { headers, .. } => {
                headers.extend(
                    entry["bearer_token_env_var"]
                        .as_str()
                        .map(reading::bearer_header),
                );
                headers.extend(pairs("http_headers").map(|(name, value)| (name, value.to_owned())));
                for (name, variable) in pairs("env_http_headers") {
                    headers.push((name, format!("${{{variable}}}")));
                }
            }
        }
        Ok(server)
    }

    /// Without the list of skills in its instructions, the model starts none, but a person still can.
    fn skill_callers(&self, _name: &str, policy: &[&Value]) -> Callers {
        let lists_skills = policy
            .iter()
            .rev()
            .find_map(|data| data["skills"]["include_instructions"].as_bool());
        match lists_skills {
            Some(false) => Callers::Person,
            _ => Callers::Anyone,
        }
    }

    /// The Codex app writes servers for its own use, which work in no other host.
    fn tool_rules(&self, name: &str, entry: &Value, policy: &[&Value]) -> ToolRules {
        let command = entry["command"].as_str().unwrap_or_default();
        let is_the_apps =
            command.contains("Codex.app/") || name == "node_repl" && command.contains("node_repl");
        if is_the_apps {
            crate::hosts::limits::ban()
        } else {
            vetting::rules(
                policy,
                "PreToolUse",
                "__",
                &in_tool_name(name).replace('-', "_"),
            )
        }
    }
}
