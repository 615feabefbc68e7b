//! Roughly how many machine instructions code becomes.

use crate::inspect::Inspect;
use ir::{Block, Code, Conversion, Op, Value};

pub fn of_inst(code: &Code, value: Value) -> usize {
    let inst = &code[value];
    match inst.op {
        Op::Anchor | Op::Keep(..) | Op::Read(_) | Op::Write(_) => 0,
        Op::Phi | Op::Result(_) | Op::Expect | Op::IsConstant => 0,
        Op::Jump | Op::Return | Op::Unreachable => 0,
        Op::ExceptionPointer | Op::ExceptionSelector | Op::TypeId(_) | Op::CheckUnwind => 0,
        Op::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::Bitcast) => 0,
        Op::Offset if code.unsigned(inst.args[1]).is_some() => 0,
        // The report of a failed check is out of the way.
        Op::Call if inst.flags.contains(ir::Flags::NO_SANITIZE) => 0,
        Op::Call if inst.signature().is_some_and(|it| it.attributes.contains(ir::Attributes::NO_RETURN)) => 1,
        Op::Call | Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) | Op::Asm => 2 + inst.args.len(),
        Op::Switch => 2 + inst.cases().len(),
        _ => 1,
    }
}

pub fn of_blocks(code: &Code, blocks: impl IntoIterator<Item = Block>) -> usize {
    blocks.into_iter().flat_map(|block| code.insts(block)).map(|inst| of_inst(code, inst)).sum()
}

/// The size of blocks, if they can be duplicated and it is within a limit. Takes time in step with the limit.
pub fn of_copy(code: &Code, blocks: &[Block], limit: usize) -> Option<usize> {
    let mut size = 0;
    for (count, value) in blocks.iter().flat_map(|&block| code.insts(block)).enumerate() {
        size += of_inst(code, value);
        let inst = &code[value];
        // Assembly may define a label.
        let is_unique = matches!(inst.op, Op::IndirectJump | Op::Asm)
            || inst.signature().is_some_and(|signature| signature.attributes.contains(ir::Attributes::RETURNS_TWICE));
        if is_unique || size > limit || count > 8 * limit + 32 {
            return None;
        }
    }
    blocks.iter().all(|&block| code.label(block).is_none()).then_some(size)
}
