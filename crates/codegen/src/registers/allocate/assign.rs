//! Chooses a register for each interval in turn: a free one, or one whose interfering intervals matter less.

use super::Allocator;
use super::intervals::{IntervalId, Stage};
use crate::registers::liveness::{Segment, gap, index_at, late};
use mir::{Place, Register, RegisterSet};
use smallvec::SmallVec;

/// A rank, and an order within it. The greatest goes first.
pub type Priority = (u8, u32);

/// What saving and restoring a register costs, in uses of memory for each call of the function.
pub const SAVE_COST: f32 = 1.0;
/// An eviction that displaces more intervals than this is not worth looking for.
const EVICTION_LIMIT: usize = 16;
/// How much a hint counts when it is passed on by a neighbour that has no register yet.
const SECOND_HAND: f32 = 0.5;

/// For some registers, how many moves it would save to have them.
#[derive(Default)]
pub struct Hints(SmallVec<[(Register, f32); 4]>);

impl Hints {
    fn add(&mut self, register: Register, saving: f32) {
        match self.0.iter_mut().find(|hint| hint.0 == register) {
            Some(hint) => hint.1 += saving,
            None => self.0.push((register, saving)),
        }
    }

    pub fn saving(&self, register: Register) -> f32 {
        self.0.iter().find(|hint| hint.0 == register).map_or(0.0, |hint| hint.1)
    }
}

/// The other side of a copy.
enum Partner {
    Fixed(Register),
    Interval(IntervalId),
}

