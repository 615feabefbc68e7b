//! Which operands the register allocator may exchange, or leave in memory.

use crate::X64;
use crate::native::{Choice, Encoding};
use crate::opcode::Mnemonic::*;
use crate::opcode::{FlagUse, Form, Width};
use ir::Rounding;
use mir::{Code, Editor, Inst, InstId, Role};

impl codegen::Allocation for X64 {
    fn commuting(&self, inst: &Inst) -> Option<(usize, usize)> {
        let form = Form::of(inst).filter(|form| !form.has_memory)?;
        if form.mnemonic == PackedCommuting {
            return Some((1, 4));
        }
        let commutes = matches!(form.mnemonic, Add | And | Or | Xor | Imul | FAdd | FMul | VAnd | VOr | VXor);
        (commutes && inst.operands[2].value().is_some()).then_some((1, 2))
    }

    fn may_delay(&self, code: &Code, inst: InstId, after: InstId) -> bool {
        let flag_use = |id: InstId| Form::of(&code[id]).map_or(FlagUse::Ignores, |form| form.mnemonic.flag_use());
        let are_live_after = |id| {
            let mut later = std::iter::successors(code.next(id), |&id| code.next(id)).map(flag_use);
            matches!(later.find(|&it| it != FlagUse::Ignores), Some(FlagUse::Reads | FlagUse::Updates))
        };
        match flag_use(inst) {
            FlagUse::Ignores => Form::of(&code[inst]).is_some_and(|form| form.mnemonic == Lea || !form.has_memory),
            FlagUse::Reads | FlagUse::Updates => false,
            FlagUse::Writes => !are_live_after(inst) && !are_live_after(after),
        }
    }

    fn may_be_in_memory(&self, function: &Editor, inst: &Inst, operand: usize) -> bool {
        let Some(form) = Form::of(inst).filter(|form| !form.has_memory) else { return false };
        let Some(reg) = inst.operands[operand].reg() else { return false };
        let is_last = operand + 1 == inst.operands.len();
        // Writing part of a slot would not clear the rest, as writing a register does.
        let fills_slot = || {
            let bytes = inst.operands[0].value().map(|result| function.values[result].ty.bytes());
            form.width >= Width::Long && bytes == Some(form.width.bytes())
        };
        match (form.mnemonic, reg.role) {
            (Add | Sub | And | Or | Xor | Neg | Not | Shl | Shr | Sar | Rol | Ror, Role::Tied(_)) => fills_slot(),
            (Packed, Role::Use) if is_last => {
                let (choice, at) = Choice::of(inst);
                let bytes = choice.form(function.signature.features, form.width).memory_bytes;
                let held = reg.value.map(|value| function.values[value].ty.bytes());
                let is_plain = choice.native.is_pure() && choice.native.rounding == Rounding::Current;
                is_plain && choice.encoding != Encoding::Legacy && operand > at && bytes.is_some() && bytes == held
            }
            (Cmp | Test, Role::Use) => inst.operands[0] != inst.operands[1],
            (Add | Sub | And | Or | Xor | Imul | ImulBy | MulWide | ImulWide | Div | Idiv, Role::Use) => is_last,
            (Movzx | Movsx | Movsxq | Cmov | Bsf | Bsr | Tzcnt | JumpTo, Role::Use) => is_last,
            (FAdd | FSub | FMul | FDiv | FMin | FMax | FCmp | FResize, Role::Use) => is_last,
            (IntToSingle | IntToDouble | SingleToInt | DoubleToInt, Role::Use) => is_last,
            _ => false,
        }
    }
}
