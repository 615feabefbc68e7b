//! Sets the flags for a branch, a choice or a boolean. Flags are not allocated, so each consumer gets its own test.

use super::build::Builder;
use super::integers::{COMPARE, TEST_SUM};
use crate::immediate;
use crate::opcode::Cond;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Size::{self, W, X};
use crate::registers::{FLOAT, QUAD};
use ir::{Binary, Condition, FloatCondition, Op, Overflow};
use mir::Operand::{self, Imm};
use mir::{ConditionCode, Traits, Value};

/// How many comparisons may follow one another as conditional ones.
const CHAIN_LENGTH: u32 = 6;

impl ConditionCode for Cond {
    const COMPARISONS: [Cond; 5] = [Cond::EQUAL, Cond::LESS, Cond::GREATER, Cond::BELOW, Cond::ABOVE];

    fn negated(self) -> Cond {
        self.inverse()
    }
}

impl Builder<'_, '_> {
    /// Whether a test can be made again here. If it may be made elsewhere too, its operands are computed once.
    fn repeat(&mut self, test: Value) -> bool {
        let is_repeatable = self.is_boolean(test) && self.may_sink_here(test);
        if is_repeatable && !self.has_one_use(test) {
            for operand in self.args(test).into_iter().take(2) {
                if !self.is_leaf(operand) {
                    self.exact_reg(operand);
                }
            }
        }
        is_repeatable
    }

    pub fn branch(&mut self, condition: Value) {
        let (value, is_inverted) = self.affirmed(condition);
        let direct = match (self.repeat(value), self.definition(value)) {
            (true, Op::Compare(condition)) => self.against_zero(condition, value),
            (false, _) if self.chained(value).is_none() => {
                Some((BranchOnBit, W, vec![self.using(value), Imm(0)], true))
            }
            _ => None,
        };
        let (mnemonic, size, operands) = match direct {
            Some((mnemonic, size, mut operands, if_set)) => {
                operands.push(Cond::EQUAL.inverse_if(if_set != is_inverted).operand());
                (mnemonic, size, operands)
            }
            None => (BranchIf, X, vec![self.condition(condition).operand()]),
        };
        self.op(mnemonic, size, &operands).traits = Traits::TERMINATOR;
    }

    /// A branch that needs no flags, and whether the comparison holds if what it tests is not zero.
    fn against_zero(&mut self, condition: Condition, test: Value) -> Option<(Mnemonic, Size, Vec<Operand>, bool)> {
        let [left, right, _] = self.args(test);
        let (value, bit, if_set) = match (condition, self.constant(right)?) {
            (Condition::SLt, 0) | (Condition::SLe, -1) => (left, self.ty(left).bits() - 1, true),
            (Condition::SGe, 0) | (Condition::SGt, -1) => (left, self.ty(left).bits() - 1, false),
            (Condition::Eq | Condition::Ne, 0) => match self.single_bit(left) {
                Some((value, bit)) => (value, bit, condition == Condition::Ne),
                None => {
                    let whole = self.extended(left, false);
                    return Some((BranchOnZero, self.size(left), vec![self.using(whole)], condition == Condition::Ne));
                }
            },
            _ => return None,
        };
        Some((BranchOnBit, X, vec![self.using(value), Imm(bit.into())], if_set))
    }

    /// The value as one bit of another, masked.
    fn single_bit(&self, value: Value) -> Option<(Value, u32)> {
        let (source, _) = self.split_constant(value, Binary::And)?;
        self.unsigned(self.args(value)[1]).filter(|mask| mask.is_power_of_two()).map(|mask| (source, mask.ilog2()))
    }

    /// Sets the flags, and gives the condition that then holds if the `i1` is true.
    pub fn condition(&mut self, value: Value) -> Cond {
        self.chain(value, CHAIN_LENGTH)
    }

    /// For `and` or `or` with a comparison: the other argument, and that comparison.
    fn chained(&self, value: Value) -> Option<(Value, Value)> {
        let Op::Binary(Binary::And | Binary::Or) = self.absorbable(value) else { return None };
        let [first, second, _] = self.args(value);
        [(first, second), (second, first)]
            .into_iter()
            .find(|&(_, last)| matches!(self.absorbable(last), Op::Compare(_)))
    }

