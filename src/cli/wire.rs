//! The `wire` command.

use super::session::{Exit, Session};
use crate::disk::find_program;
use crate::hosts::hooks::{SOURCE_FILE, SOURCE_HOST};
use crate::inspect::wire::{Shell, Wiring};
use crate::model::{Code, Error, Finding};
use crate::project::Project;
use crate::report::json::Detail;
use crate::report::{Screen, Tone, machine};

pub fn run(session: &Session, host: Option<&str>, shell: Option<Shell>) -> Result<Exit, Error> {
    let place = session.place()?;
    let session = &session.at(&place.root)?;
    host.map(|id| session.host(id)).transpose()?;
    let project = Project::open(session.world, &place.root)?;
    let detection = project.detect_host(host);
    let mut wiring = Wiring::new(&project, &place.subfolder());
    if let Some(folder) = &session.options.folder {
        wiring.start_in(&crate::model::with_slashes(folder));
    }
    let own = detection.host.and_then(|host| wiring.host_channel(host));
    let mut screen = machine::detection(&detection);
    match detection.host {
        None => {
            let with_hooks = session.facts().filter(|facts| facts.hook.is_some());
            let ids = Vec::from_iter(with_hooks.map(|facts| facts.id)).join(", ");
            let advice = format!("For a host's turn-end hook, add --host with one of: {ids}.");
            screen.append(machine::prose(Tone::Plain, &advice));
        }
        Some(host) if own.is_none() => {
            let note = format!("agentlay has no turn-end hook for {}.", host.facts().name);
            screen.line(Tone::Plain, note);
        }
        Some(_) => {}
    }
    let shell = shell.unwrap_or(Shell::NATIVE);
    if matches!(shell, Shell::Powershell) {
        screen.line(Tone::Plain, "These commands are for PowerShell. Each one runs its script in the sh that comes with git.");
    }
    if project.config.local {
        screen.line(Tone::Plain, "This set-up is local, but git will see the files that these commands write, except the git hook.");
    }
    // Without --host, the project's hooks are offered to every chosen host too.
    let mut channels = Vec::from_iter(own);
    channels.extend(wiring.pack_hook_channels());
    let mut refusals = Vec::new();
    for other in &session.world.hosts {
        let id = other.facts().id;
        let is_detected = detection.host.is_some_and(|host| host.facts().id == id);
        let is_meant =
            is_detected || host.is_none() && project.config.tools.iter().any(|tool| tool == id);
        if is_meant && other.runs_hooks_of(SOURCE_HOST) {
            let note = format!(
                "{} runs the hooks in {SOURCE_FILE} itself, so they need no command here.",
                other.facts().name
            );
            screen.append(machine::prose(Tone::Plain, &note));
        }
        match wiring.guard_channel(*other) {
            Some(Ok(channel)) if is_meant || host.is_none() && channel.installed => {
                channels.push(channel)
            }
            // `wire` writes nothing, so a file that it cannot read is a warning here and not an error.
            Some(Err(finding)) if is_meant => refusals.push(Finding {
                code: Code::EntryBroken,
                ..finding
            }),
            _ => {}
        }
    }
    channels.extend(wiring.neutral_channels());
    let channels = Vec::from_iter(channels.into_iter().map(|channel| channel.for_shell(shell)));
    screen.section(machine::channels(&channels));
    let ask_tool = detection.host.and_then(|host| host.facts().ask_tool);
    let ask = ask_tool.map_or(String::new(), |tool| format!(" (with {tool})"));
    screen.section(machine::prose(
        Tone::Strong,
        &format!("Nothing was written or run. An agent must ask its operator{ask} before it runs one of these."),
    ));
    if !project.exists {
        let warning = "There is no agentlay project here yet: run `agentlay init` first.";
        screen.line(Tone::Wary, warning);
    }
    if find_program("agentlay", &session.world.env).is_none() {
        let warning = "agentlay is not on PATH, and these commands and hooks look for it there.";
        screen.line(Tone::Wary, warning);
    }
    let detail = Detail::Wire {
        wires: false,
        detection: (&detection).into(),
        channels,
    };
    let step = crate::report::Step::advice(
        "A hook runs code for everyone on the team. Get a person's consent, then run the `command` of the channel that you want.",
    );
    Ok(session.answer_with_steps(refusals, &screen, detail, vec![step]))
}

/// Prints a channel's file. Stdout must hold only that file, so a refusal goes to stderr.
pub fn render(session: &Session, id: &str) -> Result<Exit, Error> {
    let place = session.place()?;
    let project = Project::bare(session.world, &place.root);
    let rendered = Wiring::new(&project, &place.subfolder()).render(id)?;
    Ok(match rendered {
        Ok(bytes) => session.print_file(&bytes),
        Err(refusal) if session.options.json => {
            session.answer(vec![refusal], &Screen::default(), Detail::None)
        }
        Err(refusal) => {
            session.printer.log(&session.findings([&refusal]));
            Exit::Findings
        }
    })
}
