//! The stack frame. From the canonical frame address down: the return address, the frame pointer if there is one,
//! the other saved registers, the slots, any dynamic allocations, and the outgoing arguments.

use crate::opcode::Width::Quad;
use crate::opcode::{Form, Memory, Mnemonic};
use crate::registers::{MACHINE, RBP, RBX, RCX, RSP, unit};
use crate::{X64, abi};
use codegen::encode::FrameState;
use codegen::frame::{Framing, Locals, realignment};
pub use codegen::frame::{read, write};
use ir::{Attributes, Features, SlotData, Type};
use mir::{Editor, Inst, Operand, Place, Register, SlotAddress, Traits};

pub const STACK_ALIGNMENT: u32 = 16;
pub const PAGE_SIZE: u64 = 4096;
/// Where the stack protector's secret is, in the thread's control block.
pub const GUARD_OFFSET: i64 = 40;
/// A function that makes no calls may use this much below the stack pointer.
const RED_ZONE: u64 = 128;
/// A larger frame is probed in a loop, during which only a frame pointer can tell where the frame is.
const UNROLLED_PROBES: u64 = 4;
/// Addresses the slots of a frame that is both aligned at run time and dynamic.
const BASE_POINTER: Register = RBX;

/// The bytes of the function's widest vector, if that is more than an `xmm` register has.
pub fn wide_vector_bytes(function: &Editor) -> Option<u32> {
    let widths = function.values.values().filter(|data| matches!(data.ty, Type::Packed(129..)));
    function.signature.features.contains(Features::AVX).then(|| widths.map(|data| data.ty.bytes()).max())?
}

pub fn plan(function: &mut Editor) {
    // Spill slots come later, when it is too late to reserve a frame pointer for aligning them.
    if let Some(bytes) = wide_vector_bytes(function) {
        function.slots.push(SlotData::new(0, bytes));
    }
    let (code, attributes) = (function.code(), function.signature.attributes);
    let makes_calls = || code.all_insts().any(|id| code[id].traits.contains(Traits::CALL) && !code[id].is_terminator());
    let is_realigned = realignment(function, STACK_ALIGNMENT).is_some();
    let locals = function.slots.values().map(|data| data.size).fold(function.frame.outgoing, u64::saturating_add);
    let needs_pointer = function.frame.is_dynamic
        || (attributes.contains(Attributes::PROBE_STACK) && locals > UNROLLED_PROBES * PAGE_SIZE)
        || is_realigned
        || attributes.contains(Attributes::FRAME_POINTER)
        || (attributes.contains(Attributes::FRAME_POINTER_IF_CALLS) && makes_calls());
    let frame = &mut function.frame;
    frame.has_frame_pointer |= needs_pointer;
    if frame.has_frame_pointer {
        frame.reserved |= unit(RBP);
    }
    if frame.is_dynamic && is_realigned {
        frame.reserved |= unit(BASE_POINTER);
    }
}

/// The saved registers other than a frame pointer, in the order in which they are pushed.
fn pushed(function: &Editor) -> impl DoubleEndedIterator<Item = Register> {
    let units =
        function.frame.saved - if function.frame.has_frame_pointer { unit(RBP) } else { mir::RegisterSet::EMPTY };
    (0..16).rev().map(Register).filter(move |&register| units.intersects(unit(register)))
}

/// The bytes taken by the return address and the saved registers.
fn pushed_bytes(function: &Editor) -> u64 {
    8 + 8 * u64::from(function.frame.saved.len())
}

fn adjust(mnemonic: Mnemonic, amount: i64) -> Inst {
    mnemonic.inst(Quad, &[write(RSP), read(RSP), Operand::Imm(amount)])
}

fn push(operand: Operand) -> Inst {
    Mnemonic::Push.inst(Quad, &[write(RSP), operand])
}

/// Makes room for the slots and the outgoing arguments.
fn allocation(function: &Editor) -> Vec<Inst> {
    let mut bytes = function.frame.size - pushed_bytes(function);
    let align = realignment(function, STACK_ALIGNMENT).map(|alignment| -i64::from(alignment));
    // Aligning can skip as much again, and a call touches the stack just below the frame.
    let is_probed = function.signature.attributes.contains(Attributes::PROBE_STACK) && bytes >= PAGE_SIZE / 2;
    if is_probed && function.frame.has_frame_pointer {
        let bottom = abi::scratch(function.signature);
        let mut insts =
            vec![Mnemonic::Lea.with_memory(Quad, &[write(bottom)], Memory::Based(read(RSP), -(bytes as i32)))];
        insts.extend(align.map(|mask| Mnemonic::And.inst(Quad, &[write(bottom), read(bottom), Operand::Imm(mask)])));
        insts.push(Mnemonic::Probe.inst(Quad, &[write(RSP), read(bottom)]));
        return insts;
    }
    let mut insts = Vec::from_iter(align.map(|mask| adjust(Mnemonic::And, mask)));
    while is_probed && bytes >= PAGE_SIZE {
        let touch = Mnemonic::Mov.with_memory(Quad, &[Operand::Imm(0)], Memory::Based(read(RSP), 0));
        insts.extend([adjust(Mnemonic::Sub, PAGE_SIZE as i64), touch]);
        bytes -= PAGE_SIZE;
    }
    match bytes {
        0 => {}
        8 => insts.push(push(Operand::None)),
        _ => insts.push(adjust(Mnemonic::Sub, bytes as i64)),
    }
    insts
}

fn mark(insts: Vec<Inst>) -> Vec<Inst> {
    insts.into_iter().map(|inst| inst.with_traits(Traits::FRAME)).collect()
}

