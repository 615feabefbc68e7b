//! Blocks, the instructions that join them, and phis.

use super::instructions::WRONG_TYPES;
use super::names::Local;
use super::{Builder, Mode, Parts};
use crate::constants::{flags, literal};
use crate::cursor::{Cursor, Result, show};
use crate::metadata::integer;
use crate::symbols::Definition;
use crate::types::Ty;
use body::Likelihood;
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use ir::{Block, Detail, Flags, Inst, Op, Symbol, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The blocks of the text. They keep their numbers in the code, and any others come after them.
#[derive(Default)]
pub struct Blocks<'a> {
    starts: PrimaryMap<Block, Cursor<'a>>,
    is_reached: SecondaryMap<Block, bool>,
    /// Those that are reached and not yet read. Taking the first keeps to the order of the text where it can.
    waiting: BinaryHeap<Reverse<Block>>,
    /// For each block whose address is taken: its label, and the block whose `indirectbr` leads to it.
    labels: FxHashMap<Block, (Symbol, Option<Block>)>,
    /// For each destination of the latest terminator, the position of its edge.
    edge_positions: Vec<u32>,
}

pub struct PendingPhi {
    block: Block,
    ty: Ty,
    parts: Parts,
    /// The offset of its inputs in the text.
    inputs: usize,
}

impl<'a> Builder<'a> {
    /// Finds each label. `unnamed` is the number of an entry block that has none.
    pub(super) fn find_blocks(&mut self, definition: &Definition<'a>, unnamed: u64) -> Result<()> {
        let mut cursor = self.cursor;
        loop {
            cursor.skip_line_ends();
            if cursor.offset() >= definition.end {
                break;
            }
            let mut after = cursor;
            let may_be_label = !matches!(cursor.peek(), b'%' | b'#' | b']');
            let label = may_be_label.then(|| after.bare_name().ok().filter(|_| after.eat(b':'))).flatten();
            if label.is_some() || self.blocks.starts.is_empty() {
                let block = self.function.body.code.append_block();
                self.blocks.starts.push(if label.is_some() { after } else { cursor });
                match label {
                    Some(name) => self.names.define(name, Local::Block(block), &cursor)?,
                    None => self.names.define_number(unnamed, Local::Block(block)),
                }
            }
            cursor.skip_line();
        }
        self.require(!self.blocks.starts.is_empty(), "the function has no blocks")?;
        for &(name, symbol) in &definition.labels {
            let block = self.block_named(name)?;
            self.blocks.labels.insert(block, (symbol, None));
        }
        self.reach(Block::new(0));
        Ok(())
    }

    fn reach(&mut self, block: Block) {
        if !std::mem::replace(&mut self.blocks.is_reached[block], true) {
            self.blocks.waiting.push(Reverse(block));
        }
    }

    pub(super) fn enter_next_block(&mut self) -> bool {
        let Some(Reverse(block)) = self.blocks.waiting.pop() else { return false };
        (self.block, self.cursor) = (block, self.blocks.starts[block]);
        true
    }

    /// Drops the blocks that were not reached, and gives a block to each label that nothing jumps to.
    pub(super) fn finish_blocks(&mut self, definition: &Definition) {
        let body = &mut self.function.body;
        let unreached: Vec<_> = self.blocks.starts.keys().filter(|&block| !self.blocks.is_reached[block]).collect();
        body.remove_blocks(&unreached);
        let landed: FxHashSet<_> = self.blocks.labels.values().filter(|it| it.1.is_some()).map(|it| it.0).collect();
        for &(_, label) in definition.labels.iter().filter(|label| !landed.contains(&label.1)) {
            let block = body.code.append_block();
            body.code.set_label(block, Some(label));
            body.code.append(block, Inst::new(Op::Trap, Type::Void, &[]));
        }
    }

    fn block_named(&self, name: &[u8]) -> Result<Block> {
        match self.names.get(name) {
            Some(Local::Block(block)) => Ok(block),
            _ => self.cursor.fail(format!("the function has no block `%{}`", show(name))),
        }
    }

    fn destination(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        let name = self.cursor.name(b'%')?;
        let block = self.block_named(name)?;
        self.require(block.index() != 0, "nothing may jump to the entry block")?;
        Ok(block)
    }

    fn link(&mut self, to: Block) {
        self.function.body.code.add_edge(self.block, to);
        self.reach(to);
    }

    fn follow(&mut self) -> Result<()> {
        self.destination().map(|block| self.link(block))
    }

