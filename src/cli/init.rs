//! `init`.

use super::args::Init;
use super::session::{Exit, Session};
use super::setup::{make_plan, next_steps};
use super::{terminal, wizard, write};
use crate::disk::Place;
use crate::model::{Config, Error, RelPath, words};
use crate::pipeline::{Goal, Request};
use crate::project::Project;
use crate::report::Screen;
use crate::report::json::Detail;

pub fn run(session: &Session, arguments: &Init) -> Result<Exit, Error> {
    let tools = arguments
        .tools
        .as_deref()
        .map(|names| choose_tools(session, names))
        .transpose()?;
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
    let move_source = arguments
        .source
        .as_deref()
        .map(|file| source_path(session, &place, file))
        .transpose()?;
    let request = |project: &Project| {
        let phases = arguments.phases || project.config.phases && !arguments.no_phases;
        let config = Config {
            tools: tools
                .clone()
                .unwrap_or_else(|| project.config.tools.clone()),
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
        let steps = if plan.is_empty() {
            Screen::default()
        } else {
            next_steps(&project, &request.config, detection.host)
        };
        Ok(write::conclude(
            session,
            &plan,
            Detail::Init {
                tools: request.config.tools,
                detection: (&detection).into(),
            },
            steps,
        ))
    })
}

/// In the registry's order, so that the stored choice does not depend on how it was typed.
fn choose_tools(session: &Session, names: &[String]) -> Result<Vec<String>, Error> {
    let names: Vec<String> = names
        .iter()
        .map(|name| name.trim().to_lowercase())
        .filter(|name| !name.is_empty())
        .collect();
    let ids = session.world.host_ids();
    if let Some(unknown) = names
        .iter()
        .find(|name| !ids.contains(&name.as_str()) && *name != "all" && *name != "none")
    {
        let hint = words::suggestion(unknown, ids.iter().copied());
        return Err(Error::usage(format!(
            "unknown tool \"{unknown}\"{hint} (valid: {}, all, none)",
            ids.join(", ")
        )));
    }
    let has = |word: &str| names.iter().any(|name| name == word);
    if names.is_empty() || has("none") && names.len() > 1 {
        return Err(Error::usage(
            "--tools takes a list of hosts, `all`, or `none` alone",
        ));
    }
    let facts = session.world.hosts.iter().map(|host| host.facts());
    Ok(facts
        .filter(|facts| has(facts.id) || has("all") && facts.is_main_profile())
        .map(|facts| facts.id.to_owned())
        .collect())
}

fn source_path(session: &Session, place: &Place, file: &str) -> Result<RelPath, Error> {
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
    path.filter(|path| is_markdown(path) && crate::patch::blocks::can_name(path.as_str())).ok_or_else(|| {
        Error::usage(format!("--source takes a Markdown file inside the project, such as AGENTS.md, not \"{file}\""))
    })
}
