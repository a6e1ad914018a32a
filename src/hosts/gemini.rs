//! Gemini CLI.

mod config;
mod guards;
mod hooks;
mod reader;

use super::context::{Context, Following};
use super::translation::{describe, object, replace_positionals, slug, tool_name};
use super::*;
use crate::model::{Ability, RelPath, Tool, Transport};
use crate::text::front_matter::{compose, scalar};
use crate::text::imports::{self, Syntax};
use config::file_names;
pub(super) use reader::neutral_prompt;

use crate::document::toml;
use crate::text::{splice, trim_blank_lines};

pub struct Gemini;

const FILE: &str = "GEMINI.md";
const SETTINGS: &str = ".gemini/settings.json";
const NUMBERED_ARGUMENTS: &str = "\nThe arguments are: $ARGUMENTS\nAbove, $0 stands for the first of them, $1 for the second, and so on.\n";
const BUILT_IN_COMMANDS: &[&str] = &[
    "about",
    "agents",
    "auth",
    "bug",
    "chat",
    "clear",
    "commands",
    "compress",
    "copy",
    "corgi",
    "directory",
    "docs",
    "editor",
    "extensions",
    "footer",
    "help",
    "hooks",
    "ide",
    "init",
    "mcp",
    "memory",
    "model",
    "permissions",
    "plan",
    "policies",
    "privacy",
    "quit",
    "restore",
    "resume",
    "rewind",
    "settings",
    "setup-github",
    "shortcuts",
    "skills",
    "stats",
    "tasks",
    "terminal-setup",
    "theme",
    "tools",
    "upgrade",
    "vim",
    "voice",
];
const TOOLS: &[(Ability, &str)] = &[
    (Ability::Read, "read_file"),
    (Ability::List, "list_directory"),
    (Ability::Glob, "glob"),
    (Ability::Search, "grep_search"),
    (Ability::Edit, "replace"),
    (Ability::Write, "write_file"),
    (Ability::Shell, "run_shell_command"),
    (Ability::Fetch, "web_fetch"),
    (Ability::WebSearch, "google_web_search"),
    (Ability::Todo, "write_todos"),
    (Ability::Skill, "activate_skill"),
    (Ability::Ask, "ask_user"),
];

static FACTS: Facts = Facts {
    id: "gemini",
    name: "Gemini CLI",
    program: "gemini",
    tested_with: Some("0.72.0"),
    is_main: true,
    markers: &[
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        "GEMINI_SESSION_ID",
        "GEMINI_PROJECT_DIR",
    ],
    own_paths: &[FILE, ".gemini"],
    // The variable names the folder that holds `.gemini`, and so stands in for home.
    home: ("GEMINI_CLI_HOME", ""),
    leaves_neutral_home: true,
    personal_servers: (&[SETTINGS], "mcpServers"),
    instructions: Instructions {
        own: &[FILE],
        unread: &[".gemini/GEMINI.md"],
        personal: &[".gemini/GEMINI.md"],
        imports: Syntax::Bare,
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[BASELINE_SKILLS, ".gemini/skills"],
        personal: &[".agents/skills", ".gemini/skills"],
        from_parents: false,
        are_commands: true,

        ..Skills::BASE
    },
    subagents: Some(EntryFolder {
        folder: ".gemini/agents",
        keys: &["name", "description", "tools", "max_turns"],
        built_in: &[
            "browser_agent",
            "cli_help",
            "codebase_investigator",
            "generalist",
        ],
        personal: ".gemini/agents",
        ..EntryFolder::BASE
    }),
    commands: Some(EntryFolder {
        folder: ".gemini/commands",
        keys: &["description", "prompt"],
        built_in: BUILT_IN_COMMANDS,
        personal: ".gemini/commands",
        extension: "toml",
        ..EntryFolder::BASE
    }),
    settings: Some(Settings {
        files: &[SETTINGS],
        format: Format::Json,
        skeleton: "",
        always: false,
        servers_key: Some("mcpServers"),
        server_keys: &["command", "args", "env", "url", "httpUrl", "headers"],
        server_switch: None,
    }),
    configs: Configs {
        project: &[SETTINGS],
        personal: &[SETTINGS],
        ..Configs::NONE
    },
    hook: Some(Hook {
        id: "gemini-after-agent",
        files: &[SETTINGS],
        install: Install::Merge {
            event: "AfterAgent",
            timeout: 30_000,
        },
        loop_breaker: LoopBreaker::Alternate,
        shows_stderr: true,
        caveat: Some(
            "Trust the folder in Gemini CLI (--skip-trust is not enough), and start it in the project's root.",
        ),
        project_variable: Some("GEMINI_PROJECT_DIR"),
        also_runs: None,
    }),
    ask_tool: Some("ask_user"),
    first_step: Some("Trust the folder in Gemini CLI, and acknowledge the subagents when it asks."),
    ..Facts::BASE
};

