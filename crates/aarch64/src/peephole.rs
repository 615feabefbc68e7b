//! Joins neighbouring loads, or stores, of neighbouring memory into pairs.

use crate::Aarch64;
use crate::immediate::is_pair_offset;
use crate::opcode::{Mnemonic, Size};
use crate::registers::is_general;
use mir::{Editor, Inst, Operand, Place, Traits};

impl codegen::Peephole for Aarch64 {
    fn peephole(&self, function: &mut Editor) {
        for block in function.code().blocks().collect::<Vec<_>>() {
            let mut cursor = function.code().first(block);
            while let Some((first, second)) = cursor.and_then(|first| Some((first, function.code().next(first)?))) {
                if let Some(pair) = pair(&function[first], &function[second]) {
                    function.fuse_with_next(first, pair);
                }
                cursor = function.code().next(first);
            }
        }
    }
}

fn place(operand: Operand) -> Option<Place> {
    operand.reg().map(|reg| reg.place)
}

fn pair(first: &Inst, second: &Inst) -> Option<Inst> {
    let (mnemonic, size) = Mnemonic::of(first).filter(|&(_, size)| first.op == second.op && size >= Size::W)?;
    let (&[a, base, Operand::Imm(a_offset)], &[b, other_base, Operand::Imm(b_offset)]) =
        (&first.operands[..], &second.operands[..])
    else {
        return None;
    };
    let traits = first.traits | second.traits;
    let is_volatile = traits.contains(Traits::EFFECT | Traits::READS_MEMORY);
    let is_float = |operand| matches!(place(operand), Some(Place::Register(register)) if !is_general(register));
    let paired = match mnemonic {
        Mnemonic::Load if place(a) != place(b) && place(a) != place(base) => Mnemonic::LoadPair,
        Mnemonic::Store => Mnemonic::StorePair,
        _ => return None,
    };
    let (low, high, offset) = if a_offset < b_offset { (a, b, a_offset) } else { (b, a, b_offset) };
    let is_adjacent = base == other_base && a_offset.abs_diff(b_offset) == size.bytes() as u64;
    (is_adjacent && is_pair_offset(offset, size) && is_float(a) == is_float(b) && !is_volatile).then(|| Inst {
        traits,
        loc: first.loc,
        ..paired.inst(size, &[low, high, base, Operand::Imm(offset)])
    })
}
