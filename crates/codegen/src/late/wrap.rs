//! Shrink-wrapping: finds the paths through a function that can do without its frame.
//!
//! A block has the frame if it lies between two that need it. The frame is set up on the edges into those blocks, and
//! taken down where they meet a path that never had it.

use super::live_units::units;
use body::{Instruction, Likelihood};
use cranelift_entity::SecondaryMap;
use mir::flow::ends_in_indirect_jump;
use mir::{Block, Code, Edge, Editor, Inst, Machine, Operand, Place, Traits};

/// The share of calls that must go without the frame.
const LEAST_SAVING: f32 = 0.1;
/// How many prologues and epilogues may be added.
const COPY_LIMIT: usize = 4;
/// A larger frame may be probed, with registers that are free only on entry.
const SIZE_LIMIT: u64 = 2048;

/// The blocks that start with a prologue, and those that end with an epilogue.
pub struct Wrapping {
    pub starts: Vec<Block>,
    pub exits: Vec<Block>,
}

impl Wrapping {
    pub fn whole(code: &Code) -> Self {
        Wrapping { starts: vec![code.entry()], exits: code.blocks().filter(|&block| returns(code, block)).collect() }
    }

    /// For allocated code whose frame has its size. It adds blocks on edges.
    pub fn shrunk(function: &mut Editor, machine: &Machine) -> Option<Self> {
        let saved = machine.callee_saved | machine.register(machine.stack_pointer).units;
        let needs = |inst: &Inst| (units(machine, inst.regs()) | inst.clobbers).intersects(saved);
        let code = function.code();
        let is_simple = function.frame.size <= SIZE_LIMIT && !function.frame.has_frame_pointer;
        let is_framed =
            is_simple.then(|| framed_blocks(function, |block| code.insts(block).any(|inst| needs(&code[inst]))))??;
        let mut this = Wrapping { starts: Vec::new(), exits: Vec::new() };
        for block in code.blocks().collect::<Vec<_>>() {
            let code = function.code();
            this.exits.extend((is_framed[block] && returns(code, block)).then_some(block));
            let crossing: Vec<_> = crossings(code, &is_framed, block).collect();
            if crossing.is_empty() {
                continue;
            }
            if is_framed[block] && crossing.len() == code.incoming(block).len() {
                this.starts.push(block);
                continue;
            }
            let previous = function.code().previous_block(block).expect("no edge leads to the entry");
            let middle = function.add_block_after(previous, Inst::jump());
            function.add_edge(middle, block, Likelihood::Even);
            crossing.into_iter().for_each(|edge| function.retarget_edge(edge, middle));
            if is_framed[block] { &mut this.starts } else { &mut this.exits }.push(middle);
        }
        Some(this)
    }
}

fn returns(code: &Code, block: Block) -> bool {
    code[code.terminator(block)].traits.contains(Traits::RETURN)
}

/// The edges into a block on which the frame comes or goes.
fn crossings(code: &Code, is_framed: &SecondaryMap<Block, bool>, block: Block) -> impl Iterator<Item = Edge> {
    code.incoming(block).iter().copied().filter(move |&edge| is_framed[code.source(edge)] != is_framed[block])
}

/// The blocks that have the frame, if enough paths avoid them. Calls and slots need it, and whatever else `needs` says.
pub fn framed_blocks(function: &Editor, needs: impl Fn(Block) -> bool) -> Option<SecondaryMap<Block, bool>> {
    let code = function.code();
    let takes_address = |inst: &Inst| inst.operands.iter().any(|operand| matches!(operand, Operand::Slot(..)));
    let uses_frame = |inst: &Inst| {
        inst.traits.contains(Traits::CALL) && !inst.is_terminator()
            || takes_address(inst)
            || inst.regs().any(|reg| matches!(reg.place, Place::Stack(_)))
    };
    let is_needy = |&block: &Block| code.insts(block).any(|inst| uses_frame(&code[inst])) || needs(block);
    if !function.may_shrink_wrap()
        || function.signature.attributes.intersects(ir::Attributes::PRESERVE_MOST | ir::Attributes::PRESERVE_NONE)
        || function.frame.is_dynamic
        || !function.frame.reserved.is_empty()
        || is_needy(&code.entry())
    {
        return None;
    }
    let needy: Vec<_> = code.blocks().filter(is_needy).collect();
    // Once a slot's address is out, any later instruction may use it.
    let exposed = needy.iter().copied().filter(|&block| code.insts(block).any(|inst| takes_address(&code[inst])));
    let is_exposed = closure(exposed.collect(), |block| code.successors(block));
    let is_after = closure(needy.clone(), |block| code.successors(block));
    let is_before = closure(code.blocks().filter(|&block| is_exposed[block]).chain(needy).collect(), |block| {
        code.predecessors(block)
    });

    let (dominators, frequencies) = (code.dominators(), code.frequencies());
    let mut is_framed = SecondaryMap::<Block, bool>::new();
    for &block in dominators.reverse_postorder() {
        is_framed[block] = is_after[block] && (is_before[block] || code.predecessors(block).all(|it| is_framed[it]));
    }
    let (mut copies, mut entries) = (0, 0.0);
    for block in code.blocks() {
        if !dominators.is_reachable(block)
            || crossings(code, &is_framed, block)
                .any(|edge| ends_in_indirect_jump(code, code.source(edge)) && code.label(block).is_some())
        {
            return None;
        }
        copies += usize::from(crossings(code, &is_framed, block).next().is_some());
        entries += crossings(code, &is_framed, block)
            .filter(|_| is_framed[block])
            .map(|edge| frequencies.edge(edge))
            .sum::<f32>();
    }
    ((1..=COPY_LIMIT + 1).contains(&copies) && entries <= 1.0 - LEAST_SAVING).then_some(is_framed)
}

fn closure<I: Iterator<Item = Block>>(mut pending: Vec<Block>, next: impl Fn(Block) -> I) -> SecondaryMap<Block, bool> {
    let mut is_reached = SecondaryMap::<Block, bool>::new();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block], true) {
            pending.extend(next(block));
        }
    }
    is_reached
}
