//! The local record of one checkout: the receipts that git does not carry, and the texts that merging needs.
//!
//! The receipts have a file of their own, so that a `check` with nothing to do reads no text.

use super::texts::{self, RecordedTexts};
use super::{Checkout, Ledger, Lock, lock, migrate};
use crate::disk::{RECORD_FOLDER, Stamp, State, Tree, read_user_file};
use crate::model::{
    Bytes, Carried, Code, Finding, Original, Receipts, RecordFile, RelPath, Target, digest,
};
use crate::text::{Text, normalized_text, secrets};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

const RECEIPTS: &str = "receipts";
const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &str = "# agentlay's record of this checkout. It is never committed.\n*\n";
const MAX_EARLIER_WRITES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RecordKey {
    /// The text that agentlay last wrote to an output, or last saw there while the output was in step.
    Output(Target),
    /// The texts that agentlay last overwrote in an output that git does not track, newest first and separated by NUL
    /// bytes. An editor that still has one of them open can save it again.
    Overwritten(Target),
    /// The digest of a translation or a server that this checkout removed. A rebase can bring another version back.
    Removed(Target),
    /// A file as it was before agentlay changed it.
    Original(RelPath),
    /// See `Original::unwrapped`.
    Unwrapped(RelPath),
    /// A folder's instruction files as they were before `init --minimal` moved their text.
    BeforeMove(RelPath),
    /// Text that the user typed around a mirror which `--local` hides. Git overwrites such a file without warning.
    Notes(RelPath),
    /// The digest of a file as `undo` left it, if the run that it took back was already committed or staged.
    Undone(RelPath),
    /// The digests of the `not-shared` notes and `restriction-lost` warnings that have already been reported, one on
    /// each line.
    Named,
    /// At home, the ids of the entries that exist on this machine, one on each line.
    Entries,
    /// A copy of the lock, in case the lock is lost before it is committed.
    Lock,
}

#[derive(Clone, Default)]
pub struct Recorded {
    pub bytes: Bytes,
    pub details: Details,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// The commit that was checked out at the write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// The digests of earlier writes that were made while the same commit was checked out. If one of them is committed
    /// later, it does not count as a version that git brought in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<String>,
    /// The digests of earlier texts that were produced from the source, on any commit. A stash or an editor can put
    /// one of them back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<String>,
    #[serde(skip_serializing_if = "Carried::is_empty")]
    pub carried: Carried,
    /// The digest of the real text, where the stored text has a secret masked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmasked: Option<String>,
    /// Identifies the source file of a byte-identical copy, so that a later move of the source onto the copy
    /// can be detected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_stamp: Option<Stamp>,
    /// For notes, the newest entry of git's reflog when they were saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_move: Option<String>,
    /// For an original, the digest of the text that replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
}

fn masked(text: &str) -> String {
    let masked = secrets::mask(text);
    match secrets::find_in_prose(masked.as_bytes()) {
        Some(_) => String::new(),
        None => masked,
    }
}

impl Recorded {
    /// Creates an entry for a text. Any secret in the text is masked, because the record must never hold one.
    pub fn of(bytes: Bytes, mut details: Details) -> Self {
        let Carried { added, replaced } = &mut details.carried;
        for lines in [added, replaced] {
            lines.retain(|line| secrets::find_in_prose(line.as_bytes()).is_none());
        }
        if secrets::find_in_prose(&bytes).is_none() {
            details.unmasked = None;
            return Self { bytes, details };
        }
        details.unmasked = Some(digest(&bytes));
        let bytes = masked(&normalized_text(&bytes)).into_bytes().into();
        Self { bytes, details }
    }

    /// Creates an entry for a file's original bytes, or returns `None` if they hold a secret.
    pub fn original(original: Original) -> Option<Self> {
        let text = Text::lf_of(&original.bytes)?;
        let has_secret = secrets::find_in_prose(text.as_bytes()).is_some()
            || original.is_settings && secrets::mask(&text) != text;
        let details = Details {
            replaced_by: Some(original.replaced_by),
            ..Details::default()
        };
        (!has_secret).then_some(Self {
            bytes: original.bytes,
            details,
        })
    }

    /// Whether this is the text that was recorded.
    pub fn is(&self, text: &str) -> bool {
        match &self.details.unmasked {
            Some(real) => *real == digest(text.as_bytes()),
            None => *self.bytes == *text.as_bytes(),
        }
    }

    /// Returns `Details::earlier` for the next write: this write and those before it, if they were made on
    /// the commit `head`.
    pub fn earlier_on(&self, head: Option<&str>) -> Vec<String> {
        if self.details.head.as_deref() != head {
            return Vec::new();
        }
        self.followed_by(&self.details.earlier)
    }

