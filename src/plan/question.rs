//! Turning a question into a finding that shows what is in doubt, both sides, and the commands that settle it.

use super::case::{Actual, Case};
use super::decide::{Decision, Doubt, can_keep_both};
use super::round::Judged;
use crate::disk::Node;
use crate::model::{Code, Finding, Part, Provenance, RelPath, Root, Target, words};
use crate::produce::{OnEdit, Output, Producer};
use crate::project::Inputs;
use crate::safety::carried::CarriedEdit;
use crate::text::merge::Collision;
use crate::text::{is_blank, secrets};
use std::collections::{BTreeMap, BTreeSet};

/// What is in doubt, and what each of the two answers does.
struct Question {
    what: String,
    for_source: String,
    for_copy: String,
}

/// Returns the file that has replaced a folder above the output's source.
fn file_in_the_way(inputs: &Inputs, output: &Output) -> Option<RelPath> {
    let mut above = output.sources.first()?.parent().ancestors().into_iter();
    above.find(|folder| inputs.draft.node(folder) == Some(Node::File))
}

/// `source` is the first source as the message names it, and `path` lists every source that the answer concerns.
fn question(
    inputs: &Inputs,
    case: &Case,
    (doubt, collision): (&Doubt, &Collision),
    path: &str,
    source: &str,
) -> Question {
    let target = &case.output.target;
    let copy = &target.path;
    let ask = |what: String, for_source: &str, for_copy: &str| Question {
        what,
        for_source: for_source.to_owned(),
        for_copy: for_copy.to_owned(),
    };
    let either = |what| {
        ask(
            what,
            &format!("uses the text of {path} where they conflict"),
            &format!("uses the text of {copy} where they conflict"),
        )
    };
    let keep_or_delete = |what| {
        ask(
            what,
            &format!("keeps that text, and writes it to {copy} again"),
            &format!("takes it out of {path}, and carries back whatever replaced it"),
        )
    };
    let cannot_carry = |claim: &str| {
        let what = format!("{target} {claim}, and this edit cannot be carried back to {path}");
        ask(
            what,
            &format!("overwrites it (make the edit in {path} first)"),
            "keeps it as yours",
        )
    };
    match doubt {
        Doubt::CannotCarry | Doubt::ConflictMarkers(_) | Doubt::BecomesManaged => {
            cannot_carry("was edited")
        }
        Doubt::NoRecord if case.output.on_edit != OnEdit::CarryBack => {
            cannot_carry("may have been edited (there is no record)")
        }
        Doubt::NoRecord => either(format!(
            "{target} differs from {source}, and there is no record of which one was edited, because {}",
            why_no_record(inputs, copy)
        )),
        Doubt::BothEdited
            if target.part == Part::Mirror
                && collision.places().all(|place| is_blank(&place.source)) =>
        {
            ask(
                format!(
                    "{copy} was edited in text that it no longer gets: that text was deleted from {source}, or it came from a rule or an import that is now left out"
                ),
                "drops that text (to keep the edit of a rule or an imported file, first make it in that file)",
                &format!("adds that text to {path}"),
            )
        }
        Doubt::BothEdited => either(format!(
            "{source} and {copy} were both edited in the same place"
        )),
        Doubt::TwoBases => either(format!(
            "{target} differs from {source}, and the history does not show which one was edited"
        )),
        Doubt::OldRendering => either(format!(
            "{target} differs from {source}: it was edited, or an older agentlay wrote it this way"
        )),
        Doubt::PutBack => keep_or_delete(format!(
            "{target} lacks text that {source} has: it was deleted here, or git put an older {copy} back"
        )),
        Doubt::CarryWithdrawn => keep_or_delete(format!(
            "text that was carried back from {copy} is gone from that file, but {source} still has it: it was deleted here, or git put an older {copy} back"
        )),
        Doubt::LeftApart => keep_or_delete(format!(
            "one commit changed both {source} and {copy} and left them different, and {copy} lacks text that the source has: it was deleted here, or a conflict was resolved with an older {copy}"
        )),
        Doubt::Superseded => either(format!(
            "{target} has text that was removed from {source}: it was typed here again, or a stash, a reset or an editor put an older {copy} back"
        )),
        Doubt::CarryUndone => ask(
            format!(
                "an edit that came from {copy} is no longer in {source}: it was removed from the source on purpose, or the source was rolled back and the edit was made here again"
            ),
            "drops the edit everywhere",
            &format!("carries it to {path} again"),
        ),
        Doubt::CopyCutOff => keep_or_delete(format!(
            "{target} ends early, and lacks the rest of what {source} has: it was cut off, or the rest was deleted here"
        )),
        Doubt::SourceDamaged(damaged)
            if matches!(target.part, Part::Server(_)) && case.wanted.is_none() =>
        {
            ask(
                format!(
                    "{damaged} is empty, cut off, missing or without its list of servers, as after a reset, and {copy} may hold the last copy of this server"
                ),
                &format!("removes the server from {copy}"),
                "keeps it as yours",
            )
        }
        Doubt::SourceDamaged(damaged) => ask(
            format!(
                "{damaged} is empty or cut off, perhaps by accident, and {copy} may hold the last copy of its text"
            ),
            &format!("takes that text out of {copy}"),
            if case.wanted.is_some() {
                "carries it back"
            } else {
                "keeps that text"
            },
        ),
        Doubt::SourceDeleted | Doubt::AdoptedDeleted => ask(
            format!(
                "{path} was deleted, and this copy may hold an edit, or may have been kept on purpose"
            ),
            "deletes the copy",
            &match file_in_the_way(inputs, &case.output) {
                Some(file) => {
                    format!("keeps its text as a source, and deletes {file} to make room")
                }
                None => "keeps its text as a source".to_owned(),
            },
        ),
        Doubt::KeptByGit => ask(
            format!(
                "{target} was made from {path} and was removed on one branch, but git has kept the other branch's version"
            ),
            "removes it",
            "keeps it as yours, so the host keeps the entry",
        ),
        Doubt::Banned if target.part == Part::File => ask(
            format!("{target} was edited, and its host must no longer get this entry"),
            "removes the file and the edit",
            "keeps it as yours, so the host keeps the entry",
        ),
        Doubt::Banned => ask(
            format!(
                "{target} was edited, and that server has since been switched off in its source"
            ),
            "removes the server and the edit",
            "keeps it as yours, switched on",
        ),
        Doubt::Drastic(effect) => ask(
            format!("carrying this edit back would {effect}"),
            "drops the edit",
            &format!("lets it {effect}"),
        ),
    }
}