impl Host for Gemini {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let settings = [
            Some(start.folder.child(SETTINGS)),
            start.personal(&FACTS, SETTINGS),
        ];
        let configured = settings
            .iter()
            .flatten()
            .find_map(|path| start.json(path)?.pointer("/context/fileName").cloned());
        let mut names = configured
            .iter()
            .flat_map(file_names)
            .flatten()
            .collect::<Vec<_>>();
        names.push(FILE);
        let anywhere = RelPath::ROOT;
        let personal = names
            .iter()
            .filter_map(|name| start.personal(&FACTS, &format!(".gemini/{name}")))
            .map(|path| (path, &anywhere));
        let folders = start.repository_parents();
        let mut project: Vec<RelPath> = folders
            .iter()
            .flat_map(|folder| names.iter().filter_map(|name| folder.join(name)))
            .collect();
        // Gemini sorts the paths as text, so `Api/GEMINI.md` comes before `GEMINI.md`.
        project.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
        for (path, within) in
            personal.chain(project.into_iter().map(|path| (path, start.project())))
        {
            let is_new = start.files.resolve(&path).is_ok_and(|real| {
                !context
                    .files
                    .iter()
                    .any(|f| f.real == real && f.imported_by.is_none())
            });
            if is_new && context.add(&path) {
                context.follow(&Following {
                    syntax: Syntax::Bare,
                    hops: 5,
                    within,
                    repeats: true,
                    through_links: None,
                });
            }
        }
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

    /// Gemini has only a list of allowed tools, so anything finer is left out, which is the stricter side.
    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut translation = Translation::of_subagent(agent, format!("{}.md", slug(&agent.name)));
        let mut yaml = vec![
            format!("name: {}", scalar(&slug(&agent.name))),
            format!("description: {}", scalar(&agent.description)),
        ];
        if agent.is_restricted() {
            let mut tools: Vec<String> = TOOLS
                .iter()
                .filter(|(ability, _)| agent.can(*ability))
                .map(|(_, name)| (*name).into())
                .collect();
            for tool in agent
                .allowed
                .iter()
                .flatten()
                .filter(|tool| !agent.denied.contains(tool))
            {
                match tool {
                    Tool::Whole(ability) if tool_name(TOOLS, *ability).is_some() => {}
                    Tool::Mcp { server, tool }
                        if !server.contains('_')
                            && !agent.denied.iter().any(
                                |d| matches!(d, Tool::Mcp { server: s, .. } if s == server),
                            ) =>
                    {
                        tools.push(format!("mcp_{server}_{}", tool.as_deref().unwrap_or("*")));
                    }
                    other => translation.lost.push(describe(other)),
                }
            }
            if agent.allowed.is_none() {
                translation.lost.push("its MCP tools".to_owned());
            }
            let list: String = tools
                .iter()
                .map(|tool| format!("\n  - {}", scalar(tool)))
                .collect();
            yaml.push(format!(
                "tools:{}",
                if tools.is_empty() { " []" } else { &list }
            ));
        }
        yaml.extend(
            agent
                .max_turns
                .filter(|turns| *turns > 0)
                .map(|turns| format!("max_turns: {turns}")),
        );
        let prompt = without_placeholders(&agent.prompt, &mut translation.lost);
        Some(Translation {
            text: compose(&yaml, &prompt),
            ..translation
        })
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut translation = Translation::of_command(command, "toml");
        let prompt = command_prompt(&command.prompt, &mut translation.lost);
        let head = toml::pairs(&object([(
            "description",
            command.description.as_deref().into(),
        )]));
        let prompt = toml::spell(&prompt.into());
        Some(Translation {
            text: format!("{head}prompt = {prompt}\n"),
            ..translation
        })
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut server = server.clone();
        // Gemini starts in the project's root, or reads no settings at all.
        if let Transport::Stdio { command, args, env } = &mut server.transport {
            let values = env.iter_mut().map(|(_, value)| value);
            for text in [command].into_iter().chain(args).chain(values) {
                *text = text.replace(&format!("${{{}}}", launcher::PROJECT_VARIABLE), ".");
            }
        }
        let is_expanded = |text: &&str| {
            text.split('$')
                .skip(1)
                .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
        };
        let lost = server
            .strings()
            .into_iter()
            .find(is_expanded)
            .map(|_| "a literal `$NAME` (it is expanded)".to_owned());
        let entry = match &server.transport {
            Transport::Stdio { command, args, env } => object([
                ("command", command.as_str().into()),
                ("args", args.as_slice().into()),
                ("env", env.iter().cloned().collect()),
            ]),
            Transport::Http { url, headers, sse } => object([
                (if *sse { "url" } else { "httpUrl" }, url.as_str().into()),
                ("headers", headers.iter().cloned().collect()),
            ]),
        };
        Ok((entry, lost.into_iter().collect()))
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        if kind == Kind::Subagent {
            config::check_agent(file)
        } else {
            config::check_command(file.bytes)
        }
        .err()
        .map(Rejection::Dropped)
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        config::mend(file)
    }
}

