//! Operands, and the computations that instructions and constant expressions share.

use super::builder::{Builder, Mode, Parts, one};
use super::{bfloat, intrinsics, wide, words};
use crate::decode::cursor::Result;
use crate::decode::types::{Step, Ty, words as word_types};
use crate::syntax::{Atom, Computation, Operand, WRONG_TYPES, shaped};
use ir::{Args, Binary, Build, Conversion, Detail, Flags, Inst, Op, Type, Unary, Value};

const MISMATCH: &str = "the operand does not have the type that is written before it";

/// An operand whose type is a scalar or a vector.
#[inline]
pub fn value(build: &mut Builder, operand: &Operand) -> Result<Value> {
    let Ty::Value(ty) = operand.ty else { return build.at.fail(WRONG_TYPES) };
    let value = match operand.atom {
        Atom::Local(name) => {
            let user = (build.mode != Mode::Ghost).then_some(build.block);
            build.locals.values(name, &build.function.body.code, user, &build.at)?.first().copied()
        }
        Atom::Literal(bits) => return Ok(build.leaf(Op::Const(bits), ty)),
        _ => unchecked_parts(build, operand)?.first().copied(),
    };
    value.filter(|&value| build.ty(value) == ty).map_or_else(|| build.at.fail(MISMATCH), Ok)
}

pub fn parts(build: &mut Builder, operand: &Operand) -> Result<Parts> {
    if matches!(operand.ty, Ty::Value(_)) {
        return value(build, operand).map(one);
    }
    let fields = build.module.types.flatten(&operand.ty, &build.at)?;
    let parts = unchecked_parts(build, operand)?;
    let fits = parts.iter().map(|&part| build.ty(part)).eq(fields.iter().map(|field| field.1));
    if fits { Ok(parts) } else { build.at.fail(MISMATCH) }
}

/// The parts of all of these, in order.
pub fn flattened(build: &mut Builder, operands: &[Operand]) -> Result<Args> {
    let mut all = Args::new();
    for operand in operands {
        match operand.ty {
            Ty::Value(_) => all.push(value(build, operand)?),
            _ => all.extend(parts(build, operand)?),
        }
    }
    Ok(all)
}

fn unchecked_parts(build: &mut Builder, Operand { ty, atom }: &Operand) -> Result<Parts> {
    Ok(match (atom, ty) {
        (&Atom::Local(name), _) => {
            let user = (build.mode != Mode::Ghost).then_some(build.block);
            Parts::from_slice(build.locals.values(name, &build.function.body.code, user, &build.at)?)
        }
        (&Atom::Address(symbol), _) => one(build.address(symbol)),
        (Atom::Undefined, _) => build.filled(ty, Builder::undefined)?,
        (Atom::Zero, _) => build.filled(ty, |build, ty| build.constant(ty, 0))?,
        (Atom::Wide(number), &Ty::Wide(bits)) => {
            word_types(bits).zip(number).map(|(ty, &word)| build.constant(ty, word.into())).collect()
        }
        (Atom::String(bytes), _) => bytes.iter().map(|&byte| build.constant(Type::I8, byte.into())).collect(),
        (Atom::Elements(elements), &Ty::Value(ty)) => {
            let lanes = flattened(build, elements)?;
            build.require(
                ty.is_vector() && lanes.len() == ty.lanes() as usize && build.all_are(&lanes, ty.lane()),
                MISMATCH,
            )?;
            one(build.emit(Op::Concat, ty, &lanes))
        }
        (Atom::Elements(elements), _) => Parts::from_slice(&flattened(build, elements)?),
        (Atom::Splat(lane), &Ty::Value(shape)) => {
            let lane = value(build, lane)?;
            one(build.splat(lane, shape))
        }
        (Atom::Expression(expression), _) => compute(build, &expression.0, &expression.1)?,
        (&Atom::InSpace(space, ref offset), _) => {
            let (offset, base) = (value(build, offset)?, intrinsics::space_base(build, space)?);
            one(build.binary(Binary::Add, base, offset))
        }
        _ => return build.at.fail(MISMATCH),
    })
}

