//! VLIW packetisation: packs instructions, in the order that they have, into bundles.
//!
//! Needs scheduled code. Only `nop`s are added afterwards.

use super::Model;
use super::graph::{Dependences, Node};
use crate::late::live_units::{LiveUnits, live_before};
use mir::{Block, Editor, InstId, Machine, Role};

pub(super) fn pack(function: &mut Editor, machine: &Machine, model: &dyn Model) {
    mark_kills(function, machine);
    let dependences = Dependences::new(function, machine, model);
    let bundles: Vec<_> = function.code().blocks().flat_map(|block| bundles(function, &dependences, block)).collect();
    bundles.iter().for_each(|members| function.bundle(members, machine));
}

/// Marks the last use of each value's register. Records keep nothing alive.
fn mark_kills(function: &mut Editor, machine: &Machine) {
    let live = LiveUnits::new(function.code(), machine);
    for block in function.code().blocks().collect::<Vec<_>>() {
        let (mut after, mut cursor) = (live.on_exit(function.code(), block), function.code().last(block));
        while let Some(id) = cursor {
            let survivors = after - function[id].surely_written(machine);
            for reg in function[id].regs_mut().filter(|reg| reg.role == Role::Use && reg.value.is_some()) {
                let units = machine.units(reg.place);
                reg.role = if !units.is_empty() && !units.intersects(survivors) { Role::Kill } else { Role::Use };
            }
            (after, cursor) = (live_before(machine, &function[id], after), function.code().previous(id));
        }
    }
}

/// The runs of a block's instructions in which at least two have code.
fn bundles(function: &Editor, dependences: &Dependences, block: Block) -> Vec<Vec<InstId>> {
    let joins = |members: &[&Node], next: &Node| {
        !next.is_barrier
            && !members.iter().any(|member| member.ends_packet() || dependences.distance(member, next) > Some(0))
            && function.may_bundle(members.iter().map(|member| member.id), next.id)
            && dependences.has_slot(members, next)
    };
    let nodes: Vec<Node> = function.code().insts(block).map(|id| dependences.node(id)).collect();
    let (mut bundles, mut rest) = (Vec::new(), &nodes[..]);
    while let Some(first) = rest.first() {
        let mut members = vec![first];
        while let Some(next) = rest.get(members.len()).filter(|next| first.has_code && joins(&members, next)) {
            members.push(next);
        }
        members.truncate(members.iter().rposition(|member| member.has_code).map_or(1, |last| last + 1));
        bundles.extend((members.len() > 1).then(|| members.iter().map(|member| member.id).collect()));
        rest = &rest[members.len()..];
    }
    bundles
}
