//! The only code that writes users' files. It takes the lock, confirms that nothing has changed since it was read,
//! writes the journal, stages each file beside its target, and renames it into place.

use super::journal::{self, Run, Scope, Step, Transaction, Version};
use super::staging::{
    FLUSHES_DISKS, first_link_above, flush_disks_of, put_in_place, read_version, stage, stage_with,
    staging_path,
};
use super::state::{stamp, state_error};
use super::{State, Tree, exclusion, map_in_parallel, platform, record_files};
use crate::model::{Change, Content, Error, ErrorCode, Plan, Privacy, Progress, with_slashes};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// When at least this many files are replaced, one flush of the whole disk costs less than a flush of each file.
const MANY_FILES: usize = 64;

/// A callback that runs before each step that can fail. Tests use it to inject failures.
type Checkpoint = Box<dyn Fn() -> io::Result<()> + Sync>;

/// The right to write in one project, held by one process at a time.
pub struct Writer<'a> {
    root: &'a Path,
    state: &'a State,
    checkpoint: Checkpoint,
    /// The commands whose interrupted runs were rolled back when the lock was taken.
    pub recovered: Vec<String>,
    _lock: File,
}

#[derive(Default)]
pub struct Applied {
    /// The path of each user-level file that was backed up, with the path of its backup.
    pub backups: Vec<(PathBuf, PathBuf)>,
}

impl<'a> Writer<'a> {
    pub fn acquire(root: &'a Path, state: &'a State) -> Result<Self, Error> {
        let checkpoint = Box::new(|| Ok(()));
        let mut writer = Self {
            root,
            state,
            checkpoint,
            recovered: Vec::new(),
            _lock: exclusion::lock(root, state)?,
        };
        for file in journal::interrupted(state) {
            if let Some(transaction) = Transaction::read(&file) {
                writer
                    .roll_back(&transaction)
                    .map_err(|cause| Error::io("roll back an interrupted run", &cause))?;
                writer.recovered.push(transaction.command);
            }
            // In a sandbox the journal may be read-only. Rolling it back again later is harmless.
            _ = fs::remove_file(file);
        }
        Ok(writer)
    }

    /// Returns the error that a read-only file or folder would cause, so that a dry run can report it.
    pub fn foresee(root: &Path, plan: &Plan) -> Result<(), Error> {
        let mut paths = plan
            .project
            .iter()
            .map(|change| change.path.under(root))
            .chain(plan.user.iter().map(|change| change.path.clone()));
        let is_read_only = |path: &PathBuf| {
            let folder = path.ancestors().skip(1).find(|folder| folder.is_dir());
            fs::metadata(path).is_ok_and(|file| file.permissions().readonly())
                || !folder.is_some_and(platform::is_writable_folder)
        };
        paths.find(is_read_only).map_or(Ok(()), |path| {
            Err(write_error(
                root,
                &path,
                &io::ErrorKind::PermissionDenied.into(),
            ))
        })
    }

    pub fn apply(&self, tree: &Tree, plan: &Plan, command: &str) -> Result<Applied, Error> {
        let mut applied = Applied::default();
        if plan.project.is_empty() {
            // Recording a newly agreed text is not a run that `undo` should revert, so it needs no transaction. If the
            // record cannot be written, the command still succeeds.
            _ = record_files::update(plan);
        }
        if plan.is_empty() {
            return Ok(applied);
        }
        let planned = plan.project.iter().map(|change| change.path.as_str());
        if let Some(path) = tree.changed_since_reading(&planned.collect()) {
            return Err(changed_meanwhile(path));
        }
        let confirm = |change: &Change| {
            self.confirmed(change.path.under(tree.root()), Scope::Project, change)
        };
        let mut steps = map_in_parallel(&plan.project, confirm)
            .into_iter()
            .collect::<Result<Vec<_>, _>>()?;
        // New files at home are private to the user. A copy must not be readable by more people than its source, and
        // nobody else needs to read these files.
        let new = steps
            .iter_mut()
            .filter(|step| tree.home.is_some() && step.before.is_none());
        for version in new.filter_map(|step| step.after.as_mut()) {
            version.mode = Some(platform::with_executable(0o600, version.executable));
        }
        let user = plan
            .user
            .iter()
            .map(|change| self.confirmed(change.path.clone(), Scope::User, change));
        let user = user.collect::<Result<Vec<_>, _>>()?;
        if let Some(link) = first_link_above(steps.iter().chain(&user).map(|step| &*step.path)) {
            return Err(changed_meanwhile(self.show(link)));
        }
        let folder = self.state_folder()?;
        let run = stamp();
        if !steps.is_empty() {
            steps.extend(
                record_files::steps(plan)
                    .map_err(|cause| Error::io("read the local record", &cause))?,
            );
            self.transact(tree, &folder, &format!("{run}.0"), command, steps)?;
        }
        for (number, step) in user.into_iter().enumerate() {
            if let Some(before) = step
                .before
                .as_ref()
                .filter(|_| step.privacy != Privacy::Open)
            {
                let backup = self
                    .state
                    .back_up(&step.path, &before.bytes)
                    .map_err(|cause| state_error(&cause))?;
                applied.backups.push((step.path.clone(), backup));
            }
            self.transact(
                tree,
                &folder,
                &format!("{run}.{}", number + 1),
                command,
                vec![step],
            )
            .map_err(|mut error| {
                if !plan.project.is_empty() {
                    error
                        .message
                        .push_str(" The project's own files were written.");
                }
                error
            })?;
        }
        State::forget_old_projects(&folder);
        Ok(applied)
    }

