//! Finds the part of an interval that is best kept in one register, given what else occupies that register.
//!
//! The interval becomes a network. Its stations are its uses and the starts and ends of its blocks, linked as control
//! flows. A use gains from being in the register, a link costs a store or a reload if only one of its ends is, and the
//! best region is one side of a minimum cut. Flow is pushed from the gains to the costs; what it cannot drain is the
//! profit, and where it can still reach is the region.

use super::Allocator;
use super::intervals::IntervalId;
use crate::registers::liveness::{Segment, extend, gap, index_at};
use mir::Register;

/// Beside a reload. A value that is written once is stored at most once, however often it leaves its register.
const REPEATED_STORE_COST: f32 = 0.3;
const MOVE_COST: f32 = 0.4;
/// Any region is valid, so the flow need not be exact.
const ROUND_LIMIT: usize = 8;
/// A share of a capacity that counts as none, so that rounding decides no ties.
const TOLERANCE: f32 = 1e-3;

struct Station {
    index: u32,
    /// The interval's points at this index.
    extent: Segment,
    /// What it gains, or loses, by being in any register.
    gain: f32,
}

struct Link {
    from: usize,
    to: usize,
    /// The points between two stations of one block, if there are any.
    between: Option<Segment>,
    /// If only `from` is in the register, and if only `to` is.
    costs: [f32; 2],
}

pub struct Network {
    stations: Vec<Station>,
    links: Vec<Link>,
    /// Each link gives two arcs, `2 * link` forwards and the next number backwards. These are grouped by station.
    arcs: Vec<u32>,
    first_arcs: Vec<u32>,
    /// What a station gains by having one particular register.
    wishes: Vec<(usize, Register, f32)>,
}

/// The state of one search.
#[derive(Default)]
struct Flow {
    is_barred: Vec<bool>,
    /// By station: gain that is not drained yet, or if negative, cost that could drain more.
    excess: Vec<f32>,
    /// By arc.
    capacity: Vec<f32>,
    /// The stations that excess can reach, each after the one that it is reached from.
    reached: Vec<u32>,
    reached_by: Vec<u32>,
    demand: Vec<f32>,
}

/// The capacity of a link that the register cannot follow.
const CLOSED: f32 = f32::NEG_INFINITY;
const UNREACHED: u32 = u32::MAX;
const SOURCE: u32 = u32::MAX - 1;

