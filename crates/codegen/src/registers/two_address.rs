//! Two-address conversion: puts each tied use in the place of its definition, with a copy before the instruction.
//!
//! Where the operands commute, the one that is overwritten is chosen so that coalescing can remove the copy. For the
//! same reason an update such as `p + 4` waits for the last use of `p`.
//!
//! Needs code without phis.

use super::liveness::{Liveness, Point, Segment, gap, index_at, is_gap, middle};
use super::{copy, exchange_uses, is_in_variable, virtual_of};
use crate::allocation::Setting;
use mir::{Code, Editor, Inst, InstId, Op, Operand, Reg, Role, Traits, Value};
use rustc_hash::FxHashMap;

/// How many copies and tied instructions are followed to see where a result ends up.
const CHAIN_LIMIT: usize = 8;
/// How many of a register's mentions are searched for readers. A phi's has one for each input.
const MENTION_LIMIT: usize = 256;
/// How many instructions an update may wait.
const DELAY_LIMIT: u32 = 32;

/// The ranges that have been asked for.
#[derive(Default)]
struct Ranges(FxHashMap<Value, Vec<Segment>>);

impl Ranges {
    /// Where a register that is live at a point next ceases to be.
    fn end(&mut self, code: &Code, liveness: &mut Liveness, register: Value, point: Point) -> Point {
        let range = self.0.entry(register).or_insert_with(|| {
            let mut segments = Vec::new();
            liveness.segments(code, register, &mut segments);
            segments
        });
        range.get(range.partition_point(|segment| segment.end <= point)).map_or(point, |segment| segment.end)
    }
}

pub fn run(function: &mut Editor, setting: Setting) {
    if setting.optimise {
        let mut liveness = Liveness::new(function);
        let mut ranges = Ranges::default();
        for index in 0..liveness.numbering.len() {
            let Some(inst) = liveness.numbering.inst(index) else { continue };
            if !function[inst].defs().any(|reg| is_in_variable(function, reg)) {
                commute(function, setting, &mut liveness, &mut ranges, (index, inst));
            }
            if function[inst].regs().any(|reg| is_in_variable(function, reg)) {
                continue;
            }
            if let Some(after) = delay(function.code(), setting, &mut liveness, &mut ranges, (index, inst)) {
                let next = function.code().next(after).expect("a terminator is never passed");
                function.move_before(inst, next);
            }
        }
        liveness.recycle();
    }
    for id in function.code().all_insts().collect::<Vec<_>>() {
        for operand in 0..function[id].operands.len() {
            let inst = &mut function[id];
            let Some((result, used)) = tied_pair(inst, operand).filter(|pair| pair.0.place != pair.1.place) else {
                continue;
            };
            inst.operands[operand] = Operand::Reg(Reg { place: result.place, ..used });
            let copy = Inst { loc: inst.loc, ..copy((used.value, result.place), (used.value, used.place)) };
            function.insert_before(id, copy);
        }
    }
}

/// The definition that an operand is tied to, and the operand.
fn tied_pair(inst: &Inst, operand: usize) -> Option<(Reg, Reg)> {
    let used = inst.operands[operand].reg()?;
    let Role::Tied(result) = used.role else { return None };
    Some((inst.operands[usize::from(result)].reg()?, used))
}

fn commute(
    function: &mut Editor,
    setting: Setting,
    liveness: &mut Liveness,
    ranges: &mut Ranges,
    (index, id): (u32, InstId),
) -> Option<()> {
    let (code, inst) = (function.code(), &function[id]);
    let (first, second) = setting.target.commuting(inst)?;
    let (tied, other) = if tied_pair(inst, first).is_some() { (first, second) } else { (second, first) };
    let ((result, overwritten), kept) = tied_pair(inst, tied).zip(inst.operands[other].reg())?;
    let (result, old, new) = (virtual_of(result)?, virtual_of(overwritten)?, virtual_of(kept)?);
    let mut merit = |register| {
        let dies = ranges.end(code, liveness, register, gap(index)) == middle(index);
        (dies, dies && flows_back(code, liveness, result, register))
    };
    if merit(new) > merit(old) {
        exchange_uses(&mut function[id], tied, other);
    }
    Some(())
}

/// The last use of the operand that an instruction would best overwrite, if the instruction can wait for that.
fn delay(
    code: &Code,
    setting: Setting,
    liveness: &mut Liveness,
    ranges: &mut Ranges,
    (index, id): (u32, InstId),
) -> Option<InstId> {
    let inst = &code[id];
    let is_pure = matches!(inst.op, Op::Target(_)) && inst.traits.is_empty() && inst.clobbers.is_empty();
    if !is_pure || inst.defs().count() != 1 || inst.regs().any(|reg| virtual_of(reg).is_none()) {
        return None;
    }
    let (result, first) = (virtual_of(inst.defs().next()?)?, inst.uses().next()?);
    let (operand, is_tied) = (virtual_of(first)?, first.role != Role::Use);
    let needed =
        liveness.mentions(result).iter().map(|mention| mention.index).find(|&at| at > index).unwrap_or(u32::MAX);
    if needed == index + 1 || !is_tied && !flows_back(code, liveness, result, operand) {
        return None;
    }
    let end = ranges.end(code, liveness, operand, gap(index));
    let last = index_at(end);
    if is_gap(end)
        || last == index
        || last > index + DELAY_LIMIT
        || liveness.numbering.block(last) != liveness.numbering.block(index)
    {
        return None;
    }
    // Earlier delays have changed the order, so the code itself has the last word.
    let after = liveness.numbering.inst(last)?;
    let is_obstacle = |other: &Inst| {
        other.is_terminator()
            || other.traits.contains(Traits::CALL)
            || other.uses().any(|reg| virtual_of(reg) == Some(result))
    };
    let passed = std::iter::successors(code.next(id), |&it| code.next(it)).take_while(|&it| !is_obstacle(&code[it]));
    (passed.take(2 * DELAY_LIMIT as usize).any(|it| it == after) && setting.target.may_delay(code, id, after))
        .then_some(after)
}

/// Whether `result` goes on to the register that `operand` came from, as a sum does around a loop.
fn flows_back(code: &Code, liveness: &Liveness, result: Value, operand: Value) -> bool {
    let link = |inst: &Inst| inst.as_copy().or_else(|| (0..inst.operands.len()).find_map(|at| tied_pair(inst, at)));
    let source = |&register: &Value| virtual_of(link(&code[liveness.only_definition(register)?])?.1);
    let sources: Vec<_> = std::iter::successors(Some(operand), source).take(CHAIN_LIMIT).collect();
    if sources.len() == 1 {
        return false;
    }
    let mut pending = vec![result];
    for _ in 0..2 * CHAIN_LIMIT {
        let Some(register) = pending.pop() else { break };
        if sources.contains(&register) {
            return true;
        }
        let mentions = liveness.mentions(register).iter().rev().take(MENTION_LIMIT);
        let readers = mentions.filter(|mention| mention.reads).take(CHAIN_LIMIT);
        let links = readers.filter_map(|mention| link(&code[liveness.numbering.inst(mention.index)?]));
        pending.extend(links.filter_map(|(to, _)| virtual_of(to)));
    }
    false
}
