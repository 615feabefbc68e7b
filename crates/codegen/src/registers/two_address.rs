//! Puts each tied use in the place of its definition, with a copy before the instruction.
//!
//! Where the operands commute, the one that is overwritten is chosen so that coalescing can remove the copy.

use super::liveness::{Liveness, Segment, covers, middle};
use super::{copy, virtual_of};
use crate::allocation::Setting;
use mir::{Code, Function, Inst, Operand, Reg, Role, Value};
use rustc_hash::FxHashMap;

/// How many copies and tied instructions are followed to see where a result ends up.
const CHAIN_LIMIT: usize = 8;

pub fn run(function: &mut Function, setting: Setting) {
    if setting.optimise {
        commute(function, setting);
    }
    let body = &mut function.body;
    for id in body.code.all_insts().collect::<Vec<_>>() {
        for operand in 0..body.code[id].operands.len() {
            let inst = &mut body.code[id];
            let Some((result, used)) = tied_pair(inst, operand).filter(|pair| pair.0.place != pair.1.place) else {
                continue;
            };
            inst.operands[operand] = Operand::Reg(Reg { place: result.place, ..used });
            let copy = Inst { loc: inst.loc, ..copy((used.value, result.place), (used.value, used.place)) };
            body.insert_before(id, copy);
        }
    }
}

/// The definition that an operand is tied to, and the operand.
fn tied_pair(inst: &Inst, operand: usize) -> Option<(Reg, Reg)> {
    let used = inst.operands[operand].reg()?;
    let Role::Tied(result) = used.role else { return None };
    Some((inst.operands[usize::from(result)].reg()?, used))
}

fn commute(function: &mut Function, setting: Setting) {
    let mut liveness = Liveness::new(function);
    let code = &mut function.body.code;
    let mut ranges = FxHashMap::<Value, Vec<Segment>>::default();
    for index in 0..liveness.numbering.len() {
        let Some(id) = liveness.numbering.inst(index) else { continue };
        let inst = &code[id];
        let Some((first, second)) = setting.target.commuting(inst) else { continue };
        let (tied, other) = if tied_pair(inst, first).is_some() { (first, second) } else { (second, first) };
        let Some(((result, overwritten), kept)) = tied_pair(inst, tied).zip(inst.operands[other].reg()) else {
            continue;
        };
        let [Some(result), Some(old), Some(new)] = [result, overwritten, kept].map(virtual_of) else { continue };
        let mut merit = |register| {
            let range = ranges.entry(register).or_insert_with(|| {
                let mut segments = Vec::new();
                liveness.segments(code, register, &mut segments);
                segments
            });
            let dies = !covers(range, middle(index));
            (dies, dies && flows_back(code, &liveness, result, register))
        };
        if merit(new) > merit(old) {
            code[id].operands[tied] = Operand::Reg(Reg { role: overwritten.role, ..kept });
            code[id].operands[other] = Operand::Reg(Reg { role: kept.role, ..overwritten });
        }
    }
}

/// Whether `result` goes on to the register that `operand` came from, as a sum does around a loop.
fn flows_back(code: &Code, liveness: &Liveness, result: Value, operand: Value) -> bool {
    let link = |inst: &Inst| inst.as_copy().or_else(|| (0..inst.operands.len()).find_map(|at| tied_pair(inst, at)));
    let source = |&register: &Value| virtual_of(link(&code[liveness.only_definition(register)?])?.1);
    let sources: Vec<_> = std::iter::successors(Some(operand), source).take(CHAIN_LIMIT).collect();
    let destination = |&register: &Value| {
        let last = liveness.mentions(register).iter().rfind(|mention| mention.reads)?;
        virtual_of(link(&code[liveness.numbering.inst(last.index)?])?.0)
    };
    std::iter::successors(Some(result), destination).take(CHAIN_LIMIT).any(|register| sources.contains(&register))
}
