//! Rebuilds when the payload changes, and links a Linux release statically.
#![allow(clippy::disallowed_methods, clippy::print_stdout, reason = "a build script talks to cargo this way")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The shared libraries that Rust's standard library asks for.
const SHARED: [&str; 7] = ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=payload");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|found| found == value);
    let is_native = env::var("HOST") == env::var("TARGET");
    let is_glibc = is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu");
    match env::var_os("OUT_DIR") {
        Some(out) if is("PROFILE", "release") && is_native && is_glibc => link_statically(Path::new(&out)),
        _ => Ok(()),
    }
}

/// `+crt-static` would need `--target`, or it breaks proc macros, so neither `cargo build --release` nor
/// `cargo install` could use it. Linker scripts that stand in for the shared libraries do the same job.
/// Where the C toolchain has no static glibc, the binary is linked as usual.
fn link_statically(out: &Path) -> io::Result<()> {
    let archives: Option<Vec<PathBuf>> =
        ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"].into_iter().map(find).collect();
    let (Some(archives), Some(_)) = (archives, find("rcrt1.o")) else { return Ok(()) };
    let group: Vec<String> = archives.iter().map(|archive| format!("\"{}\"", archive.display())).collect();
    let folder = out.join("static");
    fs::create_dir_all(&folder)?;
    for name in SHARED {
        fs::write(folder.join(format!("lib{name}.so")), format!("GROUP({})\n", group.join(" ")))?;
    }
    println!("cargo::rustc-link-arg-bins=-L{}", folder.display());
    println!("cargo::rustc-link-arg-bins=-static-pie");
    Ok(())
}

fn find(file: &str) -> Option<PathBuf> {
    let output = Command::new("cc").arg(format!("-print-file-name={file}")).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}
