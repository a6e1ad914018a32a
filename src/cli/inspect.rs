//! The read-only commands `explain`, `doctor`, `list` and `runtime`. They also work before `init`.

use super::session::{Exit, Session};
use crate::disk::{Place, find_program, read_user_file};
use crate::edit;
use crate::hosts::Host;
use crate::inspect;
use crate::inspect::listing::{self, Listed};
use crate::model::{Code, Error, Finding, Plan, Severity, words};
use crate::pipeline::{self, Goal, Request};
use crate::project::Project;
use crate::report::json::Detail;
use crate::report::machine::{self, Machine, UserConfig};
use crate::report::{self, Screen, Tone};
use std::path::Path;

pub fn explain(session: &Session, host: Option<&str>, start: Option<&Path>) -> Result<Exit, Error> {
    let is_a_folder = |word: &str| Place::exactly(&session.path(word.as_ref())).is_ok();
    let explained = |word: &str| {
        // The code may be pasted as a finding shows it, such as `error[mirror-stale]`.
        let word = word
            .rsplit('[')
            .next()
            .unwrap_or(word)
            .trim_end_matches(']');
        let word = word.to_lowercase().replace('_', "-");
        match Code::ALL.iter().copied().find(|code| code.name() == word) {
            Some(code) => Some((code.name(), code.severity(), report::codes::section(code))),
            None => report::codes::error(&word)
                .map(|(code, text)| (code, Severity::Error, text))
                .or_else(|| {
                    report::codes::reason(&word).map(|(code, text)| (code, Severity::Note, text))
                }),
        }
    };
    let word = host
        .filter(|word| start.is_none() && session.world.host(word).is_none() && !is_a_folder(word));
    if let Some((code, severity, text)) = word.and_then(explained) {
        let screen = report::codes::describe(code, severity, text);
        return Ok(session.answer(
            Vec::new(),
            &screen,
            Detail::ExplainCode {
                code,
                severity,
                text,
            },
        ));
    }
    // If the only argument is a folder and not a host, show the table of all hosts for that folder.
    let around = |folder: Option<&Path>| match folder {
        Some(folder) => Place::around(&session.path(folder), &session.world.env),
        None => session.place(),
    };
    let session = &session.at(&around(start)?.root)?;
    let (host, start) = match (host, start) {
        (Some(word), None) if session.world.host(word).is_none() && is_a_folder(word) => {
            (None, Some(Path::new(word)))
        }
        given => given,
    };
    let or_a_code = |id: &str| {
        session.host(id).map_err(|unknown| {
            match words::suggestion(id, Code::ALL.iter().map(|code| code.name())) {
                hint if hint.is_empty() || unknown.message.contains("did you mean") => unknown,
                hint => Error::usage(format!("there is no host or finding code \"{id}\"{hint}")),
            }
        })
    };
    let host = host.map(or_a_code).transpose()?;
    let place = around(start)?;
    let hosts = host.map_or_else(|| side_by_side(session, &place), |host| vec![host]);
    let mut loads = inspect::explain::explain(session.world, &place, &hosts);
    if let Some(host) = host
        && let Some(one) = loads.pop()
    {
        let screen = report::explain::one(host.facts().name, &place.subfolder().to_string(), &one);
        return Ok(session.answer(Vec::new(), &screen, Detail::Explain(one)));
    }
    let screen = report::explain::all(&loads);
    Ok(session.answer(Vec::new(), &screen, Detail::ExplainAll { hosts: loads }))
}

/// The main hosts, and any other that the project has chosen.
fn side_by_side(session: &Session, place: &Place) -> Vec<&'static dyn Host> {
    let chosen = Project::open(session.world, &place.root)
        .map(|project| project.config.tools)
        .unwrap_or_default();
    let hosts = session.world.hosts.iter().copied();
    hosts
        .filter(|host| host.facts().is_main || chosen.iter().any(|id| id == host.facts().id))
        .collect()
}

fn main_hosts(session: &Session) -> Vec<&'static dyn Host> {
    let hosts = session.world.hosts.iter().copied();
    hosts.filter(|host| host.facts().is_main).collect()
}

