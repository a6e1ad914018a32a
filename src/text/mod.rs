//! Decoding and encoding text files. The higher layers work on text with LF line endings, and this module restores each
//! file's own encoding and line endings.

pub mod conflict;
pub mod front_matter;
pub mod imports;
pub mod markdown;
pub mod merge;
pub mod respell;
pub mod secrets;
mod table;
pub mod tokens;

use crate::model::{Bytes, Problem, digest};
use bytestring::ByteString;
use similar::{Algorithm, DiffOp};
use std::borrow::Cow;
use std::ops::Range;

const BOM: char = '\u{feff}';

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    /// The text, with LF endings and no byte order mark.
    pub lf: String,
    pub encoding: Encoding,
    pub bom: bool,
    endings: Endings,
}

#[derive(Clone, Debug, Default)]
enum Endings {
    #[default]
    Lf,
    CrLf,
    Cr,
    /// Mixed endings. Holds the original text, and whether CRLF is the more common ending.
    Mixed(String, bool),
}

impl Endings {
    /// The text with LF endings, and the endings that it had.
    fn strip(raw: &str) -> (String, Self) {
        if memchr::memchr(b'\r', raw.as_bytes()).is_none() {
            return (raw.to_owned(), Self::Lf);
        }
        let (all, crlf) = (raw.matches('\n').count(), raw.matches("\r\n").count());
        match all {
            0 => (raw.replace('\r', "\n"), Self::Cr),
            _ if crlf == all && !raw.contains("\r\r\n") => (raw.replace("\r\n", "\n"), Self::CrLf),
            _ => (
                raw.split_inclusive('\n').flat_map(with_lf).collect(),
                Self::Mixed(raw.to_owned(), crlf * 2 > all),
            ),
        }
    }
}

impl Text {
    pub fn decode(bytes: &[u8]) -> Result<Self, Problem> {
        let (decoded, encoding) = decode_characters(bytes)?;
        if let Some(at) = memchr::memchr(0, decoded.as_bytes()) {
            return Err(holds_nul_bytes(line_at(&decoded, at)));
        }
        let raw = decoded.strip_prefix(BOM).unwrap_or(&decoded);
        let bom = raw.len() != decoded.len();
        let (lf, endings) = Endings::strip(raw);
        Ok(Self {
            lf,
            encoding,
            bom,
            endings,
        })
    }

    /// Returns only the LF text, for a caller that skips the files that it cannot decode.
    pub fn lf_of(bytes: &[u8]) -> Option<String> {
        Self::decode(bytes).ok().map(|text| text.lf)
    }

    /// A new, empty UTF-8 file with this one's usual line ending.
    pub fn sibling(&self) -> Self {
        let crlf = matches!(self.endings, Endings::CrLf | Endings::Mixed(_, true));
        Self {
            endings: if crlf { Endings::CrLf } else { Endings::Lf },
            ..Self::default()
        }
    }

    /// The same text as UTF-8 without a byte order mark.
    pub fn as_plain_utf8(&self) -> Self {
        Self {
            encoding: Encoding::Utf8,
            bom: false,
            ..self.clone()
        }
    }

    /// The same text, but with LF endings if its lines end in a lone carriage return.
    pub fn without_cr_endings(mut self) -> Self {
        if matches!(self.endings, Endings::Cr) {
            self.endings = Endings::Lf;
        }
        self
    }

    /// Like `decode`, but returns the format that `encode` needs separately from the text. For a plain UTF-8 file with
    /// LF endings, the text shares the file's bytes, so that it is not in memory twice.
    pub fn decode_apart(bytes: &Bytes) -> Result<(Self, ByteString), Problem> {
        let is_plain = |text: &ByteString| {
            !text.starts_with(BOM) && memchr::memchr2(0, b'\r', bytes).is_none()
        };
        if let Some(text) = bytes.to_text().filter(is_plain) {
            return Ok((Self::default(), text));
        }
        let mut format = Self::decode(bytes)?;
        let text = if matches!(format.endings, Endings::Mixed(..)) {
            format.lf.clone()
        } else {
            std::mem::take(&mut format.lf)
        };
        Ok((format, text.into()))
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.encode(&self.lf)
    }

    /// The bytes of this file with `lf` as its text. Lines that stay keep their own endings.
    pub fn encode(&self, lf: &str) -> Vec<u8> {
        let body: Cow<str> = match &self.endings {
            Endings::Lf => lf.into(),
            Endings::CrLf => lf.replace('\n', "\r\n").into(),
            Endings::Cr => lf.replace('\n', "\r").into(),
            Endings::Mixed(raw, crlf) => {
                restore_endings(raw, &self.lf, lf, if *crlf { "\r\n" } else { "\n" }).into()
            }
        };
        let text = match self.bom {
            true => format!("{BOM}{body}"),
            false => body.into_owned(),
        };
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// Returns the text with LF endings, so that two checkouts compare equal. Content that is not UTF-8 becomes one line
/// with its digest.
pub fn normalized_text(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) if text.contains('\r') && !text.contains('\0') => {
            text.replace("\r\n", "\n").into()
        }
        Ok(text) => text.into(),
        Err(_) => format!("\0{}\n", digest(bytes)).into(),
    }
}

/// The lines with their endings.
pub fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// Diffs two lists of lines. There is no time-out, so that the result does not depend on the machine's load.
pub fn diff(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    similar::capture_diff_slices(Algorithm::Myers, old, new)
}

fn with_lf(line: &str) -> [&str; 2] {
    line.strip_suffix('\n')
        .map_or([line, ""], |line| [line.trim_end_matches('\r'), "\n"])
}

