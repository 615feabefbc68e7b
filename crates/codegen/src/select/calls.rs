//! Moves parameters, arguments and results to and from the places that a calling convention gives them.

use super::Selector;
use ir::{Attributes, Detail, Error, Flags, Op, Param, Passing, Signature, SlotData, Type};
use mir::{Block, Editor, Inst, InstId, Operand, Place, Reg, Register, Role, SlotAddress, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Location {
    Register(Register),
    /// From the stack pointer at the call.
    Stack(u64),
    /// A place for a result that only the target knows how to reach.
    Special,
}

impl Location {
    /// The next place on the stack, of which the earlier arguments have `taken` this many bytes.
    pub fn on_stack<Bytes: Into<u64>>(taken: &mut u64, size: Bytes, align: Bytes) -> Location {
        let offset = taken.next_multiple_of(align.into());
        *taken = offset + size.into();
        Location::Stack(offset)
    }
}

#[derive(Clone, Default, Debug)]
pub struct Assignment {
    pub params: SmallVec<[Location; 8]>,
    pub results: SmallVec<[Location; 2]>,
    /// The bytes that the parameters take on the stack.
    pub stack: u64,
}

/// A call whose arguments are in place.
pub struct Call<'a> {
    pub callee: Operand,
    pub signature: &'a Signature,
    pub assignment: &'a Assignment,
    pub results: &'a [Value],
    /// The fixed operands for the results and the arguments that are in registers.
    pub defs: &'a [Operand],
    pub uses: &'a [Operand],
    pub is_tail: bool,
}

pub trait Convention {
    fn assign(&self, signature: &Signature) -> Assignment;

    /// A value that holds the extension of a narrow integer.
    fn extend(&self, selector: &mut Selector, value: Value, is_signed: bool) -> Value;

    /// Writes an argument, or the memory that it stands for, at an offset from the stack pointer.
    fn pass_on_stack(&self, selector: &mut Selector, value: Value, param: &Param, offset: u64);

    /// Emits the call, and takes its `Special` results.
    fn call(&self, selector: &mut Selector, call: &Call);

    /// Gives the `Special` results and emits the return, which has these `uses` for the others.
    fn leave(&self, selector: &mut Selector, results: &[Value], uses: &[Operand]) -> Result<(), Error>;

    /// Emits what runs on entry, such as saving registers for `va_arg`. Gives the registers that this reads, each
    /// with the value that it is read as.
    fn enter(&self, selector: &mut Selector) -> Vec<(Value, Register)>;

    /// Decides, before allocation, which registers address the frame.
    fn plan_frame(&self, function: &mut Editor);
}

fn values(regs: impl Iterator<Item = Reg>) -> SmallVec<[Value; 8]> {
    regs.filter_map(|reg| reg.value).collect()
}

fn signature(call: &Inst) -> &Signature {
    match call.detail.as_deref() {
        Some(Detail::Call(signature)) => signature,
        _ => unreachable!("a call has a signature"),
    }
}

