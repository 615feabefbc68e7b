//! What a target's patterns work with: questions about values, and ways to emit code.

use super::survey::Survey;
use super::{Assignment, Selection};
use crate::Context;
use body::Loops;
use cranelift_entity::packed_option::ReservedValue;
use ir::{Binary, Conversion, Op, SlotData, Type};
use mir::{Block, Class, Constraint, Editor, Inst, InstId, Loc, Operand, Register, Role, Slot, Traits, Value};
use std::sync::Arc;

/// Declares a target's `Builder`: a [`Selector`] on which the target's patterns can be methods.
#[macro_export]
macro_rules! declare_builder {
    () => {
        pub struct Builder<'s, 'a>(pub &'s mut $crate::select::Selector<'a>);

        impl<'a> std::ops::Deref for Builder<'_, 'a> {
            type Target = $crate::select::Selector<'a>;

            fn deref(&self) -> &Self::Target {
                self.0
            }
        }

        impl std::ops::DerefMut for Builder<'_, '_> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                self.0
            }
        }
    };
}

pub struct Selector<'a> {
    pub function: Editor<'a>,
    pub context: &'a Context<'a>,
    /// Where the function's own parameters and results are.
    pub assignment: Assignment,
    /// Where the argument registers are saved for `va_arg`, once anything has asked.
    pub variadic_area: Option<Slot>,
    /// Holds the stack protector's guard: the target sets it on entry, and checks it before leaving.
    pub guard: Option<Slot>,
    /// What the function must give back in registers that the usual convention lets it overwrite.
    pub preserved: Vec<(Value, Register)>,
    pub(super) params: Vec<Value>,
    /// The slot in which each parameter arrives, if it does.
    pub(super) homes: Vec<Option<Slot>>,
    pub(super) survey: Survey,
    pub(super) block: Block,
    pub(super) is_tight: bool,
    pub(super) epoch: u32,
    pub(super) loc: Option<Loc>,
    pub(super) emitted: Vec<Inst>,
    /// Only when optimising.
    loops: Option<Arc<Loops>>,
    scratch: Option<Slot>,
}

impl<'a> Selector<'a> {
    pub(super) fn new(function: Editor<'a>, context: &'a Context<'a>) -> Self {
        let code = function.code();
        let loops = context.optimise.then(|| code.loops());
        Selector {
            survey: Survey::new(&function, &code.reverse_postorder()),
            assignment: context.target.assign(function.signature),
            block: code.entry(),
            function,
            context,
            variadic_area: None,
            guard: None,
            preserved: Vec::new(),
            params: Vec::new(),
            homes: Vec::new(),
            is_tight: false,
            epoch: 0,
            loc: None,
            emitted: Vec::new(),
            loops,
            scratch: None,
        }
    }

    /// The code that is being selected is a short loop of one block, which has registers to spare.
    pub fn is_in_tight_loop(&self) -> bool {
        self.is_tight
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.values[value].ty
    }

    pub fn class(&self, value: Value) -> Class {
        match self.function.values[value].constraint {
            Constraint::Class(class) => class,
            _ => self.context.target.class(self.ty(value), None),
        }
    }

    /// The generic operation that defines a value: `Unknown` for one that selection made.
    pub fn definition(&self, value: Value) -> Op {
        self.survey.nodes.get(value).map_or(Op::Unknown, |node| node.op)
    }

    /// The first three arguments of a value's definition. Those that it lacks must not be used.
    pub fn args(&self, value: Value) -> [Value; 3] {
        self.survey.nodes[value].args
    }

    /// The inputs of a phi that has at most two.
    pub fn phi_inputs(&self, phi: Value) -> Option<impl Iterator<Item = Value> + use<>> {
        let args = self.args(phi);
        args[2].is_reserved_value().then(|| args.into_iter().filter(|arg| !arg.is_reserved_value()))
    }

    /// A constant of up to 64 bits, sign-extended.
    pub fn constant(&self, value: Value) -> Option<i64> {
        match self.definition(value) {
            Op::Const(bits) if self.ty(value).bits() <= 64 => Some(self.ty(value).signed(bits.get()) as i64),
            _ => None,
        }
    }

