//! Inline assembly with no instructions in it: a barrier, through which each output gets the input that shares its
//! place.

use super::build::Builder;
use crate::opcode::Mnemonic::Barrier;
use crate::opcode::Width::Quad;
use ir::{AsmOperand, Detail, Error, Op};
use mir::{Inst, Operand, Traits};

fn is_blank(template: &str) -> bool {
    let is_comment =
        |line: &str| line.starts_with('#') || (line.starts_with("/*") && line.find("*/") == Some(line.len() - 2));
    template.lines().map(|line| line.trim_matches([' ', '\t', ';'])).all(|line| line.is_empty() || is_comment(line))
}

fn shares_place(input: &AsmOperand, output: &AsmOperand, number: usize) -> bool {
    let names_output = |alternative: &str| alternative.parse() == Ok(number);
    input.constraint.split('|').any(names_output)
        || (input.constraint.starts_with('{') && input.constraint == output.constraint)
}

impl Builder<'_, '_> {
    pub fn asm(&mut self, inst: &Inst) -> Result<(), Error> {
        let Some(Detail::Asm(asm)) = inst.detail.as_deref() else { unreachable!("inline assembly has its text") };
        if !is_blank(&asm.template) {
            let first = asm.template.trim().lines().next().unwrap_or_default();
            return Err(Error::new(format!("inline assembly with instructions is not supported: `{first}`")));
        }
        let (mut results, mut arguments) = (inst.defs(), inst.uses());
        let value = |operand: &AsmOperand| {
            let reg = if operand.is_output && !operand.is_indirect { results.next() } else { arguments.next() };
            reg.and_then(|reg| reg.value).ok_or_else(|| Error::new("an operand of inline assembly is too wide"))
        };
        let values = asm.operands.iter().map(value).collect::<Result<Vec<_>, _>>()?;
        let operands = || asm.operands.iter().zip(values.iter().copied());
        self.op(Barrier, Quad, &[]).traits = Traits::EFFECT;
        for (number, (output, value)) in operands().enumerate().filter(|(_, (operand, _))| operand.is_output) {
            let source = operands()
                .find(|(input, _)| !input.is_output && !input.is_indirect && shares_place(input, output, number));
            match (source, output.is_indirect) {
                (Some((_, source)), true) => {
                    let address = self.address(value, self.ty(source));
                    self.store_to(address, source);
                }
                (None, true) => {}
                (Some((_, source)), false) => self.assign(value, source),
                (None, false) if matches!(&*output.constraint, "{sp}" | "{rsp}") => self.stack_save(value),
                (None, false) => _ = self.emit(Inst::new(mir::Op::Generic(Op::Undef), &[Operand::def(value)])),
            }
        }
        Ok(())
    }
}
