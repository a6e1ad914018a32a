//! Starting a server through `sh`, for a host that cannot expand the server's variables. The value of a variable is
//! never written to a file.

use super::adapt::LITERAL_DOLLAR;
use super::translation::{Variable, variables};
use crate::model::RelPath;
use crate::model::words::{is_alphanumeric_or, shell_word};
use crate::model::{CONFIG_PATH, Env, Server, Transport};
use serde_json::Value;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

/// Claude Code's name for the project's folder. Other hosts do not set it.
pub const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

const NEEDS_A_SHELL: &str = "Windows support (its variables need `sh`, which Windows lacks)";

/// Quotes the text as one shell word. Each variable becomes the shell's reference that `refer` returns.
fn word_with(text: &str, refer: impl Fn(&Variable) -> String) -> String {
    let (mut word, mut rest) = (String::new(), text);
    for variable in variables(text) {
        let Some((before, after)) = rest.split_once(variable.spelled) else {
            continue;
        };
        if !before.is_empty() {
            word += &shell_word(before);
        }
        word += &format!("\"${}\"", refer(&variable));
        rest = after;
    }
    if rest.is_empty() && !word.is_empty() {
        word
    } else {
        word + &shell_word(rest)
    }
}

/// Quotes the text as one shell word that expands the text's variables and nothing else.
fn expanding(text: &str) -> String {
    word_with(text, |variable| {
        let name = variable.name;
        match variable.default {
            _ if name == PROJECT_VARIABLE => "{PWD}".to_owned(),
            Some(default) if shell_word(default) == default => format!("{{{name}:-{default}}}"),
            Some(default) => {
                let escape = |text: String, c| text.replace(c, &format!("\\{c}"));
                let escaped = ['\\', '"', '$', '`']
                    .into_iter()
                    .fold(default.to_owned(), escape);
                format!("{{{name}:-\"{escaped}\"}}")
            }
            None => format!("{{{name}}}"),
        }
    })
}

/// Replaces each variable with its value. The error is the name of a variable that is not set and has no default.
pub fn filled_in(text: &str, env: &Env) -> Result<String, String> {
    let (mut filled, mut rest) = (String::new(), text);
    for variable in variables(text) {
        let Some((before, after)) = rest.split_once(variable.spelled) else {
            continue;
        };
        let name = variable.name;
        // A host may pass on the reference itself when the variable is not set.
        let is_a_value = |value: &&str| {
            ![
                format!("${{{name}}}"),
                format!("${{{name}:-}}"),
                format!("${name}"),
            ]
            .iter()
            .any(|reference| reference == value)
        };
        let here = (name == PROJECT_VARIABLE).then_some(".");
        let value = env
            .get(name)
            .filter(is_a_value)
            .or(variable.default)
            .or(here)
            .ok_or_else(|| name.to_owned())?;
        filled.extend([&before.replace(LITERAL_DOLLAR, "$"), value]);
        rest = after;
    }
    Ok(filled + &rest.replace(LITERAL_DOLLAR, "$"))
}

fn is_shell_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && is_alphanumeric_or(name, "_")
}

/// Returns each variable that a command such as `docker run -e NAME` takes from its own environment.
pub fn passed_to_container<'a>(command: &str, args: &'a [String]) -> impl Iterator<Item = &'a str> {
    let program = RelPath::split(command).1.trim_end_matches(".exe");
    let runs_containers = ["docker", "podman", "nerdctl"].contains(&program);
    let pairs = args
        .windows(2)
        .filter(move |pair| runs_containers && ["-e", "--env"].contains(&pair[0].as_str()));
    pairs
        .map(|pair| pair[1].as_str())
        .filter(|name| is_shell_name(name))
}

