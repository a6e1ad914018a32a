//! Reading a deliverable as people and models type it.

use super::Progress;
use crate::model::{RelPath, words};
use crate::patch::markdown::{Outline, Shape};
use crate::patch::text::{lines, splice, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Goal,
    Criteria,
    Tasks,
    Evidence,
    Summary,
}

impl Part {
    /// The template's heading first, then others that mean the same.
    fn headings(self) -> &'static [&'static str] {
        match self {
            Self::Goal => &["goal", "objective", "problem", "purpose", "why"],
            Self::Criteria => &[
                "acceptance criteria",
                "acceptance",
                "criteria",
                "success criteria",
                "done when",
                "definition of done",
            ],
            Self::Tasks => &["tasks", "task", "steps", "to do", "work items"],
            Self::Evidence => &["evidence", "results", "verification", "checks"],
            Self::Summary => &["summary", "what changed", "changes", "outcome"],
        }
    }

    pub fn prefix(self) -> &'static str {
        if self == Self::Tasks { "T" } else { "AC" }
    }
}

struct Line {
    number: usize,
    text: String,
    part: Option<Part>,
    /// A heading inside a part, which starts an item.
    is_subheading: bool,
    is_code: bool,
}

/// A criterion, task or piece of evidence.
#[derive(Debug)]
pub struct Item {
    /// `AC1` or `T1`: as written, or from its place in the list.
    pub id: String,
    pub line: usize,
    pub checked: Option<bool>,
    /// With its continuation lines.
    pub text: String,
}

pub struct Sheet {
    pub path: RelPath,
    pub progress: Progress,
    /// What keeps it from being filled, as a phrase for the next step.
    pub lacking: String,
    lines: Vec<Line>,
}

impl Sheet {
    pub fn read(path: RelPath, text: Option<&str>, template: &str, required: &[Part]) -> Self {
        let lines = read_lines(text.unwrap_or_default(), required);
        let given: Vec<String> = read_lines(template, required).iter().map(|line| bare_words(&line.text)).collect();
        let is_written = |line: &&Line| {
            let words = bare_words(&line.text);
            !words.is_empty() && !given.contains(&words) && !is_placeholder(line)
        };
        let empty =
            required.iter().filter(|part| !lines.iter().filter(is_written).any(|line| line.part == Some(**part)));
        let empty: Vec<String> = empty.map(|part| format!("\"{}\"", part.headings()[0])).collect();
        let placeholder = lines.iter().find(|line| is_placeholder(line));
        let (progress, lacking) = match placeholder {
            _ if text.is_none() => (Progress::Missing, String::new()),
            _ if !lines.iter().any(|line| is_written(&line)) => (Progress::Template, String::new()),
            _ if !empty.is_empty() => (Progress::Partial, format!(" (nothing under {})", words::list(empty))),
            Some(line) => (Progress::Partial, format!(" (a placeholder on line {})", line.number)),
            None => (Progress::Filled, String::new()),
        };
        Self { path, progress, lacking, lines }
    }

    pub fn items(&self, part: Part) -> Vec<Item> {
        let own: Vec<&Line> =
            self.lines.iter().filter(|line| line.part == Some(part) && !is_placeholder(line)).collect();
        let starts: Vec<Option<Start>> = own.iter().map(|line| start_of(line, part)).collect();
        let has_ids = starts.iter().flatten().any(|start| start.id.is_some());
        let outermost = starts.iter().flatten().filter(|start| start.is_listed).map(|start| start.indent).min();
        let mut items: Vec<Item> = Vec::new();
        let mut is_under_heading = false;
        for (line, start) in own.iter().zip(starts) {
            is_under_heading = if line.is_subheading {
                start.as_ref().is_some_and(|start| start.id.is_some())
            } else {
                is_under_heading
            };
            let is_top = |start: &Start| {
                start.is_listed && Some(start.indent) <= outermost.map(|indent| indent + 1) && !is_under_heading
            };
            let is_named =
                |start: &Start| start.id.is_some() && (is_top(start) || !start.is_listed || start.checked.is_some());
            match start.filter(|start| {
                is_named(start) || is_top(start) && (!has_ids || start.checked.is_some() || part == Part::Criteria)
            }) {
                Some(start) => {
                    let number = start.number.filter(|_| !has_ids && part == Part::Evidence).unwrap_or(items.len() + 1);
                    let unnamed =
                        if has_ids { format!("on line {}", line.number) } else { format!("{}{number}", part.prefix()) };
                    items.push(Item {
                        id: start.id.unwrap_or(unnamed),
                        line: line.number,
                        checked: start.checked,
                        text: start.rest,
                    });
                }
                None if line.is_subheading => {}
                None => items.last_mut().into_iter().for_each(|item| {
                    item.text = format!("{}\n{}", item.text, line.text);
                    // A task under a heading is done when all of its boxes are.
                    let ticked = start_of(line, part).and_then(|start| start.checked).filter(|_| is_under_heading);
                    item.checked = ticked.map(|ticked| ticked && item.checked != Some(false)).or(item.checked);
                }),
            }
        }
        items
    }

