//! What the linker, the assembler and gdb make of whole objects.

use crate::program::{DEBUG, NOP, Program, RET, region};
use debug::{Location, RegionKind};
use ir::{Contents, Linkage, Reference, SymbolKind};

fn pointer_to(target: ir::Symbol) -> Contents {
    Contents { bytes: Vec::new(), references: vec![Reference { offset: 0, size: 8, target, addend: 0, minus: None }] }
}

#[test]
fn each_copy_of_a_line_gets_a_breakpoint_and_no_variable() {
    let mut program = Program::new(5);
    program.function("main", vec![NOP, NOP, NOP, NOP, RET], &[(0, 1), (1, 2), (2, 3), (3, 2), (4, 4)]);
    program.variable("only", 8, Location::Register(0));
    program.description().regions.extend([1..2, 3..4].map(|range| region(RegionKind::Copy, Some(0), range)));
    program.link();
    let output = program.gdb(&["break made.c:2", "run", "continue", "echo locals:\\n", "info locals"]);
    assert!(output.contains("(2 locations)"), "{output}");
    let locals: Vec<_> = output.split("locals:\n").nth(1).unwrap().lines().filter(|it| it.contains(" = ")).collect();
    assert!(matches!(locals[..], [line] if line.starts_with("only = ")), "{output}");
}

#[test]
fn only_what_is_reached_is_written() {
    let mut program = Program::new(5);
    let [wanted, unwanted] = ["wanted", "unwanted"].map(|name| program.symbol(name, SymbolKind::Function));
    let live = program.data("live", 8, pointer_to(wanted));
    let dead = program.data("dead", 8, pointer_to(unwanted));
    program.data("root", 8, pointer_to(live));
    [live, dead].into_iter().for_each(|symbol| program.unit.symbols[symbol].linkage = Linkage::Internal);
    program.write("made.o", candor_emit::object(&program.unit, &[], DEBUG).unwrap());
    assert_eq!(program.run("nm", &["-j", "made.o"]), "live\nroot\nwanted\n");
}

#[test]
fn assembly_links_to_the_same_program_as_the_object() {
    for version in [4, 5] {
        let mut program = Program::new(version);
        let main = program.function("main", vec![NOP, RET], &[(0, 1), (1, 2)]);
        program.last().encoded.listing = vec![(0, "nop".to_owned()), (1, "ret".to_owned())];
        program.variable("x", 8, Location::Register(0));
        let text = program.data("a \"text\"", 4, Contents { bytes: b"\xff\"\n".to_vec(), references: Vec::new() });
        let alias = program.symbol("alias", SymbolKind::Alias(text, 1));
        let table = program.data("table", 8, pointer_to(alias));
        program.symbol("inside", SymbolKind::Alias(table, 4));
        program.unit.constructors.push((101, main));
        program.link();
        let dump = || program.run("objdump", &["-s", "-j.text", "-j.data", "-j.debug_info", "-j.eh_frame", "a.out"]);
        let from_object = (dump(), program.run("nm", &["a.out"]));
        program.write("made.s", candor_emit::assembly(&program.unit, &program.functions, DEBUG).unwrap());
        program.run("gcc", &["made.s"]);
        assert_eq!((dump(), program.run("nm", &["a.out"])), from_object);
    }
}

#[test]
fn an_alias_of_nothing_is_refused() {
    let mut program = Program::new(5);
    let missing = program.symbol("missing", SymbolKind::Function);
    program.symbol("alias", SymbolKind::Alias(missing, 0));
    let error = candor_emit::object(&program.unit, &[], DEBUG).unwrap_err();
    assert!(error.message.contains("`alias`"), "{error:?}");
}
