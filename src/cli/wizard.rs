//! `init` for a person.

use super::args::Init;
use super::session::{Exit, Session};
use super::terminal::Guard;
use super::{setup, write};
use crate::edit::import::Tool;
use crate::inspect::Survey;
use crate::model::{Error, Plan, words};
use crate::pipeline::Request;
use crate::project::Project;
use crate::report::json::Detail;
use crate::report::{Screen, Step, Tone, plan as show};
use dialoguer::theme::Theme;
use dialoguer::{MultiSelect, Select};
use std::cell::Cell;
use std::fmt;
use std::sync::atomic::Ordering;

const MAX_NAMED_FILES: usize = 4;

/// Plain marks that read the same without colour. A list is drawn again only after a key, which is how the wizard
/// learns that somebody is there.
struct Look<'a> {
    guard: &'a Guard,
    in_colour: bool,
    active_items_drawn: Cell<usize>,
}

impl Look<'_> {
    fn write(&self, f: &mut dyn fmt::Write, tone: Tone, text: &str) -> fmt::Result {
        f.write_str(&Screen::default().put(tone, text).render(self.in_colour))
    }

    fn item(&self, f: &mut dyn fmt::Write, text: &str, is_active: bool) -> fmt::Result {
        if is_active && self.active_items_drawn.replace(1) > 0 {
            self.guard.got_a_key.store(true, Ordering::SeqCst);
        }
        self.write(
            f,
            if is_active { Tone::Info } else { Tone::Plain },
            &format!("{} {text}", if is_active { '>' } else { ' ' }),
        )
    }
}

impl Theme for Look<'_> {
    fn format_prompt(&self, f: &mut dyn fmt::Write, prompt: &str) -> fmt::Result {
        self.write(f, Tone::Strong, prompt)
    }

    fn format_select_prompt_item(
        &self,
        f: &mut dyn fmt::Write,
        text: &str,
        is_active: bool,
    ) -> fmt::Result {
        self.item(f, text, is_active)
    }

    fn format_multi_select_prompt_item(
        &self,
        f: &mut dyn fmt::Write,
        text: &str,
        is_checked: bool,
        is_active: bool,
    ) -> fmt::Result {
        self.item(
            f,
            &format!("[{}] {text}", if is_checked { 'x' } else { ' ' }),
            is_active,
        )
    }
}

pub fn run(
    session: &Session,
    project: &Project,
    mut request: Request,
    arguments: &Init,
) -> Result<Exit, Error> {
    let printer = &session.printer;
    let detection = project.detect_host(None);
    printer.log(&findings_so_far(project, &request));
    let guard = Guard::start(*printer);
    let look = Look {
        guard: &guard,
        in_colour: printer.colours_logs,
        active_items_drawn: Cell::new(0),
    };
    let cancelled = || {
        printer.log_line(Tone::Plain, "Cancelled. Nothing was written.");
        Ok(Exit::Findings)
    };
    if arguments.tools.is_none()
        && ask_for_profiles(session, &look, project, &mut request).is_none()
    {
        return cancelled();
    }
    let is_decided = session.options.global
        || arguments.local
        || arguments.minimal
        || arguments.phases
        || arguments.no_phases
        || arguments.guide
        || arguments.no_guide
        || arguments.layout.is_some()
        || arguments.source.is_some();
    if !is_decided && !project.exists {
        let Some(chosen) = ask_for_size(session, &look, project, request) else {
            return cancelled();
        };
        request = chosen;
    }
    let plan = setup::make_plan(project, &request);
    if plan.is_empty() || session.options.dry_run {
        printer.log(Screen::default().end());
        return Ok(write::conclude(session, plan, Detail::None, Vec::new()));
    }
    if confirm(session, &look, &session.shown(plan.clone())).is_none() {
        return cancelled();
    }
    drop(guard);
    let root = session
        .world
        .home
        .as_ref()
        .map_or(project.tree.root(), |home| &home.folder);
    write::locked(session, root, |writer| {
        write::apply(session, writer, project, &plan)
    })?;
    printer.result(
        Screen::default()
            .line(Tone::Strong, write::summary(&plan, false))
            .section(Step::show(&setup::next_steps(
                project,
                &request.config,
                detection.host,
            ))),
    );
    Ok(Exit::of(&plan.findings))
}

/// Lets a person tick items. `None` if they leave.
pub fn pick(session: &Session, prompt: &str, items: &[String]) -> Option<Vec<usize>> {
    let guard = Guard::start(session.printer);
    let look = Look {
        guard: &guard,
        in_colour: session.printer.colours_logs,
        active_items_drawn: Cell::new(0),
    };
    guard.answer(
        MultiSelect::with_theme(&look)
            .with_prompt(prompt)
            .report(false)
            .items(items)
            .interact_opt(),
    )
}

