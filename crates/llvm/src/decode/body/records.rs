//! Debug records, and the calls that came before them. Like all metadata they are advice: a faulty one is left out.

use super::operands::Decoder;
use crate::decode::cursor::{Cursor, decimal};
use crate::decode::metadata::{items, reference};
use crate::syntax::{Atom, Binding, BindingKind, Expression, Operand, Record};
use smallvec::{SmallVec, smallvec};

/// Reads `#dbg_kind(…, location)` or `@llvm.dbg.kind(…), !dbg location`. Gives the number of the location too.
pub fn decode<'a>(decoder: &mut Decoder<'a>) -> Option<(Record<'a>, u32)> {
    let mut cursor = decoder.cursor;
    cursor.advance(1);
    let name = cursor.peek_word();
    let mut arguments: SmallVec<[Cursor; 8]> = items(Some(cursor)).collect();
    let (kind, location) = match name.strip_prefix(b"dbg_") {
        Some(kind) => (kind, arguments.pop()?),
        None => {
            arguments.iter_mut().for_each(|argument| _ = argument.eat_word("metadata"));
            cursor.advance(memchr::memmem::rfind(cursor.rest_of_line(), b"!dbg ")? + 4);
            (name.strip_prefix(b"llvm.dbg.")?, cursor)
        }
    };
    let location = reference(location)?;
    if kind == b"label" {
        return Some((Record::Label(reference(*arguments.first()?)?), location));
    }
    let &[mut list, variable, expression, ref rest @ ..] = &arguments[..] else { return None };
    let kind = match kind {
        b"declare" => BindingKind::Declare,
        b"addr" => BindingKind::Address,
        b"assign" => BindingKind::Assign(rest.get(1).and_then(|&address| operand(decoder, address))),
        _ => BindingKind::Value,
    };
    let operands = match list.eat(b'!') {
        true => items(Some(list)).map(|item| operand(decoder, item)).collect(),
        false => operand(decoder, list).map(|only| smallvec![only]),
    };
    let expression = decoder.module.metadata.resolve(expression).and_then(self::expression);
    Some((Record::Variable(Box::new(Binding { kind, variable: reference(variable)?, operands, expression })), location))
}

/// A scalar or a vector that is not undefined.
fn operand<'a>(decoder: &mut Decoder<'a>, cursor: Cursor<'a>) -> Option<Operand> {
    let first = decoder.operands.len();
    decoder.cursor = cursor;
    let is_read = decoder.value().is_ok();
    decoder.depth = 0;
    decoder.operands.drain(first..).next().filter(|operand| is_read && !matches!(operand.atom, Atom::Undefined))
}

fn expression(body: Cursor) -> Option<Expression> {
    let mut expression = Expression { words: items(Some(body)).map(|item| item.peek_word()).collect(), fragment: None };
    if let [.., b"DW_OP_LLVM_fragment", offset, size] = expression.words[..] {
        expression.fragment = Some((decimal(offset)?, decimal(size)?));
        expression.words.truncate(expression.words.len() - 3);
    }
    Some(expression)
}
