//! The write record: what agentlay last wrote or saw in step in this checkout, and the originals that it replaced.

use super::State;
use super::archive::{PackFile, Packer, Span, Unpacker};
use crate::model::{Bytes, Carried, Original, RelPath, StateUpdate, digest};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::SystemTime;

pub(super) const FILE_NAME: &str = "memory";
const MAX_EARLIER_WRITES: usize = 16;

const MAX_HELD_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct WriteRecord {
    entries: BTreeMap<String, Recorded<Stored>>,
    file: PathBuf,
    header: Vec<u8>,
}

enum Stored {
    Held(Bytes),
    /// A large text is read each time that it is needed.
    InFile(Span),
}

/// One output's last write, or one file's original.
#[derive(Serialize, Deserialize)]
pub struct Recorded<B = Bytes> {
    pub bytes: B,
    #[serde(flatten)]
    pub details: Details,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Details {
    /// The commit that was checked out at the write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<String>,
    /// The digests of the writes before this one on the same commit. To commit one of them brings in nothing new.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<String>,
    #[serde(default, skip_serializing_if = "Carried::is_empty")]
    pub carried: Carried,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced_by: Option<String>,
    /// Tells which of two state folders has the later record. No decision on a file looks at it.
    time: SystemTime,
}

impl WriteRecord {
    pub const LOCK_KEY: &str = "\0lock";

    /// A damaged or missing record is an empty one. Git history then serves, or `sync` asks.
    pub fn load(state: &State) -> Self {
        let unpack = |file: PathBuf| {
            let mut packed = PackFile::open(&file)?;
            let (index, _): (BTreeMap<String, Recorded<Span>>, _) = Unpacker::open(&packed.header)?;
            let mut entries = BTreeMap::new();
            for (key, Recorded { bytes, details }) in index {
                let bytes = match bytes.length() {
                    ..=MAX_HELD_BYTES => Stored::Held(packed.get(bytes)?),
                    _ => Stored::InFile(bytes),
                };
                entries.insert(key, Recorded { bytes, details });
            }
            Some(Self {
                entries,
                file,
                header: packed.header,
            })
        };
        let records = state
            .readable()
            .into_iter()
            .filter_map(|folder| unpack(folder.join(FILE_NAME)));
        records
            .max_by_key(|record| {
                record
                    .entries
                    .values()
                    .map(|entry| entry.details.time)
                    .max()
            })
            .unwrap_or_default()
    }

    /// The lock as the last run left it here. Every `check` asks, so the rest of the record stays unread.
    pub fn last_lock(state: &State) -> Option<Bytes> {
        #[derive(Deserialize)]
        struct Index {
            #[serde(rename = "\0lock")]
            lock: Recorded<Span>,
        }
        let read = |folder: PathBuf| {
            let mut packed = PackFile::open(&folder.join(FILE_NAME))?;
            let (Index { lock }, _) = Unpacker::open(&packed.header)?;
            Some((lock.details.time, packed.get(lock.bytes)?))
        };
        let locks = state.readable().into_iter().filter_map(read);
        Some(locks.max_by_key(|(time, _)| *time)?.1)
    }

    pub fn last_write(&self, key: &str) -> Option<Recorded> {
        let Recorded { bytes, details } = self.entries.get(key)?;
        let bytes = match bytes {
            Stored::Held(bytes) => bytes.clone(),
            Stored::InFile(span) => PackFile::open(&self.file)
                .filter(|file| file.header == self.header)?
                .get(*span)?,
        };
        Some(Recorded {
            bytes,
            details: details.clone(),
        })
    }

    /// A file as it was before agentlay, if what agentlay made of it is still `current`.
    pub fn original(&self, path: &RelPath, current: &str) -> Option<Bytes> {
        let entry = self.last_write(&Original::key(path))?;
        (entry.details.replaced_by == Some(digest(current.as_bytes()))).then_some(entry.bytes)
    }

    pub(super) fn packed_with(
        self,
        updates: &BTreeMap<String, StateUpdate>,
        head: Option<&str>,
    ) -> io::Result<Vec<u8>> {
        let blank = Details {
            head: None,
            earlier: Vec::new(),
            carried: Carried::default(),
            replaced_by: None,
            time: SystemTime::now(),
        };
        let mut entries = BTreeMap::new();
        entries.extend(
            self.entries
                .keys()
                .filter_map(|key| Some((key, self.last_write(key)?))),
        );
        for (key, update) in updates {
            let entry = match update.clone() {
                StateUpdate::Written(bytes, carried) => {
                    let previous = entries
                        .remove(key)
                        .filter(|previous| previous.details.head.as_deref() == head);
                    let earlier = previous
                        .into_iter()
                        .flat_map(|p| [digest(&p.bytes)].into_iter().chain(p.details.earlier));
                    let (head, earlier) = (
                        head.map(str::to_owned),
                        earlier.take(MAX_EARLIER_WRITES).collect(),
                    );
                    Recorded {
                        bytes,
                        details: Details {
                            head,
                            earlier,
                            carried,
                            ..blank.clone()
                        },
                    }
                }
                StateUpdate::Original(Original { bytes, replaced_by }) => Recorded {
                    bytes,
                    details: Details {
                        replaced_by: Some(replaced_by),
                        ..blank.clone()
                    },
                },
            };
            entries.insert(key, entry);
        }
        let mut packer = Packer::default();
        let index = entries.iter().map(|(key, entry)| {
            (
                key,
                Recorded {
                    bytes: packer.add(&entry.bytes),
                    details: entry.details.clone(),
                },
            )
        });
        let index: BTreeMap<_, _> = index.collect();
        packer.finish(index)
    }
}
