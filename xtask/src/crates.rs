//! Real C sources, which cargo fetches inside the crates that bundle them.

use crate::shell::{cargo, json, work_folder};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// The folder of a crate's files. They are cargo's, so they must not be changed.
pub fn fetch(name: &str, version: &str) -> Result<PathBuf> {
    let manifest = work_folder("crates")?.join("Cargo.toml");
    let text = format!(
        "[workspace]\n[package]\nname = 'sources'\nedition = '2024'\n[lib]\npath = 'none.rs'\n\
         [dependencies]\n{name} = {{ version = '={version}', default-features = false }}\n"
    );
    std::fs::write(&manifest, text)?;
    let platform = format!("--filter-platform={}-unknown-linux-gnu", std::env::consts::ARCH);
    let metadata = json(cargo().args(["metadata", "--format-version=1", &platform, "--manifest-path"]).arg(manifest))?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let folder = package.and_then(|package| Path::new(package["manifest_path"].as_str()?).parent());
    Ok(folder.with_context(|| format!("cargo did not fetch {name}"))?.to_owned())
}
