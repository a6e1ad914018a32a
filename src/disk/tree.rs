//! A cached, read-only view of the files below one root, which no path or link can lead out of.

use super::Git;
use super::ignore::Ignores;
use super::raw::{read_regular, scan};
use crate::model::{Code, Content, Env, Finding, RelPath};
use foldhash::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::{fmt, fs};

pub(super) const MAX_FILE_BYTES: u64 = 16 << 20;
/// `is_plain` recurses, so a longer path takes the slow way.
const MAX_PLAIN_BYTES: usize = 512;
const MAX_LINK_HOPS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    File,
    Folder,
    Link,
    /// A pipe, socket or device. Opening one could hang.
    Special,
}

impl From<fs::FileType> for Node {
    fn from(kind: fs::FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Special,
        }
    }
}

/// A folder's entries, sorted by name.
pub type Listing = Arc<Vec<(String, Node)>>;

/// Why a path cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Outside,
    LinkLoop,
    NotAFile,
    Blocked(RelPath),
    TooLarge,
    Unreadable(String),
}

impl Fault {
    pub fn refuse(&self, path: impl fmt::Display) -> Finding {
        let (code, fix) = match self {
            Self::TooLarge => (Code::LimitExceeded, "split the file, or add it to `exclude`"),
            Self::Unreadable(_) => (Code::FileRefused, "make it readable, or add it to `exclude`"),
            _ => (Code::FileRefused, "put a regular file there, or add the path to `exclude`"),
        };
        Finding::new(code, &path, format!("{path} {self}"), fix)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outside => write!(f, "is reached by a link that leaves the project or enters .git"),
            Self::LinkLoop => write!(f, "is a loop of links"),
            Self::NotAFile => write!(f, "is not a regular file"),
            Self::Blocked(file) => write!(f, "cannot exist, because {file} is not a folder"),
            Self::TooLarge => write!(f, "is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20),
            Self::Unreadable(cause) => write!(f, "cannot be read: {cause}"),
        }
    }
}

/// A map that threads fill as they go.
pub(super) struct Cache<V>(RwLock<HashMap<String, V>>);

/// Comparing empty strings is slow on some processors, and the root is the key that is asked for most.
fn key(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<V: Clone> Cache<V> {
    fn peek<T>(&self, path: &str, look: impl FnOnce(&V) -> T) -> Option<T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key(path)).map(look)
    }

    pub(super) fn get_or(&self, path: &RelPath, make: impl FnOnce() -> V) -> V {
        self.peek(path.as_str(), V::clone).unwrap_or_else(|| {
            let value = make();
            self.0
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(key(path.as_str()).to_owned())
                .or_insert(value)
                .clone()
        })
    }
}

pub struct Tree {
    root: PathBuf,
    pub(super) listings: Cache<Listing>,
    nodes: Cache<Option<Node>>,
    files: Cache<Result<Content, Fault>>,
    pub(super) ignores: Ignores,
    pub git: Git,
}

impl Tree {
    /// `root` is absolute and holds no links.
    pub fn new(root: &Path, env: &Env) -> Self {
        let git = Git::at(root);
        Self {
            root: root.to_path_buf(),
            listings: Cache::default(),
            nodes: Cache::default(),
            files: Cache::default(),
            ignores: Ignores::new(root, git.top(), env),
            git,
        }
    }

