//! Integer arithmetic, with shifts, extensions and multiplications folded into the instructions that use them.

use super::build::Builder;
use super::unsupported;
use crate::immediate;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Size::{self, W, X};
use crate::opcode::{Extension, Shift};
use crate::registers::GENERAL;
use ir::{Binary, Conversion, Error, Op, Type};
use mir::Operand::{self, Imm};
use mir::Value;

/// The forms of an addition or a subtraction.
pub struct Arithmetic {
    shifted: Mnemonic,
    extended: Option<Mnemonic>,
    immediate: Mnemonic,
    negated: Mnemonic,
}

const ADD: Arithmetic = Arithmetic { shifted: Add, extended: Some(AddExtended), immediate: AddImm, negated: SubImm };
const SUB: Arithmetic = Arithmetic { shifted: Sub, extended: Some(SubExtended), immediate: SubImm, negated: AddImm };
pub const TEST_SUM: Arithmetic = Arithmetic { shifted: Adds, extended: None, immediate: AddsImm, negated: SubsImm };
pub const COMPARE: Arithmetic =
    Arithmetic { shifted: Subs, extended: Some(SubsExtended), immediate: SubsImm, negated: AddsImm };

/// How far [`Builder::is_clean`] looks through logic.
const CLEAN_DEPTH: u32 = 3;

