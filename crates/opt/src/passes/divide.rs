//! Division by constants: turns division by a constant into multiplication by its reciprocal (Granlund and Montgomery).
//!
//! Follows `propagate_conditions`, since a dividend that cannot be negative needs less code.

use crate::analysis::known_bits::{KnownBits, all_ones};
use crate::build::Builder;
use crate::inspect::Inspect;
use crate::{Context, Level};
use ir::Binary::*;
use ir::Conversion::{SignExtend, Truncate, ZeroExtend};
use ir::{Condition, Editor, Flags, Inst, Op, Type, Value};

pub fn divide(editor: &mut Editor, context: &Context) {
    let is_division = |&inst: &Value| matches!(editor[inst].op, Op::Binary(op) if op.is_division());
    for inst in editor.all_insts().filter(is_division).collect::<Vec<_>>() {
        let Inst { op: Op::Binary(op), ty, flags, ref args, .. } = editor[inst] else { continue };
        let (dividend, Some(divisor)) = (args[0], editor.unsigned(args[1])) else { continue };
        let is_signed = matches!(op, SDiv | SRem);
        let magnitude = if is_signed { ty.signed(divisor).unsigned_abs() } else { divisor };
        if magnitude < 2 || ty.bits() > 64 || (context.level == Level::Size && !magnitude.is_power_of_two()) {
            continue;
        }
        let mut divider = Divider { build: Builder::before(editor, inst), ty, word: context.pointer() };
        let mut result = match is_signed {
            false => divider.unsigned(dividend, magnitude),
            true if flags.contains(Flags::EXACT) => divider.exact(dividend, magnitude),
            true => divider.signed(dividend, magnitude),
        };
        let build = &mut divider.build;
        if matches!(op, SRem | URem) {
            let product = build.immediate(Mul, result, magnitude);
            result = build.binary(Sub, dividend, product);
        } else if is_signed && ty.signed(divisor) < 0 {
            let zero = build.constant(ty, 0);
            result = build.binary(Sub, zero, result);
        }
        editor.replace_with_equal(inst, result);
    }
}

struct Divider<'a, 'f> {
    build: Builder<'a, 'f>,
    ty: Type,
    /// The widest type that one instruction multiplies.
    word: Type,
}

/// The least shift, no less than `width`, for which multiplying by `2^shift / divisor` rounded up divides every number
/// up to `largest` exactly; and that multiplier. The divisor is below `2^63`.
fn reciprocal(divisor: u128, width: u32, largest: u128) -> (u128, u32) {
    let candidates = (width..128).map(|shift| ((1u128 << shift).div_ceil(divisor), shift));
    candidates
        .into_iter()
        .find(|&(multiplier, shift)| (multiplier * divisor - (1 << shift)) * largest < 1 << shift)
        .expect("the error shrinks")
}

impl Divider<'_, '_> {
    /// The product's bits from `shift` up, where `shift` is at least the width.
    fn high(&mut self, value: Value, multiplier: u128, shift: u32, is_signed: bool) -> Value {
        let (build, width) = (&mut self.build, self.ty.bits());
        let (extend, multiply, right) =
            if is_signed { (SignExtend, SMulHigh, AShr) } else { (ZeroExtend, UMulHigh, LShr) };
        if 2 * width > self.word.bits() {
            let high = build.immediate(multiply, value, multiplier);
            // A multiplier with its top bit set was taken as negative.
            let high = if is_signed && multiplier >> (width - 1) == 1 { build.binary(Add, high, value) } else { high };
            return build.immediate(right, high, shift - width);
        }
        let wide = build.convert(extend, value, self.word);
        let product = build.immediate(Mul, wide, multiplier);
        let high = build.immediate(right, product, shift);
        build.convert(Truncate, high, self.ty)
    }

    fn unsigned(&mut self, dividend: Value, divisor: u128) -> Value {
        let width = self.ty.bits();
        if divisor > all_ones(self.ty) / 2 {
            let is_one = self.build.compare_with(Condition::UGe, dividend, divisor);
            return self.build.convert(ZeroExtend, is_one, self.ty);
        }
        let (multiplier, shift) = reciprocal(divisor, width, KnownBits::of(&self.build, dividend).possible(self.ty));
        if multiplier <= all_ones(self.ty) {
            return self.high(dividend, multiplier, shift, false);
        }
        // The multiplier has one bit too many, which stands for adding the dividend. Halving first avoids a carry.
        let high = self.high(dividend, self.ty.truncate(multiplier), width, false);
        let difference = self.build.binary(Sub, dividend, high);
        let half = self.build.immediate(LShr, difference, 1u8);
        let sum = self.build.binary(Add, half, high);
        self.build.immediate(LShr, sum, shift - width - 1)
    }

    fn signed(&mut self, dividend: Value, divisor: u128) -> Value {
        let width = self.ty.bits();
        let sign = self.build.immediate(AShr, dividend, width - 1);
        if divisor.is_power_of_two() {
            let bias = self.build.immediate(LShr, sign, width - divisor.ilog2());
            let biased = self.build.binary(Add, dividend, bias);
            return self.build.immediate(AShr, biased, divisor.ilog2());
        }
        let (multiplier, shift) = reciprocal(divisor, width, 1 << (width - 1));
        let floor = self.high(dividend, multiplier, shift, true);
        self.build.binary(Sub, floor, sign)
    }

    /// With no remainder, dividing by an odd number is multiplying by its inverse modulo a power of two.
    fn exact(&mut self, dividend: Value, divisor: u128) -> Value {
        let odd = divisor >> divisor.trailing_zeros();
        // Each of Newton's steps doubles the bits that are right, of which there are three to begin with.
        let inverse =
            (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(inverse))));
        let shifted = self.build.immediate(AShr, dividend, divisor.trailing_zeros());
        self.build.immediate(Mul, shifted, inverse)
    }
}
