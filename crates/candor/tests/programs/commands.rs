//! `candor-cc` and its flags.

mod blame;
mod flags;
mod hardships;
mod library;

use crate::case::{CANDOR, CANDOR_CC, fail, repository, succeed};
use crate::project::{MAIN, Project, TWICE, contains, project_trials};
use crate::run::code;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

pub fn trials() -> Vec<Trial> {
    let own = project_trials! { "commands":
        several_sources_link_and_leave_nothing_behind
        dependency_files_are_named_as_by_clang
        standard_input_and_preprocessed_files_compile
        response_files_may_come_from_windows
        a_failure_removes_the_old_output
        an_input_is_never_overwritten
        a_file_past_the_limit_is_not_read
        debug_flags_decide_only_what_is_written
        shared_libraries_and_static_programs_run
        unused_sections_can_be_dropped
        prefix_maps_reach_the_debug_information
        a_missing_clang_is_explained
        older_clangs_work
        protection_is_announced_to_the_loader
        an_interrupt_leaves_nothing_behind
        aarch64_is_scheduled_on_request
        objects_do_not_depend_on_threads
        files_as_people_save_them_debug
    };
    [own, blame::trials(), flags::trials(), hardships::trials(), library::trials()].into_iter().flatten().collect()
}

fn several_sources_link_and_leave_nothing_behind(project: &Project) -> Result<()> {
    project.cc("-Og -g -Wall -Werror -std=c11 -pthread -march=native main.c twice.c -lm")?;
    ensure!(project.run("ls", "-A")? == "a.out\nmain.c\ntwice.c\n");
    contains(&project.run("readelf", "-p .comment a.out")?, "Candor")?;
    project.answers()
}

fn dependency_files_are_named_as_by_clang(project: &Project) -> Result<()> {
    project.cc("-MMD -c twice.c")?;
    contains(&project.read("twice.d")?, "twice.o: twice.c")?;
    project.cc("-MD -c main.c -o other.o")?;
    contains(&project.read("other.d")?, "other.o: main.c")?;
    project.cc("-MD -MT goal -MF listed -c main.c")?;
    contains(&project.read("listed")?, "goal: main.c")?;
    contains(&project.cc("-MM twice.c")?, "twice.o: twice.c")
}

fn standard_input_and_preprocessed_files_compile(project: &Project) -> Result<()> {
    project.cc("-E main.c -o main.i")?;
    let source = std::fs::File::open(project.path("twice.c"))?;
    succeed(project.command(CANDOR_CC, "-x c - -x none main.i").stdin(source))?;
    project.answers()
}

fn response_files_may_come_from_windows(project: &Project) -> Result<()> {
    project.write("two words.c", &format!("\u{feff}{}", TWICE.replace('\n', "\r\n")))?;
    project.write("outer", "\u{feff}-Og\r\n\"two words.c\"\r\n@inner\r\n")?;
    project.write("inner", "main.c")?;
    project.cc("@outer")?;
    project.write("inner", "@outer")?;
    contains(&fail(&mut project.command(CANDOR_CC, "@outer"))?, "includes itself")?;
    project.answers()
}

fn a_failure_removes_the_old_output(project: &Project) -> Result<()> {
    project.cc("-c main.c")?;
    project.write("main.c", "int main( {")?;
    contains(&fail(&mut project.command(CANDOR_CC, "-c main.c twice.c"))?, "main.c:1:")?;
    ensure!(project.run("ls", "-A")? == "main.c\ntwice.c\ntwice.o\n");
    Ok(())
}

fn an_input_is_never_overwritten(project: &Project) -> Result<()> {
    contains(&fail(&mut project.command(CANDOR_CC, "-c main.c -o ./main.c"))?, "both an input and the output")?;
    contains(&project.read("main.c")?, MAIN)
}

fn a_file_past_the_limit_is_not_read(project: &Project) -> Result<()> {
    std::fs::File::create(project.path("huge.ll"))?.set_len(3 << 30)?;
    let mut command = project.command("prlimit", "--as=1000000000");
    let message = fail(command.args([CANDOR, "compile", "huge.ll", "-o", "huge.o"]))?;
    contains(&message, "huge.ll: the input is larger than the limit")
}

fn debug_flags_decide_only_what_is_written(project: &Project) -> Result<()> {
    for level in ["-O0", "-Og"] {
        project.cc(&format!("{level} -c twice.c -o plain.o"))?;
        // The flags, the DWARF version, and whether variables are described.
        let rows =
            [("-g -g0", None, false), ("-g1", Some(5), false), ("-g3", Some(5), true), ("-gdwarf-4", Some(4), true)];
        for (flags, version, has_variables) in rows {
            project.cc(&format!("{level} {flags} -c twice.c"))?;
            let dump = project.run("llvm-dwarfdump-22", "twice.o")?;
            contains(&dump, &version.map_or(String::new(), |version| format!("version = 0x000{version}")))?;
            ensure!(dump.contains("DW_TAG_subprogram") == version.is_some(), "{flags}:\n{dump}");
            ensure!(dump.contains("\"result\"") == has_variables, "{flags}:\n{dump}");
            ensure!(code(&project.path("twice.o"))? == code(&project.path("plain.o"))?, "{flags} changes the code");
        }
    }
    Ok(())
}