    /// Returns `Details::superseded` for the next write. This text is included unless it holds a carried edit.
    pub fn superseded(&self) -> Vec<String> {
        match self.details.carried.is_empty() {
            true => self.followed_by(&self.details.superseded),
            false => self.details.superseded.clone(),
        }
    }

    fn followed_by(&self, digests: &[String]) -> Vec<String> {
        let own = self.details.unmasked.clone();
        let own = own.unwrap_or_else(|| digest(&self.bytes));
        let all = std::iter::once(own).chain(digests.iter().cloned());
        all.take(MAX_EARLIER_WRITES).collect()
    }
}

/// The part of the record that every run reads.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Local {
    pub receipts: Receipts,
    /// Whether the set-up was `--local` at the last run.
    pub is_local: bool,
    /// The files that a `--local` set-up created, each with the digest of what agentlay wrote. The digest is empty if
    /// the file has been edited since.
    pub made: BTreeMap<RelPath, String>,
}

impl Local {
    fn parse(text: &str, checkout: Checkout) -> Option<Self> {
        #[derive(Deserialize)]
        struct Made {
            made: BTreeMap<RelPath, String>,
        }
        let receipts = lock::parse_plain(text, checkout.hosts)
            .ok()?
            .ledger
            .receipts;
        let made = match text.split_once("\n[made]\n") {
            Some(_) => {
                let data = crate::document::toml::parse(text).ok()?;
                Some(serde_json::from_value::<Made>(data).ok()?.made)
            }
            None => None,
        };
        Some(Self {
            receipts,
            is_local: made.is_some(),
            made: made.unwrap_or_default(),
        })
    }

    fn render(&self) -> String {
        let ledger = Ledger {
            receipts: self.receipts.clone(),
            ..Ledger::default()
        };
        let mut text = lock::render_local(&ledger);
        if self.is_local {
            text += "\n[made]\n";
            text += &crate::document::toml::pairs(&serde_json::json!(self.made));
        }
        text
    }
}

/// The changes that a run makes to the record. A text of `None` is removed.
#[derive(Default)]
pub struct Changes {
    pub local: Option<Local>,
    pub texts: BTreeMap<RecordKey, Option<Recorded>>,
    pub removes_all: bool,
}

impl Changes {
    /// Returns the changes that even a refused run stores. The user may pull before they run it again, and git would
    /// then overwrite their notes.
    pub fn only_notes(mut self) -> Self {
        self.texts
            .retain(|key, text| matches!(key, RecordKey::Notes(_)) && text.is_some());
        Self {
            texts: self.texts,
            ..Self::default()
        }
    }
}

#[derive(Default)]
pub struct Record {
    pub local: Local,
    /// Whether the project has a `.agentlay` that is not used, because a repository supplied it.
    pub is_distrusted: bool,
    folder: PathBuf,
    is_in_project: bool,
    texts: OnceLock<RecordedTexts>,
    /// The files of an older release that this record was read from. The next run that writes replaces them.
    migrated_from: Option<Vec<PathBuf>>,
}

fn folder_of(tree: &Tree, state: &State, is_trusted: bool) -> (PathBuf, bool) {
    if tree.home.is_none() && is_trusted {
        (tree.root().join(RECORD_FOLDER), true)
    } else {
        (state.record_folder(), false)
    }
}

fn is_a_plain_folder(tree: &Tree) -> bool {
    let node = tree.node(&RelPath::from_trusted(RECORD_FOLDER));
    tree.home.is_some() || matches!(node, None | Some(crate::disk::Node::Folder))
}

impl Record {
    pub fn load(checkout: Checkout, state: &State, lock: &Lock) -> Result<Self, Finding> {
        let tree = checkout.tree;
        // The staged files are checked as a fresh clone would see them, which is without a record.
        if tree.is_staged() {
            return Ok(Self::default());
        }
        let is_trusted = is_a_plain_folder(tree) && !tree.git.checkout().tracks_record;
        let (folder, is_in_project) = folder_of(tree, state, is_trusted);
        let stored = read_local(&folder, checkout)?;
        let mut record = Self {
            is_distrusted: !is_trusted,
            folder,
            is_in_project,
            ..Self::default()
        };
        let written = stored.as_ref().map(|_| record.folder.join(texts::ARCHIVE));
        record.local = stored.unwrap_or_default();
        if let Some(old) = migrate::record(checkout, state, lock, written.as_deref()) {
            let mut texts = RecordedTexts::load(&record.folder);
            for (key, entry) in old.texts {
                texts.insert(key, entry);
            }
            record.texts = OnceLock::from(texts);
            record.local.receipts.extend(old.local.receipts);
            record.local.made.extend(old.local.made);
            record.local.is_local |= old.local.is_local;
            record.migrated_from = Some(old.files);
        }
        Ok(record)
    }

