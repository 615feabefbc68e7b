//! The instructions that legalisation and the program ask for by name.

use super::build::Builder;
use super::unsupported;
use crate::opcode::Memory;
use crate::opcode::Mnemonic::{Packed, PackedCommuting};
use crate::opcode::Width::{Long, Quad};
use crate::registers::{GENERAL, VECTOR};
use crate::sse::{self, ROWS, Shape};
use ir::{Error, Native, Op, Type};
use mir::Operand::{self, Imm};
use mir::Value;

impl Builder<'_, '_> {
    /// `values` are the result and then the sources.
    pub fn native(&mut self, native: Native, values: &[Value]) -> Result<(), Error> {
        let number = sse::find(native.name.as_str()).ok_or_else(|| unsupported(native.name))?;
        let row = &ROWS[number];
        let classes: &[_] = match row.shape {
            Shape::Two | Shape::Commuting | Shape::Scalar => &[VECTOR; 3],
            Shape::InPlace | Shape::One => &[VECTOR; 2],
            Shape::Out => &[GENERAL, VECTOR],
            Shape::In => &[VECTOR, GENERAL],
            Shape::Insert => &[VECTOR, VECTOR, GENERAL],
        };
        if !values.iter().map(|&value| self.class(value)).eq(classes.iter().copied()) {
            return Err(Error::new(format!("the operands do not suit the instruction `{}`", row.name)));
        }
        let (mut first, mut last) = (values[1], values[values.len() - 1]);
        if row.shape == Shape::Commuting && self.is_in_memory(first) {
            (first, last) = (last, first);
        }
        let mut operands = vec![Operand::def(values[0])];
        if values.len() == 3 || row.shape == Shape::InPlace {
            operands.push(self.tied(first));
        }
        operands.extend([Imm(number as i64), Imm(native.immediate.into())]);
        let mnemonic = if row.shape == Shape::Commuting { PackedCommuting } else { Packed };
        let width = if row.name.ends_with("64") { Quad } else { Long };
        match (row.shape, self.definition(last)) {
            (Shape::InPlace, _) => self.op(mnemonic, width, &operands),
            (Shape::Two | Shape::Commuting | Shape::One, op) if self.is_in_memory(last) => match op {
                Op::Const(bits) => self.emit(mnemonic.with_memory(width, &operands, Memory::Constant(bits.get()))),
                _ => self.op_loading(mnemonic, width, &operands, last),
            },
            _ => {
                operands.push(self.using(last));
                self.op(mnemonic, width, &operands)
            }
        };
        Ok(())
    }

    /// Whether an instruction can read the vector from memory, where it must be aligned.
    fn is_in_memory(&self, vector: Value) -> bool {
        match self.definition(vector) {
            Op::Const(bits) => bits.get() != 0,
            Op::Load(access) => {
                access.align_log2 >= 4 && self.ty(vector) == Type::F128 && self.is_foldable_load(vector)
            }
            _ => false,
        }
    }
}