fn restore_endings(raw: &str, old: &str, new: &str, usual: &str) -> String {
    let (raw, old, new) = (split(raw), split(old), split(new));
    let mut restored = String::new();
    for op in diff(&old, &new) {
        match op {
            DiffOp::Equal { .. } => restored.extend(raw[op.old_range()].iter().copied()),
            _ => restored += &new[op.new_range()].concat().replace('\n', usual),
        }
    }
    restored
}

/// Only a byte order mark makes a file UTF-16.
pub fn encoding_of(bytes: &[u8]) -> Encoding {
    match bytes {
        [0xff, 0xfe, ..] => Encoding::Utf16Le,
        [0xfe, 0xff, ..] => Encoding::Utf16Be,
        _ => Encoding::Utf8,
    }
}

fn holds_nul_bytes(line: usize) -> Problem {
    Problem::new(
        line,
        "the file holds NUL bytes, so it is UTF-16 without a byte order mark, or it is damaged",
        "save the file as UTF-8, or restore it from version control or a backup",
    )
}

/// The characters of a file, with its byte order mark and line endings as they are.
pub fn decode_characters(bytes: &[u8]) -> Result<(Cow<'_, str>, Encoding), Problem> {
    let encoding = encoding_of(bytes);
    let invalid = |line, name| {
        let cause = format!("the text is not valid {name}");
        Problem::new(line, cause, "save the file as UTF-8")
    };
    if encoding == Encoding::Utf8 {
        let cause = match std::str::from_utf8(bytes) {
            Ok(text) => return Ok((text.into(), encoding)),
            Err(cause) => cause,
        };
        let line = |at| memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1;
        return Err(match memchr::memchr(0, bytes) {
            Some(at) => holds_nul_bytes(line(at)),
            None => invalid(line(cause.valid_up_to()), "UTF-8"),
        });
    }
    let (pairs, rest) = bytes.as_chunks::<2>();
    let unit = match encoding {
        Encoding::Utf16Le => u16::from_le_bytes,
        _ => u16::from_be_bytes,
    };
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    let decoded = String::from_utf16(&units).ok().filter(|_| rest.is_empty());
    let decoded = decoded.ok_or_else(|| invalid(1, "UTF-16"))?;
    Ok((decoded.into(), encoding))
}

/// The line, counted from 1, that holds byte `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset.min(text.len())]).count() + 1
}

/// `line_at` for many offsets in one text.
pub struct LineIndex {
    breaks: Vec<usize>,
}

impl LineIndex {
    pub fn of(text: &str) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        Self { breaks }
    }

    pub fn at(&self, offset: usize) -> usize {
        self.breaks.partition_point(|at| *at < offset) + 1
    }
}

/// Where the line that holds byte `offset` starts.
pub fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

/// Where the line after the one that holds byte `offset` starts.
pub fn line_end(text: &str, offset: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[offset..]).map_or(text.len(), |at| offset + at + 1)
}

/// Each line without its ending, with its range including the ending.
pub fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.split_inclusive('\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end;
        Some((range, line.strip_suffix('\n').unwrap_or(line)))
    })
}

pub fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// `text` without the blank lines around it, ending in one newline unless it is empty.
pub fn trim_blank_lines(text: &str) -> String {
    match within_blank_lines(text) {
        "" => String::new(),
        body => format!("{}\n", body.trim_end_matches('\n')),
    }
}

/// From the first line that is not blank to the end of the last.
pub fn within_blank_lines(text: &str) -> &str {
    text.find(|c: char| !c.is_whitespace()).map_or("", |first| {
        &text[line_start(text, first)..line_end(text, text.trim_end().len() - 1)]
    })
}

/// Replaces ranges that do not overlap.
pub fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let added: usize = edits.iter().map(|(_, replacement)| replacement.len()).sum();
    let mut spliced = String::with_capacity(text.len() + added);
    let mut done = 0;
    for (range, replacement) in edits {
        spliced.push_str(&text[done..range.start.max(done)]);
        spliced.push_str(&replacement);
        done = done.max(range.end);
    }
    spliced + &text[done..]
}

/// Takes out ranges that do not overlap.
pub fn delete(text: &str, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
    let edits = ranges.into_iter().map(|range| (range, String::new()));
    splice(text, edits.collect())
}

/// An edit that puts whole lines at `at`, which is the start of a line or the end of the text.
pub fn insertion(text: &str, at: usize, lines: &str) -> (Range<usize>, String) {
    let needs_newline = at > 0 && !text[..at].ends_with('\n');
    let newline = if needs_newline { "\n" } else { "" };
    (at..at, format!("{newline}{lines}"))
}

/// The ranges in order, without those that start inside another.
pub fn outermost(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
    ranges.dedup_by(|inner, outer| inner.start < outer.end);
    ranges
}

/// Whether `offset` lies in one of `ranges`, which are in order and do not overlap.
pub fn within(ranges: &[Range<usize>], offset: usize) -> bool {
    ranges
        .get(ranges.partition_point(|range| range.end <= offset))
        .is_some_and(|range| range.start <= offset)
}

/// Returns a quoted string, on one line, that JSON, YAML and TOML all read as this text.
pub fn quoted(text: &str) -> String {
    let spell = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    serde_json::Value::from(text)
        .to_string()
        .chars()
        .map(spell)
        .collect()
}

/// Returns where a slice of `text` lies in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr() as usize - text.as_ptr() as usize;
    start..start + part.len()
}
