//! What each pure scalar operation means, on constant bits. Folding and the interpreter share it.

use crate::{Binary, Condition, Conversion, Flags, FloatCondition, Op, Overflow, Scalar, Type, Unary};
use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};
use std::cmp::Ordering;

/// Evaluates `$body` with `$float` naming the soft-float type for `$ty`.
macro_rules! with_float {
    ($ty:expr, $float:ident => $body:expr) => {
        with_float!($ty, $float => $body; F16 Half, F32 Single, F64 Double, F80 X87DoubleExtended, F128 Quad)
    };
    ($ty:expr, $float:ident => $body:expr; $($scalar:ident $soft:ty),*) => {
        match $ty {
            $(Type::Scalar(Scalar::$scalar) => {
                type $float = $soft;
                $body
            })*
            _ => None,
        }
    };
}

/// The result of `op`, of type `ty`, on these typed arguments. It is `None` if the result is undefined, if the
/// operation would fault, or if the operation is not a pure scalar one.
pub fn evaluate(op: Op, ty: Type, flags: Flags, args: &[(Type, u128)]) -> Option<u128> {
    if !matches!(ty, Type::Scalar(_)) || args.iter().any(|arg| !matches!(arg.0, Type::Scalar(_))) {
        return None;
    }
    let bits = match (op, args) {
        (Op::Const(bits), []) => bits.get(),
        (Op::Copy | Op::Expect, &[(_, value), ..]) => value,
        (Op::Unary(op), &[(_, value)]) if ty.is_int() => integer_unary(op, ty, flags, value)?,
        (Op::Unary(op), &[(_, value)]) => with_float!(ty, F => float_unary::<F>(op, value))?,
        (Op::Binary(op), &[(_, a), (_, b)]) if ty.is_int() => integer_binary(op, ty, flags, a, b)?,
        (Op::Binary(op), &[(_, a), (_, b)]) => with_float!(ty, F => float_binary::<F>(op, a, b))?,
        (Op::MulAdd, &[(_, a), (_, b), (_, c)]) => {
            with_float!(ty, F => Some(F::from_bits(a).mul_add(F::from_bits(b), F::from_bits(c)).value.to_bits()))?
        }
        (Op::Offset, &[(_, base), (_, offset)]) => base.wrapping_add(offset),
        (Op::Compare(condition), &[(of, a), (_, b)]) => compare(condition, of, a, b).into(),
        (Op::FloatCompare(condition), &[(of, a), (_, b)]) => {
            let outcome = with_float!(of, F => Some(F::from_bits(a).partial_cmp(&F::from_bits(b))))?;
            u128::from(condition.contains(match outcome {
                Some(Ordering::Less) => FloatCondition::LESS,
                Some(Ordering::Equal) => FloatCondition::EQUAL,
                Some(Ordering::Greater) => FloatCondition::GREATER,
                None => FloatCondition::UNORDERED,
            }))
        }
        (Op::Overflows(op), &[(of, a), (_, b)]) => overflows(op, of, a, b).into(),
        (Op::Convert(conversion), &[(from, value)]) => convert(conversion, from, ty, value)?,
        (Op::Select, &[(_, 0), _, (_, value)] | &[_, (_, value), _]) => value,
        (Op::FunnelLeft | Op::FunnelRight, &[(_, high), (_, low), (_, amount)]) => {
            let width = u128::from(ty.bits());
            match (op, amount % width) {
                (Op::FunnelLeft, 0) => high,
                (Op::FunnelLeft, amount) => high << amount | low >> (width - amount),
                (_, 0) => low,
                (_, amount) => high << (width - amount) | low >> amount,
            }
        }
        (Op::Concat, parts) => {
            parts.iter().rev().fold(0, |high, &(of, low)| u128::unbounded_shl(high, of.bits()) | low)
        }
        _ => return None,
    };
    Some(ty.truncate(bits))
}

