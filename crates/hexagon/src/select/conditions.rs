//! Sets a predicate for a branch, a choice or a boolean. There are only four, so each consumer gets its own test.

use super::build::Builder;
use crate::opcode::Mnemonic::{self, *};
use ir::{Binary, Condition, FloatCondition, Op, Type};
use mir::Operand::{self, Imm};
use mir::{Traits, Value};

/// How deep tests are combined in predicates. Each level may hold one while the next is computed.
const DEPTH: u32 = 2;

/// A predicate, and the value that it has if the test holds.
#[derive(Clone, Copy)]
pub struct Test(pub Operand, bool);

impl Test {
    fn inverse_if(self, inverts: bool) -> Test {
        Test(self.0, self.1 != inverts)
    }
}

impl Builder<'_, '_> {
    pub fn branch(&mut self, condition: Value) {
        let Test(predicate, holds) = self.test(condition, DEPTH);
        self.op(Branch, &[predicate, Imm(holds.into())]).traits = Traits::TERMINATOR;
    }

    /// Gives `result` this value if the comparison holds, and otherwise zero.
    pub fn boolean(&mut self, result: Value, comparison: Value, if_true: i64) {
        let Test(predicate, holds) = self.evaluate(comparison);
        let [first, second] = if holds { [if_true, 0] } else { [0, if_true] }.map(Imm);
        self.define(MuxBoth, result, &[predicate, first, second]);
    }

    pub fn choose(&mut self, result: Value, condition: Value, if_true: Value, if_false: Value) {
        if let Some(mnemonic) = self.extreme(condition, if_true, if_false) {
            return self.compute(mnemonic, result, &[if_true, if_false]);
        }
        let Test(predicate, holds) = self.test(condition, DEPTH);
        let (first, second) = if holds { (if_true, if_false) } else { (if_false, if_true) };
        let (mnemonic, first, second) = match (self.constant(first), self.constant(second)) {
            _ if self.is_pair(result) => (MuxPair, self.using(first), self.using(second)),
            (Some(first), Some(second @ -128..128)) => (MuxBoth, Imm(first), Imm(second)),
            (_, Some(second)) => (MuxSecond, self.source(first), Imm(second)),
            (Some(first), _) => (MuxFirst, Imm(first), self.source(second)),
            _ => (Mux, self.source(first), self.source(second)),
        };
        self.define(mnemonic, result, &[predicate, first, second]);
    }

    /// The minimum or maximum that a choice between the compared values is.
    fn extreme(&self, condition: Value, if_true: Value, if_false: Value) -> Option<Mnemonic> {
        use Condition::*;
        let Op::Compare(kind) = self.definition(condition) else { return None };
        let [left, right, _] = self.args(condition);
        let kind = match (left, right) {
            _ if self.ty(left) != Type::I32 => return None,
            compared if compared == (if_true, if_false) => kind,
            compared if compared == (if_false, if_true) => kind.swapped(),
            _ => return None,
        };
        match kind {
            SLt | SLe => Some(Min),
            SGt | SGe => Some(Max),
            ULt | ULe => Some(MinU),
            UGt | UGe => Some(MaxU),
            Eq | Ne => None,
        }
    }

    fn test(&mut self, value: Value, depth: u32) -> Test {
        match (self.definition(value), self.absorbable(value)) {
            (Op::Binary(Binary::Xor), _) if self.constant(self.args(value)[1]) == Some(-1) => {
                self.test(self.args(value)[0], depth).inverse_if(true)
            }
            (Op::Compare(_) | Op::FloatCompare(_), _) if self.may_sink_here(value) => {
                // If the test is made elsewhere too, its operands are computed once.
                let operands = self.args(value).into_iter().take(2);
                for operand in operands.filter(|&it| !self.has_one_use(value) && !self.is_leaf(it)).collect::<Vec<_>>()
                {
                    self.exact_reg(operand);
                }
                self.evaluate(value)
            }
            (_, Op::Binary(op @ (Binary::And | Binary::Or))) if depth > 0 => {
                let ([first, second, _], is_or) = (self.args(value), op == Binary::Or);
                let [first, second] = [first, second].map(|side| self.test(side, depth - 1).inverse_if(is_or));
                self.both(first, second).inverse_if(is_or)
            }
            _ => {
                let value = self.source(value);
                Test(self.predicate(TestBit, &[value, Imm(0)]), true)
            }
        }
    }

    fn both(&mut self, Test(first, first_holds): Test, Test(second, second_holds): Test) -> Test {
        match (first_holds, second_holds) {
            (true, true) => Test(self.predicate(Both, &[first, second]), true),
            (true, false) => Test(self.predicate(FirstOnly, &[first, second]), true),
            (false, true) => Test(self.predicate(FirstOnly, &[second, first]), true),
            (false, false) => Test(self.predicate(Either, &[first, second]), false),
        }
    }

