//! `check` and `status`.

use super::session::{Exit, Session};
use crate::inspect::Survey;
use crate::model::pack::{LICENCE_ENTRY, PackChoice};
use crate::model::{Code, Error, Finding, Severity, words};
use crate::pipeline::{self, Goal, Request};
use crate::project::Project;
use crate::report::catalog::pack_at;
use crate::report::json::{Detail, Pack, Report, Verdict};
use crate::report::{Screen, Step, Tone, plan as show};
use crate::work;

/// What fails a check besides errors.
#[derive(Clone, Copy)]
pub struct Demands {
    pub no_warnings: bool,
    pub finished_work: bool,
}

impl Demands {
    fn flag(self) -> &'static str {
        match (self.no_warnings, self.finished_work) {
            (true, true) => "--strict",
            (true, false) => "--deny-warnings",
            (false, _) => "--require-work",
        }
    }
}

pub fn run(session: &Session, demands: Demands) -> Result<Exit, Error> {
    // The process ends after this, and freeing a monorepo's files one by one takes a twentieth of the run.
    let project = std::mem::ManuallyDrop::new(session.project(&session.place()?.root)?);
    let mut plan = pipeline::make(&project, &Request::new(Goal::Check, &project));
    let (work, gaps) = work::survey(&project);
    plan.findings.extend(gaps);
    (plan.messages, plan.alerts) = Default::default();
    plan.tidy();
    let plan = session.shown(plan);
    let fails = |finding: &&Finding| {
        finding.is_error()
            || demands.no_warnings && finding.code.severity() == Severity::Warning
            || demands.finished_work && finding.code == Code::WorkUnfinished
    };
    let passes = !plan.findings.iter().any(|finding| fails(&finding));
    let annotations = session
        .world
        .env
        .is_on("GITHUB_ACTIONS")
        .then(|| show::annotations(&plan.findings, &project.tree.prefix()));
    if session.options.json {
        let verdict = Some(if passes { Verdict::Pass } else { Verdict::Fail });
        session.printer.raw(
            &Report {
                verdict,
                dry_run: true,
                next: Step::to_settle(plan.findings.iter().filter(fails)),
                ..session.report(&plan, Detail::Check { work })
            }
            .to_bytes(),
        );
        annotations
            .iter()
            .for_each(|annotations| session.printer.log(annotations));
    } else {
        let mut screen = session.findings(
            plan.findings
                .iter()
                .filter(|finding| !session.options.quiet || fails(finding)),
        );
        if !session.options.quiet {
            let tally = Some(show::tally(&plan.findings))
                .filter(|tally| !tally.is_empty())
                .map_or(String::new(), |tally| format!(" ({tally})"));
            let (tone, verdict) = match (passes, plan.findings.iter().any(Finding::is_error)) {
                (true, _) => (Tone::Good, "passed".into()),
                (false, true) => (Tone::Bad, "failed".into()),
                (false, false) => (Tone::Bad, format!("failed because of {}", demands.flag())),
            };
            screen.gap().line(tone, format!("Check {verdict}{tally}."));
        }
        session
            .printer
            .result(screen.append(annotations.unwrap_or_default()));
    }
    Ok(if passes { Exit::Done } else { Exit::Findings })
}

fn packs_of(project: &Project) -> Vec<Pack> {
    let describe = |(name, choice): (&String, &PackChoice)| {
        let pins = &project.ledger().pins;
        let locked = pins.packs.get(name);
        let entries = pins
            .of_pack(name)
            .filter_map(|(_, pin)| pin.entry())
            .map(str::to_owned);
        Pack {
            name: name.clone(),
            source: choice.source.clone(),
            reference: choice.reference.clone(),
            commit: locked.and_then(|pack| pack.commit.clone()),
            managed: choice.managed,
            entries: entries.filter(|id| id != LICENCE_ENTRY).collect(),
        }
    };
    project.config.packs.iter().map(describe).collect()
}

pub fn status(session: &Session) -> Result<Exit, Error> {
    let project = session.project(&session.place()?.root)?;
    let plan = pipeline::make(&project, &Request::new(Goal::Sync, &project));
    let (work, mut gaps) = work::survey(&project);
    gaps.retain(|gap| gap.code != Code::WorkUnfinished);
    let (tools, source) = (
        project.config.tools.clone(),
        Survey::of(&project)
            .source
            .map(|path| project.tree.show(&path)),
    );
    let payload = project
        .ledger()
        .pins
        .release
        .as_ref()
        .map(|release| release.version.clone());
    let in_sync = plan.is_empty() && Exit::of(&plan.findings) == Exit::Done;
    let row = |title: &str, value: Option<String>| {
        vec![
            (Tone::Strong, title.to_owned()),
            (Tone::Plain, value.unwrap_or_else(|| "none".into())),
        ]
    };
    let rows = [
        row("Profiles", (!tools.is_empty()).then(|| tools.join(", "))),
        row("Source", source.clone()),
        row("Payload", payload.clone()),
        row(
            "Files",
            Some(
                if in_sync {
                    "in sync"
                } else if session.options.global {
                    "out of step; see `agentlay check --global`"
                } else {
                    "out of step; see `agentlay check`"
                }
                .into(),
            ),
        ),
        row(
            "Work items",
            (!work.is_empty()).then(|| format!("{} in {}", work.len(), project.config.work_dir)),
        ),
    ];
    let packs = packs_of(&project);
    let describe = |pack: &Pack| {
        let (managed, entries) = (
            if pack.managed { ", managed" } else { "" },
            words::list(&pack.entries),
        );
        row(
            "Pack",
            Some(format!(
                "{} from {}{managed}: {entries}",
                pack_at(&pack.name, pack.commit.as_deref()),
                pack.source
            )),
        )
    };
    let rows: Vec<_> = rows.into_iter().chain(packs.iter().map(describe)).collect();
    let mut screen = Screen::default();
    screen.table("", &rows).section(show::work(&work));
    Ok(session.answer(
        gaps,
        &screen,
        Detail::Status {
            tools,
            source,
            payload,
            in_sync,
            packs,
            work,
        },
    ))
}