/// As [`evaluate`], but `None` too where the machine has a choice, such as the sign of a NaN or of `fmin`'s zero.
/// The instruction must then stay as it is.
pub fn fold(op: Op, ty: Type, flags: Flags, args: &[(Type, u128)]) -> Option<u128> {
    let bits = evaluate(op, ty, flags, args)?;
    let is_nan = || with_float!(ty, F => Some(F::from_bits(bits).is_nan())) == Some(true);
    let is_open = match op {
        Op::Unary(Unary::FNeg | Unary::FAbs) | Op::Binary(Binary::CopySign) => false,
        Op::Binary(Binary::FMin | Binary::FMax) => is_nan() || args.iter().all(|arg| ty.truncate(arg.1 << 1) == 0),
        Op::Unary(_) | Op::Binary(_) | Op::MulAdd | Op::Convert(Conversion::FloatResize) => is_nan(),
        _ => false,
    };
    (!is_open).then_some(bits)
}

/// Compares two integers of type `ty`.
pub fn compare(condition: Condition, ty: Type, a: u128, b: u128) -> bool {
    let order = if condition.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
    match condition {
        Condition::Eq => order.is_eq(),
        Condition::Ne => order.is_ne(),
        Condition::SLt | Condition::ULt => order.is_lt(),
        Condition::SLe | Condition::ULe => order.is_le(),
        Condition::SGt | Condition::UGt => order.is_gt(),
        Condition::SGe | Condition::UGe => order.is_ge(),
    }
}

fn overflows(op: Overflow, ty: Type, a: u128, b: u128) -> bool {
    let signed = |exact: Option<i128>| exact.is_none_or(|exact| ty.signed(exact as u128) != exact);
    let unsigned = |exact: Option<u128>| exact.is_none_or(|exact| ty.truncate(exact) != exact);
    match op {
        Overflow::SAdd => signed(ty.signed(a).checked_add(ty.signed(b))),
        Overflow::SSub => signed(ty.signed(a).checked_sub(ty.signed(b))),
        Overflow::SMul => signed(ty.signed(a).checked_mul(ty.signed(b))),
        Overflow::UAdd => unsigned(a.checked_add(b)),
        Overflow::USub => unsigned(a.checked_sub(b)),
        Overflow::UMul => unsigned(a.checked_mul(b)),
    }
}

fn integer_unary(op: Unary, ty: Type, flags: Flags, value: u128) -> Option<u128> {
    let spare = 128 - ty.bits();
    Some(match op {
        Unary::LeadingZeros | Unary::TrailingZeros if value == 0 && flags.contains(Flags::NONZERO) => return None,
        Unary::LeadingZeros => (value.leading_zeros() - spare).into(),
        Unary::TrailingZeros => value.trailing_zeros().min(ty.bits()).into(),
        Unary::CountOnes => value.count_ones().into(),
        Unary::SwapBytes => value.swap_bytes() >> spare,
        Unary::ReverseBits => value.reverse_bits() >> spare,
        _ => return None,
    })
}

fn integer_binary(op: Binary, ty: Type, flags: Flags, a: u128, b: u128) -> Option<u128> {
    use Binary::*;
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let broken = |flag: Flags, test: &dyn Fn() -> bool| flags.contains(flag) && test();
    let wraps = |signed: Overflow, unsigned: Overflow| {
        broken(Flags::NO_SIGNED_WRAP, &|| overflows(signed, ty, a, b))
            || broken(Flags::NO_UNSIGNED_WRAP, &|| overflows(unsigned, ty, a, b))
    };
    let is_undefined = match op {
        Add => wraps(Overflow::SAdd, Overflow::UAdd),
        Sub => wraps(Overflow::SSub, Overflow::USub),
        Mul => wraps(Overflow::SMul, Overflow::UMul),
        SDiv | UDiv | SRem | URem if b == 0 => true,
        SDiv | SRem if signed_b == -1 => a == 1 << (ty.bits() - 1),
        SDiv => broken(Flags::EXACT, &|| signed_a % signed_b != 0),
        UDiv => broken(Flags::EXACT, &|| !a.is_multiple_of(b)),
        Shl | LShr | AShr if b >= ty.bits().into() => true,
        Shl => {
            broken(Flags::NO_SIGNED_WRAP, &|| ty.signed(a << b) >> b != signed_a)
                || broken(Flags::NO_UNSIGNED_WRAP, &|| ty.truncate(a << b) >> b != a)
        }
        LShr | AShr => broken(Flags::EXACT, &|| a >> b << b != a),
        _ => false,
    };
    if is_undefined {
        return None;
    }
    let unsigned_high = || {
        let (low, high) = a.carrying_mul(b, 0);
        high << (128 - ty.bits()) | low.unbounded_shr(ty.bits())
    };
    Some(match op {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        UMulHigh => unsigned_high(),
        SMulHigh => {
            unsigned_high().wrapping_sub(b * u128::from(signed_a < 0)).wrapping_sub(a * u128::from(signed_b < 0))
        }
        SDiv => (signed_a / signed_b) as u128,
        SRem => (signed_a % signed_b) as u128,
        UDiv => a / b,
        URem => a % b,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a << b,
        LShr => a >> b,
        AShr => (signed_a >> b) as u128,
        _ => return None,
    })
}

