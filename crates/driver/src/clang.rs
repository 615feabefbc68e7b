//! Finds the clang that parses C and links. Every compilation does this, so it starts no process if it can help it.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const OLDEST: u32 = 14;
/// How far up to look for `clang-N`.
const NEWEST_NAME: u32 = 40;
/// The first clang that marks key instructions, which would take stops away.
const KEY_INSTRUCTIONS: u32 = 21;
const ADVICE: &str = "install it (on Debian, `sudo apt install clang-22`) or set CANDOR_CLANG to its path";

pub struct Clang {
    pub path: PathBuf,
    pub major_version: u32,
}

impl Clang {
    /// `$CANDOR_CLANG`, or the newest on `PATH`.
    pub fn find() -> Result<Clang> {
        let clang = match std::env::var_os("CANDOR_CLANG").filter(|name| !name.is_empty()) {
            Some(name) => {
                let path = PathBuf::from(name);
                let found = if path.components().count() == 1 { on_path(&path) } else { None };
                Clang::at(found.unwrap_or(path)).context("CANDOR_CLANG does not name a working clang")?
            }
            None => {
                let numbered = (OLDEST..=NEWEST_NAME).rev().find_map(|number| on_path(format!("clang-{number}")));
                let candidates = [on_path("clang"), numbered].into_iter().flatten();
                let newest = candidates.filter_map(|path| Clang::at(path).ok()).max_by_key(|it| it.major_version);
                newest.with_context(|| format!("Candor needs clang to read C, and there is none on PATH: {ADVICE}"))?
            }
        };
        let (path, version) = (clang.path.display(), clang.major_version);
        ensure!(version >= OLDEST, "{path} is clang {version}, and Candor needs {OLDEST} or later: {ADVICE}");
        Ok(clang)
    }

    fn at(path: PathBuf) -> Result<Clang> {
        let real = path.canonicalize().with_context(|| format!("cannot find {}", path.display()))?;
        let major_version = match version_in_name(&real) {
            Some(version) => version,
            None => {
                let output = Command::new(&path).arg("-dumpversion").output()?;
                let text = String::from_utf8_lossy(&output.stdout);
                text.trim().split('.').next().unwrap_or_default().parse().context("it does not tell its version")?
            }
        };
        Ok(Clang { path, major_version })
    }

    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }

    /// Makes clang print IR that no LLVM pass has touched, with a stop for every line.
    pub fn flags_for_ir(&self) -> impl Iterator<Item = &'static str> {
        self.flags_for_ir_with_lifetimes().chain(["-Xclang", "-disable-lifetime-markers"])
    }

    /// The same with lifetime markers, by which variables share stack. A `break` or a `return` may then have no line.
    pub fn flags_for_ir_with_lifetimes(&self) -> impl Iterator<Item = &'static str> {
        let untouched = ["-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm"];
        untouched.into_iter().chain((self.major_version >= KEY_INSTRUCTIONS).then_some("-gno-key-instructions"))
    }
}

/// From `clang-19`, or from Debian's `llvm-19/bin/clang`.
fn version_in_name(path: &Path) -> Option<u32> {
    let number = |path: &Path, prefix| path.file_name()?.to_str()?.strip_prefix(prefix)?.parse().ok();
    number(path, "clang-").or_else(|| number(path.parent()?.parent()?, "llvm-"))
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(&name)).find(|path| path.is_file())
}
