//! Reads a function of either form: its tables, blocks, edges, records and ghosts.

use super::parser::number_after;
use super::{Fields, Parsed, Parser, Text};
use crate::form::{Form, IdOf};
use crate::source::File;
use crate::{Args, Block, Edge, Error, Flags, Inst, Signature, Symbol, Type, Value};
use body::{Body, Instruction, Likelihood, Position, Record, Site};
use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// What differs between the forms.
pub trait FormReader {
    type Form: Form;

    fn function(&mut self) -> &mut Self::Form;
    /// Reads an instruction up to its position, and creates it in no block.
    fn inst(&mut self, input: &mut Parser) -> Parsed<IdOf<Self::Form>>;
    /// A value that is read. A constant that states no type has that of `context`.
    fn value(&mut self, input: &mut Parser, context: Type) -> Parsed<Value>;
    fn define_ghost(&mut self, input: &Parser, value: Value, definition: Inst) -> Parsed<()>;
    /// Reads a line that only this form has, if this is one.
    fn declaration(&mut self, _input: &mut Parser) -> Parsed<bool> {
        Ok(false)
    }
    fn finish(self) -> Parsed<Self::Form>;
}

/// A block as the text gives it.
struct Listed<Id> {
    block: Block,
    line: u32,
    /// The edges into it in order, each as its source and perhaps its position there.
    sources: Vec<(Block, Option<u32>)>,
    insts: Vec<Id>,
}

struct Reading<R: FormReader> {
    reader: R,
    blocks: Vec<Listed<IdOf<R::Form>>>,
    /// Records that wait for the instruction that follows them.
    records: Vec<Record>,
}

/// Reads from a function's symbol to its closing brace. `start` is told how many values the text numbers.
pub fn read_function<R: FormReader>(
    input: &mut Parser,
    start: impl FnOnce(Symbol, Signature, usize) -> R,
) -> Parsed<R::Form> {
    let (symbol, signature, line) = (input.get()?, input.get()?, input.line());
    if input.lines.insert((symbol, None), line).is_some() {
        return input.fail("the function is defined twice");
    }
    let (values, blocks) = count_numbers(input)?;
    let mut reading = Reading { reader: start(symbol, signature, values), blocks: Vec::new(), records: Vec::new() };
    let parts = reading.reader.function().parts_mut();
    while input.field("scope", parts.scope)? || input.field("is_anchored", parts.is_anchored)? {}
    input.expect("{")?.end_line()?;
    (0..blocks).for_each(|_| _ = parts.body.code.append_block());
    while input.cursor.next_line() && !input.eat("}") {
        reading.read_line(input)?;
        input.end_line()?;
    }
    reading.check_no_records_wait(input)?;
    if reading.blocks.is_empty() {
        return input.fail("the function has no blocks");
    }
    let parts = reading.reader.function().parts_mut();
    input.close_table("s", parts.slots.len())?;
    input.close_table("loc", parts.body.records.positions.len())?;
    input.close_table("p", parts.body.records.pieces.len())?;
    arrange(parts.body, &reading.blocks)?;
    reading.reader.finish()
}

/// Looks ahead to the function's end, for the limits of its value and block numbers.
fn count_numbers(input: &mut Parser) -> Parsed<(usize, usize)> {
    let (mut ahead, mut limits) = (input.cursor.clone(), [0; 2]);
    while ahead.next_line() {
        if ahead.peek() == "}" {
            let Some(left) = input.numbers_left.checked_sub(limits[0] + limits[1]) else {
                return input.fail("the function's values or blocks have numbers that are too high for its size");
            };
            input.numbers_left = left;
            return Ok((limits[0], limits[1]));
        }
        while !ahead.peek().is_empty() {
            let token = ahead.take();
            if token == "@" {
                ahead.take();
            }
            for (limit, prefix) in limits.iter_mut().zip(["v", "b"]) {
                *limit = number_after(prefix, token).map_or(*limit, |number| (number as usize + 1).max(*limit));
            }
        }
    }
    input.fail("the function has no closing `}`")
}

