//! The `init` command.

use super::args::{Add, Init, Prefer};
use super::session::{Exit, Session, check_known};
use super::setup::{make_plan, minimal, next_steps};
use super::{packs, terminal, wizard, write};
use crate::catalog;
use crate::disk::{Place, real_path};
use crate::edit::import::Tool;
use crate::hosts::{BASELINE_FILE, Facts};
use crate::model::{Arrangement, Config, Error, RelPath, words};
use crate::pipeline;
use crate::pipeline::{Goal, Request};
use crate::project::{Inputs, Project};
use crate::report::json::Detail;
use std::path::{Path, PathBuf};

/// What the command line asks for, checked before the project is read.
struct Asked<'a> {
    arguments: &'a Init,
    from: Vec<String>,
    import: Option<Tool>,
    move_source: Option<RelPath>,
    place: Place,
}

impl<'a> Asked<'a> {
    fn check(session: &Session, arguments: &'a Init, place: Place) -> Result<Self, Error> {
        let (from, import) = check_sources(session, arguments.from.as_deref().unwrap_or_default())?;
        if let Some(names) = &arguments.tools {
            choose_tools(session, names, &[])?;
        }
        let is_for_a_project = arguments.path.is_some()
            || arguments.minimal
            || arguments.layout.is_some()
            || arguments.local
            || arguments.guards
            || import.is_some();
        if session.options.global && is_for_a_project {
            return Err(Error::usage(
                "a path, --layout, --minimal, --local, --guards and migrating from another tool are for a project, not for --global",
            ));
        }
        if arguments.path.is_none()
            && !place.has_project
            && (place.is_home(&session.world.env) || place.root.parent().is_none())
        {
            return Err(Error::usage(
                "this is your home or the root folder, not a project; run `agentlay init .` to set it up anyway",
            ));
        }
        let source = arguments.source.as_deref();
        let source = source.map(|file| source_path(session, &place, file));
        let mut move_source = source.transpose()?;
        let neutral = RelPath::from_trusted(BASELINE_FILE);
        if arguments.layout == Some(Arrangement::Single)
            && *move_source.get_or_insert(neutral.clone()) != neutral
        {
            return Err(Error::usage(
                "the single layout keeps the instructions in AGENTS.md, so --source cannot name another file",
            ));
        }
        Ok(Self {
            arguments,
            from,
            import,
            move_source,
            place,
        })
    }

    fn config(&self, session: &Session, project: &Project) -> Config {
        let arguments = self.arguments;
        let stored = &project.config;
        let layout = match &self.move_source {
            Some(file) if file.name() != BASELINE_FILE => Arrangement::Mirrors,
            _ => stored.layout,
        };
        let keeps_defaults = project.exists || !session.options.global;
        let tools = match (&arguments.tools, self.import) {
            (Some(names), _) => choose_tools(session, names, &stored.tools).unwrap_or_default(),
            (None, Some(tool)) if !project.exists => tool.profiles(project),
            (None, _) => stored.tools.clone(),
        };
        Config {
            tools,
            from: {
                let found = || {
                    if project.exists || self.import.is_some() {
                        stored.from.clone()
                    } else {
                        found_sources(project)
                    }
                };
                let mut from = choose_sources(session, &self.from, found);
                from.retain(|id| !session.world.leaving.contains(&id.as_str()));
                from
            },
            phases: arguments.phases || stored.phases && keeps_defaults && !arguments.no_phases,
            guards: arguments.guards || stored.guards && !arguments.no_guards,
            guide: arguments.guide || stored.guide && keeps_defaults && !arguments.no_guide,
            local: arguments.local
                || !arguments.no_local
                    && (stored.local
                        || !project.exists && pipeline::is_local_in_another_worktree(project)),
            layout: arguments.layout.unwrap_or(layout),
            folders: session
                .world
                .account
                .as_ref()
                .map(|account| account.folders_to_store(&session.world.env))
                .unwrap_or_default(),
            ..stored.clone()
        }
    }

