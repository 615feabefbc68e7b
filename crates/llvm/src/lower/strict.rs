//! Strict floating point: operations that follow the current rounding mode, and whose exceptions the program may test.
//!
//! Each is the ordinary operation between two empty statements of assembly. The first hides its operands, so it is
//! neither folded nor moved up past a change of mode. The second takes its result, so it is neither dropped nor moved
//! down past a test of the flags.

use super::builder::{Builder, Parts, one};
use super::expansions::float_constant;
use crate::decode::body::opcodes;
use crate::syntax::{shaped, suits};
use ir::{Asm, Binary, Build, Conversion, Detail, FloatCondition, Inst, Op, Type, Value};

/// Those whose result is the same in every rounding mode.
const EXACT: &str = "fcmp fcmps fpext fptosi fptoui floor ceil trunc round roundeven lround llround maxnum minnum";

/// `name` follows `experimental.constrained.`. `ordinary` lowers the intrinsic that has that name alone.
pub fn lower(
    build: &mut Builder,
    name: &str,
    notes: &[&[u8]],
    args: &[Value],
    ty: Type,
    ordinary: impl FnOnce(&mut Builder, &[Value]) -> Option<Parts>,
) -> Option<Parts> {
    let raises = !notes.contains(&&b"fpexcept.ignore"[..]);
    let is_pinned = raises || !EXACT.split(' ').any(|exact| exact == name);
    let pin = |build: &mut Builder, value| if is_pinned { opaque(build, value) } else { value };
    let args: Vec<Value> = args.iter().map(|&arg| pin(build, arg)).collect();
    let from = build.ty(*args.first()?);
    let is_pair = args.len() == 2 && build.all_are(&args, from) && from.lane().is_float();
    let results = match (name, opcodes::binary(name.as_bytes()), opcodes::conversion(name.as_bytes())) {
        ("fcmp" | "fcmps", ..) if is_pair => {
            if name == "fcmps" && raises {
                raise_if_unordered(build, &args);
            }
            one(build.emit(opcodes::float_condition(notes.first()?)?, shaped(Type::I1, from), &args))
        }
        (_, Some(op), _) if is_pair && name.starts_with('f') => one(build.binary(op, args[0], args[1])),
        ("trunc", ..) | (_, None, None) => ordinary(build, &args)?,
        (_, _, Some(conversion)) if suits(Some(conversion), from, ty) => one(match conversion {
            Conversion::FloatToUnsigned if ty.lane() == Type::I64 && from.lane() != Type::F16 => {
                to_unsigned(build, args[0], ty)
            }
            _ => build.convert(conversion, args[0], ty),
        }),
        _ => return None,
    };
    Some(results.into_iter().map(|result| pin(build, result)).collect())
}

fn opaque(build: &mut Builder, value: Value) -> Value {
    let ty = build.ty(value);
    build.add(Inst::new(Op::Asm, ty, &[value]).with_detail(Detail::Asm(Asm::on(ty, "", "=X 0", ""))))
}

/// An ordinary comparison lets a quiet NaN pass. Dividing zero by zero raises the same exception as one that does not.
fn raise_if_unordered(build: &mut Builder, pair: &[Value]) {
    let ty = build.ty(pair[0]);
    let is_unordered = build.emit(Op::FloatCompare(FloatCondition::UNORDERED), shaped(Type::I1, ty), pair);
    let [zero, unit] = [0.0, 1.0].map(|number| float_constant(build, ty, number));
    let divisor = build.select(is_unordered, zero, unit);
    let divisor = opaque(build, divisor);
    let quotient = build.binary(Binary::FDiv, zero, divisor);
    opaque(build, quotient);
}

/// One signed conversion, where a target's own expansion may try two and raise an exception in the one that it discards.
fn to_unsigned(build: &mut Builder, value: Value, to: Type) -> Value {
    let from = build.ty(value);
    let [zero, half] = [0.0, 2f64.powi(63)].map(|number| float_constant(build, from, number));
    let at_least = Op::FloatCompare(FloatCondition::GREATER | FloatCondition::EQUAL);
    let is_large = build.emit(at_least, shaped(Type::I1, from), &[value, half]);
    let excess = build.select(is_large, half, zero);
    let excess = opaque(build, excess);
    let reduced = build.binary(Binary::FSub, value, excess);
    let low = build.convert(Conversion::FloatToSigned, reduced, to);
    let top = build.convert(Conversion::ZeroExtend, is_large, to);
    let top = build.binary_with(Binary::Shl, top, 63);
    build.binary(Binary::Xor, low, top)
}
