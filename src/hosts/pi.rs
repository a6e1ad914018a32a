//! The pi coding agent.

use super::guards::Setting;
use super::opencode::OpenCode;
use super::registry::Code;
use super::*;
use crate::guards::powers::ToolAccess;
use crate::model::{Access, RelPath};
use crate::model::{Transport, words};
use crate::text::splice;
use std::sync::LazyLock;

pub struct Pi;

/// pi loads the first of these files that exists in each folder.
const FILES: &[&str] = &["AGENTS.override.md", BASELINE_FILE, "CLAUDE.md"];

static FACTS: LazyLock<&Facts> = LazyLock::new(|| Code::Pi.facts());

impl Host for Pi {
    fn facts(&self) -> &Facts {
        &FACTS
    }

    fn load(&self, context: &mut Context) {
        let start = context.start.clone();
        let home = start.personal(&FACTS, "~/.pi/agent");
        for folder in [start.folder.child(".pi")].iter().chain(&home) {
            if context.add_first(folder, &["APPEND_SYSTEM.md"]) {
                break;
            }
        }
        for folder in home.iter().chain(&start.all_parents()) {
            context.add_first(folder, FILES);
        }
    }

    fn rejects_skill(&self, page: &Page) -> Option<(usize, String)> {
        skills::strict_defect(page).or_else(|| skills::lacks(page, &["description"]))
    }

    fn dialect(&self) -> Option<&dyn Dialect> {
        Some(self)
    }

    fn write_command(&self, command: &Command) -> Option<Translation> {
        let mut translation =
            super::translation::flattened(command, opencode::numbered_from_one(command));
        if command.prompt.contains("!`") {
            translation.lose("running its shell calls (the model gets the text)");
        }
        if command.prompt.contains(adapt::LITERAL_DOLLAR) || command.prompt.contains("$@") {
            translation.lose("an escaped `$` or a `$@` (it is taken for an argument)");
        }
        Some(translation)
    }

    fn narrow_server(&self, path: &RelPath, name: &str, access: &ToolAccess) -> Vec<Setting> {
        let denied = access
            .exceptions()
            .into_iter()
            .filter(|(_, rule)| *rule == Access::Deny);
        denied
            .map(|(tool, _)| {
                Setting::key(path, &["mcpServers", name, "toolExposure", tool], "hidden")
            })
            .collect()
    }

    /// pi expands `${X}` only in the values of `env` and `headers`.
    fn write_server(&self, server: &Server) -> Result<(Value, Vec<String>), String> {
        let mut lost = Vec::new();
        let server = launcher::with_default_url(server, &mut lost);
        let is_fixed = |text: &String| variables(text).is_empty();
        let knows = |(_, value): &(String, String)| !value.contains(launcher::PROJECT_VARIABLE);
        let mut server = match &server.transport {
            Transport::Http { url, .. } if !is_fixed(url) => {
                return Err("it does not expand variables in a URL".into());
            }
            Transport::Http { .. } => launcher::without_defaults(server, &mut lost)?,
            Transport::Stdio { command, args, env }
                if is_fixed(command)
                    && args.iter().all(is_fixed)
                    && env.iter().all(knows)
                    && !launcher::has_defaults(&server) =>
            {
                server
            }
            Transport::Stdio { .. } => launcher::through_shell(server, false, &mut lost)?,
        };
        if server.is_sse() {
            return Err("it does not support SSE".into());
        }
        if !words::is_alphanumeric_or(&server.name, "_-") {
            return Err("it takes only letters, digits, `_` and `-` in a name".into());
        }
        values(&mut server).for_each(|value| *value = escaped(value));
        let entry = super::translation::typed_entry(&server);
        Ok((launcher::restore_dollars(entry), lost))
    }
}

impl Dialect for Pi {
    fn read(&self, kind: Kind, name: &str, bytes: &[u8]) -> Result<Definition, Problem> {
        let mut definition = OpenCode.read(kind, name, bytes)?;
        if let Definition::Command(command) = &mut definition {
            command.prompt = command.prompt.replace("$@", "$ARGUMENTS");
        }
        Ok(definition)
    }

    fn read_server(&self, name: &str, entry: &Value) -> Result<Server, String> {
        let mut server = reading::server(name, entry, &["enabled"], |text| Ok(text.to_owned()))?;
        for value in values(&mut server) {
            if value.starts_with('!') {
                return Err("only pi can run the command in one of its values".into());
            }
            let parts = value
                .split("$$")
                .map(|part| reading::with_braces(&part.replace("$!", "!")));
            *value = parts.collect::<Vec<_>>().join("$");
        }
        Ok(server)
    }
}

fn values(server: &mut Server) -> impl Iterator<Item = &mut String> {
    let (Transport::Stdio { env: pairs, .. } | Transport::Http { headers: pairs, .. }) =
        &mut server.transport;
    pairs.iter_mut().map(|(_, value)| value)
}

/// Escapes a value. Otherwise pi would expand a literal `$NAME`, and run a value that starts with `!` as a command.
fn escaped(value: &str) -> String {
    let double = |(at, _)| {
        let rest: &str = &value[at..];
        let next = variables(rest).into_iter().next();
        let is_literal = next.is_none_or(|variable| !rest.starts_with(variable.spelled));
        is_literal.then(|| (at..at + 1, "$$".to_owned()))
    };
    let doubled = splice(value, value.match_indices('$').filter_map(double).collect());
    match doubled.starts_with('!') {
        true => format!("${doubled}"),
        false => doubled,
    }
}
