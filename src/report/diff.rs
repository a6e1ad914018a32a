//! Unified diffs that `git apply` accepts.

use super::{Screen, Tone};
use crate::document::blocks::Markdown;
use crate::model::Root;
use crate::model::{Change, Content, Privacy, RelPath};
use crate::text::secrets;
use crate::text::{self, Encoding, decode_characters, split};
use similar::{DiffOp, DiffTag, DiffableStr, udiff::UnifiedHunkHeader};
use std::cell::LazyCell;

const CONTEXT_LINES: usize = 3;
/// Longer lines are shown without word highlights, whose cost grows faster than the line.
const MAX_HIGHLIGHTED_BYTES: usize = 2000;

/// One side of a change.
struct Side {
    text: String,
    /// The text for display, with secrets masked. It has the same number of lines as `text`.
    shown: String,
    encoding: Encoding,
}

impl Side {
    /// Returns `None` for a file that is not text.
    fn of(
        name: &str,
        content: Option<&Content>,
        privacy: Privacy,
        old: Option<&Self>,
    ) -> Option<Self> {
        let (text, encoding) = decode_characters(content.map_or(&[], |content| &content.bytes))
            .ok()
            .filter(|(text, _)| !text.contains('\0'))?;
        let root = match privacy {
            Privacy::Personal | Privacy::Restored { is_personal: true } => Root::Home,
            _ => Root::Project,
        };
        let shown = match (privacy, old) {
            (Privacy::Open, _) => text.to_string(),
            (Privacy::MayHoldSecrets | Privacy::Personal, Some(old)) => {
                secrets::mask_known(root, &text, &old.text)
            }
            _ => secrets::mask_for(root, &text),
        };
        Some(Self {
            text: text.into_owned(),
            shown: secrets::mask_file(name, &shown),
            encoding,
        })
    }

    /// An agent that runs agentlay reads its output, and may be one from which an `unshared` block keeps its text.
    fn has_unshared_text(&self) -> bool {
        let page = || Markdown::plain(self.text.as_str());
        self.text.contains("unshared") && page().unshared_comments().next().is_some()
    }
}

/// A diff in two forms: `screen` for a terminal, and `text` for JSON, in which control characters are not escaped.
#[derive(Default)]
pub struct Diff {
    pub screen: Screen,
    pub text: String,
}

impl Diff {
    pub fn of<P>(path: &str, change: &Change<P>, highlights: bool) -> Self {
        let mut diff = Self::default();
        let (a, b) = (quoted("a", path), quoted("b", path));
        let mode = |content: &Content| {
            if content.executable {
                "100755"
            } else {
                "100644"
            }
        };
        diff.line(Tone::Strong, &format!("diff --git {a} {b}"));
        match (&change.before, &change.after) {
            (None, Some(after)) => {
                diff.line(Tone::Strong, &format!("new file mode {}", mode(after)))
            }
            (Some(before), None) => {
                diff.line(Tone::Strong, &format!("deleted file mode {}", mode(before)))
            }
            (Some(before), Some(after)) if before.executable != after.executable => {
                diff.line(Tone::Strong, &format!("old mode {}", mode(before)));
                diff.line(Tone::Strong, &format!("new mode {}", mode(after)));
            }
            _ => {}
        }
        let a = change.before.as_ref().map_or("/dev/null", |_| &a);
        let b = change.after.as_ref().map_or("/dev/null", |_| &b);
        let name = RelPath::split(path).1;
        let old = Side::of(name, change.before.as_ref(), change.privacy, None);
        let new = Side::of(name, change.after.as_ref(), change.privacy, old.as_ref());
        let (Some(old), Some(new)) = (old, new) else {
            diff.line(Tone::Plain, &format!("Binary files {a} and {b} differ"));
            return diff;
        };
        let (old_lines, new_lines) = (split(&old.text), split(&new.text));
        let ops = if old.encoding == new.encoding || old_lines.is_empty() || new_lines.is_empty() {
            text::diff(&old_lines, &new_lines)
        } else {
            vec![DiffOp::Replace {
                old_index: 0,
                old_len: old_lines.len(),
                new_index: 0,
                new_len: new_lines.len(),
            }]
        };
        let (old_lines, new_lines) = (split(&old.shown), split(&new.shown));
        let context = match change.privacy {
            Privacy::Personal | Privacy::Restored { is_personal: true } => 0,
            _ if old.has_unshared_text() => 0,
            _ => CONTEXT_LINES,
        };
        for (index, hunk) in similar::group_diff_ops(ops, context).iter().enumerate() {
            if index == 0 {
                let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
                diff.line(Tone::Strong, &format!("--- {a}{}", end(a)));
                diff.line(Tone::Strong, &format!("+++ {b}{}", end(b)));
            }
            diff.line(Tone::Info, &UnifiedHunkHeader::new(hunk).to_string());
            for op in hunk {
                let old = old_lines.get(op.old_range()).unwrap_or_default();
                let new = new_lines.get(op.new_range()).unwrap_or_default();
                diff.op(op, old, new, highlights);
            }
        }
        diff
    }

