//! Intrinsics that have no operation of their own, spelt out in those that exist. None needs a branch.

use super::{Builder, shaped};
use ir::{Binary, Condition, Conversion, Flags, FloatCondition, Op, Overflow, Type, Value};

impl Builder<'_> {
    pub(super) fn absolute(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        let (negated, is_negative) = (self.binary(Binary::Sub, zero, value), self.compare(Condition::SLt, value, zero));
        self.select(is_negative, negated, value)
    }

    pub(super) fn extreme(&mut self, name: &str, left: Value, right: Value) -> Option<Value> {
        let condition = match name {
            "smin" => Condition::SLt,
            "smax" => Condition::SGt,
            "umin" => Condition::ULt,
            "umax" => Condition::UGt,
            _ => return None,
        };
        let is_left = self.compare(condition, left, right);
        Some(self.select(is_left, left, right))
    }

    pub(super) fn three_way(&mut self, greater: Condition, left: Value, right: Value, ty: Type) -> Value {
        let [above, below] = [greater, greater.swapped()].map(|condition| {
            let holds = self.compare(condition, left, right);
            self.convert(Conversion::ZeroExtend, holds, ty)
        });
        self.binary(Binary::Sub, above, below)
    }

    pub(super) fn saturating(&mut self, (op, overflow): (Binary, Overflow), left: Value, right: Value) -> Value {
        let (ty, wrapped) = (self.ty(left), self.binary(op, left, right));
        let sign = ty.lane().bits() - 1;
        let (overflows, limit) = match overflow {
            Overflow::UAdd => (self.compare(Condition::ULt, wrapped, left), self.constant(ty, u128::MAX)),
            Overflow::USub => (self.compare(Condition::ULt, left, right), self.constant(ty, 0)),
            _ => {
                // It overflowed if the result moved the other way than the right operand's sign says.
                let moved =
                    self.compare(if op == Binary::Add { Condition::SLt } else { Condition::SGt }, wrapped, left);
                let is_negative = self.compare_with(Condition::SLt, right, 0);
                let wrong_sign = self.binary_with(Binary::AShr, wrapped, sign.into());
                (self.binary(Binary::Xor, moved, is_negative), self.binary_with(Binary::Xor, wrong_sign, 1 << sign))
            }
        };
        self.select(overflows, limit, wrapped)
    }

    fn float_compare(&mut self, condition: FloatCondition, left: Value, right: Value) -> Value {
        self.emit(Op::FloatCompare(condition), shaped(Type::I1, self.ty(left)), &[left, right])
    }

    pub(super) fn float_constant(&mut self, ty: Type, number: f64) -> Value {
        let (resize, bits) = (Op::Convert(Conversion::FloatResize), number.to_bits().into());
        let converted = ir::eval::evaluate(resize, ty.lane(), Flags::empty(), &[(Type::F64, bits)]);
        self.constant(ty, converted.unwrap_or(bits))
    }

    fn bits_of(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        self.convert(Conversion::Bitcast, value, shaped(Type::int(ty.lane().bits()), ty))
    }

    pub(super) fn float_extreme(&mut self, name: &str, left: Value, right: Value) -> Option<Value> {
        let (op, zeros) = match name {
            "minnum" | "minimumnum" | "fmin" => return Some(self.binary(Binary::FMin, left, right)),
            "maxnum" | "maximumnum" | "fmax" => return Some(self.binary(Binary::FMax, left, right)),
            "minimum" | "fminimum" => (Binary::FMin, Binary::Or),
            "maximum" | "fmaximum" => (Binary::FMax, Binary::And),
            _ => return None,
        };
        // These two put -0 below +0, and give a NaN if either operand is one.
        let (plain, left_bits, right_bits) = (self.binary(op, left, right), self.bits_of(left), self.bits_of(right));
        let merged = self.binary(zeros, left_bits, right_bits);
        let merged = self.convert(Conversion::Bitcast, merged, self.ty(left));
        let is_equal = self.float_compare(FloatCondition::EQUAL, left, right);
        let ordered = self.select(is_equal, merged, plain);
        let nan = self.binary(Binary::FAdd, left, right);
        let is_nan = self.float_compare(FloatCondition::UNORDERED, left, right);
        Some(self.select(is_nan, nan, ordered))
    }

    pub(super) fn saturating_conversion(&mut self, value: Value, to: Type, is_signed: bool) -> Value {
        let (from, width) = (self.ty(value), to.lane().bits() - u32::from(is_signed));
        let (top, highest) = (2f64.powi(width as i32), u128::MAX.unbounded_shr(128 - width));
        let (conversion, bottom, lowest) = match is_signed {
            true => (Conversion::FloatToSigned, -top, !highest),
            false => (Conversion::FloatToUnsigned, 0.0, 0),
        };
        let mut result = self.convert(conversion, value, to);
        for (outcomes, bound, limit) in [
            (FloatCondition::GREATER | FloatCondition::EQUAL, top, highest),
            (FloatCondition::LESS | FloatCondition::EQUAL, bottom, lowest),
            (FloatCondition::UNORDERED, 0.0, 0),
        ] {
            let (bound, limit) = (self.float_constant(from, bound), self.constant(to, limit));
            let is_beyond = self.float_compare(outcomes, value, bound);
            result = self.select(is_beyond, limit, result);
        }
        result
    }

    /// Read as an unsigned number, a float's bits pass through the classes in order: first the positive ones, then the
    /// negative. So each run of classes is one test of a range.
    pub(super) fn is_in_classes(&mut self, value: Value, classes: u128) -> Value {
        /// The bits of `classes` for zero, subnormal, normal, infinity, signalling NaN and quiet NaN.
        const POSITIVE: [u32; 6] = [6, 7, 8, 9, 0, 1];
        const NEGATIVE: [u32; 6] = [5, 4, 3, 2, 0, 1];
        let ty = self.ty(value);
        let (fraction, explicit_one) = match ty.lane() {
            Type::F16 => (10, 0),
            Type::F32 => (23, 0),
            Type::F64 => (52, 0),
            Type::F80 => (63, 1 << 63),
            _ => (112, 0),
        };
        let (sign, normal) = (1u128 << (ty.lane().bits() - 1), (1 << fraction) + explicit_one);
        let infinity = sign - normal + explicit_one;
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + (1 << (fraction - 1)), sign];
        let wanted = |order: [u32; 6]| order.map(|class| classes >> class & 1 == 1);

        let (mut bits, mut halves) = (self.bits_of(value), &[(0, wanted(POSITIVE)), (sign, wanted(NEGATIVE))][..]);
        if explicit_one != 0 {
            bits = self.as_x87_reads(bits, starts[4]);
        }
        if wanted(POSITIVE) == wanted(NEGATIVE) {
            (bits, halves) = (self.binary_with(Binary::And, bits, sign - 1), &halves[..1]);
        }
        let mut result = None;
        for (base, wanted) in halves {
            for first in (0..6).filter(|&class| wanted[class] && (class == 0 || !wanted[class - 1])) {
                let end = (first..6).find(|&class| !wanted[class]).unwrap_or(6);
                let distance = self.binary_with(Binary::Sub, bits, base + starts[first]);
                let is_within = self.compare_with(Condition::ULt, distance, starts[end] - starts[first]);
                result = Some(result.map_or(is_within, |earlier| self.binary(Binary::Or, earlier, is_within)));
            }
        }
        result.unwrap_or_else(|| self.constant(shaped(Type::I1, ty), 0))
    }

    /// The x87 format spells out a number's leading bit. Where that contradicts the exponent, the processor sees a
    /// signalling NaN if the bit is clear, and a number with the least normal exponent if it is set.
    fn as_x87_reads(&mut self, bits: Value, signalling_nan: u128) -> Value {
        let [exponent, leading] = [0x7fff << 64, 1 << 63].map(|mask| self.binary_with(Binary::And, bits, mask));
        let [has_exponent, has_leading] = [exponent, leading].map(|part| self.compare_with(Condition::Ne, part, 0));
        let (nan, normal) = (self.constant(self.ty(bits), signalling_nan), self.binary_with(Binary::Or, bits, 1 << 64));
        let (large, small) = (self.select(has_leading, bits, nan), self.select(has_leading, normal, bits));
        self.select(has_exponent, large, small)
    }

    /// A scalar is its own lane.
    pub(super) fn lane(&mut self, value: Value, index: u32) -> Value {
        let ty = self.ty(value);
        if !ty.is_vector() {
            return value;
        }
        let index = self.constant(Type::I32, index.into());
        self.emit(Op::ExtractLane, ty.lane(), &[value, index])
    }

    pub(super) fn reduction(&mut self, stem: &str, args: &[Value]) -> Option<Value> {
        let (name, (&vector, start)) = (stem.strip_prefix("vector.reduce.")?, args.split_last()?);
        let ty = self.ty(vector);
        if ty.lane().is_float() != name.starts_with('f') || !self.all_are(start, ty.lane()) {
            return None;
        }
        let mut result = start.first().copied();
        for index in 0..ty.lanes() {
            let lane = self.lane(vector, index);
            result = Some(match (result, name) {
                (None, _) => lane,
                (Some(earlier), "add") => self.binary(Binary::Add, earlier, lane),
                (Some(earlier), "mul") => self.binary(Binary::Mul, earlier, lane),
                (Some(earlier), "and") => self.binary(Binary::And, earlier, lane),
                (Some(earlier), "or") => self.binary(Binary::Or, earlier, lane),
                (Some(earlier), "xor") => self.binary(Binary::Xor, earlier, lane),
                (Some(earlier), "fadd") => self.binary(Binary::FAdd, earlier, lane),
                (Some(earlier), "fmul") => self.binary(Binary::FMul, earlier, lane),
                (Some(earlier), _) if ty.lane().is_int() => self.extreme(name, earlier, lane)?,
                (Some(earlier), _) => self.float_extreme(name, earlier, lane)?,
            });
        }
        result
    }
}
