//! Copy elision (LLVM's stack move): builds a temporary in the one that it would be copied to.
//!
//! It serves `-Og`, where a debugger may see any temporary through `this` or a reference, so that none is promoted. An
//! inlined `a + b` then fills one for its result, and copies that to its caller's.
//!
//! Needs `inline`, and then `simplify_cfg` to join the callee's blocks to the caller's.

use crate::Context;
use crate::inspect::Inspect;
use ir::{Editor, Op, Value};
use smallvec::SmallVec;

/// How many instructions may lie between a temporary's first use and its copy.
const REACH: usize = 64;

struct Transfer {
    from: Value,
    to: Value,
    /// The same instruction, unless a load and a store do it.
    read: Value,
    write: Value,
}

pub fn elide_copies(editor: &mut Editor, _: &Context) {
    let (mut free, mut copies) = (editor.temporaries(), Vec::new());
    for inst in editor.all_insts().filter(|_| !editor.slots().is_empty()) {
        let Some((copy, bytes)) = as_copy(editor, inst) else { continue };
        let (Op::Slot(from), Op::Slot(to)) = (editor[copy.from].op, editor[copy.to].op) else { continue };
        let fits = |slot| free.contains(slot) && u128::from(editor.slots()[slot].size) == bytes;
        if from != to && fits(from) && fits(to) && is_built_for(editor, &copy) {
            free.remove(from);
            free.remove(to);
            copies.push(copy);
        }
    }
    if !copies.is_empty() {
        copies.iter().for_each(|copy| editor.erase_replaced(copy.write));
        editor.move_slots(copies.iter().map(|copy| (copy.from, copy.to)));
    }
}

/// With the number of its bytes.
fn as_copy(editor: &Editor, write: Value) -> Option<(Transfer, u128)> {
    let args = &editor[write].args;
    match editor[write].op {
        Op::MemCopy(access) if access.is_plain() => {
            Some((Transfer { from: args[1], to: args[0], read: write, write }, editor.unsigned(args[2])?))
        }
        Op::Store(access) if access.is_plain() && matches!(editor[args[1]].op, Op::Load(it) if it.is_plain()) => {
            let copy = Transfer { from: editor[args[1]].args[0], to: args[0], read: args[1], write };
            Some((copy, editor.ty(args[1]).bytes().into()))
        }
        _ => None,
    }
}

/// The source is only written, just before the copy, and nothing meanwhile can see the destination.
fn is_built_for(editor: &Editor, copy: &Transfer) -> bool {
    let Some(mut awaited) = writers(editor, copy) else { return false };
    let mut is_read = copy.read == copy.write;
    let earlier = std::iter::successors(editor.previous(copy.write), |&inst| editor.previous(inst));
    for inst in earlier.take(REACH) {
        let is_writer = awaited.iter().position(|&it| it == inst).map(|at| awaited.swap_remove(at)).is_some();
        is_read |= inst == copy.read;
        let is_harmless = match editor[inst].op {
            _ if is_writer => is_read,
            Op::Load(_) | Op::Store(_) => base(editor, editor[inst].args[0]).is_some_and(|slot| slot != copy.to),
            op => op.is_pure() || matches!(op, Op::Anchor | Op::Keep(..) | Op::Read(_) | Op::Write(_)),
        };
        if !is_harmless || awaited.is_empty() {
            return is_harmless && is_read;
        }
    }
    false
}

/// The stores to the source and the `keep`s of its address, if it has no other use but the copy.
fn writers(editor: &Editor, copy: &Transfer) -> Option<SmallVec<[Value; 8]>> {
    let (mut writers, mut pending) = (SmallVec::new(), vec![copy.from]);
    while let Some(pointer) = pending.pop() {
        for user in editor.users(pointer) {
            match editor[user].op {
                _ if user == copy.read => {}
                Op::Offset if editor.unsigned(editor[user].args[1]).is_some() => pending.push(user),
                Op::Store(access) if access.is_plain() && editor[user].args[1] != pointer => writers.push(user),
                Op::Keep(..) => writers.push(user),
                _ => return None,
            }
        }
    }
    (writers.len() <= REACH).then_some(writers)
}

/// The address of the slot that this one lies in.
fn base(editor: &Editor, address: Value) -> Option<Value> {
    let outwards = |&inner: &Value| matches!(editor[inner].op, Op::Offset).then(|| editor[inner].args[0]);
    std::iter::successors(Some(address), outwards).take(4).find(|&base| matches!(editor[base].op, Op::Slot(_)))
}
