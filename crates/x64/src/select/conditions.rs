//! Sets the flags for a branch, a choice or a boolean. Flags are not allocated, so each consumer gets its own test.

use super::build::Builder;
use crate::opcode::Cond;
use crate::opcode::Mnemonic::*;
use crate::opcode::Width::{self, *};
use crate::registers::GENERAL;
use ir::{Binary, Condition, Conversion, FloatCondition, Op, Overflow, Type};
use mir::Operand::{self, Imm};
use mir::{ConditionCode, Traits, Value};

impl ConditionCode for Cond {
    const COMPARISONS: [Cond; 5] = [Cond::EQUAL, Cond::LESS, Cond::GREATER, Cond::BELOW, Cond::ABOVE];

    fn negated(self) -> Cond {
        self.inverse()
    }
}

impl Builder<'_, '_> {
    /// Sets the flags, and gives the condition that then holds if the `i1` is true.
    pub fn condition(&mut self, value: Value) -> Cond {
        let (value, is_inverted) = self.affirmed(value);
        let is_repeatable = matches!(self.definition(value), Op::Compare(_)) || self.may_sink_here(value);
        let cond = if self.is_boolean(value) && is_repeatable {
            self.evaluate(value)
        } else {
            self.left_against(Test, Byte, value, Imm(1));
            Cond::NOT_EQUAL
        };
        if is_inverted { cond.inverse() } else { cond }
    }

    fn evaluate(&mut self, value: Value) -> Cond {
        let [left, right, _] = self.args(value);
        if !self.has_one_use(value) {
            // The test may be made several times, and its operands should be computed once.
            for operand in [left, right] {
                if !self.is_leaf(operand) {
                    self.exact_reg(operand);
                }
            }
        }
        match self.definition(value) {
            Op::Compare(condition) => self.compare(condition, left, right),
            Op::FloatCompare(condition) => self.float_compare(condition, left, right),
            Op::Overflows(op) => self.overflows(op, left, right),
            op => unreachable!("{op:?} is no test"),
        }
    }

    pub fn boolean(&mut self, result: Value) {
        let [left, right, _] = self.args(result);
        let cond = match self.definition(result) {
            Op::Compare(condition) => self.compare(condition, left, right),
            Op::FloatCompare(condition) => self.float_compare(condition, left, right),
            _ => self.evaluate(result),
        };
        let (combine, conds) = match cond {
            Cond::ORDERED_EQUAL => (And, [Cond::EQUAL, Cond::PARITY.inverse()]),
            Cond::UNORDERED_OR_UNEQUAL => (Or, [Cond::NOT_EQUAL, Cond::PARITY]),
            _ => {
                self.op(Set, Byte, &[Operand::def(result), cond.operand()]);
                return;
            }
        };
        let [first, second] = conds.map(|cond| {
            let part = self.temp(Type::I8);
            self.op(Set, Byte, &[Operand::def(part), cond.operand()]);
            part
        });
        self.two_address(combine, Byte, result, first, second);
    }

    /// A comparison or a test, with its left operand from memory if it can be.
    fn left_against(&mut self, mnemonic: crate::opcode::Mnemonic, width: Width, left: Value, right: Operand) {
        match self.load_of(left, width) {
            Some(load) => self.op_loading(mnemonic, width, &[right], load),
            None => {
                let left = self.using(left);
                self.op(mnemonic, width, &[left, right])
            }
        };
    }

    fn compare(&mut self, condition: Condition, left: Value, right: Value) -> Cond {
        let [left, right] = [left, right].map(|value| self.extended(value, Type::I8, condition.is_signed()));
        let width = self.width(left);
        let wants_swap = self.immediate(right).is_none()
            && (self.immediate(left).is_some() || (self.load_of(right, width).is_some()));
        let (condition, left, right) =
            if wants_swap { (condition.swapped(), right, left) } else { (condition, left, right) };
        let is_equality = matches!(condition, Condition::Eq | Condition::Ne);
        let against_zero = match (condition, self.immediate(right)) {
            (Condition::SLt, Some(0)) | (Condition::SLe, Some(-1)) => Some(Cond::SIGN),
            (Condition::SGe, Some(0)) | (Condition::SGt, Some(-1)) => Some(Cond::SIGN.inverse()),
            (Condition::SLt, Some(1)) => Some(Cond::for_integers(Condition::SLe)),
            (Condition::SGe, Some(1)) => Some(Cond::GREATER),
            (_, Some(0)) => Some(Cond::for_integers(condition)),
            _ => None,
        };
        if against_zero.is_some() && is_equality && self.absorbable(left) == Op::Binary(Binary::And) {
            let is_set = self.test_bits(left);
            return if condition == Condition::Ne { is_set } else { is_set.inverse() };
        }
        if let Some(cond) = self.compare_narrow(condition, left, right) {
            return cond;
        }
        if let (Some(cond), None) = (against_zero, self.load_of(left, width)) {
            let left = self.using(left);
            self.op(Test, width, &[left, left]);
            return cond;
        }
        let right = self.immediate_or_reg(right);
        self.left_against(Cmp, width, left, right);
        Cond::for_integers(condition)
    }

