//! Runs each command as one pass over one draft. A pass opens the ledger, makes the one-off edits, lets the engine
//! carry edits back and produce the outputs, runs the safety checks, and stores the records.

mod checkout;
pub mod fetch;
mod local;
mod outputs;
mod review;
mod run_bits;
pub use local::is_local_in_another_worktree;

#[cfg(test)]
mod tests;

use crate::catalog;
use crate::disk::Order;
use crate::edit::entries::EntryEdit;
use crate::edit::{apart, conflicts, import, minimal, repair, seed};
use crate::inspect::{self, lint, wire};
use crate::ledger::record::{self, RecordKey, Recorded};
use crate::ledger::{Branches, LOCK_PATH, Ledger, Lock, Record, recovery};
use crate::model::{Audience, Code, Config, Finding, Plan, Privacy, RelPath, Root, SYNC, digest};
use crate::plan::{Engine, Mode, Preference};
use crate::produce::Rewrite;
use crate::produce::instructions::{ImportCache, Layout, Mirrors};
use crate::produce::pinned::Deliveries;
use crate::project::{Inputs, Project, World};
use crate::safety;
use crate::safety::powers::Withheld;
use crate::text::normalized_text;
use outputs::{add_source_hosts, move_source, produce};
use review::{examine, examine_configs, mend_configs, review_powers};
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Init,
    Sync,
    /// `Sync` for a watcher, which never writes a file that a person may have open.
    Watch,
    /// Like `Sync`, but every change that it would make is reported as a finding.
    Check,
    Repair,
    Update,
    Uninstall,
}

#[derive(Clone)]
pub struct Request {
    pub goal: Goal,
    /// The config that the project should have after the run.
    pub config: Config,
    /// Where to move the source of truth.
    pub move_source: Option<RelPath>,
    /// Whether this is `init --minimal`, whose move of the source `uninstall` reverses.
    pub is_minimal: bool,
    /// The tool whose set-up is imported.
    pub import: Option<import::Tool>,
    /// The entry to make, rename or remove.
    pub edit: Option<EntryEdit>,
    pub answer: Option<Preference>,
    /// The packs that were fetched for this run.
    pub packs: Arc<Deliveries>,
}

impl Request {
    pub fn new(goal: Goal, project: &Project) -> Self {
        Self {
            goal,
            config: project.config.clone(),
            move_source: None,
            is_minimal: false,
            import: None,
            edit: None,
            answer: None,
            packs: Arc::default(),
        }
    }

    fn lints(&self) -> bool {
        matches!(self.goal, Goal::Init | Goal::Check)
    }

    fn engine<'a>(&self, project: &'a Project<'a>) -> Engine<'a> {
        let mut inputs = Inputs::new(project, &self.config, Ledger::default());
        if self.goal == Goal::Uninstall {
            inputs.chosen.clear();
            inputs.wants_core = false;
        }
        let mode = match self.goal {
            Goal::Check => Mode::Check,
            Goal::Watch => Mode::Watch,
            Goal::Repair => Mode::Restore,
            _ => Mode::Write,
        };
        Engine::new(inputs, mode, self.answer.clone())
    }
}

/// Makes the plan for a request. Commands that usually have nothing to do plan without git first, and guess which files
/// are ignored or left out. If that plan changes anything or fails, git must confirm the guesses.
pub fn make(project: &Project, request: &Request) -> Plan {
    let git = &project.tree.git;
    if matches!(request.goal, Goal::Check | Goal::Sync | Goal::Watch) {
        git.defer();
    }
    let mut plan = draft(project, request, run);
    let is_idle =
        plan.is_empty() && plan.record.is_empty() && !plan.findings.iter().any(Finding::is_error);
    // The guesses do not cover `core.excludesFile`. If it hides an imported file, that text must be removed from the
    // mirrors, even though no file has changed.
    let is_in_doubt = !is_idle || plan.has_imports && git.may_configure("excludesfile");
    if is_in_doubt
        && git.is_deferred()
        && (!git.confirm() || misses_receipts(project, &plan) || follows_a_merge_of_packs(project))
    {
        plan = draft(project, request, run);
    }
    finish(project, request, plan)
}

fn follows_a_merge_of_packs(project: &Project) -> bool {
    let checkout = project.checkout(&project.config);
    let find = |lock: &Lock| Branches::of_past_merge(checkout, &lock.ledger.pins);
    project.lock.as_ref().and_then(find).is_some()
}

