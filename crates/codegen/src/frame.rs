//! Frame layout, and prologue and epilogue insertion: gives each slot that is in use an address, and sets up and takes
//! down the frame around the body.
//!
//! Needs allocated code, since that decides the spill slots and the registers to save.

use crate::Context;
use crate::late::wrap::Wrapping;
use cranelift_entity::SecondaryMap;
use ir::{Attributes, Error};
use mir::{Editor, Inst, Op, Operand, Place, Slot, Traits};

/// Offsets within a frame must fit the 32 bits that [`Operand::Slot`] and addressing modes have.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 24);

pub trait Framing {
    /// The registers that a function leaves as it found them, given those of the usual convention.
    fn callee_saved(&self, _: &ir::Signature, usual: mir::RegisterSet) -> mir::RegisterSet {
        usual
    }

    /// Sets the frame's size and its slots' addresses. It may add to the registers that are saved.
    fn lay_out(&self, function: &mut Editor, locals: &Locals);
    fn prologue(&self, function: &Editor) -> Vec<Inst>;
    fn epilogue(&self, function: &Editor, exit: &Inst) -> Vec<Inst>;

    /// The instruction that must be first wherever an indirect branch may land: at the entry, where calls arrive, or
    /// at a label.
    fn landing(&self, _is_entry: bool) -> Option<Inst> {
        None
    }
}

/// What the body needs of its frame.
pub struct Locals {
    /// The slots that need an address. Those that gain most from a short offset come first.
    pub slots: Vec<Slot>,
    pub makes_calls: bool,
}

impl Locals {
    /// Offsets for the slots, rising from `start`, and the end of the last.
    pub fn upwards(&self, function: &Editor, start: u64) -> (Vec<(Slot, u64)>, u64) {
        let mut end = start;
        let place = |&slot: &Slot| {
            let offset = end.next_multiple_of(function.slots[slot].align.into());
            end = offset + function.slots[slot].size.max(1);
            (slot, offset)
        };
        (self.in_order(function, true).iter().map(place).collect(), end)
    }

    /// Depths for the slots below an aligned address, past the `start` bytes that are taken; and the last depth.
    pub fn downwards(&self, function: &Editor, start: u64) -> (Vec<(Slot, u64)>, u64) {
        let mut depth = start;
        let place = |&slot: &Slot| {
            depth = (depth + function.slots[slot].size.max(1)).next_multiple_of(function.slots[slot].align.into());
            (slot, depth)
        };
        (self.in_order(function, false).iter().map(place).collect(), depth)
    }

    /// With a guard, the arrays lie right below it: an overrun then meets the guard before any other variable.
    fn in_order(&self, function: &Editor, is_rising: bool) -> Vec<Slot> {
        let mut slots = self.slots.clone();
        if slots.iter().any(|&slot| function.slots[slot].is_guard) {
            let height =
                |slot| 2 * i32::from(function.slots[slot].is_guard) + i32::from(function.slots[slot].has_array);
            slots.sort_by_key(|&slot| if is_rising { height(slot) } else { -height(slot) });
        }
        slots
    }
}

/// A use of a register that holds no value, such as the stack pointer.
pub fn read(register: mir::Register) -> Operand {
    Operand::fixed(None, register, mir::Role::Use)
}

pub fn write(register: mir::Register) -> Operand {
    Operand::fixed(None, register, mir::Role::Def)
}

/// The alignment that the prologue must establish, if the one that the caller gives is not enough.
pub fn realignment(function: &Editor, given: u32) -> Option<u32> {
    let is_local = |slot| !matches!(function.frame.addresses[slot], Some(mir::SlotAddress::Frame(_)));
    let locals = function.slots.iter().filter(|&(slot, data)| data.align > given && is_local(slot));
    let distrusted = function.signature.attributes.contains(Attributes::REALIGN_STACK).then_some(given);
    locals.map(|(_, data)| data.align).max().or(distrusted)
}

pub fn lay_out_frame(function: &mut Editor, context: &Context) -> Result<(), Error> {
    let locals = find_locals(function, context);
    let room = |&slot: &Slot| function.slots[slot].size.saturating_add(function.slots[slot].align.into());
    if locals.slots.iter().map(room).fold(function.frame.outgoing, u64::saturating_add) > LARGEST_FRAME {
        let name = &context.unit.symbols[function.symbol].name;
        return Err(Error::new(format!("the stack frame of function `{name}` is too large: the limit is 2 GB")));
    }
    check_frame(function, context, &locals)?;
    context.target.lay_out(function, &locals);
    // These ways of signing the return address need one prologue, on every path.
    let is_pinned = function.signature.attributes.intersects(Attributes::SIGN_IN_LEAVES | Attributes::SIGN_WITH_PC);
    let shrunk =
        (context.optimise && !is_pinned).then(|| Wrapping::shrunk(function, context.target.machine())).flatten();
    let wrapping = shrunk.unwrap_or_else(|| Wrapping::whole(function.code()));
    insert(function, context, &wrapping);
    if function.signature.attributes.contains(Attributes::MARK_BRANCH_TARGETS) {
        mark_landings(function, context);
    }
    Ok(())
}

