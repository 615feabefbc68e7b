//! Real programs, which cargo fetches: crates, and the C sources that crates bundle.

use crate::shell::{cargo, json, output, work_folder};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The folder of a crate's files. They are cargo's, so they must not be changed.
pub fn fetch(name: &str, version: &str) -> Result<PathBuf> {
    let manifest = depend_on(name, version)?;
    let platform = format!("--filter-platform={}-unknown-linux-gnu", std::env::consts::ARCH);
    let metadata = json(cargo().args(["metadata", "--format-version=1", &platform, "--manifest-path"]).arg(manifest))?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let folder = package.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
    Ok(folder.with_context(|| format!("cargo did not fetch {name}"))?.to_owned())
}

/// As [`fetch`], for a crate with no library, which `cargo metadata` leaves out.
pub fn fetch_program(name: &str, version: &str) -> Result<PathBuf> {
    let (manifest, folder) = (depend_on(name, version)?, work_folder("vendored")?);
    output(cargo().args(["vendor", "--respect-source-config", "--manifest-path"]).args([&manifest, &folder]))?;
    Ok(folder.join(name))
}

/// Writes a manifest whose only dependency is this crate.
fn depend_on(name: &str, version: &str) -> Result<PathBuf> {
    let manifest = work_folder("crates")?.join("Cargo.toml");
    let text = format!(
        "[workspace]\n[package]\nname = 'sources'\nedition = '2024'\n[lib]\npath = 'none.rs'\n\
         [dependencies]\n{name} = {{ version = '={version}', default-features = false }}\n"
    );
    std::fs::write(&manifest, text)?;
    Ok(manifest)
}