    fn request(&self, session: &Session, project: &Project) -> Result<Request, Error> {
        let mut request = Request {
            config: self.config(session, project),
            move_source: self.move_source.clone(),
            import: self.import,
            answer: self.arguments.settling.prefer.map(Prefer::to_all),
            ..Request::new(Goal::Init, project)
        };
        for source in &self.arguments.pack {
            let add = Add {
                source: source.clone(),
                all: true,
                managed: self.arguments.managed,
                ..Add::default()
            };
            packs::take(session, project, &add, &mut request)?;
        }
        if self.arguments.minimal {
            request = minimal(request);
        }
        Ok(request)
    }
}

pub fn run(session: &Session, arguments: &Init) -> Result<Exit, Error> {
    let place = match &arguments.path {
        Some(path) => Place::exactly(&session.path(path)).map_err(|mut error| {
            if path.to_str().and_then(|id| session.world.host(id)).is_some() {
                error.message += "; to choose several hosts, separate them with commas, as in --tools claude,codex";
            }
            error
        })?,
        None => session.place()?,
    };
    let is_elsewhere = |path: &PathBuf| real_path(path).ok() != real_path(Path::new(".")).ok();
    let is_dropped = |id: &str| {
        let tools = typed(arguments.tools.as_deref().unwrap_or_default());
        let replaces_them = tools.iter().any(|name| !name.starts_with(['+', '-']));
        let from = typed(arguments.from.as_deref().unwrap_or_default());
        tools
            .iter()
            .chain(&from)
            .any(|name| name.strip_prefix('-') == Some(id))
            || replaces_them && !tools.iter().any(|name| name.trim_start_matches('+') == id)
    };
    let session = &Session {
        named_folder: arguments
            .path
            .as_ref()
            .map(|path| session.path(path))
            .filter(is_elsewhere),
        ..session.dropping(&place.root, is_dropped)?
    };
    let asked = Asked::check(session, arguments, place)?;
    let root = &asked.place.root;
    if terminal::may_prompt(session) && asked.import.is_none() {
        // The lock is released while the wizard waits for answers. Applying the plan checks that no file changed in the
        // meantime.
        write::locked(session, root, |_| Ok(()))?;
        let project = Project::open(session.world, root)?;
        let request = asked.request(session, &project)?;
        return wizard::run(session, &project, request, arguments);
    }
    write::locked(session, root, |writer| {
        write::retried(session, || {
            let project = Project::open(session.world, root)?;
            let request = asked.request(session, &project)?;
            let detection = project.detect_host(None);
            let plan = make_plan(&project, &request);
            write::apply(session, writer, &project, &plan)?;
            let mut steps = Vec::new();
            if !plan.is_empty() {
                steps = next_steps(&project, &request.config, detection.host);
            }
            let detail = Detail::Init {
                tools: request.config.tools,
                detection: (&detection).into(),
            };
            Ok(write::conclude(session, plan, detail, steps))
        })
    })
}

fn typed(names: &[String]) -> Vec<String> {
    let names = names.iter().map(|name| name.trim().to_lowercase());
    names.filter(|name| !name.is_empty()).collect()
}

/// Returns the hosts that `--tools` chooses. They are in the registry's order, so that the stored choice does not
/// depend on the order in which they were typed.
fn choose_tools(
    session: &Session,
    names: &[String],
    stored: &[String],
) -> Result<Vec<String>, Error> {
    let (names, signs) = (typed(names), ['+', '-']);
    let valid = [session.world.host_ids(), vec!["all", "none"]].concat();
    for name in &names {
        check_known("tool", name.strip_prefix(signs).unwrap_or(name), &valid)?;
    }
    let has = |sign: &str, word: &str| names.contains(&format!("{sign}{word}"));
    if names.is_empty() || names.iter().any(|name| name.ends_with("none")) && names != ["none"] {
        let message = "--tools takes a list of hosts, `all`, or `none` alone";
        return Err(Error::usage(message));
    }
    let keeps_the_rest = names.iter().all(|name| name.starts_with(signs));
    let is_chosen = |facts: &&Facts| {
        let is_named = |sign| has(sign, facts.id) || has(sign, "all") && facts.is_main_profile();
        (is_named("") || is_named("+") || keeps_the_rest && stored.iter().any(|id| id == facts.id))
            && !is_named("-")
    };
    let chosen = session.facts().filter(is_chosen);
    Ok(chosen.map(|facts| facts.id.to_owned()).collect())
}

