//! What it means for an output that git does not have its source, or the output itself.

use super::OnEdit;
use super::output::record_key;
use crate::disk::Node;
use crate::model::{Code, Finding, RelPath, Target};
use crate::project::Inputs;

/// Whether this checkout may simply not have the sources there, so that their copies may be the only ones.
pub fn may_be_elsewhere(inputs: &Inputs, folder: &RelPath) -> bool {
    let tree = &inputs.project.tree;
    tree.resolve(folder).ok().is_none_or(|real| {
        tree.node(&real) != Some(Node::Folder) || tree.is_ignored(&real.child("-"))
    })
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
    project.tree.is_private(&target.path)
        && project
            .record()
            .last_write(&record_key(target, on_edit))
            .is_none()
}