/// Whether a plan that was made without git history took a copy for a file of the user's, because a merge commit
/// dropped its receipt. Such a file is either shared as a new source, which changes the lock, or is reported.
fn misses_receipts(project: &Project, plan: &Plan) -> bool {
    let changes_the_lock = plan
        .project
        .iter()
        .any(|change| change.path.as_str() == LOCK_PATH);
    let Some(lock) = project
        .lock
        .as_ref()
        .filter(|_| changes_the_lock || !plan.findings.is_empty())
    else {
        return false;
    };
    recovery::after_merges(&mut lock.ledger.clone(), project.checkout(&project.config))
}

/// Plans `repair` where agentlay is not set up. It repairs the user's personal host configs, and the folder's own if
/// `mends_folder` is set.
pub fn repair_without_project(project: &Project, mends_folder: bool) -> Plan {
    let request = Request::new(Goal::Repair, project);
    let mut plan = Plan::default();
    if mends_folder {
        plan = draft(project, &request, |engine, request| {
            mend_configs(engine, request).map(|()| examine_configs(engine, request))
        });
    }
    finish(project, &request, plan)
}

/// Plans `new`, which writes the files of a work item. `--local` hides them like any other files.
pub fn new_work_item(project: &Project, files: &[(RelPath, String)]) -> Plan {
    let request = Request::new(Goal::Sync, project);
    let plan = draft(project, &request, |engine, _| {
        let mut hidden = None;
        if project.config.local {
            engine.open_ledger()?;
            hidden = local::give_way(engine)?;
        }
        for (path, text) in files {
            let written = engine.write(Rewrite::new(path, text, Order::Derived, "template"));
            engine.plan.findings.extend(written.err());
        }
        hidden.map_or(Ok(()), |hidden| hidden.update(engine))
    });
    finish(project, &request, plan)
}

/// Returns a refusal if the variables name other host folders than those of the personal set-up, since `undo` would
/// then take back a run that the user does not mean.
pub fn refusal_of_undo(world: &World, root: &Path) -> Option<Plan> {
    world.account.as_ref()?;
    let project = Project::open(world, root).ok()?;
    let mut plan = Plan::default();
    plan.refuse(safety::accounts::confirm_account(&Inputs::stored(&project), false).err()?);
    Some(plan)
}

/// Records the files in which `undo` has replaced a committed or staged version. Git still has the run's result, so it
/// no longer shows which side was edited.
pub fn after_undo(project: &Project, undone: &Plan) -> Plan {
    let git = &project.tree.git;
    let mut changes = record::Changes::default();
    for change in &undone.project {
        if let (Some(before), Some(after)) = (&change.before, &change.after)
            && before.bytes != after.bytes
            && git.head().into_iter().chain([""]).any(|revision| {
                let held = git.read_at(revision, &change.path);
                held.is_some_and(|bytes| normalized_text(&bytes) == normalized_text(&before.bytes))
            })
        {
            let details = record::Details {
                head: git.head().map(str::to_owned),
                ..Default::default()
            };
            let entry = Recorded::of(digest(&after.bytes).into_bytes().into(), details);
            changes
                .texts
                .insert(RecordKey::Undone(change.path.clone()), Some(entry));
        }
    }
    let lock = project.lock.as_ref().filter(|_| !changes.texts.is_empty());
    let record = lock.and_then(|lock| {
        Record::load(project.checkout(&project.config), &project.state, lock).ok()
    });
    Plan {
        record: record
            .map(|record| record.files_after(changes))
            .unwrap_or_default(),
        ..Plan::default()
    }
}

/// Records the stamps of the sources that a run has just written. A stamp exists only once the file does, and it is
/// what tells a source that was moved onto its copy from a deleted one.
pub fn after_writing(project: &Project, written: &Plan) -> Option<Plan> {
    let checkout = project.checkout(&project.config);
    let record = Record::load(checkout, &project.state, project.lock.as_ref()?).ok()?;
    let mut changes = record::Changes::default();
    for (copy, source) in &written.unstamped {
        if let Some(mut entry) = record.last_write(copy) {
            entry.details.source_stamp = project.tree.stamp(source);
            changes
                .texts
                .insert(RecordKey::Output(copy.clone()), Some(entry));
        }
    }
    Some(Plan {
        record: record.files_after(changes),
        ..Plan::default()
    })
}

