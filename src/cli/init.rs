//! `init`.

use super::args::{Add, Init};
use super::session::{Exit, Session};
use super::setup::{make_plan, minimal, next_steps};
use super::{packs, terminal, wizard, write};
use crate::catalog;
use crate::disk::Place;
use crate::edit::import::Tool;
use crate::hosts::{BASELINE_FILE, Facts};
use crate::model::{Arrangement, Config, Error, RelPath, words};
use crate::pipeline::{Goal, Request};
use crate::project::Inputs;
use crate::project::Project;

use crate::report::json::Detail;

pub fn run(session: &Session, arguments: &Init) -> Result<Exit, Error> {
    let (from, import) = choose_sources(session, arguments.from.as_deref().unwrap_or_default())?;
    // Bad usage is named before the project is read.
    arguments
        .tools
        .iter()
        .try_for_each(|names| choose_tools(session, names, &[]).map(drop))?;
    let is_global = session.options.global;
    if is_global
        && (arguments.path.is_some()
            || arguments.minimal
            || arguments.layout.is_some()
            || arguments.local
            || arguments.guards
            || import.is_some())
    {
        return Err(Error::usage(
            "a path, --layout, --minimal, --local, --guards and moving in from another tool are for a project, not for --global",
        ));
    }
    let place = arguments.path.as_ref().map_or_else(
        || session.place(),
        |path| Place::exactly(&session.path(path)),
    )?;
    if arguments.path.is_none()
        && !place.has_project
        && (place.is_home(&session.world.env) || place.root.parent().is_none())
    {
        return Err(Error::usage(
            "this is your home or the root folder, not a project; run `agentlay init .` if you mean it",
        ));
    }
    let mut move_source = arguments
        .source
        .as_deref()
        .map(|file| source_path(session, &place, file))
        .transpose()?;
    if arguments.layout == Some(Arrangement::Single)
        && move_source
            .get_or_insert(RelPath::from_trusted(BASELINE_FILE))
            .as_str()
            != BASELINE_FILE
    {
        return Err(Error::usage(
            "the single layout keeps the text in AGENTS.md, so --source can name no other file",
        ));
    }
    let request = |project: &Project| {
        let moves_away = move_source
            .as_ref()
            .is_some_and(|file| file.name() != BASELINE_FILE);
        let keeps_defaults = project.exists || !is_global;
        let phases =
            arguments.phases || project.config.phases && keeps_defaults && !arguments.no_phases;
        let tools = arguments
            .tools
            .as_ref()
            .and_then(|names| choose_tools(session, names, &project.config.tools).ok());
        let tools = tools.or_else(|| Some(import.filter(|_| !project.exists)?.profiles(project)));
        let config = Config {
            tools: tools.unwrap_or_else(|| project.config.tools.clone()),
            from: match (&from, project.exists || import.is_some()) {
                (Some(from), _) => from.clone(),
                (None, true) => project.config.from.clone(),
                (None, false) => found_sources(project),
            },
            phases,
            guards: arguments.guards || project.config.guards && !arguments.no_guards,
            guide: arguments.guide || project.config.guide && keeps_defaults && !arguments.no_guide,
            local: arguments.local || project.config.local && !arguments.no_local,
            layout: arguments
                .layout
                .or(moves_away.then_some(Arrangement::Mirrors))
                .unwrap_or(project.config.layout),
            ..project.config.clone()
        };
        let mut request = Request {
            packs: Default::default(),
            goal: Goal::Init,
            config,
            move_source: move_source.clone(),
            import,
            prefer: arguments.settling.prefer.map(Into::into),
        };
        for source in &arguments.pack {
            packs::take(
                session,
                project,
                &Add {
                    source: source.clone(),
                    all: true,
                    ..Add::default()
                },
                &mut request,
            )?;
        }
        Ok::<_, Error>(if arguments.minimal {
            minimal(request)
        } else {
            request
        })
    };
    if terminal::may_prompt(session) && import.is_none() {
        // The lock is not held while a person thinks; applying confirms that nothing changed meanwhile.
        write::locked(session, &place.root, |_| Ok(()))?;
        let project = Project::open(session.world, &place.root)?;
        return wizard::run(session, &project, request(&project)?, arguments);
    }
    write::locked(session, &place.root, |writer| {
        write::retried(session, || {
            let project = Project::open(session.world, &place.root)?;
            let request = request(&project)?;
            let detection = project.detect_host(None);
            let plan = make_plan(&project, &request);
            write::apply(session, writer, &project, &plan)?;
            let steps = if plan.is_empty() {
                Vec::new()
            } else {
                next_steps(&project, &request.config, detection.host)
            };
            Ok(write::conclude(
                session,
                plan,
                Detail::Init {
                    tools: request.config.tools,
                    detection: (&detection).into(),
                },
                steps,
            ))
        })
    })
}

