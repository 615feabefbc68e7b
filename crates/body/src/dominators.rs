//! Which blocks every path from the entry must pass to reach a block.

use crate::{Block, Cfg};
use cranelift_entity::SecondaryMap;

const UNREACHABLE: u32 = u32::MAX;

/// A snapshot: blocks added later count as unreachable.
pub struct Dominators {
    order: Vec<Block>,
    rank: SecondaryMap<Block, u32>,
    /// By rank: the immediate dominator's rank, the position in `preorder`, and the size of the subtree.
    parent: Vec<u32>,
    position: Vec<u32>,
    size: Vec<u32>,
    preorder: Vec<Block>,
}

impl Dominators {
    /// Cooper, Harvey and Kennedy's iteration over the reverse postorder.
    pub(crate) fn new(cfg: &Cfg) -> Self {
        let order = cfg.reverse_postorder();
        let mut rank = SecondaryMap::with_default(UNREACHABLE);
        rank.resize(cfg.block_limit());
        for (index, &block) in order.iter().enumerate() {
            rank[block] = index as u32;
        }
        let mut parent = vec![UNREACHABLE; order.len()];
        parent[0] = 0;
        let (mut changed, mut known) = (true, Vec::new());
        while std::mem::take(&mut changed) {
            for (index, &block) in order.iter().enumerate().skip(1) {
                let ranks = cfg.predecessors(block).map(|predecessor| rank[predecessor]);
                known.extend(ranks.filter(|&rank| rank != UNREACHABLE && parent[rank as usize] != UNREACHABLE));
                // Latest first, so that a long chain of exits to one block is climbed once.
                known.sort_unstable();
                let common = known.drain(..).rev().reduce(|a, b| meet(&parent, a, b)).unwrap_or(UNREACHABLE);
                changed |= std::mem::replace(&mut parent[index], common) != common;
            }
        }
        let mut size = vec![1; order.len()];
        for index in (1..order.len()).rev() {
            size[parent[index] as usize] += size[index];
        }
        let (mut position, mut next_child) = (vec![0; order.len()], vec![1; order.len()]);
        let mut preorder = order.clone();
        for index in 1..order.len() {
            position[index] = next_child[parent[index] as usize];
            next_child[parent[index] as usize] += size[index];
            next_child[index] = position[index] + 1;
            preorder[position[index] as usize] = order[index];
        }
        Dominators { order, rank, parent, position, size, preorder }
    }

    pub fn reverse_postorder(&self) -> &[Block] {
        &self.order
    }

    /// The reachable blocks, each directly followed by those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The block's position in the reverse postorder.
    pub fn rank(&self, block: Block) -> Option<usize> {
        (self.rank[block] != UNREACHABLE).then_some(self.rank[block] as usize)
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.rank(block).is_some()
    }

    /// The immediate dominator.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.rank(block).filter(|&rank| rank > 0).map(|rank| self.order[self.parent[rank] as usize])
    }

    /// A block dominates itself. An unreachable block neither dominates nor is dominated.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (Some(above), Some(below)) = (self.rank(above), self.rank(below)) else { return false };
        self.position[below].wrapping_sub(self.position[above]) < self.size[above]
    }

    /// The nearest block that dominates two reachable blocks.
    pub fn common(&self, first: Block, second: Block) -> Block {
        self.order[meet(&self.parent, self.rank[first], self.rank[second]) as usize]
    }
}

fn meet(parent: &[u32], mut first: u32, mut second: u32) -> u32 {
    while first != second {
        let later = if first > second { &mut first } else { &mut second };
        *later = parent[*later as usize];
    }
    first
}
