//! The binary, driven as its users drive it.
#![cfg(unix)]
#![allow(
    clippy::disallowed_methods,
    clippy::unwrap_used,
    clippy::panic,
    reason = "tests set up files and fail by panicking"
)]

mod accounts;
mod bans;
mod breadth;
mod catalog;
mod choices;
mod configs;
mod contents;
mod contract;
mod cost;
mod damage;
mod edits;
mod errors;
mod everyday;
mod facts;
mod faults;
mod findings;
mod footprint;
mod global;
mod golden;
mod guards;
mod hooks;
mod host_files;
mod ignored_files;
mod import;
mod inventory;
mod launch;
mod layers;
mod layouts;
mod lifecycle;
mod local;
mod manual;
mod meaning;
mod merges;
mod mistakes;
mod model;
mod next;
mod other_hosts;
mod ownership;
mod pack_guards;
mod pack_layouts;
mod pack_network;
mod pack_versions;
mod packs;
mod policy;
mod powers;
mod privacy;
mod questions;
mod releases;
mod repair;
mod sandbox;
mod server_merges;
mod servers;
mod shared_lock;
mod sources;
mod spelling;
mod staged;
mod stale;
mod table;
mod terminal;
mod untrusted;
mod walk;
mod watch;
mod windows;
mod wizard;
mod work;
