//! The plan and the next steps of `init`, which are the same with or without the wizard.

use crate::hosts::{BASELINE_FILE, Facts, Host};
use crate::model::CONFIG_PATH;
use crate::model::Env;
use crate::model::{Arrangement, Config, Plan, RelPath, words};
use crate::pipeline::{self, Request};
use crate::project::Project;
use crate::project::account::FIRST;
use crate::project::payload::OWN_SKILL;
use crate::report::Step;

/// The hosts that `config` chooses, and that the stored config does not.
fn newly_chosen(project: &Project, config: &Config) -> Vec<&'static Facts> {
    let chosen = project.hosts_of(config).into_iter().map(Host::facts);
    let is_new = |facts: &&Facts| !project.config.tools.iter().any(|id| id == facts.id);
    chosen.filter(is_new).collect()
}

pub fn make_plan(project: &Project, request: &Request) -> Plan {
    let mut plan = pipeline::make(project, request);
    let from = request.config.from.iter();
    let shared = from
        .filter(|id| !project.config.from.contains(id))
        .filter_map(|id| project.world.host(id));
    let shared = words::list(shared.map(|host| host.facts().name));
    if !shared.is_empty() && !plan.is_refused {
        plan.messages.push(format!("The entries that you keep for {shared} are now shared with the other hosts, as `from` in the config records. Their files stay where they are."));
    }
    let chosen = newly_chosen(project, &request.config);
    let gets_nothing = |facts: &&&Facts| {
        !facts.has_files()
            && project.world.home.is_none()
            && !plan.project.iter().any(|change| {
                crate::catalog::place_of(&project.world.hosts, &change.path)
                    .is_some_and(|(host, ..)| host.facts().id == facts.id)
            })
    };
    for facts in Vec::from_iter(chosen.iter().filter(gets_nothing)) {
        let evidence = facts.tested_with.map_or(" (from docs)", |_| "");
        plan.messages.push(format!(
            "{} needs no files of its own: AGENTS.md and .agents/ are enough for it{evidence}.",
            facts.name
        ));
    }
    plan
}

pub fn has_a_first_account(env: &Env) -> bool {
    let config = env
        .config_folder()
        .map(|folder| folder.join(RelPath::from_trusted(CONFIG_PATH).name()));
    config.is_some_and(|file| !matches!(crate::disk::read_user_file(&file), Ok(None)))
}

pub fn next_steps(project: &Project, config: &Config, detected: Option<&dyn Host>) -> Vec<Step> {
    if let Some(home) = &project.world.home {
        let (flags, mut steps) = (&home.flags, Vec::new());
        if config.tools.is_empty() {
            steps.push(format!("No host is chosen yet: `agentlay init {flags} --tools all` sets up the five main ones."));
        }
        if !project.exists
            && project
                .world
                .account
                .as_ref()
                .is_some_and(|account| account.further_name.is_some())
            && has_a_first_account(&project.world.env)
        {
            steps.push(format!("Run `agentlay sync --global --account {FIRST}` now. It takes the copies of your other account's skills out of the folder that both accounts' hosts read, and warns if a skill's source is still there."));
        }
        steps.push(format!("After an edit, run `agentlay sync {flags}`. `agentlay undo {flags}` takes any run back."));
        return steps.into_iter().map(Step::with_command).collect();
    }
    let mut steps = vec![Step::advice(if config.local {
        "There is nothing to commit: git shows none of this. `agentlay undo` takes it back."
    } else {
        "Review the changes and commit them. `agentlay undo` takes them back."
    })];
    let chosen = newly_chosen(project, config);
    let first_steps = chosen.iter().filter_map(|facts| facts.first_step);
    steps.extend(first_steps.map(Step::advice));
    if let Some(facts) = detected.map(Host::facts)
        && facts.has_files()
        && !config.tools.iter().any(|id| id == facts.id)
    {
        let tools = [&config.tools[..], &[facts.id.into()]].concat().join(",");
        steps.push(Step::with_command(format!(
            "{} was detected; `agentlay init --tools {tools}` adds its profile.",
            facts.name
        )));
    }
    if !config.local {
        let wire = "`agentlay wire` prints the commands that make `agentlay check` run by itself.";
        steps.push(Step::with_command(wire));
    }
    steps
}

/// Applies `--minimal` to a request, so that it writes the fewest files.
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
