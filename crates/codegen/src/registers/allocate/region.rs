//! Finds the part of an interval that is best kept in one register, given what else occupies that register.
//!
//! The interval becomes a network. Its stations are its uses and the starts and ends of its blocks, linked as control
//! flows. A use gains from being in the register, a link costs a store or a reload if only one of its ends is, and the
//! best region is one side of a minimum cut.

use super::Allocator;
use super::flow::Flow;
use super::intervals::IntervalId;
use crate::registers::liveness::{Segment, gap, index_at};
use mir::Register;

/// Beside a reload. A value that is written once is stored at most once, however often it leaves its register.
const REPEATED_STORE_COST: f32 = 0.3;
const MOVE_COST: f32 = 0.4;
/// A little less than a reload, so that in a tie a value is loaded only where it is certainly used.
const USE_GAIN: f32 = 0.9;
/// How much better a register must be than an earlier one, to be worth the search.
const MARGIN: f32 = 0.02;

/// How many of the most promising registers are tried.
const CUTS: usize = 2;

pub struct Station {
    index: u32,
    /// The interval's points at this index.
    pub extent: Segment,
    /// What it gains, or loses, by being in any register.
    pub gain: f32,
    has_hints: bool,
}

pub struct Link {
    pub from: usize,
    pub to: usize,
    /// The points between two stations of one block, if there are any.
    pub between: Option<Segment>,
    /// If only `from` is in the register, and if only `to` is.
    pub costs: [f32; 2],
}

pub struct Network {
    pub stations: Vec<Station>,
    pub links: Vec<Link>,
    /// The stations that may gain, those that gain most first.
    pub sources: Vec<usize>,
    /// Each link gives two arcs, `2 * link` forwards and the next number backwards. These are grouped by station.
    pub arcs: Vec<u32>,
    first_arcs: Vec<u32>,
    /// What a station gains by having one particular register.
    hints: Vec<(usize, Register, f32)>,
}

impl Network {
    pub fn new(allocator: &Allocator, id: IntervalId) -> Self {
        let Allocator { intervals, costs, .. } = allocator;
        let (code, numbering, interval) =
            (allocator.function.code(), &allocator.liveness.numbering, &intervals.all[id]);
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
                let (mut index, last, frequency) = (index_at(start), index_at(end - 1), costs.block(block));
                if start == numbering.start(block) {
                    entries.push((block, stations.len()));
                }
                loop {
                    let extent = Segment { start: gap(index).max(start), end: gap(index + 1).min(end) };
                    let gain = uses.next_if(|used| used.index == index).map_or(0.0, |used| {
                        USE_GAIN * used.cost * (f32::from(used.reads) * reload + f32::from(used.writes) * store)
                    });
                    match stations.last_mut() {
                        Some(same) if same.index == index => same.extent.end = extent.end,
                        _ => stations.push(Station { index, extent, gain, has_hints: false }),
                    }
                    if index == last {
                        break;
                    }
                    index = uses.peek().map_or(last, |used| used.index.min(last));
                    let between = (extent.end < gap(index)).then_some(Segment { start: extent.end, end: gap(index) });
                    let prices = [frequency * store, frequency * reload];
                    links.push(Link { from: stations.len() - 1, to: stations.len(), between, costs: prices });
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
                let prices = [store, reload].map(|cost| costs.edge(edge) * cost * (1.0 + jump));
                links.push(Link { from: exits[exit].1, to, between: None, costs: prices });
            }
        }

        let mut hints = Vec::new();
        let station_at = |stations: &[Station], index| stations.partition_point(|station| station.index < index);
        for border in intervals.borders(id, code, numbering, costs) {
            let (station, neighbour) =
                (station_at(&stations, index_at(border.inside)), &intervals.all[border.neighbour]);
            let (if_stack_here, if_stack_there) = if border.is_entry { (store, reload) } else { (reload, store) };
            if let Some(register) = neighbour.register {
                stations[station].gain += border.frequency * (if_stack_here - MOVE_COST);
                hints.push((station, register, border.frequency * MOVE_COST));
            } else if neighbour.is_spilled {
                stations[station].gain -= border.frequency * if_stack_there;
            }
        }
        for used in interval.uses.iter().filter(|used| !used.is_free) {
            let copy = numbering.inst(used.index).and_then(|inst| code[inst].as_copy());
            for place in copy.into_iter().flat_map(|(to, from)| [to.place, from.place]) {
                if let mir::Place::Register(register) = place {
                    hints.push((station_at(&stations, used.index), register, used.cost * MOVE_COST));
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
        hints.sort_by_key(|hint| hint.0);
        hints.iter().for_each(|hint| stations[hint.0].has_hints = true);
        let mut sources: Vec<_> =
            (0..stations.len()).filter(|&at| stations[at].gain > 0.0 || stations[at].has_hints).collect();
        sources.sort_by(|&a, &b| stations[b].gain.total_cmp(&stations[a].gain));
        Network { stations, links, arcs, sources, first_arcs, hints }
    }

    /// The register that profits most, and where. The region includes a use.
    pub fn best_region(&self, allocator: &Allocator, id: IntervalId) -> Option<(Register, Vec<Segment>)> {
        let (mut flow, mut best, mut most) = (Flow::new(self, &allocator.occupancy), None, 0.0);
        let bounded =
            |register| (flow.bound(register, allocator.units(register)) - allocator.opening_cost(register), register);
        let mut candidates: Vec<_> = allocator.candidates(id).map(bounded).collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (bound, register) in candidates.into_iter().take(CUTS) {
            let (needed, opening) = (most * (1.0 + MARGIN), allocator.opening_cost(register));
            if bound <= needed {
                break;
            }
            let Some((profit, region)) = flow.solve(register, allocator.units(register), needed + opening) else {
                continue;
            };
            let is_inside = |index| {
                let at = region.partition_point(|segment| segment.end <= gap(index));
                region.get(at).is_some_and(|segment| segment.start < gap(index + 1))
            };
            if allocator.intervals.all[id].uses.iter().any(|used| !used.is_free && is_inside(used.index)) {
                (best, most) = (Some((register, region)), profit - opening);
            }
        }
        best
    }

    pub fn arcs_from(&self, station: usize) -> &[u32] {
        &self.arcs[self.first_arcs[station] as usize..self.first_arcs[station + 1] as usize]
    }

    /// The station that an arc leaves.
    pub fn tail(&self, arc: u32) -> usize {
        let link = &self.links[arc as usize / 2];
        if arc.is_multiple_of(2) { link.from } else { link.to }
    }

    /// What it costs if the station that an arc leaves is in the register, and the other is not.
    pub fn cost(&self, arc: u32) -> f32 {
        self.links[arc as usize / 2].costs[arc as usize % 2]
    }

    pub fn hint(&self, station: usize, register: Register) -> f32 {
        if !self.stations[station].has_hints {
            return 0.0;
        }
        let here = self.hints[self.hints.partition_point(|hint| hint.0 < station)..].iter();
        here.take_while(|hint| hint.0 == station).filter(|hint| hint.1 == register).map(|hint| hint.2).sum()
    }
}
