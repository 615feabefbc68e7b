//! The text of the source files, for quoting lines and for seeing which globals they mention.

use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Sources(BTreeMap<Arc<str>, Vec<String>>);

impl Sources {
    /// A file that only a `#line` directive names is empty.
    pub fn read<'a>(names: impl Iterator<Item = &'a Arc<str>>) -> Self {
        let mut files = BTreeMap::new();
        for name in names {
            files.entry(name.clone()).or_insert_with(|| {
                let bytes = std::fs::read(&**name).unwrap_or_default();
                String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
            });
        }
        Sources(files)
    }

    /// Whether a file is one to judge.
    pub fn has(&self, file: &str) -> bool {
        self.0.contains_key(file)
    }

    pub fn file(&self, file: &str) -> &[String] {
        self.0.get(file).map_or(&[], Vec::as_slice)
    }

    pub fn line(&self, file: &str, line: u32) -> &str {
        line.checked_sub(1).and_then(|index| self.file(file).get(index as usize)).map_or("", String::as_str)
    }

    /// The identifiers, keywords and numbers of a line.
    pub fn words(&self, file: &str, line: u32) -> impl Iterator<Item = &str> {
        self.line(file, line).split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
    }
}