/// Runs the stages until their result stands. A host's powers can be checked only on the finished draft. If an output
/// turns out to have too many, it joins `withheld`, and the draft is made again. The same goes for a draft that would
/// bring a deleted source back.
fn settled<'a>(
    project: &'a Project<'a>,
    request: &Request,
    stages: &impl Fn(&mut Engine, &Request) -> Result<(), Finding>,
    withheld: &mut Withheld,
) -> Engine<'a> {
    let mut survivors = None;
    loop {
        // Moving in changes the ignore rules, and each draft must plan those changes itself.
        if request.import.is_some() {
            project.tree.forget_assumptions();
        }
        let mut engine = request.engine(project);
        engine.withheld = withheld.clone();
        engine.survivors = survivors.clone().unwrap_or_default();
        if let Err(refusal) = stages(&mut engine, request) {
            engine.plan.refuse(refusal);
        }
        let has_survivors = survivors.is_none()
            && !survivors
                .insert(engine.find_survivors())
                .receipts
                .is_empty();
        if !withheld.take_in(std::mem::take(&mut engine.withheld)) && !has_survivors {
            return engine;
        }
    }
}

fn draft(
    project: &Project,
    request: &Request,
    stages: impl Fn(&mut Engine, &Request) -> Result<(), Finding>,
) -> Plan {
    let mut withheld = Withheld::default();
    // A watcher drafts no server, so only a check can tell a server that is withheld from one that is missing.
    if request.goal == Goal::Watch {
        let check = Request {
            goal: Goal::Check,
            ..request.clone()
        };
        settled(project, &check, &stages, &mut withheld);
    }
    let engine = settled(project, request, &stages, &mut withheld);
    let mut plan = engine.plan;
    plan.is_refused |= plan.findings.iter().any(|finding| finding.code.refuses());
    if plan.is_refused {
        plan.alerts.clear();
        let notes = engine.record_changes.only_notes();
        if !notes.texts.is_empty() && project.exists && request.goal != Goal::Check {
            plan.record = engine.record.files_after(notes);
        }
    } else if request.goal != Goal::Check {
        plan.record = engine.record.files_after(engine.record_changes);
        match (&project.world.account, request.goal) {
            (None, _) => {}
            (Some(account), Goal::Uninstall) => plan
                .record
                .extend([account.forgotten(), account.host_texts.forgotten()]),
            (Some(account), goal) => {
                plan.record.extend(account.remembered());
                // The earlier host files are needed until a run has cleared every place that they named.
                if goal != Goal::Watch && !plan.findings.iter().any(Finding::is_error) {
                    plan.record.extend(account.host_texts.remembered());
                }
            }
        }
    }
    if engine.answered == 0 && request.answer.as_ref().is_some_and(Preference::is_partial) {
        plan.alerts.push(
            "`--prefer` had no effect: there is no question about those paths that it can settle."
                .into(),
        );
    }
    plan.project = engine.inputs.draft.into_changes();
    for change in &mut plan.project {
        if matches!(project.tree.audience(&change.path), Audience::Filtered(_))
            && !matches!(change.privacy, Privacy::Restored { .. })
        {
            change.privacy = Privacy::Personal;
        }
    }
    plan
}

