//! Copilot's agents, instructions, prompt files and VS Code's servers.

use super::Copilot;
use crate::guards::glob;
use crate::hosts::hooks::vetting;
use crate::hosts::translation::{
    EDIT_OR_WRITE, TURN_LIMIT, describe, field, granted, name_and_description, slug, tool_name,
};
use crate::hosts::{Dialect, Translation, reading};
use crate::hosts::{guards::strings, limits};
use crate::model::Callers;
use crate::model::ToolRules;
use crate::model::{Ability, Definition, Kind, Problem, Rule, Server, Subagent, Tool, Trigger};
use crate::text::front_matter::Page;
use crate::text::quoted;
use serde_json::Value;

/// A tool name grants every ability that is listed with it here.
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
const OLDER_NAMES: &[(&str, &[Ability])] = &[
    ("shell", &[Ability::Shell]),
    ("bash", &[Ability::Shell]),
    ("runcommands", &[Ability::Shell]),
    ("runinterminal", &[Ability::Shell]),
    ("editfiles", &[Ability::Edit, Ability::Write]),
    ("write", &[Ability::Edit, Ability::Write]),
    ("createfile", &[Ability::Write]),
    ("codebase", &[Ability::Search, Ability::Glob, Ability::Read]),
    ("grep", &[Ability::Search, Ability::Glob]),
    ("textsearch", &[Ability::Search]),
    ("glob", &[Ability::Search, Ability::Glob]),
    ("filesearch", &[Ability::Glob]),
    ("listdirectory", &[Ability::List]),
    ("view", &[Ability::Read]),
    ("readfile", &[Ability::Read]),
    ("fetch", &[Ability::Fetch]),
    ("todos", &[Ability::Todo]),
    ("custom-agent", &[Ability::Delegate]),
    ("runsubagent", &[Ability::Delegate]),
];
/// VS Code's tool sets, in addition to those in `TOOLS`. Any other name before a slash is an MCP server.
const OTHER_SETS: &[&str] = &["runcommands", "runtasks", "vscode"];

/// One tool of a set, such as `execute/getTerminalOutput`, grants only what that tool does.
fn tools_named(name: &str) -> Vec<Tool> {
    let lower = name.to_lowercase();
    let is_a_set =
        |set: &str| OTHER_SETS.contains(&set) || TOOLS.iter().any(|(_, known)| *known == set);
    let own_name = match lower.split_once('/') {
        Some((set, "*")) if is_a_set(set) => set,
        Some((set, tool)) if is_a_set(set) => tool,
        Some(_) => return vec![Tool::mcp_joined(name, "/")],
        None => &lower,
    };
    let current = TOOLS
        .iter()
        .filter(|(_, known)| *known == own_name)
        .map(|(ability, _)| ability);
    let older = OLDER_NAMES
        .iter()
        .filter(|(known, _)| *known == own_name)
        .flat_map(|(_, abilities)| *abilities);
    let tools = Vec::from_iter(current.chain(older).map(|ability| Tool::Whole(*ability)));
    if tools.is_empty() {
        vec![Tool::Other(name.to_owned())]
    } else {
        tools
    }
}

