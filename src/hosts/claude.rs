//! Claude Code. Its catalog is the one that is translated for the other hosts.

pub mod bans;
mod entries;
pub(super) mod guards;
pub mod hooks;
mod permissions;
mod reader;
mod settings;

pub use entries::why_unmatched;

use super::context::{Context, Following, Loaded, Start, Why};
use super::guards::{Setting, mcp_pattern};
use super::registry::Code;
use super::translation::{field, name_and_description, tool_name};
use super::*;
use super::{Rejection, Remark};
use crate::document::json::strings_in;
use crate::guards::glob;
use crate::guards::powers::ToolAccess;
use crate::hosts::describe;
use crate::model::Access;
use crate::model::Kind;
use crate::model::{Ability, RelPath, Tool, Trigger};
use crate::text::front_matter;
use crate::text::imports::Syntax;
use crate::text::markdown::{Outline, Piece, Shape};
use std::sync::LazyLock;

pub struct Claude;

const LOCAL_FILE: &str = "CLAUDE.local.md";
const SETTINGS: &str = ".claude/settings.json";
const PERSON_ONLY: &str = "disable-model-invocation";
const RULES: &str = ".claude/rules";
const MAX_FILE_BYTES: usize = 4 << 20;
/// Where an ability has several tool names, agentlay writes the first.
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

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Claude.facts());

impl Host for Claude {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let excludes = excludes(&start);
        let is_excluded = |path: &RelPath| {
            let whole = || crate::model::with_slashes(&start.files.tree.root().join(path.as_str()));
            excludes
                .iter()
                .any(|pattern| glob::covers(pattern, &whole()))
        };
        let load_file =
            |context: &mut Context, path: &RelPath, trusted: &RelPath| match is_excluded(path) {
                true => context.pass_over(path, "it matches `claudeMdExcludes` in the settings"),
                false => load_file(context, path, trusted),
            };
        let load_rules = |context: &mut Context, folder: &RelPath, trusted: &RelPath| {
            for (path, page) in start.pages(folder, ".md") {
                if !is_excluded(&path)
                    && page
                        .list("paths")
                        .is_some_and(|paths| paths.iter().any(|path| path != "**"))
                {
                    context.pass_over(
                        &path,
                        "it is loaded once a file that matches its `paths` is read",
                    );
                } else {
                    load_file(context, &path, trusted);
                }
            }
        };
        if let Some(path) = start.personal(&FACTS, "CLAUDE.md") {
            load_file(context, &path, &RelPath::ROOT);
        }
        if let Some(folder) = start.personal(&FACTS, "rules") {
            load_rules(context, &folder, &RelPath::ROOT);
        }
        let folders = start.all_parents();
        let own = folders
            .iter()
            .flat_map(|folder| FACTS.instructions.own.iter().map(|name| folder.child(name)));
        let mut candidates = own.chain(folders.iter().map(|folder| folder.child(LOCAL_FILE)));
        let hider = candidates.find(|path| !context.has(path) && has_words(context, path));
        let fallbacks: &[&str] = match hider {
            Some(_) => &[],
            None => &[BASELINE_FILE, ".claude/AGENTS.md"],
        };
        for folder in &folders {
            for name in FACTS.instructions.own {
                load_file(context, &folder.child(name), &start.folder);
            }
            load_rules(context, &folder.child(RULES), &start.folder);
            for name in fallbacks.iter().chain([&LOCAL_FILE]) {
                load_file(context, &folder.child(name), &start.folder);
            }
        }
        let Some(hider) = hider else { return };
        let why = match hider.name() {
            LOCAL_FILE => Why::Hidden,
            _ => Why::Passed,
        };
        for folder in &folders {
            context.skip(&folder.child(BASELINE_FILE), why, || {
                let hider = hider.seen_from(folder);
                format!("it is only a fallback, and {hider} turns that off")
            });
        }
    }

    /// Claude Code loads nearly any skill. If it cannot read the front matter, the skill gets the wrong description.
    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        page.defect()
            .filter(|_| page.syntax == front_matter::Syntax::NotUtf8)
    }

    fn block_turn(&self, reason: &str, input: &Value) -> Value {
        block_in_any_editor(reason, input)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let list = |key: &str, tools: &[Tool]| {
            if tools.is_empty() {
                return format!("{key}: []");
            }
            let names: Vec<String> = tools.iter().map(tool_spelling).collect();
            field(key, &names.join(", "))
        };
        let mut yaml = name_and_description(&slug(&agent.name), &agent.description);
        let mut translation = Translation::of_subagent(agent, "md");
        if let Some(allowed) = &agent.allowed {
            let (patterns, named): (Vec<Tool>, _) =
                allowed.iter().cloned().partition(Tool::is_a_pattern);
            translation.lost.extend(patterns.iter().map(describe));
            yaml.push(list("tools", &named));
        }
        if !agent.denied.is_empty() {
            yaml.push(list("disallowedTools", &agent.denied));
        }
        yaml.extend(agent.max_turns.map(|turns| format!("maxTurns: {turns}")));
        Some(translation.with_page(&yaml, &agent.prompt))
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let prompt = command.prompt.replace(adapt::LITERAL_DOLLAR, "\\$");
        // In the other hosts only a person can start a command. Claude Code would let the model start it too.
        let description = command
            .description
            .iter()
            .map(|text| field("description", text));
        let yaml = Vec::from_iter(description.chain([format!("{PERSON_ONLY}: true")]));
        Some(Translation::of_command(command, "md").with_page(&yaml, &prompt))
    }

    fn write_rule(&self, rule: &Rule) -> Option<Translation> {
        let yaml = match &rule.trigger {
            Trigger::Always => Vec::new(),
            Trigger::Paths(globs) => vec![globs.iter().fold("paths:".to_owned(), |list, glob| {
                format!(
                    "{list}\n  - {}",
                    crate::text::quoted(glob.trim_start_matches("./"))
                )
            })],
            Trigger::Model | Trigger::Manual | Trigger::Review => return None,
        };
        let file = format!("{}.md", rule.name);
        Some(Translation::of_rule(rule, file, &yaml))
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        if entries::RESERVED_SERVERS.contains(&server.name.as_str()) {
            return Err("it reserves that name".into());
        }
        Ok((super::translation::typed_entry(server), Vec::new()))
    }

    fn narrow_server(&self, _path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
        let rule = |(tool, access): (&str, Access)| {
            let keys = [
                "permissions",
                if access == Access::Deny {
                    "deny"
                } else {
                    "ask"
                },
            ];
            Setting::item(
                &RelPath::from_trusted(SETTINGS),
                &keys,
                &mcp_pattern(&format!("mcp__{name}__{tool}")),
            )
        };
        access.exceptions().into_iter().map(rule).collect()
    }

    fn hide_skill(&self, _path: &RelPath, name: &str, callers: Callers) -> Option<Setting> {
        Some(Setting::key(
            &RelPath::from_trusted(SETTINGS),
            &["skillOverrides", name],
            if callers == Callers::Nobody {
                "off"
            } else {
                "user-invocable-only"
            },
        ))
    }

    fn knows_no_tool_of(&self, subagent: &Page) -> bool {
        entries::knows_no_tool_of(subagent)
    }

    fn second_tools(&self) -> &'static [(Ability, &'static str)] {
        &[
            (Ability::Edit, "NotebookEdit"),
            (Ability::Shell, "Monitor"),
            (Ability::Shell, "PowerShell"),
            (Ability::Delegate, "Workflow"),
        ]
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        match file.name() {
            ".mcp.json" => super::server_files::mend(self, file, false),
            _ => settings::mend(file),
        }
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        (kind == Kind::Subagent)
            .then(|| entries::rejects_subagent(&Page::parse(file.bytes)))?
            .map(Rejection::Dropped)
    }

    fn remarks_on(&self, kind: Kind, page: &Page) -> Vec<Remark> {
        entries::remarks(kind, page)
    }

    fn rejects_server(&self, name: &str, entry: &Value) -> Option<String> {
        entries::rejects_server(name, entry)
    }
}

