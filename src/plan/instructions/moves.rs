//! An imported file that an edit moved within a mirror. Its import moves, and its text stays where it is.

use super::render::{Line, Rendered};
use crate::patch::merge::split;
use crate::patch::text::is_blank;
use similar::{Algorithm, DiffTag};
use std::ops::Range;

/// A mirror before and after an edit, with each moved file as its import line again.
pub struct Folded {
    pub rendered: Rendered,
    pub expected: String,
    pub merged: String,
    pub imports: Vec<String>,
}

/// `None` where no file that `source` imports was moved whole.
pub fn fold(rendered: &Rendered, source: &str, expected: &str, merged: &str) -> Option<Folded> {
    let alone = rendered.files.iter().enumerate().filter_map(|(file, inlined)| match inlined.import {
        Some((spot, true)) if spot.file == 0 => Some((file, spot)),
        _ => None,
    });
    let alone: Vec<_> = alone.collect();
    if alone.is_empty() {
        return None;
    }
    let (mut old, mut new, source) = (split(expected), split(merged), source.lines().collect::<Vec<_>>());
    let ops = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let is_in_place = |span: &Range<usize>| {
        ops.iter().any(|op| {
            op.tag() == DiffTag::Equal && op.old_range().start <= span.start && span.end <= op.old_range().end
        })
    };
    let moved = alone.into_iter().filter_map(|(file, spot)| {
        let span = span_of(rendered, &old, file).filter(|span| !is_in_place(span))?;
        only_place(&old, &old[span.clone()]).and(only_place(&new, &old[span.clone()]))?;
        Some((span, spot, format!("{}\n", source.get(spot.line)?.trim())))
    });
    let moved: Vec<_> = moved.collect();
    let mut lines = rendered.lines.clone();
    for (span, spot, import) in moved.iter().rev() {
        new.splice(only_place(&new, &old[span.clone()])?, [import.as_str()]);
        old.splice(span.clone(), [import.as_str()]);
        lines.splice(span.clone(), [Line { origin: Some(*spot), after: spot.next(), starts_section: true }]);
    }
    (!moved.is_empty()).then(|| Folded {
        rendered: Rendered { lines, ..rendered.clone() },
        expected: old.concat(),
        merged: new.concat(),
        imports: moved.iter().map(|(.., import)| import.clone()).collect(),
    })
}

/// The lines of a file and of those that it imports.
fn span_of(rendered: &Rendered, lines: &[&str], file: usize) -> Option<Range<usize>> {
    let nested = rendered.files[file + 1..].iter().take_while(|inner| inner.depth > rendered.files[file].depth).count();
    let origin = |index: usize| rendered.lines.get(index).and_then(|line| line.origin);
    let is_inside = |index: &usize| {
        !is_blank(lines[*index]) && origin(*index).is_some_and(|spot| (file..=file + nested).contains(&spot.file))
    };
    let (first, last) = ((0..lines.len()).find(is_inside)?, (0..lines.len()).rfind(is_inside)?);
    // A closing fence that agentlay added goes with it.
    let closers = (last + 1..lines.len()).take_while(|index| !is_blank(lines[*index]) && origin(*index).is_none());
    Some(first..last + 1 + closers.count())
}

/// Where `body` stands as paragraphs of its own, if it does just once.
fn only_place(lines: &[&str], body: &[&str]) -> Option<Range<usize>> {
    let is_gap = |index: Option<usize>| index.and_then(|index| lines.get(index)).is_none_or(|line| is_blank(line));
    let mut starts = (0..lines.len())
        .filter(|at| lines[*at..].starts_with(body) && is_gap(at.checked_sub(1)) && is_gap(Some(at + body.len())));
    starts.next().filter(|_| starts.next().is_none()).map(|start| start..start + body.len())
}
