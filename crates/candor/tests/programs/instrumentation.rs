//! Sanitizers, coverage and hooks, on the programs in `tests/instrument`. clang's unoptimised build says what is right.

use crate::case::{CANDOR_CC, fail, repository, succeed};
use crate::project::{Project, contains, project_trials};
use anyhow::{Result, ensure};
use libtest_mimic::Trial;
use std::os::unix::process::ExitStatusExt;

const CLANG: &str = "clang-22";
const AARCH64: &str = "--target=aarch64-linux-gnu -fuse-ld=lld";

pub fn trials() -> Vec<Trial> {
    project_trials! { "instrumentation":
        address_reports_are_those_of_clang
        undefined_reports_are_those_of_clang
        thread_reports_are_those_of_clang
        cxx_reports_are_those_of_clang
        the_debugger_shows_each_frame_of_a_report
        address_follows_its_flags
        address_mixes_with_clang_and_with_libraries
        undefined_traps_on_each_target
        local_bounds_traps
        address_works_on_aarch64
        an_inlined_local_goes_out_of_scope
        source_coverage_is_that_of_clang
        gcov_counts_are_those_of_clang
        the_fuzzer_finds_a_planted_fault
        hooks_see_each_call
        gprof_counts_calls
        what_is_missing_is_named
    }
}

fn fetch(project: &Project, name: &str) -> Result<String> {
    let text = std::fs::read_to_string(repository().join("tests/instrument").join(name))?;
    project.write(name, &text).map(|()| text)
}

/// How a run ended, what it printed, and what its report says of the error and of the program's own code.
fn outcome(project: &Project, program: &str, arguments: &str, source: &str) -> Result<Vec<String>> {
    let mut command = project.command(program, arguments);
    let output = command.env("UBSAN_OPTIONS", "print_stacktrace=1").output()?;
    let mut facts = vec![output.status.to_string(), String::from_utf8_lossy(&output.stdout).into_owned()];
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        let words: Vec<&str> = line.split_whitespace().filter(|word| !word.contains("0x")).collect();
        match words[..] {
            [number, ref rest @ ..] if number.starts_with('#') => {
                let Some((function, place)) =
                    rest.join(" ").rsplit_once(source).map(|it| (it.0.to_owned(), it.1.to_owned()))
                else {
                    continue;
                };
                let function = function.trim_start_matches("in ").split(" /").next().unwrap_or_default();
                facts.push(format!("{number} {function} {}", place.split(':').nth(1).unwrap_or_default()));
            }
            ["SUMMARY:", tool, kind, ..] => facts.push(format!("{tool} {kind}")),
            [_, "runtime", "error:", ..] | [_, "of", "size", ..] | ["is", "located", ..] => {
                facts.push(words.iter().take_while(|&&word| word != "defined").copied().collect::<Vec<_>>().join(" "))
            }
            [_, _, name, ..] if line.contains("<== Memory access") => {
                facts.push(name.trim_matches('\'').split('.').next().unwrap_or(name).replace("ref", "temporary"))
            }
            _ => {}
        }
    }
    Ok(facts)
}

/// Runs each `CASE` of a program. At `-O2` only the verdict must be the same.
fn compare_reports(project: &Project, source: &str, flags: &str) -> Result<()> {
    let text = fetch(project, source)?;
    let cases = text.split(" CASE(").skip(2).filter_map(|rest| rest.split(')').next());
    project.run(CLANG, &format!("-O0 -g -w {flags} {source} -o clang"))?;
    let levels = ["-O0", "-Og", "-O2"];
    for level in levels {
        project.cc(&format!("{level} -g -w -fverify-each {flags} {source} -o candor{level}"))?;
    }
    for case in cases {
        let expected = outcome(project, "./clang", case, source)?;
        ensure!((expected.len() == 2) == (case == "clean"), "clang's build of `{case}` gives {expected:?}");
        for level in levels {
            let [mut seen, mut expected] =
                [outcome(project, &format!("./candor{level}"), case, source)?, expected.clone()];
            if level == "-O2" {
                for facts in [&mut seen, &mut expected] {
                    facts.retain(|fact| fact.contains("Sanitizer:") || case == "clean");
                }
            }
            ensure!(seen == expected, "`{case}` at {level} gives\n{seen:#?}\nand not\n{expected:#?}");
        }
    }
    Ok(())
}