impl<R: FormReader> Reading<R> {
    fn read_line(&mut self, input: &mut Parser) -> Parsed<()> {
        if self.read_declaration(input)? || self.reader.declaration(input)? {
            Ok(())
        } else if input.is_at("b") {
            self.read_heading(input)
        } else if let Some(position) = input.after::<u32>("on")? {
            let Some(record) = self.read_record(input.expect(":")?)? else { return input.expected("a record") };
            let body = self.reader.function().parts_mut().body;
            let edge = self.blocks.last().and_then(|last| body.code.outgoing(last.block).get(position as usize));
            let Some(&edge) = edge else { return input.fail(format_args!("the block has no edge {position}")) };
            body.records.push(Site::On(edge), record);
            Ok(())
        } else if let Some(record) = self.read_record(input)? {
            self.records.push(record);
            Ok(())
        } else {
            self.read_inst(input)
        }
    }

    fn read_declaration(&mut self, input: &mut Parser) -> Parsed<bool> {
        if let Some((value, ty)) = input.after("ghost")? {
            let definition = read_operation(input.expect("=")?, &mut self.reader, ty)?;
            self.reader.define_ghost(input, value, definition)?;
            return Ok(true);
        }
        if input.eat("twin") {
            let value = self.reader.value(input, Type::Void)?;
            let twin = self.reader.value(input.expect(",")?, Type::Void)?;
            self.reader.function().parts_mut().ghosts.twins.insert(value, twin);
            return Ok(true);
        }
        let parts = self.reader.function().parts_mut();
        let records = &mut parts.body.records;
        if let Some(value) = input.after("early")? {
            parts.ghosts.early.insert(value);
        } else if let Some(stop) = input.after("hidden")? {
            records.hidden.insert(stop);
        } else if let Some(loc) = input.after("displaced")? {
            records.displaced.insert(loc, input.get()?);
        } else {
            let read_position = |input: &mut Parser| {
                let blank = Position::blank();
                let scope = parts.scope.unwrap_or(blank.scope);
                let position = input.fields(Position { file: File::new(0), scope, function: scope, ..blank })?;
                input.mention("file", position.file.as_u32());
                Ok(position)
            };
            return Ok(input.entry("s", parts.slots, Text::parse_bare)?
                || input.entry("p", &mut records.pieces, Text::parse_bare)?
                || input.entry("loc", &mut records.positions, read_position)?);
        }
        Ok(true)
    }

    fn read_heading(&mut self, input: &mut Parser) -> Parsed<()> {
        self.check_no_records_wait(input)?;
        let (block, mut label, mut sources) = (input.get()?, None, Vec::new());
        input.field("label", &mut label)?;
        self.reader.function().parts_mut().body.code.set_label(block, label);
        if input.eat("from") {
            sources = input.list(|input| Ok((input.get()?, input.after("/")?)))?;
        }
        self.blocks.push(Listed { block, line: input.expect(":")?.line(), sources, insts: Vec::new() });
        Ok(())
    }

    fn read_record(&mut self, input: &mut Parser) -> Parsed<Option<Record>> {
        let value = |reader: &mut R, input: &mut Parser| {
            (!input.expect(",")?.eat("none")).then(|| reader.value(input, Type::Void)).transpose()
        };
        Ok(if input.eat("stop") {
            Some(Record::Stop(Text::parse_bare(input)?))
        } else if let Some(piece) = input.after("bind")? {
            Some(Record::Bind(piece, value(&mut self.reader, input)?))
        } else if input.eat("assign") {
            Some(Record::Assign(self.reader.value(input, Type::Void)?, value(&mut self.reader, input)?))
        } else if input.eat("rejoin") {
            let name = self.reader.value(input, Type::Void)?;
            value(&mut self.reader, input)?.map(|phi| Record::Rejoin(name, phi))
        } else if let Some(label) = input.after("label")? {
            let mut inlined_at = None;
            input.field("inlined_at", &mut inlined_at)?;
            Some(Record::Label(label, inlined_at))
        } else if let Some(loc) = input.after("fault")? {
            Some(Record::Fault(loc))
        } else {
            input.after("stale")?.map(Record::Stale)
        })
    }