    /// Returns a lower bound for the length of a change's diff, without making the diff.
    pub fn least_lines(change: &Change) -> usize {
        let lines = |side: &Option<Content>| {
            let bytes = side.as_ref().map_or(&[][..], |content| &content.bytes);
            let text = str::from_utf8(bytes)
                .ok()
                .filter(|text| !text.contains('\0'));
            text.map(|text| text.lines().count())
        };
        let sides = lines(&change.before).zip(lines(&change.after));
        sides.map_or(0, |(before, after)| before.abs_diff(after))
    }

    fn line(&mut self, tone: Tone, text: &str) {
        self.screen.line(tone, text);
        self.text.extend([text, "\n"]);
    }

    fn op(&mut self, op: &DiffOp, old: &[&str], new: &[&str], highlights: bool) {
        if matches!(op, DiffOp::Equal { .. }) {
            for line in old {
                self.content(" ", Tone::Plain, line, None);
            }
            return;
        }
        for (sign, tone, lines, others) in [("-", Tone::Bad, old, new), ("+", Tone::Good, new, old)]
        {
            let twins = if highlights { others } else { &[] };
            for (index, line) in lines.iter().enumerate() {
                self.content(sign, tone, line, twins.get(index).copied());
            }
        }
    }

    /// Adds one line of a hunk. `twin` is the matching line on the other side, and the words that differ from it are
    /// highlighted.
    fn content(&mut self, sign: &str, tone: Tone, line: &str, twin: Option<&str>) {
        let ending = ["\r\n", "\n"].into_iter().find(|end| line.ends_with(end));
        let words = &line[..line.len() - ending.map_or(0, str::len)];
        let twin = twin
            .map(|twin| twin.trim_end_matches(['\r', '\n']))
            .filter(|twin| twin.len() + words.len() < MAX_HIGHLIGHTED_BYTES);
        let mut runs: Vec<(Tone, String)> = vec![(tone, sign.to_owned())];
        let old = twin.map(str::tokenize_words);
        let new = LazyCell::new(|| words.tokenize_words());
        let changes = old.and_then(|old| {
            Some(text::diff(&old, &new))
                .filter(|ops| similar::diff_ratio(ops, old.len(), new.len()) >= 0.5)
        });
        let marked = match tone {
            Tone::Good => Tone::GoodWord,
            _ => Tone::BadWord,
        };
        if changes.is_none() {
            runs[0].1.push_str(words);
        }
        for op in changes.iter().flatten() {
            let tone = match op.tag() {
                _ if op.new_range().is_empty() => continue,
                DiffTag::Equal => tone,
                _ => marked,
            };
            let part = new[op.new_range()].concat();
            match runs.last_mut().filter(|(last, _)| *last == tone) {
                Some((_, run)) => run.push_str(&part),
                None => runs.push((tone, part)),
            }
        }
        runs.into_iter()
            .for_each(|(tone, run)| _ = self.screen.put(tone, run));
        self.screen.end_with(ending.unwrap_or("\n"));
        self.text.extend([sign, words, ending.unwrap_or("\n")]);
        if ending.is_none() {
            self.line(Tone::Faint, "\\ No newline at end of file");
        }
    }
}

/// Returns a file name as git writes it in a diff header, quoted if needed.
fn quoted(side: &str, path: &str) -> String {
    let name = format!("{side}/{}", path.trim_start_matches('/'));
    let is_special = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    let escape = |c: char| {
        if is_special(c) {
            format!("\\{:03o}", c as u32)
        } else {
            c.into()
        }
    };
    if name.contains(is_special) {
        format!("\"{}\"", name.chars().map(escape).collect::<String>())
    } else {
        name
    }
}
