//! Plain data that every other layer shares.

mod config;
mod entry;
mod env;
mod error;
mod finding;
mod lock;
mod path;
mod plan;
pub mod words;

pub use config::{CONFIG_PATH, Config};
pub use entry::{Ability, Command, Kind, Origin, Server, Subagent, Tool, Transport};
pub use env::Env;
pub use error::{Error, ErrorCode};
pub use finding::{Code, Finding, Problem, Severity};
pub use lock::{Created, LOCK_PATH, Lock, Merged, Owned, Release};
pub use path::RelPath;
pub use plan::{Action, Bytes, Change, Content, Note, Original, Plan, Privacy, Progress, UserChange, digest};
