//! Inline assembly that really destroys what it says it clobbers, under any of the register's names.

use super::builder::{Builder, emit};
use super::expression::{pointer, unsigned};
use super::types::Type;
use super::variable::Kind;

pub fn statement(b: &mut Builder) {
    let is_x64 = b.target.is_none();
    let (mut code, mut clobbers) = (Vec::new(), Vec::new());
    // Enough registers must be left for the operands.
    for _ in 0..b.random.u32(1..7) {
        let (name, instruction) = if is_x64 { x64_clobber(b) } else { aarch64_clobber(b) };
        clobbers.push(format!("\"{name}\""));
        code.push(instruction);
    }
    let either = |x64: &str, aarch64: &str| if is_x64 { x64 } else { aarch64 }.to_owned();
    let variable = b.pick_variable(|it| it.kind == Kind::Scalar(Type::U32)).expect("a global is unsigned").name;
    // The operands are used last, so one that shares a clobbered register is wrong.
    let (outputs, inputs) = match b.random.u32(..4) {
        0 => (String::new(), String::new()),
        1 => {
            code.push(either("addl %1, %0", "add %w0, %w0, %w1"));
            (format!("\"+r\"({variable})"), format!("\"r\"({})", unsigned(b, 1)))
        }
        2 => {
            code.push(either("movl $7, %0; xorl %1, %0", "mov %w0, #7; eor %w0, %w0, %w1"));
            (format!("\"=&r\"({variable})"), format!("\"r\"({})", unsigned(b, 1)))
        }
        _ => {
            code.push(either("movl %1, (%0)", "str %w1, [%0]"));
            clobbers.push("\"memory\"".to_owned());
            (String::new(), format!("\"r\"({}), \"r\"({})", pointer(b), unsigned(b, 0)))
        }
    };
    let qualifier = b.pick(&["", " volatile"]);
    emit!(b, "__asm__{qualifier}(\"{}\" : {outputs} : {inputs} : \"cc\", {});", code.join("; "), clobbers.join(", "));
}

/// A register's name, and an instruction that destroys it.
fn x64_clobber(b: &mut Builder) -> (String, String) {
    let (whole, name) = match b.random.u32(..4) {
        0 => {
            let number = b.random.u32(..4);
            return (
                format!("{}mm{number}", b.pick(&["x", "y", "z"])),
                format!("pcmpeqd %%xmm{number}, %%xmm{number}"),
            );
        }
        1 => {
            let letter = b.pick(&["a", "b", "c", "d"]);
            (format!("r{letter}x"), b.pick(&["r_x", "e_x", "_x", "_l", "_h"]).replace('_', letter))
        }
        2 => {
            let letters = b.pick(&["si", "di"]);
            (format!("r{letters}"), format!("{}{letters}", b.pick(&["r", "e", ""])))
        }
        _ => {
            let number = b.random.u32(8..16);
            (format!("r{number}"), format!("r{number}{}", b.pick(&["", "d", "w", "b"])))
        }
    };
    (name, format!("movq $-1, %%{whole}"))
}

fn aarch64_clobber(b: &mut Builder) -> (String, String) {
    if b.one_in(3) {
        let number = b.pick(&[0, 1, 2, 8, 9, 16]);
        return (format!("{}{number}", b.pick(&["v", "d", "s"])), format!("movi v{number}.16b, #255"));
    }
    let number = b.pick(&[0, 1, 2, 3, 8, 9, 10, 16, 17, 20, 21, 22, 28, 30]);
    (format!("{}{number}", b.pick(&["x", "w", "r"])), format!("mov x{number}, #-1"))
}
