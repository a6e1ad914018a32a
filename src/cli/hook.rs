//! `check --hook`: silent on a pass, at most one block a turn, and never in the way when anything else goes wrong.

use super::session::{Exit, Session};
use crate::disk::{Place, State};
use crate::hosts::{Host, LoopBreaker};
use crate::inspect::wire::Wiring;
use crate::model::{Error, Finding, RelPath};
use crate::pipeline::{self, Goal, Request};
use crate::project::Project;
use crate::report::{Tone, plan as show};
use is_terminal::IsTerminal;
use serde_json::Value;
use std::time::Duration;

const INPUT_PATIENCE: Duration = Duration::from_secs(2);

/// Some hosts take any other exit status for a block, so this one is always 0.
pub fn run(session: &Session, host: &str) -> Exit {
    if let Err(error) = session.host(host).and_then(|host| answer(session, host)) {
        session.printer.log_line(
            Tone::Plain,
            format!("agentlay: the check was skipped: {}", error.message),
        );
    }
    Exit::Done
}

/// The host's JSON. It need not close the pipe, or send anything.
fn read_input() -> Value {
    if std::io::stdin().is_terminal() {
        return Value::Null;
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    let read = move || {
        _ = sender.send(
            serde_json::Deserializer::from_reader(std::io::stdin().lock())
                .into_iter::<Value>()
                .next(),
        )
    };
    _ = std::thread::Builder::new().spawn(read);
    receiver
        .recv_timeout(INPUT_PATIENCE)
        .ok()
        .flatten()
        .and_then(Result::ok)
        .unwrap_or_default()
}

fn answer(session: &Session, host: &dyn Host) -> Result<(), Error> {
    let (facts, env) = (host.facts(), &session.world.env);
    let loop_breaker = facts
        .hook
        .as_ref()
        .ok_or_else(|| Error::usage(format!("agentlay has no hook for {}", facts.name)))?
        .loop_breaker;
    let input = if loop_breaker == LoopBreaker::Caller {
        Value::Null
    } else {
        read_input()
    };
    // Another host may run this hook without sending the flag, as Cursor does, and may run it after an abort.
    let lacks_flag = input.is_object() && !input["stop_hook_active"].is_boolean();
    let loop_breaker = if lacks_flag {
        LoopBreaker::Alternate
    } else {
        loop_breaker
    };
    if input["status"]
        .as_str()
        .is_some_and(|status| status != "completed")
    {
        return Ok(());
    }
    let field = |names: &[&str]| names.iter().find_map(|name| input[name].as_str());
    // The hook runs wherever the model last went, which may be outside the project.
    let elsewhere = || {
        facts
            .hook
            .iter()
            .flat_map(|hook| hook.project_variable)
            .find_map(|name| Place::around(&env.path(name)?, env).ok())
    };
    let place = Some(session.place()?)
        .filter(|place| place.has_project)
        .or_else(elsewhere);
    let Some(place) = place.filter(|place| place.has_project) else {
        return Ok(());
    };
    let state = State::new(env, &place.root);
    let turn_id = field(&["turn_id", "prompt_id"]).filter(|_| !lacks_flag);
    let turn = format!(
        "{} {:?} {turn_id:?} {}",
        facts.id,
        field(&["conversation_id", "session_id", "sessionId"]),
        place.root.display()
    );
    let follows_a_block = match loop_breaker {
        LoopBreaker::Alternate => state.clear_turn(&turn) | (input["stop_hook_active"] == true),
        _ => input["stop_hook_active"] == true,
    };
    if follows_a_block {
        return Ok(());
    }
    let project = session.project(&place.root)?;
    let plan = pipeline::make(&project, &Request::new(Goal::Check, &project));
    let errors: Vec<&Finding> = plan
        .findings
        .iter()
        .filter(|finding| finding.is_error())
        .collect();
    if errors.is_empty() || another_hook_answers(&project, host) {
        return Ok(());
    }
    let is_first_block = match loop_breaker {
        // With no record of this block, nothing would stop the next one.
        LoopBreaker::Alternate => state.mark_turn(&turn).unwrap_or(false),
        _ => turn_id.is_none() || state.mark_turn(&turn).unwrap_or(true),
    };
    if is_first_block {
        session
            .printer
            .raw(format!("{}\n", host.block_turn(&show::for_a_model(&errors), &input)).as_bytes());
    }
    Ok(())
}

/// Whether this hook was called by another host, which has its own installed too.
fn another_hook_answers(project: &Project, host: &dyn Host) -> bool {
    let is_caller = |other: &&dyn Host| {
        let also_runs = other.facts().hook.as_ref().and_then(|hook| hook.also_runs);
        also_runs.is_some_and(|(variable, ids)| {
            project.world.env.get(variable).is_some() && ids.contains(&host.facts().id)
        })
    };
    project
        .world
        .hosts
        .iter()
        .copied()
        .filter(is_caller)
        .any(|other| Wiring::new(project, &RelPath::ROOT).is_hook_installed(other))
}