/// Wraps the server in `sh -c`. If `clears_the_environment` is set, the host is told to pass on each variable that the
/// script uses. Each `$` in the script is hidden from the host's writer, which must call `restore_dollars` last.
pub fn through_shell(
    server: Server,
    clears_the_environment: bool,
    lost: &mut Vec<String>,
) -> Result<Server, String> {
    let Transport::Stdio { command, args, env } = &server.transport else {
        return Ok(server);
    };
    let mut used: BTreeSet<&str> = variables_of(&server)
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
    for (name, value) in assigned {
        if *value == format!("${{{name}}}") {
            continue;
        }
        let is_overwritten = |variable: &Variable| overwritten.contains(variable.name);
        if !is_shell_name(name) || variables(value).iter().any(is_overwritten) {
            return Err(format!(
                "a shell cannot set its variable {name} as Claude Code does"
            ));
        }
        overwritten.insert(name.as_str());
        words.push(format!("{name}={}", expanding(value)));
    }
    words.extend(["exec".to_owned(), expanding(command)]);
    words.extend(args.iter().map(|word| expanding(word)));
    let passed = used
        .iter()
        .filter(|_| clears_the_environment)
        .map(|name| ((*name).to_owned(), format!("${{{name}}}")));
    let transport = Transport::Stdio {
        command: "sh".into(),
        args: vec!["-c".into(), words.join(" ").replace('$', LITERAL_DOLLAR)],
        env: fixed.into_iter().cloned().chain(passed).collect(),
    };
    lost.push(NEEDS_A_SHELL.into());
    Ok(Server {
        transport,
        ..server
    })
}

/// Replaces the variable for the project's folder with a path relative to the server's `cwd`. Otherwise most hosts
/// would use the `cwd` as the project's folder.
pub fn root_from_its_folder(server: &mut Server) {
    let is_fixed = |cwd: &&String| !cwd.contains('$') && !cwd.starts_with('~');
    let Some(folder) = server
        .cwd
        .as_ref()
        .filter(is_fixed)
        .and_then(|cwd| RelPath::parse(cwd))
    else {
        return;
    };
    let root = Vec::from_iter(folder.parts().map(|_| "..")).join("/");
    *server = respelled(server.clone(), |variable| match variable.name {
        PROJECT_VARIABLE => root.clone(),
        _ => variable.spelled.to_owned(),
    });
}

/// Wraps the server in a shell that first changes to its `cwd`. This is for a host that has no key for that.
pub fn in_its_folder(mut server: Server, lost: &mut Vec<String>) -> Server {
    if let (Some(cwd), Transport::Stdio { command, args, .. }) =
        (server.cwd.take(), &mut server.transport)
    {
        let program = std::mem::replace(command, "sh".into());
        args.splice(
            0..0,
            [
                "-c".into(),
                r#"cd -- "$0" && exec "$@""#.into(),
                cwd,
                program,
            ],
        );
        lost.push("Windows support (its `cwd` needs `sh`, which Windows lacks)".into());
    }
    server
}

/// Restores each `$` that `through_shell` hid.
pub fn restore_dollars(entry: Value) -> Value {
    serde_json::from_str(&entry.to_string().replace(LITERAL_DOLLAR, "$")).unwrap_or(entry)
}

/// Replaces each variable in a remote server's URL with its default, since `sh` cannot wrap a remote server. A server
/// with headers keeps its variables, because its token may be meant for an address other than the default.
pub fn with_default_url(server: &Server, lost: &mut Vec<String>) -> Server {
    let mut server = server.clone();
    if let Transport::Http { url, headers, .. } = &mut server.transport
        && headers.is_empty()
    {
        for variable in variables(&url.clone()) {
            if let Some(default) = variable.default.filter(|default| !default.is_empty()) {
                *url = url.replace(variable.spelled, default);
                let loss = format!("the variable {} in its URL", variable.name);
                lost.push(loss + " (the default is used)");
            }
        }
    }
    server
}

pub fn variables_of(server: &Server) -> impl Iterator<Item = Variable<'_>> {
    server.strings().into_iter().flat_map(variables)
}

pub fn has_variables(server: &Server) -> bool {
    variables_of(server).next().is_some()
}

/// Removes each `"X": "${X}"` from `env`. This is for a host whose servers inherit its environment.
pub fn inheriting(mut server: Server) -> Server {
    if let Transport::Stdio { env, .. } = &mut server.transport {
        env.retain(|(name, value)| *value != format!("${{{name}}}"));
    }
    server
}

/// Rewrites the server for a host that expands no variables at all.
pub fn without_variables(server: &Server, lost: &mut Vec<String>) -> Result<Server, String> {
    let server = inheriting(with_default_url(server, lost));
    match server.transport {
        _ if !has_variables(&server) => Ok(server),
        Transport::Stdio { .. } => through_shell(server, false, lost),
        Transport::Http { .. } => Err("it does not expand variables in a URL or a header".into()),
    }
}

