//! Machine loop-invariant code motion, for constants: moves constants out of the loops that need them in registers, one
//! copy for each loop.
//!
//! This takes no account of pressure: the allocator computes a constant again wherever it has no register to spare.
//!
//! Needs selected code in SSA form.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use mir::{Block, Code, Editor, InstId, Op, Operand, Place, Traits, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// How many times more often a constant must be needed in a loop than the loop is entered.
const PROFIT: f32 = 2.0;

pub fn hoist(function: &mut Editor) {
    let code = function.code();
    if !may_loop(code) {
        return;
    }
    let (dominators, loops, frequencies) = (code.dominators(), code.loops(), code.frequencies());
    // A copy of a constant becomes the constant again, wherever that is.
    let mut is_operand = SecondaryMap::<Value, bool>::new();
    for inst in code.all_insts().map(|inst| &code[inst]) {
        if !matches!(inst.op, Op::Copy | Op::Generic(ir::Op::Phi | ir::Op::Keep(..) | ir::Op::Write(_))) {
            inst.uses().filter_map(|reg| reg.value).for_each(|value| is_operand[value] = true);
        }
    }
    let mut groups = IndexMap::<_, (f32, Vec<(InstId, Value)>), FxBuildHasher>::default();
    for block in code.blocks() {
        let around = std::iter::successors(loops.innermost(block), |&inner| loops.parent(inner));
        let before = around.filter_map(|this| dominators.parent(loops.header(this)));
        let Some(target): Option<Block> = before.min_by(|&a, &b| frequencies.block(a).total_cmp(&frequencies.block(b)))
        else {
            continue;
        };
        for id in code.insts(block).filter(|&inst| code[inst].traits.contains(Traits::REMATERIALISABLE)) {
            let inst = &code[id];
            let Some(Place::Virtual(value)) = inst.defs().next().map(|reg| reg.place) else { continue };
            if is_operand[value] {
                let (data, operands) = (function.values[value], SmallVec::<[Operand; 4]>::from(&inst.operands[1..]));
                let group = groups.entry((target, inst.op, operands, data.ty, data.constraint)).or_default();
                group.0 += frequencies.block(block);
                group.1.push((id, value));
            }
        }
    }

    let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
    for ((target, ..), (frequency, members)) in groups {
        if frequency < PROFIT * frequencies.block(target) {
            continue;
        }
        let (first, kept) = members[0];
        let hoisted = mir::Inst { loc: None, ..function[first].clone() };
        function.insert_before(function.code().terminator(target), hoisted);
        for (inst, value) in members {
            function.erase(inst);
            replacements[value] = Some(kept);
        }
    }
    for inst in function.code().all_insts().collect::<Vec<_>>() {
        for reg in function[inst].regs_mut() {
            let Some(kept) = reg.value.and_then(|value| replacements[value]) else { continue };
            reg.value = Some(kept);
            if let Place::Virtual(register) = &mut reg.place {
                *register = kept;
            }
        }
    }
}

/// Whether some edge leads back in the layout, as one edge of every loop must.
fn may_loop(code: &Code) -> bool {
    let mut is_passed = vec![false; code.block_limit()];
    code.blocks().any(|block| {
        is_passed[block.as_u32() as usize] = true;
        code.successors(block).any(|next| is_passed[next.as_u32() as usize])
    })
}
