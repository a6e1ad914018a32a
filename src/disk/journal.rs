//! The journal of each transaction. It is written before the first file changes, and is kept for `undo`.

use super::State;
use super::archive::{Archive, ArchiveWriter, Span};
use super::state::{entries, keep_newest, write_durably};
use crate::model::{Bytes, Content, Privacy, Progress, UserChange};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

const PENDING: &str = "pending";
const DONE: &str = "done";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Scope {
    Project,
    User,
    /// The local record, which must change together with the files that it describes.
    State,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Step<B = Bytes> {
    pub path: PathBuf,
    pub scope: Scope,
    pub privacy: Privacy,
    pub before: Option<Version<B>>,
    pub after: Option<Version<B>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Version<B = Bytes> {
    pub bytes: B,
    pub executable: bool,
    /// The permission bits. With `None`, the umask decides them.
    pub mode: Option<u32>,
}

impl Version {
    pub fn content(&self) -> Content {
        Content {
            bytes: self.bytes.clone(),
            executable: self.executable,
        }
    }
}

impl Step {
    pub fn change(&self) -> UserChange {
        UserChange {
            path: self.path.clone(),
            before: self.before.as_ref().map(Version::content),
            after: self.after.as_ref().map(Version::content),
            why: String::new(),
            privacy: self.privacy,
        }
    }

    pub fn progress(&self, now: &Option<Version>) -> Progress {
        self.change()
            .progress(now.as_ref().map(Version::content).as_ref())
    }

    /// Keeps a mode that was set after the step, unless the step changes the mode itself.
    pub fn keep_mode_of(&mut self, now: &Option<Version>) {
        if let (Some(before), Some(after), Some(now)) = (&self.before, &mut self.after, now)
            && before.mode == after.mode
        {
            (after.mode, after.executable) = (now.mode, now.executable);
        }
    }
}

impl<B> Step<B> {
    fn convert<'a, T>(&'a self, mut convert: impl FnMut(&'a B) -> Option<T>) -> Option<Step<T>> {
        let mut side = |version: &'a Option<Version<B>>| match version {
            Some(v) => Some(Some(Version {
                bytes: convert(&v.bytes)?,
                executable: v.executable,
                mode: v.mode,
            })),
            None => Some(None),
        };
        let (before, after) = (side(&self.before)?, side(&self.after)?);
        Some(Step {
            path: self.path.clone(),
            scope: self.scope,
            privacy: self.privacy,
            before,
            after,
        })
    }

    pub fn reversed(self) -> Self {
        Self {
            before: self.after,
            after: self.before,
            ..self
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Transaction<B = Bytes> {
    pub command: String,
    pub steps: Vec<Step<B>>,
    /// The folders that the transaction creates, outermost first.
    pub new_folders: Vec<PathBuf>,
}

impl Transaction {
    /// Writes the pending journal, and returns its path. `name` is the run's timestamp, a dot, and the transaction's
    /// number in the run.
    pub fn begin(&self, project_state: &Path, name: &str) -> io::Result<PathBuf> {
        let folder = project_state.join("journal");
        super::platform::create_private_folders(&folder)?;
        let mut writer = ArchiveWriter::default();
        let steps = self
            .steps
            .iter()
            .filter_map(|step| step.convert(|bytes| Some(writer.add(bytes))))
            .collect();
        let index = Transaction {
            command: self.command.clone(),
            steps,
            new_folders: self.new_folders.clone(),
        };
        let file = folder.join(format!("{name}.{PENDING}"));
        write_durably(&file, |out| writer.write_to(out, index))?;
        Ok(file)
    }

    pub fn commit(pending: &Path) -> io::Result<()> {
        fs::rename(pending, pending.with_extension(DONE))?;
        pending.parent().map(keep_newest);
        Ok(())
    }

    /// Reads a journal. Returns `None` if it is truncated, which means that its run had not changed any file yet.
    pub fn read(file: &Path) -> Option<Self> {
        let (data, index): (_, Transaction<Span>) = Archive::open(file)?;
        let steps = index
            .steps
            .iter()
            .map(|step| step.convert(|span| data.get(*span)))
            .collect::<Option<_>>()?;
        Some(Self {
            command: index.command,
            steps,
            new_folders: index.new_folders,
        })
    }
}

fn journals(state: &State, ending: &str) -> Vec<PathBuf> {
    let all = state
        .readable()
        .into_iter()
        .flat_map(|folder| entries(&folder.join("journal")));
    let mut files: Vec<PathBuf> = all
        .filter(|file| file.extension().is_some_and(|end| end == ending))
        .collect();
    files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
    files
}

pub(super) fn interrupted(state: &State) -> Vec<PathBuf> {
    journals(state, PENDING)
}

/// Returns the files of the local record as the last journalled run left them, by their full paths.
pub fn journalled_record(state: &State) -> HashMap<PathBuf, Bytes> {
    let mut files = HashMap::new();
    let finished = journals(state, DONE);
    let transactions = finished.iter().filter_map(|file| Transaction::read(file));
    for step in transactions.flat_map(|transaction| transaction.steps) {
        match step.after {
            Some(after) if step.scope == Scope::State => files.insert(step.path, after.bytes),
            _ => files.remove(&step.path),
        };
    }
    files
}

/// A finished run, which `undo` can revert.
pub struct Run {
    pub(super) files: Vec<PathBuf>,
    pub(super) transactions: Vec<Transaction>,
}

impl Run {
    pub fn last(state: &State) -> Option<Self> {
        let mut files = journals(state, DONE);
        let stamp = files.last()?.file_prefix()?.to_owned();
        files.retain(|file| file.file_prefix() == Some(&stamp));
        Some(Self {
            transactions: files
                .iter()
                .map(|file| Transaction::read(file))
                .collect::<Option<_>>()?,
            files,
        })
    }

    pub fn command(&self) -> &str {
        self.transactions
            .first()
            .map_or("", |transaction| &transaction.command)
    }

    /// What the run did to the project's and the user's files.
    pub fn changes(&self) -> Vec<UserChange> {
        let steps = self
            .transactions
            .iter()
            .flat_map(|transaction| &transaction.steps);
        steps
            .filter(|step| step.scope != Scope::State)
            .map(Step::change)
            .collect()
    }
}