    pub(super) fn branch(&mut self) -> Result<()> {
        self.blocks.edge_positions.clear();
        if self.cursor.eat_word("i1") {
            let condition = self.value(Type::I1)?;
            self.effect(Op::Branch, &[condition]);
            self.blocks.edge_positions.extend([0, 1]);
            self.cursor.expect(b',')?;
            self.follow()?;
            self.cursor.expect(b',')?;
        } else {
            self.effect(Op::Jump, &[]);
        }
        self.follow()
    }

    /// Cases that lead to one block share one edge.
    pub(super) fn switch(&mut self) -> Result<()> {
        let value = self.typed_value()?;
        let ty = self.ty(value);
        self.require(ty.is_int(), WRONG_TYPES)?;
        self.cursor.expect(b',')?;
        let default = self.destination()?;
        self.link(default);
        let mut positions = FxHashMap::from_iter([(default, 0)]);
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        self.blocks.edge_positions = vec![0];
        self.cursor.expect(b'[')?;
        loop {
            self.cursor.skip_line_ends();
            if self.cursor.eat(b']') {
                break;
            }
            self.module.types.parse(&mut self.cursor)?;
            let Some(case) = literal(&mut self.cursor, ty)? else { return self.cursor.expected("a number") };
            self.require(seen.insert(case), "the switch has this case twice")?;
            self.cursor.expect(b',')?;
            let (block, next) = (self.destination()?, positions.len() as u32);
            let position = *positions.entry(block).or_insert(next);
            if position == next {
                self.link(block);
            }
            cases.push((case, position));
            self.blocks.edge_positions.push(position);
        }
        self.add(Inst::new(Op::Switch, Type::Void, &[value]).with_detail(Detail::Cases(cases)));
        Ok(())
    }

    /// Each label goes on a landing block of its own, so that no edge of the jump ever needs to be split.
    pub(super) fn indirect_branch(&mut self) -> Result<Parts> {
        let address = self.typed_address()?;
        self.cursor.expect(b',')?;
        self.cursor.expect(b'[')?;
        let mut is_first = true;
        while self.cursor.next_item(b']', &mut is_first)? {
            let target = self.destination()?;
            let Some((label, jumper)) = self.blocks.labels.get_mut(&target) else { continue };
            if let Some(other) = jumper.replace(self.block) {
                self.require(other == self.block, "two `indirectbr` instructions to one label are not supported")?;
                continue;
            }
            let code = &mut self.function.body.code;
            let previous = code.previous_block(target).unwrap_or(self.block);
            let landing = code.add_block_after(previous);
            code.set_label(landing, Some(*label));
            code.append(landing, Inst::new(Op::Jump, Type::Void, &[]));
            code.add_edge(self.block, landing);
            code.add_edge(landing, target);
            self.reach(target);
        }
        Ok(match self.function.body.code.outgoing(self.block) {
            [] => self.effect(Op::Unreachable, &[]),
            _ => self.effect(Op::IndirectJump, &[address]),
        })
    }

    pub(super) fn ret(&mut self) -> Result<Parts> {
        let ty = self.module.types.parse(&mut self.cursor)?;
        let parts = if matches!(ty, Ty::Void) { Parts::new() } else { self.operand(&ty)? };
        let declared = self.function.signature.results.iter().map(|result| result.ty);
        self.require(declared.eq(parts.iter().map(|&part| self.ty(part))), "the function returns another type")?;
        Ok(self.effect(Op::Return, &parts))
    }

    /// A call with several ways out is a call and then a choice among them. Only `asm goto` can be compiled; the rest
    /// is read for verifying.
    pub(super) fn unwinding(&mut self, opcode: &[u8]) -> Result<Parts> {
        if !self.module.options.verify_only && opcode != b"callbr" {
            return self.cursor.fail(format!(
                "exception handling (`{}`) is not supported: Candor compiles C, without `-fexceptions` where a \
                 clean-up would have to run",
                show(opcode)
            ));
        }
        if opcode == b"resume" {
            self.typed_parts()?;
            return Ok(self.effect(Op::Unreachable, &[]));
        }
        if opcode == b"landingpad" {
            return self.landing_pad();
        }
        let mut results = self.call(Flags::empty())?;
        self.require(!self.is_terminated(), "the intrinsic cannot be invoked")?;
        let way = results.last().is_some_and(|&last| self.tells_way_out(last)).then(|| results.pop()).flatten();
        self.require(way.is_some() || self.module.options.verify_only, "`asm goto` needs clang 15 or later")?;
        self.cursor.skip_line_ends();
        self.cursor.expect_word("to")?;
        self.follow()?;
        if self.cursor.eat_word("unwind") {
            self.follow()?;
        } else {
            self.cursor.expect(b'[')?;
            let mut is_first = true;
            while self.cursor.next_item(b']', &mut is_first)? {
                self.follow()?;
            }
        }
        let ways = self.function.body.code.outgoing(self.block).len() as u32;
        let way = way.unwrap_or_else(|| self.undefined(Type::I32));
        let cases = (1..ways).map(|way| (way.into(), way)).collect();
        self.blocks.edge_positions = (0..ways).collect();
        self.add(Inst::new(Op::Switch, Type::Void, &[way]).with_detail(Detail::Cases(cases)));
        Ok(results)
    }

