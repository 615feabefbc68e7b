//! Assembly text in AT&T syntax.

use crate::encode::operands::{Arg, sized};
use crate::opcode::Width;
use crate::registers::xmm;
use iced_x86::{Formatter, GasFormatter, Instruction, SymbolResolver, SymbolResult};
use mir::{Editor, Operand, Place, Referent, Reg, Register};

/// Stands for the one operand that has a relocation.
struct Named {
    operand: u32,
    text: String,
}

impl SymbolResolver for Named {
    fn symbol(
        &mut self,
        _: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        (operand == Some(self.operand)).then(|| SymbolResult::with_str(address, &self.text))
    }
}

/// The text of an instruction, with `named` in place of the address in one operand.
pub fn instruction(instruction: &Instruction, named: Option<(u32, String)>) -> String {
    let resolver = named.map(|(operand, text)| Box::new(Named { operand, text }) as Box<dyn SymbolResolver>);
    let mut formatter = GasFormatter::with_options(resolver, None);
    let options = formatter.options_mut();
    options.set_rip_relative_addresses(true);
    options.set_uppercase_hex(false);
    options.set_signed_immediate_operands(true);
    options.set_space_after_operand_separator(true);
    options.set_gas_show_mnemonic_size_suffix(true);
    let mut text = String::new();
    formatter.format(instruction, &mut text);
    text
}

pub fn register_name(register: Register, width: Width) -> String {
    GasFormatter::new().format_register(sized(register, width)).trim_start_matches('%').to_owned()
}

/// An operand of inline assembly, with one of GCC's modifiers.
pub fn asm_operand(unit: &ir::Unit, operand: Operand, about: &ir::AsmOperand, modifier: &str) -> Option<String> {
    let constant = match operand {
        Operand::Imm(value) if modifier == "n" => return Some(value.wrapping_neg().to_string()),
        Operand::Imm(value) => value.to_string(),
        Operand::Symbol(symbol, 0) => unit.symbols[symbol].assembly_name(),
        Operand::Symbol(symbol, offset) => format!("{}{offset:+}", unit.symbols[symbol].assembly_name()),
        Operand::Reg(Reg { place: Place::Register(register), .. }) => return asm_register(register, about, modifier),
        Operand::None => return crate::select::x87_depth(&about.constraint).map(|depth| format!("%st({depth})")),
        _ => return None,
    };
    Some(match modifier {
        "a" if matches!(operand, Operand::Symbol(..)) => format!("{constant}(%rip)"),
        "a" | "c" | "p" | "P" => constant,
        _ => format!("${constant}"),
    })
}

/// The same operand as [`asm_operand`] spelled. As with clang, the template gives the size of one in memory.
pub fn in_intel_syntax(text: &str, operand: Operand) -> String {
    match (text.strip_suffix(')').and_then(|text| text.rsplit_once("(%")), text.strip_prefix('$')) {
        (Some(("", base)), _) => format!("[{base}]"),
        (Some((offset, base)), _) => format!("[{base}+{offset}]"),
        (_, Some(name)) if matches!(operand, Operand::Symbol(..)) => format!("offset {name}"),
        _ => text.trim_start_matches(['$', '*', '%']).to_owned(),
    }
}

fn asm_register(register: Register, about: &ir::AsmOperand, modifier: &str) -> Option<String> {
    let name = |width| register_name(register, width);
    let vector = |bytes| match Arg::reg(register, Width::Quad).with_bytes(bytes) {
        Arg::Reg(sized) => GasFormatter::new().format_register(sized).to_owned(),
        _ => unreachable!("a register stays one"),
    };
    Some(match modifier {
        "H" if about.is_indirect => format!("8(%{})", name(Width::Quad)),
        _ if about.is_indirect || modifier == "a" => format!("(%{})", name(Width::Quad)),
        "" | "P" if register >= xmm(0) => vector(about.ty.bytes()),
        "" | "P" => format!("%{}", name(Width::of(about.ty))),
        "x" if register < xmm(0) => format!("%{}", name(Width::of(about.ty))),
        "x" => vector(16),
        "t" if register >= xmm(0) => vector(32),
        "g" if register >= xmm(0) => vector(64),
        "b" => format!("%{}", name(Width::Byte)),
        "h" if register.0 < 4 => format!("%{}", name(Width::Byte).replace('l', "h")),
        "w" => format!("%{}", name(Width::Word)),
        "k" => format!("%{}", name(Width::Long)),
        "q" => format!("%{}", name(Width::Quad)),
        "A" => format!("*%{}", name(Width::Quad)),
        "V" => name(Width::of(about.ty)),
        _ => return None,
    })
}

/// `name@modifier+addend`.
pub fn reference(unit: &ir::Unit, function: &Editor, target: &Referent, modifier: &str, addend: i64) -> String {
    let name = codegen::encode::name(unit, function, target);
    if addend == 0 { format!("{name}{modifier}") } else { format!("{name}{modifier}{addend:+}") }
}
