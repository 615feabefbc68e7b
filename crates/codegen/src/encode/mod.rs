//! Turns a function into bytes.
//!
//! Everything but jumps and padding is encoded once, into a draft with gaps. The gaps are then sized and filled.

mod call_sites;
mod draft;
mod relax;
mod unwind;

pub use draft::{Draft, Piece};
pub use unwind::FrameState;

use crate::Context;
use cranelift_entity::SecondaryMap;
use draft::{Gap, Mark};
use mir::{Block, Editor, Encoded, Inst, Op};
use smallvec::SmallVec;

pub trait Encoding {
    /// The function's bytes, and with `listing` its assembly text too. Targets implement it with [`assemble`].
    fn encode(&self, function: &Editor, context: &Context, listing: bool) -> Encoded;

    /// The text for an allocated operand of inline assembly, if it suits the modifier.
    fn spell(&self, _: &ir::Unit, _: mir::Operand, _: &ir::Asm, _number: usize, _modifier: &str) -> Option<String> {
        None
    }
}

pub fn encode(function: &Editor, context: &Context, listing: bool) -> Encoded {
    context.target.encode(function, context, listing)
}

/// A target's encoder for one function.
pub trait Assembler {
    /// What decides a conditional jump.
    type Test: Copy;

    /// The relocation for a jump table's entry: 32 bits, relative to its own place.
    const RELATIVE_32: u32;

    /// In bytes.
    fn function_alignment(&self) -> u32;

    /// The frame before the first instruction.
    fn initial_frame(&self) -> FrameState;

    /// Follows an instruction of a prologue or an epilogue.
    fn step_frame(&self, inst: &Inst, frame: &mut FrameState);

    /// Encodes an instruction of `block` that is no jump to a block.
    fn instruction(&mut self, inst: &Inst, block: Block, frame: &FrameState, draft: &mut Draft);

    /// Encodes the members of a bundle, with the jumps among them.
    fn bundle(&mut self, _members: &[&Inst], _block: Block, _draft: &mut Draft) {
        unreachable!("the target has no bundles")
    }

    /// For a conditional branch, tests of which one holds exactly when it takes its first edge (for `true`) or its
    /// second. Gives `None` for any other instruction, or if only the other edge can be put so.
    fn tests(&self, inst: &Inst, first_edge: bool) -> Option<SmallVec<[Self::Test; 2]>>;

    /// The size of the shortest jump that reaches `distance` bytes from its own start.
    fn jump_size(&self, test: Option<Self::Test>, distance: i64) -> u32;

    /// A jump of exactly `size` bytes. The label is given if a listing is wanted.
    fn jump(&mut self, test: Option<Self::Test>, distance: i64, size: u32, label: Option<&str>) -> Piece;

    /// Bytes that do nothing.
    fn padding(&mut self, size: u32) -> Piece;

    /// An instruction that ends the program.
    fn trap(&mut self) -> Piece;
}