/// Copilot has only a list of allowed tools. A tool with a finer rule is left out, which is the stricter choice.
pub fn write_subagent(agent: &Subagent) -> Translation {
    let mut translation = Translation::of_subagent(agent, "agent.md");
    let mut yaml = name_and_description(&slug(&agent.name), &agent.description);
    let mut names = granted(TOOLS, agent);
    if agent.can(Ability::Fetch) && !agent.can(Ability::WebSearch) {
        names.push("web/fetch".into());
    }
    let has_denials = |name: &String| {
        agent
            .denied
            .iter()
            .any(|tool| matches!(tool, Tool::Mcp { server, .. } if server == name || name == "*"))
    };
    for tool in agent.listed_tools() {
        match tool {
            Tool::Whole(ability)
                if tool_name(TOOLS, *ability)
                    .is_some_and(|name| names.iter().any(|own| own.starts_with(name))) => {}
            // If a server has the same name as one of Copilot's tool sets, listing it would grant that set.
            Tool::Mcp { server, tool }
                if !has_denials(server)
                    && matches!(tools_named(&format!("{server}/*"))[..], [Tool::Mcp { .. }]) =>
            {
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
        let quoted = Vec::from_iter(names.iter().map(|name| quoted(name)));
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
        Trigger::Paths(globs) => Some(format!(
            "applyTo: {}",
            quoted(&Vec::from_iter(glob::plain(globs)).join(","))
        )),
        Trigger::Model | Trigger::Manual | Trigger::Review => None,
    });
    Translation::of_rule(rule, format!("{}.instructions.md", rule.name), &yaml)
}

fn scope(page: &Page) -> Vec<String> {
    reading::globs(
        page,
        if page.fields.contains_key("applyTo") {
            "applyTo"
        } else {
            "paths"
        },
    )
}

/// Whether the CLI puts the rule into its first request.
pub fn applies_always(page: &Page) -> bool {
    matches!(&scope(page)[..], [] | [_])
        && scope(page)
            .iter()
            .all(|glob| ["*", "**", "**/*"].contains(&glob.as_str()))
}

fn rule(name: &str, page: &Page) -> Rule {
    let globs = scope(page);
    // The CLI always loads a rule that has no scope. But if such a rule has a description, it is meant for VS Code,
    // where the model decides when to load it.
    let is_always = applies_always(page)
        && (!globs.is_empty() || page.string("description").is_none())
        || globs.iter().any(|glob| glob == "**" || glob == "**/*");
    let keys = ["name", "description", "applyTo", "paths"];
    let mut rule = reading::rule(name, page, is_always, globs, &keys);
    let excluded = page.list("excludeAgent").unwrap_or_default();
    if excluded
        .iter()
        .any(|agent| agent == "cloud-agent" || agent == "coding-agent")
    {
        rule.trigger = Trigger::Review;
    }
    rule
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
    let limits = [
        (
            "disable-model-invocation",
            page.is_on("disable-model-invocation"),
        ),
        ("infer", page.fields.get("infer") == Some(&false.into())),
        (
            "agents",
            page.list("agents").is_some_and(|names| names != ["*"]),
        ),
    ];
    let limits = limits.map(|(key, is_a_limit)| if is_a_limit { key } else { "" });
    Subagent {
        allowed: reading::tool_list(page, "tools").map(distinct),
        ..reading::subagent(page, name, &["tools"], &limits)
    }
}

impl Dialect for Copilot {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        if kind == Kind::Rule {
            // An unquoted `applyTo: **` is invalid YAML but common, so the front matter is read line by line.
            let page = reading::page(Page::parse_by_lines(bytes))?;
            return Ok(Definition::Rule(rule(name, &page)));
        }
        let page = reading::page(Page::parse(bytes))?;
        if kind == Kind::Subagent {
            reading::require_tool_lists(&page, &["tools"])?;
            return Ok(Definition::Subagent(subagent(name, &page)));
        }
        let mut fields = page.fields.clone();
        for opener in ["${input:", "${selection", "${file", "#tool:"] {
            if page.body().contains(opener) {
                fields.insert(format!("{opener}..."), true.into());
            }
        }
        let prompt = reading::with_literal_dollars(&reading::without_shell_calls(page.body()));
        // Every agent but the default one may have fewer tools.
        let mut limits = vec!["tools"];
        limits.extend(
            ["agent", "mode"]
                .into_iter()
                .filter(|key| page.string(key).is_some_and(|agent| agent != "agent")),
        );
        reading::command(name, &fields, prompt, &["name"], &limits)
    }

    fn only_starts_another(&self, kind: Kind, bytes: &[u8]) -> bool {
        let names_an_agent = |page: Page| {
            page.body().trim().is_empty() && page.string("agent").or(page.string("mode")).is_some()
        };
        kind == Kind::Command && names_an_agent(Page::parse(bytes))
    }

    fn skill_callers(&self, name: &str, policy: &[&Value]) -> Callers {
        if policy
            .iter()
            .any(|settings| strings(&settings["disabledSkills"]).contains(&name))
        {
            Callers::Nobody
        } else {
            Callers::Anyone
        }
    }

    fn tool_rules(&self, name: &str, _entry: &Value, policy: &[&Value]) -> ToolRules {
        let is_off = policy
            .iter()
            .any(|settings| strings(&settings["disabledMcpServers"]).contains(&name));
        if is_off {
            return limits::ban();
        }
        let start = format!("{name}-");
        let vetted = |event| {
            vetting::rules_by(policy, event, |matcher| {
                matcher.trim_start_matches(['^', '(']).strip_prefix(&start)
            })
        };
        ["preToolUse", "PreToolUse"].map(vetted).concat()
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        reading::server(name, entry, &["cwd"], |text| {
            reading::editor_variables(name, text)
        })
    }
}
