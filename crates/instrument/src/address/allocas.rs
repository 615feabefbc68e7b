//! Gives redzones to what `alloca` and arrays of variable length take from the stack.

use crate::cursor::{Cursor, WORD, exits};
use crate::symbols::Symbols;
use ir::{Binary, Build, Conversion, Editor, Inst, Op, SlotData, Type, Value};

/// The size of each redzone, and what the memory between them is rounded up to.
const REDZONE: u32 = 32;

pub fn guard(editor: &mut Editor, symbols: &mut Symbols) {
    let find = |is_wanted: fn(Op) -> bool| -> Vec<Value> {
        editor.all_insts().filter(|&inst| is_wanted(editor[inst].op)).collect()
    };
    let (allocas, restores) = (find(|op| matches!(op, Op::Alloca(_))), find(|op| op == Op::StackRestore));
    if allocas.is_empty() {
        return;
    }
    // Holds the address of the latest allocation, below which nothing is poisoned.
    let latest = editor.add_slot(SlotData::new(8, 8));
    let latest = editor.leaf(Op::Slot(latest), WORD);
    let first_free = Cursor::at_entry(editor, |cursor| {
        let first_free = next_free(cursor);
        cursor.store(latest, first_free);
        first_free
    });
    for alloca in allocas {
        widen(&mut Cursor::before(editor, alloca), symbols, alloca, latest);
    }
    let mut unpoison = |cursor: &mut Cursor, end: Value| {
        let start = cursor.load(WORD, latest);
        cursor.call(symbols.routine("__asan_allocas_unpoison"), &[start, end]);
    };
    for restore in restores {
        // A copy goes first, since only then is it known how far the stack shrinks.
        let cursor = &mut Cursor::before(editor, restore);
        cursor.add(cursor.inst(restore).clone());
        let end = next_free(cursor);
        unpoison(cursor, end);
    }
    for exit in exits(editor) {
        unpoison(&mut Cursor::before(editor, exit), first_free);
    }
}

/// The address below which the next allocation will lie. The stack pointer may be lower, by the arguments of calls.
fn next_free(cursor: &mut Cursor) -> Value {
    let nothing = cursor.word(0);
    cursor.emit(Op::Alloca(1), WORD, &[nothing])
}

fn widen(cursor: &mut Cursor, symbols: &mut Symbols, alloca: Value, latest: Value) {
    let Inst { op: Op::Alloca(align), ref args, .. } = *cursor.inst(alloca) else { return };
    let (align, size) = (align.max(REDZONE), args[0]);
    let size = cursor.resize(size, WORD, Conversion::ZeroExtend);
    let padded = cursor.binary_with(Binary::Add, size, u128::from(align) + u128::from(2 * REDZONE - 1));
    let padded = cursor.binary_with(Binary::And, padded, !u128::from(REDZONE - 1));
    let whole = cursor.emit(Op::Alloca(align), WORD, &[padded]);
    let start = cursor.offset(whole, align.into());
    // The debugger finds the array through this, as it does any other.
    let kept = cursor.editor.add_slot(SlotData { is_pinned: true, ..SlotData::new(8, 8) });
    cursor.emit(Op::Keep(kept, 0), Type::Void, &[start]);
    cursor.store(latest, whole);
    cursor.call(symbols.routine("__asan_alloca_poison"), &[start, size]);
    cursor.editor.replace_with_equal(alloca, start);
}
