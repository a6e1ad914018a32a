//! What the user sees: text, diffs and JSON.

pub mod catalog;
pub mod codes;
mod cost;
mod diff;
pub mod explain;
mod guards;
pub mod json;
pub mod machine;
pub mod packs;
pub mod plan;
pub mod progress;
mod screen;

pub use screen::{Printer, Screen, Style, Tone};
mod next;
pub use next::{Step, with_folder};
pub mod home;
