//! Finding the version of a pinned file that has a given digest, in the local record or in git history.

use super::Engine;
use super::case::Case;
use crate::model::{Bytes, Content, Pin, Target, digest};
use crate::produce::{OnEdit, Wanted};

/// Finds the text whose digest is in the output's receipt. The record and git history are searched only if there is a
/// new version to merge.
pub fn received_version(engine: &Engine, case: &Case, content: &Bytes) -> Option<Bytes> {
    let received = case.received_digest()?;
    let mut at_hand = std::iter::once(content).chain(&case.output.versions);
    let found = at_hand.find(|bytes| digest(bytes) == received).cloned();
    let will_merge = case.wanted.is_some() && case.output.on_edit == OnEdit::KeepAndMerge;
    found.or_else(|| will_merge.then(|| with_digest(engine, &case.output.target, received))?)
}

/// The version of a pinned file that has this digest, from the local record or from git history.
fn with_digest(engine: &Engine, target: &Target, wanted: &str) -> Option<Bytes> {
    let tree = &engine.inputs.project.tree;
    let recorded = engine.record.last_write(target).map(|last| last.bytes);
    recorded
        .filter(|bytes| digest(bytes) == wanted)
        .or_else(|| {
            let real = tree.resolve(&target.path).ok()?;
            let commits = tree
                .git
                .commits_touching(tree.git.head()?, std::slice::from_ref(&real));
            let mut versions = commits
                .iter()
                .filter_map(|commit| tree.git.read_at(&commit.id, &real));
            versions.find(|bytes| digest(bytes) == wanted)
        })
}

/// For `repair`: finds the content of a damaged pinned file that neither this binary nor the cache has.
pub fn find_pinned_content(engine: &Engine, case: &mut Case) {
    let target = &case.output.target;
    // The file also counts as damaged if this run has carried an edit into it.
    let is_untouched = engine
        .carried_edits
        .iter()
        .all(|edit| edit.source != target.path);
    let is_intact = |pin: &&Pin| is_untouched && engine.inputs.checkout().holds(target, pin);
    let Some(pin) = case.pin().filter(|pin| !is_intact(pin)) else {
        return;
    };
    case.wanted = with_digest(engine, target, &pin.digest);
    case.output.wanted = Wanted::Pinned(case.wanted.clone().map(|bytes| Content {
        executable: bytes.starts_with(b"#!"),
        bytes,
    }));
}