    /// Reverts a run. The caller has checked that no file has been edited since.
    pub fn undo(&self, run: Run) -> Result<(), Error> {
        let mut steps = Vec::new();
        let mut made = Vec::new();
        for transaction in run.transactions.into_iter().rev() {
            made.extend(transaction.new_folders);
            for mut step in transaction.steps.into_iter().rev().map(Step::reversed) {
                let now = self.read_version(&step.path)?;
                match step.progress(&now) {
                    _ if step.scope == Scope::State && now.is_none() && step.after.is_none() => {
                        continue;
                    }
                    _ if step.scope == Scope::State => {}
                    Progress::Made => continue,
                    Progress::NotMade => self.check_writable(&step.path, now.as_ref())?,
                    Progress::EditedSince => return Err(changed_meanwhile(self.show(&step.path))),
                }
                step.keep_mode_of(&now);
                step.before = now;
                steps.push(step);
            }
        }
        let pending = self.perform(
            &self.state_folder()?,
            &format!("{}.0", stamp()),
            "undo",
            steps,
        )?;
        made.iter()
            .rev()
            .for_each(|folder| _ = fs::remove_dir(folder));
        // The undo's own journal is removed first. In the other order, a kill between the two removals would roll the
        // undo back, and the run's journal would no longer be there for a second attempt.
        std::iter::once(&pending)
            .chain(&run.files)
            .try_for_each(fs::remove_file)
            .map_err(|cause| state_error(&cause))
    }

    fn state_folder(&self) -> Result<PathBuf, Error> {
        self.state.writable().map_err(|cause| state_error(&cause))
    }

    fn show(&self, path: &Path) -> String {
        with_slashes(path.strip_prefix(self.root).unwrap_or(path))
    }

    fn read_version(&self, path: &Path) -> Result<Option<Version>, Error> {
        read_version(path).map_err(|cause| Error::io(format!("read {}", self.show(path)), &cause))
    }

    fn confirmed<P>(&self, path: PathBuf, scope: Scope, change: &Change<P>) -> Result<Step, Error> {
        let before = self.read_version(&path)?;
        if before.as_ref().map(Version::content) != change.before {
            return Err(changed_meanwhile(self.show(&path)));
        }
        self.check_writable(&path, before.as_ref())?;
        let after = change.after.clone().map(|Content { bytes, executable }| {
            let mode = before
                .as_ref()
                .and_then(|old| old.mode)
                .map(|mode| platform::with_executable(mode, executable));
            Version {
                bytes,
                executable,
                mode,
            }
        });
        Ok(Step {
            path,
            scope,
            privacy: change.privacy,
            before,
            after,
        })
    }

    /// Fails if the file is write-protected. The check is needed because a rename would silently replace such a file.
    fn check_writable(&self, path: &Path, now: Option<&Version>) -> Result<(), Error> {
        match now.and_then(|version| version.mode) {
            Some(mode) if mode & 0o222 == 0 => Err(write_error(
                self.root,
                path,
                &io::ErrorKind::PermissionDenied.into(),
            )),
            _ => Ok(()),
        }
    }

    fn transact(
        &self,
        tree: &Tree,
        folder: &Path,
        name: &str,
        command: &str,
        steps: Vec<Step>,
    ) -> Result<(), Error> {
        let removed: Vec<PathBuf> = steps
            .iter()
            .filter(|s| s.after.is_none())
            .map(|s| s.path.clone())
            .collect();
        let pending = self.perform(folder, name, command, steps)?;
        removed
            .iter()
            .for_each(|file| remove_emptied_folders(tree, file));
        Transaction::commit(&pending).map_err(|cause| state_error(&cause))
    }

    /// Performs all the steps or none of them. Returns the path of the journal, which is still pending.
    fn perform(
        &self,
        folder: &Path,
        name: &str,
        command: &str,
        steps: Vec<Step>,
    ) -> Result<PathBuf, Error> {
        let written = steps
            .iter()
            .filter(|step| step.after.is_some() && step.before.is_none());
        let parents: BTreeSet<&Path> = written.filter_map(|step| step.path.parent()).collect();
        let missing = parents
            .into_iter()
            .flat_map(|parent| parent.ancestors().take_while(|folder| !folder.is_dir()));
        let new_folders = missing
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(Path::to_path_buf)
            .collect();
        let transaction = Transaction {
            command: command.to_owned(),
            steps,
            new_folders,
        };
        let pending = (self.checkpoint)()
            .and_then(|()| transaction.begin(folder, name))
            .map_err(|e| state_error(&e))?;
        if let Err((path, cause)) = self.carry_out(&transaction) {
            let mut error = write_error(self.root, path, &cause);
            match self.roll_back(&transaction) {
                Ok(()) => _ = fs::remove_file(pending),
                Err(_) => {
                    error.message = format!(
                        "cannot write {}: {cause}. Run agentlay again to recover.",
                        self.show(path)
                    )
                }
            }
            return Err(error);
        }
        Ok(pending)
    }

