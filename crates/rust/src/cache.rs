//! The objects of a crate's latest build, named by what they were made from.
//!
//! A name has two hashes, each of which covers the compiler and its settings. One is of a module's text. The other is
//! of the units that the text is merged from, and spares the merging. Files are written whole or not at all, so a file
//! with a name is always the object for it.

use crate::Settings;
use anyhow::Result;
use std::path::PathBuf;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

pub struct Cache {
    folder: PathBuf,
    seed: u64,
    names: Vec<String>,
}

impl Cache {
    pub fn open(folder: PathBuf, settings: &Settings) -> Result<Self> {
        std::fs::create_dir_all(&folder)?;
        let names = folder.read_dir()?.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
        Ok(Cache { folder, seed: xxh3_64(format!("{} {settings:?}", crate::identity()?).as_bytes()), names })
    }

    fn hash(&self, bytes: &[u8]) -> String {
        format!("{:032x}", xxh3_128_with_seed(bytes, self.seed))
    }

    /// The object that was made from the units with this key.
    pub fn find(&self, key: u128) -> Option<PathBuf> {
        let start = self.hash(&key.to_le_bytes());
        self.names.iter().find(|name| name.starts_with(&start)).map(|name| self.folder.join(name))
    }

    /// Where the object for a module belongs, and whether it is there.
    pub fn place(&self, key: u128, text: &str) -> (PathBuf, bool) {
        let end = format!("-{}.o", self.hash(text.as_bytes()));
        let path = self.folder.join(self.hash(&key.to_le_bytes()) + &end);
        let equal = self.names.iter().find(|name| name.ends_with(&end));
        let is_there = equal.is_some_and(|name| std::fs::rename(self.folder.join(name), &path).is_ok());
        (path, is_there)
    }

    /// Removes all other files, among them any that an interrupt left.
    pub fn keep_only(self, kept: &[PathBuf]) {
        let paths = self.names.iter().map(|name| self.folder.join(name));
        paths.filter(|path| !kept.contains(path)).for_each(|path| driver::files::remove_stale(&path));
    }
}
