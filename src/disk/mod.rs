//! All access to files and git. Only `apply` writes users' files.
#![allow(
    clippy::disallowed_methods,
    reason = "this is the layer that the rule protects"
)]

mod apply;
pub mod archive;
mod cache;
mod dotfiles;
mod draft;
mod error;
pub mod excludes;
mod exclusion;
mod git;
mod hook_process;
mod ignore;
mod journal;
mod locate;
mod names;
mod platform;
mod process;
mod raw;
mod record_files;

mod staging;
mod state;
mod tree;
mod walk;
mod watch;

pub use apply::Writer;
pub use draft::{Draft, Order};
pub use error::ReadError;
pub use git::{Commit, Git};
pub use hook_process::{relay, run_hook};
pub use ignore::Patterns;
pub use journal::{Run, journalled_record};
pub use locate::{Place, find_program, names_in_user_folder, read_user_file, real_path};
pub use raw::{Node, Stamp};

pub use state::State;
pub use tree::{Listing, Tree};
pub use walk::{Folders, Verdict, find_folders, map_in_parallel};
pub use watch::Watcher;
mod remote;
mod snapshot;
pub use remote::{Refs, Remote, is_a_full_commit};
pub use snapshot::{Mode, Snapshot};
mod home;
pub use home::{ACCOUNTS, Home};
pub use process::{Program, page};

/// The folder of the local record, at the root of a project.
pub const RECORD_FOLDER: &str = ".agentlay";
