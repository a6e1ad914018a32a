//! `update` and `outdated`.

use super::{unknown_pack, with_fetcher};
use crate::cli::args::{Prefer, Update};
use crate::cli::session::{Exit, Session};
use crate::cli::write;
use crate::model::{Error, Plan, pack_source};
use crate::pipeline::{self, Goal, Request};
use crate::report::json::{Detail, Outdated};
use crate::report::{self, Step};

pub fn update(session: &Session, arguments: &Update) -> Result<Exit, Error> {
    let pack = arguments.name.as_deref();
    write::run(session, &|project| {
        let mut request = Request::new(
            if pack.is_some() {
                Goal::Sync
            } else {
                Goal::Update
            },
            project,
        );
        request.answer = arguments.settling.prefer.map(Prefer::to_all);
        if let Some(name) = pack {
            let choice = request
                .config
                .packs
                .get_mut(name)
                .ok_or_else(|| unknown_pack(&project.config, "pack", name))?;
            if let Some(reference) = &arguments.to {
                choice.reference = Some(reference.trim().trim_start_matches('#').to_owned())
                    .filter(|name| name != "HEAD");
                pack_source::check(choice).map_err(|cause| {
                    Error::usage(format!("the pack {name} cannot move to that ref: {cause}"))
                })?;
            }
        }
        if arguments.offline {
            return Ok(pipeline::make(project, &request));
        }
        let (packs, messages) = with_fetcher(session, project, |fetcher| {
            fetcher.newest(&request.config, pack)
        })?;
        request.packs = packs.into();
        let mut plan = pipeline::make(project, &request);
        plan.messages.extend(messages);
        Ok(plan)
    })
}

pub fn outdated(session: &Session) -> Result<Exit, Error> {
    let project = session.project(&session.place()?.root)?;
    let (mut packs, mut plan) = (Vec::new(), Plan::default());
    for (name, choice) in &project.config.packs {
        let standing = with_fetcher(session, &project, |fetcher| {
            fetcher.without_cache().standing(name, choice)
        })?;
        let label = |revision: pipeline::fetch::Revision| revision.version.or(revision.commit);
        let flag = session.flags();
        plan.findings.extend(standing.findings);
        packs.push(Outdated {
            name: name.clone(),
            installed: standing.installed.and_then(label),
            latest: label(standing.latest),
            behind: !standing.changes.is_empty() || !standing.broken.is_empty(),
            command: (!standing.changes.is_empty()).then(|| standing.command + &flag),
            entries: &standing.changes | &standing.broken,
        });
    }
    let commands = packs.iter().filter_map(|pack| pack.command.as_ref());
    let steps =
        Vec::from_iter(commands.map(|command| Step::with_command(format!("Run `{command}`."))));
    let exit = if packs.iter().all(|pack| !pack.behind) {
        Exit::Done
    } else {
        Exit::Findings
    };
    if session.options.json {
        let mut report = session.report(&plan, Detail::Outdated { packs });
        report.next.extend(steps);
        session.print_report(report);
    } else if !session.options.quiet || exit != Exit::Done {
        let mut screen = report::packs::outdated(&packs);
        session.printer.result(
            screen
                .section(session.findings(&plan.findings))
                .section(session.steps(&steps)),
        );
    }
    Ok(exit)
}
