//! `--local`: hiding agentlay's files from git, and handing them over when the team commits files at the same paths.

mod notes;

use crate::catalog::skills::{folder_of, is_cache};
use crate::disk::{Node, excludes};
use crate::hosts::skills::SKILL_FILE;
use crate::ledger::LOCK_PATH;
use crate::model::{CONFIG_PATH, Change, Code, Content, Finding, Privacy, RelPath, Target, digest};
use crate::plan::Engine;
use crate::produce::Rewrite;
use crate::project::{Inputs, Project};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

const STILL_HIDDEN: &str = "Another worktree's local set-up hides these files from git here too: run `agentlay uninstall` there before you commit.";

/// The files that agentlay created, each with the digest of what it wrote. The digest is empty if the file has
/// been edited since.
type Made = BTreeMap<RelPath, String>;

/// This project's block in `info/exclude`.
pub struct Hidden {
    file: PathBuf,
    before: Option<Content>,
    label: String,
    made: Made,
    /// The files with the user's own text and the work items, which stay hidden when the set-up is no longer local.
    rescued: Vec<RelPath>,
}

fn digest_of(content: Option<Content>) -> Option<String> {
    content.map(|content| digest(&content.bytes))
}

fn label_of(worktree: &str, project: &RelPath) -> String {
    digest(format!("{worktree}/{project}").as_bytes())
}

/// Whether this project is in local use in another worktree, whose block hides its files here too.
pub fn is_local_in_another_worktree(project: &Project) -> bool {
    let tree = &project.tree;
    let Some((file, _)) = tree.git.exclude_file() else {
        return false;
    };
    let Ok((_, Some(content))) = excludes::read(&file) else {
        return false;
    };
    let prefix = tree.prefix();
    let labels = excludes::labels_hiding(&content.bytes, &prefix.child(CONFIG_PATH));
    !labels.is_empty()
        && tree
            .git
            .worktrees()
            .iter()
            .any(|worktree| labels.contains(&label_of(worktree, &prefix)))
}

/// Hands over to the team the local files that git now tracks. If git tracks the config too, the files that only the
/// local set-up needed are removed.
pub fn give_way(engine: &mut Engine) -> Result<Option<Hidden>, Finding> {
    let project = engine.inputs.project;
    let tree = &project.tree;
    let is_local = engine.inputs.config.local || project.config.local;
    if !is_local && (engine.is_checking() || engine.record.local.made.is_empty()) {
        return Ok(None);
    }
    let refused =
        |message: &str, fix: &str| Finding::new(Code::FileRefused, CONFIG_PATH, message, fix);
    let (file, worktree) = tree.git.exclude_file().ok_or_else(|| {
        refused(
            "a local set-up needs a git repository, and git must be installed",
            "run `agentlay init --no-local`",
        )
    })?;
    if engine
        .inputs
        .is_off_limits(&RelPath::from_trusted(CONFIG_PATH))
    {
        return Err(refused(
            "git tracks or would show this config, so it cannot be local",
            "use the team's set-up, with `agentlay init --no-local`",
        ));
    }
    let (file, before) = excludes::read(&file)?;
    let prefix = tree.prefix();
    let label = label_of(&worktree, &prefix);
    let mut recorded = engine.record.local.made.clone();
    // If the record was lost, the files in the exclude block stay hidden, but are not assumed to be agentlay's.
    let block = excludes::paths_in(before.as_ref().map_or(&[][..], |file| &file.bytes), &label);
    for path in block.iter().filter_map(|path| path.inside(prefix.as_str())) {
        recorded.entry(RelPath::from_trusted(path)).or_default();
    }
    let mut made = Made::new();
    let mut rescued = Vec::new();
    let mut outputs = Vec::new();
    for (path, left) in recorded {
        let is_unedited = digest_of(engine.inputs.draft.get(&path)).as_ref() == Some(&left);
        let is_tracked = tree.git.tracks(&path);
        if !is_local && is_work_item(engine, &path) {
            rescued.push(path);
            continue;
        }
        if is_tracked {
            rescued.extend(notes::rescue(engine, &path)?);
        } else if is_local && tree.node(&path).is_none() && notes::restore(engine, &path)? {
            made.insert(path, String::new());
            continue;
        }
        if is_tracked && is_local {
            let parts = engine
                .inputs
                .ledger
                .in_file(&path)
                .map(|(target, _)| target.clone());
            for target in parts.collect::<Vec<Target>>() {
                engine.inputs.ledger.remove(&target);
            }
            engine.plan.messages.push(format!(
                "Git tracks {path} now, so agentlay leaves it to the team."
            ));
        } else if is_local {
            made.insert(path, if is_unedited { left } else { String::new() });
        } else if is_tracked || !engine.inputs.draft.is_file(&path) {
            continue;
        } else if !is_unedited && engine.inputs.ledger.of_file(&path).is_some() {
            // The sweep keeps an edited output, such as a pack's file with a note, and says so.
            rescued.push(path);
        } else if engine.inputs.has_output_in(&path) {
            outputs.push(path);
        } else if is_unedited {
            engine.write(Rewrite::removal(
                &path,
                "made for your local set-up, which the team's replaces",
            ))?;
        } else {
            engine.report(Finding::kept(
                &path,
                "your local set-up made it and it was edited, so it stays hidden from git",
            ));
            rescued.push(path);
        }
    }
    if !is_local && !rescued.is_empty() {
        keep_private(engine, &mut rescued, outputs);
    }
    Ok(Some(Hidden {
        file,
        before,
        label,
        made,
        rescued,
    }))
}

