//! OpenCode.

mod bans;
mod config;
mod guards;
mod hooks;
mod reader;

use super::context::{Context, Why};
use super::registry::Code;
use super::translation::{self, Variable, describe, object, replace_positionals, tool_name};
use super::*;
use std::sync::LazyLock;

use super::guards::Setting;
use crate::guards::powers::ToolAccess;
use crate::model::Access;
use crate::model::{Ability, Tool, Transport};
use crate::text::front_matter::scalar;

pub struct OpenCode;

pub(super) const CONFIGS: &[&str] = &[
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
];
/// The names of OpenCode's permissions. `edit` covers both editing and writing.
const PERMISSIONS: &[(Ability, &str)] = &[
    (Ability::Read, "read"),
    (Ability::List, "list"),
    (Ability::Glob, "glob"),
    (Ability::Search, "grep"),
    (Ability::Edit, "edit"),
    (Ability::Write, "edit"),
    (Ability::Shell, "bash"),
    (Ability::Fetch, "webfetch"),
    (Ability::WebSearch, "websearch"),
    (Ability::Todo, "todowrite"),
    (Ability::Delegate, "task"),
    (Ability::Skill, "skill"),
    (Ability::Ask, "question"),
];

/// The permissions that have no matching `Ability`. `*_*` matches the tools of every MCP server.
const OTHER_TOOLS: &[&str] = &["*_*", "batch", "codesearch", "lsp"];

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Opencode.facts());

fn permission_of(server: &str, tool: Option<&str>) -> String {
    format!(
        "{}_{}",
        super::guards::mcp_pattern(server),
        tool.unwrap_or("*")
    )
}