    fn read_inst(&mut self, input: &mut Parser) -> Parsed<()> {
        let Some(listed) = self.blocks.last_mut() else { return input.expected("a declaration or a block") };
        let inst = self.reader.inst(input)?;
        listed.insts.push(inst);
        input.lines.insert((self.reader.function().parts().symbol, Some(inst.index())), input.line());
        let Body { code, records } = self.reader.function().parts_mut().body;
        R::Form::set_loc(&mut code[inst], input.after("at")?);
        self.records.drain(..).for_each(|record| records.push(Site::Before(inst), record));
        if input.eat("to") {
            input.list(|input| {
                let (edge, mut likelihood) = (code.add_edge(listed.block, input.get()?), Likelihood::Even);
                input.field("likelihood", &mut likelihood).map(|_| code.set_likelihood(edge, likelihood))
            })?;
        }
        Ok(())
    }

    fn check_no_records_wait(&self, input: &Parser) -> Parsed<()> {
        if self.records.is_empty() { Ok(()) } else { input.fail("the records above have no instruction after them") }
    }
}

/// Orders the blocks and the edges into them as the text does, then fills the blocks.
fn arrange<I: Instruction>(body: &mut Body<I>, blocks: &[Listed<I::Id>]) -> Parsed<()> {
    let mut listed = FxHashSet::default();
    if let Some(again) = blocks.iter().find(|this| !listed.insert(this.block)) {
        return Err(Error::at_line(again.line, format!("{} is defined twice", again.block)));
    }
    let mut edges = FxHashMap::default();
    for &Listed { block, line, .. } in blocks {
        for (position, &edge) in body.code.outgoing(block).iter().enumerate() {
            let target = body.code.target(edge);
            if !listed.contains(&target) {
                return Err(Error::at_line(line, format!("{block} leads to {target}, which is not defined")));
            }
            edges.entry((target, (block, None))).or_insert(edge);
            edges.insert((target, (block, Some(position as u32))), edge);
        }
    }
    let absent: Vec<Block> = body.code.blocks().filter(|block| !listed.contains(block)).collect();
    body.remove_blocks(&absent);
    blocks.windows(2).for_each(|pair| body.code.move_block_after(pair[1].block, pair[0].block));
    for Listed { block, line, sources, .. } in blocks.iter().filter(|this| !this.sources.is_empty()) {
        let order: Vec<Edge> = sources.iter().filter_map(|&source| edges.get(&(*block, source)).copied()).collect();
        let distinct = order.iter().collect::<FxHashSet<_>>().len();
        if distinct != sources.len() || distinct != body.code.incoming(*block).len() {
            return Err(Error::at_line(*line, format!("`from` must name each edge into {block} once")));
        }
        body.code.order_incoming(*block, &order);
    }
    for Listed { block, insts, .. } in blocks {
        insts.iter().for_each(|&inst| body.code.place_last(inst, *block));
    }
    Ok(())
}

/// An IR operation with its arguments.
pub(super) fn read_operation(input: &mut Parser, reader: &mut impl FormReader, ty: Type) -> Parsed<Inst> {
    let (op, flags) = (input.get()?, input.flags()?);
    let args = Args::from_vec(input.operands(|input| reader.value(input, ty))?);
    Ok(Inst { op, ty, flags, args, detail: input.after("with")?.map(Arc::new), loc: None })
}

impl Parser<'_> {
    pub fn flags(&mut self) -> Parsed<Flags> {
        if Flags::starts(self.peek()) { self.get() } else { Ok(Flags::empty()) }
    }

    /// An instruction's operands, if it has any.
    pub fn operands<T>(&mut self, read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if matches!(self.peek(), "" | "with" | "at" | "to" | "{") { Ok(Vec::new()) } else { self.list(read) }
    }
}
