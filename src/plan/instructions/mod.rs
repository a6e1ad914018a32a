//! Instruction files: one source in each folder, and mirrors of it.

mod adopt;
mod carry;
mod folder;
mod guide;
mod holder;
mod layout;
mod mirror;
mod moves;
mod reconcile;
mod relocate;
mod remarks;
mod render;
mod retire;
mod source;

use super::{Goal, Planner, Project, Request, seed};
use crate::disk::{Order, Verdict, find_folders, map_in_parallel};
use crate::model::{Code, Finding, RelPath, words};
use folder::Folder;
use layout::Layout;
use mirror::Outcome;
use source::Source;
use std::collections::{BTreeMap, BTreeSet};

/// A pass can change a file that another folder imports. Real trees settle in two.
const MAX_PASSES: usize = 4;

/// Plans every instruction file, and returns the folders that have any.
pub(super) fn sync(
    planner: &mut Planner,
    move_source: Option<&RelPath>,
    skills: &[&str],
) -> Result<Vec<RelPath>, Finding> {
    let layout = Layout::of(planner);
    let mut folders = layout.discover(planner);
    // Even where the root cannot be listed.
    if folders.is_empty() {
        folders.push(RelPath::ROOT);
    }
    if planner.goal == Goal::Uninstall {
        guide::sync(planner, &layout, skills)?;
        folders.iter().try_for_each(|folder| retire::uninstall(planner, &layout, folder))?;
        retire::name_excluded_mirrors(planner, &layout);
        return Ok(folders);
    }
    if planner.goal == Goal::Init {
        plant_seed(planner, &layout, move_source)?;
    }
    let mut outcomes = settle(planner, &layout, &folders, true)?;
    if let Some(target) = move_source.filter(|_| !outcomes.iter().any(Outcome::is_refused)) {
        relocate::move_source(planner, &layout, &folders, target)?;
        outcomes = settle(planner, &layout, &folders, false)?;
    } else {
        announce_sources(planner, &outcomes);
    }
    planner.plan.findings.extend(outcomes.into_iter().flat_map(|outcome| outcome.findings));
    if !planner.plan.is_refused() && guide::sync(planner, &layout, skills)? && planner.goal != Goal::Follow {
        settle(planner, &layout, &folders[..1], false)?;
    }
    Ok(folders)
}

/// Carries edits back, then writes the mirrors. Where `may_be_edited` is off, every mirror is known to be ours.
fn settle(
    planner: &mut Planner,
    layout: &Layout,
    folders: &[RelPath],
    may_be_edited: bool,
) -> Result<Vec<Outcome>, Finding> {
    let survey = |planner: &Planner| map_in_parallel(folders, |folder| mirror::plan_folder(planner, layout, folder));
    let mut outcomes = survey(planner);
    let mut held = BTreeSet::new();
    if may_be_edited {
        let mut carried = false;
        for (folder, _) in folders.iter().zip(&outcomes).filter(|(_, outcome)| outcome.needs_reconciling) {
            match reconcile::folder(planner, layout, folder)? {
                reconcile::Verdict::Unedited => {}
                reconcile::Verdict::Changed => carried = true,
                reconcile::Verdict::Held => _ = held.insert(folder),
            }
        }
        if carried {
            outcomes = survey(planner);
        }
    }
    for _ in 0..MAX_PASSES {
        let mut written = BTreeSet::new();
        for (_, outcome) in folders.iter().zip(&mut outcomes).filter(|(folder, _)| !held.contains(folder)) {
            written.extend(outcome.commit(planner)?);
        }
        if !outcomes.iter().flat_map(|outcome| &outcome.imported).any(|path| written.contains(path)) {
            break;
        }
        let fresh = survey(planner).into_iter().zip(outcomes);
        outcomes = fresh.map(|(new, old)| new.with_source_of(old)).collect();
    }
    Ok(outcomes)
}

