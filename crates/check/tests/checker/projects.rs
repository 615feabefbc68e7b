//! Projects that have builds of their own: a program, an archive, a shared library, and a script that runs them.

use std::path::Path;
use std::process::Command;

use candor_check::Report;
use tempfile::TempDir;

use crate::planted::run;
use crate::{findings, text, try_check};

const FILES: [(&str, &str); 7] = [
    ("main.c", "int archived(int), shared(int);\nint main(void) {\n  return archived(1) + shared(2) != 33;\n}\n"),
    ("other.c", "int main(void) {\n  int never = 1;\n  return never;\n}\n"),
    ("archived.c", "int archived(int n) {\n  int size = sizeof(enum { A });\n  return n + STEP;\n}\n"),
    ("shared.c", "int shared(int n) {\n  int size = 2 * sizeof(enum { A });\n  return n + STEP;\n}\n"),
    ("test.sh", "for attempt in $(seq $(($$ % 3))); do /bin/true; done\nout/program && echo fine\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(parts C)\n\
         add_library(archived STATIC archived.c)\ntarget_compile_definitions(archived PRIVATE STEP=10)\n\
         add_library(shared SHARED shared.c)\ntarget_compile_definitions(shared PRIVATE STEP=20)\n\
         add_executable(other other.c)\nadd_executable(program main.c)\ntarget_link_libraries(program archived shared)\n",
    ),
    ("configure", "CC=gcc CFLAGS='-O2 -g -fconserve-stack' cmake -GNinja -B out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON\n"),
];

fn project() -> TempDir {
    let project = TempDir::with_prefix("dé jà ").unwrap();
    FILES.iter().for_each(|(name, text)| std::fs::write(project.path().join(name), text).unwrap());
    run(Command::new("sh").arg("configure").current_dir(&project));
    project
}

fn check_project(project: &Path, first: &str, how: &str) -> anyhow::Result<Report> {
    let [shared, folder] = [&project.join("shared.c"), project].map(|path| path.to_str().unwrap().to_owned());
    let arguments = [&shared, "--cc=clang-22 -fshort-enums", how, "--", "sh", "-c", "cd \"$0\" && sh test.sh", &folder];
    try_check(&project.join(first), &arguments)
}

/// Both files are judged with their own flags, no other is, and the project is left as it was.
fn assert_judged(project: &Path, how: &str) {
    let report = check_project(project, "archived.c", how).unwrap();
    let judged = report.compilers[0].lines.iter().filter(|line| line.line == 3);
    let judged = Vec::from_iter(judged.map(|line| (line.file.rsplit('/').next().unwrap(), findings(line))));
    assert_eq!(judged, [("archived.c", vec![["size", "1", "4"]]), ("shared.c", vec![["size", "2", "8"]])]);
    assert!(report.reference_failure.is_none() && report.compilers[0].misbehaviour.is_none(), "{}", text(&report));
    assert!(run(Command::new("ninja").args(["-C", "out"]).current_dir(project)).contains("no work to do"));
    assert!(!run(Command::new("ls").arg("out").current_dir(project)).contains("candor"));
}

#[test]
fn a_build_command_tells_how_to_compile_and_link() {
    let project = project();
    let build = format!("--build=ninja -C {}/out", shlex::try_quote(project.path().to_str().unwrap()).unwrap());
    assert_judged(project.path(), &build);
    let refusal = |first, how| format!("{:#}", check_project(project.path(), first, how).err().unwrap());
    assert!(refusal("other.c", &build).contains("runs nothing that is linked from"));
    assert!(refusal("archived.c", "--build=true").contains("does not compile"));
    assert!(refusal("archived.c", "--build=echo broken; exit 3").contains("exit status 3:\nbroken"));
}

#[test]
fn a_compilation_database_is_enough() {
    let project = project();
    run(Command::new("ninja").args(["-C", "out"]).current_dir(&project));
    assert_judged(project.path(), &format!("--compile-commands={}/out", project.path().display()));
}
