//! Claude Code. Its catalog is the one that is translated for the other hosts.

mod bans;
pub(super) mod guards;
mod reader;

use super::context::{Context, Following, Loaded, Why};
use super::translation::{command_page, object, slug, tool_name};
use super::*;
use crate::document::json::Json;
use crate::model::{Ability, RelPath, Tool, Transport, Trigger};
use crate::text::front_matter;
use crate::text::imports::Syntax;
use crate::text::markdown::{Outline, Shape};
use crate::text::{Encoding, Text, line_at};

pub struct Claude;

const LOCAL_FILE: &str = "CLAUDE.local.md";
const SETTINGS: &str = ".claude/settings.json";
const RULES: &str = ".claude/rules";
const MAX_FILE_BYTES: usize = 4 << 20;
/// The first name of an ability is the one that is written.
const TOOLS: &[(Ability, &str)] = &[
    (Ability::Read, "Read"),
    (Ability::Glob, "Glob"),
    (Ability::Search, "Grep"),
    (Ability::List, "LS"),
    (Ability::Edit, "Edit"),
    (Ability::Edit, "MultiEdit"),
    (Ability::Write, "Write"),
    (Ability::Shell, "Bash"),
    (Ability::Fetch, "WebFetch"),
    (Ability::WebSearch, "WebSearch"),
    (Ability::Todo, "TodoWrite"),
    (Ability::Delegate, "Agent"),
    (Ability::Delegate, "Task"),
    (Ability::Skill, "Skill"),
    (Ability::Ask, "AskUserQuestion"),
];

/// Claude Code rewrites it at every start.
const STATE_FILE: &str = "~/.claude.json";

static FACTS: Facts = Facts {
    id: "claude",
    name: "Claude Code",
    program: "claude",
    tested_with: Some("2.1.358"),
    is_main: true,
    markers: &["CLAUDECODE", "AI_AGENT=claude-code"],
    own_paths: &["CLAUDE.md", ".claude", LOCAL_FILE],
    home: ("CLAUDE_CONFIG_DIR", ".claude"),
    moved_in: &[STATE_FILE],
    personal_servers: (&[STATE_FILE], "mcpServers"),
    instructions: Instructions {
        own: &["CLAUDE.md", ".claude/CLAUDE.md"],
        unread: &[".claude/AGENTS.md"],
        outranks_baseline: true,
        falls_back: true,
        personal: &["CLAUDE.md"],
        imports: Syntax::Prose,
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[".claude/skills"],
        personal: &["skills"],
        named_by_folder: true,
        manual: Some(Manual::Key("disable-model-invocation")),
        duplicates: Duplicates::PersonalWins,
        ..Skills::BASE
    },
    subagents: Some(EntryFolder {
        folder: ".claude/agents",
        keys: &[
            "name",
            "description",
            "tools",
            "disallowedTools",
            "maxTurns",
        ],
        personal: "agents",
        ..EntryFolder::BASE
    }),
    commands: Some(EntryFolder {
        folder: ".claude/commands",
        keys: &["description"],
        personal: "commands",
        ..EntryFolder::BASE
    }),
    rules: Some(EntryFolder {
        folder: RULES,
        personal: "rules",
        keys: &["paths"],
        ..EntryFolder::BASE
    }),
    settings: Some(Settings {
        files: &[".mcp.json"],
        format: Format::Json,
        skeleton: "",
        always: false,
        servers_key: Some("mcpServers"),
        server_keys: &["type", "command", "args", "env", "url", "headers"],
        server_switch: None,
    }),
    configs: Configs {
        project: &[SETTINGS, ".mcp.json"],
        personal: &["settings.json"],
        ..Configs::NONE
    },
    hook: Some(Hook {
        id: "claude-stop",
        files: &[SETTINGS, ".claude/settings.local.json"],
        install: Install::Merge {
            event: "Stop",
            timeout: 30,
        },
        loop_breaker: LoopBreaker::Flag,
        shows_stderr: false,
        caveat: Some(
            "It runs once the folder is trusted, and only when Claude Code is started in the project's root.",
        ),
        project_variable: Some("CLAUDE_PROJECT_DIR"),
        also_runs: None,
    }),
    ask_tool: Some("AskUserQuestion"),
    ..Facts::BASE
};

