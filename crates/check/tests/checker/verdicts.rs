//! What is right is not called wrong, and what is wrong is named.

use std::process::Command;

use crate::planted::run;
use crate::{CLANG, check, findings, line, marked, program, text};

#[test]
fn undefined_values_and_addresses_raise_no_alarm() {
    let compilers = ["--cc=clang-22 -O0", "--cc=clang-22 -O0 -static -fstack-protector-all", "--cc=gcc -O0"];
    let report = check("traps.c", &[&compilers[..], &["-DFORK"]].concat());
    assert!(report.passes(true) && report.reference_failure.is_none(), "{}", text(&report));
    let counts = report.compilers[0].counts;
    assert!(counts.right > 300 && counts.right == counts.total(), "{}", text(&report));
}

#[test]
fn a_declaration_that_a_macro_has_yet_to_reach_is_left_out() {
    let report = check("macro.c", &["--cc=clang-22 -DOFF=1"]);
    let argument = marked(&report.compilers[0], "argument");
    assert!(argument.hits == 3 && argument.counts.wrong == 0, "{}", text(&report));
}

#[test]
fn the_variables_of_a_forced_inline_function_are_filled_in_each_caller_apart() {
    let report = check("inlined.c", &["--cc=clang-22 -O0"]);
    assert!(report.passes(true) && report.reference_failure.is_none(), "{}", text(&report));
}

#[test]
fn every_kind_of_value_is_compared() {
    let report = check("kinds.c", &["--cc=clang-22 -DOFF=1", "--cc=gcc -DOFF=1", "--cc=gcc -gdwarf-4"]);
    for compiler in &report.compilers[..2] {
        let mut found = findings(marked(compiler, "all set"));
        found.sort();
        let expected = [
            ["*text", "98", "97"],
            ["absent", "not NULL", "NULL"],
            ["calls", "2", "1"],
            ["counter", "2", "1"],
            ["cursor", "&cells + 8 bytes", "&cells + 4 bytes"],
            ["extended (high bits)", "0x4000", "0x3fff"],
            ["huge (high bits)", "0x2", "0x1"],
            ["nested.rows[1][2]", "7", "6"],
            ["operation", "&subtract", "&add"],
            ["packed.bits.high", "-101", "-100"],
            ["per_thread", "2", "1"],
            ["pointer->rows[1][2]", "7", "6"],
            ["single", "1.5", "0.5"],
            ["twice", "3.25", "2.25"],
        ];
        assert_eq!(found, expected);
    }
    let in_caller = &marked(&report.compilers[0], "two calls down").findings;
    assert!(in_caller.iter().any(|it| (&*it.variable, &*it.function, it.frame) == ("twice", "main", 2)));
    assert_eq!(report.compilers[2].counts.wrong + report.compilers[2].counts.unavailable, 0, "{}", text(&report));
}

#[test]
fn hits_are_matched_in_order() {
    let report = check("hits.c", &["--cc=clang-22 -DTESTED"]);
    let summary = |number| {
        let line = line(&report.compilers[0], number);
        let wrong_hits = line.findings.iter().find(|finding| finding.variable == "now").map_or(0, |it| it.hits);
        (line.hits, line.missed_hits, wrong_hits, line.false_stops)
    };
    assert_eq!(summary(1000), (20, 14, 0, 0), "a stop at every third hit");
    assert_eq!(summary(2000), (20, 0, 20, 0), "the previous hit's value, with more hits than are counted");
    assert_eq!(summary(3000), (20, 0, 20, 0), "the next hit's value");
    assert_eq!(summary(4000), (1, 1, 0, 0), "a stop at the step of a `for`");
    assert_eq!(summary(5000), (0, 0, 0, 1), "a stop at a line that never runs");
    assert_eq!(line(&report.compilers[0], 1000).counts.wrong + line(&report.compilers[0], 4000).counts.wrong, 0);
}

