//! Machine copy propagation: removes moves that allocation left and nothing needs, and lifts those that are alone on an
//! edge above its branch.
//!
//! Needs allocated code with no frame yet.

use super::live_units::{LiveUnits, live_before, units, written};
use super::wrap::framed_blocks;
use mir::flow::{ends_in_indirect_jump, ends_in_jump};
use mir::{Block, Code, Editor, Inst, InstId, Machine, Operand, Place, Reg, RegisterSet, Traits};

/// How many of the latest moves are remembered.
const MEMORY: usize = 12;
/// What a jump costs, in moves.
const JUMP_COST: f32 = 2.5;

pub fn tidy(function: &mut Editor, machine: &Machine) {
    remove_repeats(function, machine);
    let mut live = LiveUnits::new(function.code(), machine);
    remove_dead(function, machine, &live);
    lift_from_edges(function, machine, &mut live);
}

/// Two places whose first bytes are the same, since one was copied to the other.
#[derive(Clone, Copy)]
struct Equality {
    to: Place,
    from: Place,
    bytes: u32,
}

/// Finds copies to places that hold the value already, and reloads of what a register still holds.
fn remove_repeats(function: &mut Editor, machine: &Machine) {
    let (mut known, mut previous) = (Vec::<Equality>::new(), None);
    for block in function.code().blocks().collect::<Vec<_>>() {
        if function.code().predecessors(block).any(|predecessor| Some(predecessor) != previous) {
            known.clear();
        }
        previous = Some(block);
        let mut cursor = function.code().first(block);
        while let Some(id) = cursor {
            cursor = function.code().next(id);
            let copy = function[id].as_copy().filter(|(to, from)| to.place != from.place);
            let Some((to, mut from)) = copy else {
                forget(&mut known, machine, &function[id]);
                continue;
            };
            // A copy that widens may be relied on to clear the rest of its register.
            let bytes = function.copy_bytes(to, from);
            let widens = function.copy_bytes(to, to) > bytes;
            let is_repeat = |it: &Equality| {
                let is_back = !widens && bytes >= 4 && (it.to, it.from) == (from.place, to.place);
                it.bytes == bytes && (is_back || (it.to, it.from) == (to.place, from.place))
            };
            let twin = |it: &Equality| match (from.place, to.place, it.to, it.from) {
                (Place::Stack(_), Place::Register(wanted), slot, Place::Register(held))
                | (Place::Stack(_), Place::Register(wanted), Place::Register(held), slot) => {
                    let is_alike = machine.register(wanted).bank == machine.register(held).bank;
                    (slot == from.place && !(widens && held == wanted) && it.bytes == bytes && is_alike && bytes >= 4)
                        .then_some(Place::Register(held))
                }
                _ => None,
            };
            if known.iter().any(is_repeat) {
                from.place = to.place;
            } else if let Some(register) = known.iter().rev().find_map(twin) {
                from.place = register;
            }
            function[id].operands[1] = Operand::Reg(from);
            if from.place != to.place {
                forget(&mut known, machine, &function[id]);
                known.drain(..known.len().saturating_sub(MEMORY));
                known.push(Equality { to: to.place, from: from.place, bytes });
            } else if from.value == to.value {
                function.erase(id);
            }
        }
    }
}

fn forget(known: &mut Vec<Equality>, machine: &Machine, inst: &Inst) {
    if known.is_empty() || inst.as_copy().is_some() && inst.is_empty() {
        return;
    }
    // A call may return twice, with slots that have changed since. At an anchor, a debugger may change any variable,
    // and a `keep` may write a spilled one.
    if inst.traits.contains(Traits::CALL) || matches!(inst.op, mir::Op::Generic(ir::Op::Anchor | ir::Op::Keep(..))) {
        return known.clear();
    }
    let changed = written(machine, inst);
    let is_changed = |place| match place {
        Place::Register(register) => machine.register(register).units.intersects(changed),
        _ => inst.defs().any(|reg| reg.place == place),
    };
    known.retain(|it| !is_changed(it.to) && !is_changed(it.from));
}

