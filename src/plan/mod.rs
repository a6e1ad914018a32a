//! What should be there, against what is. Nothing here writes: every stage edits one `Draft`, and the result is a
//! `Plan`.

pub mod catalog;
pub mod explain;
mod instructions;
mod lint;
mod past;
mod payload;
mod project;
pub mod repair;
pub mod runtime;
mod seed;
pub mod undo;
pub mod wire;
pub mod work;

#[cfg(test)]
mod tests;

pub use instructions::Survey;
pub use payload::Payload;
pub use project::{Project, World};

use crate::disk::{Draft, Order, Patterns};
use crate::hosts::{BASELINE_SKILLS, Facts, Host};
use crate::model::{
    CONFIG_PATH, Change, Code, Config, Finding, Kind, LOCK_PATH, Lock, Note, Original, Plan, RelPath, digest, words,
};
use crate::patch::merge::Side;
use crate::patch::text::Text;
use crate::patch::{config, lock};
use past::Past;
use std::collections::BTreeSet;

/// The fix for whatever is only behind.
const SYNC: &str = "agentlay sync";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Init,
    Sync,
    /// `Sync` for a watcher, which never writes a file that a person may have open.
    Follow,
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
    pub prefer: Option<Side>,
}

impl Request {
    pub fn new(goal: Goal, project: &Project) -> Self {
        Self { goal, config: project.config.clone(), move_source: None, prefer: None }
    }
}

/// The state that the stages share.
struct Planner<'a> {
    project: &'a Project<'a>,
    goal: Goal,
    config: Config,
    prefer: Option<Side>,
    chosen: Vec<&'static dyn Host>,
    excluded: Patterns,
    draft: Draft<'a>,
    lock: Lock,
    past: Past<'a>,
    plan: Plan,
}

pub fn make(project: &Project, request: &Request) -> Plan {
    let mut planner = Planner::new(project, request);
    // A refusal that leaves a stage with nothing to go on ends the planning; the others are collected.
    if let Err(refusal) = planner.run(request.move_source.as_ref()) {
        planner.plan.findings.push(refusal);
    }
    planner.finish()
}

impl<'a> Planner<'a> {
    fn new(project: &'a Project<'a>, request: &Request) -> Self {
        let chosen = if request.goal == Goal::Uninstall { Vec::new() } else { project.hosts_of(&request.config) };
        Self {
            project,
            goal: request.goal,
            config: request.config.clone(),
            prefer: request.prefer,
            chosen,
            excluded: Patterns::parse(request.config.exclude.join("\n").as_bytes()),
            draft: Draft::new(&project.tree),
            lock: project.lock.clone(),
            past: Past::new(&project.tree, &project.state),
            plan: Plan::default(),
        }
    }

    fn run(&mut self, move_source: Option<&RelPath>) -> Result<(), Finding> {
        self.refuse_a_partial_checkout()?;
        catalog::resolve_conflicts(self)?;
        repair::mend_project(self)?;
        let entries = catalog::project_entries(self);
        let installed = payload::install(self, &entries)?;
        catalog::sync(self, &entries)?;
        let folders = instructions::sync(self, move_source, &installed)?;
        if self.lints() {
            lint::hosts(self, &folders);
        }
        if self.goal == Goal::Uninstall {
            self.plan.findings.extend(wire::installed_hooks(self.project));
        }
        self.write_records()
    }

