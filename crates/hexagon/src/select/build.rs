//! Emits instructions, and answers the questions that several kinds of pattern ask.

use crate::opcode::Mnemonic;
use crate::registers::PREDICATE;
use ir::{Binary, Conversion, Op, Type};
use mir::{Constraint, Inst, Operand, Value};

codegen::declare_builder!();

impl Builder<'_, '_> {
    pub fn op(&mut self, mnemonic: Mnemonic, operands: &[Operand]) -> &mut Inst {
        self.emit(mnemonic.inst(operands))
    }

    pub fn define(&mut self, mnemonic: Mnemonic, result: Value, sources: &[Operand]) -> &mut Inst {
        let mut inst = mnemonic.inst(&[Operand::def(result)]);
        inst.operands.extend_from_slice(sources);
        self.emit(inst)
    }

    /// Defines `result` from values that are all in registers.
    pub fn compute(&mut self, mnemonic: Mnemonic, result: Value, values: &[Value]) {
        let sources: smallvec::SmallVec<[_; 3]> = values.iter().map(|&value| self.source(value)).collect();
        self.define(mnemonic, result, &sources);
    }

    /// Defines a new word, and gives the operand that uses it.
    pub fn word(&mut self, mnemonic: Mnemonic, sources: &[Operand]) -> Operand {
        let result = self.temp(Type::I32);
        self.define(mnemonic, result, sources);
        Operand::using(result)
    }

    pub fn pair(&mut self, mnemonic: Mnemonic, sources: &[Operand]) -> Operand {
        let result = self.temp(Type::I64);
        self.define(mnemonic, result, sources);
        Operand::using(result)
    }

    pub fn predicate(&mut self, mnemonic: Mnemonic, sources: &[Operand]) -> Operand {
        let result = self.new_predicate();
        self.define(mnemonic, result, sources);
        Operand::using(result)
    }

    pub fn new_predicate(&mut self) -> Value {
        self.function.add_value(Type::I8, Constraint::Class(PREDICATE))
    }

    pub fn is_pair(&self, value: Value) -> bool {
        self.ty(value).bits() > 32
    }

    /// An operand for the value. For the low half of a pair that is needed anyway, it is the pair.
    pub fn source(&mut self, value: Value) -> Operand {
        let is_low_half = self.context.optimise
            && self.absorbable(value) == Op::Convert(Conversion::Truncate)
            && self.absorbable(self.args(value)[0]) != Op::Binary(Binary::LShr);
        let held = if is_low_half { self.args(value)[0] } else { value };
        self.using(held)
    }

    /// A constant, extended with zeros.
    pub fn unsigned(&self, value: Value) -> Option<i64> {
        self.constant(value).map(|bits| self.ty(value).truncate(bits as u128) as i64)
    }

    /// For an operation with a constant that may be absorbed: its other argument, and that constant without a sign.
    pub fn absorbed(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let [inner, constant, _] = (self.absorbable(value) == Op::Binary(op)).then(|| self.args(value))?;
        Some((inner, self.unsigned(constant)?))
    }

    /// The same for a shift, whose amount must be in range.
    pub fn shifted(&self, value: Value, shift: Binary) -> Option<(Value, i64)> {
        self.absorbed(value, shift).filter(|&(_, amount)| (0..self.ty(value).bits().into()).contains(&amount))
    }
}

/// The operand as the one that an accumulating instruction adds to. It comes last.
pub fn tied(operand: Operand) -> Operand {
    Operand::virtual_reg(operand.value().expect("the operand is a value"), mir::Role::Tied(0))
}
