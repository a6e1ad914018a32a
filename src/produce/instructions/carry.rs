//! Turning an edit of a mirror into edits of the files that its lines came from.

use super::file_edits::Edits;
use super::headings::{self, is_a_heading};
use super::moves::{self, Comparison};
use super::render::is_markdown;
use super::rendered::{Rendered, Spot};
use crate::document::blocks::Markdown;
use crate::text::imports;
use crate::text::merge::{is_reworded, words};
use crate::text::{is_blank, split};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// If matching old lines to new ones would take more comparisons than this, the whole replacement goes to the file
/// of its first line.
const MAX_COMPARISONS: usize = 250_000;

/// It is normal to replace all of a file with fewer lines than this, so such an edit is not drastic.
const MIN_LINES_TO_GUT: usize = 3;

struct Carrier<'a> {
    rendered: &'a Rendered,
    old: Vec<&'a str>,
    new: Vec<String>,
    edits: BTreeMap<usize, Edits>,
}

/// Returns the edits that turn `expected` into `merged`, keyed by index into `rendered.files`. `expected` is the text
/// of `rendered` as the mirror would hold it, and matches it line for line.
pub fn edits(
    rendered: &Rendered,
    expected: &str,
    merged: &str,
    is_escaped: bool,
) -> BTreeMap<usize, Edits> {
    if let Some(folded) = moves::fold(rendered, expected, merged) {
        let compare = |part: &Comparison| {
            line_edits(&part.rendered, &part.expected, &part.merged, is_escaped)
        };
        let mut edits = compare(&folded.outer);
        for (file, inner) in folded.edited.iter().flat_map(compare) {
            edits.entry(file).or_default().absorb(inner);
        }
        for inlined in folded.deleted.iter().map(|file| &rendered.files[*file]) {
            if let Some((spot, _)) = inlined.import
                && let Some(importer) = edits.get_mut(&spot.file)
                && importer.removed.contains(&spot.line)
            {
                importer.dropped.push(inlined.path.clone());
            }
        }
        // Only Markdown can hold an import.
        let strays = |(file, edits): (&usize, &Edits)| {
            !is_markdown(&rendered.files[*file].path)
                && edits
                    .texts()
                    .flat_map(str::lines)
                    .any(|line| moves::folded_file(line).is_some())
        };
        if !edits.range(1..).any(strays) {
            note_lines_that_change_files(rendered, expected, &mut edits, true);
            return edits;
        }
    }
    let mut edits = line_edits(rendered, expected, merged, is_escaped);
    note_lines_that_change_files(rendered, expected, &mut edits, false);
    edits
}

/// Marks each file that would get text which another file loses, if the cause is more likely a misjudged section than
/// the user's intention. That is so if sections were moved, if the text is a file's title, or if it is a paragraph that
/// the mirror repeats, since such a paragraph cannot show that a section has moved past it.
fn note_lines_that_change_files(
    rendered: &Rendered,
    expected: &str,
    edits: &mut BTreeMap<usize, Edits>,
    has_moved_sections: bool,
) {
    let (mut lost, mut counts) = (
        BTreeMap::<&str, Spot>::new(),
        BTreeMap::<&str, usize>::new(),
    );
    for (text, line) in expected.lines().zip(rendered.lines.iter()) {
        let is_removed = |spot: &Spot| {
            edits
                .get(&spot.file)
                .is_some_and(|it| it.removed.contains(&spot.line))
        };
        *counts.entry(text).or_default() += 1;
        if let Some(spot) = line
            .origin
            .filter(|spot| !is_blank(text) && is_removed(spot))
        {
            lost.insert(text, spot);
        }
    }
    for (file, edits) in edits {
        let giver_of = |line: &str| lost.get(line).filter(|spot| spot.file != *file);
        let is_repeated = |line: &str| giver_of(line).is_some() && counts.get(line) > Some(&1);
        let giver_in = |paragraph: &str| {
            let lines = || paragraph.lines().filter(|line| !is_blank(line));
            let is_doubtful = has_moved_sections || lines().all(is_repeated);
            lines().find_map(|line| {
                let is_a_title =
                    |spot: &Spot| spot.file > 0 && spot.line == 0 && is_a_heading(line);
                giver_of(line).filter(|spot| is_doubtful || is_a_title(spot))
            })
        };
        let giver = edits
            .texts()
            .flat_map(|text| text.split("\n\n"))
            .find_map(giver_in);
        if let Some(giver) = giver {
            edits.takes_text_of = Some(rendered.files[giver.file].path.clone());
        }
    }
}