#[test]
fn optimised_locations_are_read() {
    let report = check("optimised.c", &["--cc=gcc -O2", "--cc=clang-22 -O2"]);
    let by_gcc = ["passed", "split", "scale", "doubled", "extended", "implicit"];
    for (compiler, variables) in report.compilers.iter().zip([&by_gcc[..], &by_gcc[..3]]) {
        for &variable in variables {
            let line = marked(compiler, variable);
            let shown = line.missed_hits == 0 && line.findings.is_empty() && !line.unavailable.contains(variable);
            assert!(shown, "{variable} by {}\n{}", compiler.compiler, text(&report));
        }
    }
}

#[test]
fn neighbours_and_libraries_raise_no_alarm() {
    let directory = tempfile::tempdir().unwrap();
    let [object, archive] = ["library.o", "library.a"].map(|name| directory.path().join(name));
    run(Command::new(CLANG).args(["-g", "-DLIBRARY", "-c", "-o"]).arg(&object).arg(program("bounds.c")));
    run(Command::new("ar").arg("rc").args([&archive, &object]));
    let report = check("bounds.c", &[archive.to_str().unwrap(), "--cc=gcc -O0", "--cc=clang-22 -fdata-sections"]);
    assert!(report.passes(true), "{}", text(&report));
    assert!(report.compilers[0].functions.iter().all(|function| !function.text.contains("prebuilt")));
    assert!(marked(&report.compilers[0], "called back").counts.right >= 3, "{}", text(&report));
}

#[test]
fn threads_and_children_are_judged_apart() {
    let report = check("tasks.c", &["--cc=clang-22", "--cc=clang-22 -DOFF=1"]);
    let [clean, faulty] = &report.compilers[..] else { panic!() };
    assert!(clean.counts.right == clean.counts.total() && clean.false_stops == 0, "{}", text(&report));
    let shared = marked(faulty, "shared").line;
    let tasks = faulty.lines.iter().filter(|line| line.line == shared);
    let verdicts = Vec::from_iter(tasks.map(|line| (line.thread.as_deref().unwrap(), line.hits, findings(line))));
    let expected = [
        ("1", 20, vec![]),
        ("1.1", 20, vec![]),
        ("1.2", 20, vec![["marker", "3", "2"]]),
        ("1.3", 20, vec![["marker", "5", "4"]]),
    ];
    assert_eq!(verdicts, expected, "{}", text(&report));
}

#[test]
fn aarch64_is_checked_under_qemu() {
    let clean = check("traps.c", &["--target=aarch64-linux-gnu", "--cc=clang-22 -O0", "--hits=2"]);
    let counts = clean.compilers[0].counts;
    assert!(clean.passes(true) && counts.right > 200 && counts.right == counts.total(), "{}", text(&clean));

    let compilers = ["--cc=clang-22 -DOFF=1", "--cc=aarch64-linux-gnu-gcc -DOFF=1"];
    let faulty = check("kinds.c", &[&compilers[..], &["--target=aarch64-linux-gnu"]].concat());
    for compiler in &faulty.compilers {
        assert!(findings(marked(compiler, "all set")).contains(&["twice", "3.25", "2.25"]), "{}", text(&faulty));
    }
}

#[test]
fn a_field_that_changes_with_the_time_is_left_out_and_hides_no_other() {
    let runs = tempfile::NamedTempFile::new().unwrap();
    let report = check("timer.c", &["--cc=clang-22", "--cc=clang-22 -DSTEP=2", "--", runs.path().to_str().unwrap()]);
    assert_eq!(report.compilers[0].counts.wrong, 0, "{}", text(&report));
    assert_eq!(Vec::from_iter(&report.unsteady_fields), ["peak"]);
    assert!(findings(marked(&report.compilers[1], "serving")).contains(&["client->served", "2", "1"]));
}

#[test]
fn the_reference_stops_where_clangs_own_build_does() {
    let report = check("jump.c", &["--cc=clang-22 -O0"]);
    let counts = report.compilers[0].counts;
    assert!(counts.right > 20 && counts.right == counts.total(), "{}", text(&report));
}
