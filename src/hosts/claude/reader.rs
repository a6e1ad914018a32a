//! Reading Claude Code's subagents, commands, rules and servers.

use super::{Claude, TOOLS, bans};
use crate::guards::powers::ANY_OTHER;
use crate::hosts::hooks::Matcher;
use crate::hosts::translation::ability_named;
use crate::hosts::{Dialect, front_matter_keys, reading};
use crate::model::{Ability, Definition, Kind, Problem, Rule, Server, Subagent, Tool, Trigger};
use crate::model::{Callers, ToolRules, words};
use crate::text::Text;
use crate::text::front_matter::{Page, split_outside_brackets};
use serde_json::Value;

const CARRIED_KEYS: &[&str] = &[
    "name",
    "description",
    "tools",
    "disallowedTools",
    "maxTurns",
];

/// In `tools`, a name with a wildcard grants nothing, unless it stands for all tools of one server.
fn read_tools(page: &Page, key: &str) -> Option<Vec<Tool>> {
    let tool = |word: &str| {
        let scoped = word.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let (name, pattern) = scoped.unwrap_or((word, "*"));
        match (ability_named(TOOLS, name), word.strip_prefix("mcp__")) {
            (Some(ability), _) if pattern == "*" => Tool::Whole(ability),
            (Some(ability), _) => match pattern.strip_suffix(":*") {
                Some(start) => Tool::Scoped(ability, format!("{start} *")),
                None => Tool::Scoped(ability, pattern.to_owned()),
            },
            (_, Some(names)) => Some(Tool::mcp_joined(names, "__"))
                .filter(|tool| key != "tools" || !tool.is_a_pattern())
                .unwrap_or_else(|| Tool::Other(word.to_owned())),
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

/// The tools that the subagent's own hooks check, or `None` if they check every call.
fn vetted_tools(page: &Page) -> Option<Vec<Tool>> {
    let mut vetted = Vec::new();
    for text in reading::hook_matchers(page) {
        let matcher = Matcher::parse(text)
            .ok()
            .filter(|matcher| !matcher.matches(ANY_OTHER))?;
        let own = TOOLS.iter().filter(|(_, name)| matcher.matches(name));
        vetted.extend(own.map(|(ability, _)| Tool::Whole(*ability)));
        for rest in text.split("mcp__").skip(1) {
            let (server, _) = rest.split_once("__").unwrap_or(("*", ""));
            vetted.push(Tool::mcp(
                if words::is_alphanumeric_or(server, "_-") {
                    server
                } else {
                    "*"
                },
                "*",
            ));
        }
    }
    vetted.dedup();
    Some(vetted)
}

fn subagent(page: &Page) -> Result<Subagent, Problem> {
    reading::require_front_matter(page)?;
    reading::require_tool_lists(page, &["tools", "disallowedTools"])?;
    let vetted = vetted_tools(page);
    let mut denied = read_tools(page, "disallowedTools").unwrap_or_default();
    let (mut carried, mut mode_limit) = (CARRIED_KEYS.to_vec(), "");
    match page.string("permissionMode").as_deref() {
        Some("plan") => {
            denied.extend([Ability::Edit, Ability::Write, Ability::Shell].map(Tool::Whole));
            carried.push("permissionMode");
        }
        Some("dontAsk") => mode_limit = "permissionMode",
        _ => {}
    }
    Ok(Subagent {
        allowed: read_tools(page, "tools"),
        unportable: vetted.is_none().then_some(reading::ALL_VETTED),
        vetted: vetted.unwrap_or_default(),
        denied,
        max_turns: page.fields.get("maxTurns").and_then(Value::as_u64),
        ..reading::subagent(page, "", &carried, &["isolation", mode_limit])
    })
}

impl Dialect for Claude {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        match kind {
            Kind::Subagent => subagent(&Page::parse(bytes)).map(Definition::Subagent),
            Kind::Rule => {
                let page = Page::parse(Text::decode(bytes)?.lf.as_bytes());
                let paths = page
                    .list("paths")
                    .filter(|paths| paths.iter().any(|path| path != "**"));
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
                let page = reading::page(Page::parse(bytes))?;
                let (prompt, limits) = (
                    page.body().to_owned(),
                    front_matter_keys::limits_of_a_skill(&page),
                );
                reading::command(name, &page.fields, prompt, &[super::PERSON_ONLY], &limits)
            }
        }
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        // A server that was pasted from an editor's file is shared as it was meant, and `check` names the mistake.
        let as_meant = |text: &str| {
            reading::editor_variable_in(text)
                .and_then(|_| reading::editor_variables(name, text).ok())
        };
        reading::server(name, entry, &[], |text| {
            Ok(as_meant(text).unwrap_or_else(|| text.to_owned()))
        })
    }

    fn obeys_main_checkout(&self) -> bool {
        true
    }

    fn tool_rules(&self, name: &str, entry: &Value, policy: &[&Value]) -> ToolRules {
        bans::tool_rules(name, entry, policy)
    }

    fn denies_every_skill(&self, policy: &[&Value]) -> bool {
        let lists = policy
            .iter()
            .map(|settings| &settings["permissions"]["deny"]);
        lists
            .flat_map(crate::hosts::guards::strings)
            .any(|rule| rule == "Skill")
    }

    fn denies_every_subagent(&self, policy: &[&Value]) -> bool {
        let mut denied = policy
            .iter()
            .flat_map(|settings| crate::hosts::guards::strings(&settings["permissions"]["deny"]));
        denied.any(|rule| ["Agent", "Task"].contains(&rule))
    }

    fn confine(&self, agent: &mut Subagent, policy: &[&Value]) {
        agent.is_switched_off |= bans::lists(policy, "deny", &["Agent", "Task"], &agent.name);
    }

    fn drop_skipped_rules(&self, settings: &mut Value) {
        let has_a_pattern = |rule: &Value| {
            rule.as_str().is_some_and(|rule| {
                rule.starts_with("mcp__")
                    && super::permissions::why_idle(rule, true).is_some()
                    && rule.contains('(')
            })
        };
        for list in ["/permissions/deny", "/permissions/ask"] {
            if let Some(Value::Array(rules)) = settings.pointer_mut(list) {
                rules.retain(|rule| !has_a_pattern(rule));
            }
        }
    }

    fn skill_callers(&self, name: &str, policy: &[&Value]) -> Callers {
        let is_set_to = |word: &str| {
            policy
                .iter()
                .any(|settings| settings["skillOverrides"][name] == word)
        };
        if is_set_to("off") {
            Callers::Nobody
        } else if is_set_to("user-invocable-only")
            || ["deny", "ask"]
                .iter()
                .any(|list| bans::lists(policy, list, &["Skill"], name))
        {
            Callers::Person
        } else {
            Callers::Anyone
        }
    }
}
