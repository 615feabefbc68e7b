//! Which blocks every path from the entry must pass to reach a block.

use crate::{Block, Cfg};
use cranelift_entity::EntityRef;

const UNREACHABLE: u32 = u32::MAX;

/// A snapshot: blocks added later count as unreachable.
#[derive(Default)]
pub struct Dominators {
    order: Vec<Block>,
    /// By block: its position in `order`.
    ranks: Vec<u32>,
    /// By rank.
    nodes: Vec<Node>,
    preorder: Vec<Block>,
}

#[derive(Clone, Copy)]
struct Node {
    /// The immediate dominator's rank.
    parent: u32,
    /// The subtree's position in `preorder`, and its size.
    position: u32,
    size: u32,
    /// Where the next child goes, while positions are given out.
    next_child: u32,
}

impl Dominators {
    /// The iteration of Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm", over the reverse postorder.
    pub(crate) fn compute(&mut self, cfg: &Cfg, reverse_postorder: &[Block]) {
        let Dominators { order, ranks, nodes, preorder } = self;
        reverse_postorder.clone_into(order);
        ranks.clear();
        ranks.resize(cfg.block_limit(), UNREACHABLE);
        order.iter().zip(0..).for_each(|(block, rank)| ranks[block.index()] = rank);
        nodes.clear();
        nodes.resize(order.len(), Node { parent: UNREACHABLE, position: 0, size: 1, next_child: 1 });
        nodes[0].parent = 0;

        let mut known = smallvec::SmallVec::<[u32; 8]>::new();
        // Also tells whether an edge leads back to the block.
        let mut find_parent = |nodes: &[Node], rank: usize| {
            let sources = cfg.predecessors(order[rank]).map(|predecessor| ranks[predecessor.index()]);
            known.clear();
            known.extend(sources.filter(|&source| source != UNREACHABLE));
            // Latest first, so that a long chain of exits to one block is climbed once.
            known.sort_unstable();
            let visited = known.iter().rev().copied().filter(|&source| nodes[source as usize].parent != UNREACHABLE);
            (visited.reduce(|a, b| meet(nodes, a, b)).unwrap_or(UNREACHABLE), known.last() >= Some(&(rank as u32)))
        };
        // Only the target of an edge that leads back can be wrong after a sweep, and only if its cycle is no loop.
        let mut headers = Vec::new();
        loop {
            for rank in 1..order.len() {
                let (parent, is_header) = find_parent(nodes, rank);
                nodes[rank].parent = parent;
                headers.extend(is_header.then_some(rank));
            }
            if headers.drain(..).all(|rank| find_parent(nodes, rank).0 == nodes[rank].parent) {
                break;
            }
        }

        for rank in (1..order.len()).rev() {
            let Node { parent, size, .. } = nodes[rank];
            nodes[parent as usize].size += size;
        }
        preorder.clone_from(order);
        for rank in 1..order.len() {
            let Node { parent, size, .. } = nodes[rank];
            let position = nodes[parent as usize].next_child;
            nodes[parent as usize].next_child += size;
            (nodes[rank].position, nodes[rank].next_child) = (position, position + 1);
            preorder[position as usize] = order[rank];
        }
    }

    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks, each directly followed by those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The block's position in the reverse postorder.
    #[inline]
    pub fn rank(&self, block: Block) -> Option<usize> {
        self.ranks.get(block.index()).filter(|&&rank| rank != UNREACHABLE).map(|&rank| rank as usize)
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.rank(block).filter(|&rank| rank > 0).map(|rank| self.order[self.nodes[rank].parent as usize])
    }

    /// A block dominates itself. An unreachable block neither dominates nor is dominated.
    #[inline]
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (Some(above), Some(below)) = (self.rank(above), self.rank(below)) else { return false };
        self.nodes[below].position.wrapping_sub(self.nodes[above].position) < self.nodes[above].size
    }

    /// The nearest block that dominates two reachable blocks.
    pub fn common(&self, first: Block, second: Block) -> Block {
        self.order[meet(&self.nodes, self.ranks[first.index()], self.ranks[second.index()]) as usize]
    }
}

fn meet(nodes: &[Node], mut first: u32, mut second: u32) -> u32 {
    while first != second {
        let later = if first > second { &mut first } else { &mut second };
        *later = nodes[*later as usize].parent;
    }
    first
}
