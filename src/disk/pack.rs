//! The file format of the local state: one line of JSON, then the bytes that it points into.

use crate::model::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header<T> {
    format: u32,
    index: T,
}

/// Offset and length in the bytes after the header.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span(usize, usize);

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

pub struct Unpacker<'a> {
    packed: &'a [u8],
    header_length: usize,
}

impl<'a> Unpacker<'a> {
    pub fn open<T: DeserializeOwned>(packed: &'a [u8]) -> Option<(T, Self)> {
        let end = memchr::memchr(b'\n', packed)?;
        let header: Header<T> = serde_json::from_slice(&packed[..end]).ok()?;
        (header.format == FORMAT).then(|| {
            (
                header.index,
                Self {
                    packed,
                    header_length: end + 1,
                },
            )
        })
    }

    /// Where a span is in the whole file.
    pub fn place(&self, Span(start, length): Span) -> Option<Range<usize>> {
        let start = start.checked_add(self.header_length)?;
        Some(start..start.checked_add(length)?)
    }

    pub fn get(&self, span: Span) -> Option<Bytes> {
        self.packed.get(self.place(span)?).map(Bytes::from)
    }
}
