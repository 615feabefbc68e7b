//! The stack frame. From the canonical frame address down: the saved registers in pairs, of which the frame record is
//! the lowest, then the slots, any dynamic allocations, and the outgoing arguments.

use crate::Aarch64;
use crate::opcode::Mnemonic::{self, *};
use crate::opcode::Size::X;
use crate::registers::{FP, LR, MACHINE, SCRATCH, SP, unit, v, x};
use codegen::encode::FrameState;
use codegen::frame::{Framing, Locals, read, realignment, write};
use ir::Attributes;
use mir::Operand::Imm;
use mir::{Editor, Inst, Operand, Place, Register, RegisterSet, SlotAddress, Traits};

pub const STACK_ALIGNMENT: u32 = 16;
/// Addresses the slots of a frame that is both aligned at run time and dynamic.
const BASE_POINTER: Register = x(19);
/// The smallest page, and so the smallest gap that can lie below a stack.
pub const PROBE_INTERVAL: i64 = 4096;
const PAIR_BYTES: i64 = 16;

/// `has_frame_pointer` says that the frame is addressed through it. A frame record that merely joins the chain of
/// callers leaves the stack pointer in charge, so the frame can still be set up late.
pub fn plan(function: &mut Editor) {
    let is_realigned = realignment(function, STACK_ALIGNMENT).is_some();
    let frame = &mut function.frame;
    frame.has_frame_pointer |= frame.is_dynamic || is_realigned;
    if frame.has_frame_pointer {
        frame.reserved |= unit(FP);
    }
    if frame.is_dynamic && is_realigned {
        frame.reserved |= unit(BASE_POINTER);
    }
}

/// The saved registers, lowest in memory first. A pair is saved if either of the two must be, at no extra cost.
fn pairs(function: &Editor) -> Vec<[Register; 2]> {
    let candidates =
        [FP].into_iter().chain((19..29).step_by(2).chain((9..16).step_by(2)).map(x)).chain((8..16).step_by(2).map(v));
    let is_saved = |first: &Register| function.frame.saved.intersects(unit(*first) | unit(Register(first.0 + 1)));
    candidates.filter(is_saved).map(|first| [first, Register(first.0 + 1)]).collect()
}

fn saved_bytes(function: &Editor) -> i64 {
    PAIR_BYTES * pairs(function).len() as i64
}

/// A callee may skip a part of a page before it touches the stack, so a frame must leave some for that.
fn is_probed(function: &Editor, bytes: i64) -> bool {
    function.signature.attributes.contains(Attributes::PROBE_STACK) && bytes > PROBE_INTERVAL / 4
}

/// The instructions that sign or authenticate the return address, if that is to be done, given one for each key.
fn signing(function: &Editor, [key_a, key_b]: [Mnemonic; 2]) -> Vec<Inst> {
    let has = |attribute| function.signature.attributes.contains(attribute);
    let is_exposed = function.frame.saved.intersects(unit(LR)) || has(Attributes::SIGN_IN_LEAVES);
    if !(has(Attributes::SIGN_RETURN_ADDRESS) && is_exposed) {
        return Vec::new();
    }
    let mut insts = Vec::new();
    if has(Attributes::SIGN_WITH_PC) {
        insts.extend((key_a == Authenticate).then(|| SigningAddress.inst(X, &[write(SCRATCH)])));
        insts.push(SaltWithPc.inst(X, &[]));
    }
    insts.push(if has(Attributes::SIGN_WITH_KEY_B) { key_b } else { key_a }.inst(X, &[]));
    insts
}

fn add(to: Register, from: Register, amount: i64) -> Inst {
    Address.inst(X, &[write(to), read(from), Imm(amount)])
}

fn mark(insts: Vec<Inst>) -> Vec<Inst> {
    insts.into_iter().map(|inst| inst.with_traits(Traits::FRAME)).collect()
}

impl Framing for Aarch64 {
    fn callee_saved(&self, signature: &ir::Signature, _: RegisterSet) -> RegisterSet {
        crate::abi::callee_saved(signature)
    }

    fn lay_out(&self, function: &mut Editor, locals: &Locals) {
        let (_, end) = locals.upwards(function, function.frame.outgoing);
        // While the stack is probed, only a frame pointer can tell where the frame is.
        function.frame.has_frame_pointer |= is_probed(function, end as i64);
        let (attributes, frame) = (function.signature.attributes, &mut function.frame);
        let has_record = frame.has_frame_pointer
            || attributes.contains(Attributes::FRAME_POINTER)
            || (locals.makes_calls && attributes.contains(Attributes::FRAME_POINTER_IF_CALLS));
        frame.saved |= frame.reserved | if has_record { unit(FP) | unit(LR) } else { RegisterSet::EMPTY };
        frame.outgoing = frame.outgoing.next_multiple_of(STACK_ALIGNMENT.into());
        let (top, realignment) = (saved_bytes(function) as u64, realignment(function, STACK_ALIGNMENT));
        let (offsets, end) = locals.upwards(function, function.frame.outgoing);
        let frame = &mut function.frame;
        frame.size = top + end.next_multiple_of(STACK_ALIGNMENT.into());
        for (slot, offset) in offsets {
            frame.addresses[slot] = Some(match realignment {
                Some(_) => SlotAddress::Register(if frame.is_dynamic { BASE_POINTER } else { SP }, offset as i64),
                None => SlotAddress::Frame(offset as i64 - frame.size as i64),
            });
        }
    }

