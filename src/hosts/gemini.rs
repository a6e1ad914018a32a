//! Gemini CLI.

use super::context::{Context, Following};
use super::translation::{describe, object, replace_positionals, slug, tool_name};
use super::*;
use crate::model::{Ability, RelPath, Tool, Transport};
use crate::patch::front_matter::{compose, scalar};
use crate::patch::imports::{self, Syntax};
use crate::patch::json::Json;
use crate::patch::text::{Encoding, Text, line_at, splice, trim_blank_lines};
use crate::patch::toml;

pub struct Gemini;

const FILE: &str = "GEMINI.md";
const SETTINGS: &str = ".gemini/settings.json";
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
    markers: &[
        "GEMINI_CLI",
        "GEMINI_CLI_IN_SHELL",
        "GEMINI_SESSION_ID",
        "GEMINI_PROJECT_DIR",
    ],
    own_paths: &[FILE, ".gemini"],
    home: ("", ".gemini"),
    instructions: Instructions {
        own: &[FILE],
        unread: &[".gemini/GEMINI.md"],
        imports: Syntax::Bare,
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[BASELINE_SKILLS, ".gemini/skills"],
        personal: &["~/.agents/skills", "skills"],
        from_parents: false,
        ..Skills::BASE
    },
    subagents: Some(EntryFolder {
        folder: ".gemini/agents",
        alias: "",
        personal: "agents",
        extension: "md",
    }),
    commands: Some(EntryFolder {
        folder: ".gemini/commands",
        alias: "",
        personal: "commands",
        extension: "toml",
    }),
    settings: Some(Settings {
        files: &[SETTINGS],
        format: Format::Json,
        skeleton: "",
        always: false,
        servers_key: Some("mcpServers"),
    }),
    configs: Configs {
        project: &[SETTINGS],
        personal: &["settings.json"],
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
            start.personal(&FACTS, "settings.json"),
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
            .filter_map(|name| start.personal(&FACTS, name))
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
            translation
                .lost
                .extend(agent.allowed.is_none().then(|| "its MCP tools".to_owned()));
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
        Some(Translation {
            text: compose(&yaml, &agent.prompt),
            ..translation
        })
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut translation = Translation::of_command(command, "toml");
        let mut prompt = trim_blank_lines(&command.prompt);
        // Gemini would run or inject these, where the original only shows them.
        for (syntax, harmless) in [("!{", "! {"), ("@{", "@ {")] {
            if prompt.contains(syntax) {
                translation
                    .lost
                    .push(format!("a literal `{syntax}` (a space was put in it)"));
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
            translation
                .lost
                .push("its numbered arguments (the model is told how to fill them in)".into());
            prompt += "\nThe arguments are: $ARGUMENTS\nAbove, $0 stands for the first of them, $1 for the second, and so on.\n";
        }
        let head = toml::pairs(&object([(
            "description",
            command.description.as_deref().into(),
        )]));
        let prompt = toml::spell(&prompt.replace("$ARGUMENTS", "{{args}}").into());
        Some(Translation {
            text: format!("{head}prompt = {prompt}\n"),
            ..translation
        })
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let is_expanded = |text: &&str| {
            text.split('$')
                .skip(1)
                .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
        };
        let lost = server
            .strings()
            .into_iter()
            .find(is_expanded)
            .map(|_| "a literal `$NAME` (Gemini expands it)".to_owned());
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

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        let text = Text::decode(file.bytes)?;
        let json = Json::parse(&text.lf)?;
        if json
            .get(&["context", "fileName"])
            .is_some_and(|names| file_names(names).is_none())
        {
            let line = json.line_of(&["context", "fileName"]);
            return Err(Problem::new(
                line,
                "`context.fileName` is not a name or a list of names, which stops Gemini CLI",
                "correct or delete it",
            ));
        }
        let effect = if ["hooks", "tools", "mcpServers"]
            .iter()
            .any(|key| json.get(&[key]).is_some())
        {
            "; the file's hooks, servers and tool permissions now take effect"
        } else {
            ""
        };
        let repair = |line, fault: &str| {
            Problem::new(
                line,
                format!("{fault} stops Gemini CLI"),
                format!("removed it{effect}"),
            )
        };
        let mut repairs: Vec<_> = json
            .trailing_commas
            .iter()
            .map(|at| repair(line_at(&json.text, *at), "a trailing comma"))
            .collect();
        if text.bom || text.encoding != Encoding::Utf8 {
            repairs.insert(0, repair(1, "a byte order mark or UTF-16"));
        }
        if repairs.is_empty() {
            return Ok(file.unchanged());
        }
        Ok(Mended {
            bytes: text
                .as_plain_utf8()
                .encode(&json.without_trailing_commas()?.text),
            repairs,
            remarks: Vec::new(),
        })
    }
}

fn file_names(setting: &Value) -> Option<Vec<&str>> {
    setting
        .as_array()
        .map_or(std::slice::from_ref(setting), Vec::as_slice)
        .iter()
        .map(Value::as_str)
        .collect()
}