fn address_reports_are_those_of_clang(project: &Project) -> Result<()> {
    compare_reports(project, "address.c", "-fsanitize=address")
}

fn undefined_reports_are_those_of_clang(project: &Project) -> Result<()> {
    compare_reports(project, "undefined.c", "-fsanitize=undefined")
}

fn thread_reports_are_those_of_clang(project: &Project) -> Result<()> {
    compare_reports(project, "thread.c", "-fsanitize=thread")
}

fn cxx_reports_are_those_of_clang(project: &Project) -> Result<()> {
    project.write("other.cpp", "int first();\nint late = first();\nint first() { return 1; }\n")?;
    compare_reports(project, "objects.cpp", "--driver-mode=g++ -fsanitize=address,vptr")?;
    project.cc("--driver-mode=g++ -Og -g -fsanitize=address objects.cpp other.cpp")?;
    let mut in_order = project.command("./a.out", "clean");
    contains(&fail(in_order.env("ASAN_OPTIONS", "check_initialization_order=1"))?, "initialization-order-fiasco")?;
    compare_reports(project, "unwinding.cpp", "--driver-mode=g++ -fsanitize=thread")
}

fn the_debugger_shows_each_frame_of_a_report(project: &Project) -> Result<()> {
    let address = [
        (
            "stack",
            &["at=5", "before = 7", "items = {1, 2, 3, 4, 5}", "corner = {first = 7, second = 9}", "count=2"][..],
        ),
        ("array", &["at=4", "items = {1, ", "one=1"]),
        ("by_value", &["copy={items = {1, 0, 0, 0, 0, 0}}", "=6) at address.c"]),
    ];
    let undefined = [("overflow", &["left=2147483647, right=1", "one=1"][..])];
    for (source, stop, cases) in
        [("address", "__asan::ReportGenericError", &address[..]), ("undefined", "__ubsan_on_report", &undefined)]
    {
        fetch(project, &format!("{source}.c"))?;
        project.cc(&format!("-Og -g -w -fsanitize={source} {source}.c"))?;
        for (case, values) in cases {
            let commands = [
                "set print frame-arguments all",
                "set print entry-values no",
                &format!("break {stop}"),
                &format!("run {case}"),
                "bt full",
            ];
            let shown =
                succeed(project.command("gdb", "-nx -batch a.out").args(commands.iter().flat_map(|it| ["-ex", it])))?;
            ensure!(!shown.contains("optimized out") && !shown.contains("<error"), "{shown}");
            values.iter().try_for_each(|value| contains(&shown, value))?;
        }
    }
    Ok(())
}

fn address_follows_its_flags(project: &Project) -> Result<()> {
    fetch(project, "address.c")?;
    let flags =
        "-fsanitize-recover=address -fsanitize-address-use-after-return=never -fno-sanitize-address-use-after-scope";
    project.cc(&format!("-Og -w -fsanitize=address {flags} address.c"))?;
    for (case, has_report) in [("stack", true), ("copy", true), ("returned", false), ("scope", false), ("clean", false)]
    {
        let output = project
            .command("./a.out", case)
            .env("ASAN_OPTIONS", "halt_on_error=0:detect_leaks=0:symbolize=0")
            .output()?;
        ensure!(output.status.success() && output.stderr.is_empty() != has_report, "`{case}` gives {output:?}");
    }
    Ok(())
}

fn address_mixes_with_clang_and_with_libraries(project: &Project) -> Result<()> {
    project.write("data.c", "int table[3];\n")?;
    project.write("get.c", "extern int table[];\nint get(int at) { return table[at]; }\n")?;
    project.write("main.c", "int get(int);\nint main(int count, char **words) { return get(count + 1); }\n")?;
    project.cc("-O2 -fsanitize=address -fPIC -shared data.c -o libdata.so")?;
    project.run(CLANG, "-fsanitize=address -c get.c")?;
    project.cc("-Og -fsanitize=address -fPIC main.c get.o ./libdata.so")?;
    project.run("./a.out", "")?;
    // clang's object has the variable copied into the program, unless it is compiled as a library's would be.
    project.run(CLANG, "-fsanitize=address -fPIC -c get.c")?;
    project.cc("-Og -fsanitize=address main.c get.o ./libdata.so")?;
    contains(&fail(&mut project.command("./a.out", "more"))?, "0 bytes after global variable 'table'")?;
    project.run(CLANG, "-fsanitize=address main.c get.o data.c -Wl,--no-as-needed ./libdata.so")?;
    contains(&fail(&mut project.command("./a.out", ""))?, "odr-violation")
}

