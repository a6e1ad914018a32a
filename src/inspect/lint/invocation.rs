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
    let code = plain.split(" #").next().unwrap_or_default();
    // After a `cd`, the folder that a command runs in is anyone's guess.
    let changes_folder = |word: &&str| ["cd", "(cd", "pushd"].contains(word);
    code.split(['&', ';', '|'])
        .map(|command| command.split_whitespace().collect::<Vec<_>>())
        .take_while(|words| !words.iter().any(changes_folder))
        .flat_map(|words| of_command(&words, is_run))
        .collect()
}

fn of_command<'a>(words: &[&'a str], is_run: bool) -> Vec<Need<'a>> {
    let mut wrappers = WRAPPERS.iter();
    if let Some(rest) = wrappers.find_map(|wrapper| words.strip_prefix(*wrapper)) {
        return of_command(rest, true);
    }
    let words = &words[words.iter().take_while(|word| word.contains('=')).count()..];
    let Some((&program, arguments)) = words.split_first() else {
        return Vec::new();
    };
    let is_own = |word: &&str| *word != "--" && !word.contains('>');
    let own = arguments.iter().copied().take_while(is_own);
    let points_elsewhere = |word: &str| ELSEWHERE.iter().any(|flag| word.starts_with(flag));
    if own.clone().any(points_elsewhere) {
        return Vec::new();
    }
    let is_operand =
        |word: &&str| !word.starts_with('-') && !word.contains('=') && word.parse::<u32>().is_err();
    let operands: Vec<&str> = own.filter(is_operand).collect();
    let takes_argument = |word: &&str| ["-I", "-o", "-W", "-l"].contains(word);
    let file = |path| Vec::from_iter(is_path(path).then_some(Need::File(path)));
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
        ("make", _) if arguments.iter().any(takes_argument) => Vec::new(),
        ("make", names) if names.first() != Some(&"sure") && (is_run || names.len() < 3) => {
            let targets = names.iter().copied().take_while(|name| is_name(name));
            targets.map(Need::MakeTarget).collect()
        }
        ("just", &[name, ..]) if is_name(name) && operands.len() < 3 => vec![Need::Recipe(name)],
        _ if INTERPRETERS.contains(&program) => file(arguments.first().unwrap_or(&"")),
        _ => {
            let is_script = SCRIPT_ENDINGS.iter().any(|end| program.ends_with(end));
            let is_called = program.starts_with("./")
                && (is_script || program.contains("scripts/") || program.contains("bin/"));
            if is_called || is_run && is_script {
                file(program)
            } else {
                Vec::new()
            }
        }
    }
}
