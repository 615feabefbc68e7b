//! Keeps the lowest address of each inlined call out of the call's own loops.
//!
//! `break FUNCTION` stops at that address, so in a loop it would stop in every iteration. Such a call opens just before
//! its loop: in the padding, or at an instruction that nothing else wants. If there is neither, the loop counts as
//! part of the calling statement.

use crate::scopes::{Node, Scopes};
use crate::timeline::{Step, Timeline, keeps_its_line};
use body::{Block, Loc, Loop, Record};
use cranelift_entity::{EntitySet, SecondaryMap};
use mir::{Encoded, Function};
use std::ops::Range;

/// Follows the addresses in rising order.
pub struct Entrances<'a> {
    function: &'a Function,
    scopes: &'a Scopes,
    /// Under its first block, each loop that lies within an inlined call, and the innermost such call.
    loops: SecondaryMap<Block, Option<(Loop, Node)>>,
    /// The scopes that have an address so far.
    opened: EntitySet<Node>,
    /// For the blocks of a loop that could not be given an entrance, the call that it lies in.
    shut: SecondaryMap<Block, Option<Node>>,
    last: Option<Address>,
}

pub struct Address {
    pub extent: Range<u32>,
    /// It is neither a stop nor an instruction that must keep its line.
    pub is_free: bool,
    /// The scope that the source is in there.
    pub source: Node,
}

impl<'a> Entrances<'a> {
    pub fn new(function: &'a Function, timeline: &'a Timeline) -> Self {
        let (scopes, (opened, shut, last)) = (&timeline.scopes, Default::default());
        let has_calls = !function.is_anchored && scopes.nodes.values().any(|node| node.inlined_at.is_some());
        let loops = if has_calls { loops_in_calls(function, timeline) } else { SecondaryMap::new() };
        Entrances { function, scopes, loops, opened, shut, last }
    }

    /// Takes note of an address that is said to be in the scope `shown`.
    pub fn pass(&mut self, address: Address, shown: Node) {
        self.open(shown);
        self.last = Some(address);
    }

    /// The addresses just before a block that must go to an inlined call, and that call.
    pub fn before(&mut self, block: Block, encoded: &Encoded) -> Option<(Range<u32>, Node)> {
        let (id, call) = self.loops[block].filter(|&(_, call)| !self.opened.contains(call))?;
        let entrance = self.entrance(block, id, call, encoded).filter(|_| self.shut[block].is_none());
        match entrance {
            Some(_) => self.open(call),
            None => {
                self.function.body.code.loops().blocks(id).iter().for_each(|&it| _ = self.shut[it].get_or_insert(call))
            }
        }
        entrance.map(|extent| (extent, call))
    }

    /// The call whose position all of this block takes, since nothing may open it here.
    pub fn stand_in(&self, block: Block) -> Option<Loc> {
        let unopened = self.scopes.enclosing(self.shut[block]?).take_while(|&node| !self.opened.contains(node));
        self.scopes.nodes[unopened.filter(|&node| self.scopes.is_call(node)).last()?].inlined_at
    }

    fn entrance(&mut self, block: Block, id: Loop, call: Node, encoded: &Encoded) -> Option<Range<u32>> {
        let (code, last) = (&self.function.body.code, self.last.take()?);
        let mut insts = std::iter::successors(Some(block), |&it| code.next_block(it)).flat_map(|it| code.insts(it));
        let end = insts.find(|&inst| !encoded.extents[inst].is_empty()).map(|inst| encoded.extents[inst].start)?;
        // The instruction must not run unless the call does.
        let (loops, previous) = (code.loops(), code.previous_block(block)?);
        let leads_in = code.insts(previous).any(|inst| encoded.extents[inst] == last.extent)
            && !code.outgoing(previous).is_empty()
            && code.successors(previous).all(|next| loops.contains(id, next));
        let is_spare = last.is_free && (leads_in || self.scopes.contains(call, last.source));
        Some(last.extent.end..end).filter(|padding| !padding.is_empty()).or(is_spare.then_some(last.extent.start..end))
    }

    fn open(&mut self, node: Node) {
        _ = self.scopes.enclosing(node).all(|node| self.opened.insert(node));
    }
}

/// Of the loops that start with one block, the outermost counts.
fn loops_in_calls(function: &Function, timeline: &Timeline) -> SecondaryMap<Block, Option<(Loop, Node)>> {
    let (code, scopes) = (&function.body.code, &timeline.scopes);
    let scope = |&step: &Step| match step {
        Step::Stop(stop) | Step::Record(Record::Stop(stop)) => Some(scopes.of_loc[stop.loc]),
        Step::Inst(inst) => code[inst].loc.filter(|_| keeps_its_line(&code[inst])).map(|loc| scopes.of_loc[loc]),
        _ => None,
    };
    let widen =
        |known: Option<Node>, node| scopes.enclosing(known.unwrap_or(node)).find(|&it| scopes.contains(it, node));
    // For each loop: its first block, and the scope around all that it does.
    let (loops, mut extents) = (code.loops(), SecondaryMap::<Loop, (Option<Block>, Option<Node>)>::new());
    for block in code.blocks() {
        let Some(innermost) = loops.innermost(block) else { continue };
        let mut around = std::iter::successors(Some(innermost), |&id| loops.parent(id));
        _ = around.all(|id| *extents[id].0.get_or_insert(block) == block);
        extents[innermost].1 = timeline.blocks[block].iter().filter_map(scope).fold(extents[innermost].1, widen);
    }
    let mut found = SecondaryMap::new();
    for id in loops.iter() {
        let (Some(first), Some(node)) = extents[id] else { continue };
        if let Some(parent) = loops.parent(id) {
            extents[parent].1 = widen(extents[parent].1, node);
        }
        found[first] = scopes.call_around(node).map(|call| (id, call)).or(found[first]);
    }
    found
}
