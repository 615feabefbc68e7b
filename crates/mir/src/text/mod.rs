//! The text of machine IR. All but its instructions and its frame is as in the IR's.
//!
//! A register operand is a value and then its place: `v3$rax`, `v3%v1` in another value's virtual register, `v3[s0]`
//! in a slot, or just `v3` in its own. A definition adds the type, and `/bank` or `:class`.

mod reader;
mod writer;

use crate::{Frame, Function, InstId, Machine, RegisterSet, Traits};
use ir::text::{FormWriter, Lines, Parsed, Printer, print_function, print_unit, read_function, read_unit};
use ir::{Arch, Unit, text_fields, text_flags};
use reader::Reader;
use writer::Writer;

/// Starts a function.
pub const KEYWORD: &str = "machine";

/// What an instruction has besides its operands.
#[derive(PartialEq)]
struct Extras {
    traits: Traits,
    clobbers: RegisterSet,
}

/// One bit for each unit.
impl ir::text::Text for RegisterSet {
    fn print(&self, out: &mut Printer) {
        out.raw(format_args!("{:#x}", self.bits()));
    }

    fn parse(input: &mut ir::text::Parser) -> Parsed<Self> {
        input.get().map(RegisterSet::from_bits)
    }
}

text_flags!(Traits);
text_fields!(Extras { traits, clobbers });
text_fields!(Frame { outgoing, is_dynamic, calls_setjmp, has_frame_pointer, reserved, saved, size, caught_types } apart addresses homes);

pub fn print(unit: &Unit, functions: &[Function], machine: &Machine) -> String {
    let mut out = Printer::new(unit);
    print_unit(&mut out);
    for function in functions {
        print_function(&mut out, &Writer { function, machine });
    }
    out.finish()
}

/// One function, without the unit that it refers to.
pub fn function_text(unit: &Unit, function: &Function, machine: &Machine) -> String {
    let mut out = Printer::new(unit);
    print_function(&mut out, &Writer { function, machine });
    out.finish()
}

pub fn inst_text(unit: &Unit, function: &Function, machine: &Machine, inst: InstId) -> String {
    let mut out = Printer::new(unit);
    Writer { function, machine }.inst(&mut out, inst);
    out.finish()
}

/// Reads a module. Only its syntax and its references are checked: the rest is the verifier's work.
pub fn parse<'a>(
    text: &str,
    machine_for: impl Fn(Arch) -> Option<&'a Machine>,
    instructions: fn(Arch) -> &'static [ir::Instruction],
) -> Parsed<(Unit, Vec<Function>, Lines)> {
    read_unit(text, KEYWORD, |input, arch| match machine_for(arch) {
        Some(machine) => {
            input.instructions = instructions(arch);
            read_function(input, |symbol, signature, values| Reader::new(symbol, signature, values, machine))
        }
        None => input.fail(format_args!("there is no back end for {arch:?}")),
    })
}
