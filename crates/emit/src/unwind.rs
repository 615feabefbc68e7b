//! Writes `.eh_frame`, by which debuggers, profilers and the C library find each frame's caller.

use crate::Compiled;
use crate::arch::Formula;
use crate::chunk::{Chunk, Fixup, Target};
use crate::exceptions;
use crate::image::{Class, Image, Place, SectionId};
use cranelift_entity::EntityRef;
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, EndianVec, FrameDescriptionEntry, FrameTable,
    RelocateWriter, Relocation, RelocationTarget,
};
use gimli::{Encoding, Format, LittleEndian, Register};
use ir::{Attributes, Error};
use mir::Unwind;

/// Saved registers lie at multiples of this from the canonical frame address.
const DATA_ALIGNMENT: i8 = -4;
/// gimli cannot write `DW_CFA_AARCH64_negate_ra_state_with_pc`, so this instruction, whose bytes no other part of a
/// table can have, holds its place.
const PLACEHOLDER: (CallFrameInstruction, [u8; 5]) =
    (CallFrameInstruction::ArgsSize(0x0fff_ffff), [0x2e, 0xff, 0xff, 0xff, 0x7f]);
/// The same number of bytes, padded with `DW_CFA_nop`.
const NEGATE_WITH_PC: [u8; 5] = [0x2c, 0, 0, 0, 0];
/// Nor can it write the augmentation `B`, for the second key. `S` stands for it: the start of such a CIE, from its
/// identifier on, and what that should be.
const KEY_B: [&[u8; 9]; 2] = [b"\0\0\0\0\x01zRS\0", b"\0\0\0\0\x01zRB\0"];
const KEY_B_WITH_PERSONALITY: [&[u8; 11]; 2] = [b"\0\0\0\0\x01zLPRS\0", b"\0\0\0\0\x01zLPRB\0"];
/// The size of the instruction that signs.
const SIGNING_BYTES: u32 = 4;

pub fn add(image: &mut Image, functions: &[Compiled]) -> Result<(), Error> {
    let facts = image.facts;
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: facts.address_size };
    let mut common = CommonInformationEntry::new(encoding, 1, DATA_ALIGNMENT, Register(facts.return_address));
    common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
    common.add_instruction(CallFrameInstruction::Cfa(Register(facts.stack_pointer), facts.pushed_by_call));
    if facts.pushed_by_call != 0 {
        common.add_instruction(CallFrameInstruction::Offset(Register(facts.return_address), -facts.pushed_by_call));
    }

    let mut table = FrameTable::default();
    for function in functions.iter().filter(|function| !function.encoded.is_unwound_by_listing) {
        if let Some(place) = image.place_of(function.symbol) {
            let area = image.exception_areas[function.symbol];
            common.personality = area.map(|area| (exceptions::INDIRECT, address(area.personality)));
            common.lsda_encoding = area.map(|_| common.fde_address_encoding);
            common.signal_trampoline = function.encoded.signing.contains(Attributes::SIGN_WITH_KEY_B);
            let common = table.add_cie(common.clone());
            let mut entry = entry(address(place), &function.encoded, facts.stack_pointer);
            entry.lsda = area.map(|area| address(area.table));
            table.add_fde(common, entry);
        }
    }
    if table.fde_count() == 0 {
        return Ok(());
    }

    let kind = facts.relocation(Formula::Relative, 4).expect("every architecture has 32-bit relative relocations");
    let mut writer = EhFrame(Writer { bytes: EndianVec::new(LittleEndian), fixups: Vec::new(), kind });
    table.write_eh_frame(&mut writer).map_err(|error| Error::new(format!("cannot write unwind tables: {error}")))?;
    let section = image.section(".eh_frame", Class::CONSTANT);
    let mut chunk = Chunk { bytes: writer.0.bytes.into_vec(), fixups: writer.0.fixups };
    let is_used = |mode| functions.iter().any(|function| function.encoded.signing.contains(mode));
    if is_used(Attributes::SIGN_WITH_KEY_B) {
        replace(&mut chunk.bytes, KEY_B[0], KEY_B[1]);
        replace(&mut chunk.bytes, KEY_B_WITH_PERSONALITY[0], KEY_B_WITH_PERSONALITY[1]);
    }
    if is_used(Attributes::SIGN_WITH_PC) {
        replace(&mut chunk.bytes, &PLACEHOLDER.1, &NEGATE_WITH_PC);
    }
    image.append(section, facts.address_size.into(), &chunk);
    Ok(())
}

fn address(place: Place) -> Address {
    Address::Symbol { symbol: place.section.index(), addend: place.offset as i64 }
}

fn replace<const N: usize>(bytes: &mut [u8], old: &[u8; N], new: &[u8; N]) {
    for start in 0..bytes.len() {
        if let Some(found) = bytes[start..].first_chunk_mut().filter(|found| *found == old) {
            *found = *new;
        }
    }
}

fn entry(start: Address, encoded: &mir::Encoded, stack_pointer: u16) -> FrameDescriptionEntry {
    let size = encoded.code.len() as u32;
    let mut entry = FrameDescriptionEntry::new(start, size);
    let (mut base, mut toggles) = (stack_pointer, 0);
    for &(offset, step) in encoded.unwind.iter().filter(|(offset, _)| *offset < size) {
        let instruction = match step {
            Unwind::Frame(register, distance) if register == base => CallFrameInstruction::CfaOffset(distance as i32),
            Unwind::Frame(register, distance) => {
                base = register;
                CallFrameInstruction::Cfa(Register(register), distance as i32)
            }
            Unwind::Saved(register, distance) => CallFrameInstruction::Offset(Register(register), distance as i32),
            Unwind::Restored(register) => CallFrameInstruction::Restore(Register(register)),
            Unwind::ToggleSigned if encoded.signing.contains(Attributes::SIGN_WITH_PC) => {
                // The first toggle's own address tells an unwinder the salt, so code after an epilogue restores the
                // state that it left.
                toggles += 1;
                match toggles {
                    1 => entry.add_instruction(offset - SIGNING_BYTES, PLACEHOLDER.0),
                    _ if toggles % 2 == 1 => entry.add_instruction(offset, CallFrameInstruction::RestoreState),
                    _ => {}
                }
                if toggles % 2 == 1 { CallFrameInstruction::RememberState } else { PLACEHOLDER.0 }
            }
            Unwind::ToggleSigned => CallFrameInstruction::NegateRaState,
        };
        entry.add_instruction(offset, instruction);
    }
    entry
}

struct Writer {
    bytes: EndianVec<LittleEndian>,
    fixups: Vec<Fixup>,
    kind: u32,
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, Relocation { offset, target, addend, .. }: Relocation) {
        let RelocationTarget::Symbol(section) = target else { unreachable!("unwind tables refer only to sections") };
        let target = Target::Section(SectionId::new(section));
        self.fixups.push(Fixup { offset: offset as u64, kind: self.kind, target, addend });
    }
}