    /// The other argument of an operation with a constant, and that constant.
    pub fn split_constant(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let [inner, constant, _] = (self.definition(value) == Op::Binary(op)).then(|| self.args(value))?;
        Some((inner, self.constant(constant)?))
    }

    /// Looks through negations, and tells whether their number is odd.
    pub fn affirmed(&self, mut value: Value) -> (Value, bool) {
        let mut is_inverted = false;
        while let Some((inner, -1)) = self.split_constant(value, Binary::Xor) {
            (value, is_inverted) = (inner, !is_inverted);
        }
        (value, is_inverted)
    }

    /// Whether an `i1` comes from a test, so that its register will hold exactly 0 or 1.
    pub fn is_boolean(&self, value: Value) -> bool {
        matches!(self.definition(value), Op::Compare(_) | Op::FloatCompare(_) | Op::Overflows(_))
    }

    pub fn is_leaf(&self, value: Value) -> bool {
        matches!(self.definition(value), Op::Const(_) | Op::Undef | Op::Address(..) | Op::Slot(_))
    }

    pub fn has_one_use(&self, value: Value) -> bool {
        self.survey.nodes.get(value).is_some_and(|node| node.uses == 1 && !node.is_needed)
    }

    /// Whether computing the value here, instead of where it is defined, does not take it into a loop.
    pub fn may_sink_here(&self, value: Value) -> bool {
        self.survey.nodes.get(value).is_some_and(|node| {
            node.block == self.block
                || self.loops.as_ref().is_some_and(|loops| {
                    loops.innermost(self.block).is_none_or(|inner| loops.contains(inner, node.block))
                })
        })
    }

    /// A value's definition, if a pattern that absorbs it saves an instruction; otherwise `Unknown`.
    pub fn absorbable(&self, value: Value) -> Op {
        if self.has_one_use(value) && self.may_sink_here(value) { self.definition(value) } else { Op::Unknown }
    }

    /// Whether the value is a load that nothing else needs, and that would read the same if it ran here.
    pub fn is_foldable_load(&self, value: Value) -> bool {
        self.has_one_use(value) && self.is_fresh_load(value)
    }

    /// Whether the value is a plain load, with no effect between it and here.
    pub fn is_fresh_load(&self, value: Value) -> bool {
        matches!(self.definition(value), Op::Load(access) if access.is_plain())
            && self.survey.nodes[value].inst.is_some_and(|load| self.survey.epochs[load] == self.epoch)
    }

    /// Where the source does what computes a value. An instruction that absorbs a load takes the load's place, since
    /// that is where a fault is to be reported.
    pub fn loc_of(&self, value: Value) -> Option<Loc> {
        self.survey.nodes[value].loc
    }

    /// Whether selected code reads the value from a register. For the current instruction's results this is final.
    pub fn is_needed(&self, value: Value) -> bool {
        self.survey.nodes[value].is_needed
    }

    /// For a target that gets both halves of a division or a product from one instruction: leaves a half to the other,
    /// if that comes first, and tells whether it did.
    pub fn leave_to_partner(&mut self, half: Value) -> bool {
        let Some((first, true)) = self.survey.nodes[half].partner else { return false };
        self.survey.nodes[first].is_needed = true;
        true
    }

    /// The half that was left to this one.
    pub fn partner(&self, half: Value) -> Option<Value> {
        self.survey.nodes[half].partner.filter(|&(other, is_first)| !is_first && self.is_needed(other)).map(|it| it.0)
    }

    /// A value that will be in a register, and whose low bits are those of `value`.
    pub fn reg(&mut self, mut value: Value) -> Value {
        while self.context.optimise
            && self.definition(value) == Op::Convert(Conversion::Truncate)
            && self.class(value) == self.class(self.args(value)[0])
        {
            value = self.args(value)[0];
        }
        self.exact_reg(value)
    }

    /// As [`Selector::reg`], but of the same type.
    pub fn exact_reg(&mut self, value: Value) -> Value {
        if self.is_leaf(value) {
            return self.fresh_leaf(value);
        }
        if let Some(node) = self.survey.nodes.get_mut(value) {
            node.is_needed = true;
        }
        value
    }

