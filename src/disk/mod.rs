//! All contact with files and git. `apply` is the only writer of anybody's files.
#![allow(clippy::disallowed_methods, reason = "this is the layer that the rule protects")]

mod apply;
mod draft;
mod git;
mod ignore;
mod journal;
mod locate;
mod memory;
mod pack;
mod platform;
mod raw;
mod state;
mod tree;
mod walk;
mod watch;

pub use apply::Writer;
pub use draft::{Draft, Order};
pub use git::Git;
pub use ignore::Patterns;
pub use journal::Run;
pub use locate::{Place, find_program, read_user_file, real_path};
pub use memory::{Memory, Written};
pub use state::State;
pub use tree::{Fault, Listing, Node, Tree};
pub use walk::{Verdict, find_folders, map_in_parallel};
pub use watch::Watcher;
