//! Instructions gone stale: links, scripts and targets that no longer exist. In doubt, nothing is reported.

use crate::disk::{Draft, Node};
use crate::model::{Code, Finding, RelPath};
use crate::patch::blocks::{Document, Kind};
use crate::patch::json::Json;
use crate::patch::text::{line_end, line_start, lines};
use crate::plan::seed::manifests::{JUSTFILES, MAKEFILES, targets};

const SHELL_FENCES: &[&str] = &["", "sh", "bash", "shell", "zsh", "console", "shell-session"];
const INTERPRETERS: &[&str] = &["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl"];
/// Words by which a sentence says that something is an example, or is not to be run.
const HEDGES: &[&str] = &[
    "never",
    "n't",
    " not ",
    " no ",
    "avoid",
    "instead of",
    "e.g",
    "example",
    "such as",
    "removed",
    "deprecated",
    "formerly",
    "if present",
    "if it exists",
    "if available",
    "add a",
    "create a",
];

pub fn stale_references(draft: &Draft, path: &RelPath, document: &Document) -> Vec<Finding> {
    let text = &document.text;
    let may_refer = || {
        text.contains("](")
            || text.contains("]:")
            || ["run ", "make ", "just ", "./", "pnpm ", "yarn "]
                .iter()
                .chain(INTERPRETERS)
                .any(|word| text.contains(word))
                && text.contains(['`', '~'])
    };
    if !document.has_text_outside_blocks() || !may_refer() {
        return Vec::new();
    }
    let (outline, judge) = (document.outline(), Judge { draft, folder: path.parent() });
    let is_own = |at: usize| document.block_at(at).is_none_or(|block| block.kind == Kind::Unshared);
    let mut stale: Vec<(usize, Code, String)> = Vec::new();
    for (at, target) in outline.links.iter().filter(|(at, target)| is_own(*at) && judge.is_dead_link(target)) {
        stale.push((*at, Code::LinkStale, format!("the link to {target} leads nowhere")));
    }
    for span in outline.code_spans.iter().filter(|span| is_own(span.start)) {
        let is_hedged = || {
            let sentence = text[line_start(text, span.start)..line_end(text, span.start)].to_lowercase();
            HEDGES.iter().chain(&["cd "]).any(|hedge| sentence.contains(hedge))
        };
        let problem = judge.command(text[span.clone()].trim_matches('`').trim(), false).filter(|_| !is_hedged());
        stale.extend(problem.map(|problem| (span.start, Code::CommandStale, problem)));
    }
    for (fence, _) in outline
        .fences
        .iter()
        .filter(|(fence, language)| is_own(fence.start) && SHELL_FENCES.contains(&language.as_str()))
    {
        // After a `cd`, the folder that a command runs in is anyone's guess.
        for (range, line) in
            lines(&text[fence.clone()]).take_while(|(_, line)| !line.split_whitespace().any(|word| word == "cd"))
        {
            let problems =
                line.trim().trim_start_matches("$ ").split("&&").filter_map(|command| judge.command(command, true));
            stale.extend(problems.map(|problem| (fence.start + range.start, Code::CommandStale, problem)));
        }
    }
    stale.sort_unstable();
    let mut counted = (0, 1);
    let finding = |(at, code, message)| {
        counted = (at, counted.1 + memchr::memchr_iter(b'\n', &text.as_bytes()[counted.0..at]).count());
        Finding::new(code, path, message, "correct or delete the instruction").at(counted.1)
    };
    stale.into_iter().map(finding).collect()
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
                || self.draft.node(&path).is_some()
                || tree.is_ignored(&path)
                || tree.is_ignored(&path.child("-"))
        };
        self.folder.join(relative).is_some()
            && !self.folder.lineage().iter().rev().filter_map(|folder| folder.join(relative)).any(is_there)
    }

    fn is_dead_link(&self, target: &str) -> bool {
        let path = target.split(['#', '?']).next().unwrap_or_default();
        let is_a_file = path.contains(['/', '.'])
            && !path.contains([':', '{', '<', '$', '*', '@', '…'])
            && !path.starts_with(['/', '~']);
        let is_a_site = path.starts_with("www.")
            || path
                .split('/')
                .next()
                .is_some_and(|first| [".com", ".org", ".io", ".dev", ".net"].iter().any(|end| first.ends_with(end)));
        is_a_file
            && !is_a_site
            && !path.contains("path/to")
            && self.is_missing(path)
            && self.is_missing(&percent_decoded(path))
    }

    fn command(&self, command: &str, is_in_a_fence: bool) -> Option<String> {
        let words: Vec<&str> = command.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        let is_name = |word: &str| {
            word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
        };
        let elsewhere = [
            "-w",
            "-C",
            "-F",
            "-f",
            "-r",
            "--filter",
            "--workspace",
            "--prefix",
            "--cwd",
            "--dir",
            "--if-present",
            "--justfile",
        ];
        let is_script = |word: &str| {
            word.contains('/')
                && !word.contains(['<', '{', '$', '*', '[', ':'])
                && !word.contains("path/to")
                && self.is_missing(word)
        };
        match words[..] {
            _ if words.iter().any(|word| elsewhere.iter().any(|flag| word.starts_with(flag))) => None,
            ["npm" | "pnpm" | "yarn" | "bun", "run", name, ..]
                if is_name(name) && (words[0] != "bun" || name.contains(':')) =>
            {
                self.script(name)
            }
            // Without `run`, a plain word may be the tool's own command or a binary.
            ["pnpm" | "yarn", name, ..] if is_name(name) && name.contains(':') => self.script(name),
            ["make", name, ..] if is_name(name) && (words.len() < 4 || is_in_a_fence) && name != "sure" => {
                self.target(MAKEFILES, name)
            }
            ["just", name, ..] if is_name(name) && words.len() < 4 => self.target(JUSTFILES, name),
            [program, script, ..] if INTERPRETERS.contains(&program) && is_script(script) => {
                Some(format!("the script {script} does not exist"))
            }
            [script, ..]
                if script.starts_with("./")
                    && (script.ends_with(".sh")
                        || script.ends_with(".py")
                        || script.contains("scripts/")
                        || script.contains("bin/"))
                    && is_script(script) =>
            {
                Some(format!("the script {script} does not exist"))
            }
            _ => None,
        }
    }

    /// Each file of those names from the instruction file's folder up to the root, with its text.
    fn manifests_above(&self, names: &[&str]) -> Vec<(RelPath, String)> {
        self.folder.lineage().iter().rev().flat_map(|folder| self.manifests_in(folder, names)).collect()
    }

    fn manifests_in(&self, folder: &RelPath, names: &[&str]) -> Vec<(RelPath, String)> {
        let read = |path: RelPath| {
            self.draft.get(&path).map(|content| (path, String::from_utf8_lossy(&content.bytes).into_owned()))
        };
        names.iter().filter_map(|name| read(folder.child(name))).collect()
    }

    /// Instructions often speak of a package below them without saying so.
    fn manifests_below(&self, names: &[&str]) -> impl Iterator<Item = (RelPath, String)> {
        let subfolders = |folder: &RelPath| {
            let listing = self.draft.list(folder);
            let names = listing
                .iter()
                .filter(|(name, node)| *node == Node::Folder && !name.starts_with('.') && name != "node_modules");
            names.map(|(name, _)| folder.child(name)).collect::<Vec<_>>()
        };
        let first = subfolders(&self.folder);
        let second = first.clone().into_iter().flat_map(move |folder| subfolders(&folder));
        first.into_iter().chain(second).flat_map(move |folder| self.manifests_in(&folder, names))
    }

    fn lacking(&self, names: &[&str], may_have: impl Fn(&str) -> bool) -> Option<RelPath> {
        let above = self.manifests_above(names);
        let nearest = above.first()?.0.clone();
        let has = |(_, text): (RelPath, String)| may_have(&text);
        (!above.into_iter().any(has) && !self.manifests_below(names).any(has)).then_some(nearest)
    }

    fn script(&self, name: &str) -> Option<String> {
        let may_have = |text: &str| {
            Json::parse(text.trim_start_matches('\u{feff}'))
                .ok()
                .is_none_or(|json| json.get(&["scripts", name]).is_some())
        };
        self.lacking(&["package.json"], may_have).map(|manifest| format!("{manifest} has no script \"{name}\""))
    }

    fn target(&self, names: &[&str], name: &str) -> Option<String> {
        let may_have = |text: &str| {
            let includes = text.lines().any(|line| {
                ["include ", "-include ", "sinclude ", "import ", "mod "].iter().any(|word| line.starts_with(word))
            });
            let matches = |target: &&str| {
                *target == name
                    || target.contains('$')
                    || target.split_once('%').is_some_and(|(a, b)| name.starts_with(a) && name.ends_with(b))
            };
            includes || targets(text).iter().any(matches)
        };
        self.lacking(names, may_have).map(|manifest| format!("{manifest} has no target \"{name}\""))
    }
}

fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.split_at_checked(2).and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].iter().chain(rest.as_bytes())),
            None => bytes.extend(format!("%{part}").bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
