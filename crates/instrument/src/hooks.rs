//! Calls on entering and leaving a function: `-finstrument-functions` and its kin, and `-pg`.

use crate::cursor::{Cursor, WORD, exits};
use crate::symbols::Symbols;
use ir::{Arch, Attributes, Build, Editor, Flags, Inst, Op};

pub const AFTER_INLINING: Attributes = Attributes::LATE_HOOKS.union(Attributes::BARE_HOOK).union(Attributes::MCOUNT);
pub const ANY: Attributes = AFTER_INLINING.union(Attributes::HOOKS);

pub fn call_on_entry_and_exit(editor: &mut Editor, symbols: &mut Symbols) {
    let function = editor.symbol();
    // A function that must be inlined makes do with its caller's return address.
    let mut caller = Inst::new(Op::ReturnAddress(0), WORD, &[]);
    caller.flags.set(Flags::NO_SANITIZE, editor.signature().attributes.contains(Attributes::ALWAYS_INLINE));
    let mut call = |cursor: &mut Cursor, hook| {
        let args = [cursor.address(function, 0), cursor.add(caller.clone())];
        cursor.call(symbols.routine(hook), &args);
    };
    Cursor::at_entry(editor, |cursor| call(cursor, "__cyg_profile_func_enter"));
    for exit in exits(editor) {
        if editor[exit].op != Op::Resume {
            call(&mut Cursor::before(editor, exit), "__cyg_profile_func_exit");
        }
    }
}

pub fn after_inlining(editor: &mut Editor, symbols: &mut Symbols) {
    let attributes = editor.signature().attributes;
    if attributes.contains(Attributes::LATE_HOOKS) {
        call_on_entry_and_exit(editor, symbols);
    }
    Cursor::at_entry(editor, |cursor| match symbols.unit.arch {
        _ if attributes.contains(Attributes::BARE_HOOK) => {
            cursor.call(symbols.routine("__cyg_profile_func_enter_bare"), &[])
        }
        _ if !attributes.contains(Attributes::MCOUNT) => {}
        // This one finds its caller's caller through the frame pointer.
        Arch::X64 => cursor.call(symbols.routine("mcount"), &[]),
        _ => {
            let caller = cursor.emit(Op::ReturnAddress(0), WORD, &[]);
            cursor.call(symbols.routine("_mcount"), &[caller]);
        }
    });
}