/// Whether all that an instruction does is to fill a register.
fn is_move(inst: &Inst) -> bool {
    (inst.as_copy().is_some() || inst.traits.contains(Traits::REMATERIALISABLE))
        && inst.defs().all(|reg| matches!(reg.place, Place::Register(_)) && reg.value.is_some())
}

fn remove_dead(function: &mut Editor, machine: &Machine, live: &LiveUnits) {
    let code = function.code();
    let always = function.frame.reserved | machine.register(machine.stack_pointer).units;
    let mut dead = Vec::new();
    for block in code.blocks() {
        let mut after = live.on_exit(code, block);
        for (id, inst) in code.insts_backwards(block).map(|id| (id, &code[id])) {
            if is_move(inst) && !inst.is_empty() && !written(machine, inst).intersects(after | always) {
                dead.push(id);
            } else {
                after = live_before(machine, inst, after);
            }
        }
    }
    dead.into_iter().for_each(|inst| function.erase(inst));
}

/// A block that holds only an edge's moves costs a jump. They can run before the branch if the other way does not mind.
fn lift_from_edges(function: &mut Editor, machine: &Machine, live: &mut LiveUnits) {
    let code = function.code();
    if code
        .blocks()
        .all(|block| edge_moves(code, block).is_none_or(|moves| moves.iter().all(|&inst| code[inst].is_empty())))
    {
        return;
    }
    let (loops, frequencies) = (code.loops(), code.frequencies());
    let is_framed = framed_blocks(function, |block| loops.innermost(block).is_some());
    for block in function.code().blocks().collect::<Vec<_>>() {
        let code = function.code();
        let &[first, second] = code.outgoing(block) else { continue };
        let branch = code.terminator(block);
        if mir::flow::is_jump(&code[branch]) {
            continue;
        }
        let mut ways = [(first, second), (second, first)];
        ways.sort_by(|a, b| frequencies.edge(b.0).total_cmp(&frequencies.edge(a.0)));
        let liftable = ways.into_iter().filter(|_| !ends_in_indirect_jump(code, block)).find_map(|(edge, other)| {
            let moves = edge_moves(code, code.target(edge))?;
            let changed: RegisterSet = moves.iter().map(|&inst| written(machine, &code[inst])).collect();
            let count = moves.iter().filter(|&&inst| !code[inst].is_empty()).count();
            // A path that needs no frame must not come to need one.
            let unsaved = if is_framed.as_ref().is_some_and(|is_framed| !is_framed[block]) {
                machine.callee_saved
            } else {
                RegisterSet::EMPTY
            };
            let is_safe = !changed
                .intersects(unsaved | live.on_entry[code.target(other)] | units(machine, code[branch].regs()))
                && written(machine, &code[branch]).is_empty();
            let pays = count as f32 * frequencies.edge(other) <= JUMP_COST * frequencies.edge(edge);
            (count > 0 && is_safe && pays).then_some((code.target(edge), moves))
        });
        let Some((emptied, moves)) = liftable else { continue };
        live.on_entry[emptied] = live.on_exit(code, emptied);
        for inst in moves {
            function[inst].loc = None;
            function.move_before(inst, branch);
        }
    }
}

/// The instructions of a block that only fills registers on the way from a branch to a join.
fn edge_moves(code: &Code, block: Block) -> Option<Vec<InstId>> {
    let is_edge = code.incoming(block).len() == 1
        && ends_in_jump(code, block)
        && code.successors(block).all(|join| code.incoming(join).len() > 1);
    let is_in_register = |reg: Reg| matches!(reg.place, Place::Register(_));
    let moves = || code.insts(block).filter(|&inst| code.next(inst).is_some());
    let is_cheap =
        |inst: &Inst| is_move(inst) && inst.uses().all(is_in_register) || inst.as_copy().is_some() && inst.is_empty();
    (is_edge && moves().all(|inst| is_cheap(&code[inst]))).then(|| moves().collect())
}