impl Host for OpenCode {
    fn denies_by_pattern(&self) -> bool {
        true
    }

    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        context.add_first_personal(&FACTS, &["opencode/AGENTS.md", "~/.claude/CLAUDE.md"]);
        let mut folders = if start.repository.is_some() {
            start.repository_parents()
        } else {
            start.all_parents()
        };
        folders.reverse();
        let everywhere = |name: &'static str| folders.iter().map(move |folder| folder.child(name));
        let mut names = [BASELINE_FILE, "CLAUDE.md", "CONTEXT.md"].into_iter();
        if let Some(chosen) =
            names.find(|name| everywhere(name).any(|path| start.files.is_file(&path)))
        {
            everywhere(chosen).for_each(|path| _ = context.add(&path));
            for path in names.flat_map(everywhere) {
                let why = if context.files.is_empty() {
                    Why::Hidden
                } else {
                    Why::Passed
                };
                context.skip(&path, why, || {
                    format!(
                        "it is only a fallback, and any {chosen}, even an empty one, turns that off"
                    )
                });
            }
        }
        for folder in folders.iter().rev() {
            for name in CONFIGS {
                let config = start.json(&folder.child(name)).unwrap_or_default();
                context.add_configured(&config, &folders);
            }
        }
        context.unskip_loaded();
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        config::rejects_entry(kind, file.bytes)
    }

    fn hook_protocol(&self) -> Option<&dyn HookProtocol> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut translation = Translation::of_subagent(agent, "md");
        let description = translation::field("description", &agent.description);
        let mut yaml = vec![description, "mode: subagent".into()];
        yaml.extend(agent.turn_limit().map(|turns| format!("steps: {turns}")));
        // An `allow` would outrank the user's own rules, so whole tools are only ever denied. The last match wins.
        let mut rules = serde_json::Map::new();
        if let Some(allowed) = &agent.allowed {
            let is_allowed = |name: &&str| {
                PERMISSIONS.iter().any(|(ability, known)| {
                    known == name && allowed.contains(&Tool::Whole(*ability))
                })
            };
            let own = PERMISSIONS.iter().map(|(_, name)| name);
            for name in OTHER_TOOLS
                .iter()
                .chain(own)
                .filter(|name| !is_allowed(name))
            {
                rules.insert((*name).to_owned(), "deny".into());
            }
        }
        let allowed = agent.allowed.iter().flatten().map(|tool| (tool, "allow"));
        for (tool, verdict) in allowed.chain(agent.denied.iter().map(|tool| (tool, "deny"))) {
            match tool {
                Tool::Whole(_) if verdict == "allow" => {}
                Tool::Scoped(Ability::Shell, pattern) => {
                    let rule = rules.entry("bash").or_insert_with(|| serde_json::json!({}));
                    if let Value::String(whole) = rule {
                        *rule = serde_json::json!({ "*": whole });
                    }
                    rule[pattern] = verdict.into();
                }
                Tool::Scoped(..) | Tool::Other(_) if verdict == "allow" => {
                    translation.lost.push(describe(tool))
                }
                Tool::Whole(ability) | Tool::Scoped(ability, _) => {
                    let name = tool_name(PERMISSIONS, *ability);
                    rules.extend(name.map(|name| (name.to_owned(), verdict.into())));
                }
                Tool::Mcp { server, tool } => {
                    let name = permission_of(server, tool.as_deref());
                    rules.insert(name, verdict.into());
                }
                Tool::Other(_) => {}
            }
        }
        for (tool, access) in &agent.project_rules {
            let verdict = if *access == Access::Deny {
                "deny"
            } else {
                "ask"
            };
            match tool {
                Tool::Scoped(_, pattern)
                    if let Some(Value::Object(commands)) = rules.get_mut("bash") =>
                {
                    commands.shift_remove(pattern);
                    commands.insert(pattern.clone(), verdict.into());
                }
                Tool::Mcp { server, tool } => {
                    let name = permission_of(server, tool.as_deref());
                    if rules.get(&name).is_none_or(|own| own != "deny") {
                        rules.shift_remove(&name);
                        rules.insert(name, verdict.into());
                    }
                }
                _ => {}
            }
        }
        if !rules.contains_key("edit") && agent.can(Ability::Edit) != agent.can(Ability::Write) {
            translation.loosen(translation::EDIT_OR_WRITE);
        }
        if !rules.is_empty() {
            yaml.push(format!("permission:{}", nested_yaml(&rules.into(), "  ")));
        }
        Some(translation.with_page(&yaml, &agent.prompt))
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut translation = numbered_from_one(command);
        let lost = &mut translation.lost;
        if command.prompt.contains(adapt::LITERAL_DOLLAR) {
            lost.push("an escaped `$` (it is taken for an argument)".into());
        }
        if translation::has_positionals(&command.prompt) {
            lost.push("the end of its last numbered argument (it gets all that is left)".into());
        }
        Some(translation)
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let mut server = launcher::with_default_url(server, &mut lost);
        let needs_a_shell = |variable: Variable| {
            variable.name == launcher::PROJECT_VARIABLE || variable.has_default()
        };
        if launcher::variables_of(&server).any(needs_a_shell) {
            server = launcher::through_shell(server, false, &mut lost)?;
        }
        let is_expanded =
            |text: &str| text.contains("{file:") || text.replace("${env:", "").contains("{env:");
        if server.strings().into_iter().any(is_expanded) {
            return Err("it would expand its literal `{file:` or `{env:`".into());
        }
        let server = launcher::without_defaults(server, &mut lost)?;
        let server = launcher::respelled(server, |variable| format!("{{env:{}}}", variable.name));
        let entry = match server.transport {
            Transport::Stdio { command, args, env } => object([
                ("type", "local".into()),
                ("command", std::iter::once(command).chain(args).collect()),
                ("environment", env.into_iter().collect()),
            ]),
            Transport::Http { .. } => translation::server_entry(&server, Some("remote"), "url"),
        };
        Ok((launcher::restore_dollars(entry), lost))
    }

    fn narrow_server(&self, path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
        bans::narrowing(path, name, access)
    }

    fn hide_skill(&self, path: &RelPath, name: &str, _callers: Callers) -> Option<Setting> {
        Some(Setting::key(path, &["permission", "skill *", name], "deny"))
    }

    fn lacks_in_this_checkout(&self, file: &ConfigFile) -> Option<Problem> {
        let json =
            crate::document::json::Json::parse(&crate::text::normalized_text(file.bytes)).ok()?;
        config::missing_files(&json, file).into_iter().next()
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        config::mend(file)
    }
}

/// Translates a command for a host whose first argument is `$1`, such as OpenCode or pi.
pub(super) fn numbered_from_one(command: &Command) -> Translation {
    let prompt = replace_positionals(&command.prompt, |index| format!("${}", index + 1));
    let mut translation = translation::command_page(command, "md", &prompt);
    let rest = replace_positionals(&command.prompt, |_| String::new());
    let mut after_dollars = rest.split('$').skip(1);
    if after_dollars.any(|after| after.starts_with(|c: char| c.is_ascii_digit())) {
        translation.lose("a literal `$` before a number (it is taken for an argument)");
    }
    translation
}

fn nested_yaml(rules: &Value, indent: &str) -> String {
    let rule = |(name, verdict): (&String, &Value)| {
        let value = match verdict.as_str() {
            Some(verdict) => format!(" {verdict}"),
            None => nested_yaml(verdict, &format!("{indent}  ")),
        };
        format!("\n{indent}{}:{value}", scalar(name))
    };
    json::members(rules).map(rule).collect()
}

pub(super) fn knows_key(key: &str) -> bool {
    config::SCHEMAS.names("Config", key)
}