/// A command's prompt as Gemini CLI and Qwen Code spell it.
pub(super) fn command_prompt(prompt: &str, lost: &mut Vec<String>) -> String {
    let mut prompt = trim_blank_lines(&without_numbered_shell_calls(prompt, lost));
    // Gemini would run or inject these, where the original only shows them.
    for (syntax, harmless) in [("!{", "! {"), ("@{", "@ {")] {
        if prompt.contains(syntax) {
            lost.push(format!("a literal `{syntax}` (a space was put in it)"));
            prompt = prompt.replace(syntax, harmless);
        }
    }
    let files = imports::find_in(&prompt, Syntax::Prose)
        .into_iter()
        .filter(|file| file.path.contains('.') && !file.path.contains(['$', '{', '}']));
    prompt = splice(
        &prompt,
        files
            .map(|file| (file.range, format!("@{{{}}}", file.path)))
            .collect(),
    );
    let shell = |(at, _)| {
        let rest: &str = &prompt[at + 2..];
        let script = &rest[..rest
            .find(['`', '\n'])
            .filter(|end| rest[*end..].starts_with('`'))?];
        let opens = prompt[..at]
            .chars()
            .next_back()
            .is_none_or(char::is_whitespace);
        (opens && script.matches('{').count() == script.matches('}').count())
            .then(|| (at..at + script.len() + 3, format!("!{{{script}}}")))
    };
    prompt = splice(
        &prompt,
        prompt.match_indices("!`").filter_map(shell).collect(),
    );
    let mut has_positionals = false;
    prompt = replace_positionals(&prompt, |index| {
        has_positionals = true;
        format!("${index}")
    });
    if has_positionals {
        lost.push("its numbered arguments (the model is told how to fill them in)".into());
        prompt += NUMBERED_ARGUMENTS;
    }
    prompt.replace("$ARGUMENTS", "{{args}}")
}

/// Gemini fails each call of a subagent whose prompt has a `${NAME}` that is not one of its inputs.
pub(super) fn without_placeholders(prompt: &str, lost: &mut Vec<String>) -> String {
    let respelled = |(at, _)| {
        let (name, rest): (&str, &str) = prompt[at + 2..]
            .split_at(prompt[at + 2..].find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
        let after = rest.strip_prefix('}').filter(|_| !name.is_empty())?;
        let spelling = match name.contains(char::is_lowercase) {
            true => format!("${{ {name} }}"),
            false if after.starts_with(|c: char| c.is_alphanumeric() || c == '_') => {
                format!("${{{name}:-}}")
            }
            false => format!("${name}"),
        };
        Some((at..at + name.len() + 3, spelling))
    };
    let edits: Vec<_> = prompt.match_indices("${").filter_map(respelled).collect();
    if !edits.is_empty() {
        lost.push(
            "the spelling `${NAME}`, which would fail each call (it is respelled)".to_owned(),
        );
    }
    splice(prompt, edits)
}

/// Gemini has no numbered arguments, so its shell would take them for its own. The model runs such a call instead.
fn without_numbered_shell_calls(prompt: &str, lost: &mut Vec<String>) -> String {
    let for_the_model = |(at, _)| {
        let script: &str = prompt[at + 2..].split_once('`')?.0;
        let is_numbered =
            !script.contains('\n') && replace_positionals(script, |_| String::new()) != script;
        is_numbered.then(|| {
            (
                at..at + script.len() + 3,
                format!("(run `{script}`, and use its output here)"),
            )
        })
    };
    let edits: Vec<_> = prompt
        .match_indices("!`")
        .filter_map(for_the_model)
        .collect();
    if !edits.is_empty() {
        lost.push(
            "running a shell call that has a numbered argument (the model is told to)".to_owned(),
        );
    }
    if prompt.contains("{{args}}") {
        lost.push("a literal `{{args}}` (it is filled in)".to_owned());
    }
    splice(prompt, edits)
}
