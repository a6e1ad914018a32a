//! What should be there. A producer names its outputs and knows their formats. It never writes, never learns the
//! command, and never judges whether a copy was edited: `plan` does that for all of them.

pub mod entries;
pub mod guards;
pub mod instructions;
pub mod packs;
pub mod payload;
pub mod servers;
pub mod skills;

mod output;
pub mod privacy;

pub use output::{
    Carry, Edit, OnEdit, Output, Ownership, Pair, Producer, Production, Rewrite, Together, Wanted,
};
