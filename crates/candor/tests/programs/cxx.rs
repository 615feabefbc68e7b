//! `candor-c++` as a command: its languages and libraries, build systems, and what several objects share.

use crate::case::{CANDOR, CANDOR_CXX, repository, succeed};
use crate::project::{Project, contains, project_trials};
use crate::run::code;
use anyhow::{Result, ensure};
use libtest_mimic::Trial;

const SHAPES: &str = "namespace geometry {\nstruct Shape {\n  virtual ~Shape() {}\n};\n\
    template <class T> struct Box : Shape {\n  T side = 6;\n  T area(T extra) const {\n    return side * side + extra;\n  }\n};\n}\n\
    extern \"C\" int printf(const char *, ...);\nstruct Last {\n  ~Last() { printf(\"end\\n\"); }\n};\n\
    int main() {\n  static Last last;\n  geometry::Shape *shape = new geometry::Box<int>;\n\
    printf(\"%d\\n\", dynamic_cast<geometry::Box<int> *>(shape)->area(6));\n  delete shape;\n}\n";

pub fn trials() -> Vec<Trial> {
    project_trials! { "cxx":
        each_command_chooses_its_language_and_library
        both_libraries_work_and_their_strings_show
        cmake_precompiles_headers_in_a_debug_build
        a_module_is_imported
        the_object_depends_only_on_the_source
        only_the_copy_that_is_linked_is_described
        explain_and_the_interpreter_take_it
    }
}

fn each_command_chooses_its_language_and_library(project: &Project) -> Result<()> {
    project.write("shapes.c", SHAPES)?;
    project.run(CANDOR_CXX, "-std=c++11 shapes.c")?;
    project.answers()?;
    project.write("shapes.cc", SHAPES)?;
    project.cc("-std=c++23 shapes.cc -lstdc++")?;
    project.answers()
}

fn both_libraries_work_and_their_strings_show(project: &Project) -> Result<()> {
    let source = "#include <cstdio>\n#include <string>\nint main() {\n  std::string text = \"answer \";\n\
                  text += std::to_string(42);\n  std::puts(text.c_str());\n}\n";
    project.write("text.cpp", source)?;
    project.run(CANDOR_CXX, "-Og -g -std=c++14 text.cpp")?;
    project.answers()?;
    let gdb = ["-ex", "break 6", "-ex", "run", "-ex", "print text"];
    contains(&succeed(project.command("gdb", "-nx -batch a.out").args(gdb))?, "= \"answer 42\"")?;

    project.run(CANDOR_CXX, "-Og -g -std=c++14 -stdlib=libc++ text.cpp")?;
    project.answers()?;
    let lldb = ["-O", "settings set target.disable-aslr false", "-o", "b text.cpp:6", "-o", "run", "-o", "v text"];
    contains(&succeed(project.command("lldb-22", "-x -b a.out").args(lldb))?, "text = \"answer 42\"")
}

fn cmake_precompiles_headers_in_a_debug_build(project: &Project) -> Result<()> {
    project.write("shapes.cpp", &format!("static_assert(first == 1, \"\");\n{SHAPES}"))?;
    project.write("first.hpp", "constexpr int first = __OPTIMIZE__;\n")?;
    let script = "cmake_minimum_required(VERSION 3.20)\nproject(answer CXX)\nadd_executable(a.out shapes.cpp)\n\
                  target_precompile_headers(a.out PRIVATE first.hpp)\n";
    project.write("CMakeLists.txt", script)?;
    succeed(
        project.command("cmake", "-GNinja -DCMAKE_BUILD_TYPE=Debug .").envs([("CXX", CANDOR_CXX), ("CXXFLAGS", "-Og")]),
    )?;
    project.run("ninja", "")?;
    project.answers()
}

/// These are the commands of CMake 3.28, which is later than Debian's.
fn a_module_is_imported(project: &Project) -> Result<()> {
    let interface = "export module answer;\nexport int base = [] { return 40; }();\n\
                     export template <class T> T more(T by) { return base + by; }\n";
    project.write("answer.cppm", interface)?;
    let user = "import answer;\nextern \"C\" int printf(const char *, ...);\nint main() { printf(\"%d\", more(2)); }\n";
    project.write("user.cpp", user)?;
    let mut scan = project.command("clang-scan-deps-22", "-format=p1689 --");
    let needs = succeed(scan.arg(CANDOR_CXX).args("-Og -std=c++20 -x c++ user.cpp -c -o user.o".split(' ')))?;
    contains(&needs, "\"logical-name\": \"answer\"")?;
    project.run(CANDOR_CXX, "-Og -g -std=c++20 -x c++-module -fmodule-output=first.pcm -c answer.cppm")?;
    project.run(CANDOR_CXX, "-Og -g -std=c++20 -fmodule-file=answer=first.pcm user.cpp answer.o")?;
    project.answers()?;

    project.run(CANDOR_CXX, "-std=c++20 --precompile answer.cppm")?;
    project.run(CANDOR_CXX, "-std=c++20 -fprebuilt-module-path=. user.cpp answer.pcm")?;
    project.answers()
}

fn the_object_depends_only_on_the_source(project: &Project) -> Result<()> {
    std::fs::copy(repository().join("examples/particles/particles.cpp"), project.path("particles.cpp"))?;
    let compile = |arguments: &str| project.run(CANDOR_CXX, &format!("-Og {arguments}"));
    compile("-g -c particles.cpp -o whole.o")?;
    compile("-E particles.cpp -o particles.ii")?;
    // With no jobserver to ask, `-j1` means one thread.
    succeed(project.command(CANDOR_CXX, "-Og -c particles.ii -o apart.o").env("MAKEFLAGS", "-j1"))?;
    ensure!(code(&project.path("whole.o"))? == code(&project.path("apart.o"))?, "the code differs");
    Ok(())
}

/// The two copies of `pick` have one size and other code, so the description of one would be wrong for the other.
fn only_the_copy_that_is_linked_is_described(project: &Project) -> Result<()> {
    let header = |body| format!("__attribute__((noinline)) inline int pick(int a, int b) {{\n  return {body};\n}}\n");
    project.write("kept.cpp", &(header("a") + "int other();\nint main() { return pick(0, 1) + other(); }\n"))?;
    project.write("dropped.cpp", &(header("b") + "int other() { return pick(0, 1); }\n"))?;
    for linker in ["bfd", "lld"] {
        project.run(CANDOR_CXX, &format!("-Og -g kept.cpp dropped.cpp -fuse-ld={linker}"))?;
        let commands = ["-ex", "info line dropped.cpp:2", "-ex", "break pick", "-ex", "run"];
        let shown = succeed(project.command("gdb", "-nx -batch a.out").args(commands))?;
        contains(&shown, "pick (a=0, b=1) at kept.cpp:2")?;
        ensure!(!shown.contains("starts at address"), "{linker}: {shown}");
    }
    Ok(())
}

fn explain_and_the_interpreter_take_it(project: &Project) -> Result<()> {
    project.write("shapes.cpp", SHAPES)?;
    let report = project.run(CANDOR, "explain shapes.cpp -Og --function Box::area")?;
    contains(&report, "geometry::Box<int>::area, ")?;
    ensure!(!report.contains("_ZN"), "{report}");
    project.run(CANDOR_CXX, "-Og -S -emit-llvm shapes.cpp")?;
    project.run(CANDOR, "verify --strict shapes.ll")?;
    let checked = project.command(CANDOR, "opt -Og --check-once shapes.ll -o /dev/null").output()?;
    contains(&String::from_utf8_lossy(&checked.stderr), "until the program exits with status 0")
}
