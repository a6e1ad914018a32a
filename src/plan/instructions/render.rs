//! A source's text as a mirror holds it, with the file and line that each line came from.

use super::folder::{own_imports, read_file};
use super::layout::Layout;
use crate::disk::Fault;
use crate::model::{Code, Finding, Kind, RelPath};
use crate::patch::blocks::{self, Document};
use crate::patch::front_matter::Page;
use crate::patch::imports::{Import, Syntax};
use crate::patch::markdown::Shape;
use crate::patch::sections::{foreign_blocks, scaffolding};
use crate::patch::text::{Text, is_blank, lines, within};
use crate::plan::Planner;
use crate::plan::past::Snapshot;
use std::collections::HashSet;

const MAX_IMPORT_DEPTH: usize = 16;
const MAX_MIRROR_BYTES: usize = 12 << 20;
const RULE_INDEX: &str = "## Rules by path\n\nRead a rule's file before you work on paths that it covers.\n\n";
const MARKDOWN: [&str; 4] = ["md", "mdc", "mdx", "markdown"];

/// The start of a line, counted from 0, in one of `Rendered::files`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub file: usize,
    pub line: usize,
}

impl Spot {
    pub fn next(self) -> Self {
        Self { line: self.line + 1, ..self }
    }
}

#[derive(Clone, Copy)]
pub struct Line {
    /// `None` for a line that agentlay added.
    pub origin: Option<Spot>,
    /// Where text that follows this line directly belongs.
    pub after: Spot,
    pub starts_section: bool,
}

#[derive(Clone)]
pub struct Inlined {
    pub path: RelPath,
    pub depth: usize,
    /// The line that imports it, and whether that line holds nothing else.
    pub import: Option<(Spot, bool)>,
}

#[derive(Clone, Default)]
pub struct Rendered {
    pub text: String,
    pub lines: Vec<Line>,
    /// The source first.
    pub files: Vec<Inlined>,
    /// The end of the source's own text.
    pub end: Spot,
    /// Every file that an import named, inlined or not.
    pub named: HashSet<RelPath>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    Omitted,
    /// The unconditional ones whole, the others as an index.
    Inlined,
    /// All as an index, for a file that is also read by a host that loads the rules itself.
    Indexed,
}

/// What goes into one mirror.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Parts {
    /// Off for a mirror in the source itself, which holds only the rules.
    pub text: bool,
    pub rules: Rules,
}

pub struct Renderer<'a> {
    pub planner: &'a Planner<'a>,
    pub layout: &'a Layout,
    pub snapshot: Snapshot<'a>,
    pub folder: &'a RelPath,
}

