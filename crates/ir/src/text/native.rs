//! The syntax of a target's own instructions.

use super::syntax::variants;
use super::{Parsed, Parser, Printer, Text, is_spelling};
use crate::{Instruction, Masking, Native, Rounding, Type};

variants!(Masking "a kind of masking" { None, Merge, Zero });
variants!(Rounding "a rounding mode" { Current, Nearest, Down, Up, TowardZero });

impl Text for Native {
    fn print(&self, out: &mut Printer) {
        out.raw("name=").string(self.instruction.to_string().as_bytes());
        out.field("on", &self.on, &Type::Void).field("immediate", &self.immediate, &0);
        out.field("masking", &self.masking, &Masking::None).field("rounding", &self.rounding, &Rounding::Current);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        let name: String = input.expect("name")?.expect("=")?.get()?;
        let mut known = input.instructions.iter().chain([Instruction::LOW]);
        let Some(instruction) = known.find(|known| is_spelling(&name.replace('.', ""), known.name)) else {
            return input.fail(format_args!("the target has no instruction `{name}`"));
        };
        let mut native = Native::new(instruction);
        while input.field("on", &mut native.on)?
            || input.field("immediate", &mut native.immediate)?
            || input.field("masking", &mut native.masking)?
            || input.field("rounding", &mut native.rounding)?
        {}
        Ok(native)
    }
}
