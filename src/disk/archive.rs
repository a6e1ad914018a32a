//! The file format of the local state: one line of JSON, then the bytes that it points into.

use crate::model::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header<T> {
    format: u32,
    index: T,
}

/// Offset and length in the bytes after the header.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span(usize, usize);

impl Span {
    pub fn length(self) -> usize {
        self.1
    }
}

#[derive(Default)]
pub struct Packer<'a> {
    parts: Vec<&'a [u8]>,
    length: usize,
}

impl<'a> Packer<'a> {
    pub fn add(&mut self, bytes: &'a [u8]) -> Span {
        self.parts.push(bytes);
        self.length += bytes.len();
        Span(self.length - bytes.len(), bytes.len())
    }

    pub fn finish(self, index: impl Serialize) -> std::io::Result<Vec<u8>> {
        let mut packed = serde_json::to_vec(&Header {
            format: FORMAT,
            index,
        })?;
        packed.reserve_exact(self.length + 1);
        packed.push(b'\n');
        self.parts
            .iter()
            .for_each(|part| packed.extend_from_slice(part));
        Ok(packed)
    }
}

pub struct Unpacker<'a>(&'a [u8]);

impl<'a> Unpacker<'a> {
    pub fn open<T: DeserializeOwned>(packed: &'a [u8]) -> Option<(T, Self)> {
        let end = memchr::memchr(b'\n', packed)?;
        let header: Header<T> = serde_json::from_slice(&packed[..end]).ok()?;
        (header.format == FORMAT).then(|| (header.index, Self(&packed[end + 1..])))
    }

    pub fn get(&self, Span(start, length): Span) -> Option<Bytes> {
        self.0
            .get(start..start.checked_add(length)?)
            .map(Bytes::from)
    }
}

/// A packed file that is read piece by piece.
pub struct PackFile {
    reader: BufReader<File>,
    /// Another run's file has another.
    pub header: Vec<u8>,
    /// Counted from the end of the header.
    position: i64,
}

impl PackFile {
    pub fn open(path: &Path) -> Option<Self> {
        let (mut reader, mut header) = (
            BufReader::with_capacity(16 << 10, File::open(path).ok()?),
            Vec::new(),
        );
        reader.read_until(b'\n', &mut header).ok()?;
        Some(Self {
            reader,
            header,
            position: 0,
        })
    }

    pub fn get(&mut self, Span(start, length): Span) -> Option<Bytes> {
        let (from, to) = (
            i64::try_from(start).ok()?,
            i64::try_from(start.checked_add(length)?).ok()?,
        );
        self.reader.seek_relative(from - self.position).ok()?;
        self.position = to;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length).ok()?;
        let read = self
            .reader
            .by_ref()
            .take(length as u64)
            .read_to_end(&mut bytes)
            .ok()?;
        (read == length).then(|| bytes.into())
    }
}
