//! OpenCode.

mod config;
mod guards;
mod hooks;
mod reader;

use super::context::{Context, Why};
use super::translation::{
    Variable, command_page, describe, object, replace_positionals, slug, tool_name,
};
use super::*;

use crate::model::{Ability, Tool, Transport};
use crate::text::front_matter::{compose, scalar};

pub struct OpenCode;

const CONFIGS: &[&str] = &[
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
];
/// The names of its permissions. One covers both editing and writing.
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

/// Those that no ability stands for. The first matches every MCP server's.
const OTHER_TOOLS: &[&str] = &["*_*", "batch", "codesearch", "lsp"];

static FACTS: Facts = Facts {
    id: "opencode",
    name: "OpenCode",
    program: "opencode",
    tested_with: Some("1.19.5"),
    is_main: true,
    takes_payload_commands: true,
    markers: &["OPENCODE", "OPENCODE_PID"],
    own_paths: &["opencode.json", "opencode.jsonc", ".opencode"],
    home: ("XDG_CONFIG_HOME", ".config"),
    personal_servers: (
        &["opencode/opencode.jsonc", "opencode/opencode.json"],
        "mcp",
    ),
    instructions: Instructions {
        personal: &["opencode/AGENTS.md"],
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[
            BASELINE_SKILLS,
            ".claude/skills",
            ".opencode/skills",
            ".opencode/skill",
        ],
        personal: &["~/.agents/skills", "~/.claude/skills", "opencode/skills"],
        nested: true,
        inside_skills: true,
        are_commands: true,
        duplicates: Duplicates::AnyWins,
        ..Skills::BASE
    },
    subagents: Some(EntryFolder {
        folder: ".opencode/agents",
        keys: &["description", "mode", "steps", "permission"],
        built_in: &[
            "build",
            "compaction",
            "explore",
            "general",
            "plan",
            "summary",
            "title",
        ],
        config_keys: &["agent", "mode"],
        alias: ".opencode/agent",
        personal: "opencode/agents",
        ..EntryFolder::BASE
    }),
    commands: Some(EntryFolder {
        folder: ".opencode/commands",
        keys: &["description"],
        built_in: &["init", "review"],
        config_keys: &["command"],
        alias: ".opencode/command",
        personal: "opencode/commands",
        ..EntryFolder::BASE
    }),
    settings: Some(Settings {
        files: &["opencode.jsonc", "opencode.json"],
        format: Format::Json,
        // OpenCode rewrites a config that lacks this.
        skeleton: "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}\n",
        always: true,
        servers_key: Some("mcp"),
        server_keys: &["type", "command", "environment", "url", "headers"],
        server_switch: Some("enabled"),
    }),
    configs: Configs {
        project: CONFIGS,
        personal: &["opencode/opencode.json", "opencode/opencode.jsonc"],
        ..Configs::NONE
    },
    hook: Some(Hook {
        id: "opencode-idle",
        files: &[".opencode/plugins/agentlay.js"],
        install: Install::File(include_str!("../../templates/channels/opencode-plugin.js")),
        loop_breaker: LoopBreaker::Caller,
        shows_stderr: false,
        caveat: Some(
            "It works in the interactive app and the server. `opencode run` exits before a plugin can answer, so use the git hook there.",
        ),
        project_variable: None,
        also_runs: None,
    }),
    ask_tool: Some("question"),
    ..Facts::BASE
};