fn check_frame(function: &Editor, context: &Context, locals: &Locals) -> Result<(), Error> {
    let (attributes, machine, code) = (function.signature.attributes, context.target.machine(), function.code());
    let base_pointer = function.frame.reserved - machine.register(machine.frame_pointer).units;
    let takes_base = |inst: &Inst| inst.traits.contains(Traits::CALL) && inst.clobbers.intersects(base_pointer);
    let fault = if attributes.contains(Attributes::NAKED) && (locals.makes_calls || !locals.slots.is_empty()) {
        "is `naked`, but needs a frame"
    } else if !base_pointer.is_empty()
        && (attributes.contains(Attributes::PRESERVE_NONE) || code.all_insts().any(|id| takes_base(&code[id])))
    {
        "has a frame that is both realigned and of variable size, which is not supported with `preserve_none`"
    } else {
        return Ok(());
    };
    Err(Error::new(format!("function `{}` {fault}", context.unit.symbols[function.symbol].name)))
}

/// The slots that an instruction names.
pub(crate) fn slots_of(inst: &Inst) -> impl Iterator<Item = Slot> + '_ {
    let kept = if let Op::Generic(ir::Op::Keep(slot, _)) = inst.op { Some(slot) } else { None };
    let named = inst.operands.iter().filter_map(|operand| match *operand {
        Operand::Slot(slot, _) | Operand::Reg(mir::Reg { place: Place::Stack(slot), .. }) => Some(slot),
        _ => None,
    });
    named.chain(kept)
}

fn find_locals(function: &mut Editor, context: &Context) -> Locals {
    let (machine, code) = (context.target.machine(), function.code());
    let mut uses = SecondaryMap::<Slot, u64>::with_capacity(function.slots.len());
    let (mut written, mut makes_calls) = (mir::RegisterSet::EMPTY, false);
    for inst in code.all_insts().map(|id| &code[id]) {
        makes_calls |= inst.traits.contains(Traits::CALL) && !inst.is_terminator();
        slots_of(inst).for_each(|slot| uses[slot] += 1);
        written |= inst.clobbers;
        for reg in inst.defs() {
            if let Place::Register(register) = reg.place {
                written |= machine.register(register).units;
            }
        }
    }
    function.frame.saved = match function.signature.attributes.contains(Attributes::NAKED) {
        true => mir::RegisterSet::EMPTY,
        false => written & context.target.callee_saved(function.signature, machine.callee_saved),
    };
    let is_local =
        |&slot: &Slot| function.frame.addresses[slot].is_none() && (uses[slot] > 0 || function.slots[slot].is_pinned);
    let mut slots: Vec<_> = function.slots.keys().filter(is_local).collect();
    slots.sort_by_key(|&slot| std::cmp::Reverse((uses[slot] << 32) / function.slots[slot].size.max(1)));
    Locals { slots, makes_calls }
}

fn mark_landings(function: &mut Editor, context: &Context) {
    let Some(landing) = context.target.landing(false) else { return };
    let code = function.code();
    let is_unwound_to = |block| code.incoming(block).iter().any(|&edge| mir::exceptions::is_unwind_edge(code, edge));
    for block in code.blocks().filter(|&block| code.label(block).is_some() || is_unwound_to(block)).collect::<Vec<_>>()
    {
        function.insert_first(block, landing.clone());
    }
    let is_checked = !function.signature.attributes.contains(Attributes::NO_BRANCH_CHECK);
    if let Some(landing) = context.target.landing(true).filter(|_| is_checked) {
        function.insert_after(function.code().first_after_phis(function.code().entry()), landing);
    }
}

fn insert(function: &mut Editor, context: &Context, wrapping: &Wrapping) {
    let prologue = context.target.prologue(function);
    for &start in &wrapping.starts {
        let mut last = function.code().first(start).filter(|&first| function[first].op == Op::Entry);
        for inst in prologue.iter().cloned() {
            last = Some(match last {
                Some(last) => function.insert_after(last, inst),
                None => function.insert_first(start, inst),
            });
        }
    }
    for &block in &wrapping.exits {
        let exit = function.code().terminator(block);
        let loc = function[exit].loc;
        for inst in context.target.epilogue(function, &function[exit]) {
            function.insert_before(exit, Inst { loc, ..inst });
        }
    }
}
