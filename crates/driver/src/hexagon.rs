//! Debian has no C library for Hexagon, and its emulator cannot be debugged. `cargo xtask hexagon` sets both up.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::PathBuf;

pub const TRIPLE: &str = "hexagon-unknown-linux-musl";

/// Makes LLVM's assembler keep each packet as it is written, and so at the length that Candor has reckoned with.
pub const LITERAL_ASSEMBLY: [&str; 3] = ["-disable-hexagon-shuffle", "-mno-pairing", "-mno-compound"];

pub struct Toolchain {
    /// A system root, as clang expects one.
    pub root: PathBuf,
}

impl Toolchain {
    /// In `$CANDOR_HEXAGON`, or in the user's cache. It need not be there yet.
    pub fn locate() -> Result<Toolchain> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let root = variable("CANDOR_HEXAGON").or(cache.map(|cache| cache.join("candor/hexagon")));
        root.map(|root| Toolchain { root }).context("there is no home directory: set CANDOR_HEXAGON")
    }

    /// `None` for a triple of another architecture.
    pub fn for_triple(triple: &str) -> Result<Option<Toolchain>> {
        (triple.split('-').next() == Some("hexagon")).then(Toolchain::locate).transpose()
    }

    pub fn is_set_up(&self) -> bool {
        self.emulator().exists()
    }

    /// Its absence, as a message.
    pub fn advice(&self) -> String {
        format!("{} has no C library for Hexagon: run `cargo xtask hexagon` in Candor's source", self.root.display())
    }

    pub fn emulator(&self) -> PathBuf {
        self.root.join("usr/bin/qemu-hexagon")
    }

    /// What clang needs besides `--target` to build a program that the emulator runs. Later flags override these.
    pub fn flags(&self) -> Vec<OsString> {
        let mut sysroot = OsString::from("--sysroot=");
        sysroot.push(&self.root);
        let fixed = ["-mcpu=hexagonv67", "-G0", "-fno-pic", "-static", "-fuse-ld=lld"];
        fixed.into_iter().map(OsString::from).chain([sysroot]).collect()
    }
}
