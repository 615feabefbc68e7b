//! What to compile and how to link it, whichever the compiler.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::Args;
use crate::language::Language;
use crate::target::Target;

pub struct Plan {
    pub sources: Vec<Source>,
    pub links: Vec<Link>,
}

/// A file to compile, and what any compiler needs to read it.
pub struct Source {
    /// Where the compiler runs.
    pub directory: PathBuf,
    /// As the compiler is told it, which decides `__FILE__`.
    pub name: PathBuf,
    pub flags: Vec<OsString>,
}

pub struct Link {
    pub directory: PathBuf,
    /// The project's own. Otherwise each build is linked by its compiler.
    pub linker: Option<PathBuf>,
    pub words: Vec<Word>,
    /// The project's file, whose place the result takes while it runs.
    pub home: Option<PathBuf>,
}

pub enum Word {
    Text(OsString),
    /// The object of a source.
    Object(usize),
}

impl Plan {
    /// For a program whose files are all on the command line.
    pub fn of_files(args: &Args, target: &Target) -> Result<Plan> {
        let (directory, mut sources, mut words) = (std::env::current_dir()?, Vec::new(), Vec::new());
        for file in &args.files {
            let path = canonical(file)?;
            if Language::of(file).is_some() {
                words.push(Word::Object(sources.len()));
                sources.push(Source { directory: directory.clone(), name: file.clone(), flags: Vec::new() });
            } else {
                ensure!(is_linkable(file), "{} is not C, C++, Rust, an object or a library", file.display());
                words.push(Word::Text(path.into()));
            }
        }
        ensure!(!sources.is_empty(), "there is no C, C++ or Rust file to check");
        let has = |language| sources.iter().any(|source: &Source| source.language() == language);
        if has(Language::Rust) {
            ensure!(words.len() == 1, "name only the root of a Rust crate; its modules are judged too");
            ensure!(!target.is_emulated(), "Rust is checked only on the host");
            let is_plain = args.include.is_empty() && args.define.is_empty() && libraries(args).next().is_none();
            ensure!(is_plain, "-I, -D, -L and -l are for C and C++; give rustc's flags to --cflags");
        } else {
            let last = [(target.is_emulated(), "-static"), (has(Language::Cxx), "-lstdc++"), (true, "-lm")];
            let last = last.into_iter().filter(|row| row.0).map(|row| row.1.into());
            words.extend(libraries(args).chain(last).map(Word::Text));
        }
        Ok(Plan { sources, links: vec![Link { directory, linker: None, words, home: None }] })
    }

    pub fn is_rust(&self) -> bool {
        self.sources[0].language() == Language::Rust
    }
}

impl Source {
    pub fn language(&self) -> Language {
        Language::of(&self.name).unwrap_or(Language::C)
    }

    pub fn path(&self) -> Result<PathBuf> {
        canonical(&self.directory.join(&self.name))
    }
}

pub fn is_linkable(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    [".o", ".a", ".so"].iter().any(|ending| name.ends_with(ending)) || name.contains(".so.")
}

pub fn libraries(args: &Args) -> impl Iterator<Item = OsString> {
    let directories = args.library_path.iter().map(|directory| joined("-L", absolute(directory)));
    directories.chain(args.library.iter().map(|library| joined("-l", library)))
}

pub fn canonical(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
}

/// A project's commands run in directories of their own.
pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}

pub fn joined(flag: &str, value: impl AsRef<OsStr>) -> OsString {
    [flag.as_ref(), value.as_ref()].into_iter().collect()
}
