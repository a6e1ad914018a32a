//! What a shell command in the instructions needs the project to have.

const INTERPRETERS: &[&str] = &[
    "sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl", "tsx", "ts-node",
];
/// These run the command that follows them.
const WRAPPERS: &[&[&str]] = &[
    &["uv", "run"],
    &["poetry", "run"],
    &["pnpm", "exec"],
    &["bundle", "exec"],
    &["npx"],
];
const SCRIPT_ENDINGS: &[&str] = &[".sh", ".py"];
/// Scripts by convention: no package manager has a command, and no common package a binary, of these names.
const USUAL_SCRIPTS: &[&str] = &[
    "test",
    "start",
    "lint",
    "build",
    "dev",
    "format",
    "typecheck",
    "type-check",
    "e2e",
];
/// With one of these flags, another manifest counts.
const ELSEWHERE: &[&str] = &[
    "-w",
    "-C",
    "-F",
    "-f",
    "-r",
    "--file",
    "--filter",
    "--workspace",
    "--prefix",
    "--cwd",
    "--dir",
    "--if-present",
    "--justfile",
];

/// One of these stands in every text that has such a command.
pub const SIGNS: &[&str] = &["npm ", "yarn ", "bun ", "make ", "just ", "/"];

pub enum Need<'a> {
    File(&'a str),
    /// `or_binary`: the package manager would also run a dependency's program of that name.
    Script {
        name: &'a str,
        or_binary: bool,
    },
    MakeTarget(&'a str),
    Recipe(&'a str),
}

fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphanumeric)
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "-_:".contains(c))
}

fn is_path(word: &str) -> bool {
    word.contains('/') && !word.contains(['<', '{', '$', '*', '[', ':', '"', '\''])
}

/// `is_run` says that the text is surely a command, and not a file's name or a phrase.
pub fn needs(line: &str, is_run: bool) -> Vec<Need<'_>> {
    // What is quoted or substituted is data, and so is the word that it stands in.
    let plain = line.find(['"', '\'', '`', '$']).map_or(line, |at| {
        line[..at].trim_end_matches(|c: char| !c.is_whitespace())
    });
    let commands = plain
        .split(" #")
        .next()
        .unwrap_or_default()
        .split(['&', ';', '|']);
    // After a `cd`, the folder that a command runs in is anyone's guess.
    let commands = commands.map(|command| command.split_whitespace().collect::<Vec<_>>());
    commands
        .take_while(|words| {
            !words
                .iter()
                .any(|word| ["cd", "(cd", "pushd"].contains(word))
        })
        .flat_map(|words| of_command(&words, is_run))
        .collect()
}

fn of_command<'a>(words: &[&'a str], is_run: bool) -> Vec<Need<'a>> {
    if let Some(rest) = WRAPPERS
        .iter()
        .find_map(|wrapper| words.strip_prefix(*wrapper))
    {
        return of_command(rest, true);
    }
    let words = &words[words.iter().take_while(|word| word.contains('=')).count()..];
    let Some((&program, arguments)) = words.split_first() else {
        return Vec::new();
    };
    let own = arguments
        .iter()
        .copied()
        .take_while(|word| *word != "--" && !word.contains('>'));
    if own
        .clone()
        .any(|word| ELSEWHERE.iter().any(|flag| word.starts_with(flag)))
    {
        return Vec::new();
    }
    let operands: Vec<&str> = own
        .filter(|word| {
            !word.starts_with('-') && !word.contains('=') && word.parse::<u32>().is_err()
        })
        .collect();
    let script = |name, or_binary| vec![Need::Script { name, or_binary }];
    match (program, &operands[..]) {
        // These need no script.
        ("npm" | "yarn", &["run", "env" | "restart", ..]) => Vec::new(),
        ("npm" | "pnpm" | "yarn" | "bun", &["run", name, ..]) if is_name(name) => script(
            name,
            matches!(program, "yarn" | "bun") && !USUAL_SCRIPTS.contains(&name),
        ),
        ("npm", &["test", ..]) => script("test", false),
        // Without `run`, any other word may be the tool's own command.
        ("pnpm" | "yarn", &[name, ..])
            if is_name(name) && (name.contains(':') || USUAL_SCRIPTS.contains(&name)) =>
        {
            script(name, false)
        }
        // The argument of a flag would pass for a target.
        ("make", _)
            if arguments
                .iter()
                .any(|word| ["-I", "-o", "-W", "-l"].contains(word)) =>
        {
            Vec::new()
        }
        ("make", names) if names.first() != Some(&"sure") && (is_run || names.len() < 3) => names
            .iter()
            .copied()
            .take_while(|name| is_name(name))
            .map(Need::MakeTarget)
            .collect(),
        ("just", &[name, ..]) if is_name(name) && operands.len() < 3 => vec![Need::Recipe(name)],
        _ if INTERPRETERS.contains(&program) => arguments
            .first()
            .copied()
            .filter(|file| is_path(file))
            .map(Need::File)
            .into_iter()
            .collect(),
        _ => {
            let is_script = SCRIPT_ENDINGS.iter().any(|end| program.ends_with(end));
            let is_called = program.starts_with("./")
                && (is_script || program.contains("scripts/") || program.contains("bin/"));
            Some(Need::File(program))
                .filter(|_| is_path(program) && (is_called || is_run && is_script))
                .into_iter()
                .collect()
        }
    }
}