fn run(engine: &mut Engine, request: &Request) -> Result<(), Finding> {
    safety::accounts::confirm_account(&engine.inputs, request.goal == Goal::Init)?;
    engine.open_ledger()?;
    checkout::refuse_if_partial(&engine.inputs)?;
    let hidden = local::give_way(engine)?;
    if let Some(tool) = request.import {
        import::run(
            engine,
            tool,
            request.answer.as_ref().map(|answer| answer.side),
        )?;
    }
    apart::move_pack_skills(engine)?;
    apart::restore_untracked_edits(engine, &request.packs)?;
    apart::move_pack_entries(engine, &request.packs)?;
    conflicts::follow_renames(engine);
    conflicts::join_branches(engine)?;
    let blends = crate::edit::blends::settle(engine)?;
    mend_configs(engine, request)?;
    add_source_hosts(engine, &request.packs);
    let layout = Layout::of(&engine.inputs);
    let folders = checkout::instruction_folders(engine, &layout)?;
    let mirrors = Mirrors {
        layout: &layout,
        folders: &folders,
        restores_imports: false,
        imports: &ImportCache::default(),
    };
    if !blends.is_empty() {
        outputs::carry_first(engine, request, &mirrors)?;
        for blend in blends {
            blend.replace(engine)?;
        }
    }
    let moved = match request.goal {
        Goal::Uninstall => minimal::unchanged_since_move(engine),
        _ => Vec::new(),
    };
    if request.goal == Goal::Init && engine.inputs.root == Root::Project {
        seed::plant(engine, &layout, request.move_source.as_ref())?;
    }
    if let Some(target) = &request.move_source {
        move_source(engine, &mirrors, target)?;
    }
    if let Some(edit) = &request.edit {
        outputs::edit_entry(engine, request, &mirrors, edit)?;
    }
    // A new entry can make its host a source.
    let new_layout = request.edit.as_ref().map(|_| Layout::of(&engine.inputs));
    let read = produce(
        engine,
        request,
        &Mirrors {
            layout: new_layout.as_ref().unwrap_or(&layout),
            ..mirrors
        },
    )?;
    let carried = &engine.carried_edits[engine.confirmed_edits..];
    safety::carried::confirm(carried, &engine.inputs.draft)?;
    safety::secrets::confirm(
        &engine.inputs,
        request.import.map(import::Tool::folder),
        request.edit.as_ref().and_then(EntryEdit::typed_into),
        request.move_source.is_some(),
    )?;
    safety::accounts::confirm_writes(&engine.inputs)?;
    safety::renames::confirm(&engine.inputs)?;
    if request.goal != Goal::Uninstall {
        review_powers(engine);
    }
    hold_open_questions(engine, request);
    examine_configs(engine, request);
    if request.goal == Goal::Uninstall {
        minimal::move_back(engine, moved)?;
        uninstall(engine, &layout)?;
    } else {
        examine(engine, request, &folders, &read)?;
        engine.write_records()?;
    }
    if request.is_minimal && !engine.inputs.project.exists {
        minimal::remember_move(engine, &layout);
    }
    hidden.map_or(Ok(()), |hidden| hidden.update(engine))
}

/// A run with open questions writes nothing, unless `--prefer` was given with paths and has settled a
/// question about them.
fn hold_open_questions(engine: &mut Engine, request: &Request) {
    let is_partial = request.answer.as_ref().is_some_and(Preference::is_partial);
    if engine.open_questions > 0 && !(is_partial && engine.answered > 0) {
        engine.plan.is_refused = true;
    }
}

fn uninstall(engine: &mut Engine, layout: &Layout) -> Result<(), Finding> {
    let entries = engine.entries();
    let faults = catalog::faults(&engine.inputs, &entries);
    engine
        .plan
        .findings
        .extend(faults.filter(Finding::is_error));
    let unlimited = safety::powers::skills_left_unlimited(&engine.inputs, &entries);
    engine.plan.findings.extend(unlimited);
    // Any error stops `uninstall`. Once the lock is gone, nothing would show that an unreadable output was agentlay's.
    engine.plan.is_refused |= engine.plan.findings.iter().any(Finding::is_error);
    let excluded = inspect::excluded_mirrors(&engine.inputs, layout);
    engine.plan.findings.extend(excluded);
    if engine.inputs.root == Root::Project {
        let hooks = wire::installed_hooks(engine.inputs.project);
        engine.plan.findings.extend(hooks);
    }
    seed::withdraw(engine, layout)?;
    engine.remove_records()
}

fn finish(project: &Project, request: &Request, mut plan: Plan) -> Plan {
    if request.goal == Goal::Check {
        checkout::excuse_ignored_files(project, &mut plan);
    }
    if let Some(failure) = checkout::git_failure(project) {
        plan = Plan::default();
        plan.refuse(failure);
    }
    lint::drop_repeats(&mut plan.findings);
    crate::project::config::drop_ignored(&request.config, &mut plan.findings);
    if request.goal == Goal::Check && !plan.findings.iter().any(Finding::is_error) {
        for path in plan.project.iter().map(|change| &change.path) {
            plan.findings.push(Finding::new(
                Code::OutOfDate,
                path,
                format!("{path} is out of date"),
                SYNC,
            ));
        }
    }
    if plan.is_refused {
        plan = Plan {
            findings: plan.findings,
            alerts: plan.alerts,
            record: plan.record,
            is_refused: true,
            ..Plan::default()
        };
    }
    let world = project.world;
    match request.goal {
        // At home, the personal configs are part of the project, so they have already been repaired.
        _ if world.home.is_some() => {}
        Goal::Repair => repair::mend_personal(world, world.hosts.iter().copied(), &mut plan),
        Goal::Init => {
            let chosen = project.hosts_of(&request.config).into_iter();
            let mended = chosen.filter(|host| host.facts().configs.mended_by_init);
            repair::mend_personal(world, mended, &mut plan);
        }
        _ => {}
    }
    plan.tidy();
    plan
}
