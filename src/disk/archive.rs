//! The file format of the journal and of the record's texts: one line of JSON, then the bytes that it points into.

use super::platform;
use crate::model::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Mutex;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header<T> {
    format: u32,
    index: T,
}

/// An offset and a length in the bytes after the header.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span(usize, usize);

impl Span {
    pub fn length(self) -> usize {
        self.1
    }
}

#[derive(Default)]
pub struct ArchiveWriter<'a> {
    parts: Vec<&'a [u8]>,
    length: usize,
}

impl<'a> ArchiveWriter<'a> {
    pub fn add(&mut self, bytes: &'a [u8]) -> Span {
        self.parts.push(bytes);
        self.length += bytes.len();
        Span(self.length - bytes.len(), bytes.len())
    }

    pub fn finish(self, index: impl Serialize) -> std::io::Result<Vec<u8>> {
        let header = Header {
            format: FORMAT,
            index,
        };
        let mut bytes = serde_json::to_vec(&header)?;
        bytes.reserve_exact(self.length + 1);
        bytes.push(b'\n');
        for part in self.parts {
            bytes.extend_from_slice(part);
        }
        Ok(bytes)
    }
}

/// An open archive, which is read piece by piece. It holds the file and the position after the header.
pub struct Archive(Mutex<(BufReader<File>, i64)>);

impl Archive {
    /// Gives the archive with its index, or `None` if the file is missing or damaged.
    pub fn open<T: DeserializeOwned>(path: &Path) -> Option<(Self, T)> {
        let file = platform::open_without_blocking(path).ok()?;
        file.metadata().ok().filter(|found| found.is_file())?;
        let mut reader = BufReader::with_capacity(16 << 10, file);
        let mut line = Vec::new();
        reader.read_until(b'\n', &mut line).ok()?;
        let header: Header<T> = serde_json::from_slice(&line).ok()?;
        (header.format == FORMAT).then(|| (Self(Mutex::new((reader, 0))), header.index))
    }

    pub fn get(&self, Span(start, length): Span) -> Option<Bytes> {
        let (reader, position) = &mut *self.0.lock().ok()?;
        let start = i64::try_from(start).ok()?;
        reader.seek_relative(start - *position).ok()?;
        *position = start;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).ok()?;
        let read = reader.take(length as u64).read_to_end(&mut bytes).ok()?;
        *position += i64::try_from(read).ok()?;
        (read == length).then(|| bytes.into())
    }
}
