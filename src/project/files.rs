//! The project's files at one point: as planned, on disk, staged or committed.

use crate::disk::{Draft, ReadError};
use crate::document::blocks::Markdown;
use crate::model::Audience;
use crate::model::{Bytes, Content, Finding, RelPath};
use crate::text::conflict::{self, Conflict};
use crate::text::{normalized_text, within};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revision<'a> {
    /// The disk, with the writes that are planned so far.
    Draft,
    Disk,
    Index,
    Commit(&'a str),
}

/// A view of the files at one revision. Links are resolved as they are in the draft, whatever the revision.
#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub draft: &'a Draft<'a>,
    pub revision: Revision<'a>,
    /// Whether a file under a git filter is read from the disk and counts as shared. That shows what a copy would hold
    /// if it had been made without regard to the filter.
    pub ignores_filters: bool,
}

impl Files<'_> {
    /// Returns git's name for the revision, or `None` for the working tree.
    fn in_git(&self) -> Option<&str> {
        match self.revision {
            Revision::Draft | Revision::Disk => None,
            Revision::Index => Some(""),
            Revision::Commit(id) => Some(id),
        }
    }

    fn in_working_tree(&self, path: &RelPath) -> Result<Option<Content>, ReadError> {
        if self.revision == Revision::Disk {
            self.draft.tree.read(&self.draft.resolve(path)?)
        } else {
            self.draft.read(path)
        }
    }

    pub fn read(&self, path: &RelPath) -> Result<Option<Bytes>, ReadError> {
        let is_filtered = || self.draft.tree.git.filter_of(path).is_some();
        match self
            .in_git()
            .filter(|_| !(self.ignores_filters && is_filtered()))
        {
            Some(revision) => Ok(self
                .draft
                .tree
                .git
                .read_at(revision, &self.draft.resolve(path)?)),
            None => Ok(self.in_working_tree(path)?.map(|content| content.bytes)),
        }
    }

    pub fn is_executable(&self, path: &RelPath) -> Result<Option<bool>, ReadError> {
        match self.in_git() {
            Some(revision) => Ok(self
                .draft
                .tree
                .git
                .is_executable_at(revision, &self.draft.resolve(path)?)),
            None => Ok(self
                .in_working_tree(path)?
                .map(|content| content.executable)),
        }
    }

    /// Like `files_below`, and enters the links to other folders, as `Draft::entries_below` does.
    pub fn entries_below(&self, folder: &RelPath) -> Result<Vec<RelPath>, Finding> {
        let mut files = Vec::new();
        for path in self.files_below(folder)? {
            match self.draft.is_a_linked_folder(&path) {
                true => files.extend(self.files_below(&path)?),
                false => files.push(path),
            }
        }
        Ok(files)
    }

    /// Lists every file below a folder, in order. An incomplete listing is an error, since it would pass for the whole.
    pub fn files_below(&self, folder: &RelPath) -> Result<Vec<RelPath>, Finding> {
        let (tree, Ok(real)) = (self.draft.tree, self.draft.resolve(folder)) else {
            return Ok(Vec::new());
        };
        if let Some(revision) = self.in_git() {
            let files = tree.git.files_at(revision, &real);
            return Ok(files
                .iter()
                .filter_map(|path| Some(folder.child(path.inside(real.as_str())?)))
                .collect());
        }
        let overlaps = |submodule: &&RelPath| {
            submodule
                .inside(real.as_str())
                .or(real.inside(submodule.as_str()))
                .is_some()
        };
        match tree.git.checkout().absent_submodules.iter().find(overlaps) {
            Some(submodule) => Err(ReadError::NotCheckedOut(submodule.clone()).finding(folder)),
            None => Ok(self
                .draft
                .files_below(folder)?
                .iter()
                .map(|name| folder.child(name))
                .collect()),
        }
    }

    /// Returns the narrower audience that forbids copying the text of `real` into `holder`, or
    /// `None` if that is allowed.
    pub fn privacy(&self, real: &RelPath, holder: &RelPath) -> Option<Audience> {
        let tree = self.draft.tree;
        if self.in_git().is_none() && tree.is_private(real) {
            return Some(Audience::Checkout);
        }
        let filter = tree.git.filter_of(real).filter(|_| !self.ignores_filters)?;
        // A commit from before the filter was set has the file in the clear.
        let is_stored_in_the_clear = self.in_git().is_some()
            && self.read(real).ok().flatten() == self.draft.get(real).map(|file| file.bytes);
        let is_shared =
            is_stored_in_the_clear || tree.git.filter_of(holder).as_ref() == Some(&filter);
        (!is_shared).then_some(Audience::Filtered(filter))
    }

    /// Whether a sparse checkout is why the file is missing.
    pub fn is_left_out(&self, real: &RelPath) -> bool {
        self.in_git().is_none() && self.draft.tree.git.checkout().left_out.contains(real)
    }

    /// Returns the offsets at which git's conflicts start. Markers in a code block count as an example, unless git says
    /// that the file is unmerged.
    pub fn conflict_starts(&self, real: &RelPath, document: &Markdown) -> Vec<usize> {
        let git = &self.draft.tree.git;
        let size = std::cell::LazyCell::new(|| git.marker_size(real));
        let is_unmerged = std::cell::LazyCell::new(|| git.is_unmerged(real));
        let is_real = |Conflict { range, size: found }: &Conflict| {
            let code = &document.outline().code_blocks;
            (!within(code, range.start) || !within(code, range.end - 2) || *is_unmerged)
                && *found == *size
        };
        conflict::find(&document.text)
            .into_iter()
            .filter(is_real)
            .map(|conflict| conflict.range.start)
            .collect()
    }

    /// Returns the line on which the first conflict in a file's bytes starts.
    pub fn conflict_line(&self, real: &RelPath, bytes: &[u8]) -> Option<usize> {
        memchr::memmem::find(bytes, b"<<<")?;
        let document = Markdown::plain(normalized_text(bytes).into_owned());
        Some(document.line_at(*self.conflict_starts(real, &document).first()?))
    }
}
