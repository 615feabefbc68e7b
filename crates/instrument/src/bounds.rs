//! `-fsanitize=local-bounds`: traps before an access that leaves an object whose size the function can see.

use crate::cursor::{Cursor, WORD};
use ir::{Binary, Build, Condition, Editor, Flags, Inst, Op, SymbolKind, Type, Unit, Value};

pub fn guard(editor: &mut Editor, unit: &Unit) {
    for inst in editor.all_insts().collect::<Vec<_>>() {
        let is_access = matches!(editor[inst].op, Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::CompareExchange(_));
        let is_checked = is_access && !editor[inst].flags.contains(Flags::NO_SANITIZE);
        let Some(bytes) = ir::bytes_touched(editor, inst, 0).filter(|_| is_checked) else { continue };
        let address = editor[inst].args[0];
        let cursor = &mut Cursor::before(editor, inst);
        let Some(is_outside) = is_outside(cursor, unit, address, bytes) else { continue };
        let end = editor.branch_off(inst, is_outside, body::Likelihood::Rare, false);
        editor.rewrite(end, Inst::new(Op::Trap, Type::Void, &[]));
    }
}

/// `None` if the access plainly fits.
fn is_outside(cursor: &mut Cursor, unit: &Unit, address: Value, bytes: u64) -> Option<Value> {
    let inwards = |&outer: &Value| (cursor.inst(outer).op == Op::Offset).then(|| cursor.inst(outer).args[0]);
    let base = std::iter::successors(Some(address), inwards).last()?;
    let (start, size) = match cursor.inst(base).op {
        Op::Slot(slot) => (base, cursor.editor.slots()[slot].size),
        Op::Address(symbol, _) => match &unit.symbols[symbol] {
            data @ &ir::SymbolData { kind: SymbolKind::Data { size, contents: Some(_), .. }, .. }
                if data.is_final() =>
            {
                (cursor.address(symbol, 0), size)
            }
            _ => return None,
        },
        // The optimiser may yet find the object.
        _ => {
            let left = cursor.emit(Op::ObjectSize { minimum: false, dynamic: true }, WORD, &[address]);
            return Some(cursor.compare_with(Condition::ULt, left, bytes.into()));
        }
    };
    let places = size.saturating_add(1).saturating_sub(bytes);
    if matches!(ir::constant_offset(cursor.editor, address), (from, offset) if from == start && offset < places) {
        return None;
    }
    let offset = cursor.binary(Binary::Sub, address, start);
    Some(cursor.compare_with(Condition::UGe, offset, places.into()))
}
