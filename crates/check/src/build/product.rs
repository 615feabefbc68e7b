//! A linked build, and how it is started.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Builder;
use super::expose::PRODUCER;
use crate::Args;
use crate::dwarf::Program;
use crate::parallel::try_map;
use crate::process::Module;

/// Every build sees the same `argv[0]`.
const PROGRAM_NAME: &str = "program";

pub struct Build {
    /// The compiler that made it.
    pub title: String,
    pub is_reference: bool,
    pub files: Vec<Linked>,
}

/// An executable or a shared library.
pub struct Linked {
    pub path: PathBuf,
    /// The project's file, whose place it takes while it runs.
    pub home: Option<PathBuf>,
    pub image: Vec<u8>,
}

/// A build whose debug information has been read.
pub struct Built<'p> {
    pub build: &'p Build,
    pub modules: Vec<Module<'p>>,
}

/// Puts a file of the project back when dropped.
pub struct Installed<'p> {
    home: &'p Path,
    original: PathBuf,
}

impl Build {
    pub(super) fn of_program(title: String, is_reference: bool, path: PathBuf) -> Result<Build> {
        let image = fs::read(&path).with_context(|| format!("`{title}` made no program"))?;
        Ok(Build { title, is_reference, files: vec![Linked { path, home: None, image }] })
    }

    /// The program, its `argv[0]` and its arguments.
    pub fn command<'a>(&'a self, args: &'a Args) -> (&'a Path, &'a OsStr, &'a [OsString]) {
        match args.arguments.split_first().filter(|_| args.is_project()) {
            Some((program, arguments)) => (program.as_ref(), program, arguments),
            None => (&self.files[0].path, PROGRAM_NAME.as_ref(), &args.arguments),
        }
    }

    /// Scripts, `$ORIGIN` and a program's search for its data all expect the project's files in their places.
    pub fn install(&self) -> Result<Vec<Installed<'_>>> {
        let mut installed = Vec::new();
        for (path, home) in self.files.iter().filter_map(|file| Some((&file.path, file.home.as_deref()?))) {
            let original = home.with_added_extension("candor-original");
            ensure!(
                !original.exists(),
                "another check is running, or was killed; if so, move {} back to {}",
                original.display(),
                home.display()
            );
            let failure = || format!("cannot put a build in the place of {}", home.display());
            fs::rename(home, &original).with_context(failure)?;
            installed.push(Installed { home, original });
            fs::copy(path, home).with_context(failure)?;
        }
        Ok(installed)
    }
}

impl Drop for Build {
    /// A search for a pass makes hundreds of builds.
    fn drop(&mut self) {
        self.files.iter().for_each(|file| _ = fs::remove_file(&file.path));
    }
}

impl Drop for Installed<'_> {
    fn drop(&mut self) {
        // If this fails, the next run finds the original and says so.
        let _ = fs::rename(&self.original, self.home);
    }
}

impl<'p> Built<'p> {
    /// Reads only the units that the check has compiled: nothing is known of the others' undefined values.
    pub fn read(builds: &'p [Build], builder: &Builder) -> Result<Vec<Self>> {
        try_map(builds, |build| {
            let is_own = |source: &Path, producer: &[u8]| match build.is_reference {
                true => producer.starts_with(PRODUCER.as_bytes()),
                false if builder.source_at(source).is_some() => true,
                // Link-time optimisation and prefix maps give names that no file has.
                false => !(builder.args.is_project() || builder.plan.is_rust() || source.exists()),
            };
            let read = |file: &'p Linked| {
                let program = Program::read(&file.image, builder.target, is_own, &|file| builder.library.has(file))?;
                anyhow::Ok(Module { path: file.home.as_ref().unwrap_or(&file.path), program })
            };
            let modules = build.files.iter().map(read).collect::<Result<_>>();
            Ok(Built { build, modules: modules.with_context(|| format!("reading the build by {}", build.title))? })
        })
    }
}
