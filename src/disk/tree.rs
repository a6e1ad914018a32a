//! A cached, read-only view of the files below one root. No path or link can lead outside that root.

mod visibility;

use super::cache::Cache;
use super::dotfiles::Dotfiles;
use super::git::Index;
use super::ignore::Ignores;
use super::raw::{self, read_regular, scan};
use super::{Git, Home, Node, ReadError};
use crate::model::Error;
use crate::model::{Content, Env, Finding, RelPath};
use crate::text::front_matter::Page;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock};

/// `is_plain` is recursive, so paths longer than this skip it and are resolved by the slower loop.
const MAX_PLAIN_BYTES: usize = 512;
const MAX_LINK_HOPS: usize = 40;

/// A folder's entries, sorted by name.
pub type Listing = Arc<Vec<(String, Node)>>;

/// What lies on the way from the root to a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// Every component is a plain folder.
    Open,
    /// Plain folders lead to a component that does not exist.
    Missing,
    /// A component is a link, or is not a folder.
    Indirect,
}

pub struct Tree {
    root: PathBuf,
    pub(super) listings: Cache<Listing>,
    nodes: Cache<Option<Node>>,
    ways: Cache<Way>,
    files: Cache<Result<Content, ReadError>>,
    /// The parsed form of the Markdown files that several hosts read, such as skills.
    pub(super) pages: Cache<Arc<Page>>,
    /// The cached ignore rules, and whether they were based on a guess rather than on git's answer.
    ignores: RwLock<Option<(bool, Arc<Ignores>)>>,
    pub git: Git,
    /// Set for the tree of personal files. Git's history is not used for them, even if they are inside a repository.
    pub home: Option<Home>,
    dotfiles: Option<Dotfiles>,
    /// The planned content of each `.gitignore` that this run changes, by folder.
    planned_gitignores: Mutex<HashMap<RelPath, Vec<u8>>>,
    /// The lines that this run adds to `info/exclude`.
    planned_excludes: Mutex<String>,
    /// Set when the tree shows git's index instead of the disk.
    pub(super) index: Option<Index>,
}

impl Tree {
    /// `root` is absolute and holds no links.
    pub fn new(root: &Path, env: &Env) -> Self {
        Self {
            root: root.to_path_buf(),
            listings: Cache::default(),
            nodes: Cache::default(),
            ways: Cache::default(),
            files: Cache::default(),
            pages: Cache::default(),
            ignores: Default::default(),
            git: Git::at(root, env),
            home: None,
            dotfiles: None,
            planned_gitignores: Mutex::default(),
            planned_excludes: Mutex::default(),
            index: None,
        }
    }

    /// The files as the next commit will have them. Nothing may be written through this view.
    pub fn staged(root: &Path, env: &Env) -> Result<Self, Error> {
        let mut tree = Self::new(root, env);
        let index = tree.git.index(env)?;
        for (folder, entries) in &index.folders {
            tree.listings.get_or(folder, || {
                Arc::new(
                    entries
                        .iter()
                        .map(|(name, node)| (name.clone(), *node))
                        .collect(),
                )
            });
        }
        for (path, object) in index
            .objects
            .iter()
            .filter(|(path, _)| path.name() == ".gitignore")
        {
            tree.assume_gitignore(
                &path.parent(),
                &tree.git.read_staged(path, object).unwrap_or_default(),
            );
        }
        tree.index = Some(index);
        Ok(tree)
    }

    pub fn is_staged(&self) -> bool {
        self.index.is_some()
    }

    fn read_file(&self, path: &RelPath) -> Result<Content, ReadError> {
        let Some(index) = self
            .index
            .as_ref()
            .filter(|index| index.folders.contains_key(&path.parent()))
        else {
            return read_regular(&path.under(&self.root));
        };
        let bytes = match index.objects.get(path) {
            Some(object) => self.git.read_staged(path, object)?,
            None => read_regular(&path.under(&self.root))?.bytes,
        };
        Ok(Content {
            bytes,
            executable: cfg!(unix) && index.executables.contains(path),
        })
    }

    /// Returns a tree of the whole file system that holds `path`, for seeing what a host reads outside the project.
    pub fn around(path: &Path, env: &Env) -> Self {
        Self::new(path.ancestors().last().unwrap_or(path), env)
    }

