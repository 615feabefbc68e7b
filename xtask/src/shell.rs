//! Running other programs, and finding the project's own.

use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CLANG: &str = "clang-22";
pub const CLANG_CXX: &str = "clang++-22";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the repository")
}

pub fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(repository());
    command
}

pub fn target_folder() -> Result<PathBuf> {
    let metadata = json(cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
    Ok(metadata["target_directory"].as_str().context("cargo names no target directory")?.into())
}

/// A folder under `target` for a chore's files.
pub fn work_folder(name: &str) -> Result<PathBuf> {
    let folder = target_folder()?.join("xtask").join(name);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Runs a command in view of the user.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a command quietly, and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let ended = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let [text, errors] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    ensure!(ended.status.success(), "{command:?} ended with {}\n{text}{errors}", ended.status);
    Ok(text)
}

pub fn json(command: &mut Command) -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&output(command)?)?)
}

pub struct Binaries {
    pub candor: PathBuf,
    pub candor_cc: PathBuf,
}

impl Binaries {
    pub fn build() -> Result<Binaries> {
        run(cargo().args(["build", "--locked", "--release"]))?;
        Binaries::at(&target_folder()?.join("release"))
    }

    pub fn at(folder: &Path) -> Result<Binaries> {
        let find =
            |name| folder.join(name).canonicalize().with_context(|| format!("no {name} in {}", folder.display()));
        Ok(Binaries { candor: find("candor")?, candor_cc: find("candor-cc")? })
    }

    pub fn candor_cxx(&self) -> PathBuf {
        self.candor_cc.with_file_name("candor-c++")
    }

    /// `candor-cc` and its flags as one argument of `candor check --cc`.
    pub fn quoted_cc(&self, flags: &str) -> Result<String> {
        Ok(format!("{} {flags}", shlex::try_quote(&self.candor_cc.to_string_lossy())?))
    }
}
