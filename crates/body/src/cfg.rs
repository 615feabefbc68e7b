//! Blocks, their order, and the edges between them.
//!
//! Terminators name no blocks: they choose among their block's outgoing edges by position. Phis name none either:
//! their inputs line up with their block's incoming edges.

use crate::derived::Derived;
use crate::{Block, Edge, Symbol};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

/// How often an edge is taken, compared with the other edges out of its block.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Likelihood {
    /// `__builtin_expect` says so.
    Rare,
    /// A heuristic says so.
    Less,
    #[default]
    Even,
}

#[derive(Clone, Default)]
struct BlockData {
    incoming: SmallVec<[Edge; 4]>,
    outgoing: SmallVec<[Edge; 4]>,
    previous: Option<Block>,
    next: Option<Block>,
    label: Option<Symbol>,
    removed: bool,
}

#[derive(Clone)]
struct EdgeData {
    from: Block,
    to: Block,
    /// Its position among the edges into `to`.
    input: u32,
    likelihood: Likelihood,
}

/// The first block in order is the entry, and no edge leads to it.
#[derive(Clone, Default)]
pub struct Cfg {
    blocks: PrimaryMap<Block, BlockData>,
    edges: PrimaryMap<Edge, EdgeData>,
    first: Option<Block>,
    last: Option<Block>,
    /// How many blocks have been removed.
    removed: usize,
    /// Every edit of an edge forgets it.
    pub(crate) derived: Derived,
}

impl Cfg {
    #[inline]
    pub fn entry(&self) -> Block {
        self.first.expect("a function has a block")
    }

