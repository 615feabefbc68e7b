//! Changes of type.

use super::bitwise::source_of_bits;
use crate::analysis::known_bits::{KnownBits, all_ones, is_non_negative};
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Binary::*;
use ir::Conversion::{self, *};
use ir::{Code, Inst, Op, Type, Value};

pub fn convert(build: &mut Builder, conversion: Conversion, value: Value, ty: Type) -> Option<Value> {
    let from = build.ty(value);
    match (build[value].op, conversion) {
        _ if from == ty => Some(value),
        (Op::Undef, Truncate | Bitcast) => Some(build.editor.leaf(Op::Undef, ty)),
        (Op::Convert(Bitcast), Bitcast) => Some(build.convert(Bitcast, build[value].args[0], ty)),
        _ if ty.is_vector() || from.is_vector() => None,
        (Op::Undef, ZeroExtend | SignExtend) => Some(build.constant(ty, 0)),
        (Op::Load(access), Bitcast) if access.is_plain() && build.is_lone(value) => {
            let load = Inst { ty, ..build[value].clone() };
            Some(build.editor.insert_before(value, load))
        }
        (Op::Convert(inner), _) => twice(build, inner, conversion, value, ty),
        (_, SignExtend) => is_non_negative(build, value).then(|| build.convert(ZeroExtend, value, ty)),
        (_, Truncate) => truncate(build, value, ty),
        _ => None,
    }
}

fn twice(build: &mut Builder, inner: Conversion, outer: Conversion, middle: Value, ty: Type) -> Option<Value> {
    let source = build[middle].args[0];
    let (from, through) = (build.ty(source), build.ty(middle));
    let fits_in = |limit: u128| KnownBits::of(build, source).possible(from) <= limit;
    match (inner, outer) {
        (Truncate | ZeroExtend | SignExtend, Truncate)
        | (ZeroExtend, ZeroExtend | SignExtend)
        | (SignExtend, SignExtend) => Some(build.resize(inner, source, ty)),
        (Truncate, ZeroExtend) if fits_in(all_ones(through)) => Some(build.resize(ZeroExtend, source, ty)),
        (Truncate, SignExtend) if fits_in(all_ones(through) >> 1) => Some(build.resize(ZeroExtend, source, ty)),
        // A machine extends from the widths that it has without a mask.
        (Truncate, ZeroExtend) if from == ty && (through.bits() < 8 || !through.bits().is_power_of_two()) => {
            Some(build.immediate(And, source, all_ones(through)))
        }
        (FloatResize, FloatResize) if from == ty && through.bits() > ty.bits() => Some(source),
        _ => None,
    }
}

fn truncate(build: &mut Builder, value: Value, ty: Type) -> Option<Value> {
    if let Some(source) = source_of_bits(build, value, all_ones(ty)) {
        return Some(build.convert(Truncate, source, ty));
    }
    if ty == Type::I1 && KnownBits::of(build, value).possible(build.ty(value)) == 1 {
        return Some(build.compare_with(ir::Condition::Ne, value, 0));
    }
    let Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor)) = build[value].op else { return None };
    let args = [build[value].args[0], build[value].args[1]];
    let pays = args.iter().any(|&arg| is_extended(build, arg, ty))
        && (ty.bits() >= 32 || args.iter().all(|&arg| is_extended(build, arg, ty) || build.unsigned(arg).is_some()));
    (pays && build.is_lone(value)).then(|| {
        let [first, second] = args.map(|arg| build.convert(Truncate, arg, ty));
        build.binary(op, first, second)
    })
}

fn is_extended(code: &Code, value: Value, from: Type) -> bool {
    matches!(code[value].op, Op::Convert(ZeroExtend | SignExtend)) && code.ty(code[value].args[0]) == from
}

/// Memory holds bits, whatever type they are stored as.
pub fn store(build: &mut Builder, store: Value) -> Option<Value> {
    let source = build.converted(build[store].args[1], Bitcast).filter(|&source| !build.ty(source).is_vector())?;
    build.editor.replace_use(store, 1, source);
    Some(store)
}

pub fn lane(build: &mut Builder, vector: Value, index: Value) -> Option<Value> {
    let (position, inst) = (build.unsigned(index)?, &build[vector]);
    let ty = inst.ty.lane();
    match inst.op {
        Op::Concat if inst.args.iter().all(|&part| build.ty(part) == ty) => inst.args.get(position as usize).copied(),
        Op::InsertLane if build.unsigned(inst.args[2])? == position => Some(inst.args[1]),
        Op::InsertLane => Some(build.insert(Inst::new(Op::ExtractLane, ty, &[inst.args[0], index]))),
        _ => None,
    }
}
