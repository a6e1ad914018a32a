//! Formats: bytes in, bytes out. Nothing here knows a path on disk or a host.

pub mod blocks;
pub mod config;
pub mod conflict;
pub mod excludes;
pub mod fields;
pub mod front_matter;
pub mod glob;
pub mod imports;
pub mod json;
pub mod links;
pub mod lock;
pub mod markdown;
pub mod merge;
pub mod pack_source;
pub mod respell;
pub mod schema;
pub mod secrets;
pub mod sections;
pub mod settings;
pub mod shell;
pub mod slots;
mod table;
pub mod text;
pub mod toml;

#[cfg(test)]
pub mod fuzz;
#[cfg(test)]
pub mod properties;
