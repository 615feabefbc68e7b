//! Blocks, the instructions that join them, and phis.

use super::builder::{Builder, Mode, Parts};
use super::calls;
use super::exceptions::LandingPads;
use super::operands::{parts, value};
use crate::decode::cursor::Result;
use crate::decode::types::Ty;
use crate::syntax::{Atom, BlockData, Call, Callee, Exits, Name, Operand};
use body::Likelihood;
use cranelift_entity::{EntityRef, SecondaryMap};
use ir::{Block, Build, Detail, Inst, Op, Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The blocks of the text keep their numbers in the code, and any others come after them.
#[derive(Default)]
pub struct Control<'a> {
    is_reached: Vec<bool>,
    /// Those that are reached and not yet lowered. Taking the first keeps to the order of the text where it can.
    waiting: BinaryHeap<Reverse<Block>>,
    /// For each block whose address is taken: its label, and the block whose `indirectbr` leads to it.
    labels: FxHashMap<Block, (Symbol, Option<Block>)>,
    /// For each destination of the latest terminator, the position of its edge.
    edge_positions: Vec<u32>,
    phis: Vec<PendingPhi<'a>>,
    pub pads: LandingPads,
}

struct PendingPhi<'a> {
    block: Block,
    offset: usize,
    parts: Parts,
    inputs: &'a [Operand],
}

impl<'a> Control<'a> {
    pub fn new(build: &mut Builder, blocks: &[BlockData], labels: &[(Name, Symbol)]) -> Result<Self> {
        let mut control = Control { is_reached: vec![false; blocks.len()], ..Control::default() };
        for data in blocks {
            let block = build.function.body.code.append_block();
            build.locals.define_block(data.name, block, &build.at.moved_to(data.offset))?;
        }
        for &(name, symbol) in labels {
            control.labels.insert(build.locals.block(name, &build.at)?, (symbol, None));
        }
        control.reach(Block::new(0));
        Ok(control)
    }

    fn reach(&mut self, block: Block) {
        if !std::mem::replace(&mut self.is_reached[block.index()], true) {
            self.waiting.push(Reverse(block));
        }
    }

    pub fn next_block(&mut self) -> Option<Block> {
        self.waiting.pop().map(|next| next.0)
    }

    fn link(&mut self, build: &mut Builder, to: Block) {
        build.function.body.code.add_edge(build.block, to);
        self.reach(to);
    }

    /// Gives the block an edge for each destination.
    fn link_all(&mut self, build: &mut Builder, destinations: &[Operand]) -> Result<()> {
        self.edge_positions.clear();
        self.edge_positions.extend(0..destinations.len() as u32);
        destinations.iter().try_for_each(|to| destination(build, to).map(|block| self.link(build, block)))
    }

    pub fn branch(&mut self, build: &mut Builder, operands: &[Operand]) -> Result<()> {
        if let [condition, _, _] = operands {
            let condition = value(build, condition)?;
            build.effect(Op::Branch, &[condition]);
            return self.link_all(build, &operands[1..]);
        }
        build.effect(Op::Jump, &[]);
        self.link_all(build, operands)
    }

    /// Cases that lead to one block share one edge.
    pub fn switch(&mut self, build: &mut Builder, operands: &[Operand]) -> Result<()> {
        let is_wide = matches!(operands[0].ty, Ty::Wide(_));
        let chosen = if is_wide { case_number(build, operands)? } else { value(build, &operands[0])? };
        self.link_all(build, &operands[1..2])?;
        let mut positions = FxHashMap::from_iter([(destination(build, &operands[1])?, 0)]);
        let (mut cases, mut seen) = (Vec::new(), FxHashSet::default());
        for ([case, to], number) in operands[2..].as_chunks().0.iter().zip(1..) {
            let case = match case.atom {
                _ if is_wide => ir::Bits::new(number),
                Atom::Literal(case) => case,
                _ => return build.at.fail("a case must be a number"),
            };
            build.require(seen.insert(case), "the switch has a case twice")?;
            let (block, next) = (destination(build, to)?, positions.len() as u32);
            let position = *positions.entry(block).or_insert(next);
            if position == next {
                self.link(build, block);
            }
            cases.push((case.get(), position));
            self.edge_positions.push(position);
        }
        build.add(Inst::new(Op::Switch, Type::Void, &[chosen]).with_detail(Detail::Cases(cases)));
        Ok(())
    }

