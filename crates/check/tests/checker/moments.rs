//! Faults that no line's breakpoint shows: at a function's breakpoint, in a rebuilt frame, and at a crash.

use std::process::Command;

use candor_check::{CompilerReport, LineReport, Trigger};

use crate::planted::{edit, filter, run, stand_ins};
use crate::{CLANG, check, findings, marked, program, text};

fn function<'r>(compiler: &'r CompilerReport, name: &str) -> &'r LineReport {
    compiler.functions.iter().find(|it| it.trigger == Trigger::Function(name.to_owned())).unwrap()
}

/// The first `.loc` of a function that has a text.
fn line_with<'a>(assembly: &'a str, function: &str, text: &str) -> &'a str {
    assembly
        .split_once(&format!("\n{function}:"))
        .unwrap()
        .1
        .lines()
        .find(|line| line.starts_with("\t.loc") && line.contains(text))
        .unwrap()
}

#[test]
fn each_planted_fault_is_caught_and_named() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    // In DWARF 5, clang gives a tail call an attribute that gdb 13 does not read.
    let front_end = "-gdwarf-4 -O1 -gno-key-instructions -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers -fno-discard-value-names -S -emit-llvm -o -";
    let ir = run(Command::new(CLANG).args(front_end.split(' ')).arg(program("moments.c")));
    let ir = filter(Command::new("opt-22").args(["-passes=mem2reg,tailcallelim", "-S"]), &ir, directory);
    let compile = |ir: &str| {
        let flags = ["-O1", "-relocation-model=pic", "-emit-call-site-info", "-o", "-"];
        filter(Command::new("llc-22").args(flags), ir, directory)
    };
    let clean = compile(&ir);

    let prologue_end = line_with(&clean, "repeat", "prologue_end");
    let without_end = edit(&clean, prologue_end, &prologue_end.replace("prologue_end", ""));
    let in_loop = line_with(&clean, "repeat", " 19 ");
    let first_binding = |value: &str| ir.lines().find(|line| line.contains(&format!("#dbg_value({value},"))).unwrap();
    let rebound = |binding: &str, old, new| compile(&edit(&ir, binding, &binding.replace(old, new)));
    let stage = ir.lines().rfind(|line| line.contains("#dbg_value(i32 %first,")).unwrap();
    let faulting = line_with(&clean, "crash", " 44 ");
    let assemblies = [
        rebound(first_binding("i32 %other"), "%other", "%rounds"),
        edit(&without_end, in_loop, &in_loop.replacen(" #", " prologue_end #", 1)),
        rebound(first_binding("i32 40"), "i32 40", "i32 41"),
        // The code calls one function, and its description another.
        edit(&compile(&edit(&ir, "call void @middle(", "call void @unused(")), "callq\tunused", "callq\tmiddle"),
        rebound(stage, "%first", "%second"),
        clean.replace(faulting, &faulting.replace(" 44 ", " 46 ")),
        clean.clone(),
    ];
    let builds = stand_ins(&assemblies, directory);
    let report = check("moments.c", &Vec::from_iter(builds.iter().map(String::as_str)));
    let [argument, looping, rebuilt, invented, stale, misplaced, clean] = &report.compilers[..] else { panic!() };
    let text = text(&report);

    assert_eq!(findings(function(argument, "repeat")), [["other", "3", "15"]], "{text}");
    assert_eq!((function(looping, "repeat").false_stops, function(clean, "repeat").false_stops), (2, 0), "{text}");
    assert!(function(clean, "repeat").counts.right == 2, "{text}");

    assert!(findings(marked(rebuilt, "after the jump")).contains(&["known", "41", "40"]), "{text}");
    assert!(!marked(clean, "after the jump").unavailable.contains("middle::known"), "{text}");
    assert!(findings(marked(invented, "after the jump")).contains(&["backtrace", "unused", "middle"]), "{text}");

    let crash = |compiler: &'_ CompilerReport| {
        let crash = compiler.crash.as_ref().unwrap();
        (crash.line, Vec::from_iter(findings(crash).iter().map(|it| it.join(" "))), crash.false_stops)
    };
    assert_eq!(crash(stale), (44, vec!["stage 6 3".to_owned()], 0), "{text}");
    assert_eq!(crash(misplaced), (44, vec![], 1), "{text}");
    // `cursor` has moved in the reference and not here, which C allows.
    assert_eq!(crash(clean), (44, vec![], 0), "{text}");
    assert!(clean.crash.as_ref().unwrap().counts.right >= 3, "{text}");
}

#[test]
fn a_tail_call_that_the_reference_makes_too_is_no_false_frame() {
    let report = check("moments.c", &["--cflags=-DFORCED", "--cc=clang-22 -O2"]);
    assert!(marked(&report.compilers[0], "after the jump").findings.iter().all(|it| it.variable != "backtrace"));
}

#[test]
fn a_crash_is_seen_through_the_c_library_and_under_qemu() {
    for arguments in [&["-DABORT", "--cc=gcc"][..], &["--target=aarch64-linux-gnu", "--cc=clang-22"]] {
        let report = check("moments.c", arguments);
        let crash = report.compilers[0].crash.as_ref().unwrap();
        assert!(crash.counts.right >= 4 && crash.counts.right == crash.counts.total(), "{}", text(&report));
    }
}
