//! A small project on disk, for tests that call commands in it.

use crate::case::{CANDOR_CC, succeed};
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

pub const MAIN: &str = "#include <stdio.h>\nint twice(int);\nint main(void) {\n  printf(\"%d\\n\", twice(21));\n}\n";
pub const TWICE: &str = "int twice(int n) {\n  int result = 2 * n;\n  return result;\n}\n";

/// A folder with an awkward name, which holds `main.c` and `twice.c`.
pub struct Project(pub TempDir);

impl Project {
    pub fn new() -> Result<Project> {
        let project = Project(TempDir::with_prefix("dé jà ")?);
        project.write("main.c", MAIN)?;
        project.write("twice.c", TWICE)?;
        Ok(project)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(std::fs::write(self.path(name), text)?)
    }

    pub fn read(&self, name: &str) -> Result<String> {
        Ok(std::fs::read_to_string(self.path(name))?)
    }

    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.0).env("TMPDIR", self.0.path());
        command
    }

    pub fn run(&self, program: &str, arguments: &str) -> Result<String> {
        succeed(&mut self.command(program, arguments))
    }

    pub fn cc(&self, arguments: &str) -> Result<String> {
        self.run(CANDOR_CC, arguments)
    }

    pub fn answers(&self) -> Result<()> {
        contains(&self.run("./a.out", "")?, "42")
    }
}

pub fn contains(text: &str, part: &str) -> Result<()> {
    ensure!(text.contains(part), "`{part}` is not in:\n{text}");
    Ok(())
}

/// Makes a trial of each function, which gets a fresh project.
macro_rules! project_trials {
    ($group:literal: $($test:ident)*) => {
        vec![$($crate::trial(format!("{}::{}", $group, stringify!($test)), || $test(&Project::new()?))),*]
    };
}
pub(crate) use project_trials;
