//! Byte-identical copies of each skill, in every folder that a chosen host needs.

use super::skill_edits::{is_unedited, merge, remember};
use super::{may_be_elsewhere, unmerged, would_leak};
use crate::disk::{Fault, Node, Order};
use crate::hosts::BASELINE_SKILLS;
use crate::hosts::skills::SKILL_FILE;
use crate::model::{Code, Content, Finding, Kind, Owned, RelPath};
use crate::patch::front_matter::Page;
use crate::patch::merge::Side;
use crate::plan::past::comparable;
use crate::plan::{Goal, Planner};
use std::collections::{BTreeSet, HashMap};

struct Root {
    path: RelPath,
    is_wanted: bool,
}

/// A skill's folder and one copy of it.
struct Twin<'a> {
    source: RelPath,
    copy: RelPath,
    source_root: &'a Root,
    adopted: bool,
    /// Off for a copy that is on its way out.
    is_wanted: bool,
}

pub fn sync(planner: &mut Planner) -> Result<(), Finding> {
    let mut roots = vec![Root { path: RelPath::known(BASELINE_SKILLS), is_wanted: planner.goal != Goal::Uninstall }];
    for host in &planner.project.world.hosts {
        roots.extend(
            host.facts()
                .skill_copies()
                .map(|folder| Root { path: RelPath::known(folder), is_wanted: planner.is_chosen(*host) }),
        );
    }
    let mut names = BTreeSet::new();
    for root in &mut roots {
        let fault = planner.draft.resolve(&root.path.child("-")).err();
        if let Some(fault) = fault.filter(|_| std::mem::take(&mut root.is_wanted)) {
            let code = if fault == Fault::Outside { Code::LinkOutside } else { Code::LinkAsText };
            let message = format!("{} gets no skills: a file in it {fault}", root.path);
            planner.report(Finding::new(
                code,
                &root.path,
                message,
                "make it a folder, or a link to one in the project",
            ));
        }
        let listed = planner.draft.list(&root.path);
        names.extend(
            listed
                .iter()
                .filter(|(name, node)| *node != Node::File && !name.starts_with('.'))
                .map(|(name, _)| name.clone()),
        );
        names.extend(
            planner
                .lock
                .files
                .keys()
                .filter_map(|path| Some(path.inside(root.path.as_str())?.split_once('/')?.0.to_owned())),
        );
    }
    for name in &names {
        // An edit that one copy carried back must still reach the copies before it.
        if sync_skill(planner, &roots, name)? {
            sync_skill(planner, &roots, name)?;
        }
    }
    Ok(())
}

/// One of the lock's copies.
struct Locked {
    /// Its path below the skill's folder.
    file: String,
    of: RelPath,
    adopted: bool,
}

fn locked(planner: &Planner, folder: &RelPath) -> Vec<Locked> {
    let after =
        planner.lock.files.range(folder.clone()..).take_while(|(path, _)| path.as_str().starts_with(folder.as_str()));
    let copy = |(path, owned): (&RelPath, &Owned)| match owned {
        Owned::Copy { of, adopted } => {
            Some(Locked { file: path.inside(folder.as_str())?.to_owned(), of: of.clone(), adopted: *adopted })
        }
        _ => None,
    };
    after.filter_map(copy).collect()
}

