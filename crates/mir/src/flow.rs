//! Questions about how a block ends.

use crate::{Block, Code, InstId, Op};

pub fn ends_in_jump(code: &Code, block: Block) -> bool {
    code[code.terminator(block)].op == Op::Generic(ir::Op::Jump)
}

/// Its code is a jump along its first edge.
pub fn is_jump(inst: &crate::Inst) -> bool {
    matches!(inst.op, Op::Generic(ir::Op::Jump | ir::Op::CheckUnwind))
}

pub fn ends_in_jump_table(code: &Code, block: Block) -> bool {
    matches!(code[code.terminator(block)].detail.as_deref(), Some(ir::Detail::Cases(_)))
}

pub fn ends_in_computed_goto(code: &Code, block: Block) -> bool {
    code.successors(block).next().is_some_and(|next| code.label(next).is_some())
        && !is_jump(&code[code.terminator(block)])
        && !ends_in_jump_table(code, block)
}

/// Whether the block goes to an address that it looks up or is given, and so can never fall through.
pub fn ends_in_indirect_jump(code: &Code, block: Block) -> bool {
    ends_in_jump_table(code, block) || ends_in_computed_goto(code, block)
}

/// Whether the instruction takes any bytes, with the blocks in their present order.
pub fn has_code(code: &Code, inst: InstId) -> bool {
    !(code[inst].is_empty() || is_jump(&code[inst]) && code.falls_through(inst))
}
