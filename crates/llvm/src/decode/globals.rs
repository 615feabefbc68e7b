//! Reads the module's variables with their contents, its aliases, and its functions' headers.
//!
//! All of them are numbered here, in the order of the text, so that functions can then be read in any order.

use crate::decode::attributes::{AttributeGroups, FunctionAttributes, ModuleFlags, attachments};
use crate::decode::constants::{Elements, Initialiser};
use crate::decode::cursor::{Cursor, Result, decode, show};
use crate::decode::header::{Header, comdat, linking, symbol_name};
use crate::decode::intrinsics::library_function;
use crate::decode::metadata::{attachment, integer, reference};
use crate::decode::outline::{Item, Outline};
use crate::decode::symbols::{Definition, Symbols, Table};
use crate::decode::types::Types;
use crate::{Options, in_parallel, limits};
use ir::{Contents, Linkage, Relocatable, Symbol, SymbolData, SymbolKind, ThreadModel, Unit};
use rustc_hash::FxHashMap;

pub fn read<'a>(
    outline: &Outline<'a>,
    types: &Types<'a>,
    groups: &AttributeGroups<'a>,
    flags: &ModuleFlags,
    options: Options,
) -> Result<(Symbols<'a>, Unit)> {
    let (arch, relocatable) = (types.arch, flags.relocatable());
    let (mut symbols, mut table) = (Symbols::default(), Table::new());
    let (mut globals, mut lists, mut intrinsics) = (Vec::new(), Vec::new(), Vec::new());
    for item in &outline.items {
        match *item {
            Item::Global(name, cursor) if name.starts_with(b"llvm.") => lists.push((name, cursor)),
            Item::Global(name, cursor) => {
                let symbol = table.push(SymbolData::external_function(""));
                symbols.name(name, symbol, &cursor)?;
                globals.push((name, symbol, cursor));
            }
            Item::Declaration(cursor) => match Header::parse(cursor, types, groups, options)? {
                header if header.name.starts_with(b"llvm.") => intrinsics.push(header.name),
                header => {
                    if !options.verify_only {
                        header.attributes.check(&cursor)?;
                    }
                    symbols.function(&header, &mut table)?;
                }
            },
            Item::Definition(cursor, end) => {
                let header = Header::parse(cursor, types, groups, options)?;
                if !options.verify_only {
                    header.attributes.check_definition(&cursor)?;
                }
                let symbol = symbols.function(&header, &mut table)?;
                let words = outline.metadata.list(header.type_hash).filter_map(integer);
                table[symbol].prefix = words.flat_map(|word| (word as u32).to_le_bytes()).collect();
                symbols.definitions.push(Definition { symbol, header, end, labels: Vec::new(), parts: None });
            }
        }
    }
    symbols.find_labels(outline.start, &mut table);
    symbols.add_coroutines(intrinsics.contains(&&b"llvm.coro.noop"[..]), types.pointer.bytes(), &mut table);
    let mut trap_functions: Vec<String> = groups.trap_functions().map(decode).collect();
    trap_functions.sort_unstable();
    for name in intrinsics.into_iter().filter_map(|intrinsic| library_function(intrinsic, arch)).chain(trap_functions) {
        let declared = symbols.named(name.as_bytes());
        let declare = |name: &String| declared.unwrap_or_else(|| table.push(SymbolData::external_function(name)));
        symbols.library.entry(name).or_insert_with_key(declare);
    }

    let initialiser = |cursor| Initialiser { cursor, types, symbols: &symbols, contents: Contents::default() };
    let defined =
        in_parallel(&globals, |&(name, _, cursor)| global(name, initialiser(cursor), groups, relocatable, options))?;
    let mut described = FxHashMap::default();
    for (&(_, symbol, _), (mut data, nodes)) in globals.iter().zip(defined) {
        data.thread_local = data.thread_local.map(|asked| asked.max(thread_model(data.is_local, relocatable)));
        table[symbol] = data;
        described.extend(nodes.into_iter().map(|node| (node, symbol)));
    }
    globals.iter().try_for_each(|(_, symbol, cursor)| resolve_alias(*symbol, &mut table, cursor))?;

    for data in table.values_mut().filter(|_| flags.allows_interposition) {
        data.is_interposable = !data.is_local && data.linkage == Linkage::External;
    }

    let mut unit = Unit {
        source_name: outline.source_name.clone(),
        arch,
        relocatable,
        symbols: table,
        constructors: Vec::new(),
        destructors: Vec::new(),
        asm: outline.asm.clone(),
        marks_branch_targets: false,
        protects_returns: false,
        suits_guarded_stack: false,
        avoids_plt: false,
        routines: Vec::new(),
        aliasing: Default::default(),
        source: Default::default(),
    };
    lists.into_iter().try_for_each(|(name, cursor)| special_list(name, initialiser(cursor), &mut unit))?;
    symbols.described = described;
    for (symbol, data) in &unit.symbols {
        symbols.is_thread_local[symbol] = data.thread_local.is_some();
    }
    Ok((symbols, unit))
}

