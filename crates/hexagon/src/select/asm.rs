//! Inline assembly. Only a statement with no text is taken, since no assembler but LLVM's knows Hexagon.

use super::build::Builder;
use crate::Hexagon;
use crate::opcode::Mnemonic::Asm;
use crate::registers::{SCRATCH, p, pair, r};
use codegen::select::{Clobber, Dialect, Selector};
use ir::{Access, Error, Type};
use mir::{Class, Inst, Register, Value};

impl Builder<'_, '_> {
    pub fn inline_assembly(&mut self, inst: &Inst) -> Result<(), Error> {
        match codegen::assembly::statement(inst).is_some_and(|asm| !codegen::assembly::has_text(asm)) {
            true => self.asm(inst, &Hexagon),
            false => Err(Error::new("inline assembly is not supported on Hexagon: put it in a `.S` file")),
        }
    }
}

impl Dialect for Hexagon {
    fn register(&self, _: &str) -> Option<Register> {
        None
    }

    /// Only a statement with no text comes here, so a register that is never allocated keeps its value.
    fn clobber(&self, name: &str) -> Option<Clobber> {
        let (kind, numbers) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let numbers: Vec<u8> =
            numbers.split_terminator(':').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        Some(match (kind, &numbers[..]) {
            ("r", &[number]) if r(number) < SCRATCH => Clobber::Register(r(number)),
            ("r", &[_, low]) if r(low) < SCRATCH => Clobber::Register(pair(low)),
            ("d", &[number @ ..14]) => Clobber::Register(pair(2 * number)),
            ("p", &[number @ ..4]) => Clobber::Register(p(number)),
            ("r" | "d" | "p" | "c" | "v" | "q" | "m" | "sa" | "lc" | "cs", [_, ..]) => Clobber::Unused,
            ("sp" | "fp" | "lr" | "gp" | "ugp" | "usr" | "pc", []) => Clobber::Unused,
            _ => return None,
        })
    }

    fn class(&self, _: char, _: Type) -> Option<Class> {
        None
    }

    fn admits(&self, _: char, _: i64) -> bool {
        false
    }

    fn load(&self, selector: &mut Selector, result: Value, address: Value) {
        Builder(selector).load(result, address, Access::default());
    }

    fn store(&self, selector: &mut Selector, address: Value, value: Value) {
        Builder(selector).store(address, value, Access::default());
    }

    fn read_special(&self, selector: &mut Selector, result: Value, name: &str) -> bool {
        matches!(name, "sp" | "r29").then(|| Builder(selector).stack_save(result)).is_some()
    }

    fn set_and_jump(&self, operand: usize, value: usize, label: &str) -> String {
        format!("{{ ${operand} = #{value}; jump {label} }}")
    }

    fn instruction(&self) -> Inst {
        Asm.inst(&[])
    }
}
