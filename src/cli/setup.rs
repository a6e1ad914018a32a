//! What `init` plans and advises, with or without the wizard.

use crate::hosts::BASELINE_FILE;
use crate::model::{Arrangement, Config, Plan, RelPath, words};
use crate::pipeline::{self, Request};
use crate::project::Project;
use crate::project::payload::OWN_SKILL;
use crate::report::Step;

pub fn make_plan(project: &Project, request: &Request) -> Plan {
    let mut plan = pipeline::make(project, request);
    let shared = request
        .config
        .from
        .iter()
        .filter(|id| !project.config.from.contains(id))
        .filter_map(|id| project.world.host(id));
    let shared = words::list(shared.map(|host| host.facts().name));
    if !shared.is_empty() && !plan.is_refused {
        plan.messages.push(format!("The own files of {shared} are sources too: they stay where they are, and `from` in the config says so."));
    }
    let is_new = |id: &str| !project.config.tools.iter().any(|stored| stored == id);
    for facts in project
        .hosts_of(&request.config)
        .iter()
        .map(|host| host.facts())
        .filter(|facts| is_new(facts.id) && !facts.has_files())
    {
        let evidence = if facts.tested_with.is_some() {
            ""
        } else {
            " (from docs)"
        };
        plan.messages.push(format!(
            "{} needs no files of its own: the neutral core serves it{evidence}.",
            facts.name
        ));
    }
    plan
}

pub fn next_steps(
    project: &Project,
    config: &Config,
    detected: Option<&dyn crate::hosts::Host>,
) -> Vec<Step> {
    let is_new = |id: &str| !project.config.tools.iter().any(|stored| stored == id);
    if project.world.home.is_some() {
        let advice = config.tools.is_empty().then(|| Step::with_command("No host is chosen yet: `agentlay init --global --tools all` serves the five main ones."));
        return advice.into_iter().chain([Step::with_command("After an edit, run `agentlay sync --global`. `agentlay undo --global` takes any run back.")]).collect();
    }
    let mut steps = vec![Step::advice(if config.local {
        "There is nothing to commit: git shows none of this. `agentlay undo` takes it back."
    } else {
        "Review the changes and commit them. `agentlay undo` takes them back."
    })];
    steps.extend(
        project
            .hosts_of(config)
            .iter()
            .filter(|host| is_new(host.facts().id))
            .filter_map(|host| host.facts().first_step)
            .map(Step::advice),
    );
    if let Some(facts) = detected
        .map(|host| host.facts())
        .filter(|facts| facts.has_files() && !config.tools.iter().any(|id| id == facts.id))
    {
        let tools = config
            .tools
            .iter()
            .map(String::as_str)
            .chain([facts.id])
            .collect::<Vec<_>>()
            .join(",");
        steps.push(Step::with_command(format!(
            "{} was detected; `agentlay init --tools {tools}` adds its profile.",
            facts.name
        )));
    }
    steps.extend((!config.local).then(|| {
        Step::with_command(
            "`agentlay wire` prints the commands that make `agentlay check` run by itself.",
        )
    }));
    steps
}

/// The fewest files: `--minimal`.
pub fn minimal(mut request: Request) -> Request {
    let (config, own_skill) = (&mut request.config, format!("skill:{OWN_SKILL}"));
    (config.layout, config.phases, config.guide) = (Arrangement::Single, false, false);
    if !config.exclude.contains(&own_skill) {
        config.exclude.push(own_skill);
    }
    Request {
        move_source: Some(RelPath::from_trusted(BASELINE_FILE)),
        is_minimal: true,
        ..request
    }
}
