//! The steps that all writing commands share: make a plan, then print its diff or apply it.

use super::args::Prefer;
use super::session::{Exit, Session};
use crate::disk::{Run, Writer, real_path};
use crate::edit;
use crate::hosts::BASELINE_SKILLS;
use crate::ledger::Record;
use crate::model::pack::HOOKS;
use crate::model::{Code, Error, ErrorCode, Finding, Plan, RelPath, Severity, with_slashes, words};
use crate::pipeline::fetch::Fetcher;
use crate::pipeline::{self, Goal, Request};
use crate::plan::Preference;
use crate::produce::pinned::is_a_script;
use crate::project::Project;
use crate::report::json::Detail;
use crate::report::{Screen, Step, Tone, plan as show};
use crate::text::merge::Side;

use std::path::{Path, PathBuf};

const MAX_ATTEMPTS: usize = 5;
const MAX_REVIEWED_LINES: usize = 500;

impl Prefer {
    pub fn to_all(self) -> Preference {
        Preference::to_all(match self {
            Self::Source => Side::Source,
            Self::Copy => Side::Copy,
            Self::Both => Side::Both,
        })
    }
}

/// Turns `--prefer` and its paths into an answer. A path is looked up from the current folder first, and then from the
/// project's root, because findings print paths relative to the root.
pub fn answer(session: &Session, prefer: Prefer, paths: &[PathBuf]) -> Result<Preference, Error> {
    let mut answer = prefer.to_all();
    if paths.is_empty() {
        return Ok(answer);
    }
    let project = session.project(&session.place()?.root)?;
    let tree = &project.tree;
    for path in paths {
        let typed = with_slashes(path);
        if let Some(name) = typed.strip_prefix("mcp:") {
            answer.servers.push(name.to_owned());
            continue;
        }
        let from_here = real_path(&session.path(&Path::new(".").join(path))).ok();
        let from_here = from_here.and_then(|real| RelPath::below(tree.root(), &real));
        let candidates = || from_here.clone().into_iter().chain(RelPath::parse(&typed));
        let exists = |path: &RelPath| {
            tree.resolve(path)
                .is_ok_and(|real| tree.node(&real).is_some())
        };
        // The path need not exist, because the question may be about a deleted source.
        let found = candidates().find(exists).or_else(|| candidates().next());
        answer
            .paths
            .push(found.ok_or_else(|| Error::usage(format!("{typed} is not in this project")))?);
    }
    Ok(answer)
}

/// Takes the project's lock and then runs `work`, so that nothing is read before the lock is held. A dry run takes no
/// lock and gets no writer.
pub fn locked<T>(
    session: &Session,
    root: &Path,
    work: impl FnOnce(Option<&Writer>) -> Result<T, Error>,
) -> Result<T, Error> {
    if session.options.dry_run {
        return work(None);
    }
    let state = session.world.state(root);
    let writer = Writer::acquire(root, &state)?;
    for command in &writer.recovered {
        session.printer.log_line(
            Tone::Wary,
            format!("An interrupted `agentlay {command}` was rolled back."),
        );
    }
    work(Some(&writer))
}

/// Applies the plan, and logs each repaired user config file with the path of its backup.
pub fn apply(
    session: &Session,
    writer: Option<&Writer>,
    project: &Project,
    plan: &Plan,
) -> Result<(), Error> {
    let Some(writer) = writer else {
        return Writer::foresee(project.tree.root(), plan);
    };
    for (file, backup) in writer.apply(&project.tree, plan, &session.command)?.backups {
        session.printer.log_line(
            Tone::Plain,
            format!(
                "Repaired {}; the backup is {}",
                file.display(),
                backup.display()
            ),
        );
    }
    if !plan.unstamped.is_empty()
        && let Ok(project) = Project::open(session.world, project.tree.root())
        && let Some(stamps) = pipeline::after_writing(&project, plan)
    {
        writer.apply(&project.tree, &stamps, &session.command)?;
    }
    Ok(())
}

