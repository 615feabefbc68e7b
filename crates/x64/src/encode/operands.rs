//! Resolves operands to registers and addresses, and hands whole instructions to the `iced-x86` encoder.

use super::{Encoder, vex};
use crate::opcode::{Memory, Width};
use crate::print;
use crate::registers::{MACHINE, RBP, RSP, k, xmm};
use codegen::encode::{Draft, FrameState, Piece};
use iced_x86::{Code, Instruction, MemoryOperand, Register as Iced};
use ir::Features;
use mir::{Block, Operand, Place, Referent, Register, Relocation, Slot, SlotAddress, Symbol};

/// An ELF relocation type, and how assembly asks for it.
#[derive(Clone, Copy)]
pub struct Kind {
    pub kind: u32,
    pub modifier: &'static str,
    pub is_relative: bool,
}

pub const PC32: Kind = Kind { kind: 2, modifier: "", is_relative: true };
pub const PLT32: Kind = Kind { kind: 4, modifier: "@PLT", is_relative: true };
pub const ABSOLUTE32: Kind = Kind { kind: 10, modifier: "", is_relative: false };
pub const SIGNED32: Kind = Kind { kind: 11, modifier: "", is_relative: false };
pub const TLSGD: Kind = Kind { kind: 19, modifier: "@tlsgd", is_relative: true };
pub const GOTTPOFF: Kind = Kind { kind: 22, modifier: "@gottpoff", is_relative: true };
pub const TPOFF32: Kind = Kind { kind: 23, modifier: "@tpoff", is_relative: false };
pub const GOTPCRELX: Kind = Kind { kind: 41, modifier: "@GOTPCREL", is_relative: true };
pub const REX_GOTPCRELX: Kind = Kind { kind: 42, modifier: "@GOTPCREL", is_relative: true };

#[derive(Clone, Copy)]
pub enum Target {
    Symbol(Symbol),
    Routine(u32),
    Pool,
}

#[derive(Clone, Copy)]
pub struct Link(pub Kind, pub Target, pub i64);

#[derive(Clone, Copy)]
pub enum Arg {
    Reg(Iced),
    Imm(i64),
    Mem(MemoryOperand, Option<Link>),
    /// An address as an immediate, or as the target of a call.
    Linked(Link),
}

impl Arg {
    pub fn reg(register: Register, width: Width) -> Arg {
        Arg::Reg(sized(register, width))
    }

    pub fn relative(link: Link) -> Arg {
        Arg::Mem(MemoryOperand::with_base_displ(Iced::RIP, 0), Some(link))
    }

    pub fn at(base: Register, offset: i64) -> Arg {
        Arg::Mem(address(sized(base, Width::Quad), Iced::None, 1, offset), None)
    }

    /// The same general register at another width. Anything else stays as it is.
    pub fn with_width(self, width: Width) -> Arg {
        match self {
            Arg::Reg(reg) if reg >= Iced::RAX && reg <= Iced::R15 => {
                Arg::reg(Register((reg as u32 - Iced::RAX as u32) as u8), width)
            }
            other => other,
        }
    }

    /// As [`Arg::with_width`], and a vector register at the length that holds so many bytes.
    pub fn with_bytes(self, bytes: u32) -> Arg {
        match self {
            Arg::Reg(reg) if self.is_vector() && bytes > 16 => Arg::Reg(reg + 32 * (bytes / 32)),
            _ => self.with_width(Width::holding(bytes)),
        }
    }

    pub fn is_memory(self) -> bool {
        matches!(self, Arg::Mem(..))
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Arg::Reg(reg) if reg >= Iced::XMM0 && reg <= Iced::XMM31)
    }

    /// Only the EVEX encoding can name it.
    pub fn is_high_vector(self) -> bool {
        matches!(self, Arg::Reg(reg) if reg >= Iced::XMM16 && reg <= Iced::XMM31)
    }

    pub fn is_mask(self) -> bool {
        matches!(self, Arg::Reg(reg) if reg >= Iced::K0 && reg <= Iced::K7)
    }

    fn link(self) -> Option<Link> {
        match self {
            Arg::Mem(_, link) => link,
            Arg::Linked(link) => Some(link),
            _ => None,
        }
    }
}

pub fn sized(register: Register, width: Width) -> Iced {
    let number = u32::from(register.0);
    match width {
        _ if register >= k(0) => Iced::K0 + u32::from(register.0 - k(0).0),
        _ if register >= xmm(0) => Iced::XMM0 + (number - 16),
        // The four high-byte registers come between.
        Width::Byte => Iced::AL + if number < 4 { number } else { number + 4 },
        Width::Word => Iced::AX + number,
        Width::Long => Iced::EAX + number,
        Width::Quad => Iced::RAX + number,
    }
}

