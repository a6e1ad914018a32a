//! The checks that every plan passes, whichever producers and one-off edits made it.

pub mod accounts;
pub mod audience;
pub mod carried;
mod hidden;
pub mod ignored_limits;
pub mod personal;
pub mod powers;
pub mod renames;
pub mod secrets;