/// Prints what the run did, or what a dry run would do.
pub fn conclude(session: &Session, plan: Plan, detail: Detail, next_steps: Vec<Step>) -> Exit {
    let plan = &session.shown(plan);
    let (options, env, exit) = (
        &session.options,
        &session.world.env,
        Exit::of(&plan.findings),
    );
    let next_steps = if exit == Exit::Done && !options.dry_run {
        next_steps
    } else {
        Vec::new()
    };
    if options.json {
        let mut report = session.report(plan, detail);
        report.next.extend(next_steps);
        // Only `sync` and `init` take an answer, so any other command has yet to do its work.
        if plan.is_refused
            && plan
                .findings
                .iter()
                .any(|finding| !finding.asked_about.is_empty())
            && !["sync", "init"].contains(&session.command.as_str())
        {
            let again = format!(
                "Once each question is answered, run this `{}` command again.",
                session.command
            );
            report.next.push(Step::advice(again));
        }
        let has_a_step = !report.next.is_empty();
        // The fix for a limit that a host lacks is to accept it, which is no step to suggest.
        let is_a_fault = |finding: &&Finding| {
            finding.code.severity() == Severity::Warning
                && ![Code::Withheld, Code::RestrictionLost].contains(&finding.code)
        };
        if exit == Exit::Done {
            report
                .next
                .extend(Step::to_settle(plan.findings.iter().filter(is_a_fault)));
        }
        if !has_a_step && !plan.is_empty() {
            report.next.push(session.step_after_changes());
        }
        session.print_report(report);
        return exit;
    }
    let mut screen = Screen::default();
    // A pack's diff can have thousands of lines, so its summary comes first.
    let is_a_review = options.dry_run && !plan.review.is_empty() && !options.quiet;
    if options.dry_run && !is_a_review {
        screen.append(show::diffs(plan, env, session.printer.results.in_colour));
    }
    if options.quiet {
        // A repair can put a permission or a hook into effect, so it is reported even with `--quiet`.
        if !plan.user.is_empty()
            || plan
                .project
                .iter()
                .any(|change| change.why == edit::repair::REPAIRED)
        {
            session.printer.log(&show::messages(plan));
        } else {
            session.printer.log(&show::alerts(plan));
        }
        screen.section(
            session.findings(
                plan.findings
                    .iter()
                    .filter(|finding| finding.code.severity() == Severity::Error),
            ),
        );
    } else {
        // A run with nothing to do only counts the findings that every run would repeat. `check` lists them.
        let is_idle = plan.is_empty() && !options.verbose;
        let (standing, news): (Vec<_>, Vec<_>) = plan
            .findings
            .iter()
            .filter(|finding| options.verbose || !finding.is_quiet())
            .cloned()
            .partition(|finding| {
                is_idle && finding.code.is_standing()
                    || !options.verbose && plan.repeated.contains(finding)
            });
        if is_a_review {
            screen
                .section(crate::report::packs::review(&plan.review))
                .section(show::messages(plan))
                .section(session.findings(&news));
            screen
                .section(show::changes(plan, env, options.verbose))
                .section(diff_of_review(session, plan));
        } else {
            screen
                .section(show::changes(plan, env, options.verbose))
                .section(show::messages(plan))
                .section(session.findings(&news));
        }
        screen
            .gap()
            .line(Tone::Strong, summary(plan, options.dry_run));
        if !standing.is_empty() {
            screen.line(
                Tone::Faint,
                format!(
                    "`agentlay check{}` shows {}.",
                    session.flags(),
                    show::tally(&standing)
                ),
            );
        }
        screen.section(session.steps(&next_steps));
    }
    if options.dry_run {
        super::terminal::page(session, &screen)
    } else {
        session.printer.result(&screen)
    }
    exit
}

/// Returns the diff to show when a pack is reviewed. If the whole diff is too long, only the hooks are shown, plus the
/// skills' scripts if those are short enough.
fn diff_of_review(session: &Session, plan: &Plan) -> Screen {
    let highlights = session.printer.results.in_colour;
    let is_short = || show::short_diffs_of(plan, false, MAX_REVIEWED_LINES, |_| true).is_some();
    if session.options.verbose || is_short() {
        return show::diffs(plan, &session.world.env, highlights);
    }
    let mut screen = show::diffs_of(plan, highlights, |change| {
        change.path.inside(HOOKS).is_some()
    });
    let scripts = show::short_diffs_of(plan, highlights, MAX_REVIEWED_LINES, |change| {
        change.path.inside(BASELINE_SKILLS).is_some()
            && change
                .after
                .as_ref()
                .is_some_and(|content| is_a_script(&change.path, content))
    });
    let mut rest = format!("The whole diff has more than {MAX_REVIEWED_LINES} lines");
    match scripts {
        Some(scripts) => _ = screen.append(scripts),
        None => rest += ", and so do the skills' scripts alone",
    }
    screen
        .gap()
        .line(Tone::Plain, format!("{rest}. To see it, add --verbose."));
    screen
}

pub fn summary(plan: &Plan, is_dry_run: bool) -> String {
    let files = words::count(plan.project.len() + plan.user.len(), "file");
    match (plan.is_empty(), Exit::of(&plan.findings)) {
        (false, _) if is_dry_run => format!("Dry run: {files} would change. Nothing was written."),
        (false, _) => format!("Changed {files}."),
        (true, Exit::Done) => "Nothing to do.".into(),
        (true, _) => "Nothing was written.".into(),
    }
}

