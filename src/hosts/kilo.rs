//! Kilo's CLI. It is a fork of OpenCode that reads nothing in `.opencode`.

use super::context::{Start, Why};
use super::opencode::OpenCode;
use super::*;
use crate::document::json::Json;
use crate::model::{Ability, RelPath, Tool};
use std::collections::HashSet;

pub struct Kilo;

const CONFIGS: &[&str] = &[
    "kilo.json",
    "kilo.jsonc",
    "opencode.json",
    "opencode.jsonc",
    ".kilo/kilo.json",
    ".kilo/kilo.jsonc",
];

static FACTS: Facts = Facts {
    id: "kilo",
    name: "Kilo",
    program: "kilo",
    tested_with: Some("7.7.7"),
    markers: &["KILO", "KILO_PID"],
    borrowed_markers: &["OPENCODE"],
    own_paths: &[
        "kilo.json",
        "kilo.jsonc",
        ".kilo",
        ".kilocode",
        ".kilocoderules",
    ],
    home: ("XDG_CONFIG_HOME", ".config"),
    instructions: Instructions {
        personal: &["kilo/AGENTS.md"],
        ..Instructions::BASE
    },
    skills: Skills {
        folders: &[
            ".kilo/skills",
            ".kilocode/skills",
            BASELINE_SKILLS,
            ".claude/skills",
        ],
        personal: &[
            "~/.kilo/skills",
            "~/.kilocode/skills",
            "~/.agents/skills",
            "~/.claude/skills",
            "kilo/skills",
        ],
        nested: true,
        inside_skills: true,
        ..Skills::BASE
    },
    subagents: Some(EntryFolder {
        folder: ".kilo/agents",
        keys: &["description", "mode", "steps", "permission"],
        built_in: &[
            "ask",
            "build",
            "code",
            "compaction",
            "debug",
            "explore",
            "general",
            "orchestrator",
            "plan",
            "summary",
            "title",
        ],
        ..EntryFolder::BASE
    }),
    commands: Some(EntryFolder {
        folder: ".kilo/commands",
        keys: &["description"],
        built_in: &["init", "review"],
        ..EntryFolder::BASE
    }),
    also_reads: &[(Kind::Mcp, "opencode")],
    settings: Some(Settings {
        files: &[
            "kilo.jsonc",
            "kilo.json",
            ".kilo/kilo.jsonc",
            ".kilo/kilo.json",
        ],
        // Kilo rewrites a config that lacks this.
        skeleton: "{\n  \"$schema\": \"https://app.kilo.ai/config.json\"\n}\n",
        servers_key: Some("mcp"),
        server_keys: &["type", "command", "environment", "url", "headers"],
        server_switch: Some("enabled"),
        ..Settings::SERVERS
    }),
    ..Facts::BASE
};

impl Host for Kilo {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let personal = |names: [&str; 2]| {
            names
                .map(|name| start.personal(&FACTS, name))
                .into_iter()
                .flatten()
        };
        if let Some(path) = personal(["kilo/AGENTS.md", "~/.claude/CLAUDE.md"])
            .find(|path| start.files.is_file(path))
        {
            context.add(&path);
        }
        let folders = start.repository_parents();
        let upwards =
            |name: &'static str| folders.iter().rev().map(move |folder| folder.child(name));
        let has_baseline = upwards(BASELINE_FILE).any(|path| start.files.is_file(&path));
        for path in upwards(if has_baseline {
            BASELINE_FILE
        } else {
            "CLAUDE.md"
        }) {
            context.add(&path);
        }
        if has_baseline {
            for path in upwards("CLAUDE.md") {
                context.skip(&path, Why::Passed, || {
                    "it is only a fallback, and an AGENTS.md turns that off".into()
                });
            }
        }
        add_rules(context, personal(["~/.kilo/rules", "~/.kilocode/rules"]));
        add_rules(
            context,
            [".kilo/rules", ".kilocode/rules"].map(|name| start.folder.child(name)),
        );
        context.add_once(&start.folder.child(".kilocoderules"));
        for config in folders
            .iter()
            .flat_map(|folder| CONFIGS.iter().map(|name| folder.child(name)))
        {
            add_configured(context, &start, &config);
        }
        let Context { files, skipped, .. } = context;
        skipped.retain(|skipped| files.iter().all(|file| file.path != skipped.path));
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(&OpenCode)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut agent = agent.clone();
        // Its `background_process` is a second shell. A permission spells that name as it does a server's tool.
        if agent.denied.contains(&Tool::Whole(Ability::Shell)) {
            agent.denied.push(Tool::Mcp {
                server: "background".into(),
                tool: Some("process".into()),
            });
        }
        OpenCode.write_subagent(&agent)
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        OpenCode.write_command(command)
    }

    fn misreads_server(&self, server: &Server) -> bool {
        launcher::has_variables(server)
    }

    fn skips_settings(&self, text: &str) -> Option<&'static str> {
        has_a_variable(&Json::parse(text).ok()?.value).then_some("a server in it has `{env:...}`")
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let server = launcher::without_variables(server.clone(), &mut lost)?;
        let (entry, more) = OpenCode.write_server(&server)?;
        Ok((entry, [lost, more].concat()))
    }
}

/// Kilo takes no variable from a project's config. One in a header costs that server, and any other the whole file.
fn has_a_variable(config: &Value) -> bool {
    let servers = config["mcp"].as_object().into_iter().flatten();
    servers
        .flat_map(|(_, server)| ["command", "environment", "url"].map(|key| &server[key]))
        .any(|value| value.to_string().contains("{env:"))
}

fn add_rules(context: &mut Context, folders: impl IntoIterator<Item = RelPath>) {
    let mut names = HashSet::new();
    for folder in folders {
        for path in context.start.files_in(&folder, &[".md"]) {
            if names.insert(path.name().to_owned()) {
                context.add_once(&path);
            } else {
                context.skip(&path, Why::Passed, || {
                    "another rule has the same name".into()
                });
            }
        }
    }
}

fn add_configured(context: &mut Context, start: &Start, path: &RelPath) {
    let Some(config) = start.json(path) else {
        return;
    };
    if has_a_variable(&config) {
        return context.skip(path, Why::Passed, || {
            "a server has `{env:...}`, so Kilo skips this whole config".into()
        });
    }
    for pattern in config["instructions"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        for folder in start.repository_parents().iter().rev() {
            for path in start.matching(folder, pattern) {
                context.add_once(&path);
            }
        }
    }
}
