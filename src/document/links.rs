//! Adjusting the relative links in Markdown text that moves to another folder.

use crate::document::blocks::Markdown;
use crate::model::RelPath;
use crate::text::{range_in, within};
use std::collections::HashSet;
use std::ops::Range;

/// Returns the range of each relative link's path, in order, without any `#fragment` or `?query`.
pub fn paths(document: &Markdown) -> Vec<Range<usize>> {
    let text = &document.text;
    let openers = ["](", "]:", "src=\"", "href=\""];
    if !openers.iter().any(|opener| text.contains(opener)) {
        return Vec::new();
    }
    let outline = document.outline();
    let targets: HashSet<&str> = outline.links.iter().map(|(_, url)| url.as_str()).collect();
    let longest = targets.iter().map(|target| target.len()).max().unwrap_or(0);
    let after = |opener: &'static str| {
        text.match_indices(opener)
            .map(move |(at, _)| at + opener.len())
    };
    let in_markdown = ["](", "]:"].into_iter().flat_map(after).filter_map(|at| {
        let rest = text[at..].trim_start_matches([' ', '<']);
        let near = &rest[..rest.floor_char_boundary(longest + 1)];
        let ends = near.match_indices([')', '>', ' ', '\n']);
        let mut starts = ends.map(|(end, _)| &near[..end]).chain([near]);
        let target = starts.rfind(|target| targets.contains(target))?;
        Some((text.len() - rest.len(), target))
    });
    let in_html = ["src=\"", "href=\""]
        .into_iter()
        .flat_map(after)
        .filter(|at| within(&outline.html, *at));
    let in_html = in_html.filter_map(|at| Some((at, text[at..].split_once('"')?.0)));
    let is_prose =
        |at: usize| !within(&outline.code_blocks, at) && !within(&outline.code_spans, at);
    let path = |(at, target): (usize, &str)| {
        let path = target.split(['#', '?']).next()?;
        (!path.is_empty() && !path.contains(':') && is_prose(at)).then(|| at..at + path.len())
    };
    let mut ranges: Vec<_> = in_markdown.chain(in_html).filter_map(path).collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges
}

/// Returns the ranges of `paths`, and of each path that a Copilot rule names after `#file:`, in order.
pub fn references(document: &Markdown) -> Vec<Range<usize>> {
    const MARK: &str = "#file:";
    let text = &document.text;
    let named = text.split_whitespace().filter_map(|word| {
        let path = word.trim_start_matches('(').strip_prefix(MARK)?;
        let path = path.trim_end_matches(['.', ',', ';', ':', ')']);
        let (range, outline) = (range_in(text, path), document.outline());
        let is_code =
            within(&outline.code_blocks, range.start) || within(&outline.code_spans, range.start);
        (!is_code && !path.is_empty()).then_some(range)
    });
    let mut ranges = paths(document);
    if text.contains(MARK) {
        ranges.extend(named);
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| next.start < kept.end);
    }
    ranges
}

/// The scheme of Cursor's links, whose paths are relative to the project's root.
pub const CURSOR_SCHEME: &str = "mdc:";

/// Returns the range of the scheme and path of each `mdc:` link.
pub fn from_the_root(document: &Markdown) -> Vec<Range<usize>> {
    let text = &document.text;
    let link = |(at, _): (usize, &str)| {
        let (start, outline) = (at + 2, document.outline());
        let end = start + text[start..].find([')', '#', ' ', '\n'])?;
        let is_a_path = !text[start + CURSOR_SCHEME.len()..end].contains(':');
        (is_a_path && !within(&outline.code_blocks, at) && !within(&outline.code_spans, at))
            .then_some(start..end)
    };
    text.match_indices("](mdc:").filter_map(link).collect()
}

/// Rewrites `path`, which is relative to the folder `from`, to be relative to the folder `to`.
pub fn rebase(path: &str, from: &RelPath, to: &RelPath) -> Option<String> {
    let spelled = Some(from.join(path)?.seen_from(to)).filter(|spelled| !spelled.is_empty());
    Some(spelled.unwrap_or_else(|| ".".into()) + if path.ends_with('/') { "/" } else { "" })
}

/// Returns the edits that keep each link pointing at the same file when the text moves from the folder `from` to `to`.
pub fn rebased(document: &Markdown, from: &RelPath, to: &RelPath) -> Vec<(Range<usize>, String)> {
    let edit =
        |range: Range<usize>| Some((range.clone(), rebase(&document.text[range], from, to)?));
    if from == to {
        Vec::new()
    } else {
        references(document).into_iter().filter_map(edit).collect()
    }
}