fn sync_skill(planner: &mut Planner, roots: &[Root], name: &str) -> Result<bool, Finding> {
    let has_skill = |planner: &Planner, root: &Root| planner.draft.is_file(&root.path.child(name).child(SKILL_FILE));
    let recorded = roots.iter().flat_map(|root| locked(planner, &root.path.child(name))).next();
    let recorded = recorded
        .and_then(|Locked { of, .. }| roots.iter().find(|root| of.inside(root.path.child(name).as_str()).is_some()));
    let Some(source_root) = recorded.or_else(|| roots.iter().find(|root| has_skill(planner, root))) else {
        return Ok(false);
    };
    let source = source_root.path.child(name);
    let is_excluded = |planner: &Planner, folder: &RelPath| {
        planner.excludes_entry(Kind::Skill, name) || planner.is_excluded(&folder.child(SKILL_FILE))
    };
    let mut carried = false;
    for root in roots.iter().filter(|root| root.path != source_root.path) {
        let copy = root.path.child(name);
        let entries = locked(planner, &copy);
        let is_left_out =
            is_excluded(planner, &source) || is_excluded(planner, &copy) || planner.goal == Goal::Uninstall;
        let is_same_folder =
            planner.draft.resolve(&copy).ok().is_none_or(|real| planner.draft.resolve(&source) == Ok(real));
        if is_same_folder || planner.draft.is_link(&copy) && !has_skill(planner, root) {
            entries.iter().for_each(|entry| _ = planner.lock.files.remove(&copy.child(&entry.file)));
            continue;
        }
        let mut twin = Twin {
            source: source.clone(),
            copy,
            source_root,
            adopted: entries.iter().any(|entry| entry.adopted),
            is_wanted: root.is_wanted && !is_left_out,
        };
        if entries.is_empty() && (is_left_out || !has_skill(planner, source_root) || !can_start(planner, &mut twin)) {
            continue;
        }
        twin.is_wanted |= twin.adopted && !is_left_out;
        let in_copy = planner.draft.files_below(&twin.copy);
        if twin.is_wanted && planner.goal != Goal::Follow {
            follow_renames(planner, &twin, &entries, &in_copy)?;
        }
        let files = planner.draft.files_below(&twin.source).into_iter().chain(in_copy);
        let files: BTreeSet<String> = files.chain(entries.into_iter().map(|entry| entry.file)).collect();
        let has_source = has_skill(planner, source_root);
        for file in &files {
            carried |= sync_file(planner, &twin, file, has_source)?;
        }
    }
    Ok(carried)
}

/// Whether a pair that the lock does not know becomes one: a new copy, or two folders that are identical already.
fn can_start(planner: &mut Planner, twin: &mut Twin) -> bool {
    let (draft, tree) = (&planner.draft, &planner.project.tree);
    let (main, copy_main) = (twin.source.child(SKILL_FILE), twin.copy.child(SKILL_FILE));
    let contents = |folder: &RelPath| {
        let is_litter = |file: &String| {
            file != SKILL_FILE && tree.is_ignored(&folder.child(file)) && !tree.is_ignored(&folder.child(SKILL_FILE))
        };
        let files = draft.files_below(folder).into_iter().filter(|file| !is_litter(file));
        files
            .map(|file| (draft.get(&folder.child(&file)).map(|content| comparable(&content.bytes)), file))
            .collect::<Vec<_>>()
    };
    let there = contents(&twin.copy);
    if there.is_empty() && draft.node(&twin.copy).is_none_or(|node| node == Node::Folder) {
        let page = Page::parse(&draft.get(&main).map(|content| content.bytes).unwrap_or_default());
        // A skill that most hosts drop would only spread its errors. `check` reports it.
        return twin.is_wanted
            && !page.bom
            && page.defect().is_none()
            && !would_leak(planner, &main, &copy_main, false);
    }
    let is_payload = matches!(planner.lock.files.get(&main), Some(Owned::Payload(_)));
    let here = contents(&twin.source);
    if here == there || is_payload && there.iter().all(|file| here.contains(file)) {
        twin.adopted = !is_payload;
        return !draft.is_link(&twin.copy);
    }
    let message =
        format!("{} and {} are different skills with one name, so both are left alone", twin.source, twin.copy);
    planner.report(Finding::new(Code::NameClash, copy_main, message, "delete or rename one, or make them identical"));
    false
}