impl Framing for X64 {
    fn callee_saved(&self, signature: &ir::Signature, _: mir::RegisterSet) -> mir::RegisterSet {
        abi::callee_saved(signature)
    }

    fn lay_out(&self, function: &mut Editor, locals: &Locals) {
        let alignment = u64::from(STACK_ALIGNMENT);
        function.frame.saved |= function.frame.reserved;
        function.frame.outgoing =
            function.frame.outgoing.next_multiple_of(if function.frame.is_dynamic { alignment } else { 8 });
        let (top, outgoing) = (pushed_bytes(function), function.frame.outgoing);
        let (upwards, end) = locals.upwards(function, outgoing);
        let (downwards, depth) = locals.downwards(function, top);
        let realignment = realignment(function, STACK_ALIGNMENT);
        let has_red_zone = !(locals.makes_calls || function.signature.attributes.contains(Attributes::NO_RED_ZONE));
        let frame = &mut function.frame;
        let fits_red_zone = has_red_zone && !frame.is_dynamic && depth - top <= RED_ZONE;
        // Slots count from the register that addresses them, so that the busiest have short offsets.
        if let Some(alignment) = realignment {
            let base = if frame.is_dynamic { BASE_POINTER } else { RSP };
            frame.size = top + end.next_multiple_of(alignment.into());
            for (slot, offset) in upwards {
                frame.addresses[slot] = Some(SlotAddress::Register(base, offset as i64));
            }
        } else if fits_red_zone || frame.has_frame_pointer {
            frame.size = if fits_red_zone { top } else { (depth + outgoing).next_multiple_of(alignment) };
            for (slot, depth) in downwards {
                frame.addresses[slot] = Some(SlotAddress::Frame(-(depth as i64)));
            }
        } else {
            frame.size = if end == 0 && !locals.makes_calls { top } else { (top + end).next_multiple_of(alignment) };
            for (slot, offset) in upwards {
                frame.addresses[slot] = Some(SlotAddress::Frame(offset as i64 - frame.size as i64));
            }
        }
    }

    fn prologue(&self, function: &Editor) -> Vec<Inst> {
        let mut insts = Vec::new();
        if function.frame.has_frame_pointer {
            insts.extend([push(read(RBP)), Mnemonic::Mov.inst(Quad, &[write(RBP), read(RSP)])]);
        }
        insts.extend(pushed(function).map(read).map(push));
        insts.extend(allocation(function));
        if function.frame.reserved.intersects(unit(BASE_POINTER)) {
            insts.push(Mnemonic::Mov.inst(Quad, &[write(BASE_POINTER), read(RSP)]));
        }
        mark(insts)
    }

    fn landing(&self, _: bool) -> Option<Inst> {
        Some(Mnemonic::Landing.inst(Quad, &[]).with_traits(Traits::FRAME))
    }

    fn epilogue(&self, function: &Editor, exit: &Inst) -> Vec<Inst> {
        let pop = |register| Mnemonic::Pop.inst(Quad, &[write(register), write(RSP)]);
        let is_free = |register| {
            !abi::callee_saved(function.signature).intersects(unit(register))
                && exit.uses().all(|reg| reg.place != Place::Register(register))
        };
        let (top, has_slots) = (pushed_bytes(function), function.frame.addresses.values().any(Option::is_some));
        let mut insts = Vec::new();
        match function.frame.size - top {
            _ if function.frame.is_dynamic || realignment(function, STACK_ALIGNMENT).is_some() => {
                insts.push(Mnemonic::Lea.with_memory(Quad, &[write(RSP)], Memory::Based(read(RBP), 16 - top as i32)));
            }
            0 => {}
            // Reading a slot that a narrower store has just written would stall.
            8 if exit.traits.contains(Traits::RETURN) && is_free(RCX) && !has_slots => insts.push(pop(RCX)),
            bytes => insts.push(adjust(Mnemonic::Add, bytes as i64)),
        }
        insts.extend(pushed(function).rev().chain(function.frame.has_frame_pointer.then_some(RBP)).map(pop));
        mark(insts)
    }
}

pub fn initial_state() -> FrameState {
    FrameState { base: MACHINE.register(RSP).dwarf, offset: 8, depth: 8, ..FrameState::default() }
}

/// Follows one instruction of a prologue or an epilogue.
pub fn step(inst: &Inst, state: &mut FrameState) {
    let dwarf = |register| MACHINE.register(register).dwarf;
    let number = |index: usize| match inst.operands[index].reg()?.place {
        Place::Register(register) => Some(dwarf(register)),
        _ => None,
    };
    match (Form::of(inst).map(|form| form.mnemonic), inst.operands.last()) {
        (Some(Mnemonic::Push), _) => {
            state.depth += 8;
            state.saved.extend(number(1).map(|register| (register, -state.depth)));
        }
        (Some(Mnemonic::Pop), _) if number(0) == Some(state.base) => *state = initial_state(),
        (Some(Mnemonic::Pop), _) => {
            state.depth -= 8;
            state.saved.retain(|entry| Some(entry.0) != number(0));
        }
        (Some(Mnemonic::Mov), _) if number(0) == Some(dwarf(RBP)) => state.base = dwarf(RBP),
        (Some(Mnemonic::Sub), Some(Operand::Imm(bytes))) => state.depth += bytes,
        (Some(Mnemonic::Add), Some(Operand::Imm(bytes))) => state.depth -= bytes,
        _ => {}
    }
    if state.base == dwarf(RSP) {
        state.offset = state.depth;
    }
}
