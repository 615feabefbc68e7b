//! The constraints of AArch64's inline assembly.

use super::build::Builder;
use crate::Aarch64;
use crate::opcode::Mnemonic::{Asm, Csinc};
use crate::opcode::{Cond, Size};
use crate::print::CONDITIONS;
use crate::registers::{FP, GENERAL, LOW, LR, v, x};
use codegen::select::{Clobber, Dialect, Selection, Selector};
use ir::{Access, Type};
use mir::{Class, Inst, Operand, Register, Value};

impl Dialect for Aarch64 {
    fn register(&self, name: &str) -> Option<Register> {
        match name.split_at_checked(1)? {
            ("l", "r") => Some(LR),
            ("f", "p") => Some(FP),
            ("x" | "w" | "r", number) => number.parse().ok().filter(|&number| number < 31).map(x),
            ("v" | "q" | "d" | "s" | "h" | "b", number) => number.parse().ok().filter(|&number| number < 32).map(v),
            _ => None,
        }
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        match (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.get(1..)?) {
            // A scalable vector starts with the NEON register of its number.
            ("z", number) => self.register(&format!("v{number}")).map(Clobber::Register),
            ("p" | "pn" | "zt", _) => Some(Clobber::Unused),
            ("sp" | "wsp" | "xzr" | "wzr" | "nzcv" | "fpcr" | "fpmr" | "ffr" | "vg" | "za", _) => Some(Clobber::Unused),
            _ => self.register(name).map(Clobber::Register),
        }
    }

    fn class(&self, letter: char, ty: Type) -> Option<Class> {
        match letter {
            'r' | 'p' | 'X' if ty.bytes() <= 8 => Some(GENERAL),
            'x' | 'y' => Some(LOW),
            'w' | 'X' => Some(Selection::class(self, ty, Some(crate::registers::FLOAT_BANK))),
            _ => None,
        }
    }

    fn admits(&self, letter: char, constant: i64) -> bool {
        match letter {
            'I' => (0..4096).contains(&constant),
            'J' => (-4095..=0).contains(&constant),
            'Z' => constant == 0,
            // Bit masks and wide moves, which the assembler checks.
            _ => matches!(letter, 'K'..='N'),
        }
    }

    fn load(&self, selector: &mut Selector, result: Value, address: Value) {
        Builder(selector).load(result, address, Access::default());
    }

    fn store(&self, selector: &mut Selector, address: Value, value: Value) {
        Builder(selector).store(address, value, Access::default());
    }

    fn read_special(&self, selector: &mut Selector, result: Value, name: &str) -> bool {
        let flag = name.strip_prefix("@cc").map(|flag| flag.replace("cs", "hs").replace("cc", "lo"));
        if let Some(cond) = CONDITIONS.iter().position(|&known| Some(known) == flag.as_deref()) {
            let cond = Cond(cond as u8).inverse().operand();
            Builder(selector).define(Csinc, result, &[Operand::None, Operand::None, cond]);
        } else if name == "sp" {
            Builder(selector).stack_save(result);
        } else {
            return false;
        }
        true
    }

    fn set_and_jump(&self, operand: usize, value: usize, label: &str) -> String {
        format!("mov ${{{operand}:w}}, #{value}; b {label}")
    }

    fn instruction(&self) -> Inst {
        Asm.inst(Size::X, &[])
    }
}