pub fn compute(build: &mut Builder, computation: &Computation, operands: &[Operand]) -> Result<Parts> {
    let first = &operands[0];
    let result = match *computation {
        Computation::Binary(op, _) if matches!(first.ty, Ty::Wide(_)) => {
            let left = parts(build, first)?;
            if let Atom::Literal(amount) = operands[1].atom {
                return Ok(wide::shift(build, op, &left, amount.get()));
            }
            let right = parts(build, &operands[1])?;
            return wide::binary(build, op, &left, &right);
        }
        Computation::Compare(Op::Compare(condition)) if matches!(first.ty, Ty::Wide(_)) => {
            let (left, right) = (parts(build, first)?, parts(build, &operands[1])?);
            words::compare(build, condition, &left, &right)
        }
        Computation::Bfloat(ref computation, bfloats) => with_bfloat(build, computation, operands, bfloats)?,
        Computation::Binary(op, flags) => {
            let args = [value(build, first)?, value(build, &operands[1])?];
            build.add(Inst::new(Op::Binary(op), build.ty(args[0]), &args).with_flags(flags))
        }
        Computation::Compare(op) => {
            let args = [value(build, first)?, value(build, &operands[1])?];
            build.emit(op, shaped(Type::I1, build.ty(args[0])), &args)
        }
        Computation::Negate => value(build, first).map(|value| build.unary(Unary::FNeg, value))?,
        Computation::Select => {
            let (condition, if_true, if_false) =
                (value(build, first)?, parts(build, &operands[1])?, parts(build, &operands[2])?);
            let fits = |&part: &Value| [Type::I1, shaped(Type::I1, build.ty(part))].contains(&build.ty(condition));
            build.require(if_true.iter().all(fits), WRONG_TYPES)?;
            return Ok(if_true.into_iter().zip(if_false).map(|(a, b)| build.select(condition, a, b)).collect());
        }
        Computation::Freeze => return Ok(parts(build, first)?.into_iter().map(|part| frozen(build, part)).collect()),
        Computation::Cast(conversion, Ty::Value(to)) if matches!(first.ty, Ty::Value(_)) => {
            match (conversion, value(build, first)?) {
                (Some(conversion), value) => build.convert(conversion, value, to),
                (None, value) => build.resize(value, to, Conversion::ZeroExtend),
            }
        }
        Computation::Cast(conversion, ref to) => {
            use Conversion::*;
            let from = parts(build, first)?;
            return match (conversion, to) {
                (Some(SignedToFloat | UnsignedToFloat), &Ty::Value(to)) if to.is_float() => {
                    Ok(one(wide::to_float(build, &from, to, conversion == Some(SignedToFloat))))
                }
                (Some(FloatToSigned | FloatToUnsigned), &Ty::Wide(bits)) if build.ty(from[0]).is_float() => {
                    Ok(wide::from_float(build, from[0], bits))
                }
                (Some(Truncate | ZeroExtend | SignExtend), _) => {
                    wide::resize(build, &from, to, conversion == Some(SignExtend))
                }
                _ => build.at.fail("this conversion of an integer of over 128 bits is not supported"),
            };
        }
        Computation::ElementAddress(ref ty, flags) => element_address(build, ty, operands, flags & Flags::IN_BOUNDS)?,
        Computation::ExtractValue(ref fields) => return Ok(Parts::from_slice(&parts(build, first)?[fields.clone()])),
        Computation::InsertValue(ref fields) => {
            let (mut whole, new) = (parts(build, first)?, parts(build, &operands[1])?);
            let old = &mut whole[fields.clone()];
            build.require(old.iter().map(|&it| build.ty(it)).eq(new.iter().map(|&it| build.ty(it))), WRONG_TYPES)?;
            old.copy_from_slice(&new);
            return Ok(whole);
        }
        Computation::ExtractElement => {
            flattened(build, operands).map(|args| build.emit(Op::ExtractLane, build.ty(args[0]).lane(), &args))?
        }
        Computation::InsertElement => {
            let mut args = flattened(build, operands)?;
            args[1] = build.convert(Conversion::Truncate, args[1], build.ty(args[0]).lane());
            build.emit(Op::InsertLane, build.ty(args[0]), &args)
        }
        Computation::Shuffle(ref lanes) => {
            let args = flattened(build, operands)?;
            let ty = build.ty(args[0]).lane().repeated(lanes.len() as u32);
            build.add(Inst::new(Op::Shuffle, ty, &args).with_detail(Detail::Lanes(lanes.clone())))
        }
    };
    Ok(one(result))
}

