//! Scalar promotion of globals: a loop that assigns a global in every iteration stores it once, as it ends.
//!
//! A crash must show every store before it, so nothing in the loop may be able to fault.
//!
//! Needs `number_values`, which replaces the loads of the global by a phi.

use crate::Context;
use crate::analysis::alias::{Aliases, Base, MemoryLocation, Writes};
use crate::analysis::loop_shape::{Nest, SimpleLoop};
use crate::inspect::Inspect;
use ir::{Edge, Editor, Function, Op, Value};

/// Each store is compared with every other access.
const MAX_ACCESSES: usize = 16;
/// Each exit gets a copy of the store.
const MAX_EXITS: usize = 2;

pub fn sink_stores(editor: &mut Editor, context: &Context) {
    let Some(nest) = Nest::if_any(editor) else { return };
    let mut aliases = None;
    for shape in nest.shapes(editor).iter().filter(|shape| shape.is_innermost()) {
        let Some(accesses) = accesses(editor, shape) else { continue };
        let aliases = aliases.get_or_insert_with(|| Aliases::new(editor, context));
        let places: Vec<_> = accesses.iter().map(|&inst| aliases.place(editor, inst).of_any_type()).collect();
        let exits: Vec<Edge> = shape.exits(editor).collect();
        if !(1..=MAX_EXITS).contains(&exits.len()) || !places.iter().all(|place| aliases.is_in_variable(editor, place))
        {
            continue;
        }
        for (&inst, &place) in accesses.iter().zip(&places) {
            let overlaps = |other: &&MemoryLocation| aliases.may_change(&Writes::MemoryLocation(place), other);
            if matches!((editor[inst].op, place.base), (Op::Store(_), Base::Symbol(_)))
                && places.iter().filter(overlaps).count() == 1
                && exits.iter().all(|&exit| nest.dominators.dominates(editor.home(inst), editor.source(exit)))
            {
                editor.defer_store(inst, shape.blocks, &exits);
            }
        }
    }
}

/// The loop's loads and stores, if it has a store, and no other effect or cause of a fault.
fn accesses(editor: &Editor, shape: &SimpleLoop) -> Option<Vec<Value>> {
    let mut accesses = Vec::new();
    for inst in shape.blocks.iter().flat_map(|&block| editor.insts(block)) {
        match editor[inst].op {
            Op::Load(access) | Op::Store(access) if access.is_plain() && accesses.len() < MAX_ACCESSES => {
                accesses.push(inst)
            }
            Op::Phi | Op::Jump | Op::Branch | Op::Switch => {}
            op if op.is_pure() && !Function::can_fault(editor, inst) => {}
            _ => return None,
        }
    }
    accesses.iter().any(|&inst| matches!(editor[inst].op, Op::Store(_))).then_some(accesses)
}
