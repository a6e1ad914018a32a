//! Each command as a sequence of one-off edits, producers and checks over one draft.

mod checkout;
pub mod fetch;
mod guards;
mod local;
mod run_bits;

#[cfg(test)]
mod tests;

use crate::catalog::{self, Entry};
use crate::edit::{conflicts, import, relocate, repair, seed};
use crate::hosts::BASELINE_FILE;
use crate::inspect::{self, lint, wire};
use crate::model::{Code, Config, Finding, Owned, Plan, RelPath, Root, SYNC};
use crate::plan::{Engine, Mode, Outcome};
use crate::produce::Producer;
use crate::produce::entries::Translations;
use crate::produce::instructions::{Guide, Layout, Mirrors};
use crate::produce::packs::{Deliveries, PackFiles};
use crate::produce::payload::{PayloadFiles, Reach};
use crate::produce::servers::Servers;
use crate::produce::skills::Skills;
use crate::project::{Inputs, Project};
use crate::text::merge::Side;
use crate::text::{Encoding, encoding_of};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Init,
    Sync,
    /// `Sync` for a watcher, which never writes a file that a person may have open.
    Watch,
    /// `Sync`, with everything that it would change as a finding.
    Check,
    Repair,
    Update,
    Uninstall,
}

#[derive(Clone)]
pub struct Request {
    pub goal: Goal,
    /// The choices to end up with.
    pub config: Config,
    /// Where to move the source of truth.
    pub move_source: Option<RelPath>,
    /// The tool to move in from.
    pub import: Option<import::Tool>,
    pub prefer: Option<Side>,
    /// The packs that were fetched for this run.
    pub packs: Arc<Deliveries>,
}

impl Request {
    pub fn new(goal: Goal, project: &Project) -> Self {
        Self {
            goal,
            config: project.config.clone(),
            move_source: None,
            import: None,
            prefer: None,
            packs: Arc::default(),
        }
    }

    fn lints(&self) -> bool {
        matches!(self.goal, Goal::Init | Goal::Check)
    }

    fn engine<'a>(&self, project: &'a Project<'a>) -> Engine<'a> {
        let inputs = Inputs::new(project, &self.config);
        match self.goal {
            Goal::Check => Engine::new(inputs, Mode::Check, self.prefer),
            Goal::Watch => Engine::new(inputs, Mode::Watch, self.prefer),
            Goal::Uninstall => Engine::new(
                Inputs {
                    chosen: Vec::new(),
                    wants_core: false,
                    ..inputs
                },
                Mode::Write,
                self.prefer,
            ),
            _ => Engine::new(inputs, Mode::Write, self.prefer),
        }
    }
}

/// A run that usually has nothing to do first plans without git. Before it changes or fails anything, git must
/// confirm what was guessed about ignored and left-out files.
pub fn make(project: &Project, request: &Request) -> Plan {
    let git = &project.tree.git;
    if matches!(request.goal, Goal::Check | Goal::Sync | Goal::Watch) {
        git.defer();
    }
    let mut plan = draft(project, request, run);
    if (!plan.is_empty() || plan.findings.iter().any(Finding::is_error)) && !git.confirm() {
        plan = draft(project, request, run);
    }
    finish(project, request, plan)
}

/// `repair` where agentlay is not set up: the user's host config, and that of the folder if it is a project's.
pub fn repair_without_project(project: &Project, mends_folder: bool) -> Plan {
    let request = Request::new(Goal::Repair, project);
    finish(
        project,
        &request,
        if mends_folder {
            draft(project, &request, |engine, request| {
                mend_configs(engine, request).map(|()| examine_configs(engine, request))
            })
        } else {
            Plan::default()
        },
    )
}

fn draft(
    project: &Project,
    request: &Request,
    stages: fn(&mut Engine, &Request) -> Result<(), Finding>,
) -> Plan {
    let mut engine = request.engine(project);
    // A refusal that leaves a stage with nothing to go on ends the planning; the others are collected.
    if let Err(refusal) = stages(&mut engine, request) {
        engine.report(refusal);
    }
    Plan {
        project: engine.inputs.draft.into_changes(),
        ..engine.plan
    }
}

fn run(engine: &mut Engine, request: &Request) -> Result<(), Finding> {
    checkout::refuse_if_partial(&engine.inputs)?;
    engine.recall_lock();
    let hidden = local::give_way(engine)?;
    if let Some(tool) = request.import {
        import::run(engine, tool)?;
    }
    conflicts::join_servers(engine)?;
    guards::join_branches(engine)?;
    mend_configs(engine, request)?;
    let earlier_findings = engine.plan.findings.len();
    sync_outputs(engine, request)?;
    sync_packs(engine, request, earlier_findings)?;
    if request.goal == Goal::Uninstall {
        let hooks = (engine.inputs.root == Root::Project)
            .then(|| wire::installed_hooks(engine.inputs.project));
        engine.plan.findings.extend(hooks.into_iter().flatten());
        engine.remove_records()?;
    } else {
        let unstaged = run_bits::not_in_the_index(&engine.inputs);
        engine.plan.findings.extend(unstaged);
        engine.write_records()?;
    }
    engine.remember_lock();
    hidden.map_or(Ok(()), |hidden| hidden.update(engine))
}

