//! Source-based coverage, for `llvm-cov`. clang has chosen the counters and written their map to the source. This
//! makes the counters, and the records through which the run-time library finds them (version 10 of the raw profile).
//!
//! Every module has counters of its own, even for a function that others define too: `llvm-profdata` adds them up.

use crate::Settings;
use crate::cursor::{Cursor, WORD, callee};
use crate::symbols::{Symbols, Table};
use ir::{Binary, Build, Conversion, Editor, Error, Function, Linkage, Op, Symbol, SymbolData, SymbolKind};
use ir::{Type, Update, Value, Visibility};
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

/// No front end asks for more counters or bits in one function.
const LARGEST_COUNT: u128 = 1 << 31;

/// What belongs to one function of the source.
#[derive(Default)]
struct Record {
    hash: u64,
    counters: Option<(Symbol, u32)>,
    /// For MC/DC: a bit for each way in which a decision can be reached. With its size in bytes.
    bitmap: Option<(Symbol, u32)>,
}

/// Whether this variable holds the name of a function that is counted, or that the map lists as never emitted.
pub fn is_name(data: &SymbolData) -> bool {
    data.name.starts_with("__profn_") && matches!(data.kind, SymbolKind::Data { contents: Some(_), .. })
}

pub fn lower(symbols: &mut Symbols, functions: &mut [Function], settings: &Settings) -> Result<(), Error> {
    let mut records = BTreeMap::<Symbol, Record>::new();
    for function in functions {
        let editor = &mut Editor::new(function);
        for call in editor.all_insts().collect::<Vec<_>>() {
            let name = callee(editor, call).map(|callee| &symbols.unit.symbols[callee].name);
            let Some(kind) = name.and_then(|name| name.strip_prefix("llvm.instrprof.")).map(str::to_owned) else {
                continue;
            };
            lower_call(&mut Cursor::before(editor, call), symbols, &mut records, call, &kind, settings).ok_or_else(
                || {
                    let function = &symbols.unit.symbols[editor.symbol()].name;
                    Error::new(format!(
                        "`llvm.instrprof.{kind}` in `{function}` has operands that clang does not give it"
                    ))
                },
            )?;
            editor.erase_replaced(call);
        }
    }
    let names: Vec<Vec<u8>> = symbols.unit.symbols.values().filter(|data| is_name(data)).map(text).collect();
    for (name, record) in records {
        describe(symbols, name, record);
    }
    let names = names.join(&1);
    // The length, that of a compressed form, which there is not, and the names.
    let names = Table::default().bytes(&leb128(names.len())).bytes(&[0]).bytes(&names);
    let names = symbols.private("profile.names", names.into_kind(true));
    symbols.publish(names, "__llvm_prf_names");
    if let Some(path) = &settings.profile_path {
        const NAME: &str = "__llvm_profile_filename";
        symbols.declare(SymbolData {
            kind: Table::default().bytes(path.as_os_str().as_bytes()).bytes(&[0]).into_kind(true),
            linkage: Linkage::External,
            visibility: Visibility::Hidden,
            comdat: Some(NAME.to_owned()),
            is_local: true,
            ..SymbolData::external_function(NAME)
        });
    }
    Ok(())
}

/// Each takes the function's name, its hash and a number.
fn lower_call(
    cursor: &mut Cursor,
    symbols: &mut Symbols,
    records: &mut BTreeMap<Symbol, Record>,
    call: Value,
    kind: &str,
    settings: &Settings,
) -> Option<()> {
    let args = cursor.inst(call).args.clone();
    let constant = |index: usize| cursor.inst(*args.get(index)?).as_constant();
    let Op::Address(name, 0) = cursor.inst(*args.get(1)?).op else { return None };
    let number = constant(3).filter(|&number| number < LARGEST_COUNT && is_name(&symbols.unit.symbols[name]))? as u32;
    let record = records.entry(name).or_default();
    record.hash = constant(2)? as u64;
    let mut array = |section: &str, size: u64, align| {
        let symbol = symbols.zeros("profile.counters", size, align);
        symbols.publish(symbol, section);
        symbol
    };
    match kind {
        "increment" | "increment.step" => {
            let make = || (array("__llvm_prf_cnts", 8 * u64::from(number), 8), number);
            let (counters, count) = *record.counters.get_or_insert_with(make);
            let index = constant(4).filter(|&index| index < count.into())? as u64;
            let step = args.get(5).copied().unwrap_or_else(|| cursor.word(1));
            let counter = Some(cursor.address(counters, 8 * index)).filter(|_| cursor.ty(step) == WORD)?;
            cursor.update(Update::Add, counter, step, settings.atomic_counters);
        }
        "mcdc.parameters" => {
            let size = number.div_ceil(8);
            record.bitmap.get_or_insert_with(|| (array("__llvm_prf_bits", size.into(), 1), size));
        }
        "mcdc.tvbitmap.update" => {
            let test_vector = cursor.load(Type::I32, *args.get(4).filter(|&&address| cursor.ty(address) == WORD)?);
            let bit = cursor.binary_with(Binary::Add, test_vector, number.into());
            let (bitmap, wide) =
                (cursor.address(record.bitmap?.0, 0), cursor.convert(Conversion::ZeroExtend, bit, WORD));
            let index = cursor.binary_with(Binary::LShr, wide, 3);
            let byte = cursor.emit(Op::Offset, WORD, &[bitmap, index]);
            let (low, one) = (cursor.convert(Conversion::Truncate, bit, Type::I8), cursor.constant(Type::I8, 1));
            let shift = cursor.binary_with(Binary::And, low, 7);
            let mask = cursor.binary(Binary::Shl, one, shift);
            cursor.update(Update::Or, byte, mask, settings.atomic_counters);
        }
        _ => return None,
    }
    Some(())
}

/// Makes the library's `__llvm_profile_data`.
fn describe(symbols: &mut Symbols, name: Symbol, Record { hash, counters, bitmap }: Record) {
    let Some((counters, count)) = counters else { return };
    let data = symbols.table("profile.data", Table::default());
    let digest = md5::compute(text(&symbols.unit.symbols[name]));
    let table = Table::default().bytes(&digest[..8]).word(hash).reference(counters, Some(data));
    let table = match bitmap {
        Some((bitmap, _)) => table.reference(bitmap, Some(data)),
        None => table.word(0),
    };
    // The function's address, and the values and sites of value profiling, are left empty.
    let table = table.word(0).word(0).bytes(&count.to_le_bytes()).word(0);
    symbols.unit.symbols[data].kind = table.bytes(&bitmap.map_or(0, |it| it.1).to_le_bytes()).into_kind(false);
    symbols.publish(data, "__llvm_prf_data");
}

fn text(name: &SymbolData) -> Vec<u8> {
    let SymbolKind::Data { contents: Some(contents), .. } = &name.kind else { return Vec::new() };
    contents.bytes.clone()
}

fn leb128(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}
