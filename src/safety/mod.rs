//! The checks that every finished draft passes, whichever producers and one-off edits made it.

pub mod carried;
