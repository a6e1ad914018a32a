//! Rendering a source as a mirror holds it: imports inlined, rules added, and what is not shared left out.

mod rules;

use super::folder::{own_imports, read_file};
use super::layout::Layout;
use super::relinks;
use super::rendered::{Inlined, Rendered, Spot, TextBuilder};
use crate::catalog::server_secrets::has_a_named_secret;
use crate::disk::ReadError;
use crate::document::blocks::{self, Block, Markdown};
use crate::document::sections::{foreign_blocks, scaffolding};
use crate::model::Audience;
use crate::model::{Code, Finding, RelPath};
use crate::project::{Files, Inputs};
use crate::text::imports::{Import, Syntax};
use crate::text::markdown::Shape;
use crate::text::{Text, is_blank, lines, splice, within};
use std::collections::HashSet;

const MAX_IMPORT_DEPTH: usize = 16;
const MAX_MIRROR_BYTES: usize = 12 << 20;
const RULE_INDEX: &str =
    "## Rules by path\n\nRead a rule's file before you work on paths that it covers.\n\n";
const MARKDOWN: [&str; 4] = ["md", "mdc", "mdx", "markdown"];

#[derive(Clone, PartialEq, Eq)]
pub enum Rules {
    Omitted,
    /// Unconditional rules are inlined in full, and the others are listed in an index. A host that loads the rules
    /// itself may get them twice, which is better than another host missing them. The value holds the ids of the chosen
    /// hosts that read the mirror.
    Inlined(Vec<&'static str>),
}

/// What goes into one mirror.
#[derive(Clone, PartialEq, Eq)]
pub struct Parts {
    /// Whether the mirror holds the source's text. False for a mirror in the source itself, which holds only the rules.
    pub text: bool,
    pub rules: Rules,
    /// An import of the source, which the mirror holds instead of the text and the rules.
    pub pointer: Option<&'static str>,
}

impl Parts {
    pub const TEXT: Self = Self {
        text: true,
        rules: Rules::Omitted,
        pointer: None,
    };
}

pub struct Renderer<'a> {
    pub inputs: &'a Inputs<'a>,
    pub layout: &'a Layout,
    pub files: Files<'a>,
    pub folder: &'a RelPath,
}

