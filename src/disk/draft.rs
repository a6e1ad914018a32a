//! The tree as it will be after the run: the planned writes laid over the files on disk. Planning reads and writes
//! files only through this draft.

use super::names::Spellings;
use super::{Listing, Node, ReadError, Tree};
use crate::model::{Change, Code, Content, Finding, Privacy, RelPath};
use crate::text::front_matter::Page;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

/// The order in which files are written. Text is written to its new place before it is removed from the old one, so a
/// crash cannot lose it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Order {
    Source,
    Derived,
    Removal,
    Record,
}

struct Write {
    after: Option<Content>,
    why: String,
    order: Order,
    privacy: Privacy,
}

pub struct Draft<'a> {
    pub tree: &'a Tree,
    writes: BTreeMap<RelPath, Write>,
    spellings: Spellings,
}

impl<'a> Draft<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            writes: BTreeMap::new(),
            spellings: Spellings::default(),
        }
    }

    /// Whether nothing is planned yet.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// The files that are to be written.
    pub fn planned(&self) -> impl Iterator<Item = &RelPath> {
        let written = self
            .writes
            .iter()
            .filter(|(_, write)| write.after.is_some());
        written.map(|(path, _)| path)
    }

    /// The real paths whose content will differ from the disk.
    pub fn changed(&self) -> impl Iterator<Item = &RelPath> {
        self.writes
            .iter()
            .filter(|(path, write)| self.tree.read(path).as_ref() != Ok(&write.after))
            .map(|(path, _)| path)
    }

    pub fn resolve(&self, path: &RelPath) -> Result<RelPath, ReadError> {
        match self.tree.resolve(path) {
            // A folder can take the name of a file that is to be removed.
            Err(ReadError::Blocked(file)) if self.is_removed(&file) => {
                let way = path.ancestors();
                let above = way
                    .iter()
                    .find(|above| self.tree.resolve(above).as_ref() == Ok(&file));
                let rest = above.and_then(|above| path.inside(above.as_str()));
                rest.map(|rest| file.child(rest))
                    .ok_or(ReadError::Blocked(file))
            }
            resolved => resolved,
        }
    }

    /// Whether every file in a folder is to be removed, so that a file can take its name.
    fn is_emptied(&self, real: &RelPath) -> bool {
        self.tree
            .files_below(real)
            .is_ok_and(|files| !files.is_empty() && files.iter().all(|file| self.is_removed(file)))
            && self.written_below(real).next().is_none()
    }

    /// Returns the kind of node at `path`, following any links.
    pub fn node(&self, path: &RelPath) -> Option<Node> {
        let real = self.resolve(path).ok()?;
        match self.writes.get(&real) {
            Some(Write { after: Some(_), .. }) => Some(Node::File),
            Some(_) => self.written_below(&real).next().map(|_| Node::Folder),
            None => self
                .tree
                .node(&real)
                .or_else(|| self.written_below(&real).next().map(|_| Node::Folder)),
        }
    }

    pub fn is_file(&self, path: &RelPath) -> bool {
        self.node(path) == Some(Node::File)
    }

    pub fn is_link(&self, path: &RelPath) -> bool {
        let path = self.tree.place(path);
        self.resolve(&path.parent())
            .is_ok_and(|folder| self.tree.node(&folder.child(path.name())) == Some(Node::Link))
    }

    pub fn read(&self, path: &RelPath) -> Result<Option<Content>, ReadError> {
        let real = self.resolve(path)?;
        if let Some(write) = self.writes.get(&real) {
            return Ok(write.after.clone());
        }
        match self.tree.read(&real) {
            Err(ReadError::NotAFile) if self.is_emptied(&real) => Ok(None),
            read => read,
        }
    }

    /// Reads a file as a host would, so an unreadable file counts as missing. Never base a write on this result.
    pub fn get(&self, path: &RelPath) -> Option<Content> {
        self.read(path).ok().flatten()
    }

    /// Like `get`, and parses the file's front matter. A file on disk is parsed only once.
    pub fn page(&self, path: &RelPath) -> Option<Arc<Page>> {
        let real = self.resolve(path).ok()?;
        let parsed = |content: &Content| Arc::new(Page::parse(&content.bytes));
        if let Some(write) = self.writes.get(&real) {
            return write.after.as_ref().map(parsed);
        }
        let content = self.tree.read(&real).ok()??;
        Some(self.tree.pages.get_or(&real, || parsed(&content)))
    }

    fn written_below(&self, folder: &RelPath) -> impl Iterator<Item = &str> {
        let prefix = if folder.is_root() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let after = self
            .writes
            .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
        after
            .map_while(move |(path, write)| Some((path.as_str().strip_prefix(&prefix)?, write)))
            .filter_map(|(rest, write)| write.after.as_ref().map(|_| rest))
    }

    pub fn is_removed(&self, path: &RelPath) -> bool {
        self.writes
            .get(path)
            .is_some_and(|write| write.after.is_none())
    }

    /// Lists a folder's entries. The list is empty if the folder is missing, or if its path does not lead to a folder
    /// in the project.
    pub fn list(&self, folder: &RelPath) -> Result<Listing, Finding> {
        let Ok(real) = self.resolve(folder) else {
            return Ok(Listing::default());
        };
        let listing = self
            .tree
            .list(&real)
            .map_err(|error| error.finding(folder))?;
        if self.writes.is_empty() {
            return Ok(listing);
        }
        let kept = listing
            .iter()
            .filter(|(name, _)| !self.is_removed(&real.child(name)));
        let mut entries: BTreeMap<&str, Node> =
            kept.map(|(name, node)| (name.as_str(), *node)).collect();
        for rest in self.written_below(&real) {
            let (name, node) = rest
                .split_once('/')
                .map_or((rest, Node::File), |(name, _)| (name, Node::Folder));
            entries.entry(name).or_insert(node);
        }
        Ok(Listing::new(
            entries
                .into_iter()
                .map(|(name, node)| (name.to_owned(), node))
                .collect(),
        ))
    }

    /// The files and links below `folder`, relative to it and in order.
    pub fn files_below(&self, folder: &RelPath) -> Result<Vec<String>, Finding> {
        let Ok(real) = self.resolve(folder) else {
            return Ok(Vec::new());
        };
        let on_disk = self.tree.files_below(&real)?;
        let kept = on_disk
            .iter()
            .filter(|path| !self.is_removed(path) && !path.is_staged())
            .filter_map(|path| path.inside(real.as_str()));
        let mut files: Vec<String> = kept
            .chain(self.written_below(&real))
            .map(str::to_owned)
            .collect();
        files.sort_unstable();
        files.dedup();
        Ok(files)
    }

    /// Like `files_below`, but a link to another folder of the project gives that folder's files, as it does for a host.
    /// Links inside a linked folder are not entered.
    pub fn entries_below(&self, folder: &RelPath) -> Result<Vec<String>, Finding> {
        let mut files = Vec::new();
        for name in self.files_below(folder)? {
            let path = folder.child(&name);
            match self.is_a_linked_folder(&path) {
                true => files.extend(
                    self.files_below(&path)?
                        .iter()
                        .map(|inner| format!("{name}/{inner}")),
                ),
                false => files.push(name),
            }
        }
        Ok(files)
    }

    /// Whether a name in a list of files leads to a folder. A link to one of its own parents does not count.
    pub fn is_a_linked_folder(&self, path: &RelPath) -> bool {
        let is_a_parent = |real: RelPath| path.inside(real.as_str()).is_some();
        self.node(path) == Some(Node::Folder) && !self.resolve(path).is_ok_and(is_a_parent)
    }

    /// Returns a warning if no file may be created at `path`. `put` fails the whole plan in that case, so a caller that
    /// can do without the file should call this first.
    pub fn objection_to(&mut self, path: &RelPath) -> Option<Finding> {
        let real = self.resolve(path).ok()?;
        let mut spellings = std::mem::take(&mut self.spellings);
        let objection = spellings.objection(self, &real);
        self.spellings = spellings;
        objection
    }

    /// Plans a file's content or its removal, following any links. Returns whether that changed the draft.
    pub fn put(
        &mut self,
        path: &RelPath,
        after: Option<Content>,
        order: Order,
        why: impl Into<String>,
    ) -> Result<bool, Finding> {
        let real = self.resolve(path).map_err(|error| error.finding(path))?;
        if self.read(&real).map_err(|error| error.finding(path))? == after {
            return Ok(false);
        }
        if let Some(objection) = after.as_ref().and_then(|_| self.objection_to(&real)) {
            return Err(Finding {
                code: Code::FileRefused,
                ..objection
            });
        }
        let order = if after.is_none() {
            order.max(Order::Removal)
        } else {
            order
        };
        match self.writes.get_mut(&real) {
            Some(write) if write.after.is_some() && after.is_some() => {
                // If an output has become the source, the reason shown for its change must no longer describe an
                // output.
                if order < write.order {
                    write.why = why.into();
                }
                (write.after, write.order) = (after, write.order.min(order));
            }
            _ => {
                _ = self.writes.insert(
                    real,
                    Write {
                        after,
                        why: why.into(),
                        order,
                        privacy: Privacy::Open,
                    },
                )
            }
        }
        Ok(true)
    }

    #[cfg(test)]
    pub fn write(
        &mut self,
        path: &RelPath,
        text: impl AsRef<[u8]>,
        order: Order,
        why: &str,
    ) -> Result<bool, Finding> {
        self.put(path, Some(Content::plain(text)), order, why)
    }

    /// Replaces the reason that the summary gives for a planned write.
    pub fn explain_write(&mut self, real: &RelPath, why: String) {
        if let Some(write) = self.writes.get_mut(real) {
            write.why = why;
        }
    }

    pub fn set_privacy(&mut self, path: &RelPath, privacy: Privacy) {
        if let Some(write) = self
            .resolve(path)
            .ok()
            .and_then(|real| self.writes.get_mut(&real))
        {
            write.privacy = privacy;
        }
    }

    /// Returns one change for each resolved path whose content differs from the disk, in the order of writing.
    pub fn into_changes(self) -> Vec<Change> {
        let mut writes: Vec<_> = self.writes.into_iter().collect();
        writes.sort_by_key(|(_, write)| write.order);
        let changes = writes.into_iter().map(
            |(
                path,
                Write {
                    after,
                    why,
                    privacy,
                    ..
                },
            )| Change {
                before: self.tree.read(&path).ok().flatten(),
                path,
                after,
                why,
                privacy,
            },
        );
        changes
            .filter(|change| change.before != change.after)
            .collect()
    }
}