impl Selector<'_> {
    /// The value of one of the function's parameters.
    pub fn param(&self, index: usize) -> Value {
        self.params[index]
    }

    /// The operand that names a call's callee. A tail call's goes in `spare`, which the epilogue must leave alone.
    pub fn callee(&mut self, call: &Call, spare: Register) -> Operand {
        match call.callee.value().map(|callee| (callee, self.definition(callee))) {
            None => call.callee,
            Some((_, Op::Address(symbol, 0))) => Operand::Symbol(symbol, 0),
            Some((callee, _)) if call.is_tail => self.put_in(callee, spare),
            Some((callee, _)) => self.using(callee),
        }
    }

    /// The offsets and types of the integers, none wider than `widest` bytes, in which a structure is copied.
    pub fn pieces(size: u32, widest: u32) -> impl Iterator<Item = (u32, Type)> {
        let piece =
            move |start: u32| (start < size).then(|| (start, Type::int(8 << (size - start).min(widest).ilog2())));
        std::iter::successors(piece(0), move |&(start, ty)| piece(start + ty.bytes()))
    }

    /// With `preserve_all`, makes a value of each of these that holds no result. It arrives in its register, and must be
    /// there again on return.
    pub fn preserve_vectors(&mut self, registers: impl Iterator<Item = Register>, ty: Type) {
        if self.function.signature.attributes.contains(Attributes::PRESERVE_VECTORS) && self.preserved.is_empty() {
            let results = self.assignment.results.clone();
            for register in registers.filter(|&register| !results.contains(&Location::Register(register))) {
                let value = self.temp(ty);
                self.preserved.push((value, register));
            }
        }
    }

    fn as_passed(&mut self, value: Value, param: &Param) -> Value {
        match param.passing {
            Passing::SignExtended => self.context.target.extend(self, value, true),
            Passing::ZeroExtended => self.context.target.extend(self, value, false),
            _ => value,
        }
    }

    pub(super) fn declare_parameters(&mut self) {
        let code = self.function.code();
        let mut params: Vec<_> = code
            .insts(code.entry())
            .filter_map(|id| match code[id].op {
                mir::Op::Generic(Op::Param(index)) => Some((index, code[id].operands[0].value()?)),
                _ => None,
            })
            .collect();
        params.sort_unstable();
        self.params = params.into_iter().map(|(_, value)| value).collect();
        self.homes = vec![None; self.params.len()];
        for (index, &value) in self.params.iter().enumerate() {
            let Location::Stack(offset) = self.assignment.params[index] else { continue };
            let param = self.function.signature.params[index];
            let data = match param.passing {
                Passing::ByValue { size, align } => SlotData::new(size.into(), align),
                _ => SlotData::new(param.ty.bytes().next_power_of_two().max(4).into(), 4),
            };
            let slot = self.function.slots.push(data);
            self.function.frame.addresses[slot] = Some(SlotAddress::Frame(offset as i64));
            self.homes[index] = Some(slot);
            if let Passing::ByValue { .. } = param.passing {
                self.survey.nodes[value].op = Op::Slot(slot);
                self.function.equate_with_slot(value, slot);
            }
        }
    }

    /// Starts the function with `Entry`, and copies the parameters out of the places where they arrive.
    pub(super) fn enter(&mut self) {
        self.loc = None;
        let others = self.context.target.enter(self);
        let after = std::mem::take(&mut self.emitted);
        let params = self.params.iter().enumerate().filter(|&(_, &value)| !self.is_leaf(value));
        let params = params.map(|(index, &value)| match (self.assignment.params[index], self.homes[index]) {
            (Location::Register(register), _) => (value, Place::Register(register)),
            (_, home) => (value, Place::Stack(home.expect("the parameter is on the stack"))),
        });
        let others = others.into_iter().map(|(value, register)| (value, Place::Register(register)));
        let arrivals: Vec<_> = params.chain(others.clone()).collect();
        // A parameter may be the low part of a register that is kept whole.
        let whole = |value, place| others.clone().find(|other| other.1 == place).map_or(value, |other| other.0);
        let operand = |value, place, role| Operand::Reg(Reg { value: Some(value), place, role });
        let wholes = arrivals.iter().filter(|&&(value, place)| whole(value, place) == value);
        let defs: Vec<_> = wholes.map(|&(value, place)| operand(value, place, Role::Def)).collect();
        for (value, place) in arrivals {
            if self.survey.nodes.get(value).is_none_or(|node| node.is_needed) {
                self.copy(Operand::def(value), operand(whole(value, place), place, Role::Use));
            }
        }
        let mut last = self.function.insert_first(self.function.code().entry(), Inst::new(mir::Op::Entry, &defs));
        for inst in self.emitted.drain(..).chain(after) {
            last = self.function.insert_after(last, inst);
        }
    }

    /// If the block ends in a call that can be a jump, makes that its last instruction.
    pub(super) fn tail_call(&mut self, block: Block) -> Result<Option<InstId>, Error> {
        let code = self.function.code();
        let exit = &code[code.terminator(block)];
        if exit.op != mir::Op::Generic(Op::Return) {
            return Ok(None);
        }
        let Some(id) = code.insts_backwards(block).skip(1).find(|&id| code[id].op != mir::Op::Generic(Op::Anchor))
        else {
            return Ok(None);
        };
        let call = &code[id];
        if call.op != mir::Op::Generic(Op::Call) || !call.flags.intersects(Flags::TAIL | Flags::MUST_TAIL) {
            return Ok(None);
        }
        let (ours, theirs) = (&self.function.signature, signature(call));
        let assignment = self.context.target.assign(theirs);
        let copies_memory = theirs.params.iter().any(|param| matches!(param.passing, Passing::ByValue { .. }));
        // The callee would have to keep more registers for this function's caller than it does.
        let keeps_fewer = ours.attributes.contains(Attributes::PRESERVE_MOST)
            || (theirs.attributes - ours.attributes).contains(Attributes::PRESERVE_NONE);
        if call.flags.contains(Flags::MUST_TAIL) {
            if keeps_fewer {
                let message = "a `musttail` call is not supported with `preserve_most`";
                return Err(self.function.locate(self.context.unit, call, Error::new(message)));
            }
            if copies_memory || (assignment.stack > 0 && assignment.params != self.assignment.params) {
                let message = "a `musttail` call that passes a structure on the stack is not supported";
                return Err(self.function.locate(self.context.unit, call, Error::new(message)));
            }
        } else {
            let same_results = values(exit.uses()) == values(call.defs())
                && ours.results.iter().zip(&theirs.results).all(|(ours, theirs)| ours.passing == theirs.passing);
            let discards = ours.results.is_empty() && !assignment.results.contains(&Location::Special);
            let is_allowed = self.context.optimise
                && self.function.may_make_tail_call(id)
                && self.guard.is_none()
                && !keeps_fewer
                && !ours.attributes.contains(Attributes::NO_TAIL_CALLS)
                && !theirs.attributes.contains(Attributes::RETURNS_TWICE)
                && ours.params.iter().all(|param| param.passing != Passing::StructReturn);
            if !(is_allowed && (same_results || discards) && assignment.stack == 0) {
                return Ok(None);
            }
        }
        self.function.make_tail_call(id);
        Ok(Some(id))
    }

    pub(super) fn call(&mut self, inst: &Inst, is_tail: bool) -> Result<(), Error> {
        let (target, signature) = (self.context.target, signature(inst));
        let assignment = target.assign(signature);
        let results = values(inst.defs());
        self.check_results(&assignment)?;
        let callee = inst.operands[results.len()];
        let arguments = values(inst.operands[results.len() + 1..].iter().filter_map(|operand| operand.reg()));
        let mut in_registers = SmallVec::<[_; 8]>::new();
        for (index, (&value, param)) in arguments.iter().zip(&signature.params).enumerate() {
            let value = self.as_passed(value, param);
            match assignment.params[index] {
                Location::Register(register) => in_registers.push((value, register)),
                Location::Stack(_) if is_tail => {
                    let (value, home) = (self.reg(value), self.homes[index].expect("the prototypes are the same"));
                    let home = Reg { value: Some(value), place: Place::Stack(home), role: Role::Def };
                    self.copy(Operand::Reg(home), Operand::using(value));
                }
                Location::Stack(offset) => target.pass_on_stack(self, value, param, offset),
                Location::Special => unreachable!("only results are special"),
            }
        }
        let uses: SmallVec<[_; 8]> = in_registers.into_iter().map(|(value, to)| self.put_in(value, to)).collect();
        let results = if is_tail { &[][..] } else { &results };
        let returned = results.iter().zip(&assignment.results).filter_map(|(&value, location)| match *location {
            Location::Register(register) => Some((value, register)),
            _ => None,
        });
        let defs: SmallVec<[_; 2]> =
            returned.clone().map(|(value, register)| Operand::fixed(Some(value), register, Role::Def)).collect();
        if !is_tail {
            self.function.frame.outgoing = self.function.frame.outgoing.max(assignment.stack);
        }
        self.function.frame.calls_setjmp |= signature.attributes.contains(Attributes::RETURNS_TWICE);
        let call = Call { callee, signature, assignment: &assignment, results, defs: &defs, uses: &uses, is_tail };
        target.call(self, &call);
        if inst.flags.contains(Flags::INVOKE) {
            self.mark_invoke();
        }
        for (value, register) in returned {
            if self.is_needed(value) {
                self.take_from(value, register);
            }
        }
        Ok(())
    }

    pub(super) fn leave(&mut self, inst: &Inst) -> Result<(), Error> {
        self.check_results(&self.assignment)?;
        let target = self.context.target;
        let mut results = values(inst.uses());
        for (index, value) in results.iter_mut().enumerate() {
            let param = self.function.signature.results[index];
            *value = self.as_passed(*value, &param);
        }
        let mut uses = SmallVec::<[_; 2]>::new();
        for (index, &value) in results.iter().enumerate() {
            if let Location::Register(register) = self.assignment.results[index] {
                uses.push(self.put_in(value, register));
            }
        }
        target.leave(self, &results, &uses)
    }

    fn check_results(&self, assignment: &Assignment) -> Result<(), Error> {
        if assignment.results.iter().any(|location| matches!(location, Location::Stack(_))) {
            return Err(Error::new("a result that does not fit the registers for results is not supported"));
        }
        Ok(())
    }
}