fn undefined_traps_on_each_target(project: &Project) -> Result<()> {
    fetch(project, "undefined.c")?;
    for (target, runner, program) in [("", "env", "./a.out"), (AARCH64, "qemu-aarch64", "a.out")] {
        project.cc(&format!(
            "-Og -g -w -static -fverify-each -fsanitize=undefined -fsanitize-trap=all {target} undefined.c"
        ))?;
        contains(&project.run(runner, &format!("{program} clean"))?, "2147483647")?;
        for case in ["overflow", "product", "function", "misaligned"] {
            let status = project.command(runner, &format!("{program} {case}")).output()?.status;
            ensure!(matches!(status.signal(), Some(4 | 5)), "`{case}` under {runner} ends with {status}");
        }
    }
    Ok(())
}

fn local_bounds_traps(project: &Project) -> Result<()> {
    fetch(project, "bounds.c")?;
    for (level, cases) in
        [("-O0", &["local", "global"][..]), ("-Og", &["local", "global"]), ("-O2", &["local", "global", "heap"])]
    {
        project.cc(&format!("{level} -fverify-each -fsanitize=local-bounds bounds.c"))?;
        project.run("./a.out", "exempt 4")?;
        for (case, (index, signal)) in
            cases.iter().flat_map(|it| [(3, None), (4, Some(4)), (-1, Some(4))].map(|row| (it, row)))
        {
            let status = project.command("./a.out", &format!("{case} {index}")).status()?;
            ensure!(status.signal() == signal, "`{case} {index}` at {level} ends with {status}");
        }
    }
    Ok(())
}

fn an_inlined_local_goes_out_of_scope(project: &Project) -> Result<()> {
    let source = "int *kept;\n__attribute__((always_inline)) static void keep(int n) { kept = &n; }\n\
                  int main(void) { keep(0); return *kept; }\n";
    project.write("inlined.c", source)?;
    project.cc("-Og -fsanitize=address inlined.c")?;
    contains(&fail(&mut project.command("./a.out", ""))?, "stack-use-after-scope")
}

/// GCC's library for AArch64 has the same interface as clang's, and is the one that Debian has for a cross compiler.
fn address_works_on_aarch64(project: &Project) -> Result<()> {
    fetch(project, "address.c")?;
    project.cc("-Og -g -w -fverify-each -fsanitize=address --target=aarch64-linux-gnu -c address.c")?;
    project.run("aarch64-linux-gnu-gcc", "-fsanitize=address address.o")?;
    let run = |case| {
        let mut command = project.command("qemu-aarch64", &format!("-L /usr/aarch64-linux-gnu a.out {case}"));
        command.env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0:detect_stack_use_after_return=1");
        command
    };
    contains(&succeed(&mut run("clean"))?, "39")?;
    [("partial", "heap-buffer-overflow"), ("returned", "stack-use-after-return"), ("global", "global-buffer-overflow")]
        .into_iter()
        .try_for_each(|(case, verdict)| contains(&fail(&mut run(case))?, verdict))
}

/// What `report` says after each build has run.
fn compare_counts(project: &Project, flags: &str, report: impl Fn() -> Result<String>) -> Result<String> {
    fetch(project, "counted.c")?;
    let counts = |compiler, level: &str| {
        project.run(compiler, &format!("{level} -w {flags} counted.c"))?;
        project.run("./a.out", "")?;
        report()
    };
    let expected = counts(CLANG, "-O0")?;
    for level in ["-O0", "-Og -g", "-O2"] {
        let seen = counts(CANDOR_CC, &format!("{level} -fverify-each"))?;
        ensure!(seen == expected, "{level} gives\n{seen}\nand not\n{expected}");
    }
    Ok(expected)
}