fn address(base: Iced, index: Iced, scale: u8, offset: i64) -> MemoryOperand {
    let size = if base == Iced::None { 8 } else { u32::from(offset != 0) };
    MemoryOperand::with_base_index_scale_displ_size(base, index, scale.into(), offset, size)
}

pub fn register(operand: Operand) -> Register {
    match operand.reg().map(|reg| reg.place) {
        Some(Place::Register(register)) => register,
        _ => unreachable!("{operand:?} is not an allocated register"),
    }
}

/// Writes the code for one machine instruction.
pub struct Writer<'w, 'a> {
    pub(super) encoder: &'w mut Encoder<'a>,
    pub block: Block,
    pub frame: &'w FrameState,
    pub draft: &'w mut Draft,
}

impl Writer<'_, '_> {
    fn slot_address(&self, slot: Slot) -> (Register, i64) {
        match self.encoder.function.frame.addresses[slot].expect("a slot that is in use has an address") {
            SlotAddress::Register(base, offset) => (base, offset),
            SlotAddress::Frame(offset) => {
                (if self.frame.base == MACHINE.register(RSP).dwarf { RSP } else { RBP }, self.frame.offset + offset)
            }
        }
    }

    pub fn slot(&self, slot: Slot, offset: i64) -> Arg {
        let (base, start) = self.slot_address(slot);
        Arg::at(base, start + offset)
    }

    /// A general register is given at its full width.
    pub fn plain(&self, operand: Operand) -> Arg {
        match operand {
            Operand::Reg(mir::Reg { place: Place::Stack(slot), .. }) => self.slot(slot, 0),
            Operand::Imm(value) => Arg::Imm(value),
            Operand::Symbol(symbol, offset) => Arg::Linked(Link(ABSOLUTE32, Target::Symbol(symbol), offset.into())),
            Operand::Routine(routine) => Arg::Linked(Link(PLT32, Target::Routine(routine), 0)),
            Operand::None => Arg::Reg(Iced::RAX),
            _ => Arg::reg(register(operand), Width::Quad),
        }
    }

    pub fn pooled(&mut self, bytes: &[u8]) -> Arg {
        Arg::relative(Link(PC32, Target::Pool, self.draft.constant(bytes).into()))
    }

    /// A constant takes `bytes` in the pool, and is repeated to fill them.
    pub fn memory(&mut self, memory: Memory, bytes: u32) -> Arg {
        let (base, index, scale, offset) = match memory {
            Memory::Constant(bits) => {
                return self.pooled(&bits.to_le_bytes().repeat(bytes.div_ceil(16) as usize)[..bytes as usize]);
            }
            Memory::Direct(Operand::Symbol(symbol, offset)) => {
                return Arg::relative(Link(PC32, Target::Symbol(symbol), offset.into()));
            }
            Memory::Direct(slot) => (slot, Iced::None, 1, 0),
            Memory::Based(base, offset) => (base, Iced::None, 1, i64::from(offset)),
            Memory::Indexed { base, index, offset, scale } => {
                (base, sized(register(index), Width::Quad), scale, offset.into())
            }
        };
        let (base, offset, link) = match base {
            Operand::None => (Iced::None, offset, None),
            Operand::Symbol(symbol, start) => {
                (Iced::None, 0, Some(Link(SIGNED32, Target::Symbol(symbol), i64::from(start) + offset)))
            }
            Operand::Slot(slot, within) => {
                let (base, start) = self.slot_address(slot);
                (sized(base, Width::Quad), start + i64::from(within) + offset, None)
            }
            _ => (sized(register(base), Width::Quad), offset, None),
        };
        // With no base there must be a 32-bit displacement, and with these two bases at least an 8-bit one.
        let operand = match (base, scale) {
            (Iced::None, 2) if index != Iced::None && link.is_none() => address(index, index, 1, offset),
            (Iced::RBP | Iced::R13, 1) if index != Iced::None && offset == 0 => address(index, base, 1, 0),
            _ => address(base, index, scale, offset),
        };
        Arg::Mem(operand, link)
    }

    pub fn put(&mut self, code: Code, args: &[Arg]) {
        self.put_with(code, args, |_| {});
    }

    pub fn put_with(&mut self, code: Code, args: &[Arg], prefix: impl FnOnce(&mut Instruction)) {
        let piece = self.build(code, args, prefix);
        self.draft.append(piece);
    }

