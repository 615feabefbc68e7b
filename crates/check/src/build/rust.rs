//! The steps in which a Rust crate is built unlike a C file.
//!
//! rustc compiles and links in one command, so a tested build's "object" is the whole program. The reference goes
//! through clang as any other does, and rustc then links it with the standard library.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::plan::joined;
use super::{Builder, Compiler};

/// What every build gets before the user's flags. `-O` would turn the assertions off, and so change the program's path.
pub fn flags<'w>(mut given: impl Iterator<Item = &'w String>) -> Vec<OsString> {
    let edition = (!given.any(|flag| flag.starts_with("--edition"))).then_some("--edition=2024");
    ["-g", "-Awarnings", "-Cdebug-assertions=on"].into_iter().chain(edition).map(OsString::from).collect()
}

pub fn reference() -> Compiler {
    Compiler { program: std::env::var_os("RUSTC").map_or("rustc".into(), PathBuf::from), flags: Vec::new() }
}

impl Builder<'_> {
    pub(super) fn translate_crate(&self) -> Result<String> {
        let (mut rustc, path) = (Command::new(reference().program), self.directory.join("crate.ll"));
        rustc.args(&self.flags).args(["-Copt-level=0", "-Ccodegen-units=1", "--emit=llvm-ir"]);
        self.execute(rustc.arg(&self.plan.sources[0].name).arg("-o").arg(&path))?;
        Ok(fs::read_to_string(path)?)
    }

    /// A command that links objects of the check's directory into an empty crate. It lacks only `-o`.
    pub(super) fn link_crate(&self, objects: [&Path; 2], is_fixed: bool) -> Result<Command> {
        let (mut rustc, empty) = (Command::new(reference().program), objects[1].with_extension("rs"));
        fs::write(&empty, "#![no_main]\n")?;
        rustc.args(&self.flags).arg(empty).arg(joined("-L", &self.directory)).arg("-Clink-arg=-Wl,--no-gc-sections");
        rustc.args(objects.map(|object| joined("-lstatic:+verbatim=", object.file_name().unwrap_or_default())));
        rustc.args(is_fixed.then_some("-Crelocation-model=static"));
        Ok(rustc)
    }
}
