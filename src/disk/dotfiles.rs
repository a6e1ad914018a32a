//! The git repositories in which a user keeps personal files. They matter only for who can read those files.

use super::Tree;
use super::cache::Cache;
use crate::model::{Audience, Env, RelPath};
use std::path::Path;
use std::sync::Arc;

pub(super) struct Dotfiles {
    env: Env,
    repositories: Cache<Arc<Tree>>,
}

impl Dotfiles {
    pub fn new(env: &Env) -> Self {
        Self {
            env: env.clone(),
            repositories: Cache::default(),
        }
    }

    /// Returns the audience of a file in the repository at `top`. Both paths are resolved, and start at `root`.
    pub fn audience(&self, root: &Path, top: &RelPath, path: &RelPath) -> Audience {
        let repository = self.repositories.get_or(top, || {
            let tree = Tree::new(&top.under(root), &self.env);
            // Without such a setting, the ignore rules are known without starting git.
            if !tree.git.may_configure("excludesfile") {
                tree.git.defer();
            }
            Arc::new(tree)
        });
        let inside = path.inside(top.as_str()).unwrap_or(path.as_str());
        repository.audience(&RelPath::from_trusted(inside))
    }
}
