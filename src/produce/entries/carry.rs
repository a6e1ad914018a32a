//! Carrying an edit of a translation back to its source. Only the edited fields change, so the source keeps whatever
//! the translation's format cannot express.

use super::format;
use crate::catalog::place_of;
use crate::document::fields::Fields;
use crate::guards::glob;
use crate::hosts::adapt;
use crate::model::Command;
use crate::model::{Definition, RelPath, Subagent, Tool, Trigger};
use crate::project::Inputs;
use crate::text::respell;
use crate::text::trim_blank_lines;
use std::collections::BTreeSet;

fn take<T: PartialEq + Clone>(source: &mut T, before: &T, after: &T) {
    if before != after {
        source.clone_from(after);
    }
}

/// Applies an edit of a text to the source. The words that were not edited keep the source's spelling.
fn take_text(source: &mut String, before: &str, after: &str) {
    let [before, own, after] = [before, source, after].map(trim_blank_lines);
    *source = respell::or_as_edited(&before, &after, &own);
}

/// Applies the added and removed globs to the source. Its other globs stay as they are spelled, including those that the
/// translation could not hold.
fn take_globs(source: &mut Vec<String>, before: &[String], after: &[String]) {
    let bare = |glob: &str| {
        glob.trim_start_matches("**/")
            .trim_start_matches(['.', '/'])
            .to_owned()
    };
    let is_among =
        |globs: &[String], glob: &str| globs.iter().any(|other| bare(other) == bare(glob));
    let removed = Vec::from_iter(before.iter().filter(|glob| !after.contains(glob)).cloned());
    let mut kept = Vec::new();
    for own in source.drain(..) {
        // One glob with braces may have become several, of which only some were removed.
        let forms = glob::without_braces(&own);
        match forms.iter().any(|form| is_among(&removed, form)) || is_among(&removed, &own) {
            true => kept.extend(
                forms
                    .into_iter()
                    .filter(|form| !is_among(&removed, form) && !is_among(&removed, &own)),
            ),
            false => kept.push(own),
        }
    }
    kept.extend(after.iter().filter(|glob| !before.contains(glob)).cloned());
    *source = kept;
}

fn has(agent: &Subagent, tool: &Tool) -> bool {
    !agent.denied.contains(tool)
        && agent
            .allowed
            .as_ref()
            .is_none_or(|tools| tools.contains(tool))
}

fn named_tools(agents: [&Subagent; 2]) -> impl Iterator<Item = &Tool> {
    agents
        .into_iter()
        .flat_map(|agent| agent.allowed.iter().flatten().chain(&agent.denied))
}

fn take_tools(source: &mut Subagent, before: &Subagent, after: &Subagent) {
    if before.allowed.is_some() != after.allowed.is_some() {
        source.allowed.clone_from(&after.allowed);
        return;
    }
    for tool in named_tools([before, after]).filter(|tool| has(before, tool) != has(after, tool)) {
        source.denied.retain(|other| other != tool);
        source
            .allowed
            .iter_mut()
            .for_each(|tools| tools.retain(|other| other != tool));
        match (&mut source.allowed, has(after, tool)) {
            (Some(tools), true) => tools.push(tool.clone()),
            (None, false) => source.denied.push(tool.clone()),
            _ => {}
        }
    }
}

/// Returns the source with the edit applied, or `None` if the edit changed something that cannot be carried back.
fn edited(source: &Definition, before: &Definition, after: &Definition) -> Option<Definition> {
    let mut source = source.clone();
    let fits = match (&mut source, before, after) {
        (
            Definition::Subagent(source),
            Definition::Subagent(before),
            Definition::Subagent(after),
        ) => {
            take(
                &mut source.description,
                &before.description,
                &after.description,
            );
            take(&mut source.max_turns, &before.max_turns, &after.max_turns);
            take_text(&mut source.prompt, &before.prompt, &after.prompt);
            take_tools(source, before, after);
            (&before.name, &before.other_keys, &before.other_limits)
                == (&after.name, &after.other_keys, &after.other_limits)
        }
        (Definition::Command(source), Definition::Command(before), Definition::Command(after)) => {
            take(
                &mut source.description,
                &before.description,
                &after.description,
            );
            take_text(&mut source.prompt, &before.prompt, &after.prompt);
            true
        }
        (Definition::Rule(source), Definition::Rule(before), Definition::Rule(after)) => {
            take(
                &mut source.description,
                &before.description,
                &after.description,
            );
            match (&mut source.trigger, &before.trigger, &after.trigger) {
                (Trigger::Paths(own), Trigger::Paths(before), Trigger::Paths(after)) => {
                    take_globs(own, before, after)
                }
                (own, before, after) => take(own, before, after),
            }
            take_text(&mut source.text, &before.text, &after.text);
            before.name == after.name
        }
        _ => false,
    };
    (fits && !after.text().trim().is_empty()).then_some(source)
}

