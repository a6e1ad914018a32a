//! The `new`, `rename` and `remove` commands. Bad arguments are rejected here, before anything is planned.

use super::args::New;
use super::session::{Exit, Session, check_known};
use super::{packs, write};
use crate::catalog::server_secrets::doubtful_value;
use crate::catalog::servers::spelled_out_secrets;
use crate::catalog::{self, Entry};
use crate::edit::entries::{EntryEdit, NewEntry, namesake, objection_to_name, own};
use crate::inspect::entry_choices::known_ids;
use crate::model::pack::entry_id;
use crate::model::{
    Command, Definition, Error, Kind, Plan, Root, Rule, Server, Subagent, Transport, Trigger, words,
};
use crate::pipeline::{self, Goal, Request};
use crate::project::{Inputs, Project};
use crate::report::Step;
use crate::report::json::Detail;
use crate::work;

/// Splits `KIND:NAME`. A command in a subfolder is invoked as `folder:name`, so that spelling is accepted too.
fn parse(id: &str) -> Result<(Kind, String), Error> {
    let kinds = Kind::ALL.map(Kind::name);
    let (kind, name) = id
        .split_once(':')
        .ok_or_else(|| Error::usage(format!("write the entry as KIND:NAME, where KIND is one of {}; `agentlay list {}` shows its kind", kinds.join(", "), words::shell_word(id))))?;
    let kind = match kind.to_lowercase().as_str() {
        "agent" => Kind::Subagent,
        "server" => Kind::Mcp,
        word => check_known("kind of entry", word, &kinds)
            .map(|()| Kind::named(word).unwrap_or(Kind::Skill))?,
    };
    Ok((
        kind,
        if kind == Kind::Command {
            name.replace(':', "/")
        } else {
            name.to_owned()
        },
    ))
}

fn plan(project: &Project, edit: EntryEdit) -> Plan {
    pipeline::make(
        project,
        &Request {
            edit: Some(edit),
            ..Request::new(Goal::Sync, project)
        },
    )
}

/// Checks that an entry may take `name`. For a rename, `old` is the entry's current name.
fn confirm_free(
    inputs: &Inputs,
    entries: &[Entry],
    kind: Kind,
    name: &str,
    old: Option<&str>,
) -> Result<(), Error> {
    let id = entry_id(kind, name);
    let is_installed = |kind: Kind| known_ids(inputs, &[]).contains(&entry_id(kind, name));
    let cause = match (objection_to_name(kind, name), namesake(entries, kind, name)) {
        (Some(cause), _) => cause,
        (_, Some(other))
            if other.kind != kind || Some(other.name.as_str()) != old || other.name == name =>
        {
            format!(
                "{} exists already, in {}; choose another name",
                entry_id(other.kind, &other.name),
                inputs.project.tree.show(&other.path)
            )
        }
        _ if inputs.excludes_entry(kind, name) => {
            format!(
                "`exclude` in the config covers {id}; remove it from `exclude`, or choose another name"
            )
        }
        _ if is_installed(kind) || kind == Kind::Command && is_installed(Kind::Skill) => {
            format!("{id} exists already, installed by agentlay or by a pack; choose another name")
        }
        _ => return Ok(()),
    };
    Err(Error::usage(cause))
}

fn confirm_own(inputs: &Inputs, entries: &[Entry], kind: Kind, name: &str) -> Result<(), Error> {
    let (id, known) = (entry_id(kind, name), known_ids(inputs, entries));
    let pack = inputs
        .ledger
        .pins
        .files
        .values()
        .find(|pin| pin.entry() == Some(&id))
        .and_then(|pin| pin.pack());
    Err(Error::usage(match pack {
        _ if !own(inputs, entries, kind, name).is_empty() => return Ok(()),
        Some(pack) => format!("{id} belongs to the pack {pack}, so only the pack can rename it"),
        None if inputs.excludes_entry(kind, name) => {
            format!("`exclude` in the config covers {id}, so agentlay leaves it alone")
        }
        None if known.contains(&id) => format!(
            "{id} is agentlay's own; to do without it, add \"{id}\" to `exclude` in the config"
        ),
        None => format!(
            "there is no entry {id}{} (`agentlay list` shows every entry)",
            words::near_entries(&id, known.iter().map(String::as_str))
        ),
    }))
}

