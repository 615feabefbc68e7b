//! Which functions count as library code.

use crate::case::{CANDOR_CC, succeed};
use crate::project::{Project, project_trials};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::fs::File;

pub fn trials() -> Vec<Trial> {
    project_trials! { "commands":
        only_a_system_header_is_library_code
        library_code_is_the_same_however_the_source_arrives
    }
}

/// The header is in a folder whose name the preprocessor and LLVM each escape in their own way.
const FOLDER: &str = "vendé\\d";

fn write_sources(project: &Project) -> Result<()> {
    std::fs::create_dir(project.path(FOLDER))?;
    let header = "static inline int cube(int n) {\n  int square = n * n;\n  return square * n;\n}\n";
    project.write(&format!("{FOLDER}/cube.h"), header)?;
    project.write("use.c", "#include <cube.h>\nint volume(int side) {\n  return cube(side) + 1;\n}\n")
}

fn only_a_system_header_is_library_code(project: &Project) -> Result<()> {
    write_sources(project)?;
    for (flags, has_frame) in [("-I", true), ("-isystem", false), ("-fdebug-library -isystem", true)] {
        project.cc(&format!("-Og -g -c use.c {flags} {FOLDER}"))?;
        let entries = project.run("llvm-dwarfdump-22", "use.o")?;
        ensure!(entries.contains("DW_TAG_inlined_subroutine") == has_frame, "with `{flags}`:\n{entries}");
        ensure!(project.run("nm", "use.o")?.contains("t cube"), "with `{flags}`, a debugger cannot call `cube`");
    }
    Ok(())
}

fn library_code_is_the_same_however_the_source_arrives(project: &Project) -> Result<()> {
    write_sources(project)?;
    let code = |flags: &str| {
        let mut command = project.command(CANDOR_CC, &format!("-Og -c -o use.o {flags}"));
        succeed(command.stdin(File::open(project.path("use.i"))?))?;
        project.run("objdump", "-d use.o")
    };
    let system = format!("-isystem ./{FOLDER}");
    project.cc(&format!("-Og -E use.c -o use.i {system}"))?;
    project.cc(&format!("-Og -S -emit-llvm use.c {system}"))?;
    let expected = code(&format!("use.c {system}"))?;
    ensure!(expected != code(&format!("use.c -I {FOLDER}"))?, "library code makes no difference");
    let direct = ["-g", "-MD", "-P", "-fdebug-prefix-map=.=/elsewhere"].map(|flag| format!("use.c {system} {flag}"));
    for flags in direct.iter().map(String::as_str).chain(["use.i", "-x cpp-output -", "-x c -", "use.ll"]) {
        ensure!(code(flags)? == expected, "`{flags}` gives other code");
    }
    Ok(())
}