impl Network {
    pub fn new(allocator: &Allocator, id: IntervalId) -> Self {
        let Allocator { intervals, frequencies, .. } = allocator;
        let (code, numbering, interval) =
            (&allocator.function.body.code, &allocator.liveness.numbering, &intervals.all[id]);
        let owner = intervals.owner(interval.owner);
        let (store, reload) = match owner {
            _ if owner.constant.is_some() => (0.01, MOVE_COST),
            _ if owner.is_written_once => (REPEATED_STORE_COST, 1.0),
            _ => (1.0, 1.0),
        };
        let (mut stations, mut links) = (Vec::<Station>::new(), Vec::new());
        let (mut entries, mut exits) = (Vec::new(), Vec::new());
        let mut uses = interval.uses.iter().filter(|used| !used.is_free).peekable();
        for &segment in &interval.segments {
            for block in numbering.blocks(segment) {
                let (start, end) = (numbering.start(block).max(segment.start), numbering.end(block).min(segment.end));
                let (mut index, last, frequency) = (index_at(start), index_at(end - 1), frequencies.block(block));
                if start == numbering.start(block) {
                    entries.push((block, stations.len()));
                }
                loop {
                    let extent = Segment { start: gap(index).max(start), end: gap(index + 1).min(end) };
                    let gain = uses.next_if(|used| used.index == index).map_or(0.0, |used| {
                        used.cost * (f32::from(used.reads) * reload + f32::from(used.writes) * store)
                    });
                    match stations.last_mut() {
                        Some(same) if same.index == index => same.extent.end = extent.end,
                        _ => stations.push(Station { index, extent, gain }),
                    }
                    if index == last {
                        break;
                    }
                    index = uses.peek().map_or(last, |used| used.index.min(last));
                    let between = (extent.end < gap(index)).then_some(Segment { start: extent.end, end: gap(index) });
                    let costs = [frequency * store, frequency * reload];
                    links.push(Link { from: stations.len() - 1, to: stations.len(), between, costs });
                }
                if end == numbering.end(block) {
                    exits.push((numbering.span(block).start, stations.len() - 1));
                }
            }
        }
        for (block, to) in entries {
            for &edge in code.incoming(block) {
                let source = code.source(edge);
                let Ok(exit) = exits.binary_search_by_key(&numbering.span(source).start, |exit| exit.0) else {
                    continue;
                };
                let is_critical = code.incoming(block).len() > 1 && code.outgoing(source).len() > 1;
                // Slightly more than within a block, so that a tie does not make a block of its own.
                let jump = if is_critical { 0.5 } else { 0.02 };
                let costs = [store, reload].map(|cost| frequencies.edge(edge) * cost * (1.0 + jump));
                links.push(Link { from: exits[exit].1, to, between: None, costs });
            }
        }

        let mut wishes = Vec::new();
        let station_at = |stations: &[Station], index| stations.partition_point(|station| station.index < index);
        for border in intervals.borders(id, code, numbering, frequencies) {
            let (station, neighbour) =
                (station_at(&stations, index_at(border.inside)), &intervals.all[border.neighbour]);
            let (if_stack_here, if_stack_there) = if border.is_entry { (store, reload) } else { (reload, store) };
            if let Some(register) = neighbour.register {
                stations[station].gain += border.frequency * (if_stack_here - MOVE_COST);
                wishes.push((station, register, border.frequency * MOVE_COST));
            } else if neighbour.is_spilled {
                stations[station].gain -= border.frequency * if_stack_there;
            }
        }
        for used in interval.uses.iter().filter(|used| !used.is_free) {
            let copy = numbering.inst(used.index).and_then(|inst| code[inst].as_copy());
            for place in copy.into_iter().flat_map(|(to, from)| [to.place, from.place]) {
                if let mir::Place::Register(register) = place {
                    wishes.push((station_at(&stations, used.index), register, used.cost * MOVE_COST));
                }
            }
        }

        let mut first_arcs = vec![0; stations.len() + 1];
        links.iter().flat_map(|link| [link.from, link.to]).for_each(|station| first_arcs[station] += 1);
        (1..first_arcs.len()).for_each(|station| first_arcs[station] += first_arcs[station - 1]);
        let mut arcs = vec![0; 2 * links.len()];
        for (arc, station) in links.iter().flat_map(|link| [link.from, link.to]).enumerate() {
            first_arcs[station] -= 1;
            arcs[first_arcs[station] as usize] = arc as u32;
        }
        Network { stations, links, arcs, first_arcs, wishes }
    }

    /// The register that profits most, and where. The region includes a use.
    pub fn best_region(&self, allocator: &Allocator, id: IntervalId) -> Option<(Register, Vec<Segment>)> {
        let (mut flow, mut best, mut most) = (Flow::default(), None, 0.0);
        let interval = &allocator.intervals.all[id];
        for register in allocator.candidates(id) {
            let needed = most * (1.0 + TOLERANCE) + allocator.opening_cost(register);
            self.prepare(&mut flow, allocator, register);
            let Some(profit) = self.drain(&mut flow, needed) else { continue };
            let region = self.region(&flow);
            let is_inside = |index| {
                let at = region.partition_point(|segment| segment.end <= gap(index));
                region.get(at).is_some_and(|segment| segment.start < gap(index + 1))
            };
            if interval.uses.iter().any(|used| !used.is_free && is_inside(used.index)) {
                (best, most) = (Some((register, region)), profit - allocator.opening_cost(register));
            }
        }
        best
    }

    fn prepare(&self, flow: &mut Flow, allocator: &Allocator, register: Register) {
        let units = allocator.units(register);
        let is_busy = |segment| allocator.occupancy.is_busy(units, segment);
        flow.is_barred.clear();
        flow.is_barred.extend(self.stations.iter().map(|station| is_busy(station.extent)));
        flow.excess.clear();
        flow.excess.extend(self.stations.iter().map(|station| station.gain));
        self.wishes.iter().filter(|wish| wish.1 == register).for_each(|wish| flow.excess[wish.0] += wish.2);
        flow.capacity.clear();
        for link in &self.links {
            if flow.is_barred[link.from] || flow.is_barred[link.to] || link.between.is_some_and(is_busy) {
                flow.excess[link.from] -= link.costs[0];
                flow.excess[link.to] -= link.costs[1];
                flow.capacity.extend([CLOSED; 2]);
            } else {
                flow.capacity.extend(link.costs);
            }
        }
        flow.excess.iter_mut().zip(&flow.is_barred).filter(|pair| *pair.1).for_each(|pair| *pair.0 = 0.0);
    }

