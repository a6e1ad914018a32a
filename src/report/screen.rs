//! Text for a terminal. All text from a repository is printed through this module, which escapes control characters and
//! masks secrets.

use crate::text::secrets::mask_tokens;
use dialoguer::console::measure_text_width;
use std::io::Write;

const INDENT: &str = "    ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Bad,
    Wary,
    Info,
    GoodWord,
    BadWord,
}

impl Tone {
    fn code(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Strong => "1",
            Self::Faint => "2",
            Self::Good => "32",
            Self::Bad => "31",
            Self::Wary => "33",
            Self::Info => "36",
            Self::GoodWord => "32;7",
            Self::BadWord => "31;7",
        }
    }
}

type Row = Vec<(Tone, String)>;

#[derive(Clone)]
enum Piece {
    Text(Tone, String),
    /// The end of a line that must stay as it is, such as a command or a line of a diff.
    End(&'static str),
    /// The end of a line that may be wrapped.
    EndOfProse,
}

#[derive(Clone, Default)]
pub struct Screen(Vec<Piece>);

/// How text is shown on one output stream.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub in_colour: bool,
    /// The terminal's width, if a person reads the output there.
    pub columns: Option<usize>,
}

/// Breaks a line between words. A code span stays whole, so that a command in it can be copied.
fn wrapped(line: &str, columns: usize) -> String {
    let mut is_in_code = false;
    let words = line.split(|c| {
        is_in_code ^= c == '`';
        c == ' ' && !is_in_code
    });
    let (mut text, mut used) = (String::new(), None);
    for word in words {
        let width = measure_text_width(word);
        let (gap, start) = match used {
            None => ("", 0),
            // The padding of a table's cell ends at the edge.
            Some(used) if word.is_empty() && used >= columns => continue,
            Some(used) if used > INDENT.len() && used + 1 + width > columns => {
                text.push('\n');
                (INDENT, INDENT.len())
            }
            Some(used) => (" ", used + 1),
        };
        text.extend([gap, word]);
        used = Some(start + width);
    }
    text
}

impl Screen {
    pub fn of_lines(tone: Tone, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut screen = Self::default();
        for line in lines {
            screen.line(tone, line);
        }
        screen
    }

    /// Adds text to the current line. Control characters, including line breaks, are escaped.
    pub fn put(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        let is_unsafe = |c: char| {
            c.is_control() && c != '\t'
                || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        };
        let masked = mask_tokens(text.as_ref());
        let mut rest = &*masked;
        let mut spelled = String::with_capacity(rest.len());
        while let Some((at, c)) = rest.char_indices().find(|(_, c)| is_unsafe(*c)) {
            spelled += &rest[..at];
            spelled.extend(c.escape_default());
            rest = &rest[at + c.len_utf8()..];
        }
        self.0.push(Piece::Text(tone, spelled + rest));
        self
    }

    pub fn end(&mut self) -> &mut Self {
        self.end_with("\n")
    }

    pub(super) fn end_with(&mut self, ending: &'static str) -> &mut Self {
        self.0.push(Piece::End(ending));
        self
    }

    pub fn line(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        self.put(tone, text).end()
    }

    /// Like `line`, for sentences that may be wrapped to fit a terminal.
    pub fn prose(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        self.put(tone, text).0.push(Piece::EndOfProse);
        self
    }

    /// Lets every line so far be wrapped to fit a terminal.
    pub fn into_prose(mut self) -> Self {
        for piece in self
            .0
            .iter_mut()
            .filter(|piece| matches!(piece, Piece::End("\n")))
        {
            *piece = Piece::EndOfProse;
        }
        self
    }

    /// Starts a new paragraph, unless this is the first.
    pub fn gap(&mut self) -> &mut Self {
        if self.0.is_empty() { self } else { self.end() }
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    /// Adds a paragraph, if it has anything in it.
    pub fn section(&mut self, other: Self) -> &mut Self {
        if other.0.is_empty() {
            self
        } else {
            self.gap().append(other)
        }
    }

    /// Adds a table, in which each column is as wide as its widest cell.
    pub fn table(&mut self, indent: &str, rows: impl IntoIterator<Item = Row>) -> &mut Self {
        let rows = Vec::from_iter(rows);
        let width = |cell: &(Tone, String)| cell.1.chars().count();
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
            widths[column] = width(cell).max(widths[column]);
        }
        for row in rows {
            let last = row.iter().rposition(|(_, text)| !text.is_empty());
            let used = last.map_or(0, |last| last + 1);
            self.put(Tone::Plain, indent);
            for (column, cell) in row[..used].iter().enumerate() {
                let padding = if column + 1 == used {
                    0
                } else {
                    widths[column] - width(cell) + 2
                };
                self.put(cell.0, &cell.1)
                    .put(Tone::Plain, " ".repeat(padding));
            }
            self.end();
        }
        self
    }

    pub fn lines(&self) -> usize {
        let is_an_end = |piece: &&Piece| !matches!(piece, Piece::Text(..));
        self.0.iter().filter(is_an_end).count()
    }

    pub fn render(&self, style: Style) -> String {
        let (mut all, mut line) = (String::new(), String::new());
        for piece in &self.0 {
            match (piece, style.columns) {
                (Piece::Text(tone, text), _) => {
                    match style.in_colour && *tone != Tone::Plain && !text.is_empty() {
                        true => line.extend(["\x1b[", tone.code(), "m", text, "\x1b[0m"]),
                        false => line += text,
                    }
                    continue;
                }
                (Piece::End(ending), _) => all.extend([&*line, *ending]),
                (Piece::EndOfProse, Some(columns)) => all.extend([&*wrapped(&line, columns), "\n"]),
                (Piece::EndOfProse, None) => all.extend([&*line, "\n"]),
            }
            line.clear();
        }
        all + &line
    }
}

/// All output to stdout and stderr goes through this type. A closed pipe is not an error.
#[derive(Clone, Copy)]
pub struct Printer {
    pub results: Style,
    pub logs: Style,
}

impl Printer {
    pub fn result(&self, screen: &Screen) {
        self.raw(screen.render(self.results).as_bytes());
    }

    pub fn raw(&self, bytes: &[u8]) {
        super::progress::pause();
        let mut stdout = std::io::stdout().lock();
        _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
    }

    pub fn log(&self, screen: &Screen) {
        super::progress::without_it(|| {
            _ = std::io::stderr().write_all(screen.render(self.logs).as_bytes())
        });
    }

    pub fn log_line(&self, tone: Tone, text: impl AsRef<str>) {
        self.log(Screen::default().line(tone, text));
    }
}
