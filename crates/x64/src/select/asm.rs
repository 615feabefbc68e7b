//! The constraints of x86-64's inline assembly.

use super::build::Builder;
use crate::X64;
use crate::opcode::Mnemonic::{Asm, Set};
use crate::opcode::{Cond, Width};
use crate::print::register_name;
use crate::registers::{GENERAL, LEGACY, MASK, RSP, VECTOR, k, xmm};
use codegen::select::{Clobber, Dialect, Selector};
use ir::Type;
use mir::{Class, Inst, Operand, Register, Value};

fn register(name: &str) -> Option<Register> {
    let name = name.replace("ymm", "xmm").replace("zmm", "xmm");
    let is_named = |&register: &Register| Width::ALL.iter().any(|&width| register_name(register, width) == name);
    (0..32).map(Register).find(is_named)
}

/// The condition in a name such as `@ccnz`.
fn flag(name: &str) -> Option<Cond> {
    let name = name.strip_prefix("@cc")?;
    let (name, is_negated) = name.strip_prefix('n').map_or((name, false), |name| (name, true));
    let name = match name {
        "c" => "b",
        "z" => "e",
        name => name,
    };
    let cond = Cond(Cond::NAMES.iter().position(|&known| known == name)? as u8);
    Some(if is_negated { cond.inverse() } else { cond })
}

impl Dialect for X64 {
    fn register(&self, name: &str) -> Option<Register> {
        register(name).filter(|&register| register != RSP)
    }

    fn clobber(&self, name: &str) -> Option<Clobber> {
        let (kind, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let number: Option<u8> = rest.trim_end_matches(['b', 'w', 'd', ')']).parse().ok();
        let whole = match (kind, number) {
            ("ah" | "bh" | "ch" | "dh", None) => register(&name.replace('h', "x"))?,
            ("xmm" | "ymm" | "zmm", Some(number @ ..32)) => xmm(number),
            ("k", Some(number @ ..8)) => k(number),
            ("r", Some(16..32)) => return Some(Clobber::Unused),
            // No value stays on the x87 stack between two operations.
            ("st" | "st(" | "mm" | "tmm" | "bnd" | "cr" | "dr", Some(..16)) => return Some(Clobber::Unused),
            ("st" | "fpcr" | "fpsw" | "mxcsr" | "eflags" | "df" | "argp" | "frame", None) => {
                return Some(Clobber::Unused);
            }
            ("redzone", None) => RSP,
            _ => register(name)?,
        };
        Some(if whole == RSP { Clobber::RedZone } else { Clobber::Register(whole) })
    }

    fn class(&self, letter: char, ty: Type) -> Option<Class> {
        match letter {
            'r' | 'q' | 'l' | 'p' | 'X' if ty.bytes() <= 8 => Some(GENERAL),
            'Q' | 'R' if ty.bytes() <= 8 => Some(LEGACY),
            'x' | 'v' | 'X' => Some(VECTOR),
            'k' if ty.is_int() => Some(MASK),
            _ => None,
        }
    }

    fn admits(&self, letter: char, constant: i64) -> bool {
        match letter {
            'I' => (0..32).contains(&constant),
            'J' => (0..64).contains(&constant),
            'K' => i8::try_from(constant).is_ok(),
            'M' => (0..4).contains(&constant),
            'N' => u8::try_from(constant).is_ok(),
            'e' => i32::try_from(constant).is_ok(),
            'Z' => u32::try_from(constant).is_ok(),
            _ => false,
        }
    }

    fn load(&self, selector: &mut Selector, result: Value, address: Value) {
        Builder(selector).load(result, address, ir::Access::default());
    }

    fn store(&self, selector: &mut Selector, address: Value, value: Value) {
        let address = selector.address(address, selector.ty(value));
        Builder(selector).store_to(address, value);
    }

    fn read_special(&self, selector: &mut Selector, result: Value, name: &str) -> bool {
        let mut builder = Builder(selector);
        if let Some(cond) = flag(name) {
            let bit = builder.temp(Type::I8);
            builder.op(Set, Width::Byte, &[Operand::def(bit), cond.operand()]);
            builder.zero_extend(result, bit);
        } else if register(name) == Some(RSP) {
            builder.stack_save(result);
        } else {
            return false;
        }
        true
    }

    fn moves_itself(&self, name: &str) -> bool {
        name.starts_with("st(")
    }

    fn set_and_jump(&self, operand: usize, value: usize, label: &str) -> String {
        format!("$(movl $${value}, ${operand}$|mov ${operand}, {value}$); jmp {label}")
    }

    fn instruction(&self) -> Inst {
        Asm.inst(Width::Quad, &[])
    }
}
