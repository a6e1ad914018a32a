//! Finding links, scripts and targets that instructions mention but that no longer exist. Doubtful cases are not
//! reported.

use super::invocation::{self, Need};
use crate::disk::{Draft, Node};
use crate::document::blocks::{Kind, Markdown};
use crate::document::json::Json;
use crate::edit::seed::manifests::{JUSTFILES, MAKEFILES, targets};
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Code, Finding, RelPath};
use crate::text::{line_end, line_start, lines};
use percent_encoding::percent_decode_str;
use std::collections::HashMap;
use std::ops::Range;

/// How many mentions of one path are searched for a hint that the file is yet to be created.
const MAX_MENTIONS: usize = 8;
/// A skill with more code blocks is usually a general guide, whose commands are run in other projects.
const MAX_BLOCKS_OF_A_LOCAL_SKILL: usize = 6;
const SHELL_FENCES: &[&str] = &["", "sh", "bash", "shell", "zsh", "console", "shell-session"];
/// Words which show that the command after them is an example, or is not meant to be run.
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
/// These words turn a negation into an instruction, as in "never commit without running".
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
/// Parts of a path that mark it as a placeholder. `BUILT` lists the folders that a build or a host creates.
const PLACEHOLDERS: &[&str] = &[
    "path/to",
    "your_",
    "your-",
    "my_",
    "my-",
    "/foo",
    "/new-",
    "/new_",
    "/script.",
    "/example.",
];
const BUILT: &[&str] = &[
    "dist",
    "build",
    "out",
    "target",
    "node_modules",
    ".venv",
    "venv",
    "vendor",
    "agent-memory",
];
/// Programs whose names do not appear in the name of their package.
const BINARIES: &[&str] = &["tsc", "run-p", "run-s"];

/// Whether a file may contain a link or a command. Most nested files do not, and need not be parsed.
pub fn may_refer(bytes: &[u8]) -> bool {
    let has = |word: &&str| memchr::memmem::find(bytes, word.as_bytes()).is_some();
    ["](", "]:"].iter().any(has) || invocation::SIGNS.iter().any(has) && ["`", "~"].iter().any(has)
}

pub fn stale_references(draft: &Draft, path: &RelPath, document: &Markdown) -> Vec<Finding> {
    let text = &document.text;
    if !document.has_text_outside_blocks() {
        return Vec::new();
    }
    let outline = document.outline();
    let folder = path.parent();
    // An entry's file is inside a host's hidden folder, but its text refers to the project around that folder.
    let is_hidden = |up: &RelPath| up.name().starts_with('.');
    let scope = folder
        .ancestors()
        .into_iter()
        .find(is_hidden)
        .map_or(folder.clone(), |hidden| hidden.parent());
    let judge = Judge {
        draft,
        folder,
        scope,
    };
    // The links in a linked file may count from where it really is.
    let behind_a_link = Judge {
        folder: draft
            .resolve(path)
            .map_or(judge.folder.clone(), |real| real.parent()),
        scope: judge.scope.clone(),
        draft,
    };
    let is_dead = |target| judge.is_dead_link(target) && behind_a_link.is_dead_link(target);
    let samples = leaked_samples(text, &outline.fences);
    let is_own = |at: usize| {
        let block = document.block_at(at);
        let sample = samples.get(samples.partition_point(|sample| sample.end <= at));
        block.is_none_or(|block| block.kind == Kind::Unshared)
            && !sample.is_some_and(|sample| sample.contains(&at))
    };
    let mut stale: Vec<(usize, Code, String)> = Vec::new();
    for (at, target) in &outline.links {
        if is_own(*at) && is_dead(target) && !is_among_examples(text, *at) {
            let problem = format!("the link to {target} leads nowhere");
            stale.push((*at, Code::LinkStale, problem));
        }
    }
    // If one sentence says to create a file, the other mentions of that file are not stale.
    let mut mentions = HashMap::<&str, Vec<&Range<usize>>>::new();
    for span in &outline.code_spans {
        let known = mentions
            .entry(text[span.clone()].trim_matches('`'))
            .or_default();
        if known.len() < MAX_MENTIONS {
            known.push(span);
        }
    }
    for span in outline.code_spans.iter().filter(|span| is_own(span.start)) {
        let before = &text[line_start(text, span.start)..span.start];
        let verbs = ["run ", "Run ", "running ", "execute ", "Execute "];
        let is_run = verbs.iter().any(|verb| before.ends_with(verb));
        let named = text[span.clone()].trim_matches('`');
        let known = stale.len();
        for problem in judge.command(named.trim(), is_run) {
            if !is_hedged(text, span.start, span.end) && !has_left_the_folder(text, span.start) {
                stale.push((span.start, Code::CommandStale, problem));
            }
        }
        if stale.len() == known
            && !text[span.end..].starts_with("](")
            && judge.is_dead_path(named)
            && !mentions[named]
                .iter()
                .any(|other| is_to_be_made(text, other.start, other.end))
        {
            stale.push((span.start, Code::PathStale, format!("there is no {named}")));
        }
    }
    for (fence, language) in &outline.fences {
        // A block with `chmod +x` shows how to write a script, so that script need not exist.
        if !is_own(fence.start)
            || !SHELL_FENCES.contains(&language.as_str())
            || text[fence.clone()].contains("chmod +x")
        {
            continue;
        }
        let mut is_continued = false;
        // After a `cd`, the working folder is unknown.
        for (range, line) in lines(&text[fence.clone()])
            .take_while(|(_, line)| !line.split_whitespace().any(|word| word == "cd"))
        {
            if std::mem::replace(&mut is_continued, line.ends_with('\\')) {
                continue;
            }
            // A code block with no language could just as well be a list of files.
            let is_run = !language.is_empty();
            for problem in judge.command(line.trim().trim_start_matches("$ "), is_run) {
                if !has_left_the_folder(text, fence.start) {
                    stale.push((fence.start + range.start, Code::CommandStale, problem));
                }
            }
        }
    }
    if path.name() == SKILL_FILE && outline.fences.len() > MAX_BLOCKS_OF_A_LOCAL_SKILL {
        stale.retain(|(_, code, _)| *code == Code::LinkStale);
    }
    stale.sort_unstable();
    let (mut counted, mut line) = (0, 1);
    let finding = |(at, code, message)| {
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..at]).count();
        counted = at;
        Finding::new(code, path, message, "correct or delete the instruction").at(line)
    };
    stale.into_iter().map(finding).collect()
}

