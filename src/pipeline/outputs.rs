//! Bringing every output in step: choosing the pins, running the producers, and moving the source if
//! that was requested.

use super::{Goal, Request};
use crate::edit::entries::EntryEdit;
use crate::edit::relocate;
use crate::hosts::BASELINE_FILE;
use crate::inspect::{self};
use crate::model::CONFIG_PATH;
use crate::model::{Code, Finding, Part, RelPath, Target};
use crate::plan::Engine;
use crate::produce::entries::Translations;
use crate::produce::guards::Guards;
use crate::produce::instructions::{Guide, Installed, Layout, Mirrors};
use crate::produce::pinned::{Deliveries, Pinned, Reach, Supply};
use crate::produce::servers::Servers;
use crate::produce::skills::Skills;
use crate::text::Text;

/// Brings every output in step. Returns the instruction files and imports that were read.
pub fn produce(
    engine: &mut Engine,
    request: &Request,
    mirrors: &Mirrors,
) -> Result<Vec<RelPath>, Finding> {
    let layout = mirrors.layout;
    let pinned = pin(engine, request)?;
    let last_guide = || {
        let last = engine.record.last_write(&Target::new(
            &RelPath::from_trusted(BASELINE_FILE),
            Part::Guide,
        ));
        Text::lf_of(&last?.bytes)
    };
    let installed = Installed {
        fingerprint: pinned.pins.guide.as_ref(),
        last_written: &last_guide,
    };
    let guide = Guide::new(
        &engine.inputs,
        mirrors.layout,
        mirrors.folders,
        &pinned,
        &installed,
    );
    let pins = &mut engine.inputs.ledger.pins;
    pins.clone_from(&pinned.pins);
    pins.guide = guide
        .pin()
        .or(pins.guide.take())
        .filter(|_| request.config.guide);
    if request.goal == Goal::Uninstall {
        // Removing a mirror restores the file's original, so the guide must be removed first.
        let [outcome] = engine.converge([&guide])?;
        engine.conclude(outcome);
    }
    let servers = Servers::default();
    let [
        supplied,
        skills,
        translations,
        servers,
        guards,
        mut mirrors,
        guide,
    ] = engine.converge([
        &pinned,
        &Skills,
        &Translations,
        &servers,
        &Guards,
        mirrors,
        &guide,
    ])?;
    if request.move_source.is_some() {
        mirrors.messages.clear();
        // Half a move would leave some hosts without their text.
        mirrors.is_refused |= mirrors
            .findings
            .iter()
            .any(|finding| finding.code == Code::FileRefused);
    }
    let mut read = std::mem::take(&mut mirrors.read);
    read.sort_unstable();
    read.dedup();
    engine.plan.has_imports = read
        .iter()
        .any(|path| !layout.is_instruction_name(path.name()));
    let has_written_guards = guards.has_written;
    for outcome in [
        supplied,
        skills,
        translations,
        servers,
        guards,
        mirrors,
        guide,
    ] {
        engine.conclude(outcome);
    }
    if engine.inputs.wants_core {
        let (findings, tallies) = inspect::guards::losses(&engine.inputs);
        engine.plan.findings.extend(findings);
        if has_written_guards {
            engine.plan.messages.extend(tallies);
        }
    }
    engine.name_leftovers_of_skills();
    engine.plan.messages.extend(pinned.messages);
    engine.plan.alerts.extend(pinned.alerts);
    engine.plan.review = pinned.review;
    Ok(read)
}

/// Decides which version of the payload and of each pack the project should have.
fn pin(engine: &mut Engine, request: &Request) -> Result<Pinned, Finding> {
    let supply = Supply {
        reach: match request.goal {
            Goal::Init => Reach::NewProfiles,
            Goal::Update => Reach::ThisRelease,
            _ => Reach::Installed,
        },
        deliveries: &request.packs,
        only_restores: request.goal == Goal::Repair,
    };
    let entries = engine.entries();
    Pinned::new(&engine.inputs, &entries, &engine.lock.ledger.pins, &supply)
}

/// Adds hosts to the config's `from`. A pack's entry is installed in the dialect in which it was written, so that
/// host's files must count as sources.
pub fn add_source_hosts(engine: &mut Engine, deliveries: &Deliveries) {
    let chosen = deliveries.values().flat_map(|delivery| &delivery.chosen);
    for host in chosen.filter_map(|(entry, _)| entry.host) {
        if !engine.inputs.is_source(host) {
            engine.inputs.config.from.push(host.facts().id.to_owned());
            engine.sources_changed();
        }
    }
}

/// Moves the source to `target`. Edits are first carried back to the old source, under the layout in which
/// they were made.
pub fn move_source(
    engine: &mut Engine,
    mirrors: &Mirrors,
    target: &RelPath,
) -> Result<(), Finding> {
    let stored = engine.inputs.project.config.layout;
    let wanted = std::mem::replace(&mut engine.inputs.config.layout, stored);
    let before = Mirrors {
        layout: &Layout::of(&engine.inputs),
        ..*mirrors
    };
    let [outcome] = engine.converge([&before])?;
    let is_in_the_way =
        |finding: &&Finding| finding.is_error() && finding.code != Code::MirrorOrphaned;
    if let Some(obstacle) = outcome.findings.iter().find(is_in_the_way).cloned() {
        engine.conclude(outcome);
        return Err(obstacle);
    }
    if target.name() != BASELINE_FILE {
        let restoring = Mirrors {
            restores_imports: true,
            ..before
        };
        engine.converge([&restoring])?;
    }
    engine.inputs.config.layout = wanted;
    relocate::move_source(engine, mirrors.layout, mirrors.folders, target)?;
    relocate::settle_stubs(engine, mirrors.layout, mirrors.folders)?;
    relocate::follow_moved_files(engine, mirrors.layout, mirrors.folders)
}

/// Creates, renames or removes an entry. Edits in copies are carried back first, so that the entry is complete when it
/// is renamed or removed.
pub fn edit_entry(
    engine: &mut Engine,
    request: &Request,
    mirrors: &Mirrors,
    edit: &EntryEdit,
) -> Result<(), Finding> {
    carry_first(engine, request, mirrors)?;
    if engine.open_questions > 0 {
        let message = "the entry was not changed, because a question about a copy is still open";
        return Err(Finding::new(
            Code::FileRefused,
            CONFIG_PATH,
            message,
            "run `agentlay sync` and answer its question, then run this again",
        ));
    }
    edit.apply(engine)
}

/// Brings every output in step before a source is rewritten, so that the source holds all edits that were made in its
/// copies.
pub fn carry_first(
    engine: &mut Engine,
    request: &Request,
    mirrors: &Mirrors,
) -> Result<(), Finding> {
    produce(engine, request, mirrors)?;
    let carried = &engine.carried_edits[engine.confirmed_edits..];
    crate::safety::carried::confirm(carried, &engine.inputs.draft)?;
    engine.confirmed_edits = engine.carried_edits.len();
    // Without this, a withheld output would be written under its old name and then reported as removed.
    super::review::review_powers(engine);
    // Findings that still apply after the rewrite will be reported again. Keep only the errors and those that describe
    // what this pass did.
    engine.plan.findings.retain(|finding| {
        finding.is_error() || matches!(finding.code, Code::Kept | Code::SecretInText)
    });
    Ok(())
}