    fn landing_pad(&mut self) -> Result<Parts> {
        let ty = self.module.types.parse(&mut self.cursor)?;
        loop {
            let mut clause = self.cursor;
            clause.skip_line_ends();
            if !matches!(clause.word(), b"cleanup" | b"catch" | b"filter") {
                return self.filled(&ty, Self::undefined);
            }
            clause.skip_item()?;
            self.cursor = clause;
        }
    }

    /// Reads the `branch_weights` of the terminator that was just made.
    pub(super) fn weigh_edges(&mut self, node: Cursor<'a>) {
        let code = &mut self.function.body.code;
        let edges = code.outgoing(self.block).to_vec();
        let given: Vec<_> = self.module.metadata.list(Some(node)).filter_map(integer).collect();
        let positions = &self.blocks.edge_positions;
        if given.len() != positions.len() || positions.iter().max().is_none_or(|&last| last as usize + 1 != edges.len())
        {
            return;
        }
        let mut weights = vec![0u64; edges.len()];
        for (&position, weight) in positions.iter().zip(given) {
            weights[position as usize] += u64::from(weight as u32);
        }
        let heaviest = weights.iter().copied().max().unwrap_or(0);
        for (edge, weight) in edges.into_iter().zip(weights) {
            match heaviest / weight.max(1) {
                500.. => code.set_likelihood(edge, Likelihood::Rare),
                4.. => code.set_likelihood(edge, Likelihood::Less),
                _ => {}
            }
        }
    }

    pub(super) fn phi(&mut self) -> Result<Parts> {
        let code = &self.function.body.code;
        let is_at_start = code.last(self.block).is_none_or(|last| code[last].op == Op::Phi);
        self.require(
            is_at_start && self.block.index() != 0,
            "a phi must be at the start of a block that is jumped to",
        )?;
        flags(&mut self.cursor)?;
        let ty = self.module.types.parse(&mut self.cursor)?;
        let parts = self.filled(&ty, |this, ty| this.emit(Op::Phi, ty, &[]))?;
        self.phis.push(PendingPhi { block: self.block, ty, parts: parts.clone(), inputs: self.cursor.offset() });
        loop {
            self.cursor.skip_group(b'[', b']')?;
            if !self.cursor.eat_operand_comma() {
                return Ok(parts);
            }
        }
    }

    /// Gives each phi its inputs, in the order of its block's edges.
    pub(super) fn complete_phis(&mut self) -> Result<()> {
        self.mode = Mode::BeforeTerminator;
        // For each predecessor, where its value is written. Earlier phis leave behind offsets outside this one's text.
        let mut offsets: SecondaryMap<Block, usize> = SecondaryMap::new();
        for phi in std::mem::take(&mut self.phis) {
            self.cursor = self.cursor.moved_to(phi.inputs);
            while self.cursor.eat(b'[') {
                let offset = self.cursor.offset();
                self.cursor.skip_item()?;
                self.cursor.expect(b',')?;
                let name = self.cursor.name(b'%')?;
                offsets[self.block_named(name)?] = offset;
                self.cursor.expect(b']')?;
                self.cursor.eat(b',');
            }
            let text = phi.inputs..self.cursor.offset();
            for index in 0..self.function.body.code.incoming(phi.block).len() {
                let code = &self.function.body.code;
                self.block = code.source(code.incoming(phi.block)[index]);
                let jumper = code.label(self.block).and_then(|_| code.predecessors(self.block).next());
                let offset = offsets[jumper.unwrap_or(self.block)];
                self.require(text.contains(&offset), "the phi lacks an input for one of its block's predecessors")?;
                self.cursor = self.cursor.moved_to(offset);
                for (&part, input) in phi.parts.iter().zip(self.operand(&phi.ty)?) {
                    self.function.body.code[part].args.push(input);
                }
            }
        }
        Ok(())
    }
}