/// Retries a `--global` run if a file changed between planning and writing. That is routine at home, because hosts
/// rewrite their personal files while they run.
pub fn retried<T>(session: &Session, attempt: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    let is_routine = |result: &Result<T, Error>| {
        session.options.global
            && result
                .as_ref()
                .is_err_and(|error| error.code == ErrorCode::ChangedMeanwhile)
    };
    (1..MAX_ATTEMPTS)
        .map(|_| attempt())
        .find(|result| !is_routine(result))
        .unwrap_or_else(&attempt)
}

pub fn run(
    session: &Session,
    make_plan: &dyn Fn(&Project) -> Result<Plan, Error>,
) -> Result<Exit, Error> {
    run_with_steps(session, &|project| {
        Ok((make_plan(project)?, Detail::None, Vec::new()))
    })
}

/// A plan, with the command's own JSON fields and the next steps to report.
pub type Planned = (Plan, Detail, Vec<Step>);

pub fn run_with_steps(
    session: &Session,
    make_plan: &dyn Fn(&Project) -> Result<Planned, Error>,
) -> Result<Exit, Error> {
    let root = session.place()?.root;
    let (plan, detail, steps) = locked(session, &root, |writer| {
        retried(session, || {
            let project = session.project(&root)?;
            let planned = make_plan(&project)?;
            apply(session, writer, &project, &planned.0).map(|()| planned)
        })
    })?;
    Ok(conclude(session, plan, detail, steps))
}

pub fn converge(session: &Session, goal: Goal, answer: Option<Preference>) -> Result<Exit, Error> {
    run(session, &|project| {
        let fetcher = Fetcher {
            project,
            keeps: false,
            progress: &|_| (),
        };
        let packs = if goal == Goal::Repair {
            fetcher.cached()
        } else {
            Default::default()
        };
        Ok(pipeline::make(
            project,
            &Request {
                answer: answer.clone(),
                packs: packs.into(),
                ..Request::new(goal, project)
            },
        ))
    })
}

/// Also works when the config is gone but the local record remains. A teammate's `uninstall` removes the config, but
/// cannot remove the files that git ignores in this checkout.
pub fn uninstall(session: &Session) -> Result<Exit, Error> {
    let place = session.place()?;
    let session = &session.dropping(&place.root, |_| true)?;
    if place.has_project || !Record::is_in(&place.root) {
        return converge(session, Goal::Uninstall, None);
    }
    let plan = locked(session, &place.root, |writer| {
        let project = Project::open(session.world, &place.root)?;
        let plan = pipeline::make(&project, &Request::new(Goal::Uninstall, &project));
        apply(session, writer, &project, &plan).map(|()| plan)
    })?;
    Ok(conclude(session, plan, Detail::None, Vec::new()))
}

/// Outside a project, only the user's personal config is repaired.
pub fn repair(session: &Session, prefer: Option<Prefer>) -> Result<Exit, Error> {
    let place = session.place()?;
    if place.has_project {
        return converge(session, Goal::Repair, prefer.map(Prefer::to_all));
    }
    let plan = locked(session, &place.root, |writer| {
        let project = Project::bare(session.world, &place.root);
        let plan = pipeline::repair_without_project(&project, !place.is_home(&session.world.env));
        apply(session, writer, &project, &plan).map(|()| plan)
    })?;
    Ok(conclude(session, plan, Detail::None, Vec::new()))
}

pub fn undo(session: &Session) -> Result<Exit, Error> {
    let place = session.place()?;
    // After `uninstall` there is no project to find, but its journal is still there.
    let has_run = |folder: &&Path| Run::last(&session.world.state(folder)).is_some();
    let is_near = |folder: &&Path| !place.is_repository() || folder.starts_with(&place.root);
    let root = place
        .start
        .ancestors()
        .take_while(is_near)
        .filter(|_| !place.has_project)
        .find(has_run)
        .unwrap_or(&place.root);
    let plan = locked(session, root, |writer| {
        if let Some(refusal) = pipeline::refusal_of_undo(session.world, root) {
            return Ok(refusal);
        }
        let project = Project::bare(session.world, root);
        let Some(run) = Run::last(&project.state) else {
            return Ok(Plan {
                messages: vec!["There is no run to take back here.".into()],
                ..Plan::default()
            });
        };
        let plan = edit::undo::plan(&project, &run);
        match writer {
            _ if plan.is_refused => {}
            Some(writer) => {
                writer.undo(run)?;
                if let Ok(project) = Project::open(session.world, root) {
                    writer.apply(
                        &project.tree,
                        &pipeline::after_undo(&project, &plan),
                        "undo",
                    )?;
                }
            }
            None => Writer::foresee(project.tree.root(), &plan)?,
        }
        Ok(plan)
    })?;
    Ok(conclude(session, plan, Detail::None, Vec::new()))
}
