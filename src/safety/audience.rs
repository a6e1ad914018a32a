//! The checks that keep text from reaching a wider audience unless the user agrees.

use super::powers::Review;
use crate::catalog::presence::leak;
use crate::model::{Audience, Code, Finding, Part, Provenance, RelPath, Root, words};
use crate::produce::{Carry, Output};
use crate::project::Inputs;
use crate::text::normalized_text;

const CHANGED_UNSEEN: &str =
    "has changes that git is told not to see (skip-worktree or assume-unchanged)";

/// Returns a finding if writing an output would give the text of one of its sources a wider audience.
pub fn of_write(inputs: &Inputs, output: &Output) -> Option<Finding> {
    let made_from = match output.provenance {
        Some(_) => &output.sources[..output.sources.len().min(1)],
        None if output.block.is_some() => &output.sources[..],
        None => &[],
    };
    // Text from a pack or the payload is public, wherever it is stored.
    let mut own = made_from
        .iter()
        .filter(|source| inputs.draft.is_file(source) && inputs.ledger.of_file(source).is_none());
    let leaks = own.find_map(|source| leak_into(inputs, source, output));
    leaks.or_else(|| {
        made_from
            .iter()
            .find_map(|source| unshown_change(inputs, source, &output.target.path))
    })
}

/// Personal servers have a stricter test of their own, so ignoring their file in a dotfiles repository changes nothing.
fn leak_into(inputs: &Inputs, source: &RelPath, output: &Output) -> Option<Finding> {
    if inputs.root == Root::Home && output.target.part.is_setting() && !inputs.is_private(source) {
        return None;
    }
    leak(inputs, source, &output.target.path)
}

/// Returns the file at or below `path` that has changes which the user has told git not to see.
pub fn file_changed_unseen(inputs: &Inputs, path: &RelPath) -> Option<RelPath> {
    let tree = &inputs.project.tree;
    let is_changed = |file: &&RelPath| {
        let (Ok(Some(on_disk)), Some(staged)) = (tree.read(file), tree.git.read_at("", file))
        else {
            return false;
        };
        normalized_text(&on_disk.bytes) != normalized_text(&staged)
    };
    let real = tree.resolve(path).ok()?;
    let marked = tree.git.marked_unchanged().range(real.clone()..);
    marked
        .take_while(|file| file.as_str().starts_with(real.as_str()))
        .filter(|file| **file == real || file.inside(real.as_str()).is_some())
        .find(is_changed)
        .cloned()
}

fn stays_here(inputs: &Inputs, path: &RelPath) -> bool {
    inputs.checkout().hides(path) || inputs.project.tree.git.marked_unchanged().contains(path)
}

fn unshown_change(inputs: &Inputs, source: &RelPath, target: &RelPath) -> Option<Finding> {
    let file = file_changed_unseen(inputs, source).filter(|_| !stays_here(inputs, target))?;
    let message = format!("{file} {CHANGED_UNSEEN}, so its copies for other hosts are not updated");
    let word = words::shell_word(file.as_str());
    let fix = format!(
        "to share the changes, run `git update-index --no-skip-worktree {word}` and `git update-index --no-assume-unchanged {word}`"
    );
    Some(Finding::new(Code::PrivateSkipped, file, message, fix))
}

/// Returns a finding if an output must not even be kept in step with its source. An output that has already received
/// the source's text is exempt. It is not exempt if the source is reached through a link, because a malicious lock
/// could claim any link as a source.
pub fn of_pair(inputs: &Inputs, output: &Output, received: Option<&RelPath>) -> Option<Finding> {
    let provenance = output.provenance.as_ref()?;
    let source = provenance.source()?;
    let is_shared_already = matches!(provenance, Provenance::Copy { .. })
        || received == Some(source) && inputs.project.tree.resolve(source).as_ref() == Ok(source);
    if is_shared_already {
        None
    } else {
        leak_into(inputs, source, output)
    }
}

/// What carrying an edit back would show to people who cannot read the copy.
pub enum Exposure {
    /// The text is the user's private note, so it stays in the copy.
    Note,
    /// The user must first agree to the effect that this phrase describes.
    Question(String),
}

/// Whether a carry creates a source that is neither a document nor a script. A skill's script may have written it, as
/// with a saved login or a log.
fn may_be_a_runs_data(inputs: &Inputs, source: &RelPath, carry: &Carry) -> bool {
    const WRITTEN_BY_PEOPLE: [&str; 12] = [
        "md", "mdx", "sh", "py", "js", "mjs", "cjs", "ts", "rb", "ps1", "go", "rs",
    ];
    let is_a_rename = carry.rewrites.iter().any(|new| new.bytes.is_none());
    let extension = source.extension().unwrap_or_default().to_lowercase();
    !inputs.draft.is_file(source)
        && !is_a_rename
        && !WRITTEN_BY_PEOPLE.contains(&extension.as_str())
}

pub fn of_carry(inputs: &Inputs, output: &Output, carry: &Carry) -> Option<Exposure> {
    let copy = &output.target.path;
    if file_changed_unseen(inputs, copy).is_some()
        && let Some(source) = carry.paths().find(|source| !stays_here(inputs, source))
    {
        return Some(match output.target.part {
            Part::Addition => Exposure::Note,
            _ => Exposure::Question(format!(
                "put what was typed in {copy}, which {CHANGED_UNSEEN}, into {source}"
            )),
        });
    }
    let audience = inputs.audience(copy);
    let source = carry.paths().find(|source| {
        audience != Audience::Everyone && !audience.includes(&inputs.audience(source))
    })?;
    match (&output.target.part, &audience) {
        (Part::Addition, _) => Some(Exposure::Note),
        (Part::File, _) if may_be_a_runs_data(inputs, source, carry) => {
            Some(Exposure::Question(format!(
                "put the new file {copy}, which {}, into {source}",
                audience.reason()
            )))
        }
        // Teams ignore generated files, and still mean their edits to be shared.
        (Part::File | Part::Mirror | Part::Import(_), Audience::Checkout) | (Part::RunBit, _) => {
            None
        }
        _ => Some(Exposure::Question(format!(
            "put what was typed in {copy}, which {}, into {source}",
            audience.reason()
        ))),
    }
}

/// Withholds each copy that git would show although its source is private, if the copy was hidden when agentlay wrote
/// it or the source is encrypted. Other committed copies stay, since one person's ignore rule must not remove them.
pub fn review_uncovered(inputs: &Inputs, review: &mut Review) {
    let project = inputs.project;
    let Some(lock) = project
        .lock
        .as_ref()
        .filter(|_| inputs.root == Root::Project && !inputs.config.local)
    else {
        return;
    };
    let is_encrypted = |path: &RelPath| {
        let real = project.tree.resolve(path);
        real.is_ok_and(|real| project.tree.git.filter_of(&real).is_some())
    };
    for (target, receipt) in project.ledger().iter() {
        let is_committed = lock.ledger.get(target).is_some();
        if !receipt.is_adopted()
            && let Some(source) = receipt.provenance.source()
            && (!is_committed || is_encrypted(source))
            && inputs.ledger.of_file(source).is_none()
            && inputs.draft.is_file(source)
            && let Some(mut finding) = leak(inputs, source, &target.path)
        {
            if is_committed {
                finding.message += "; earlier commits still hold its copies unencrypted";
            }
            review.withheld.add(target.clone(), finding);
        }
    }
}