pub fn doctor(session: &Session, host: Option<&str>) -> Result<Exit, Error> {
    let root = session.place()?.root;
    let session = &session.at(&root)?;
    host.map(|id| session.host(id)).transpose()?;
    let world = session.world;
    let detection = Project::open(world, &root)
        .unwrap_or_else(|_| Project::bare(world, &root))
        .detect_host(host);
    let mut plan = Plan::default();
    let mut examine = |host: &&'static dyn Host| {
        edit::repair::examine_personal(world, *host, false, &mut plan);
        let facts = (*host).facts();
        let configs = facts
            .configs
            .personal
            .iter()
            .filter_map(|name| facts.personal_path(&world.env, name))
            .filter(|path| !matches!(read_user_file(path), Ok(None)))
            .map(|path| world.env.shorten(&path))
            .map(|path| UserConfig {
                healthy: plan.findings.iter().all(|finding| finding.path != path),
                path,
            })
            .collect();
        let path = find_program(facts.program, &world.env).map(|path| world.env.shorten(&path));
        Machine {
            id: facts.id,
            name: facts.name,
            on_path: path.is_some(),
            path,
            configs,
        }
    };
    let hosts: Vec<Machine> = world
        .hosts
        .iter()
        .filter(|host| !host.facts().is_internal)
        .map(&mut examine)
        .collect();
    let mut screen = machine::detection(&detection);
    screen.section(machine::hosts(&hosts));
    let loads = inspect::explain::explain(world, &session.place()?, &main_hosts(session));
    screen
        .section(report::explain::all(&loads))
        .section(report::explain::clashes(&loads));
    if plan.findings.is_empty() {
        screen.gap().line(Tone::Good, "No problems found.");
    }
    let detail = Detail::Doctor {
        detection: (&detection).into(),
        hosts,
        loads,
    };
    Ok(session.answer(plan.findings, &screen, detail))
}

pub fn list(session: &Session, word: Option<&str>) -> Result<Exit, Error> {
    let project = Project::open(session.world, &session.place()?.root)?;
    let word = word.unwrap_or_default().to_lowercase();
    let matches = |entry: &Listed| {
        let description = entry.description.as_deref().unwrap_or_default();
        let texts = [
            &crate::model::pack::entry_id(entry.kind, &entry.name),
            description,
        ];
        texts.iter().any(|text| text.to_lowercase().contains(&word))
    };
    let mut entries = listing::list(&project);
    entries.retain(matches);
    let (mut notes, mut steps) = (Plan::default(), Vec::new());
    if project.exists {
        let checked = pipeline::make(&project, &Request::new(Goal::Check, &project));
        listing::name_what_sync_leaves_out(&mut entries, &checked);
        notes.findings = checked.findings;
        if notes.findings.iter().any(Finding::is_error) {
            let check = format!(
                "The set-up has errors. `agentlay check{}` lists them.",
                session.flags()
            );
            steps.push(report::Step::with_command(check));
        }
        notes.findings.retain(|note| {
            (note.is_quiet() || note.code == Code::NotShared)
                && format!("{} {}", note.path, note.message)
                    .to_lowercase()
                    .contains(&word)
        });
    }
    let notes = session.shown(notes).findings;
    let mut screen = report::catalog::entries(&entries);
    screen.section(report::plan::findings(&notes, session.options.verbose));
    Ok(session.answer_with_steps(
        if session.options.json {
            notes
        } else {
            Vec::new()
        },
        &screen,
        Detail::List { entries },
        steps,
    ))
}

pub fn runtime(session: &Session, have: &[String], forced: Option<&str>) -> Result<Exit, Error> {
    let project = Project::bare(session.world, &session.place()?.root);
    let inventory: Vec<&str> = have
        .iter()
        .flat_map(|names| names.split(|c: char| c.is_whitespace() || "[]\"'`".contains(c)))
        .filter(|name| !name.is_empty())
        .collect();
    let mut findings = Vec::new();
    let (runtime, probes) = inspect::runtime::choose(&project, &inventory, forced, &mut findings)?;
    let line = format!(
        "[runtime] {}: {} (tier {}) — {}",
        runtime.source, runtime.name, runtime.tier, runtime.reason
    );
    let screen = Screen::of_lines(Tone::Plain, [line]);
    // Agents expect exactly one line on stdout, so the findings go to stderr.
    if !session.options.json {
        session.printer.log(&session.findings(&findings));
        findings.clear();
    }
    Ok(session.answer(findings, &screen, Detail::Runtime { runtime, probes }))
}