impl Host for Claude {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let rules_in = |folder: &RelPath| {
            start
                .pages(folder, ".md")
                .into_iter()
                .map(|(path, page)| (path, page.list("paths").is_some()))
        };
        let personal = start
            .personal(&FACTS, "CLAUDE.md")
            .map(|path| (path, false));
        for (path, is_scoped) in personal
            .into_iter()
            .chain(start.personal(&FACTS, "rules").iter().flat_map(rules_in))
        {
            load_file(context, &path, is_scoped, &RelPath::ROOT);
        }
        let folders = start.all_parents();
        let own = folders
            .iter()
            .flat_map(|folder| FACTS.instructions.own.iter().map(|name| folder.child(name)));
        let candidates = own.chain(folders.iter().map(|folder| folder.child(LOCAL_FILE)));
        let hider = candidates
            .into_iter()
            .find(|path| !context.has(path) && has_words(context, path));
        let fallbacks: &[&str] = if hider.is_some() {
            &[]
        } else {
            &[BASELINE_FILE, ".claude/AGENTS.md"]
        };
        for folder in &folders {
            let unscoped = |name: &&str| (folder.child(name), false);
            let own = FACTS.instructions.own.iter().map(unscoped);
            let after_rules = fallbacks.iter().chain([&LOCAL_FILE]).map(unscoped);
            for (path, is_scoped) in own.chain(rules_in(&folder.child(RULES))).chain(after_rules) {
                load_file(context, &path, is_scoped, &start.folder);
            }
        }
        let Some(hider) = hider else { return };
        let why = if hider.name() == LOCAL_FILE {
            Why::Hidden
        } else {
            Why::Passed
        };
        for folder in &folders {
            let reason = || {
                format!(
                    "it is only a fallback, and {} turns that off",
                    hider.seen_from(folder)
                )
            };
            context.skip(&folder.child(BASELINE_FILE), why, reason);
        }
    }

    /// It loads nearly anything, but a skill whose front matter it cannot read gets the wrong description.
    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        page.defect()
            .filter(|_| page.syntax == front_matter::Syntax::NotUtf8)
    }

    fn block_turn(&self, reason: &str, input: &Value) -> Value {
        block_in_any_editor(reason, input)
    }

    fn guards(&self) -> Option<&dyn GuardDialect> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let list = |tools: &[Tool]| {
            let names: Vec<String> = tools.iter().map(tool_spelling).collect();
            if names.is_empty() {
                "[]".to_owned()
            } else {
                front_matter::scalar(&names.join(", "))
            }
        };
        let mut yaml = vec![
            format!("name: {}", front_matter::scalar(&slug(&agent.name))),
            format!("description: {}", front_matter::scalar(&agent.description)),
        ];
        yaml.extend(
            agent
                .allowed
                .as_deref()
                .map(|tools| format!("tools: {}", list(tools))),
        );
        if !agent.denied.is_empty() {
            yaml.push(format!("disallowedTools: {}", list(&agent.denied)));
        }
        yaml.extend(agent.max_turns.map(|turns| format!("maxTurns: {turns}")));
        Some(Translation {
            text: front_matter::compose(&yaml, &agent.prompt),
            ..Translation::of_subagent(agent, format!("{}.md", slug(&agent.name)))
        })
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let prompt = command.prompt.replace(adapt::LITERAL_DOLLAR, "\\$");
        Some(Translation {
            text: command_page(command, &prompt),
            ..Translation::of_command(command, "md")
        })
    }

    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        let yaml = match &rule.trigger {
            Trigger::Always => Vec::new(),
            Trigger::Paths(globs) => vec![globs.iter().fold("paths:".to_owned(), |list, glob| {
                format!("{list}\n  - {}", Value::from(glob.as_str()))
            })],
            Trigger::Model | Trigger::Manual => return None,
        };
        Some(Translation {
            text: front_matter::compose(&yaml, &rule.text),
            ..Translation::of_rule(rule, format!("{}.md", rule.name))
        })
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let entry = match &server.transport {
            Transport::Stdio { command, args, env } => object([
                ("command", command.as_str().into()),
                ("args", args.as_slice().into()),
                ("env", env.iter().cloned().collect()),
            ]),
            Transport::Http { url, headers, sse } => object([
                ("type", if *sse { "sse" } else { "http" }.into()),
                ("url", url.as_str().into()),
                ("headers", headers.iter().cloned().collect()),
            ]),
        };
        Ok((entry, Vec::new()))
    }

    /// Only reports: the file is ignored while it is broken, so mending it would turn its permissions and hooks on.
    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        let text = Text::decode(file.bytes)?;
        let json = Json::parse(&text.lf)?;
        let ignored = |line, what: &str, fix: &str| {
            Err(Problem::new(
                line,
                format!("{what} makes Claude Code ignore this whole file"),
                format!("{fix}; all its settings then take effect"),
            ))
        };
        let wrong_list = ["allow", "deny", "ask"].into_iter().find(|key| {
            json.get(&["permissions", key])
                .is_some_and(|v| !v.is_array())
        });
        match (
            json.comments.first(),
            json.trailing_commas.first(),
            wrong_list,
        ) {
            _ if text.encoding != Encoding::Utf8 => ignored(1, "UTF-16", "save it as UTF-8"),
            (Some(comment), ..) => ignored(
                line_at(&json.text, comment.start),
                "a comment",
                "remove the comment",
            ),
            (_, Some(comma), _) => ignored(
                line_at(&json.text, *comma),
                "a trailing comma",
                "remove the comma",
            ),
            (.., Some(key)) => ignored(
                json.line_of(&["permissions", key]),
                &format!("a `{key}` that is not a list"),
                "make it a list",
            ),
            _ => Ok(file.unchanged()),
        }
    }
}