/// Returns the patterns of the files that the settings hide from the model. They match absolute paths.
fn excludes(start: &Start) -> Vec<String> {
    const KEY: &str = "claudeMdExcludes";
    let shared = start.project().child(SETTINGS);
    let has_the_key = |path: &RelPath| {
        start
            .files
            .get(path)
            .is_some_and(|file| memchr::memmem::find(&file.bytes, KEY.as_bytes()).is_some())
    };
    // A local settings file that git tracks applies in every clone.
    let (home, local) = (
        start.personal(&FACTS, "settings.json"),
        start.project().child(".claude/settings.local.json"),
    );
    let is_shared = |path: &RelPath| has_the_key(path) && start.files.tree.git.tracks(path);
    let local = Some(local).filter(|path| home.is_some() || is_shared(path));
    let own = [home, local];
    let is_loaded = |path: &RelPath| {
        start.files.get(path).is_some_and(|file| {
            let file = ConfigFile::alone(SETTINGS, crate::model::Root::Project, &file.bytes);
            file.refusal(&Claude).is_none()
        })
    };
    let files = [shared]
        .into_iter()
        .chain(own.into_iter().flatten())
        .filter(has_the_key)
        .filter(is_loaded)
        .filter_map(|path| start.json(&path));
    files
        .flat_map(|data| Vec::from_iter(strings_in(&data[KEY]).flat_map(glob::without_braces)))
        .collect()
}

/// Whether the file has text for the model. Comments and front matter do not count, since they never reach it.
fn has_words(context: &Context, path: &RelPath) -> bool {
    let Some(content) = context.start.files.get(path) else {
        return false;
    };
    let text = String::from_utf8_lossy(&content.bytes);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let is_words = |piece: &Piece| piece.shape != Shape::Comment;
    !text.is_empty()
        && (!text.starts_with(['<', '-']) || Outline::of(text).pieces.iter().any(is_words))
}

fn load_file(context: &mut Context, path: &RelPath, trusted: &RelPath) {
    let content = context.start.files.get(path);
    if content.is_some_and(|content| content.bytes.len() > MAX_FILE_BYTES) {
        context.skip(path, Why::TooLarge, || {
            "a file over 4 MiB is skipped entirely".into()
        });
    } else if has_words(context, path) && context.add_once(path) {
        let loaded = context.files.len();
        context.follow(&Following {
            hops: 4,
            through_links: Some(0),
            ..Following::new(Syntax::Prose, trusted)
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
        Tool::Mcp { server, tool } => match tool {
            Some(tool) => format!("mcp__{}__{tool}", mcp_pattern(server)),
            None => format!("mcp__{}", mcp_pattern(server)),
        },
        Tool::Other(name) => name.clone(),
    }
}

pub(super) fn knows_key(key: &str) -> bool {
    settings::keys().any(|known| known == key)
}