/// Returns the parts of Markdown samples that were parsed as prose. A code block nested in a fenced sample closes the
/// sample early, and the rest of the sample runs up to the next fence.
fn leaked_samples(text: &str, fences: &[(Range<usize>, String)]) -> Vec<Range<usize>> {
    let opens_a_block =
        |line: &str| line.trim_start().starts_with("```") && line.contains(char::is_alphabetic);
    let ends = fences
        .iter()
        .skip(1)
        .map(|(next, _)| next.start)
        .chain([text.len()]);
    let nested = fences
        .iter()
        .zip(ends)
        .filter(|((fence, _), _)| text[fence.clone()].lines().skip(1).any(opens_a_block));
    nested.map(|((fence, _), end)| fence.end..end).collect()
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

/// Whether the sentence around a code span shows that it is not an instruction to run it.
fn is_hedged(text: &str, start: usize, end: usize) -> bool {
    let before = text[line_start(text, start)..start].to_lowercase();
    let before = format!(" {}", before.replace("e.g. ", "e.g "));
    let before = &before[before.rfind(". ").max(before.rfind("; ")).unwrap_or(0)..];
    let after = text[end..line_end(text, end)].to_lowercase();
    let after = after.split(". ").next().unwrap_or_default();
    has_any(before, HEDGES_BEFORE) && !has_any(before, DOUBLE_DENIALS)
        || has_any(before, HEDGES_ANYWHERE)
        || has_any(after, HEDGES_ANYWHERE)
}

/// Whether the line describes a file as an example, as removed, or as one to create.
fn is_to_be_made(text: &str, start: usize, end: usize) -> bool {
    const WORDS: &[&str] = &[
        "creat", "generat", "writ", "sav", "output", " new ", "renam", "moved", "delet",
        "optional", " if ", "→", "->", "e.g", " like ", "bad", "wrong", "❌", "- after ", " will ",
        "planned", "future", "store ", "stored ", " put ", "goes in", " go in", "record ",
        "append", "whether", "upstream", "produce", "ends up",
    ];
    let (before, after) = (
        &text[line_start(text, start)..start],
        &text[end..line_end(text, end)],
    );
    let lead = lead_of(text, start)
        .filter(|_| is_an_item(before))
        .unwrap_or_default();
    let words = format!(" {lead} {before}{after}").to_lowercase();
    is_hedged(text, start, end) || has_any(&words, WORDS) || is_among_examples(text, start)
}

/// Returns the lines shortly before the line that contains `at`, nearest first.
fn lines_before(text: &str, at: usize) -> impl Iterator<Item = &str> {
    text[text
        .floor_char_boundary(at.saturating_sub(2000))
        .min(line_start(text, at))..line_start(text, at)]
        .lines()
        .rev()
}

fn is_an_item(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with(['-', '|']) || line.starts_with("* ")
}

/// Returns the line that introduces the list which contains `at`.
fn lead_of(text: &str, at: usize) -> Option<&str> {
    lines_before(text, at)
        .find(|line| !line.trim().is_empty() && !is_an_item(line))
        .filter(|line| line.trim_end_matches(['*', ' ']).ends_with(':'))
}

/// Whether the heading above `at`, a label in its section, or the line that leads into its list announces an example.
fn is_among_examples(text: &str, at: usize) -> bool {
    let lead = lead_of(text, at);
    let heading = lines_before(text, at).find(|line| line.starts_with("##"));
    let is_a_label = |line: &&str| {
        line.starts_with("**")
            && line
                .split_whitespace()
                .next()
                .is_some_and(|word| word.contains(':'))
    };
    let labels = lines_before(text, at)
        .take_while(|line| !line.starts_with("##"))
        .filter(is_a_label)
        .filter_map(|line| line.split(':').next());
    let mut announcements = lead.into_iter().chain(heading).chain(labels);
    announcements.any(|line| has_any(&line.to_lowercase(), &["example", "template", "scenario"]))
}

/// Whether a line shortly before `at`, in the same section, has a `cd` that leaves the file's folder.
fn has_left_the_folder(text: &str, at: usize) -> bool {
    text[text.floor_char_boundary(at.saturating_sub(2000))..at]
        .lines()
        .rev()
        .take_while(|line| !line.starts_with("##"))
        .any(|line| has_any(line, &["cd ../", "cd ~", "cd /"]))
}

struct Judge<'a> {
    draft: &'a Draft<'a>,
    folder: RelPath,
    /// The folder in which the file's commands are run.
    scope: RelPath,
}

