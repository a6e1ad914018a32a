//! Helpers that the hosts share for writing an entry in their own format.

use super::reading::rewrite_after;
use crate::model::words::is_alphanumeric_or;
use crate::model::{Ability, Command, Rule, Server, Subagent, Tool, Transport};
use serde_json::Value;

/// A host's tool name for each ability. A name that appears twice grants both abilities.
pub(super) type ToolNames = [(Ability, &'static str)];

pub(super) const TURN_LIMIT: &str = "its limit on turns";
pub(super) const EDIT_OR_WRITE: &str = "the difference between editing and writing files";
use crate::text::front_matter::{compose, scalar};

/// An entry in one host's format.
#[derive(Debug, Default)]
pub struct Translation {
    /// The file's path, relative to the host's folder for that kind of entry.
    pub file: String,
    pub text: String,
    /// What was left out.
    pub lost: Vec<String>,
    /// The restrictions that no longer hold.
    pub loosened: Vec<String>,
}

fn quoted(keys: &[String]) -> Vec<String> {
    keys.iter().map(|key| format!("`{key}`")).collect()
}

impl Translation {
    pub(super) fn of_subagent(agent: &Subagent, extension: &str) -> Self {
        Self {
            file: format!("{}.{extension}", slug(&agent.name)),
            text: String::new(),
            lost: quoted(&agent.other_keys),
            loosened: quoted(&agent.other_limits),
        }
    }

    pub(super) fn of_rule(rule: &Rule, file: String, yaml: &[String]) -> Self {
        Self {
            file,
            text: compose(yaml, &rule.text),
            lost: quoted(&rule.other_keys),
            loosened: Vec::new(),
        }
    }

    pub(super) fn of_command(command: &Command, extension: &str) -> Self {
        Self {
            file: format!("{}.{extension}", command.name),
            text: String::new(),
            lost: quoted(&command.other_keys),
            loosened: quoted(&command.other_limits),
        }
    }

    pub(super) fn with_page(mut self, yaml: &[String], body: &str) -> Self {
        self.text = compose(yaml, body);
        self
    }

    pub(super) fn lose(&mut self, what: impl Into<String>) {
        self.lost.push(what.into());
    }

    pub(super) fn loosen(&mut self, limit: &str) {
        self.loosened.push(limit.to_owned());
    }
}

/// One line of front matter.
pub(super) fn field(key: &str, text: &str) -> String {
    format!("{key}: {}", scalar(text))
}

/// Returns the `name` and `description` lines, with which most front matter starts.
pub(super) fn name_and_description(name: &str, description: &str) -> Vec<String> {
    vec![field("name", name), field("description", description)]
}

/// A list in front matter, with one item on each line.
pub(super) fn list_field(key: &str, items: &[String]) -> String {
    if items.is_empty() {
        return format!("{key}: []");
    }
    let lines = items.iter().map(|item| format!("\n  - {}", scalar(item)));
    format!("{key}:{}", String::from_iter(lines))
}

/// A command as Markdown, with its description as the only front matter.
pub(super) fn command_page(command: &Command, extension: &str, prompt: &str) -> Translation {
    let line = |text: &String| field("description", text);
    let yaml = command.description.as_ref().map(line);
    Translation::of_command(command, extension).with_page(yaml.as_slice(), prompt)
}

/// Moves a command out of its subfolder, so that `a/b` becomes `a-b`. This is for a host that ignores subfolders.
pub(super) fn flattened(command: &Command, mut translation: Translation) -> Translation {
    if translation.file.contains('/') {
        translation.file = translation.file.replace('/', "-");
        let name = command.name.replace('/', "-");
        translation.lose(format!("its namespace (it is `/{name}`)"));
    }
    translation
}

/// Returns a subagent name that every host accepts: lower-case letters, digits, `-` and `_`.
pub fn slug(name: &str) -> String {
    // `C# Helper` and `C++ Helper` must not get the same slug.
    let lower = name
        .to_lowercase()
        .replace('#', "-sharp-")
        .replace('+', "-plus-");
    let parts = lower
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|part| !part.is_empty());
    let joined = Vec::from_iter(parts).join("-");
    let slug = joined.trim_start_matches('_').to_owned();
    let digest = || crate::model::digest(name.as_bytes());
    match slug.is_empty() {
        true => format!("agent-{}", digest()),
        false if name.contains(|c: char| c.is_alphanumeric() && !c.is_ascii()) => {
            format!("{slug}-{}", &digest()[..4])
        }
        false => slug,
    }
}

pub(super) fn tool_name(names: &ToolNames, ability: Ability) -> Option<&'static str> {
    let found = names.iter().find(|(known, _)| *known == ability);
    found.map(|(_, name)| *name)
}

