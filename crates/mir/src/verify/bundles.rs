//! Checks what bundling adds to allocated code: headers and kill flags.

use crate::{Block, Function, Inst, InstId, Machine, Op, RegisterSet, Role, bundle};
use body::Site;
use cranelift_entity::SecondaryMap;
use ir::verify::{Checker, Fault};

pub(super) fn check_headers(checker: &mut Checker<Function>, function: &Function, machine: &Machine) {
    let code = &function.body.code;
    for id in code.all_insts() {
        if code[id].op == Op::Bundle {
            let members: Vec<&Inst> = bundle::members(code, id).map(|member| &code[member]).collect();
            let summary = |inst: &Inst| (inst.operands.clone(), inst.traits, inst.clobbers);
            if members.is_empty() || summary(&bundle::header(machine, &members)) != summary(&code[id]) {
                checker.error(id, "it is not the sum of its members");
            }
        }
        if code[id].is_bundled() {
            if code.previous(id).is_none_or(|before| code[before].op != Op::Bundle && !code[before].is_bundled()) {
                checker.error(id, "no `bundle` comes before it");
            }
            if function.body.records.at(Site::Before(id)).next().is_some() {
                checker.warn(Fault::RecordInBundle, Some(id), "a bundle has one address, so no state lies inside it");
            }
        }
    }
}

/// No path may lead from a kill to a use without passing a definition.
pub(super) fn check_kills(checker: &mut Checker<Function>, function: &Function, machine: &Machine) {
    let code = &function.body.code;
    let walk = |block, mut dead: RegisterSet, see: &mut dyn FnMut(InstId, RegisterSet)| {
        for id in code.insts(block).filter(|&id| code[id].op != Op::Bundle) {
            see(id, dead);
            let killed = code[id].uses().filter(|reg| reg.role == Role::Kill);
            dead = killed.fold(dead, |dead, reg| dead | machine.units(reg.place)) - code[id].surely_written(machine);
        }
        dead
    };
    let mut on_entry = SecondaryMap::<Block, RegisterSet>::new();
    let mut pending: Vec<Block> = code.blocks().collect();
    while let Some(block) = pending.pop() {
        let dead = walk(block, on_entry[block], &mut |_, _| {});
        for next in code.successors(block) {
            pending.extend((!on_entry[next].contains(dead)).then_some(next));
            on_entry[next] |= dead;
        }
    }
    for block in code.blocks() {
        walk(block, on_entry[block], &mut |id, dead| {
            if code[id].uses().any(|reg| machine.units(reg.place).intersects(dead)) {
                checker.error(id, "it uses a register that was killed");
            }
        });
    }
}
