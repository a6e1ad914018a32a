//! Rewriting the relative links in text that a mirror takes from another folder.

use super::folder::{imported_path, own_imports};
use crate::document::blocks::Markdown;
use crate::document::links;
use crate::model::RelPath;
use crate::project::Inputs;
use crate::text::imports::{self, Import, Syntax};
use crate::text::splice;
use std::collections::HashMap;
use std::ops::Range;

/// Whether a link works from `folder`. Only such links are rewritten, because people also write links relative to the
/// root for the agent, and those must stay as they are.
fn leads_somewhere(inputs: &Inputs, folder: &RelPath, path: &str) -> bool {
    let tree = &inputs.project.tree;
    let real = folder
        .join(&path.replace("%20", " "))
        .and_then(|path| inputs.draft.resolve(&path).ok());
    real.is_some_and(|real| {
        let is_left_out = || {
            tree.git
                .checkout()
                .left_out
                .iter()
                .any(|file| file.inside(real.as_str()).is_some())
        };
        (inputs.draft.read(&real) != Ok(None) || is_left_out()) && !tree.is_private(&real)
    })
}

/// Returns the file that an `@path` names. In a Cursor rule, a path that is not found beside the rule is
/// relative to the root.
pub fn included(inputs: &Inputs, importer: &RelPath, path: &str) -> Option<RelPath> {
    let beside = imported_path(inputs, importer, path);
    let is_from_root = importer.extension() == Some("mdc")
        && !beside
            .as_ref()
            .is_some_and(|file| inputs.draft.is_file(file));
    RelPath::parse(path)
        .filter(|file| is_from_root && inputs.draft.is_file(file))
        .or(beside)
}

/// Returns the edits, in order, that make the links and imports of a file in `from` work in a mirror in `to`.
pub fn into_mirror(
    inputs: &Inputs,
    document: &Markdown,
    from: &RelPath,
    to: &RelPath,
) -> Vec<(Range<usize>, String)> {
    let mut edits = links::rebased(document, from, to);
    edits.retain(|(range, _)| leads_somewhere(inputs, from, &document.text[range.clone()]));
    for range in links::from_the_root(document) {
        let path =
            RelPath::parse(&document.text[range.start + links::CURSOR_SCHEME.len()..range.end]);
        edits.extend(path.map(|path| (range, path.seen_from(to))));
    }
    if from != to && inputs.project.tree.home.is_none() {
        let rebased = |import: Import| {
            let file = from
                .join(&import.path)
                .filter(|file| inputs.draft.is_file(file))?;
            Some((import.range, imports::spell(&file.seen_from(to))))
        };
        edits.extend(
            own_imports(document, Syntax::Prose)
                .into_iter()
                .filter_map(rebased),
        );
    }
    edits.sort_by_key(|(range, _)| range.start);
    edits.dedup_by(|next, kept| next.0.start < kept.0.end);
    // A personal file is read from any project, so its links cannot be relative.
    if let Some(home) = &inputs.project.tree.home {
        edits
            .iter_mut()
            .for_each(|(_, path)| *path = home.show(&RelPath::from_trusted(path)));
    }
    edits
}

/// Returns a function that rewrites the links in text from a mirror in `folder` so that they work from `file`. A link
/// that `file` already has gets its original spelling back.
pub fn out_of_mirror<'a>(
    inputs: &'a Inputs,
    file: &RelPath,
    text: &str,
    folder: &'a RelPath,
) -> impl Fn(&str) -> String + 'a {
    let (document, home) = (Markdown::plain(text.to_owned()), file.parent());
    let mut shown: HashMap<Range<usize>, String> = into_mirror(inputs, &document, &home, folder)
        .into_iter()
        .collect();
    let mut spelling = |range: Range<usize>| {
        (
            shown
                .remove(&range)
                .unwrap_or_else(|| text[range.clone()].to_owned()),
            text[range].to_owned(),
        )
    };
    let own: HashMap<String, String> = links::references(&document)
        .into_iter()
        .chain(links::from_the_root(&document))
        .map(&mut spelling)
        .collect();
    let found = imports::find_in(text, Syntax::Prose).into_iter();
    let own_imports: HashMap<String, String> = found.map(|import| spelling(import.range)).collect();
    move |added: &str| {
        // A link to a file that does not exist yet was typed in the mirror, so it is meant from the mirror's folder.
        let is_from_mirror = |path: &str| {
            let points_into_home = folder
                .join(path)
                .is_some_and(|file| file.inside(home.as_str()).is_some());
            leads_somewhere(inputs, folder, path)
                || points_into_home && !leads_somewhere(inputs, &home, path)
        };
        let edit = |(range, rebased): (Range<usize>, String)| {
            let path = &added[range.clone()];
            Some((
                range,
                own.get(path)
                    .cloned()
                    .or(is_from_mirror(path).then_some(rebased))?,
            ))
        };
        let document = Markdown::plain(added.to_owned());
        let mut edits = Vec::from_iter(
            links::rebased(&document, folder, &home)
                .into_iter()
                .filter_map(edit),
        );
        // An import is relative to its own file too, so one that was typed in the mirror needs a new path.
        for import in imports::find_in(added, Syntax::Prose) {
            let typed = || {
                let file = folder
                    .join(&import.path)
                    .filter(|file| inputs.draft.is_file(file))?;
                Some(imports::spell(&file.seen_from(&home)))
            };
            if let Some(spelled) = own_imports
                .get(&added[import.range.clone()])
                .cloned()
                .or_else(typed)
                && edits.iter().all(|(link, _)| {
                    link.end <= import.range.start || import.range.end <= link.start
                })
            {
                edits.push((import.range, spelled));
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        splice(added, edits)
    }
}