impl Host for OpenCode {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let personal = ["opencode/AGENTS.md", "~/.claude/CLAUDE.md"]
            .into_iter()
            .filter_map(|path| start.personal(&FACTS, path));
        personal
            .filter(|path| start.files.is_file(path))
            .take(1)
            .for_each(|path| _ = context.add(&path));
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
                        "it is only a fallback, and an {chosen}, even an empty one, turns that off"
                    )
                });
            }
        }
        let configs = folders.iter().rev().flat_map(|folder| {
            CONFIGS
                .iter()
                .filter_map(|name| start.json(&folder.child(name)))
        });
        for config in configs {
            for pattern in config["instructions"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
            {
                folders
                    .iter()
                    .flat_map(|folder| start.matching(folder, pattern))
                    .for_each(|path| _ = context.add_once(&path));
            }
        }
        let Context { files, skipped, .. } = context;
        skipped.retain(|skipped| files.iter().all(|file| file.path != skipped.path));
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        config::rejects_entry(kind, file.bytes)
    }

    fn guards(&self) -> Option<&dyn GuardDialect> {
        Some(self)
    }

    fn hook_protocol(&self) -> Option<&dyn HookProtocol> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut translation = Translation::of_subagent(agent, format!("{}.md", slug(&agent.name)));
        let mut yaml = vec![
            format!("description: {}", scalar(&agent.description)),
            "mode: subagent".into(),
        ];
        yaml.extend(
            agent
                .max_turns
                .filter(|turns| *turns > 0)
                .map(|turns| format!("steps: {turns}")),
        );
        // An `allow` would outrank the user's own rules, so whole tools are only ever denied. The last match wins.
        let mut rules = serde_json::Map::new();
        if let Some(allowed) = &agent.allowed {
            let is_allowed = |name: &&str| {
                PERMISSIONS.iter().any(|(ability, known)| {
                    known == name && allowed.contains(&Tool::Whole(*ability))
                })
            };
            let names = OTHER_TOOLS
                .iter()
                .copied()
                .chain(PERMISSIONS.iter().map(|(_, name)| *name));
            rules.extend(
                names
                    .filter(|name| !is_allowed(name))
                    .map(|name| (name.to_owned(), "deny".into())),
            );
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
                    rules.extend(
                        tool_name(PERMISSIONS, *ability)
                            .map(|name| (name.to_owned(), verdict.into())),
                    );
                }
                Tool::Mcp { server, tool } => {
                    _ = rules.insert(
                        format!("{server}_{}", tool.as_deref().unwrap_or("*")),
                        verdict.into(),
                    )
                }
                Tool::Other(_) => {}
            }
        }
        if !rules.contains_key("edit") && agent.can(Ability::Edit) != agent.can(Ability::Write) {
            translation
                .loosened
                .push("the difference between editing and writing files".into());
        }
        if !rules.is_empty() {
            yaml.push(format!("permission:{}", nested_yaml(&rules.into(), "  ")));
        }
        Some(Translation {
            text: compose(&yaml, &agent.prompt),
            ..translation
        })
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut translation = numbered_from_one(command);
        let lost = &mut translation.lost;
        if command.prompt.contains(adapt::LITERAL_DOLLAR) {
            lost.push("an escaped `$` (it is taken for an argument)".into());
        }
        if replace_positionals(&command.prompt, |_| String::new()) != command.prompt {
            lost.push("the end of its last numbered argument (it gets all that is left)".into());
        }
        Some(translation)
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let mut server = launcher::with_default_url(server.clone(), &mut lost);
        let has_default =
            |variable: &Variable| variable.default.is_some_and(|text| !text.is_empty());
        let mut used = server.strings().into_iter().flat_map(variables);
        if used
            .any(|variable| variable.name == launcher::PROJECT_VARIABLE || has_default(&variable))
        {
            server = launcher::through_shell(server, false, &mut lost)?;
        }
        if server
            .strings()
            .iter()
            .any(|text| text.contains("{file:") || text.replace("${env:", "").contains("{env:"))
        {
            return Err("it would expand its literal `{file:` or `{env:`".into());
        }
        // No shell can fill in a header, so a default there is lost.
        let left = server.strings().into_iter().flat_map(variables);
        for variable in left.filter(has_default) {
            lost.push(format!("the default of {}", variable.name));
        }
        let convert = |text: &String| {
            variables(text).iter().fold(text.clone(), |text, variable| {
                text.replace(variable.spelled, &format!("{{env:{}}}", variable.name))
            })
        };
        let map = |pairs: &[(String, String)]| {
            pairs
                .iter()
                .map(|(name, value)| (name.clone(), convert(value)))
                .collect()
        };
        let entry = match &server.transport {
            Transport::Stdio { command, args, env } => {
                let command = std::iter::once(command).chain(args).map(convert).collect();
                object([
                    ("type", "local".into()),
                    ("command", command),
                    ("environment", map(env)),
                ])
            }
            Transport::Http { url, headers, .. } => object([
                ("type", "remote".into()),
                ("url", convert(url).into()),
                ("headers", map(headers)),
            ]),
        };
        Ok((launcher::restore_dollars(entry), lost))
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        config::mend(file)
    }
}

/// A command for a host whose first argument is `$1`, as in OpenCode and pi.
pub(super) fn numbered_from_one(command: &Command) -> Translation {
    let prompt = replace_positionals(&command.prompt, |index| format!("${}", index + 1));
    let mut translation = Translation::of_command(command, "md");
    let rest = replace_positionals(&command.prompt, |_| String::new());
    let mut after_dollars = rest.split('$').skip(1);
    if after_dollars.any(|after| after.starts_with(|c: char| c.is_ascii_digit())) {
        let loss = "a literal `$` before a number (it is taken for an argument)";
        translation.lost.push(loss.into());
    }
    translation.text = command_page(command, &prompt);
    translation
}

fn nested_yaml(rules: &Value, indent: &str) -> String {
    let rule = |(name, verdict): (&String, &Value)| match verdict.as_str() {
        Some(verdict) => format!("\n{indent}{}: {verdict}", scalar(name)),
        None => format!(
            "\n{indent}{}:{}",
            scalar(name),
            nested_yaml(verdict, &format!("{indent}  "))
        ),
    };
    rules.as_object().into_iter().flatten().map(rule).collect()
}
