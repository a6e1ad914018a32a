//! One catalog for every host: skills, commands, subagents, rules and MCP servers.

pub mod listing;
mod registry;
mod servers;
mod settings;
mod sheet;
mod skill_edits;
mod skills;
mod translations;

pub use registry::Entry;
pub(super) use registry::project_entries;
pub(super) use settings::resolve_conflicts;

use super::Planner;
use crate::disk::Node;
use crate::model::{Code, Finding, RelPath};
use crate::patch::conflict;

pub(super) fn sync(planner: &mut Planner, entries: &[Entry]) -> Result<(), Finding> {
    if planner.goal != super::Goal::Uninstall {
        let broken = entries.iter().filter_map(|entry| Some((entry, entry.problem()?)));
        planner.plan.findings.extend(broken.map(|(entry, problem)| {
            let message = format!("the {} \"{}\" is left out: {}", entry.kind.name(), entry.name, problem.cause);
            Finding::new(Code::EntryBroken, &entry.path, message, &problem.fix).at(problem.line)
        }));
    }
    skills::sync(planner)?;
    translations::sync(planner, entries)?;
    settings::sync(planner, entries)
}

/// The conflict that a merge under way has left in a file.
fn unmerged(planner: &Planner, path: &RelPath) -> Option<Finding> {
    let line = conflict::first_line(std::str::from_utf8(&planner.draft.get(path)?.bytes).ok()?)?;
    planner.project.tree.git.is_unmerged(path).then(|| Finding::merge_conflict(path, line))
}

/// Whether this checkout may simply not have the sources there, so that their copies may be the only ones.
fn may_be_elsewhere(planner: &Planner, folder: &RelPath) -> bool {
    let tree = &planner.project.tree;
    tree.resolve(folder)
        .ok()
        .is_none_or(|real| tree.node(&real) != Some(Node::Folder) || tree.is_ignored(&real.child("-")))
}

/// Whether writing `source`'s text to `target` would put a private file under version control. If so, says so.
/// A source that `is_shared` already stays so, unless a link leads to it: a hostile lock could claim any link.
fn would_leak(planner: &mut Planner, source: &RelPath, target: &RelPath, is_shared: bool) -> bool {
    let tree = &planner.project.tree;
    let is_private = |path| tree.resolve(path).ok().is_none_or(|real| tree.is_private(&real));
    let is_exempt = is_shared && tree.resolve(source).as_ref() == Ok(source);
    let leaks = !is_exempt && is_private(source) && !is_private(target);
    if leaks {
        let message = format!("{source} is not under version control, so it is not copied for other hosts");
        planner.report(Finding::new(
            Code::PrivateSkipped,
            source,
            message,
            "commit it to share it, or add it to `exclude`",
        ));
    }
    leaks
}
