//! Writes the allocation into the code: the place of each operand, and moves wherever a value changes its place.
//!
//! A spilled register is stored either after each definition or wherever it leaves for its slot with a value that the
//! slot lacks, whichever runs less often. A variable of the source is always stored at once.

use super::costs::Costs;
use super::intervals::{Intervals, Owner};
use super::moves::{Move, Sequencer, Source};
use super::slots::{Slots, is_own_keep, move_in};
use crate::registers::liveness::{Numbering, Point, Segment, extend, index_at, late};
use ir::Type;
use mir::{Class, Constraint, Edge, Editor, InstId, Machine, Op, Place, Register, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// Where moves go.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum InsertionPoint {
    /// Before the instruction that the point belongs to. Those of later points come later.
    Point(Point),
    Edge(Edge),
}

/// A stretch of a range in one register, or in none.
struct Run {
    segment: Segment,
    register: Option<Register>,
}

/// Control passes from one run to another.
struct Crossing {
    from: usize,
    to: usize,
    site: InsertionPoint,
    frequency: f32,
}

struct Rewriter<'a> {
    function: Editor<'a>,
    intervals: &'a Intervals,
    numbering: &'a Numbering,
    costs: &'a Costs,
    slots: Slots,
    carriers: FxHashMap<(Type, Class), Value>,
    moves: BTreeMap<InsertionPoint, Vec<Move>>,
    /// The definitions of constants that go straight to nowhere, and the `keep`s of variables that are in their slots.
    dropped: Vec<InstId>,
}

pub fn rewrite(function: &mut Editor, machine: &Machine, intervals: &Intervals, numbering: &Numbering, costs: &Costs) {
    let (slots, carriers, moves) = (Slots::new(function), FxHashMap::default(), BTreeMap::new());
    let mut rewriter = Rewriter {
        function: function.reborrow(),
        intervals,
        numbering,
        costs,
        slots,
        carriers,
        moves,
        dropped: Vec::new(),
    };
    intervals.owners().for_each(|(register, owner)| rewriter.rewrite_register(register, owner));

    let Rewriter { moves, dropped, .. } = rewriter;
    let mut sequencer = Sequencer::default();
    for (site, moves) in moves {
        let insts = sequencer.order(function, machine, moves);
        let next = match site {
            InsertionPoint::Point(point) => numbering.inst(index_at(point)).expect("moves go before an instruction"),
            InsertionPoint::Edge(edge) => {
                let (source, target) = (function.code().source(edge), function.code().target(edge));
                if function[function.code().terminator(source)].op == Op::Generic(ir::Op::Jump) {
                    function.code().terminator(source)
                } else if function.code().incoming(target).len() == 1 {
                    insts.into_iter().rev().for_each(|inst| _ = function.insert_first(target, inst));
                    continue;
                } else {
                    let middle = function.split_edge(edge);
                    function.code().terminator(middle)
                }
            }
        };
        insts.into_iter().for_each(|inst| _ = function.insert_before(next, inst));
    }
    dropped.into_iter().for_each(|inst| function.erase_expanded(inst));
}

