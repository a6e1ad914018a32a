//! Instructions gone stale: links, scripts and targets that no longer exist. In doubt, nothing is reported.

use super::invocation::{self, Need};
use crate::disk::{Draft, Node};
use crate::document::blocks::{Kind, Markdown};
use crate::document::json::Json;
use crate::edit::seed::manifests::{JUSTFILES, MAKEFILES, targets};
use crate::model::{Code, Finding, RelPath};
use crate::text::{line_end, line_start, lines};

const SHELL_FENCES: &[&str] = &["", "sh", "bash", "shell", "zsh", "console", "shell-session"];
/// Words by which a sentence says that the command after them is an example, or is not to be run.
const HEDGES_BEFORE: &[&str] = &[
    "never",
    "n't",
    "n’t",
    " not ",
    " no ",
    "avoid",
    "instead of",
    "rather than",
    "e.g",
    "example",
    "such as",
    "formerly",
    " add ",
    " create ",
    "cd ",
];
/// These turn a denial into an order, as in "never commit without running".
const DOUBLE_DENIALS: &[&str] = &["without", "forget", " skip "];
const HEDGES_ANYWHERE: &[&str] = &[
    "removed",
    "deprecated",
    "no longer",
    "if present",
    "if it exists",
    "if available",
    "not exist",
    "n't exist",
    " is not ",
    "isn't",
    "for example",
    "not work",
    "n't work",
    "is broken",
];
/// Parts of a path that stand for the reader's own, and folders that a build makes.
const PLACEHOLDERS: &[&str] = &["path/to", "your_", "your-", "my_", "my-", "/foo"];
const BUILT: &[&str] = &[
    "dist",
    "build",
    "out",
    "target",
    "node_modules",
    ".venv",
    "venv",
    "vendor",
];
/// Programs whose names are no part of their package's.
const BINARIES: &[&str] = &["tsc", "run-p", "run-s"];

/// Whether a file has any of the signs of a link or a command. Most nested ones have none, and need no parse.
pub fn may_refer(bytes: &[u8]) -> bool {
    let has = |word: &&str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
    ["](", "]:"].iter().any(has) || invocation::SIGNS.iter().any(has) && ["`", "~"].iter().any(has)
}

pub fn stale_references(draft: &Draft, path: &RelPath, document: &Markdown) -> Vec<Finding> {
    let text = &document.text;
    if !document.has_text_outside_blocks() {
        return Vec::new();
    }
    let (outline, judge) = (
        document.outline(),
        Judge {
            draft,
            folder: path.parent(),
        },
    );
    let is_own = |at: usize| {
        document
            .block_at(at)
            .is_none_or(|block| block.kind == Kind::Unshared)
    };
    let mut stale: Vec<(usize, Code, String)> = Vec::new();
    for (at, target) in outline
        .links
        .iter()
        .filter(|(at, target)| is_own(*at) && judge.is_dead_link(target))
    {
        stale.push((
            *at,
            Code::LinkStale,
            format!("the link to {target} leads nowhere"),
        ));
    }
    for span in outline.code_spans.iter().filter(|span| is_own(span.start)) {
        let before = &text[line_start(text, span.start)..span.start];
        let is_run = ["run ", "Run ", "running ", "execute ", "Execute "]
            .iter()
            .any(|verb| before.ends_with(verb));
        let problems = judge.command(text[span.clone()].trim_matches('`').trim(), is_run);
        let problems = problems.filter(|_| {
            !is_hedged(text, span.start, span.end) && !has_left_the_folder(text, span.start)
        });
        let known = stale.len();
        stale.extend(problems.map(|problem| (span.start, Code::CommandStale, problem)));
        let named = text[span.clone()].trim_matches('`');
        if stale.len() == known
            && !text[span.end..].starts_with("](")
            && judge.is_dead_path(named)
            && !is_to_be_made(text, span.start, span.end)
        {
            stale.push((span.start, Code::PathStale, format!("there is no {named}")));
        }
    }
    for (fence, language) in outline.fences.iter().filter(|(fence, language)| {
        is_own(fence.start) && SHELL_FENCES.contains(&language.as_str())
    }) {
        let mut is_continued = false;
        // After a `cd`, the folder that a command runs in is anyone's guess.
        for (range, line) in lines(&text[fence.clone()])
            .take_while(|(_, line)| !line.split_whitespace().any(|word| word == "cd"))
        {
            if std::mem::replace(&mut is_continued, line.ends_with('\\')) {
                continue;
            }
            // A fence with no language may as well hold a list of files.
            let problems = judge
                .command(line.trim().trim_start_matches("$ "), !language.is_empty())
                .filter(|_| !has_left_the_folder(text, fence.start));
            stale.extend(
                problems.map(|problem| (fence.start + range.start, Code::CommandStale, problem)),
            );
        }
    }
    stale.sort_unstable();
    let mut counted = (0, 1);
    let finding = |(at, code, message)| {
        counted = (
            at,
            counted.1 + memchr::memchr_iter(b'\n', &text.as_bytes()[counted.0..at]).count(),
        );
        Finding::new(code, path, message, "correct or delete the instruction").at(counted.1)
    };
    stale.into_iter().map(finding).collect()
}