fn why_no_record(inputs: &Inputs, copy: &RelPath) -> &'static str {
    let tree = &inputs.project.tree;
    if tree.git.head().is_none() || !tree.git.tracks(copy) {
        "agentlay has not seen the two agree here, and git has no history of this file"
    } else if tree.git.is_shallow() {
        "this clone is shallow (`git fetch --unshallow` fetches the history)"
    } else {
        "the two do not agree in any recent commit"
    }
}

/// Returns the source of each place that a question is about.
fn sources(
    inputs: &Inputs,
    producer: &dyn Producer,
    output: &Output,
    doubt: &Doubt,
    collision: &Collision,
) -> Vec<RelPath> {
    let (lines, main) = (collision.source_lines(), output.sources.first());
    let found = match doubt {
        Doubt::SourceDamaged(damaged) => Some(vec![damaged.clone(); lines.len()]),
        _ => producer.sources_of(inputs, output, &lines),
    };
    found.unwrap_or_else(|| vec![main.cloned().unwrap_or_default(); lines.len()])
}

pub fn finding(
    inputs: &Inputs,
    producer: &dyn Producer,
    case: &Case,
    doubt: &Doubt,
    collision: &Collision,
    carried: &[CarriedEdit],
) -> Finding {
    let output = &case.output;
    let target = &output.target;
    let copy = &target.path;
    let paths = sources(inputs, producer, output, doubt, collision);
    let path = words::some_of(BTreeSet::from_iter(paths.iter().map(RelPath::to_string)));
    // A source can have several blocks in question, so each of those goes by the files whose text it holds.
    let asked_about: Box<[Target]> = match output
        .block
        .as_ref()
        .is_some_and(|block| block.is_in_source)
    {
        true => BTreeSet::from_iter(&paths)
            .into_iter()
            .map(Target::file)
            .collect(),
        false => [target.clone()].into(),
    };
    if let Doubt::ConflictMarkers(line) = doubt {
        let fix = format!(
            "resolve it, or run `agentlay sync --prefer source` to take the text of {path}"
        );
        return Finding {
            fix,
            asked_about,
            ..Finding::merge_conflict(copy, *line)
        };
    }
    if *doubt == Doubt::BecomesManaged {
        let message = format!("{target} was edited, and a managed pack allows no edits");
        let fix = "move the edit into a file of your own, or add --prefer source to this command to drop it";
        return Finding::new(Code::ManagedEdited, copy, message, fix);
    }
    if *doubt == Doubt::AdoptedDeleted && case.is_taken_back {
        let message = format!("{copy} was deleted after it had been carried back to {path}");
        let fix = format!(
            "to remove the file, delete {path} too; `agentlay sync --prefer source` writes it again"
        );
        return Finding {
            asked_about,
            ..Finding::new(Code::CopyConflict, copy, message, fix)
        };
    }
    if *doubt == Doubt::AdoptedDeleted {
        let (deleted, source) = (
            copy.parent(),
            paths.first().map(RelPath::parent).unwrap_or_default(),
        );
        let message = format!(
            "{deleted} was deleted, but agentlay took the identical {source} for its source, and would write it again"
        );
        let fix = format!(
            "to remove the skill, delete {source} too; `agentlay sync --prefer source` writes it again"
        );
        return Finding {
            asked_about,
            ..Finding::new(Code::CopyConflict, copy, message, fix)
        };
    }
    let source = |place: usize| {
        let path = paths.get(place).cloned().unwrap_or_default();
        match carried
            .iter()
            .find(|edit| edit.source == path && edit.copy.path != *copy)
        {
            Some(edit) => format!("{path} (with the edit from {})", edit.copy.path),
            None => path.to_string(),
        }
    };
    let Question {
        what,
        for_source,
        for_copy,
    } = question(inputs, case, (doubt, collision), &path, &source(0));
    let shown_source = |place: usize| match case.provenance() {
        None | Some(Provenance::Copy { .. }) => source(place),
        Some(_) => format!("the translation of {path}"),
    };
    let mut sides = secrets::mask_file(copy.name(), &collision.show(shown_source, copy.as_str()));
    if matches!(target.part, Part::Server(_)) {
        sides = masked_server(inputs.root, case, &sides);
    } else if inputs.root == Root::Home {
        sides = secrets::mask(&sides);
    }
    let mut fix = format!(
        "`agentlay sync --prefer source` {for_source}; `agentlay sync --prefer copy` {for_copy}"
    );
    if matches!(doubt, Doubt::BothEdited | Doubt::NoRecord | Doubt::TwoBases) && can_keep_both(case)
    {
        fix += "; `agentlay sync --prefer both` keeps the lines of both";
    }
    let code = match target.part {
        Part::Mirror => Code::MirrorConflict,
        _ => Code::CopyConflict,
    };
    let has_lines = matches!(target.part, Part::File | Part::Mirror) && case.wanted.is_some();
    let first_line = output
        .block
        .as_ref()
        .and_then(|block| block.lines)
        .map_or(1, |(_, first)| first);
    Finding {
        line: has_lines.then_some(first_line + collision.line),
        asked_about,
        ..Finding::new(code, copy, what + &sides, fix)
    }
}

