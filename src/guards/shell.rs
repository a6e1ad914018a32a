//! Splitting a shell command line into its simple commands. This looks only at the text, and expands nothing.

use crate::model::words::is_alphanumeric_or;
use std::iter::Peekable;
use std::str::Chars;

const MAX_NESTING: usize = 16;
const KEYWORDS: &[&str] = &[
    "!", "{", "}", "if", "then", "elif", "else", "do", "while", "until",
];
/// Programs that run their arguments as a command, each with its options that take a value in the next word.
const WRAPPERS: &[(&str, &str)] = &[
    ("builtin", ""),
    ("command", ""),
    ("env", "-u -C --unset --chdir"),
    ("exec", "-a"),
    ("nice", ""),
    ("nohup", ""),
    ("stdbuf", "-i -o -e"),
    ("sudo", "-u -g -h -p -D -R --user --group --chdir"),
    ("time", "-f -o"),
    ("timeout", "-s --signal"),
    ("xargs", "-a -d -E -I"),
];
const MAX_WRAPPER_ARGUMENTS: usize = 16;
const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Simple {
    /// The program and its arguments, without quotes, redirections or leading variable assignments.
    pub words: Vec<String>,
    /// The files that its input redirections read. `writes` has those of its output redirections.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

impl Simple {
    /// The program's name without its folder.
    pub fn program(&self) -> &str {
        let first = self.words.first().map_or("", String::as_str);
        first.rsplit('/').next().unwrap_or(first)
    }
}

/// The role of the next word in the command.
#[derive(Clone, Copy, Default)]
enum Role {
    #[default]
    Argument,
    Input,
    Output,
    Delimiter,
    Text,
}

#[derive(Default)]
struct Level {
    command: Simple,
    word: Option<String>,
    role: Role,
    /// The delimiters of the here-documents that start on the next line.
    documents: Vec<String>,
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| !name.is_empty() && is_alphanumeric_or(name, "_"))
}

impl Level {
    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let is_first = self.command.words.is_empty();
        match std::mem::take(&mut self.role) {
            Role::Argument if is_first && (is_assignment(&word) || KEYWORDS.contains(&&*word)) => {}
            Role::Argument => self.command.words.push(word),
            Role::Input => self.command.reads.push(word),
            Role::Output => self.command.writes.push(word),
            Role::Delimiter => self.documents.push(word),
            Role::Text => {}
        }
    }
}

struct Lexer<'a> {
    text: Peekable<Chars<'a>>,
    found: Vec<Simple>,
}

impl Lexer<'_> {
    fn takes(&mut self, c: char) -> bool {
        self.text.next_if_eq(&c).is_some()
    }

    fn end_command(&mut self, level: &mut Level) {
        level.end_word();
        let command = std::mem::take(&mut level.command);
        if command != Simple::default() {
            self.found.push(command);
        }
    }

    /// Reads commands up to `closer`. Beyond `MAX_NESTING`, a command substitution is read without recursion, which
    /// still finds its commands.
    fn list(&mut self, closer: Option<char>, depth: usize) {
        let (mut level, mut is_quoted) = (Level::default(), false);
        while let Some(c) = self.text.next() {
            match c {
                '\\' => match self.text.next() {
                    Some('\n') | None => {}
                    Some(next) if is_quoted && !"\"\\$`".contains(next) => {
                        level.push(c);
                        level.push(next);
                    }
                    Some(next) => level.push(next),
                },
                '"' => {
                    level.word.get_or_insert_default();
                    is_quoted = !is_quoted;
                }
                _ if Some(c) == closer && !is_quoted => break,
                '`' if depth < MAX_NESTING => self.list(Some('`'), depth + 1),
                '$' if depth < MAX_NESTING && self.takes('(') => self.list(Some(')'), depth + 1),
                _ if is_quoted => level.push(c),
                '\'' => {
                    let quoted = self.text.by_ref().take_while(|c| *c != '\'');
                    level.word.get_or_insert_default().extend(quoted);
                }
                '#' if level.word.is_none() => while self.text.next_if(|c| *c != '\n').is_some() {},
                ' ' | '\t' | '\r' => level.end_word(),
                '<' | '>' => self.redirection(c, &mut level),
                '&' if self.takes('>') => self.redirection('>', &mut level),
                '\n' => {
                    self.end_command(&mut level);
                    for delimiter in std::mem::take(&mut level.documents) {
                        self.skip_document(&delimiter);
                    }
                }
                ';' | '&' | '|' | '(' | ')' | '`' => {
                    self.end_command(&mut level);
                    level.role = Role::Argument;
                }
                _ => level.push(c),
            }
        }
        self.end_command(&mut level);
    }

    fn redirection(&mut self, sign: char, level: &mut Level) {
        level
            .word
            .take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
        level.end_word();
        let is_doubled = self.takes(sign);
        level.role = match sign {
            _ if self.takes('&') => Role::Text,
            '>' => {
                self.takes('|');
                Role::Output
            }
            _ if !is_doubled => Role::Input,
            _ if self.takes('<') => Role::Text,
            _ => {
                self.takes('-');
                Role::Delimiter
            }
        };
    }

    fn skip_document(&mut self, delimiter: &str) {
        while self.text.peek().is_some() {
            let line: String = self.text.by_ref().take_while(|c| *c != '\n').collect();
            if line.trim() == delimiter {
                return;
            }
        }
    }
}

