//! Three-way merges by line, and git's conflict markers.

use super::text::{diff, is_blank, line_at, lines, split};
use crate::model::Problem;
use similar::{MergeResolution, TextMerge};
use std::collections::HashMap;
use std::ops::Range;

/// Which side wins where both changed the same lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Source,
    Copy,
}

/// The first place where both sides changed the same lines.
#[derive(Debug)]
pub struct Collision {
    /// Counted from 0 in the copy.
    pub line: usize,
    /// The same in the source.
    pub source_line: usize,
    pub source: String,
    pub copy: String,
}

impl Collision {
    /// The first difference between two texts that have no known ancestor.
    pub fn between(source: &str, copy: &str) -> Self {
        let (source, copy) = (split(source), split(copy));
        let ops = diff(&source, &copy);
        let changed = || ops.iter().filter(|op| op.tag() != similar::DiffTag::Equal);
        let op = changed().find(|op| !op.new_range().is_empty()).or_else(|| changed().next());
        let (in_source, in_copy) = op.map_or((0..0, 0..0), |op| (op.old_range(), op.new_range()));
        Self {
            line: in_copy.start,
            source_line: in_source.start,
            source: source[in_source].concat(),
            copy: copy[in_copy].concat(),
        }
    }

    /// Both sides, for a finding's message.
    pub fn show(&self, source_name: &str, copy_name: &str) -> String {
        let side = |name: &str, text: &str| {
            let shown: String = text.lines().take(12).map(|line| format!("\n  | {line}")).collect();
            let more = if text.lines().count() > 12 { "\n  | ..." } else { "" };
            format!("\n{name} has:{}{more}", if shown.is_empty() { " nothing here" } else { &shown })
        };
        side(source_name, &self.source) + &side(copy_name, &self.copy)
    }
}

pub fn three_way(ancestor: &str, source: &str, copy: &str, prefer: Option<Side>) -> Result<String, Collision> {
    let (source_lines, copy_lines) = (split(source), split(copy));
    let mut parts = Vec::new();
    for region in TextMerge::from_lines(ancestor, source, copy).regions() {
        let ours = source_lines.get(region.ours_range()).unwrap_or_default().concat();
        let theirs = copy_lines.get(region.theirs_range()).unwrap_or_default().concat();
        let is_insertion = region.base_range().is_empty();
        parts.push(match (region.resolution(), prefer) {
            (MergeResolution::Conflict, None) => {
                return Err(Collision {
                    line: region.theirs_range().start,
                    source_line: region.ours_range().start,
                    source: ours,
                    copy: theirs,
                });
            }
            (MergeResolution::Theirs, _) | (MergeResolution::Conflict, Some(Side::Copy)) => {
                Part { text: theirs, changed_by: Some(Side::Copy), is_insertion }
            }
            (MergeResolution::Ours | MergeResolution::Conflict, _) => {
                Part { text: ours, changed_by: Some(Side::Source), is_insertion }
            }
            _ => Part { text: ours, changed_by: None, is_insertion },
        });
    }
    drop_echoes(&mut parts);
    Ok(parts.into_iter().map(|part| part.text).collect())
}

/// A stretch of a merge's result.
struct Part {
    text: String,
    changed_by: Option<Side>,
    is_insertion: bool,
}

/// Two diffs can put one new paragraph on different sides of a blank line, which would double it.
fn drop_echoes(parts: &mut [Part]) {
    for gap in 1..parts.len() {
        let Some([before, between, after]) = parts.get_mut(gap - 1..=gap + 1) else { break };
        let are_rivals = before.changed_by.zip(after.changed_by).is_some_and(|(one, other)| one != other);
        if !are_rivals || !is_blank(&between.text) || is_blank(&before.text) || is_blank(&after.text) {
            continue;
        }
        let [first, second] = [&before.text, &after.text].map(|text| format!("\n{}\n", text.trim_matches('\n')));
        if after.is_insertion && first.ends_with(&second) {
            after.text.clear();
        } else if before.is_insertion && second.starts_with(&first) {
            before.text.clear();
        }
    }
}

/// Whether replacing `text` by `replacement` would lose none of its lines.
pub fn survives_in(text: &str, replacement: &str) -> bool {
    let mut available: HashMap<&str, usize> = HashMap::new();
    replacement.lines().for_each(|line| *available.entry(line.trim()).or_default() += 1);
    text.lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .all(|line| available.get_mut(line).and_then(|left| left.checked_sub(1).map(|fewer| *left = fewer)).is_some())
}

pub fn is_conflict_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| is_marker(line, marker))
}

fn is_marker(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

/// For a text that does not parse: git's conflict markers, if it has any.
pub fn as_cause(text: &str) -> Option<Problem> {
    let line = line_at(text, conflicts(text).first()?.start);
    Some(Problem::new(line, "a merge left conflict markers here", "keep one side, and delete the markers"))
}

/// The text as each side of git's conflicts has it.
pub fn sides(text: &str) -> [String; 2] {
    let mut sides = [String::new(), String::new()];
    let mut takers = 0..2;
    for line in text.split_inclusive('\n') {
        let marks = [("<<<<<<<", 0..1), ("|||||||", 0..0), ("=======", 1..2), (">>>>>>>", 0..2)];
        match marks.into_iter().find(|(marker, _)| is_marker(line.trim_end(), marker)) {
            Some((_, next)) => takers = next,
            None => sides[takers.clone()].iter_mut().for_each(|side| *side += line),
        }
    }
    sides
}

/// Each stretch from `<<<<<<<` to `>>>>>>>`.
pub fn conflicts(text: &str) -> Vec<Range<usize>> {
    if memchr::memmem::find(text.as_bytes(), b"<<<<<<<").is_none() {
        return Vec::new();
    }
    let mut start = None;
    let pair = |(range, line): (Range<usize>, &str)| {
        if is_marker(line, "<<<<<<<") {
            start = Some(range.start);
        }
        is_marker(line, ">>>>>>>").then(|| start.take())?.map(|start| start..range.end)
    };
    lines(text).filter_map(pair).collect()
}