    /// Each label goes on a landing block of its own, so that no edge of the jump ever needs to be split.
    pub fn indirect_branch(&mut self, build: &mut Builder, operands: &[Operand]) -> Result<Parts> {
        let address = value(build, &operands[0])?;
        self.edge_positions.clear();
        for to in &operands[1..] {
            let target = destination(build, to)?;
            let Some((label, jumper)) = self.labels.get_mut(&target) else { continue };
            if let Some(other) = jumper.replace(build.block) {
                build.require(other == build.block, "two `indirectbr` instructions to one label are not supported")?;
                continue;
            }
            let code = &mut build.function.body.code;
            let previous = code.previous_block(target).unwrap_or(build.block);
            let landing = code.add_block_after(previous);
            code.set_label(landing, Some(*label));
            code.append(landing, Inst::new(Op::Jump, Type::Void, &[]));
            code.add_edge(build.block, landing);
            code.add_edge(landing, target);
            self.reach(target);
        }
        Ok(match build.function.body.code.outgoing(build.block) {
            [] => build.effect(Op::Unreachable, &[]),
            _ => build.effect(Op::IndirectJump, &[address]),
        })
    }

    pub fn invoke(&mut self, build: &mut Builder, mut call: Call, operands: &[Operand]) -> Result<Parts> {
        let (arguments, destinations) = operands.split_at(operands.len() - 2);
        call.flags |= ir::Flags::INVOKE;
        let results = calls::call(build, call, arguments)?;
        build.require(!build.is_terminated(), "the intrinsic cannot be invoked")?;
        self.pads.check_unwind(build, destination(build, &destinations[1])?)?;
        self.link_all(build, destinations)?;
        let code = &mut build.function.body.code;
        let unwinds = code.outgoing(build.block)[1];
        code.set_likelihood(unwinds, Likelihood::Rare);
        Ok(results)
    }

    /// `asm goto` is a call and then a choice among its ways out.
    pub fn branching_call(&mut self, build: &mut Builder, call: Call, operands: &[Operand]) -> Result<Parts> {
        let Exits::Labels(ways) = call.exits else { unreachable!("it is a `callbr`") };
        let tells_way_out = matches!(&call.callee, Callee::Asm(asm) if asm.labels() > 0);
        build.require(tells_way_out || build.module.options.verify_only, "`asm goto` needs clang 15 or later")?;
        let (arguments, destinations) = operands.split_at(operands.len() - ways);
        let mut results = calls::call(build, call, arguments)?;
        build.require(!build.is_terminated(), "the intrinsic cannot be invoked")?;
        self.link_all(build, destinations)?;
        let way = tells_way_out.then(|| results.pop()).flatten().unwrap_or_else(|| build.undefined(Type::I32));
        let cases = (1..ways as u32).map(|way| (way.into(), way)).collect();
        build.add(Inst::new(Op::Switch, Type::Void, &[way]).with_detail(Detail::Cases(cases)));
        Ok(results)
    }

