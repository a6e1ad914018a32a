//! Rebuilds when the payload changes.
#![allow(
    clippy::print_stdout,
    reason = "a build script talks to cargo this way"
)]

fn main() {
    println!("cargo::rerun-if-changed=payload");
}