    pub fn first_line(&self, part: Part) -> usize {
        self.lines.iter().find(|line| line.part == Some(part)).map_or(1, |line| line.number)
    }
}

fn read_lines(text: &str, parts: &[Part]) -> Vec<Line> {
    let outline = Outline::of(text);
    let comments = text
        .match_indices("<!--")
        .filter(|(at, _)| !within(&outline.code_blocks, *at) && !within(&outline.code_spans, *at));
    let blanked = comments
        .filter_map(|(at, _)| Some(at..at + text[at..].find("-->")? + 3))
        .map(|range| (range.clone(), text[range].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect()));
    let visible = splice(text, blanked.collect());
    let (mut current, mut found) = (None::<(Option<Part>, usize)>, Vec::new());
    for (index, (range, line)) in
        lines(&visible).enumerate().filter(|(_, (range, line))| range.start >= outline.body && !line.trim().is_empty())
    {
        let is_code = within(&outline.code_blocks, range.start + line.len() - 1)
            && outline.fences.iter().any(|(fence, _)| fence.contains(&(range.start + line.len() - 1)));
        let bare = line.trim();
        let level = match outline.piece_at(range.start) {
            _ if is_code => None,
            Some(piece) if matches!(piece.shape, Shape::Heading(_)) && bare.chars().all(|c| "=-".contains(c)) => {
                continue;
            }
            Some(&crate::patch::markdown::Piece { shape: Shape::Heading(level), .. }) => Some(level),
            _ if line.starts_with("##") => Some(line.len() - line.trim_start_matches('#').len()),
            // A line that is only a part's name, in bold or with a colon, serves as its heading.
            _ if (line.starts_with("**")
                || line.starts_with("__")
                || bare.ends_with(':') && line.starts_with(char::is_alphabetic))
                && bare_words(line).len() < 24
                && part_named(line, parts).is_some() =>
            {
                Some(2)
            }
            _ => None,
        };
        let is_subheading = level.zip(current).is_some_and(|(level, (part, outer))| {
            part.is_some() && level > outer && (outer > 1 || part_named(line, parts).is_none())
        });
        match level {
            Some(level) if !is_subheading => current = Some((part_named(line, parts), level)),
            _ => found.push(Line {
                number: index + 1,
                text: line.to_owned(),
                part: current.and_then(|(part, _)| part),
                is_subheading,
                is_code,
            }),
        }
    }
    // A file that is only a list needs no heading.
    if let ([only], false) = (parts, found.iter().any(|line| line.part.is_some())) {
        let has_heading = lines(&visible).any(|(_, line)| line.starts_with("##") && part_named(line, parts).is_some());
        found.iter_mut().filter(|_| !has_heading).for_each(|line| line.part = Some(*only));
    }
    found
}

fn part_named(heading: &str, parts: &[Part]) -> Option<Part> {
    let words = bare_words(heading);
    let words = words.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').trim_start_matches("the ");
    let names = |name: &&str| {
        words
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest == "s" || rest.starts_with(' ') && *name != "task")
    };
    parts.iter().copied().find(|part| part.headings().iter().any(names))
}

