//! What no decision may do: copy a private source into git, change another repository, show in git under `--local`,
//! or spread a secret at home.

use super::case::Case;
use super::decide::Decision;
use crate::catalog::presence::leak;
use crate::model::{Code, Finding, Part, Provenance, RelPath, Root};
use crate::produce::{Carry, OnEdit, Output};
use crate::project::Inputs;
use crate::text::secrets;

pub enum Verdict {
    Act,
    Skip,
    SkipAndReport(Finding),
}

pub fn verdict(inputs: &Inputs, case: &Case, decision: &Decision) -> Verdict {
    if let Some(finding) =
        private_source(inputs, case, decision).or_else(|| secret_at_home(inputs, case, decision))
    {
        return Verdict::SkipAndReport(finding);
    }
    let target = &case.output.target;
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
        (Part::File | Part::Mirror | Part::Import(_), Some(source)) if is_missed => {
            format!("what {source} says")
        }
        _ => return Verdict::Skip,
    };
    let message = format!(
        "git would show a change to {}, so the hosts that read it miss {what}",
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

/// No new text goes from a private source to a file that git shows. What is there already stays, unless a link leads
/// to the source, since a hostile lock could claim any link.
fn private_source(inputs: &Inputs, case: &Case, decision: &Decision) -> Option<Finding> {
    let output = &case.output;
    let provenance = output
        .provenance
        .as_ref()
        .filter(|_| case.wanted.is_some())?;
    let source = provenance.source()?;
    // A pinned text is public wherever it lies, and a user who made the pair has chosen to share it.
    let brings_private_text = *decision == Decision::Write
        && inputs.ledger.of_file(source).is_none()
        && !(output.is_adopted || case.is_adopted());
    let is_shared_already = || {
        let received = case
            .receipt
            .as_ref()
            .and_then(|old| old.provenance.source());
        matches!(provenance, Provenance::Copy { .. })
            || received == Some(source)
                && inputs.project.tree.resolve(source).as_ref() == Ok(source)
    };
    if !brings_private_text && is_shared_already() {
        return None;
    }
    leak(inputs, source, &output.target.path)
}

fn secret_at_home(inputs: &Inputs, case: &Case, decision: &Decision) -> Option<Finding> {
    let output = &case.output;
    let target = &output.target;
    // A server's secrets are known by their keys, and a pack's text is not the user's.
    let spreads = inputs.root == Root::Home
        && output.on_edit == OnEdit::CarryBack
        && !matches!(target.part, Part::Server(_));
    let (text, holder) = match (decision, &case.wanted) {
        (Decision::CarryBack(text), _) if spreads => (text.as_bytes(), &target.path),
        (Decision::Write, Some(bytes)) if spreads => (&**bytes, output.sources.first()?),
        _ => return None,
    };
    secrets::find_in_prose(text)?;
    let message = format!(
        "this text holds what looks like a real token or key, so {target} is not kept in step"
    );
    let fix = "name a variable in its place, or put it in an `unshared` block";
    Some(Finding::new(Code::SecretNotCopied, holder, message, fix))
}

/// What a carry would do that needs the user's word.
pub fn drastic(inputs: &Inputs, output: &Output, carry: &Carry) -> Option<String> {
    let tree = &inputs.project.tree;
    let mut paths = carry.rewrites.iter().map(|rewrite| &rewrite.path);
    let is_foreign = |path: &&RelPath| {
        tree.resolve(path)
            .is_ok_and(|real| tree.is_in_another_repository(&real))
    };
    let foreign = paths
        .clone()
        .find(is_foreign)
        .map(|path| format!("change {path}, which is in another repository"));
    // A new file in a copy would be a new file of the team's skill.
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
            .map(|path| format!("change {path}, which git tracks"))
    })
}
