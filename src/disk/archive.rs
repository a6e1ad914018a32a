//! The file format of the journal and of the local record's texts: one line of JSON as an index, followed by the bytes
//! that the index points into.

use super::platform;
use crate::model::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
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

#[derive(Default)]
pub struct ArchiveWriter<'a> {
    parts: Vec<&'a [u8]>,
    /// Equal parts are stored once, since a copy usually equals its source.
    spans: foldhash::HashMap<&'a [u8], Span>,
    length: usize,
}

impl<'a> ArchiveWriter<'a> {
    pub fn add(&mut self, bytes: &'a [u8]) -> Span {
        *self.spans.entry(bytes).or_insert_with(|| {
            self.parts.push(bytes);
            self.length += bytes.len();
            Span(self.length - bytes.len(), bytes.len())
        })
    }

    pub fn write_to(&self, out: &mut impl Write, index: impl Serialize) -> std::io::Result<()> {
        let header = Header {
            format: FORMAT,
            index,
        };
        serde_json::to_writer(&mut *out, &header)?;
        out.write_all(b"\n")?;
        self.parts.iter().try_for_each(|part| out.write_all(part))
    }

    pub fn into_bytes(self, index: impl Serialize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.length);
        // Writing to memory cannot fail.
        _ = self.write_to(&mut bytes, index);
        bytes
    }
}

/// An open archive, which is read piece by piece. It holds the file and the read position, counted from the end of the
/// header.
pub struct Archive<R = File>(Mutex<(BufReader<R>, i64)>);

impl Archive {
    /// Returns the archive with its index, or `None` if the file is missing or damaged.
    pub fn open<T: DeserializeOwned>(path: &Path) -> Option<(Self, T)> {
        let file = platform::open_without_blocking(path).ok()?;
        file.metadata().ok().filter(|found| found.is_file())?;
        Self::read(file)
    }
}

impl<R: Read + Seek> Archive<R> {
    pub fn read<T: DeserializeOwned>(from: R) -> Option<(Self, T)> {
        let mut reader = BufReader::with_capacity(16 << 10, from);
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
