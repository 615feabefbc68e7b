//! Turns allocated instructions into bytes, in their shortest forms.

mod forms;
mod moves;
mod native;
pub mod operands;
mod special;
#[cfg(test)]
mod tests;
mod vex;

use crate::opcode::{Cond, Form, Mnemonic};
use crate::{X64, frame};
use codegen::Context;
use codegen::encode::{Assembler, Draft, Encoding, FrameState, Piece, assemble};
use mir::{Block, Editor, Encoded, Inst};
use operands::Writer;
use smallvec::SmallVec;

/// The instructions that do nothing, by their size.
const NOPS: [&[u8]; 10] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

const SHORT_JUMP: u32 = 2;

impl Encoding for X64 {
    fn encode(&self, function: &Editor, context: &Context, listing: bool) -> Encoded {
        let (iced, has_wide_vectors) = (iced_x86::Encoder::new(64), frame::wide_vector_bytes(function).is_some());
        assemble(&mut Encoder { function, context, listing, has_wide_vectors, iced }, function, listing)
    }

    fn spell(
        &self,
        unit: &ir::Unit,
        operand: mir::Operand,
        asm: &ir::Asm,
        number: usize,
        modifier: &str,
    ) -> Option<String> {
        let text = crate::print::asm_operand(unit, operand, &asm.operands[number], modifier)?;
        Some(if asm.is_intel() { crate::print::in_intel_syntax(&text, operand) } else { text })
    }
}

struct Encoder<'a> {
    function: &'a Editor<'a>,
    context: &'a Context<'a>,
    listing: bool,
    has_wide_vectors: bool,
    iced: iced_x86::Encoder,
}

impl Encoder<'_> {
    fn piece(&self, bytes: &[u8], text: impl FnOnce() -> String) -> Piece {
        Piece { bytes: bytes.into(), text: self.listing.then(text) }
    }
}

impl Assembler for Encoder<'_> {
    type Test = Cond;

    const RELATIVE_32: u32 = operands::PC32.kind;

    fn function_alignment(&self) -> u32 {
        if self.context.for_size { 1 } else { 16 }
    }

    fn initial_frame(&self) -> FrameState {
        frame::initial_state()
    }

    fn step_frame(&self, inst: &Inst, state: &mut FrameState) {
        frame::step(inst, state);
    }

    fn instruction(&mut self, inst: &Inst, block: Block, frame: &FrameState, draft: &mut Draft) {
        Writer { encoder: self, block, frame, draft }.instruction(inst);
    }

    fn tests(&self, inst: &Inst, first_edge: bool) -> Option<SmallVec<[Cond; 2]>> {
        Form::of(inst).filter(|form| form.mnemonic == Mnemonic::Jcc)?;
        let cond = Cond::of(inst)?;
        if first_edge { cond } else { cond.inverse() }.alternatives()
    }

    fn jump_size(&self, test: Option<Cond>, distance: i64) -> u32 {
        match test {
            _ if i8::try_from(distance - i64::from(SHORT_JUMP)).is_ok() => SHORT_JUMP,
            Some(_) => 6,
            None => 5,
        }
    }

    fn jump(&mut self, test: Option<Cond>, distance: i64, size: u32, label: Option<&str>) -> Piece {
        let [a, b, c, d] = ((distance - i64::from(size)) as i32).to_le_bytes();
        let bytes: &[u8] = match (test, size) {
            (None, SHORT_JUMP) => &[0xeb, a],
            (None, _) => &[0xe9, a, b, c, d],
            (Some(Cond(code)), SHORT_JUMP) => &[0x70 + code, a],
            (Some(Cond(code)), _) => &[0x0f, 0x80 + code, a, b, c, d],
        };
        self.piece(bytes, || {
            let prefix = if size == SHORT_JUMP { "" } else { "{disp32} " };
            let name = test.map_or("mp", |cond| Cond::NAMES[usize::from(cond.0)]);
            format!("{prefix}j{name} {}", label.map_or_else(|| format!(".{distance:+}"), str::to_owned))
        })
    }

    fn padding(&mut self, size: u32) -> Piece {
        let sizes = (0..size as usize).step_by(NOPS.len()).map(|done| (size as usize - done).min(NOPS.len()));
        let bytes: Vec<u8> = sizes.flat_map(|size| NOPS[size - 1]).copied().collect();
        self.piece(&bytes, || format!(".nops {size}, {}", NOPS.len()))
    }

    fn trap(&mut self) -> Piece {
        self.piece(&[0xcc], || "int3".to_owned())
    }
}
