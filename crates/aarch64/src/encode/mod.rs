//! Turns allocated instructions into bytes.

mod atomics;
mod memory;
mod special;
#[cfg(test)]
mod tests;
mod words;

use crate::opcode::{Cond, Mnemonic, Size};
use crate::{Aarch64, frame, print};
use codegen::Context;
use codegen::encode::{Assembler, Draft, Encoding, FrameState, Piece, assemble};
use mir::Operand::Imm;
use mir::{Block, Editor, Encoded, Inst};
use smallvec::{SmallVec, smallvec};
use special::{Writer, field};
use words::Words;

const WORD: u32 = 4;

impl Encoding for Aarch64 {
    fn encode(&self, function: &Editor, context: &Context, listing: bool) -> Encoded {
        assemble(&mut Encoder { function, context, listing, signed_at: 0 }, function, listing)
    }

    fn spell(
        &self,
        unit: &ir::Unit,
        operand: mir::Operand,
        asm: &ir::Asm,
        number: usize,
        modifier: &str,
    ) -> Option<String> {
        print::asm_operand(unit, operand, &asm.operands[number], modifier)
    }
}

struct Encoder<'a> {
    function: &'a Editor<'a>,
    context: &'a Context<'a>,
    listing: bool,
    signed_at: u32,
}

/// For a register or a bit, the condition says whether the jump is taken if it equals zero or if it does not.
#[derive(Clone, Copy)]
enum Test {
    Flags(Cond),
    Zero { register: i64, size: Size, cond: Cond },
    Bit { register: i64, bit: i64, cond: Cond },
}

impl Test {
    fn inverse(mut self) -> Test {
        let (Test::Flags(cond) | Test::Zero { cond, .. } | Test::Bit { cond, .. }) = &mut self;
        *cond = cond.inverse();
        self
    }

    /// How many bits the jump has for its distance in words.
    fn reach(self) -> u32 {
        if let Test::Bit { .. } = self { 14 } else { 19 }
    }
}

/// One jump, which must be within reach.
fn jump(test: Option<Test>, distance: i64, label: Option<&str>, listing: bool) -> Piece {
    let words = |bits: u32| (distance >> 2) as u32 & ((1 << bits) - 1);
    let negation = |cond| if cond == Cond::EQUAL { "" } else { "n" };
    let bits = match test {
        None => Mnemonic::B.row().bits | words(26),
        Some(Test::Flags(cond)) => 0x5400_0000 | u32::from(cond.0),
        Some(Test::Zero { register, size, cond }) => {
            0x3400_0000 | u32::from(size == Size::X) << 31 | u32::from(cond.0) << 24 | register as u32
        }
        Some(Test::Bit { register, bit, cond }) => {
            0x3600_0000 | (bit as u32 >> 5) << 31 | u32::from(cond.0) << 24 | (bit as u32 & 31) << 19 | register as u32
        }
    } | test.map_or(0, |test| words(test.reach()) << 5);
    let text = || {
        let target = label.map_or_else(|| format!(".{distance:+}"), str::to_owned);
        match test {
            None => format!("b {target}"),
            Some(Test::Flags(cond)) => format!("b.{} {target}", print::CONDITIONS[usize::from(cond.0)]),
            Some(Test::Zero { register, size, cond }) => {
                format!("cb{}z {}, {target}", negation(cond), print::general(size, register))
            }
            Some(Test::Bit { register, bit, cond }) => {
                let register = print::general(if bit < 32 { Size::W } else { Size::X }, register);
                format!("tb{}z {register}, #{bit}, {target}", negation(cond))
            }
        }
    };
    Piece { bytes: SmallVec::from_slice(&bits.to_le_bytes()), text: listing.then(text) }
}

impl Assembler for Encoder<'_> {
    type Test = Test;

    const RELATIVE_32: u32 = object::elf::R_AARCH64_PREL32.0;

    fn function_alignment(&self) -> u32 {
        WORD
    }

    fn initial_frame(&self) -> FrameState {
        frame::initial_state()
    }

    fn step_frame(&self, inst: &Inst, state: &mut FrameState) {
        frame::step(self.function, inst, state);
    }

    fn instruction(&mut self, inst: &Inst, block: Block, frame: &FrameState, draft: &mut Draft) {
        if let Some((Mnemonic::Sign | Mnemonic::SignB, _)) = Mnemonic::of(inst) {
            self.signed_at = draft.position();
        }
        let names = |referent: &_| codegen::encode::name(self.context.unit, self.function, referent);
        let words = Words { draft, names: self.listing.then_some(&names) };
        Writer { words, unit: self.context.unit, function: self.function, block, frame, signed_at: self.signed_at }
            .instruction(inst);
    }

    fn tests(&self, inst: &Inst, first_edge: bool) -> Option<SmallVec<[Test; 2]>> {
        let test = match (Mnemonic::of(inst)?, &inst.operands[..]) {
            ((Mnemonic::BranchIf, _), &[Imm(cond)]) => Test::Flags(Cond(cond as u8)),
            ((Mnemonic::BranchOnZero, size), &[register, Imm(cond)]) => {
                Test::Zero { register: field(register), size, cond: Cond(cond as u8) }
            }
            ((Mnemonic::BranchOnBit, _), &[register, Imm(bit), Imm(cond)]) => {
                Test::Bit { register: field(register), bit, cond: Cond(cond as u8) }
            }
            _ => return None,
        };
        Some(smallvec![if first_edge { test } else { test.inverse() }])
    }

    fn jump_size(&self, test: Option<Test>, distance: i64) -> u32 {
        let is_near = |test: Test| matches!(distance >> (test.reach() + 1), -1 | 0);
        if test.is_none_or(is_near) { WORD } else { 2 * WORD }
    }

    /// A test that cannot reach skips, by its inverse, a jump that can.
    fn jump(&mut self, test: Option<Test>, distance: i64, size: u32, label: Option<&str>) -> Piece {
        if size == WORD {
            return jump(test, distance, label, self.listing);
        }
        let mut skip = jump(test.map(Test::inverse), size.into(), None, self.listing);
        let far = jump(None, distance - i64::from(WORD), label, self.listing);
        skip.bytes.extend(far.bytes);
        Piece { text: skip.text.zip(far.text).map(|(skip, far)| format!("{skip}; {far}")), ..skip }
    }

    fn padding(&mut self, size: u32) -> Piece {
        let count = (size / WORD) as usize;
        let bytes = Mnemonic::Nop.row().bits.to_le_bytes().repeat(count).into();
        Piece { bytes, text: self.listing.then(|| vec!["nop"; count].join("; ")) }
    }

    fn trap(&mut self) -> Piece {
        Piece { bytes: smallvec![0; WORD as usize], text: self.listing.then(|| "udf #0".to_owned()) }
    }
}
