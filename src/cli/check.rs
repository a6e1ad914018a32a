//! `check` and `status`.

use super::args::Check;
use super::session::{Exit, Session};
use crate::disk::Place;
use crate::inspect::Survey;
use crate::inspect::{listing::Listed, packs};
use crate::model::pack::{LICENCE_ENTRY, PackChoice};
use crate::model::{CONFIG_PATH, ErrorCode, Plan, RelPath};
use crate::model::{Code, Error, Finding, Severity, words};
use crate::pipeline::{self, Goal, Request};
use crate::project::Project;
use crate::project::policy;
use crate::report::catalog::pack_at;
use crate::report::json::{Detail, Pack, Report, Verdict};
use crate::report::{Screen, Step, Tone, plan as show};
use crate::work;
use std::path::Path;

/// The conditions that fail a check in addition to errors.
#[derive(Clone, Copy)]
struct Demands {
    no_warnings: bool,
    finished_work: bool,
}

impl Demands {
    fn flag(self) -> &'static str {
        match (self.no_warnings, self.finished_work) {
            (true, true) => "--strict",
            (true, false) => "--deny-warnings",
            (false, _) => "--require-work",
        }
    }

    fn fails(self, finding: &Finding) -> bool {
        finding.is_error()
            || self.no_warnings && finding.code.severity() == Severity::Warning
            || self.finished_work && finding.code == Code::WorkUnfinished
    }
}

/// Opens the project as it is in git's index. A set-up that is hidden from git is read from the disk instead.
fn staged<'a>(session: &Session<'a>, root: &Path) -> Result<Project<'a>, Error> {
    let project = Project::staged(session.world, root)?;
    if project.exists {
        return Ok(project);
    }
    let on_disk = session.project(root)?;
    if on_disk
        .checkout(&on_disk.config)
        .hides(&RelPath::from_trusted(CONFIG_PATH))
    {
        return Ok(on_disk);
    }
    let message = format!(
        "the next commit has no agentlay project, since {CONFIG_PATH} is not staged; run `git add .agents`, and stage the other files that agentlay wrote"
    );
    Err(Error::new(ErrorCode::NoProject, message))
}

/// Rewords drift findings for `--staged`. If the working tree is already in step, the fix is only `git add`.
fn point_at_unstaged_files(session: &Session, root: &Path, findings: &mut [Finding]) {
    if !findings.iter().any(|finding| finding.code.is_drift()) {
        return;
    }
    let in_step = session.project(root).is_ok_and(|project| {
        let plan = pipeline::make(&project, &Request::new(Goal::Check, &project));
        Exit::of(&plan.findings) == Exit::Done
    });
    for finding in findings
        .iter_mut()
        .filter(|finding| finding.code.is_drift())
    {
        finding.message += " in what is staged";
        finding.fix = match in_step {
            true => "the working tree is in step, so stage each source together with its copies; `git status` shows them".into(),
            false => "run `agentlay sync`, then stage the files that it changes".into(),
        };
    }
}

pub fn run(session: &Session, arguments: &Check) -> Result<Exit, Error> {
    let demands = Demands {
        no_warnings: arguments.strict || arguments.deny_warnings,
        finished_work: arguments.strict || arguments.require_work,
    };
    if let Some(folder) = &arguments.pack {
        return of_pack(session, folder);
    }
    let policy = arguments
        .policy
        .as_ref()
        .map(|file| policy::read(&session.path(file), &session.world.hosts))
        .transpose()?;
    let root = session.place()?.root;
    let project = match &policy {
        _ if arguments.staged => staged(session, &root)?,
        // A repository without agentlay is not an error here: it fails the policy because it lacks the required packs.
        Some(policy) if !policy.required.is_empty() => Project::open(session.world, &root)?,
        _ => session.project(&root)?,
    };
    // The project is leaked on purpose. The process is about to end, and freeing a monorepo's files one by one takes a
    // twentieth of the run time.
    let project = std::mem::ManuallyDrop::new(project);
    let (mut plan, mut work) = (Plan::default(), Vec::new());
    if project.exists {
        plan = pipeline::make(&project, &Request::new(Goal::Check, &project));
        let (items, gaps) = work::survey(&project);
        work = items;
        plan.findings.extend(gaps);
    }
    if project.tree.is_staged() {
        point_at_unstaged_files(session, &root, &mut plan.findings);
    }
    if let Some(policy) = &policy {
        let violations = packs::policy::violations(&project, policy);
        plan.findings.retain(|finding| {
            !violations
                .iter()
                .any(|violation| violation.message == finding.message)
        });
        plan.findings.extend(violations);
    }
    (plan.messages, plan.alerts) = Default::default();
    let verdict = |passes: bool, findings: &[Finding]| match passes {
        true => "passed".into(),
        false if findings.iter().any(Finding::is_error) => "failed".into(),
        false => format!("failed because of {}", demands.flag()),
    };
    Ok(conclude(
        session,
        plan,
        demands,
        &project.tree.prefix(),
        Detail::Check { work },
        verdict,
    ))
}