impl Builder<'_, '_> {
    pub fn integer_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) -> Result<(), Error> {
        let swaps = op.is_commutative() && self.prefers_swapped(left, right);
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        let mut plain = |mnemonic| {
            let sources = [self.source(left), self.source(right)];
            self.define(mnemonic, result, &sources);
        };
        match op {
            Binary::SDiv => plain(Sdiv),
            Binary::UDiv => plain(Udiv),
            Binary::SMulHigh => plain(Smulh),
            Binary::UMulHigh => plain(Umulh),
            Binary::Add | Binary::Sub => self.sum(op == Binary::Sub, result, left, right),
            Binary::Mul => self.multiply(result, left, right),
            Binary::And | Binary::Or | Binary::Xor => self.logic(op, result, left, right),
            Binary::Shl | Binary::LShr | Binary::AShr => self.shift(op, result, left, right),
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    fn sum(&mut self, subtracts: bool, result: Value, left: Value, right: Value) {
        let orders = [(left, right), (right, left)];
        for &(addend, product) in &orders[..if subtracts { 1 } else { 2 }] {
            if self.absorbable(product) == Op::Binary(Binary::Mul) && self.constant(addend).is_none_or(|it| it == 0) {
                let [a, b, _] = self.args(product);
                if self.as_shifted_sum(b).is_none() || subtracts {
                    let addend = self.source(addend);
                    return self.multiply_add(subtracts, result, a, b, addend);
                }
            }
        }
        match (self.definition(left), self.constant(right)) {
            (Op::Slot(slot), Some(offset)) if !subtracts && i32::try_from(offset).is_ok() => {
                let sources = [Operand::Slot(slot, offset as i32), Imm(0)];
                self.define(Address, result, &sources).traits = mir::Traits::REMATERIALISABLE;
            }
            _ => self.arithmetic(
                if subtracts { &SUB } else { &ADD },
                self.size(result),
                Operand::def(result),
                left,
                right,
            ),
        }
    }

    pub fn arithmetic(&mut self, forms: &Arithmetic, size: Size, result: Operand, left: Value, right: Value) {
        let fits = |constant: &i64| immediate::arithmetic(*constant).is_some();
        let constant = self.constant(right);
        let immediate = constant.filter(fits).map(|constant| (forms.immediate, constant));
        let immediate =
            immediate.or(constant.map(i64::wrapping_neg).filter(fits).map(|negated| (forms.negated, negated)));
        if let Some((mnemonic, constant)) = immediate {
            let left = self.using(left);
            self.op(mnemonic, size, &[result, left, Imm(constant)]);
        } else if let (Some(mnemonic), Some((narrow, how)), None) =
            (forms.extended, self.extended_shifted(right), self.constant(left))
        {
            let operands = [result, self.using(left), self.using(narrow), Imm(how)];
            self.op(mnemonic, size, &operands);
        } else {
            let (left, [right, shift]) = (self.source(left), self.shifted_source(right));
            self.op(forms.shifted, size, &[result, left, right, shift]);
        }
    }

    /// For a factor of `1 + 2ⁿ`, that `n`.
    fn as_shifted_sum(&self, factor: Value) -> Option<i64> {
        let rest = self.unsigned(factor)?.wrapping_sub(1);
        rest.is_power_of_two().then(|| rest.ilog2().into())
    }

    fn multiply(&mut self, result: Value, left: Value, right: Value) {
        if let Some(factor) = self.unsigned(right).filter(|factor| factor.is_power_of_two()) {
            self.shift_left(result, left, factor.ilog2().into());
        } else if let Some(amount) = self.as_shifted_sum(right) {
            let left = self.using(left);
            self.define(Add, result, &[left, left, Imm(Shift::Left.by(amount))]);
        } else {
            self.multiply_add(false, result, left, right, Operand::None);
        }
    }

    fn multiply_add(&mut self, subtracts: bool, result: Value, left: Value, right: Value, addend: Operand) {
        let word = |value| self.extension(value).filter(|(_, extension)| extension.from == W);
        let long = word(left).filter(|_| !subtracts && self.size(result) == X).and_then(|(left, extension)| {
            let fits =
                |it: i64| if extension.is_signed { i32::try_from(it).is_ok() } else { u32::try_from(it).is_ok() };
            let other = word(right).filter(|other| other.1 == extension).map(|other| other.0);
            let right = other.or(self.constant(right).is_some_and(fits).then_some(right))?;
            Some((if extension.is_signed { Smaddl } else { Umaddl }, left, right))
        });
        let (mnemonic, left, right) = long.unwrap_or((if subtracts { Msub } else { Madd }, left, right));
        let sources = [self.source(left), self.source(right), addend];
        self.define(mnemonic, result, &sources);
    }

    fn logic(&mut self, op: Binary, result: Value, left: Value, right: Value) {
        let (size, is_whole) = (self.size(result), self.ty(result).bits() >= 32);
        let (plain, inverting, immediate) = match op {
            Binary::And => (And, Bic, AndImm),
            Binary::Or => (Orr, Orn, OrrImm),
            _ => (Eor, Eon, EorImm),
        };
        if let Some(mask) = self.unsigned(right).filter(|&mask| immediate::bitmask(mask, size).is_some()) {
            if let (Binary::And, Some((source, Shift::Right | Shift::Arithmetic, start))) = (op, self.shifted(left))
                && mask & (mask + 1) == 0
                && start + i64::from(mask.count_ones()) <= size.bits().into()
            {
                let sources = [self.using(source), Imm(start), Imm(start + i64::from(mask.count_ones()) - 1)];
                self.define(Ubfm, result, &sources);
            } else {
                let left = self.using(left);
                self.define(immediate, result, &[left, Imm(mask as i64)]);
            }
            return;
        }
        let inverse = |value| {
            let is_absorbable = is_whole && self.absorbable(value) != Op::Unknown;
            self.split_constant(value, Binary::Xor)
                .filter(|&(_, mask)| mask == -1 && is_absorbable)
                .map(|found| found.0)
        };
        let (mnemonic, left, right) = match (inverse(right), inverse(left)) {
            _ if op == Binary::Xor && is_whole && self.constant(right) == Some(-1) => (Orn, None, left),
            (Some(right), _) => (inverting, Some(left), right),
            (_, Some(left)) => (inverting, Some(right), left),
            _ => (plain, Some(left), right),
        };
        let (left, [right, shift]) = (left.map_or(Operand::None, |left| self.source(left)), self.shifted_source(right));
        self.define(mnemonic, result, &[left, right, shift]);
    }

    fn shift(&mut self, op: Binary, result: Value, value: Value, amount: Value) {
        let last = i64::from(self.size(result).bits()) - 1;
        let Some(amount) = self.constant(amount).map(|amount| amount & last) else {
            let mnemonic = match op {
                Binary::Shl => Lsl,
                Binary::LShr => Lsr,
                _ => Asr,
            };
            let sources = [self.source(value), self.amount(amount, last)];
            self.define(mnemonic, result, &sources);
            return;
        };
        if op == Binary::Shl {
            return self.shift_left(result, value, amount);
        }
        let is_signed = op == Binary::AShr;
        // A bit-field move takes the bits up to `top`, and turns them right.
        let (source, turn, top) = match (self.shifted(value), self.extension(value)) {
            (Some((source, Shift::Left, first)), _) => (source, (amount - first) & last, last - first),
            (_, Some((narrow, extension)))
                if extension.is_signed == is_signed && amount < extension.from.bits().into() =>
            {
                (narrow, amount, i64::from(extension.from.bits()) - 1)
            }
            _ => (value, amount, last),
        };
        let sources = [self.source(source), Imm(turn), Imm(top)];
        self.define(if is_signed { Sbfm } else { Ubfm }, result, &sources);
    }

    fn shift_left(&mut self, result: Value, value: Value, amount: i64) {
        let last = i64::from(self.size(result).bits()) - 1;
        let (source, Extension { from, is_signed }) = self.extension(value).unwrap_or((value, Extension::NONE));
        let sources = [self.source(source), Imm(-amount & last), Imm((last - amount).min(i64::from(from.bits()) - 1))];
        self.define(if is_signed { Sbfm } else { Ubfm }, result, &sources);
    }

    /// A shift reads only the low bits of its amount, so a mask or an extension that keeps those can go.
    fn amount(&mut self, mut amount: Value, last: i64) -> Operand {
        while self.absorbable(amount) != Op::Unknown {
            amount = match (self.definition(amount), self.split_constant(amount, Binary::And)) {
                (_, Some((inner, mask))) if mask & last == last => inner,
                (Op::Convert(Conversion::ZeroExtend), _) if self.ty(self.args(amount)[0]) != Type::I1 => {
                    self.args(amount)[0]
                }
                _ => break,
            };
        }
        self.source(amount)
    }

    pub fn rotate(&mut self, is_left: bool, result: Value, value: Value, amount: Value) {
        let (size, value) = (self.size(result), self.using(value));
        let last = i64::from(size.bits()) - 1;
        if let Some(amount) = self.constant(amount) {
            self.define(
                Extr,
                result,
                &[value, value, Imm(if is_left { amount.wrapping_neg() } else { amount } & last)],
            );
        } else {
            let amount = self.amount(amount, last);
            let amount = if is_left { self.derive(Sub, size, &[Operand::None, amount, Imm(0)]) } else { amount };
            self.define(Ror, result, &[value, amount]);
        }
    }

    /// Whether all of the value's register above its own bits will be zero.
    fn is_clean(&self, value: Value, depth: u32) -> bool {
        let argument = |index: usize| depth > 0 && self.is_clean(self.args(value)[index], depth - 1);
        self.class(value) == GENERAL
            && match self.definition(value) {
                Op::Const(_) | Op::Load(_) | Op::Convert(Conversion::ZeroExtend) => true,
                Op::Compare(_) | Op::FloatCompare(_) | Op::Overflows(_) => true,
                // Writing the low half of a register clears the high half.
                Op::Unary(_) | Op::Binary(_) | Op::Select | Op::FunnelLeft | Op::FunnelRight
                    if self.ty(value) == Type::I32 =>
                {
                    true
                }
                Op::Binary(Binary::And) => argument(0) || argument(1),
                Op::Binary(Binary::Or | Binary::Xor) => argument(0) && argument(1),
                _ => false,
            }
    }

    pub fn extend(&mut self, result: Value, value: Value, is_signed: bool) {
        if let Some(bits) = self.constant(value) {
            let bits = if is_signed { bits as u128 } else { self.ty(value).truncate(bits as u128) };
            self.materialise(Op::Const(ir::Bits::new(self.ty(result).truncate(bits))), result);
        } else if self.is_foldable_load(value) {
            self.load_extended(result, value, is_signed);
        } else if self.is_boolean(value) && self.absorbable(value) != Op::Unknown {
            let cond = self.condition(value).inverse().operand();
            self.define(if is_signed { Csinv } else { Csinc }, result, &[Operand::None, Operand::None, cond]);
        } else if !is_signed && self.context.optimise && self.is_clean(value, CLEAN_DEPTH) {
            self.assign(result, value);
        } else {
            let sources = [self.using(value), Imm(0), Imm(i64::from(self.ty(value).bits()) - 1)];
            self.define(if is_signed { Sbfm } else { Ubfm }, result, &sources);
        }
    }

    /// A value whose register holds `value` in 32 bits at least.
    pub fn extended(&mut self, value: Value, is_signed: bool) -> Value {
        if self.ty(value).bits() >= 32 || (!is_signed && self.is_clean(value, CLEAN_DEPTH) && !self.is_leaf(value)) {
            return value;
        }
        let result = self.temp(Type::I32);
        self.extend(result, value, is_signed);
        result
    }
}
