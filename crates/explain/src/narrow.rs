//! Narrows a question to one file or line, and an answer to the rows that matter.

use crate::causes::NOT_YET_ASSIGNED;
use crate::report::{Report, Shown};
use body::source::{File, Scope, Source};
use ir::{Error, Module};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Which variables to list.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    All,
    /// Not those that are yet to be assigned.
    Assigned,
    /// Of those, the unavailable ones, and only the lines that have some or have no stop.
    Lost,
}

/// The functions that have code in a file, or at one line of it. Without a path, the file is the one that was compiled.
pub fn functions_in(module: &Module, path: Option<&Path>, line: Option<u32>) -> Result<FxHashSet<Scope>, Error> {
    let source = &module.unit.source;
    let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
    let own = source.unit.as_ref().map(|unit| path_of(source, unit.file));
    let Some(path) = path.map(Path::to_owned).or(own).map(real) else { return Ok(FxHashSet::default()) };
    let files: Vec<File> = source.files.keys().filter(|&file| real(path_of(source, file)) == path).collect();
    let positions = module.functions.iter().flat_map(|function| function.body.records.positions.values());
    let places: BTreeSet<(u32, Scope)> =
        positions.filter(|it| files.contains(&it.file) && it.line != 0).map(|it| (it.line, it.function)).collect();
    let functions =
        FxHashSet::from_iter(places.iter().filter(|it| line.is_none_or(|line| line == it.0)).map(|it| it.1));
    match line.filter(|_| functions.is_empty()) {
        Some(line) => {
            let nearest = places.iter().map(|it| it.0).min_by_key(|other| other.abs_diff(line));
            let hint = nearest.map(|nearest| format!("; the nearest that has is {nearest}")).unwrap_or_default();
            Err(Error::new(format!("line {line} has no code{hint}")))
        }
        None => Ok(functions),
    }
}

pub(crate) fn path_of(source: &Source, file: File) -> PathBuf {
    Path::new(OsStr::from_bytes(&source.files[file].directory)).join(OsStr::from_bytes(&source.files[file].name))
}

impl Report {
    pub fn keep_line(&mut self, number: u32) -> Result<(), Error> {
        self.functions.iter_mut().for_each(|function| function.lines.retain(|line| line.line == number));
        self.functions.retain(|function| !function.lines.is_empty());
        match self.functions.is_empty() {
            true => Err(Error::new(format!("even an unoptimised build has no stop at line {number}"))),
            false => Ok(()),
        }
    }

    pub fn keep_rows(&mut self, rows: Rows) {
        for function in self.functions.iter_mut().filter(|_| rows != Rows::All) {
            for line in &mut function.lines {
                // A variable that has a place before its declaration has run holds junk.
                let is_early = |shown: &Shown| match &shown.status.cause {
                    Some(cause) => cause.text == NOT_YET_ASSIGNED,
                    None => shown.declared >= line.line && !function.parameters.contains(&shown.name),
                };
                let is_kept = |shown: &Shown| !is_early(shown) && (rows == Rows::Assigned || !shown.status.available);
                line.stops.iter_mut().for_each(|stop| stop.variables.retain(is_kept));
            }
            if rows == Rows::Lost {
                function
                    .lines
                    .retain(|it| it.cause.is_some() || it.stops.iter().any(|stop| !stop.variables.is_empty()));
            }
        }
        self.functions.retain(|function| !function.lines.is_empty());
    }

    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }
}
