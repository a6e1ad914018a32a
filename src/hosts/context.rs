//! Working out from the files which instructions a host gives its model at startup.

use super::{BASELINE_FILE, Facts};
use crate::disk::{Draft, Node, Patterns, real_path};
use crate::document::json::{self, Json};
use crate::document::toml;
use crate::model::{Bytes, Env, RelPath};
use crate::text::front_matter::Page;
use crate::text::imports::{self, Import, Syntax};
use crate::text::{LineIndex, Text};
use serde_json::Value;

const MAX_FILES: usize = 2000;

/// Where a host is started.
#[derive(Clone)]
pub struct Start<'a> {
    pub files: &'a Draft<'a>,
    pub folder: RelPath,
    pub repository: Option<RelPath>,
    /// No folder above this one is looked at.
    pub ceiling: RelPath,
    /// The environment, which locates the user's personal files. With `None`, those files are left out.
    pub env: Option<&'a Env>,
}

impl Start<'_> {
    /// Returns every folder from `ceiling` down to the start folder, outermost first.
    pub fn all_parents(&self) -> Vec<RelPath> {
        let mut folders = self.folder.ancestors();
        folders.retain(|folder| folder.inside(self.ceiling.as_str()).is_some());
        folders
    }

    /// Like `all_parents`, but from the top of the repository. Outside a repository, returns only the start folder.
    pub fn repository_parents(&self) -> Vec<RelPath> {
        let mut folders = self.all_parents();
        folders.retain(|folder| folder.inside(self.project().as_str()).is_some());
        folders
    }

    pub fn project(&self) -> &RelPath {
        self.repository.as_ref().unwrap_or(&self.folder)
    }

    pub fn personal(&self, facts: &Facts, path: &str) -> Option<RelPath> {
        let path = facts.personal_path(self.env?, path)?;
        let real = real_path(path.parent()?).ok()?.join(path.file_name()?);
        RelPath::below(self.files.tree.root(), &real)
    }

    pub fn personal_paths(&self, facts: &Facts, paths: &[&str]) -> impl Iterator<Item = RelPath> {
        paths.iter().filter_map(|path| self.personal(facts, path))
    }

    pub fn text(&self, path: &RelPath) -> Option<String> {
        Text::lf_of(&self.files.get(path)?.bytes)
    }

    pub fn json(&self, path: &RelPath) -> Option<Value> {
        Json::parse(&self.text(path)?).ok().map(|json| json.value)
    }

    pub fn toml(&self, path: &RelPath) -> Option<Value> {
        toml::parse(&self.text(path)?).ok()
    }

    pub fn page(&self, path: &RelPath) -> Option<Page> {
        Some(Page::parse(&self.files.get(path)?.bytes))
    }

    /// The files directly in `folder` whose names have one of these endings.
    pub fn files_in(&self, folder: &RelPath, endings: &[&str]) -> Vec<RelPath> {
        let listing = self.files.list(folder).unwrap_or_default();
        listing
            .iter()
            .filter(|(name, _)| endings.iter().any(|ending| name.ends_with(ending)))
            .map(|(name, _)| folder.child(name))
            .filter(|path| self.files.is_file(path))
            .collect()
    }

    /// Returns the paths that a path or glob in a config names, relative to `folder`.
    pub fn matching(&self, folder: &RelPath, pattern: &str) -> Vec<RelPath> {
        let Some(wildcard) = pattern.find(['*', '?', '[']) else {
            return folder.join(pattern).into_iter().collect();
        };
        let (fixed, rest) =
            pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let Some(base) = folder.join(fixed) else {
            return Vec::new();
        };
        let glob = Patterns::parse(format!("/{rest}").as_bytes());
        let mut paths = if rest.contains('/') {
            let names = self.files.files_below(&base).unwrap_or_default();
            names.iter().map(|name| base.child(name)).collect()
        } else {
            self.files_in(&base, &[""])
        };
        paths.retain(|path| {
            path.inside(base.as_str())
                .is_some_and(|name| glob.verdict(name, false) == Some(true))
        });
        paths
    }

    /// The pages below `folder` whose names end in `ending`.
    pub fn pages(&self, folder: &RelPath, ending: &str) -> Vec<(RelPath, Page)> {
        let names = self.files.entries_below(folder).unwrap_or_default();
        let read = |path: RelPath| self.page(&path).map(|page| (path, page));
        let names = names.iter().filter(|name| name.ends_with(ending));
        names.filter_map(|name| read(folder.child(name))).collect()
    }
}

