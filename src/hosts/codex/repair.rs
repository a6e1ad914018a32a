//! Mending `config.toml`: one small fix at a time, each on freshly parsed text, until none applies.

use super::managed::{self, Block};
use super::{duplicates, shapes, spelling, structure, verify};
use crate::hosts::{ConfigFile, Mended, Scope};
use crate::model::Problem;
use crate::patch::conflict;
use crate::patch::json::Json;
use crate::patch::text::{Encoding, Text, diff, line_at, splice};
use crate::patch::toml::{self, Statement};
use similar::DiffOp;
use std::ops::Range;

const MAX_FIXES: usize = 500;
const USER_ONLY: &[&str] = &["model_provider", "model_providers", "notify", "otel", "profile", "profiles"];

/// One fault and the edits that mend it.
pub struct Fix {
    pub at: usize,
    pub fault: String,
    pub remedy: String,
    pub edits: Vec<(Range<usize>, String)>,
}

/// The file's statements, for the rules to look at.
pub struct Sheet<'a> {
    pub text: &'a str,
    pub statements: Vec<Statement>,
    pub blocks: Vec<Block>,
    pub scope: Scope,
}

pub type Found = Result<Option<Fix>, Problem>;

impl<'a> Sheet<'a> {
    fn parse(text: &'a str, scope: Scope) -> Result<Self, Problem> {
        let mut statements = toml::statements(text)?;
        let blocks = managed::blocks(text, &statements);
        for marker in blocks.iter().flat_map(|block| [&block.opener, &block.closer]) {
            let next = statements.partition_point(|statement| statement.lines.start < marker.end);
            if let Some(statement) = statements.get_mut(next) {
                statement.lead = statement.lead.max(marker.end);
            }
        }
        Ok(Self { text, statements, blocks, scope })
    }

    pub fn block_at(&self, at: usize) -> Option<&Block> {
        self.blocks.iter().find(|block| block.holds(at))
    }

    /// `at`, or the end of the installer's block around it. `None` where another table starts before that.
    pub fn past_block(&self, at: usize) -> Option<usize> {
        let Some(block) = self.block_at(at) else { return Some(at) };
        let mut headers = self.statements.iter().filter(|statement| statement.is_header());
        (!headers.any(|header| (at..block.closer.start).contains(&header.lines.start))).then_some(block.closer.end)
    }

    /// Whether Codex passes over this root key here, whatever it holds.
    pub fn is_ignored(&self, name: &str) -> bool {
        self.scope == Scope::Project && USER_ONLY.contains(&name)
    }

    /// The key of the header that a pair stands under.
    pub fn table_of(&self, statement: &Statement) -> &[String] {
        statement.under.map_or(&[], |header| &self.statements[header].key)
    }

    pub fn path_of(&self, statement: &Statement) -> Vec<String> {
        [self.table_of(statement), &statement.key].concat()
    }

    pub fn members(&self, header: usize) -> impl Iterator<Item = &Statement> {
        self.statements[header + 1..].iter().take_while(|statement| !statement.is_header())
    }

    /// Whole lines of the file, ending in a newline.
    pub fn lines(&self, range: Range<usize>) -> String {
        format!("{}\n", self.text[range].trim_end_matches('\n'))
    }

    /// An edit that puts whole lines at `at`.
    pub fn insertion(&self, at: usize, lines: String) -> (Range<usize>, String) {
        let needs_newline = at > 0 && !self.text[..at].ends_with('\n');
        (at..at, if needs_newline { format!("\n{lines}") } else { lines })
    }

    /// An edit that deletes a statement and keeps its comments.
    pub fn deletion(&self, statement: &Statement) -> (Range<usize>, String) {
        let comments = toml::comments(&self.text[statement.lines.clone()]);
        (statement.lines.clone(), comments.map(|comment| format!("{comment}\n")).collect())
    }

    pub fn refuse(&self, statement: &Statement, cause: String, fix: impl Into<String>) -> Problem {
        Problem::new(line_at(self.text, statement.lines.start), cause, fix)
    }
}