fn masked_server(root: Root, case: &Case, excerpt: &str) -> String {
    let versions = case.wanted.iter().chain(case.content());
    let entries = Vec::from_iter(versions.filter_map(|bytes| std::str::from_utf8(bytes).ok()));
    secrets::mask_excerpt(root, excerpt, &entries)
}

/// Reports an edited file of the payload or a pack that could not be merged. The file stays as it is, and the rest of
/// the run goes ahead.
pub fn kept_file(case: &Case, doubt: &Doubt, collision: &Collision, is_pinned: bool) -> Finding {
    let target = &case.output.target;
    let cause = match doubt {
        Doubt::NoRecord => {
            "you edited it, and the version that was installed is in neither git history nor the local record".into()
        }
        _ => format!("your edit collides with the new version{}", collision.show(|_| "the new version".into(), "your file")),
    };
    // If the lock already pins this version, suggest `add`, because `update` could move the whole team to a newer one.
    let command = if is_pinned { "add" } else { "update" };
    let (code, fix) = match case.pin().and_then(|pin| pin.pack()) {
        Some(pack) => (
            Code::PackEdited,
            format!("`agentlay {command} {pack} --prefer source` takes the pack's lines where they conflict; `agentlay {command} {pack} --prefer copy` keeps yours"),
        ),
        None => (
            Code::PayloadEdited,
            "to take the new version, delete the file and run `agentlay repair`, then `agentlay update`".into(),
        ),
    };
    let mut message = format!("kept {target}: {cause}");
    if matches!(target.part, Part::Server(_)) {
        message = masked_server(Root::Project, case, &message);
    }
    Finding::new(code, &target.path, message, fix)
}

