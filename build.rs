//! Rebuilds when the payload changes, and links a Linux release statically.
#![allow(clippy::disallowed_methods, clippy::print_stdout, reason = "a build script talks to cargo this way")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The shared libraries that Rust's standard library asks for.
const SHARED: [&str; 7] = ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"];

/// These make the binary smaller, but not every linker and glibc knows them, so each is tried first.
const SAVINGS: [&str; 2] = ["-Wl,-z,pack-relative-relocs", "-Wl,--icf=all"];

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
    let mut arguments = vec![format!("-L{}", folder.display()), "-static-pie".to_owned()];
    for saving in SAVINGS {
        arguments.push(saving.to_owned());
        if !links_and_runs(out, &arguments)? {
            arguments.pop();
        }
    }
    arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    Ok(())
}

fn links_and_runs(out: &Path, arguments: &[String]) -> io::Result<bool> {
    let (source, program) = (out.join("trial.rs"), out.join("trial"));
    fs::write(&source, "fn main() { print!(\"{:?}\", [\"ok\"]) }")?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}"))).arg(&source).arg("-o").arg(&program);
    Ok(rustc.output()?.status.success() && Command::new(program).output().is_ok_and(|ran| ran.stdout == b"[\"ok\"]"))
}

fn find(file: &str) -> Option<PathBuf> {
    let output = Command::new("cc").arg(format!("-print-file-name={file}")).output().ok()?;
    Some(PathBuf::from(String::from_utf8(output.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}
