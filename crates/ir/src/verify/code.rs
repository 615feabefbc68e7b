//! Checks a function in the IR.

use super::rules::{Outline, results};
use super::{Checker, Report};
use crate::form::Form;
use crate::{Editable, Function, Inst, Op, SlotData, Type, Unit, Value, text};
use body::Record;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub fn function(unit: &Unit, function: &Function) -> Report {
    Checker::run(unit, function, &|inst| text::inst_text(unit, function, inst), |checker| {
        for inst in function.body.code.all_insts() {
            if let Err(problem) = checker.check_inst(inst) {
                checker.error(inst, problem);
            }
        }
        if checker.is_sound() {
            checker.check_records(Checker::before);
        }
        if checker.is_sound() {
            checker.check_ghosts();
        }
    })
}

impl Checker<'_, Function> {
    fn check_inst(&self, inst: Value) -> Result<(), String> {
        let (Function { body, signature, .. }, pointer) = (self.function, self.unit.arch.pointer());
        let (code, Inst { op, ty, args, detail, .. }) = (&body.code, &body.code[inst]);
        let point = self.before(inst).expect("the instruction is in a block");
        if let Some(arg) = args.iter().find(|&&arg| self.function.meaning(arg).is_none() || self.function.is_ghost(arg))
        {
            return Err(format!("it uses {arg}, which no code computes"));
        }
        if op.is_leaf() {
            return Err("a leaf cannot be in a block".into());
        }
        let types: SmallVec<[Type; 8]> = args.iter().map(|&arg| code[arg].ty).collect();
        let (incoming, outgoing) = (code.incoming(point.block), code.outgoing(point.block).len());
        let outline =
            Outline { op: *op, ty: *ty, args: &types, detail: detail.as_deref(), incoming: incoming.len(), outgoing };
        outline.check_counts()?;
        outline.check_types(pointer, &signature.results)?;
        for (index, &arg) in args.iter().enumerate() {
            let read_at = if *op == Op::Phi { self.on_edge(incoming[index]) } else { point };
            match self.before(arg) {
                Some(definition) if self.reaches(definition, read_at) => {}
                Some(_) => return Err(format!("the definition of {arg} does not dominate it")),
                None if self.is_sound_leaf(&code[arg]) => {}
                None => return Err(format!("argument {index} is a leaf of the wrong type, or names nothing")),
            }
        }
        self.check_context(inst, &types).map_err(String::from)
    }

    /// A ghost's types decide how a debugger computes it.
    fn check_ghosts(&mut self) {
        let function = self.function;
        let (mut pending, mut seen): (Vec<Value>, _) =
            (function.body.placed_records().filter_map(Record::value).collect(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            let inst @ Inst { op, ty, args, detail, .. } = function.definition(value);
            let is_sound = if op.is_leaf() {
                self.is_sound_leaf(inst)
            } else if op.is_pure() && function.is_ghost(value) && seen.insert(value) {
                pending.extend(args);
                let args: SmallVec<[Type; 8]> = args.iter().map(|&arg| function.definition(arg).ty).collect();
                let outline =
                    Outline { op: *op, ty: *ty, args: &args, detail: detail.as_deref(), incoming: 0, outgoing: 0 };
                outline.check_types(self.unit.arch.pointer(), &[]).is_ok()
            } else {
                true
            };
            if !is_sound {
                return self.function_error(format_args!("the types of a ghost do not fit its operation, {op:?}"));
            }
        }
    }

    fn is_sound_leaf(&self, &Inst { op, ty, .. }: &Inst) -> bool {
        let outline = Outline { op, ty, args: &[], detail: None, incoming: 0, outgoing: 0 };
        outline.check_types(self.unit.arch.pointer(), &[]).is_ok()
            && match op {
                Op::Param(index) => self.parts.signature.params.get(index as usize).is_some_and(|param| param.ty == ty),
                Op::Slot(slot) => self.parts.slots.is_valid(slot),
                Op::Address(symbol, _) => self.unit.symbols.get(symbol).is_some_and(|data| data.thread_local.is_none()),
                _ => true,
            }
    }

    /// The rules that tie an instruction to what is around it.
    fn check_context(&self, inst: Value, types: &[Type]) -> Result<(), &'static str> {
        let code = &self.function.body.code;
        let (holds, problem) = match code[inst].op {
            Op::Result(index) => {
                let call = code[inst].args[0];
                let is_sibling =
                    |other: Value| matches!(code[other].op, Op::Result(_)) && code[other].args[..] == [call];
                let follows = code.previous(inst).is_some_and(|previous| previous == call || is_sibling(previous));
                let given = results(code[call].detail.as_deref()).get(index as usize).copied();
                (follows && given == Some(code[inst].ty), "it must follow a call that has such a result")
            }
            Op::Keep(slot, offset) => {
                let end = u64::from(offset) + u64::from(types[0].bytes());
                (self.parts.slots.get(slot).is_some_and(|slot| end <= slot.size), "it writes outside its slot")
            }
            Op::Read(slot) | Op::Write(slot) => {
                let bits = u64::from(types.first().unwrap_or(&code[inst].ty).bits());
                let is_variable =
                    |slot: &SlotData| slot.editable == Editable::InRegister && slot.size.checked_mul(8) == Some(bits);
                (self.parts.slots.get(slot).is_some_and(is_variable), "its slot must be a variable of its size")
            }
            Op::Call if code[inst].is_invoke() => {
                let mut later = std::iter::successors(code.next(inst), |&inst| code.next(inst));
                let next = later.find(|&inst| code[inst].op == Op::Call || code[inst].op.is_terminator());
                let is_checked = next.is_some_and(|next| code[next].op == Op::CheckUnwind);
                (is_checked, "an invoke must be the last call of a block that ends in `check_unwind`")
            }
            Op::ExceptionPointer | Op::ExceptionSelector => {
                let is_checked = |block| code[code.terminator(block)].op == Op::CheckUnwind;
                (code.block_of(inst).is_some_and(is_checked), "its block must end in `check_unwind`")
            }
            Op::VaStart => (self.parts.signature.fixed.is_some(), "the function is not variadic"),
            Op::IndirectJump => {
                let mut targets = code.block_of(inst).into_iter().flat_map(|block| code.successors(block));
                let is_landing = |target| code.label(target).is_some() && code.incoming(target).len() == 1;
                (targets.all(is_landing), "each edge must be the only one into a labelled block")
            }
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(problem) }
    }
}
