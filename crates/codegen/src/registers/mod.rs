//! From selected code in SSA form to code in which every operand has a register or a slot.
//!
//! The passes change the places of operands and never their values. A copy between two different values survives even
//! when it has no code, since it says where its result is. A copy with one value on both sides only moves what is
//! there.

mod allocate;
mod coalesce;
mod liveness;
mod phis;
#[cfg(test)]
mod tests;
mod two_address;
mod variables;

use crate::Context;
use mir::{Editor, Inst, InstId, Op, Operand, Place, Reg, Role, Value};

pub fn eliminate_phis(function: &mut Editor, context: &Context) {
    phis::run(function);
    variables::run(function, context.into());
}

pub fn two_address(function: &mut Editor, context: &Context) {
    two_address::run(function, context.into());
}

pub fn coalesce(function: &mut Editor, context: &Context) {
    coalesce::run(function, context.target.machine());
}

/// Fails if one instruction, such as inline assembly, needs more registers than there are.
pub fn allocate(function: &mut Editor, context: &Context) -> Result<(), ir::Error> {
    allocate::run(function, context.into())
}

fn copy(to: (Option<Value>, Place), from: (Option<Value>, Place)) -> Inst {
    let operand = |(value, place), role| Operand::Reg(Reg { value, place, role });
    Inst::new(Op::Copy, &[operand(to, Role::Def), operand(from, Role::Use)])
}

/// The virtual register that an operand is in.
fn virtual_of(reg: Reg) -> Option<Value> {
    match reg.place {
        Place::Virtual(register) => Some(register),
        _ => None,
    }
}

/// Whether an operand is in the register of a variable, which [`variables`] alone may share or reorder.
fn is_in_variable(function: &Editor, reg: Reg) -> bool {
    virtual_of(reg).is_some_and(|register| function.frame.homes[register].is_some())
}

/// Exchanges two uses that commute. Each role stays where it is.
fn exchange_uses(inst: &mut Inst, first: usize, second: usize) {
    let (Operand::Reg(one), Operand::Reg(other)) = (inst.operands[first], inst.operands[second]) else { return };
    inst.operands[first] = Operand::Reg(Reg { role: one.role, ..other });
    inst.operands[second] = Operand::Reg(Reg { role: other.role, ..one });
}

/// The same definition again, somewhere else.
fn rematerialised(original: &Inst, place: Place) -> Inst {
    let mut inst = Inst { loc: None, ..original.clone() };
    inst.regs_mut().for_each(|reg| reg.place = place);
    inst
}

/// Removes the copies that neither move nor name anything.
fn remove_idle_copies(function: &mut Editor) {
    let code = function.code();
    let is_idle = |inst: &InstId| {
        code[*inst].as_copy().is_some_and(|(to, from)| to.place == from.place && to.value == from.value)
    };
    for inst in code.all_insts().filter(is_idle).collect::<Vec<_>>() {
        function.erase(inst);
    }
}
