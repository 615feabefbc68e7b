//! Packs instructions, in the order that they have, into bundles. Records are moved out to the bundles' borders.

use super::Model;
use super::graph::{Dependences, Node};
use crate::late::live_units::{LiveUnits, live_before};
use body::{Body, Site};
use mir::{Block, Function, Inst, InstId, Machine, Op, Role, Traits};

pub(super) fn pack(function: &mut Function, machine: &Machine, model: &dyn Model) {
    mark_kills(&mut function.body.code, machine);
    let dependences = Dependences::new(function, machine, model);
    let bundles: Vec<_> =
        function.body.code.blocks().flat_map(|block| bundles(function, &dependences, block)).collect();
    for members in bundles {
        let body = &mut function.body;
        clear_of_records(body, &members, function.is_anchored);
        let insts: Vec<&Inst> = members.iter().map(|&member| &body.code[member]).collect();
        body.insert_before(members[0], mir::bundle::header(machine, &insts));
        members.into_iter().for_each(|member| body.code[member].traits |= Traits::BUNDLED);
    }
}

/// Marks the last use of each value's register. Records keep nothing alive.
fn mark_kills(code: &mut mir::Code, machine: &Machine) {
    let live = LiveUnits::new(code, machine);
    for block in code.blocks().collect::<Vec<_>>() {
        let (mut after, mut cursor) = (live.on_exit(code, block), code.last(block));
        while let Some(id) = cursor {
            let survivors = after & !code[id].surely_written(machine);
            for reg in code[id].regs_mut().filter(|reg| reg.role == Role::Use && reg.value.is_some()) {
                let units = machine.units(reg.place);
                reg.role = if units != 0 && units & survivors == 0 { Role::Kill } else { Role::Use };
            }
            (after, cursor) = (live_before(machine, &code[id], after), code.previous(id));
        }
    }
}

/// The runs of a block's instructions in which at least two have code.
fn bundles(function: &Function, dependences: &Dependences, block: Block) -> Vec<Vec<InstId>> {
    // At `-Og` a fault must show the state just before it, and nothing may come between a record and an effect.
    let is_seen = |node: &Node| node.has_code && is_observed(node.inst, true);
    let hides = |members: &[&Node], next: &Node| {
        let can_fault = next.inst.traits.contains(Traits::CAN_FAULT);
        function.is_anchored && (can_fault || is_seen(next) && members.iter().any(|member| is_seen(member)))
    };
    let joins = |members: &[&Node], next: &Node| {
        !next.is_barrier
            && !members.iter().any(|member| member.ends_packet() || dependences.distance(member, next) > Some(0))
            && !hides(members, next)
            && dependences.has_slot(members, next)
    };
    let nodes: Vec<Node> = function.body.code.insts(block).map(|id| dependences.node(id)).collect();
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

/// A record goes to a border that it can reach without crossing an effect. Between two effects a stop is hidden, and a
/// binding holds from the end of the bundle; or, if that ends in a call, while the callee runs.
fn clear_of_records(body: &mut Body<Inst>, members: &[InstId], is_anchored: bool) {
    let last = members[members.len() - 1];
    let block = body.code.block_of(last).expect("the bundle is in a block");
    if body.code[last].op == Op::Generic(ir::Op::Jump) {
        let on_edge = body.records.take(Site::On(body.code.outgoing(block)[0]));
        body.records.append(Site::Before(last), on_edge);
    }
    let mut after = Vec::new();
    for index in 1..members.len() {
        let any = |members: &[InstId], holds: &dyn Fn(&Inst) -> bool| members.iter().any(|&it| holds(&body.code[it]));
        let (earlier, later) = members.split_at(index);
        let follows_effect = any(earlier, &|inst| is_observed(inst, is_anchored));
        let is_trapped = follows_effect && any(later, &Inst::is_ordered);
        let goes_before = !follows_effect || body.code[last].traits.contains(Traits::CALL);
        let is_doubtful = any(if goes_before { earlier } else { later }, &|it| it.traits.contains(Traits::DUPLICATED));
        if is_trapped {
            body.hide_stops_before(members[index]);
        }
        let list = body.records.take(Site::Before(members[index]));
        for record in body.records.read(&list).collect::<Vec<_>>() {
            let Some(record) = (if is_doubtful { record.without_value() } else { Some(record) }) else { continue };
            if goes_before { body.records.push(Site::Before(members[0]), record) } else { after.push(record) }
        }
    }
    let sites: Vec<_> = match body.code.next(last) {
        Some(next) => vec![Site::Before(next)],
        None => body.code.outgoing(block).iter().copied().map(Site::On).collect(),
    };
    for site in sites {
        after.iter().rev().for_each(|&record| body.records.push_front(site, record));
    }
}

fn is_observed(inst: &Inst, is_anchored: bool) -> bool {
    inst.is_ordered() || is_anchored && inst.traits.contains(Traits::CAN_FAULT)
}
