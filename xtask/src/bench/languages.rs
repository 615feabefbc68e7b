//! The compilers that are compared in each language, and the commands that build a program with one.

use super::programs::Sources;
use crate::shell::{Binaries, CLANG, CLANG_CXX};
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Cxx,
    Rust,
}

pub struct Compiler {
    pub name: &'static str,
    pub level: &'static str,
    /// The command and its level.
    pub words: Vec<OsString>,
}

impl Language {
    pub const ALL: [Language; 3] = [Language::C, Language::Cxx, Language::Rust];

    pub fn name(self) -> &'static str {
        ["C", "C++", "Rust"][self as usize]
    }

    pub fn ending(self) -> &'static str {
        ["c", "cpp", "rs"][self as usize]
    }

    /// The first is the one that the others are compared with.
    pub fn compilers(self, binaries: &Binaries) -> Vec<Compiler> {
        let rows: Vec<(_, Vec<OsString>, &[&str])> = match self {
            Language::C => vec![
                ("clang", vec![CLANG.into()], &["-O2", "-Og", "-O0"]),
                ("gcc", vec!["gcc".into()], &["-O2", "-Og"]),
                ("Candor", vec![binaries.candor_cc.clone().into()], &["-O2", "-Og"]),
            ],
            Language::Cxx => vec![
                ("clang", vec![CLANG_CXX.into()], &["-O2", "-Og", "-O0"]),
                ("Candor", vec![binaries.candor_cxx().into()], &["-O2", "-Og"]),
            ],
            Language::Rust => {
                let wrapper = binaries.candor.with_file_name("cargo-candor");
                vec![
                    ("rustc", vec!["rustc".into()], &["-Copt-level=2", "-Copt-level=1", "-Copt-level=0"]),
                    ("Candor", vec![wrapper.into(), "rustc".into()], &["-Copt-level=2", "-Copt-level=0"]),
                ]
            }
        };
        let mut compilers = Vec::new();
        for (name, command, levels) in rows {
            let at = |&level: &&'static str| Compiler { name, level, words: [&command[..], &[level.into()]].concat() };
            compilers.extend(levels.iter().map(at));
        }
        compilers
    }

    /// The commands that make `executable`, one for each source and then the link.
    pub fn commands(self, compiler: &Compiler, sources: &Sources, executable: &Path) -> Vec<Command> {
        let start = || {
            let mut command = Command::new(&compiler.words[0]);
            command.args(&compiler.words[1..]).arg("-g");
            // As in cargo's debug profile, whatever the level.
            command.args(if self == Language::Rust { &["-Awarnings", "-Cdebug-assertions=on"][..] } else { &["-w"] });
            command
        };
        let (mut commands, mut link) = (Vec::new(), start());
        if self == Language::Rust {
            let (workload, roots) = sources.files.split_last().expect("there is a workload");
            let folder = executable.with_extension("libraries");
            for root in roots {
                commands
                    .push_mut(start())
                    .args(&sources.flags)
                    .arg(root)
                    .args(["--crate-type=lib", "--out-dir"])
                    .arg(&folder);
                let name = sources.flags.iter().find_map(|flag| flag.to_str()?.strip_prefix("--crate-name="));
                link.arg("-L").arg(&folder).args(["--extern", name.expect("a library's flags name it")]);
            }
            link.arg("--edition=2024").arg(workload);
        } else {
            for (index, file) in sources.files.iter().enumerate() {
                let object = executable.with_extension(format!("{index}.o"));
                commands.push_mut(start()).args(&sources.flags).arg(file).args(["-c", "-o"]).arg(&object);
                link.arg(object);
            }
            link.arg("-lm");
        }
        link.arg("-o").arg(executable);
        commands.push(link);
        commands
    }
}
