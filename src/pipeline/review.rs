//! The checks, repairs and reports that a run makes in addition to writing its outputs.

use super::{Goal, Request, run_bits};
use crate::catalog;
use crate::edit::entries::confirm_no_ban_is_escaped;
use crate::edit::repair;
use crate::inspect::cost;
use crate::inspect::entry_choices;
use crate::inspect::lint;
use crate::model::{Code, Finding, Part, RelPath, Root};
use crate::plan::Engine;
use crate::safety;
use crate::text::{Encoding, encoding_of};
use std::collections::BTreeSet;

pub fn review_powers(engine: &mut Engine) {
    let entries = engine.entries();
    let review = safety::powers::review(&engine.inputs, &entries);
    engine.withheld.take_in(review.withheld);
    engine.plan.findings.extend(review.findings);
    if let Some(refusal) = review.refusal {
        engine.plan.refuse(refusal);
    }

    // Shared files must not depend on one machine's personal config. So only a hidden server is withheld, and a clash
    // in a shared file fails only `check`.
    for (target, clash) in safety::personal::clashes(&engine.inputs) {
        if matches!(target.part, Part::Server(_)) && engine.inputs.checkout().hides(&target.path) {
            let message = format!("{}, so it is withheld", clash.message);
            engine.withheld.add(
                target,
                Finding {
                    code: Code::Withheld,
                    message,
                    ..clash
                },
            );
        } else if engine.is_checking() {
            engine.report(clash);
        } else if engine
            .inputs
            .draft
            .changed()
            .any(|path| *path == target.path)
        {
            engine.plan.alerts.push(alert_of(&clash));
        }
    }
    for clash in safety::ignored_limits::findings(&engine.inputs, &entries) {
        if engine.is_checking() {
            engine.report(clash);
        } else if engine.inputs.draft.changed().next().is_some() {
            engine.plan.alerts.push(alert_of(&clash));
        }
    }
}

fn alert_of(clash: &Finding) -> String {
    format!(
        "On this machine, {}. To fix that, {}.",
        clash.message, clash.fix
    )
}

/// Reports on the finished draft.
pub fn examine(
    engine: &mut Engine,
    request: &Request,
    folders: &[RelPath],
    read: &[RelPath],
) -> Result<(), Finding> {
    mend_encodings(engine, request.goal, read)?;
    let entries = engine.entries();
    let mut were_here = BTreeSet::new();
    if engine.inputs.root == Root::Home
        && (request.goal != Goal::Check || !engine.inputs.config.entries.is_empty())
    {
        were_here =
            engine.exchange_known_entries(&entry_choices::known_ids(&engine.inputs, &entries));
        confirm_no_ban_is_escaped(&engine.inputs, &entries, &were_here)?;
    }
    let inputs = &engine.inputs;
    let findings = &mut engine.plan.findings;
    findings.extend(catalog::faults(inputs, &entries));
    findings.extend(run_bits::not_in_the_index(inputs));
    let (unknown, has_a_slip) =
        entry_choices::unknown(inputs, &entries, &|id| were_here.contains(id));
    // A misspelled entry name in the config stops the run. Otherwise the intended entry would reach hosts that
    // should not get it.
    engine.plan.is_refused |= has_a_slip;
    findings.extend(unknown);
    findings.extend(entry_choices::unfollowed(inputs, &entries));
    findings.extend(safety::accounts::shared_places(inputs));
    let not_shared = lint::not_shared(inputs, &entries, folders);
    if request.lints() {
        findings.extend(lint::texts(inputs, read));
        findings.extend(lint::hosts(inputs, folders, &entries));
        findings.extend(lint::entries(inputs, &entries));
        findings.extend(lint::hooks::unrunnable(inputs));
        findings.extend(crate::inspect::guards::absolute::findings(inputs));
        findings.extend(lint::fallback(inputs, folders));
        findings.extend(lint::stale::in_entries(inputs, &entries, read));
    }
    if request.goal == Goal::Check {
        findings.extend(cost::findings::over_budget(inputs, &entries));
        findings.extend(crate::inspect::guards::unloadable_files(inputs));
        findings.extend(crate::inspect::packs::findings(inputs, &entries));
    }
    if !request.packs.is_empty()
        && request.goal != Goal::Repair
        && let Some(growth) = cost::findings::growth(inputs, &entries)
    {
        engine.plan.messages.push(growth);
        engine
            .plan
            .alerts
            .extend(cost::findings::consequences(inputs, &entries));
    }
    engine.name_what_is_not_shared(not_shared, request.lints());
    Ok(())
}

pub fn mend_configs(engine: &mut Engine, request: &Request) -> Result<(), Finding> {
    let is_repair = request.goal == Goal::Repair;
    for host in engine.inputs.project.world.hosts.iter().copied() {
        let is_mended_by_init =
            host.facts().configs.mended_by_init && engine.inputs.is_chosen(host);
        if is_repair || request.goal == Goal::Init && is_mended_by_init {
            repair::mend_project(engine, host)?;
        }
    }
    if is_repair {
        repair::mend_skills(engine)?;
        repair::mend_entries(engine)?;
    }
    Ok(())
}

/// Reports on the hosts' config files as the draft has them, with its repairs and servers.
pub fn examine_configs(engine: &mut Engine, request: &Request) {
    for host in engine.inputs.project.world.hosts.iter().copied() {
        if request.goal == Goal::Repair || request.lints() && engine.inputs.is_chosen(host) {
            repair::examine_project(engine, host);
        }
    }
}

fn mend_encodings(engine: &mut Engine, goal: Goal, read: &[RelPath]) -> Result<(), Finding> {
    let is_utf16 = |path: &&RelPath| {
        let file = engine.inputs.draft.get(path);
        file.is_some_and(|file| encoding_of(&file.bytes) != Encoding::Utf8)
    };
    let paths: Vec<RelPath> = read.iter().filter(is_utf16).cloned().collect();
    if goal == Goal::Repair {
        return repair::save_as_utf8(engine, &paths, "converted to UTF-8");
    }
    for path in paths {
        let message = format!("{path} is UTF-16, which hosts cannot read");
        engine.report(Finding::new(
            Code::EncodingUnreadable,
            &path,
            message,
            "agentlay repair",
        ));
    }
    Ok(())
}