/// Returns the commands as they are written, without looking inside wrappers such as `sudo`.
pub fn split(text: &str) -> Vec<Simple> {
    let mut lexer = Lexer {
        text: text.chars().peekable(),
        found: Vec::new(),
    };
    lexer.list(None, 0);
    lexer.found
}

/// Like `split`, but each command is followed by the commands that it runs: the arguments of `env` or `sudo`, or the
/// script of `sh -c` or `eval`.
pub fn commands(text: &str) -> Vec<Simple> {
    let mut found = Vec::new();
    for command in split(text) {
        unwrap(command, 0, &mut found);
    }
    found
}

fn unwrap(command: Simple, depth: usize, found: &mut Vec<Simple>) {
    let program = command.program();
    let arguments = command.words.get(1..).unwrap_or(&[]);
    let is_option = |word: &String| word.starts_with('-');
    let inner = if depth == MAX_NESTING {
        Vec::new()
    } else if program == "eval" {
        split(&arguments.join(" "))
    } else if SHELLS.contains(&program) {
        let has_script = |word: &String| is_option(word) && word.ends_with('c');
        let script = arguments.iter().skip_while(|word| !has_script(word)).nth(1);
        script.map(|script| split(script)).unwrap_or_default()
    } else if let Some((_, with_value)) = WRAPPERS.iter().find(|(name, _)| *name == program)
        && !(program == "command" && arguments.first().is_some_and(is_option))
    {
        let mut expects_value = false;
        let is_the_wrappers = |word: &&String| {
            let takes_value = with_value.split_whitespace().any(|option| option == *word);
            std::mem::replace(&mut expects_value, takes_value)
                || is_option(word)
                || is_assignment(word)
                || word.starts_with(|c: char| c.is_ascii_digit())
        };
        let skipped = arguments.iter().take(MAX_WRAPPER_ARGUMENTS);
        vec![Simple {
            words: arguments[skipped.take_while(is_the_wrappers).count()..].to_vec(),
            ..Simple::default()
        }]
    } else {
        Vec::new()
    };
    found.push(command);
    for command in inner {
        unwrap(command, depth + 1, found);
    }
}

/// Replaces each `word` in a script. `spell` is given the quote that is open there.
pub fn replace_by_quote(
    script: &str,
    word: &str,
    mut spell: impl FnMut(Option<char>) -> String,
) -> String {
    let (mut quote, mut result) = (None, String::new());
    for (index, piece) in script.split(word).enumerate() {
        if index > 0 {
            result += &spell(quote);
        }
        let mut characters = piece.chars();
        while let Some(c) = characters.next() {
            match (c, quote) {
                ('\\', None | Some('"')) => _ = characters.next(),
                ('"' | '\'', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                _ => {}
            }
        }
        result += piece;
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pushes(text: &str) -> bool {
        commands(text)
            .iter()
            .any(|command| command.words.starts_with(&["git".into(), "push".into()]))
    }

    #[test]
    fn a_command_is_found_wherever_the_shell_would_run_it() {
        for text in [
            "a && git push",
            "A='b c' git 'push' 2>&1 >out",
            "if true; then git \\\n push; fi",
            "echo \"$(git push)\"",
            "echo `git push`",
            "cat <<E\nx\nE\ngit push",
            "timeout 5 env A=1 bash -lc 'cd a; git push'",
            "diff <(git push) a",
            "sudo -u bob env -u X timeout -s KILL 5 git push",
            &format!("{}git push", "$(".repeat(100_000)),
        ] {
            assert!(pushes(text), "{text}");
        }
    }

    #[test]
    fn text_is_no_command() {
        for text in [
            "echo 'a; git push'",
            "git commit -m \"x && git push\"",
            "true # ; git push",
            "cat <<'E' > notes\ngit push\nE",
            "git commit -m \"$(cat <<'E'\ngit push\nE\n)\"",
        ] {
            assert!(!pushes(text), "{text}");
        }
    }

    #[test]
    fn redirections_name_their_files() {
        let [command] = &split("sort <in 2>>log &>all 1>&2")[..] else {
            panic!()
        };
        assert_eq!(
            (&command.words, &command.reads),
            (&vec!["sort".into()], &vec!["in".into()])
        );
        assert_eq!(command.writes, ["log", "all"]);
    }
}