pub struct Loaded {
    pub path: RelPath,
    pub real: RelPath,
    pub bytes: Bytes,
    pub loaded_bytes: usize,
    pub imported_by: Option<RelPath>,
}

impl Loaded {
    /// Returns the first line that is cut short or dropped before it reaches the model.
    pub fn cut_line(&self) -> Option<usize> {
        let kept = &self.bytes[..self.loaded_bytes];
        (kept.len() < self.bytes.len()).then(|| memchr::memchr_iter(b'\n', kept).count() + 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    /// Another file is loaded instead, which the author of this one may not expect.
    Hidden,
    /// The host skips the file as part of its normal behaviour.
    Passed,
    TooLarge,
    /// An `@word` that the host replaces with an error.
    Mangled,
}

pub struct Skipped {
    pub path: RelPath,
    pub line: Option<usize>,
    pub why: Why,
    pub reason: String,
}

/// How a host follows `@path` imports.
pub struct Following<'a> {
    pub syntax: Syntax,
    pub hops: usize,
    /// Imports must stay in this folder.
    pub within: &'a RelPath,
    /// Whether a file is loaded again at each import.
    pub repeats: bool,
    /// The number of hops after which a symlink's imports are resolved relative to its target. `None` means never.
    pub through_links: Option<usize>,
}

impl<'a> Following<'a> {
    /// Returns the default rules: up to five hops, each file loaded once, and no special handling of symlinks.
    pub fn new(syntax: Syntax, within: &'a RelPath) -> Self {
        Self {
            syntax,
            hops: 5,
            within,
            repeats: false,
            through_links: None,
        }
    }
}

type Finder<'a> = dyn Fn(&str) -> Vec<Import> + 'a;

pub struct Context<'a> {
    pub start: Start<'a>,
    pub files: Vec<Loaded>,
    pub skipped: Vec<Skipped>,
    /// Imported files that exist but gave no text, for example because they cannot be read.
    pub unread: Vec<RelPath>,
    pub budget: Option<usize>,
}

impl<'a> Context<'a> {
    pub fn new(start: Start<'a>) -> Self {
        Self {
            start,
            files: Vec::new(),
            skipped: Vec::new(),
            unread: Vec::new(),
            budget: None,
        }
    }

    pub fn has(&self, path: &RelPath) -> bool {
        let real = self.start.files.resolve(path);
        real.is_ok_and(|real| self.files.iter().any(|file| file.real == real))
    }

    /// Loads a file if it exists and has any text. Returns whether it was loaded.
    pub fn add(&mut self, path: &RelPath) -> bool {
        let files = self.start.files;
        let Some(content) = files.get(path).filter(|_| self.files.len() < MAX_FILES) else {
            return false;
        };
        let (bytes, real) = (content.bytes, files.resolve(path).unwrap_or_default());
        let has_text = !bytes.trim_ascii().is_empty();
        if has_text {
            self.files.push(Loaded {
                path: path.clone(),
                real,
                loaded_bytes: bytes.len(),
                bytes,
                imported_by: None,
            });
        }
        has_text
    }

    pub fn add_once(&mut self, path: &RelPath) -> bool {
        self.start.files.is_file(path) && !self.has(path) && self.add(path)
    }

    /// Loads the first of `names` that exists in `folder`, even if it is empty. Returns whether any exists.
    pub fn add_first(&mut self, folder: &RelPath, names: &[&str]) -> bool {
        let mut names = names.iter();
        let Some(first) = names.find(|name| self.start.files.is_file(&folder.child(name))) else {
            return false;
        };
        self.add(&folder.child(first));
        for name in names {
            self.displace(&folder.child(name), first);
        }
        true
    }

    /// Loads the first of the user's own files that exists, even an empty one.
    pub fn add_first_personal(&mut self, facts: &Facts, paths: &[&str]) {
        let start = self.start.clone();
        let mut paths = start.personal_paths(facts, paths);
        if let Some(path) = paths.find(|path| start.files.is_file(path)) {
            self.add(&path);
        }
    }

    /// Loads the files that a config lists under `instructions`, relative to each of `folders`.
    pub fn add_configured(&mut self, config: &Value, folders: &[RelPath]) {
        for pattern in json::strings_in(&config["instructions"]) {
            for folder in folders {
                for path in self.start.matching(folder, pattern) {
                    self.add_once(&path);
                }
            }
        }
    }

    /// Removes from `skipped` each file that was loaded in another way after all.
    pub fn unskip_loaded(&mut self) {
        let Self { files, skipped, .. } = self;
        skipped.retain(|skipped| files.iter().all(|file| file.path != skipped.path));
    }

