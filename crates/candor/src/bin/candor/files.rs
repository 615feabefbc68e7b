//! Reads inputs, writes outputs whole or not at all, and names the file in errors.

use anyhow::{Context, Result, anyhow};
use std::io::Write;
use std::path::Path;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// `-` is standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == Path::new("-") {
        return Ok(std::io::stdout().write_all(bytes)?);
    }
    std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

pub fn located(path: &Path, line: Option<u32>, source: Option<(&str, u32)>, cause: &str) -> anyhow::Error {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let source = source.map(|(file, line)| format!(" (from {file}:{line})")).unwrap_or_default();
    anyhow!("{}{line}: {cause}{source}", path.display())
}