fn announce_sources(planner: &mut Planner, outcomes: &[Outcome]) {
    let mut nested: BTreeMap<&str, Vec<&RelPath>> = BTreeMap::new();
    for (index, source) in
        outcomes.iter().enumerate().filter_map(|(index, outcome)| Some((index, outcome.new_source.as_ref()?)))
    {
        match index {
            0 => planner.plan.news.push(format!("{source} is the source: edit it, and run `agentlay sync`.")),
            _ => nested.entry(source.name()).or_default().push(source),
        }
    }
    planner.plan.news.extend(nested.into_iter().map(|(name, sources)| match sources[..] {
        [source] => format!("{source} is the source in its folder."),
        _ => format!("{name} is the source in {}.", words::count(sources.len(), "subfolder")),
    }));
}

/// Where there are no instructions yet, starts the source with facts from the manifests.
fn plant_seed(planner: &mut Planner, layout: &Layout, wanted: Option<&RelPath>) -> Result<(), Finding> {
    let root = Folder::read(planner, layout, &RelPath::ROOT)?;
    let is_bare =
        root.slots.iter().all(|slot| !slot.document.has_text_outside_blocks() && slot.mirror_of_text(layout).is_none());
    let path = wanted
        .cloned()
        .or_else(|| planner.config.source.clone())
        .unwrap_or_else(|| RelPath::known(layout.first_source()));
    let slot = root.slots.iter().find(|slot| slot.name == path.as_str());
    let path = slot.map_or(path, |slot| slot.real.clone());
    if !is_bare || planner.is_excluded(&path) || slot.is_some_and(|slot| !slot.is_writable) {
        return Ok(());
    }
    let old = planner.text(&path)?;
    if slot.is_none() && old.is_some() {
        return Ok(());
    }
    let seed = seed::instructions(&planner.project.tree);
    let text = match old.as_ref().map(|old| old.lf.trim_start()) {
        None | Some("") => seed,
        Some(blocks) => format!("{seed}\n{blocks}"),
    };
    if let Some(old) = old.as_ref().filter(|old| old.lf.trim().is_empty()) {
        planner.remember_original(&path, &old.bytes(), &text);
    }
    planner.plan.news.push(format!(
        "{path} is started, with what the manifests say if there are any. The text is yours: add to it."
    ));
    planner.draft.write(&path, old.unwrap_or_default().encode(&text), Order::Source, "project facts").map(drop)
}

/// The instruction files as they are, for the wizard, `status` and the watcher.
pub struct Survey {
    pub files: Vec<RelPath>,
    /// The root's source, if any file there has text.
    pub source: Option<RelPath>,
}

impl Survey {
    pub fn of(project: &Project) -> Self {
        let planner = Planner::new(project, &Request::new(Goal::Sync, project));
        let layout = Layout::of(&planner);
        let paths = layout.discover(&planner);
        let folders: Vec<Folder> = paths.iter().filter_map(|path| Folder::read(&planner, &layout, path).ok()).collect();
        let source = folders.first().filter(|root| root.path.is_root()).and_then(|root| {
            match source::choose(&planner, &layout, root) {
                Source::Slot(slot) => Some(slot.path.clone()),
                _ => None,
            }
        });
        let files =
            folders.iter().flat_map(|folder| &folder.slots).filter(|slot| slot.exists).map(|slot| slot.path.clone());
        Self { files: files.collect(), source }
    }

    /// Every folder in which a change can matter: those that discovery enters, hosts' own, and those of imports.
    pub fn folders_to_watch(project: &Project) -> BTreeSet<RelPath> {
        let (planner, tree) = (Planner::new(project, &Request::new(Goal::Sync, project)), &project.tree);
        let layout = Layout::of(&planner);
        let hosts = project.world.hosts.iter().flat_map(|host| host.facts().own_paths);
        let own: Vec<&str> = hosts.copied().chain([".agents"]).collect();
        let enter = |folder: &RelPath| {
            layout.enters(&planner, folder)
                || own.iter().any(|own| folder.inside(own).is_some() || folder.name() == *own)
        };
        let imports = layout
            .discover(&planner)
            .into_iter()
            .flat_map(|path| mirror::plan_folder(&planner, &layout, &path).imported);
        find_folders(tree, enter, |_, _| Verdict::Keep).into_iter().chain(imports.map(|file| file.parent())).collect()
    }
}

fn stale(path: &RelPath, message: String) -> Finding {
    Finding::new(Code::MirrorStale, path, message, crate::plan::SYNC)
}
