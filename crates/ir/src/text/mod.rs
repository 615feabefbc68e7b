//! The text of the IR, and all of it that machine IR shares.
//!
//! Text is a sequence of lines. Each type states its syntax once, as a [`Text`], and gets a printer and a parser that
//! agree. A field that has its default value is left out.

mod code;
mod native;
mod parser;
mod print_function;
mod printer;
mod read_function;
mod syntax;
mod tables;
mod unit;

pub use parser::{Lines, Parsed, Parser};
pub use print_function::{FormWriter, print_function};
pub use printer::Printer;
pub use read_function::{FormReader, read_function};
pub use syntax::{Fields, Text, is_spelling};
pub use unit::{print_unit, read_unit};

use crate::{Arch, Function, Instruction, Module, Unit, Value};

pub fn print(module: &Module) -> String {
    let mut out = Printer::new(module);
    print_unit(&mut out);
    for function in &module.functions {
        print_function(&mut out, &code::Writer(function));
    }
    out.finish()
}

/// One function, without the unit that it refers to.
pub fn function_text(unit: &Unit, function: &Function) -> String {
    let mut out = Printer::new(unit);
    print_function(&mut out, &code::Writer(function));
    out.finish()
}

pub fn inst_text(unit: &Unit, function: &Function, inst: Value) -> String {
    let mut out = Printer::new(unit);
    code::Writer(function).inst(&mut out, inst);
    out.finish()
}

/// Reads a module. Only its syntax and its references are checked: the rest is the verifier's work.
pub fn parse(text: &str) -> Parsed<(Module, Lines)> {
    parse_with(text, |_| &[])
}

/// As [`parse`], for a module that may name the instructions of its target.
pub fn parse_with(text: &str, instructions: fn(Arch) -> &'static [Instruction]) -> Parsed<(Module, Lines)> {
    let (unit, functions, lines) = read_unit(text, "function", |input, arch| {
        input.instructions = instructions(arch);
        read_function(input, |symbol, signature, values| code::Reader::new(symbol, signature, values, arch))
    })?;
    Ok((Module { unit, functions }, lines))
}
