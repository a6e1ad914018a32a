//! Finding the folders that hold instruction files. Ignore rules are matched against folders only, which is
//! what makes this faster than a general walker.

use super::ignore::Rules;
use super::raw::scan;
use super::tree::sorted;
use super::{Node, ReadError, Tree};
use crate::model::RelPath;
use std::sync::{Arc, Mutex};
use std::thread;

const MAX_FOLDER_DEPTH: usize = 100;
/// Below this many items, starting a thread costs more than it saves.
const WORTH_A_THREAD: usize = 96;
const CHUNK: usize = 8;

pub enum Verdict {
    Keep,
    Pass,
    /// Skip this folder and every folder below it.
    Prune,
}

#[derive(Default)]
pub struct Folders {
    pub kept: Vec<RelPath>,
    pub unreadable: Vec<(RelPath, ReadError)>,
}

/// Returns the folders that `judge` keeps, sorted. The search enters only folders that `enter` allows and git does not
/// ignore.
pub fn find_folders(
    tree: &Tree,
    enter: impl Fn(&RelPath) -> bool + Sync,
    judge: impl Fn(&RelPath, &[(&str, Node)]) -> Verdict + Sync,
) -> Folders {
    let ignores = tree.ignores();
    let visit = |(folder, outer): &(RelPath, Arc<Rules>)| {
        let (mut names, mut spans) = (String::with_capacity(512), Vec::with_capacity(32));
        let mut note = |name: &str, node| {
            spans.push((names.len()..names.len() + name.len(), node));
            names.push_str(name);
        };
        match tree
            .index
            .as_ref()
            .and_then(|index| index.folders.get(folder))
        {
            Some(staged) => staged.iter().for_each(|(name, node)| note(name, *node)),
            None => scan(&folder.under(tree.root()), note)
                .map_err(|cause| (folder.clone(), cause.into()))?,
        }
        let entries: Vec<(&str, Node)> = spans
            .into_iter()
            .map(|(span, node)| (&names[span], node))
            .collect();
        let keep = match judge(folder, &entries) {
            Verdict::Prune => return Ok((None, Vec::new())),
            verdict => matches!(verdict, Verdict::Keep),
        };
        let has_rules = entries.iter().any(|(name, _)| *name == ".gitignore")
            || ignores.planned.contains_key(folder);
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

/// Like `map`, but uses several threads when there are enough items. The results keep their order.
pub fn map_in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let work: &(dyn Fn(&T) -> U + Sync) = &work;
    if items.len() < WORTH_A_THREAD {
        return items.iter().map(work).collect();
    }
    let mut results: Vec<Vec<U>> = items.chunks(CHUNK).map(|_| Vec::new()).collect();
    let queue = Mutex::new(items.chunks(CHUNK).zip(&mut results));
    on_each_core(&|| {
        while let Some((chunk, result)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
            *result = chunk.iter().map(work).collect();
        }
    });
    results.into_iter().flatten().collect()
}

fn on_each_core(work: &(dyn Fn() + Sync)) {
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get().min(8));
    thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        (1..cores).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}
