//! ThreadSanitizer: tells the run-time library of each access, atomic operation, call and return.

use crate::address::accesses::{call_for_block_operation, keep_library_calls};
use crate::cursor::{Cursor, WORD, exits};
use crate::symbols::Symbols;
use cranelift_entity::EntitySet;
use ir::{Access, Attributes, Build, Code, Conversion, Editor, Flags, Function, Op, Ordering};
use ir::{Slot, SymbolKind, Type, Unit, Update, Value};
use rustc_hash::FxHashSet;

pub fn instrument(symbols: &mut Symbols, functions: &mut [Function]) {
    for function in functions {
        let attributes = function.signature.attributes;
        if attributes.contains(Attributes::NO_SANITIZERS) {
            continue;
        }
        function.signature.attributes |= Attributes::TRACED;
        let editor = &mut Editor::new(function);
        if attributes.contains(Attributes::SANITIZE_THREAD) {
            keep_library_calls(editor);
            check_accesses(editor, symbols);
        }
        // Unchecked code must still be seen to synchronise.
        for inst in editor.all_insts().collect::<Vec<_>>() {
            if !editor[inst].flags.contains(Flags::NO_SANITIZE) {
                replace_atomic(&mut Cursor::before(editor, inst), symbols, inst);
            }
        }
    }
    let start = symbols.define("tsan.module_ctor", |cursor, symbols| cursor.call(symbols.routine("__tsan_init"), &[]));
    symbols.unit.constructors.push((0, start));
}

/// The library keeps a stack of calls for its reports. An inlined call is found from the debug information.
pub fn trace_calls(editor: &mut Editor, symbols: &mut Symbols) {
    let has_calls = editor.all_insts().any(|inst| editor[inst].op == Op::Call);
    if !editor.signature().attributes.contains(Attributes::TRACED) || !has_calls {
        return;
    }
    Cursor::at_entry(editor, |cursor| {
        let caller = cursor.emit(Op::ReturnAddress(0), WORD, &[]);
        cursor.call(symbols.routine("__tsan_func_entry"), &[caller]);
    });
    if !editor.signature().attributes.contains(Attributes::NO_UNWIND) {
        editor.clean_up_after_exceptions(|| symbols.routine("__gcc_personality_v0"));
    }
    for exit in exits(editor) {
        Cursor::before(editor, exit).call(symbols.routine("__tsan_func_exit"), &[]);
    }
}

fn check_accesses(editor: &mut Editor, symbols: &mut Symbols) {
    let exposed = ir::exposed_slots(editor, editor.slots());
    // A read needs no check if the same place is written before anything can synchronise.
    let mut written = FxHashSet::default();
    for inst in editor.all_insts().collect::<Vec<_>>().into_iter().rev() {
        let ir::Inst { op, ty, flags, args, .. } = editor[inst].clone();
        let may_race = |index: usize| is_shared(editor, symbols.unit, &exposed, args[index]);
        let cursor = |editor| Cursor::before(editor, inst);
        match op {
            _ if flags.contains(Flags::NO_SANITIZE) => {}
            Op::Load(access) if access.ordering == Ordering::NotAtomic => {
                let needs_check = may_race(0) && !written.contains(&(args[0], ty));
                if needs_check {
                    check(&mut cursor(editor), symbols, "read", access, ty, &args);
                }
            }
            Op::Store(access) if access.ordering == Ordering::NotAtomic => {
                let ty = editor[args[1]].ty;
                if may_race(0) {
                    written.insert((args[0], ty));
                    check(&mut cursor(editor), symbols, "write", access, ty, &args);
                }
            }
            Op::MemSet(_) if !may_race(0) => {}
            Op::MemCopy(_) | Op::MemMove(_) if !may_race(0) && !may_race(1) => {}
            Op::MemSet(_) | Op::MemCopy(_) | Op::MemMove(_) => {
                call_for_block_operation(&mut cursor(editor), symbols, "__tsan_", inst)
            }
            _ if op.has_effect() => written.clear(),
            _ => {}
        }
    }
}