impl Allocator<'_> {
    pub fn assign_all(&mut self) -> Result<(), ir::Error> {
        self.intervals.all.keys().for_each(|id| self.enqueue(id));
        while let Some((_, id)) = self.queue.pop() {
            if self.try_assign(id) {
                continue;
            }
            match self.intervals.all[id].stage {
                Stage::Fresh => self.defer(id),
                Stage::Divide => self.split(id),
                Stage::Minimal => return Err(ir::Error::new("an instruction needs more registers than there are")),
            }
        }
        if self.setting.optimise {
            self.follow_hints();
        }
        Ok(())
    }

    /// The most used intervals go first. Those within a block fit in afterwards, in the order of the code.
    pub fn enqueue(&mut self, id: IntervalId) {
        let interval = &self.intervals.all[id];
        if !interval.needs_register() {
            self.intervals.all[id].is_spilled = true;
            return;
        }
        let priority = match interval.stage {
            Stage::Minimal => (3, 0),
            Stage::Divide => (0, interval.cost().to_bits()),
            Stage::Fresh if self.is_local(id) => (1, !interval.hull().start),
            Stage::Fresh => (2, interval.cost().to_bits()),
        };
        self.queue.push((priority, id));
    }

    pub fn defer(&mut self, id: IntervalId) {
        self.intervals.all[id].stage = Stage::Divide;
        self.enqueue(id);
    }

    pub fn is_local(&self, id: IntervalId) -> bool {
        let (hull, numbering) = (self.intervals.all[id].hull(), &self.liveness.numbering);
        hull.end <= numbering.end(numbering.block(index_at(hull.start)))
    }

    pub fn units(&self, register: Register) -> RegisterSet {
        self.setting.machine.register(register).units
    }

    pub fn candidates(&self, id: IntervalId) -> impl Iterator<Item = Register> {
        let class = self.intervals.owner(self.intervals.all[id].owner).class;
        let registers = self.setting.machine.class(class).registers.iter().copied();
        registers.filter(|&register| !self.units(register).intersects(self.function.frame.reserved))
    }

    /// What it costs to be the first to use a register.
    pub fn opening_cost(&self, register: Register) -> f32 {
        if self.saved.contains(self.units(register) & self.setting.machine.callee_saved) { 0.0 } else { SAVE_COST }
    }

    pub fn assign(&mut self, id: IntervalId, register: Register) {
        self.saved |= self.units(register);
        self.occupancy.occupy(self.units(register), &self.intervals.all[id].segments, id);
        self.intervals.all[id].register = Some(register);
    }

    fn unassign(&mut self, id: IntervalId) {
        if let Some(register) = self.intervals.all[id].register.take() {
            self.occupancy.vacate(self.units(register), &self.intervals.all[id].segments);
        }
    }

    fn try_assign(&mut self, id: IntervalId) -> bool {
        let interval = &self.intervals.all[id];
        let home = self.function.frame.homes[interval.owner].map(|home| self.function.slots[home].editable);
        if home == Some(ir::Editable::InMemory) && interval.stage != Stage::Minimal {
            return false;
        }
        let hints = self.hints(id, true);
        if let Some(register) = self.best_free(id, &hints) {
            // Saving a register for the sake of a rare use, or of a constant, is worse than doing without.
            let is_constant = self.intervals.owner(interval.owner).constant.is_some();
            let benefit = if is_constant { interval.cost() / 4.0 } else { interval.cost() };
            if interval.stage != Stage::Minimal && benefit < self.opening_cost(register) {
                return false;
            }
            self.assign(id, register);
            return true;
        }
        let Some((register, victims)) = self.cheapest_eviction(id, &interval.segments, interval.weight, &hints) else {
            return false;
        };
        for victim in victims {
            self.unassign(victim);
            self.enqueue(victim);
        }
        self.assign(id, register);
        true
    }

    fn best_free(&self, id: IntervalId, hints: &Hints) -> Option<Register> {
        let segments = &self.intervals.all[id].segments;
        let (mut best, spreads) = (None, self.setting.optimise && self.setting.target.spreads_registers());
        for register in self.candidates(id) {
            let room = if spreads { self.room(id, register) } else { 0.0 };
            let merit = hints.saving(register) - self.opening_cost(register) + room;
            if best.is_none_or(|(_, most)| merit > most) && self.occupancy.is_free(self.units(register), segments) {
                best = Some((register, merit));
            }
        }
        best.map(|best| best.0)
    }

    /// A tie-breaker: how far before and after the interval a register is free.
    fn room(&self, id: IntervalId, register: Register) -> f32 {
        let (hull, end) = (self.intervals.all[id].hull(), gap(self.liveness.numbering.len()));
        let around = |margin| Segment { start: hull.start.saturating_sub(margin), end: end.min(hull.end + margin) };
        let is_free = |&&margin: &&u32| !self.occupancy.is_busy(self.units(register), around(gap(margin)));
        [2, 6, 16].iter().take_while(is_free).count() as f32 * 1e-4
    }

    /// The register whose heaviest interference in these segments is lightest, if that is lighter than `weight`.
    pub fn cheapest_eviction(
        &self,
        id: IntervalId,
        segments: &[Segment],
        weight: f32,
        hints: &Hints,
    ) -> Option<(Register, SmallVec<[IntervalId; 4]>)> {
        let (mut best, mut limit, mut saving) = (None, weight, 0.0);
        'registers: for register in self.candidates(id) {
            let (mut victims, mut heaviest) = (SmallVec::new(), 0.0f32);
            for other in self.occupancy.interferences(self.units(register), segments) {
                heaviest = heaviest.max(self.intervals.all[other].weight);
                if heaviest >= weight || heaviest > limit || victims.len() > EVICTION_LIMIT {
                    continue 'registers;
                }
                if !victims.contains(&other) {
                    victims.push(other);
                }
            }
            if (heaviest < limit || hints.saving(register) > saving)
                && !self.occupancy.is_fixed(self.units(register), segments)
            {
                (best, limit, saving) = (Some((register, victims)), heaviest, hints.saving(register));
            }
        }
        best
    }

    /// The copies of an interval's value to and from elsewhere, each with how often it runs.
    fn partners(&self, id: IntervalId) -> impl Iterator<Item = (Partner, f32)> {
        let interval = &self.intervals.all[id];
        interval.uses.iter().filter(|used| used.is_copy).filter_map(|used| {
            let (to, from) = self.function[self.liveness.numbering.inst(used.index)?].as_copy()?;
            let (other, point) = if used.writes { (from, gap(used.index)) } else { (to, late(used.index)) };
            let partner = match other.place {
                Place::Register(register) => Partner::Fixed(register),
                Place::Virtual(owner) => Partner::Interval(self.intervals.at(owner, point)?),
                Place::Stack(_) => return None,
            };
            Some((partner, used.cost))
        })
    }

    pub fn hints(&self, id: IntervalId, looks_ahead: bool) -> Hints {
        const FEW_USES: usize = 16;
        let mut hints = Hints::default();
        let borders = self.intervals.borders(id, self.function.code(), &self.liveness.numbering, &self.costs);
        let neighbours = borders.iter().map(|border| (Partner::Interval(border.neighbour), border.frequency));
        let settled = |partner: &Partner| match *partner {
            Partner::Fixed(register) => Some(register),
            Partner::Interval(other) => self.intervals.all[other].register,
        };
        for (partner, saving) in self.partners(id).chain(neighbours) {
            match (settled(&partner), partner) {
                (Some(register), _) => hints.add(register, saving),
                (None, Partner::Interval(other)) if looks_ahead && self.intervals.all[other].uses.len() <= FEW_USES => {
                    for (further, limit) in self.partners(other) {
                        settled(&further).into_iter().for_each(|hint| hints.add(hint, saving.min(limit) * SECOND_HAND));
                    }
                }
                _ => {}
            }
        }
        hints
    }

    /// Now that all neighbours have registers, moves intervals to free ones that save copies.
    fn follow_hints(&mut self) {
        for id in self.intervals.all.keys() {
            let Some(current) = self.intervals.all[id].register else { continue };
            let hints = self.hints(id, false);
            let merit = |register| hints.saving(register) - self.opening_cost(register);
            let better = hints.0.iter().map(|hint| hint.0).filter(|&register| {
                merit(register) > merit(current)
                    && self.candidates(id).any(|allowed| allowed == register)
                    && self.occupancy.is_free(self.units(register), &self.intervals.all[id].segments)
            });
            if let Some(register) = better.max_by(|&a, &b| merit(a).total_cmp(&merit(b))) {
                self.unassign(id);
                self.assign(id, register);
            }
        }
    }
}