    /// The whole file system that holds `path`, to see what a host sees beyond the project.
    pub fn around(path: &Path, env: &Env) -> Self {
        Self::new(path.ancestors().last().unwrap_or(path), env)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root, from the top of its repository.
    pub fn prefix(&self) -> RelPath {
        self.git.top().and_then(|top| RelPath::below(top, &self.root)).unwrap_or_default()
    }

    /// What is at `path`, whose folder is already resolved. A final link is not followed.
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
                let path = RelPath::known(path);
                self.nodes.get_or(&path, || {
                    fs::symlink_metadata(path.under(&self.root)).ok().map(|found| found.file_type().into())
                })
            })
    }

    /// Follows every link in `path`. The result need not exist.
    pub fn resolve(&self, path: &RelPath) -> Result<RelPath, Fault> {
        if path.as_str().len() <= MAX_PLAIN_BYTES && self.is_plain(path.as_str()) {
            return Ok(path.clone());
        }
        let mut pending: Vec<String> = path.parts().rev().map(str::to_owned).collect();
        let (mut found, mut hops, mut exists) = (RelPath::ROOT, 0, true);
        while let Some(name) = pending.pop() {
            let next = found.join(&name).ok_or(Fault::Outside)?;
            match if exists || name == ".." { self.node(&next) } else { None } {
                Some(Node::Link) if hops == MAX_LINK_HOPS => return Err(Fault::LinkLoop),
                Some(Node::Link) => {
                    hops += 1;
                    let (start, target) = self.link_target(&next)?;
                    pending.extend(target.split('/').rev().map(str::to_owned));
                    found = start;
                }
                Some(Node::File | Node::Special) if pending.iter().any(|name| !name.is_empty()) => {
                    return Err(Fault::Blocked(next));
                }
                node => (found, exists) = (next, node.is_some()),
            }
        }
        Ok(found)
    }

    /// Whether no link and no file is on the way. Only resolved folders are ever listed.
    fn is_plain(&self, path: &str) -> bool {
        let (folder, name) = RelPath::split(path);
        match self.listings.peek(folder, |entries| entry(entries, name)) {
            Some(node) => node != Some(Node::Link),
            None => {
                (folder.is_empty() || self.is_plain(folder))
                    && self
                        .node_at(folder)
                        .is_none_or(|outer| outer == Node::Folder && self.node_at(path) != Some(Node::Link))
            }
        }
    }

    fn link_target(&self, link: &RelPath) -> Result<(RelPath, String), Fault> {
        let path = link.under(&self.root);
        let target = fs::read_link(&path).map_err(|cause| Fault::Unreadable(cause.to_string()))?;
        let spelled = target.to_str().ok_or(Fault::Outside)?.replace(std::path::MAIN_SEPARATOR, "/");
        let climbs = spelled.split('/').filter(|part| *part == "..").count();
        if target.is_relative() && climbs < link.parts().count() {
            return Ok((link.parent(), spelled));
        }
        // It may leave the root and come back.
        let real = super::real_path(&link.parent().under(&self.root).join(target)).map_err(|_| Fault::Outside)?;
        Ok((RelPath::ROOT, RelPath::below(&self.root, &real).ok_or(Fault::Outside)?.as_str().to_owned()))
    }

    /// Reads a resolved path.
    pub fn read(&self, path: &RelPath) -> Result<Option<Content>, Fault> {
        match self.node(path) {
            None => Ok(None),
            Some(Node::File) => self.files.get_or(path, || read_regular(&path.under(&self.root))).map(Some),
            Some(_) => Err(Fault::NotAFile),
        }
    }

    /// Lists a resolved folder. One that is missing or unreadable is empty.
    pub fn list(&self, folder: &RelPath) -> Listing {
        if let Some(listing) = self.listings.peek(folder.as_str(), Listing::clone) {
            return listing;
        }
        if self.node(folder) != Some(Node::Folder) {
            return Listing::default();
        }
        let mut entries = Vec::new();
        match scan(&folder.under(&self.root), |name, node| entries.push((name.to_owned(), node))) {
            Ok(()) => self.listings.get_or(folder, || sorted(entries)),
            Err(_) => Listing::default(),
        }
    }

    /// Every file and link below a resolved folder, in order. Linked folders are not entered.
    pub fn files_below(&self, folder: &RelPath) -> Vec<RelPath> {
        let listing = self.list(folder);
        if listing.iter().all(|(_, node)| *node != Node::Folder) {
            return listing.iter().filter_map(|(name, _)| folder.join(name)).collect();
        }
        let walk = walkdir::WalkDir::new(folder.under(&self.root)).min_depth(1).sort_by_file_name().into_iter();
        let files = walk.filter_entry(|entry| entry.file_name() != ".git").flatten();
        files.filter(|entry| !entry.file_type().is_dir()).filter_map(|e| RelPath::below(&self.root, e.path())).collect()
    }

    pub fn is_ignored(&self, path: &RelPath) -> bool {
        self.ignores.covers(path, self.node(path) == Some(Node::Folder))
    }

    /// Whether a resolved file is kept out of version control, so that its text must stay out too.
    pub fn is_private(&self, path: &RelPath) -> bool {
        (path.is_personal() || self.is_ignored(path)) && !self.git.tracks(path)
    }

    pub fn modified(&self, path: &RelPath) -> Option<std::time::SystemTime> {
        super::state::modified(&path.under(&self.root))
    }

    /// Whether a resolved file is in a submodule or a nested repository.
    pub fn is_in_another_repository(&self, path: &RelPath) -> bool {
        path.parent().lineage().iter().skip(1).any(|folder| self.list(folder).iter().any(|(name, _)| name == ".git"))
    }

    /// The first file that is no longer what was read.
    pub(super) fn changed_since_reading(&self) -> Option<RelPath> {
        let files = self.files.0.read().unwrap_or_else(PoisonError::into_inner);
        let files: Vec<_> = files.iter().collect();
        let changed = |(path, read): &(&String, &Result<Content, Fault>)| {
            (read.is_ok() && read_regular(&self.root.join(path)) != **read).then(|| RelPath::known(path))
        };
        super::map_in_parallel(&files, changed).into_iter().flatten().min()
    }
}

fn entry(entries: &Listing, name: &str) -> Option<Node> {
    // Byte by byte, since most names differ in the first and a call to `memcmp` costs more than that.
    entries.binary_search_by(|(entry, _)| entry.bytes().cmp(name.bytes())).ok().map(|at| entries[at].1)
}

pub(super) fn sorted(mut entries: Vec<(String, Node)>) -> Listing {
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Arc::new(entries)
}
