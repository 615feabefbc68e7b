//! Keeps callee-saved registers off the short paths that make no call, so that those need no frame.

use super::Allocator;
use crate::assembly;
use crate::late::wrap::framed_blocks;
use crate::registers::liveness::{Segment, extend};
use mir::Inst;

/// Beyond this many instructions a path may well need more registers, and would not notice a prologue.
const LENGTH_LIMIT: u32 = 160;
/// Every class has this many registers that need no saving. Only inline assembly can ask for more than it has.
const OPERAND_LIMIT: usize = 3;

impl Allocator<'_> {
    pub fn set_frameless_paths_apart(&mut self) {
        let (code, numbering) = (self.function.code(), &self.liveness.numbering);
        let Some(is_framed) = framed_blocks(self.function, |block| self.loops.innermost(block).is_some()) else {
            return;
        };
        let mut frameless = Vec::new();
        for block in code.blocks().filter(|&block| !is_framed[block]) {
            extend(&mut frameless, Segment { start: numbering.start(block), end: numbering.end(block) });
        }
        if code.blocks().filter(|&block| !is_framed[block]).map(|block| numbering.span(block).len() as u32).sum::<u32>()
            > LENGTH_LIMIT
        {
            return;
        }
        let is_crowded = |inst: &Inst| assembly::statement(inst).is_some() && inst.regs().count() > OPERAND_LIMIT;
        let insts = code.blocks().filter(|&block| !is_framed[block]).flat_map(|block| code.insts(block));
        if insts.map(|id| &code[id]).any(is_crowded) {
            return;
        }
        self.occupancy.bar(self.setting.machine.callee_saved, &frameless);
        for id in self.intervals.all.keys() {
            let mut blocks = self.intervals.all[id].segments.iter().flat_map(|&segment| numbering.blocks(segment));
            let side = blocks.next().map(|block| is_framed[block]);
            let is_mixed = blocks.any(|block| Some(is_framed[block]) != side);
            drop(blocks);
            let segments = &self.intervals.all[id].segments;
            if is_mixed && !self.candidates(id).any(|register| self.occupancy.is_free(self.units(register), segments)) {
                self.intervals.divide(id, std::slice::from_ref(&frameless));
            }
        }
    }
}
