//! The instructions that legalisation and the program ask for by name.

use super::build::Builder;
use crate::native::{self, Part, Row};
use crate::opcode::Mnemonic::{System, Vector};
use crate::opcode::Size;
use crate::registers::GENERAL;
use ir::{Error, Native};
use mir::Operand::{self, Imm};
use mir::{Traits, Value};

impl Builder<'_, '_> {
    pub fn native(&mut self, native: Native, results: &[Value], args: &[Value]) -> Result<(), Error> {
        let fits = |&(row, _): &(&Row, _)| {
            let parts = row.registers().take(row.updates.into()).chain(row.registers());
            let are_general = results.iter().chain(args).map(|&value| self.class(value) == GENERAL);
            results.len() <= 1 && parts.map(Part::is_general).eq(are_general)
        };
        let Some((row, arrangement)) = native::find(native, self.function.signature.features).filter(fits) else {
            let Native { instruction, on, .. } = native;
            return Err(Error::new(format!(
                "the instruction `{instruction}` on {on} is not supported: use portable code"
            )));
        };
        let (tied, sources) = args.split_at(row.updates.into());
        let mut operands: Vec<_> = results.iter().map(|&result| Operand::def(result)).collect();
        operands.extend(tied.iter().map(|&value| self.tied(value)));
        operands.extend([Imm(row.name as i64), Imm(arrangement.number().into()), Imm(native.immediate.into())]);
        operands.extend(sources.iter().map(|&value| self.using(value)));
        let (mnemonic, traits) = if native.is_pure() { (Vector, Traits::empty()) } else { (System, Traits::EFFECT) };
        self.op(mnemonic, Size::Q, &operands).traits = traits;
        Ok(())
    }
}
