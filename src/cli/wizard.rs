//! The interactive wizard of `init`.

use super::args::Init;
use super::session::{Exit, Session};
use super::terminal::{Guard, fitted};
use super::{setup, write};
use crate::edit::import::Tool;
use crate::hosts::Facts;
use crate::inspect::Survey;
use crate::model::{Error, Plan, words};
use crate::pipeline::Request;
use crate::project::Project;
use crate::report::json::Detail;
use crate::report::{Screen, Style, Tone, plan as show};
use dialoguer::theme::Theme;
use dialoguer::{MultiSelect, Select};
use std::cell::Cell;
use std::fmt;
use std::path::Path;
use std::sync::atomic::Ordering;

const MAX_NAMED_FILES: usize = 4;

/// The theme for prompts, with plain marks that also work without colour. A list is redrawn only after a key press, so
/// a redraw tells the wizard that somebody is at the terminal.
struct Look {
    guard: Guard,
    in_colour: bool,
    active_items_drawn: Cell<usize>,
}

impl Look {
    fn start(session: &Session) -> Self {
        Self {
            guard: Guard::start(session.printer),
            in_colour: session.printer.logs.in_colour,
            active_items_drawn: Cell::new(0),
        }
    }

    /// Asks the user to choose one of `items`. Returns `None` if they quit.
    fn select(&self, prompt: &str, items: &[impl fmt::Display]) -> Option<usize> {
        let question = Select::with_theme(self).with_prompt(prompt).report(false);
        let items = items
            .iter()
            .map(|item| fitted(&item.to_string(), "> ".len()));
        let answer = question.default(0).items(items).interact_opt();
        self.guard.answer(answer)
    }

    /// Asks the user to tick any number of `items`. Each item comes with whether it starts ticked.
    fn tick(
        &self,
        prompt: &str,
        items: impl Iterator<Item = (String, bool)>,
    ) -> Option<Vec<usize>> {
        let question = MultiSelect::with_theme(self).with_prompt(prompt);
        let items = items.map(|(item, is_ticked)| (fitted(&item, "> [ ] ".len()), is_ticked));
        let answer = question.report(false).items_checked(items).interact_opt();
        self.guard.answer(answer)
    }

    fn write(&self, f: &mut dyn fmt::Write, tone: Tone, text: &str) -> fmt::Result {
        f.write_str(&Screen::default().put(tone, text).render(Style {
            in_colour: self.in_colour,
            columns: None,
        }))
    }

    fn item(&self, f: &mut dyn fmt::Write, text: &str, is_active: bool) -> fmt::Result {
        if is_active && self.active_items_drawn.replace(1) > 0 {
            self.guard.got_a_key.store(true, Ordering::SeqCst);
        }
        let tone = if is_active { Tone::Info } else { Tone::Plain };
        let mark = if is_active { '>' } else { ' ' };
        self.write(f, tone, &format!("{mark} {text}"))
    }
}

