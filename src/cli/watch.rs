//! `sync --watch`.

use super::session::{Exit, Session};
use super::write;
use crate::disk::{Tree, Watcher};
use crate::inspect::Survey;
use crate::model::{Error, Finding, RelPath};
use crate::pipeline::{self, Goal, Request};
use crate::report::Tone;
use crate::report::json::Detail;
use std::collections::BTreeSet;
use std::path::Path;

pub fn run(session: &Session) -> Result<Exit, Error> {
    if session.options.json || session.options.dry_run {
        return Err(Error::usage(
            "--watch cannot be combined with --json or --dry-run",
        ));
    }
    let root = session.place()?.root;
    let mut watcher = Watcher::new(&root)?;
    watcher.watch(Survey::folders_to_watch(&session.project(&root)?))?;
    session.printer.log_line(
        Tone::Plain,
        format!(
            "Watching {}. Ctrl-C stops.",
            session.world.env.shorten(&root)
        ),
    );
    let mut reported = Vec::new();
    loop {
        let (written, folders) = round(session, &root, &mut reported).unwrap_or_else(|error| {
            session
                .printer
                .log_line(Tone::Bad, format!("error: {}", error.message));
            Default::default()
        });
        // A file may have been put in a new folder before the watch on that began.
        if watcher.watch(folders)? {
            continue;
        }
        let is_our_write = |path: &RelPath| {
            written.iter().any(|change| {
                change.path == *path
                    && Tree::new(&root, &session.world.env)
                        .read(path)
                        .is_ok_and(|now| now == change.after)
            })
        };
        while watcher.wait()?.iter().all(is_our_write) {}
    }
}

/// Syncs once, and prints only what is new. Returns what it wrote, and the folders that matter now.
fn round(
    session: &Session,
    root: &Path,
    reported: &mut Vec<Finding>,
) -> Result<(Vec<crate::model::Change>, BTreeSet<RelPath>), Error> {
    write::locked(session, root, |writer| {
        let project = session.project(root)?;
        let plan = pipeline::make(&project, &Request::new(Goal::Watch, &project));
        write::apply(session, writer, &project, &plan)?;
        if !plan.is_empty() || plan.findings != *reported {
            write::conclude(session, plan.clone(), Detail::None, Vec::new());
        }
        *reported = plan.findings;
        Ok((
            plan.project,
            Survey::folders_to_watch(&session.project(root)?),
        ))
    })
}
