//! `cargo install`, and the link `candor-c++`, which cargo cannot make: no program of its may have `+` in its name.

use crate::shell::{cargo, run};
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::Command;

#[derive(clap::Args)]
pub struct Args {
    /// Install into `bin` in this folder [default: cargo's home]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

pub fn install(args: Args) -> Result<()> {
    let mut defaults = ["CARGO_INSTALL_ROOT", "CARGO_HOME"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let root = args.root.or_else(|| defaults.next()).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let root = std::path::absolute(root.context("there is no home directory: give `--root`")?)?;
    run(cargo().args(["install", "--locked", "--path", "crates/candor", "--root"]).arg(&root))?;
    run(Command::new("ln").args(["-sfv", "candor-cc"]).arg(root.join("bin/candor-c++")))
}
