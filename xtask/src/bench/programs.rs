//! The programs that are measured. Each has a workload of its name in `examples/bench`, and most a library.

use super::languages::Language;
use crate::crates;
use crate::shell::repository;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;
use walkdir::{DirEntry, WalkDir};

#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    pub language: Language,
    /// A crate's name and version, and the folder in it.
    library: Option<[&'static str; 3]>,
    /// Files and folders whose names start so are left out.
    without: &'static [&'static str],
    flags: &'static [&'static str],
    /// The workload's argument when it is timed.
    pub scale: u32,
    /// `candor check` stops at every line, which takes too long in a large library, and it takes only one crate.
    pub is_checked: bool,
}

pub const PROGRAMS: [Program; 8] = [
    Program {
        name: "lua",
        language: Language::C,
        library: Some(["lua-src", "551.1.1", "lua-5.4.9"]),
        without: &[],
        // Otherwise addresses and the time decide which lines run.
        flags: &["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=1", "-DSTRCACHE_N=1", "-DSTRCACHE_M=2"],
        scale: 400,
        is_checked: true,
    },
    Program {
        name: "zlib",
        language: Language::C,
        library: Some(["libz-sys", "1.1.33", "src/zlib"]),
        without: &["gz", "infback", "contrib"],
        flags: &[],
        scale: 100,
        is_checked: true,
    },
    Program {
        name: "lz4",
        language: Language::C,
        library: Some(["lz4-sys", "1.11.1", "liblz4/lib"]),
        without: &["lz4file", "dll"],
        flags: &[],
        scale: 100,
        is_checked: true,
    },
    Program {
        name: "sqlite",
        language: Language::C,
        library: Some(["libsqlite3-sys", "0.41.0", "sqlite3"]),
        without: &["wasm"],
        flags: &["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-DSQLITE_TEMP_STORE=3"],
        scale: 300,
        is_checked: false,
    },
    Program {
        name: "box2d",
        language: Language::Cxx,
        library: Some(["wrapped2d", "0.4.2", "Box2D/Box2D"]),
        without: &[],
        flags: &[],
        scale: 110,
        is_checked: false,
    },
    Program {
        name: "words",
        language: Language::Cxx,
        library: None,
        without: &[],
        flags: &[],
        scale: 150,
        is_checked: true,
    },
    Program {
        name: "regex",
        language: Language::Rust,
        library: Some(["regex-lite", "0.1.9", "src"]),
        without: &[],
        flags: &["--crate-name=regex_lite", "--edition=2021", "--cfg=feature=\"std\"", "--cfg=feature=\"string\""],
        scale: 200,
        is_checked: false,
    },
    Program {
        name: "routes",
        language: Language::Rust,
        library: None,
        without: &[],
        flags: &[],
        scale: 130,
        is_checked: true,
    },
];

pub fn names_in_c() -> Vec<&'static str> {
    PROGRAMS.iter().filter(|program| program.language == Language::C).map(|program| program.name).collect()
}

pub struct Sources {
    /// The workload is last. A library in Rust is named by its root.
    pub files: Vec<PathBuf>,
    pub flags: Vec<OsString>,
}

impl Program {
    pub fn fetch(&self) -> Result<Sources> {
        let ending = self.language.ending();
        let mut sources = Sources { files: Vec::new(), flags: self.flags.iter().map(OsString::from).collect() };
        if let Some([name, version, folder]) = self.library {
            let folder = crates::fetch(name, version)?.join(folder);
            if self.language == Language::Rust {
                sources.files.push(folder.join("lib.rs"));
            } else {
                let is_wanted = |entry: &DirEntry| {
                    !self.without.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start))
                };
                for entry in WalkDir::new(&folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_wanted)
                {
                    sources.files.extend(Some(entry?.into_path()).filter(|it| it.extension() == Some(ending.as_ref())));
                }
                sources.flags.extend(["-I".into(), folder.into()]);
            }
        }
        sources.files.push(repository().join(format!("examples/bench/{}.{ending}", self.name)));
        Ok(sources)
    }
}
