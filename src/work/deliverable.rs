//! Reading a deliverable as people and models type it.

use super::Progress;
use super::ids::{self, CRITERION, TASK};
use super::item::{self, Item};
use super::line::{Line, Part, Start, bare_words};
use crate::model::{RelPath, words};
use crate::text::markdown::{Outline, Shape};
use crate::text::{lines, splice, within};

const PHASES: &[&str] = &[
    "phase",
    "stage",
    "milestone",
    "step",
    "part",
    "wave",
    "sprint",
];

pub struct Deliverable {
    pub path: RelPath,
    pub progress: Progress,
    /// What keeps it from being filled, as a phrase for the next step.
    pub lacking: String,
    lines: Vec<Line>,
}

impl Deliverable {
    pub fn read(path: RelPath, text: Option<&str>, template: &str, required: &[Part]) -> Self {
        let lines = read_lines(text.unwrap_or_default(), required);
        let given: Vec<String> = read_lines(template, required)
            .iter()
            .map(|line| bare_words(&line.text))
            .collect();
        let is_written = |line: &&Line| {
            let words = bare_words(&line.text);
            !words.is_empty() && !given.contains(&words) && !is_placeholder(line)
        };
        let empty = required.iter().filter(|part| {
            !lines
                .iter()
                .filter(is_written)
                .any(|line| line.part == Some(**part))
        });
        let empty: Vec<String> = empty
            .map(|part| format!("\"{}\"", part.headings()[0]))
            .collect();
        let placeholder = lines
            .iter()
            .find(|line| line.part.is_some() && is_placeholder(line));
        let (progress, lacking) = match placeholder {
            _ if text.is_none() => (Progress::Missing, String::new()),
            _ if !lines.iter().any(|line| is_written(&line)) => (Progress::Template, String::new()),
            _ if !empty.is_empty() => (
                Progress::Partial,
                format!(" (nothing under {})", words::list(empty)),
            ),
            Some(line) => (
                Progress::Partial,
                format!(" (a placeholder on line {})", line.number),
            ),
            None => (Progress::Filled, String::new()),
        };
        Self {
            path,
            progress,
            lacking,
            lines,
        }
    }

    /// `prefix` is the letters that their ids start with.
    pub fn items(&self, part: Part, prefix: &str) -> Vec<Item> {
        let own: Vec<&Line> = self
            .lines
            .iter()
            .filter(|line| line.part == Some(part) && !is_placeholder(line))
            .collect();
        item::read(&own, part, prefix)
    }

    /// `AC`, unless this brief numbers its criteria in its own way.
    pub fn criterion_prefix(&self) -> String {
        let mut criteria = self
            .lines
            .iter()
            .filter(|line| line.part == Some(Part::Criteria));
        let first = criteria
            .find_map(|line| Start::of(line, CRITERION))
            .filter(|start| start.id.is_none());
        first
            .as_ref()
            .and_then(|start| ids::own_prefix(&start.rest))
            .unwrap_or(CRITERION)
            .to_owned()
    }

    pub fn first_line(&self, part: Part) -> usize {
        self.lines
            .iter()
            .find(|line| line.part == Some(part))
            .map_or(1, |line| line.number)
    }
}