impl Renderer<'_> {
    pub fn render(&self, source: &RelPath, document: &Document, parts: Parts) -> Result<Rendered, Finding> {
        let mut out = Output::default();
        out.rendered.named.insert(source.clone());
        self.markdown(&mut out, Inlined { path: source.clone(), depth: 0, import: None }, document)?;
        if !parts.text {
            let Rendered { files, end, named, .. } = out.rendered;
            out = Output { rendered: Rendered { files, end, named, ..Rendered::default() }, ..Output::default() };
        }
        if let Some(folder) = self.layout.rules.as_ref().filter(|_| parts.rules != Rules::Omitted) {
            self.rules(&mut out, folder, parts.rules)?;
        }
        Ok(out.rendered)
    }

    fn markdown(&self, out: &mut Output, inlined: Inlined, document: &Document) -> Result<(), Finding> {
        let (text, path, depth, file) = (&document.text, inlined.path.clone(), inlined.depth, out.rendered.files.len());
        if let Some(&start) =
            self.snapshot.conflict_starts(&path, document).iter().find(|at| document.block_at(**at).is_none())
        {
            return Err(Finding::merge_conflict(&path, document.line_at(start)));
        }
        out.rendered.files.push(inlined);
        let skipped = scaffolding(document, &foreign_blocks(document));
        let mut imports =
            own_imports(document, Syntax::Prose).into_iter().filter(|i| !within(&skipped, i.range.start)).peekable();
        let mut waiting: Vec<(RelPath, Spot)> = Vec::new();
        let may_be_open = text.contains("```") || text.contains("~~~") || text.contains("<!--");
        let unclosed = may_be_open.then(|| document.outline().unclosed.as_ref()).flatten();
        for (line, (range, words)) in lines(text).enumerate() {
            let spot = Spot { file, line };
            let is_skipped = within(&skipped, range.start);
            let block = document.block_at(range.start);
            if file == 0 && !is_blank(words) && block.is_none() {
                out.rendered.end = spot.next();
            }
            if is_skipped {
                out.break_paragraph();
                // An imported file that is itself a mirror stands for its source.
                let mirror =
                    block.filter(|b| depth > 0 && b.kind == blocks::Kind::Mirror && b.range.start == range.start);
                let from = mirror.map(|block| Import { range: 0..0, path: block.label.from.clone() });
                if let Some(target) = from
                    .filter(|from| self.layout.is_instruction_name(&from.path))
                    .and_then(|from| self.locate(out, &path, &from, line))
                {
                    self.inline(out, target, depth + 1, Some((spot, false)))?;
                }
                continue;
            }
            // Our blocks go before what is never closed, and the mirror must not change when they do.
            if unclosed.is_some_and(|(start, _)| *start == range.start) {
                out.break_paragraph();
            }
            let mut stands_alone = None;
            while let Some(import) = imports.next_if(|import| import.range.start < range.end) {
                let Some(target) = self.locate(out, &path, &import, line) else { continue };
                let is_paragraph =
                    document.outline().piece_at(range.start).is_some_and(|piece| piece.shape == Shape::Paragraph);
                // Any other file becomes a code block, which needs the line above it as its name.
                if is_paragraph && words.trim() == &text[import.range] && is_markdown(&target) {
                    stands_alone = Some(target);
                } else {
                    waiting.push((target, spot));
                }
            }
            match stands_alone {
                Some(target) => self.inline(out, target, depth + 1, Some((spot, true)))?,
                None => out.push(words, Some(spot), spot.next()),
            }
            if !waiting.is_empty()
                && document.outline().piece_at(range.start).is_none_or(|piece| piece.range.end <= range.end)
            {
                waiting
                    .drain(..)
                    .try_for_each(|(target, spot)| self.inline(out, target, depth + 1, Some((spot, false))))?;
            }
        }
        if let Some((start, closer)) = unclosed {
            out.push(closer, None, out.rendered.lines.last().map_or(out.rendered.end, |line| line.after));
            let message = "this code fence or comment is never closed; mirrors close it at the end of the file";
            out.rendered
                .findings
                .push(Finding::new(Code::FenceUnclosed, &path, message, "close it").at(document.line_at(*start)));
        }
        Ok(())
    }

    /// The real file that an import names, if a mirror may hold its text.
    fn locate(&self, out: &mut Output, importer: &RelPath, import: &Import, line: usize) -> Option<RelPath> {
        let draft = self.snapshot.draft;
        let real =
            importer.parent().join(&import.path).filter(|_| !import.path.starts_with("~/")).ok_or(Fault::Outside);
        let real = real.and_then(|path| draft.resolve(&path));
        let (code, problem, fix) = match real.as_ref().map(|real| (real, self.snapshot.read(real))) {
            Ok((real, _)) if self.layout.owner_of(real).as_ref() == Some(self.folder) => return Some(real.clone()),
            Ok((real, Ok(Some(_)) | Err(Fault::TooLarge))) if !self.snapshot.is_private(real) => {
                return Some(real.clone());
            }
            Ok((_, Ok(Some(_)))) => (
                Code::PrivateSkipped,
                "is not under version control, so it stays out of the mirrors",
                "commit it, or move the line into an `unshared` block",
            ),
            Ok((real, _)) if self.snapshot.is_left_out(real) => {
                out.rendered.findings.push(Finding::not_checked_out(real));
                return None;
            }
            _ if !import.looks_like_a_file() => return None,
            Err(Fault::Outside) => (
                Code::PrivateSkipped,
                "is outside the project, so it stays out of the mirrors",
                "move the line into an `unshared` block",
            ),
            // Each checkout may or may not have it.
            Ok((real, _)) if self.snapshot.is_private(real) => return None,
            _ => (Code::ImportBroken, "names no readable file", "correct the path, or put it in backticks"),
        };
        out.rendered.named.extend(real.ok().filter(|_| code == Code::ImportBroken));
        out.rendered
            .findings
            .push(Finding::new(code, importer, format!("@{} {problem}", import.path), fix).at(line + 1));
        None
    }

    fn inline(
        &self,
        out: &mut Output,
        path: RelPath,
        depth: usize,
        import: Option<(Spot, bool)>,
    ) -> Result<(), Finding> {
        out.break_paragraph();
        // Hosts load this folder's and its parents' instruction files anyway.
        let is_loaded_anyway = self.layout.owner_of(&path).is_some_and(|owner| {
            self.folder.inside(owner.as_str()).is_some() && (owner != *self.folder || path.parent() == owner)
        });
        if !out.rendered.named.insert(path.clone()) || is_loaded_anyway {
            return Ok(());
        }
        let over =
            |limit: String| Err(Finding::new(Code::LimitExceeded, &path, limit, "import less, and link to the rest"));
        if depth > MAX_IMPORT_DEPTH {
            return over(format!("imports nest deeper than the limit of {MAX_IMPORT_DEPTH}"));
        }
        let inlined = Inlined { path: path.clone(), depth, import };
        if is_markdown(&path) {
            if let Some((_, document)) = read_file(self.snapshot, &path)? {
                self.markdown(out, inlined, &document)?;
            }
        } else if let Some(text) =
            self.snapshot.read(&path).map_err(|fault| fault.refuse(&path))?.and_then(|b| Text::decode(&b).ok())
        {
            if let Some(line) = crate::patch::conflict::first_line(&text.lf) {
                return Err(Finding::merge_conflict(&path, line));
            }
            out.code_block(inlined, &text.lf);
        }
        out.break_paragraph();
        if out.rendered.text.len() > MAX_MIRROR_BYTES {
            return over(format!(
                "with its imports, the source is larger than the limit of {} MiB",
                MAX_MIRROR_BYTES >> 20
            ));
        }
        Ok(())
    }

    fn rules(&self, out: &mut Output, folder: &RelPath, rules: Rules) -> Result<(), Finding> {
        let mut index = Vec::new();
        for path in self.snapshot.files_below(folder) {
            let Some(name) = path.inside(folder.as_str()).and_then(|name| name.strip_suffix(".md")) else { continue };
            let real = self.snapshot.draft.resolve(&path).ok().filter(|real| !self.snapshot.is_private(real));
            let real =
                real.filter(|_| !self.planner.is_excluded(&path) && !self.planner.excludes_entry(Kind::Rule, name));
            let Some((real, bytes)) = real.and_then(|real| self.snapshot.get(&real).map(|bytes| (real, bytes))) else {
                continue;
            };
            if let Err(problem) = Text::decode(&bytes) {
                out.rendered.findings.push(problem.in_file(Code::EntryBroken, &path));
                continue;
            }
            let globs = Page::parse(&bytes).list("paths").unwrap_or_default();
            match rules {
                _ if out.rendered.named.contains(&real) || !blocks::can_name(path.as_str()) => {}
                Rules::Inlined if globs.is_empty() => self.inline(out, real, 1, None)?,
                _ if globs.is_empty() => index.push(format!("- Always: `{path}`")),
                _ => index.push(format!("- `{}`: `{path}`", globs.join("`, `").replace(char::is_control, " "))),
            }
        }
        if !index.is_empty() {
            out.break_paragraph();
            RULE_INDEX
                .lines()
                .chain(index.iter().map(String::as_str))
                .for_each(|line| out.push(line, None, out.rendered.end));
        }
        Ok(())
    }
}

