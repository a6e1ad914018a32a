//! Gemini CLI.

mod arguments;
mod bans;
mod config;
mod guards;
mod hooks;
mod reader;

use super::context::Start;
use super::context::{Context, Following};
use super::guards::Setting;
use super::registry::Code;
use super::translation::{self, describe, has_positionals, object, replace_positionals, tool_name};
use super::*;
use crate::guards::glob;
use crate::model::{Ability, RelPath, Tool};
use crate::text::imports::{self, Syntax};
use config::file_names;
pub(super) use reader::neutral_prompt;
use std::sync::LazyLock;

use crate::document::toml;
use crate::text::{splice, trim_blank_lines};

pub struct Gemini;

const FILE: &str = "GEMINI.md";
const MANIFEST: &str = "gemini-extension.json";
const SETTINGS: &str = ".gemini/settings.json";
pub(super) const NUMBERED_ARGUMENTS: &str = "\nThe arguments are: $ARGUMENTS\nAbove, $0 stands for the first of them, $1 for the second, and so on.\n";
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

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Gemini.facts());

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
        let mut names = configured.as_ref().and_then(file_names).unwrap_or_default();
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
        let of_extensions = self.extensions(&start).into_iter().flat_map(|folder| {
            let manifest = start.json(&folder.child(MANIFEST)).unwrap_or_default();
            let names = file_names(&manifest["contextFileName"]).unwrap_or(vec![FILE]);
            Vec::from_iter(
                names
                    .iter()
                    .filter_map(|name| Some((folder.join(name)?, &anywhere))),
            )
        });
        for (path, within) in personal
            .chain(of_extensions)
            .chain(project.into_iter().map(|path| (path, start.project())))
        {
            let is_new = start.files.resolve(&path).is_ok_and(|real| {
                let mut files = context.files.iter();
                !files.any(|file| file.real == real && file.imported_by.is_none())
            });
            if is_new && context.add(&path) {
                context.follow(&Following {
                    repeats: true,
                    ..Following::new(Syntax::Bare, within)
                });
            }
        }
    }

    fn extensions(&self, start: &Start) -> Vec<RelPath> {
        let Some(home) = start.personal(&FACTS, ".gemini/extensions") else {
            return Vec::new();
        };
        let switches = start
            .json(&home.child("extension-enablement.json"))
            .unwrap_or_default();
        let here = format!("{}/", start.folder.under(start.files.tree.root()).display());
        let is_on = |name: &str| {
            let mut rules =
                crate::document::json::strings_in(&switches[name]["overrides"]).filter(|rule| {
                    glob::matches(&glob::escape(rule.trim_start_matches('!'), "*"), &here)
                });
            rules
                .by_ref()
                .last()
                .is_none_or(|rule| !rule.starts_with('!'))
        };
        let listing = start.files.list(&home).unwrap_or_default();
        let folders = listing
            .iter()
            .filter(|(name, _)| is_on(name))
            .map(|(name, _)| home.child(name));
        folders
            .filter(|folder| start.files.is_file(&folder.child(MANIFEST)))
            .collect()
    }

    fn hook_protocol(&self) -> Option<&dyn HookProtocol> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    /// Gemini has only a list of allowed tools. A tool with a finer rule is left out, which is the stricter choice.
    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut translation = Translation::of_subagent(agent, "md");
        let mut yaml = translation::name_and_description(&slug(&agent.name), &agent.description);
        let has_denials = |name: &String| {
            let mut denied = agent.denied.iter();
            denied.any(
                |tool| matches!(tool, Tool::Mcp { server, .. } if server == name || name == "*"),
            )
        };
        if agent.is_restricted() {
            let mut tools = translation::granted(TOOLS, agent);
            for tool in agent.listed_tools() {
                match tool {
                    Tool::Whole(ability) if tool_name(TOOLS, *ability).is_some() => {}
                    Tool::Mcp { server, tool: None } if server == "*" && !has_denials(server) => {
                        tools.push("mcp_*".into())
                    }
                    Tool::Mcp { server, tool } if !server.contains('_') && !has_denials(server) => {
                        tools.push(format!("mcp_{server}_{}", tool.as_deref().unwrap_or("*")));
                    }
                    other => translation.lost.push(describe(other)),
                }
            }
            if agent.allowed.is_none() {
                translation.lost.push("its MCP tools".to_owned());
            }
            yaml.push(translation::list_field("tools", &tools));
        }
        if let Some(turns) = agent.turn_limit() {
            yaml.push(format!("max_turns: {turns}"));
        }
        let prompt = without_placeholders(&agent.prompt, &mut translation.lost);
        Some(translation.with_page(&yaml, &prompt))
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut translation = Translation::of_command(command, "toml");
        let prompt = command_prompt(&command.prompt, &mut translation.lost);
        let description = command.description.as_deref().into();
        let head = toml::pairs(&object([("description", description)]));
        translation.text = format!("{head}prompt = {}\n", toml::spell(&prompt.into()));
        Some(translation)
    }

    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut server = server.clone();
        // Gemini reads these settings only when it starts in the project's root, so `.` is that root.
        if server.is_local() {
            for text in server.strings_mut() {
                *text = text.replace(&format!("${{{}}}", launcher::PROJECT_VARIABLE), ".");
            }
        }
        let is_expanded = |text: &&str| {
            text.split('$')
                .skip(1)
                .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'))
        };
        let mut lost = Vec::new();
        if server.strings().iter().any(is_expanded) {
            lost.push("a literal `$NAME` (it is expanded)".to_owned());
        }
        let (kind, url_key) = if server.is_sse() {
            (Some("sse"), "url")
        } else {
            (None, "httpUrl")
        };
        Ok((translation::server_entry(&server, kind, url_key), lost))
    }

    /// Gemini has no setting that lets only a person call a skill, so the skill is switched off.
    fn hide_skill(&self, path: &RelPath, name: &str, _callers: Callers) -> Option<Setting> {
        Some(Setting::item(path, &["skills", "disabled"], name))
    }

    fn rejects_entry(&self, kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        let checked = match kind {
            Kind::Subagent => config::check_agent(file),
            _ => config::check_command(file.bytes),
        };
        checked.err().map(Rejection::Dropped)
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        config::mend(file)
    }
}

