//! Reading one folder or one file, with no cache and no look at the path.

use super::tree::MAX_FILE_BYTES;
use super::{Fault, Node, platform};
use crate::model::Content;
use std::fs;
use std::io::{self, Read};
use std::path::Path;

/// Visits each entry of a folder whose name is UTF-8. On Linux it allocates nothing for an entry, which `read_dir` does twice.
#[cfg(target_os = "linux")]
pub(super) fn scan(folder: &Path, mut visit: impl FnMut(&str, Node)) -> io::Result<()> {
    use rustix::fs::{FileType, Mode, OFlags, RawDir};
    let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
    let mut entries =
        RawDir::new(rustix::fs::open(folder, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let Some(name) = entry.file_name().to_str().ok().filter(|name| !matches!(*name, "." | "..")) else { continue };
        match entry.file_type() {
            FileType::RegularFile => visit(name, Node::File),
            FileType::Directory => visit(name, Node::Folder),
            _ => fs::symlink_metadata(folder.join(name))
                .into_iter()
                .for_each(|found| visit(name, found.file_type().into())),
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn scan(folder: &Path, mut visit: impl FnMut(&str, Node)) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        if let (Some(name), Ok(kind)) = (entry.file_name().to_str(), entry.file_type()) {
            visit(name, kind.into());
        }
    }
    Ok(())
}

pub(super) fn read_regular(path: &Path) -> Result<Content, Fault> {
    let unreadable = |cause: io::Error| Fault::Unreadable(cause.to_string());
    let file = platform::open_without_blocking(path).map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Fault::NotAFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Fault::TooLarge);
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(Content { bytes: bytes.into(), executable: platform::is_executable(platform::mode(&metadata)) })
}
