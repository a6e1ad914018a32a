//! Codex CLI. The files that it reads make up the neutral core.

mod agents;
mod config;
mod duplicates;
mod guards;
mod hooks;
mod keys;
mod managed;
mod reader;
mod repair;
mod shapes;
mod spelling;
mod structure;
mod verify;

use super::context::{Context, Start, Why};
use super::guards::Setting;
use super::limits;
use super::registry::Code;
use super::translation::{TURN_LIMIT, object};
use super::*;
use crate::document::toml;
use crate::guards::{glob, powers::ToolAccess};
use crate::model::Access;
use crate::model::{RelPath, Transport, words};
use crate::text::trim_blank_lines;
use std::sync::LazyLock;

pub struct Codex;

const OVERRIDE: &str = "AGENTS.override.md";
const CONFIG: &str = ".codex/config.toml";
const BUDGET: usize = 32 << 10;

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Codex.facts());

impl Host for Codex {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn distrusts(&self, start: &Start) -> bool {
        let personal = start
            .personal(&FACTS, "config.toml")
            .and_then(|path| start.toml(&path));
        personal.is_some_and(|config| {
            trust_level(start, &config, &start.repository_parents()) == Some("untrusted")
        })
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let mut own = start.personal_paths(&FACTS, &[OVERRIDE, BASELINE_FILE]);
        _ = own.any(|path| context.add(&path));
        let first = context.files.len();
        let folders = start.repository_parents();
        let personal = start.personal(&FACTS, "config.toml");
        let personal = personal
            .and_then(|path| start.toml(&path))
            .unwrap_or_default();
        let trust = trust_level(&start, &personal, &folders);
        if trust == Some("untrusted") {
            let reason = || "your config marks this project as untrusted".to_owned();
            return folders.iter().for_each(|folder| {
                context.skip(&folder.child(BASELINE_FILE), Why::Hidden, reason)
            });
        }
        // When the user's own files are left out, the project counts as trusted.
        let is_trusted = start.env.is_none() || trust == Some("trusted");
        let mut layers = vec![personal];
        if is_trusted {
            layers.extend(
                folders
                    .iter()
                    .filter_map(|folder| project_layer(&start, folder)),
            );
        }
        let setting = |key: &str| layers.iter().rev().find_map(|layer| layer.get(key));
        let mut names = vec![OVERRIDE, BASELINE_FILE];
        if let Some(fallbacks) = setting("project_doc_fallback_filenames") {
            names.extend(json::strings_in(fallbacks));
        }
        for folder in &folders {
            let mut present = names
                .iter()
                .filter_map(|name| folder.join(name))
                .filter(|path| start.files.is_file(path));
            let Some(chosen) = present.next() else {
                continue;
            };
            context.add(&chosen);
            for other in present {
                context.displace(&other, chosen.name());
            }
        }
        let budget = setting("project_doc_max_bytes").and_then(Value::as_u64);
        context.cut_to(budget.map_or(BUDGET, |bytes| bytes as usize), first);
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        if page.bom {
            return Some((1, "it has a byte order mark before its front matter".into()));
        }
        let too_long = || {
            let cause = "its name is longer than 64 characters";
            (page.string("name")?.chars().count() > 64)
                .then(|| (page.line_of("name"), cause.into()))
        };
        page.defect()
            .or_else(|| skills::lacks(page, &["description"]))
            .or_else(too_long)
    }

