//! Generators, properties and fuzzers that the unit tests share.

pub mod fuzz;
pub mod properties;
