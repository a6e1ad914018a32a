//! A question as a finding: what is in doubt, both sides, and the two commands that settle it.

use super::decide::Doubt;
use crate::model::{Claim, Code, Finding, Owned, Part, Root};
use crate::produce::{OnEdit, Output, Producer, Wanted};
use crate::project::Inputs;
use crate::text::merge::Collision;
use crate::text::secrets;

pub fn finding(
    inputs: &Inputs,
    producer: &dyn Producer,
    output: &Output,
    doubt: &Doubt,
    collision: &Collision,
) -> Finding {
    let (target, copy) = (&output.target, &output.target.path);
    if output.on_edit == OnEdit::KeepAndMerge {
        return kept_file(output, doubt, collision);
    }
    let last_line = collision.source_line + collision.source.lines().count().saturating_sub(1);
    let path = producer
        .source_of(inputs, output, last_line)
        .unwrap_or_default();
    let is_as_on_disk = inputs
        .draft
        .resolve(&path)
        .is_ok_and(|real| inputs.draft.read(&real) == inputs.project.tree.read(&real));
    let source = if is_as_on_disk {
        path.to_string()
    } else {
        format!("{path} (with the edit from another copy)")
    };
    let takes = (
        format!("takes the text of {path} there"),
        format!("takes the text of {copy} there"),
    );
    let (what, (for_source, for_copy)) = match doubt {
        Doubt::ConflictMarkers(line) => {
            let fix = format!(
                "resolve it, or run `agentlay sync --prefer source` to take the text of {path}"
            );
            return Finding {
                fix,
                ..Finding::merge_conflict(copy, *line)
            };
        }
        Doubt::NoRecord | Doubt::CannotCarry
            if output.on_edit == OnEdit::Refuse || *doubt == Doubt::CannotCarry =>
        {
            let claim = if *doubt == Doubt::NoRecord {
                "may have been edited (there is no record)"
            } else {
                "was edited"
            };
            let overwrites = format!("overwrites it (make the edit in {path} first)");
            (
                format!("{target} {claim}, and this edit cannot be carried back to {path}"),
                (overwrites, "keeps it as yours".into()),
            )
        }
        Doubt::NoRecord | Doubt::CannotCarry => (
            format!(
                "{target} differs from {source}, and there is no record of which one was edited"
            ),
            takes,
        ),
        Doubt::BothEdited => (
            format!("{source} and {copy} were both edited in the same place"),
            takes,
        ),
        Doubt::TwoBases => (
            format!("{target} differs from {source}, and its history fits an edit on either side"),
            takes,
        ),
        Doubt::PutBack => (
            format!(
                "{target} lacks text that {source} has: it was deleted here, or git put an older {copy} back"
            ),
            (
                format!("keeps that text, and writes it to {copy} again"),
                format!("takes it out of {path}"),
            ),
        ),
        Doubt::CarryUndone => (
            format!(
                "an edit that came from {copy} is no longer in {source}, and was never committed: it was taken back there, or rolled back and made here again"
            ),
            (
                "drops it everywhere".into(),
                format!("carries it to {path} again"),
            ),
        ),
        Doubt::SourceDeleted => (
            format!("{path} was deleted, and this copy may hold an edit"),
            (
                "deletes the copy".into(),
                "keeps its text as a source".into(),
            ),
        ),
        Doubt::Drastic(effect) => (
            format!("carrying this edit back would {effect}"),
            ("drops the edit".into(), "does that".into()),
        ),
    };
    let is_translated = matches!(
        output.claim,
        Claim::Settings(..) | Claim::Guard(_) | Claim::File(Owned::Translation { .. })
    );
    let shown_source = if is_translated {
        format!("what {path} gives")
    } else {
        source
    };
    let mut sides = collision.show(&shown_source, copy.as_str());
    if matches!(target.part, Part::Server(_)) || inputs.root == Root::Home {
        sides = secrets::mask(&sides);
    }
    let code = if target.part == Part::Mirror {
        Code::MirrorConflict
    } else {
        Code::CopyConflict
    };
    let fix = format!(
        "`agentlay sync --prefer source` {for_source}; `agentlay sync --prefer copy` {for_copy}"
    );
    let has_lines = matches!(
        (&target.part, &output.wanted),
        (Part::File | Part::Mirror, Wanted::Content(_))
    );
    let line = has_lines.then(|| output.lines.map_or(1, |(_, first)| first) + collision.line);
    Finding {
        line,
        ..Finding::new(code, copy, what + &sides, fix)
    }
}

/// An edited file of the payload or a pack holds up nothing else: it stays as it is.
fn kept_file(output: &Output, doubt: &Doubt, collision: &Collision) -> Finding {
    let cause = match doubt {
        Doubt::NoRecord => {
            "you edited it, and the version that was installed is in neither git history nor the local state".into()
        }
        _ => format!("your edit collides with the new version{}", collision.show("the new version", "your file")),
    };
    let (code, fix) = match &output.claim {
Claim::Pack(pack, _) => (Code::PackEdited, format!("`agentlay update {pack} --prefer source` takes the pack's lines there; `agentlay update {pack} --prefer copy` keeps yours")),
_ => (Code::PayloadEdited, "to take the new version, delete the file and run `agentlay repair`, then `agentlay update`".into()),
};
    let message = format!("kept {}: {cause}", output.target);
    let message = if matches!(output.target.part, Part::Server(_)) {
        secrets::mask(&message)
    } else {
        message
    };
    Finding::new(code, &output.target.path, message, fix)
}
