//! Scalar replacement of aggregates (SROA) and SSA construction (mem2reg): turns slots into SSA values.
//!
//! The editor promotes a slot whose fields are each loaded and stored whole, with one type. Copies, fills, unions and
//! structs that are passed as integers break that rule, so such a slot is first cut wherever any access starts or ends.
//!
//! Needs nothing, and most other passes need it.

use crate::Context;
use crate::analysis::promotion_cost;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Access, Binary, Conversion, Editor, Inst, Op, Type, Value};
use std::ops::Range;

/// Promoting a pointer to a slot can free that slot. This many levels of pointers are followed.
const ROUNDS: usize = 4;
/// A copy or a fill is not worth more loads and stores than this.
const MAX_FIELDS_COPIED: usize = 12;

struct Touch {
    inst: Value,
    bytes: Range<u64>,
    /// Absent from a copy or a fill.
    ty: Option<Type>,
}

#[derive(Clone, Copy)]
struct Field {
    offset: u64,
    ty: Type,
}

pub fn promote(editor: &mut Editor, context: &Context) {
    let mut addresses = editor.slot_addresses();
    if addresses.is_empty() || editor.calls_setjmp() {
        return;
    }
    promotion_cost::retain_affordable(editor, &mut addresses);
    for round in 0..ROUNDS {
        let promoted = editor.promote_slots(&addresses);
        addresses.retain(|&address| editor.use_count(address) > 0);
        let cut = addresses.iter().filter(|&&address| round + 1 < ROUNDS && cut(editor, address, context).is_some());
        if cut.count() + promoted == 0 {
            break;
        }
    }
}

/// Rewrites every access to a slot as accesses to whole fields, if all of them can be.
fn cut(editor: &mut Editor, address: Value, context: &Context) -> Option<()> {
    let touches = touches(editor, address)?;
    let fields = fields(&touches, context.pointer().bytes().into());
    let Op::Slot(slot) = editor[address].op else { return None };
    editor.may_promote(slot, fields.iter().map(|field| field.ty)).then_some(())?;
    let covered = |touch: &Touch| {
        let index = |offset| fields.partition_point(|field| field.offset < offset);
        &fields[index(touch.bytes.start)..index(touch.bytes.end)]
    };
    let is_whole = |touch: &Touch| touch.ty == Some(covered(touch)[0].ty);
    let can_cut = |touch: &Touch| match (touch.ty, covered(touch)) {
        (None, fields) if fields.len() > MAX_FIELDS_COPIED => false,
        (None, fields) => {
            !matches!(editor[touch.inst].op, Op::MemSet(_)) || fields.iter().all(|field| is_bytes(field.ty))
        }
        // The ABI passes a struct of two floats as a short vector. A longer one is better kept whole.
        (Some(ty), fields @ [_, _, ..]) if ty.is_vector() => {
            ty.bits() <= 64 && fields.iter().all(|field| field.ty == ty.lane())
        }
        (Some(ty), fields) => is_bytes(ty) && fields.iter().all(|field| is_bytes(field.ty)),
    };
    if !touches.iter().all(|touch| is_whole(touch) || can_cut(touch)) {
        return None;
    }
    for touch in touches.iter().filter(|touch| !is_whole(touch)) {
        let within = |field: &Field| Field { offset: field.offset - touch.bytes.start, ..*field };
        split(editor, touch.inst, covered(touch).iter().map(within));
    }
    Some(())
}

/// The type can be recast as an integer that a machine has.
fn is_bytes(ty: Type) -> bool {
    (8..=128).contains(&ty.bits()) && ty.bits().is_multiple_of(8) && ty != Type::F80
}

/// All accesses to a slot, if there are any, they are at constant offsets, and its address goes nowhere else.
fn touches(editor: &Editor, address: Value) -> Option<Vec<Touch>> {
    let Op::Slot(slot) = editor[address].op else { return None };
    let (mut touches, mut stack) = (Vec::new(), vec![(address, 0u64)]);
    while let Some((pointer, offset)) = stack.pop() {
        for inst in editor.users(pointer) {
            let args = &editor[inst].args;
            let ty = match editor[inst].op {
                Op::Offset => {
                    stack.push((inst, offset.wrapping_add(editor.signed(args[1])? as u64)));
                    continue;
                }
                Op::Load(access) if access.is_plain() => Some(editor.ty(inst)),
                Op::Store(access) if access.is_plain() && args[1] != pointer => Some(editor.ty(args[1])),
                Op::MemCopy(access) | Op::MemMove(access) | Op::MemSet(access) if access.is_plain() => None,
                _ => return None,
            };
            let size =
                ty.map_or_else(|| u64::try_from(editor.unsigned(args[2])?).ok(), |ty| Some(ty.bytes().into()))?;
            let end = offset.checked_add(size).filter(|&end| end <= editor.slots()[slot].size)?;
            if size == 0 || (ty.is_none() && size > 16 * MAX_FIELDS_COPIED as u64) {
                return None;
            }
            touches.push(Touch { inst, bytes: offset..end, ty });
        }
    }
    // A copy within the slot is listed twice, and its two sides need not be cut alike.
    touches.sort_unstable_by_key(|touch| touch.inst);
    (!touches.is_empty() && touches.windows(2).all(|pair| pair[0].inst != pair[1].inst)).then_some(touches)
}

