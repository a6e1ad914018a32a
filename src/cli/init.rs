//! `init`.

use super::args::Init;
use super::session::{Exit, Session};
use super::{terminal, wizard, write};
use crate::disk::Place;
use crate::model::{Config, Error, Plan, RelPath, words};
use crate::plan::{self, Goal, Project, Request};
use crate::report::json::Detail;
use crate::report::{Screen, Tone};

pub fn run(session: &Session, arguments: &Init) -> Result<Exit, Error> {
    let tools = arguments.tools.as_deref().map(|names| choose_tools(session, names)).transpose()?;
    let place = arguments.path.as_ref().map_or_else(|| session.place(), |path| Place::exactly(&session.path(path)))?;
    if arguments.path.is_none()
        && !place.has_project
        && (place.is_home(&session.world.env) || place.root.parent().is_none())
    {
        return Err(Error::usage(
            "this is your home or the root folder, not a project; run `agentlay init .` if you mean it",
        ));
    }
    let move_source = arguments.source.as_deref().map(|file| source_path(session, &place, file)).transpose()?;
    let request = |project: &Project| {
        let phases = arguments.phases || project.config.phases && !arguments.no_phases;
        let config = Config {
            tools: tools.clone().unwrap_or_else(|| project.config.tools.clone()),
            phases,
            ..project.config.clone()
        };
        Request {
            goal: Goal::Init,
            config,
            move_source: move_source.clone(),
            prefer: arguments.settling.prefer.map(Into::into),
        }
    };
    if terminal::may_prompt(session) {
        // The lock is not held while a person thinks; applying confirms that nothing changed meanwhile.
        write::locked(session, &place.root, |_| Ok(()))?;
        let project = Project::open(session.world, &place.root)?;
        return wizard::run(session, &project, request(&project), arguments);
    }
    write::locked(session, &place.root, |writer| {
        let project = Project::open(session.world, &place.root)?;
        let request = request(&project);
        let detection = project.detect_host(None);
        let plan = make_plan(&project, &request);
        write::apply(session, writer, &project, &plan)?;
        let steps =
            if plan.is_empty() { Screen::default() } else { next_steps(&project, &request.config, detection.host) };
        Ok(write::conclude(
            session,
            &plan,
            Detail::Init { tools: request.config.tools, detection: (&detection).into() },
            steps,
        ))
    })
}

/// In the registry's order, so that the stored choice does not depend on how it was typed.
fn choose_tools(session: &Session, names: &[String]) -> Result<Vec<String>, Error> {
    let names: Vec<String> =
        names.iter().map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()).collect();
    let ids = session.world.host_ids();
    if let Some(unknown) = names.iter().find(|name| !ids.contains(&name.as_str()) && *name != "all" && *name != "none")
    {
        let hint = words::suggestion(unknown, ids.iter().copied());
        return Err(Error::usage(format!("unknown tool \"{unknown}\"{hint} (valid: {}, all, none)", ids.join(", "))));
    }
    let has = |word: &str| names.iter().any(|name| name == word);
    if names.is_empty() || has("none") && names.len() > 1 {
        return Err(Error::usage("--tools takes a list of hosts, `all`, or `none` alone"));
    }
    let facts = session.world.hosts.iter().map(|host| host.facts());
    Ok(facts
        .filter(|facts| has(facts.id) || has("all") && facts.is_main_profile())
        .map(|facts| facts.id.to_owned())
        .collect())
}

fn source_path(session: &Session, place: &Place, file: &str) -> Result<RelPath, Error> {
    let path = RelPath::parse(file)
        .or_else(|| RelPath::below(&place.root, &crate::disk::real_path(&session.path(file.as_ref())).ok()?));
    let is_markdown = |path: &RelPath| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
    path.filter(|path| is_markdown(path) && crate::patch::blocks::can_name(path.as_str())).ok_or_else(|| {
        Error::usage(format!("--source takes a Markdown file inside the project, such as AGENTS.md, not \"{file}\""))
    })
}

pub fn make_plan(project: &Project, request: &Request) -> Plan {
    let mut plan = plan::make(project, request);
    let is_new = |id: &str| !project.config.tools.iter().any(|stored| stored == id);
    for facts in project
        .hosts_of(&request.config)
        .iter()
        .map(|host| host.facts())
        .filter(|facts| is_new(facts.id) && !facts.has_files())
    {
        let evidence = if facts.tested_with.is_some() { "" } else { " (from docs)" };
        plan.news.push(format!("{} needs no files of its own: the neutral core serves it{evidence}.", facts.name));
    }
    plan
}

pub fn next_steps(project: &Project, config: &Config, detected: Option<&dyn crate::hosts::Host>) -> Screen {
    let is_new = |id: &str| !project.config.tools.iter().any(|stored| stored == id);
    let mut steps = vec!["Review the changes and commit them. `agentlay undo` takes them back.".to_owned()];
    steps.extend(
        project
            .hosts_of(config)
            .iter()
            .filter(|host| is_new(host.facts().id))
            .filter_map(|host| host.facts().first_step)
            .map(str::to_owned),
    );
    if let Some(facts) = detected
        .map(|host| host.facts())
        .filter(|facts| facts.has_files() && !config.tools.iter().any(|id| id == facts.id))
    {
        let tools = config.tools.iter().map(String::as_str).chain([facts.id]).collect::<Vec<_>>().join(",");
        steps.push(format!("{} was detected; `agentlay init --tools {tools}` adds its profile.", facts.name));
    }
    steps.push("`agentlay wire` prints the commands that make `agentlay check` run by itself.".into());
    let mut screen = Screen::default();
    screen.line(Tone::Strong, "Next steps:");
    steps.iter().for_each(|step| _ = screen.line(Tone::Plain, format!("  - {step}")));
    screen
}