fn typed(names: &[String]) -> Vec<String> {
    names
        .iter()
        .map(|name| name.trim().to_lowercase())
        .filter(|name| !name.is_empty())
        .collect()
}

fn refuse_unknown<'n>(
    what: &str,
    mut names: impl Iterator<Item = &'n str>,
    valid: &[&str],
) -> Result<(), Error> {
    names
        .find(|name| !valid.contains(name))
        .map_or(Ok(()), |unknown| {
            let hint = words::suggestion(unknown, valid.iter().copied());
            Err(Error::usage(format!(
                "unknown {what} \"{unknown}\"{hint} (valid: {})",
                valid.join(", ")
            )))
        })
}

/// In the registry's order, so that the stored choice does not depend on how it was typed.
fn choose_tools(
    session: &Session,
    names: &[String],
    stored: &[String],
) -> Result<Vec<String>, Error> {
    let (names, signs) = (typed(names), ['+', '-']);
    let valid = [session.world.host_ids(), vec!["all", "none"]].concat();
    refuse_unknown(
        "tool",
        names
            .iter()
            .map(|name| name.strip_prefix(signs).unwrap_or(name)),
        &valid,
    )?;
    let has = |sign: &str, word: &str| {
        names
            .iter()
            .any(|name| name.strip_prefix(sign) == Some(word))
    };
    if names.is_empty() || names.iter().any(|name| name.ends_with("none")) && names != ["none"] {
        return Err(Error::usage(
            "--tools takes a list of hosts, `all`, or `none` alone",
        ));
    }
    let keeps_the_rest = names.iter().all(|name| name.starts_with(signs));
    let is_chosen = |facts: &&Facts| {
        let is_named = |sign| has(sign, facts.id) || has(sign, "all") && facts.is_main_profile();
        (is_named("") || is_named("+") || keeps_the_rest && stored.iter().any(|id| id == facts.id))
            && !is_named("-")
    };
    Ok(session
        .world
        .hosts
        .iter()
        .map(|host| host.facts())
        .filter(is_chosen)
        .map(|facts| facts.id.to_owned())
        .collect())
}

/// The hosts that `--from` names, if any, and the tool to move in from.
fn choose_sources(
    session: &Session,
    names: &[String],
) -> Result<(Option<Vec<String>>, Option<Tool>), Error> {
    let (names, ids) = (typed(names), session.world.host_ids());
    refuse_unknown(
        "source",
        names.iter().map(String::as_str),
        &[&ids[..], &Tool::ALL.map(Tool::name)].concat(),
    )?;
    let is_named = |word: &str| names.iter().any(|name| name == word);
    if Tool::ALL.iter().all(|tool| is_named(tool.name())) {
        return Err(Error::usage("move in from one tool at a time"));
    }
    let from: Vec<String> = ids
        .into_iter()
        .filter(|id| is_named(id))
        .map(str::to_owned)
        .collect();
    Ok((
        Some(from).filter(|from| !from.is_empty()),
        Tool::ALL.into_iter().find(|tool| is_named(tool.name())),
    ))
}

/// For a first `init`: the default source, and each host whose own files are here.
fn found_sources(project: &Project) -> Vec<String> {
    let found = catalog::hosts_with_entries(&Inputs::stored(project));
    let ids = project.world.host_ids().into_iter().map(str::to_owned);
    ids.filter(|id| found.contains(&id.as_str()) || project.config.from.contains(id))
        .collect()
}

fn source_path(session: &Session, place: &Place, file: &str) -> Result<RelPath, Error> {
    if let Some(home) = &session.world.home {
        let own = || {
            session
                .world
                .hosts
                .iter()
                .flat_map(|host| host.facts().instructions.own)
                .map(|name| RelPath::from_trusted(name))
        };
        let is_meant = |path: &RelPath| {
            [path.to_string(), home.show(path)].contains(&session.world.env.shorten(file.as_ref()))
        };
        return own().find(is_meant).ok_or_else(|| {
            Error::usage(format!(
                "with --global, --source takes one of {}",
                words::list(own().map(|path| home.show(&path)))
            ))
        });
    }
    let path = RelPath::parse(file).or_else(|| {
        RelPath::below(
            &place.root,
            &crate::disk::real_path(&session.path(file.as_ref())).ok()?,
        )
    });
    let is_markdown = |path: &RelPath| {
        path.extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
    };
    path.filter(|path| is_markdown(path) && crate::document::blocks::can_name(path.as_str())).ok_or_else(|| {
        Error::usage(format!("--source takes a Markdown file inside the project, such as AGENTS.md, not \"{file}\""))
    })
}
