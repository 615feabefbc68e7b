//! One C or C++ file at one level for one target, and how to build and run it.

use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const CANDOR: &str = env!("CARGO_BIN_EXE_candor");
pub const CANDOR_CC: &str = env!("CARGO_BIN_EXE_candor-cc");
pub const CANDOR_CXX: &str = env!("CANDOR_CXX");

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Level {
    O0,
    Og,
    O2,
    Os,
}

impl Level {
    pub const ALL: [Level; 4] = [Level::O0, Level::Og, Level::O2, Level::Os];

    /// Whether a stop may be missing and a value unavailable.
    pub fn may_hide(self) -> bool {
        matches!(self, Level::O2 | Level::Os)
    }
}

pub struct Case {
    pub path: PathBuf,
    pub text: String,
    pub target: Target,
    pub level: Level,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("the crate is in `crates`")
}

impl Case {
    pub fn all(folder: &str, target: Target, level: Level) -> impl Iterator<Item = Case> + use<> {
        let entries = repository().join("tests").join(folder).read_dir().expect("the folder of tests exists");
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("the folder can be read").path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "c" || ending == "cpp"));
        paths.sort();
        let read =
            move |path| Case { text: std::fs::read_to_string(&path).expect("a test is text"), path, target, level };
        paths.into_iter().map(read).filter(move |case| {
            // Hexagon has no C++ library, so a test must ask for it.
            !(case.is_cxx() && target == Target::Hexagon && case.words("targets").next().is_none())
                && case.allows("targets", target, &Target::ALL, |target| target.name().to_owned())
                && case.allows("levels", level, &Level::ALL, |level| format!("{level:?}"))
        })
    }

    pub fn name(&self) -> String {
        let folder = self.path.parent().and_then(Path::file_name).unwrap_or_default().display();
        let stem = self.path.file_stem().unwrap_or_default().display();
        format!("{folder}::{stem}::{}::{:?}", self.target.name(), self.level)
    }

    pub fn is_cxx(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == "cpp")
    }

    /// What follows `// NAME:` on each line that starts so.
    pub fn directives(&self, name: &str) -> impl Iterator<Item = &str> {
        let start = format!("// {name}:");
        self.text.lines().filter_map(move |line| line.strip_prefix(&start)).map(str::trim)
    }

    fn words(&self, name: &str) -> impl Iterator<Item = &str> {
        self.directives(name).flat_map(str::split_whitespace)
    }

    /// A misspelt choice is an error, since it would turn the test off.
    fn allows<T: Copy>(&self, directive: &str, choice: T, all: &[T], name: fn(T) -> String) -> bool {
        for word in self.words(directive) {
            let is_known = all.iter().any(|&known| name(known) == word);
            assert!(is_known, "{}: `{word}` is none of the {directive}", self.path.display());
        }
        self.words(directive).next().is_none() || self.words(directive).any(|listed| listed == name(choice))
    }

    pub fn clang(&self) -> Result<Command> {
        let mut command = self.target.clang()?;
        if self.is_cxx() {
            command.arg("--driver-mode=g++").args((self.target == Target::Hexagon).then_some("-nostdlib++"));
        }
        command.args(self.words("flags"));
        Ok(command)
    }

    pub fn candor(&self) -> Command {
        let mut command = Command::new(if self.is_cxx() { CANDOR_CXX } else { CANDOR_CC });
        command.args(self.target.flags()).args(self.words("flags")).arg(format!("-{:?}", self.level));
        command
    }

    /// Makes `program` in `folder` from the input that `compiler` has, and from the case's peers.
    pub fn link(&self, compiler: &mut Command, folder: &Path) -> Result<PathBuf> {
        let peers = self.words("peer").map(|peer| (self.target.peer(), peer));
        let peers = peers.chain(self.words("clang peer").map(|peer| (self.target.clang(), peer)));
        for (index, (peer_compiler, peer)) in peers.enumerate() {
            let (source, object) = (self.path.with_file_name(peer), folder.join(format!("peer{index}.o")));
            succeed(peer_compiler?.args(["-O2", "-c", "-o"]).args([&object, &source]))?;
            compiler.arg(object);
        }
        let program = folder.join("program");
        succeed(compiler.args(["-lm", "-o"]).arg(&program))?;
        Ok(program)
    }

    pub fn execute(&self, program: &Path) -> Result<String> {
        succeed(limited().args(self.target.emulator()?).arg(program))
    }
}

/// Runs its arguments, and ends them if they hang.
pub fn limited() -> Command {
    let mut command = Command::new("timeout");
    command.arg("300");
    command
}

/// Returns the standard output.
pub fn succeed(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let [text, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    ensure!(output.status.success(), "{command:?} ended with {}\n{text}{errors}", output.status);
    Ok(text)
}

/// The command must end with status 1. Returns the standard error.
pub fn fail(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.code() == Some(1), "{command:?} ended with {}\n{errors}", output.status);
    Ok(errors)
}
