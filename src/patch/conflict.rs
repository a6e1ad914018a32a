//! The conflict markers that git leaves in a file.

use super::text::{line_at, lines};
use crate::model::Problem;
use std::ops::Range;

pub fn is_marker(line: &str) -> bool {
    ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|marker| starts_with(line, marker))
}

fn starts_with(line: &str, marker: &str) -> bool {
    line.strip_prefix(marker).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

pub fn first_line(text: &str) -> Option<usize> {
    Some(line_at(text, find(text).first()?.start))
}

/// For a text that does not parse: git's conflict markers, if it has any.
pub fn as_cause(text: &str) -> Option<Problem> {
    Some(Problem::new(first_line(text)?, "a merge left conflict markers here", "keep one side, and delete the markers"))
}

/// The text as each side of git's conflicts has it.
pub fn sides(text: &str) -> [String; 2] {
    let mut sides = [String::new(), String::new()];
    let mut takers = 0..2;
    for line in text.split_inclusive('\n') {
        let marks = [("<<<<<<<", 0..1), ("|||||||", 0..0), ("=======", 1..2), (">>>>>>>", 0..2)];
        match marks.into_iter().find(|(marker, _)| starts_with(line.trim_end(), marker)) {
            Some((_, next)) => takers = next,
            None => sides[takers.clone()].iter_mut().for_each(|side| *side += line),
        }
    }
    sides
}

/// Each stretch from `<<<<<<<` to `>>>>>>>`.
pub fn find(text: &str) -> Vec<Range<usize>> {
    if memchr::memmem::find(text.as_bytes(), b"<<<<<<<").is_none() {
        return Vec::new();
    }
    let mut start = None;
    let pair = |(range, line): (Range<usize>, &str)| {
        if starts_with(line, "<<<<<<<") {
            start = Some(range.start);
        }
        starts_with(line, ">>>>>>>").then(|| start.take())?.map(|start| start..range.end)
    };
    lines(text).filter_map(pair).collect()
}
