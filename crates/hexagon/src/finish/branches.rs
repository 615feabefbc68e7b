//! Decides which edge of each branch is the jump, and bounds its distance, which tells whether it needs an extender.

use crate::encode::{WORD_BYTES, most_words, new_value_jump};
use crate::opcode::Mnemonic::{self, *};
use crate::registers::MACHINE;
use body::Likelihood;
use mir::Operand::Imm;
use mir::{Block, Code, Editor, Inst, InstId, RegisterSet, Traits};
use std::ops::Range;

pub fn settle(function: &mut Editor, fuses: bool) {
    let code = function.code();
    let (mut spans, mut end) = (vec![0..0; code.block_limit()], 0);
    for block in code.blocks() {
        let words: usize = code.insts(block).map(|id| most_words(function, &code[id])).sum();
        spans[block.as_u32() as usize] = end..end + i64::from(WORD_BYTES) * words as i64;
        end = spans[block.as_u32() as usize].end;
    }
    let span = |block: Block| -> &Range<i64> { &spans[block.as_u32() as usize] };
    let live = fuses.then(|| codegen::schedule::live_on_exit(function, &MACHINE));
    for block in function.code().blocks().collect::<Vec<_>>() {
        let bound = |code: &Code, edge: usize| {
            let target = span(code.target(code.outgoing(block)[edge])).start;
            Imm(target - if target > span(block).start { span(block).start } else { span(block).end })
        };
        let (branch, next) = (function.code().terminator(block), function.code().next_block(block));
        if let Some(set_up) =
            function.code().previous(branch).filter(|&it| matches!(Mnemonic::of(&function[it]), Some(Loop | LoopImm)))
        {
            function[set_up].operands[2] = bound(function.code(), 0);
        }
        if Mnemonic::of(&function[branch]) != Some(Branch) {
            continue;
        }
        if function.code().falls_through(branch) {
            function.swap_edges(block);
            function[branch].operands[1] = Imm((function[branch].operands[1] == Imm(0)).into());
        }
        let (distance, other) = (bound(function.code(), 0), bound(function.code(), 1));
        let is_likely = matches!(distance, Imm(..0))
            || function.code().likelihood(function.code().outgoing(block)[1]) == Likelihood::Rare;
        function[branch].operands.extend([Imm(is_likely.into()), distance]);
        if function.code().successors(block).nth(1) != next {
            function[branch].operands.push(other);
        } else if let Some(compare) =
            live.as_ref().and_then(|live| lone_comparison(function.code(), branch, live(function.code(), block)))
        {
            let (test, jump) = (function[compare].clone(), function[branch].clone());
            let opcode = Imm(Mnemonic::of(&test).map_or(0, |mnemonic| mnemonic as i64));
            let operands = [&test.operands[..], &[opcode], &jump.operands[1..]].concat();
            function[branch] = Inst { traits: jump.traits, loc: jump.loc, ..CompareBranch.inst(&operands) };
            function.erase(compare);
        }
    }
}

/// The comparison that only the branch reads, if it could as well run with the branch, and a jump can make it itself.
fn lone_comparison(code: &Code, branch: InstId, live: RegisterSet) -> Option<InstId> {
    let predicate = MACHINE.units(code[branch].operands[0].reg()?.place);
    let mut changed = RegisterSet::EMPTY;
    for id in std::iter::successors(code.previous(branch), |&id| code.previous(id)) {
        let inst = &code[id];
        let read = inst.uses().map(|reg| MACHINE.units(reg.place)).collect::<RegisterSet>();
        let defs = inst.defs().filter(|_| !inst.is_empty());
        let written = defs.fold(inst.clobbers, |units, reg| units | MACHINE.units(reg.place));
        if written.intersects(predicate) {
            let is_plain =
                !inst.traits.contains(Traits::PREDICATED) && !read.intersects(changed) && !live.intersects(predicate);
            return new_value_jump(Mnemonic::of(inst)?, *inst.operands.get(2)?).filter(|_| is_plain).map(|_| id);
        }
        if read.intersects(predicate) {
            return None;
        }
        changed |= written;
    }
    None
}
