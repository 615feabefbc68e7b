//! Writes one machine instruction, which for those that the table leaves open may take several words.

use super::atomics::Atomic;
use super::memory::{Direction, Mode, Ordered, Stepping};
use super::words::{Link, Words, ZERO};
use super::{Test, WORD, jump};
use crate::frame::PROBE_INTERVAL;
use crate::immediate;
use crate::native::Arrangement;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Size::{self, Q, W, X};
use crate::opcode::{Cond, Memory, ROWS};
use crate::registers::{FP, MACHINE, SCRATCH, SECOND_SCRATCH, SP, is_general, number};
use codegen::encode::FrameState;
use ir::Features;
use mir::Operand::{self, Imm};
use mir::{Block, Editor, Inst, Op, Place, Referent, Register, Slot, SlotAddress};
use object::elf::{self, RelocationType};
use smallvec::SmallVec;

/// A relocation, and how assembly asks for it.
type Kind = (RelocationType, &'static str);

const PAGE: Kind = (elf::R_AARCH64_ADR_PREL_PG_HI21, "");
const ADD_LOW: Kind = (elf::R_AARCH64_ADD_ABS_LO12_NC, ":lo12:");
/// By the size of the access.
const ACCESS_LOW: [RelocationType; 5] = [
    elf::R_AARCH64_LDST8_ABS_LO12_NC,
    elf::R_AARCH64_LDST16_ABS_LO12_NC,
    elf::R_AARCH64_LDST32_ABS_LO12_NC,
    elf::R_AARCH64_LDST64_ABS_LO12_NC,
    elf::R_AARCH64_LDST128_ABS_LO12_NC,
];
/// The page of an entry in the global offset table, and its place in the page.
const GOT: [Kind; 2] = [(elf::R_AARCH64_ADR_GOT_PAGE, ":got:"), (elf::R_AARCH64_LD64_GOT_LO12_NC, ":got_lo12:")];
const THREAD_GOT: [Kind; 2] = [
    (elf::R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21, ":gottprel:"),
    (elf::R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC, ":gottprel_lo12:"),
];
const DESCRIPTOR: [Kind; 2] =
    [(elf::R_AARCH64_TLSDESC_ADR_PAGE21, ":tlsdesc:"), (elf::R_AARCH64_TLSDESC_LD64_LO12, ":tlsdesc_lo12:")];

pub struct Writer<'a> {
    pub words: Words<'a>,
    pub function: &'a Editor<'a>,
    pub unit: &'a ir::Unit,
    /// Where the return address was signed. It is read only if that was at the entry, before any jump or padding.
    pub signed_at: u32,
    pub block: Block,
    pub frame: &'a FrameState,
}

/// The stack pointer stands for the zero register, whose number it shares.
fn register(operand: Operand) -> Register {
    match operand.reg().map(|reg| reg.place) {
        Some(Place::Register(register)) => register,
        _ => SP,
    }
}

/// What an operand puts in a field.
pub fn field(operand: Operand) -> i64 {
    if let Imm(value) = operand { value } else { number(register(operand)) }
}

fn link((kind, modifier): Kind, (target, addend): (Referent, i64)) -> Link {
    Link { kind: kind.0, modifier, target, addend }
}

