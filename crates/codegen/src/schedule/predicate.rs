//! If-conversion: replaces a branch around a few instructions with their predicated forms.
//!
//! Needs allocated code with its frame, and must precede block layout.

use super::{Guard, Model};
use crate::late::live_units::{LiveUnits, written};
use body::Likelihood;
use mir::flow::ends_in_jump;
use mir::{Arm, Block, Code, Edge, Editor, Inst, Machine, Op, Place, RegisterSet, Traits};

/// Both arms always take their slots, so together they may fill about two packets.
const MOST_INSTRUCTIONS: usize = 6;

pub(super) fn convert(function: &mut Editor, machine: &Machine, model: &dyn Model) {
    let live = LiveUnits::new(function.code(), machine);
    // Successors go first, so that a block is only ever merged into one that is yet to come.
    for block in function.code().reverse_postorder().into_iter().rev() {
        if let Some((arms, join)) = plan(function, machine, model, &live, block) {
            function.predicate(block, arms, join);
        }
        let code = function.code();
        let only = code.successors(block).next().filter(|_| ends_in_jump(code, block));
        if only.is_some_and(|next| code.incoming(next).len() == 1 && code.label(next).is_none()) {
            function.merge_successor(block);
        }
    }
}

/// Where an edge leads on to, if its target is a plain block that nothing else leads to.
fn beyond(code: &Code, edge: Edge) -> Option<Block> {
    let block = code.target(edge);
    let is_arm = code.incoming(block).len() == 1 && code.label(block).is_none() && ends_in_jump(code, block);
    code.successors(block).next().filter(|_| is_arm && code.likelihood(edge) != Likelihood::Rare)
}

fn plan(
    function: &Editor,
    machine: &Machine,
    model: &dyn Model,
    live: &LiveUnits,
    block: Block,
) -> Option<([Arm; 2], Block)> {
    let code = function.code();
    let guard = model.condition(&code[code.terminator(block)])?;
    let &[first, second] = code.outgoing(block) else { return None };
    let join = match (beyond(code, first), beyond(code, second)) {
        (Some(join), other) if other == Some(join) || code.target(second) == join => join,
        (_, Some(join)) if code.target(first) == join => join,
        _ => return None,
    };
    let arm = |edge: Edge, other: Edge, guard: Guard| {
        let block = Some(code.target(edge)).filter(|&block| block != join);
        let needed = live.on_entry[code.target(other)] | live.on_entry[join];
        let coded = block.into_iter().flat_map(|block| code.insts(block));
        let coded = coded.filter(|&id| code.next(id).is_some() && !code[id].is_empty()).take(MOST_INSTRUCTIONS + 1);
        let insts = coded.map(|id| Some((id, guarded(function, machine, model, &code[id], guard, needed)?)));
        Some(Arm { edge, block, insts: insts.collect::<Option<_>>()? })
    };
    let arms = [arm(first, second, guard)?, arm(second, first, guard.inverse())?];
    (arms[0].insts.len() + arms[1].insts.len() <= MOST_INSTRUCTIONS).then_some((arms, join))
}

/// A form of the instruction that does no harm if the guard fails. `needed` is what the code reads in that case.
fn guarded(
    function: &Editor,
    machine: &Machine,
    model: &dyn Model,
    inst: &Inst,
    guard: Guard,
    needed: RegisterSet,
) -> Option<Inst> {
    let changed = written(machine, inst);
    if changed.intersects(machine.register(guard.predicate).units)
        || inst.traits.intersects(Traits::FRAME | Traits::CALL)
    {
        return None;
    }
    let only_computes = matches!(inst.op, Op::Target(_) | Op::Copy)
        && (inst.traits - Traits::REMATERIALISABLE - Traits::DUPLICATED).is_empty()
        && inst.regs().all(|reg| matches!(reg.place, Place::Register(_)));
    match inst.as_copy() {
        None if only_computes && !changed.intersects(needed) => Some(inst.clone()),
        _ => model.predicated(function, inst, guard),
    }
}
