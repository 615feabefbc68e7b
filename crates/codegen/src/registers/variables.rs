//! Gives each variable that a debugger may edit one virtual register for the whole function.
//!
//! `read` and `write` become copies from and to that register. Wherever the variable is live, the register is the one
//! place that the code takes it from, so an edit there takes effect. Later passes keep it so: the register is never
//! coalesced or split, and if it is spilled, it is spilled everywhere and to the variable's own slot.
//!
//! A variable that is live across a call is spilled from the start. In a caller's frame, gdb assigns to a callee-saved
//! register rightly only if the very next frame saved it, and otherwise overwrites some callee's value.
//!
//! This pass does the only coalescing that is safe. A value shares the register while it equals the variable, which it
//! does until the next write, anchor or call. Where the variable dies, a `keep` saves it for the debugger.
//!
//! Needs code without phis, before two-address form.

use super::liveness::{Liveness, Segment, covers, gap, index_at, late};
use super::{copy, virtual_of};
use crate::allocation::Setting;
use cranelift_entity::SecondaryMap;
use ir::Editable;
use mir::{Block, Edge, Editor, Inst, InstId, Op, Operand, Place, Reg, Role, Slot, Traits, Value};
use std::collections::BTreeMap;

pub fn run(function: &mut Editor, setting: Setting) {
    let variables = insert_copies(function);
    if variables.is_empty() {
        return;
    }
    let liveness = Liveness::new(function);
    let indices = |is_picked: fn(&Inst) -> bool| -> Vec<u32> {
        let picked = |&index: &u32| liveness.numbering.inst(index).is_some_and(|id| is_picked(&function[id]));
        (0..liveness.numbering.len()).filter(picked).collect()
    };
    let anchors = indices(|inst| inst.op == Op::Generic(ir::Op::Anchor));
    let calls = indices(|inst| inst.traits.contains(Traits::CALL));
    let mut pass = Variables { function, setting, liveness, anchors, calls, range: Vec::new(), deaths: Vec::new() };
    // Reads go first, since an update in place needs its operand in the register.
    variables.iter().for_each(|&variable| pass.share_reads(variable));
    variables.iter().for_each(|&variable| pass.follow_range(variable));
    pass.insert_keeps();
    pass.liveness.recycle();
}

/// Returns the registers. A variable that nothing reads needs none.
fn insert_copies(function: &mut Editor) -> Vec<Value> {
    let code = function.code();
    let is_access = |&id: &InstId| matches!(code[id].op, Op::Generic(ir::Op::Read(_) | ir::Op::Write(_)));
    let accesses: Vec<InstId> = code.all_insts().filter(is_access).collect();
    let (mut registers, mut variables) = (SecondaryMap::<Slot, Option<Value>>::new(), Vec::new());
    for &id in &accesses {
        if let (Op::Generic(ir::Op::Read(slot)), Some(result)) = (function[id].op, function[id].operands[0].value())
            && registers[slot].is_none()
        {
            let variable = function.values.push(function.values[result]);
            (registers[slot], function.frame.homes[variable]) = (Some(variable), Some(slot));
            variables.push(variable);
        }
    }
    for id in accesses {
        let Op::Generic(op @ (ir::Op::Read(slot) | ir::Op::Write(slot))) = function[id].op else { continue };
        let other = function[id].regs().next().map(|reg| (reg.value, reg.place)).expect("it has an operand");
        let inst = match (registers[slot].map(|variable| (Some(variable), Place::Virtual(variable))), op) {
            (Some(variable), ir::Op::Read(_)) => copy(other, variable),
            (Some(variable), _) => copy(variable, other),
            (None, _) => keep(slot, function[id].operands[0]),
        };
        function[id] = Inst { loc: function[id].loc, ..inst };
    }
    variables
}

fn keep(slot: Slot, value: Operand) -> Inst {
    Inst::new(Op::Generic(ir::Op::Keep(slot, 0)), &[value])
}

/// Those of the sorted instructions that a range is live across.
fn passed<'a>(range: &'a [Segment], indices: &'a [u32]) -> impl Iterator<Item = u32> + 'a {
    range.iter().flat_map(move |segment| {
        let later = &indices[indices.partition_point(|&index| gap(index) < segment.start)..];
        later.iter().copied().take_while(|&index| late(index) < segment.end)
    })
}

/// Where a variable ceases to be live.
enum Death {
    After(InstId),
    Entering(Block),
    On(Edge),
}

struct Variables<'a, 'f> {
    function: &'a mut Editor<'f>,
    setting: Setting<'a>,
    /// Of the code as it was before any value shared a register.
    liveness: Liveness,
    /// The indices of the instructions at which a debugger may edit a variable.
    anchors: Vec<u32>,
    calls: Vec<u32>,
    range: Vec<Segment>,
    deaths: Vec<(Death, Value)>,
}

impl Variables<'_, '_> {
    fn inst(&self, index: u32) -> InstId {
        self.liveness.numbering.inst(index).expect("an instruction mentions the variable")
    }

    fn home(&self, variable: Value) -> Slot {
        self.function.frame.homes[variable].expect("a variable has a slot")
    }

    fn indices(&self, variable: Value, writes: bool) -> Vec<u32> {
        let mentions = self.liveness.mentions(variable).iter().filter(|mention| mention.writes == writes);
        mentions.map(|mention| mention.index).collect()
    }

    fn share_reads(&mut self, variable: Value) {
        self.liveness.segments(self.function.code(), variable, &mut self.range);
        let (home, writes) = (self.home(variable), self.indices(variable, true));
        if passed(&self.range, &self.calls).next().is_some() {
            self.function.slots[home].editable = Editable::InMemory;
        }
        for read in self.indices(variable, false) {
            let result = self.function[self.inst(read)].defs().find_map(virtual_of).expect("a read has a result");
            if self.stays_equal(result, variable, &writes, None) {
                self.place(result, variable);
            }
        }
    }