fn float_unary<F: Float>(op: Unary, bits: u128) -> Option<u128> {
    let sign = 1 << (F::BITS - 1);
    let rounded = |mode| F::from_bits(bits).round_to_integral(mode).value.to_bits();
    Some(match op {
        Unary::FNeg => bits ^ sign,
        Unary::FAbs => bits & !sign,
        Unary::Sqrt if F::BITS == 32 => f32::from_bits(bits as u32).sqrt().to_bits().into(),
        Unary::Sqrt if F::BITS == 64 => f64::from_bits(bits as u64).sqrt().to_bits().into(),
        Unary::Floor => rounded(Round::TowardNegative),
        Unary::Ceil => rounded(Round::TowardPositive),
        Unary::FTrunc => rounded(Round::TowardZero),
        Unary::Rint => rounded(Round::NearestTiesToEven),
        Unary::Round => rounded(Round::NearestTiesToAway),
        _ => return None,
    })
}

fn float_binary<F: Float>(op: Binary, first: u128, second: u128) -> Option<u128> {
    let (a, b, sign) = (F::from_bits(first), F::from_bits(second), 1 << (F::BITS - 1));
    let result = match op {
        Binary::FAdd => (a + b).value,
        Binary::FSub => (a - b).value,
        Binary::FMul => (a * b).value,
        Binary::FDiv => (a / b).value,
        Binary::FRem => a.c_fmod(b).value,
        Binary::FMin => a.min(b),
        Binary::FMax => a.max(b),
        Binary::CopySign => return Some(first & !sign | second & sign),
        _ => return None,
    };
    Some(result.to_bits())
}

fn convert(conversion: Conversion, from: Type, to: Type, bits: u128) -> Option<u128> {
    use Conversion::*;
    let width = to.bits() as usize;
    let in_range = |status: Status, value: u128| (!status.contains(Status::INVALID_OP)).then_some(value);
    match conversion {
        Truncate | ZeroExtend | Bitcast => Some(bits),
        SignExtend => Some(from.signed(bits) as u128),
        FloatResize => {
            // The widest format holds every other exactly, so this rounds once.
            let wide: Quad = with_float!(from, F => Some(F::from_bits(bits).convert(&mut false).value))?;
            with_float!(to, F => Some(FloatConvert::<F>::convert(wide, &mut false).value.to_bits()))
        }
        FloatToSigned => with_float!(from, F => {
            let result = F::from_bits(bits).to_i128(width);
            in_range(result.status, result.value as u128)
        }),
        FloatToUnsigned => with_float!(from, F => {
            let result = F::from_bits(bits).to_u128(width);
            in_range(result.status, result.value)
        }),
        SignedToFloat => with_float!(to, F => Some(F::from_i128(from.signed(bits)).value.to_bits())),
        UnsignedToFloat => with_float!(to, F => Some(F::from_u128(bits).value.to_bits())),
    }
}
