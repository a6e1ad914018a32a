//! Plain data that every other layer shares.

mod bytes;
mod config;
mod entry;
mod env;
mod error;
mod finding;
pub mod guard;
mod lock;
pub mod pack;
pub mod pack_source;
mod path;
mod plan;
mod target;
pub mod words;

pub use self::bytes::Bytes;
pub use config::{Arrangement, CONFIG_PATH, Config};
pub use entry::{
    Ability, Command, Definition, Kind, Origin, Rule, Server, Subagent, Tool, Transport, Trigger,
};
pub use env::{Env, with_slashes};
pub use error::{Error, ErrorCode};
pub use finding::{Code, Finding, Problem, SYNC, Severity};
pub use lock::{Claim, Created, Edition, LOCK_PATH, Lock, Merged, Owned, OwnedServer, Release};
pub use path::RelPath;
pub use plan::{
    Action, Carried, Change, Content, Original, Plan, Privacy, Progress, StateUpdate, UserChange,
    digest,
};
pub use target::{Part, Root, Target};
