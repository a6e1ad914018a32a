//! Giving a file back to the user once a block of ours has left it.

use super::folder::InstructionFile;
use super::layout::Layout;
use crate::disk::{Commit, Order};
use crate::document::blocks::{Kind, Markdown};
use crate::produce::Rewrite;
use crate::project::Inputs;
use crate::text::imports::{self, Syntax};
use crate::text::merge::survives_in;
use crate::text::{Text, is_blank};

/// The mirror's text as a file of the user's own would have it.
pub fn plain_body(file: &InstructionFile, body: &str, layout: &Layout) -> String {
    let is_escaped = layout
        .group_of(&file.name)
        .is_some_and(|group| group.syntax != Syntax::None);
    body.split_inclusive('\n')
        .map(|line| {
            if is_escaped {
                imports::unescape(line, |_| false)
            } else {
                line.to_owned()
            }
        })
        .collect()
}

/// The file before the commit that gave it its mirror, for a clone without the local state. Only where the file is
/// unchanged since, and no line of its own vanishes, moves or comes back.
pub fn committed_original(
    inputs: &Inputs,
    file: &InstructionFile,
    source: &InstructionFile,
    unwrapped: &str,
) -> Option<String> {
    let git = &inputs.project.tree.git;
    let text_at = |commit: &Commit| Text::lf_of(&git.read_at(&commit.id, &file.real)?);
    let commits = git.commits_touching(git.head()?, std::slice::from_ref(&file.real));
    let (latest, original) = (
        Markdown::parse(text_at(commits.first()?)?).ok()?,
        Markdown::parse(text_at(commits.get(1)?)?).ok()?,
    );
    let own = file.document.without(file.mirror()?);
    let mut earlier = original.text.lines();
    let is_the_original = original
        .blocks
        .iter()
        .all(|block| block.kind == Kind::Unshared)
        && latest.block(Kind::Mirror).map(|block| latest.body(block))
            == file.mirror().map(|block| file.document.body(block))
        && own
            .lines()
            .filter(|line| !is_blank(line))
            .all(|line| earlier.any(|was| was == line))
        && survives_in(
            &original.text,
            &format!("{unwrapped}\n{}", source.document.text),
        );
    is_the_original.then(|| original.text.to_string())
}

pub fn without_guide(document: &Markdown) -> String {
    document.block(Kind::Guide).map_or_else(
        || document.text.to_string(),
        |guide| document.without(guide),
    )
}

/// A file that is left with `text`. If it is unchanged since we came, its original comes back instead.
pub fn rewrite(file: &InstructionFile, text: &str, why: &str) -> Rewrite {
    let before = &file.document;
    let is_last_block =
        Markdown::parse(text.to_owned()).is_ok_and(|left| left.block(Kind::Mirror).is_none());
    let mut undoes = Vec::new();
    if is_last_block && (before.block(Kind::Guide).is_none() || text.is_empty()) {
        undoes.push(without_guide(before));
    }
    if text.is_empty() {
        // An empty file that was there before stays, whatever stood in it meanwhile.
        undoes.push(String::new());
        return Rewrite {
            undoes,
            ..Rewrite::removal(&file.real, why)
        };
    }
    Rewrite {
        undoes,
        ..Rewrite::new(&file.real, file.format.encode(text), Order::Derived, why)
    }
}
