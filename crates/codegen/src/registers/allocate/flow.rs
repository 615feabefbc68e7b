//! The minimum cut of an interval's network for one register.
//!
//! Each station with a gain pushes it along links to stations with a cost. What cannot be drained is the profit, and
//! where that can still reach is the region. Stations are looked at only as the search meets them, so a register that
//! is busy near the uses is dismissed quickly.

use super::occupancy::Occupancy;
use super::region::Network;
use crate::registers::liveness::{Segment, extend};
use mir::{Register, RegisterSet};

/// A share of a gain or a capacity that counts as none, so that rounding decides no ties.
const TOLERANCE: f32 = 1e-3;
/// The steps that one cut may take, for each arc. Gains that it has not followed by then are given up.
const EFFORT: usize = 12;
/// The capacity of a link that the register cannot follow.
const CLOSED: f32 = f32::NEG_INFINITY;
const NO_ARC: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct StationState {
    /// The last cut and the last search that met it.
    cut: u32,
    search: u32,
    is_inside: bool,
    is_on_path: bool,
    arcs_tried: u32,
    /// Gain that is not drained yet, or if negative, cost that could drain more.
    excess: f32,
}

/// A station on the path of a search, with what the arc to it offers and how much of that has drained.
#[derive(Clone, Copy)]
struct Step {
    station: usize,
    arc: u32,
    offered: f32,
    sent: f32,
}

pub struct Flow<'a> {
    network: &'a Network,
    occupancy: &'a Occupancy,
    register: (Register, RegisterSet),
    cut: u32,
    search: u32,
    steps_left: usize,
    stations: Vec<StationState>,
    /// By link: the last cut that met it, and the capacity of its two arcs.
    links: Vec<(u32, [f32; 2])>,
    path: Vec<Step>,
    /// The stations that the current search has met.
    met: Vec<usize>,
    inside: Vec<usize>,
}

impl<'a> Flow<'a> {
    pub fn new(network: &'a Network, occupancy: &'a Occupancy) -> Self {
        Flow {
            network,
            occupancy,
            register: (Register(0), RegisterSet::EMPTY),
            cut: 0,
            search: 0,
            steps_left: 0,
            stations: vec![StationState::default(); network.stations.len()],
            links: vec![(0, [0.0; 2]); network.links.len()],
            path: Vec::new(),
            met: Vec::new(),
            inside: Vec::new(),
        }
    }

    /// No region in this register profits more.
    pub fn bound(&mut self, register: Register, units: RegisterSet) -> f32 {
        self.register = (register, units);
        self.cut += 1;
        self.network.sources.iter().map(|&source| self.meet(source).max(0.0)).sum()
    }

    /// The best region in this register and its profit, if that is more than `needed`.
    pub fn solve(&mut self, register: Register, units: RegisterSet, needed: f32) -> Option<(f32, Vec<Segment>)> {
        let mut profit = self.bound(register, units);
        self.steps_left = EFFORT * self.network.arcs.len();
        self.inside.clear();
        for &source in &self.network.sources {
            let before = self.stations[source].excess;
            if before > 0.0 && !self.stations[source].is_inside {
                while !self.drain(source) {}
                profit -= before - self.stations[source].excess;
            }
            if profit <= needed {
                return None;
            }
        }
        Some((profit, self.region()))
    }

    /// A station's excess, which the first meeting works out.
    fn meet(&mut self, at: usize) -> f32 {
        if self.stations[at].cut != self.cut {
            let (station, mut excess) = (&self.network.stations[at], 0.0);
            if !self.is_busy(station.extent) {
                excess = station.gain + self.network.hint(at, self.register.0);
                for &arc in self.network.arcs_from(at) {
                    if self.open(arc as usize / 2) == CLOSED {
                        excess -= self.network.cost(arc);
                    }
                }
            }
            self.stations[at] = StationState { cut: self.cut, excess, ..StationState::default() };
        }
        self.stations[at].excess
    }

