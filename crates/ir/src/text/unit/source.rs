//! The syntax of the description of the source.

use super::old_types;
use crate::source::dwarf::{DW_TAG_null, DwAt, DwTag, code_named};
use crate::source::*;
use crate::text::syntax::variants;
use crate::text::tables::required;
use crate::text::{Parsed, Parser, Printer, Text, is_spelling};
use crate::text_fields;

variants!(Storage "a kind of storage" { At(symbol, offset), Constant(value), Unavailable });
text_fields!(FileData { name, directory, md5 });
text_fields!(Declaration { name, file, line, scope, parent });
text_fields!(ScopeData { function, variables, labels, is_visible } flat declaration);
text_fields!(VariableData { ty, parameter, is_artificial } flat declaration);
text_fields!(Details { attributes, children });
text_fields!(Subprogram { linkage_name, ty, body_line, is_external, is_artificial, never_returns } then details);
text_fields!(Global { ty, is_external, storage = Storage::Unavailable } flat declaration then details);
text_fields!(EntryData { tag = DW_TAG_null, ty, size } flat declaration then details);
text_fields!(Unit {
    file = required(), producer, language = 29, dwarf_version = 5, has_variables = true, retained_types, imports
});

impl Text for Entry {
    fn print(&self, out: &mut Printer) {
        out.raw(self);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        input.entity(if input.is_at(old_types::PREFIX) { old_types::PREFIX } else { "entry" })
    }
}

/// A code of DWARF's is its name without the prefix, or else a number.
fn print_code(out: &mut Printer, prefix: &str, name: Option<&str>, code: u16) {
    match name.filter(|name| code_named(name.as_bytes()) == Some(code)).and_then(|name| name.strip_prefix(prefix)) {
        Some(name) => out.raw(name),
        None => out.raw(format_args!("{code:#x}")),
    };
}

fn parse_code(input: &mut Parser, prefix: &str, what: &str) -> Parsed<u16> {
    input.token(what, |word| match word.strip_prefix("0x") {
        Some(digits) => u16::from_str_radix(digits, 16).ok().filter(|&code| code != 0),
        None => code_named(format!("{prefix}{word}").as_bytes()),
    })
}

impl Text for DwTag {
    fn print(&self, out: &mut Printer) {
        print_code(out, "DW_TAG_", self.static_string(), self.0);
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        parse_code(input, "DW_TAG_", "one of DWARF's tags").map(DwTag)
    }

    fn is_missing(&self) -> bool {
        *self == DW_TAG_null
    }
}

impl Text for Attributes {
    fn print(&self, out: &mut Printer) {
        out.raw('{');
        for (name, value) in self {
            print_code(out.space(), "DW_AT_", name.static_string(), name.0);
            match value {
                AttributeValue::Flag => &mut *out,
                AttributeValue::Unsigned(number) => out.raw('=').raw(number),
                AttributeValue::Signed(number) => out.raw(format_args!("={number:+}")),
                AttributeValue::String(text) => out.raw('=').string(text.as_bytes()),
                AttributeValue::Block(bytes) => out.raw("=block(").string(bytes).raw(')'),
                AttributeValue::Expression(bytes) => out.raw("=expression(").string(bytes).raw(')'),
                AttributeValue::Address(symbol) => out.raw('=').put(symbol),
                AttributeValue::Entry(entry) => out.raw('=').raw(entry),
                AttributeValue::Function(scope) => out.raw('=').raw(scope),
                AttributeValue::Variable(variable) => out.raw('=').raw(variable),
                AttributeValue::Global(global) => out.raw('=').raw(global),
            };
        }
        out.raw('}');
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        let mut attributes = Attributes::new();
        input.expect("{")?;
        while !input.eat("}") {
            let name = DwAt(parse_code(input, "DW_AT_", "one of DWARF's attributes")?);
            attributes.push((name, if input.eat("=") { attribute_value(input)? } else { AttributeValue::Flag }));
        }
        Ok(attributes)
    }
}

fn attribute_value(input: &mut Parser) -> Parsed<AttributeValue> {
    let bytes = |input: &mut Parser| {
        let bytes = input.expect("(")?.string()?;
        input.expect(")").map(|_| bytes.into())
    };
    Ok(match input.peek().bytes().next() {
        Some(b'"') => AttributeValue::String(input.get::<String>()?.into()),
        Some(b'@') => AttributeValue::Address(input.get()?),
        Some(b'-') => AttributeValue::Signed(input.get()?),
        _ if input.eat("+") => AttributeValue::Signed(input.get()?),
        _ if input.eat("block") => AttributeValue::Block(bytes(input)?),
        _ if input.eat("expression") => AttributeValue::Expression(bytes(input)?),
        _ if input.is_at("entry") => AttributeValue::Entry(input.get()?),
        _ if input.is_at("scope") => AttributeValue::Function(input.get()?),
        _ if input.is_at("var") => AttributeValue::Variable(input.get()?),
        _ if input.is_at("global") => AttributeValue::Global(input.entity("global")?),
        _ => AttributeValue::Unsigned(input.get()?),
    })
}

impl Text for Macro {
    fn print(&self, out: &mut Printer) {
        match self {
            Macro::Define { line, text } => out.raw("define ").put(line).space().put(text),
            Macro::Undefine { line, name } => out.raw("undefine ").put(line).space().put(name),
            Macro::EnterFile { line, file } => out.raw("enter ").put(line).space().put(file),
            Macro::LeaveFile => out.raw("leave"),
        };
    }

    fn parse(input: &mut Parser) -> Parsed<Self> {
        Ok(if let Some(line) = input.after("define")? {
            Macro::Define { line, text: input.get()? }
        } else if let Some(line) = input.after("undefine")? {
            Macro::Undefine { line, name: input.get()? }
        } else if let Some(line) = input.after("enter")? {
            Macro::EnterFile { line, file: input.get()? }
        } else {
            input.expect("leave")?;
            Macro::LeaveFile
        })
    }
}