impl Writer<'_> {
    pub fn instruction(&mut self, inst: &Inst) {
        let bytes = |operand: Operand| operand.value().map_or(8, |value| self.function.values[value].ty.bytes());
        match (inst.op, &inst.operands[..]) {
            (Op::Nop, _) => self.words.put(Nop, X, &[]),
            (Op::Copy, &[to, from]) => self.copy(to, from, bytes(to), bytes(from)),
            (Op::Generic(ir::Op::Keep(slot, offset)), &[Imm(bits), Imm(bytes)]) => {
                if bits != 0 {
                    self.words.constant(number(SECOND_SCRATCH), bits as u64);
                }
                let source = if bits == 0 { SP } else { SECOND_SCRATCH };
                self.access_slot(Direction::Store, Size::holding(bytes as u32), source, slot, offset);
            }
            (Op::Generic(ir::Op::Keep(slot, offset)), &[value]) => {
                self.access_slot(Direction::Store, Size::holding(bytes(value)), register(value), slot, offset);
            }
            _ => {
                let (mnemonic, size) = Mnemonic::of(inst).unwrap_or_else(|| panic!("{:?} has no code", inst.op));
                let fields: SmallVec<[i64; 8]> = inst.operands.iter().copied().map(field).collect();
                match mnemonic.is_special() {
                    true => self.special(mnemonic, size, inst, &fields),
                    false => self.words.put(mnemonic, size, &fields),
                }
            }
        }
    }

    /// Four bytes move at the least, so a narrow value whose register is zero above it stays so.
    fn copy(&mut self, to: Operand, from: Operand, to_bytes: u32, from_bytes: u32) {
        let size = Size::holding(to_bytes.min(from_bytes)).max(W);
        let (target, source) = (register(to), register(from));
        let fields = [number(target), number(source), number(source)];
        match (to.reg().map(|reg| reg.place), from.reg().map(|reg| reg.place)) {
            (Some(Place::Stack(slot)), _) => {
                // A copy that stands for a zero extension must fill the whole slot.
                let size = Size::holding(to_bytes).max(W).min(if is_general(source) { X } else { Q });
                self.access_slot(Direction::Store, size, source, slot, 0);
            }
            (_, Some(Place::Stack(slot))) => self.access_slot(Direction::Load, size, target, slot, 0),
            _ => match (is_general(target), is_general(source)) {
                (true, true) => self.words.put(Orr, size, &[fields[0], ZERO, fields[1], 0]),
                (true, false) => self.words.put(FmovOut, size, &fields),
                (false, true) => self.words.put(FmovIn, size, &fields),
                (false, false) => self.words.put(if size == Q { MoveQuad } else { Fmov }, size, &fields),
            },
        }
    }

    fn access_slot(&mut self, direction: Direction, size: Size, register: Register, slot: Slot, offset: u32) {
        let (base, start) = self.slot(slot);
        self.words.access(direction, size, register, Mode::Offset(base, start + i64::from(offset)));
    }

    /// A register's number and an offset from it.
    fn slot(&self, slot: Slot) -> (i64, i64) {
        match self.function.frame.addresses[slot].expect("a slot that is used has an address") {
            SlotAddress::Register(register, offset) => (number(register), offset),
            SlotAddress::Frame(offset) => {
                let base = if self.frame.base == MACHINE.register(FP).dwarf { FP } else { SP };
                (number(base), self.frame.offset + offset)
            }
        }
    }

    fn based(&self, base: Operand, offset: i64) -> (i64, i64) {
        let Operand::Slot(slot, within) = base else { return (field(base), offset) };
        let (base, start) = self.slot(slot);
        (base, start + i64::from(within) + offset)
    }

    fn mode(&self, size: Size, operands: &[Operand]) -> Mode {
        match Memory::of(operands) {
            Memory::Offset(base, Imm(offset)) => {
                let (base, offset) = self.based(base, offset);
                Mode::Offset(base, offset)
            }
            Memory::Offset(page, symbol) => {
                Mode::Linked(field(page), link((ACCESS_LOW[size as usize], ":lo12:"), self.referent(symbol)))
            }
            Memory::Indexed { base, index, how } => Mode::Indexed { base: field(base), index: field(index), how },
        }
    }

    fn referent(&self, operand: Operand) -> (Referent, i64) {
        match operand {
            Operand::Symbol(symbol, offset) => (Referent::Symbol(symbol), offset.into()),
            Operand::Routine(index) => (Referent::Routine(self.function.routines[index as usize].clone()), 0),
            _ => unreachable!("{operand:?} is no name"),
        }
    }

    fn linked(&mut self, mnemonic: Mnemonic, fields: &[i64], kind: Kind, name: Operand) {
        self.words.put_linked(mnemonic, X, fields, Some(link(kind, self.referent(name))));
    }

    fn special(&mut self, mnemonic: Mnemonic, size: Size, inst: &Inst, fields: &[i64]) {
        let pair = |first, second| [register(first), register(second)];
        match (mnemonic, &inst.operands[..]) {
            (Asm, _) => self.words.draft.inline_assembly(self.function, inst, &Nop.row().bits.to_le_bytes()),
            (Vector | System, operands) => {
                let row = operands.iter().position(|operand| matches!(operand, Imm(_))).expect("it has a row");
                let [number, arrangement, immediate, ref sources @ ..] = fields[row..] else {
                    unreachable!("it has three numbers")
                };
                let registers = [&fields[..row.min(1)], sources].concat();
                self.words.vector(
                    number as usize,
                    Arrangement::numbered(arrangement as u8),
                    immediate as u8,
                    &registers,
                );
            }
            (LoadGuard, &[to, secret]) => {
                self.load_entry(GOT, register(to), register(to), secret);
                self.words.access(Direction::Load, X, register(to), Mode::Offset(fields[0], 0));
            }
            (CheckGuard, &[_, _, routine]) => {
                self.words.put(Subs, X, &[ZERO, fields[0], fields[1], 0]);
                self.skip(Some(Test::Flags(Cond::EQUAL)), if self.unit.avoids_plt { 4 } else { 2 });
                self.call(routine, false);
            }
            (Probe, _) => {
                let (stack, next) = (number(SP), number(SECOND_SCRATCH));
                self.words.add(next, stack, -PROBE_INTERVAL);
                self.words.put(Subs, X, &[ZERO, next, fields[1], 0]);
                self.words.put(Csel, X, &[next, next, fields[1], Cond::ABOVE.0.into()]);
                self.words.add(stack, next, 0);
                self.words.access(Direction::Load, X, SP, Mode::Offset(stack, 0));
                self.skip(Some(Test::Flags(Cond::ABOVE)), -5);
            }
            (Constant, &[_, Imm(bits)]) => self.words.constant(fields[0], bits as u64),
            (FloatConstant, &[to, Imm(low), Imm(high)]) => {
                self.float_constant(size, register(to), low as u64, high as u64)
            }
            (Address, &[_, symbol @ Operand::Symbol(..)]) => self.address(fields[0], self.referent(symbol)),
            (Address, &[_, base, Imm(offset)]) => {
                let (base, offset) = self.based(base, offset);
                self.words.add(fields[0], base, offset);
            }
            (SigningAddress, _) => self.address(fields[0], (Referent::Code, self.signed_at.into())),
            (Page, &[_, symbol]) => self.linked(Adrp, fields, PAGE, symbol),
            (Got, &[to, symbol]) => self.load_entry(GOT, register(to), register(to), symbol),
            (TableAddress, _) => {
                let table = self.words.draft.jump_table(self.function, self.block);
                self.address(fields[0], (Referent::Pool, table.into()));
            }
            (StackTop, &[_, Imm(align)]) => {
                self.words.add(
                    fields[0],
                    number(SP),
                    self.function.frame.outgoing.next_multiple_of(align as u64) as i64,
                );
            }
            (ThreadAddress, &[_, _, symbol]) => {
                self.linked(AddHigh, fields, (elf::R_AARCH64_TLSLE_ADD_TPREL_HI12, ":tprel_hi12:"), symbol);
                let low = (elf::R_AARCH64_TLSLE_ADD_TPREL_LO12_NC, ":tprel_lo12_nc:");
                self.linked(AddLow, &[fields[0]; 2], low, symbol);
            }
            (ThreadOffset, &[to, symbol]) => self.load_entry(THREAD_GOT, register(to), register(to), symbol),
            (ThreadCall, &[to, symbol]) => {
                let resolver = crate::registers::x(1);
                self.load_entry(DESCRIPTOR, resolver, register(to), symbol);
                self.linked(AddLow, &[fields[0]; 2], (elf::R_AARCH64_TLSDESC_ADD_LO12, ":tlsdesc_lo12:"), symbol);
                let link = link((elf::R_AARCH64_TLSDESC_CALL, ""), self.referent(symbol));
                let bits = Blr.row().bits | (number(resolver) as u32) << 5;
                self.words.word(bits, Some(link), |symbol| format!(".tlsdesccall {symbol}; blr x1"));
            }
            (Call, operands) => self.call(operands[inst.defs().count()], inst.is_terminator()),
            (ChooseQuad, &[_, _, _, Imm(cond)]) => {
                self.skip(Some(Test::Flags(Cond(cond as u8))), 3);
                self.words.put(MoveQuad, Q, &[fields[0], fields[2], fields[2]]);
                self.skip(None, 2);
                self.words.put(MoveQuad, Q, &[fields[0], fields[1], fields[1]]);
            }
            (Load | LoadSigned | LoadSignedX | Store, &[data, ref memory @ ..]) => {
                let direction = match mnemonic {
                    Load => Direction::Load,
                    LoadSigned => Direction::LoadSignedW,
                    LoadSignedX => Direction::LoadSignedX,
                    _ => Direction::Store,
                };
                self.words.access(direction, size, register(data), self.mode(size, memory));
            }
            (LoadPair | StorePair, &[first, second, base, Imm(offset)]) => {
                let direction = if mnemonic == LoadPair { Direction::Load } else { Direction::Store };
                self.words.pair(direction, size, pair(first, second), self.based(base, offset), Stepping::Never);
            }
            (Push, &[_, first, second, Imm(step)]) => {
                self.words.pair(Direction::Store, size, pair(first, second), (fields[0], step), Stepping::Before);
            }
            (Pop, &[_, first, second, Imm(step)]) => {
                self.words.pair(Direction::Load, size, pair(first, second), (fields[0], step), Stepping::After);
            }
            (Prefetch, memory) => self.words.prefetch(self.mode(size, memory)),
            (LoadAcquire, _) => self.words.ordered(Ordered::LoadAcquire, size, fields[0], fields[1]),
            (StoreRelease, _) => self.words.ordered(Ordered::StoreRelease, size, fields[0], fields[1]),
            (AtomicLoop, &[_, _, _, combine]) if self.function.signature.features.contains(Features::LSE) => {
                let combine = if let Imm(row) = combine { Some(ROWS[row as usize].mnemonic) } else { None };
                self.words.atomic_update(combine, size, fields[0], fields[1], fields[2]);
            }
            (CompareExchange, _) if self.function.signature.features.contains(Features::LSE) => {
                self.words.put(Orr, size.max(W), &[fields[0], ZERO, fields[2], 0]);
                self.words.atomic(Atomic::CompareSwap, size, [fields[0], fields[3]], fields[1]);
            }
            (AtomicLoop, &[_, _, _, combine]) => self.exclusively(size, fields, |this| match combine {
                Imm(row) => {
                    this.words.put(
                        ROWS[row as usize].mnemonic,
                        size.max(W),
                        &[number(SCRATCH), fields[0], fields[2], 0],
                    );
                    number(SCRATCH)
                }
                _ => fields[2],
            }),
            (CompareExchange, _) => self.exclusively(size, fields, |this| {
                this.words.put(Subs, size.max(W), &[ZERO, fields[0], fields[2], 0]);
                this.skip(Some(Test::Flags(Cond::NOT_EQUAL)), 3);
                fields[3]
            }),
            _ => unreachable!("{mnemonic:?} has no form with the operands {:?}", inst.operands),
        }
    }

    fn call(&mut self, callee: Operand, is_tail: bool) {
        let is_local = matches!(callee, Operand::Symbol(symbol, _) if self.unit.is_dso_local(symbol));
        let target = match callee {
            Operand::Reg(_) => register(callee),
            _ if self.unit.avoids_plt && !is_local => {
                self.load_entry(GOT, SCRATCH, SCRATCH, callee);
                SCRATCH
            }
            _ if is_tail => return self.linked(B, &[], (elf::R_AARCH64_JUMP26, ""), callee),
            _ => return self.linked(Bl, &[], (elf::R_AARCH64_CALL26, ""), callee),
        };
        self.words.put(if is_tail { Br } else { Blr }, X, &[number(target)]);
    }

    /// Jumps to the instruction that is this many words on.
    fn skip(&mut self, test: Option<Test>, words: i64) {
        self.words.draft.append(jump(test, words * i64::from(WORD), None, self.words.names.is_some()));
    }

    /// Loads the old value, stores the register that `update` gives, and starts again if another thread came between.
    fn exclusively(&mut self, size: Size, fields: &[i64], update: impl FnOnce(&mut Self) -> i64) {
        let (start, old, address, status) = (self.words.draft.position(), fields[0], fields[1], number(SECOND_SCRATCH));
        self.words.ordered(Ordered::LoadExclusive, size, old, address);
        let new = update(self);
        self.words.ordered(Ordered::StoreExclusive(status), size, new, address);
        let failed = Test::Zero { register: status, size: W, cond: Cond::NOT_EQUAL };
        self.skip(Some(failed), -i64::from((self.words.draft.position() - start) / WORD));
    }

    fn address(&mut self, to: i64, referent: (Referent, i64)) {
        self.words.put_linked(Adrp, X, &[to], Some(link(PAGE, referent.clone())));
        self.words.put_linked(AddLow, X, &[to, to], Some(link(ADD_LOW, referent)));
    }

    fn load_entry(&mut self, [high, low]: [Kind; 2], to: Register, page: Register, symbol: Operand) {
        self.linked(Adrp, &[number(page)], high, symbol);
        self.words.access(Direction::Load, X, to, Mode::Linked(number(page), link(low, self.referent(symbol))));
    }

    fn float_constant(&mut self, size: Size, to: Register, low: u64, high: u64) {
        let is_one_quarter = low >> (low.trailing_zeros() % 64 / 16 * 16) <= 0xffff;
        if (low, high) == (0, 0) {
            self.words.put(FmovIn, X, &[number(to), ZERO]);
        } else if matches!(size, W | X) && immediate::float(low, size).is_some() {
            self.words.put(FmovImm, size, &[number(to), low as i64]);
        } else if high == 0 && is_one_quarter {
            self.words.constant(number(SCRATCH), low);
            self.words.put(FmovIn, X, &[number(to), number(SCRATCH)]);
        } else {
            let bytes = (u128::from(high) << 64 | u128::from(low)).to_le_bytes();
            let offset = self.words.draft.constant(&bytes[..size.bytes() as usize]);
            let at = |kind| link(kind, (Referent::Pool, offset.into()));
            self.words.put_linked(Adrp, X, &[number(SCRATCH)], Some(at(PAGE)));
            let mode = Mode::Linked(number(SCRATCH), at((ACCESS_LOW[size as usize], ":lo12:")));
            self.words.access(Direction::Load, size, to, mode);
        }
    }
}
