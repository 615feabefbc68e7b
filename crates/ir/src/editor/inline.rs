//! Replaces a call by a copy of its callee, whose records become those of a new inlined instance.

use super::Editor;
use super::instance::Instance;
use crate::{Access, Args, Attributes, Block, Code, Editable, Flags, Function, Inst, Op, Passing, Signature};
use crate::{Slot, SlotData, Type, Value};
use body::Instruction;
use cranelift_entity::PrimaryMap;
use std::ops::Deref;

/// A function whose code a pass may read, and which it may inline.
#[derive(Clone, Copy)]
pub struct Callee<'a>(&'a Function);

impl<'a> Callee<'a> {
    pub fn new(function: &'a Function) -> Self {
        Callee(function)
    }

    pub fn signature(&self) -> &'a Signature {
        &self.0.signature
    }

    pub fn slots(&self) -> &'a PrimaryMap<Slot, SlotData> {
        &self.0.slots
    }
}

impl Deref for Callee<'_> {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.0.body.code
    }
}

impl Editor<'_> {
    /// The call's types must be the callee's, which must have no labels, `Alloca` or `VaStart`. Returns the new
    /// blocks, the last of which holds what followed the call. It is unreachable if the callee never returns.
    pub fn inline_call(&mut self, call: Value, Callee(callee): Callee) -> Vec<Block> {
        let head = self.block(call);
        let landing = self[call].is_invoke().then(|| self.separate_outcomes(call));
        let arguments = self.pass_arguments(call, callee);
        let rest = self.split_block(call);
        let mut instance = self.instantiate(call, callee, arguments);
        // A caller with no stack protector may run before there is a secret to read.
        if self.function.signature.attributes.intersects(Attributes::STACK_PROTECTOR) {
            self.function.signature.attributes |= callee.signature.attributes & Attributes::STACK_PROTECTOR;
        }
        self.function.signature.attributes |= callee.signature.attributes & Attributes::NO_JUMP_TABLES;

        let mut blocks = self.copy_blocks(&mut instance, head);
        let returned = self.copy_instructions(&mut instance, rest);
        self.function.body.retarget_edge(self.outgoing(head)[0], blocks[0]);
        self.copy_records(&mut instance);
        self.take_results(call, rest, &returned);
        if let Some(landing) = landing {
            blocks = self.catch_inlined(blocks, rest, landing);
        }
        blocks.push(rest);
        blocks
    }

    /// The arguments as the callee sees them: memory that is passed by value is copied.
    fn pass_arguments(&mut self, call: Value, callee: &Function) -> Vec<Value> {
        let mut arguments = self[call].args[1..].to_vec();
        for (argument, param) in arguments.iter_mut().zip(&callee.signature.params) {
            if let Passing::ByValue { size, align } = param.passing {
                let editable = if callee.is_anchored { Editable::InMemory } else { Editable::No };
                let slot = self.add_slot(SlotData { editable, ..SlotData::new(size.into(), align) });
                let (copy, size) = (self.leaf(Op::Slot(slot), param.ty), self.constant(param.ty, size.into()));
                self.insert_before(
                    call,
                    Inst::new(Op::MemCopy(Access::aligned(1)), Type::Void, &[copy, *argument, size]),
                );
                *argument = copy;
            }
        }
        arguments
    }

    fn copy_blocks(&mut self, instance: &mut Instance, mut previous: Block) -> Vec<Block> {
        let (from, code) = (&instance.callee.body.code, &mut self.function.body.code);
        for block in from.blocks() {
            previous = code.add_block_after(previous);
            instance.blocks[block] = Some(previous);
        }
        for &edge in from.blocks().flat_map(|block| from.outgoing(block)) {
            let copy = code.add_edge(instance.block(from.source(edge)), instance.block(from.target(edge)));
            code.set_likelihood(copy, from.likelihood(edge));
        }
        from.blocks().map(|block| instance.block(block)).collect()
    }

    /// Turns returns into jumps to `rest`, and gives what each of them returned.
    fn copy_instructions(&mut self, instance: &mut Instance, rest: Block) -> Vec<Args> {
        let from = &instance.callee.body.code;
        instance.values.reserve(from.all_insts().count());
        for block in from.blocks() {
            for value in from.insts(block) {
                let Inst { op, ty, flags, ref detail, loc, .. } = from[value];
                let inst = if op == Op::Return { Inst::jump() } else { Inst::new(instance.op(op), ty, &[]) };
                let flags = flags - Flags::TAIL - Flags::MUST_TAIL;
                let inst = Inst { flags, detail: detail.clone(), loc: instance.loc(loc), ..inst };
                instance.values.insert(value, self.function.body.code.append(instance.block(block), inst));
            }
        }
        let mut returned = Vec::new();
        for value in from.all_insts().filter(|&value| !from[value].is_phi()) {
            let copy = instance.values[&value];
            let args: Args = from[value].args.iter().map(|&arg| self.copy_argument(instance, arg)).collect();
            if from[value].op == Op::Return {
                let block = self.block(copy);
                self.function.body.code.add_edge(block, rest);
                returned.push(args);
            } else {
                args.into_iter().for_each(|arg| self.add_input(copy, arg));
            }
        }
        // The edges were copied in this order, which may not be the order of the callee's inputs.
        for &edge in from.blocks().flat_map(|block| from.outgoing(block)) {
            for phi in from.phis(from.target(edge)) {
                let input = self.copy_argument(instance, from[phi].args[from.input_index(edge)]);
                self.add_input(instance.values[&phi], input);
            }
        }
        returned
    }

    fn copy_argument(&mut self, instance: &mut Instance, value: Value) -> Value {
        let Inst { op, ty, .. } = instance.callee.body.code[value];
        match op {
            Op::Param(index) => instance.arguments[index as usize],
            _ if op.is_leaf() => self.leaf(instance.op(op), ty),
            _ => instance.values[&value],
        }
    }

    fn take_results(&mut self, call: Value, rest: Block, returned: &[Args]) {
        let mut results: Vec<(Value, usize)> = Vec::new();
        for user in self.users(call) {
            if let Op::Result(index) = self[user].op {
                results.push((user, index as usize));
            }
        }
        let has_value = self[call].ty != Type::Void;
        results.extend(has_value.then_some((call, 0)));
        // The edge from the head was the first into `rest`, so the last return took its position.
        let order = returned.last().into_iter().chain(&returned[..returned.len().saturating_sub(1)]);
        for (result, index) in results {
            let inputs: Vec<Value> = order.clone().map(|values| values[index]).collect();
            let value = match inputs[..] {
                [] => self.leaf(Op::Undef, self[result].ty),
                [only] => only,
                _ => self.insert_phi(rest, self[result].ty, &inputs),
            };
            self.replace_with_equal(result, value);
        }
        if !has_value {
            self.erase_replaced(call);
        }
    }
}
