//! Assembly text in the syntax of the GNU assembler.

use crate::opcode::{Field, Row, Size};
use crate::registers::{is_general, number};
use mir::{Operand, Place, Reg};

pub const CONDITIONS: [&str; 14] = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
const EXTENSIONS: [&str; 8] = ["uxtb", "uxth", "uxtw", "uxtx", "sxtb", "sxth", "sxtw", "sxtx"];

pub fn general(size: Size, number: i64) -> String {
    let prefix = if size == Size::X { "x" } else { "w" };
    if number == 31 { format!("{prefix}zr") } else { format!("{prefix}{number}") }
}

pub fn general_or_sp(size: Size, number: i64) -> String {
    match (number, size) {
        (31, Size::X) => "sp".to_owned(),
        (31, _) => "wsp".to_owned(),
        _ => general(size, number),
    }
}

pub fn float(size: Size, number: i64) -> String {
    format!("{}{number}", ["b", "h", "s", "d", "q"][size as usize])
}

pub fn extension(how: i64) -> &'static str {
    EXTENSIONS[how as usize >> 3]
}

/// `linked` is the text of what a relocation fills in.
pub fn instruction(row: &Row, size: Size, args: &[i64], linked: &str) -> String {
    let mut args = args.iter().copied();
    let text = |&field: &Field| match field {
        Field::Word(word) => word.to_owned(),
        Field::Linked => linked.to_owned(),
        _ => operand(field, size, args.next().expect("each field has an operand")),
    };
    let operands: Vec<String> = row.fields.iter().map(text).collect();
    format!("{} {}", row.text, operands.join(", ")).trim_end().to_owned()
}

fn operand(field: Field, size: Size, arg: i64) -> String {
    match field {
        Field::Reg(_) => general(size, arg),
        Field::RegOrSp(_) => general_or_sp(size, arg),
        Field::RegOf(size, _) => general(size, arg),
        Field::Float(_) => float(size, arg),
        Field::FloatOf(size, _) => float(size, arg),
        Field::Bytes(_) => format!("v{arg}.16b"),
        Field::Condition => CONDITIONS[arg as usize].to_owned(),
        Field::Shifted => format!("{} #{}", ["lsl", "lsr", "asr"][arg as usize >> 6], arg & 63),
        Field::Extended => format!("{} #{}", extension(arg), arg & 7),
        Field::Arithmetic if arg >= 0x1000 => format!("#{}, lsl #12", arg >> 12),
        Field::Bitmask if size == Size::X => format!("#{arg:#x}"),
        Field::Bitmask => format!("#{:#x}", arg as u32),
        Field::FloatBits if size == Size::X => format!("#{:?}", f64::from_bits(arg as u64)),
        Field::FloatBits => format!("#{:?}", f64::from(f32::from_bits(arg as u32))),
        Field::Quarter => format!("#{:#x}, lsl #{}", arg & 0xffff, 16 * (arg >> 16)),
        _ => format!("#{arg}"),
    }
}

/// An operand of inline assembly, with one of GCC's modifiers.
pub fn asm_operand(unit: &ir::Unit, operand: Operand, about: &ir::AsmOperand, modifier: &str) -> Option<String> {
    let register = match (operand, modifier) {
        (Operand::Imm(0), "w" | "x") => return Some(format!("{modifier}zr")),
        (Operand::Imm(value), "n") => return Some(value.wrapping_neg().to_string()),
        (Operand::Imm(value), _) => return Some(value.to_string()),
        (Operand::Symbol(symbol, offset), _) => {
            return Some(format!("{}{offset:+}", unit.symbols[symbol].assembly_name()));
        }
        (Operand::Reg(Reg { place: Place::Register(register), .. }), _) => register,
        _ => return None,
    };
    Some(match (modifier, is_general(register), number(register)) {
        (_, true, number) if about.is_indirect || modifier == "a" => format!("[x{number}]"),
        ("", is_general, number) => format!("{}{number}", if is_general { "x" } else { "v" }),
        ("w" | "x", true, number) | ("b" | "h" | "s" | "d" | "q", false, number) => format!("{modifier}{number}"),
        _ => return None,
    })
}
