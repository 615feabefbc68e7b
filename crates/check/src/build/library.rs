//! Library code: what C++ takes from system headers, and Rust from its standard library.
//!
//! It is compiled with the user's code, but nobody stops in it, so its lines and frames are not judged.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Where the source of Rust's standard library is, if it is installed. Otherwise rustc names files that do not exist.
const INSTALLED_RUST: &str = "/lib/rustlib/src/";

pub struct Library {
    headers: BTreeSet<PathBuf>,
    is_rust: bool,
}

impl Library {
    pub fn new(is_rust: bool) -> Self {
        Library { headers: BTreeSet::new(), is_rust }
    }

    /// Adds the files whose line markers have flag 3, given what the preprocessor made in a directory.
    pub fn add_system_headers(&mut self, preprocessed: &str, directory: &Path) {
        let header = |line| {
            let (name, flags) = str::strip_prefix(line, "# ")?.split_once(" \"")?.1.rsplit_once('"')?;
            flags.contains('3').then_some(name)
        };
        let names: BTreeSet<&str> = preprocessed.lines().filter_map(header).collect();
        self.headers.extend(names.into_iter().filter_map(|name| directory.join(name).canonicalize().ok()));
    }

    pub fn has(&self, file: &str) -> bool {
        match self.is_rust {
            true => file.contains(INSTALLED_RUST) || !Path::new(file).exists(),
            false => self.headers.contains(Path::new(file)),
        }
    }
}
