//! The last rewriting before instructions are scheduled, once the frame and the blocks are laid out.

mod branches;
mod loops;

use crate::Hexagon;
use crate::encode::WordEncoder;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width;
use crate::registers::{SCRATCH, is_predicate};
use codegen::Context;
use ir::Type;
use mir::Operand::{self, Imm};
use mir::{Constraint, Editor, Inst, InstId, Op, Place, Reg, Role, Traits};

impl codegen::Peephole for Hexagon {
    fn peephole(&self, _: &mut Editor) {}

    fn finish(&self, function: &mut Editor, context: &Context) {
        // Padding before a loop would be packets that run.
        function.alignments.clear();
        for id in function.code().all_insts().collect::<Vec<_>>() {
            go_through_scratch(function, id);
            if Mnemonic::of(&function[id]) == Some(Return) {
                join_return(function, id);
            }
        }
        let reorders = context.optimise && function.may_reorder();
        if reorders && !context.for_size {
            loops::count_in_hardware(function);
        }
        branches::settle(function, context.optimise);
    }
}

/// No instruction moves a predicate to or from memory, and a store of a constant reaches only the nearest slots.
fn go_through_scratch(function: &mut Editor, id: InstId) {
    let inst = &function[id];
    if let Some((to, from)) = inst.as_copy() {
        let is_direct = |pair| !matches!(pair, (Place::Stack(_), Place::Register(register)) if is_predicate(register));
        if !is_direct((to.place, from.place)) || !is_direct((from.place, to.place)) {
            let scratch = |role| Operand::Reg(Reg { place: Place::Register(SCRATCH), role, ..from });
            function.insert_before(id, Inst::new(Op::Copy, &[scratch(Role::Def), Operand::Reg(from)]));
            function[id].operands[1] = scratch(Role::Use);
        }
        return;
    }
    let (bits, bytes) = match (inst.op, Mnemonic::of(inst), &inst.operands[..]) {
        (Op::Generic(ir::Op::Keep(..)), _, &[Imm(bits), Imm(bytes)]) => (bits, bytes as u32),
        (_, Some(StoreImm), &[Imm(width), _, _, Imm(bits)]) => (bits, 1 << Width::scale(width)),
        _ => return,
    };
    if WordEncoder::new(function).encode(inst).is_some() {
        return;
    }
    let value = function.add_value(Type::int(8 * bytes), Constraint::Type);
    let scratch = |role| Operand::fixed(Some(value), SCRATCH, role);
    function.insert_before(id, Constant.inst(&[scratch(Role::Def), Imm(bits)]));
    let inst = &mut function[id];
    if Mnemonic::of(inst).is_some() {
        (inst.op, inst.operands[3]) = (Store.inst(&[]).op, scratch(Role::Use));
    } else {
        inst.operands = [scratch(Role::Use)].into();
    }
}

fn join_return(function: &mut Editor, id: InstId) {
    let Some(previous) = function.code().previous(id).filter(|&it| Mnemonic::of(&function[it]) == Some(Deallocate))
    else {
        return;
    };
    let traits = function[id].traits | Traits::FRAME | Traits::READS_MEMORY | Traits::EFFECT;
    function.fuse_with_next(previous, Inst { op: DeallocateReturn.inst(&[]).op, traits, ..function[id].clone() });
}
