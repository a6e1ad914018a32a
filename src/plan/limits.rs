//! Checking each decision against the rules in `safety`, the restrictions of `--local` and the repository's boundary.

use super::case::{Actual, Case};
use super::decide::{Decision, Doubt};
use crate::model::{Code, Finding, Part, RelPath};
use crate::produce::{Carry, OnEdit, Output, Producer, Wanted};
use crate::project::Inputs;
use crate::safety::audience;
use crate::safety::secrets::{self, SecretServers};
use crate::text::merge::{Collision, Side};
use crate::text::normalized_text;
use crate::text::secrets::lines::SecretLines;

pub enum Verdict {
    Act,
    Skip,
    SkipAndReport(Finding),
}

/// Removes the lines that hold a secret from a block. This runs before `decide`, which therefore never sees them.
pub fn leave_out_secret_lines(inputs: &Inputs, case: &mut Case) -> Option<Finding> {
    let wanted = case
        .wanted
        .as_ref()
        .filter(|_| case.output.block.is_some())?;
    let found = secrets::in_text(inputs, &case.output, wanted)?;
    let wanted = normalized_text(wanted).into_owned();
    case.secret_lines = SecretLines::of(&wanted, |token| found.tokens.contains(token.as_bytes()));
    case.wanted = Some(case.secret_lines.leave_out(&wanted).into_bytes().into());
    if let Actual::Present {
        content,
        is_outdated,
        ..
    } = &mut case.actual
    {
        let cleaned = case.secret_lines.leave_out(&normalized_text(content));
        case.has_copied_secret = cleaned.as_bytes() != &**content;
        *is_outdated |= case.has_copied_secret;
        *content = cleaned.into_bytes().into();
    }
    Some(found.finding)
}

/// Returns a finding if a whole file or server must be withheld because it holds a secret.
pub fn secret<'e>(
    inputs: &Inputs,
    case: &mut Case,
    servers: &impl std::ops::Deref<Target = SecretServers<'e>>,
) -> Option<Finding> {
    let output = &case.output;
    let wanted = case
        .wanted
        .as_ref()
        .filter(|_| output.block.is_none() && case.pin().is_none())?;
    let copy = case.content().map(|bytes| &**bytes).unwrap_or_default();
    if let Part::Server(name) = &output.target.part {
        let finding = servers.get(output.sources.first()?, name)?;
        case.has_copied_secret =
            secrets::is_in_entry(inputs, &output.target, &normalized_text(copy));
        // An entry that only calls `agentlay launch` holds no secret, so it may replace any copy except one that
        // the user wrote.
        let is_a_call = secrets::is_a_call(inputs, &output.target, &normalized_text(wanted));
        return Some(finding).filter(|_| !is_a_call || case.has_copied_secret && case.is_adopted());
    }
    let found = secrets::in_text(inputs, output, wanted)?;
    let copy = secrets::searchable(copy);
    let copy = normalized_text(&copy);
    case.has_copied_secret = found
        .tokens
        .iter()
        .any(|token| memchr::memmem::find(copy.as_bytes(), token).is_some());
    Some(found.finding)
}

/// Returns the decision for an output that its host must not get. Edits in it are still carried back first, and a file
/// that the user put there stays. If only the copy has something that the user added, the decision is a question, which
/// `prefer` answers. Returns `None` if there is nothing of agentlay's to withhold.
pub fn withhold(
    inputs: &Inputs,
    producer: &dyn Producer,
    case: &mut Case,
    decision: &Decision,
    prefer: Option<Side>,
) -> Option<Decision> {
    if case.output.target.part == Part::RunBit || case.is_switched_off() {
        return Some(Decision::Leave);
    }
    let is_the_users = case.output.is_adopted || case.is_adopted() || *decision == Decision::Adopt;
    let (wanted, decision) = match decision {
        // The record must not keep a server's secret.
        Decision::Keep | Decision::Adopt
            if is_the_users && case.output.target.part.is_setting() =>
        {
            (Wanted::Released(None), Decision::Disown)
        }
        Decision::Keep if !is_the_users => (Wanted::Absent, Decision::Remove),
        Decision::Write => (Wanted::Absent, Decision::Remove),
        _ => return None,
    };
    if decision == Decision::Remove
        && (is_the_users || case.actual == Actual::Missing && case.receipt.is_none())
    {
        return Some(Decision::Leave);
    }
    let decision = match (with_additions(inputs, producer, case), prefer) {
        (None, _) | (_, Some(Side::Source)) => decision,
        (Some(_), Some(Side::Copy)) => Decision::Disown,
        (Some(copy), _) => Decision::Ask(Doubt::Banned, Collision::between("", &copy)),
    };
    case.wanted = None;
    case.output.on_edit = OnEdit::Refuse;
    case.output.notes.clear();
    case.output.wanted = match (wanted, &case.output.target.part) {
        (Wanted::Absent, Part::Server(_)) => Wanted::Inactive { is_banned: false },
        (wanted, _) => wanted,
    };
    Some(if case.actual == Actual::Missing {
        Decision::Disown
    } else {
        decision
    })
}