fn shared_libraries_and_static_programs_run(project: &Project) -> Result<()> {
    project.cc("-O2 -fPIC -shared twice.c -o libtwice.so")?;
    for link in
        ["-L. -ltwice -Wl,-rpath,$ORIGIN", "twice.c -static", "twice.c -fno-pie -no-pie", "twice.c -fuse-ld=lld"]
    {
        project.cc(&format!("-O2 -g main.c {link}"))?;
        project.answers()?;
    }
    Ok(())
}

fn unused_sections_can_be_dropped(project: &Project) -> Result<()> {
    project
        .write("twice.c", &format!("{TWICE}int spare_data = 1;\nint spare_code(void) {{ return spare_data; }}\n"))?;
    project.cc("-Og -g -ffunction-sections -fdata-sections -Wl,--gc-sections main.c twice.c")?;
    ensure!(!project.run("nm", "a.out")?.contains("spare"));
    project.answers()
}

fn prefix_maps_reach_the_debug_information(project: &Project) -> Result<()> {
    let map = format!("-ffile-prefix-map={}=/mapped", project.0.path().display());
    succeed(project.command(CANDOR_CC, "-Og -g -c twice.c").arg(map))?;
    contains(&project.run("addr2line", "-e twice.o 0")?, "/mapped/twice.c:")
}

fn a_missing_clang_is_explained(project: &Project) -> Result<()> {
    let mut command = project.command(CANDOR_CC, "main.c");
    contains(&fail(command.env("PATH", project.0.path()).env_remove("CANDOR_CLANG"))?, "apt install clang")
}

fn older_clangs_work(project: &Project) -> Result<()> {
    for version in [14, 19] {
        succeed(project.command(CANDOR_CC, "-Og -g main.c twice.c").env("CANDOR_CLANG", format!("clang-{version}")))?;
        contains(&project.run("llvm-dwarfdump-22", "a.out")?, &format!("clang version {version}"))?;
        project.answers()?;
    }
    Ok(())
}

fn protection_is_announced_to_the_loader(project: &Project) -> Result<()> {
    for (flag, expected) in [("none", None), ("branch", Some("IBT")), ("full", Some("IBT, SHSTK"))] {
        project.cc(&format!("-O2 -c twice.c -fcf-protection={flag}"))?;
        let notes = project.run("readelf", "-n twice.o")?;
        ensure!(notes.split_once("x86 feature: ").map(|parts| parts.1.trim()) == expected, "{flag}: {notes}");
    }
    Ok(())
}

fn an_interrupt_leaves_nothing_behind(project: &Project) -> Result<()> {
    let mut command = project.command(CANDOR_CC, "-v main.c -x c -");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // Once the second source is asked for, the first has become an object.
    let lines = BufReader::new(child.stderr.take().expect("it is piped")).lines().map_while(Result::ok);
    ensure!(lines.filter(|line| line.starts_with("Candor")).nth(1).is_some());
    child.kill()?;
    child.wait()?;
    ensure!(project.run("ls", "-A")? == "main.c\ntwice.c\n");
    Ok(())
}

fn aarch64_is_scheduled_on_request(project: &Project) -> Result<()> {
    project.write(
        "sum.c",
        "long sum(long *p, long a, long b) {\n  return p[0] * a * a + (p[9] ^ b) + (a >> 3 & b);\n}\n",
    )?;
    project.cc("--target=aarch64-linux-gnu -O2 -c sum.c -o plain.o")?;
    project.cc("--target=aarch64-linux-gnu -O2 -c sum.c -fschedule-insns2")?;
    let [plain, scheduled] = [code(&project.path("plain.o"))?, code(&project.path("sum.o"))?];
    ensure!(plain != scheduled && plain.len() == scheduled.len());
    Ok(())
}

fn objects_do_not_depend_on_threads(project: &Project) -> Result<()> {
    succeed(project.command(CANDOR_CC, "-O2 -g -S -emit-llvm").arg(repository().join("tests/run/frames.c")))?;
    for level in ["-Og", "-O2"] {
        let object = |threads: u32| {
            project.run(CANDOR, &format!("compile {level} -g -j{threads} frames.ll -o frames.o"))?;
            anyhow::Ok(std::fs::read(project.path("frames.o"))?)
        };
        ensure!(object(1)? == object(3)?, "{level}");
    }
    Ok(())
}

fn files_as_people_save_them_debug(project: &Project) -> Result<()> {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project.write("déjà vu.c", &saved(TWICE))?;
    succeed(project.command(CANDOR_CC, "-Og -g -S -emit-llvm -o twice.ll").arg("déjà vu.c"))?;
    project.write("twice.ll", &saved(&project.read("twice.ll")?))?;
    project.cc("-Og -g main.c twice.ll")?;
    let commands = ["-ex", "break 'déjà vu.c':3", "-ex", "run", "-ex", "print result"];
    let shown = succeed(project.command("gdb", "-nx -batch a.out").args(commands))?;
    contains(&shown, "return result;")?;
    contains(&shown, "$1 = 42")
}
