//! The ways into, around and out of a loop, and the variables that count its iterations.

use crate::inspect::Inspect;
use body::{Dominators, Loop, Loops};
use ir::{Binary, Block, Code, Edge, Editor, Op, Value};
use smallvec::SmallVec;
use std::sync::Arc;

/// Passes look at every block of a loop, so nests deeper than this would take them quadratic time.
const MAX_HEIGHT: u32 = 6;

pub struct Nest {
    pub dominators: Arc<Dominators>,
    pub loops: Arc<Loops>,
}

/// A loop that is entered by one edge, from a block that leads nowhere else.
pub struct SimpleLoop<'a> {
    nest: &'a Nest,
    pub id: Loop,
    pub header: Block,
    pub blocks: &'a [Block],
    pub entry: Edge,
    /// The edge back to the header, if there is only one.
    pub back: Option<Edge>,
}

/// A phi of the header that gains the same amount in each iteration.
pub struct Induction {
    pub phi: Value,
    pub start: Value,
    pub step: Value,
    /// The sum that the next iteration starts with.
    pub next: Value,
}

impl Nest {
    pub fn new(code: &Code) -> Nest {
        Nest { loops: code.loops(), dominators: code.dominators() }
    }

    /// `None` if there are no loops, which the order of the blocks often shows at once.
    pub fn if_any(code: &Code) -> Option<Nest> {
        let mut passed = cranelift_entity::EntitySet::with_capacity(code.block_limit());
        let goes_back =
            code.blocks().any(|block| passed.insert(block) && code.successors(block).any(|next| passed.contains(next)));
        goes_back.then(|| Nest::new(code)).filter(|nest| nest.loops.iter().next().is_some())
    }

    /// Gives each loop a block of its own to be entered from. `None` if there are no loops.
    pub fn with_preheaders(editor: &mut Editor) -> Option<Nest> {
        let nest = Nest::if_any(editor)?;
        let mut is_stale = false;
        let all: Vec<_> = nest.loops.iter().map(|id| nest.entries(editor, id)).collect();
        for entries in all {
            let is_indirect = |&edge: &Edge| editor[editor.terminator(editor.source(edge))].op == Op::IndirectJump;
            if (entries.len() > 1 || editor.outgoing(editor.source(entries[0])).len() > 1)
                && !entries.iter().any(is_indirect)
            {
                editor.funnel_edges(&entries);
                is_stale = true;
            }
        }
        Some(if is_stale { Nest::new(editor) } else { nest })
    }

    pub fn entries(&self, code: &Code, id: Loop) -> SmallVec<[Edge; 4]> {
        let incoming = code.incoming(self.loops.header(id)).iter().copied();
        incoming.filter(|&edge| !self.loops.contains(id, code.source(edge))).collect()
    }

    /// The loops that have a preheader, inner ones first.
    pub fn shapes(&self, code: &Code) -> Vec<SimpleLoop<'_>> {
        let shape = |id| {
            let (header, blocks) = (self.loops.header(id), self.loops.blocks(id));
            let [entry] = self.entries(code, id)[..] else { return None };
            let back = code.incoming(header).iter().copied().find(|&edge| edge != entry);
            let back = back.filter(|_| code.incoming(header).len() == 2);
            let is_shallow =
                blocks.iter().all(|&block| self.loops.depth(block) - self.loops.depth(header) < MAX_HEIGHT);
            let is_usable = is_shallow && code.outgoing(code.source(entry)).len() == 1;
            is_usable.then_some(SimpleLoop { nest: self, id, header, blocks, entry, back })
        };
        self.loops.iter().filter_map(shape).collect()
    }
}

impl SimpleLoop<'_> {
    pub fn contains(&self, block: Block) -> bool {
        self.nest.loops.contains(self.id, block)
    }

    pub fn is_innermost(&self) -> bool {
        self.blocks.iter().all(|&block| self.nest.loops.innermost(block) == Some(self.id))
    }

    pub fn is_invariant(&self, code: &Code, value: Value) -> bool {
        code.block_of(value).is_none_or(|block| !self.contains(block))
    }

    /// The instruction before which to put what runs once before the loop.
    pub fn preheader_end(&self, code: &Code) -> Value {
        code.terminator(code.source(self.entry))
    }

    pub fn exits<'c>(&'c self, code: &'c Code) -> impl Iterator<Item = Edge> + 'c {
        let edges = self.blocks.iter().flat_map(|&block| code.outgoing(block)).copied();
        edges.filter(|&edge| !self.contains(code.target(edge)))
    }

    /// Every iteration that is followed by another runs this block.
    pub fn always_runs(&self, code: &Code, block: Block) -> bool {
        let mut latches = code.incoming(self.header).iter().filter(|&&edge| edge != self.entry);
        latches.all(|&edge| self.nest.dominators.dominates(block, code.source(edge)))
    }

    pub fn induction(&self, editor: &Editor, phi: Value) -> Option<Induction> {
        let back = self.back.filter(|_| editor.is_phi_of(phi, self.header) && editor.ty(phi).is_int())?;
        let next = editor.input(phi, back);
        let inst = &editor[next];
        let is_sum = matches!(inst.op, Op::Binary(Binary::Add) | Op::Offset) && inst.args[0] == phi;
        (is_sum && self.is_invariant(editor, inst.args[1])).then(|| Induction {
            phi,
            start: editor.input(phi, self.entry),
            step: inst.args[1],
            next,
        })
    }
}
