//! The Debian packages that the chores need, and how the missing ones get installed.

use crate::shell::{output, run};
use anyhow::{Context, Result};
use std::process::Command;

/// Enough to build Candor, to compile with it and to debug.
pub const BASE: &[&str] = &["build-essential", "clang-22", "gdb"];
pub const CSMITH: &[&str] = &["csmith", "libcsmith-dev"];
pub const AARCH64: &[&str] =
    &["g++-aarch64-linux-gnu", "libc6-dev-arm64-cross", "qemu-user", "gdb-multiarch", "lld-22"];
pub const HEXAGON: &[&str] = &["lld-22", "python3-pip"];
pub const TESTS: &[&str] = &[
    "clang-14",
    "clang-19",
    "clang-tools-22",
    "llvm-22",
    "libclang-rt-22-dev",
    "gcovr",
    "libc++-22-dev",
    "libc++abi-22-dev",
    "lldb-22",
    "lld-22",
    "cmake",
    "ninja-build",
    "meson",
    "ccache",
    "distcc",
    "valgrind",
];

pub fn install(wanted: &[&str]) -> Result<()> {
    let listing = output(Command::new("dpkg-query").args(["-W", "-f", "${Package} ${db:Status-Status}\n"]));
    let Ok(listing) = listing else {
        eprintln!("This is not Debian, so make sure of these yourself: {}", wanted.join(" "));
        return Ok(());
    };
    let installed: Vec<&str> = listing.lines().filter_map(|line| line.strip_suffix(" installed")).collect();
    let missing: Vec<&str> = wanted.iter().copied().filter(|name| !installed.contains(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(" "));
    let is_root = output(Command::new("id").arg("-u"))?.trim() == "0";
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    run(apt().arg("update"))
        .and_then(|()| run(apt().args(["install", "-y", "--no-install-recommends"]).args(&missing)))
        .with_context(|| format!("cannot install {}", missing.join(" ")))
}
