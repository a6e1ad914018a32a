//! Reading Claude Code's subagents, commands, rules and servers.

use super::{Claude, SETTINGS, TOOLS, bans};
use crate::hosts::{Dialect, ServerPolicy, reading, skills};
use crate::model::{Ability, Definition, Kind, Problem, Rule, Server, Subagent, Tool, Trigger};
use crate::text::front_matter::{Page, split_outside_brackets};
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

fn subagent(page: &Page) -> Result<Subagent, Problem> {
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
        reading::other_keys(&page.fields, &carried, &["hooks", "isolation", mode_limits]);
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

impl Dialect for Claude {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        let page = Page::parse(bytes);
        match kind {
            Kind::Subagent => subagent(&page).map(Definition::Subagent),
            Kind::Rule => {
                let paths = page.list("paths").filter(|paths| !paths.is_empty());
                let (name, text) = (name.to_owned(), page.body().to_owned());
                Ok(Definition::Rule(Rule {
                    name,
                    text,
                    trigger: paths.map_or(Trigger::Always, Trigger::Paths),
                    description: page.string("description"),
                    other_keys: Vec::new(),
                }))
            }
            _ => {
                let page = reading::page(page)?;
                reading::command(
                    name,
                    &page.fields,
                    page.body().to_owned(),
                    &[],
                    &["disallowed-tools", "hooks"],
                )
            }
        }
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        reading::server(name, entry, &[], |text| Ok(text.to_owned()))
    }

    fn policy_files(&self) -> Option<[&'static str; 2]> {
        Some([SETTINGS, ".claude/settings.local.json"])
    }

    fn server_policy(&self, name: &str, entry: &Value, settings: &Value) -> ServerPolicy {
        bans::policy(name, entry, settings)
    }
}
