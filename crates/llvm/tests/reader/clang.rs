//! What each version of clang prints, for each target.

use crate::{llvm_ir, output, read, read_with};
use body::Record;
use candor_llvm::Options;
use ir::{Arch, Module};

const FRONT_END: &str =
    "clang-22 -O2 -gno-key-instructions -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers";
const CODE_ONLY: Options = Options { skip_debug_info: true, verify_only: false, instruction_set: None };

/// Everything but the debug information, down to the numbers of values that are in no block.
fn code(module: &Module) -> String {
    let mut text = format!("{:?} {:?}", module.symbols, module.aliasing);
    for function in &module.functions {
        let code = &function.body.code;
        text += &format!("{:?} {:?} {:?}\n", function.signature, function.slots, code.all_insts().collect::<Vec<_>>());
        for value in (0..code.inst_limit() as u32).map(ir::Value::from_u32) {
            text += &format!("{:?}\n", ir::Inst { loc: None, ..code[value].clone() });
        }
    }
    text
}

#[test]
fn every_version_and_level_gives_sound_code_that_ignores_debug_information() {
    for version in [14, 19, 22] {
        for level in ["-O0", "-O2"] {
            let text = llvm_ir(&format!("clang-{version} {level} -g features.c"));
            let module = read(&text);
            assert!(module.source.variables.values().any(|variable| variable.declaration.name == "scratch"));
            assert_eq!(code(&module), code(&read_with(&text, CODE_ONLY)), "clang {version} at {level}");
        }
    }
}

#[test]
fn the_code_is_the_same_whether_or_not_clang_was_given_g() {
    for clang in [FRONT_END, "clang-14 -O0"] {
        let [with, without] = ["-g", "-g0"].map(|flag| read(&llvm_ir(&format!("{clang} {flag} features.c"))));
        assert!(with.source.unit.is_some() && without.source.unit.is_none());
        assert_eq!(code(&with), code(&without));
    }
}

#[test]
fn other_targets_are_read() {
    for (triple, arch) in [("aarch64-linux-gnu", Arch::Aarch64), ("hexagon-unknown-linux-musl", Arch::Hexagon)] {
        assert_eq!(read(&llvm_ir(&format!("{FRONT_END} -g --target={triple} features.c"))).arch, arch);
    }
}

#[test]
fn line_ends_a_byte_order_mark_and_threads_change_nothing() {
    let text = llvm_ir("clang-22 -O2 -g features.c");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let on = |threads, text: &str| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| ir::text::print(&read(text)))
    };
    assert_eq!(on(1, &text), on(3, &saved));
}

#[test]
fn the_invokes_of_each_clang_are_read() {
    for clang in ["clang-14 -O0", "clang-22 -O0", "clang-22 -O2"] {
        let module = read_with(&llvm_ir(&format!("{clang} -g throws.cpp")), Options::default());
        let mut codes = module.functions.iter().map(|function| &function.body.code);
        assert!(codes.any(|code| code.all_insts().any(|inst| code[inst].is_invoke())), "{clang}");
    }
}

/// The lines of the statements in the line table of an unoptimised build.
fn statements(program: &str) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("program.o");
    output(&format!("clang-22 -w -O0 -g -c {program} -o {}", object.display()));
    let table = output(&format!("llvm-dwarfdump-22 --debug-line {}", object.display()));
    let rows =
        table.lines().filter(|row| row.starts_with("0x") && row.contains("is_stmt") && !row.contains("end_sequence"));
    // The rows of a prologue are those with no column.
    let rows = rows.map(|row| row.split_whitespace().collect::<Vec<_>>()).filter(|row| row[2] != "0");
    rows.map(|row| row[1].parse().unwrap()).collect()
}

fn stops(program: &str) -> Vec<u32> {
    let module = read(&llvm_ir(&format!("{FRONT_END} -g {program}")));
    let lines = module.functions.iter().flat_map(|function| {
        function.body.placed_records().filter_map(|record| match record {
            Record::Stop(stop) => Some(function.body.records.positions[stop.loc].line),
            _ => None,
        })
    });
    lines.collect()
}

#[test]
fn stops_are_the_statements_of_an_unoptimised_build() {
    assert_eq!(stops("features.c"), statements("features.c"));
}

#[test]
fn a_call_that_is_always_inlined_starts_no_line_and_ends_one() {
    let [mut found, mut expected] = [stops("inlined.c"), statements("inlined.c")];
    // Each callee is called once, but its lines lie among its caller's.
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

#[test]
fn a_line_leads_once_in_each_block_that_a_debugger_sees() {
    let module = read(&llvm_ir(&format!("{FRONT_END} -g features.c")));
    let fill = module.functions.iter().find(|function| module.symbols[function.symbol].name == "fill").unwrap();
    let on_loop = fill.body.placed_records().filter_map(|record| match record {
        Record::Stop(stop) if fill.body.records.positions[stop.loc].line == 23 => Some(stop.leads),
        _ => None,
    });
    let leads: Vec<_> = on_loop.collect();
    assert!(leads.len() > 1 && leads[0] && !leads[1..].contains(&true), "{leads:?}");
}