impl Renderer<'_> {
    pub fn render(
        &self,
        source: &RelPath,
        document: &Markdown,
        parts: Parts,
    ) -> Result<Rendered, Finding> {
        let mut out = TextBuilder::default();
        out.text.reserve(document.text.len());
        out.rendered.named.insert(source.clone());
        let inlined = Inlined {
            path: source.clone(),
            depth: 0,
            import: None,
        };
        self.markdown(&mut out, inlined, document)?;
        let mut beside = String::new();
        if !parts.text || parts.pointer.is_some() {
            beside = std::mem::take(&mut out.text);
            let Rendered {
                files, end, named, ..
            } = out.rendered;
            out = TextBuilder::default();
            out.rendered = Rendered {
                files,
                end,
                named,
                ..Rendered::default()
            };
        }
        // The hosts of the neutral file expand no imports, so a rule that the source imports has not reached them.
        if let (false, false, Rules::Inlined(readers)) =
            (parts.text, self.layout.is_single, &parts.rules)
            && self.layout.groups.iter().any(|group| {
                group.syntax == Syntax::None && group.ids.iter().any(|id| readers.contains(id))
            })
        {
            out.rendered.named.retain(|path| path == source);
            beside = document.own_text().to_string();
        }
        if let Some(pointer) = parts.pointer {
            out.push(pointer, None, out.rendered.end);
        } else if let Rules::Inlined(readers) = &parts.rules {
            self.rules(&mut out, &beside, readers)?;
        }
        Ok(out.finish(&document.text))
    }

    /// Renders one imported file by itself. `named` holds the files whose text is already inlined elsewhere, and gains
    /// the files that this call inlines.
    pub fn render_import(
        &self,
        real: &RelPath,
        named: &mut HashSet<RelPath>,
    ) -> Result<Rendered, Finding> {
        let mut out = TextBuilder::default();
        out.rendered.named = std::mem::take(named);
        // Rendering a file as a code block does not set `end`, so it defaults to the end of the file.
        out.rendered.end.line = usize::MAX;
        let result = self.inline(&mut out, real.clone(), 0, None);
        *named = std::mem::take(&mut out.rendered.named);
        result.map(|()| out.finish(&Default::default()))
    }

    fn markdown(
        &self,
        out: &mut TextBuilder,
        inlined: Inlined,
        document: &Markdown,
    ) -> Result<(), Finding> {
        let text = &document.text;
        let Inlined { path, depth, .. } = inlined.clone();
        let file = out.rendered.files.len();
        let conflicts = self.files.conflict_starts(&path, document);
        if let Some(&start) = conflicts
            .iter()
            .find(|at| document.block_at(**at).is_none())
        {
            return Err(Finding::merge_conflict(&path, document.line_at(start)));
        }
        out.rendered.files.push(inlined);
        let skipped = scaffolding(document, &foreign_blocks(document));
        let mut imports = own_imports(document, Syntax::Prose);
        imports.retain(|import| !within(&skipped, import.range.start));
        let mut imports = imports.into_iter().peekable();
        let mut waiting: Vec<(RelPath, Spot)> = Vec::new();
        let relinks = relinks::into_mirror(self.inputs, document, &path.parent(), self.folder);
        let mut relinks = relinks.into_iter().peekable();
        let unclosed = unclosed_in(document);
        for (line, (range, words)) in lines(text).enumerate() {
            let spot = Spot { file, line };
            let links = std::iter::from_fn(|| relinks.next_if(|(link, _)| link.start < range.end));
            let links: Vec<_> = links
                .map(|(link, path)| (link.start - range.start..link.end - range.start, path))
                .collect();
            let piece = || document.outline().piece_at(range.start);
            let block = document.block_at(range.start);
            if file == 0
                && !is_blank(words)
                && block.is_none_or(|block| block.kind == blocks::Kind::Import)
            {
                out.rendered.end = spot.next();
            }
            if within(&skipped, range.start) {
                out.break_paragraph();
                if let Some(block) = block.filter(|block| block.range.start == range.start) {
                    self.follow_block(out, &path, depth, block, spot)?;
                }
                continue;
            }
            // agentlay puts its blocks before an unclosed fence or comment. Always breaking the paragraph here keeps
            // the mirror the same whether or not a block is there.
            if unclosed.is_some_and(|(start, _)| *start == range.start) {
                out.break_paragraph();
            }
            let mut stands_alone = None;
            while let Some(import) = imports.next_if(|import| import.range.start < range.end) {
                let Some(target) = self.locate(out, &path, &import, line)? else {
                    continue;
                };
                let is_paragraph = piece().is_some_and(|piece| piece.shape == Shape::Paragraph);
                // A file that is not Markdown becomes a code block, and the import's line stays above it to name it.
                if is_paragraph && words.trim() == &text[import.range] && is_markdown(&target) {
                    stands_alone = Some(target);
                } else {
                    waiting.push((target, spot));
                }
            }
            match stands_alone {
                Some(target) => self.inline(out, target, depth + 1, Some((spot, true)))?,
                None if links.is_empty() => out.push(words, Some(spot), spot.next()),
                None => out.push(&splice(words, links), Some(spot), spot.next()),
            }
            if !waiting.is_empty() && piece().is_none_or(|piece| piece.range.end <= range.end) {
                for (target, spot) in waiting.drain(..) {
                    self.inline(out, target, depth + 1, Some((spot, false)))?;
                }
            }
        }
        if let Some((start, closer)) = unclosed {
            out.push(closer, None, out.after_last_line(out.rendered.end));
            let finding = never_closed(&path).at(document.line_at(*start));
            out.rendered.findings.push(finding);
        }
        Ok(())
    }

    /// Inlines the file that a block stands for. An imported file that is itself a mirror stands for its source.
    fn follow_block(
        &self,
        out: &mut TextBuilder,
        path: &RelPath,
        depth: usize,
        block: &Block,
        spot: Spot,
    ) -> Result<(), Finding> {
        let import = match block.kind {
            blocks::Kind::Import => None,
            blocks::Kind::Mirror
                if depth > 0 && self.layout.is_instruction_name(&block.label.from) =>
            {
                Some((spot, false))
            }
            _ => return Ok(()),
        };
        let from = Import {
            range: 0..0,
            path: block.label.from.clone(),
        };
        match self.locate(out, path, &from, spot.line)? {
            Some(target) => self.inline(out, target, depth + 1, import),
            None => Ok(()),
        }
    }

    /// Returns the real path of the file that an import names, if a mirror may hold its text.
    pub fn locate(
        &self,
        out: &mut TextBuilder,
        importer: &RelPath,
        import: &Import,
        line: usize,
    ) -> Result<Option<RelPath>, Finding> {
        let draft = self.files.draft;
        let real = relinks::included(self.inputs, importer, &import.path).ok_or(ReadError::Outside);
        let real = real.and_then(|path| draft.resolve(&path));
        let privacy = real
            .as_ref()
            .ok()
            .and_then(|real| self.files.privacy(real, importer));
        let (code, problem, fix) = match real.as_ref().map(|real| (real, self.files.read(real))) {
            Ok((real, _)) if self.layout.owner_of(real).as_ref() == Some(self.folder) => {
                return Ok(Some(real.clone()));
            }
            Ok((real, Ok(Some(bytes))))
                if privacy.is_none()
                    && has_a_named_secret(&self.inputs.project.world.hosts, real, &bytes) =>
            {
                (
                    Code::SecretNotCopied,
                    "spells out a secret, so it stays out of the mirrors",
                    "replace the secret with a variable",
                )
            }
            Ok((real, Ok(Some(_)) | Err(ReadError::TooLarge))) if privacy.is_none() => {
                return Ok(Some(real.clone()));
            }
            Ok((real, Err(error))) if error.may_hide_a_file() && privacy.is_none() => {
                return Err(error.finding(real));
            }
            Ok((_, Ok(Some(_)))) if privacy != Some(Audience::Checkout) => (
                Code::PrivateSkipped,
                "is stored through a git filter, which may encrypt it, so it stays out of the mirrors",
                "move the line into an `unshared` block",
            ),
            Ok((real, Ok(Some(_)))) if real.is_personal() => (
                Code::PrivateSkipped,
                "has the name of a personal file, so it stays out of the mirrors",
                "move the line into an `unshared` block",
            ),
            Ok((_, Ok(Some(_)))) => (
                Code::PrivateSkipped,
                "is not under version control, so it stays out of the mirrors",
                "move the line into an `unshared` block, or commit the file if everyone may read it",
            ),
            Ok((real, _)) if self.files.is_left_out(real) => {
                return Err(Finding::outside_sparse_checkout(real));
            }
            _ if !import.looks_like_a_file() => return Ok(None),
            Err(ReadError::Outside) => (
                Code::PrivateSkipped,
                "is outside the project, so it stays out of the mirrors",
                "move the line into an `unshared` block",
            ),
            // A private file exists only in some checkouts, so its absence is not reported.
            Ok(_) if privacy.is_some() => return Ok(None),
            _ => (
                Code::ImportBroken,
                "names no readable file",
                "correct the path, or put it in backticks",
            ),
        };
        if code == Code::ImportBroken {
            out.rendered.named.extend(real.ok());
        }
        let finding = Finding::new(code, importer, format!("@{} {problem}", import.path), fix);
        out.rendered.findings.push(finding.at(line + 1));
        Ok(None)
    }

    fn inline(
        &self,
        out: &mut TextBuilder,
        path: RelPath,
        depth: usize,
        import: Option<(Spot, bool)>,
    ) -> Result<(), Finding> {
        out.break_paragraph();
        // Hosts load this folder's and its parents' instruction files anyway.
        let is_loaded_anyway = self.layout.owner_of(&path).is_some_and(|owner| {
            self.folder.inside(owner.as_str()).is_some()
                && (owner != *self.folder || path.parent() == owner)
        });
        if !out.rendered.named.insert(path.clone()) || is_loaded_anyway {
            return Ok(());
        }
        let over = |limit: String| {
            let fix = "import fewer files, and link to the others";
            Err(Finding::new(Code::LimitExceeded, &path, limit, fix))
        };
        if depth > MAX_IMPORT_DEPTH {
            return over(format!(
                "imports nest deeper than the limit of {MAX_IMPORT_DEPTH}"
            ));
        }
        let inlined = Inlined {
            path: path.clone(),
            depth,
            import,
        };
        if is_markdown(&path) {
            if let Some((_, document)) = read_file(self.files, &path)? {
                self.markdown(out, inlined, &document)?;
            }
        } else if let Some(bytes) = self
            .files
            .read(&path)
            .map_err(|error| error.finding(&path))?
            && let Ok(text) = Text::decode(&bytes)
        {
            if let Some(line) = self.files.conflict_line(&path, text.lf.as_bytes()) {
                return Err(Finding::merge_conflict(&path, line));
            }
            out.code_block(inlined, &text.lf);
        }
        out.break_paragraph();
        if out.text.len() > MAX_MIRROR_BYTES {
            return over(format!(
                "with its imports, the source is larger than the limit of {} MiB",
                MAX_MIRROR_BYTES >> 20
            ));
        }
        Ok(())
    }
}

/// Returns the offset of an unclosed fence or comment, and the text that would close it. Most files can be ruled out
/// without a parse.
fn unclosed_in(document: &Markdown) -> Option<&(usize, String)> {
    let text = &document.text;
    let may_be_open = text.contains("```") || text.contains("~~~") || text.contains("<!--");
    may_be_open.then(|| document.outline())?.unclosed.as_ref()
}

fn never_closed(path: &RelPath) -> Finding {
    let message =
        "this code fence or comment is never closed; mirrors close it at the end of the file";
    Finding::new(Code::FenceUnclosed, path, message, "close it")
}

/// Returns the text of an unedited mirror without the rule index that agentlay put at its end.
pub fn without_rule_index(body: &str) -> &str {
    let is_an_entry =
        |line: &str| line.starts_with("- ") && (line.ends_with(".md`") || line.ends_with(".mdc`"));
    match body.rsplit_once(RULE_INDEX) {
        Some((text, index)) if index.lines().all(is_an_entry) => {
            text.strip_suffix('\n').unwrap_or(text)
        }
        _ => body,
    }
}

pub fn is_markdown(path: &RelPath) -> bool {
    let extension = path.extension().unwrap_or_default();
    MARKDOWN
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