fn with_bfloat(
    build: &mut Builder,
    computation: &Computation,
    operands: &[Operand],
    [takes, gives]: [bool; 2],
) -> Result<Value> {
    let mut args = flattened(build, operands)?;
    args.iter_mut().filter(|_| takes).for_each(|arg| *arg = bfloat::widen(build, *arg));
    let ty = build.ty(args[0]);
    let result = match *computation {
        Computation::Binary(op, _) => build.emit(Op::Binary(op), ty, &args),
        Computation::Compare(op) => build.emit(op, shaped(Type::I1, ty), &args),
        Computation::Cast(Some(Conversion::FloatResize), _) if gives => args[0],
        Computation::Cast(Some(conversion), Ty::Value(to)) => {
            build.convert(conversion, args[0], if gives { shaped(Type::F64, to) } else { to })
        }
        _ => return build.at.fail(WRONG_TYPES),
    };
    Ok(if gives { bfloat::narrow(build, result) } else { result })
}

/// A value that all its uses agree on, which one that may break a promise is not.
fn frozen(build: &mut Builder, value: Value) -> Value {
    if build.inst(value).op == Op::Undef {
        return build.constant(build.ty(value), 0);
    }
    if build.mode != Mode::Ghost && build.inst(value).op.is_pure() {
        build.function.body.code[value].flags = Flags::empty();
    }
    value
}

/// Each run of constant indices becomes one offset, and each other index another.
fn element_address(build: &mut Builder, pointee: &Ty, operands: &[Operand], in_bounds: Flags) -> Result<Value> {
    let (types, mut ty) = (&build.module.types, pointee.clone());
    let (mut address, mut offset) = (value(build, &operands[0])?, 0u128);
    for (position, operand) in operands[1..].iter().enumerate() {
        let Ty::Value(index_type) = operand.ty else { return build.at.fail(WRONG_TYPES) };
        address = build.splat(address, index_type);
        let shape = build.ty(address);
        let fits = index_type.is_int() || (index_type.lane().is_int() && shaped(types.pointer, index_type) == shape);
        build.require(fits, WRONG_TYPES)?;
        let index = match operand.atom {
            Atom::Literal(bits) => Ok(index_type.signed(bits.get()) as u128),
            _ => Err(value(build, operand)?),
        };
        let step;
        (step, ty) = match position {
            0 => (Step::Stride(types.layout(&ty).size), ty),
            _ => types.step(ty, index.ok(), &build.at)?,
        };
        match (step, index) {
            (Step::Field(bytes), _) => offset = offset.wrapping_add(bytes.into()),
            (Step::Stride(size), Ok(index)) => offset = offset.wrapping_add(index.wrapping_mul(size.into())),
            (Step::Stride(0), _) => {}
            (Step::Stride(size), Err(index)) => {
                address = build.displaced(address, std::mem::take(&mut offset), in_bounds);
                let index = build.splat(index, shape);
                let index = build.resize(index, shape, Conversion::SignExtend);
                let exact = if in_bounds.is_empty() { Flags::empty() } else { Flags::NO_SIGNED_WRAP };
                let bytes = build.scaled(index, size, exact);
                address = build.add(Inst::new(Op::Offset, shape, &[address, bytes]).with_flags(in_bounds));
            }
        }
    }
    Ok(build.displaced(address, offset, in_bounds))
}