fn read_lines(text: &str, parts: &[Part]) -> Vec<Line> {
    let outline = Outline::of(text);
    let comments = text
        .match_indices("<!--")
        .filter(|(at, _)| !within(&outline.code_blocks, *at) && !within(&outline.code_spans, *at));
    let blanked = comments
        .filter_map(|(at, _)| Some(at..at + text[at..].find("-->")? + 3))
        .map(|range| {
            (
                range.clone(),
                text[range]
                    .bytes()
                    .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
                    .collect(),
            )
        });
    let visible = splice(text, blanked.collect());
    let (mut current, mut found) = (None::<(Option<Part>, usize)>, Vec::new());
    let mut headings = vec![String::new()];
    for (index, (range, line)) in lines(&visible)
        .enumerate()
        .filter(|(_, (range, line))| range.start >= outline.body && !line.trim().is_empty())
    {
        let is_code = within(&outline.code_blocks, range.start + line.len() - 1)
            && outline
                .fences
                .iter()
                .any(|(fence, _)| fence.contains(&(range.start + line.len() - 1)));
        let bare = line.trim();
        let level = match outline.piece_at(range.start) {
            _ if is_code => None,
            Some(piece)
                if matches!(piece.shape, Shape::Heading(_))
                    && bare.chars().all(|c| "=-".contains(c)) =>
            {
                continue;
            }
            Some(&crate::text::markdown::Piece {
                shape: Shape::Heading(level),
                ..
            }) => Some(level.into()),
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
        let run_in = run_in_heading(line, parts).filter(|_| {
            !is_code
                && !is_subheading
                && current.is_none_or(|(part, _)| part.is_none() || level.is_some())
        });
        let text = match (run_in, level) {
            (Some((part, text)), _) => {
                current = Some((Some(part), level.unwrap_or(2)));
                headings.push(String::new());
                text
            }
            (None, Some(level)) if !is_subheading => {
                current = Some((part_named(line, parts), level));
                headings.push(bare_words(line));
                continue;
            }
            _ => line,
        };
        found.push(Line {
            number: index + 1,
            text: text.to_owned(),
            part: current.and_then(|(part, _)| part),
            section: headings.len() - 1,
            is_subheading,
            is_code,
        });
    }
    // A file that is only a list needs no heading.
    if let ([only], false) = (parts, found.iter().any(|line| line.part.is_some())) {
        let has_heading = lines(&visible)
            .any(|(_, line)| line.starts_with("##") && part_named(line, parts).is_some());
        if !has_heading {
            found.iter_mut().for_each(|line| line.part = Some(*only));
        }
    }
    if parts.contains(&Part::Tasks) {
        claim_further_tasks(&mut found, &headings);
    }
    found
}

/// Tasks go on under other headings: in a phase that has boxes, and wherever a box has a new task's id.
fn claim_further_tasks(lines: &mut [Line], headings: &[String]) {
    let listed: Vec<String> = lines
        .iter()
        .filter(|line| line.part.is_some())
        .filter_map(|line| Start::of(line, TASK)?.id)
        .collect();
    for section in lines.chunk_by_mut(|a, b| a.section == b.section) {
        let is_phase = headings[section[0].section]
            .split(' ')
            .any(|word| PHASES.contains(&word));
        let mut boxes = section
            .iter()
            .filter_map(|line| Start::of(line, TASK))
            .filter(|start| start.checked.is_some());
        if boxes.any(|start| is_phase || start.id.is_some_and(|id| !listed.contains(&id))) {
            section
                .iter_mut()
                .for_each(|line| line.part = Some(Part::Tasks));
        }
    }
}

/// A line such as `**Goal:** export CSV`, which names a part of prose and starts it.
fn run_in_heading<'a>(line: &'a str, parts: &[Part]) -> Option<(Part, &'a str)> {
    let (label, text) = line
        .split_once(':')
        .filter(|(_, text)| !bare_words(text).is_empty() && !line.starts_with("# "))?;
    let is_named = |part: &Part| {
        matches!(part, Part::Goal | Part::Summary)
            && part.headings().contains(&bare_words(label).as_str())
    };
    Some((parts.iter().copied().find(is_named)?, text))
}

fn part_named(heading: &str, parts: &[Part]) -> Option<Part> {
    let words = bare_words(heading);
    let words = words
        .trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ')
        .trim_start_matches("the ");
    let names = |name: &&str| {
        words.strip_prefix(name).is_some_and(|rest| {
            rest.is_empty() || rest == "s" || rest.starts_with(' ') && *name != "task"
        })
    };
    parts
        .iter()
        .copied()
        .find(|part| part.headings().iter().any(names))
}

/// `TODO` or `TBD` where the content should start.
fn is_placeholder(line: &Line) -> bool {
    let start = Start::of(line, CRITERION)
        .filter(|start| start.id.is_some())
        .or_else(|| Start::of(line, TASK));
    let content = start.map_or_else(|| line.text.clone(), |start| start.rest);
    let content = content.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    let rest = ["TODO", "TBD"]
        .iter()
        .find_map(|word| content.strip_prefix(word));
    // "TODO list" and "TODO-list" name a thing.
    let goes_on = |rest: &str| {
        rest.strip_prefix(['-', '_'])
            .unwrap_or(rest.trim_start())
            .starts_with(char::is_alphanumeric)
    };
    !line.is_code && rest.is_some_and(|rest| !goes_on(rest))
}
