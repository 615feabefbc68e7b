//! Reads a small struct by its fields where the code writes it so. A processor hands a stored value straight to a load
//! only if that lies within it, and otherwise stalls until the stores are done.
//!
//! It serves `-Og`, where a struct stays in memory. Stores are left whole, since a watchpoint would see each part.

use crate::Context;
use crate::build::Builder;
use crate::inspect::Inspect;
use ir::{Access, Conversion, Editor, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

/// The bytes of the structs that are read whole, and of the fields that are worth a load of their own.
const WHOLES: [u32; 2] = [8, 16];
const FIELDS: [Type; 4] = [Type::I32, Type::F32, Type::I64, Type::F64];

struct WideRead {
    inst: Value,
    start: u64,
    bytes: u32,
}

pub fn split_reads(editor: &mut Editor, context: &Context) {
    if context.costs.vector_bits == 0 {
        return;
    }
    for address in editor.slot_addresses() {
        let (reads, written) = accesses(editor, address);
        for WideRead { inst, start, bytes } in reads {
            let Some(&field) = written.get(&start).filter(|field| field.bytes() < bytes) else { continue };
            let is_field =
                |at: u32| written.get(&start.wrapping_add(at.into())).is_some_and(|it| it.bits() == field.bits());
            if (0..bytes).step_by(field.bytes() as usize).all(is_field) {
                split(editor, inst, field.repeated(bytes / field.bytes()));
            }
        }
    }
}

/// The wide reads of a slot, and the narrowest field that is stored at each offset.
fn accesses(editor: &Editor, address: Value) -> (Vec<WideRead>, FxHashMap<u64, Type>) {
    let (mut reads, mut written, mut stack) = (Vec::new(), FxHashMap::<u64, Type>::default(), vec![(address, 0u64)]);
    while let Some((pointer, offset)) = stack.pop() {
        for inst in editor.users(pointer) {
            let Inst { op, ty, ref args, .. } = editor[inst];
            match op {
                Op::Offset => stack.extend(editor.signed(args[1]).map(|by| (inst, offset.wrapping_add(by as u64)))),
                Op::Store(_) if args[0] == pointer && FIELDS.contains(&editor.ty(args[1])) => {
                    let stored = editor.ty(args[1]);
                    let narrowest = written.entry(offset).or_insert(stored);
                    *narrowest = std::cmp::min_by_key(*narrowest, stored, |ty| ty.bits());
                }
                Op::Load(access) if access.is_plain() && (ty.bits() == 64 || ty.is_vector() && ty.bits() == 128) => {
                    reads.push(WideRead { inst, start: offset, bytes: ty.bytes() })
                }
                Op::MemCopy(access) if access.is_plain() && args[1] == pointer => {
                    let is_length = |&bytes: &u32| editor.unsigned(args[2]) == Some(bytes.into());
                    reads.extend(WHOLES.into_iter().find(is_length).map(|bytes| WideRead {
                        inst,
                        start: offset,
                        bytes,
                    }));
                }
                _ => {}
            }
        }
    }
    (reads, written)
}

/// Has a load or a copy read each lane of this type by itself.
fn split(editor: &mut Editor, read: Value, lanes: Type) {
    let Inst { op: op @ (Op::Load(access) | Op::MemCopy(access)), ty, args, .. } = editor[read].clone() else { return };
    let (access, source) = (Access { tag: None, ..access }, args[usize::from(matches!(op, Op::MemCopy(_)))]);
    let mut build = Builder::before(editor, read);
    let offsets = (0..u64::from(lanes.bytes())).step_by(lanes.lane().bytes() as usize);
    let fields: Vec<Value> = offsets.map(|offset| build.load(access, lanes.lane(), source, offset)).collect();
    let whole = build.insert(Inst::new(Op::Concat, lanes, &fields));
    if let Op::MemCopy(_) = op {
        build.store(access, args[0], 0, whole);
        editor.erase_replaced(read);
    } else {
        let whole = build.convert(Conversion::Bitcast, whole, ty);
        editor.replace_with_equal(read, whole);
    }
}
