//! Addresses, and accesses whose outcome is plain.

use crate::Context;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::Binary::*;
use ir::Conversion::SignExtend;
use ir::{Access, Flags, Inst, Op, Type, Value};

/// A larger constant may not fit in an instruction, or beside a symbol in a relocation.
const MAX_DISPLACEMENT: u128 = 1 << 23;
const INDEX_DEPTH: u32 = 3;

pub fn offset(build: &mut Builder, base: Value, index: Value) -> Option<Value> {
    let ty = build.ty(base);
    let inner = (build[base].op == Op::Offset)
        .then(|| Some((build[base].args[0], build.signed(build[base].args[1])?)))
        .flatten();
    match (build.signed(index), inner) {
        (Some(0), _) => Some(base),
        (Some(outer), Some((root, inner))) => Some(build.offset_by(root, (inner + outer) as i64)),
        (Some(bytes), None) => {
            let Op::Address(symbol, start) = build[base].op else { return None };
            let sum = bytes + i128::from(start);
            (sum.unsigned_abs() < MAX_DISPLACEMENT).then(|| build.editor.leaf(Op::Address(symbol, sum as i64), ty))
        }
        (None, Some((root, bytes))) if build.is_lone(base) || is_only_accessed(build) => {
            let indexed = build.offset(root, index);
            Some(build.offset_by(indexed, bytes as i64))
        }
        (None, _) => {
            let bytes = displacement(build, index, false, INDEX_DEPTH)
                .filter(|bytes| bytes.unsigned_abs() < MAX_DISPLACEMENT)?;
            let rest = without_displacement(build, index);
            let indexed = build.offset(base, rest);
            Some(build.offset_by(indexed, bytes as i64))
        }
    }
}

/// The instruction being simplified is used once, as the address of an access, where a displacement is free.
fn is_only_accessed(build: &Builder) -> bool {
    let address = build.position();
    build.is_lone(address) && matches!(build[build.editor.users(address)[0]].op, Op::Load(_) | Op::Store(_))
}

/// The constant term of an index, if taking it out leaves no work to be done twice.
fn displacement(build: &Builder, index: Value, is_extended: bool, depth: u32) -> Option<i128> {
    let inst = &build[index];
    let constant = || build.signed(inst.args[1]).filter(|constant| constant.unsigned_abs() < MAX_DISPLACEMENT);
    let inner = |is_extended| displacement(build, inst.args[0], is_extended, depth.checked_sub(1)?);
    match inst.op {
        _ if !build.is_lone(index) => None,
        Op::Binary(Add) if !is_extended || inst.flags.contains(Flags::NO_SIGNED_WRAP) => constant(),
        _ if is_extended => None,
        Op::Binary(Mul) => Some(constant()? * inner(false)?),
        Op::Binary(Shl) => Some(inner(false)? << constant().filter(|amount| (0..24).contains(amount))?),
        Op::Convert(SignExtend) => inner(true),
        _ => None,
    }
}

fn without_displacement(build: &mut Builder, index: Value) -> Value {
    let Inst { op, ty, mut args, .. } = build[index].clone();
    if op == Op::Binary(Add) {
        return args[0];
    }
    args[0] = without_displacement(build, args[0]);
    build.insert(Inst::new(op, ty, &args))
}

/// A load from constant data.
pub fn load(build: &mut Builder, context: &Context, load: Value) -> Option<Value> {
    let (ty, (contents, start, rest)) = (build.ty(load), context.constant_data(build, build[load].args[0])?);
    let size = u64::from(ty.bytes());
    if ty.is_vector() || size > rest {
        return None;
    }
    let next = contents.references.partition_point(|reference| reference.offset + u64::from(reference.size) <= start);
    match contents.references.get(next).filter(|reference| reference.offset < start + size) {
        Some(reference) => {
            let is_whole = (reference.offset, reference.size.into(), reference.minus) == (start, size, None)
                && ty == context.pointer();
            is_whole.then(|| build.editor.leaf(Op::Address(reference.target, reference.addend), ty))
        }
        None => {
            let bytes = contents.bytes.iter().skip(start as usize).take(size as usize);
            Some(build.constant(ty, bytes.rev().fold(0, |high, &byte| high << 8 | u128::from(byte))))
        }
    }
}

/// A copy or a fill of one word or less is a store.
pub fn small_block(build: &mut Builder, context: &Context, inst: Value) -> Option<Value> {
    let Inst { op, args, .. } = build[inst].clone();
    let (Op::MemCopy(access) | Op::MemMove(access) | Op::MemSet(access)) = op else { return None };
    let size =
        build.unsigned(args[2]).filter(|&size| size.is_power_of_two() && size <= context.pointer().bytes().into())?;
    if !access.is_plain() || !(context.costs.allows_unaligned || size <= 1 << access.align_log2) {
        return None;
    }
    let (ty, access) = (Type::int(size as u32 * 8), Access { tag: None, ..access });
    let value = if matches!(op, Op::MemSet(_)) { build.splat(args[1], ty) } else { build.load(access, ty, args[1], 0) };
    build.editor.rewrite(inst, Inst::new(Op::Store(access), Type::Void, &[args[0], value]));
    Some(inst)
}
