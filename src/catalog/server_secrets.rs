//! The values of a server that may be secrets.

use crate::hosts::{Facts, Hosts, variables};
use crate::model::{RelPath, Root, Server, Transport};
use crate::text::secrets::{self, IfUnsure, harmless};

/// Returns the value with each variable replaced by a placeholder, followed by the variables' defaults, which may be
/// secrets too.
fn literal_parts(value: &str) -> Vec<String> {
    let found = variables(value);
    let signed = found.iter().fold(value.to_owned(), |text, variable| {
        text.replace(variable.spelled, harmless::VARIABLE)
    });
    let defaults = found
        .iter()
        .filter_map(|variable| variable.default)
        .filter(|default| !default.is_empty());
    [signed]
        .into_iter()
        .chain(defaults.map(str::to_owned))
        .collect()
}

/// Describes the first of a server's values that may be a secret. In a project, a secret in `env` does not count,
/// because the copies get a variable reference in its place.
pub fn doubtful_value(root: Root, server: &Server) -> Option<String> {
    let is_unproven = |value: &str, is_harmless: &dyn Fn(&str) -> bool| {
        root == Root::Home && !literal_parts(value).iter().all(|part| is_harmless(part))
    };
    let spells_one = |text: &str| !secrets::find_in(text, IfUnsure::Pass).is_empty();
    let holds_one = |name: &str, value: &str| secrets::holds_secret(name, value, IfUnsure::Pass);
    if server
        .cwd
        .as_ref()
        .is_some_and(|cwd| is_unproven(cwd, &|part| harmless::is_value("", part)))
    {
        return Some("its folder".into());
    }
    match &server.transport {
        Transport::Stdio { command, args, env } => {
            let words = Vec::from_iter([command].into_iter().chain(args).map(String::as_str));
            let is_doubtful = |(name, value): &&(String, String)| {
                root == Root::Home && holds_one(name, value)
                    || is_unproven(value, &|part| harmless::is_value(name, part))
            };
            if let Some((name, _)) = env.iter().find(is_doubtful) {
                return Some(format!("the value of {name}"));
            }
            if spells_one(&words.join(" "))
                || is_unproven(command, &|part| {
                    !part.contains(' ')
                        || harmless::is_argument("-c", part)
                        || harmless::is_argument("", part)
                })
            {
                return Some("its command line".into());
            }
            let at = words.windows(2).position(|pair| {
                is_unproven(pair[1], &|part| harmless::is_argument(pair[0], part))
            })?;
            Some(format!("argument {}", at + 1))
        }
        Transport::Http { url, headers, .. } => {
            if spells_one(url) || is_unproven(url, &|part| harmless::is_value("", part)) {
                return Some("its URL".into());
            }
            let is_doubtful = |(name, value): &&(String, String)| {
                holds_one(name, value) || is_unproven(value, &harmless::is_header_value)
            };
            headers
                .iter()
                .find(is_doubtful)
                .map(|(name, _)| format!("the header {name}"))
        }
    }
}

/// Whether a file is a host's settings or a data file, with a value that is a secret by its name or shape. The search
/// for tokens in prose would miss such a value.
pub fn has_a_named_secret(hosts: &Hosts, path: &RelPath, bytes: &[u8]) -> bool {
    let names_it = |facts: &Facts| {
        let servers = facts.settings.iter().chain(&facts.fallback_settings);
        let files = servers.flat_map(|settings| settings.files);
        files
            .chain(facts.configs.project)
            .any(|file| RelPath::split(file).1 == path.name())
    };
    !secrets::named_in_file(path.name(), bytes).is_empty()
        || hosts.iter().any(|host| names_it(host.facts()))
            && !secrets::find_in(&String::from_utf8_lossy(bytes), IfUnsure::Pass).is_empty()
}

/// Whether a server for a project has a value that is a secret by its name or shape.
pub fn spells_out_a_secret(server: &Server) -> bool {
    doubtful_value(Root::Project, server).is_some()
        || super::servers::spelled_out_secrets(server).next().is_some()
}
