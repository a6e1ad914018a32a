//! Taking back the last run.

use super::Project;
use crate::disk::{Run, read_user_file};
use crate::model::{Change, Code, Finding, Plan, RelPath};

/// The run's changes in reverse. A file that was edited since refuses the whole of it.
pub fn plan(project: &Project, run: &Run) -> Plan {
    let mut plan = Plan::default();
    for done in run.changes().into_iter().rev() {
        let relative = RelPath::below(project.tree.root(), &done.path);
        let now = read_user_file(&done.path).ok().map(|file| file.map(|(_, content)| content));
        let holds = |version: &Option<crate::model::Content>| {
            now.as_ref().is_some_and(|now| now.as_ref().map(|c| &c.bytes) == version.as_ref().map(|c| &c.bytes))
        };
        let (why, privacy) = (format!("as before `{}`", run.command()), done.privacy);
        match relative {
            _ if holds(&done.before)
                && done.before.as_ref().map(|c| &c.bytes) != done.after.as_ref().map(|c| &c.bytes) => {}
            relative if !holds(&done.after) => {
                let shown = relative.map_or_else(|| project.world.env.shorten(&done.path), |path| path.to_string());
                let message =
                    format!("{shown} was edited after `agentlay {}`, and undo would overwrite that", run.command());
                plan.findings.push(Finding::new(
                    Code::UndoConflict,
                    shown,
                    message,
                    "save your edit elsewhere and take it back, then run `agentlay undo` again",
                ));
            }
            Some(path) => plan.project.push(Change { path, before: done.after, after: done.before, why, privacy }),
            None => plan.user.push(Change { path: done.path, before: done.after, after: done.before, why, privacy }),
        }
    }
    if plan.is_refused() {
        (plan.project, plan.user) = Default::default();
    }
    plan.tidy();
    plan
}
