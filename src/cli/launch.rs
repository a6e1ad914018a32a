//! The `launch` command. The standard streams belong to the server. No message may show a value from the server's
//! definition, since it could be a secret.

use super::session::{Exit, Session};
use crate::catalog::{self, Body};
use crate::disk::Program;
use crate::hosts::launcher::filled_in;
use crate::hosts::personal::account_variables;
use crate::model::{Env, Error, ErrorCode, Server, Transport, words};
use crate::project::{Inputs, Project};
use crate::report::json::Detail;
use crate::report::{Screen, Tone};
use crate::safety::accounts::confirm_account;

/// Drops the variables that name a home or config folder by a relative path. A host starts a server in a project's
/// folder, so such a path would lead to that project's files.
pub fn without_relative_folders(env: &Env) -> Env {
    let names = account_variables()
        .into_iter()
        .chain(["HOME", "XDG_CONFIG_HOME"]);
    env.without(names.filter(|name| env.path(name).is_some_and(|path| path.is_relative())))
}

fn find(inputs: &Inputs, name: &str) -> Result<Server, Error> {
    let servers = catalog::source_servers(inputs);
    let is_a_broken_file =
        |entry: &catalog::Entry| entry.name == entry.path.name() && entry.problem().is_some();
    // An unreadable file may define the server, and its definition would take precedence over those in later files.
    let Some(entry) = servers
        .iter()
        .find(|entry| entry.name == name || is_a_broken_file(entry))
    else {
        let names =
            std::collections::BTreeSet::from_iter(servers.iter().map(|entry| entry.name.as_str()));
        let hint = words::suggestion(name, names.iter().copied());
        let known = if names.is_empty() {
            "none".into()
        } else {
            words::some_of(names.iter().map(|name| (*name).to_owned()))
        };
        return Err(Error::usage(format!(
            "you have no personal server \"{name}\"{hint} (your servers: {known})"
        )));
    };
    let file = inputs.project.tree.show(&entry.path);
    match (&entry.body, entry.problem()) {
        (Body::Server { server, .. }, _) => Ok(server.clone()),
        (_, Some(finding)) => {
            let line = finding
                .line
                .map_or(String::new(), |line| format!(":{line}"));
            let message = format!(
                "the server \"{name}\" is not started, because {file}{line} or its settings cannot be used; `agentlay check --global` says why"
            );
            Err(Error::new(ErrorCode::ConfigInvalid, message))
        }
        _ => Err(Error::usage(format!(
            "the server \"{name}\" of {file} is switched off, so it is not started"
        ))),
    }
}

fn command_for(server: &Server, env: &Env) -> Result<Program, Error> {
    let name = &server.name;
    let Transport::Stdio {
        command,
        args,
        env: variables,
    } = &server.transport
    else {
        return Err(Error::usage(format!(
            "the server \"{name}\" is remote, so there is nothing to start"
        )));
    };
    let fill = |text: &str| {
        filled_in(text, env).map_err(|variable| {
            Error::usage(format!(
                "the server \"{name}\" needs the variable {variable}, which is not set"
            ))
        })
    };
    let text_of = |text: &String| {
        if server.has_literal_variable {
            Ok(text.clone())
        } else {
            fill(text)
        }
    };
    let value_of = |(variable, value): &(String, String)| match *value == format!("${{{variable}}}")
    {
        true => Ok((variable.clone(), fill(value).ok())),
        false => Ok((variable.clone(), Some(text_of(value)?))),
    };
    let from_home = |folder: &String| {
        folder
            .strip_prefix("~/")
            .map_or(folder.clone(), |rest| format!("${{HOME}}/{rest}"))
    };
    Ok(Program {
        command: text_of(command)?,
        arguments: args.iter().map(text_of).collect::<Result<_, _>>()?,
        variables: variables
            .iter()
            .map(value_of)
            .chain([Ok((catalog::launch::ACCOUNT_VARIABLE.to_owned(), None))])
            .collect::<Result<_, Error>>()?,
        folder: server
            .cwd
            .as_ref()
            .map(|folder| fill(&from_home(folder)))
            .transpose()?,
    })
}

pub fn run(session: &Session, name: &str) -> Result<Exit, Error> {
    let project = Project::open(session.world, &session.place()?.root)?;
    let inputs = Inputs::stored(&project);
    if confirm_account(&inputs, false).is_err() {
        return Err(Error::usage(
            "the environment variables point at host folders that belong to no account; name the account with --account, such as `--account default`",
        ));
    }
    let program = command_for(&find(&inputs, name)?, &session.world.env)?;
    if session.options.dry_run && !program.exists(&session.world.env) {
        let message = format!(
            "the server \"{name}\" could not be started, because its command is not on PATH or is not an executable file"
        );
        return Err(Error::new(ErrorCode::Io, message));
    }
    if session.options.dry_run {
        let screen = Screen::of_lines(
            Tone::Plain,
            [format!("The server \"{name}\" would be started.")],
        );
        return Ok(session.answer(Vec::new(), &screen, Detail::None));
    }
    let cause = program.hand_over(&session.world.env);
    Err(Error::new(
        ErrorCode::Io,
        format!(
            "the server \"{name}\" could not be started, because its command failed: {cause} (`agentlay list --global` names the file that defines it)"
        ),
    ))
}