    /// Applies the `branch_weights` of the terminator that was just made.
    pub fn weigh_edges(&self, build: &mut Builder, given: &[u32]) {
        let code = &mut build.function.body.code;
        let (edges, positions) = (code.outgoing(build.block).to_vec(), &self.edge_positions);
        if given.len() != positions.len() || positions.iter().max().is_none_or(|&last| last as usize + 1 != edges.len())
        {
            return;
        }
        let mut weights = vec![0u64; edges.len()];
        for (&position, &weight) in positions.iter().zip(given) {
            weights[position as usize] += u64::from(weight);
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

    pub fn phi(&mut self, build: &mut Builder, ty: &Ty, inputs: &'a [Operand]) -> Result<Parts> {
        let code = &build.function.body.code;
        let is_at_start = code.last(build.block).is_none_or(|last| code[last].op == Op::Phi);
        build.require(
            is_at_start && build.block.index() != 0,
            "a phi must be at the start of a block that is jumped to",
        )?;
        let parts = build.filled(ty, |build, ty| build.emit(Op::Phi, ty, &[]))?;
        self.phis.push(PendingPhi { block: build.block, offset: build.at.offset(), parts: parts.clone(), inputs });
        Ok(parts)
    }

    /// Drops the blocks that were not reached, gives a block to each label that nothing jumps to, and completes the phis.
    pub fn finish(self, build: &mut Builder, labels: &[(Name, Symbol)]) -> Result<()> {
        let body = &mut build.function.body;
        let unreached: Vec<_> = (0..self.is_reached.len()).filter(|&it| !self.is_reached[it]).map(Block::new).collect();
        body.remove_blocks(&unreached);
        let landed: FxHashSet<_> = self.labels.values().filter(|it| it.1.is_some()).map(|it| it.0).collect();
        for &(_, label) in labels.iter().filter(|label| !landed.contains(&label.1)) {
            let block = body.code.append_block();
            body.code.set_label(block, Some(label));
            body.code.append(block, Inst::new(Op::Trap, Type::Void, &[]));
        }
        self.pads.finish(build)?;
        complete_phis(build, &self.phis)
    }
}

/// For a switch on over 128 bits: which case matches, counting from 1.
fn case_number(build: &mut Builder, operands: &[Operand]) -> Result<Value> {
    let (chosen, mut found) = (parts(build, &operands[0])?, build.constant(Type::I32, 0));
    for (case, number) in operands[2..].iter().step_by(2).zip(1..) {
        let (case, number) = (parts(build, case)?, build.constant(Type::I32, number));
        let matches = super::words::compare(build, ir::Condition::Eq, &chosen, &case);
        found = build.select(matches, number, found);
    }
    Ok(found)
}

/// Gives each phi its inputs, in the order of its block's edges.
fn complete_phis(build: &mut Builder, phis: &[PendingPhi]) -> Result<()> {
    build.mode = Mode::BeforeTerminator;
    // For each predecessor: the latest phi that names it, and the input there.
    let mut inputs: SecondaryMap<Block, Option<(usize, &Operand)>> = SecondaryMap::new();
    for (number, phi) in phis.iter().enumerate() {
        build.go_to(phi.offset);
        for [input, from] in phi.inputs.as_chunks().0 {
            inputs[block(build, from)?] = Some((number, input));
        }
        for index in 0..build.function.body.code.incoming(phi.block).len() {
            let code = &build.function.body.code;
            build.block = code.source(code.incoming(phi.block)[index]);
            let jumper = code.label(build.block).and_then(|_| code.predecessors(build.block).next());
            let Some((_, input)) = inputs[jumper.unwrap_or(build.block)].filter(|input| input.0 == number) else {
                return build.at.fail("the phi lacks an input for one of its block's predecessors");
            };
            for (&part, input) in phi.parts.iter().zip(parts(build, input)?) {
                build.function.body.code[part].args.push(input);
            }
        }
    }
    Ok(())
}

fn block(build: &Builder, operand: &Operand) -> Result<Block> {
    let Atom::Local(name) = operand.atom else { unreachable!("a block is decoded as a name") };
    build.locals.block(name, &build.at)
}

fn destination(build: &Builder, operand: &Operand) -> Result<Block> {
    let block = block(build, operand)?;
    build.require(block.index() != 0, "nothing may jump to the entry block").map(|()| block)
}

pub fn ret(build: &mut Builder, result: Option<&Operand>) -> Result<Parts> {
    let parts = result.map_or(Ok(Parts::new()), |result| parts(build, result))?;
    let declared = build.function.signature.results.iter().map(|result| result.ty);
    build.require(declared.eq(parts.iter().map(|&part| build.ty(part))), "the function returns another type")?;
    Ok(build.effect(Op::Return, &parts))
}
