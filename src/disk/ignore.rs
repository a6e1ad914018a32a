//! Git's ignore rules, read without running git.

use super::raw::read_regular;
use super::tree::Cache;
use crate::model::{Env, RelPath};
use gix_glob::{Pattern, pattern::Case, wildmatch};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// Patterns in `.gitignore` syntax.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn parse(lines: &[u8]) -> Self {
        Self(gix_ignore::parse(lines, false).map(|(pattern, ..)| pattern).collect())
    }

    fn read(file: &Path) -> Self {
        read_regular(file).map(|content| Self::parse(&content.bytes)).unwrap_or_default()
    }

    /// What the last matching pattern says of this path itself: `true` to leave it out.
    pub fn verdict(&self, path: &str, is_folder: bool) -> Option<bool> {
        let name_at = path.rfind('/').map(|slash| slash + 1);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        let matches =
            |p: &&Pattern| p.matches_repo_relative_path(path.into(), name_at, Some(is_folder), Case::Sensitive, mode);
        self.0.iter().rev().find(matches).map(|pattern| !pattern.is_negative())
    }

    /// Whether the path, or a folder above it, is left out.
    pub fn covers(&self, path: &RelPath, is_folder: bool) -> bool {
        let is_out = |step: &RelPath| self.verdict(step.as_str(), is_folder || step != path) == Some(true);
        !self.0.is_empty() && path.lineage().iter().skip(1).any(is_out)
    }
}

/// The rules in force in one folder: its own file, then those above it.
pub(super) struct Rules {
    patterns: Patterns,
    /// Where the file stands: a folder of the project, or a way from above down to the project's root.
    folder: RelPath,
    way_down: RelPath,
    outer: Option<Arc<Rules>>,
}

impl Rules {
    pub(super) fn leave_out(&self, path: &RelPath, is_folder: bool) -> bool {
        let own = match path.inside(self.folder.as_str()) {
            Some(rest) if self.way_down.is_root() => self.patterns.verdict(rest, is_folder),
            Some(rest) => self.patterns.verdict(self.way_down.child(rest).as_str(), is_folder),
            None => None,
        };
        own.unwrap_or_else(|| self.outer.as_ref().is_some_and(|outer| outer.leave_out(path, is_folder)))
    }
}

pub(super) struct Ignores {
    root: PathBuf,
    top: Option<PathBuf>,
    env: Env,
    outermost: OnceLock<Arc<Rules>>,
    /// `None` for a folder that is itself ignored.
    pub(super) folders: Cache<Option<Arc<Rules>>>,
}

impl Ignores {
    pub(super) fn new(root: &Path, top: Option<&Path>, env: &Env) -> Self {
        let (root, top) = (root.to_path_buf(), top.map(Path::to_path_buf));
        Self { root, top, env: env.clone(), outermost: OnceLock::new(), folders: Cache::default() }
    }

    pub(super) fn covers(&self, path: &RelPath, is_folder: bool) -> bool {
        !path.is_root() && self.rules_in(&path.parent()).is_none_or(|rules| rules.leave_out(path, is_folder))
    }

    fn rules_in(&self, folder: &RelPath) -> Option<Arc<Rules>> {
        self.folders.get_or(folder, || {
            let outer = if folder.is_root() { self.outermost() } else { self.rules_in(&folder.parent())? };
            (folder.is_root() || !outer.leave_out(folder, true)).then(|| self.extend(outer, folder))
        })
    }

    pub(super) fn extend(&self, outer: Arc<Rules>, folder: &RelPath) -> Arc<Rules> {
        let patterns = Patterns::read(&folder.child(".gitignore").under(&self.root));
        if patterns.0.is_empty() {
            return outer;
        }
        Arc::new(Rules { patterns, folder: folder.clone(), way_down: RelPath::ROOT, outer: Some(outer) })
    }

    /// The user's and the repository's own lists, and the files between the repository's top and the project.
    pub(super) fn outermost(&self) -> Arc<Rules> {
        let build = || {
            let layer = |outer, patterns, base: &Path| {
                let way_down = RelPath::below(base, &self.root).unwrap_or_default();
                Arc::new(Rules { patterns, folder: RelPath::ROOT, way_down, outer })
            };
            let Some(top) = &self.top else { return layer(None, Patterns::default(), &self.root) };
            let shared = super::git::common_folder(top);
            let personal = self.excludes_file(&shared).map(|file| Patterns::read(&file)).unwrap_or_default();
            let mut rules = layer(Some(layer(None, personal, top)), Patterns::read(&shared.join("info/exclude")), top);
            let above: Vec<&Path> = self.root.ancestors().skip(1).take_while(|path| path.starts_with(top)).collect();
            for folder in above.into_iter().rev() {
                rules = layer(Some(rules), Patterns::read(&folder.join(".gitignore")), folder);
            }
            rules
        };
        self.outermost.get_or_init(build).clone()
    }

    fn excludes_file(&self, git_folder: &Path) -> Option<PathBuf> {
        let xdg = self.env.folder("XDG_CONFIG_HOME", ".config").map(|folder| folder.join("git"));
        let home = self.env.home();
        let configs = [
            Some(git_folder.join("config")),
            home.as_ref().map(|home| home.join(".gitconfig")),
            xdg.as_ref().map(|folder| folder.join("config")),
        ];
        let named = configs.into_iter().flatten().find_map(|config| {
            let content = read_regular(&config).ok()?;
            String::from_utf8_lossy(&content.bytes).lines().rev().find_map(|line| {
                let (key, value) = line.split_once('=')?;
                key.trim().eq_ignore_ascii_case("excludesfile").then(|| value.trim().trim_matches('"').to_owned())
            })
        });
        match named {
            Some(file) => file.strip_prefix("~/").map_or(Some(PathBuf::from(&file)), |rest| Some(home?.join(rest))),
            None => Some(xdg?.join("ignore")),
        }
    }
}