    /// Returns the texts that the journal still has, if this record has lost its own, as after `git clean -x`. The
    /// receipts are not recovered, since the hidden outputs that went with them would then count as deleted.
    pub fn before_a_clean(&self, state: &State) -> Option<Self> {
        let has_writes = self.keys().any(|key| matches!(key, RecordKey::Output(_)));
        (!has_writes).then(|| Self {
            texts: RecordedTexts::of_files(&self.folder, &crate::disk::journalled_record(state))
                .into(),
            ..Self::default()
        })
    }

    /// Whether agentlay has run in the checkout at `root`.
    pub fn is_in(root: &Path) -> bool {
        !matches!(
            read_user_file(&root.join(RECORD_FOLDER).join(RECEIPTS)),
            Ok(None)
        )
    }

    /// Loads only the receipts, for a command that writes nothing and must not wait for git.
    pub fn peek(checkout: Checkout, state: &State) -> Receipts {
        let (folder, _) = folder_of(checkout.tree, state, is_a_plain_folder(checkout.tree));
        let local = read_local(&folder, checkout)
            .ok()
            .flatten()
            .filter(|_| !checkout.tree.is_staged());
        local.unwrap_or_default().receipts
    }

    fn texts(&self) -> &RecordedTexts {
        self.texts.get_or_init(|| RecordedTexts::load(&self.folder))
    }

    pub fn has(&self, key: &RecordKey) -> bool {
        self.texts().has(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &RecordKey> {
        self.texts().keys()
    }

    pub fn get(&self, key: &RecordKey) -> Option<Recorded> {
        self.texts().get(key)
    }

    pub fn last_write(&self, target: &Target) -> Option<Recorded> {
        self.get(&RecordKey::Output(target.clone()))
    }

    /// Returns the texts of `RecordKey::Overwritten`, newest first.
    pub fn overwritten(&self, target: &Target) -> Vec<String> {
        let entry = self.get(&RecordKey::Overwritten(target.clone()));
        let texts = entry
            .iter()
            .flat_map(|entry| entry.bytes.split(|byte| *byte == 0));
        texts
            .map(|text| String::from_utf8_lossy(text).into_owned())
            .collect()
    }

    /// The record's files as they must be after `changes`, in the order in which to write them.
    pub fn files_after(&self, changes: Changes) -> Vec<RecordFile> {
        let file = |name: &str, bytes: Option<Bytes>| RecordFile {
            path: self.folder.join(name),
            bytes,
        };
        let superseded = self.migrated_from.iter().flatten().map(|path| RecordFile {
            path: path.clone(),
            bytes: None,
        });
        let mut files = Vec::new();
        if changes.removes_all {
            files.extend(texts::large_files_except(&self.folder, &BTreeSet::new()));
            files.extend([texts::ARCHIVE, RECEIPTS, IGNORE_FILE].map(|name| file(name, None)));
            files.extend(superseded);
            return files;
        }
        let is_migrated = self.migrated_from.is_some();
        let local = changes.local.as_ref().unwrap_or(&self.local);
        let is_exposed = || {
            let ignore_file = read_user_file(&self.folder.join(IGNORE_FILE))
                .ok()
                .flatten();
            ignore_file.is_none_or(|(_, file)| *file.bytes != *IGNORE_ALL.as_bytes())
                && self.folder.exists()
        };
        if changes.texts.is_empty()
            && *local == self.local
            && !is_migrated
            && !(self.is_in_project && is_exposed())
        {
            return files;
        }
        if self.is_in_project {
            files.push(file(IGNORE_FILE, Some(IGNORE_ALL.as_bytes().into())));
        }
        if !changes.texts.is_empty() || is_migrated {
            files.extend(self.texts().files_after(changes.texts));
        }
        files.push(file(RECEIPTS, Some(local.render().into_bytes().into())));
        files.extend(superseded);
        files
    }
}

/// Reads the receipts file. Damage to it is an error, because without the receipts agentlay would mistake its own
/// hidden outputs for the user's files.
fn read_local(folder: &Path, checkout: Checkout) -> Result<Option<Local>, Finding> {
    let path = folder.join(RECEIPTS);
    let refusal = |cause: String| {
        let shown = match RelPath::below(checkout.tree.root(), &path) {
            Some(inside) => checkout.tree.show(&inside),
            None => path.display().to_string(),
        };
        let message =
            format!("{shown} {cause}, so agentlay cannot tell which git-ignored files are its own");
        let fix = "restore the file, or delete it; copies that equal their sources are then recognised again";
        Finding::new(Code::FileRefused, shown, message, fix)
    };
    let Some((_, content)) = read_user_file(&path).map_err(|error| refusal(error.to_string()))?
    else {
        return Ok(None);
    };
    let local = Text::lf_of(&content.bytes).and_then(|text| Local::parse(&text, checkout));
    local.map(Some).ok_or_else(|| refusal("is damaged".into()))
}
