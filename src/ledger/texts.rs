//! The texts of the local record, which are the bases for merging edits.
//!
//! Small texts share one archive. A large text has a file of its own, named by its content, so that a run neither
//! copies nor rewrites it unless it changes.

use super::record::{Details, RecordKey, Recorded};
use crate::disk::archive::{Archive, ArchiveWriter, Span};
use crate::disk::{names_in_user_folder, read_user_file};
use crate::model::{Bytes, RecordFile, digest};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};

pub const ARCHIVE: &str = "texts";
const LARGE_PREFIX: &str = "text-";
const MAX_SMALL_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Location {
    InArchive(Span),
    OwnFile(String),
}

#[derive(Serialize, Deserialize)]
struct Indexed {
    key: RecordKey,
    bytes: Location,
    #[serde(flatten)]
    details: Details,
}

#[derive(Clone)]
enum Stored {
    Held(Recorded),
    /// A large text is read from the named file each time that it is needed.
    OwnFile(String, Details),
}

#[derive(Default)]
pub struct RecordedTexts {
    folder: PathBuf,
    entries: BTreeMap<RecordKey, Stored>,
}

/// Returns the file name for a large text. It includes the length, because the CRLF and LF forms of a text have
/// the same digest.
fn file_name(bytes: &[u8]) -> String {
    format!("{LARGE_PREFIX}{}-{}", digest(bytes), bytes.len())
}

fn read_entries(
    (archive, index): (Archive<impl Read + Seek>, Vec<Indexed>),
) -> Option<BTreeMap<RecordKey, Stored>> {
    let entry = |Indexed {
                     key,
                     bytes,
                     details,
                 }| {
        let stored = match bytes {
            Location::InArchive(span) => Stored::Held(Recorded {
                bytes: archive.get(span)?,
                details,
            }),
            Location::OwnFile(name) if crate::model::words::is_alphanumeric_or(&name, "-") => {
                Stored::OwnFile(name, details)
            }
            Location::OwnFile(_) => return None,
        };
        Some((key, stored))
    };
    index.into_iter().map(entry).collect()
}

impl RecordedTexts {
    /// Loads the texts, and treats a damaged or missing archive as empty. `sync` then falls back on git history,
    /// or asks the user.
    pub fn load(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            entries: Archive::open(&folder.join(ARCHIVE))
                .and_then(read_entries)
                .unwrap_or_default(),
        }
    }

    /// Loads the texts from copies of the folder's files, by their full paths.
    pub fn of_files(folder: &Path, files: &HashMap<PathBuf, Bytes>) -> Self {
        let mut entries = files
            .get(&folder.join(ARCHIVE))
            .and_then(|bytes| read_entries(Archive::read(Cursor::new(bytes))?))
            .unwrap_or_default();
        for stored in entries.values_mut() {
            if let Stored::OwnFile(name, details) = stored
                && let Some(bytes) = files.get(&folder.join(name))
            {
                let (bytes, details) = (bytes.clone(), details.clone());
                *stored = Stored::Held(Recorded { bytes, details });
            }
        }
        Self {
            folder: folder.to_owned(),
            entries,
        }
    }

    pub fn insert(&mut self, key: RecordKey, entry: Recorded) {
        self.entries.insert(key, Stored::Held(entry));
    }

    pub fn has(&self, key: &RecordKey) -> bool {
        self.entries.contains_key(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &RecordKey> {
        self.entries.keys()
    }

    pub fn get(&self, key: &RecordKey) -> Option<Recorded> {
        match self.entries.get(key)? {
            Stored::Held(entry) => Some(entry.clone()),
            Stored::OwnFile(name, details) => {
                let (_, file) = read_user_file(&self.folder.join(name)).ok()??;
                (file_name(&file.bytes) == *name).then(|| Recorded {
                    bytes: file.bytes,
                    details: details.clone(),
                })
            }
        }
    }

    /// Returns the files to write for these changes, followed by the files to remove. A change of `None`
    /// removes that text.
    pub fn files_after(&self, changes: BTreeMap<RecordKey, Option<Recorded>>) -> Vec<RecordFile> {
        let mut entries = self.entries.clone();
        for (key, change) in changes {
            match change {
                Some(entry) => entries.insert(key, Stored::Held(entry)),
                None => entries.remove(&key),
            };
        }
        let mut writer = ArchiveWriter::default();
        let (mut index, mut large) = (Vec::new(), BTreeMap::new());
        for (key, stored) in &entries {
            let (bytes, details) = match stored {
                Stored::OwnFile(name, details) => (Location::OwnFile(name.clone()), details),
                Stored::Held(Recorded { bytes, details }) if bytes.len() <= MAX_SMALL_BYTES => {
                    (Location::InArchive(writer.add(bytes)), details)
                }
                Stored::Held(Recorded { bytes, details }) => {
                    let name = file_name(bytes);
                    large.insert(name.clone(), bytes.clone());
                    (Location::OwnFile(name), details)
                }
            };
            index.push(Indexed {
                key: key.clone(),
                bytes,
                details: details.clone(),
            });
        }
        let in_use = index.iter().filter_map(|entry| match &entry.bytes {
            Location::OwnFile(name) => Some(name.as_str()),
            Location::InArchive(_) => None,
        });
        let unused = large_files_except(&self.folder, &in_use.collect());
        let archive = (ARCHIVE.to_owned(), Bytes::from(writer.into_bytes(&index)));
        let written = large.into_iter().chain([archive]);
        let written = written.map(|(name, bytes)| RecordFile {
            path: self.folder.join(name),
            bytes: Some(bytes),
        });
        written.chain(unused).collect()
    }
}

/// Returns a removal for each large text in the record's folder that is not among those to keep.
pub fn large_files_except(folder: &Path, kept: &BTreeSet<&str>) -> Vec<RecordFile> {
    let mut names = names_in_user_folder(folder).unwrap_or_default();
    names.retain(|name| name.starts_with(LARGE_PREFIX) && !kept.contains(name.as_str()));
    let removal = |name| RecordFile {
        path: folder.join(name),
        bytes: None,
    };
    names.into_iter().map(removal).collect()
}