/// Returns the hosts that `--from` names, each with its `+` or `-` if it has one, and the tool to migrate from.
fn check_sources(
    session: &Session,
    names: &[String],
) -> Result<(Vec<String>, Option<Tool>), Error> {
    let (mut names, ids) = (typed(names), session.world.host_ids());
    for name in &names {
        match name.strip_prefix(['+', '-']) {
            Some(id) => check_known("source", id, &ids)?,
            None => check_known(
                "source",
                name,
                &[&ids[..], &Tool::ALL.map(Tool::name)].concat(),
            )?,
        }
    }
    let tools = Vec::from_iter(
        Tool::ALL
            .into_iter()
            .filter(|tool| names.iter().any(|name| name == tool.name())),
    );
    if tools.len() > 1 {
        return Err(Error::usage(
            "--from can migrate from only one tool at a time",
        ));
    }
    names.retain(|name| tools.iter().all(|tool| name != tool.name()));
    Ok((names, tools.first().copied()))
}

/// Returns the hosts that `--from` chooses. As with `--tools`, a list of only `+ID` and `-ID` changes the current
/// choice, which `so_far` returns, instead of replacing it.
fn choose_sources(
    session: &Session,
    names: &[String],
    so_far: impl Fn() -> Vec<String>,
) -> Vec<String> {
    if names.is_empty() {
        return so_far();
    }
    let kept = if names.iter().all(|name| name.starts_with(['+', '-'])) {
        so_far()
    } else {
        Vec::new()
    };
    let has = |sign: &str, id: &str| names.contains(&format!("{sign}{id}"));
    let ids = session.world.host_ids().into_iter().map(str::to_owned);
    ids.filter(|id| (has("", id) || has("+", id) || kept.contains(id)) && !has("-", id))
        .collect()
}

/// Returns the source hosts for a first `init`: the default one, and each host that has entries in its own files here.
fn found_sources(project: &Project) -> Vec<String> {
    let found = catalog::hosts_with_entries(&Inputs::stored(project));
    // Entries in the neutral folder may be in any host's dialect, so they do not make a host a source.
    let is_found = |facts: &Facts| found.contains(&facts.id) && !facts.own_paths.is_empty();
    let all = project.world.hosts.iter().map(|host| host.facts());
    all.filter(|facts| is_found(facts) || project.config.from.iter().any(|id| id == facts.id))
        .map(|facts| facts.id.to_owned())
        .collect()
}

fn source_path(session: &Session, place: &Place, file: &str) -> Result<RelPath, Error> {
    if let Some(home) = &session.world.home {
        let names = session.facts().flat_map(|facts| facts.instructions.own);
        let own: Vec<RelPath> = names.map(|name| RelPath::from_trusted(name)).collect();
        let typed = session.world.env.shorten(file.as_ref());
        let is_meant = |path: &&RelPath| [path.to_string(), home.show(path)].contains(&typed);
        return own.iter().find(is_meant).cloned().ok_or_else(|| {
            let valid = words::list(own.iter().map(|path| home.show(path)));
            Error::usage(format!("with --global, --source takes one of {valid}"))
        });
    }
    let path = RelPath::parse(file).or_else(|| {
        let real = crate::disk::real_path(&session.path(file.as_ref())).ok()?;
        RelPath::below(&place.root, &real)
    });
    let is_valid = |path: &RelPath| {
        let extension = path.extension().unwrap_or_default();
        extension.eq_ignore_ascii_case("md") && crate::document::blocks::can_name(path.as_str())
    };
    let rule = "--source takes a Markdown file inside the project, such as AGENTS.md";
    path.filter(is_valid)
        .ok_or_else(|| Error::usage(format!("{rule}, not \"{file}\"")))
}