fn source_coverage_is_that_of_clang(project: &Project) -> Result<()> {
    let shown =
        compare_counts(project, "-fprofile-instr-generate=counts.raw -fcoverage-mapping -fcoverage-mcdc", || {
            project.run("llvm-profdata-22", "merge counts.raw -o counts")?;
            project.run("llvm-cov-22", "show a.out --instr-profile=counts --show-branches=count --show-mcdc")
        })?;
    contains(&shown, "19|    int k = i;")?;
    contains(&shown, "C3-Pair: covered")
}

fn gcov_counts_are_those_of_clang(project: &Project) -> Result<()> {
    let shown = compare_counts(project, "--coverage", || {
        let shown = project.run("llvm-cov-22", "gcov --stdout a-counted.gcda")?;
        std::fs::remove_file(project.path("a-counted.gcda"))?;
        Ok(shown)
    })?;
    contains(&shown, "19:   40:    int k = i;")?;
    contains(&shown, "#####:    5:  return n + 1;")
}

fn the_fuzzer_finds_a_planted_fault(project: &Project) -> Result<()> {
    fetch(project, "parser.c")?;
    ["-Og", "-O2"].iter().try_for_each(|level| {
        project.cc(&format!("{level} -g -fverify-each -fsanitize=fuzzer,address parser.c"))?;
        let report = fail(&mut project.command("./a.out", "-seed=1 -runs=3000000 -max_len=32"))?;
        ["NEW", "cov: ", "stack-buffer-overflow", "in take_name", "parser.c:11"]
            .iter()
            .try_for_each(|it| contains(&report, it))
    })
}

fn hooks_see_each_call(project: &Project) -> Result<()> {
    fetch(project, "hooks.c")?;
    project.run(CLANG, "-w -finstrument-functions hooks.c")?;
    let expected = project.run("./a.out", "")?;
    contains(&expected, "+outer +leaf -leaf +outer")?;
    for level in ["-O0", "-Og", "-O2"] {
        project.cc(&format!("{level} -w -fverify-each -finstrument-functions hooks.c"))?;
        contains(&project.run("./a.out", "")?, &expected)?;
    }
    project.cc("-O2 -w -finstrument-functions-after-inlining hooks.c")?;
    let calls = project.run("./a.out", "")?;
    ensure!(!calls.contains("leaf"), "an inlined call is seen: {calls}");
    contains(&calls, "+outer +outer -outer -outer")
}

fn gprof_counts_calls(project: &Project) -> Result<()> {
    fetch(project, "hooks.c")?;
    let cross = format!("{AARCH64} -static");
    for (target, runner, gprof) in [("", "env", "gprof"), (&cross, "qemu-aarch64", "aarch64-linux-gnu-gprof")] {
        project.cc(&format!("-Og -w -pg -fno-inline {target} hooks.c"))?;
        contains(&project.run(runner, "./a.out")?, "6.5")?;
        let graph = project.run(gprof, "-b -q a.out")?.split_whitespace().collect::<Vec<_>>().join(" ");
        contains(&graph, "2/2 outer")?;
        contains(&graph, "1+2 outer")?;
    }
    Ok(())
}

fn what_is_missing_is_named(project: &Project) -> Result<()> {
    let refusals = [
        ("-c -fsanitize=memory", "`-fsanitize=memory` is not supported"),
        ("-c -fsanitize=bounds -fno-sanitize-trap=all", "that check only traps"),
        ("-c -fsanitize-coverage=trace-pc,trace-loads", "`-fsanitize-coverage=trace-loads` is not supported"),
        ("-c -fsanitize=thread -fno-sanitize-thread-atomics", "`-fno-sanitize-thread-atomics` is not supported"),
        ("-c --coverage --target=hexagon-unknown-linux-musl -ffreestanding", "Hexagon has no sanitizers, coverage"),
        ("-fsanitize=address -resource-dir=.", "apt install libclang-rt-22-dev"),
    ];
    refusals.iter().try_for_each(|(flags, message)| {
        contains(&fail(&mut project.command(CANDOR_CC, &format!("{flags} twice.c")))?, message)
    })
}
