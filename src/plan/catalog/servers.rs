//! The catalog's MCP servers as each host gets them, without any literal secret.

use super::registry::{Body, Entry};
use super::would_leak;
use crate::hosts::Host;
use crate::model::{Code, Finding, RelPath, Server, Transport, words};
use crate::patch::secrets;
use crate::plan::Planner;
use serde_json::Value;

/// A server as one host gets it.
pub struct Converted {
    pub entry: Value,
    pub lost: Vec<String>,
    /// The variables that stand in for secrets which the source spells out.
    pub withheld: Vec<String>,
}

pub enum Skip {
    Secret,
    Unsupported(String),
}

/// A literal secret in the environment becomes a reference to the variable of that name. Anywhere else, there is no
/// name to refer to.
pub fn convert(host: &dyn Host, server: &Server) -> Result<Converted, Skip> {
    let (mut server, mut withheld) = (server.clone(), Vec::new());
    let spells_a_secret = match &mut server.transport {
        Transport::Stdio { command, args, env } => {
            for (name, value) in env.iter_mut().filter(|(name, value)| secrets::holds_secret(name, value)) {
                *value = format!("${{{name}}}");
                withheld.push(name.clone());
            }
            !secrets::find_in(&format!("{command} {}", args.join(" "))).is_empty()
        }
        Transport::Http { url, headers, .. } => {
            !secrets::find_in(url).is_empty() || headers.iter().any(|(name, value)| secrets::holds_secret(name, value))
        }
    };
    if spells_a_secret {
        return Err(Skip::Secret);
    }
    let (entry, mut lost) = host.write_server(&server).map_err(Skip::Unsupported)?;
    lost.extend(server.other_keys.iter().map(|key| format!("`{key}`")));
    Ok(Converted { entry, lost, withheld })
}

pub fn wanted_servers<'e>(
    planner: &mut Planner,
    host: &dyn Host,
    entries: &'e [Entry],
    target: &RelPath,
) -> Vec<(&'e Entry, Value)> {
    let mut wanted = Vec::new();
    let host_name = host.facts().name;
    for entry in
        entries.iter().filter(|_| host.facts().settings.as_ref().is_some_and(|settings| settings.servers_key.is_some()))
    {
        let Body::Server { server, denied_tools } = &entry.body else { continue };
        let is_locked = planner.lock.settings.get(target).is_some_and(|merged| merged.servers.contains(&entry.name));
        if would_leak(planner, &entry.path, target, is_locked) {
            continue;
        }
        let name = &entry.name;
        let mut report =
            |code, message: String, fix: &str| planner.report(Finding::new(code, &entry.path, message, fix));
        match convert(host, server) {
            Ok(Converted { entry: value, lost, withheld }) => {
                if !withheld.is_empty() {
                    let message = format!(
                        "the server \"{name}\" spells out {}; other hosts read it from the environment instead",
                        words::list(&withheld)
                    );
                    report(Code::SecretNotCopied, message, "set the variable, and write ${NAME} here too");
                }
                if !lost.is_empty() {
                    report(
                        Code::TranslationLossy,
                        format!("of the server \"{name}\", not carried over to {host_name}: {}", lost.join(", ")),
                        "nothing, unless you need it there",
                    );
                }
                if !denied_tools.is_empty() {
                    let message =
                        format!("other hosts do not deny {} of the server \"{name}\"", words::list(denied_tools));
                    let fix = format!("deny that in each host's settings, or add \"mcp:{name}\" to `exclude`");
                    report(Code::RestrictionLost, message, &fix);
                }
                wanted.push((entry, value));
            }
            Err(Skip::Secret) => report(
                Code::SecretNotCopied,
                format!("the server \"{name}\" spells out a secret, so it is not copied for other hosts"),
                "write ${NAME} in its place",
            ),
            Err(Skip::Unsupported(cause)) => report(
                Code::ServerSkipped,
                format!("{host_name} does not get the server \"{name}\": {cause}"),
                "add it to that host's settings by hand",
            ),
        }
    }
    wanted
}
