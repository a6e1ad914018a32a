//! What agentlay last wrote in this checkout, and the originals that it replaced.

use super::State;
use super::pack::{Packer, Span, Unpacker};
use super::state::modified;
use crate::model::{Bytes, Note, Original};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::SystemTime;
use std::{fs, io};

pub(super) const FILE_NAME: &str = "memory";

#[derive(Default)]
pub struct Memory(BTreeMap<String, Entry<Bytes>>);

#[derive(Serialize, Deserialize)]
struct Entry<B> {
    bytes: B,
    /// The commit that was checked out at a write.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    head: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced_by: Option<String>,
    time: SystemTime,
}

/// The last write of one copy.
pub struct Written<'a> {
    pub bytes: &'a Bytes,
    /// The commit that was checked out then.
    pub head: Option<&'a str>,
    pub time: SystemTime,
}

impl<B> Entry<B> {
    fn with<T>(&self, bytes: T) -> Entry<T> {
        Entry { bytes, head: self.head.clone(), replaced_by: self.replaced_by.clone(), time: self.time }
    }
}

impl Memory {
    /// A damaged or missing memory is an empty one: it only ever saves a look into git.
    pub fn load(state: &State) -> Self {
        let newest =
            state.readable().into_iter().map(|folder| folder.join(FILE_NAME)).max_by_key(|file| modified(file));
        let unpack = |packed: Vec<u8>| {
            let (index, data): (BTreeMap<String, Entry<Span>>, _) = Unpacker::open(&packed)?;
            index.into_iter().map(|(key, entry)| Some((key, entry.with(data.get(entry.bytes)?)))).collect()
        };
        newest.and_then(|file| fs::read(file).ok()).and_then(unpack).map(Self).unwrap_or_default()
    }

    pub fn written(&self, key: &str) -> Option<Written<'_>> {
        self.0.get(key).map(|entry| Written { bytes: &entry.bytes, head: entry.head.as_deref(), time: entry.time })
    }

    pub fn original(&self, key: &str) -> Option<Original> {
        let entry = self.0.get(key)?;
        Some(Original { bytes: entry.bytes.clone(), replaced_by: entry.replaced_by.clone()? })
    }

    pub(super) fn packed_with(mut self, notes: &BTreeMap<String, Note>, head: Option<&str>) -> io::Result<Vec<u8>> {
        let time = SystemTime::now();
        for (key, note) in notes {
            let entry = match note.clone() {
                Note::Written(bytes) => Entry { bytes, head: head.map(str::to_owned), replaced_by: None, time },
                Note::Original(was) => Entry { bytes: was.bytes, head: None, replaced_by: Some(was.replaced_by), time },
            };
            self.0.insert(key.clone(), entry);
        }
        let mut packer = Packer::default();
        let index: BTreeMap<_, _> = self.0.iter().map(|(key, e)| (key, e.with(packer.add(&e.bytes)))).collect();
        packer.finish(index)
    }
}