/// Adds the outputs that were made from a rescued file to `rescued`. All of these count as ignored for the rest of the
/// run, so that their text reaches none of the team's files.
fn keep_private(engine: &mut Engine, rescued: &mut Vec<RelPath>, mut outputs: Vec<RelPath>) {
    let Inputs {
        ledger, project, ..
    } = &engine.inputs;
    let private = HashSet::<&RelPath>::from_iter(rescued.iter());
    outputs.retain(|path| {
        let mut sources = ledger
            .in_file(path)
            .filter_map(|(_, it)| it.provenance.source());
        sources.any(|source| private.contains(source))
    });
    rescued.extend(outputs);
    *rescued = rescued.iter().map(hidden_as).collect();
    let prefix = project.tree.prefix();
    let lines = rescued
        .iter()
        .map(|file| excludes::pattern(&prefix.child(file.as_str())));
    project.tree.assume_excludes(&String::from_iter(lines));
    engine.sources_changed();
}

/// Returns the path that hides a file. A skill is hidden as a folder, with whatever the user adds to it later.
fn hidden_as(file: &RelPath) -> RelPath {
    let skill = file.parent();
    match file.name() == SKILL_FILE && skill.parent().name() == "skills" {
        true => skill,
        false => file.clone(),
    }
}

fn is_work_item(engine: &Engine, path: &RelPath) -> bool {
    path.parent() == engine.inputs.config.work_dir
        && engine.inputs.draft.node(path) == Some(Node::Folder)
}

impl Hidden {
    /// Brings the record and the block in line with the finished draft.
    pub fn update(mut self, engine: &mut Engine) -> Result<(), Finding> {
        self.add_new_files(engine)?;
        let inputs = &engine.inputs;
        let stays_local = inputs.config.local && inputs.wants_core;
        if !stays_local {
            self.rescued.extend(
                self.made
                    .keys()
                    .filter(|path| is_work_item(engine, path))
                    .cloned(),
            );
        }
        let edited = self.made.iter().filter(|(path, digest)| {
            !stays_local && digest.is_empty() && inputs.draft.is_file(path)
        });
        for (path, _) in edited {
            if !inputs.wants_core {
                engine.plan.alerts.push(format!("{path} has text of yours, so it stays hidden from git by a line in info/exclude."));
                self.rescued.push(path.clone());
            } else if let Some(refusal) = crate::safety::secrets::in_file_to_show(inputs, path) {
                return Err(refusal);
            }
        }
        self.made.retain(|path, _| {
            stays_local && (inputs.draft.is_file(path) || is_work_item(engine, path))
        });
        for path in self.made.keys().filter(|path| inputs.is_off_limits(path)) {
            let message =
                format!("git shows {path}, since a line with `!` in a .gitignore names it");
            let fix = "do not commit it, or take it out with `agentlay uninstall`";
            engine
                .plan
                .findings
                .push(Finding::new(Code::TrackedSkipped, path, message, fix));
        }
        notes::save(engine, self.made.keys());
        let local = engine
            .record_changes
            .local
            .get_or_insert_with(|| engine.record.local.clone());
        local.is_local = stays_local;
        local.made.clone_from(&self.made);
        self.write_block(engine);
        Ok(())
    }

