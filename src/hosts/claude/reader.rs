//! Reading Claude Code's subagents, commands and servers.

use super::{Claude, SETTINGS, TOOLS, bans};
use crate::hosts::{CatalogReader, ServerPolicy, skills};
use crate::model::{Ability, Command, Problem, Server, Subagent, Tool, Transport};
use crate::patch::front_matter::{self, Page, split_outside_brackets};
use serde_json::Value;

fn read_tools(page: &Page, key: &str) -> Option<Vec<Tool>> {
    let ability = |name: &str| {
        TOOLS
            .iter()
            .find(|(_, known)| *known == name)
            .map(|(ability, _)| *ability)
    };
    let tool = |word: &str| {
        let scoped = word.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let (name, pattern) = scoped.unwrap_or((word, "*"));
        match (ability(name), word.strip_prefix("mcp__")) {
            (Some(ability), _) if pattern == "*" => Tool::Whole(ability),
            (Some(ability), _) => Tool::Scoped(
                ability,
                pattern
                    .strip_suffix(":*")
                    .map_or(pattern.to_owned(), |start| format!("{start} *")),
            ),
            (_, Some(rest)) => {
                let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
                Tool::Mcp {
                    server: server.to_owned(),
                    tool: (tool != "*").then(|| tool.to_owned()),
                }
            }
            _ => Tool::Other(word.to_owned()),
        }
    };
    let items = page.list(key)?;
    let words: Vec<&str> = items
        .iter()
        .flat_map(|item| split_outside_brackets(item, char::is_whitespace))
        .collect();
    (!words.contains(&"*")).then(|| words.into_iter().map(tool).collect())
}

/// The keys that are not carried over: those that do not restrict, and those that do.
fn other_keys(page: &Page, carried: &[&str], limits: &[&str]) -> (Vec<String>, Vec<String>) {
    let is_default =
        |key: &String| matches!(page.string(key).as_deref(), Some("inherit" | "default"));
    let others = page
        .fields
        .keys()
        .filter(|key| !carried.contains(&key.as_str()) && !is_default(key));
    others
        .cloned()
        .partition(|key| !limits.contains(&key.as_str()))
}

impl CatalogReader for Claude {
    fn subagent(&self, page: &Page) -> Result<Subagent, Problem> {
        if let Some((line, cause)) = page
            .defect()
            .or_else(|| skills::lacks(page, &["name", "description"]))
        {
            return Err(Problem::new(
                line,
                cause,
                "start the file with front matter that has `name` and `description`",
            ));
        }
        let mut denied = read_tools(page, "disallowedTools").unwrap_or_default();
        let mut carried = vec![
            "name",
            "description",
            "tools",
            "disallowedTools",
            "maxTurns",
        ];
        let mode = page.string("permissionMode");
        if mode.as_deref() == Some("plan") {
            denied.extend([Ability::Edit, Ability::Write, Ability::Shell].map(Tool::Whole));
            carried.push("permissionMode");
        }
        let mode_limits = if mode.as_deref() == Some("dontAsk") {
            "permissionMode"
        } else {
            ""
        };
        let (other_keys, other_limits) =
            other_keys(page, &carried, &["hooks", "isolation", mode_limits]);
        Ok(Subagent {
            name: page.string("name").unwrap_or_default(),
            description: page.string("description").unwrap_or_default(),
            prompt: page.body().to_owned(),
            allowed: read_tools(page, "tools"),
            denied,
            max_turns: page.fields.get("maxTurns").and_then(Value::as_u64),
            other_keys,
            other_limits,
        })
    }

    fn command(&self, name: &str, page: &Page) -> Result<Command, Problem> {
        let is_plain_prompt = matches!(
            page.syntax,
            front_matter::Syntax::Absent | front_matter::Syntax::NotFirst
        );
        match page.defect().filter(|_| !is_plain_prompt) {
            Some((line, cause)) => Err(Problem::new(line, cause, "correct the front matter")),
            None if page.body().trim().is_empty() => Err(Problem::new(
                1,
                "it has no prompt",
                "write one, or delete the file",
            )),
            None => {
                let (other_keys, other_limits) =
                    other_keys(page, &["description"], &["disallowed-tools", "hooks"]);
                let (name, description, prompt) = (
                    name.to_owned(),
                    page.string("description"),
                    page.body().to_owned(),
                );
                Ok(Command {
                    name,
                    description,
                    prompt,
                    other_keys,
                    other_limits,
                })
            }
        }
    }

    fn policy_files(&self) -> [&'static str; 2] {
        [SETTINGS, ".claude/settings.local.json"]
    }

    fn server_policy(&self, name: &str, entry: &Value, settings: &Value) -> ServerPolicy {
        bans::policy(name, entry, settings)
    }

    fn server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let scalar = |value: &Value| match value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err("a value in `args`, `env` or `headers` is not a string".to_owned()),
        };
        let pairs = |key: &str| match &entry[key] {
            Value::Null => Ok(Vec::new()),
            Value::Object(map) => map
                .iter()
                .map(|(name, value)| Ok((name.clone(), scalar(value)?)))
                .collect(),
            _ => Err(format!("its `{key}` is not an object")),
        };
        let args = match &entry["args"] {
            Value::Null => Vec::new(),
            args => args
                .as_array()
                .ok_or("its `args` is not a list")?
                .iter()
                .map(scalar)
                .collect::<Result<_, _>>()?,
        };
        let transport = match (
            entry["type"].as_str(),
            entry["command"].as_str(),
            entry["url"].as_str(),
        ) {
            (None | Some("stdio"), Some(command), _) => Transport::Stdio {
                command: command.to_owned(),
                args,
                env: pairs("env")?,
            },
            (kind @ (None | Some("http" | "streamable-http" | "sse")), _, Some(url)) => {
                Transport::Http {
                    url: url.to_owned(),
                    headers: pairs("headers")?,
                    sse: kind == Some("sse"),
                }
            }
            _ => {
                return Err(
                    "it has neither a `command` for stdio nor a `url` for http or sse".into(),
                );
            }
        };
        let carried = ["type", "command", "args", "env", "url", "headers"];
        let keys = entry.as_object().into_iter().flat_map(|map| map.keys());
        Ok(Server {
            name: name.to_owned(),
            transport,
            other_keys: keys
                .filter(|key| !carried.contains(&key.as_str()))
                .cloned()
                .collect(),
        })
    }
}