impl Judge<'_> {
    /// Whether a path is missing from the file's folder and from every folder above it. A path that git ignores does
    /// not count, since a build may create it.
    fn is_missing(&self, relative: &str) -> bool {
        let tree = self.draft.tree;
        // Git keeps no empty folder, so one is a submodule that is not checked out, or is filled by a tool.
        let is_empty = |folder: &RelPath| {
            self.draft.node(folder) == Some(Node::Folder)
                && self
                    .draft
                    .list(folder)
                    .is_ok_and(|listing| listing.is_empty())
        };
        let is_there = |path: RelPath| {
            self.draft.resolve(&path).is_err()
                || self.draft.read(&path) != Ok(None)
                || self.draft.node(&path).is_some()
                || tree.is_ignored(&path)
                || tree.is_ignored(&path.child("-"))
                || path.parent().ancestors().iter().any(is_empty)
        };
        let folders = self.folder.ancestors().into_iter().rev();
        let mut places = folders.filter_map(|folder| folder.join(relative));
        self.folder.join(relative).is_some() && !places.any(is_there)
    }

    fn is_dead_link(&self, target: &str) -> bool {
        let path = target.split(['#', '?']).next().unwrap_or_default();
        let is_a_file = path.contains(['/', '.'])
            && !path.contains([':', '{', '<', '$', '*', '@', '…'])
            && !path.starts_with(['/', '~']);
        let first = path.split('/').next().unwrap_or_default();
        let domains = [".com", ".org", ".io", ".dev", ".net"];
        let is_a_site = path.starts_with("www.") || domains.iter().any(|end| first.ends_with(end));
        is_a_file
            && !is_a_site
            && !path.contains("path/to")
            && self.is_missing(path)
            && self.is_missing(&percent_decode_str(path).decode_utf8_lossy())
    }

    /// Whether `path` names a missing file. Its first folder must exist, because otherwise the text may not be a path
    /// at all.
    fn is_dead_path(&self, path: &str) -> bool {
        let is_plain = path
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
            && !path.contains("..");
        let (folder, name) = RelPath::split(path.trim_start_matches("./"));
        let is_a_file = name.rsplit_once('.').is_some_and(|(stem, end)| {
            // `package.Name` and `Type.doThis` are symbols.
            !stem.is_empty()
                && end.starts_with(char::is_lowercase)
                && !end.contains(char::is_uppercase)
        });
        let is_a_stand_in = name.contains(|c: char| c.is_ascii_uppercase())
            && has_any(path, &["NAME", "XX", "NN", "YYYY"]);
        let first = folder.split('/').next().unwrap_or_default();
        let holds_first = |up: &RelPath| self.draft.node(&up.child(first)) == Some(Node::Folder);
        is_plain
            && is_a_file
            && !is_a_stand_in
            && !first.is_empty()
            && (holds_first(&self.folder) || self.scope.ancestors().iter().any(holds_first))
            && !RelPath::from_trusted(name).is_personal()
            && self.is_missing_script(path)
    }

    fn command(&self, line: &str, is_run: bool) -> impl Iterator<Item = String> {
        let needs = invocation::needs(line, is_run).into_iter();
        needs.filter_map(|need| match need {
            Need::File(file) => (!self.may_be_a_downloaded_tool(file)
                && self.is_missing_script(file))
            .then(|| format!("the script {file} does not exist")),
            Need::Script { name, or_binary } => self.script(name, or_binary),
            Need::MakeTarget(name) => self.target(MAKEFILES, name),
            Need::Recipe(name) => self.target(JUSTFILES, name),
        })
    }

    /// A skill that runs `./scan.sh` may mean a tool that the agent fetches into any folder.
    fn may_be_a_downloaded_tool(&self, file: &str) -> bool {
        self.folder.parent().name() == "skills" && !file.trim_start_matches("./").contains('/')
    }

    fn is_missing_script(&self, file: &str) -> bool {
        let has_it = |folder: RelPath| folder.join(file).is_some_and(|it| self.draft.is_file(&it));
        !has_any(file, PLACEHOLDERS)
            && !file.split('/').any(|part| BUILT.contains(&part))
            && self.is_missing(file)
            && !self.folders_below().chain(self.other_skills()).any(has_it)
    }

    /// A skill often refers to another skill's file by a path that is relative to the other skill.
    fn other_skills(&self) -> Vec<RelPath> {
        let skills = self.folder.parent();
        if skills.name() != "skills" {
            return Vec::new();
        }
        let listing = self.draft.list(&skills).unwrap_or_default();
        listing.iter().map(|(name, _)| skills.child(name)).collect()
    }

    fn manifests_in(&self, folder: &RelPath, names: &[&str]) -> Vec<(RelPath, String)> {
        let read = |name: &&str| {
            let path = folder.child(name);
            let content = self.draft.get(&path)?;
            Some((path, String::from_utf8_lossy(&content.bytes).into_owned()))
        };
        names.iter().filter_map(read).collect()
    }

    /// Returns the folders up to two levels down. Instructions often refer to a package in a subfolder without saying
    /// so.
    fn folders_below(&self) -> impl Iterator<Item = RelPath> {
        let subfolders = |folder: &RelPath| {
            let listing = self.draft.list(folder).unwrap_or_default();
            let names = listing.iter().filter(|(name, node)| {
                *node == Node::Folder && !name.starts_with('.') && name != "node_modules"
            });
            Vec::from_iter(names.map(|(name, _)| folder.child(name)))
        };
        let mut first = subfolders(&self.scope);
        if self.folder != self.scope {
            first.extend(subfolders(&self.folder));
        }
        let first = first.into_iter();
        let second = first.clone().flat_map(move |folder| subfolders(&folder));
        first.chain(second)
    }

    /// Returns the nearest manifest at or above the file's folder, but only if no manifest there or in a subfolder
    /// satisfies `may_have`.
    fn lacking(&self, names: &[&str], may_have: impl Fn(&str) -> bool) -> Option<RelPath> {
        let manifests = |folder: RelPath| self.manifests_in(&folder, names);
        let folders = self.folder.ancestors().into_iter().rev();
        let above: Vec<_> = folders.flat_map(manifests).collect();
        let nearest = above.first()?.0.clone();
        let has = |(_, text): (RelPath, String)| may_have(&text);
        let is_found =
            above.into_iter().any(has) || self.folders_below().flat_map(manifests).any(has);
        (!is_found).then_some(nearest)
    }

    fn script(&self, name: &str, or_binary: bool) -> Option<String> {
        // Bun also runs a file that is named without its extension.
        let files = ["ts", "js", "tsx"].map(|end| self.scope.child(&format!("{name}.{end}")));
        if or_binary && files.iter().any(|file| self.draft.is_file(file)) {
            return None;
        }
        let package = name.split('-').next().unwrap_or(name);
        let may_have = |text: &str| {
            let Ok(json) = Json::parse(text.trim_start_matches('\u{feff}')) else {
                return true;
            };
            let lists = |key: &str| json.value[key].to_string().contains(package);
            let is_binary =
                || BINARIES.contains(&name) || lists("dependencies") || lists("devDependencies");
            json.get(&["scripts", name]).is_some() || or_binary && is_binary()
        };
        self.lacking(&["package.json"], may_have)
            .map(|manifest| format!("{manifest} has no script \"{name}\""))
    }

    fn target(&self, names: &[&str], name: &str) -> Option<String> {
        let may_have = |text: &str| {
            let keywords = ["include ", "-include ", "sinclude ", "import ", "mod "];
            let includes = |line: &str| keywords.iter().any(|word| line.starts_with(word));
            let fits = |(start, end): (&str, &str)| name.starts_with(start) && name.ends_with(end);
            let matches = |target: &&str| {
                *target == name || target.contains('$') || target.split_once('%').is_some_and(fits)
            };
            let joined = text.replace("\\\n", " ").replace("\\\r\n", " ");
            text.lines().any(includes)
                || targets(&joined).iter().any(matches)
                || name.contains(':') && text.contains(&name.replace(':', "\\:"))
        };
        self.lacking(names, may_have)
            .map(|manifest| format!("{manifest} has no target \"{name}\""))
    }
}