impl Theme for Look {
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
        let mark = if is_checked { 'x' } else { ' ' };
        self.item(f, &format!("[{mark}] {text}"), is_active)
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
    let home = session.world.home.as_ref();
    let root = home.map_or(project.tree.root(), |home| &home.folder);
    printer.log(&findings_so_far(project, root, &request));
    let look = Look::start(session);
    let cancelled = || {
        session.log("Cancelled. Nothing was written.");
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
    drop(look);
    write::locked(session, root, |writer| {
        write::apply(session, writer, project, &plan)
    })?;
    let steps = setup::next_steps(project, &request.config, detection.host);
    let mut screen = Screen::of_lines(Tone::Strong, [write::summary(&plan, false)]);
    printer.result(screen.section(session.steps(&steps)));
    Ok(Exit::of(&plan.findings))
}

/// Lets the user tick items. Returns `None` if they quit.
pub fn pick(session: &Session, prompt: &str, items: &[String]) -> Option<Vec<usize>> {
    Look::start(session).tick(prompt, items.iter().map(|item| (item.clone(), false)))
}

fn findings_so_far(project: &Project, root: &Path, request: &Request) -> Screen {
    let Survey { files, source } = Survey::of(project);
    let mut names = Vec::from_iter(files.iter().take(MAX_NAMED_FILES).map(ToString::to_string));
    if files.len() > MAX_NAMED_FILES {
        names.push(format!("{} more", files.len() - MAX_NAMED_FILES));
    }
    let title = format!("agentlay init in {}", project.world.env.shorten(root));
    let mut screen = Screen::of_lines(Tone::Strong, [title]);
    if files.is_empty() {
        screen.line(Tone::Plain, "Found no instruction files.");
    } else {
        screen.prose(Tone::Plain, format!("Found {}.", words::list(names)));
    }
    let hosts = project.hosts_with_own_files();
    if !hosts.is_empty() {
        let names = words::list(hosts.iter().map(|host| host.facts().name));
        screen.prose(Tone::Plain, format!("Found files of {names}."));
    }
    let is_here = |tool: &Tool| project.tree.node(&tool.folder()).is_some();
    for name in Tool::ALL.into_iter().filter(is_here).map(Tool::name) {
        let advice = format!(
            "Found {name}: quit, and run `agentlay init --from {name}` to migrate from it."
        );
        screen.line(Tone::Wary, advice);
    }
    let outlook = match request.move_source.as_ref().or(source.as_ref()) {
        Some(source) => {
            &format!("{source} will be the source, and the other hosts get copies of it.")
        }
        None => "The plan will name the source, which is the file that you edit.",
    };
    screen.line(Tone::Plain, outlook);
    screen.end();
    screen
}

/// Asks which hosts to set up. It offers the main hosts, and any other that is already chosen or has files here.
fn ask_for_profiles(
    session: &Session,
    look: &Look,
    project: &Project,
    request: &mut Request,
) -> Option<()> {
    let is_chosen = |id: &str| request.config.tools.iter().any(|chosen| chosen == id);
    let found = project.hosts_with_own_files();
    let is_offered = |facts: &&Facts| {
        let is_found = found.iter().any(|host| host.facts().id == facts.id);
        facts.is_main_profile() || is_chosen(facts.id) || is_found && facts.has_files()
    };
    let offered: Vec<&Facts> = session.facts().filter(is_offered).collect();
    let label = |facts: &Facts| format!("{} ({})", facts.name, facts.id);
    let items = offered
        .iter()
        .map(|facts| (label(facts), is_chosen(facts.id)));
    let prompt = "Which agents do you use? (Space picks, Enter goes on, Esc quits)";
    let picked = look.tick(prompt, items)?.into_iter();
    request.config.tools = picked.map(|index| offered[index].id.to_owned()).collect();
    let chosen = if request.config.tools.is_empty() {
        "none, so only AGENTS.md and .agents/ are written".into()
    } else {
        request.config.tools.join(", ")
    };
    session.log(format!("Hosts: {chosen}"));
    session.log("`agentlay init --tools +ID` adds another host, such as cursor or copilot.");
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
            "a copy for each host, a short guide, and workflow skills",
            full.clone(),
        ),
        (
            "Minimal",
            "only your own text, once, in AGENTS.md",
            setup::minimal(full),
        ),
    ];
    let describe = |(name, what, request): &(&str, &str, Request)| {
        let files = setup::make_plan(project, request).project.len();
        format!("{name}, {}: {what}", words::count(files, "file"))
    };
    let picked = look.select(
        "How much should agentlay set up?",
        &sizes.each_ref().map(describe),
    )?;
    let (name, _, request) = sizes.into_iter().nth(picked)?;
    session.log(format!("Set-up: {}", name.to_lowercase()));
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
    let answers = ["Yes, write them", "Show the diff", "No, quit"];
    loop {
        match look.select("Write these changes?", &answers)? {
            0 => return Some(()),
            1 => look.guard.page(
                session,
                show::diffs(plan, env, printer.results.in_colour).end(),
            ),
            _ => return None,
        }
    }
}
