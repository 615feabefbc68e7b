//! How to build and run programs for each target.

use anyhow::Result;
use driver::hexagon::{self, Toolchain};
use std::path::PathBuf;
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    X64,
    Aarch64,
    Hexagon,
}

impl Target {
    pub const ALL: [Target; 3] = [Target::X64, Target::Aarch64, Target::Hexagon];

    pub fn name(self) -> &'static str {
        ["x86_64", "aarch64", "hexagon"][self as usize]
    }

    /// What `candor-cc` needs.
    pub fn flags(self) -> Vec<String> {
        match self {
            Target::X64 => Vec::new(),
            Target::Aarch64 => ["--target=aarch64-linux-gnu", "-static", "-fuse-ld=lld"].map(str::to_owned).into(),
            Target::Hexagon => vec![format!("--target={}", hexagon::TRIPLE)],
        }
    }

    pub fn clang(self) -> Result<Command> {
        let mut command = driver::Clang::find()?.command();
        command.args(self.flags());
        if self == Target::Hexagon {
            command.args(Toolchain::locate()?.flags()).arg("-Qunused-arguments");
        }
        Ok(command)
    }

    /// The compiler whose objects Candor's must link with. gcc has no Hexagon.
    pub fn peer(self) -> Result<Command> {
        let mut command = match self {
            Target::X64 => Command::new("gcc"),
            Target::Aarch64 => Command::new("aarch64-linux-gnu-gcc"),
            Target::Hexagon => return self.clang(),
        };
        command.arg("-fPIC");
        Ok(command)
    }

    pub fn emulator(self) -> Result<Option<PathBuf>> {
        Ok(match self {
            Target::X64 => None,
            Target::Aarch64 => Some("qemu-aarch64".into()),
            Target::Hexagon => Some(Toolchain::locate()?.emulator()),
        })
    }
}