pub fn mend(file: &ConfigFile) -> Result<Mended, Problem> {
    let original = Text::decode(file.bytes)?;
    let mut repairs = Vec::new();
    let mut target = original.clone().without_cr_endings();
    if original.encoding != Encoding::Utf8 {
        repairs.push(Problem::new(1, "the file is UTF-16, and Codex reads only UTF-8", "converted it to UTF-8"));
        target = target.as_plain_utf8();
    } else if target.bytes() != file.bytes {
        repairs.push(Problem::new(1, "its lines end in a lone carriage return", "ended them in a newline"));
    }
    if let Some(conflict) = conflict::as_cause(&original.lf).filter(|_| toml::statements(&original.lf).is_err()) {
        return Err(conflict);
    }
    let mut text = original.lf.clone();
    let in_original =
        |text: &str, problem: Problem| Problem { line: original_line(&original.lf, text, problem.line), ..problem };
    while let Some(fix) = next_fix(&text, file.scope).map_err(|problem| in_original(&text, problem))? {
        if repairs.len() == MAX_FIXES {
            return Err(Problem::new(
                1,
                format!("the file has more than {MAX_FIXES} faults"),
                "restore it from a backup",
            ));
        }
        repairs.push(in_original(&text, Problem::new(line_at(&text, fix.at), fix.fault, fix.remedy)));
        text = splice(&text, fix.edits);
    }
    let sheet = Sheet::parse(&text, file.scope)?;
    let remarks =
        verify::verify(&sheet, file.exists, !repairs.is_empty()).map_err(|problem| in_original(&text, problem))?;
    let bytes = target.encode(&text);
    toml::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))?;
    Ok(Mended { bytes, repairs, remarks: remarks.into_iter().map(|problem| in_original(&text, problem)).collect() })
}

fn next_fix(text: &str, scope: Scope) -> Found {
    if let Some(fix) = spelling::next_fix(text) {
        return Ok(Some(fix));
    }
    let sheet = Sheet::parse(text, scope)?;
    // Root keys leave a table before its shape is judged, or they would be taken for part of it.
    let rules: [fn(&Sheet) -> Found; _] = [
        structure::quoted_boolean,
        structure::trapped_key,
        shapes::old_shape,
        structure::misplaced_feature,
        duplicates::next_fix,
    ];
    rules.iter().find_map(|rule| rule(&sheet).transpose()).transpose()
}

/// Where a line of the text in hand stood in the user's file.
fn original_line(original: &str, text: &str, line: usize) -> usize {
    let (old, new): (Vec<_>, Vec<_>) = (original.lines().collect(), text.lines().collect());
    let index = line.saturating_sub(1);
    let ops = diff(&old, &new);
    let Some(op) = ops.iter().find(|op| op.new_range().contains(&index)) else { return line };
    let moved = || old.iter().rposition(|candidate| *candidate == new[index]);
    1 + match op {
        DiffOp::Equal { old_index, new_index, .. } => old_index + index - new_index,
        _ => moved().unwrap_or(
            op.old_range().start + (index - op.new_range().start).min(op.old_range().len().saturating_sub(1)),
        ),
    }
}

/// Only reports: mending a hooks file would turn its hooks on.
pub fn check_hooks_file(file: &ConfigFile) -> Result<Mended, Problem> {
    let text = Text::decode(file.bytes)?;
    let json = Json::parse(&text.lf)?;
    let stray = json
        .value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key)
        .find(|key| *key != "hooks" && *key != "description");
    let loose = json.comments.first().map(|comment| comment.start).or(json.trailing_commas.first().copied());
    let (line, what) = match (stray, loose) {
        _ if text.bom || text.encoding != Encoding::Utf8 => (1, "a byte order mark".to_owned()),
        (Some(key), _) => (json.line_of(&[key]), format!("the key \"{key}\"")),
        (_, Some(at)) => (line_at(&json.text, at), "a comment or trailing comma".to_owned()),
        _ => return Ok(file.unchanged()),
    };
    Err(Problem::new(
        line,
        format!("{what} makes Codex ignore this whole file"),
        "remove it; the hooks then run once trusted",
    ))
}