pub fn managed_edit(case: &Case, carried: &[CarriedEdit]) -> Finding {
    let target = &case.output.target;
    let pack = case.pin().and_then(|pin| pin.pack()).unwrap_or_default();
    let what = if case.actual == Actual::Missing {
        "deleted"
    } else {
        "edited"
    };
    let fix = match case.restores {
        true => format!("agentlay update {pack}"),
        false => "make the change in the pack, and run `agentlay repair` here".into(),
    };
    let in_a_copy = carried.iter().find(|edit| edit.source == target.path);
    let place = in_a_copy.map_or(String::new(), |edit| {
        format!(" through its copy in {}", edit.copy.path)
    });
    let message = format!("{target} was {what}{place}, and it belongs to the managed pack {pack}");
    Finding::new(Code::ManagedEdited, &target.path, message, fix)
}

/// One finding for each supplier whose pinned files this checkout lacks, with the command that installs them.
pub fn unavailable(decisions: &[Judged]) -> Vec<Finding> {
    let mut by_pack: BTreeMap<Option<&str>, Vec<&Case>> = BTreeMap::new();
    for Judged { case, .. } in decisions
        .iter()
        .filter(|judged| judged.decision == Decision::Unavailable)
    {
        by_pack
            .entry(case.pin().and_then(|pin| pin.pack()))
            .or_default()
            .push(case);
    }
    let finding = |(pack, cases): (Option<&str>, Vec<&Case>)| {
        let first = &cases.first()?.output.target;
        let files = match cases.len() {
            1 => first.to_string(),
            count => format!("{first} and {}", words::count(count - 1, "more file")),
        };
        Some(match pack {
            Some(pack) => {
                let message = format!(
                    "this checkout lacks the version of {files} that the lock pins for the pack {pack}"
                );
                Finding::new(
                    Code::PackOutdated,
                    &first.path,
                    message,
                    format!("agentlay add {}", words::shell_word(pack)),
                )
            }
            None => {
                let message = format!(
                    "this checkout lacks the version of {files} that the lock pins, and this agentlay ships a different version"
                );
                let fix = "run `agentlay update` with the newest agentlay that the team uses, then `agentlay repair`";
                Finding::new(Code::PayloadMissing, &first.path, message, fix)
            }
        })
    };
    by_pack.into_iter().filter_map(finding).collect()
}