    fn evaluate(&mut self, comparison: Value) -> Test {
        let [left, right, _] = self.args(comparison);
        match self.definition(comparison) {
            Op::Compare(condition) if self.constant(left).is_some() => self.compare(condition.swapped(), right, left),
            Op::Compare(condition) => self.compare(condition, left, right),
            Op::FloatCompare(condition) => {
                let operands = [self.using(left), self.using(right)];
                self.float_compare(condition, self.is_pair(left), operands)
            }
            op => unreachable!("{op:?} is no comparison"),
        }
    }

    /// The instructions test for equal, greater and above. The other conditions are their inverses or mirror images.
    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        use Condition::*;
        if matches!(condition, Ne | SLe | ULe | SGe | UGe) {
            return self.compare(condition.inverse(), left, right).inverse_if(true);
        }
        let is_signed =
            condition.is_signed() || condition == Eq && self.is_extended(left, true) && !self.is_extended(left, false);
        let forms = match condition {
            Eq => [Equal, EqualImm, EqualPair],
            _ if is_signed => [Greater, GreaterImm, GreaterPair],
            _ => [Above, AboveImm, AbovePair],
        };
        let is_signed_bits = is_signed || condition == Eq && self.ty(left) == Type::I32;
        let constant = if is_signed_bits { self.constant(right) } else { self.unsigned(right) };
        let constant = constant.filter(|_| !self.is_pair(left));
        if let (Eq, Some(0), Some(test)) =
            (condition, constant, self.absorbable(left).eq(&Op::Binary(Binary::And)).then_some(left))
            && let Some(test) = self.has_no_bits(test)
        {
            return test;
        }
        let (is_less, lowest) = (matches!(condition, SLt | ULt), if is_signed { i32::MIN.into() } else { 0 });
        let left = self.extended(left, is_signed);
        if let Some(constant) = constant.filter(|&constant| !is_less || constant > lowest) {
            let left = self.source(left);
            return Test(self.predicate(forms[1], &[left, Imm(constant - i64::from(is_less))]), !is_less);
        }
        let right = self.extended(right, is_signed);
        let sources = if is_less { [right, left] } else { [left, right] }.map(|value| self.source(value));
        Test(self.predicate(forms[if self.is_pair(left) { 2 } else { 0 }], &sources), true)
    }

    /// Whether an `And` is zero, unless bits above its width could get in the way.
    fn has_no_bits(&mut self, and: Value) -> Option<Test> {
        let [value, mask, _] = self.args(and);
        let (mnemonic, mask) = match self.unsigned(mask) {
            Some(bit) if bit.count_ones() == 1 => (TestBit, Imm(bit.ilog2().into())),
            Some(small @ ..64) => (BitsClearImm, Imm(small)),
            _ if self.ty(and) == Type::I32 => (BitsClear, self.source(mask)),
            _ => return None,
        };
        let value = self.source(value);
        Some(Test(self.predicate(mnemonic, &[value, mask]), mnemonic != TestBit))
    }

    fn float_compare(&mut self, condition: FloatCondition, is_double: bool, [left, right]: [Operand; 2]) -> Test {
        let [equal, greater, at_least, unordered] = match is_double {
            true => [DoubleEqual, DoubleGreater, DoubleAtLeast, DoubleUnordered],
            false => [FloatEqual, FloatGreater, FloatAtLeast, FloatUnordered],
        };
        if condition.contains(FloatCondition::UNORDERED) {
            return self.float_compare(condition.complement(), is_double, [left, right]).inverse_if(true);
        }
        let mut test = |mnemonic, sources: [Operand; 2]| Test(self.predicate(mnemonic, &sources), true);
        match [FloatCondition::LESS, FloatCondition::EQUAL, FloatCondition::GREATER].map(|bit| condition.contains(bit))
        {
            [false, true, false] => test(equal, [left, right]),
            [false, or_equal, true] => test(if or_equal { at_least } else { greater }, [left, right]),
            [true, or_equal, false] => test(if or_equal { at_least } else { greater }, [right, left]),
            [true, true, true] => test(unordered, [left, right]).inverse_if(true),
            [true, false, true] => {
                let (is_equal, is_unordered) = (test(equal, [left, right]), test(unordered, [left, right]));
                self.both(is_equal.inverse_if(true), is_unordered.inverse_if(true))
            }
            [false, false, false] => test(greater, [left, left]),
        }
    }
}