    fn hook_protocol(&self) -> Option<&dyn HookProtocol> {
        Some(self)
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_subagent(&self, agent: &Subagent) -> Option<Translation> {
        let mut translation = Translation::of_subagent(agent, "toml");
        let sandbox = agent.is_read_only().then_some("read-only");
        let head = [
            ("name", slug(&agent.name).into()),
            ("description", agent.description.as_str().into()),
            ("sandbox_mode", sandbox.into()),
        ];
        let prompt = trim_blank_lines(if agent.prompt.trim().is_empty() {
            &agent.description
        } else {
            &agent.prompt
        });
        let (head, prompt) = (toml::pairs(&object(head)), toml::spell(&prompt.into()));
        translation.text = format!("{head}developer_instructions = {prompt}\n");
        if agent.max_turns.is_some() {
            translation.loosen(TURN_LIMIT);
        }
        // Codex ignores `sandbox_mode` in a subagent, but the key is documented, so it is still written. See
        // https://github.com/openai/codex/issues/45482
        let tools = match sandbox {
            Some(_) => {
                "its read-only limit (Codex gives it the parent's sandbox, whatever `sandbox_mode` says)"
            }
            None => "its list of tools",
        };
        if agent.is_restricted() {
            translation.loosen(tools);
        }
        Some(translation)
    }

    fn rejects_entry(&self, _kind: Kind, file: &ConfigFile) -> Option<Rejection> {
        agents::check(file.bytes).err().map(Rejection::Dropped)
    }

    /// Codex expands no variables. It can only pass on a variable's whole value, under the same name or as a header.
    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let mut server = launcher::with_default_url(server, &mut lost);
        if needs_a_shell(&server) {
            server = launcher::through_shell(server, true, &mut lost)?;
        }
        let server = launcher::without_defaults(server, &mut lost)?;
        let whole_variable = |text: &str| {
            let variable = variables(text)
                .into_iter()
                .find(|variable| variable.spelled == text)?;
            Some(variable.name.to_owned())
        };
        let literal = |text: &String| match variables(text).first() {
            Some(variable) => Err(format!(
                "Codex cannot put ${{{}}} there: it passes a variable only under its own name, or as a whole header",
                variable.name
            )),
            None => Ok(Value::from(text.as_str())),
        };
        if server.name.is_empty() || !words::is_alphanumeric_or(&server.name, "-_") {
            return Err("Codex takes only letters, digits, `-` and `_` in a server's name".into());
        }
        let mut fixed = serde_json::Map::new();
        let mut passed = serde_json::Map::new();
        let entry = match &server.transport {
            Transport::Stdio { command, args, env } => {
                for (name, value) in env {
                    match whole_variable(value).filter(|variable| variable == name) {
                        Some(_) => passed.insert(name.clone(), Value::Null),
                        None => fixed.insert(name.clone(), value.as_str().into()),
                    };
                }
                let inherited = launcher::passed_to_container(command, args)
                    .filter(|name| !fixed.contains_key(*name));
                passed.extend(inherited.map(|name| (name.to_owned(), Value::Null)));
                object([
                    ("command", command.as_str().into()),
                    ("args", args.as_slice().into()),
                    ("env", fixed.into()),
                    ("env_vars", passed.keys().cloned().collect()),
                ])
            }
            Transport::Http { sse: true, .. } => return Err("Codex has no SSE transport".into()),
            Transport::Http { url, headers, .. } => {
                let mut token = None;
                for (name, value) in headers {
                    let bearer = value
                        .strip_prefix("Bearer ")
                        .filter(|_| name.eq_ignore_ascii_case("authorization"));
                    match whole_variable(bearer.unwrap_or(value)) {
                        Some(variable) if bearer.is_some() => token = Some(variable),
                        Some(variable) => _ = passed.insert(name.clone(), variable.into()),
                        None => _ = fixed.insert(name.clone(), literal(value)?),
                    }
                }
                object([
                    ("url", literal(url)?),
                    ("bearer_token_env_var", token.into()),
                    ("http_headers", fixed.into()),
                    ("env_http_headers", passed.into()),
                ])
            }
        };
        Ok((launcher::restore_dollars(entry), lost))
    }

    fn narrow_server(&self, path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
        let mut settings = limits::denied_in_entry(&FACTS, path, name, access);
        for (pattern, _) in access
            .exceptions()
            .into_iter()
            .filter(|(_, rule)| *rule == Access::Ask)
        {
            settings.push(match glob::literal(pattern) {
                Some(tool) => Setting::key(
                    path,
                    &["mcp_servers", name, "tools", &tool, "approval_mode"],
                    "prompt",
                ),
                None => Setting::key(
                    path,
                    &["mcp_servers", name, "default_tools_approval_mode"],
                    "prompt",
                ),
            });
        }
        settings
    }

    fn mend(&self, file: &ConfigFile) -> Result<Mended, Problem> {
        if file.path.ends_with(".json") {
            repair::check_hooks_file(file)
        } else {
            repair::mend(file)
        }
    }
}

/// Whether a local server has a variable that Codex cannot pass on under its own name.
fn needs_a_shell(server: &Server) -> bool {
    let Transport::Stdio { command, args, env } = &server.transport else {
        return false;
    };
    let is_passed = |(name, value): &&(String, String)| {
        *name != launcher::PROJECT_VARIABLE
            && [format!("${{{name}}}"), format!("${{{name}:-}}")].contains(value)
    };
    let values = env
        .iter()
        .filter(|pair| !is_passed(pair))
        .map(|(_, value)| value);
    let mut texts = [command].into_iter().chain(args).chain(values);
    texts.any(|text| !variables(text).is_empty())
}

/// Returns the trust level of the innermost of `folders` that the user's config lists.
fn trust_level<'a>(start: &Start, config: &'a Value, folders: &[RelPath]) -> Option<&'a str> {
    let key = |folder: &RelPath| folder.under(start.files.tree.root()).display().to_string();
    folders
        .iter()
        .rev()
        .find_map(|folder| config["projects"][key(folder)]["trust_level"].as_str())
}

fn project_layer(start: &Start, folder: &RelPath) -> Option<Value> {
    let path = folder.child(CONFIG);
    // Only two settings matter here, and most files have neither.
    memchr::memmem::find(&start.files.get(&path)?.bytes, b"project_doc_")?;
    start.toml(&path)
}

pub(super) fn knows_key(key: &str) -> bool {
    keys::KEYS.root.contains_key(key)
}
