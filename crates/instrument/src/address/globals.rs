//! Gives globals their redzones, and tells the run-time library of them and of the order of their initialisation.

use crate::cursor::{Cursor, exits};
use crate::symbols::{Symbols, Table};
use ir::{Contents, Editor, Function, Linkage, Symbol, SymbolData, SymbolKind};

/// The smallest redzone, and what a global with its redzone is aligned and rounded up to.
const UNIT: u64 = 32;
const LARGEST_REDZONE: u64 = 1 << 18;
/// Before all the program's own constructors.
const PRIORITY: u32 = 1;

pub fn guard(symbols: &mut Symbols, functions: &mut [Function]) {
    let guarded: Vec<(Symbol, u64)> =
        symbols.unit.symbols.iter().filter_map(|(symbol, data)| Some((symbol, guardable_size(data)?))).collect();
    let module = symbols.string(symbols.unit.source_name.clone().as_bytes());
    watch_initialisers(symbols, functions, module);
    let table = guarded.iter().fold(Table::default(), |table, &(it, size)| describe(symbols, table, it, size, module));
    let table = symbols.table("asan.globals", table);
    let pass_table = |cursor: &mut Cursor, symbols: &mut Symbols, routine| {
        let args = [cursor.address(table, 0), cursor.word(guarded.len() as u64)];
        cursor.call(symbols.routine(routine), &args);
    };
    let start = symbols.define("asan.module_ctor", |cursor, symbols| {
        cursor.call(symbols.routine("__asan_init"), &[]);
        cursor.call(symbols.routine("__asan_version_mismatch_check_v8"), &[]);
        if !guarded.is_empty() {
            pass_table(cursor, symbols, "__asan_register_globals");
        }
    });
    symbols.unit.constructors.push((PRIORITY, start));
    if !guarded.is_empty() {
        let end =
            symbols.define("asan.module_dtor", |at, symbols| pass_table(at, symbols, "__asan_unregister_globals"));
        symbols.unit.destructors.push((PRIORITY, end));
    }
}

/// The linker may take another module's copy of a shared definition, and the program may walk a named section as an
/// array.
fn guardable_size(data: &SymbolData) -> Option<u64> {
    let SymbolKind::Data { size, contents: Some(_), .. } = data.kind else { return None };
    let is_own = matches!(data.linkage, Linkage::Private | Linkage::Internal | Linkage::External);
    let is_array = |section: &String| !section.starts_with('.') || !section.contains("data");
    let is_plain = data.thread_local.is_none() && data.comdat.is_none() && !data.section.as_ref().is_some_and(is_array);
    let is_coverage = data.name.starts_with("__llvm") || data.name.starts_with("__prof");
    (is_own && is_plain && !is_coverage && !data.is_unguarded && u64::from(data.align) <= UNIT).then_some(size)
}

/// Adds the library's `__asan_global`.
fn describe(symbols: &mut Symbols, table: Table, global: Symbol, size: u64, module: Symbol) -> Table {
    let data = &mut symbols.unit.symbols[global];
    let padded = match size {
        ..=16 => UNIT,
        _ => size.next_multiple_of(UNIT) + (size / UNIT / 4 * UNIT).clamp(UNIT, LARGEST_REDZONE),
    };
    (data.redzone, data.align, data.is_mergeable) = (padded - size, UNIT as u32, false);
    let SymbolData { name, linkage, visibility, is_local, has_dynamic_initialiser, .. } = data.clone();
    // The loader may bind the name to another module's variable, which need not have a redzone.
    let own = symbols.private("asan.global", SymbolKind::Alias(global, 0));
    let table = table.address(own).word(size).word(padded).address(symbols.string(name.as_bytes()));
    let table = table.address(module).word(has_dynamic_initialiser.into()).word(0);
    if linkage != Linkage::External {
        return table.word(u64::MAX);
    }
    // Two modules that define the name share this byte, by which the library sees that they break the one-definition
    // rule.
    table.address(symbols.declare(SymbolData {
        kind: SymbolKind::Data { size: 1, is_constant: false, contents: Some(Contents::default()) },
        visibility,
        is_local,
        ..SymbolData::external_function(&format!("__odr_asan_gen_{name}"))
    }))
}

/// While a module's constructors run, the library poisons the globals of others that are not yet initialised.
fn watch_initialisers(symbols: &mut Symbols, functions: &mut [Function], module: Symbol) {
    let constructors = symbols.unit.constructors.iter().filter(|entry| entry.0 > PRIORITY).map(|entry| entry.1);
    let constructors: rustc_hash::FxHashSet<Symbol> = constructors.collect();
    for function in functions.iter_mut().filter(|function| constructors.contains(&function.symbol)) {
        let editor = &mut Editor::new(function);
        Cursor::at_entry(editor, |cursor| {
            let module = cursor.address(module, 0);
            cursor.call(symbols.routine("__asan_before_dynamic_init"), &[module]);
        });
        for exit in exits(editor) {
            Cursor::before(editor, exit).call(symbols.routine("__asan_after_dynamic_init"), &[]);
        }
    }
}
