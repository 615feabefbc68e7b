//! Assembly text in AT&T syntax.

use iced_x86::{Formatter, GasFormatter, Instruction, SymbolResolver, SymbolResult};
use mir::{Function, Referent};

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

/// `name@modifier+addend`.
pub fn reference(unit: &ir::Unit, function: &Function, target: &Referent, modifier: &str, addend: i64) -> String {
    let name = match target {
        Referent::Symbol(symbol) => unit.symbols[*symbol].assembly_name(),
        Referent::Routine(name) => name.clone(),
        Referent::Code => format!(".Lcode{}", function.symbol.as_u32()),
        Referent::Pool => format!(".Lpool{}", function.symbol.as_u32()),
    };
    if addend == 0 { format!("{name}{modifier}") } else { format!("{name}{modifier}{addend:+}") }
}
