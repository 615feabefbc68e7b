//! Does an operation on integers that are too wide for the target, as operations on their halves.

use super::Legaliser;
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Binary, Condition, Op, Type, Unary};
use mir::Value;

impl Legaliser<'_> {
    pub(super) fn by_halves(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let halves = match op {
            Op::Convert(Truncate) => return self.resize(self.halves(args[0])[0], ty, false),
            Op::Convert(conversion @ (ZeroExtend | SignExtend)) => {
                let half = Type::int(ty.bits() / 2);
                let low = self.resize(args[0], half, conversion == SignExtend);
                [low, self.fill(low, conversion == SignExtend)]
            }
            Op::Convert(_) if ty == Type::F16 || self.ty(args[0]) == Type::F16 => return self.promote(op, ty, args),
            Op::Convert(_) | Op::Binary(SDiv | UDiv | SRem | URem) => return self.library(op, ty, args),
            Op::Compare(condition) => return self.compare_halves(condition, args[0], args[1]),
            Op::Select => {
                let (then, otherwise) = (self.halves(args[1]), self.halves(args[2]));
                [0, 1].map(|half| self.select(args[0], then[half], otherwise[half]))
            }
            Op::Unary(unary) => self.unary_halves(unary, args[0]),
            Op::Binary(shift @ (Shl | LShr | AShr)) => self.shift_halves(shift, args[0], args[1]),
            Op::Binary(binary @ (Add | Sub | Mul | And | Or | Xor)) => self.binary_halves(binary, args[0], args[1]),
            _ => return self.expand(op, ty, args),
        };
        self.made_of(ty, &halves)
    }

    fn halves(&self, value: Value) -> [Value; 2] {
        let parts = &self.parts[&value];
        [parts[0], parts[1]]
    }

    /// What lies above a value that is extended.
    fn fill(&mut self, value: Value, signed: bool) -> Value {
        let ty = self.ty(value);
        if signed { self.with_constant(AShr, value, ty.bits() - 1) } else { self.constant(ty, 0) }
    }

    fn binary_halves(&mut self, op: Binary, a: Value, b: Value) -> [Value; 2] {
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        let low = self.binary(op, a_low, b_low);
        let high = match op {
            Add | Sub => {
                let carry = if op == Add { [low, a_low] } else { [a_low, b_low] };
                let carry = self.compare(Condition::ULt, carry[0], carry[1]);
                let carry = self.resize(carry, self.ty(low), false);
                let high = self.binary(op, a_high, b_high);
                self.binary(op, high, carry)
            }
            Mul => {
                let carried = self.binary(UMulHigh, a_low, b_low);
                [(a_low, b_high), (a_high, b_low)].into_iter().fold(carried, |sum, (a, b)| {
                    let product = self.binary(Mul, a, b);
                    self.binary(Add, sum, product)
                })
            }
            _ => self.binary(op, a_high, b_high),
        };
        [low, high]
    }

    fn shift_halves(&mut self, op: Binary, value: Value, amount: Value) -> [Value; 2] {
        let ([low, high], [amount, _]) = (self.halves(value), self.halves(amount));
        let half = self.ty(low);
        let crosses = self.with_constant(And, amount, half.bits());
        let crosses = self.compare_with(Condition::Ne, crosses, 0);
        let amount = self.with_constant(And, amount, half.bits() - 1);
        let (funnel, leading) = if op == Shl { (Op::FunnelLeft, low) } else { (Op::FunnelRight, high) };
        let shifted = self.binary(op, leading, amount);
        let mixed = match self.known(amount) {
            Some(0) => [low, high][usize::from(op == Shl)],
            _ => self.compute(funnel, half, &[high, low, amount]),
        };
        let fill = self.fill(high, op == AShr);
        let (emptied, filled) = (self.select(crosses, fill, shifted), self.select(crosses, shifted, mixed));
        if op == Shl { [emptied, filled] } else { [filled, emptied] }
    }

    fn unary_halves(&mut self, op: Unary, value: Value) -> [Value; 2] {
        let halves = self.halves(value);
        let half = self.ty(halves[0]);
        let [low, high] = halves.map(|part| self.compute(Op::Unary(op), half, &[part]));
        let count = match op {
            Unary::CountOnes => self.binary(Add, low, high),
            Unary::LeadingZeros | Unary::TrailingZeros => {
                let (part, near, far) =
                    if op == Unary::LeadingZeros { (halves[1], high, low) } else { (halves[0], low, high) };
                let is_zero = self.compare_with(Condition::Eq, part, 0);
                let far = self.with_constant(Add, far, half.bits());
                self.select(is_zero, far, near)
            }
            _ => return [high, low],
        };
        [count, self.constant(half, 0)]
    }

    fn compare_halves(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        use Condition::*;
        let ([a_low, a_high], [b_low, b_high]) = (self.halves(a), self.halves(b));
        let (strict, unsigned) = match condition {
            Eq | Ne => {
                let (low, high) = (self.binary(Xor, a_low, b_low), self.binary(Xor, a_high, b_high));
                let difference = self.binary(Or, low, high);
                return self.compare_with(condition, difference, 0);
            }
            SLt | SGe | ULt | UGe if self.known(b_low) == Some(0) => return self.compare(condition, a_high, b_high),
            SGt | SGe | UGt | UGe => return self.compare_halves(condition.swapped(), b, a),
            SLt => (SLt, ULt),
            SLe => (SLt, ULe),
            ULt | ULe => (ULt, condition),
        };
        let (by_high, tied) = (self.compare(strict, a_high, b_high), self.compare(Eq, a_high, b_high));
        let by_low = self.compare(unsigned, a_low, b_low);
        let by_low = self.binary(And, tied, by_low);
        self.binary(Or, by_high, by_low)
    }
}