/// The cheapest way to reach a thread-local variable that is sure to work.
fn thread_model(is_local: bool, relocatable: Relocatable) -> ThreadModel {
    match (relocatable, is_local) {
        (Relocatable::Library, false) => ThreadModel::GeneralDynamic,
        (Relocatable::Library, true) => ThreadModel::LocalDynamic,
        (_, false) => ThreadModel::InitialExec,
        (_, true) => ThreadModel::LocalExec,
    }
}

/// Reads a variable, an alias or an indirect function, and gives the metadata that describes it too.
fn global<'a>(
    name: &[u8],
    mut reader: Initialiser<'a, '_>,
    groups: &AttributeGroups<'a>,
    relocatable: Relocatable,
    options: Options,
) -> Result<(SymbolData, Vec<u32>)> {
    let (mut data, is_declared) = linking(&mut reader.cursor)?;
    data.name = symbol_name(name);
    let start = reader.cursor;
    let keyword = reader.cursor.word();
    if !matches!(keyword, b"global" | b"constant" | b"alias" | b"ifunc") {
        return start.expected("`global`, `constant`, `alias` or `ifunc`");
    }
    let ty = reader.types.parse(&mut reader.cursor)?;
    if matches!(keyword, b"alias" | b"ifunc") {
        reader.cursor.expect(b',')?;
        if !matches!(reader.cursor.peek_word(), b"getelementptr" | b"bitcast" | b"inttoptr") {
            reader.types.parse(&mut reader.cursor)?;
        }
        let value = reader.scalar(reader.types.pointer, 0)?;
        let (Some(target), None) = (value.plus, value.minus) else { return start.fail("an alias must name a symbol") };
        let offset = value.bits as i64;
        data.kind = if keyword == b"alias" { SymbolKind::Alias(target, offset) } else { SymbolKind::Indirect(target) };
    } else {
        let layout = reader.types.layout(&ty);
        if layout.size > i64::MAX as u64 {
            return start.fail("the variable is larger than the address space");
        }
        if !is_declared {
            reader.write(&ty, 0, 0)?;
        }
        let contents = (!is_declared).then_some(reader.contents);
        data.kind = SymbolKind::Data { size: layout.size, is_constant: keyword == b"constant", contents };
        data.align = layout.align;
    }

    let (mut cursor, mut nodes) = (reader.cursor, Vec::new());
    while cursor.eat(b',') {
        match cursor.word() {
            b"section" => data.section = Some(cursor.string()?),
            b"align" => data.align = cursor.alignment()?,
            b"" => match attachment(&mut cursor)? {
                (b"dbg", node) => nodes.extend(reference(node)),
                _ if options.verify_only => {}
                (name, _) => attachments::check(name, &cursor)?,
            },
            b"comdat" => data.comdat = Some(comdat(&mut cursor, &data)?),
            b"no_sanitize_address" => data.is_unguarded = true,
            b"sanitize_address_dyninit" => data.has_dynamic_initialiser = true,
            b"no_sanitize_hwaddress" => {}
            b"code_model" if matches!(cursor.quoted()?, b"small" | b"tiny") || options.verify_only => {}
            _ if options.verify_only => cursor.skip_item()?,
            word => return cursor.fail(format!("a variable with `{}` is not supported", show(word))),
        }
    }
    let attributes = groups.parse(&mut cursor)?;
    if !options.verify_only {
        attributes.check_definition(&cursor)?;
    }
    cursor.expect_line_end()?;
    place_by_pragma(&mut data, &attributes, relocatable);
    Ok((data, nodes))
}

