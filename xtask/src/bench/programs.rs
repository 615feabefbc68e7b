//! The libraries that are measured. Each has a workload of its name in `examples/bench`.

use crate::crates;
use crate::shell::repository;
use anyhow::Result;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub struct Program {
    pub name: &'static str,
    /// A crate's name and version, and the folder in it.
    origin: [&'static str; 3],
    /// Files whose names start so are left out.
    without: &'static [&'static str],
    defines: &'static [&'static str],
    /// The workload's argument when it is timed.
    pub scale: u32,
    /// `candor check` stops at every line, which takes too long in SQLite.
    pub is_checked: bool,
}

pub const PROGRAMS: [Program; 4] = [
    Program {
        name: "lua",
        origin: ["lua-src", "551.1.1", "lua-5.4.9"],
        without: &[],
        // Otherwise addresses and the time decide which lines run.
        defines: &["luai_makeseed(L)=1", "l_randomizePivot()=1", "STRCACHE_N=1", "STRCACHE_M=2"],
        scale: 400,
        is_checked: true,
    },
    Program {
        name: "zlib",
        origin: ["libz-sys", "1.1.33", "src/zlib"],
        without: &["gz", "infback"],
        defines: &[],
        scale: 100,
        is_checked: true,
    },
    Program {
        name: "lz4",
        origin: ["lz4-sys", "1.11.1", "liblz4/lib"],
        without: &["lz4file"],
        defines: &[],
        scale: 100,
        is_checked: true,
    },
    Program {
        name: "sqlite",
        origin: ["libsqlite3-sys", "0.41.0", "sqlite3"],
        without: &["wasm"],
        defines: &["SQLITE_THREADSAFE=0", "SQLITE_OMIT_LOAD_EXTENSION", "SQLITE_TEMP_STORE=3"],
        scale: 300,
        is_checked: false,
    },
];

pub struct Sources {
    pub files: Vec<PathBuf>,
    pub flags: Vec<OsString>,
}

impl Program {
    pub fn fetch(&self) -> Result<Sources> {
        let [name, version, folder] = self.origin;
        let folder = crates::fetch(name, version)?.join(folder);
        let mut files = vec![repository().join(format!("examples/bench/{}.c", self.name))];
        for entry in folder.read_dir()? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.ends_with(".c") && !self.without.iter().any(|start| name.starts_with(start)) {
                files.push(folder.join(name));
            }
        }
        files.sort();
        let defines = self.defines.iter().map(|define| format!("-D{define}").into());
        Ok(Sources { files, flags: defines.chain(["-I".into(), folder.into()]).collect() })
    }
}
