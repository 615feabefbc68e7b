//! Shorter and fewer instructions, where that depends on which registers were given out or on what reads the flags.

use crate::X64;
use crate::opcode::Mnemonic::*;
use crate::opcode::{Cond, FlagUse, Form, Memory, Width};
use crate::registers::xmm;
use mir::Operand::{self, Imm};
use mir::{Code, Function, Inst, InstId, Place, Reg, Register, Role};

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
    fn peephole(&self, function: &mut Function) {
        for block in function.body.code.blocks().collect::<Vec<_>>() {
            let (mut cursor, mut demand) = (function.body.code.last(block), Demand::Nothing);
            while let Some(id) = cursor {
                if is_needless_test(&function.body.code, id, demand) {
                    cursor = function.body.code.previous(id);
                    function.body.remove(id);
                    continue;
                }
                if demand == Demand::Nothing {
                    absorb_copy(function, id);
                }
                let inst = &mut function.body.code[id];
                shorten(inst, demand);
                demand = match (flag_use(inst), Cond::of(inst)) {
                    (FlagUse::Writes, _) => Demand::Nothing,
                    (_, Some(cond)) if is_zero_or_sign(cond) => demand.max(Demand::ZeroOrSign),
                    (_, Some(_)) => Demand::Any,
                    (_, None) => demand,
                };
                cursor = function.body.code.previous(id);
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

/// Whether this tests a register against itself when the flags already say the same.
fn is_needless_test(code: &Code, id: InstId, demand: Demand) -> bool {
    let Some(Form { mnemonic: Test, width, has_memory: false }) = Form::of(&code[id]) else { return false };
    let [Operand::Reg(tested), Operand::Reg(other)] = code[id].operands[..] else { return false };
    let earlier = std::iter::successors(code.previous(id), |&id| code.previous(id)).map(|id| &code[id]);
    let defines = |inst: &Inst| inst.defs().any(|reg| reg.place == tested.place);
    let mut earlier = earlier.filter(|inst| !inst.is_empty()).take(REACH);
    let Some(writer) = earlier.find(|inst| defines(inst) || flag_use(inst) == FlagUse::Writes || inst.clobbers != 0)
    else {
        return false;
    };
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
fn absorb_copy(function: &mut Function, id: InstId) -> Option<()> {
    let code = &mut function.body.code;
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
    code[id] = Inst { loc: code[id].loc, ..Lea.with_memory(form.width, &[Operand::Reg(result)], memory) };
    // The copy stays, with no code, since it may name a value.
    code[copy].operands[0] = Operand::Reg(Reg { place: from.place, ..to });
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
