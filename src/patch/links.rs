//! Relative links in Markdown that moves to another folder.

use super::blocks::Document;
use super::text::within;
use crate::model::RelPath;
use std::ops::Range;

/// The edits with which each link leads from `to` where it led from `from`.
pub fn rebased(document: &Document, from: &RelPath, to: &RelPath) -> Vec<(Range<usize>, String)> {
    if from == to {
        return Vec::new();
    }
    let (text, outline) = (&document.text, document.outline());
    let after = |opener: &'static str| {
        text.match_indices(opener)
            .map(move |(at, _)| at + opener.len())
    };
    let in_markdown = ["](", "]:"].into_iter().flat_map(after).filter_map(|at| {
        let rest = text[at..].trim_start_matches([' ', '<']);
        let targets = outline.links.iter().map(|(_, target)| target.as_str());
        Some((
            text.len() - rest.len(),
            targets
                .filter(|target| rest.starts_with(target))
                .max_by_key(|t| t.len())?,
        ))
    });
    let in_html = ["src=\"", "href=\""]
        .into_iter()
        .flat_map(after)
        .filter(|at| within(&outline.html, *at));
    let in_html = in_html.filter_map(|at| Some((at, text[at..].split_once('"')?.0)));
    let is_prose =
        |at: usize| !within(&outline.code_blocks, at) && !within(&outline.code_spans, at);
    let edit = |(at, target): (usize, &str)| {
        let path = target
            .split(['#', '?'])
            .next()
            .filter(|path| !path.is_empty() && !path.contains(':'))?;
        let spelled = Some(from.join(path)?.seen_from(to)).filter(|spelled| !spelled.is_empty());
        Some((
            at..at + path.len(),
            spelled.unwrap_or_else(|| ".".into()) + if path.ends_with('/') { "/" } else { "" },
        ))
    };
    in_markdown
        .chain(in_html)
        .filter(|(at, _)| is_prose(*at))
        .filter_map(edit)
        .collect()
}