/// Whether the sentence around a code span keeps it from being an order.
fn is_hedged(text: &str, start: usize, end: usize) -> bool {
    let before = format!(
        " {}",
        text[line_start(text, start)..start]
            .to_lowercase()
            .replace("e.g. ", "e.g ")
    );
    let after = text[end..line_end(text, end)].to_lowercase();
    let before = &before[[". ", "; "]
        .iter()
        .filter_map(|stop| before.rfind(stop))
        .max()
        .unwrap_or(0)..];
    let after = after.split(". ").next().unwrap_or_default();
    let has = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    has(before, HEDGES_BEFORE) && !has(before, DOUBLE_DENIALS)
        || has(before, HEDGES_ANYWHERE)
        || has(after, HEDGES_ANYWHERE)
}

/// Whether the line speaks of a file as an example, as gone, or as one to write.
fn is_to_be_made(text: &str, start: usize, end: usize) -> bool {
    const WORDS: &[&str] = &[
        "creat", "generat", "writ", "sav", "output", " new ", "renam", "moved", "delet",
        "optional", " if ", "→", "->", "e.g", " like ", "bad", "wrong", "❌",
    ];
    let line = text[line_start(text, start)..start].to_lowercase()
        + &text[end..line_end(text, end)].to_lowercase();
    is_hedged(text, start, end) || WORDS.iter().any(|word| line.contains(word))
}

/// Whether the lines shortly before `at`, in its section, go to a folder that is not below the file's.
fn has_left_the_folder(text: &str, at: usize) -> bool {
    let mut earlier = text[text.floor_char_boundary(at.saturating_sub(2000))..at]
        .lines()
        .rev()
        .take_while(|line| !line.starts_with("##"));
    earlier.any(|line| {
        ["cd ../", "cd ~", "cd /"]
            .iter()
            .any(|way| line.contains(way))
    })
}

struct Judge<'a> {
    draft: &'a Draft<'a>,
    folder: RelPath,
}