    fn open(&mut self, at: usize) -> f32 {
        if self.links[at].0 != self.cut {
            let link = &self.network.links[at];
            let ends = [link.from, link.to].map(|station| self.network.stations[station].extent);
            let is_closed = match link.between {
                Some(_) => self.is_busy(Segment { start: ends[0].start, end: ends[1].end }),
                None => self.is_busy(ends[0]) || self.is_busy(ends[1]),
            };
            self.links[at] = (self.cut, if is_closed { [CLOSED; 2] } else { link.costs });
        }
        self.links[at].1[0]
    }

    fn is_busy(&self, segment: Segment) -> bool {
        self.occupancy.is_busy(self.register.1, segment)
    }

    fn capacity(&mut self, arc: u32) -> &mut f32 {
        &mut self.links[arc as usize / 2].1[arc as usize % 2]
    }

    /// One depth-first search from a source, which drains all that it can on the way. False if another is needed.
    fn drain(&mut self, source: usize) -> bool {
        self.search += 1;
        self.met.clear();
        let mut step = self.enter(source, NO_ARC, self.stations[source].excess);
        let mut has_drained = false;
        loop {
            self.steps_left = self.steps_left.saturating_sub(1);
            let has_more = step.sent < step.offered * (1.0 - TOLERANCE) && self.steps_left > 0;
            if let Some(arc) = has_more.then(|| self.next_arc(step.station)).flatten() {
                let offered = self.capacity(arc).min(step.offered - step.sent);
                self.path.push(step);
                step = self.enter(self.network.tail(arc ^ 1), arc, offered);
                has_drained |= step.sent > 0.0;
                continue;
            }
            self.stations[step.station].is_on_path = false;
            let Some(previous) = self.path.pop() else { break };
            *self.capacity(step.arc) -= step.sent;
            *self.capacity(step.arc ^ 1) += step.sent;
            step = Step { sent: previous.sent + step.sent, ..previous };
        }
        let is_spent = step.sent >= step.offered * (1.0 - TOLERANCE) || self.steps_left == 0;
        self.stations[source].excess = if is_spent { 0.0 } else { step.offered - step.sent };
        if !is_spent && !has_drained {
            // Nothing here can drain, now or later.
            self.met.iter().for_each(|&at| self.stations[at].is_inside = true);
            self.inside.extend(&self.met);
        }
        is_spent || !has_drained
    }

    fn enter(&mut self, station: usize, arc: u32, offered: f32) -> Step {
        let sent = (-self.meet(station)).clamp(0.0, offered);
        let state = &mut self.stations[station];
        if std::mem::replace(&mut state.search, self.search) != self.search {
            state.arcs_tried = 0;
            self.met.push(station);
        }
        state.excess += sent;
        state.is_on_path = true;
        Step { station, arc, offered, sent }
    }

    /// The first arc out of a station that this search has not found to lead nowhere.
    fn next_arc(&mut self, station: usize) -> Option<u32> {
        let network = self.network;
        while let Some(&arc) = network.arcs_from(station).get(self.stations[station].arcs_tried as usize) {
            if *self.capacity(arc) > network.cost(arc) * TOLERANCE {
                let head = network.tail(arc ^ 1);
                let state = &self.stations[head];
                let is_done = state.is_on_path || state.arcs_tried as usize == network.arcs_from(head).len();
                if !(state.cut == self.cut && state.is_inside || state.search == self.search && is_done) {
                    return Some(arc);
                }
            }
            self.stations[station].arcs_tried += 1;
        }
        None
    }

    fn region(&mut self) -> Vec<Segment> {
        self.inside.sort_unstable();
        let mut region = Vec::new();
        for (position, &at) in self.inside.iter().enumerate() {
            let mut extent = self.network.stations[at].extent;
            let mut onward =
                self.network.arcs_from(at).iter().filter(|arc| arc.is_multiple_of(2)).map(|arc| *arc as usize / 2);
            let link = onward.next().filter(|&link| self.links[link].1[0] != CLOSED);
            if let Some(between) = link.and_then(|link| self.network.links[link].between)
                && self.inside.get(position + 1) == Some(&(at + 1))
            {
                extent.end = between.end;
            }
            extend(&mut region, extent);
        }
        region
    }
}
