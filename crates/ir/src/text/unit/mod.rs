//! The lines of a module that are outside its functions.

mod old_types;
mod source;

use super::{Fields, Lines, Parsed, Parser, Printer, Text};
use crate::source::Source;
use crate::{Arch, SymbolData, Unit};
use cranelift_entity::{EntityRef, PrimaryMap};
use old_types::OldTypes;

/// One line for each entry: its number, then its fields.
pub(super) fn print_table<K: EntityRef + Text, V: Text>(out: &mut Printer, indent: &str, table: &PrimaryMap<K, V>) {
    for (key, entry) in table {
        entry.print_bare(out.raw(indent).put(&key));
        out.raw('\n');
    }
}

fn print_line(out: &mut Printer, keyword: &str, item: &impl Fields) {
    item.print_fields(out.raw(keyword));
    out.raw('\n');
}

pub fn print_unit(out: &mut Printer) {
    let unit = out.unit;
    print_line(out, "module", unit);
    for (symbol, data) in &unit.symbols {
        print_line(out.raw("symbol ").symbol(symbol), "", data);
    }
    for (ty, fields) in &unit.aliasing.types {
        out.put(&ty).space().put(fields).raw('\n');
    }
    print_table(out, "", &unit.aliasing.tags);
    let Source { unit, files, scopes, variables, labels, entries, globals, macros } = &unit.source;
    unit.iter().for_each(|unit| print_line(out, "source", unit));
    print_table(out, "", files);
    print_table(out, "", entries);
    print_table(out, "", scopes);
    print_table(out, "", variables);
    print_table(out, "", labels);
    globals.iter().for_each(|global| print_line(out, "global", global));
    macros.iter().for_each(|event| _ = out.raw("macro ").put(event).raw('\n'));
}

/// Reads a whole text. `read_function` takes over after `keyword`.
pub fn read_unit<F>(
    text: &str,
    keyword: &str,
    mut read_function: impl FnMut(&mut Parser, Arch) -> Parsed<F>,
) -> Parsed<(Unit, Vec<F>, Lines)> {
    let input = &mut Parser::new(text);
    // Symbols are numbered in the order of their declarations, which may refer to later ones.
    let start = input.cursor.clone();
    while input.cursor.next_line() {
        let count = input.symbols.len();
        if input.eat("symbol") && input.symbol()?.index() < count {
            return input.fail("the symbol is declared twice");
        }
    }
    input.cursor = start;

    let (mut unit, mut functions, mut old_types) = (Unit::blank(), Vec::new(), OldTypes::default());
    while input.cursor.next_line() {
        if input.eat(keyword) {
            functions.push(read_function(input, unit.arch)?);
        } else if functions.is_empty() && input.eat("module") {
            unit = input.fields(unit)?;
        } else if !read_declaration(input, &mut unit)? && !old_types.read(input)? {
            return input.expected(format_args!("`{keyword}` or a declaration"));
        }
        input.end_line()?;
    }
    old_types.migrate(input, &mut unit.source)?;
    let Unit { aliasing, source, .. } = &unit;
    input.close_table("alias", aliasing.types.len())?;
    input.close_table("tag", aliasing.tags.len())?;
    input.close_table("file", source.files.len())?;
    input.close_table("entry", source.entries.len())?;
    input.close_table("global", source.globals.len())?;
    input.close_table("scope", source.scopes.len())?;
    input.close_table("var", source.variables.len())?;
    input.close_table("label", source.labels.len())?;
    unit.symbols = std::mem::take(&mut input.symbols);
    Ok((unit, functions, std::mem::take(&mut input.lines)))
}

fn read_declaration(input: &mut Parser, Unit { aliasing, source, .. }: &mut Unit) -> Parsed<bool> {
    if let Some(symbol) = input.after("symbol")? {
        let data = SymbolData::parse_bare(input)?;
        input.symbols[symbol] = SymbolData { name: input.symbols[symbol].name.clone(), ..data };
    } else if input.eat("source") {
        source.unit = Some(Text::parse_bare(input)?);
    } else if input.eat("global") {
        source.globals.push(Text::parse_bare(input)?);
    } else if let Some(event) = input.after("macro")? {
        source.macros.push(event);
    } else {
        return Ok(input.entry("alias", &mut aliasing.types, Text::parse)?
            || input.entry("tag", &mut aliasing.tags, Text::parse_bare)?
            || input.entry("file", &mut source.files, Text::parse_bare)?
            || input.entry("entry", &mut source.entries, Text::parse_bare)?
            || input.entry("scope", &mut source.scopes, Text::parse_bare)?
            || input.entry("var", &mut source.variables, Text::parse_bare)?
            || input.entry("label", &mut source.labels, Text::parse_bare)?);
    }
    Ok(true)
}
