//! Finding the folders that hold instruction files. Ignore rules are matched against folders only, which is
//! what makes this faster than a general walker.

use super::ignore::Rules;
use super::raw::scan;
use super::tree::sorted;
use super::{Node, ReadError, Tree};
use crate::model::RelPath;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

const MAX_FOLDER_DEPTH: usize = 100;
/// Below this many items, starting a thread costs more than it saves.
const WORTH_A_THREAD: usize = 48;

pub enum Verdict {
    Keep,
    Pass,
    /// Neither this folder nor any below it.
    Prune,
}

#[derive(Default)]
pub struct Folders {
    pub kept: Vec<RelPath>,
    pub unreadable: Vec<(RelPath, ReadError)>,
}

/// The folders that `judge` keeps, in order, looking only into those that `enter` allows and git does not ignore.
pub fn find_folders(
    tree: &Tree,
    enter: impl Fn(&RelPath) -> bool + Sync,
    judge: impl Fn(&RelPath, &[(&str, Node)]) -> Verdict + Sync,
) -> Folders {
    let ignores = tree.ignores();
    let visit = |(folder, outer): &(RelPath, Arc<Rules>)| {
        let (mut names, mut spans) = (String::with_capacity(512), Vec::with_capacity(32));
        let note = |name: &str, node| {
            spans.push((names.len()..names.len() + name.len(), node));
            names.push_str(name);
        };
        scan(&folder.under(tree.root()), note).map_err(|cause| (folder.clone(), cause.into()))?;
        let entries: Vec<(&str, Node)> = spans
            .into_iter()
            .map(|(span, node)| (&names[span], node))
            .collect();
        let keep = match judge(folder, &entries) {
            Verdict::Prune => return Ok((None, Vec::new())),
            verdict => matches!(verdict, Verdict::Keep),
        };
        let has_rules = entries.iter().any(|(name, _)| *name == ".gitignore");
        let rules = if has_rules {
            ignores.extend(outer.clone(), folder)
        } else {
            outer.clone()
        };
        let below: Vec<_> = entries
            .iter()
            .filter(|(_, node)| *node == Node::Folder)
            .map(|(name, _)| folder.child(name))
            .filter(|child| enter(child) && !rules.leave_out(child, true))
            .map(|child| (child, rules.clone()))
            .collect();
        if keep {
            tree.listings.get_or(folder, || {
                sorted(
                    entries
                        .iter()
                        .map(|(name, node)| ((*name).to_owned(), *node))
                        .collect(),
                )
            });
            ignores.folders.get_or(folder, || Some(rules));
        }
        Ok((keep.then(|| folder.clone()), below))
    };
    let mut level = vec![(RelPath::ROOT, ignores.outermost.clone())];
    let mut found = Folders::default();
    for _ in 0..=MAX_FOLDER_DEPTH {
        let visited = map_in_parallel(&level, visit);
        level.clear();
        for visit in visited {
            match visit {
                Ok((kept, below)) => {
                    found.kept.extend(kept);
                    level.extend(below);
                }
                Err(unreadable) => found.unreadable.push(unreadable),
            }
        }
    }
    found.kept.sort_unstable();
    found
}

/// Like `map`, on several threads when there is enough to share. The results keep their order.
pub fn map_in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() < WORTH_A_THREAD {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let chunks: Vec<&[T]> = items.chunks(8).collect();
    let drain = || {
        let take = || {
            let index = next.fetch_add(1, Ordering::Relaxed);
            chunks
                .get(index)
                .map(|chunk| (index, chunk.iter().map(&work).collect::<Vec<U>>()))
        };
        std::iter::from_fn(take).collect::<Vec<_>>()
    };
    let helpers = thread::available_parallelism().map_or(0, |cores| cores.get().min(8) - 1);
    let mut done = thread::scope(|scope| {
        let started: Vec<_> = (0..helpers)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, drain).ok())
            .collect();
        let mut done = drain();
        for helper in started {
            done.extend(
                helper
                    .join()
                    .unwrap_or_else(|cause| std::panic::resume_unwind(cause)),
            );
        }
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().flat_map(|(_, results)| results).collect()
}
