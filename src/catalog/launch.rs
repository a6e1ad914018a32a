//! Sharing a personal MCP server that has a secret, without copying the secret. Other hosts get a call of `agentlay
//! launch`, which starts the server from its original definition.

use super::server_secrets::doubtful_value;
use crate::hosts::launcher::{PROJECT_VARIABLE, variables_of};
use crate::hosts::{Variable, variables};
use crate::model::{Root, Server, Transport};
use crate::project::Inputs;
use std::collections::BTreeMap;

/// Names the account in a call that was written while only one account existed. Without it, the environment of an
/// account added later could make the call use that account's secret.
pub const ACCOUNT_VARIABLE: &str = "AGENTLAY_ACCOUNT";
const PROGRAM: &str = "agentlay";
const COMMAND: &str = "launch";

pub fn is_a_call(server: &Server) -> bool {
    matches!(&server.transport, Transport::Stdio { command, args, .. } if command == PROGRAM && args.first().is_some_and(|word| word == COMMAND))
}

/// Returns the account whose server a `launch` call starts.
pub fn account_of(call: &Server) -> &str {
    let words = call.strings();
    let named = words
        .windows(2)
        .find(|pair| pair[0] == "--account")
        .map(|pair| pair[1]);
    named.unwrap_or(crate::project::account::FIRST)
}

/// Returns the variables that are filled in when a server starts.
pub fn needed_variables(server: &Server) -> Vec<Variable<'_>> {
    match &server.transport {
        Transport::Stdio { env, .. } if server.has_literal_variable => {
            let passed_on = env
                .iter()
                .filter(|(name, value)| *value == format!("${{{name}}}"));
            passed_on.flat_map(|(_, value)| variables(value)).collect()
        }
        _ => variables_of(server)
            .chain(server.cwd.iter().flat_map(|cwd| variables(cwd)))
            .collect(),
    }
}

/// Returns the `launch` call that other hosts get instead of this server, if the server may have a secret and can be
/// launched.
pub fn call_for(inputs: &Inputs, server: &Server) -> Option<Server> {
    let account = inputs.project.world.account.as_ref()?;
    if !server.is_local()
        || doubtful_value(Root::Home, server).is_none() && !server.has_literal_variable
    {
        return None;
    }
    let mut args = vec![COMMAND.to_owned()];
    if account.has_siblings {
        args.extend(["--account".to_owned(), account.name().to_owned()]);
    }
    if server.name.starts_with('-') {
        args.push("--".to_owned());
    }
    args.push(server.name.clone());
    // Most hosts pass a server only the variables that its entry names, so the call names them all. Default values stay
    // in the source.
    let mut env = BTreeMap::from_iter(account.locating_variables.clone());
    if !account.has_siblings {
        env.insert(ACCOUNT_VARIABLE.to_owned(), account.name().to_owned());
    }
    let used = needed_variables(server).into_iter();
    for variable in used.filter(|variable| ![PROJECT_VARIABLE, "HOME"].contains(&variable.name)) {
        let is_optional = if variable.default.is_some() { ":-" } else { "" };
        env.insert(
            variable.name.to_owned(),
            format!("${{{}{is_optional}}}", variable.name),
        );
    }
    let transport = Transport::Stdio {
        command: PROGRAM.into(),
        args,
        env: env.into_iter().collect(),
    };
    Some(Server {
        transport,
        cwd: None,
        has_literal_variable: false,
        ..server.clone()
    })
}