/// Returns the text of a whole-file copy, if the user has added a key or a comment that its source cannot hold.
pub fn with_additions(inputs: &Inputs, producer: &dyn Producer, case: &Case) -> Option<String> {
    let copy = normalized_text(case.content()?);
    (case.output.target.part == Part::File && producer.has_additions(inputs, &case.output, &copy))
        .then(|| copy.into_owned())
}

fn private_source(inputs: &Inputs, case: &Case, decision: &Decision) -> Option<Finding> {
    let output = &case.output;
    case.wanted.as_ref()?;
    // If the user created both the source and the copy, they have already chosen to share the text.
    let brings_text = *decision == Decision::Write && !(output.is_adopted || case.is_adopted());
    let received = case
        .receipt
        .as_ref()
        .and_then(|old| old.provenance.source());
    let of_write = brings_text
        .then(|| audience::of_write(inputs, output))
        .flatten();
    of_write.or_else(|| audience::of_pair(inputs, output, received))
}

pub fn verdict(inputs: &Inputs, case: &Case, decision: &Decision) -> Verdict {
    if let Some(finding) = private_source(inputs, case, decision) {
        return Verdict::SkipAndReport(finding);
    }
    let target = &case.output.target;
    if let (Decision::Write, Some(wanted), Some(_)) = (decision, &case.wanted, case.content())
        && let Some(finding) = secrets::sent_elsewhere(inputs, target, wanted)
    {
        return Verdict::SkipAndReport(finding);
    }
    let is_harmless = matches!(decision, Decision::Leave | Decision::Keep | Decision::Taken);
    if is_harmless
        && (case.receipt.is_some()
            || *decision != Decision::Keep
            || case.output.provenance.is_none())
        || !inputs.is_off_limits(&target.path)
    {
        return Verdict::Act;
    }
    let is_missed = case.wanted.is_some() && case.pin().is_none() && !case.is_in_step();
    let what = match (&target.part, case.output.sources.first()) {
        (Part::Server(name), _) if is_missed => format!("the server \"{name}\""),
        (Part::Mirror, Some(source)) if is_missed && *source == target.path => {
            "the rules".to_owned()
        }
        (Part::File | Part::Mirror | Part::Import(_), Some(source)) if is_missed => {
            format!("what {source} says")
        }
        _ => return Verdict::Skip,
    };
    let message = format!(
        "a local set-up cannot change {} without git showing it, so the hosts that read it miss {what}",
        target.path
    );
    let fix = "put it in your own set-up with `agentlay init --global`, or share this one with `agentlay init --no-local`";
    Verdict::SkipAndReport(Finding::new(
        Code::TrackedSkipped,
        &target.path,
        message,
        fix,
    ))
}

/// Describes the effect of a carry, if it is drastic enough to need the user's confirmation.
pub fn drastic(inputs: &Inputs, output: &Output, carry: &Carry) -> Option<String> {
    let tree = &inputs.project.tree;
    let mut paths = carry.paths();
    let is_foreign = |path: &&RelPath| {
        tree.resolve(path)
            .is_ok_and(|real| tree.is_in_another_repository(&real))
    };
    let foreign = paths
        .clone()
        .find(is_foreign)
        .map(|path| format!("change {path}, which is in another repository"));
    // Carrying back a file that is new in a copy would add it to a skill that the team has committed.
    let is_the_teams = |path: &&RelPath| {
        let in_a_skill = |folder: &RelPath| {
            output.target.part == Part::File
                && inputs.is_off_limits(&folder.child(crate::hosts::skills::SKILL_FILE))
        };
        inputs.is_off_limits(path)
            || inputs.config.local && path.ancestors().iter().skip(1).any(in_a_skill)
    };
    carry.drastic.clone().or(foreign).or_else(|| {
        paths
            .find(is_the_teams)
            .map(|path| match tree.git.tracks(path) {
                true => format!("change {path}, which git tracks"),
                false => format!("add {path} to the team's files"),
            })
    })
}
