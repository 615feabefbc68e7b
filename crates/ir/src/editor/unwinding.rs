//! Edits of invokes and their unwind edges, which [`crate::exceptions`] describes.

use super::Editor;
use crate::{Binary, Block, Clause, Condition, Detail, Edge, Flags, Handlers, Inst, Op, Type, Value, invoke_in};
use body::{Instruction, Likelihood, Site};
use std::sync::Arc;

/// A block that only one unwind edge leads to, and the two instructions that start it by taking the exception.
#[derive(Clone, Copy)]
pub struct Landing {
    block: Block,
    exception: [Value; 2],
}

impl Editor<'_> {
    /// Declares that no exception leaves the invoke of a block that ends in `CheckUnwind`.
    pub fn remove_unwind_edge(&mut self, block: Block) {
        if let Some(invoke) = invoke_in(self, block) {
            self.set_flags(invoke, self[invoke].flags - Flags::INVOKE);
        }
        for inst in self.insts_backwards(block).take_while(|&inst| self[inst].op != Op::Call).collect::<Vec<_>>() {
            if self[inst].op.takes_exception() {
                let undefined = self.leaf(Op::Undef, self[inst].ty);
                self.replace_with_equal(inst, undefined);
            }
        }
        self.fold_branch(self.outgoing(block)[0]);
    }

    /// Lets exceptions pass an invoke by, where its landing pad would only send them on.
    pub fn skip_landing_pad(&mut self, block: Block) {
        let edge = self.outgoing(block)[1];
        let sites: Vec<_> = self.insts(self.target(edge)).map(Site::Before).chain([Site::On(edge)]).collect();
        self.forget(sites.into_iter());
        self.remove_unwind_edge(block);
    }

    /// Leaves nothing but its results between an invoke and the end of its block, and gives each way out a block of its
    /// own. What lay there moves to both. After this, no value is used where it is undefined.
    pub fn separate_outcomes(&mut self, invoke: Value) -> Landing {
        let block = self.block(invoke);
        let (check, &[returns, unwinds]) = (self.terminator(block), self.outgoing(block)) else {
            unreachable!("`CheckUnwind` has two edges")
        };
        let next = self.target(returns);
        let is_own = self.incoming(next).len() == 1 && self.phis(next).next().is_none() && self.label(next).is_none();
        let normal = if is_own { next } else { self.split_edge(returns) };
        // The callee is an address, as the exception is.
        let landing = self.add_landing(unwinds, self[self[invoke].args[0]].ty);

        while let Some(inst) = self.previous(check).filter(|&inst| inst != invoke && !self.is_result_of(inst, invoke)) {
            let (op, ty) = (self[inst].op, self[inst].ty);
            let (on_return, on_unwinding) = if op.takes_exception() {
                (self.leaf(Op::Undef, ty), landing.exception[usize::from(op == Op::ExceptionSelector)])
            } else {
                let copy = self[inst].clone();
                let first = self.function.body.insert_first(normal, copy.clone());
                let second = self.function.body.insert_after(landing.exception[1], copy);
                (self.count_uses(first), self.count_uses(second))
            };
            self.repair(inst, [(normal, on_return), (landing.block, on_unwinding)]);
            self.erase_replaced(inst);
        }
        let results = std::iter::successors(Some(invoke), |&inst| self.next(inst));
        for result in results.filter(|&inst| self[inst].ty != Type::Void).collect::<Vec<_>>() {
            let undefined = self.leaf(Op::Undef, self[result].ty);
            self.repair(result, [(normal, result), (landing.block, undefined)]);
        }
        landing
    }

    fn is_result_of(&self, inst: Value, call: Value) -> bool {
        matches!(self[inst].op, Op::Result(_)) && self[inst].args[0] == call
    }

    /// It goes beside the landing pad, out of the way of the code that returns.
    fn add_landing(&mut self, edge: Edge, pointer: Type) -> Landing {
        let pad = self.target(edge);
        let block = self.split_edge(edge);
        if let Some(previous) = self.previous_block(pad).filter(|&previous| previous != block) {
            self.function.body.code.move_block_after(block, previous);
        }
        let mut take = |op, ty| self.function.body.insert_first(block, Inst::new(op, ty, &[]));
        let (selector, pointer) = (take(Op::ExceptionSelector, Type::I32), take(Op::ExceptionPointer, pointer));
        Landing { block, exception: [pointer, selector] }
    }

    /// `blocks` were inlined in the place of an invoke, whose `CheckUnwind` now ends `rest`. Leads each exception that
    /// would have left them to the invoke's landing, and returns them with those that this adds.
    pub(super) fn catch_inlined(&mut self, blocks: Vec<Block>, rest: Block, landing: Landing) -> Vec<Block> {
        let detail = self[self.terminator(rest)].detail.clone().expect("`CheckUnwind` has handlers");
        let outer = detail.handlers().expect("`CheckUnwind` has handlers");
        self.fold_branch(self.outgoing(rest)[0]);
        let types = landing.exception.map(|part| self[part].ty);
        let mut arrivals = Vec::new();
        for &block in &blocks {
            let last = self.terminator(block);
            if let Some(inner) = self[last].handlers().cloned() {
                if !inner.cleans_up && !inner.catches_all() {
                    arrivals.push(self.pass_others_on(block, &inner, landing.block, types));
                }
                self.function.body.code[last].detail = Some(Arc::new(Detail::Handlers(inner.within(outer))));
            } else if self[last].op == Op::Resume {
                arrivals.push([0, 1].map(|part| self[last].args[part]));
                self.rewrite(last, Inst::jump());
                self.function.body.code.add_edge(block, landing.block);
            }
            // Last first, so that each instruction moves once.
            let escapes = |&inst: &Value| self[inst].may_unwind() && !self[inst].is_invoke();
            for call in self.insts_backwards(block).filter(escapes).collect::<Vec<_>>() {
                arrivals.push(self.make_invoke(call, &detail, landing.block, types));
            }
        }
        for (part, old) in landing.exception.into_iter().enumerate() {
            let inputs: Vec<Value> = arrivals.iter().map(|exception| exception[part]).collect();
            let new = match inputs[..] {
                [] => self.leaf(Op::Undef, types[part]),
                _ => self.insert_phi(landing.block, types[part], &inputs),
            };
            self.replace_with_equal(old, new);
        }
        let all = std::iter::successors(Some(blocks[0]), |&block| self.next_block(block));
        all.take_while(|&block| block != rest).collect()
    }

    /// The unwinder will now stop at this invoke for the caller's sake too. Those exceptions go straight to `outer`,
    /// since the source never passes the stops of the invoke's own landing pad with them. Gives the exception.
    fn pass_others_on(&mut self, block: Block, own: &Handlers, outer: Block, types: [Type; 2]) -> [Value; 2] {
        let (check, edge) = (self.terminator(block), self.outgoing(block)[1]);
        let exception = self.take_exception(check, types);
        let records = self.function.body.records.take(Site::On(edge));
        let test = self.split_edge(edge);
        let (branch, onward) = (self.terminator(test), self.outgoing(test)[0]);
        self.function.body.records.append(Site::On(onward), records);
        let (zero, mut is_own) = (self.constant(Type::I32, 0), self.constant(Type::I1, 0));
        for clause in &own.clauses {
            let (condition, other) = match *clause {
                Clause::Catch(ty) => {
                    (Condition::Eq, self.insert_before(branch, Inst::new(Op::TypeId(ty), Type::I32, &[])))
                }
                _ => (Condition::SLt, zero),
            };
            let matches =
                self.insert_before(branch, Inst::new(Op::Compare(condition), Type::I1, &[exception[1], other]));
            is_own = self.insert_before(branch, Inst::new(Op::Binary(Binary::Or), Type::I1, &[is_own, matches]));
        }
        self.rewrite(branch, Inst::new(Op::Branch, Type::Void, &[is_own]));
        self.function.body.code.add_edge(test, outer);
        exception
    }

    fn take_exception(&mut self, check: Value, [pointer, selector]: [Type; 2]) -> [Value; 2] {
        [(Op::ExceptionPointer, pointer), (Op::ExceptionSelector, selector)]
            .map(|(op, ty)| self.function.body.insert_before(check, Inst::new(op, ty, &[])))
    }

    /// Ends a call's block with it, and gives the exception. What the source does next, it does only after a return.
    pub(super) fn make_invoke(
        &mut self,
        call: Value,
        handlers: &Arc<Detail>,
        pad: Block,
        types: [Type; 2],
    ) -> [Value; 2] {
        let (block, next, loc) = (self.block(call), self.following(call), self[call].loc);
        let records = self.function.body.records.take(Site::Before(next));
        self.split_block(next);
        let (check, body) = (self.terminator(block), &mut self.function.body);
        body.records.prepend(Site::Before(next), records);
        body.code[call].flags |= Flags::INVOKE;
        body.code[check] = Inst { detail: Some(handlers.clone()), loc, ..Inst::new(Op::CheckUnwind, Type::Void, &[]) };
        let edge = body.code.add_edge(block, pad);
        body.code.set_likelihood(edge, Likelihood::Rare);
        self.take_exception(check, types)
    }
}
