//! What differs between Unix and Windows. A mode is Unix permission bits.

pub use implementation::*;

pub fn is_executable(mode: u32) -> bool {
    mode & 0o100 != 0
}

/// Sets the run bit for whoever may read, or clears it for all.
pub fn with_executable(mode: u32, executable: bool) -> u32 {
    match executable {
        _ if executable == is_executable(mode) => mode,
        true => mode | (mode & 0o444) >> 2,
        false => mode & !0o111,
    }
}

#[cfg(unix)]
mod implementation {
    use std::fs::{self, File, Metadata, OpenOptions};
    use std::io;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
    use std::path::Path;

    pub fn mode(metadata: &Metadata) -> u32 {
        metadata.mode() & 0o7777
    }

    pub fn open_without_blocking(path: &Path) -> io::Result<File> {
        OpenOptions::new()
            .read(true)
            .custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed())
            .open(path)
    }

    /// Fails on anything that is already there, a link included. The umask applies.
    pub fn create_new(path: &Path, mode: u32) -> io::Result<File> {
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(path)
    }

    pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
        file.set_permissions(fs::Permissions::from_mode(mode))
    }

    /// Only root may give a file away, so for anyone else this changes at most the group.
    pub fn keep_owner(file: &File, like: &Metadata) {
        _ = std::os::unix::fs::fchown(file, Some(like.uid()), Some(like.gid()));
    }

    pub fn create_private_folders(path: &Path) -> io::Result<()> {
        fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(path)
    }

    pub fn user_id() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    pub fn is_private_folder(metadata: &Metadata) -> bool {
        metadata.is_dir() && metadata.uid() == user_id() && metadata.mode() & 0o077 == 0
    }

    pub fn is_writable_folder(path: &Path) -> bool {
        rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
    }
}

#[cfg(not(unix))]
mod implementation {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::path::Path;

    pub fn mode(metadata: &Metadata) -> u32 {
        if metadata.permissions().readonly() {
            0o444
        } else {
            0o666
        }
    }

    pub fn open_without_blocking(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn create_new(path: &Path, _mode: u32) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn set_mode(_file: &File, _mode: u32) -> io::Result<()> {
        Ok(())
    }

    pub fn keep_owner(_file: &File, _like: &Metadata) {}

    pub fn create_private_folders(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    /// The temporary folder is already the user's own.
    pub fn user_id() -> u32 {
        0
    }

    pub fn is_private_folder(metadata: &Metadata) -> bool {
        metadata.is_dir()
    }

    pub fn is_writable_folder(path: &Path) -> bool {
        path.is_dir()
    }
}

/// Starts git apart from the terminal, so that nothing below it can read a password there.
pub fn in_own_group(command: &mut std::process::Command) -> &mut std::process::Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

pub fn kill_group(child: &mut std::process::Child) {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(child),
        rustix::process::Signal::KILL,
    );
    _ = child.kill();
}
