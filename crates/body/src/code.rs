//! Instructions, and their order within blocks.

use crate::{Block, Cfg};
use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// What edits of the control flow need to know about a form of code.
pub trait Instruction: Clone {
    type Id: EntityRef;

    /// An unconditional jump along the block's only edge, with no source position.
    fn jump() -> Self;
    fn is_phi(&self) -> bool;
    /// Removes a phi's input. Its last input takes the position.
    fn remove_input(&mut self, index: usize);
}

#[derive(Clone)]
struct Links<Id> {
    block: Option<Block>,
    previous: Option<Id>,
    next: Option<Id>,
}

#[derive(Clone)]
struct Ends<Id> {
    first: Option<Id>,
    last: Option<Id>,
}

/// A block holds phis, then other instructions, then one terminator. An instruction that is in no block keeps its
/// data.
#[derive(Clone)]
pub struct Code<I: Instruction> {
    cfg: Cfg,
    insts: PrimaryMap<I::Id, I>,
    links: PrimaryMap<I::Id, Links<I::Id>>,
    ends: SecondaryMap<Block, Ends<I::Id>>,
}

impl<I: Instruction> Default for Code<I> {
    fn default() -> Self {
        Code::over(Cfg::default())
    }
}

impl<I: Instruction> Code<I> {
    /// Code with these blocks and edges, and no instructions yet.
    pub fn over(cfg: Cfg) -> Self {
        let ends = SecondaryMap::with_default(Ends { first: None, last: None });
        Code { cfg, insts: PrimaryMap::new(), links: PrimaryMap::new(), ends }
    }

    /// Makes room for this many more instructions.
    pub fn reserve(&mut self, count: usize) {
        self.insts.reserve(count);
        self.links.reserve(count);
    }

    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// One more than the highest instruction number, for sizing tables.
    pub fn inst_limit(&self) -> usize {
        self.insts.len()
    }

    pub fn block_of(&self, inst: I::Id) -> Option<Block> {
        self.links.get(inst)?.block
    }

    pub fn first(&self, block: Block) -> Option<I::Id> {
        self.ends[block].first
    }

    pub fn last(&self, block: Block) -> Option<I::Id> {
        self.ends[block].last
    }

    pub fn terminator(&self, block: Block) -> I::Id {
        self.last(block).expect("a block ends in a terminator")
    }

    /// Whether the first edge of the instruction's block leads to the next block in order.
    pub fn falls_through(&self, inst: I::Id) -> bool {
        self.block_of(inst).is_some_and(|block| self.successors(block).next() == self.next_block(block))
    }

    pub fn next(&self, inst: I::Id) -> Option<I::Id> {
        self.links[inst].next
    }

    pub fn previous(&self, inst: I::Id) -> Option<I::Id> {
        self.links[inst].previous
    }

    pub fn insts(&self, block: Block) -> impl Iterator<Item = I::Id> + '_ {
        std::iter::successors(self.first(block), |&inst| self.next(inst))
    }

    pub fn insts_backwards(&self, block: Block) -> impl Iterator<Item = I::Id> + '_ {
        std::iter::successors(self.last(block), |&inst| self.previous(inst))
    }

    /// Every instruction that is in a block, in layout order.
    pub fn all_insts(&self) -> impl Iterator<Item = I::Id> + '_ {
        let first_from = |block| std::iter::successors(block, |&it| self.next_block(it)).find_map(|it| self.first(it));
        let next = move |&inst: &I::Id| self.next(inst).or_else(|| first_from(self.next_block(self.block_of(inst)?)));
        std::iter::successors(first_from(self.blocks().next()), next)
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = I::Id> + '_ {
        self.insts(block).take_while(|&inst| self[inst].is_phi())
    }

    pub fn first_after_phis(&self, block: Block) -> I::Id {
        self.insts(block).find(|&inst| !self[inst].is_phi()).expect("a block ends in a terminator")
    }

    /// Makes an instruction that is in no block yet.
    pub fn create(&mut self, inst: I) -> I::Id {
        self.links.push(Links { block: None, previous: None, next: None });
        self.insts.push(inst)
    }

    /// Puts an instruction that is in no block at the end of one.
    pub fn place_last(&mut self, inst: I::Id, block: Block) {
        self.link(inst, block, self.last(block));
    }

    pub fn append(&mut self, block: Block, inst: I) -> I::Id {
        let inst = self.create(inst);
        self.place_last(inst, block);
        inst
    }

    pub(crate) fn link(&mut self, inst: I::Id, block: Block, previous: Option<I::Id>) {
        let before = previous.map_or(&mut self.ends[block].first, |previous| &mut self.links[previous].next);
        let next = before.replace(inst);
        *next.map_or(&mut self.ends[block].last, |next| &mut self.links[next].previous) = Some(inst);
        self.links[inst] = Links { block: Some(block), previous, next };
    }

    pub(crate) fn unlink(&mut self, inst: I::Id) {
        let Links { block, previous, next } = self.links[inst];
        let ends = &mut self.ends[block.expect("the instruction is in a block")];
        *previous.map_or(&mut ends.first, |previous| &mut self.links[previous].next) = next;
        *next.map_or(&mut ends.last, |next| &mut self.links[next].previous) = previous;
        self.links[inst].block = None;
    }
}

impl<I: Instruction> Deref for Code<I> {
    type Target = Cfg;

    fn deref(&self) -> &Cfg {
        &self.cfg
    }
}

impl<I: Instruction> DerefMut for Code<I> {
    fn deref_mut(&mut self) -> &mut Cfg {
        &mut self.cfg
    }
}

impl<I: Instruction> Index<I::Id> for Code<I> {
    type Output = I;

    fn index(&self, inst: I::Id) -> &I {
        &self.insts[inst]
    }
}

impl<I: Instruction> IndexMut<I::Id> for Code<I> {
    fn index_mut(&mut self, inst: I::Id) -> &mut I {
        &mut self.insts[inst]
    }
}