/// An unedited mirror's text without the index that agentlay put at its end.
pub fn without_rule_index(body: &str) -> &str {
    let is_an_entry = |line: &str| line.starts_with("- ") && line.ends_with(".md`");
    match body.rsplit_once(RULE_INDEX) {
        Some((text, index)) if index.lines().all(is_an_entry) => text.strip_suffix('\n').unwrap_or(text),
        _ => body,
    }
}

fn is_numbered(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    rest.len() < line.len() && (rest.starts_with(". ") || rest.starts_with(") "))
}

fn is_markdown(path: &RelPath) -> bool {
    path.extension().is_some_and(|extension| MARKDOWN.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// Builds the text so that it has no blank line at either end, and just one where something was dropped.
#[derive(Default)]
pub struct Output {
    pub rendered: Rendered,
    blanks: Vec<(String, Line)>,
    is_broken: bool,
}

impl Output {
    pub fn break_paragraph(&mut self) {
        self.is_broken = true;
    }

    pub fn push(&mut self, words: &str, origin: Option<Spot>, after: Spot) {
        self.push_line(words, Line { origin, after, starts_section: false });
    }

    pub fn push_line(&mut self, words: &str, line: Line) {
        if is_blank(words) {
            return self.blanks.push((words.to_owned(), line));
        }
        let is_broken = std::mem::take(&mut self.is_broken);
        // Two numbered lists would become one, which a formatter then renumbers.
        if is_broken && is_numbered(words) && self.ends_in_a_numbered_list() {
            self.rendered.text.push_str("\n<!-- -->\n");
            let after = self.rendered.lines.last().map_or(line.after, |last| last.after);
            self.rendered.lines.extend([Line { origin: None, after, starts_section: false }; 2]);
        }
        if is_broken {
            self.blanks.truncate(1);
            self.blanks.resize(1, (String::new(), Line { origin: None, ..line }));
        }
        if self.rendered.lines.is_empty() {
            self.blanks.clear();
        }
        for (words, line) in self.blanks.drain(..) {
            self.rendered.text.extend([words.as_str(), "\n"]);
            self.rendered.lines.push(line);
        }
        self.rendered.text.extend([words.trim_end_matches('\r'), "\n"]);
        self.rendered.lines.push(Line { starts_section: is_broken || line.starts_section, ..line });
    }

    fn ends_in_a_numbered_list(&self) -> bool {
        self.rendered
            .text
            .lines()
            .rev()
            .find(|line| !line.is_empty() && !line.starts_with(' '))
            .is_some_and(is_numbered)
    }

    fn code_block(&mut self, inlined: Inlined, text: &str) {
        let (file, outside) =
            (self.rendered.files.len(), inlined.import.map_or(self.rendered.end, |(spot, _)| spot.next()));
        self.rendered.files.push(inlined);
        let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
        // As `text`, so that no formatter rewrites it.
        self.push(&format!("{fence}text"), None, Spot { file, line: 0 });
        text.lines()
            .enumerate()
            .for_each(|(line, words)| self.push(words, Some(Spot { file, line }), Spot { file, line: line + 1 }));
        self.push(&fence, None, outside);
    }
}