    pub fn of_home(home: &Home, env: &Env) -> Self {
        Self {
            git: Git::absent(env),
            home: Some(home.clone()),
            dotfiles: Some(Dotfiles::new(env)),
            ..Self::new(home.top(), env)
        }
    }

    /// Maps `path` to its real path, without following links. Only a home-relative path changes.
    pub fn place(&self, path: &RelPath) -> RelPath {
        self.home
            .as_ref()
            .and_then(|home| home.place(path))
            .unwrap_or_else(|| path.clone())
    }

    /// Formats a path so that an agent can find the file, whichever folder the agent works in.
    pub fn show(&self, path: &RelPath) -> String {
        self.home
            .as_ref()
            .map_or_else(|| path.to_string(), |home| home.show(path))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the root's path, relative to the top of its repository.
    pub fn prefix(&self) -> RelPath {
        self.git
            .top()
            .and_then(|top| RelPath::below(top, &self.root))
            .unwrap_or_default()
    }

    /// Returns the kind of node at `path`, whose folder is already resolved. If the last component is a link, it is not
    /// followed.
    pub fn node(&self, path: &RelPath) -> Option<Node> {
        self.node_at(path.as_str())
    }

    fn node_at(&self, path: &str) -> Option<Node> {
        if path.is_empty() {
            return Some(Node::Folder);
        }
        let (folder, name) = RelPath::split(path);
        self.listings
            .peek(folder, |entries| entry(entries, name))
            .or_else(|| self.nodes.peek(path, |node| *node))
            .unwrap_or_else(|| {
                self.node_at(folder)?;
                let path = RelPath::from_trusted(path);
                self.nodes
                    .get_or(&path, || raw::node_at(&path.under(&self.root)))
            })
    }

    /// Follows every link in `path`. The result need not exist.
    pub fn resolve(&self, path: &RelPath) -> Result<RelPath, ReadError> {
        let placed = self.home.as_ref().and_then(|home| home.place(path));
        let path = placed.as_ref().unwrap_or(path);
        if path.as_str().len() <= MAX_PLAIN_BYTES && self.is_plain(path.as_str()) {
            return Ok(path.clone());
        }
        let mut pending: Vec<String> = path.parts().rev().map(str::to_owned).collect();
        let (mut found, mut hops, mut exists) = (RelPath::ROOT, 0, true);
        while let Some(name) = pending.pop() {
            let next = found.join(&name).ok_or(ReadError::Outside)?;
            match if exists || name == ".." {
                self.node(&next)
            } else {
                None
            } {
                Some(Node::Link) if hops == MAX_LINK_HOPS => return Err(ReadError::LinkLoop),
                Some(Node::Link) => {
                    hops += 1;
                    let (start, target) = self.link_target(&next)?;
                    pending.extend(target.split('/').rev().map(str::to_owned));
                    found = start;
                }
                Some(Node::File | Node::Special) if pending.iter().any(|name| !name.is_empty()) => {
                    return Err(ReadError::Blocked(next));
                }
                node => (found, exists) = (next, node.is_some()),
            }
        }
        Ok(found)
    }

    /// Whether `path` is already resolved: no component is a link, and no file takes the place of a folder. A cached
    /// listing of the parent is enough to tell, since only resolved folders are ever listed.
    fn is_plain(&self, path: &str) -> bool {
        let (folder, name) = RelPath::split(path);
        match self.listings.peek(folder, |entries| entry(entries, name)) {
            Some(node) => node != Some(Node::Link),
            None => match self.way_to(folder) {
                Way::Open => self.node_at(path) != Some(Node::Link),
                way => way == Way::Missing,
            },
        }
    }

    fn way_to(&self, folder: &str) -> Way {
        self.ways.peek(folder, |way| *way).unwrap_or_else(|| {
            let is_plain = folder.is_empty() || self.is_plain(folder);
            let way = match is_plain.then(|| self.node_at(folder)) {
                Some(Some(Node::Folder)) => Way::Open,
                Some(None) => Way::Missing,
                _ => Way::Indirect,
            };
            self.ways.get_or(&RelPath::from_trusted(folder), || way)
        })
    }

    fn link_target(&self, link: &RelPath) -> Result<(RelPath, String), ReadError> {
        let path = link.under(&self.root);
        let target = match self
            .index
            .as_ref()
            .and_then(|index| index.objects.get(link))
        {
            Some(object) => String::from_utf8_lossy(&self.git.read_staged(link, object)?)
                .into_owned()
                .into(),
            None => fs::read_link(&path)?,
        };
        let spelled = target
            .to_str()
            .ok_or(ReadError::Outside)?
            .replace(std::path::MAIN_SEPARATOR, "/");
        let climbs = spelled.split('/').filter(|part| *part == "..").count();
        if target.is_relative() && climbs < link.parts().count() {
            return Ok((link.parent(), spelled));
        }
        // The target may leave the root and come back into it.
        let real = super::real_path(&link.parent().under(&self.root).join(target))
            .map_err(|_| ReadError::Outside)?;
        Ok((
            RelPath::ROOT,
            RelPath::below(&self.root, &real)
                .ok_or(ReadError::Outside)?
                .as_str()
                .to_owned(),
        ))
    }

    /// Reads a resolved path.
    pub fn read(&self, path: &RelPath) -> Result<Option<Content>, ReadError> {
        match self.node(path) {
            None => self.confirm_absence(path).map(|()| None),
            Some(Node::File | Node::Unreadable) => {
                self.files.get_or(path, || self.read_file(path)).map(Some)
            }
            Some(_) => Err(ReadError::NotAFile),
        }
    }

    fn confirm_absence(&self, path: &RelPath) -> Result<(), ReadError> {
        let submodules = &self.git.checkout().absent_submodules;
        let holder = submodules
            .iter()
            .find(|submodule| path.inside(submodule.as_str()).is_some());
        holder.map_or(Ok(()), |submodule| {
            Err(ReadError::NotCheckedOut(submodule.clone()))
        })
    }

    pub fn stamp(&self, path: &RelPath) -> Option<super::Stamp> {
        raw::stamp_of(&self.resolve(path).ok()?.under(&self.root))
    }

    /// Lists a resolved folder. A missing folder counts as empty.
    pub fn list(&self, folder: &RelPath) -> Result<Listing, ReadError> {
        if let Some(listing) = self.listings.peek(folder.as_str(), Listing::clone) {
            return Ok(listing);
        }
        if !matches!(self.node(folder), Some(Node::Folder | Node::Unreadable)) {
            return Ok(Listing::default());
        }
        let mut entries = Vec::new();
        scan(&folder.under(&self.root), |name, node| {
            entries.push((name.to_owned(), node))
        })?;
        Ok(self.listings.get_or(folder, || sorted(entries)))
    }

    /// Every file and link below a resolved folder. Linked folders are not entered.
    pub fn files_below(&self, folder: &RelPath) -> Result<Vec<RelPath>, Finding> {
        let (mut files, mut folders) = (Vec::new(), vec![folder.clone()]);
        while let Some(folder) = folders.pop() {
            for (name, node) in self
                .list(&folder)
                .map_err(|error| error.finding(&folder))?
                .iter()
            {
                if *node == Node::Folder {
                    &mut folders
                } else {
                    &mut files
                }
                .extend(folder.join(name));
            }
        }
        Ok(files)
    }

    /// Returns the first file that has changed on disk since it was read. The files in `apart_from` are skipped, since
    /// the caller reads those again itself.
    pub(super) fn changed_since_reading(&self, apart_from: &HashSet<&str>) -> Option<RelPath> {
        let mut files = self.files.entries();
        files.retain(|(path, _)| !apart_from.contains(path.as_str()));
        let changed = |(path, read): &(String, Result<Content, ReadError>)| {
            (read.is_ok() && read_regular(&self.root.join(path)) != *read)
                .then(|| RelPath::from_trusted(path))
        };
        super::map_in_parallel(&files, changed)
            .into_iter()
            .flatten()
            .min()
    }
}

fn entry(entries: &Listing, name: &str) -> Option<Node> {
    // Names are compared byte by byte. Most differ in the first byte, so a call to `memcmp` would cost more.
    entries
        .binary_search_by(|(entry, _)| entry.bytes().cmp(name.bytes()))
        .ok()
        .map(|at| entries[at].1)
}

pub(super) fn sorted(mut entries: Vec<(String, Node)>) -> Listing {
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Arc::new(entries)
}
