//! The global register allocator.
//!
//! Each virtual register starts as one *interval*: its live range and its uses. Intervals take registers in order of
//! use, and one that finds none free evicts others that are used less densely. Failing that it is divided: around a
//! loop, then around what occupies the best register, then by block, and at last into single uses with the rest on the
//! stack. The code is left alone until every interval has a place; then moves are added wherever neighbours differ.
//!
//! It is a priority-based allocator with live range splitting, like LLVM's greedy one. It needs two-address form, and a
//! class for every virtual register.

mod assign;
mod costs;
mod flow;
mod frameless;
mod intervals;
mod moves;
mod occupancy;
mod region;
mod rewrite;
mod slots;
mod split;

use super::liveness::Liveness;
use crate::allocation::Setting;
use assign::Priority;
use body::Loops;
use costs::Costs;
use fixedbitset::FixedBitSet;
use intervals::{IntervalId, Intervals};
use mir::{Editor, RegisterSet};
use occupancy::Occupancy;
use std::collections::BinaryHeap;
use std::sync::Arc;

pub fn run(function: &mut Editor, setting: Setting) -> Result<(), ir::Error> {
    let code = function.code();
    let machine = setting.machine;
    let loops = code.loops();
    let costs = Costs::new(code.frequencies(), setting.for_size);
    let mut liveness = Liveness::new(function);
    let mut allocator = Allocator {
        function,
        setting,
        intervals: Intervals::new(function, &mut liveness, &costs),
        occupancy: Occupancy::new(function, machine, &liveness.numbering),
        has_memory_operand: FixedBitSet::with_capacity(liveness.numbering.len() as usize),
        liveness,
        loops,
        costs,
        queue: BinaryHeap::new(),
        saved: RegisterSet::EMPTY,
    };
    if setting.optimise {
        allocator.set_frameless_paths_apart();
    }
    allocator.assign_all()?;
    let Allocator { intervals, liveness, costs, .. } = allocator;
    rewrite::rewrite(function, machine, &intervals, &liveness.numbering, &costs);
    liveness.recycle();
    super::remove_idle_copies(function);
    for block in function.code().blocks().collect::<Vec<_>>() {
        if let Some(invoke) = mir::exceptions::invoke_in(function.code(), block) {
            let edges = function.code().outgoing(block).to_vec();
            function.sink_past_invoke(invoke, &edges);
        }
    }
    Ok(())
}

struct Allocator<'a> {
    function: &'a Editor<'a>,
    setting: Setting<'a>,
    liveness: Liveness,
    loops: Arc<Loops>,
    costs: Costs,
    intervals: Intervals,
    occupancy: Occupancy,
    queue: BinaryHeap<(Priority, IntervalId)>,
    /// The callee-saved registers that are paid for already.
    saved: RegisterSet,
    /// By index: the instructions that have been given a slot as an operand. None takes two.
    has_memory_operand: FixedBitSet,
}