fn sync_outputs(engine: &mut Engine, request: &Request) -> Result<(), Finding> {
    let payload = sync_catalog(engine, request.goal)?;
    examine_configs(engine, request);
    sync_instructions(engine, request, &payload)?;
    // An edit in a mirror can reach a rule or an imported skill, whose copies were made before that.
    let mut sources = engine.inputs.lock.files.values().filter_map(Owned::source);
    if !engine.plan.is_refused() && sources.any(|source| engine.carried_to.contains(source)) {
        let entries = catalog::project_entries(&engine.inputs);
        let producers: [&dyn Producer; 2] = [&Skills, &Translations { entries: &entries }];
        for producer in producers {
            let findings = engine.settle(producer)?.findings.into_iter();
            let refusals = findings.filter(|finding| finding.code.refuses());
            engine.plan.findings.extend(refusals);
        }
    }
    Ok(())
}

/// Edits in copies have reached the packs' files by now. If those then move, what is made from them follows, and the
/// findings after the first `kept` are out of date.
fn sync_packs(engine: &mut Engine, request: &Request, kept: usize) -> Result<(), Finding> {
    if engine.plan.is_refused()
        || engine.inputs.config.packs.is_empty() && engine.inputs.lock.packs.is_empty()
    {
        return Ok(());
    }
    let files = PackFiles::new(&engine.inputs, &request.packs, request.goal == Goal::Repair)?;
    let outcome = engine.settle(&files)?;
    // An entry stays in the dialect in which it was written, so that host's files must be sources.
    let dialects = request
        .packs
        .values()
        .flat_map(|delivery| &delivery.chosen)
        .filter_map(|(entry, _)| entry.host);
    for id in dialects.map(|host| host.facts().id.to_owned()) {
        let from = &mut engine.inputs.config.from;
        from.extend((!from.contains(&id)).then_some(id));
    }
    files.pin(&mut engine.inputs);
    if (outcome.has_written || engine.inputs.config.from != request.config.from)
        && request.goal != Goal::Uninstall
    {
        let stale = engine.plan.findings.split_off(kept);
        engine.plan.findings.extend(
            stale
                .into_iter()
                .filter(|finding| finding.is_error() || finding.code == Code::Kept),
        );
        sync_outputs(engine, request)?;
    }
    engine.conclude(outcome);
    engine.plan.messages.extend(files.messages);
    engine.plan.alerts.extend(files.alerts);
    Ok(())
}

fn mend_configs(engine: &mut Engine, request: &Request) -> Result<(), Finding> {
    let is_repair = request.goal == Goal::Repair;
    for host in engine.inputs.project.world.hosts.iter().copied() {
        if is_repair
            || request.goal == Goal::Init
                && host.facts().configs.mended_by_init
                && engine.inputs.is_chosen(host)
        {
            repair::mend_project(engine, host)?;
        }
    }
    if is_repair {
        repair::mend_skills(engine)
    } else {
        Ok(())
    }
}

/// Reports on the hosts' config files as the draft has them, with its repairs and servers.
fn examine_configs(engine: &mut Engine, request: &Request) {
    for host in engine.inputs.project.world.hosts.iter().copied() {
        if request.goal == Goal::Repair || request.lints() && engine.inputs.is_chosen(host) {
            repair::examine_project(engine, host);
        }
    }
}

fn sync_catalog(engine: &mut Engine, goal: Goal) -> Result<PayloadFiles, Finding> {
    let entries = catalog::project_entries(&engine.inputs);
    if engine.inputs.wants_core {
        engine
            .plan
            .findings
            .extend(entries.iter().filter_map(Entry::problem));
    }
    if matches!(goal, Goal::Init | Goal::Check) {
        engine
            .plan
            .findings
            .extend(lint::not_shared(&engine.inputs, &entries));
    }
    let reach = match goal {
        Goal::Init => Reach::NewProfiles,
        Goal::Repair => Reach::Restore,
        Goal::Update => Reach::ThisRelease,
        _ => Reach::Installed,
    };
    let payload = PayloadFiles::new(&engine.inputs, &entries, reach)?;
    if payload.is_current {
        engine.inputs.lock.release = Some(engine.inputs.project.world.payload.release().clone());
    }
    engine.run(&payload)?;
    engine.run(&Skills)?;
    engine.run(&Translations { entries: &entries })?;
    guards::retract(engine, &entries)?;
    engine.run(&Servers::new(
        &engine.inputs,
        &entries,
        reach == Reach::Restore,
    ))?;
    guards::write(engine, &entries)?;
    Ok(payload)
}