    /// Compares an extended load with a constant in memory, at the load's own width.
    fn compare_narrow(&mut self, condition: Condition, left: Value, right: Value) -> Option<Cond> {
        let Op::Convert(conversion @ (Conversion::ZeroExtend | Conversion::SignExtend)) = self.absorbable(left) else {
            return None;
        };
        let (narrow, constant) = (self.args(left)[0], self.immediate(right)?);
        let (ty, width) = (self.ty(narrow), self.width(narrow));
        let load = self.load_of(narrow, width).filter(|_| ty != Type::I1)?;
        let as_signed = ty.signed(constant as u128) as i64;
        let condition = match conversion {
            Conversion::SignExtend if as_signed == constant => condition,
            Conversion::ZeroExtend if ty.truncate(constant as u128) as i64 == constant => match condition {
                Condition::SLt => Condition::ULt,
                Condition::SLe => Condition::ULe,
                Condition::SGt => Condition::UGt,
                Condition::SGe => Condition::UGe,
                unsigned => unsigned,
            },
            _ => return None,
        };
        self.op_loading(Cmp, width, &[Imm(as_signed)], load);
        Some(Cond::for_integers(condition))
    }

    /// Gives the condition that holds if an `And` is not zero.
    fn test_bits(&mut self, and: Value) -> Cond {
        let ([left, right, _], width) = (self.args(and), self.width(and));
        let (mut value, mask) = self.ordered(left, right, width);
        for (bits, single) in [(value, mask), (mask, value)] {
            let position = match self.absorbable(single) {
                Op::Binary(Binary::Shl) if self.constant(self.args(single)[0]) == Some(1) => {
                    Some((bits, self.args(single)[1]))
                }
                Op::Binary(Binary::LShr) if self.constant(bits) == Some(1) => {
                    Some((self.args(single)[0], self.args(single)[1]))
                }
                _ => None,
            };
            if let Some((bits, position)) = position.filter(|&(_, position)| self.constant(position).is_none()) {
                let position = self.bare_count(position, width);
                let operands = [self.using(bits), self.using(position)];
                self.op(Bt, width.full(), &operands);
                return Cond::BELOW;
            }
        }
        match self.constant(mask).map(|mask| self.ty(and).truncate(mask as u128) as u64) {
            Some(mask @ ..=0xffff_ffff) => {
                let is_within = |narrow: Value| u128::from(mask) >> self.ty(narrow).bits() == 0;
                if let Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend) = self.absorbable(value)
                    && is_within(self.args(value)[0])
                {
                    value = self.args(value)[0];
                }
                self.test_mask(value, mask as u32);
            }
            Some(mask) if mask.is_power_of_two() => {
                let value = self.using(value);
                self.op(Bt, Quad, &[value, Imm(mask.ilog2().into())]);
                return Cond::BELOW;
            }
            _ if self.immediate(mask).is_some() => {
                let mask = self.immediate_or_reg(mask);
                self.left_against(Test, width, value, mask);
            }
            _ => {
                let value = self.using(value);
                self.left_against(Test, width, mask, value);
            }
        }
        Cond::NOT_EQUAL
    }

    fn test_mask(&mut self, value: Value, mask: u32) {
        let byte = mask.trailing_zeros() % 32 / 8;
        let is_one_byte = mask >> (8 * byte) <= 0xff;
        if let Some(load) = self.load_of(value, Byte).filter(|_| is_one_byte) {
            let address = self.address(self.args(load)[0], Type::I8).plus(byte.into());
            let (memory, loc) = (self.memory(address), self.loc_of(load));
            let inst = self.emit(Test.with_memory(Byte, &[Imm((mask >> (8 * byte)).into())], memory));
            (inst.traits, inst.loc) = (super::build::reading(memory), loc.or(inst.loc));
        } else {
            self.left_against(Test, if mask <= 0xff { Byte } else { Long }, value, Imm((mask as i32).into()));
        }
    }

    fn overflows(&mut self, op: Overflow, left: Value, right: Value) -> Cond {
        let (width, [low, high]) = (self.width(left), [(); 2].map(|()| self.temp_like(left)));
        let inst = match op {
            Overflow::SSub | Overflow::USub => {
                let right = self.immediate_or_reg(right);
                self.left_against(Cmp, width, left, right);
                return if op == Overflow::SSub { Cond::OVERFLOW } else { Cond::BELOW };
            }
            Overflow::SAdd | Overflow::UAdd => {
                let operands = [Operand::def(low), self.tied(left), self.immediate_or_reg(right)];
                self.op(Add, width, &operands)
            }
            Overflow::SMul if width > Byte => {
                let operands = [Operand::def(low), self.tied(left), self.using(right)];
                self.op(Imul, width, &operands)
            }
            Overflow::SMul | Overflow::UMul => self.multiply_wide(op == Overflow::SMul, low, high, left, right),
        };
        // Only the flags are wanted, so the result looks dead.
        inst.traits |= Traits::EFFECT;
        if op == Overflow::UAdd { Cond::BELOW } else { Cond::OVERFLOW }
    }

    /// An unordered comparison sets the zero, parity and carry flags all at once.
    pub fn float_compare(&mut self, condition: FloatCondition, left: Value, right: Value) -> Cond {
        if condition.contains(FloatCondition::UNORDERED) {
            return self.float_compare(condition.complement(), left, right).inverse();
        }
        let [equal, greater, less] =
            [FloatCondition::EQUAL, FloatCondition::GREATER, FloatCondition::LESS].map(|bit| condition.contains(bit));
        let cond = match (less, equal, greater) {
            (true, _, false) => return self.float_compare(condition.swapped(), right, left),
            (false, false, true) => Cond::ABOVE,
            (false, true, true) => Cond::BELOW.inverse(),
            (false, true, false) => Cond::ORDERED_EQUAL,
            (true, false, true) => Cond::NOT_EQUAL,
            (true, true, true) => Cond::PARITY.inverse(),
            // The comparison clears this flag.
            (false, false, false) => Cond::OVERFLOW,
        };
        if self.ty(left) == Type::F80 {
            self.x87_compare(left, right);
        } else {
            let (width, left) = (self.width(left), self.using(left));
            self.op_from(FCmp, width, &[left], right);
        }
        cond
    }

    pub fn choose(&mut self, result: Value, condition: Value, if_true: Value, if_false: Value) {
        if let Op::FloatCompare(order @ (FloatCondition::LESS | FloatCondition::GREATER)) = self.definition(condition)
            && matches!(self.ty(result), Type::F32 | Type::F64)
        {
            let [left, right, _] = self.args(condition);
            let is_straight = (left, right) == (if_true, if_false);
            if is_straight || (right, left) == (if_true, if_false) {
                let mnemonic = if is_straight == (order == FloatCondition::LESS) { FMin } else { FMax };
                return self.two_address(mnemonic, self.width(result), result, if_true, if_false);
            }
        }
        if self.choose_by_mask(result, condition, if_true, if_false).is_some() {
            return;
        }
        // The arms come first, so that a zero among them can be made the short way.
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.reg(arm));
        let cond = self.condition(condition);
        self.choose_by(result, cond, if_true, if_false);
    }

    /// Chooses between floating-point numbers with no branch, if the condition compares two of their type.
    fn choose_by_mask(&mut self, result: Value, condition: Value, if_true: Value, if_false: Value) -> Option<()> {
        const PREDICATES: [FloatCondition; 4] = [
            FloatCondition::EQUAL,
            FloatCondition::LESS,
            FloatCondition::LESS.union(FloatCondition::EQUAL),
            FloatCondition::UNORDERED,
        ];
        let Op::FloatCompare(test) = self.absorbable(condition) else { return None };
        let ([left, right, _], ty, width) = (self.args(condition), self.ty(result), self.width(result));
        if self.ty(left) != ty || !matches!(ty, Type::F32 | Type::F64) || self.class(result) == GENERAL {
            return None;
        }
        // The next four predicates are the inverses of these.
        let number =
            |test| PREDICATES.into_iter().chain(PREDICATES.map(FloatCondition::complement)).position(|it| it == test);
        let (number, left, right) =
            number(test).map(|it| (it, left, right)).or_else(|| Some((number(test.swapped())?, right, left)))?;
        let (mask, left) = (self.temp(ty), self.tied(left));
        self.op_from(FMask, width, &[Operand::def(mask), left, Imm(number as i64)], right);
        let [if_true, if_false] = [if_true, if_false].map(|arm| self.using(arm));
        let (kept, other) = (self.derive(VAnd, Quad, mask, &[if_true]), self.derive(VAndNot, Quad, mask, &[if_false]));
        self.in_place(VOr, Quad, result, kept, &[Operand::using(other)]);
        Some(())
    }

    /// The condition, if the value is an extended boolean that the carry flag could stand for.
    pub fn carry(&self, value: Value) -> Option<Value> {
        let bit = (self.absorbable(value) == Op::Convert(Conversion::ZeroExtend)).then(|| self.args(value)[0])?;
        matches!(self.absorbable(bit), Op::Compare(Condition::ULt) | Op::Overflows(Overflow::UAdd | Overflow::USub))
            .then_some(bit)
    }

    pub fn choose_by(&mut self, result: Value, cond: Cond, if_true: Value, mut if_false: Value) {
        let Some(conds) = cond.alternatives() else { return self.choose_by(result, cond.inverse(), if_false, if_true) };
        let (mnemonic, width) = (if self.class(result) == GENERAL { Cmov } else { FMoveIf }, self.width(result).full());
        let source = self.using(if_true);
        for (index, cond) in conds.iter().enumerate() {
            let chosen = if index + 1 == conds.len() { result } else { self.temp_like(result) };
            self.in_place(mnemonic, width, chosen, if_false, &[cond.operand(), source]);
            if_false = chosen;
        }
    }
}