pub fn assemble<A: Assembler>(assembler: &mut A, function: &Editor, listing: bool) -> Encoded {
    let code = function.code();
    let frames = unwind::states(assembler, function);
    let mut draft = Draft::new(listing);
    let mut gaps = Vec::new();
    let mut starts = SecondaryMap::<Block, Mark>::with_capacity(code.block_limit());
    let (mut extents, mut steps) = (Vec::with_capacity(code.inst_limit()), Vec::new());
    let (mut frame, mut align) = (assembler.initial_frame(), assembler.function_alignment());
    for block in code.blocks() {
        if function.alignments[block] > 0 {
            gaps.push((draft.gap(), Gap::Align(1 << function.alignments[block])));
            align = align.max(1 << function.alignments[block]);
        }
        starts[block] = draft.mark();
        draft.label(|| label(function, block));
        if let Some(entering) = &frames[block] {
            frame.change_to(entering, |step| steps.push((draft.mark(), step)));
        }
        for id in code.insts(block) {
            let (inst, start) = (&code[id], draft.mark());
            if inst.op == Op::Bundle {
                let members: SmallVec<[_; 8]> = mir::bundle::members(code, id).map(|member| &code[member]).collect();
                assembler.bundle(&members, block, &mut draft);
            } else if inst.is_bundled() {
                // Its bytes are its header's.
            } else if let Some(jumps) = jumps(assembler, function, block, inst) {
                gaps.extend(jumps.into_iter().map(|jump| (draft.gap(), jump)));
            } else if !inst.is_empty() {
                assembler.instruction(inst, block, &frame, &mut draft);
            }
            extents.push((id, start, draft.mark()));
            if inst.traits.contains(mir::Traits::FRAME) {
                let mut next = frame.clone();
                assembler.step_frame(inst, &mut next);
                frame.change_to(&next, |step| steps.push((draft.mark(), step)));
            }
        }
        // A return address or a label must lie within its function.
        if code.next_block(block).is_none() && code[code.terminator(block)].op == Op::Generic(ir::Op::Unreachable) {
            draft.append(assembler.trap());
        }
    }
    let layout = relax::Layout::new(assembler, &gaps, &starts);
    let mut encoded = draft.finish(&layout, |index| {
        let size = layout.size(index);
        match gaps[index].1 {
            Gap::Align(_) => assembler.padding(size),
            Gap::Jump(test, to) => {
                let distance = i64::from(layout.offset(starts[to])) - i64::from(layout.offset(gaps[index].0));
                assembler.jump(test, distance, size, listing.then(|| label(function, to)).as_deref())
            }
        }
    });
    draft.fill_tables(&mut encoded, A::RELATIVE_32, |block| layout.offset(starts[block]));
    encoded.align = align;
    encoded.signing = function.signature.attributes & ir::Attributes::SIGNING;
    encoded.extents.resize(code.inst_limit());
    for (id, start, end) in extents {
        encoded.extents[id] = layout.offset(start)..layout.offset(end);
    }
    let labels = code.blocks().filter_map(|block| Some((code.label(block)?, layout.offset(starts[block]))));
    encoded.labels = labels.collect();
    encoded.call_sites = call_sites::find(function, &encoded, |block| layout.offset(starts[block]));
    encoded.caught_types.clone_from(&function.frame.caught_types);
    encoded.unwind = steps.into_iter().map(|(mark, step)| (layout.offset(mark), step)).collect();
    unwind::merge_with_assembly(&mut encoded, function.symbol);
    encoded
}

/// What a listing calls the target of a relocation.
pub fn name(unit: &ir::Unit, function: &Editor, target: &mir::Referent) -> String {
    match target {
        mir::Referent::Symbol(symbol) => unit.symbols[*symbol].assembly_name(),
        mir::Referent::Routine(name) => name.clone(),
        mir::Referent::Code => format!(".Lcode{}", function.symbol.as_u32()),
        mir::Referent::Pool => format!(".Lpool{}", function.symbol.as_u32()),
    }
}

/// What a listing calls a block.
pub fn label(function: &Editor, block: Block) -> String {
    format!(".Lblock{}_{}", function.symbol.as_u32(), block.as_u32())
}

/// The jumps that a terminator comes to, given the block that follows it.
fn jumps<A: Assembler>(
    assembler: &A,
    function: &Editor,
    block: Block,
    inst: &Inst,
) -> Option<SmallVec<[Gap<A::Test>; 3]>> {
    if !inst.is_terminator() {
        return None;
    }
    let code = function.code();
    let next = code.next_block(block);
    let successor = |index: usize| code.target(code.outgoing(block)[index]);
    let (mut jumps, otherwise) = if mir::flow::is_jump(inst) {
        (SmallVec::new(), successor(0))
    } else {
        let choice = |first_edge| Some((assembler.tests(inst, first_edge)?, first_edge));
        let prefers_first = code.outgoing(block).len() != 2 || next != Some(successor(0));
        let (tests, first_edge) = choice(prefers_first).or_else(|| choice(!prefers_first))?;
        let taken = successor(usize::from(!first_edge));
        (tests.into_iter().map(|test| Gap::Jump(Some(test), taken)).collect(), successor(usize::from(first_edge)))
    };
    if next != Some(otherwise) {
        jumps.push(Gap::Jump(None, otherwise));
    }
    Some(jumps)
}
