//! `candor-cc` under the tools that surround a compiler: build systems, caches, and readers of debug information.

use crate::case::{CANDOR_CC, fail, repository, succeed};
use crate::project::{Project, contains, project_trials};
use crate::run::code;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

pub fn trials() -> Vec<Trial> {
    project_trials! { "tools":
        make_builds_under_its_jobserver
        cmake_builds_with_ninja
        cmake_archives_under_interprocedural_optimisation
        meson_builds_the_example
        a_rebuild_hits_in_ccache
        distcc_gives_the_same_code
        a_freestanding_program_runs_and_debugs
        each_linker_names_the_line_of_an_undefined_symbol
        the_linker_names_each_of_many_sources
        valgrind_and_addr2line_name_the_right_lines
    }
}

fn make_builds_under_its_jobserver(project: &Project) -> Result<()> {
    project.write("Makefile", "a.out: main.o twice.o\n\t+$(CC) $^\n")?;
    succeed(project.command("make", "-j2").env("CC", CANDOR_CC))?;
    project.answers()
}

fn cmake_builds_with_ninja(project: &Project) -> Result<()> {
    let script = "cmake_minimum_required(VERSION 3.20)\nproject(answer C)\n\
                  add_library(twice SHARED twice.c)\nadd_executable(a.out main.c)\ntarget_link_libraries(a.out twice)\n";
    project.write("CMakeLists.txt", script)?;
    succeed(project.command("cmake", "-GNinja -DCMAKE_BUILD_TYPE=RelWithDebInfo .").env("CC", CANDOR_CC))?;
    project.run("ninja", "")?;
    contains(&project.run("ninja", "")?, "no work to do")?;
    project.answers()
}

fn cmake_archives_under_interprocedural_optimisation(project: &Project) -> Result<()> {
    let script = "cmake_minimum_required(VERSION 3.20)\nproject(answer C)\n\
                  add_library(twice STATIC twice.c)\nadd_executable(a.out main.c)\ntarget_link_libraries(a.out twice)\n\
                  file(WRITE first.h \"#include <stdio.h>\\n\")\ntarget_precompile_headers(a.out PRIVATE first.h)\n";
    project.write("CMakeLists.txt", script)?;
    succeed(project.command("cmake", "-GNinja -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON .").env("CC", CANDOR_CC))?;
    project.run("ninja", "")?;
    project.answers()
}

fn meson_builds_the_example(project: &Project) -> Result<()> {
    succeed(project.command("meson", "setup build").arg(repository().join("examples/greet")).env("CC", CANDOR_CC))?;
    project.run("meson", "test -C build")?;
    contains(&project.run("readelf", "-p .comment build/greet")?, "Candor")
}

fn a_rebuild_hits_in_ccache(project: &Project) -> Result<()> {
    let ccache = |arguments: &[&str]| {
        succeed(project.command("ccache", "").args(arguments).env("CCACHE_DIR", project.path("cache")))
    };
    for _ in 0..2 {
        ccache(&[CANDOR_CC, "-Og", "-g", "-MD", "-c", "twice.c"])?;
    }
    let statistics = ccache(&["--print-stats"])?;
    ensure!(statistics.lines().any(|line| line.ends_with("_cache_hit\t1")), "{statistics}");
    project.cc("main.c twice.o")?;
    project.answers()
}

