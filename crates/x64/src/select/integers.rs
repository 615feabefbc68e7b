//! Integer arithmetic and extension. Whatever defines a 32-bit result here clears the upper half of its register.

use super::build::Builder;
use super::unsupported;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width::{self, *};
use crate::opcode::{Cond, Memory};
use crate::registers::{GENERAL, RAX, RCX, RDX};
use codegen::select::{Address, Base};
use ir::{Binary, Conversion, Error, Flags, Op, Type, Unary};
use mir::Operand::{self, Imm};
use mir::{Role, Traits, Value};

impl Builder<'_, '_> {
    pub fn integer_binary(&mut self, op: Binary, result: Value, left: Value, right: Value) {
        let width = self.width(result).full();
        // A narrow product does not come in halves.
        if op.is_division()
            || (matches!(op, Binary::Mul | Binary::SMulHigh | Binary::UMulHigh) && self.width(result) == width)
        {
            if self.leave_to_partner(result) {
                return;
            }
            if let Some(other) = self.partner(result).filter(|_| !op.is_division()) {
                let (low, high) = if op == Binary::Mul { (result, other) } else { (other, result) };
                let is_signed = self.definition(high) == Op::Binary(Binary::SMulHigh);
                self.multiply_wide(is_signed, low, high, left, right);
                self.take_from(low, RAX);
                return self.take_from(high, RDX);
            }
        }
        let (left, right) = if op.is_commutative() { self.ordered(left, right, width) } else { (left, right) };
        match (op, self.constant(right)) {
            (Binary::Add, _) if self.carry(left).is_some() => self.add_carry(Add, result, right, left),
            (Binary::Add, _) if self.carry(right).is_some() => self.add_carry(Add, result, left, right),
            (Binary::Sub, _) if self.carry(right).is_some() => self.add_carry(Sub, result, left, right),
            (Binary::Add, _) => self.add(result, left, right),
            (Binary::Sub, _) if self.constant(left) == Some(0) => self.in_place(Neg, width, result, right, &[]),
            (Binary::Sub, _) => self.two_address(Sub, width, result, left, right),
            (Binary::Mul, Some(factor)) if self.immediate(right).is_some() => self.multiply(result, left, factor),
            (Binary::Mul, _) => self.two_address(Imul, width, result, left, right),
            (Binary::And, Some(mask)) => self.mask(result, left, right, mask),
            (Binary::And, _) => self.two_address(And, width, result, left, right),
            (Binary::Or, _) => self.two_address(Or, width, result, left, right),
            (Binary::Xor, Some(-1)) if self.ty(result) != Type::I1 => self.in_place(Not, width, result, left, &[]),
            (Binary::Xor, _) => self.two_address(Xor, width, result, left, right),
            (Binary::Shl, Some(count)) if self.move_field(result, left, count).is_some() => {}
            (Binary::Shl, Some(1)) => self.multiply(result, left, 2),
            (Binary::Shl, _) => self.shift(Shl, width, result, left, &[], right),
            (Binary::LShr, _) => self.shift(Shr, self.width(result), result, left, &[], right),
            (Binary::AShr, _) => self.shift(Sar, self.width(result), result, left, &[], right),
            (Binary::SMulHigh | Binary::UMulHigh, _) => self.multiply_high(op == Binary::SMulHigh, result, left, right),
            _ => self.divide(op, result, left, right),
        }
    }

    fn lea(&mut self, result: Value, address: Address) {
        let (memory, width) = (self.memory(address), self.width(result).full());
        let traits = if matches!(memory, Memory::Direct(_)) { Traits::REMATERIALISABLE } else { Traits::empty() };
        self.emit(Lea.with_memory(width, &[Operand::def(result)], memory).with_traits(traits));
    }

    fn add(&mut self, result: Value, left: Value, right: Value) {
        let is_more_than_an_add = |address: &Address| match address.base {
            Base::Value(_) => address.index.is_some() && (address.shift > 0 || address.offset != 0),
            Base::None => address.index.is_some(),
            Base::Slot(_) | Base::Symbol(_) => true,
        };
        match self.sum_as_address(left, right).filter(is_more_than_an_add) {
            Some(address) => self.lea(result, address),
            None => self.two_address(Add, self.width(result).full(), result, left, right),
        }
    }

