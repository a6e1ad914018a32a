//! Which outputs are agentlay's, and where that is stored.

pub mod lock;