    fn chain(&mut self, value: Value, length: u32) -> Cond {
        let (value, is_inverted) = self.affirmed(value);
        let cond = if self.repeat(value) {
            self.evaluate(value)
        } else if let Some((before, last)) = self.chained(value).filter(|_| length > 0) {
            let before = self.chain(before, length - 1);
            self.compare_if(before, self.definition(value) == Op::Binary(Binary::Or), last)
        } else {
            let value = self.using(value);
            self.op(AndsImm, W, &[Operand::None, value, Imm(1)]);
            Cond::NOT_EQUAL
        };
        cond.inverse_if(is_inverted)
    }

    /// Compares only if `before` leaves the outcome open, and otherwise sets flags that tell the outcome.
    fn compare_if(&mut self, before: Cond, is_or: bool, test: Value) -> Cond {
        let (Op::Compare(condition), [left, right, _]) = (self.definition(test), self.args(test)) else {
            unreachable!("the chain ends in a comparison")
        };
        let (size, cond) = (self.size(left), Cond::for_integers(condition));
        let (mnemonic, right) = match self.compared_constant(condition, right) {
            Some(constant @ 0..32) => (CcmpImm, Imm(constant)),
            Some(constant @ -31..0) => (CcmnImm, Imm(-constant)),
            _ => {
                let right = self.extended(right, condition.is_signed());
                (Ccmp, self.using(right))
            }
        };
        let left = self.extended(left, condition.is_signed());
        let operands =
            [self.source(left), right, cond.inverse_if(!is_or).witness(), before.inverse_if(is_or).operand()];
        self.op(mnemonic, size, &operands);
        cond
    }

    /// A constant as a comparison of 32 bits or more sees it.
    fn compared_constant(&self, condition: Condition, value: Value) -> Option<i64> {
        let is_signed = condition.is_signed() || self.ty(value).bits() >= 32;
        if is_signed { self.constant(value) } else { self.unsigned(value).map(|bits| bits as i64) }
    }

    fn evaluate(&mut self, test: Value) -> Cond {
        let [left, right, _] = self.args(test);
        match self.definition(test) {
            Op::Compare(condition) => self.compare(condition, left, right),
            Op::FloatCompare(condition) => self.float_compare(condition, left, right),
            Op::Overflows(kind) => {
                let forms = if matches!(kind, Overflow::SAdd | Overflow::UAdd) { &TEST_SUM } else { &COMPARE };
                self.arithmetic(forms, self.size(left), Operand::None, left, right);
                match kind {
                    Overflow::UAdd => Cond::BELOW.inverse(),
                    Overflow::USub => Cond::BELOW,
                    _ => Cond::OVERFLOW,
                }
            }
            op => unreachable!("{op:?} is no test"),
        }
    }

    pub fn boolean(&mut self, result: Value) {
        let cond = self.evaluate(result).inverse();
        self.define(Csinc, result, &[Operand::None, Operand::None, cond.operand()]);
    }

    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Cond {
        if self.prefers_swapped(left, right) {
            return self.compare(condition.swapped(), right, left);
        }
        let (size, constant) = (self.size(left), self.compared_constant(condition, right));
        let is_zero_test = matches!(condition, Condition::Eq | Condition::Ne) && constant == Some(0);
        if is_zero_test && self.absorbable(left) == Op::Binary(Binary::And) && self.test_bits(left) {
            return Cond::for_integers(condition);
        }
        let is_narrow = self.ty(left).bits() < 32;
        let left = self.extended(left, condition.is_signed());
        match constant.filter(|&constant| is_narrow && immediate::arithmetic(constant.abs()).is_some()) {
            Some(constant) => {
                let operands = [Operand::None, self.using(left), Imm(constant.abs())];
                self.op(if constant < 0 { AddsImm } else { SubsImm }, size, &operands);
            }
            None if is_narrow => {
                let right = self.extended(right, condition.is_signed());
                let operands = [Operand::None, self.using(left), self.using(right), Imm(0)];
                self.op(Subs, size, &operands);
            }
            None => self.arithmetic(&COMPARE, size, Operand::None, left, right),
        }
        Cond::for_integers(condition)
    }

