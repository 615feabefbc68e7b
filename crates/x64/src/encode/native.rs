//! Encodes the instructions of [`crate::native`].

use super::operands::{Arg, Writer};
use crate::native::{Choice, Form, Kind, field_register};
use crate::opcode::{Memory, Width};
use iced_x86::{Instruction, MemoryOperand, OpCodeOperandKind as Field, Register as Iced, RoundingControl};
use ir::{Features, Masking, Native, Rounding};
use mir::Inst;

impl Writer<'_, '_> {
    /// The operands are the results, any that the encoding leaves implicit, any mask, a [`Choice`], and the sources.
    pub fn native(&mut self, inst: &Inst, width: Width, has_memory: bool) {
        let (choice, at) = Choice::of(inst);
        let (form, shape) = (choice.form(self.encoder.function.signature.features, width), &choice.row().shape);
        let (sources, memory) = match has_memory.then(|| Memory::split(&inst.operands[at + 2..])) {
            Some((sources, memory)) => (sources, Some(memory)),
            None => (&inst.operands[at + 2..], None),
        };
        let is_named = matches!(shape.results, [Kind::Vector | Kind::General | Kind::Mask, ..]);
        let named = inst.operands[..usize::from(is_named)].iter().chain(sources);
        let mut args: Vec<Arg> = named.map(|&operand| self.plain(operand)).collect();
        if let Some(memory) = memory {
            let memory = self.memory(memory, form.memory_bytes.unwrap_or(0).max(16));
            args.insert(
                if shape.results.is_empty() && shape.sources[0] == Kind::Address { 0 } else { args.len() },
                memory,
            );
        }
        let mask = (choice.native.masking != Masking::None).then(|| self.plain(inst.operands[at - 1]));
        let args = fill(form, choice.native, &args);
        let mut piece = self.build(form.code, &args, |instruction| modify(instruction, choice.native, mask));
        piece.text = piece.text.map(|text| format!("{}{text}", pseudo_prefix(form)));
        self.draft.append(piece);
    }
}

/// Fills the form's fields from `args`, which are in the same order. A gather's address is two registers there.
pub fn fill(form: &Form, native: Native, args: &[Arg]) -> Vec<Arg> {
    let mut given = args.iter().copied();
    let mut fill = |field: Field| match field_register(field) {
        _ if field == Field::imm8 => Some(Arg::Imm(native.immediate.into())),
        _ if field == Field::seg_rDI => None,
        Some((Kind::Indices, bits)) => {
            let (Arg::Reg(base), Arg::Reg(index)) = (given.next()?, given.next()?.with_bytes(bits / 8)) else {
                unreachable!("a gather's address is in registers")
            };
            Some(Arg::Mem(MemoryOperand::with_base_index_scale(base, index, native.immediate.into()), None))
        }
        Some((_, bits)) => Some(given.next()?.with_bytes(bits / 8)),
        None => given.next(),
    };
    form.code.op_code().op_kinds().iter().filter_map(|&field| fill(field)).collect()
}

/// Adds what the EVEX prefix holds besides registers.
pub fn modify(instruction: &mut Instruction, native: Native, mask: Option<Arg>) {
    instruction.set_op_mask(if let Some(Arg::Reg(mask)) = mask { mask } else { Iced::None });
    instruction.set_zeroing_masking(native.masking == Masking::Zero);
    let control = match native.rounding {
        Rounding::Current => return,
        Rounding::Nearest => RoundingControl::RoundToNearest,
        Rounding::Down => RoundingControl::RoundDown,
        Rounding::Up => RoundingControl::RoundUp,
        Rounding::TowardZero => RoundingControl::RoundTowardZero,
    };
    let info = instruction.op_code();
    if info.can_use_rounding_control() && !info.ignores_rounding_control() {
        instruction.set_rounding_control(control);
    } else {
        instruction.set_suppress_all_exceptions(info.can_suppress_all_exceptions());
    }
}

/// An assembler takes these for the like instructions of AVX-512, which came first.
pub fn pseudo_prefix(form: &Form) -> &'static str {
    if form.features.intersects(Features::AVXVNNI | Features::AVXIFMA) { "{vex} " } else { "" }
}