/// `#pragma clang section` names a section for each kind of variable.
fn place_by_pragma(data: &mut SymbolData, attributes: &FunctionAttributes, relocatable: Relocatable) {
    let SymbolKind::Data { is_constant, contents: Some(Contents { bytes, references }), .. } = &data.kind else {
        return;
    };
    let kind = match (is_constant, references.is_empty()) {
        _ if data.section.is_some() || data.thread_local.is_some() => return,
        (true, false) if relocatable != Relocatable::Static => "relro-section",
        (true, _) => "rodata-section",
        (false, true) if bytes.iter().all(|&byte| byte == 0) => "bss-section",
        (false, _) => "data-section",
    };
    data.section = attributes.setting(kind).map(decode);
    data.is_in_bss = data.section.is_some() && kind == "bss-section";
}

/// Makes an alias name its final target, and join that one's group.
fn resolve_alias(alias: Symbol, table: &mut Table, at: &Cursor) -> Result<()> {
    for _ in 0..limits::NESTING {
        let SymbolKind::Alias(target, offset) = table[alias].kind else { return Ok(()) };
        let SymbolKind::Alias(next, further) = table[target].kind else {
            table[alias].comdat = table[target].comdat.clone();
            return Ok(());
        };
        table[alias].kind = SymbolKind::Alias(next, offset.wrapping_add(further));
    }
    at.fail(format!("the alias leads to itself, or through more than {} others", limits::NESTING))
}

/// Reads one of the arrays through which a module speaks to the compiler.
fn special_list(name: &[u8], mut reader: Initialiser, unit: &mut Unit) -> Result<()> {
    let mut functions = match name {
        b"llvm.global_ctors" => Some(&mut unit.constructors),
        b"llvm.global_dtors" => Some(&mut unit.destructors),
        b"llvm.used" | b"llvm.compiler.used" => None,
        b"llvm.global.annotations" => return Ok(()),
        _ => return reader.cursor.fail(format!("`@{}` is not supported", show(name))),
    };
    linking(&mut reader.cursor)?;
    reader.cursor.word();
    reader.types.parse(&mut reader.cursor)?;
    let Some(mut elements) = Elements::open(&mut reader.cursor) else { return Ok(()) };
    while elements.next(&mut reader.cursor)? {
        if let Some(functions) = &mut functions {
            reader.types.parse(&mut reader.cursor)?;
            reader.cursor.expect(b'{')?;
            let priority = reader.typed_scalar(0)?.1.bits as u32;
            reader.cursor.expect(b',')?;
            functions.extend(reader.typed_scalar(0)?.1.plus.map(|function| (priority, function)));
            if reader.cursor.eat(b',') {
                reader.cursor.skip_item()?;
            }
            reader.cursor.expect(b'}')?;
        } else if let Some(symbol) = reader.typed_scalar(0)?.1.plus {
            unit.symbols[symbol].is_used = true;
            unit.symbols[symbol].is_retained |= name == b"llvm.used";
        }
    }
    Ok(())
}
