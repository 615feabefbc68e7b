//! Holds the directions in which the crates may depend on each other.

use crate::case::{repository, succeed};
use anyhow::{Context, Result, ensure};
use std::process::Command;

/// Each crate, and those that it may use. The optimiser and the code generator cannot see the debug writer, and the
/// checker can see nothing.
const ALLOWED: &[(&str, &[&str])] = &[
    ("body", &[]),
    ("check", &[]),
    ("driver", &[]),
    ("rust", &["driver"]),
    ("ir", &["body"]),
    ("mir", &["body", "ir"]),
    ("llvm", &["body", "ir"]),
    ("interp", &["body", "ir"]),
    ("instrument", &["body", "ir"]),
    ("opt", &["body", "ir", "instrument"]),
    ("codegen", &["body", "ir", "mir"]),
    ("debug", &["body", "ir", "mir"]),
    ("emit", &["body", "ir", "mir", "debug"]),
    ("explain", &["body", "ir", "mir", "debug", "emit"]),
    ("x64", TARGET),
    ("aarch64", TARGET),
    ("hexagon", TARGET),
];
const TARGET: &[&str] = &["body", "ir", "mir", "codegen"];

pub fn test() -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    let text = succeed(cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(repository()))?;
    let metadata: serde_json::Value = serde_json::from_str(&text)?;
    let part = |package: &serde_json::Value| Some(package["name"].as_str()?.strip_prefix("candor-")?.to_owned());
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let Some(name) = part(package) else { continue };
        let (_, allowed) = ALLOWED.iter().find(|row| row.0 == name).with_context(|| format!("`{name}` has no row"))?;
        let dependencies = package["dependencies"].as_array().into_iter().flatten();
        for used in dependencies.filter(|dependency| dependency["kind"].is_null()).filter_map(part) {
            ensure!(allowed.contains(&&used[..]), "`{name}` must not depend on `{used}`");
        }
    }
    Ok(())
}
