#!/usr/bin/env bash
# Builds the release binary, and prints its path. Arguments replace `cargo build`, as in `build.sh maturin build`.
set -euo pipefail

target=$(rustc --print host-tuple)
# macOS has no static C runtime. Naming the target keeps the flag away from proc macros, which cannot be static.
[[ $target == *-darwin ]] || export RUSTFLAGS="-C target-feature=+crt-static"
[[ $# -gt 0 ]] || set -- cargo build
"$@" --locked --release --target "$target" >&2
echo "${CARGO_TARGET_DIR:-$PWD/target}/$target/release/agentlay$([[ $target != *-windows-* ]] || echo .exe)"
