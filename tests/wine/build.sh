#!/usr/bin/env bash
# Builds the Windows program on Linux, and prints its path. Needs MinGW, and the source of Rust's standard library.
set -euo pipefail
library=${1:?usage: build.sh RUST_LIBRARY_SOURCE}
target=x86_64-pc-windows-gnu
folder=${CARGO_TARGET_DIR:-$PWD/target}/wine
out=$folder/$target/debug

# conda-forge has no standard library for this target, so cargo builds one.
RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$library \
  cargo build --quiet --locked -Zbuild-std=std,panic_abort --target $target --target-dir "$folder" \
  --config 'profile.dev.panic="abort"' --config profile.dev.debug=false

# Wine 8 lacks the library that Rust takes its random numbers from.
x86_64-w64-mingw32-gcc -shared -o "$out/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
C
echo "$out/agentlay.exe"