/// Converts a command's prompt to the syntax of Gemini CLI and Qwen Code.
pub(super) fn command_prompt(prompt: &str, lost: &mut Vec<String>) -> String {
    let mut prompt = trim_blank_lines(&without_numbered_shell_calls(prompt, lost));
    // Gemini would run a command or insert a file for these, while in the original they are plain text.
    for (syntax, harmless) in [("!{", "! {"), ("@{", "@ {")] {
        if prompt.contains(syntax) {
            lost.push(format!("a literal `{syntax}` (a space was put in it)"));
            prompt = prompt.replace(syntax, harmless);
        }
    }
    let mut files = imports::find_in(&prompt, Syntax::Prose);
    files.retain(|file| file.path.contains('.') && !file.path.contains(['$', '{', '}']));
    let inject = |file: imports::Import| (file.range, format!("@{{{}}}", file.path));
    prompt = splice(&prompt, files.into_iter().map(inject).collect());
    let shell = |(at, _)| {
        let script = shell_call(&prompt, at)?;
        let opens = at == 0 || prompt[..at].ends_with(char::is_whitespace);
        (opens && script.matches('{').count() == script.matches('}').count()).then(|| {
            (
                at..at + script.len() + 3,
                format!("!{{{}}}", arguments::for_quoting(script, lost)),
            )
        })
    };
    let calls = prompt.match_indices("!`").filter_map(shell);
    prompt = splice(&prompt, calls.collect());
    prompt = reading::rewrite_after(&prompt, "\n```!\n", |part| {
        let (script, rest) = part.split_once("\n```\n")?;
        let is_plain =
            script.matches('{').count() == script.matches('}').count() && !has_positionals(script);
        is_plain.then(|| format!("!{{{}}}{rest}", arguments::for_quoting(script, lost)))
    });
    if has_positionals(&prompt) {
        prompt = replace_positionals(&prompt, |index| format!("${index}"));
        lost.push("its numbered arguments (the model is told how to fill them in)".into());
        prompt += NUMBERED_ARGUMENTS;
    }
    prompt.replace("$ARGUMENTS", "{{args}}")
}

/// The script of the call that starts at `at`, if it ends on the same line.
fn shell_call(prompt: &str, at: usize) -> Option<&str> {
    let (script, _) = prompt[at + 2..].split_once('`')?;
    (!script.contains('\n')).then_some(script)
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
        lost.push("the spelling `${NAME}`, which would fail each call (it is respelled)".into());
    }
    splice(prompt, edits)
}

/// Gemini has no numbered arguments, so the shell would expand a `$1` in a shell call as its own parameter. The prompt
/// asks the model to run such a call instead.
fn without_numbered_shell_calls(prompt: &str, lost: &mut Vec<String>) -> String {
    let for_the_model = |(at, _)| {
        let script = shell_call(prompt, at).filter(|script| has_positionals(script))?;
        let request = format!("(run `{script}`, and use its output here)");
        Some((at..at + script.len() + 3, request))
    };
    let edits = Vec::from_iter(prompt.match_indices("!`").filter_map(for_the_model));
    if !edits.is_empty() {
        let loss =
            "running a shell call that has a numbered argument (the model is told to run it)";
        lost.push(loss.to_owned());
    }
    if prompt.contains("{{args}}") {
        lost.push("a literal `{{args}}` (it is filled in)".to_owned());
    }
    splice(prompt, edits)
}

pub(super) fn knows_key(key: &str) -> bool {
    config::SETTINGS.names("Config", key)
}
