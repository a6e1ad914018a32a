//! `--local`: keeping what agentlay makes out of git's sight, and giving way when the team commits it.

use crate::disk::excludes;
use crate::disk::read_user_file;
use crate::model::{
    CONFIG_PATH, Carried, Change, Code, Content, Finding, Privacy, RelPath, StateUpdate, digest,
};
use crate::plan::Engine;
use crate::produce::Rewrite;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::PathBuf;

const RECORD_KEY: &str = "\0local";
const STILL_HIDDEN: &str = "Another worktree's local set-up hides these files from git here too: run `agentlay uninstall` there before you commit.";

/// The files that agentlay made, each with the digest that it left. One that was edited since has none.
type Made = BTreeMap<String, String>;

/// This project's block in `info/exclude`.
pub struct Hidden {
    file: PathBuf,
    before: Option<Content>,
    label: String,
    made: Made,
}

fn digest_of(content: Option<Content>) -> Option<String> {
    content.map(|content| digest(&content.bytes))
}

fn label_of(worktree: &str, project: &RelPath) -> String {
    digest(format!("{worktree}/{project}").as_bytes())
}

/// What git tracks is the team's now. If that is the config too, the files that only our own choices made go.
pub fn give_way(engine: &mut Engine) -> Result<Option<Hidden>, Finding> {
    let (project, tree) = (engine.inputs.project, &engine.inputs.project.tree);
    let is_local = engine.inputs.config.local || project.config.local;
    let recorded = (is_local || !engine.is_checking())
        .then(|| project.record().last_write(RECORD_KEY))
        .flatten();
    let recorded: Made = recorded
        .and_then(|last| serde_json::from_slice(&last.bytes).ok())
        .unwrap_or_default();
    if !is_local && recorded.is_empty() {
        return Ok(None);
    }
    let refused =
        |message: &str, fix: &str| Finding::new(Code::FileRefused, CONFIG_PATH, message, fix);
    let (file, worktree) = tree.git.exclude_file().ok_or_else(|| {
        refused(
            "local use needs a git repository, and git",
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
    let (file, before) =
        match read_user_file(&file).map_err(|error| error.finding(file.display()))? {
            Some((real, content)) => (real, Some(content)),
            None => (
                file.parent()
                    .and_then(|folder| crate::disk::real_path(folder).ok())
                    .map_or(file.clone(), |folder| folder.join("exclude")),
                None,
            ),
        };
    let (prefix, bytes) = (
        tree.prefix(),
        before.as_ref().map_or(&[][..], |content| &content.bytes),
    );
    let label = label_of(&worktree, &prefix);
    let paths = excludes::paths_in(bytes, &label)
        .into_iter()
        .filter_map(|path| path.inside(prefix.as_str()).map(RelPath::from_trusted));
    let mut made = Made::new();
    for path in paths {
        let is_unedited =
            digest_of(engine.inputs.draft.get(&path)).as_ref() == recorded.get(path.as_str());
        let is_the_teams = engine.inputs.lock.files.contains_key(&path)
            || engine.inputs.lock.settings.contains_key(&path);
        if tree.git.tracks(&path) && is_local {
            engine.inputs.lock.files.remove(&path);
            engine.inputs.lock.settings.remove(&path);
            engine.plan.messages.push(format!(
                "Git tracks {path} now, so agentlay leaves it to the team."
            ));
        } else if is_local {
            made.insert(
                path.to_string(),
                recorded
                    .get(path.as_str())
                    .filter(|_| is_unedited)
                    .cloned()
                    .unwrap_or_default(),
            );
        } else if tree.git.tracks(&path) || is_the_teams || !engine.inputs.draft.is_file(&path) {
            continue;
        } else if is_unedited {
            engine.write(Rewrite::removal(
                &path,
                "made for your local set-up, which the team's replaces",
            ))?;
        } else {
            engine.report(Finding::kept(
                &path,
                "your local set-up made it, and it was edited",
            ));
        }
    }
    Ok(Some(Hidden {
        file,
        before,
        label,
        made,
    }))
}

impl Hidden {
    /// Brings the block in line with the finished draft.
    pub fn update(mut self, engine: &mut Engine) -> Result<(), Finding> {
        let (inputs, tree) = (&engine.inputs, &engine.inputs.project.tree);
        for path in inputs
            .draft
            .changed()
            .filter(|path| !engine.carried_to.contains(*path))
        {
            if inputs.is_off_limits(path) {
                let message = format!("this would change {path}, which git tracks or would show");
                return Err(Finding::new(
                    Code::FileRefused,
                    path,
                    message,
                    "leave out the option that moves text, or run `agentlay init --no-local` first",
                ));
            }
            if tree.node(path).is_none()
                || self
                    .made
                    .get(path.as_str())
                    .is_some_and(|digest| !digest.is_empty())
            {
                self.made.insert(
                    path.to_string(),
                    digest_of(inputs.draft.get(path)).unwrap_or_default(),
                );
            }
        }
        self.made.retain(|path, _| {
            inputs.config.local
                && inputs.wants_core
                && inputs.draft.is_file(&RelPath::from_trusted(path))
        });
        let made = self.made.keys().map(|path| RelPath::from_trusted(path));
        let shown = made.filter(|path| inputs.is_off_limits(path)).map(|path| {
            let message =
                format!("git shows {path}, since a line with `!` in a .gitignore names it");
            let fix = "do not commit it, or take it out with `agentlay uninstall`";
            Finding::new(Code::TrackedSkipped, &path, message, fix)
        });
        engine.plan.findings.extend(shown);
        let paths: Vec<RelPath> = self
            .made
            .keys()
            .map(|path| tree.prefix().child(path))
            .collect();
        let old = self
            .before
            .as_ref()
            .map_or(&[][..], |content| &content.bytes);
        let mut new = excludes::with_block(old, &self.label, &paths);
        // A worktree that was removed leaves its block, which hides the same names here.
        let (prefix, worktrees) = (tree.prefix(), LazyCell::new(|| tree.git.worktrees()));
        let labels = excludes::labels_hiding(&new, &prefix.child(CONFIG_PATH));
        for label in labels.into_iter().filter(|label| *label != self.label) {
            let is_its = |worktree: &String| label_of(worktree, &prefix) == label;
            if !worktrees.iter().any(is_its) {
                new = excludes::with_block(&new, &label, &[]);
            } else if inputs.project.config.local && !inputs.config.local {
                engine.plan.alerts.push(STILL_HIDDEN.into());
            }
        }
        if new != old {
            let after = (!new.is_empty()).then(|| Content {
                executable: self.before.as_ref().is_some_and(|old| old.executable),
                ..Content::plain(new)
            });
            engine.plan.user.push(Change {
                path: self.file,
                before: self.before,
                after,
                why: "what git is not to show".into(),
                privacy: Privacy::Open,
            });
        }
        let record = serde_json::to_vec(&self.made).unwrap_or_default();
        if inputs
            .project
            .record()
            .last_write(RECORD_KEY)
            .is_none_or(|last| *last.bytes != *record)
        {
            engine.plan.state_updates.insert(
                RECORD_KEY.into(),
                StateUpdate::Written(record.into(), Carried::default()),
            );
        }
        Ok(())
    }
}
