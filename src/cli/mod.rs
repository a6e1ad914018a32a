//! Arguments, prompting and exit status. Only this module knows about `--dry-run`: the layers below never get the flag.

mod adapter;
mod args;
mod check;
mod entries;
mod hook;
mod init;
mod inspect;
mod launch;
mod packs;
mod session;
mod setup;
mod terminal;
mod watch;
mod wire;
mod wizard;
mod write;

#[cfg(test)]
mod generated;

use crate::model::{Env, Error, Plan};
use crate::pipeline::Goal;
use crate::project::account::Purpose;
use crate::project::{Payload, World};
use crate::report::json::{Detail, Failure, Report};
use crate::report::{Screen, Tone};
use args::{Check, Cli, Command, Options};
use clap::{CommandFactory, FromArgMatches};
use session::{Exit, Session};
use std::ffi::OsString;
use std::process::ExitCode;

pub fn run() -> ExitCode {
    let mut world = World {
        env: Env::new(std::env::vars_os()),
        hosts: crate::hosts::registry(),
        payload: Payload::embedded(),
        home: None,
        account: None,
        leaving: Vec::new(),
    };
    let arguments: Vec<OsString> = std::env::args_os().collect();
    let matches = Cli::command().try_get_matches_from(&arguments);
    let parsed = matches.and_then(|matches| {
        let name = matches.subcommand_name().unwrap_or_default().to_owned();
        Ok((Cli::from_arg_matches(&matches)?, name))
    });
    let exit = match parsed {
        Ok((
            Cli {
                command,
                mut options,
            },
            name,
        )) => {
            let purpose = match command {
                Command::Init(_) => Purpose::SetUp,
                Command::Launch { .. } => Purpose::Launch,
                Command::Undo => Purpose::Undo,
                _ => Purpose::Use,
            };
            options.json |= options.compact;
            options.global |= options.account.is_some() || purpose == Purpose::Launch;
            if purpose == Purpose::Launch {
                world.env = launch::without_relative_folders(&world.env);
                options.account = options.account.or_else(|| {
                    Some(
                        world
                            .env
                            .get(crate::catalog::launch::ACCOUNT_VARIABLE)?
                            .to_owned(),
                    )
                });
            }
            let entered = if options.global {
                world.go_home(options.account.as_deref(), purpose)
            } else {
                Ok(())
            };
            let session = Session::new(&world, options, name);
            entered
                .and_then(|()| dispatch(&session, command))
                .unwrap_or_else(|error| fail(&session, error))
        }
        Err(error) => reject(&world, &arguments, &error),
    };
    crate::report::progress::pause();
    ExitCode::from(exit as u8)
}

fn dispatch(session: &Session, command: Command) -> Result<Exit, Error> {
    if !matches!(
        command,
        Command::Launch { .. }
            | Command::Hook(_)
            | Command::Sync { watch: true, .. }
            | Command::Check(Check { hook: Some(_), .. })
    ) {
        terminal::show_progress(session);
    }
    match command {
        Command::Sync { watch: true, .. }
        | Command::Check(Check { hook: Some(_), .. })
        | Command::Wire { .. }
        | Command::Hook(_)
        | Command::Runtime { .. }
            if session.options.global =>
        {
            let message = "this command works only on a project, so it does not take --global";
            Err(Error::usage(message))
        }
        Command::Init(arguments) => init::run(session, &arguments),
        Command::Sync { watch: true, .. } => watch::run(session),
        Command::Sync {
            paths, settling, ..
        } => {
            let answer = |prefer| write::answer(session, prefer, &paths);
            let answer = settling.prefer.map(answer).transpose()?;
            write::converge(session, Goal::Sync, answer)
        }
        Command::Add(arguments) => packs::add(session, &arguments),
        Command::Remove { name } => entries::remove(session, &name),
        Command::Update(arguments) => packs::update(session, &arguments),
        Command::Outdated => packs::outdated(session),
        Command::Repair(settling) => write::repair(session, settling.prefer),
        Command::Uninstall => write::uninstall(session),
        Command::Undo => write::undo(session),
        Command::New(arguments) => entries::new(session, &arguments),
        Command::Rename { entry, name } => entries::rename(session, &entry, &name),
        Command::Check(Check {
            hook: Some(host), ..
        }) => Ok(hook::run(session, &host)),
        Command::Check(arguments) => check::run(session, &arguments),
        Command::Hook(arguments) => adapter::run(session, &arguments),
        Command::Launch { name } => launch::run(session, &name),
        Command::Status => check::status(session),
        Command::Wire {
            render: Some(id), ..
        } => wire::render(session, &id),
        Command::Wire { host, shell, .. } => wire::run(session, host.as_deref(), shell),
        Command::Explain { host, start } => {
            inspect::explain(session, host.as_deref(), start.as_deref())
        }
        Command::Doctor { host } => inspect::doctor(session, host.as_deref()),
        Command::List { word } => inspect::list(session, word.as_deref()),
        Command::Runtime { have, runtime } => inspect::runtime(session, &have, runtime.as_deref()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "agentlay", &mut script);
            Ok(session.print_file(&script))
        }
    }
}