impl Judge<'_> {
    /// Missing from the file's folder and from each above it, and not something that a build makes.
    fn is_missing(&self, relative: &str) -> bool {
        let tree = self.draft.tree;
        let is_there = |path: RelPath| {
            self.draft.resolve(&path).is_err()
                || self.draft.read(&path) != Ok(None)
                || self.draft.node(&path).is_some()
                || tree.is_ignored(&path)
                || tree.is_ignored(&path.child("-"))
        };
        self.folder.join(relative).is_some()
            && !self
                .folder
                .ancestors()
                .iter()
                .rev()
                .filter_map(|folder| folder.join(relative))
                .any(is_there)
    }

    fn is_dead_link(&self, target: &str) -> bool {
        let path = target.split(['#', '?']).next().unwrap_or_default();
        let is_a_file = path.contains(['/', '.'])
            && !path.contains([':', '{', '<', '$', '*', '@', '…'])
            && !path.starts_with(['/', '~']);
        let is_a_site = path.starts_with("www.")
            || path.split('/').next().is_some_and(|first| {
                [".com", ".org", ".io", ".dev", ".net"]
                    .iter()
                    .any(|end| first.ends_with(end))
            });
        is_a_file
            && !is_a_site
            && !path.contains("path/to")
            && self.is_missing(path)
            && self.is_missing(&percent_decoded(path))
    }

    /// A file's path counts only if it starts in a folder that is there. Anything else may be no path at all.
    fn is_dead_path(&self, path: &str) -> bool {
        let is_plain = path
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
            && !path.contains("..");
        let (folder, name) = RelPath::split(path.trim_start_matches("./"));
        let is_a_file = name
            .rsplit_once('.')
            .is_some_and(|(stem, end)| !stem.is_empty() && end.starts_with(char::is_alphabetic));
        let is_a_stand_in = name.contains(|c: char| c.is_ascii_uppercase())
            && ["NAME", "XX", "NN", "YYYY"]
                .iter()
                .any(|word| path.contains(word));
        let is_anchored = |first: &str| {
            self.folder
                .ancestors()
                .iter()
                .any(|up| self.draft.node(&up.child(first)) == Some(Node::Folder))
        };
        is_plain
            && is_a_file
            && !is_a_stand_in
            && folder
                .split('/')
                .next()
                .is_some_and(|first| !first.is_empty() && is_anchored(first))
            && !RelPath::from_trusted(name).is_personal()
            && self.is_missing_script(path)
    }

    fn command(&self, line: &str, is_run: bool) -> impl Iterator<Item = String> {
        invocation::needs(line, is_run)
            .into_iter()
            .filter_map(|need| match need {
                Need::File(file) => self
                    .is_missing_script(file)
                    .then(|| format!("the script {file} does not exist")),
                // Bun also runs a file without its ending.
                Need::Script {
                    name,
                    or_binary: true,
                } if ["ts", "js", "tsx"].iter().any(|end| {
                    self.draft
                        .is_file(&self.folder.child(&format!("{name}.{end}")))
                }) =>
                {
                    None
                }
                Need::Script { name, or_binary } => self.script(name, or_binary),
                Need::MakeTarget(name) => self.target(MAKEFILES, name),
                Need::Recipe(name) => self.target(JUSTFILES, name),
            })
    }

    fn is_missing_script(&self, file: &str) -> bool {
        !PLACEHOLDERS.iter().any(|part| file.contains(part))
            && !file.split('/').any(|part| BUILT.contains(&part))
            && self.is_missing(file)
            && !self
                .folders_below()
                .filter_map(|folder| folder.join(file))
                .any(|path| self.draft.is_file(&path))
    }

    /// Each file of those names from the instruction file's folder up to the root, with its text.
    fn manifests_above(&self, names: &[&str]) -> Vec<(RelPath, String)> {
        self.folder
            .ancestors()
            .iter()
            .rev()
            .flat_map(|folder| self.manifests_in(folder, names))
            .collect()
    }

    fn manifests_in(&self, folder: &RelPath, names: &[&str]) -> Vec<(RelPath, String)> {
        let read = |path: RelPath| {
            self.draft
                .get(&path)
                .map(|content| (path, String::from_utf8_lossy(&content.bytes).into_owned()))
        };
        names
            .iter()
            .filter_map(|name| read(folder.child(name)))
            .collect()
    }

    /// Instructions often speak of a package below them without saying so.
    fn folders_below(&self) -> impl Iterator<Item = RelPath> {
        let subfolders = |folder: &RelPath| {
            let listing = self.draft.list(folder).unwrap_or_default();
            let names = listing.iter().filter(|(name, node)| {
                *node == Node::Folder && !name.starts_with('.') && name != "node_modules"
            });
            names
                .map(|(name, _)| folder.child(name))
                .collect::<Vec<_>>()
        };
        let first = subfolders(&self.folder);
        let second = first
            .clone()
            .into_iter()
            .flat_map(move |folder| subfolders(&folder));
        first.into_iter().chain(second)
    }

    fn lacking(&self, names: &[&str], may_have: impl Fn(&str) -> bool) -> Option<RelPath> {
        let above = self.manifests_above(names);
        let nearest = above.first()?.0.clone();
        let has = |(_, text): (RelPath, String)| may_have(&text);
        (!above.into_iter().any(has)
            && !self
                .folders_below()
                .flat_map(|folder| self.manifests_in(&folder, names))
                .any(has))
        .then_some(nearest)
    }

    fn script(&self, name: &str, or_binary: bool) -> Option<String> {
        let may_have = |text: &str| {
            Json::parse(text.trim_start_matches('\u{feff}'))
                .ok()
                .is_none_or(|json| {
                    let dependencies =
                        ["dependencies", "devDependencies"].map(|key| json.value[key].to_string());
                    json.get(&["scripts", name]).is_some()
                        || or_binary
                            && (BINARIES.contains(&name)
                                || dependencies.iter().any(|list| {
                                    list.contains(name.split('-').next().unwrap_or(name))
                                }))
                })
        };
        self.lacking(&["package.json"], may_have)
            .map(|manifest| format!("{manifest} has no script \"{name}\""))
    }

    fn target(&self, names: &[&str], name: &str) -> Option<String> {
        let may_have = |text: &str| {
            let includes = text.lines().any(|line| {
                ["include ", "-include ", "sinclude ", "import ", "mod "]
                    .iter()
                    .any(|word| line.starts_with(word))
            });
            let matches = |target: &&str| {
                *target == name
                    || target.contains('$')
                    || target
                        .split_once('%')
                        .is_some_and(|(a, b)| name.starts_with(a) && name.ends_with(b))
            };
            let joined = text.replace("\\\n", " ").replace("\\\r\n", " ");
            includes
                || targets(&joined).iter().any(matches)
                || name.contains(':') && text.contains(&name.replace(':', "\\:"))
        };
        self.lacking(names, may_have)
            .map(|manifest| format!("{manifest} has no target \"{name}\""))
    }
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part
            .split_at_checked(2)
            .and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)))
        {
            Some((byte, rest)) => bytes.extend([byte].iter().chain(rest.as_bytes())),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