fn of_pack(session: &Session, folder: &Path) -> Result<Exit, Error> {
    let folder = Place::exactly(&session.path(folder))?.root;
    let judged = packs::publishing::judge(session.world, &folder)?;
    let plan = Plan {
        findings: judged.findings,
        ..Plan::default()
    };
    let demands = Demands {
        no_warnings: true,
        finished_work: false,
    };
    let count = judged.entries.len();
    let entries = judged
        .entries
        .iter()
        .map(|entry| Listed::offered(entry, "", None))
        .collect();
    let verdict = |passes: bool, _: &[Finding]| match passes {
        true => format!("passed: every entry of the pack installs completely, {count} in all"),
        false if count == 0 => "failed: the pack has no entry that a project could install".into(),
        false => "failed: a part of the pack would not install completely".into(),
    };
    let prefix = Project::bare(session.world, &folder).tree.prefix();
    Ok(conclude(
        session,
        plan,
        demands,
        &prefix,
        Detail::List { entries },
        verdict,
    ))
}

/// Prints the findings and the verdict. `prefix` is the checked folder, relative to the root of its repository.
fn conclude(
    session: &Session,
    mut plan: Plan,
    demands: Demands,
    prefix: &RelPath,
    detail: Detail,
    verdict: impl Fn(bool, &[Finding]) -> String,
) -> Exit {
    plan.tidy();
    let mut plan = session.shown(plan);
    let fails = |finding: &&Finding| demands.fails(finding);
    let passes = !plan.findings.iter().any(|finding| fails(&finding));
    let on_github = session.world.env.is_on("GITHUB_ACTIONS");
    let annotations = on_github.then(|| show::annotations(&plan.findings, prefix));
    if session.options.json {
        let report = Report {
            verdict: Some(if passes { Verdict::Pass } else { Verdict::Fail }),
            dry_run: true,
            next: Step::to_settle(plan.findings.iter().filter(|finding| {
                fails(finding) || passes && finding.code.severity() == Severity::Warning
            })),
            ..session.report(&plan, detail)
        };
        session.print_report(report);
        session.printer.log(&annotations.unwrap_or_default());
    } else {
        let is_shown = |finding: &&Finding| !session.options.quiet || fails(finding);
        plan.findings
            .retain(|finding| session.options.verbose || !finding.is_quiet());
        let mut screen = session.findings(plan.findings.iter().filter(is_shown));
        if !session.options.quiet {
            let tally = Some(show::tally(&plan.findings))
                .filter(|tally| !tally.is_empty())
                .map_or(String::new(), |tally| format!(" ({tally})"));
            screen.gap().line(
                if passes { Tone::Good } else { Tone::Bad },
                format!("Check {}{tally}.", verdict(passes, &plan.findings)),
            );
        }
        if let Some(finding) = plan
            .findings
            .iter()
            .find(fails)
            .filter(|finding| !finding.code.is_drift() && !session.options.quiet)
        {
            screen.line(
                Tone::Faint,
                format!("`agentlay explain {}` says more.", finding.code.name()),
            );
        }
        screen.append(annotations.unwrap_or_default());
        session.printer.result(&screen);
    }
    if passes { Exit::Done } else { Exit::Findings }
}

fn packs_of(project: &Project) -> Vec<Pack> {
    let describe = |(name, choice): (&String, &PackChoice)| {
        let pins = &project.ledger().pins;
        let locked = pins.packs.get(name);
        let entries = pins.of_pack(name).filter_map(|(_, pin)| pin.entry());
        let entries = entries.map(str::to_owned);
        Pack {
            name: name.clone(),
            source: choice.source.clone(),
            reference: choice.reference.clone(),
            commit: locked.and_then(|pack| pack.commit.clone()),
            version: locked.and_then(|pack| pack.version.clone()),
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
    let tools = project.config.tools.clone();
    let source = Survey::of(&project).source;
    let source = source.map(|path| project.tree.show(&path));
    let release = project.ledger().pins.release.as_ref();
    let payload = release.map(|release| release.version.clone());
    let in_sync = plan.is_empty() && Exit::of(&plan.findings) == Exit::Done;
    let files = if in_sync {
        "in sync".into()
    } else {
        format!("out of step; see `agentlay check{}`", session.flags())
    };
    let items = format!("{} in {}", work.len(), project.config.work_dir);
    let row = |title: &str, value: Option<String>| {
        let value = value.unwrap_or_else(|| "none".into());
        vec![(Tone::Strong, title.to_owned()), (Tone::Plain, value)]
    };
    let mut rows = vec![
        row("Profiles", (!tools.is_empty()).then(|| tools.join(", "))),
        row("Source", source.clone()),
        row("Payload", payload.clone()),
        row("Files", Some(files)),
        row("Work items", (!work.is_empty()).then_some(items)),
    ];
    let packs = packs_of(&project);
    for pack in &packs {
        let name = pack_at(&pack.name, pack.commit.as_deref());
        let managed = if pack.managed { ", managed" } else { "" };
        let entries = words::list(&pack.entries);
        let summary = format!("{name} from {}{managed}: {entries}", pack.source);
        rows.push(row("Pack", Some(summary)));
    }
    let mut screen = Screen::default();
    screen.table("", rows).section(show::work(&work));
    let flags = session.flags();
    let command = if Exit::of(&plan.findings) == Exit::Done {
        "sync"
    } else {
        "check"
    };
    let settling = (!in_sync).then(|| {
        Step::with_command(format!(
            "The files are out of step. Run `agentlay {command}{flags}`."
        ))
    });
    let steps = settling
        .into_iter()
        .chain(
            work.iter()
                .filter_map(|item| item.next.clone())
                .map(Step::advice),
        )
        .collect();
    let detail = Detail::Status {
        tools,
        source,
        payload,
        in_sync,
        packs,
        work,
    };
    Ok(session.answer_with_steps(gaps, &screen, detail, steps))
}
