//! Ordinary arithmetic with the instructions that extensions bring.

use super::build::Builder;
use crate::native::{Name, fused, rounding_mode};
use ir::{Binary, Error, Op, Type, Unary};
use mir::{Inst, Value};

impl Builder<'_, '_> {
    /// Emits nothing if the function's features have no better way than the baseline's.
    pub fn with_extension(&mut self, op: Op, inst: &Inst) -> Option<()> {
        if self.features().is_empty() || !matches!(op, Op::Unary(_) | Op::Binary(_) | Op::FunnelLeft | Op::FunnelRight)
        {
            return None;
        }
        let v = |index: usize| inst.operands[index].value().expect("the operand is a value");
        let (result, ty) = (v(0), self.ty(v(0)));
        let (native, args) = match (op, ty) {
            (Op::Unary(op), Type::F32) => (Name::Roundss.with(rounding_mode(op)?), vec![v(1); 2]),
            (Op::Unary(op), Type::F64) => (Name::Roundsd.with(rounding_mode(op)?), vec![v(1); 2]),
            _ if ty != Type::I32 && ty != Type::I64 => return None,
            (Op::Unary(Unary::CountOnes), _) => (Name::Popcnt.plain(), vec![v(1)]),
            (Op::Unary(Unary::LeadingZeros), _) => (Name::Lzcnt.plain(), vec![v(1)]),
            (Op::Unary(Unary::TrailingZeros), _) => (Name::Tzcnt.plain(), vec![v(1)]),
            (Op::Binary(op @ (Binary::Shl | Binary::LShr | Binary::AShr)), _) if self.constant(v(2)).is_none() => {
                return self.shift_by_register(op, result, v(1), v(2));
            }
            (Op::FunnelLeft | Op::FunnelRight, _) if v(1) == v(2) => {
                let count = self.constant(v(3))?;
                let right = if op == Op::FunnelLeft { count.wrapping_neg() } else { count };
                (Name::Rorx.with(right.rem_euclid(ty.bits().into()) as u8), vec![v(1)])
            }
            (Op::Binary(op), _) => {
                let (name, args) = self.bit_trick(op, v(1), v(2)).or_else(|| self.bit_trick(op, v(2), v(1)))?;
                (name.plain(), args)
            }
            _ => return None,
        };
        self.try_native(native, &[result], &args)
    }

    pub fn multiply_add(&mut self, result: Value, args: [Value; 3]) -> Result<(), Error> {
        let negated = |arg| (self.absorbable(arg) == Op::Unary(Unary::FNeg)).then(|| self.args(arg)[0]);
        let (names, args) = fused(args, args.map(negated));
        self.native(names[if self.ty(result) == Type::F32 { 2 } else { 3 }].plain(), &[result], &args)
    }

    fn shift_by_register(&mut self, op: Binary, result: Value, value: Value, count: Value) -> Option<()> {
        let name = match op {
            Binary::Shl => Name::Shlx,
            Binary::LShr => Name::Shrx,
            _ => Name::Sarx,
        };
        let bare = self.bare_count(count, self.width(result));
        let count = if self.ty(bare).bits() <= self.ty(result).bits() { bare } else { count };
        self.try_native(name.plain(), &[result], &[value, count])
    }

    /// An instruction for `op` together with what computes `computed`.
    fn bit_trick(&self, op: Binary, computed: Value, other: Value) -> Option<(Name, Vec<Value>)> {
        let Op::Binary(inner) = self.absorbable(computed) else { return None };
        let [left, right, _] = self.args(computed);
        Some(match (op, inner, self.constant(right)) {
            (Binary::And, Binary::Add, Some(-1)) if left == other => (Name::Blsr, vec![other]),
            (Binary::Xor, Binary::Add, Some(-1)) if left == other => (Name::Blsmsk, vec![other]),
            (Binary::And, Binary::Sub, _) if right == other && self.constant(left) == Some(0) => {
                (Name::Blsi, vec![other])
            }
            (Binary::And, Binary::Xor | Binary::Add, Some(-1)) if let Some(count) = self.low_bits(inner, left) => {
                (Name::Bzhi, vec![other, count])
            }
            (Binary::And, Binary::Xor, Some(-1)) if self.constant(other).is_none() => (Name::Andn, vec![left, other]),
            _ => return None,
        })
    }

    /// The `n` of `(1 << n) - 1` or of `~(-1 << n)`, given the outer operation and the shift.
    fn low_bits(&self, outer: Binary, shift: Value) -> Option<Value> {
        let [base, count, _] = (self.absorbable(shift) == Op::Binary(Binary::Shl)).then(|| self.args(shift))?;
        let is_mask = self.constant(base) == Some(if outer == Binary::Add { 1 } else { -1 });
        (is_mask && self.features().contains(ir::Features::BMI2)).then_some(count)
    }
}