fn distcc_gives_the_same_code(project: &Project) -> Result<()> {
    // Started by root, the server becomes another user, who must reach the compiler.
    let server_folder = tempfile::tempdir()?;
    std::fs::set_permissions(&server_folder, PermissionsExt::from_mode(0o755))?;
    let [compiler, allowed] = ["candor-cc", "allowed"].map(|name| server_folder.path().join(name));
    succeed(project.command("cp", "").arg(CANDOR_CC).arg(&compiler))?;
    std::fs::write(&allowed, format!("{}\n", compiler.display()))?;

    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let flags = format!("--daemon --no-detach -j1 --listen 127.0.0.1 --allow 127.0.0.1 --port {}", address.port());
    let mut server = project.command("distccd", &flags).env("DISTCC_CMDLIST", allowed).env_remove("TMPDIR").spawn()?;
    while TcpStream::connect(address).is_err() && server.try_wait()?.is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let mut client = project.command("distcc", "");
    client.arg(compiler).args(["-Og", "-g", "-c", "main.c", "-o", "remote.o"]);
    client.env("DISTCC_HOSTS", address.to_string()).env("DISTCC_FALLBACK", "0").env("DISTCC_DIR", project.0.path());
    let built = succeed(&mut client);
    // Asked politely, it ends its workers too.
    succeed(project.command("sh", "-c").arg(format!("kill {}", server.id())))?;
    server.wait()?;
    built?;
    project.cc("-Og -g -c main.c")?;
    ensure!(code(&project.path("remote.o"))? == code(&project.path("main.o"))?);
    Ok(())
}

fn a_freestanding_program_runs_and_debugs(project: &Project) -> Result<()> {
    let start = "#define EXIT 60\n.section .boot,\"ax\"\n.globl boot\nboot: mov $21, %edi\ncall twice\n\
                 lea -42(%rax), %edi\nmov $EXIT, %eax\nsyscall\n.section .note.GNU-stack\n";
    project.write("boot.S", start)?;
    project.write("layout.ld", "ENTRY(boot) SECTIONS { . = 0x70000000; .text : { *(.boot) *(.text*) } }")?;
    project.cc("-Og -g -ffreestanding -nostdlib -static -mno-red-zone -T layout.ld boot.S twice.c")?;
    project.run("./a.out", "")?;
    let shown = succeed(project.command("gdb", "-nx -batch a.out").args(["-ex", "b twice.c:3", "-ex", "run"]))?;
    contains(&shown, "0x7000")?;
    contains(&shown, "twice (n=21) at twice.c:3")
}

fn each_linker_names_the_line_of_an_undefined_symbol(project: &Project) -> Result<()> {
    // gold cannot read the checksums of files in DWARF 5.
    ["bfd", "gold -gdwarf-4", "lld"].iter().try_for_each(|linker| {
        let message = fail(&mut project.command(CANDOR_CC, &format!("-Og -g main.c -fuse-ld={linker}")))?;
        ensure!(!message.contains("/proc/"), "{message}");
        contains(&message, "main.c:4")
    })
}

fn the_linker_names_each_of_many_sources(project: &Project) -> Result<()> {
    // The first and the last descriptors are 3 and 30 or so: one number starts the other.
    project.write("empty.ll", "target triple = \"x86_64-pc-linux-gnu\"\n")?;
    project.write("again.c", &project.read("twice.c")?)?;
    let message = fail(&mut project.command(CANDOR_CC, &format!("twice.c {} again.c", "empty.ll ".repeat(28))))?;
    contains(&message, "again.c: in function `twice'")?;
    contains(&message, "; twice.c:")
}

fn valgrind_and_addr2line_name_the_right_lines(project: &Project) -> Result<()> {
    let source = "#include <stdlib.h>\nstatic inline void put(volatile char *text, int at) {\n  text[at] = 1;\n}\n\
                  int main(int count, char **words) {\n  put(malloc(1), count);\n}\n";
    project.write("main.c", source)?;
    project.cc("-O2 -g -no-pie main.c")?;
    let report = fail(&mut project.command("valgrind", "-q --error-exitcode=1 ./a.out"))?;
    contains(&report, "put (main.c:3)")?;
    contains(&report, "main (main.c:6)")?;
    let address = report.split_once("at 0x").and_then(|parts| parts.1.split(':').next()).unwrap_or_default();
    contains(&project.run("addr2line", &format!("-sfie a.out {address}"))?, "put\nmain.c:3\nmain\nmain.c:6\n")
}