pub(super) fn ability_named(names: &ToolNames, name: &str) -> Option<Ability> {
    let found = names.iter().find(|(_, known)| *known == name);
    found.map(|(ability, _)| *ability)
}

/// Returns the names of the tools that the subagent may use without restriction.
pub(super) fn granted(names: &ToolNames, agent: &Subagent) -> Vec<String> {
    // A tool that both edits and writes is granted even if only one of those is allowed. The caller reports that.
    let adds_nothing = |name: &str| {
        names
            .iter()
            .filter(|(_, other)| *other == name)
            .all(|(ability, _)| {
                agent.has_the_power_of(*ability)
                    || matches!(ability, Ability::Edit | Ability::Write)
            })
    };
    let own = names
        .iter()
        .filter(|(ability, name)| agent.can(*ability) && adds_nothing(name));
    let mut granted: Vec<String> = own.map(|(_, name)| (*name).to_owned()).collect();
    granted.dedup();
    granted
}

pub fn describe(tool: &Tool) -> String {
    match tool {
        Tool::Whole(ability) => format!("the {} tool", format!("{ability:?}").to_lowercase()),
        Tool::Scoped(ability, pattern) => {
            format!("{} for `{pattern}`", describe(&Tool::Whole(*ability)))
        }
        Tool::Mcp { server, .. } => format!("the tools of {server}"),
        Tool::Other(name) => format!("the tool {name}"),
    }
}

/// Rewrites each `$N` and `$ARGUMENTS[N]`, counted from 0. Prices such as `$5.00` or `$100` are left alone.
pub(super) fn replace_positionals(
    prompt: &str,
    mut replace: impl FnMut(usize) -> String,
) -> String {
    rewrite_after(prompt, "$", |part| {
        let digits = part.len() - part.trim_start_matches(|c: char| c.is_ascii_digit()).len();
        let indexed = part
            .strip_prefix("ARGUMENTS[")
            .and_then(|rest| rest.split_once(']'));
        let (number, rest) = indexed.unwrap_or(part.split_at(digits));
        let is_price = digits > 1
            || rest
                .strip_prefix(['.', ','])
                .is_some_and(|cents| cents.starts_with(|c: char| c.is_ascii_digit()));
        let index = number.parse::<u8>().ok()?;
        (!is_price && !rest.starts_with(char::is_alphabetic)).then(|| replace(index.into()) + rest)
    })
}

pub(super) fn has_positionals(prompt: &str) -> bool {
    replace_positionals(prompt, |_| String::new()) != prompt
}

pub struct Variable<'a> {
    /// `${NAME}` or `${NAME:-default}`.
    pub spelled: &'a str,
    pub name: &'a str,
    pub default: Option<&'a str>,
}

impl Variable<'_> {
    /// Whether the variable has a default that could be lost. The empty default in `${NAME:-}` does not count.
    pub fn has_default(&self) -> bool {
        self.default.is_some_and(|default| !default.is_empty())
    }
}

pub fn variables(text: &str) -> Vec<Variable<'_>> {
    let variable = |(at, _)| {
        let spelled: &str = &text[at..=at + text[at..].find('}')?];
        let inner = &spelled[2..spelled.len() - 1];
        let (name, default) = inner
            .split_once(":-")
            .map_or((inner, None), |(name, default)| (name, Some(default)));
        let is_name = !name.is_empty() && is_alphanumeric_or(name, "_");
        is_name.then_some(Variable {
            spelled,
            name,
            default,
        })
    };
    text.match_indices("${").filter_map(variable).collect()
}

/// Builds a JSON object, leaving out members that are null, an empty list or an empty object.
pub(super) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let is_empty = |value: &Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(|map| map.is_empty())
    };
    let filled = members.into_iter().filter(|(_, value)| !is_empty(value));
    filled.collect()
}

/// A server in the shape of `.mcp.json`.
pub(super) fn typed_entry(server: &Server) -> Value {
    server_entry(
        server,
        Some(if server.is_sse() { "sse" } else { "http" }),
        "url",
    )
}

/// Writes a server in the shape that most hosts share. `kind` is the `type` of a remote server, if the host needs one.
pub(super) fn server_entry(server: &Server, kind: Option<&str>, url_key: &str) -> Value {
    match &server.transport {
        Transport::Stdio { command, args, env } => object([
            ("command", command.as_str().into()),
            ("args", args.as_slice().into()),
            ("env", env.iter().cloned().collect()),
        ]),
        Transport::Http { url, headers, .. } => object([
            ("type", kind.into()),
            (url_key, url.as_str().into()),
            ("headers", headers.iter().cloned().collect()),
        ]),
    }
}