    fn add_new_files(&mut self, engine: &Engine) -> Result<(), Finding> {
        let inputs = &engine.inputs;
        let is_carried_to =
            |path: &RelPath| engine.carried_edits.iter().any(|edit| edit.source == *path);
        for edit in &engine.carried_edits {
            // A file that is carried into a hidden skill is as private as the skill.
            let skill = folder_of(&edit.source).child(SKILL_FILE);
            if self.made.contains_key(&edit.source) || self.made.contains_key(&skill) {
                self.made.insert(edit.source.clone(), String::new());
            }
        }
        let changed = inputs.draft.changed().filter(|path| !is_carried_to(path));
        for path in changed.filter(|path| !self.rescued.contains(path)) {
            // A work item is hidden as a folder, with whatever an agent adds to it.
            if is_work_item(engine, &path.parent()) && !inputs.is_off_limits(path) {
                self.made.entry(path.parent()).or_default();
                continue;
            }
            if inputs.is_off_limits(path) {
                let message = format!("this would change {path}, which git tracks or would show");
                let fix = "make that change by hand, or first switch to a committed set-up with `agentlay init --no-local`";
                return Err(Finding::new(Code::FileRefused, path, message, fix));
            }
            let is_unedited = self.made.get(path).is_some_and(|digest| !digest.is_empty());
            if is_unedited
                || inputs.project.tree.node(path).is_none() && !self.made.contains_key(path)
            {
                self.made.insert(
                    path.clone(),
                    digest_of(inputs.draft.get(path)).unwrap_or_default(),
                );
            }
        }
        for path in &engine.authored {
            self.made.entry(path.clone()).and_modify(String::clear);
        }
        // The files that the user adds to a hidden skill are hidden with it, so a pull can overwrite them too.
        let skills = self.made.keys().filter(|file| hidden_as(file) != **file);
        for skill in Vec::from_iter(skills.map(RelPath::parent)) {
            for name in inputs.draft.files_below(&skill)? {
                let path = skill.child(&name);
                if !is_cache(inputs, &skill, &name) && !inputs.is_off_limits(&path) {
                    self.made.entry(path).or_default();
                }
            }
        }
        // A set-up that was never committed can become local, and its files must then be hidden too.
        let outputs = inputs
            .ledger
            .iter()
            .filter(|(_, receipt)| receipt.made_the_file());
        let own = [CONFIG_PATH, LOCK_PATH].map(RelPath::from_trusted);
        for path in outputs.map(|(target, _)| &target.path).chain(&own) {
            if let Ok(real) = inputs.draft.resolve(path)
                && !inputs.project.tree.git.tracks(&real)
            {
                self.made.entry(real).or_default();
            }
        }
        Ok(())
    }

    fn write_block(self, engine: &mut Engine) {
        let inputs = &engine.inputs;
        let tree = &inputs.project.tree;
        let prefix = tree.prefix();
        // Each file keeps its own line, since the block stands in for a lost record.
        let hidden = self
            .made
            .keys()
            .flat_map(|path| [hidden_as(path), path.clone()]);
        let paths = BTreeSet::from_iter(hidden.map(|path| prefix.child(path.as_str())));
        let paths = Vec::from_iter(paths);
        let old = self
            .before
            .as_ref()
            .map_or(&[][..], |content| &content.bytes);
        let mut new = excludes::with_block(old, &self.label, &paths);
        // All worktrees share `info/exclude`, so the block of a removed worktree would still hide the same paths here.
        let worktrees = LazyCell::new(|| tree.git.worktrees());
        let labels = excludes::labels_hiding(&new, &prefix.child(CONFIG_PATH));
        for label in labels.into_iter().filter(|label| *label != self.label) {
            if !worktrees
                .iter()
                .any(|worktree| label_of(worktree, &prefix) == label)
            {
                new = excludes::with_block(&new, &label, &[]);
            } else if inputs.project.config.local && !inputs.config.local {
                engine.plan.alerts.push(STILL_HIDDEN.into());
            }
        }
        tree.assume_excludes("");
        for file in self.rescued.iter().filter(|file| !tree.is_ignored(file)) {
            excludes::append(&mut new, &excludes::pattern(&prefix.child(file.as_str())));
        }
        if new == old {
            return;
        }
        let after = (!new.is_empty()).then(|| Content {
            executable: self.before.as_ref().is_some_and(|old| old.executable),
            ..Content::plain(new)
        });
        engine.plan.user.push(Change {
            path: self.file,
            before: self.before,
            after,
            why: "files to hide from git".into(),
            privacy: Privacy::Open,
        });
    }
}
