//! Kilo's CLI. It is a fork of OpenCode that reads nothing in `.opencode`.

use super::guards::Setting;
use super::guards::{GuardDialect, Scene, Speller, Stated};
use super::opencode::OpenCode;
use super::registry::Code;
use super::*;
use crate::document::json::Json;
use crate::guards::powers::ToolAccess;
use crate::model::Problem;
use crate::model::{Ability, RelPath, Tool};
use std::collections::HashSet;
use std::sync::LazyLock;

pub struct Kilo;

const CONFIGS: &[&str] = &[
    "kilo.json",
    "kilo.jsonc",
    "opencode.json",
    "opencode.jsonc",
    ".kilo/kilo.json",
    ".kilo/kilo.jsonc",
];

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Kilo.facts());

impl Host for Kilo {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        context.add_first_personal(&FACTS, &["kilo/AGENTS.md", "~/.claude/CLAUDE.md"]);
        let mut folders = start.repository_parents();
        folders.reverse();
        let upwards = |name: &'static str| folders.iter().map(move |folder| folder.child(name));
        let has_baseline = upwards(BASELINE_FILE).any(|path| start.files.is_file(&path));
        for path in upwards(BASELINE_FILE) {
            context.add(&path);
        }
        for path in upwards("CLAUDE.md") {
            if has_baseline {
                let reason = "it is only a fallback, and an AGENTS.md turns that off";
                context.pass_over(&path, reason);
            } else {
                context.add(&path);
            }
        }
        let personal = start.personal_paths(&FACTS, &["~/.kilo/rules", "~/.kilocode/rules"]);
        add_rules(context, personal);
        let own = [".kilo/rules", ".kilocode/rules"].map(|name| start.folder.child(name));
        add_rules(context, own);
        context.add_once(&start.folder.child(".kilocoderules"));
        for folder in folders.iter().rev() {
            for path in CONFIGS.iter().map(|name| folder.child(name)) {
                let config = start.json(&path).unwrap_or_default();
                if has_a_variable(&config) {
                    let reason = "a server has `{env:...}`, so Kilo skips this whole config";
                    context.pass_over(&path, reason);
                } else {
                    context.add_configured(&config, &folders);
                }
            }
        }
        context.unskip_loaded();
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(&OpenCode)
    }

    fn denies_by_pattern(&self) -> bool {
        true
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut agent = agent.clone();
        // Kilo's `background_process` tool is a second shell. In a permission, its name has the same form as that of a
        // server's tool, so it is denied as one.
        if agent.denied.contains(&Tool::Whole(Ability::Shell)) {
            agent.denied.push(Tool::mcp("background", "process"));
        }
        OpenCode.write_subagent(&agent)
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        OpenCode.write_command(command)
    }

    fn narrow_server(&self, path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
        OpenCode.narrow_server(path, name, access)
    }

    fn hide_skill(&self, path: &RelPath, name: &str, callers: Callers) -> Option<Setting> {
        OpenCode.hide_skill(path, name, callers)
    }

    fn misreads_server(&self, server: &Server) -> bool {
        launcher::has_variables(server)
    }

    fn skips_settings(&self, text: &str) -> Option<&'static str> {
        has_a_variable(&Json::parse(text).ok()?.value).then_some("a server in it has `{env:...}`")
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let server = launcher::without_variables(server, &mut lost)?;
        let (entry, more) = OpenCode.write_server(&server)?;
        Ok((entry, [lost, more].concat()))
    }
}

impl GuardDialect for Kilo {
    fn files(&self) -> Vec<&'static str> {
        FACTS
            .settings
            .map_or(Vec::new(), |settings| settings.files.to_vec())
    }

    fn read_guards(&self, path: &RelPath, text: &str) -> Result<Vec<Stated>, Problem> {
        OpenCode.read_guards(path, text)
    }

    fn speller<'s>(&self, scene: &'s Scene) -> Speller<'s> {
        OpenCode.speller(scene)
    }

    fn skeleton(&self, _path: &RelPath) -> &'static str {
        FACTS.settings.map_or("", |settings| settings.skeleton)
    }
}

/// Kilo rejects variables in a project's config. A variable in a header makes it skip that server, and one anywhere
/// else makes it skip the whole file. This looks for the second case.
fn has_a_variable(config: &Value) -> bool {
    json::members(&config["mcp"])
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
                context.pass_over(&path, "another rule has the same name");
            }
        }
    }
}