/// Returns the path that ends a line of the rule index.
pub fn indexed_rule(line: &str) -> Option<&str> {
    Some(line.trim_end().strip_suffix('`')?.rsplit_once(": `")?.1)
}

fn line_edits(
    rendered: &Rendered,
    expected: &str,
    merged: &str,
    is_escaped: bool,
) -> BTreeMap<usize, Edits> {
    let (old, new) = (split(expected), split(merged));
    let differences = moves::differences(&old, &new);
    let escapes = rendered
        .text
        .match_indices("\\@")
        .filter_map(|(at, _)| rendered.text[at..].split(char::is_whitespace).next());
    let writers_own: BTreeSet<&str> = escapes.collect();
    let plain = |line: &&str| {
        if is_escaped {
            imports::unescape(line, |word| writers_own.contains(word))
        } else {
            (*line).to_owned()
        }
    };
    let mut carrier = Carrier {
        rendered,
        old,
        new: new.iter().map(plain).collect(),
        edits: BTreeMap::new(),
    };
    for (old, new) in headings::paired(rendered, &carrier.old, &new, differences) {
        carrier.replace(old, new);
    }
    carrier.spare_deleted_files();
    carrier.settle_imports();
    carrier.edits
}

impl Carrier<'_> {
    fn origin(&self, index: usize) -> Option<Spot> {
        self.rendered.lines.get(index)?.origin
    }

    fn add(&mut self, spot: Spot, text: String, apart: (bool, bool)) {
        let edits = self.edits.entry(spot.file).or_default();
        edits.add(spot.line, text, apart);
    }

    /// Whether these lines of the mirror are consecutive lines of one file.
    fn is_unbroken(&self, range: Range<usize>) -> bool {
        let follows = |index| self.origin(index - 1).map(Spot::next) == self.origin(index);
        range.clone().all(|index| self.origin(index).is_some()) && range.skip(1).all(follows)
    }

    /// Drops the lines of the rule index that a formatter has changed. agentlay generated them, so they must not be
    /// carried back to the source.
    fn drop_index_lines(&mut self, old: Range<usize>, new: Range<usize>) {
        let ours = old.filter(|index| self.origin(*index).is_none());
        let ours: BTreeMap<&str, &str> = ours
            .filter_map(|index| Some((indexed_rule(self.old[index])?, self.old[index])))
            .collect();
        for line in &mut self.new[new] {
            let was = indexed_rule(line).and_then(|rule| ours.get(rule));
            if was.is_some_and(|was| words(was).eq(words(line))) {
                line.clear();
            }
        }
    }

    /// Drops a fence that replaces one which agentlay put around an imported file, as when its language was changed.
    fn drop_fences(&mut self, old: Range<usize>, new: Range<usize>) {
        let is_a_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
        let ours =
            old.filter(|index| self.origin(*index).is_none() && is_a_fence(self.old[*index]));
        let count = ours.count();
        let typed = self.new[new].iter_mut().filter(|line| is_a_fence(line));
        typed.take(count).for_each(String::clear);
    }

    fn replace(&mut self, old: Range<usize>, new: Range<usize>) {
        self.drop_index_lines(old.clone(), new.clone());
        self.drop_fences(old.clone(), new.clone());
        let anchors: Vec<(usize, Spot)> = old
            .clone()
            .filter(|i| !is_blank(self.old[*i]))
            .filter_map(|i| Some((i, self.origin(i)?)))
            .collect();
        // A blank line next to an inlined file stays, because it still separates the paragraphs of the importing file.
        let is_touched = |spot: &Spot| {
            anchors.is_empty() || anchors.iter().any(|(_, anchor)| anchor.file == spot.file)
        };
        let is_parted = anchors
            .first()
            .is_some_and(|(first, _)| !self.is_unbroken(old.start..first + 1));
        for spot in old
            .clone()
            .filter_map(|index| self.rendered.lines.get(index)?.origin)
            .filter(is_touched)
        {
            let edits = self.edits.entry(spot.file).or_default();
            match anchors.first() {
                // In the source, a comment lies between this blank line and the deleted text. The blank line directly
                // above the deleted text is removed instead.
                Some((_, first))
                    if new.is_empty() && first.file == spot.file && is_parted && spot < *first =>
                {
                    edits.removed_if_blank.insert(first.line - 1)
                }
                _ => edits.removed.insert(spot.line),
            };
        }
        match anchors.first() {
            _ if new.is_empty() => {}
            None => self.insert(old, new),
            Some(&(_, first))
                if self.is_unbroken(old.clone()) || anchors.len() * new.len() > MAX_COMPARISONS =>
            {
                self.add(first, self.new[new].concat(), (false, false));
            }
            // The replaced lines span several files, or a comment that the mirror omits. Each new line goes where the
            // most similar old line was.
            Some(_) => {
                let mut at = 0;
                for index in new {
                    let line = self.new[index].clone();
                    let likeness = |candidate: &usize| {
                        (strsim::sorensen_dice(self.old[anchors[*candidate].0], &line) * 100.0)
                            as usize
                    };
                    let best = (at..anchors.len())
                        .rev()
                        .max_by_key(likeness)
                        .filter(|best| !is_blank(&line) && likeness(best) >= 50);
                    at = best.unwrap_or(at);
                    self.add(anchors[at].1, line, (false, false));
                }
            }
        }
    }

    fn insert(&mut self, old: Range<usize>, new: Range<usize>) {
        let had_words = |index: &usize| !is_blank(self.old[*index]);
        let previous = (0..old.start).rfind(had_words);
        let next = (old.end..self.old.len()).find(had_words);
        if let (Some(previous), Some(next), Some(spot)) = (previous, next, self.origin(old.start))
            && self.is_unbroken(previous..next + 1)
        {
            return self.add(spot, self.new[new].concat(), (false, false));
        }
        let has_words = |index: &usize| self.new.get(*index).is_some_and(|line| !is_blank(line));
        let (Some(first), Some(last)) = (new.clone().find(has_words), new.rev().find(has_words))
        else {
            return;
        };
        let apart = (
            !first.checked_sub(1).is_some_and(|index| has_words(&index)),
            !has_words(&(last + 1)),
        );
        let after = previous.and_then(|index| Some(self.rendered.lines.get(index)?.after));
        let before = next.and_then(|index| self.origin(index));
        let files = &self.rendered.files;
        let depth = |spot: Spot| files.get(spot.file).map_or(0, |file| file.depth);
        let starts_section = self.new[first].starts_with(['#', '@']);
        // New text goes next to the line that it touches in the mirror. After an imported file, a new paragraph
        // continues that file, but a new section does not. Neither goes inside another tool's block that ends there.
        let spot = match (after, before) {
            (Some(after), _) if !apart.0 => after,
            (_, Some(before)) if !apart.1 => before,
            (Some(after), Some(before))
                if before.file != after.file && depth(before) >= depth(after) =>
            {
                after
            }
            (Some(after), before)
                if depth(after) > 0
                    && !starts_section
                    && before.is_none_or(|b| b.file != after.file) =>
            {
                after
            }
            (Some(_), Some(before)) => before,
            (None, Some(before)) if depth(before) == 0 => before,
            (None, Some(before)) => {
                let import = files[before.file].import;
                import.map_or(self.rendered.end, |(spot, _)| spot)
            }
            (_, None) => self.rendered.end,
        };
        self.add(spot, self.new[first..=last].concat(), apart);
    }

    /// Keeps new text out of an imported file whose whole section was deleted, title and all. Text that has no title of
    /// its own, and is unlike the file's, was only typed next to that section.
    fn spare_deleted_files(&mut self) {
        // For each file, its lines, and the place after the last line above it that stays.
        let mut files = BTreeMap::<usize, (Vec<&str>, Option<Spot>)>::new();
        let (mut survivors, mut above) = (BTreeSet::from([0]), None);
        for (text, line) in self.old.iter().zip(self.rendered.lines.iter()) {
            let Some(spot) = line.origin.filter(|_| !is_blank(text)) else {
                continue;
            };
            files
                .entry(spot.file)
                .or_insert((Vec::new(), above))
                .0
                .push(text);
            if self
                .edits
                .get(&spot.file)
                .is_none_or(|edits| !edits.removed.contains(&spot.line))
            {
                survivors.insert(spot.file);
                above = Some(line.after);
            }
        }
        for (file, (old, above)) in files {
            let Some(edits) = self
                .edits
                .get_mut(&file)
                .filter(|_| !survivors.contains(&file) && is_a_heading(old[0]))
            else {
                continue;
            };
            let text = String::from_iter(edits.texts());
            let is_its_own = |new: &str| {
                is_a_heading(new)
                    || old
                        .iter()
                        .any(|old| is_reworded(old, new) || old.trim() == new.trim())
            };
            let import = self.rendered.files[file].import.map(|(spot, _)| spot);
            if let Some(spot) = above.or(import)
                && !is_blank(&text)
                && old.len() * text.lines().count() <= MAX_COMPARISONS
                && !text.lines().any(is_its_own)
            {
                edits.drop_additions();
                self.add(spot, format!("{}\n", text.trim_matches('\n')), (true, true));
            }
        }
    }

    /// Whether a sentence in the importing file still names the imported file after the edits.
    fn is_still_named(&self, file: usize, import: Spot) -> bool {
        let name = self.rendered.files[file].path.name();
        let edits = self.edits.get(&import.file);
        edits.is_none_or(|edits| {
            !edits.removed.contains(&import.line)
                || edits.imported_names().any(|other| other == name)
        })
    }

    /// Marks each imported file that would receive the text of another, of which no line is left. The user probably
    /// meant to reorder the two. `keeps` has the number of lines that each file keeps.
    fn note_moved_files(&mut self, keeps: &[usize]) {
        let mut receivers = BTreeMap::<&str, usize>::new();
        for (file, edits) in self.edits.range(1..) {
            receivers.extend(edits.texts().flat_map(str::lines).map(|line| (line, *file)));
        }
        // For each emptied file and each file that receives its lines, the number of those lines.
        let (mut moved, mut had) = (
            BTreeMap::<(usize, usize), usize>::new(),
            BTreeMap::<usize, usize>::new(),
        );
        for (index, line) in self
            .old
            .iter()
            .enumerate()
            .filter(|(_, line)| !is_blank(line))
        {
            let Some(Spot { file, .. }) = self
                .origin(index)
                .filter(|spot| spot.file > 0 && keeps[spot.file] == 0)
            else {
                continue;
            };
            *had.entry(file).or_default() += 1;
            if let Some(receiver) = receivers
                .get(line.trim_end_matches('\n'))
                .filter(|receiver| **receiver != file)
            {
                *moved.entry((file, *receiver)).or_default() += 1;
            }
        }
        for ((file, receiver), _) in moved
            .into_iter()
            .filter(|((file, _), count)| count * 2 >= had[file])
        {
            self.edits.entry(receiver).or_default().takes_text_of =
                Some(self.rendered.files[file].path.clone());
        }
    }

    /// Adjusts the imports to the edit. Deleting all of an imported file's text from a mirror removes the import, and
    /// does not empty the file. A file whose text stays in the mirror stays imported.
    fn settle_imports(&mut self) {
        let files = &self.rendered.files;
        let (mut had, mut keeps) = (vec![0_usize; files.len()], vec![0_usize; files.len()]);
        for spot in (0..self.old.len())
            .filter(|index| !is_blank(self.old[*index]))
            .filter_map(|index| self.origin(index))
        {
            had[spot.file] += 1;
            let edits = self.edits.get(&spot.file);
            if edits.is_none_or(|edits| !edits.removed.contains(&spot.line)) {
                keeps[spot.file] += 1;
            }
        }
        self.note_moved_files(&keeps);
        let mut dropped = BTreeSet::new();
        for (file, inlined) in files.iter().enumerate().filter(|(file, _)| had[*file] > 0) {
            let added = self.edits.get(&file).into_iter().flat_map(Edits::texts);
            let lines = added.flat_map(str::lines);
            let gets = lines.filter(|line| !is_blank(line)).count();
            let imports_a_survivor = || {
                let survivors = files.iter().zip(&keeps).filter(|(_, kept)| **kept > 0);
                let mut imports = survivors.filter_map(|(other, _)| other.import);
                imports.any(|(spot, _)| spot.file == file)
            };
            let is_gone = keeps[file] + gets == 0 && !imports_a_survivor();
            match inlined.import {
                Some((import, stands_alone))
                    if is_gone
                        && (stands_alone
                            || dropped.contains(&import.file)
                            || !self.is_still_named(file, import)) =>
                {
                    self.edits.remove(&file);
                    dropped.insert(file);
                    if !dropped.contains(&import.file) {
                        let importer = self.edits.entry(import.file).or_default();
                        importer.dropped.push(inlined.path.clone());
                        if stands_alone {
                            importer.removed_imports.insert(import.line);
                        }
                    }
                    continue;
                }
                Some((import, false)) if !self.is_still_named(file, import) => {
                    let folder = files[import.file].path.parent();
                    let line = imports::spell(&inlined.path.seen_from(&folder)) + "\n";
                    // The new import goes after the whole paragraph, list or table, which is where the mirror showed
                    // the file's text.
                    let last = (0..self.old.len())
                        .filter_map(|index| self.origin(index))
                        .take_while(|spot| spot.file != file)
                        .filter(|spot| spot.file == import.file)
                        .max()
                        .unwrap_or(import);
                    self.add(last.next(), line, (true, true));
                }
                _ => {}
            }
            if keeps[file] == 0 {
                self.edits.entry(file).or_default().guts_the_file = is_gone && file > 0
                    || gets > 0 && had[file] >= MIN_LINES_TO_GUT && gets * 2 < had[file];
            }
        }
    }
}

/// Whether a code block of the mirror holds exactly this text. A file that is not Markdown takes only such a text, so
/// that no fence and no sentence from around its block gets into it.
pub fn is_a_code_block(mirror: &Markdown, text: &str) -> bool {
    let lines = |text: &str| {
        let with_words = text.lines().filter(|line| !is_blank(line));
        Vec::from_iter(with_words.map(|line| line.trim_end().replace("\\@", "@")))
    };
    let wanted = lines(text);
    mirror.outline().fences.iter().any(|(range, _)| {
        matches!(&lines(&mirror.text[range.clone()])[..], [_, inner @ .., _] if inner == wanted)
    })
}

/// Whether an edit changes nothing but the white space of some line. A Markdown linter does that to a code block, and it
/// can break a file such as a Makefile.
pub fn respaces_a_line(old: &str, new: &str) -> bool {
    let only_in = |text: &str, other: &str| {
        let others = BTreeSet::from_iter(other.lines());
        let own = text
            .lines()
            .filter(|line| !is_blank(line) && !others.contains(line));
        BTreeSet::from_iter(own.map(|line| String::from_iter(line.split_whitespace())))
    };
    !only_in(old, new).is_disjoint(&only_in(new, old))
}
