//! Starting a server through `sh`, for a host that cannot fill in its variables. No value is ever written down.

use super::adapt::LITERAL_DOLLAR;
use super::translation::{Variable, variables};
use crate::model::words::shell_word;
use crate::model::{CONFIG_PATH, Server, Transport};
use serde_json::Value;
use std::collections::BTreeSet;

/// Claude Code's name for the project's folder. Other hosts do not set it.
pub const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// One shell word that expands the text's variables and nothing else.
fn expanding(text: &str) -> String {
    let (mut word, mut rest) = (String::new(), text);
    for variable in variables(text) {
        let Some((before, after)) = rest.split_once(variable.spelled) else {
            continue;
        };
        let escaped = |c: char| {
            if "\\\"$`".contains(c) {
                format!("\\{c}")
            } else {
                c.to_string()
            }
        };
        let reference = match variable.default {
            _ if variable.name == PROJECT_VARIABLE => "PWD".to_owned(),
            Some(default) if shell_word(default) == default => {
                format!("{}:-{default}", variable.name)
            }
            Some(default) => format!(
                "{}:-\"{}\"",
                variable.name,
                default.chars().map(escaped).collect::<String>()
            ),
            None => variable.name.to_owned(),
        };
        word.extend([
            if before.is_empty() {
                String::new()
            } else {
                shell_word(before)
            },
            format!("\"${{{reference}}}\""),
        ]);
        rest = after;
    }
    if rest.is_empty() && !word.is_empty() {
        word
    } else {
        word + &shell_word(rest)
    }
}

fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The server behind `sh`. A host that `clears_the_environment` is told to pass each variable on.
/// The script hides its `$` from the writer, which must end with `restore_dollars`.
pub fn through_shell(
    server: Server,
    clears_the_environment: bool,
    lost: &mut Vec<String>,
) -> Result<Server, String> {
    let Transport::Stdio { command, args, env } = &server.transport else {
        return Ok(server);
    };
    let mut used: BTreeSet<&str> = server
        .strings()
        .into_iter()
        .flat_map(variables)
        .map(|variable| variable.name)
        .collect();
    let mut words = Vec::new();
    if used.remove(PROJECT_VARIABLE) {
        words.push(format!(
            "until [ -e {CONFIG_PATH} ] || [ \"$PWD\" = / ]; do cd ..; done;"
        ));
    }
    let is_fixed = |(name, value): &&(String, String)| {
        variables(value).is_empty() && !used.contains(name.as_str())
    };
    let (fixed, assigned): (Vec<_>, Vec<_>) = env.iter().partition(is_fixed);
    let mut overwritten = BTreeSet::new();
    for (name, value) in assigned
        .into_iter()
        .filter(|(name, value)| *value != format!("${{{name}}}"))
    {
        if !is_shell_name(name)
            || variables(value)
                .iter()
                .any(|variable| overwritten.contains(variable.name))
        {
            return Err(format!(
                "a shell cannot set its variable {name} as Claude Code does"
            ));
        }
        overwritten.insert(name.as_str());
        words.push(format!("{name}={}", expanding(value)));
    }
    words.push("exec".to_owned());
    words.extend(
        [command]
            .into_iter()
            .chain(args)
            .map(|word| expanding(word)),
    );
    let passed = used
        .iter()
        .filter(|_| clears_the_environment)
        .map(|name| ((*name).to_owned(), format!("${{{name}}}")));
    let transport = Transport::Stdio {
        command: "sh".into(),
        args: vec!["-c".into(), words.join(" ").replace('$', LITERAL_DOLLAR)],
        env: fixed.into_iter().cloned().chain(passed).collect(),
    };
    lost.push("starting without `sh`, which fills in its variables and which Windows lacks".into());
    Ok(Server {
        transport,
        ..server
    })
}

/// The entry with each `$` that `through_shell` hid put back.
pub fn restore_dollars(entry: Value) -> Value {
    serde_json::from_str(&entry.to_string().replace(LITERAL_DOLLAR, "$")).unwrap_or(entry)
}

/// A remote server with each variable of its URL at its default. No shell can help there.
pub fn with_default_url(mut server: Server, lost: &mut Vec<String>) -> Server {
    if let Transport::Http { url, .. } = &mut server.transport {
        let spelled = url.clone();
        for variable in variables(&spelled) {
            if let Some(default) = variable.default.filter(|default| !default.is_empty()) {
                *url = url.replace(variable.spelled, default);
                lost.push(format!(
                    "the variable {} in its URL (the default is used)",
                    variable.name
                ));
            }
        }
    }
    server
}

pub fn has_variables(server: &Server) -> bool {
    server
        .strings()
        .iter()
        .any(|text| !variables(text).is_empty())
}

/// Without each `"X": "${X}"`, for a host whose servers inherit its environment.
pub fn inheriting(mut server: Server) -> Server {
    if let Transport::Stdio { env, .. } = &mut server.transport {
        env.retain(|(name, value)| *value != format!("${{{name}}}"));
    }
    server
}

/// For a host that fills in no variable at all.
pub fn without_variables(server: Server, lost: &mut Vec<String>) -> Result<Server, String> {
    let server = inheriting(with_default_url(server, lost));
    match server.transport {
        _ if !has_variables(&server) => Ok(server),
        Transport::Stdio { .. } => through_shell(server, false, lost),
        Transport::Http { .. } => Err("it fills in no variable in a URL or a header".into()),
    }
}

/// The server with each variable replaced by what `respell` makes of it.
pub fn respelled(mut server: Server, mut respell: impl FnMut(&Variable) -> String) -> Server {
    let (first, middle, pairs) = match &mut server.transport {
        Transport::Stdio { command, args, env } => (command, args.as_mut_slice(), env),
        Transport::Http { url, headers, .. } => (url, [].as_mut_slice(), headers),
    };
    let values = pairs.iter_mut().map(|(_, value)| value);
    for text in [first].into_iter().chain(middle).chain(values) {
        *text = variables(text).iter().fold(text.clone(), |text, variable| {
            text.replace(variable.spelled, &respell(variable))
        });
    }
    server
}

pub fn has_defaults(server: &Server) -> bool {
    let mut all = server.strings().into_iter().flat_map(variables);
    all.any(|variable| variable.default.is_some())
}

/// For a host that knows `${X}`, but not `${X:-default}`.
pub fn without_defaults(server: Server, lost: &mut Vec<String>) -> Server {
    respelled(server, |variable| {
        if variable.default.is_some_and(|default| !default.is_empty()) {
            lost.push(format!("the default of {}", variable.name));
        }
        format!("${{{}}}", variable.name)
    })
}