    fn refuse_a_partial_checkout(&self) -> Result<(), Finding> {
        let (tree, world) = (&self.project.tree, self.project.world);
        if tree.git.left_out().is_empty() {
            return Ok(());
        }
        let catalogs = world.catalog_hosts().map(|host| host.facts());
        let folders_of = |facts: &'static Facts| {
            Kind::ALL
                .into_iter()
                .filter_map(|kind| facts.shelf(kind))
                .map(|shelf| shelf.folder)
                .chain(facts.skill_copies())
        };
        let sources: Vec<&str> = catalogs.flat_map(folders_of).chain([BASELINE_SKILLS]).collect();
        let is_needed = |path: &&RelPath| {
            let is_ours = self.lock.files.contains_key(*path) || self.lock.settings.contains_key(*path);
            (is_ours || sources.iter().any(|folder| path.inside(folder).is_some()))
                && tree.node(path).is_none()
                && !self.is_excluded(path)
        };
        let missing: Vec<&RelPath> = tree.git.left_out().iter().filter(is_needed).collect();
        let Some(first) = missing.first() else { return Ok(()) };
        let folders: BTreeSet<&str> = missing.iter().filter_map(|path| path.parts().next()).collect();
        let fix = format!("git sparse-checkout add {}", Vec::from_iter(folders).join(" "));
        Err(Finding { fix, ..Finding::not_checked_out(first) })
    }

    fn lints(&self) -> bool {
        matches!(self.goal, Goal::Init | Goal::Check)
    }

    fn is_chosen(&self, host: &dyn Host) -> bool {
        self.chosen.iter().any(|chosen| chosen.facts().id == host.facts().id)
    }

    fn is_excluded(&self, path: &RelPath) -> bool {
        self.excluded.covers(path, false)
    }

    fn excludes_entry(&self, kind: Kind, name: &str) -> bool {
        let verdict = |pattern: &str| self.excluded.verdict(pattern, true);
        !self.config.exclude.is_empty()
            && verdict(&format!("{}:{name}", kind.name())).or_else(|| verdict(name)) == Some(true)
    }

    fn report(&mut self, finding: Finding) {
        self.plan.findings.push(finding);
    }

    /// Something that `sync` mends, and that `check` therefore fails on.
    fn drift(&mut self, code: Code, path: &RelPath, message: String) {
        if self.goal == Goal::Check {
            self.report(Finding::new(code, path, message, SYNC));
        }
    }

    /// A merge conflict that `sync` resolves.
    fn conflict_to_sync(&mut self, path: &RelPath, line: usize) {
        if self.goal == Goal::Check {
            self.report(Finding { fix: SYNC.into(), ..Finding::merge_conflict(path, line) });
        }
    }

    fn keep(&mut self, path: &RelPath, reason: &str) {
        self.report(Finding::new(
            Code::Kept,
            path,
            format!("kept {path}: {reason}"),
            "it is yours now; delete it if you do not need it",
        ));
    }

    /// Whether an edit made in `copy` may be carried to its source. A watcher reports it instead.
    fn may_carry(&mut self, code: Code, copy: &RelPath, source: &RelPath) -> bool {
        let finding =
            Finding::new(code, copy, format!("{copy} was edited, and {source} does not have the edit yet"), SYNC);
        if matches!(self.goal, Goal::Follow | Goal::Check) {
            self.report(finding);
        }
        self.goal != Goal::Follow
    }

    /// Whether git left a missing file out of this clone, so that nobody deleted it. `key` is its name in the state.
    fn was_never_here(&self, path: &RelPath, key: &str) -> bool {
        self.project.tree.is_private(path) && self.past.written(key).is_none()
    }

    fn remember(&mut self, key: impl ToString, written: &str) {
        self.plan.notes.insert(key.to_string(), Note::Written(written.as_bytes().into()));
    }

    /// Keeps a file's bytes for `uninstall`, which gives them back if the file then still reads `replacement`.
    fn remember_original(&mut self, path: &RelPath, bytes: &[u8], replacement: &str) {
        let original = Original { bytes: bytes.into(), replaced_by: digest(replacement.as_bytes()) };
        self.plan.notes.insert(past::original_key(path), Note::Original(original));
    }

    fn text(&self, path: &RelPath) -> Result<Option<Text>, Finding> {
        let content = self.draft.read(path).map_err(|fault| fault.refuse(path))?;
        content
            .map(|content| Text::decode(&content.bytes))
            .transpose()
            .map_err(|problem| problem.in_file(Code::FileRefused, path))
    }

    fn write_records(&mut self) -> Result<(), Finding> {
        let (config_path, lock_path) = (RelPath::known(CONFIG_PATH), RelPath::known(LOCK_PATH));
        let stored = self.text(&config_path)?;
        if self.goal == Goal::Uninstall {
            if stored.is_some_and(|text| config::has_users_comments(&text.lf)) {
                self.keep(&config_path, "it has your comments");
            } else {
                self.draft.put(&config_path, None, Order::Record, "choices")?;
            }
            return self.draft.put(&lock_path, None, Order::Record, "record of agentlay's files").map(drop);
        }
        if stored.is_none() || self.config != self.project.config {
            let text = config::update(stored.as_ref().map(|text| text.lf.as_str()), &self.project.config, &self.config);
            let text = text.map_err(|problem| problem.in_file(Code::FileRefused, CONFIG_PATH))?;
            self.draft.write(&config_path, stored.unwrap_or_default().encode(&text), Order::Record, "your choices")?;
        }
        if let Some(line) = self.lock.conflict_line.take() {
            self.conflict_to_sync(&lock_path, line);
        }
        if self.lock != self.project.lock {
            let bytes = self.text(&lock_path)?.unwrap_or_default().encode(&lock::render(&self.lock));
            self.draft.write(&lock_path, bytes, Order::Record, "record of agentlay's files")?;
        }
        Ok(())
    }

    fn finish(self) -> Plan {
        let Self { mut plan, draft, goal, config, project, chosen, .. } = self;
        plan.project = draft.into_changes();
        if goal == Goal::Check {
            excuse_ignored_files(project, &mut plan);
        }
        plan.findings.retain(|finding| !config.ignore.contains(&finding.code));
        if goal == Goal::Check && !plan.findings.iter().any(Finding::is_error) {
            let stale = |path: &RelPath| Finding::new(Code::OutOfDate, path, format!("{path} is out of date"), SYNC);
            plan.findings.extend(plan.project.iter().map(|change| stale(&change.path)));
        }
        if plan.is_refused() {
            (plan.project, plan.news) = Default::default();
        }
        match goal {
            Goal::Repair => repair::mend_personal(project.world, project.world.hosts.iter().copied(), &mut plan),
            Goal::Init => repair::mend_personal(
                project.world,
                chosen.into_iter().filter(|host| host.facts().configs.mended_by_init),
                &mut plan,
            ),
            _ => {}
        }
        plan.tidy();
        plan
    }
}

/// No clone has a git-ignored file and no commit can add it, so its absence must not fail `check`.
fn excuse_ignored_files(project: &Project, plan: &mut Plan) {
    let is_excused = |change: &mut Change| change.before.is_none() && project.tree.is_private(&change.path);
    let absent: BTreeSet<String> =
        plan.project.extract_if(.., is_excused).map(|change| change.path.to_string()).collect();
    let Some(first) = absent.first() else { return };
    plan.findings.retain(|finding| finding.fix != SYNC || !absent.contains(&finding.path));
    let message = format!("this checkout lacks {} that git ignores", words::count(absent.len(), "generated file"));
    plan.findings.push(Finding::new(Code::IgnoredMissing, first, message, SYNC));
}