    /// The station that an arc leaves.
    fn tail(&self, arc: u32) -> usize {
        let link = &self.links[arc as usize / 2];
        if arc.is_multiple_of(2) { link.from } else { link.to }
    }

    /// Pushes excess to where it drains, and gives what remains if that is more than `needed`.
    fn drain(&self, flow: &mut Flow, needed: f32) -> Option<f32> {
        let mut round = 0;
        loop {
            let profit: f32 = flow.excess.iter().filter(|&&excess| excess > 0.0).sum();
            if profit <= needed {
                return None;
            }
            self.search(flow);
            round += 1;
            if round == ROUND_LIMIT || !self.push(flow) {
                return Some(profit);
            }
        }
    }

    fn search(&self, flow: &mut Flow) {
        let is_source = |(station, excess): (&Station, &f32)| *excess > station.gain.abs() * TOLERANCE;
        flow.reached_by.clear();
        flow.reached_by
            .extend(self.stations.iter().zip(&flow.excess).map(|it| if is_source(it) { SOURCE } else { UNREACHED }));
        flow.reached.clear();
        flow.reached.extend((0..self.stations.len() as u32).filter(|&at| flow.reached_by[at as usize] == SOURCE));
        let mut next = 0;
        while let Some(station) = flow.reached.get(next).map(|&station| station as usize) {
            next += 1;
            for &arc in &self.arcs[self.first_arcs[station] as usize..self.first_arcs[station + 1] as usize] {
                let head = self.tail(arc ^ 1);
                let least = self.links[arc as usize / 2].costs[arc as usize % 2] * TOLERANCE;
                if flow.reached_by[head] == UNREACHED && flow.capacity[arc as usize] > least {
                    flow.reached_by[head] = arc;
                    flow.reached.push(head as u32);
                }
            }
        }
    }

    /// Sends as much as possible down the trees of the last search. False if nothing there can drain.
    fn push(&self, flow: &mut Flow) -> bool {
        flow.demand.clear();
        flow.demand.resize(self.stations.len(), 0.0);
        let mut drains = false;
        for station in flow.reached.iter().rev().map(|&station| station as usize) {
            let arc = flow.reached_by[station];
            if arc != SOURCE {
                let demand = (flow.demand[station] - flow.excess[station].min(0.0)).min(flow.capacity[arc as usize]);
                flow.demand[station] = demand;
                flow.demand[self.tail(arc)] += demand;
                drains |= demand > 0.0;
            }
        }
        for station in flow.reached.iter().map(|&station| station as usize) {
            let arc = flow.reached_by[station];
            if arc != SOURCE {
                let amount = flow.demand[station].min(flow.excess[self.tail(arc)]).max(0.0);
                flow.excess[self.tail(arc)] -= amount;
                flow.excess[station] += amount;
                flow.capacity[arc as usize] -= amount;
                flow.capacity[arc as usize ^ 1] += amount;
            }
        }
        drains
    }

    fn region(&self, flow: &Flow) -> Vec<Segment> {
        let is_inside = |station: usize| flow.reached_by[station] != UNREACHED;
        // The links within blocks come first, in order.
        let mut links = self.links.iter().enumerate().filter(|(_, link)| link.between.is_some()).peekable();
        let mut region = Vec::new();
        for (at, station) in self.stations.iter().enumerate() {
            let onward = links.next_if(|(_, link)| link.from == at);
            if is_inside(at) {
                let open = onward.filter(|&(number, link)| is_inside(link.to) && flow.capacity[2 * number] != CLOSED);
                let end = open.and_then(|(_, link)| link.between).map_or(station.extent.end, |between| between.end);
                extend(&mut region, Segment { start: station.extent.start, end });
            }
        }
        region
    }
}