/// Lower-case words without marks, boxes or list numbers, so that reformatting changes nothing.
fn bare_words(line: &str) -> String {
    let lower = strip_marker(line).0.to_lowercase().replace("[x]", "");
    lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// `TODO` or `TBD` where the content should start.
fn is_placeholder(line: &Line) -> bool {
    let start =
        start_of(line, Part::Criteria).filter(|start| start.id.is_some()).or_else(|| start_of(line, Part::Tasks));
    let content = start.map_or_else(|| line.text.clone(), |start| start.rest);
    let content = content.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    let rest = ["TODO", "TBD"].iter().find_map(|word| content.strip_prefix(word));
    !line.is_code && rest.is_some_and(|rest| !rest.trim_start().starts_with(char::is_alphanumeric))
}

struct Start {
    indent: usize,
    is_listed: bool,
    number: Option<usize>,
    checked: Option<bool>,
    id: Option<String>,
    rest: String,
}

/// The line without its bullet or number, and that number.
fn strip_marker(line: &str) -> (&str, Option<Option<usize>>) {
    let line = line.trim_start();
    let digits = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let marked = if digits > 0 {
        line[digits..].strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–'])
    };
    match marked.filter(|rest| rest.starts_with([' ', '\t', '[', '\u{a0}'])) {
        Some(rest) => (rest.trim_start(), Some(line[..digits].parse().ok())),
        None => (line, None),
    }
}

fn strip_box(text: &str) -> (&str, Option<bool>) {
    let boxed = text
        .strip_prefix('[')
        .and_then(|rest| rest.split_once(']'))
        .filter(|(mark, _)| mark.trim().chars().count() <= 1);
    match (boxed, text.strip_prefix(['✅', '☑', '✔', '✓']), text.strip_prefix(['☐', '⬜', '❌'])) {
        (Some((mark, rest)), ..) => (rest.trim_start(), Some(mark.contains(['x', 'X', '✓', '✔']))),
        (_, Some(rest), _) => (rest.trim_start_matches(['\u{fe0f}', ' ']), Some(true)),
        (.., Some(rest)) => (rest.trim_start(), Some(false)),
        _ => (text, None),
    }
}

fn start_of(line: &Line, part: Part) -> Option<Start> {
    let (rest, marker) = strip_marker(line.text.trim_start().trim_start_matches(['#', '|']));
    let (rest, checked) = strip_box(rest);
    let rest = rest.trim_start_matches(['*', '_', '`', '(', '[', '|', ' ']);
    let named = references(rest, part.prefix()).into_iter().next().filter(|(range, _)| range.start == 0);
    let after = named.as_ref().map_or(rest, |(range, _)| &rest[range.end..]);
    let is_row = line.text.trim_start().starts_with('|');
    let in_cell = || {
        after
            .split('|')
            .find_map(|cell| strip_box(cell.trim()).1.or((cell.trim().eq_ignore_ascii_case("done")).then_some(true)))
            .filter(|_| is_row)
    };
    let checked = checked.or_else(|| strip_box(after.trim_start_matches([':', '*', '.', ' '])).1).or_else(in_cell);
    let is_listed = (marker.is_some() || checked.is_some()) && !line.is_subheading && !is_row;
    let indent = line.text.replace('\t', "    ").chars().take_while(|c| *c == ' ').count();
    let start = Start {
        indent,
        is_listed,
        number: marker.flatten(),
        checked,
        id: named.map(|(_, id)| id),
        rest: after.to_owned(),
    };
    (!line.is_code && (start.is_listed || start.id.is_some() && (indent == 0 || is_row))).then_some(start)
}

/// Each `T1`, `t-1`, `Task 1`, `AC 02` and the like, in its plain spelling.
pub fn references(text: &str, prefix: &str) -> Vec<(std::ops::Range<usize>, String)> {
    let long = if prefix == "T" { "task" } else { "criterion" };
    let starts =
        text.char_indices().filter(|(at, c)| c.is_ascii_alphabetic() && !text[..*at].ends_with(char::is_alphanumeric));
    let reference = |(at, _)| {
        let rest: &str = &text[at..];
        let word = [long, prefix]
            .into_iter()
            .find(|word| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)))?;
        let number = rest[word.len()..]
            .strip_prefix(['-', '_', '#'])
            .or_else(|| rest[word.len()..].strip_prefix(' ').filter(|_| word.len() > 1));
        let number = number.unwrap_or(&rest[word.len()..]);
        let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
        let value: usize =
            number[..number.len() - after.len()].parse().ok().filter(|_| !after.starts_with(char::is_alphanumeric))?;
        Some((at..text.len() - after.len(), format!("{prefix}{value}")))
    };
    starts.filter_map(reference).collect()
}
