//! Which functions count as library code.

use crate::case::{CANDOR_CC, succeed};
use crate::project::{Project, project_trials};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::fs::File;

pub fn trials() -> Vec<Trial> {
    project_trials! { "commands":
        only_a_system_header_is_library_code
        library_code_makes_no_tail_call
        library_code_is_the_same_however_the_source_arrives
        clang_runs_once_where_its_report_settles_the_system_headers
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

/// gdb's `next` would follow one out of the frame that a function of the user's has returned into.
fn library_code_makes_no_tail_call(project: &Project) -> Result<()> {
    project.write("relay.h", "int next(int);\nint relay(int n) {\n  return next(n + 1);\n}\n")?;
    project.write("use.c", "#include <relay.h>\n")?;
    for (level, calls) in [("-Og", true), ("-O2", false)] {
        project.cc(&format!("{level} -c use.c -isystem ."))?;
        let code = project.run("objdump", "-d use.o")?;
        ensure!(code.contains("call") == calls, "at {level}:\n{code}");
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

fn clang_runs_once_where_its_report_settles_the_system_headers(project: &Project) -> Result<()> {
    let function = |name| format!("static inline int {name}(int n) {{\n  return n + 1;\n}}\n");
    std::fs::create_dir(project.path("system"))?;
    project.write("system/inner.h", &function("inner"))?;
    project.write("system/outer.h", &format!("#include \"inner.h\"\n{}", function("outer")))?;
    project.write("system/configured.h", "#include <own.h>\n")?;
    project.write("own.h", &format!("#pragma once\n{}", function("own")))?;
    project.write("wrapper.h", "#pragma GCC system_header\n#include \"own.h\"\n")?;
    let renamed = format!("#line 1 \"grammar.y\"\n{}", function("own"));
    #[rustfmt::skip]
    let cases = [
        ("#include \"own.h\"",                           "",               1, "inner outer"),
        ("#include \"own.h\"",                           "-MD",            1, "inner outer"),
        ("#include \"wrapper.h\"",                       "",               1, "inner outer own"),
        ("#include \"own.h\"\n#include <configured.h>",  "",               2, "inner outer"),
        ("#include <configured.h>\n#include \"own.h\"",  "",               2, "inner outer own"),
        (&renamed,                                       "",               2, "inner outer"),
        ("",                                             "-include own.h", 2, "inner outer"),
    ];
    for (start, flags, runs, library) in cases {
        let user = "int all(int n) { return inner(outer(own(n))); }";
        project.write("use.c", &format!("#include <outer.h>\n{start}\n{user}\n"))?;
        let flags = format!("-Og -v -S -emit-llvm -o - -I. -isystem system use.c {flags}");
        let output = project.command(CANDOR_CC, &flags).output()?;
        let (ir, log) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        let marked = ir.lines().filter(|line| line.contains("candor-library"));
        let mut marked: Vec<&str> = marked.filter_map(|line| line.split(['@', '(']).nth(1)).collect();
        marked.sort_unstable();
        ensure!(marked.join(" ") == library, "after `{start}`, {marked:?} are library code");
        ensure!(log.matches(" runs ").count() == runs, "after `{start}`:\n{log}");
    }
    Ok(())
}
