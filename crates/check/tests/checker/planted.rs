//! Faults are planted in the debug information of a correct build, and each must be caught and named.

use std::path::Path;
use std::process::Command;

use crate::{CLANG, check, findings, marked, program, text};

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a tool on some text.
pub fn filter(command: &mut Command, input: &str, directory: &Path) -> String {
    let path = directory.join("input");
    std::fs::write(&path, input).unwrap();
    run(command.arg(path))
}

/// Replaces the last occurrence.
pub fn edit(text: &str, old: &str, new: &str) -> String {
    let (before, after) = text.rsplit_once(old).unwrap_or_else(|| panic!("no `{old}` to edit"));
    [before, new, after].concat()
}

fn rebind(ir: &str, old: &str, new: &str) -> String {
    edit(ir, &format!("#dbg_value({old},"), &format!("#dbg_value({new},"))
}

/// Moves the label that ends a range at the clobber past the next instruction.
fn lengthen_range(assembly: &str) -> String {
    let label = assembly.rsplit_once("#NO_APP\n").unwrap().1.lines().next().unwrap();
    let next = "movq\t$1, sink(%rip)\n";
    edit(&edit(assembly, &format!("{label}\n"), ""), next, &format!("{next}{label}\n"))
}

/// For each assembly, a `--cc` whose every output is the program that it links to.
pub fn stand_ins<'a>(assemblies: impl IntoIterator<Item = &'a String>, directory: &Path) -> Vec<String> {
    let stand_in = directory.join("stand-in");
    run(Command::new(CLANG).arg(program("stand_in.c")).arg("-o").arg(&stand_in));
    let build = |(number, assembly): (usize, &String)| {
        let executable = directory.join(format!("build{number}"));
        filter(Command::new(CLANG).arg("-o").arg(&executable).args(["-x", "assembler"]), assembly, directory);
        format!("--cc={}", shlex::try_join([&stand_in, &executable].map(|path| path.to_str().unwrap())).unwrap())
    };
    assemblies.into_iter().enumerate().map(build).collect()
}

#[test]
fn each_planted_fault_is_caught_and_named() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let front_end = ["-g", "-Xclang", "-disable-O0-optnone", "-fno-discard-value-names", "-S", "-emit-llvm", "-o", "-"];
    let ir = run(Command::new(CLANG).args(front_end).arg(program("victim.c")));
    let ir = filter(Command::new("opt-22").args(["-passes=mem2reg", "-S"]), &ir, directory);
    let compile =
        |ir: &str| filter(Command::new("llc-22").args(["-O1", "-relocation-model=pic", "-o", "-"]), ir, directory);
    let clean = compile(&ir);

    let zero_extended = {
        let binding = ir.lines().find(|line| line.contains("#dbg_value(i64 %conv,")).unwrap();
        let masked =
            binding.replace("!DIExpression()", "!DIExpression(DW_OP_constu, 65535, DW_OP_and, DW_OP_stack_value)");
        edit(&ir, binding, &masked)
    };
    let swapped = rebind(&rebind(&ir, "i32 %second", "i32 %held"), "i32 %third", "i32 %second");
    let faults = [
        (compile(&edit(&ir, "#dbg_value(i32 %second,", ";")), "second value", ["level", "7", "14"]),
        (compile(&rebind(&swapped, "i32 %held", "i32 %third")), "third value", ["level", "14", "21"]),
        (compile(&rebind(&ir, "i32 %add", "i32 %total.0")), "in the loop", ["total", "1", "4"]),
        (compile(&zero_extended), "widened", ["wide", "65529", "-7"]),
        (lengthen_range(&clean), "after the clobber", ["brief", "99", "49"]),
        (clean.replace(".byte\t94 ", ".byte\t83 "), "both held", ["left", "8", "7"]),
    ];

    // No fault: at the stop after the call, `breg16 7; addr AFTER_CALL; minus; stack_value` is the 7 in `left`.
    let after_call = clean.rsplit_once("callq\ttouch\n").unwrap().1.lines().next().unwrap().trim_end_matches(':');
    let in_register =
        clean.lines().collect::<Vec<_>>().windows(2).find(|it| it[1].starts_with("\t.byte\t94 ")).unwrap().join("\n");
    let from_counter = format!(".byte 13, 0x80, 7, 0x03\n.quad {after_call}\n.byte 0x1c, 0x9f");
    let from_counter = edit(&clean, &in_register, &from_counter);

    let builds = stand_ins(faults.iter().map(|(assembly, ..)| assembly).chain([&clean, &from_counter]), directory);
    let report = check("victim.c", &Vec::from_iter(builds.iter().map(String::as_str)));

    assert!(!report.passes(false));
    let computed = marked(&report.compilers[faults.len() + 1], "both held");
    assert_eq!(computed.counts.right, computed.counts.total(), "{}", text(&report));
    for ((_, comment, finding), compiler) in faults.iter().zip(&report.compilers) {
        assert_eq!(findings(marked(compiler, comment)), [*finding], "{}", text(&report));
        let clean = marked(&report.compilers[faults.len()], comment);
        assert!(clean.counts.wrong == 0 && clean.counts.right > 0, "{}", text(&report));
    }
}
