//! The stack frame. From the canonical frame address down: the link register and the frame pointer, the saved pairs,
//! the slots, any dynamic allocations, and the outgoing arguments.

use crate::Hexagon;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Width;
use crate::registers::{FP, LR, SP, number, pair, r, register_of, units};
use codegen::encode::FrameState;
use codegen::frame::{Framing, Locals, read, realignment, write};
use ir::SlotData;
use mir::Operand::{self, Imm};
use mir::{Editor, Inst, Register, Slot, SlotAddress, Traits};

pub const STACK_ALIGNMENT: u32 = 8;
/// Addresses the slots of a frame that is both aligned at run time and dynamic.
const BASE_POINTER: Register = r(27);
/// What `allocframe` pushes.
const RECORD_BYTES: i64 = 8;
const LARGEST_ALLOCATION: i64 = 8 * 2047;

/// Every frame has a frame pointer. `has_frame_pointer` says that slots are addressed through it.
pub fn plan(function: &mut Editor) {
    let is_realigned = realignment(function, STACK_ALIGNMENT).is_some();
    let frame = &mut function.frame;
    frame.has_frame_pointer |= frame.is_dynamic || is_realigned;
    if frame.is_dynamic && is_realigned {
        frame.reserved |= units(BASE_POINTER);
    }
}

/// A pair is saved if either half must be, at no extra cost.
fn saved_pairs(function: &Editor) -> Vec<Register> {
    (16..28).step_by(2).map(pair).filter(|&pair| function.frame.saved.intersects(units(pair))).collect()
}

/// Their slots are the function's last.
fn saves(function: &Editor) -> impl Iterator<Item = (Register, Operand)> {
    let slots = function.slots.keys().rev().map(|slot| Operand::Slot(slot, 0));
    saved_pairs(function).into_iter().zip(slots)
}

/// A register and an offset from it. In the packet that sets up the frame, the stack pointer is still the caller's.
pub fn address(function: &Editor, slot: Slot, is_set_up: bool) -> (Register, i64) {
    match function.frame.addresses[slot].expect("a slot that is used has an address") {
        SlotAddress::Register(register, offset) => (register, offset),
        SlotAddress::Frame(offset) if !is_set_up => (SP, offset),
        SlotAddress::Frame(offset) if function.frame.has_frame_pointer => (FP, offset + RECORD_BYTES),
        SlotAddress::Frame(offset) => (SP, offset + function.frame.size as i64),
    }
}

fn framing(mnemonic: Mnemonic, operands: &[Operand], traits: Traits) -> Inst {
    mnemonic.inst(operands).with_traits(traits | Traits::FRAME)
}

impl Framing for Hexagon {
    fn lay_out(&self, function: &mut Editor, locals: &Locals) {
        let frame = &mut function.frame;
        frame.saved |= frame.reserved;
        frame.outgoing = frame.outgoing.next_multiple_of(STACK_ALIGNMENT.into());
        if !locals.makes_calls && !frame.has_frame_pointer && frame.saved.is_empty() && locals.slots.is_empty() {
            return;
        }
        let (pairs, realignment) = (saved_pairs(function).len() as i64, realignment(function, STACK_ALIGNMENT));
        let (offsets, end) = locals.upwards(function, function.frame.outgoing);
        let frame = &mut function.frame;
        frame.size = (RECORD_BYTES + 8 * pairs) as u64 + end.next_multiple_of(STACK_ALIGNMENT.into());
        for (slot, offset) in offsets {
            frame.addresses[slot] = Some(match realignment {
                Some(_) => SlotAddress::Register(if frame.is_dynamic { BASE_POINTER } else { SP }, offset as i64),
                None => SlotAddress::Frame(offset as i64 - frame.size as i64),
            });
        }
        for index in (1..=pairs).rev() {
            let slot = function.slots.push(SlotData::new(8, 8));
            frame.addresses[slot] = Some(SlotAddress::Frame(-RECORD_BYTES - 8 * index));
        }
    }

    fn prologue(&self, function: &Editor) -> Vec<Inst> {
        let rest = function.frame.size as i64 - RECORD_BYTES;
        if rest < 0 {
            return Vec::new();
        }
        let move_stack = |mnemonic, amount| framing(mnemonic, &[write(SP), read(SP), Imm(amount)], Traits::empty());
        let mut insts =
            vec![framing(Allocate, &[Imm(if rest > LARGEST_ALLOCATION { 0 } else { rest })], Traits::empty())];
        insts.extend((rest > LARGEST_ALLOCATION).then(|| move_stack(AddImm, -rest)));
        let save = |(pair, slot)| framing(Store, &[Width::Pair.operand(), slot, Imm(0), read(pair)], Traits::empty());
        insts.extend(saves(function).map(save));
        insts.extend(realignment(function, STACK_ALIGNMENT).map(|align| move_stack(AndImm, -i64::from(align))));
        if function.frame.reserved.intersects(units(BASE_POINTER)) {
            insts.push(framing(Move, &[write(BASE_POINTER), read(SP)], Traits::empty()));
        }
        insts
    }

    fn epilogue(&self, function: &Editor, _: &Inst) -> Vec<Inst> {
        let restore =
            |(pair, slot)| framing(Load, &[write(pair), Width::Pair.operand(), slot, Imm(0)], Traits::READS_MEMORY);
        // A pointer into the frame must not be used once the frame has gone.
        let deallocate = framing(Deallocate, &[], Traits::READS_MEMORY | Traits::EFFECT);
        saves(function).map(restore).chain((function.frame.size > 0).then_some(deallocate)).collect()
    }
}

pub fn initial_state() -> FrameState {
    FrameState { base: number(SP).into(), ..FrameState::default() }
}

/// Follows one instruction of a prologue or an epilogue.
pub fn step(function: &Editor, inst: &Inst, state: &mut FrameState) {
    let dwarf = |operand| register_of(operand).map_or(0, |register| u16::from(number(register)));
    match (Mnemonic::of(inst), &inst.operands[..]) {
        (Some(Allocate), _) => {
            (state.base, state.offset) = (number(FP).into(), RECORD_BYTES);
            state.saved.extend([(number(FP).into(), -RECORD_BYTES), (number(LR).into(), 4 - RECORD_BYTES)]);
        }
        (Some(Store), &[_, Operand::Slot(slot, _), _, pair]) => {
            let (_, offset) = address(function, slot, false);
            state.saved.extend([(dwarf(pair), offset), (dwarf(pair) + 1, offset + 4)]);
        }
        (Some(Load), &[pair, ..]) => state.saved.retain(|entry| entry.0 & !1 != dwarf(pair)),
        (Some(Deallocate | DeallocateReturn), _) => *state = initial_state(),
        _ => {}
    }
}
