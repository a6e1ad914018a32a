//! What no decision may do: change another repository, show in git under `--local`, spread a secret at home, or
//! forget what another machine has.

use super::decide::Decision;
use crate::model::{Code, Finding, Part, RelPath, Root};
use crate::produce::privacy::was_never_here;
use crate::produce::{Carry, OnEdit, Output, Wanted};
use crate::project::Inputs;
use crate::text::secrets;

/// `Some` if the decision is not acted on, with what the user should hear of that.
pub fn withheld(inputs: &Inputs, output: &Output, decision: &Decision) -> Option<Option<Finding>> {
    let (target, source) = (&output.target, output.sources.first());
    if *decision != Decision::Leave && inputs.is_off_limits(&target.path) {
        let is_missed = matches!(
            (&output.wanted, &target.part),
            (
                Wanted::Content(_),
                Part::File | Part::Mirror | Part::Import(_) | Part::Server(_)
            )
        );
        return Some(source.filter(|_| is_missed).map(|source| {
            let what = if let Part::Server(name) = &target.part { format!("the server \"{name}\"") } else { format!("what {source} says") };
            let message = format!("git would show a change to {}, so the hosts that read it miss {what}", target.path);
            Finding::new(Code::TrackedSkipped, &target.path, message, "put it in your own set-up with `agentlay init --global`, or share this one with `agentlay init --no-local`")
        }));
    }
    // Machines share the lock and not every source, so an output that this one never had is another's.
    if matches!((&output.wanted, &output.actual), (Wanted::Absent, None))
        && inputs.root == Root::Home
        && inputs.wants_core
        && matches!(target.part, Part::File | Part::Server(_) | Part::Skeleton)
        && output.on_edit != OnEdit::KeepAndMerge
        && was_never_here(inputs, target, output.on_edit)
    {
        return Some(None);
    }
    // A server's secrets are known by their keys, and a pack's text is not the user's.
    let spreads = inputs.root == Root::Home
        && output.on_edit == OnEdit::CarryBack
        && !matches!(target.part, Part::Server(_));
    let (text, holder) = match (decision, &output.wanted) {
        (Decision::CarryBack(text), _) if spreads => (text.as_bytes(), &target.path),
        (Decision::Write, Wanted::Content(bytes)) if spreads => (&**bytes, source?),
        _ => return None,
    };
    secrets::find_in_prose(text).map(|_| {
        let message = format!(
            "this text holds what looks like a real token or key, so {target} is not kept in step"
        );
        Some(Finding::new(
            Code::SecretNotCopied,
            holder,
            message,
            "name a variable in its place, or put it in an `unshared` block",
        ))
    })
}

/// What a carry would do that needs the user's word.
pub fn doubt_about(inputs: &Inputs, output: &Output, carry: &Carry) -> Option<String> {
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
    carry.doubt.clone().or(foreign).or_else(|| {
        paths
            .find(is_the_teams)
            .map(|path| format!("change {path}, which git tracks"))
    })
}
