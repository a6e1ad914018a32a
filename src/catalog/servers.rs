//! The catalog's MCP servers as each host gets them.

use crate::hosts::Host;
use crate::hosts::{Settings, launcher};
use crate::model::{Server, Transport};
use crate::text::secrets;
use serde_json::Value;

/// A server as one host gets it.
pub struct Converted {
    pub entry: Value,
    pub lost: Vec<String>,
    /// The variables whose values are literal secrets in the source. The copy refers to the variable instead.
    pub withheld: Vec<String>,
}

/// The variables of a server whose values are literal secrets.
pub fn spelled_out_secrets(server: &Server) -> impl Iterator<Item = (&str, &str)> {
    let env = match &server.transport {
        Transport::Stdio { env, .. } => env.as_slice(),
        Transport::Http { .. } => &[],
    };
    let pairs = env
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()));
    pairs.filter(|(name, value)| secrets::holds_secret(name, value, secrets::IfUnsure::Pass))
}

/// Adds the working folder and the OAuth client id, which all hosts write the same way. Returns a description of what
/// the host has no key for.
fn add_place_and_client(settings: &Settings, server: &Server, entry: &mut Value) -> Option<String> {
    if let Some(cwd) = server.cwd.as_ref().filter(|_| settings.has_cwd) {
        entry["cwd"] = cwd.as_str().into();
    }
    let id = server.client_id.as_ref()?;
    if !settings.has_client_id {
        return Some("its OAuth client".into());
    }
    entry["oauth"]["clientId"] = id.as_str().into();
    None
}

/// Formats a server for one of its own host's files. Also returns what that format cannot express.
pub fn spelled_for_source(
    owner: &dyn Host,
    settings: &Settings,
    server: &Server,
) -> Result<(Value, Vec<String>), String> {
    let is_fallback = owner
        .facts()
        .fallback_settings
        .is_some_and(|fallback| fallback.files == settings.files);
    let (mut entry, mut lost) = if is_fallback {
        owner.write_personal_server(server)
    } else {
        owner.write_server(server)
    }?;
    lost.extend(add_place_and_client(settings, server, &mut entry));
    Ok((entry, lost))
}

/// Converts a server for a host. A literal secret in `env` becomes a reference to the variable of that name. The error
/// says why the host cannot have the server.
pub fn convert(host: &dyn Host, server: &Server) -> Result<Converted, String> {
    if server.has_literal_variable {
        return Err(
            "its own host takes `${...}` in it as plain text, and this host would fill that in"
                .into(),
        );
    }
    let withheld = Vec::from_iter(spelled_out_secrets(server).map(|(name, _)| name.to_owned()));
    let mut server = server.clone();
    if let Transport::Stdio { env, .. } = &mut server.transport {
        for (name, value) in env.iter_mut().filter(|(name, _)| withheld.contains(name)) {
            *value = format!("${{{name}}}");
        }
    }
    launcher::root_from_its_folder(&mut server);
    let settings = host.facts().settings;
    let mut lost = Vec::new();
    if !settings.is_some_and(|settings| settings.has_cwd)
        || server.cwd.as_ref().is_some_and(|cwd| cwd.contains('$'))
    {
        server = launcher::in_its_folder(server, &mut lost);
    }
    let (mut entry, more) = host.write_server(&server)?;
    lost.extend(more);
    if let Some(settings) = &settings {
        lost.extend(add_place_and_client(settings, &server, &mut entry));
        crate::hosts::limits::write(settings.limits, &server.limits, &mut entry, &mut lost);
    }
    lost.extend(server.other_keys.iter().map(|key| format!("`{key}`")));
    Ok(Converted {
        entry,
        lost,
        withheld,
    })
}
