//! The commands when the system gives out: full files, no memory, interrupts, and few jobs.

use crate::case::{CANDOR, CANDOR_CC, fail, succeed};
use crate::project::{Project, contains, project_trials};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Child;
use std::time::Duration;

pub fn trials() -> Vec<Trial> {
    project_trials! { "hardships":
        a_size_limit_leaves_no_part_of_a_file
        links_and_open_files_are_written_through
        a_full_standard_error_is_no_panic
        running_out_of_memory_is_an_error
        an_interrupt_gives_make_its_token_back
        make_with_one_job_gets_one_thread
    }
}

fn a_size_limit_leaves_no_part_of_a_file(project: &Project) -> Result<()> {
    project.write("target.o", "old")?;
    std::os::unix::fs::symlink("target.o", project.path("link.o"))?;
    for arguments in ["-g -c twice.c", "-Og -g -c twice.c -o link.o", "-g main.c twice.c"] {
        let mut command = project.command("prlimit", "--fsize=500");
        contains(&fail(command.arg(CANDOR_CC).args(arguments.split(' ')))?, "File too large")?;
    }
    ensure!(project.run("ls", "-A")? == "link.o\nmain.c\ntarget.o\ntwice.c\n" && project.read("target.o")? == "old");
    Ok(())
}

fn links_and_open_files_are_written_through(project: &Project) -> Result<()> {
    project.run("mkdir", "out")?;
    std::os::unix::fs::symlink("../absent.s", project.path("out/link.s"))?;
    project.cc("-S twice.c -o out/link.s")?;
    ensure!(project.path("out/link.s").is_symlink());
    contains(&project.read("absent.s")?, "twice:")?;
    let mut open = File::create_new(project.path("open.s"))?;
    succeed(project.command(CANDOR_CC, "-S twice.c -o /dev/stdout").stdout(open.try_clone()?))?;
    let mut text = String::new();
    open.read_to_string(&mut text)?;
    contains(&text, "twice:")
}

fn a_full_standard_error_is_no_panic(project: &Project) -> Result<()> {
    let full = || File::create("/dev/full");
    succeed(project.command(CANDOR_CC, "-flto -c twice.c").stderr(full()?))?;
    fail(project.command(CANDOR_CC, "-mfentry -c twice.c").stderr(full()?))?;
    fail(project.command(CANDOR, "verify absent.ll").stderr(full()?)).map(drop)
}

fn running_out_of_memory_is_an_error(project: &Project) -> Result<()> {
    // It takes no room on the disk.
    File::create(project.path("large.ll"))?.set_len(1 << 30)?;
    for (program, arguments) in [(CANDOR_CC, "-c large.ll"), (CANDOR, "compile large.ll -o large.o")] {
        let mut command = project.command("prlimit", "--as=500000000");
        contains(&fail(command.arg(program).args(arguments.split(' ')))?, "large.ll: out of memory")?;
    }
    ensure!(!project.path("large.o").exists());
    Ok(())
}

/// Starts on IR that is worth several threads.
fn start_under_make(project: &Project, flags: &str) -> Result<Child> {
    let function = |number| format!("define i32 @f{number}(i32 %n) {{\n  %q = sdiv i32 %n, 7\n  ret i32 %q\n}}\n");
    let functions: String = (0..2000).map(function).collect();
    let padding = " ".repeat(1 << 20);
    project.write("many.ll", &format!("target triple = \"x86_64-pc-linux-gnu\"\n{functions};{padding}\n"))?;
    Ok(project.command(CANDOR_CC, "-O2 -c many.ll").env("MAKEFLAGS", flags).spawn()?)
}

/// Watches until the child ends, or has `enough` threads. Its first thread only waits for those that compile.
fn most_threads(child: &mut Child, enough: usize) -> Result<usize> {
    let mut most = 0;
    while most < enough && child.try_wait()?.is_none() {
        most = most.max(std::fs::read_dir(format!("/proc/{}/task", child.id()))?.count());
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(most)
}

fn an_interrupt_gives_make_its_token_back(project: &Project) -> Result<()> {
    project.run("mkfifo", "tokens")?;
    let mut tokens = File::options().read(true).write(true).open(project.path("tokens"))?;
    tokens.write_all(b"t")?;
    let mut child = start_under_make(project, "-j2 --jobserver-auth=fifo:tokens")?;
    ensure!(most_threads(&mut child, 3)? == 3, "the token was not used");
    succeed(project.command("sh", "-c").arg(format!("kill {}", child.id())))?;
    ensure!(child.wait()?.signal() == Some(15));
    tokens.write_all(b".")?;
    let mut left = [0; 8];
    let count = tokens.read(&mut left)?;
    ensure!(&left[..count] == b"t.");
    Ok(())
}

fn make_with_one_job_gets_one_thread(project: &Project) -> Result<()> {
    let mut child = start_under_make(project, "s -j1 -- CFLAGS=-j9")?;
    ensure!(most_threads(&mut child, usize::MAX)? == 2 && child.wait()?.success());
    Ok(())
}