fn findings_so_far(project: &Project, request: &Request) -> Screen {
    let Survey { files, source, .. } = Survey::of(project);
    let mut names: Vec<String> = files
        .iter()
        .take(MAX_NAMED_FILES)
        .map(ToString::to_string)
        .collect();
    names.extend(
        (files.len() > MAX_NAMED_FILES).then(|| format!("{} more", files.len() - MAX_NAMED_FILES)),
    );
    let mut screen = Screen::default();
    screen.line(
        Tone::Strong,
        format!(
            "agentlay init in {}",
            project.world.env.shorten(
                project
                    .world
                    .home
                    .as_ref()
                    .map_or(project.tree.root(), |home| &home.folder)
            )
        ),
    );
    screen.line(
        Tone::Plain,
        if files.is_empty() {
            "Found no instruction files.".into()
        } else {
            format!("Found {}.", words::list(names))
        },
    );
    let hosts = project.hosts_with_own_files();
    if !hosts.is_empty() {
        screen.line(
            Tone::Plain,
            format!(
                "Found files of {}.",
                words::list(hosts.iter().map(|host| host.facts().name))
            ),
        );
    }
    for tool in Tool::ALL
        .into_iter()
        .filter(|tool| project.tree.node(&tool.folder()).is_some())
    {
        screen.line(
            Tone::Wary,
            format!(
                "Found {0}: quit, and run `agentlay init --from {0}` to move in from it.",
                tool.name()
            ),
        );
    }
    screen.line(
        Tone::Plain,
        match request.move_source.as_ref().or(source.as_ref()) {
            Some(source) => format!("{source} will be the source; other hosts' files mirror it."),
            None => {
                "The source will be a new AGENTS.md, or a profile's own file; the plan names it."
                    .into()
            }
        },
    );
    screen.end();
    screen
}

/// Offers the main profiles, and any other that is chosen or whose files are here.
fn ask_for_profiles(
    session: &Session,
    look: &Look,
    project: &Project,
    request: &mut Request,
) -> Option<()> {
    let is_chosen = |id: &str| request.config.tools.iter().any(|chosen| chosen == id);
    let found: Vec<&str> = project
        .hosts_with_own_files()
        .iter()
        .map(|host| host.facts().id)
        .collect();
    let offered: Vec<_> = session
        .world
        .hosts
        .iter()
        .map(|host| host.facts())
        .filter(|facts| {
            facts.is_main_profile()
                || is_chosen(facts.id)
                || found.contains(&facts.id) && facts.has_files()
        })
        .collect();
    let items = offered.iter().map(|facts| {
        (
            format!("{} ({})", facts.name, facts.id),
            is_chosen(facts.id),
        )
    });
    let question = MultiSelect::with_theme(look)
        .with_prompt("Which profiles? (Space picks, Enter goes on, Esc quits)")
        .report(false);
    let picked = look
        .guard
        .answer(question.items_checked(items).interact_opt())?;
    request.config.tools = picked
        .into_iter()
        .map(|index| offered[index].id.to_owned())
        .collect();
    let chosen = if request.config.tools.is_empty() {
        "none, only the neutral core".into()
    } else {
        request.config.tools.join(", ")
    };
    session
        .printer
        .log_line(Tone::Plain, format!("Profiles: {chosen}"));
    Some(())
}

fn ask_for_size(
    session: &Session,
    look: &Look,
    project: &Project,
    full: Request,
) -> Option<Request> {
    let sizes = [
        (
            "Full",
            "a mirror for each host, the guide, and skills that take work from idea to hand-over",
            full.clone(),
        ),
        (
            "Minimal",
            "your text once, in AGENTS.md, and nothing of agentlay's own",
            setup::minimal(full),
        ),
    ];
    let describe = |(name, what, request): &(&str, &str, Request)| {
        let plan = setup::make_plan(project, request);
        format!(
            "{name}, {}: {what}",
            words::count(plan.project.len(), "file")
        )
    };
    let question = Select::with_theme(look)
        .with_prompt("How much?")
        .report(false)
        .default(0);
    let picked = look
        .guard
        .answer(question.items(sizes.iter().map(describe)).interact_opt())?;
    let (name, _, request) = sizes.into_iter().nth(picked)?;
    session
        .printer
        .log_line(Tone::Plain, format!("Set-up: {}", name.to_lowercase()));
    Some(request)
}

fn confirm(session: &Session, look: &Look, plan: &Plan) -> Option<()> {
    let (printer, env) = (&session.printer, &session.world.env);
    let mut screen = Screen::default();
    printer.log(
        screen
            .end()
            .line(Tone::Strong, "The plan:")
            .append(show::changes(plan, env, session.options.verbose))
            .section(show::messages(plan))
            .section(session.findings(&plan.findings))
            .end(),
    );
    loop {
        let question = Select::with_theme(look)
            .with_prompt("Write these changes?")
            .report(false)
            .default(0);
        match look.guard.answer(
            question
                .items(["Yes, write them", "Show the diff", "No, quit"])
                .interact_opt(),
        )? {
            0 => return Some(()),
            1 => printer.log(show::diffs(plan, env, printer.colours_logs).end()),
            _ => return None,
        }
    }
}