/// A file that left the copy, and whose bytes came back under a new name, leaves the source too. The new name is
/// then carried like any new file.
fn follow_renames(planner: &mut Planner, twin: &Twin, locked: &[Locked], in_copy: &[String]) -> Result<(), Finding> {
    let gone: Vec<&String> = locked
        .iter()
        .map(|entry| &entry.file)
        .filter(|file| *file != SKILL_FILE && in_copy.binary_search(file).is_err())
        .collect();
    let (draft, tree) = (&planner.draft, &planner.project.tree);
    let is_carried = |new: &&String| {
        let (source, copy) = (twin.source.child(new), twin.copy.child(new));
        !planner.lock.files.contains_key(&copy)
            && draft.read(&source) == Ok(None)
            && !draft.is_link(&copy)
            && [&source, &copy].into_iter().all(|path| !planner.is_excluded(path) && !tree.is_private(path))
    };
    let bytes = |path: RelPath| Some(draft.get(&path)?.bytes).filter(|bytes| !bytes.is_empty());
    let added = in_copy.iter().filter(|_| !gone.is_empty()).filter(is_carried);
    let by_bytes: HashMap<_, _> = added.filter_map(|new| Some((bytes(twin.copy.child(new))?, new))).collect();
    let renamed: Vec<_> =
        gone.iter().filter_map(|old| Some((old, by_bytes.get(&bytes(twin.source.child(old))?)?))).collect();
    for (old, new) in renamed {
        planner.draft.remove(&twin.source.child(old), format!("renamed to {new} in {}", twin.copy))?;
    }
    Ok(())
}

/// Returns whether the source changed.
fn sync_file(planner: &mut Planner, twin: &Twin, file: &str, has_source: bool) -> Result<bool, Finding> {
    let (source_path, path) = (twin.source.child(file), twin.copy.child(file));
    let is_locked = matches!(planner.lock.files.get(&path), Some(Owned::Copy { .. }));
    if let Some(conflict) = unmerged(planner, &source_path).filter(|_| twin.is_wanted) {
        planner.report(conflict);
        return Ok(false);
    }
    // The usual case needs no look at the ignore rules.
    if is_locked
        && twin.is_wanted
        && planner.draft.get(&path).is_some_and(|copy| Some(copy) == planner.draft.get(&source_path))
    {
        return Ok(false);
    }
    let (Some(source), Some(copy)) = (usable(planner, &source_path, &twin.source), usable(planner, &path, &twin.copy))
    else {
        if is_locked {
            planner.lock.files.remove(&path);
        }
        return Ok(false);
    };
    let is_stranded = !has_source
        && may_be_elsewhere(planner, &twin.source_root.path)
        && !planner.project.lock.files.contains_key(&source_path);
    if !twin.is_wanted {
        return retire(planner, twin, &source_path, &path, is_stranded).map(|()| false);
    }
    let (settled, why) = match (source, copy) {
        (None, None) => {
            if !planner.was_never_here(&path, path.as_str()) {
                planner.lock.files.remove(&path);
            }
            return Ok(false);
        }
        (Some(source), Some(copy)) if source == copy => {
            if !is_locked {
                record(planner, twin, &source_path, &path, &source);
            }
            return Ok(false);
        }
        (Some(source), None) => (source, format!("{path} is missing")),
        (Some(source), Some(copy)) => match merge(planner, &source_path, &path, &source, &copy) {
            Some(merged) => (merged, format!("{path} differs from {source_path}")),
            None => return Ok(false),
        },
        (None, Some(_)) if is_stranded && !twin.source_root.is_wanted || !is_locked && !has_source => return Ok(false),
        (None, Some(copy)) if is_stranded || !is_locked => (copy, String::new()),
        (None, Some(copy)) => match (is_unedited(planner, &source_path, &path), planner.prefer) {
            (_, Some(Side::Copy)) => (copy, String::new()),
            (true, _) | (_, Some(Side::Source)) => {
                planner.lock.files.remove(&path);
                if file == SKILL_FILE && !planner.project.lock.files.contains_key(&source_path) {
                    let way_back = "to keep it, run `agentlay undo`, then `agentlay sync --prefer copy`";
                    planner.plan.news.push(format!("{} was deleted, so its copy goes too; {way_back}.", twin.source));
                }
                planner.drift(Code::CopyStale, &path, format!("its source {source_path} was deleted"));
                return planner.draft.remove(&path, format!("its source {source_path} is gone")).map(|_| false);
            }
            _ if planner.project.lock.files.contains_key(&source_path)
                && !planner.lock.files.contains_key(&source_path) =>
            {
                return retire(planner, twin, &source_path, &path, false).map(|()| false);
            }
            _ => {
                let message = format!("{source_path} was deleted, and this copy may hold an edit");
                planner.report(Finding::new(
                    Code::CopyConflict,
                    &path,
                    message,
                    "`agentlay sync --prefer source` deletes it; `--prefer copy` brings the source back",
                ));
                return Ok(false);
            }
        },
    };
    let carries = planner.draft.get(&source_path).as_ref() != Some(&settled);
    if carries {
        if !planner.may_carry(Code::CopyStale, &path, &source_path) {
            return Ok(false);
        }
        planner.draft.put(&source_path, Some(settled.clone()), Order::Source, format!("carried back from {path}"))?;
        planner.plan.news.push(format!("The change in {} is carried back to {}.", twin.copy, twin.source));
    } else {
        planner.drift(Code::CopyStale, &path, why);
    }
    record(planner, twin, &source_path, &path, &settled);
    planner.draft.put(&path, Some(settled), Order::Derived, format!("copy of {}", twin.source_root.path))?;
    Ok(carries)
}