    /// Sets the flags by an `And`, unless bits above its width could get in the way.
    fn test_bits(&mut self, and: Value) -> bool {
        let ([left, right, _], size) = (self.args(and), self.size(and));
        if let Some(mask) = self.unsigned(right).filter(|&mask| immediate::bitmask(mask, size).is_some()) {
            let left = self.using(left);
            self.op(AndsImm, size, &[Operand::None, left, Imm(mask as i64)]);
        } else if self.ty(and).bits() >= 32 {
            let (left, [right, shift]) = (self.source(left), self.shifted_source(right));
            self.op(Ands, size, &[Operand::None, left, right, shift]);
        } else {
            return false;
        }
        true
    }

    /// An unordered comparison sets the carry and overflow flags.
    fn float_compare(&mut self, condition: FloatCondition, left: Value, right: Value) -> Cond {
        if condition.contains(FloatCondition::UNORDERED) {
            return self.float_compare(condition.complement(), left, right).inverse();
        }
        let (size, first) = (self.size(left), self.using(left));
        if self.constant(right) == Some(0) {
            self.op(FcmpZero, size, &[first]);
        } else {
            let second = self.using(right);
            self.op(Fcmp, size, &[first, second]);
        }
        let ordered = Cond::OVERFLOW.inverse();
        match [FloatCondition::LESS, FloatCondition::EQUAL, FloatCondition::GREATER].map(|bit| condition.contains(bit))
        {
            [true, false, false] => Cond::NEGATIVE,
            [true, true, false] => Cond::ABOVE.inverse(),
            [false, true, false] => Cond::EQUAL,
            [false, true, true] => Cond::LESS.inverse(),
            [false, false, true] => Cond::GREATER,
            [true, true, true] => ordered,
            // No one condition tells these, so a second comparison makes the unordered look equal.
            [differs, ..] => {
                let second = if differs { self.using(right) } else { first };
                self.op(Fccmp, size, &[first, second, Cond::EQUAL.witness(), ordered.operand()]);
                Cond::NOT_EQUAL
            }
        }
    }

    pub fn choose(&mut self, result: Value, condition: Value, if_true: Value, if_false: Value) {
        let (mnemonic, is_swapped, first, second) = match self.class(result) {
            FLOAT => (Fcsel, false, self.using(if_true), self.using(if_false)),
            QUAD => (ChooseQuad, false, self.using(if_true), self.using(if_false)),
            _ => {
                let is_swapped = self.as_changed(if_false).is_none() && self.as_changed(if_true).is_some();
                let (first, second) = if is_swapped { (if_false, if_true) } else { (if_true, if_false) };
                let (mnemonic, second) = self.as_changed(second).unwrap_or((Csel, Some(second)));
                (mnemonic, is_swapped, self.source(first), second.map_or(Operand::None, |second| self.source(second)))
            }
        };
        let cond = self.condition(condition).inverse_if(is_swapped);
        self.define(mnemonic, result, &[first, second, cond.operand()]);
    }

    /// The choice that gives this value by changing its second source, and that source unless it is zero.
    fn as_changed(&self, value: Value) -> Option<(Mnemonic, Option<Value>)> {
        match (self.constant(value), self.absorbable(value)) {
            (Some(1), _) => Some((Csinc, None)),
            (Some(-1), _) => Some((Csinv, None)),
            (_, Op::Binary(op)) => match (op, self.args(value)) {
                (Binary::Add, [inner, one, _]) if self.constant(one) == Some(1) => Some((Csinc, Some(inner))),
                (Binary::Xor, [inner, ones, _]) if self.constant(ones) == Some(-1) => Some((Csinv, Some(inner))),
                (Binary::Sub, [zero, inner, _]) if self.constant(zero) == Some(0) => Some((Csneg, Some(inner))),
                _ => None,
            },
            _ => None,
        }
    }
}
