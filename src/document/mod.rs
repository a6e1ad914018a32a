//! Reading and splicing one part of a file, in each format.

pub mod blocks;
pub mod fields;
pub mod json;
pub mod links;
pub mod sections;
pub mod settings;
pub mod slots;
pub mod toml;
