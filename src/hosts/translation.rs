//! What the hosts share when they write an entry in their own format.

use crate::model::{Ability, Command, Rule, Subagent, Tool};
use crate::text::front_matter::{compose, scalar};

/// An entry in one host's format.
#[derive(Debug, Default)]
pub struct Translation {
    /// Relative to the host's folder for that kind of entry.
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
    pub(super) fn of_subagent(agent: &Subagent, file: String) -> Self {
        Self {
            file,
            text: String::new(),
            lost: quoted(&agent.other_keys),
            loosened: quoted(&agent.other_limits),
        }
    }

    pub(super) fn of_rule(rule: &Rule, file: String) -> Self {
        Self {
            file,
            lost: quoted(&rule.other_keys),
            ..Self::default()
        }
    }

    pub(super) fn of_command(command: &Command, extension: &str) -> Self {
        let file = format!("{}.{extension}", command.name);
        Self {
            file,
            text: String::new(),
            lost: quoted(&command.other_keys),
            loosened: quoted(&command.other_limits),
        }
    }
}

/// A command as Markdown, with its description as the only front matter.
pub(super) fn command_page(command: &Command, prompt: &str) -> String {
    let line = |text: &String| format!("description: {}", scalar(text));
    compose(
        &Vec::from_iter(command.description.as_ref().map(line)),
        prompt,
    )
}

/// For a host that finds no command in a subfolder, and expands neither a shell call nor a file's name.
pub(super) fn as_plain_command(command: &Command, mut translation: Translation) -> Translation {
    if translation.file.contains('/') {
        translation.file = translation.file.replace('/', "-");
        let name = command.name.replace('/', "-");
        translation
            .lost
            .push(format!("its namespace (it is `/{name}`)"));
    }
    if command.prompt.contains("!`") {
        translation
            .lost
            .push("running its shell calls (the model gets the text)".into());
    }
    translation
}

/// A name that every host takes for a subagent: lower-case letters, digits, `-` and `_`.
pub fn slug(name: &str) -> String {
    let lower = name.to_lowercase();
    let parts = lower
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|part| !part.is_empty());
    let slug = parts
        .collect::<Vec<_>>()
        .join("-")
        .trim_start_matches('_')
        .to_owned();
    if slug.is_empty() {
        format!("agent-{}", crate::model::digest(name.as_bytes()))
    } else {
        slug
    }
}

pub(super) fn tool_name(
    names: &[(Ability, &'static str)],
    ability: Ability,
) -> Option<&'static str> {
    names
        .iter()
        .find(|(known, _)| *known == ability)
        .map(|(_, name)| *name)
}

pub(super) fn describe(tool: &Tool) -> String {
    match tool {
        Tool::Whole(ability) => format!("the {} tool", format!("{ability:?}").to_lowercase()),
        Tool::Scoped(ability, pattern) => {
            format!("{} for `{pattern}`", describe(&Tool::Whole(*ability)))
        }
        Tool::Mcp { server, .. } => format!("the tools of {server}"),
        Tool::Other(name) => format!("the tool {name}"),
    }
}

/// Rewrites each `$N` and `$ARGUMENTS[N]`, counted from 0. A price such as `$5.00` or `$100` is not one.
pub(super) fn replace_positionals(
    prompt: &str,
    mut replace: impl FnMut(usize) -> String,
) -> String {
    let mut parts = prompt.split('$');
    let mut replaced = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.len() - part.trim_start_matches(|c: char| c.is_ascii_digit()).len();
        let indexed = part
            .strip_prefix("ARGUMENTS[")
            .and_then(|rest| rest.split_once(']'));
        let (number, rest) = indexed.unwrap_or(part.split_at(digits));
        let is_price = digits > 1
            || rest
                .strip_prefix(['.', ','])
                .is_some_and(|cents| cents.starts_with(|c: char| c.is_ascii_digit()));
        match number
            .parse::<u8>()
            .ok()
            .filter(|_| !is_price && !rest.starts_with(char::is_alphabetic))
        {
            Some(index) => replaced += &(replace(index.into()) + rest),
            None => replaced += &format!("${part}"),
        }
    }
    replaced
}

pub struct Variable<'a> {
    /// `${NAME}` or `${NAME:-default}`.
    pub spelled: &'a str,
    pub name: &'a str,
    pub default: Option<&'a str>,
}

pub fn variables(text: &str) -> Vec<Variable<'_>> {
    let variable = |(at, _)| {
        let spelled: &str = &text[at..=at + text[at..].find('}')?];
        let inner = &spelled[2..spelled.len() - 1];
        let (name, default) = inner
            .split_once(":-")
            .map_or((inner, None), |(name, default)| (name, Some(default)));
        let is_name =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_name.then_some(Variable {
            spelled,
            name,
            default,
        })
    };
    text.match_indices("${").filter_map(variable).collect()
}

/// A JSON object from the members that have something in them.
pub(super) fn object<const N: usize>(members: [(&str, serde_json::Value); N]) -> serde_json::Value {
    let is_empty = |value: &serde_json::Value| {
        value.is_null()
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(|map| map.is_empty())
    };
    members
        .into_iter()
        .filter(|(_, value)| !is_empty(value))
        .collect()
}
