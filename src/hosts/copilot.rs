//! GitHub Copilot: the CLI, whose engine VS Code shares, and the cloud agent.

mod config;
mod dialect;
mod hooks;

use super::context::{Context, Following};
use super::guards::Setting;
use super::registry::Code;
use super::translation::command_page;
use super::*;
use super::{ConfigFile, Mended, Rejection, Remark};
use crate::model::Problem;
use crate::model::RelPath;
use crate::text::front_matter;
use crate::text::imports::Syntax;
use std::sync::LazyLock;

pub struct Copilot;
/// Copilot's agent on github.com, as its docs describe it. It reads the entries in `.github`, but none of Claude
/// Code's.
pub struct Cloud;

static CLOUD: LazyLock<&Facts> = LazyLock::new(|| Code::CopilotCloud.facts());

const RULES: &str = ".github/instructions";
const SETTINGS: &str = ".github/copilot/settings.json";
const OWN_FILE: &str = ".github/copilot-instructions.md";

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Copilot.facts());

impl Host for Copilot {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let folders = start.repository_parents();
        let in_any_case = |folder: &RelPath, name: &str| {
            let listing = start.files.list(folder).unwrap_or_default();
            let (found, _) = listing
                .iter()
                .find(|(found, _)| found.eq_ignore_ascii_case(name))?;
            Some(folder.child(found))
        };
        let following = Following {
            hops: 8,
            through_links: Some(1),
            ..Following::new(Syntax::Loose, start.project())
        };
        let personal = start.personal_paths(&FACTS, FACTS.instructions.personal);
        let own = personal.chain(folders.iter().map(|folder| folder.child(OWN_FILE)));
        let shared = folders.iter().flat_map(|f| {
            [BASELINE_FILE, "CLAUDE.md", "GEMINI.md"].map(|name| in_any_case(f, name))
        });
        for path in own.chain(shared.flatten()) {
            let bytes = start.files.get(&path).map(|content| content.bytes);
            let mut unimported = context
                .files
                .iter()
                .filter(|file| file.imported_by.is_none());
            if let Some(twin) = unimported.find(|file| Some(&file.bytes) == bytes.as_ref()) {
                let twin = twin.path.seen_from(&path.parent());
                context.pass_over(&path, &format!("it has the same bytes as {twin}"));
            } else if context.add(&path) && !path.name().eq_ignore_ascii_case("GEMINI.md") {
                context.follow(&following);
            }
        }
        let mut add_rule = |path: &RelPath, is_unconditional: bool| {
            if !(is_unconditional && context.add_once(path)) {
                let reason = "it is only listed, until a file that it applies to is read";
                context.pass_over(path, reason);
            }
        };
        for folder in &folders {
            for (path, page) in start.pages(&folder.child(RULES), ".instructions.md") {
                add_rule(&path, dialect::applies_always(&page));
            }
            for (path, page) in start.pages(&folder.child(".claude/rules"), ".md") {
                add_rule(&path, page.list("paths").is_none());
            }
        }
    }

    fn block_turn(&self, reason: &str, input: &Value) -> Value {
        block_in_any_editor(reason, input)
    }

    fn hook_protocol(&self) -> Option<&dyn HookProtocol> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        Some(dialect::write_subagent(agent))
    }

    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        Some(dialect::write_rule(rule))
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        Some(command_page(command, "prompt.md", &command.prompt))
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        cursor::editor_entry(server.clone(), Vec::new())
    }

    /// The personal server file has the CLI's format, while the project's file has VS Code's.
    fn write_personal_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        Ok((super::translation::typed_entry(server), Vec::new()))
    }

    /// In a Claude Code subagent, Copilot reads `tools` but ignores `disallowedTools`.
    fn keeps_limits_of(&self, agent: &Subagent) -> bool {
        agent.denied.is_empty() && agent.vetted.is_empty()
    }

    fn shut_out_server(&self, name: &str) -> Option<Setting> {
        Some(Setting::item(
            &RelPath::from_trusted(SETTINGS),
            &["disabledMcpServers"],
            name,
        ))
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        config::mend(file)
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        (kind == Kind::Subagent)
            .then(|| config::rejects_agent(&Page::parse(file.bytes)))?
            .map(Rejection::Dropped)
    }

    fn remarks_on(&self, kind: Kind, page: &Page) -> Vec<Remark> {
        let (known, synonyms): (&[_], &[_]) = match kind {
            Kind::Subagent => (
                &[
                    "tools",
                    "disable-model-invocation",
                    "user-invocable",
                    "mcp-servers",
                ],
                &[("allowedtools", "tools")],
            ),
            Kind::Rule => (
                &["applyTo", "paths", "excludeAgent"],
                &[("globs", "applyTo"), ("appliesto", "applyTo")],
            ),
            Kind::Skill => (&["disable-model-invocation"], &[]),
            _ => return Vec::new(),
        };
        super::front_matter_keys::misspelt(FACTS.name, page, known, synonyms)
    }

    fn overlooks(&self, path: &RelPath) -> Option<&'static str> {
        if path
            .inside(".github/prompts")
            .or(path.inside(".vscode"))
            .is_some()
        {
            return Some("only VS Code reads this file");
        }
        path.inside(".claude/commands")
            .filter(|name| name.contains('/'))
            .map(|_| "it finds no command in a subfolder")
    }

    fn rejects_server(&self, _name: &str, entry: &Value) -> Option<String> {
        config::rejects_server(entry)
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        let description = page.string("description").unwrap_or_default();
        let is_loose = matches!(page.syntax, front_matter::Syntax::Loose(_));
        if !is_loose && description.chars().count() > 1024 {
            let cause = "its description is longer than 1,024 characters";
            return Some((page.line_of("description"), cause.into()));
        }
        skills::strict_defect(page)
    }
}

impl Host for Cloud {
    fn facts(&self) -> &Facts {
        &CLOUD
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(&Copilot)
    }

    fn keeps_limits_of(&self, _agent: &Subagent) -> bool {
        true
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        Some(dialect::write_subagent(agent))
    }

    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        Some(dialect::write_rule(rule))
    }
}

pub(super) fn knows_key(key: &str) -> bool {
    config::SCHEMAS.names("Settings", key)
}
