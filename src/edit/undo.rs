//! `undo`: reversing the last run.

use crate::disk::{ReadError, Run, read_user_file};
use crate::model::Privacy;
use crate::model::{Change, Code, Finding, Plan, Progress, RelPath};
use crate::project::Project;

/// Plans the run's changes in reverse. If any of the files was edited since the run, the whole plan is refused.
pub fn plan(project: &Project, run: &Run) -> Plan {
    let mut plan = Plan::default();
    for done in run.changes().into_iter().rev() {
        let relative = RelPath::below(project.tree.root(), &done.path);
        let now = match read_user_file(&done.path) {
            Ok(file) => Some(file.map(|(_, content)| content)),
            // The run may have put a folder in a file's place.
            Err(ReadError::NotAFile) if done.after.is_none() => Some(None),
            Err(_) => None,
        };
        let progress = now.map_or(Progress::EditedSince, |now| done.progress(now.as_ref()));
        let why = format!("as before `{}`", run.command());
        let privacy = match done.privacy {
            Privacy::Open => Privacy::Open,
            other => Privacy::Restored {
                is_personal: other == Privacy::Personal,
            },
        };
        match relative {
            _ if progress == Progress::NotMade => {}
            relative if progress == Progress::EditedSince => {
                let shown = relative.map_or_else(
                    || project.world.env.shorten(&done.path),
                    |path| path.to_string(),
                );
                let message = format!(
                    "{shown} was edited after `agentlay {}`, and undo would overwrite that edit",
                    run.command()
                );
                plan.refuse(Finding::new(
                    Code::UndoConflict,
                    shown,
                    message,
                    "save a copy of your edit elsewhere, revert the edit in this file, then run `agentlay undo` again",
                ));
            }
            Some(path) => plan.project.push(Change {
                path,
                before: done.after,
                after: done.before,
                why,
                privacy,
            }),
            None => plan.user.push(Change {
                path: done.path,
                before: done.after,
                after: done.before,
                why,
                privacy,
            }),
        }
    }
    if plan.is_refused {
        (plan.project, plan.user) = Default::default();
    }
    plan.tidy();
    plan
}