fn sync_instructions(
    engine: &mut Engine,
    request: &Request,
    payload: &PayloadFiles,
) -> Result<(), Finding> {
    let layout = Layout::of(&engine.inputs);
    let folders = checkout::instruction_folders(engine, &layout)?;
    let mirrors = Mirrors {
        layout: &layout,
        folders: &folders,
        restores_imports: false,
    };
    let guide = |inputs: &Inputs| {
        Guide::new(
            inputs,
            &layout,
            &folders,
            &payload.skills,
            payload.is_current,
        )
    };
    if request.goal == Goal::Uninstall {
        engine.run(&guide(&engine.inputs)?)?;
        engine.run(&mirrors)?;
        engine
            .plan
            .findings
            .extend(inspect::excluded_mirrors(&engine.inputs, &layout));
        return seed::withdraw(engine, &layout);
    }
    if request.goal == Goal::Init && engine.inputs.root == Root::Project {
        seed::plant(engine, &layout, request.move_source.as_ref())?;
    }
    let mut outcome = match &request.move_source {
        Some(target) => move_source(engine, &mirrors, target)?,
        None => engine.settle(&mirrors)?,
    };
    let mut read = std::mem::take(&mut outcome.read);
    read.sort_unstable();
    read.dedup();
    engine.conclude(outcome);
    mend_encodings(engine, request.goal, &read)?;
    if !engine.plan.is_refused() {
        let outcome = engine.settle(&guide(&engine.inputs)?)?;
        if outcome.moved_text {
            engine.settle(&Mirrors {
                folders: &[RelPath::ROOT],
                ..mirrors
            })?;
        }
        engine.conclude(outcome);
        engine.inputs.lock.guide.take_if(|_| !request.config.guide);
    }
    if request.lints() {
        engine.plan.findings.extend(
            [
                lint::texts(&engine.inputs, &read),
                lint::hosts(&engine.inputs, &folders),
                lint::fallback(&engine.inputs, &folders),
            ]
            .concat(),
        );
    }
    Ok(())
}

/// Edits go back to the old source first, under the layout in which they were made.
fn move_source(
    engine: &mut Engine,
    mirrors: &Mirrors,
    target: &RelPath,
) -> Result<Outcome, Finding> {
    let wanted = std::mem::replace(
        &mut engine.inputs.config.layout,
        engine.inputs.project.config.layout,
    );
    let before = Mirrors {
        layout: &Layout::of(&engine.inputs),
        ..*mirrors
    };
    let outcome = engine.settle(&before)?;
    if outcome
        .findings
        .iter()
        .any(|finding| finding.code.refuses())
    {
        return Ok(outcome);
    }
    if target.name() != BASELINE_FILE {
        engine.settle(&Mirrors {
            restores_imports: true,
            ..before
        })?;
    }
    engine.inputs.config.layout = wanted;
    relocate::move_source(engine, mirrors.layout, mirrors.folders, target)?;
    relocate::remove_stubs(engine, mirrors.layout, mirrors.folders)?;
    Ok(Outcome {
        messages: Vec::new(),
        ..engine.settle(mirrors)?
    })
}

fn mend_encodings(engine: &mut Engine, goal: Goal, read: &[RelPath]) -> Result<(), Finding> {
    let is_utf16 = |path: &&RelPath| {
        engine
            .inputs
            .draft
            .get(path)
            .is_some_and(|content| encoding_of(&content.bytes) != Encoding::Utf8)
    };
    let paths: Vec<RelPath> = read.iter().filter(is_utf16).cloned().collect();
    if goal == Goal::Repair {
        return repair::save_as_utf8(engine, &paths, "converted to UTF-8");
    }
    let warning = |path| {
        Finding::new(
            Code::EncodingUnreadable,
            path,
            format!("{path} is UTF-16, which hosts cannot read"),
            "agentlay repair",
        )
    };
    engine.plan.findings.extend(paths.iter().map(warning));
    Ok(())
}

fn finish(project: &Project, request: &Request, mut plan: Plan) -> Plan {
    if request.goal == Goal::Check {
        checkout::excuse_ignored_files(project, &mut plan);
    }
    if let Some(failure) = checkout::git_failure(project) {
        plan.findings = vec![failure];
    }
    plan.findings
        .retain(|finding| !request.config.ignore.contains(&finding.code));
    if request.goal == Goal::Check && !plan.findings.iter().any(Finding::is_error) {
        let stale = |path: &RelPath| {
            Finding::new(
                Code::OutOfDate,
                path,
                format!("{path} is out of date"),
                SYNC,
            )
        };
        plan.findings
            .extend(plan.project.iter().map(|change| stale(&change.path)));
    }
    if plan.is_refused() {
        plan = Plan {
            findings: plan.findings,
            ..Plan::default()
        };
    }
    let (world, chosen) = (project.world, project.hosts_of(&request.config).into_iter());
    match request.goal {
        // At home, those configs are among the project's own.
        _ if world.home.is_some() => {}
        Goal::Repair => repair::mend_personal(world, world.hosts.iter().copied(), &mut plan),
        Goal::Init => repair::mend_personal(
            world,
            chosen.filter(|host| host.facts().configs.mended_by_init),
            &mut plan,
        ),
        _ => {}
    }
    plan.tidy();
    plan
}
