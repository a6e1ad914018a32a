//! Reading a deliverable, in the many forms in which people and models write one.

use super::Progress;
use super::admission::says_nothing_was_run;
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
    /// What the deliverable still lacks, as a phrase for the message about the next step.
    pub lacking: String,
    lines: Vec<Line>,
}

impl Deliverable {
    pub fn read(path: RelPath, text: Option<&str>, template: &str, required: &[Part]) -> Self {
        let lines = read_lines(text.unwrap_or_default(), required);
        let given = read_lines(template, required);
        let given: Vec<String> = given.iter().map(|line| bare_words(&line.text)).collect();
        let is_written = |line: &Line| {
            let words = bare_words(&line.text);
            !words.is_empty() && !given.contains(&words) && !is_placeholder(line)
        };
        let fills = |line: &Line, part: Part| line.part == Some(part) && is_written(line);
        let empty: Vec<String> = required
            .iter()
            .filter(|part| !lines.iter().any(|line| fills(line, **part)))
            .map(|part| format!("\"{}\"", part.headings()[0]))
            .collect();
        let is_open = |line: &&Line| line.part.is_some() && is_placeholder(line);
        let (progress, lacking) = if text.is_none() {
            (Progress::Missing, String::new())
        } else if !lines.iter().any(is_written) {
            (Progress::Template, String::new())
        } else if !empty.is_empty() {
            let parts = words::list(empty);
            (Progress::Partial, format!(" (nothing under {parts})"))
        } else if let Some(Line { number, .. }) = lines.iter().find(is_open) {
            let lacking = format!(" (a placeholder on line {number})");
            (Progress::Partial, lacking)
        } else {
            (Progress::Filled, String::new())
        };
        Self {
            path,
            progress,
            lacking,
            lines,
        }
    }

    fn lines_of(&self, part: Part) -> impl Iterator<Item = &Line> {
        let lines = self.lines.iter();
        lines.filter(move |line| line.part == Some(part))
    }

    /// Returns the prose of a part above a line, such as the remarks that introduce a list.
    pub fn prose_above(&self, part: Part, number: usize) -> String {
        let above = self
            .lines_of(part)
            .filter(|line| line.number < number && !line.is_code);
        Vec::from_iter(above.map(|line| line.text.as_str())).join("\n")
    }

    /// Returns the prose of the sections that have no part of their own, such as "Notes".
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        let own = self
            .lines
            .iter()
            .filter(|line| line.part.is_none() && !line.is_a_caveat && !line.is_code);
        own.map(|line| line.text.as_str())
    }

    /// Returns the lines on what was not checked.
    pub fn caveats(&self) -> impl Iterator<Item = &str> {
        let own = self.lines.iter().filter(|line| line.is_a_caveat);
        own.map(|line| line.text.as_str())
    }

    /// Returns the items in a part. `prefix` is the letters that their ids start with.
    pub fn items(&self, part: Part, prefix: &str) -> Vec<Item> {
        let own = Vec::from_iter(self.lines_of(part).filter(|line| !is_placeholder(line)));
        item::read(&own, part, prefix)
    }

    /// Returns the prefix of the criteria's ids, which is `AC` unless this brief uses another.
    pub fn criterion_prefix(&self) -> String {
        let mut criteria = self.lines_of(Part::Criteria);
        let first = criteria.find_map(|line| Start::of(line, CRITERION));
        let unnamed = first.as_ref().filter(|start| start.id.is_none());
        let own = unnamed.and_then(|start| ids::own_prefix(&start.rest));
        own.unwrap_or(CRITERION).to_owned()
    }

    pub fn first_line(&self, part: Part) -> usize {
        self.lines_of(part).next().map_or(1, |line| line.number)
    }
}

/// Returns the text with its comments blanked out, so that every offset and line number stays the same.
fn without_comments(text: &str, outline: &Outline) -> String {
    let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
    let blanked = text
        .match_indices("<!--")
        .filter(|(at, _)| !within(&outline.code_blocks, *at) && !within(&outline.code_spans, *at))
        .filter_map(|(at, _)| Some(at..at + text[at..].find("-->")? + 3))
        .map(|range| (range.clone(), text[range].bytes().map(blank).collect()));
    splice(text, blanked.collect())
}

fn read_lines(text: &str, parts: &[Part]) -> Vec<Line> {
    let outline = Outline::of(text);
    let visible = without_comments(text, &outline);
    let (mut current, mut found) = (None::<(Option<Part>, usize)>, Vec::new());
    let mut headings = vec![String::new()];
    for (index, (range, line)) in lines(&visible).enumerate() {
        let bare = line.trim();
        if range.start < outline.body || bare.is_empty() {
            continue;
        }
        let last = range.start + line.len() - 1;
        let mut fences = outline.fences.iter();
        let is_code =
            within(&outline.code_blocks, last) && fences.any(|(fence, _)| fence.contains(&last));
        let level = match outline.piece_at(range.start).map(|piece| &piece.shape) {
            _ if is_code => None,
            Some(Shape::Heading(_)) if bare.chars().all(|c| "=-".contains(c)) => continue,
            Some(&Shape::Heading(level)) => Some(level.into()),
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
                // A remark in the heading, as in "Evidence (not run)", speaks for the whole section.
                let remark = line
                    .split_once(['(', ':', '—', '–', ','])
                    .or(line.split_once(" - "));
                match remark.filter(|_| part_named(line, parts) == Some(Part::Evidence)) {
                    Some((_, remark)) if says_nothing_was_run(remark) => remark,
                    _ => continue,
                }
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
            is_a_caveat: headings
                .last()
                .is_some_and(|heading| heading == "not checked"),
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

/// Counts further sections as tasks: a phase that has checkboxes, and any section where a checkbox has a new task id.
fn claim_further_tasks(lines: &mut [Line], headings: &[String]) {
    let listed: Vec<String> = lines
        .iter()
        .filter(|line| line.part.is_some())
        .filter_map(|line| Start::of(line, TASK)?.id)
        .collect();
    for section in lines.chunk_by_mut(|a, b| a.section == b.section) {
        let mut words = headings[section[0].section].split(' ');
        let is_phase = words.any(|word| PHASES.contains(&word));
        let starts = section.iter().filter_map(|line| Start::of(line, TASK));
        let mut boxes = starts.filter(|start| start.checked.is_some());
        if boxes.any(|start| is_phase || start.id.is_some_and(|id| !listed.contains(&id))) {
            for line in section {
                line.part = Some(Part::Tasks);
            }
        }
    }
}

/// Splits a line such as `**Goal:** export CSV` into the part that it names and the first text of that part.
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
    let is_named = |part: &Part| part.headings().iter().any(names);
    parts.iter().copied().find(is_named)
}

/// Whether the line has `TODO` or `TBD` where its content should start.
fn is_placeholder(line: &Line) -> bool {
    let start = Start::of(line, CRITERION)
        .filter(|start| start.id.is_some())
        .or_else(|| Start::of(line, TASK));
    let content = start.map_or_else(|| line.text.clone(), |start| start.rest);
    let content = content.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    let rest = content.strip_prefix("TODO").or(content.strip_prefix("TBD"));
    // "TODO list" and "TODO-list" name a thing.
    let goes_on = |rest: &str| {
        let next = rest.strip_prefix(['-', '_']).unwrap_or(rest.trim_start());
        next.starts_with(char::is_alphanumeric)
    };
    !line.is_code && rest.is_some_and(|rest| !goes_on(rest))
}