/// Comments and front matter never reach the model.
fn has_words(context: &Context, path: &RelPath) -> bool {
    let Some(content) = context.start.files.get(path) else {
        return false;
    };
    let text = String::from_utf8_lossy(&content.bytes);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    !text.is_empty()
        && (!text.starts_with(['<', '-'])
            || Outline::of(text)
                .pieces
                .iter()
                .any(|piece| piece.shape != Shape::Comment))
}

fn load_file(context: &mut Context, path: &RelPath, is_scoped: bool, trusted: &RelPath) {
    if is_scoped {
        context.skip(path, Why::Passed, || {
            "it is loaded once a file that matches its `paths` is read".into()
        });
    } else if context
        .start
        .files
        .get(path)
        .is_some_and(|content| content.bytes.len() > MAX_FILE_BYTES)
    {
        context.skip(path, Why::TooLarge, || {
            "a file over 4 MiB is dropped whole".into()
        });
    } else if has_words(context, path) && context.add_once(path) {
        let loaded = context.files.len();
        context.follow(&Following {
            syntax: Syntax::Prose,
            hops: 4,
            within: trusted,
            repeats: false,
            through_links: Some(0),
        });
        let imported = context.files.split_off(loaded);
        let is_new = |file: &Loaded| context.files.iter().all(|other| other.real != file.real);
        let new: Vec<Loaded> = imported.into_iter().filter(is_new).collect();
        context.files.extend(new);
    }
}

fn tool_spelling(tool: &Tool) -> String {
    match tool {
        Tool::Whole(ability) => tool_name(TOOLS, *ability).unwrap_or_default().to_owned(),
        Tool::Scoped(ability, pattern) => {
            format!("{}({pattern})", tool_spelling(&Tool::Whole(*ability)))
        }
        Tool::Mcp {
            server,
            tool: Some(tool),
        } => format!("mcp__{server}__{tool}"),
        Tool::Mcp { server, tool: None } => format!("mcp__{server}"),
        Tool::Other(name) => name.clone(),
    }
}
