//! The vector instructions that legalisation and the program ask for by name.

use super::build::Builder;
use crate::neon::{self, Part, ROWS};
use crate::opcode::Mnemonic::Vector;
use crate::opcode::Size;
use crate::registers::GENERAL;
use ir::{Error, Native};
use mir::Operand::{self, Imm};
use mir::Value;

impl Builder<'_, '_> {
    pub fn native(&mut self, native: Native, values: &[Value]) -> Result<(), Error> {
        let fits = |&(number, _): &(usize, _)| {
            let row = &ROWS[number];
            let parts = row.parts.iter().take(row.updates.into()).chain(row.parts);
            parts.map(|&part| part == Part::General).eq(values.iter().map(|&value| self.class(value) == GENERAL))
        };
        let Some((number, arrangement)) = neon::find(native).filter(fits) else {
            let Native { name, on, .. } = native;
            return Err(Error::new(format!("the instruction `{name:?}` on {on} is not supported: use portable code")));
        };
        let mut operands = vec![Imm(number as i64), Imm(arrangement.number().into()), Imm(native.immediate.into())];
        let (tied, sources) = values[1..].split_at(ROWS[number].updates.into());
        operands.splice(..0, [Operand::def(values[0])].into_iter().chain(tied.iter().map(|&value| self.tied(value))));
        operands.extend(sources.iter().map(|&value| self.using(value)));
        self.op(Vector, Size::Q, &operands);
        Ok(())
    }
}