fn transport(arguments: &New) -> Result<Transport, Error> {
    let variable = |typed: &String| match typed
        .split_once('=')
        .unwrap_or((typed, &format!("${{{typed}}}")))
    {
        (name, value) if words::is_alphanumeric_or(name, "_") && !name.is_empty() => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => Err(Error::usage(
            "--env takes NAME or NAME=VALUE, where NAME has only letters, digits and `_`",
        )),
    };
    let header = |typed: &String| match typed.split_once(':') {
        Some((name, value)) if words::is_alphanumeric_or(name, "-_") && !name.is_empty() => {
            Ok((name.to_owned(), value.trim().to_owned()))
        }
        _ => Err(Error::usage("--header takes 'NAME: VALUE'")),
    };
    match (&arguments.url, arguments.command.split_first()) {
        (Some(url), _)
            if !["https://", "http://", "${"]
                .iter()
                .any(|start| url.starts_with(start)) =>
        {
            Err(Error::usage(
                "--url takes an address that starts with https:// or http://",
            ))
        }
        (Some(url), _) => Ok(Transport::Http {
            url: url.clone(),
            headers: arguments
                .header
                .iter()
                .map(header)
                .collect::<Result<_, _>>()?,
            sse: url.trim_end_matches('/').ends_with("/sse"),
        }),
        (None, Some((command, args))) if !command.trim().is_empty() => Ok(Transport::Stdio {
            command: command.clone(),
            args: args.to_vec(),
            env: arguments
                .env
                .iter()
                .map(variable)
                .collect::<Result<_, _>>()?,
        }),
        _ => Err(Error::usage(
            "a server needs its command after `--`, or --url URL",
        )),
    }
}

fn draft(arguments: &New, kind: Kind, name: String, root: Root) -> Result<NewEntry, Error> {
    let given = arguments
        .description
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(str::to_owned);
    let description = given.clone().unwrap_or_else(|| {
        format!(
            "Say here what this {} does, and when to use it.",
            kind.noun()
        )
    });
    let text = format!("Write the text of this {} here.\n", kind.noun());
    let definition = match kind {
        Kind::Skill => {
            return Ok(NewEntry::Skill {
                name,
                description,
                text,
            });
        }
        Kind::Subagent => Definition::Subagent(Subagent {
            name,
            description,
            prompt: text,
            ..Subagent::default()
        }),
        Kind::Command => Definition::Command(Command {
            name,
            description: Some(description),
            prompt: text,
            ..Command::default()
        }),
        Kind::Rule => {
            let trigger = if arguments.paths.is_empty() {
                Trigger::Always
            } else {
                Trigger::Paths(arguments.paths.clone())
            };
            Definition::Rule(Rule {
                name,
                trigger,
                text: given.map_or(text, |given| given + "\n"),
                ..Rule::default()
            })
        }
        _ => {
            let server = Server {
                name,
                transport: transport(arguments)?,
                limits: Default::default(),
                cwd: None,
                client_id: None,
                has_literal_variable: false,
                other_keys: Vec::new(),
            };
            let secret = doubtful_value(root, &server).or(spelled_out_secrets(&server)
                .next()
                .map(|(name, _)| format!("the value of {name}")));
            return match secret.filter(|_| root == Root::Project) {
                Some(place) => Err(Error::usage(format!(
                    "this server has a secret in {place}, which would be committed; write '${{NAME}}' in its place, or add the server with --global"
                ))),
                None => Ok(NewEntry::Server(server)),
            };
        }
    };
    Ok(NewEntry::File(kind, definition))
}

fn confirm_options(arguments: &New, kind: Option<Kind>) -> Result<(), Error> {
    let is_a_server =
        arguments.url.is_some() || !arguments.env.is_empty() || !arguments.command.is_empty();
    Err(Error::usage(match kind {
        _ if is_a_server && kind != Some(Kind::Mcp) => {
            "a command, --url and --env are for a server, as in `agentlay new mcp:NAME -- COMMAND`"
        }
        _ if !arguments.paths.is_empty() && kind != Some(Kind::Rule) => {
            "--paths is for a rule, as in `agentlay new rule:NAME --paths 'src/**'`"
        }
        None | Some(Kind::Mcp) if arguments.description.is_some() => {
            "--description is for a skill, a subagent, a command or a rule"
        }
        _ => return Ok(()),
    }))
}

