//! What it means for an output that git does not have its source, or the output itself.

use super::OnEdit;
use super::output::record_key;
use crate::disk::Node;
use crate::model::{Code, Finding, RelPath, Target};
use crate::project::Inputs;
use std::slice;

/// Whether this checkout may simply not have the sources in `folder`, so that a copy of `source` may be the only one.
pub fn may_be_elsewhere(inputs: &Inputs, folder: &RelPath, source: &RelPath) -> bool {
    let (tree, git) = (&inputs.project.tree, &inputs.project.tree.git);
    // Git takes a folder away with its last file.
    let is_deleted_in_git = || {
        let is_in_history = |head| {
            !git.commits_touching(head, slice::from_ref(source))
                .is_empty()
        };
        !git.tracks(source) && git.head().is_some_and(is_in_history)
    };
    tree.resolve(folder).ok().is_none_or(|real| {
        tree.is_ignored(&real.child("-"))
            || tree.node(&real) != Some(Node::Folder) && (real != *folder || !is_deleted_in_git())
    })
}

/// Whether a source was gone before this run, so that the user deleted it.
pub fn was_deleted(inputs: &Inputs, source: &RelPath) -> bool {
    let tree = &inputs.project.tree;
    tree.resolve(source)
        .is_ok_and(|real| tree.node(&real).is_none())
}

/// The finding, if writing `source`'s text to `target` would put a private file under version control.
/// A source that `is_shared` already stays so, unless a link leads to it: a hostile lock could claim any link.
pub fn leak(
    inputs: &Inputs,
    source: &RelPath,
    target: &RelPath,
    is_shared: bool,
) -> Option<Finding> {
    let tree = &inputs.project.tree;
    let is_private = |path| {
        tree.resolve(path)
            .ok()
            .is_none_or(|real| tree.is_private(&real))
    };
    let is_exempt = is_shared && tree.resolve(source).as_ref() == Ok(source);
    (!is_exempt && is_private(source) && !is_private(target)).then(|| {
        let message =
            format!("{source} is not under version control, so it is not copied for other hosts");
        Finding::new(
            Code::PrivateSkipped,
            source,
            message,
            "commit it to share it, or add it to `exclude`",
        )
    })
}

/// Whether git left a missing file out of this clone, so that nobody deleted it.
pub fn was_never_here(inputs: &Inputs, target: &Target, on_edit: OnEdit) -> bool {
    let project = inputs.project;
    project.tree.is_unshared(&target.path)
        && project
            .record()
            .last_write(&record_key(target, on_edit))
            .is_none()
}
