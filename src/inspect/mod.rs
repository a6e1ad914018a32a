//! Looking at a project, or at a finished draft of it. Nothing here plans a write.

pub mod explain;
pub mod guards;
pub mod lint;
pub mod listing;
pub mod runtime;
mod survey;
pub mod wire;

pub use survey::{Survey, excluded_mirrors};