fn new_work_item(session: &Session, name: &str) -> Result<Exit, Error> {
    if session.options.global {
        return Err(Error::usage(format!(
            "a work item is for a project; with --global, name a kind, as in skill:{name}"
        )));
    }
    write::run_with_steps(session, &|project| {
        let (files, brief) = work::create(project, name)?;
        let step = match files.is_empty() {
            true => Step::with_command(format!(
                "{} is there already. `agentlay status` shows its progress.",
                brief.parent()
            )),
            false => Step::advice(format!("Fill in {brief}, with the frame-task skill.")),
        };
        Ok((
            pipeline::new_work_item(project, &files),
            Detail::New {
                path: brief.to_string(),
            },
            vec![step],
        ))
    })
}

pub fn new(session: &Session, arguments: &New) -> Result<Exit, Error> {
    if !arguments.name.contains(':') {
        confirm_options(arguments, None)?;
        return new_work_item(session, &arguments.name);
    }
    let (kind, name) = parse(&arguments.name)?;
    confirm_options(arguments, Some(kind))?;
    write::run_with_steps(session, &|project| {
        let inputs = Inputs::stored(project);
        let entries = catalog::project_entries(&inputs);
        confirm_free(&inputs, &entries, kind, &name, None)?;
        let placed = draft(arguments, kind, name.clone(), inputs.root)?.placed(&inputs, &entries);
        let placed = placed.ok_or_else(|| Error::usage(format!("no host has a place for the {} \"{name}\": either the name is reserved, or every possible file is excluded, is ignored by git or belongs to another account", kind.noun())))?;
        let path = project.tree.show(&placed.path);
        let flags = session.flags();
        let is_complete =
            kind == Kind::Mcp || kind == Kind::Rule && arguments.description.is_some();
        let step = (!is_complete).then(|| {
            Step::with_command(format!(
                "Write its text in {path}, then run `agentlay sync{flags}`."
            ))
        });
        let source = project
            .tree
            .resolve(&placed.path)
            .ok()
            .filter(|_| kind == Kind::Mcp && inputs.root == Root::Home);
        let mut plan = plan(project, EntryEdit::New(Box::new(placed)));
        // The values from the command line may be secrets. They are not in the file yet, so the diff must mask new
        // values too.
        for change in plan
            .project
            .iter_mut()
            .filter(|change| Some(&change.path) == source.as_ref())
        {
            change.privacy = crate::model::Privacy::Restored { is_personal: true };
        }
        Ok((plan, Detail::New { path }, Vec::from_iter(step)))
    })
}

pub fn rename(session: &Session, id: &str, new: &str) -> Result<Exit, Error> {
    let (kind, old) = parse(id)?;
    let (_, new) = parse(&entry_id(
        kind,
        new.strip_prefix(&entry_id(kind, "")).unwrap_or(new),
    ))?;
    write::run(session, &|project| {
        let inputs = Inputs::stored(project);
        let entries = catalog::project_entries(&inputs);
        confirm_own(&inputs, &entries, kind, &old)?;
        confirm_free(&inputs, &entries, kind, &new, Some(&old))?;
        Ok(plan(
            project,
            EntryEdit::Rename {
                kind,
                old: old.clone(),
                new: new.clone(),
            },
        ))
    })
}

pub fn remove(session: &Session, word: &str) -> Result<Exit, Error> {
    write::run(session, &|project| {
        let inputs = Inputs::stored(project);
        let entries = catalog::project_entries(&inputs);
        match packs::without(project, word) {
            Ok(request) => Ok(pipeline::make(project, &request)),
            // Only packs have guards and hooks.
            Err(_)
                if word.contains(':')
                    && !word.starts_with("guard:")
                    && !word.starts_with("hook:") =>
            {
                let (kind, name) = parse(word)?;
                confirm_own(&inputs, &entries, kind, &name)?;
                Ok(plan(project, EntryEdit::Remove { kind, name }))
            }
            Err(error) => Err(
                match Kind::ALL
                    .into_iter()
                    .find(|kind| !own(&inputs, &entries, *kind, word).is_empty())
                {
                    Some(kind) => Error::usage(format!(
                        "to remove one of your own entries, give its kind too, as in `agentlay remove {}`",
                        words::shell_word(&entry_id(kind, word))
                    )),
                    None => error,
                },
            ),
        }
    })
}