impl Rewriter<'_> {
    fn rewrite_register(&mut self, register: Value, owner: &Owner) {
        let intervals = self.intervals;
        let first = &intervals.all[owner.first];
        if let Some(only) = first.register.filter(|_| !intervals.is_divided(register)) {
            first.uses.iter().for_each(|used| self.place(used.index, register, Place::Register(only)));
            return;
        }
        let parts = intervals.parts(register);
        let (mut runs, mut range) = (Vec::<Run>::new(), Vec::new());
        for &(segment, id) in &parts {
            let register = intervals.all[id].register;
            extend(&mut range, segment);
            match runs.last_mut() {
                Some(last) if last.segment.end == segment.start && last.register == register => {
                    last.segment.end = segment.end
                }
                _ => runs.push(Run { segment, register }),
            }
        }
        let constant = owner.constant.map(|inst| Rc::new(self.function[inst].clone()));
        let needs_slot = constant.is_none() && runs.iter().any(|run| run.register.is_none());
        let home = self.function.frame.homes[register].map(|home| move_in(&mut self.function, home, owner.ty));
        let slot = home.or_else(|| needs_slot.then(|| self.slots.take(&mut self.function, owner.ty, &range)));
        let slot = slot.map(Place::Stack);

        let mut ids: Vec<_> = parts.iter().map(|part| part.1).collect();
        ids.sort_unstable();
        ids.dedup();
        let mut writes = Vec::new();
        for interval in ids.into_iter().map(|id| &intervals.all[id]) {
            for used in &interval.uses {
                match interval.register.map(Place::Register).or(slot) {
                    Some(_) if is_own_keep(&self.function, &self.function[self.inst(used.index)]) => {
                        self.dropped.push(self.inst(used.index))
                    }
                    Some(place) => self.place(used.index, register, place),
                    None => self.dropped.push(self.inst(used.index)),
                }
                if used.writes && interval.register.is_some() && !self.function[self.inst(used.index)].is_undef() {
                    writes.push(used.index);
                }
            }
        }
        // Of several writes in a row, only the last needs a store.
        writes.sort_unstable();
        let stretch = |index| (self.numbering.block(index), run_at(&runs, late(index)));
        let last_writes = writes.chunk_by(|&a, &b| stretch(a) == stretch(b)).map(|row| row[row.len() - 1]);
        let writes: Vec<_> = last_writes.collect();
        self.connect(register, &runs, &writes, slot, constant);
    }

    fn connect(
        &mut self,
        register: Value,
        runs: &[Run],
        writes: &[u32],
        slot: Option<Place>,
        constant: Option<Rc<mir::Inst>>,
    ) {
        let (owner, crossings) = (self.intervals.owner(register), self.crossings(runs));
        let is_dirty = dirty_runs(runs, &crossings, writes);
        let stores = |crossing: &Crossing| is_dirty[crossing.from] && runs[crossing.to].register.is_none();
        let on_leaving: f32 = crossings.iter().filter(|it| stores(it)).map(|crossing| crossing.frequency).sum();
        let on_writing: f32 = writes.iter().map(|&index| self.costs.block(self.numbering.block(index))).sum();
        let is_stored_when_written = (on_writing <= on_leaving || self.function.frame.homes[register].is_some())
            && !writes.iter().any(|&index| self.function[self.inst(index)].is_terminator());

        // No record names a carrier, and so its copies define nothing that a debugger could mistake.
        let add_carrier = || self.function.add_value(owner.ty, Constraint::Class(owner.class));
        let carrier = *self.carriers.entry((owner.ty, owner.class)).or_insert_with(add_carrier);
        if let Some(slot) = slot.filter(|_| is_stored_when_written) {
            for &index in writes {
                let register = runs[run_at(runs, late(index))].register.expect("it is written in a register");
                let store = Move { to: slot, from: Source::Place(Place::Register(register)), carrier };
                self.function.insert_after(self.inst(index), store.inst());
            }
        }
        for crossing in &crossings {
            let [from, to] = [crossing.from, crossing.to].map(|run| runs[run].register.map(Place::Register));
            let step = match (from, to) {
                _ if from == to => None,
                (Some(from), Some(to)) => Some((Source::Place(from), to)),
                (Some(from), None) => {
                    slot.filter(|_| stores(crossing) && !is_stored_when_written).map(|slot| (Source::Place(from), slot))
                }
                (None, _) => slot.map(Source::Place).or(constant.clone().map(Source::Constant)).zip(to),
            };
            if let Some((from, to)) = step {
                self.moves.entry(crossing.site).or_default().push(Move { to, from, carrier });
            }
        }
    }

    fn crossings(&self, runs: &[Run]) -> Vec<Crossing> {
        let (code, numbering) = (self.function.code(), self.numbering);
        let mut crossings = Vec::new();
        // No move lies on an edge unless a register is held across one.
        let meets_edge = |&Run { segment: Segment { start, end }, register }: &Run| {
            let block = numbering.block(index_at(start));
            register.is_some() && (start == numbering.start(block) || end >= numbering.end(block))
        };
        let has_edges = runs.iter().any(meets_edge);
        for (to, &Run { segment, .. }) in runs.iter().enumerate() {
            if to > 0 && runs[to - 1].segment.end == segment.start && !numbering.is_block_boundary(segment.start) {
                let frequency = self.costs.block(numbering.block(index_at(segment.start)));
                crossings.push(Crossing { from: to - 1, to, site: InsertionPoint::Point(segment.start), frequency });
            }
            for block in numbering
                .blocks(segment)
                .take_while(|_| has_edges)
                .filter(|&block| numbering.start(block) >= segment.start)
            {
                for &edge in code.incoming(block) {
                    let from = run_at(runs, numbering.end(code.source(edge)) - 1);
                    if from != to {
                        crossings.push(Crossing {
                            from,
                            to,
                            site: InsertionPoint::Edge(edge),
                            frequency: self.costs.edge(edge),
                        });
                    }
                }
            }
        }
        crossings
    }

    fn inst(&self, index: u32) -> InstId {
        self.numbering.inst(index).expect("a use is an instruction")
    }

    fn place(&mut self, index: u32, register: Value, place: Place) {
        let inst = self.inst(index);
        let regs = self.function[inst].regs_mut();
        regs.filter(|reg| reg.place == Place::Virtual(register)).for_each(|reg| reg.place = place);
    }
}

fn run_at(runs: &[Run], point: Point) -> usize {
    runs.partition_point(|run| run.segment.end <= point)
}

/// The runs in which a register may hold what the slot lacks.
fn dirty_runs(runs: &[Run], crossings: &[Crossing], writes: &[u32]) -> Vec<bool> {
    let mut onward: Vec<_> = crossings.iter().map(|crossing| (crossing.from, crossing.to)).collect();
    onward.sort_unstable();
    let mut is_dirty = vec![false; runs.len()];
    let mut pending: Vec<_> = writes.iter().map(|&index| run_at(runs, late(index))).collect();
    while let Some(run) = pending.pop() {
        if runs[run].register.is_some() && !std::mem::replace(&mut is_dirty[run], true) {
            let next = &onward[onward.partition_point(|pair| pair.0 < run)..];
            pending.extend(next.iter().take_while(|pair| pair.0 == run).map(|pair| pair.1));
        }
    }
    is_dirty
}
