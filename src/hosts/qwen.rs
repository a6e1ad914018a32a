//! Qwen Code.

mod guards;

use super::context::Following;
use super::gemini::Gemini;
use super::registry::Code;
use super::*;
use crate::model::ToolRules;
use crate::text::imports::{self, Import, Syntax};
use crate::text::markdown::Outline;
use crate::text::within;
use std::sync::LazyLock;

pub struct Qwen;

const FILE: &str = "QWEN.md";
const SHORTEST_PROMPT: usize = 10;
const FILLER: &str = "\n\nDo the task that you are given.\n";

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Qwen.facts());

impl Host for Qwen {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let (top, home) = (start.project(), start.personal(&FACTS, "~/.qwen"));
        // Qwen Code also looks in the folder just above the repository.
        let mut folders = start.all_parents();
        folders.retain(|folder| {
            start.repository.is_none() || folder.inside(top.parent().as_str()).is_some()
        });
        let files = [FILE, BASELINE_FILE].into_iter().flat_map(|name| {
            home.iter()
                .chain(&folders)
                .map(move |folder| folder.child(name))
        });
        for path in files.chain([top.child(".qwen/QWEN.local.md")]) {
            let folder = path.parent();
            let within = path.inside(top.as_str()).map_or(&folder, |_| top);
            let following = Following {
                repeats: true,
                ..Following::new(FACTS.instructions.imports, within)
            };
            if context.add_once(&path) {
                context.follow_with(&following, &imports_in);
            }
        }
        for folder in home.iter().chain([&top.child(".qwen")]) {
            for (path, page) in start.pages(&folder.child("rules"), ".md") {
                if page.list("paths").is_some() {
                    context.pass_over(&path, "it applies only to its `paths`");
                } else {
                    context.add_once(&path);
                }
            }
        }
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut agent = agent.clone();
        let mut lost = Vec::new();
        if agent.prompt.trim().chars().count() < SHORTEST_PROMPT {
            lost.push(
                "its exact prompt (a line is added, since Qwen Code drops one this short)".into(),
            );
            agent.prompt = agent.prompt.trim().to_owned() + FILLER;
        }
        agent.prompt = gemini::without_placeholders(&agent.prompt, &mut lost);
        let mut translation = FACTS.write_subagent(&agent)?;
        translation.lost.extend(lost);
        Some(translation)
    }

    fn misreads_server(&self, server: &Server) -> bool {
        launcher::has_variables(server) || !server.limits.is_empty()
    }

    /// Qwen Code expands `${X}` itself, even inside a script, but leaves `${X:-}` to the shell.
    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        // Qwen Code reads these settings only when it starts in the project's root, so `.` is that root.
        let server = launcher::respelled(server.clone(), |variable| match variable.name {
            launcher::PROJECT_VARIABLE => ".".into(),
            _ => variable.spelled.into(),
        });
        let server = if server.is_local() && launcher::has_defaults(&server) {
            let server = launcher::respelled(launcher::inheriting(server), |variable| {
                let default = variable.default.unwrap_or_default();
                format!("${{{}:-{default}}}", variable.name)
            });
            launcher::through_shell(server, false, &mut lost)?
        } else {
            launcher::without_defaults(launcher::with_default_url(&server, &mut lost), &mut lost)?
        };
        let (entry, more) = Gemini.write_server(&server)?;
        Ok((launcher::restore_dollars(entry), [lost, more].concat()))
    }
}

impl Dialect for Qwen {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        let mut definition = FACTS.read(kind, name, bytes)?;
        if let Definition::Subagent(agent) = &mut definition {
            agent.prompt = agent.prompt.replacen(FILLER, "\n", 1);
        }
        Ok(definition)
    }

    fn tool_rules(&self, name: &str, entry: &Value, policy: &[&Value]) -> ToolRules {
        // Qwen Code's `tools.exclude` names a server's tool in the same way as a deny rule.
        let excluded = policy.iter().map(|settings| serde_json::json!({ "permissions": { "deny": settings["tools"]["exclude"] } }));
        let excluded = Vec::from_iter(excluded);
        let all = Vec::from_iter(policy.iter().copied().chain(&excluded));
        let in_claudes_words = claude::Claude.tool_rules(name, entry, &all);
        [in_claudes_words, Gemini.tool_rules(name, entry, policy)].concat()
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut entry = entry.clone();
        // Unlike Gemini CLI, Qwen Code treats every `url` as an SSE server.
        if entry["url"].is_string() {
            entry["type"] = "sse".into();
        }
        Gemini.read_server(name, &entry)
    }
}

/// Qwen Code takes the whole word as an import's path, punctuation included. Unlike Gemini CLI, it skips code blocks.
fn imports_in(text: &str) -> Vec<Import> {
    let outline = Outline::of(text);
    let mut found = imports::find_in(text, Syntax::Bare);
    found.retain(|import| !within(&outline.code_blocks, import.range.start));
    found
}