    pub fn using(&mut self, value: Value) -> Operand {
        Operand::using(self.reg(value))
    }

    /// A use that shares its place with the first operand.
    pub fn tied(&mut self, value: Value) -> Operand {
        let value = self.reg(value);
        Operand::virtual_reg(value, Role::Tied(0))
    }

    pub fn temp(&mut self, ty: Type) -> Value {
        self.function.add_value(ty, Constraint::Class(self.context.target.class(ty, None)))
    }

    /// A new value of the same type and class.
    pub fn temp_like(&mut self, value: Value) -> Value {
        self.function.add_value(self.ty(value), Constraint::Class(self.class(value)))
    }

    /// Sixteen aligned bytes that hold nothing from one generic instruction to the next.
    pub fn scratch(&mut self) -> Slot {
        *self.scratch.get_or_insert_with(|| self.function.slots.push(SlotData::new(16, 16)))
    }

    /// Eight bytes at this offset from the canonical frame address.
    pub fn callers_slot(&mut self, offset: i64) -> Slot {
        let slot = self.function.slots.push(SlotData::new(8, 8));
        self.function.frame.addresses[slot] = Some(mir::SlotAddress::Frame(offset));
        slot
    }

    /// A new value of this type, with these bits.
    pub fn known(&mut self, ty: Type, bits: u128) -> Value {
        let value = self.temp(ty);
        Selection::materialise(self.context.target, self, Op::Const(ir::Bits::new(ty.truncate(bits))), value);
        value
    }

    pub fn emit(&mut self, inst: Inst) -> &mut Inst {
        self.emitted.push_mut(Inst { loc: self.loc, ..inst })
    }

    pub fn copy(&mut self, to: Operand, from: Operand) {
        self.emit(Inst::new(mir::Op::Copy, &[to, from]));
    }

    /// Defines `result` as a copy of `value`.
    pub fn assign(&mut self, result: Value, value: Value) {
        if self.is_leaf(value) && self.ty(result).bits() == self.ty(value).bits() {
            self.materialise(value, result);
        } else {
            let from = self.using(value);
            self.copy(Operand::def(result), from);
        }
    }

    /// Copies a value to a register, and gives the operand by which the next instruction reads it there.
    pub fn put_in(&mut self, value: Value, register: Register) -> Operand {
        let (original, value) = (value, self.reg(value));
        if self.is_leaf(original) {
            self.function.equate_with_leaf(value, self.definition(original));
        }
        self.copy(Operand::fixed(Some(value), register, Role::Def), Operand::using(value));
        Operand::fixed(Some(value), register, Role::Use)
    }

    /// Copies a value out of the register in which the last instruction defined it.
    pub fn take_from(&mut self, value: Value, register: Register) {
        self.copy(Operand::def(value), Operand::fixed(Some(value), register, Role::Use));
    }

    fn materialise(&mut self, leaf: Value, result: Value) {
        match self.definition(leaf) {
            Op::Undef => {
                let undef = Inst::new(mir::Op::Generic(Op::Undef), &[Operand::def(result)]);
                self.emit(undef.with_traits(Traits::REMATERIALISABLE));
            }
            // Only an integer register can compute an address.
            op @ (Op::Address(..) | Op::Slot(_))
                if self.class(result) != self.context.target.class(self.ty(leaf), None) =>
            {
                let address = self.temp(self.ty(leaf));
                Selection::materialise(self.context.target, self, op, address);
                self.copy(Operand::def(result), Operand::using(address));
            }
            op => Selection::materialise(self.context.target, self, op, result),
        }
    }

    pub(super) fn fresh_leaf(&mut self, leaf: Value) -> Value {
        let result = self.temp_like(leaf);
        self.materialise(leaf, result);
        result
    }

    /// Puts what was emitted in the place of an instruction.
    pub(super) fn replace(&mut self, id: InstId) {
        let Some(last) = self.emitted.pop() else { return self.function.erase_expanded(id) };
        for inst in self.emitted.drain(..) {
            self.function.insert_before(id, inst);
        }
        self.function[id] = last;
    }
}
