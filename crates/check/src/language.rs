//! The languages that can be checked.

use std::path::Path;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Language {
    C,
    Cxx,
    Rust,
}

impl Language {
    /// That of a file to compile, by its ending.
    pub fn of(file: &Path) -> Option<Language> {
        match file.extension()?.to_str()? {
            "c" => Some(Language::C),
            "cc" | "cp" | "cxx" | "cpp" | "CPP" | "c++" | "C" => Some(Language::Cxx),
            "rs" => Some(Language::Rust),
            _ => None,
        }
    }

    /// Whether a flag that is meant for all files applies to one of this language.
    pub(crate) fn takes(self, flag: &str) -> bool {
        !flag.starts_with("-std=") || flag.contains("++") == (self == Language::Cxx)
    }
}
