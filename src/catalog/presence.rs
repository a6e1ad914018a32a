//! Handling a source that is not in git, or that is missing from this checkout.

use crate::disk::Node;
use crate::model::Audience;
use crate::model::{Code, Finding, RelPath, Root};
use crate::project::Inputs;

/// Why a checkout may lack a source that nobody deleted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Elsewhere {
    /// Git ignores the source, so no clone has it.
    Ignored,
    /// The source's folder is a link that leads nowhere.
    Unlinked,
    /// The source's whole folder is missing, and git never had the source.
    FolderMissing,
}

/// Whether a personal folder lies in a git repository, perhaps through a link. The folder itself need not exist.
pub fn is_in_dotfiles(inputs: &Inputs, folder: &RelPath) -> bool {
    let tree = &inputs.project.tree;
    let is_versioned = |real: RelPath| {
        tree.node(&real.parent()) == Some(Node::Folder) && tree.repository_of(&real).is_some()
    };
    inputs.root == Root::Home && tree.resolve(folder).is_ok_and(is_versioned)
}

/// Says whether a missing source in `folder` may exist elsewhere, so that its copies may be the only ones here.
pub fn elsewhere(inputs: &Inputs, folder: &RelPath, source: &RelPath) -> Option<Elsewhere> {
    let tree = &inputs.project.tree;
    let Ok(real) = tree.resolve(folder) else {
        return Some(Elsewhere::Unlinked);
    };
    // Git removes a folder together with its last file, so a missing folder may be an ordinary deletion.
    let is_deleted_in_git = || {
        let history = |head| {
            tree.git
                .commits_touching(head, std::slice::from_ref(source))
        };
        !tree.git.tracks(source)
            && tree
                .git
                .head()
                .is_some_and(|head| !history(head).is_empty())
    };
    if tree.is_ignored(&real.child("-")) || tree.is_ignored(source) {
        Some(Elsewhere::Ignored)
    } else if tree.node(&real) == Some(Node::Folder) {
        None
    } else if real != tree.place(folder) {
        Some(Elsewhere::Unlinked)
    } else if is_deleted_in_git() {
        None
    } else {
        Some(Elsewhere::FolderMissing)
    }
}

/// Returns a finding if writing `source`'s text to `target` would give it a wider audience.
pub fn leak(inputs: &Inputs, source: &RelPath, target: &RelPath) -> Option<Finding> {
    let audience = inputs.keeps_out_of(source, target)?;
    let message = format!(
        "{source} {}, so it is not copied for other hosts",
        audience.reason()
    );
    let fix = match audience {
        Audience::Filtered(_) => {
            "give the copies the same filter in .gitattributes, or add it to `exclude`"
        }
        _ if inputs.root == Root::Home => {
            "make your dotfiles repository ignore the copies too, or add it to `exclude`"
        }
        _ => "commit it to share it, or add it to `exclude`",
    };
    Some(Finding::new(Code::PrivateSkipped, source, message, fix))
}