fn record(planner: &mut Planner, twin: &Twin, source: &RelPath, copy: &RelPath, content: &Content) {
    planner.lock.files.insert(copy.clone(), Owned::Copy { of: source.clone(), adopted: twin.adopted });
    remember(planner, copy, content);
}

/// A file of a skill, or its absence. `None` for one that is neither copied nor overwritten.
fn usable(planner: &mut Planner, path: &RelPath, skill: &RelPath) -> Option<Option<Content>> {
    let (draft, tree) = (&planner.draft, &planner.project.tree);
    let (real, content) = match draft.resolve(path).and_then(|real| Ok((draft.read(&real)?, real))) {
        _ if planner.is_excluded(path) && !planner.is_excluded(&skill.child(SKILL_FILE)) => return None,
        Ok((content, real)) => (real, content),
        Err(fault) => {
            let code = if fault == Fault::Outside { Code::LinkOutside } else { Code::EntryBroken };
            planner.report(Finding::new(
                code,
                path,
                format!("{path} {fault}, so it is not copied"),
                "put a regular file there, or add it to `exclude`",
            ));
            return None;
        }
    };
    let is_linked = draft.resolve(skill).is_ok_and(|skill| real.inside(skill.as_str()).is_none());
    // In a skill that is ignored as a whole, only the name tells a private file.
    let is_private = || {
        tree.is_private(&real) && (real != *path || real.is_personal() || !tree.is_ignored(&skill.child(SKILL_FILE)))
    };
    let is_our_link = is_linked && planner.lock.files.contains_key(path);
    (content.is_none() && !is_linked || content.is_some() && !is_private() && !is_our_link).then_some(content)
}

fn retire(
    planner: &mut Planner,
    twin: &Twin,
    source: &RelPath,
    path: &RelPath,
    is_stranded: bool,
) -> Result<(), Finding> {
    if planner.lock.files.remove(path).is_none() || !planner.draft.is_file(path) || twin.adopted {
        return Ok(());
    }
    let tree = &planner.project.tree;
    if is_stranded || tree.is_private(source) && !tree.is_private(path) {
        planner.keep(path, "its source is not under version control here");
    } else if is_unedited(planner, source, path) {
        planner.draft.remove(path, format!("copy of {}", twin.source_root.path))?;
        planner.drift(Code::CopyStale, path, format!("no chosen host needs {path}"));
    } else {
        planner.keep(path, "it was edited");
    }
    Ok(())
}