/// Whether another thread may write at the address.
fn is_shared(code: &Code, unit: &Unit, exposed: &EntitySet<Slot>, mut address: Value) -> bool {
    while code[address].op == Op::Offset {
        address = code[address].args[0];
    }
    match code[address].op {
        Op::Slot(slot) => exposed.contains(slot),
        Op::Address(symbol, _) => !matches!(unit.symbols[symbol].kind, SymbolKind::Data { is_constant: true, .. }),
        _ => true,
    }
}

fn check(cursor: &mut Cursor, symbols: &mut Symbols, verb: &str, access: Access, ty: Type, args: &[Value]) {
    let (aliasing, size) = (&symbols.unit.aliasing, ty.bytes());
    // A destructor that stores the pointer which is there already races with nothing.
    if ty == WORD && access.tag.is_some_and(|tag| aliasing.tags[tag].is_vtable_pointer) {
        let name = if verb == "read" { "__tsan_vptr_read" } else { "__tsan_vptr_update" };
        cursor.call(symbols.routine(name), args);
    } else if size.is_power_of_two() && size <= 16 {
        let kind = if 1 << access.align_log2.min(3) >= size.min(8) { "" } else { "unaligned_" };
        cursor.call(symbols.routine(&format!("__tsan_{kind}{verb}{size}")), &args[..1]);
    } else {
        let size = cursor.word(size.into());
        cursor.call(symbols.routine(&format!("__tsan_{verb}_range")), &[args[0], size]);
    }
}

/// The library does the operation itself, on integers.
fn replace_atomic(cursor: &mut Cursor, symbols: &mut Symbols, inst: Value) -> Option<()> {
    let ir::Inst { op, ty, mut args, .. } = cursor.inst(inst).clone();
    let (name, ordering) = match op {
        Op::Fence(ordering) => {
            let order = cursor.int(memory_order(ordering)?);
            cursor.replace_by_call(symbols.routine("__tsan_atomic_thread_fence"), &[order]);
            return Some(());
        }
        Op::Load(access) => ("load", access.ordering),
        Op::Store(access) => ("store", access.ordering),
        Op::CompareExchange(access) => ("compare_exchange_val", access.ordering),
        Op::Atomic(update, access) => (update_name(update)?, access.ordering),
        _ => return None,
    };
    let (order, bits) = (memory_order(ordering)?, args.get(1).map_or(ty, |&value| cursor.ty(value)).bits());
    let int = matches!(bits, 8 | 16 | 32 | 64 | 128).then(|| Type::int(bits))?;
    args[1..].iter_mut().for_each(|arg| *arg = cursor.convert(Conversion::Bitcast, *arg, int));
    args.push(cursor.int(order));
    if let Op::CompareExchange(_) = op {
        let on_failure = match ordering {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcquireRelease => Ordering::Acquire,
            same => same,
        };
        args.push(cursor.int(memory_order(on_failure)?));
    }
    let routine = symbols.routine(&format!("__tsan_atomic{bits}_{name}"));
    if ty == Type::Void || ty == int {
        cursor.replace_by_call(routine, &args);
    } else {
        let old = cursor.call_with(routine, &args, int, Attributes::empty());
        let old = cursor.convert(Conversion::Bitcast, old, ty);
        cursor.editor.replace_with_equal(inst, old);
    }
    Some(())
}

/// C's `memory_order`.
fn memory_order(ordering: Ordering) -> Option<u32> {
    Some(match ordering {
        Ordering::NotAtomic => return None,
        Ordering::Relaxed => 0,
        Ordering::Acquire => 2,
        Ordering::Release => 3,
        Ordering::AcquireRelease => 4,
        Ordering::Sequential => 5,
    })
}

/// The library has no minimum, maximum or floating-point sum.
fn update_name(update: Update) -> Option<&'static str> {
    Some(match update {
        Update::Exchange => "exchange",
        Update::Add => "fetch_add",
        Update::Sub => "fetch_sub",
        Update::And => "fetch_and",
        Update::Nand => "fetch_nand",
        Update::Or => "fetch_or",
        Update::Xor => "fetch_xor",
        _ => return None,
    })
}