    /// Adds or subtracts an extended boolean.
    fn add_carry(&mut self, mnemonic: Mnemonic, result: Value, value: Value, extended: Value) {
        let (width, value, bit) = (self.width(result).full(), self.reg(value), self.args(extended)[0]);
        match self.condition(bit) {
            Cond::BELOW => self.in_place(if mnemonic == Add { Adc } else { Sbb }, width, result, value, &[Imm(0)]),
            cond => {
                let (byte, wide) = (self.temp(Type::I8), self.temp_like(result));
                self.op(Set, Byte, &[Operand::def(byte), cond.operand()]);
                self.zero_extend(wide, byte);
                self.two_address(mnemonic, width, result, value, wide);
            }
        }
    }

    /// `(x >> from & mask) << to` needs only one shift.
    fn move_field(&mut self, result: Value, mut field: Value, to: i64) -> Option<()> {
        if self.absorbable(field) == Op::Convert(Conversion::ZeroExtend) {
            field = self.args(field)[0];
        }
        let [shifted, mask, _] = (self.absorbable(field) == Op::Binary(Binary::And)).then(|| self.args(field))?;
        let [value, from, _] = (self.absorbable(shifted) == Op::Binary(Binary::LShr)).then(|| self.args(shifted))?;
        let (mask, from, width) = (self.immediate(mask)?, self.constant(from)?, self.width(field));
        let fits = width >= Long && (1..32).contains(&to) && (to..width.bits().into()).contains(&from) && mask >= 0;
        let mask = fits.then(|| i32::try_from(mask << to).ok())??;
        let moved = if from == to { value } else { self.derive(Shr, width, value, &[Imm(from - to)]) };
        self.in_place(And, Long, result, moved, &[Imm(mask.into())]);
        Some(())
    }

    fn multiply(&mut self, result: Value, value: Value, factor: i64) {
        let width = self.width(result).full();
        let times = |value, factor: i64| Address {
            base: Base::Value(value),
            index: Some(value),
            shift: (factor - 1).ilog2() as u8,
            offset: 0,
        };
        let is_one_lea = |factor| matches!(factor, 2 | 3 | 5 | 9);
        let zeros = factor.trailing_zeros().min(63);
        if is_one_lea(factor) {
            self.lea(result, times(value, factor));
        } else if factor >> zeros == 1 {
            self.in_place(Shl, width, result, value, &[Imm(zeros.into())]);
        } else if is_one_lea(factor >> zeros) && self.context.optimise && !self.context.for_size {
            let odd = self.temp_like(result);
            self.lea(odd, times(value, factor >> zeros));
            self.in_place(Shl, width, result, odd, &[Imm(zeros.into())]);
        } else {
            self.op_from(ImulBy, width, &[Operand::def(result), Imm(factor)], value);
        }
    }

    fn mask(&mut self, result: Value, value: Value, constant: Value, mask: i64) {
        let def = [Operand::def(result)];
        match mask {
            0xff => _ = self.op_from(Movzx, Byte, &def, value),
            0xffff => _ = self.op_from(Movzx, Word, &def, value),
            0xffff_ffff => _ = self.op_from(Movzx, Long, &def, value),
            0..=0xffff_fffe => self.in_place(And, Long, result, value, &[Imm((mask as i32).into())]),
            _ => self.two_address(And, self.width(result).full(), result, value, constant),
        }
    }

    fn shift(&mut self, mnemonic: Mnemonic, width: Width, result: Value, value: Value, fill: &[Operand], count: Value) {
        let mask = i64::from(width.bits() - 1);
        let mut inst = mnemonic.inst(width, &[Operand::def(result), self.tied(value)]);
        inst.operands.extend_from_slice(fill);
        inst.operands.push(match self.constant(count) {
            Some(count) => Imm(count & mask),
            None => {
                let count = self.bare_count(count, width);
                self.put_in(count, RCX)
            }
        });
        self.emit(inst);
    }