    /// Everything is staged before anything is renamed, so a full disk or a read-only folder changes no file.
    fn carry_out<'t>(&self, transaction: &'t Transaction) -> Result<(), (&'t Path, io::Error)> {
        let attempt = |path: &'t Path, action: &dyn Fn() -> io::Result<()>| {
            (self.checkpoint)()
                .and_then(|()| action())
                .map_err(|cause| (path, cause))
        };
        let displaced = displaced(&transaction.steps);
        for step in &displaced {
            attempt(&step.path, &|| put_in_place(step))?;
        }
        for folder in &transaction.new_folders {
            attempt(folder, &|| fs::create_dir(folder))?;
        }
        let displaced: BTreeSet<&Path> = displaced.iter().map(|step| &*step.path).collect();
        let mut steps: Vec<&'t Step> = transaction.steps.iter().collect();
        steps.retain(|step| !displaced.contains(&*step.path));
        let replaced: Vec<&Path> = steps
            .iter()
            .filter(|step| step.before.is_some() && step.after.is_some())
            .map(|step| &*step.path)
            .collect();
        let flushes_each = replaced.len() < MANY_FILES || !FLUSHES_DISKS;
        map_in_parallel(&steps, |step| {
            attempt(&step.path, &|| stage_with(step, flushes_each))
        })
        .into_iter()
        .collect::<Result<(), _>>()?;
        if let (false, Some(first)) = (flushes_each, replaced.first()) {
            attempt(first, &|| flush_disks_of(&replaced))?;
        }
        steps
            .iter()
            .try_for_each(|step| attempt(&step.path, &|| put_in_place(step)))
    }

    /// Restores each file that still holds what the transaction wrote. A file that has been edited since is left alone.
    fn roll_back(&self, transaction: &Transaction) -> io::Result<()> {
        let mut steps: Vec<&Step> = transaction.steps.iter().rev().collect();
        steps
            .retain(|step| step.scope == Scope::State || first_link_above([&*step.path]).is_none());
        for step in &steps {
            _ = fs::remove_file(staging_path(&step.path));
        }
        // A displaced file can be restored only after the new files that took its place have been removed.
        let displaced = displaced(&transaction.steps);
        let displaced: BTreeSet<&Path> = displaced.iter().map(|step| &*step.path).collect();
        steps.sort_by_key(|step| displaced.contains(&*step.path));
        for step in steps {
            if read_version(&step.path).is_ok_and(|now| step.progress(&now) == Progress::Made) {
                let back = step.clone().reversed();
                back.path.parent().map_or(Ok(()), fs::create_dir_all)?;
                stage(&back).and_then(|()| put_in_place(&back))?;
            }
        }
        for folder in transaction.new_folders.iter().rev() {
            _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

/// Returns the removals that make room for a new file. They remove either a file that has the name of a folder on the
/// new file's path, or the files in a folder that has the new file's name.
fn displaced(steps: &[Step]) -> Vec<&Step> {
    let new = steps
        .iter()
        .filter(|step| step.before.is_none() && step.after.is_some());
    let new: BTreeSet<&Path> = new.map(|step| &*step.path).collect();
    let is_in_the_way = |path: &Path| {
        let next = new.range(path..).next();
        next.is_some_and(|file| file.starts_with(path))
            || path.ancestors().any(|folder| new.contains(folder))
    };
    steps
        .iter()
        .filter(|step| step.after.is_none() && is_in_the_way(&step.path))
        .collect()
}

fn remove_emptied_folders(tree: &Tree, file: &Path) {
    let is_ours = |folder: &&Path| {
        folder.starts_with(tree.root())
            && *folder != tree.root()
            && tree.home.as_ref().is_none_or(|home| !home.keeps(folder))
    };
    _ = file
        .ancestors()
        .skip(1)
        .take_while(is_ours)
        .try_for_each(fs::remove_dir);
}

fn write_error(root: &Path, path: &Path, cause: &io::Error) -> Error {
    let path = with_slashes(path.strip_prefix(root).unwrap_or(path));
    match cause.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Error::new(
            ErrorCode::ReadOnly,
            format!(
                "cannot write {path}: it is read-only. An agent's sandbox is the likely cause: it may protect \
                     .agents, .git and the host's own folder. Run this outside the sandbox, or make the path \
                     writable. Nothing was changed."
            ),
        ),
        _ => Error::new(
            ErrorCode::Io,
            format!("cannot write {path}: {cause}. Nothing was changed."),
        ),
    }
}

fn changed_meanwhile(path: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorCode::ChangedMeanwhile,
        format!("{path} changed after it was read. Nothing was written; run this again."),
    )
}

#[cfg(test)]
mod tests;
