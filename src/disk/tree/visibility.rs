//! Which of a tree's files git would show, and to whom.

use super::Tree;
use crate::disk::Node;
use crate::disk::git::is_repository;
use crate::disk::ignore::Ignores;
use crate::model::{Audience, RelPath};
use std::sync::{Arc, PoisonError};

impl Tree {
    pub(in crate::disk) fn ignores(&self) -> Arc<Ignores> {
        let is_guessed = self.git.is_deferred();
        let known = self
            .ignores
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        if let Some((_, ignores)) = known.filter(|(was_guessed, _)| *was_guessed == is_guessed) {
            return ignores;
        }
        let planned = self
            .planned_gitignores
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let excludes = self
            .planned_excludes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let ignores = Arc::new(Ignores::new(
            &self.root,
            self.git.checkout(),
            planned,
            &excludes,
        ));
        *self.ignores.write().unwrap_or_else(PoisonError::into_inner) =
            Some((is_guessed, ignores.clone()));
        ignores
    }

    /// Makes later ignore checks behave as if a folder's `.gitignore` had these lines.
    pub fn assume_gitignore(&self, folder: &RelPath, lines: &[u8]) {
        let mut planned = self
            .planned_gitignores
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        planned.insert(folder.clone(), lines.to_vec());
        *self.ignores.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    /// Makes later ignore checks follow the disk again.
    pub fn forget_assumptions(&self) {
        self.planned_gitignores
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
        self.assume_excludes("");
    }

    /// Makes later ignore checks behave as if `info/exclude` ended with these lines.
    pub fn assume_excludes(&self, lines: &str) {
        *self
            .planned_excludes
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = lines.to_owned();
        *self.ignores.write().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn is_hidden_by_personal_rule(&self, path: &RelPath, is_folder: bool) -> bool {
        self.ignores().is_personal_rule(path, is_folder)
    }

    pub fn is_ignored_folder(&self, path: &RelPath) -> bool {
        self.home.is_none() && self.ignores().covers(path, true)
    }

    pub fn is_ignored(&self, path: &RelPath) -> bool {
        self.home.is_none()
            && self
                .ignores()
                .covers(path, self.node(path) == Some(Node::Folder))
    }

    /// Whether `git status` would show a change to a resolved file, whatever `info/exclude` says.
    pub fn cannot_hide(&self, path: &RelPath) -> bool {
        self.git.tracks(path)
            || self.ignores().brings_back(path)
            || self.is_in_another_repository(path)
    }

    /// Whether a resolved file is kept out of version control. Its text must then not be copied into a committed file.
    pub fn is_private(&self, path: &RelPath) -> bool {
        (path.is_personal() || self.is_ignored(path)) && !self.git.tracks(path)
    }

    /// Who can read a resolved file.
    pub fn audience(&self, path: &RelPath) -> Audience {
        match self.home {
            _ if self.is_private(path) => Audience::Checkout,
            Some(_) => Audience::Account,
            None => self
                .git
                .filter_of(path)
                .map_or(Audience::Everyone, Audience::Filtered),
        }
    }

    /// Returns the audience of `source` if its text must stay out of `target`. Both paths are resolved.
    pub fn keeps_out_of(&self, source: &RelPath, target: &RelPath) -> Option<Audience> {
        let own = self.audience(source);
        if own != Audience::Everyone && !own.includes(&self.audience(target)) {
            return Some(own);
        }
        self.kept_out_by_dotfiles(source, target)
    }

    /// Returns the audience that a personal file has in its dotfiles repository, if git would show `target` to more
    /// people. A file in no repository has no such audience, since the user has not asked git to hide it.
    pub fn kept_out_by_dotfiles(&self, source: &RelPath, target: &RelPath) -> Option<Audience> {
        let dotfiles = self.dotfiles.as_ref()?;
        let (theirs, ours) = (self.repository_of(target)?, self.repository_of(source)?);
        let own = dotfiles.audience(&self.root, &ours, source);
        let is_wider = || !own.includes(&dotfiles.audience(&self.root, &theirs, target));
        (own != Audience::Everyone && is_wider()).then_some(own)
    }

    pub fn is_ignored_by_dotfiles(&self, path: &RelPath) -> bool {
        let audience = || {
            let real = self.resolve(path).ok()?;
            Some(
                self.dotfiles
                    .as_ref()?
                    .audience(&self.root, &self.repository_of(&real)?, &real),
            )
        };
        audience() == Some(Audience::Checkout)
    }

    /// Returns the top of the innermost git repository that holds a resolved personal path.
    pub fn repository_of(&self, path: &RelPath) -> Option<RelPath> {
        let mut above = path.ancestors().into_iter().rev();
        above.find(|folder| self.node(&folder.child(".git")).is_some())
    }

    /// Whether a resolved file is in a submodule or a nested repository.
    pub fn is_in_another_repository(&self, path: &RelPath) -> bool {
        path.parent()
            .ancestors()
            .iter()
            .skip(1)
            .any(|folder| self.holds_a_repository(folder))
    }

    /// Whether a resolved folder is the top of a repository of its own.
    pub fn holds_a_repository(&self, folder: &RelPath) -> bool {
        self.home.is_none() && is_repository(&folder.under(&self.root))
    }
}
