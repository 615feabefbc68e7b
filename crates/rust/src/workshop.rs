//! The folder that Candor keeps for a crate, beside rustc's results.

use anyhow::{Context, Result};
use std::fs::File;
use std::path::{Path, PathBuf};

/// Held while the crate builds.
const LOCK: &str = "lock";
/// The small functions that other crates may inline.
const OFFER: &str = "offer.ll";
/// It is written last, so the offer is whole wherever this exists.
const SUMMARY: &str = "summary.json";

pub struct Workshop(PathBuf);

/// What a crate's dependents need to know of it and of all that it depends on.
#[derive(Default)]
pub struct Summary {
    pub user_crates: Vec<String>,
    /// Each workshop, from the folder that they all are in.
    pub workshops: Vec<String>,
}

impl Workshop {
    pub fn at(folder: &Path) -> Self {
        Workshop(folder.to_owned())
    }

    pub fn of(out_dir: &Path, stem: &str) -> Self {
        Workshop(out_dir.join(format!("{stem}.candor")))
    }

    /// That of the crate whose `.rlib` or `.rmeta` this is.
    pub fn of_library(file: &Path) -> Option<Self> {
        Some(Workshop::of(file.parent()?, file.file_stem()?.to_str()?.strip_prefix("lib")?))
    }

    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn sibling(&self, name: &str) -> Self {
        Workshop(self.0.with_file_name(name))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Withdraws what an earlier build offered. Dependents wait until the result is dropped, or the process ends.
    pub fn begin(&self) -> Result<File> {
        let lock = std::fs::create_dir_all(&self.0).and_then(|()| File::create(self.file(LOCK)));
        let lock = lock.with_context(|| format!("cannot write in {}", self.0.display()))?;
        lock.lock()?;
        driver::files::remove_stale(&self.file(SUMMARY));
        Ok(lock)
    }

    pub fn publish(&self, offer: &str, summary: &Summary) -> Result<()> {
        driver::files::write(&self.file(OFFER), offer.as_bytes())?;
        driver::files::write(&self.file(SUMMARY), &serde_json::to_vec(&(&summary.user_crates, &summary.workshops))?)
    }

    /// `None` unless Candor has built the crate. This waits for it, since cargo starts a crate as soon as its
    /// dependencies have their metadata.
    pub fn summary(&self) -> Result<Option<Summary>> {
        let Ok(lock) = File::open(self.file(LOCK)) else { return Ok(None) };
        lock.lock_shared()?;
        let Ok(bytes) = std::fs::read(self.file(SUMMARY)) else { return Ok(None) };
        let (user_crates, workshops) = serde_json::from_slice(&bytes)?;
        Ok(Some(Summary { user_crates, workshops }))
    }

    pub fn offer(&self) -> Result<String> {
        Ok(String::from_utf8(driver::files::read(&self.file(OFFER))?)?)
    }
}
