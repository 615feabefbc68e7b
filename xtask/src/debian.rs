//! Debian's archive, seen through lists of packages of our own, so that the system's stay as they are.

use crate::shell::{output, work_folder};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The release whose sources are fetched, so that every machine gets the same versions.
const SOURCE_RELEASE: &str = "bookworm";

/// Runs `apt-get` in `work`, which gets the lists. `kind` starts a line of `sources.list`.
pub fn apt_get(work: &Path, kind: &str, release: &str, action: &[&str]) -> Result<()> {
    let query = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"];
    let mirrors = output(Command::new("apt-get").args(query))?;
    let mirror = mirrors.lines().next().context("apt knows no Debian mirror: run `apt-get update`")?;
    fs::write(work.join("sources.list"), format!("{kind} {mirror} {release} main\n"))?;
    fs::create_dir_all(work.join("lists/partial"))?;
    let places =
        [("Etc::SourceList", "sources.list"), ("Etc::SourceParts", "none"), ("State::Lists", "lists"), ("Cache", "")];
    let options = places.map(|(option, name)| format!("-oDir::{option}={}", work.join(name).display()));
    [&["update"], action]
        .iter()
        .try_for_each(|action| output(Command::new("apt-get").args(&options).args(*action).current_dir(work)).map(drop))
}

/// The archive of a source package as its makers released it, without Debian's patches.
pub fn upstream_archive(package: &str) -> Result<PathBuf> {
    let work = work_folder("debian")?;
    apt_get(&work, "deb-src", SOURCE_RELEASE, &["source", "--download-only", package])?;
    let is_upstream =
        |name: &str| name.starts_with(&format!("{package}_")) && name.contains(".orig.tar.") && !name.ends_with(".asc");
    let files = work.read_dir()?.flatten().filter(|entry| is_upstream(&entry.file_name().to_string_lossy()));
    files.map(|entry| entry.path()).max().with_context(|| format!("apt fetched no archive of {package}"))
}