    /// Looks through what changes no bit of a shift count that the machine reads.
    pub fn bare_count(&self, mut count: Value, width: Width) -> Value {
        let mask = i64::from(width.full().bits() - 1);
        while self.context.optimise && self.has_one_use(count) {
            let [inner, other, _] = self.args(count);
            match self.definition(count) {
                Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend) if self.ty(inner) != Type::I1 => {}
                Op::Convert(Conversion::Truncate) => {}
                Op::Binary(Binary::And) if self.constant(other).is_some_and(|kept| kept & mask == mask) => {}
                _ => break,
            }
            count = inner;
        }
        count
    }

    pub fn funnel(&mut self, is_left: bool, result: Value, high: Value, low: Value, count: Value) {
        let width = self.width(result);
        if high == low {
            return self.shift(if is_left { Rol } else { Ror }, width, result, high, &[], count);
        }
        let (mnemonic, value, fill) = if is_left { (Shld, high, low) } else { (Shrd, low, high) };
        let fill = self.using(fill);
        self.shift(mnemonic, width, result, value, &[fill], count);
    }

    /// Multiplies into `rdx:rax`, which then hold `high` and `low`.
    pub fn multiply_wide(
        &mut self,
        is_signed: bool,
        low: Value,
        high: Value,
        left: Value,
        right: Value,
    ) -> &mut mir::Inst {
        let width = self.width(left);
        let (left, right) = if self.is_leaf(right) { (right, left) } else { (left, right) };
        let defs = [Operand::fixed(Some(low), RAX, Role::Def), Operand::fixed(Some(high), RDX, Role::Def)];
        let left = self.put_in(left, RAX);
        self.op_from(if is_signed { ImulWide } else { MulWide }, width, &[defs[0], defs[1], left], right)
    }

    fn multiply_high(&mut self, is_signed: bool, result: Value, left: Value, right: Value) {
        let low = self.temp_like(result);
        if self.width(result) >= Long {
            self.multiply_wide(is_signed, low, result, left, right);
            return self.take_from(result, RDX);
        }
        let [left, right] = [left, right].map(|value| self.extended(value, Type::I32, is_signed));
        let (product, bits) = (self.temp(Type::I32), self.ty(result).bits());
        self.two_address(Imul, Long, product, left, right);
        self.in_place(Shr, Long, result, product, &[Imm(bits.into())]);
    }

    fn divide(&mut self, op: Binary, result: Value, left: Value, right: Value) {
        let (width, is_signed) = (self.width(result).full(), matches!(op, Binary::SDiv | Binary::SRem));
        let ty = Type::int(width.bits());
        let [left, right] = [left, right].map(|value| self.extended(value, ty, is_signed));
        let (divisor, low) = (self.using(right), self.put_in(left, RAX));
        let high = if is_signed {
            let sign = self.temp(ty);
            self.op(SignFill, width, &[Operand::fixed(Some(sign), RDX, Role::Def), low]);
            Operand::fixed(Some(sign), RDX, Role::Use)
        } else {
            let zero = self.known(ty, 0);
            self.put_in(zero, RDX)
        };
        let (partner, wants_quotient) = (self.partner(result), matches!(op, Binary::SDiv | Binary::UDiv));
        let other = partner.unwrap_or_else(|| self.temp(ty));
        let (quotient, remainder) = if wants_quotient { (result, other) } else { (other, result) };
        let defs = [Operand::fixed(Some(quotient), RAX, Role::Def), Operand::fixed(Some(remainder), RDX, Role::Def)];
        let mnemonic = if is_signed { Idiv } else { Div };
        self.op(mnemonic, width, &[defs[0], defs[1], low, high, divisor]).traits = Traits::CAN_FAULT;
        self.take_from(result, if wants_quotient { RAX } else { RDX });
        if partner.is_some() {
            self.take_from(other, if wants_quotient { RDX } else { RAX });
        }
    }

    pub fn integer_unary(&mut self, op: Unary, result: Value, value: Value, flags: Flags) -> Result<(), Error> {
        let (width, bits) = (self.width(result).full(), self.ty(result).bits());
        match op {
            Unary::SwapBytes if bits == 16 => self.in_place(Rol, Word, result, value, &[Imm(8)]),
            Unary::SwapBytes => self.in_place(Bswap, width, result, value, &[]),
            Unary::TrailingZeros if flags.contains(Flags::NONZERO) => {
                self.op_from(Tzcnt, width, &[Operand::def(result)], value);
            }
            Unary::TrailingZeros => self.find_bit(Bsf, result, value, Some(bits)),
            Unary::LeadingZeros => {
                let position = self.temp_like(result);
                self.find_bit(Bsr, position, value, (!flags.contains(Flags::NONZERO)).then_some(2 * bits - 1));
                self.in_place(Xor, Long, result, position, &[Imm(i64::from(bits) - 1)]);
            }
            _ => return Err(unsupported(op)),
        }
        Ok(())
    }

    fn find_bit(&mut self, mnemonic: Mnemonic, result: Value, value: Value, if_zero: Option<u32>) {
        let width = self.width(result).full();
        let value = self.extended(value, Type::int(width.bits()), false);
        let found = if if_zero.is_some() { self.temp_like(result) } else { result };
        self.op_from(mnemonic, width, &[Operand::def(found)], value);
        if let Some(position) = if_zero {
            let position = Operand::using(self.known(Type::I32, position.into()));
            self.in_place(Cmov, Long, result, found, &[Cond::EQUAL.operand(), position]);
        }
    }

    /// The value itself if it is at least as wide as `ty`, and otherwise its extension.
    pub fn extended(&mut self, value: Value, ty: Type, is_signed: bool) -> Value {
        let from = self.ty(value);
        if from.bits() >= ty.bits() {
            return value;
        }
        if let Op::Const(bits) = self.definition(value) {
            return self.known(ty, if is_signed { from.signed(bits.get()) as u128 } else { bits.get() });
        }
        let result = self.temp(ty);
        if is_signed {
            self.sign_extend(result, value)
        } else {
            self.zero_extend(result, value)
        }
        result
    }

    pub fn zero_extend(&mut self, result: Value, value: Value) {
        let width = self.width(value);
        if self.ty(value) == Type::I1 && !self.is_boolean(value) {
            self.in_place(And, Long, result, value, &[Imm(1)]);
        } else if self.context.optimise && self.is_clean(value, 2) && self.load_of(value, width).is_none() {
            let value = Operand::using(self.exact_reg(value));
            self.copy(Operand::def(result), value);
        } else {
            self.op_from(Movzx, width, &[Operand::def(result)], value);
        }
    }

    pub fn sign_extend(&mut self, result: Value, value: Value) {
        if self.ty(value) == Type::I1 {
            let bit = self.extended(value, self.ty(result), false);
            return self.in_place(Neg, self.width(result).full(), result, bit, &[]);
        }
        let (mnemonic, width) = (if self.width(result) == Quad { Movsxq } else { Movsx }, self.width(value));
        self.op_from(mnemonic, width, &[Operand::def(result)], value);
    }

    /// Whether the register that holds the value will be zero above the value's bits.
    fn is_clean(&self, value: Value, depth: u32) -> bool {
        use Conversion::*;
        match self.definition(value) {
            _ if self.class(value) != GENERAL => false,
            _ if self.ty(value) == Type::I1 => false,
            Op::Load(_) | Op::Convert(ZeroExtend) => true,
            Op::Binary(Binary::And) if self.constant(self.args(value)[1]).is_some_and(|mask| mask >= 0) => true,
            _ if self.ty(value) != Type::I32 => false,
            Op::Const(_) | Op::Binary(_) | Op::Select | Op::FunnelLeft | Op::FunnelRight => true,
            Op::Unary(Unary::SwapBytes | Unary::LeadingZeros) | Op::Convert(SignExtend) => true,
            Op::Phi if depth > 0 => self.phi_inputs(value).is_some_and(|mut inputs| {
                inputs.all(|input| self.ty(input) == Type::I32 && self.is_clean(input, depth - 1))
            }),
            _ => false,
        }
    }
}