    fn prologue(&self, function: &Editor) -> Vec<Inst> {
        let save = |([first, second], offset): ([Register; 2], i64)| match offset {
            0 => Push.inst(X, &[write(SP), read(first), read(second), Imm(-saved_bytes(function))]),
            _ => StorePair.inst(X, &[read(first), read(second), read(SP), Imm(offset)]),
        };
        let mut insts = signing(function, [Sign, SignB]);
        insts.extend(pairs(function).into_iter().zip((0..).step_by(PAIR_BYTES as usize)).map(save));
        if function.frame.saved.intersects(unit(FP)) {
            insts.push(add(FP, SP, 0));
        }
        let rest = function.frame.size as i64 - saved_bytes(function);
        let is_probed = function.frame.has_frame_pointer && is_probed(function, rest);
        let bottom = if is_probed { SCRATCH } else { SP };
        if let Some(alignment) = realignment(function, STACK_ALIGNMENT) {
            let align = AndImm.inst(X, &[write(bottom), read(SCRATCH), Imm(-i64::from(alignment))]);
            insts.extend([add(SCRATCH, SP, -rest), align]);
        } else if rest > 0 {
            insts.push(add(bottom, SP, -rest));
        }
        insts.extend(is_probed.then(|| Probe.inst(X, &[write(SP), read(SCRATCH)])));
        if function.frame.reserved.intersects(unit(BASE_POINTER)) {
            insts.push(add(BASE_POINTER, SP, 0));
        }
        mark(insts)
    }

    fn epilogue(&self, function: &Editor, _: &Inst) -> Vec<Inst> {
        let mut insts = match function.frame.size as i64 - saved_bytes(function) {
            _ if function.frame.has_frame_pointer => vec![add(SP, FP, 0)],
            0 => Vec::new(),
            rest => vec![add(SP, SP, rest)],
        };
        let restore = |(index, [first, second]): (usize, [Register; 2])| match index {
            0 => Pop.inst(X, &[write(SP), write(first), write(second), Imm(saved_bytes(function))]),
            _ => LoadPair.inst(X, &[write(first), write(second), read(SP), Imm(PAIR_BYTES * index as i64)]),
        };
        insts.extend(pairs(function).into_iter().enumerate().rev().map(restore));
        insts.extend(signing(function, [Authenticate, AuthenticateB]));
        mark(insts)
    }

    fn landing(&self, is_entry: bool) -> Option<Inst> {
        Some(if is_entry { CallLanding } else { Landing }.inst(X, &[]).with_traits(Traits::FRAME))
    }
}

pub fn initial_state() -> FrameState {
    FrameState { base: MACHINE.register(SP).dwarf, offset: 0, depth: 0, ..FrameState::default() }
}

/// Follows one instruction of a prologue or an epilogue.
pub fn step(function: &Editor, inst: &Inst, state: &mut FrameState) {
    let dwarf = |operand: &Operand| match operand.reg().map(|reg| reg.place) {
        Some(Place::Register(register)) => MACHINE.register(register).dwarf,
        _ => unreachable!("a frame is made of fixed registers"),
    };
    state.is_signed ^= matches!(Mnemonic::of(inst), Some((Sign | SignB | Authenticate | AuthenticateB, _)));
    let (Some((mnemonic, _)), [operands @ .., Imm(amount)]) = (Mnemonic::of(inst), &inst.operands[..]) else { return };
    let [sp, fp] = [SP, FP].map(|register| MACHINE.register(register).dwarf);
    match (mnemonic, operands) {
        (Push, [_, first, second]) => {
            state.depth = -amount;
            state.saved.extend([(dwarf(first), *amount), (dwarf(second), amount + 8)]);
        }
        (StorePair, [first, second, _]) => {
            state.saved.extend([(dwarf(first), amount - state.depth), (dwarf(second), amount + 8 - state.depth)]);
        }
        (LoadPair, [first, second, _]) => state.saved.retain(|entry| ![dwarf(first), dwarf(second)].contains(&entry.0)),
        (Pop, _) => *state = FrameState { is_signed: state.is_signed, ..initial_state() },
        (Address, [to, from]) => match (dwarf(to), dwarf(from)) {
            pair if pair == (fp, sp) && function.frame.has_frame_pointer => state.base = fp,
            pair if pair == (sp, fp) => (state.base, state.depth) = (sp, state.offset),
            pair if pair == (sp, sp) => state.depth -= amount,
            _ => {}
        },
        _ => {}
    }
    if state.base == sp {
        state.offset = state.depth;
    }
}