    /// Records that the file named `chosen` is loaded instead of this one.
    pub fn displace(&mut self, path: &RelPath, chosen: &str) {
        let why = match path.name() {
            BASELINE_FILE => Why::Hidden,
            _ => Why::Passed,
        };
        self.skip(path, why, || format!("{chosen} takes its place"));
    }

    /// Records that the host skips a file as part of its normal behaviour.
    pub fn pass_over(&mut self, path: &RelPath, reason: &str) {
        self.skip(path, Why::Passed, || reason.to_owned());
    }

    /// Records that a file is not loaded, if it exists.
    pub fn skip(&mut self, path: &RelPath, why: Why, reason: impl FnOnce() -> String) {
        if self.start.files.is_file(path) && !self.has(path) {
            self.skipped.push(Skipped {
                path: path.clone(),
                line: None,
                why,
                reason: reason(),
            });
        }
    }

    /// Loads the imports of the file that was loaded last.
    pub fn follow(&mut self, rules: &Following) {
        self.follow_with(rules, &|text| imports::find_in(text, rules.syntax));
    }

    /// Like `follow`, for a host with its own import syntax.
    pub fn follow_with(&mut self, rules: &Following, find: &Finder) {
        let first = self.files.len().saturating_sub(1);
        self.follow_from(rules, find, &mut Vec::new(), first);
    }

    fn follow_from(
        &mut self,
        rules: &Following,
        find: &Finder,
        trail: &mut Vec<RelPath>,
        first: usize,
    ) {
        let Some(last) = self.files.last().filter(|file| file.bytes.contains(&b'@')) else {
            return;
        };
        let importer = last.path.clone();
        let real = last.real.clone();
        let bytes = last.bytes.clone();
        let is_through_link = rules.through_links.is_some_and(|hops| trail.len() >= hops);
        let folder = if is_through_link { &real } else { &importer }.parent();
        let (_, text) = Text::decode_apart(&bytes).unwrap_or_default();
        trail.push(real);
        let lines = std::cell::LazyCell::new(|| LineIndex::of(&text));
        for import in find(&text) {
            let files = self.start.files;
            let target = self.locate(&folder, &import.path);
            let target = target
                .filter(|path| matches!(files.node(path), Some(Node::File | Node::Unreadable)));
            let real = target.as_ref().and_then(|path| files.resolve(path).ok());
            let is_repeat = |real: &RelPath| {
                trail.contains(real)
                    || !rules.repeats && self.files[first..].iter().any(|f| f.real == *real)
            };
            let (why, reason) = match (target, real) {
                (Some(_), Some(real)) if is_repeat(&real) => continue,
                (Some(_), Some(real)) if real.inside(rules.within.as_str()).is_none() => (
                    Why::Passed,
                    "it lies outside the folder that the host trusts from here",
                ),
                (Some(_), _) if trail.len() > rules.hops => {
                    (Why::Passed, "the chain of imports is too long")
                }
                (Some(target), _) => {
                    if self.add(&target)
                        && let Some(file) = self.files.last_mut()
                    {
                        file.imported_by = Some(importer.clone());
                        self.follow_from(rules, find, trail, first);
                    } else {
                        self.unread.push(target);
                    }
                    continue;
                }
                _ if rules.syntax == Syntax::Bare => (
                    Why::Mangled,
                    "it is not a file, so the host replaces it with an error",
                ),
                _ => continue,
            };
            let reason = format!("@{} is not loaded: {reason}", import.path);
            self.skipped.push(Skipped {
                path: importer.clone(),
                line: Some(lines.at(import.range.start)),
                why,
                reason,
            });
        }
        trail.pop();
    }

    pub(super) fn locate(&self, folder: &RelPath, import: &str) -> Option<RelPath> {
        let root = self.start.files.tree.root();
        match import.strip_prefix("~/") {
            Some(rest) => RelPath::below(root, &self.start.env?.home()?.join(rest)),
            None if import.starts_with('/') => RelPath::below(root, import.as_ref()),
            None => folder.join(import),
        }
    }

    /// Truncates the files from index `first` on, so that together they fit the budget.
    pub fn cut_to(&mut self, budget: usize, first: usize) {
        let mut left = budget;
        for file in self.files.iter_mut().skip(first) {
            file.loaded_bytes = file.bytes.len().min(left);
            left -= file.loaded_bytes;
        }
        self.budget = Some(budget);
    }
}
