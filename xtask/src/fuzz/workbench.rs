//! The temporary folder in which one seed is built and run.

use super::generator::Program;
use crate::cross::Tools;
use crate::shell::{Binaries, CLANG, output};
use anyhow::Result;
use std::path::Path;
use std::process::Command;

/// The name of clang's unoptimised build.
pub const REFERENCE: &str = "reference";

pub struct Workbench<'a> {
    pub binaries: &'a Binaries,
    pub cross: Option<&'a Tools>,
    folder: tempfile::TempDir,
    /// And libraries.
    objects: Vec<&'static str>,
}

impl<'a> Workbench<'a> {
    pub fn new(binaries: &'a Binaries, cross: Option<&'a Tools>) -> Result<Self> {
        Ok(Workbench { binaries, cross, folder: tempfile::tempdir()?, objects: vec!["program.o"] })
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder);
        command
    }

    pub fn compiler(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.command(program);
        command.args(["-w", "-g"]).args(self.cross.iter().flat_map(|tools| &tools.flags));
        command
    }

    /// Writes a generated program. clang compiles `other.c` once, for all the builds.
    pub fn write(&mut self, program: &Program) -> Result<()> {
        program.files.iter().try_for_each(|file| std::fs::write(self.folder.path().join(file.name), file.text()))?;
        output(self.compiler(CLANG).args(["-c", program.files[1].name]))?;
        self.objects.push("other.o");
        self.objects.extend(program.files[1].name.ends_with(".cpp").then_some("-lstdc++"));
        Ok(())
    }

    pub fn build_reference(&self, inputs: &[&str]) -> Result<()> {
        output(self.compiler(CLANG).arg("-c").args(inputs))?;
        self.link(REFERENCE)
    }

    /// Builds with Candor, and gives the program's name.
    pub fn build(&self, inputs: &[&str], level: &str) -> Result<String> {
        let name = format!("candor{level}");
        output(self.compiler(&self.binaries.candor_cc).args(["-c", level, "-fverify-each"]).args(inputs))?;
        self.link(&name).map(|()| name)
    }

    /// clang takes longer to start than a small program takes to link, so gcc links for the host.
    fn link(&self, name: &str) -> Result<()> {
        output(self.compiler(if self.cross.is_some() { CLANG } else { "gcc" }).args(&self.objects).args(["-o", name]))
            .map(drop)
    }

    pub fn execute(&self, name: &str, seconds: u32) -> Result<String> {
        let emulator = self.cross.map(|tools| &tools.emulator);
        output(self.command("timeout").arg(seconds.to_string()).args(emulator).arg(format!("./{name}")))
    }

    /// Copies the sources and the builds, and adds a log.
    pub fn keep(&self, folder: &Path, log: &str) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        for entry in self.folder.path().read_dir()?.flatten() {
            std::fs::copy(entry.path(), folder.join(entry.file_name()))?;
        }
        Ok(std::fs::write(folder.join("log"), log)?)
    }
}