    /// The blocks in layout order, which starts out as source order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(self.first, |&block| self.next_block(block))
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].next
    }

    #[inline]
    pub fn previous_block(&self, block: Block) -> Option<Block> {
        self.blocks[block].previous
    }

    #[inline]
    pub fn has_block(&self, block: Block) -> bool {
        !self.blocks[block].removed
    }

    /// One more than the highest block number, for sizing tables.
    pub fn block_limit(&self) -> usize {
        self.blocks.len()
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len() - self.removed
    }

    pub fn edge_limit(&self) -> usize {
        self.edges.len()
    }

    /// The symbol by which the program takes this block's address.
    #[inline]
    pub fn label(&self, block: Block) -> Option<Symbol> {
        self.blocks[block].label
    }

    #[inline]
    pub fn incoming(&self, block: Block) -> &[Edge] {
        &self.blocks[block].incoming
    }

    #[inline]
    pub fn outgoing(&self, block: Block) -> &[Edge] {
        &self.blocks[block].outgoing
    }

    #[inline]
    pub fn predecessors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + '_ {
        self.incoming(block).iter().map(|&edge| self.source(edge))
    }

    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + '_ {
        self.outgoing(block).iter().map(|&edge| self.target(edge))
    }

    #[inline]
    pub fn source(&self, edge: Edge) -> Block {
        self.edges[edge].from
    }

    #[inline]
    pub fn target(&self, edge: Edge) -> Block {
        self.edges[edge].to
    }

    /// Which input of its target's phis the edge supplies.
    #[inline]
    pub fn input_index(&self, edge: Edge) -> usize {
        self.edges[edge].input as usize
    }

    #[inline]
    pub fn likelihood(&self, edge: Edge) -> Likelihood {
        self.edges[edge].likelihood
    }

    pub fn append_block(&mut self) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.link(block, self.last);
        block
    }

    pub fn add_block_after(&mut self, previous: Block) -> Block {
        let block = self.blocks.push(BlockData::default());
        self.link(block, Some(previous));
        block
    }

    pub fn move_block_after(&mut self, block: Block, previous: Block) {
        self.unlink(block);
        self.link(block, Some(previous));
    }

    pub fn set_label(&mut self, block: Block, label: Option<Symbol>) {
        self.blocks[block].label = label;
    }

    pub fn set_likelihood(&mut self, edge: Edge, likelihood: Likelihood) {
        self.derived.forget_frequencies();
        self.edges[edge].likelihood = likelihood;
    }

    /// The new edge is the last out of `from` and the last into `to`, whose phis each need one more input.
    pub fn add_edge(&mut self, from: Block, to: Block) -> Edge {
        let edge = self.edges.push(EdgeData { from, to, input: 0, likelihood: Likelihood::Even });
        self.blocks[from].outgoing.push(edge);
        self.attach_target(edge, to);
        edge
    }

    /// Makes the edge the last out of `from`. Its target's phis are unaffected.
    pub fn move_edge_source(&mut self, edge: Edge, from: Block) {
        self.detach_source(edge);
        self.edges[edge].from = from;
        self.blocks[from].outgoing.push(edge);
    }

    /// Moves every edge out of `old` to `new`, in order.
    pub fn move_outgoing(&mut self, old: Block, new: Block) {
        self.derived.forget();
        for edge in std::mem::take(&mut self.blocks[old].outgoing) {
            self.edges[edge].from = new;
            self.blocks[new].outgoing.push(edge);
        }
    }

    /// Takes every edge out of a block. Each must be given to [`Cfg::attach_source`].
    pub fn take_outgoing(&mut self, block: Block) -> SmallVec<[Edge; 4]> {
        self.derived.forget();
        std::mem::take(&mut self.blocks[block].outgoing)
    }

    /// Makes an edge that leaves no block the last out of `from`.
    pub fn attach_source(&mut self, edge: Edge, from: Block) {
        self.derived.forget();
        self.edges[edge].from = from;
        self.blocks[from].outgoing.push(edge);
    }

    pub fn swap_outgoing(&mut self, block: Block, first: usize, second: usize) {
        self.derived.forget();
        self.blocks[block].outgoing.swap(first, second);
    }

    /// Puts all the edges into a block that has no phis in this order.
    pub fn order_incoming(&mut self, block: Block, edges: &[Edge]) {
        self.blocks[block].incoming.clear();
        edges.iter().for_each(|&edge| self.attach_target(edge, block));
    }

    /// Leads `edge` to `middle`, and a new edge from there takes its place among its old target's inputs.
    pub(crate) fn divert(&mut self, edge: Edge, middle: Block) -> Edge {
        let EdgeData { to, input, .. } = self.edges[edge];
        let onward = self.edges.push(EdgeData { from: middle, to, input, likelihood: Likelihood::Even });
        self.blocks[to].incoming[input as usize] = onward;
        self.blocks[middle].outgoing.push(onward);
        self.attach_target(edge, middle);
        onward
    }

    pub(crate) fn attach_target(&mut self, edge: Edge, to: Block) {
        self.derived.forget();
        self.edges[edge].to = to;
        self.edges[edge].input = self.blocks[to].incoming.len() as u32;
        self.blocks[to].incoming.push(edge);
    }

    /// The target's last incoming edge takes this one's position.
    pub(crate) fn detach_target(&mut self, edge: Edge) {
        self.derived.forget();
        let EdgeData { to, input, .. } = self.edges[edge];
        self.blocks[to].incoming.swap_remove(input as usize);
        if let Some(&moved) = self.blocks[to].incoming.get(input as usize) {
            self.edges[moved].input = input;
        }
    }

    /// Searches from the end, so that emptying a large switch backwards is linear.
    pub(crate) fn detach_source(&mut self, edge: Edge) {
        self.derived.forget();
        let outgoing = &mut self.blocks[self.edges[edge].from].outgoing;
        let position = outgoing.iter().rposition(|&other| other == edge).expect("the edge leaves its source");
        outgoing.remove(position);
    }

    pub(crate) fn remove_block(&mut self, block: Block) {
        self.derived.forget();
        self.unlink(block);
        self.blocks[block].removed = true;
        self.removed += 1;
    }

    fn link(&mut self, block: Block, previous: Option<Block>) {
        let before = previous.map_or(&mut self.first, |previous| &mut self.blocks[previous].next);
        let next = before.replace(block);
        *next.map_or(&mut self.last, |next| &mut self.blocks[next].previous) = Some(block);
        self.blocks[block].previous = previous;
        self.blocks[block].next = next;
    }

    fn unlink(&mut self, block: Block) {
        let BlockData { previous, next, .. } = self.blocks[block];
        *previous.map_or(&mut self.first, |previous| &mut self.blocks[previous].next) = next;
        *next.map_or(&mut self.last, |next| &mut self.blocks[next].previous) = previous;
    }
}
