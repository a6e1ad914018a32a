//! The catalog's MCP servers as each host gets them, without any literal secret.

use crate::hosts::Host;
use crate::model::{Server, Transport};
use crate::text::secrets;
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
    let doubt = secrets::IfUnsure::Pass;
    let mut server = server.clone();
    let mut withheld = Vec::new();
    let spells_a_secret = match &mut server.transport {
        Transport::Stdio { command, args, env } => {
            for (name, value) in env
                .iter_mut()
                .filter(|(name, value)| secrets::holds_secret(name, value, doubt))
            {
                *value = format!("${{{name}}}");
                withheld.push(name.clone());
            }
            !secrets::find_in(&format!("{command} {}", args.join(" ")), doubt).is_empty()
        }
        Transport::Http { url, headers, .. } => {
            !secrets::find_in(url, doubt).is_empty()
                || headers
                    .iter()
                    .any(|(name, value)| secrets::holds_secret(name, value, doubt))
        }
    };
    if spells_a_secret {
        return Err(Skip::Secret);
    }
    let (entry, mut lost) = host.write_server(&server).map_err(Skip::Unsupported)?;
    lost.extend(server.other_keys.iter().map(|key| format!("`{key}`")));
    Ok(Converted {
        entry,
        lost,
        withheld,
    })
}