fn fail(session: &Session, Error { code, message }: Error) -> Exit {
    let (plain, message) = (message.clone(), session.with_its_flags(&message));
    // In a project, the report adds `-C` to a step by itself.
    let advice = if session.world.home.is_some() {
        &message
    } else {
        &plain
    };
    let step = crate::report::Step::after_failure(code, advice, &session.command);
    let mut screen = Screen::default();
    screen.put(Tone::Bad, "error: ");
    // A message's own continuation lines are indented. Splitting only there keeps a line break in a user's path
    // escaped.
    for (index, line) in message.split("\n  ").enumerate() {
        match index {
            0 => screen.prose(Tone::Plain, line),
            _ => screen.line(Tone::Plain, format!("  {line}")),
        };
    }
    session.printer.log(&screen);
    if session.options.json {
        let report = Report {
            next: vec![step],
            error: Some(Failure { code, message }),
            ..session.report(&Plan::default(), Detail::None)
        };
        session.print_report(report);
    }
    Exit::Failed
}

/// Handles bad usage or a request for help. If `--json` is among the arguments, bad usage is still reported as one JSON
/// object.
fn reject(world: &World, arguments: &[OsString], error: &clap::Error) -> Exit {
    // A host would read exit status 2 from a hook as a request to block the turn.
    let is_a_hook = arguments.windows(2).any(|pair| {
        pair[0] == "--hook" && pair[1].to_str().and_then(|id| world.host(id)).is_some()
    });
    let cli = Cli::command();
    let mut words = arguments.iter().skip(1);
    let command = words.find_map(|word| cli.find_subcommand(word));
    let name = command.map_or("", |command| command.get_name());
    let hint = usage_hint(name, arguments, error);
    if !error.use_stderr()
        || !arguments
            .iter()
            .any(|argument| argument == "--json" || argument == "--compact")
    {
        _ = match hint {
            Some(hint) => clap::Error::raw(error.kind(), format!("{hint}\n")).print(),
            None => error.print(),
        };
        return if error.use_stderr() && !is_a_hook {
            Exit::Failed
        } else {
            Exit::Done
        };
    }
    let options = Options {
        json: true,
        compact: arguments.iter().any(|argument| argument == "--compact"),
        ..Options::default()
    };
    let text = error.to_string();
    let cause = text.split("\nUsage:").next().unwrap_or_default();
    let cause = Vec::from_iter(cause.trim_start_matches("error: ").split_whitespace()).join(" ");
    let cause = cause.replace(" tip: ", "; ");
    let session = Session::new(world, options, name.to_owned());
    fail(&session, Error::usage(hint.map_or(cause, str::to_owned)))
}

/// Names the right form for a command line that people and agents often guess.
fn usage_hint(command: &str, arguments: &[OsString], error: &clap::Error) -> Option<&'static str> {
    use clap::error::{ContextKind, ErrorKind};
    let unexpected = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument)?
        .to_string();
    let has = |start: &str| {
        arguments
            .iter()
            .any(|word| word.to_string_lossy().starts_with(start))
    };
    Some(match (command, unexpected.as_str()) {
        ("check", "--fix") => {
            "`check` never writes. `agentlay sync` updates the generated files, and `agentlay repair` mends the hosts' configs."
        }
        ("sync", "--force") => {
            "`sync` has no --force. To settle a conflict, give `--prefer source`, `--prefer copy` or `--prefer both`."
        }
        (_, word) if word.starts_with('-') => return None,
        ("new", _) if has("mcp:") => {
            "a server's command goes after `--`, as in `agentlay new mcp:NAME -- COMMAND`"
        }
        ("new", _) => {
            "`new` takes one name. Write an entry as KIND:NAME, such as skill:release, and a work item as a single word."
        }
        _ => return None,
    })
}