/// The fields in order. One that is accessed whole takes the type of such an access, and the rest are integers.
fn fields(touches: &[Touch], word: u64) -> Vec<Field> {
    let mut bounds: Vec<(u64, i32)> =
        touches.iter().flat_map(|touch| [(touch.bytes.start, 1), (touch.bytes.end, -1)]).collect();
    bounds.sort_unstable();
    let mut typed: Vec<(u64, u64, Type)> =
        touches.iter().filter_map(|touch| Some((touch.bytes.start, touch.bytes.end, touch.ty?))).collect();
    typed.sort_by_key(|&(start, end, ty)| (start, end, ty.is_int()));
    let (mut fields, mut depth) = (Vec::new(), 0);
    for pair in bounds.windows(2) {
        let (mut offset, end) = (pair[0].0, pair[1].0);
        depth += pair[0].1;
        let exact = typed.get(typed.partition_point(|access| (access.0, access.1) < (offset, end)));
        if let Some(&(_, _, ty)) = exact.filter(|access| (access.0, access.1) == (offset, end)) {
            fields.push(Field { offset, ty });
            continue;
        }
        while depth > 0 && offset < end {
            let size = 1 << (end - offset).min(word).ilog2().min(offset.trailing_zeros());
            fields.push(Field { offset, ty: Type::int(size * 8) });
            offset += u64::from(size);
        }
    }
    fields
}

/// Replaces an access by one for each field, whose offsets are from its start.
fn split(editor: &mut Editor, inst: Value, fields: impl Iterator<Item = Field>) {
    let Inst { op, ty, args, .. } = editor[inst].clone();
    let mut build = Builder::before(editor, inst);
    let untagged = |access| Access { tag: None, ..access };
    let (mut loaded, mut lanes) = (None, Vec::new());
    for Field { offset, ty: field } in fields {
        let (access, value) = match op {
            Op::Load(access) => {
                let part = build.load(untagged(access), field, args[0], offset);
                if field.bits() == ty.bits() {
                    loaded = Some(part);
                } else if ty.is_vector() {
                    lanes.push(part);
                } else {
                    loaded = Some(join(&mut build, loaded, part, offset, ty));
                }
                continue;
            }
            Op::Store(access) if build.ty(args[1]).lanes() > 1 && build.ty(args[1]).lane() == field => {
                let index = build.constant(Type::I32, (offset / u64::from(field.bytes())).into());
                (access, build.insert(Inst::new(Op::ExtractLane, field, &[args[1], index])))
            }
            Op::Store(access) => (access, build.extract(args[1], offset, field)),
            Op::MemSet(access) => (access, build.splat(args[1], field)),
            Op::MemCopy(access) | Op::MemMove(access) => (access, build.load(untagged(access), field, args[1], offset)),
            _ => unreachable!("it touches a slot"),
        };
        build.store(untagged(access), args[0], offset, value);
    }
    if !lanes.is_empty() {
        loaded = Some(build.insert(Inst::new(Op::Concat, ty, &lanes)));
    }
    match loaded.map(|bits| build.convert(Conversion::Bitcast, bits, ty)) {
        Some(value) => editor.replace_with_equal(inst, value),
        None => editor.erase_replaced(inst),
    }
}

/// Puts a field at its offset in an integer as wide as `whole`, above the parts that are there.
fn join(build: &mut Builder, lower: Option<Value>, part: Value, offset: u64, whole: Type) -> Value {
    let bits = build.convert(Conversion::Bitcast, part, Type::int(build.ty(part).bits()));
    let wide = build.convert(Conversion::ZeroExtend, bits, Type::int(whole.bits()));
    let placed = build.immediate(Binary::Shl, wide, offset * 8);
    lower.map_or(placed, |lower| build.binary(Binary::Or, lower, placed))
}
