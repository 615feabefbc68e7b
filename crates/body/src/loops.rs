//! Natural loops and how they nest. A cycle with several entries is no loop.

use crate::{Block, Cfg, Dominators, entities};
use cranelift_entity::{PrimaryMap, SecondaryMap};

entities! {
    Loop "loop";
}

struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    blocks: Vec<Block>,
}

/// A snapshot: blocks added later count as outside every loop.
#[derive(Default)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
}

impl Loops {
    pub(crate) fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        let Loops { loops, innermost } = self;
        loops.clear();
        innermost.clear();
        let mut stack = Vec::new();
        for &header in dominators.reverse_postorder().iter().rev() {
            stack.extend(cfg.predecessors(header).filter(|&latch| dominators.dominates(header, latch)));
            if stack.is_empty() {
                continue;
            }
            let this = loops.push(LoopData { header, parent: None, depth: 1, blocks: Vec::new() });
            innermost[header] = Some(this);
            while let Some(block) = stack.pop() {
                let outermost = std::iter::successors(innermost[block], |&inner| loops[inner].parent).last();
                let entered_at = match outermost {
                    Some(found) if found == this => continue,
                    Some(inner) => {
                        loops[inner].parent = Some(this);
                        loops[inner].header
                    }
                    None => {
                        innermost[block] = Some(this);
                        block
                    }
                };
                stack.extend(cfg.predecessors(entered_at).filter(|&block| dominators.is_reachable(block)));
            }
        }
        for this in loops.keys().rev() {
            loops[this].depth = loops[this].parent.map_or(1, |parent| loops[parent].depth + 1);
        }
        for &block in dominators.reverse_postorder() {
            let mut around = innermost[block];
            while let Some(this) = around {
                loops[this].blocks.push(block);
                around = loops[this].parent;
            }
        }
    }

    /// Every loop, inner ones before those around them.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        self.loops.keys()
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loop that starts at this block.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&this| self.header(this) == block)
    }

    #[inline]
    pub fn header(&self, this: Loop) -> Block {
        self.loops[this].header
    }

    #[inline]
    pub fn parent(&self, this: Loop) -> Option<Loop> {
        self.loops[this].parent
    }

    /// Its blocks and its inner loops' blocks in reverse postorder, so the header first.
    pub fn blocks(&self, this: Loop) -> &[Block] {
        &self.loops[this].blocks
    }

    /// How many loops are around the block.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost(block).map_or(0, |this| self.loops[this].depth)
    }

    #[inline]
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        std::iter::successors(self.innermost(block), |&inner| self.parent(inner)).any(|around| around == this)
    }
}