/// Whether `result` has the edited fields exactly as the user typed them.
fn has_arrived(before: &Definition, after: &Definition, result: &Definition) -> bool {
    match (before, after, result) {
        (
            Definition::Subagent(before),
            Definition::Subagent(after),
            Definition::Subagent(result),
        ) => {
            let mut changed =
                named_tools([before, after]).filter(|tool| has(before, tool) != has(after, tool));
            changed.all(|tool| has(result, tool) == has(after, tool))
                && result.max_turns == after.max_turns
        }
        (_, Definition::Command(after), Definition::Command(result)) => {
            after.description == result.description
        }
        (_, Definition::Rule(after), Definition::Rule(result)) => {
            let has_the_same_scope = match (&after.trigger, &result.trigger) {
                (Trigger::Paths(typed), Trigger::Paths(globs)) => {
                    BTreeSet::from_iter(typed) == BTreeSet::from_iter(globs)
                }
                (typed, trigger) => typed == trigger,
            };
            has_the_same_scope && after.description == result.description
        }
        _ => false,
    }
}

/// Returns the source's new text, given the translation at `copy` before and after an edit.
pub fn source_with_edit(
    inputs: &Inputs,
    (source, text): (&RelPath, &str),
    copy: &RelPath,
    before: &str,
    after: &str,
) -> Option<String> {
    let hosts = &inputs.project.world.hosts;
    let read = |path, text: &str| format::read(hosts, path, text.as_bytes());
    let read_copy = |text: &str| format::read_copy(hosts, copy, text.as_bytes());
    let old = read(source, text)?;
    let ((before, stated), (after, restated)) = (read_copy(before)?, read_copy(after)?);
    // The line that states the limits is generated, so an edit of it has no place in the source. A copy without that
    // line may still hold other edits.
    if stated != restated && (restated.is_some() || before == after) {
        return None;
    }
    let (host, new) = (place_of(hosts, source)?.0, edited(&old, &before, &after)?);
    let spell = |definition: &Definition| match definition {
        Definition::Subagent(agent) => host.write_subagent(agent),
        Definition::Command(command) => adapt::command(
            host,
            &Command {
                other_limits: Vec::new(),
                ..command.clone()
            },
        ),
        Definition::Rule(rule) => host.write_rule(rule),
    };
    let (was, is) = (spell(&old)?.text, spell(&new)?.text);
    let as_typed = respell::exactly(&was, &is, text);
    let [own, was, is] = [text, &was, &is].map(|text| Fields::parse(text, source.extension()));
    let (was, is) = (was?, is?);
    let own = own?;
    // If the source's list differs from what the dialect would write, it has items that only its host understands. Such
    // a list is patched item by item instead of being replaced.
    let is_list = |key: &str| {
        [&own, &was, &is]
            .iter()
            .all(|fields| fields.list(key).is_some())
            && !own.agrees_with(&was, key)
    };
    let mut patched = own.overlaid(&is, |key| !was.agrees_with(&is, key) && !is_list(key));
    for key in is
        .keys()
        .filter(|key| !was.agrees_with(&is, key) && is_list(key))
    {
        let so_far = Fields::parse(&patched, source.extension())?;
        patched = so_far.with_items_changed(key, &was.list(key)?, &is.list(key)?)?;
    }
    let stored = read(source, &patched)?;
    // An edited field keeps its quotes and its host's own notation, provided that this gives the same entry. A dialect
    // may reword a prompt when it writes one, so the two entries are also compared in their written form.
    let spelled = |definition: &Definition| spell(definition).map(|written| written.text);
    let typed = as_typed.as_ref().and_then(|text| read(source, text));
    let is_same = typed.is_some_and(|typed| typed == stored || spelled(&typed) == spelled(&stored));
    let patched = as_typed.filter(|_| is_same).unwrap_or(patched);
    // A rewritten field ends with a newline, which the source's last line may not have had.
    let patched = match patched.strip_suffix('\n') {
        Some(trimmed) if !text.ends_with('\n') => trimmed.to_owned(),
        _ => patched,
    };
    // Rewriting a field must not drop what only the source's host understands in it.
    let keeps_its_own = match (&old, &stored) {
        (Definition::Subagent(old), Definition::Subagent(stored)) => {
            (&old.other_keys, &old.other_limits) == (&stored.other_keys, &stored.other_limits)
        }
        _ => true,
    };
    let (result, _) = read_copy(&format::write(
        hosts,
        copy,
        &super::context::complete(inputs, source, stored),
    )?)?;
    (keeps_its_own && has_arrived(&before, &after, &result)).then_some(patched)
}
