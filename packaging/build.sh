#!/usr/bin/env bash
# Builds the release binary, and prints its path. Arguments replace `cargo build`, as in `build.sh maturin build`.
set -euo pipefail

target=$(rustc --print host-tuple)
flags=()
# macOS has no static C runtime. Naming the target keeps the flags away from proc macros, which cannot be static.
[[ $target == *-darwin ]] || flags+=(-Ctarget-feature=+crt-static)
# Loading at a fixed address saves twelve thousand relocations at each start.
[[ $target != *-linux-* ]] || flags+=(-Crelocation-model=static)
# Rust links with lld only on this target, and lld can fold identical functions.
[[ $target != x86_64-unknown-linux-gnu ]] || flags+=("-Clink-arg=-Wl,--icf=all")
unset RUSTFLAGS
# Whole-program optimisation takes more than twice as long to build, which is worth it for a binary that many install.
export CARGO_PROFILE_RELEASE_LTO=fat CARGO_PROFILE_RELEASE_CODEGEN_UNITS=1
export CARGO_BUILD_RUSTFLAGS="${flags[*]-}"
[[ $# -gt 0 ]] || set -- cargo build
"$@" --locked --release --target "$target" >&2
echo "${CARGO_TARGET_DIR:-$PWD/target}/$target/release/agentlay$([[ $target != *-windows-* ]] || echo .exe)"
