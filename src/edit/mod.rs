//! One-off edits: changes that a command makes once, and that no producer keeps in step afterwards.

pub mod apart;
pub mod blends;
pub mod conflicts;
pub mod entries;
pub mod import;
pub mod minimal;
pub mod relocate;
pub mod repair;
pub mod seed;
pub mod undo;