    /// If an argument has a relocation, the piece must be the next to be appended.
    pub fn build(&mut self, code: Code, args: &[Arg], prefix: impl FnOnce(&mut Instruction)) -> Piece {
        if self.encoder.function.signature.features.contains(Features::AVX)
            && let Some((code, has_first_source)) = vex::form(code)
        {
            let lacks_source = has_first_source && args.iter().filter(|arg| !matches!(arg, Arg::Imm(_))).count() == 2;
            return self.build(code, &[&args[..lacks_source.into()], args].concat(), prefix);
        }
        let mut instruction = instruction(vex::shortest(code, args), args);
        prefix(&mut instruction);
        let Encoder { function, context, listing, iced, .. } = &mut *self.encoder;
        let length = iced.encode(&instruction, 0).unwrap_or_else(|error| panic!("cannot encode {code:?}: {error}"));
        let mut buffer = iced.take_buffer();
        let mut named = None;
        if let Some((operand, Link(kind, target, addend))) =
            (0..).zip(args).find_map(|(at, arg)| Some((at, arg.link()?)))
        {
            let is_memory = args[operand as usize].is_memory();
            let offset = if is_memory { iced.get_constant_offsets().displacement_offset() } else { length - 4 };
            buffer[offset..offset + 4].fill(0);
            let target = match target {
                Target::Symbol(symbol) => Referent::Symbol(symbol),
                Target::Routine(routine) => Referent::Routine(function.routines[routine as usize].clone()),
                Target::Pool => Referent::Pool,
            };
            named =
                listing.then(|| (operand, print::reference(context.unit, function, &target, kind.modifier, addend)));
            let addend = if kind.is_relative { addend - (length - offset) as i64 } else { addend };
            self.draft.relocate(Relocation { offset: offset as u32, kind: kind.kind, target, addend });
        }
        let piece = Piece { bytes: buffer[..].into(), text: listing.then(|| print::instruction(&instruction, named)) };
        buffer.clear();
        iced.set_buffer(buffer);
        piece
    }
}

pub fn instruction(code: Code, args: &[Arg]) -> Instruction {
    use Arg::*;
    match *args {
        [] if code == Code::Movsb_m8_m8 => Instruction::with_rep_movsb(64),
        [] => Ok(Instruction::with(code)),
        [Linked(_)] => Instruction::with_branch(code, 0),
        [Reg(a)] => Instruction::with1(code, a),
        [Imm(a)] => Instruction::with1(code, a as i32),
        [Mem(a, _)] => Instruction::with1(code, a),
        [Reg(a), Reg(b)] if code == Code::Maskmovdqu_rDI_xmm_xmm => Instruction::with_maskmovdqu(64, a, b, Iced::None),
        [Reg(a), Reg(b)] if code == Code::VEX_Vmaskmovdqu_rDI_xmm_xmm => {
            Instruction::with_vmaskmovdqu(64, a, b, Iced::None)
        }
        [Reg(a), Reg(b)] => Instruction::with2(code, a, b),
        [Reg(a), Mem(b, _)] => Instruction::with2(code, a, b),
        [Mem(a, _), Reg(b)] => Instruction::with2(code, a, b),
        [Reg(a), Linked(_)] => Instruction::with2(code, a, 0),
        [Reg(a), Imm(b)] if code == Code::Mov_r64_imm64 => Instruction::with2(code, a, b),
        [Reg(a), Imm(b)] => Instruction::with2(code, a, b as i32),
        [Mem(a, _), Imm(b)] => Instruction::with2(code, a, b as i32),
        [Reg(a), Reg(b), Reg(c)] => Instruction::with3(code, a, b, c),
        [Reg(a), Reg(b), Imm(c)] => Instruction::with3(code, a, b, c as i32),
        [Reg(a), Mem(b, _), Imm(c)] => Instruction::with3(code, a, b, c as i32),
        [Reg(a), Reg(b), Mem(c, _)] => Instruction::with3(code, a, b, c),
        [Reg(a), Mem(b, _), Reg(c)] => Instruction::with3(code, a, b, c),
        [Mem(a, _), Reg(b), Reg(c)] => Instruction::with3(code, a, b, c),
        [Mem(a, _), Reg(b), Imm(c)] => Instruction::with3(code, a, b, c as i32),
        [Reg(a), Reg(b), Reg(c), Reg(d)] => Instruction::with4(code, a, b, c, d),
        [Reg(a), Reg(b), Reg(c), Imm(d)] => Instruction::with4(code, a, b, c, d as i32),
        [Reg(a), Reg(b), Mem(c, _), Imm(d)] => Instruction::with4(code, a, b, c, d as i32),
        _ => unreachable!("{code:?} has no form with these operands"),
    }
    .unwrap_or_else(|error| panic!("cannot build {code:?}: {error}"))
}
