//! Replaces generic instructions with a target's.
//!
//! The walk meets every use before its definition. A pattern may therefore absorb the instructions that compute its
//! operands, and an instruction whose result nothing has asked for by the time its turn comes is dropped.

mod address;
mod asm;
mod calls;
mod exceptions;
mod guard;
mod selector;
mod survey;

pub use address::{Address, Base};
pub use asm::{Clobber, Dialect};
pub use calls::{Assignment, Call, Convention, Location};
pub use selector::Selector;

use crate::Context;
use ir::{Error, Op, Type};
use mir::{Bank, Block, Class, Constraint, Editor, Inst, InstId, Operand, Value};

pub trait Selection: Convention {
    /// The class for a value. It has no bank if selection itself made it.
    fn class(&self, ty: Type, bank: Option<Bank>) -> Class;

    /// Emits code for a generic instruction, where `Switch` stands for a jump table. Leaves, phis, copies, calls,
    /// returns and those with no code never come here.
    fn select(&self, selector: &mut Selector, op: Op, inst: &Inst) -> Result<(), Error>;

    /// Emits code that gives `result` the value of a constant, a symbol's address or a slot's address.
    fn materialise(&self, selector: &mut Selector, leaf: Op, result: Value);

    /// Whether one load or store of this type can use the address.
    fn is_addressable(&self, selector: &Selector, address: &Address, ty: Type) -> bool;
}

/// The most instructions in a loop that is taken to have registers to spare.
const TIGHT_LOOP: usize = 120;

pub fn select(function: &mut Editor, context: &Context) -> Result<(), Error> {
    for data in function.values.values_mut() {
        if let Constraint::Bank(bank) = data.constraint {
            data.constraint = Constraint::Class(context.target.class(data.ty, Some(bank)));
        }
    }
    let mut selector = Selector::new(function.reborrow(), context);
    selector.declare_parameters();
    selector.plan_guard();
    selector.supply_phis();
    for block in selector.function.code().reverse_postorder().into_iter().rev() {
        selector.select_block(block)?;
        selector.end_with_invoke(block);
    }
    selector.enter();
    context.target.plan_frame(function);
    if function.frame.reserved.is_empty() { Ok(()) } else { asm::check_clobbers(function, context) }
}

impl Selector<'_> {
    /// Asks for the inputs of live phis. They are the only uses that the walk can meet after their definitions.
    fn supply_phis(&mut self) {
        let code = self.function.code();
        let phis: Vec<_> = code.blocks().flat_map(|block| code.phis(block).map(move |phi| (block, phi))).collect();
        for (block, phi) in phis {
            if !self.survey.is_live(&self.function[phi]) {
                continue;
            }
            for index in 1..self.function[phi].operands.len() {
                let input = self.function[phi].operands[index].value().expect("an input is a value");
                if self.is_leaf(input) {
                    let input = self.leaf_on_edge(input, block, index - 1);
                    self.function[phi].operands[index] = Operand::using(input);
                } else {
                    self.survey.nodes[input].is_needed = true;
                }
            }
        }
    }

    fn leaf_on_edge(&mut self, leaf: Value, block: Block, input: usize) -> Value {
        let code = self.function.code();
        let edge = code.incoming(block)[input];
        let mut source = code.source(edge);
        // Before a switch, the constants of all its cases would be computed every time.
        if code.outgoing(source).len() > 2 && code.label(block).is_none() {
            source = self.function.split_edge(edge);
        }
        let result = self.fresh_leaf(leaf);
        let terminator = self.function.code().terminator(source);
        for inst in self.emitted.drain(..) {
            self.function.insert_before(terminator, inst);
        }
        result
    }

    fn select_block(&mut self, block: Block) -> Result<(), Error> {
        let code = self.function.code();
        let repeats = self.context.optimise && code.successors(block).any(|next| next == block);
        self.is_tight = repeats && code.insts(block).nth(TIGHT_LOOP).is_none();
        self.block = block;
        let mut cursor = Some(self.tail_call(block)?.unwrap_or_else(|| self.function.code().terminator(block)));
        while let Some(id) = cursor {
            cursor = self.function.code().previous(id);
            let inst = &self.function[id];
            let op = match inst.op {
                mir::Op::Generic(op) => op,
                mir::Op::Copy => Op::Copy,
                mir::Op::JumpTable => Op::Switch,
                _ => continue,
            };
            let result = inst.operands.first().and_then(|operand| operand.reg()).filter(|reg| reg.is_def());
            let result = result.and_then(|reg| reg.value);
            if result.is_some_and(|result| !self.survey.nodes.is_valid(result)) {
                // It computes a leaf for a phi.
                continue;
            }
            let is_wanted = match op {
                Op::Phi => self.survey.is_live(inst),
                Op::Anchor | Op::Jump | Op::CheckUnwind | Op::Unreachable => continue,
                _ => inst.has_effect() || result.is_some_and(|result| self.survey.nodes[result].is_needed),
            };
            if !is_wanted || op.is_leaf() {
                self.function.erase(id);
            } else if !matches!(op, Op::Phi | Op::Read(_)) {
                self.select_instruction(id, op)?;
            }
        }
        Ok(())
    }

    fn select_instruction(&mut self, id: InstId, op: Op) -> Result<(), Error> {
        let is_last = self.function.code().next(id).is_none();
        let inst = std::mem::replace(&mut self.function[id], Inst::new(mir::Op::Nop, &[]));
        (self.loc, self.epoch) = (inst.loc, self.survey.epochs[id]);
        let value = |index: usize| inst.operands[index].value().expect("the operand is a value");
        let selected = match op {
            Op::Call => self.call(&inst, is_last),
            Op::Return => self.leave(&inst),
            Op::ExceptionPointer | Op::ExceptionSelector => {
                self.take_exception(op, value(0));
                Ok(())
            }
            Op::Write(_) => {
                let value = Operand::using(self.exact_reg(value(0)));
                self.emit(Inst::new(inst.op, &[value]));
                Ok(())
            }
            _ if op == Op::Copy || matches!(op, Op::Native(native) if native.instruction == ir::Instruction::LOW) => {
                self.assign(value(0), value(1));
                Ok(())
            }
            _ => self.context.target.select(self, op, &inst),
        };
        selected.map_err(|error| self.function.locate(self.context.unit, &inst, error))?;
        self.replace(id);
        Ok(())
    }
}
