//! Decodes one function's body, in one pass over its text.

mod calls;
mod instructions;
mod names;
pub mod opcodes;
mod operands;
mod records;

use super::Module;
use super::attributes::attachments;
use super::cursor::Result;
use super::metadata::{attachment, integer, reference};
use super::symbols::Definition;
use crate::syntax::{BlockData, Body, Exits, Opcode, Statement};
use operands::Decoder;

/// About how much text one statement takes.
const BYTES_PER_STATEMENT: usize = 48;

/// Debug records and locations are left out unless the function `is_described`.
pub fn decode<'a>(module: &'a Module<'a>, definition: &Definition<'a>, is_described: bool) -> Result<Body<'a>> {
    let (header, expected) = (&definition.header, definition.length() / BYTES_PER_STATEMENT);
    let mut decoder = Decoder::new(module, header.end, definition.length());
    decoder.operands.reserve(2 * expected);
    decoder.cursor.expect(b'{')?;
    let (params, mut unnamed) = decoder.names.params(&header.params);
    let (mut blocks, mut statements) = (Vec::<BlockData>::new(), Vec::with_capacity(expected));
    loop {
        decoder.cursor.skip_line_ends();
        let offset = decoder.cursor.offset();
        if offset >= definition.end {
            break;
        }
        let mut after = decoder.cursor;
        let may_be_label = !matches!(after.peek(), b'%' | b'#');
        let label = may_be_label.then(|| after.bare_name().ok().filter(|_| after.eat(b':'))).flatten();
        // A block with no label takes the next number.
        let is_ended = |block: &BlockData| statements[block.statements.clone()].last().is_some_and(ends_block);
        if label.is_some() || blocks.last().is_none_or(is_ended) {
            let name = label.map_or(unnamed, |label| decoder.names.get(label));
            unnamed = names::next(unnamed, name);
            blocks.push(BlockData { name, offset, statements: statements.len()..statements.len() });
        }
        match label {
            Some(_) => decoder.cursor = after,
            None => statement(&mut decoder, is_described, &mut statements)?,
        }
        unnamed = statements.last().and_then(|it| it.result).map_or(unnamed, |result| names::next(unnamed, result));
        blocks.last_mut().expect("one was added").statements.end = statements.len();
    }
    decoder.require(!blocks.is_empty(), "the function has no blocks")?;
    let labels = definition.labels.iter().map(|&(name, symbol)| (decoder.names.get(name), symbol)).collect();
    Ok(Body { params, blocks, labels, statements, operands: decoder.operands, spellings: decoder.names.spellings })
}

fn ends_block(statement: &Statement) -> bool {
    use Opcode::{Branch, Call, IndirectBranch, Resume, Return, Switch, Unreachable};
    match &statement.opcode {
        Call(call) => call.exits != Exits::Next,
        opcode => matches!(opcode, Branch | Switch | IndirectBranch | Return | Unreachable | Resume),
    }
}

fn statement<'a>(decoder: &mut Decoder<'a>, is_described: bool, statements: &mut Vec<Statement<'a>>) -> Result<()> {
    let (offset, first) = (decoder.cursor.offset() as u32, decoder.operands.len() as u32);
    let mut result = None;
    if decoder.cursor.peek() == b'%' {
        result = Some(decoder.name()?);
        decoder.cursor.expect(b'=')?;
    }
    let opcode = if decoder.cursor.peek() == b'#' { None } else { instructions::decode(decoder)? };
    let mut add = |opcode, end, location| {
        let (operands, weights) = (first..end, Box::default());
        statements.push(Statement {
            offset,
            result,
            opcode,
            operands,
            location,
            tag: None,
            is_outside_frame: false,
            is_instrumentation: false,
            weights,
        });
    };
    let Some(opcode) = opcode else {
        let start = decoder.cursor;
        if let Some((record, location)) = is_described.then(|| records::decode(decoder)).flatten() {
            add(Opcode::Record(record), first, Some(location));
        }
        decoder.cursor = start;
        decoder.cursor.skip_line();
        return Ok(());
    };
    add(opcode, decoder.operands.len() as u32, None);
    attach(decoder, statements.last_mut().expect("one was added"), is_described)?;
    if decoder.cursor.peek() == b'}' { Ok(()) } else { decoder.cursor.expect_line_end() }
}

/// Reads the metadata that follows an instruction.
fn attach<'a>(
    Decoder { module, cursor, .. }: &mut Decoder<'a>,
    statement: &mut Statement,
    is_described: bool,
) -> Result<()> {
    while cursor.eat(b',') {
        match attachment(cursor)? {
            (b"dbg", node) if is_described => {
                statement.location = reference(node);
                if statement.location.is_some_and(|number| !module.metadata.is_defined(number)) {
                    return node.fail("the location is not defined");
                }
            }
            (b"dbg", _) => {}
            (b"coro.outside.frame", _) => statement.is_outside_frame = true,
            (b"nosanitize", _) => statement.is_instrumentation = true,
            (b"tbaa", node) => statement.tag = reference(node).and_then(|node| module.tags.get(&node).copied()),
            (b"nontemporal", _) if let Opcode::Store(access) = statement.opcode => {
                statement.opcode = Opcode::NontemporalStore(access)
            }
            (b"prof", node) => {
                statement.weights = module.metadata.list(Some(node)).filter_map(integer).map(|it| it as u32).collect()
            }
            _ if module.options.verify_only => {}
            (name, _) => attachments::check(name, cursor)?,
        }
    }
    Ok(())
}
