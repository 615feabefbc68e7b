//! Shorter and fewer instructions, where that depends on which registers were given out or on what reads the flags.

use crate::X64;
use crate::opcode::Mnemonic::*;
use crate::opcode::{Cond, FlagUse, Form, Memory, Width};
use crate::registers::xmm;
use mir::Operand::{self, Imm};
use mir::{Code, Editor, Inst, InstId, Place, Reg, Register, Role};

/// How many instructions may lie between a test and the operation that makes it needless.
const REACH: usize = 8;

/// Which of the flags later instructions read. None is live across an edge.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    Nothing,
    ZeroOrSign,
    Any,
}

impl codegen::Peephole for X64 {
    fn peephole(&self, function: &mut Editor) {
        for block in function.code().blocks().collect::<Vec<_>>() {
            let (mut cursor, mut demand) = (function.code().last(block), Demand::Nothing);
            while let Some(id) = cursor {
                if is_needless_test(function.code(), id, demand) || is_needless_compare(function.code(), id) {
                    cursor = function.code().previous(id);
                    function.erase(id);
                    continue;
                }
                let previous = function.code().previous(id);
                if demand != Demand::Nothing && lift_zero(function, id).is_some() {
                    cursor = previous;
                    continue;
                }
                clear_before_set(function, id);
                if demand == Demand::Nothing {
                    absorb_copy(function, id);
                }
                let inst = &mut function[id];
                shorten(inst, demand);
                demand = match (flag_use(inst), Cond::of(inst)) {
                    (FlagUse::Writes, _) => Demand::Nothing,
                    (FlagUse::Updates, _) => Demand::Any,
                    (_, Some(cond)) if is_zero_or_sign(cond) => demand.max(Demand::ZeroOrSign),
                    (_, Some(_)) => Demand::Any,
                    (_, None) => demand,
                };
                cursor = function.code().previous(id);
            }
        }
    }
}

fn flag_use(inst: &Inst) -> FlagUse {
    Form::of(inst).map_or(FlagUse::Ignores, |form| form.mnemonic.flag_use())
}

fn is_zero_or_sign(cond: Cond) -> bool {
    [Cond::EQUAL, Cond::SIGN].iter().any(|&known| cond == known || cond == known.inverse())
}

fn general(reg: Reg) -> Option<Register> {
    match reg.place {
        Place::Register(register) if register < xmm(0) => Some(register),
        _ => None,
    }
}

/// The instruction close before this one that last wrote the flags, unless one between them is in the way.
fn flag_writer(code: &Code, id: InstId, is_in_the_way: impl Fn(&Inst) -> bool) -> Option<InstId> {
    let writes = |id: InstId| matches!(flag_use(&code[id]), FlagUse::Writes | FlagUse::Updates);
    let mut earlier = std::iter::successors(code.previous(id), |&id| code.previous(id)).take(REACH);
    earlier.find(|&id| writes(id) || !code[id].clobbers.is_empty() || is_in_the_way(&code[id])).filter(|&id| writes(id))
}

/// Whether this compares the values that were just subtracted or compared.
fn is_needless_compare(code: &Code, id: InstId) -> bool {
    let Some(form @ Form { mnemonic: Cmp, has_memory: false, .. }) = Form::of(&code[id]) else { return false };
    let identity = |operand: &Operand| operand.value().ok_or(*operand);
    let is_compared = |value| code[id].uses().any(|reg| reg.value == value);
    let is_move = |inst: &Inst| inst.as_copy().is_some_and(|(to, from)| to.value == from.value);
    flag_writer(code, id, |inst| !is_move(inst) && inst.defs().any(|reg| is_compared(reg.value))).is_some_and(
        |writer| {
            let Inst { op, operands, .. } = &code[writer];
            let is_subtraction = *op == Form { mnemonic: Sub, ..form }.op();
            (is_subtraction || *op == code[id].op)
                && operands[usize::from(is_subtraction)..]
                    .iter()
                    .map(identity)
                    .eq(code[id].operands.iter().map(identity))
        },
    )
}

/// Where a register could be cleared instead: before the flags that reach `id` are written.
fn before_flags(function: &Editor, id: InstId, register: Register) -> Option<InstId> {
    let code = function.code();
    // The debugger may be counting on the register's old contents at a fault.
    let is_observed = |inst: &Inst| function.is_observed(inst);
    let mentions = |inst: &Inst| inst.regs().any(|reg| reg.place == Place::Register(register));
    let is_test = |inst: &Inst| Form::of(inst).is_some_and(|form| matches!(form.mnemonic, Cmp | Test | Bt | FCmp));
    flag_writer(code, id, |inst| mentions(inst) || is_observed(inst))
        .filter(|&it| is_test(&code[it]) && !mentions(&code[it]) && !is_observed(&code[it]))
}

