//! Listing the files of a revision. A revision that is queried often is listed and read in one batch, which saves a
//! search in git and a round trip for each path.

use super::Git;
use crate::model::{Bytes, RelPath};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

const QUESTIONS_BEFORE_LISTING: usize = 24;
const KEPT_LISTINGS: usize = 4;

#[derive(Clone)]
pub(super) struct Listed {
    id: String,
    is_executable: bool,
    /// The file's content, which is read only for a cached listing.
    pub bytes: Option<Bytes>,
}

type Listing = BTreeMap<RelPath, Listed>;

#[derive(Default)]
pub(super) struct Listings {
    /// The files and folders that a listing covers.
    pub expected: BTreeSet<RelPath>,
    asked: HashMap<String, usize>,
    made: HashMap<String, Arc<Listing>>,
    /// The files below a folder in a revision. Each mirror asks for the same folders of rules.
    below: HashMap<(String, RelPath), Vec<RelPath>>,
}

impl Listings {
    pub fn of(expected: BTreeSet<RelPath>) -> Self {
        Self {
            expected,
            ..Self::default()
        }
    }

    fn covers(&self, path: &str) -> bool {
        self.expected.contains(path)
            || path
                .match_indices('/')
                .any(|(at, _)| self.expected.contains(&path[..at]))
    }
}

impl Git {
    /// Lists each file at or below `path` for which `is_wanted` holds. An empty revision means the index.
    fn list(&self, revision: &str, path: &RelPath, is_wanted: &dyn Fn(&str) -> bool) -> Listing {
        let path = if path.is_root() { "." } else { path.as_str() };
        let (lines, id_at) = match revision {
            "" => (
                self.ask(&["ls-files", "-z", "--stage", "--", path], '\0'),
                1,
            ),
            _ => (
                self.ask(&["ls-tree", "-r", "-z", revision, "--", path], '\0'),
                2,
            ),
        };
        let entry = |line: &String| {
            let (details, path) = line.split_once('\t').filter(|(_, path)| is_wanted(path))?;
            // The sides of a conflict are in the index, but none of them is the staged file.
            let id = details
                .split(' ')
                .nth(id_at)
                .filter(|_| id_at == 2 || details.ends_with(" 0"))
                .unwrap_or_default();
            Some((
                RelPath::parse(path)?,
                Listed {
                    id: id.to_owned(),
                    is_executable: details.starts_with("100755"),
                    bytes: None,
                },
            ))
        };
        lines.iter().filter_map(entry).collect()
    }

    fn list_and_read(&self, revision: &str, is_wanted: &dyn Fn(&str) -> bool) -> Listing {
        let mut listing = self.list(revision, &RelPath::ROOT, is_wanted);
        let mut ids: Vec<&str> = listing.values().map(|file| file.id.as_str()).collect();
        ids.retain(|id| !id.is_empty());
        ids.sort_unstable();
        ids.dedup();
        let blobs = self.read_blobs(revision, &ids);
        for file in listing.values_mut() {
            file.bytes = blobs.get(&file.id).cloned();
        }
        listing
    }

    /// Returns a cached listing that covers `path`, if the revision has been queried often enough to get one.
    pub(super) fn listing(&self, revision: &str, path: &RelPath) -> Option<Arc<Listing>> {
        let mut listings = self
            .listings
            .lock()
            .ok()
            .filter(|listings| listings.covers(path.as_str()))?;
        let asked = listings.asked.entry(revision.to_owned()).or_default();
        *asked += 1;
        if *asked == QUESTIONS_BEFORE_LISTING && listings.made.len() < KEPT_LISTINGS {
            // A commit that no longer exists, as after a rebase, has no files. It must not count as a failure of git.
            let is_there = revision.is_empty() || self.object(revision).is_some();
            let listing = if is_there {
                self.list_and_read(revision, &|path| listings.covers(path))
            } else {
                Listing::new()
            };
            listings.made.insert(revision.to_owned(), listing.into());
        }
        listings.made.get(revision).cloned()
    }

    pub fn files_at(&self, revision: &str, folder: &RelPath) -> Vec<RelPath> {
        let list = || Vec::from_iter(self.list(revision, folder, &|_| true).into_keys());
        let Ok(mut listings) = self.listings.lock() else {
            return list();
        };
        let key = (revision.to_owned(), folder.clone());
        listings.below.entry(key).or_insert_with(list).clone()
    }

    pub(super) fn staged_run_bits(&self) -> HashMap<RelPath, bool> {
        let staged = self.list("", &RelPath::ROOT, &|_| true).into_iter();
        staged
            .map(|(path, file)| (path, file.is_executable))
            .collect()
    }

    pub fn is_executable_at(&self, revision: &str, path: &RelPath) -> Option<bool> {
        let listing = self
            .listing(revision, path)
            .unwrap_or_else(|| self.list(revision, path, &|_| true).into());
        Some(listing.get(path)?.is_executable)
    }
}
