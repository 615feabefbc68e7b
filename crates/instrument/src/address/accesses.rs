//! Puts a check before each access that is not plainly within a variable.

use super::PREFIX;
use crate::cursor::{Cursor, callee};
use crate::symbols::Symbols;
use ir::{Access, Attributes, Build, Checked, Conversion, Detail, Editor, Flags, Inst, Linkage, Op, Passing};
use ir::{Signature, SymbolKind, Type, Unit, Value};

/// A longer copy or fill is left to the library, which checks it.
const LONGEST_CHECKED_INLINE: u128 = 64;

pub fn mark(editor: &mut Editor, symbols: &mut Symbols) {
    for inst in editor.all_insts().collect::<Vec<_>>() {
        let Inst { op, flags, .. } = editor[inst];
        if op.is_pure() || flags.contains(Flags::NO_SANITIZE) {
            continue;
        }
        let cursor = &mut Cursor::before(editor, inst);
        match op {
            Op::Load(access) => single(cursor, symbols.unit, inst, Checked::Load, access),
            Op::Store(access) | Op::Atomic(_, access) | Op::CompareExchange(access) => {
                single(cursor, symbols.unit, inst, Checked::Store, access)
            }
            Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => block(cursor, symbols, inst),
            Op::Call => call(cursor, symbols, inst),
            _ => {}
        }
    }
}

fn single(cursor: &mut Cursor, unit: &Unit, inst: Value, kind: Checked, access: Access) {
    let size = ir::bytes_touched(cursor.editor, inst, 0).expect("it is a load or a store");
    check(cursor, unit, kind, cursor.inst(inst).args[0], size, access.align_log2);
}

fn check(cursor: &mut Cursor, unit: &Unit, kind: Checked, address: Value, size: u64, align_log2: u8) {
    if !is_within_variable(cursor.editor, unit, address, size) {
        let size = cursor.word(size);
        cursor.emit(Op::Check(kind, align_log2), Type::Void, &[address, size]);
    }
}

fn block(cursor: &mut Cursor, symbols: &mut Symbols, inst: Value) {
    let Inst { op, args, .. } = cursor.inst(inst).clone();
    let length = cursor.inst(args[2]).as_constant();
    let is_safe =
        |address| length.is_some_and(|it| is_within_variable(cursor.editor, symbols.unit, address, it as u64));
    let is_short = length.is_some_and(|length| (1..=LONGEST_CHECKED_INLINE).contains(&length));
    let base = |address| ir::constant_offset(cursor.editor, address).0;
    let kind = match op {
        Op::MemSet(_) if is_safe(args[0]) => return,
        Op::MemMove(_) if is_safe(args[0]) && is_safe(args[1]) => return,
        Op::MemCopy(_) if is_safe(args[0]) && is_safe(args[1]) && base(args[0]) != base(args[1]) => return,
        Op::MemSet(_) if is_short => Checked::Fill,
        Op::MemCopy(_) if is_short => Checked::Copy,
        _ => return call_for_block_operation(cursor, symbols, PREFIX, inst),
    };
    cursor.emit(Op::Check(kind, 0), Type::Void, &[args[0], args[2], args[1]]);
}

/// Leaves a copy or a fill to a sanitizer's own routine.
pub fn call_for_block_operation(cursor: &mut Cursor, symbols: &mut Symbols, prefix: &str, inst: Value) {
    let Inst { op, mut args, .. } = cursor.inst(inst).clone();
    let name = match op {
        Op::MemCopy(_) => "memcpy",
        Op::MemMove(_) => "memmove",
        _ => {
            args[1] = cursor.convert(Conversion::ZeroExtend, args[1], Type::I32);
            "memset"
        }
    };
    cursor.replace_by_call(symbols.routine(&format!("{prefix}{name}")), &args);
}

fn call(cursor: &mut Cursor, symbols: &mut Symbols, inst: Value) {
    let call = cursor.inst(inst).clone();
    let signature = call.signature().expect("a call has one");
    for (param, &arg) in signature.params.iter().zip(&call.args[1..]) {
        if let Passing::ByValue { size: size @ 1.., .. } = param.passing {
            check(cursor, symbols.unit, Checked::Load, arg, size.into(), 0);
        }
    }
    // A `longjmp` or a `throw` passes frames whose redzones would otherwise stay poisoned.
    if signature.attributes.contains(Attributes::NO_RETURN) {
        cursor.call(symbols.routine("__asan_handle_no_return"), &[]);
    }
}

/// The sanitizers check the C library's functions by standing in for them, so no pass may do their work.
pub fn keep_library_calls(editor: &mut Editor) {
    for call in editor.all_insts().filter(|&inst| callee(editor, inst).is_some()).collect::<Vec<_>>() {
        let old = editor[call].signature().expect("a call has one");
        let signature = Signature { attributes: old.attributes | Attributes::NO_BUILTIN, ..old.clone() };
        editor.rewrite(call, editor[call].clone().with_detail(Detail::Call(signature)));
    }
}

/// The source names a variable only while it is in scope, but may name a global before its constructor has run.
fn is_within_variable(editor: &Editor, unit: &Unit, address: Value, bytes: u64) -> bool {
    let (base, offset) = ir::constant_offset(editor, address);
    let (offset, size) = match editor[base].op {
        Op::Slot(slot) => (offset, editor.slots()[slot].size),
        Op::Address(symbol, start) => match &unit.symbols[symbol] {
            data if data.has_dynamic_initialiser || data.linkage == Linkage::AvailableExternally => return false,
            &ir::SymbolData { kind: SymbolKind::Data { size, contents: Some(_), .. }, .. } => {
                (offset.wrapping_add(start as u64), size)
            }
            _ => return false,
        },
        _ => return false,
    };
    offset.checked_add(bytes).is_some_and(|end| end <= size)
}
