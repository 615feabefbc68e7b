//! Building for another target, and running the result under qemu.

use crate::{hexagon, packages};
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Cross {
    #[value(name = "aarch64-linux-gnu", alias = "aarch64")]
    Aarch64,
    #[value(name = driver::hexagon::TRIPLE, alias = "hexagon")]
    Hexagon,
}

pub struct Tools {
    pub triple: &'static str,
    /// For clang and for Candor alike.
    pub flags: Vec<OsString>,
    pub emulator: PathBuf,
}

impl Cross {
    pub fn set_up(self) -> Result<Tools> {
        let (triple, mut flags, emulator) = match self {
            Cross::Aarch64 => {
                packages::install(packages::AARCH64)?;
                ("aarch64-linux-gnu", vec!["-static".into(), "-fuse-ld=lld".into()], "qemu-aarch64".into())
            }
            Cross::Hexagon => {
                let toolchain = hexagon::set_up()?;
                (driver::hexagon::TRIPLE, toolchain.flags(), toolchain.emulator())
            }
        };
        flags.push(format!("--target={triple}").into());
        Ok(Tools { triple, flags, emulator })
    }
}