/// Moves a zero from between a test and its consumer, where the short way to make it would spoil the flags.
fn lift_zero(function: &mut Editor, id: InstId) -> Option<()> {
    let inst = &function[id];
    let [Operand::Reg(result), Imm(0)] = inst.operands[..] else { return None };
    Form::of(inst).filter(|form| form.mnemonic == Mov && !form.has_memory)?;
    let test = before_flags(function, id, general(result)?)?;
    function[id].loc = function[test].loc;
    function.move_before(id, test);
    Some(())
}

/// `cmp; set r; movzx r, r` becomes `xor r, r; cmp; set r`, which does not wait for the register's old value.
fn clear_before_set(function: &mut Editor, id: InstId) -> Option<()> {
    let code = function.code();
    Form::of(&code[id]).filter(|form| *form == Form { mnemonic: Movzx, width: Width::Byte, has_memory: false })?;
    let [Operand::Reg(to), Operand::Reg(from)] = code[id].operands[..] else { return None };
    let set = code.previous(id).filter(|&set| Form::of(&code[set]).is_some_and(|form| form.mnemonic == Set))?;
    let register = general(to).filter(|_| from.place == to.place && code[set].defs().all(|it| it.place == to.place))?;
    let test = before_flags(function, set, register)?;
    let zero = Inst { loc: code[test].loc, ..Zero.inst(Width::Long, &[Operand::fixed(None, register, Role::Def)]) };
    function.insert_before(test, zero);
    function[id].op = mir::Op::Copy;
    Some(())
}

/// Whether this tests a register against itself when the flags already say the same.
fn is_needless_test(code: &Code, id: InstId, demand: Demand) -> bool {
    let Some(Form { mnemonic: Test, width, has_memory: false }) = Form::of(&code[id]) else { return false };
    let [Operand::Reg(tested), Operand::Reg(other)] = code[id].operands[..] else { return false };
    let defines = |inst: &Inst| inst.defs().any(|reg| reg.place == tested.place);
    let Some(writer) = flag_writer(code, id, |inst| !inst.is_empty() && defines(inst)) else { return false };
    let writer = &code[writer];
    let Some(form) = Form::of(writer).filter(|form| form.width == width && defines(writer)) else { return false };
    tested.place == other.place
        && match form.mnemonic {
            And | Or | Xor => true,
            Add | Sub | Neg => demand <= Demand::ZeroOrSign,
            Shl | Shr | Sar => demand <= Demand::ZeroOrSign && matches!(writer.operands[2], Imm(1..)),
            _ => false,
        }
}

/// `mov a, d; add x, d` becomes `lea (a, x), d`.
fn absorb_copy(function: &mut Editor, id: InstId) -> Option<()> {
    let code = function.code();
    let form = Form::of(&code[id]).filter(|form| !form.has_memory && form.width >= Width::Long)?;
    let [Operand::Reg(result), Operand::Reg(tied @ Reg { role: Role::Tied(_), .. }), addend] = code[id].operands[..]
    else {
        return None;
    };
    let copy = code.previous(id)?;
    let (to, from) = code[copy].as_copy().filter(|(to, from)| to.place == result.place && to.place != from.place)?;
    general(to).and(general(from))?;
    let source = Operand::Reg(Reg { place: from.place, role: Role::Use, ..tied });
    let memory = match (form.mnemonic, addend) {
        (Add, Imm(offset)) => Memory::Based(source, offset as i32),
        (Sub, Imm(offset)) => Memory::Based(source, i32::try_from(-offset).ok()?),
        (Add, Operand::Reg(index)) if general(index).is_some() && index.place != to.place => {
            Memory::Indexed { base: source, index: addend, offset: 0, scale: 1 }
        }
        _ => return None,
    };
    function[id] = Inst { loc: code[id].loc, ..Lea.with_memory(form.width, &[Operand::Reg(result)], memory) };
    // The copy stays, with no code, since it may name a value.
    function[copy].operands[0] = Operand::Reg(Reg { place: from.place, ..to });
    Some(())
}

fn shorten(inst: &mut Inst, demand: Demand) {
    let Some(form) = Form::of(inst) else { return };
    let count = if form.has_memory { Memory::split(&inst.operands).0.len() } else { inst.operands.len() };
    let last = count.checked_sub(1).map(|index| inst.operands[index]);
    let mnemonic = match (form.mnemonic, last) {
        (Mov, Some(Imm(0))) if demand == Demand::Nothing && inst.defs().any(|reg| general(reg).is_some()) => Zero,
        (Add, Some(Imm(1))) | (Sub, Some(Imm(-1))) if demand < Demand::Any => Inc,
        (Add, Some(Imm(-1))) | (Sub, Some(Imm(1))) if demand < Demand::Any => Dec,
        (Add, Some(Imm(128))) if demand < Demand::Any && !inst.traits.contains(mir::Traits::FRAME) => {
            inst.operands[count - 1] = Imm(-128);
            inst.op = Form { mnemonic: Sub, ..form }.op();
            return;
        }
        _ => return,
    };
    inst.operands.remove(count - 1);
    inst.traits.remove(mir::Traits::REMATERIALISABLE);
    inst.op = Form { mnemonic, width: if mnemonic == Zero { Width::Long } else { form.width }, ..form }.op();
}