/// Replaces each variable in the server with the result of `respell`.
pub fn respelled(mut server: Server, mut respell: impl FnMut(&Variable) -> String) -> Server {
    for text in server.strings_mut() {
        *text = variables(text).iter().fold(text.clone(), |text, variable| {
            text.replace(variable.spelled, &respell(variable))
        });
    }
    server
}

pub fn has_defaults(server: &Server) -> bool {
    variables_of(server).any(|variable| variable.default.is_some())
}

fn has_own_default(variable: &Variable) -> bool {
    variable.has_default() && variable.name != PROJECT_VARIABLE
}

/// Returns the first variable whose default must not be dropped, since it may be a limit such as `${READ_ONLY:-true}`.
/// Without the default of its address or its token, a server only fails to connect.
pub fn needed_default(server: &Server) -> Option<&str> {
    let needed = match &server.transport {
        Transport::Stdio { .. } => variables_of(server).find(has_own_default),
        Transport::Http { url, headers, .. } => {
            let in_url = variables(url).into_iter();
            let others = headers
                .iter()
                .filter(|(name, _)| !name.eq_ignore_ascii_case("authorization"));
            in_url
                .filter(|variable| !url.starts_with(variable.spelled))
                .chain(others.flat_map(|(_, value)| variables(value)))
                .find(has_own_default)
        }
    };
    needed.map(|variable| variable.name)
}

/// Removes the defaults from variables, for a host that supports `${X}` but not `${X:-default}`.
pub fn without_defaults(server: Server, lost: &mut Vec<String>) -> Result<Server, String> {
    if let Some(name) = needed_default(&server) {
        return Err(format!("it cannot give the variable {name} its default"));
    }
    Ok(respelled(server, |variable| {
        if has_own_default(variable) {
            lost.push(format!("the default of {}", variable.name));
        }
        format!("${{{}}}", variable.name)
    }))
}

/// Wraps a local server in a shell that applies the defaults, for a host that fills in `env` and may pass nothing else
/// on. The script has no `${`, so the host expands nothing in it. The writer must call `restore_dollars` last.
pub fn with_defaults_in_a_shell(server: Server, lost: &mut Vec<String>) -> Result<Server, String> {
    let Transport::Stdio { command, args, env } = &server.transport else {
        return Ok(server);
    };
    if needed_default(&server).is_none() {
        return Ok(server);
    }
    let (assigned, mut passed): (Vec<_>, Vec<_>) = env
        .iter()
        .cloned()
        .partition(|(_, value)| variables(value).iter().any(has_own_default));
    let values = assigned.iter().map(|(_, value)| value);
    let (mut names, mut words) = (HashMap::new(), Vec::new());
    for variable in values
        .chain([command])
        .chain(args)
        .flat_map(|text| variables(text))
    {
        let name = format!("AGENTLAY_{}", names.len() + 1);
        if let Entry::Vacant(place) = names.entry(variable.spelled) {
            // Some hosts pass on the reference itself when the variable is not set.
            if let Some(default) = variable.default.filter(|_| has_own_default(&variable)) {
                let default = shell_word(default);
                words.push(format!(
                    "case \"${name}\" in ''|[$][{{]*) {name}={default};; esac;"
                ));
            }
            passed.push((name.clone(), format!("${{{}}}", variable.name)));
            place.insert(name);
        }
    }
    let word = |text: &String| {
        word_with(text, |variable| {
            names.get(variable.spelled).cloned().unwrap_or_default()
        })
    };
    for (name, value) in &assigned {
        if !is_shell_name(name) {
            return Err(format!(
                "a shell cannot set its variable {name} as Claude Code does"
            ));
        }
        words.push(format!("{name}={}", word(value)));
    }
    words.extend(["exec".to_owned(), word(command)]);
    words.extend(args.iter().map(word));
    let transport = Transport::Stdio {
        command: "sh".into(),
        args: vec!["-c".into(), words.join(" ").replace('$', LITERAL_DOLLAR)],
        env: passed,
    };
    lost.push(NEEDS_A_SHELL.into());
    Ok(Server {
        transport,
        ..server
    })
}