    /// Shares the register with the values that are written to it, and finds where the variable dies.
    fn follow_range(&mut self, variable: Value) {
        let (writes, mut range) = (self.indices(variable, true), Vec::new());
        self.liveness.segments(self.function.code(), variable, &mut range);
        if covers(&range, 0) {
            let undefined = Inst::new(Op::Generic(ir::Op::Undef), &[Operand::def(variable)]);
            let entry = self.function.code().first_after_phis(self.function.code().entry());
            self.function.insert_after(entry, undefined);
        }
        for &segment in &range {
            let start = index_at(segment.start);
            let is_written = segment.start == late(start);
            if is_written && segment.end == gap(start + 1) {
                let write = self.inst(start);
                let inst = keep(self.home(variable), self.function[write].operands[1]);
                self.function[write] = Inst { loc: self.function[write].loc, ..inst };
                continue;
            }
            if is_written {
                self.share_written(variable, start, &writes);
            }
            if !self.liveness.numbering.is_block_boundary(segment.end) {
                self.deaths.push((Death::After(self.inst(index_at(segment.end))), variable));
            }
        }
        self.find_dying_edges(variable, &range);
    }

    /// Computes a value straight into the variable, if one instruction just before the write does that. Anything
    /// longer would leave a half-finished value for a watchpoint to see.
    fn share_written(&mut self, variable: Value, write: u32, writes: &[u32]) -> Option<()> {
        let (definition, register) = (self.liveness.numbering.inst(write - 1)?, Place::Virtual(variable));
        let value = self.function[self.inst(write)].uses().find_map(virtual_of)?;
        let inst = &self.function[definition];
        let is_sole_result = inst.defs().map(|reg| (reg.place, reg.role)).eq([(Place::Virtual(value), Role::Def)]);
        let tied = inst.operands.iter().position(|it| it.reg().is_some_and(|reg| matches!(reg.role, Role::Tied(_))));
        let is_in_place = |at: usize| inst.operands[at].reg().is_some_and(|reg| reg.place == register);
        let exchanged = match tied.filter(|&tied| !is_in_place(tied)) {
            Some(tied) => {
                let (first, second) = self.setting.target.commuting(inst)?;
                Some((tied, Some(first + second - tied).filter(|&other| is_in_place(other))?))
            }
            None => None,
        };
        let is_variable = self.function.frame.homes[value].is_some();
        let is_plain = is_sole_result && !is_variable && !inst.is_undef() && !inst.traits.contains(Traits::CALL);
        (is_plain && self.stays_equal(value, variable, writes, Some(write))).then_some(())?;
        if let Some((tied, other)) = exchanged {
            super::exchange_uses(&mut self.function[definition], tied, other);
        }
        self.place(value, variable);
        Some(())
    }

    /// Whether a value dies before the variable can change, other than by its own write.
    fn stays_equal(&mut self, value: Value, variable: Value, writes: &[u32], own_write: Option<u32>) -> bool {
        let values = &self.function.values;
        // Each use of a value in a slot would load it again.
        let is_in_memory = self.function.slots[self.home(variable)].editable == Editable::InMemory;
        let is_costly = is_in_memory && self.liveness.mentions(value).len() > 2;
        if values[value] != values[variable] || self.liveness.only_definition(value).is_none() || is_costly {
            return false;
        }
        self.liveness.segments(self.function.code(), value, &mut self.range);
        let mut passed = [&self.anchors[..], &self.calls, writes].into_iter().flat_map(|it| passed(&self.range, it));
        passed.all(|index| Some(index) == own_write)
    }

    fn place(&mut self, value: Value, variable: Value) {
        for mention in self.liveness.mentions(value) {
            let id = self.liveness.numbering.inst(mention.index).expect("an instruction mentions it");
            let operands = self.function[id].regs_mut().filter(|reg| reg.place == Place::Virtual(value));
            operands.for_each(|reg: &mut Reg| reg.place = Place::Virtual(variable));
        }
    }

    /// The edges on which the variable dies. If it does on all those into a block, one `keep` there serves them.
    fn find_dying_edges(&mut self, variable: Value, range: &[Segment]) {
        let (code, numbering) = (self.function.code(), &self.liveness.numbering);
        let live_out =
            |&segment: &Segment| numbering.blocks(segment).filter(move |&it| numbering.end(it) <= segment.end);
        let edges = range.iter().flat_map(live_out).flat_map(|block| code.outgoing(block));
        let mut dying: Vec<(Block, Edge)> = edges.map(|&edge| (code.target(edge), edge)).collect();
        dying.retain(|&(target, _)| !covers(range, numbering.start(target)));
        dying.sort_unstable();
        for edges in dying.chunk_by(|first, second| first.0 == second.0) {
            match edges[0].0 {
                target if code.incoming(target).len() == edges.len() => {
                    self.deaths.push((Death::Entering(target), variable))
                }
                _ => self.deaths.extend(edges.iter().map(|&(_, edge)| (Death::On(edge), variable))),
            }
        }
    }

    fn insert_keeps(&mut self) {
        let mut on_edges = BTreeMap::new();
        for (death, variable) in std::mem::take(&mut self.deaths) {
            let keep = keep(self.home(variable), Operand::using(variable));
            match death {
                Death::After(read) => self.function.insert_after(read, keep),
                Death::Entering(block) => self.function.insert_first(block, keep),
                Death::On(edge) => {
                    let block = *on_edges.entry(edge).or_insert_with(|| self.function.split_edge(edge));
                    self.function.insert_first(block, keep)
                }
            };
        }
    }
}
