//! What each instruction does.

use crate::datum::{self, Byte, Datum, Word};
use crate::frame::{Frame, Next};
use crate::machine::{Ending, Event, Machine, Run, address};
use crate::memory::Region;
use crate::operations::{compute, compute_word};
use ir::eval::evaluate;
use ir::{Arch, Binary, Condition, Detail, Flags, Inst, Op, Type, Update, Value};
use smallvec::SmallVec;

pub type Arguments = SmallVec<[Datum; 3]>;

impl<'a> Machine<'a> {
    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    pub fn execute(&mut self, value: Value) -> Run<Option<Event<'a>>> {
        let (frame, memory) = (self.frames.last_mut().expect("a function is running"), &mut self.memory);
        let code = &frame.function.body.code;
        let inst @ &Inst { op, ty, flags, .. } = &code[value];
        let mut args = Arguments::new();
        for &arg in &inst.args {
            args.push(frame.value(arg, memory)?);
        }
        let type_of = |index: usize| code[inst.args[index]].ty;
        let result = match op {
            _ if op.is_terminator() => return self.leave_block(value, inst, args),
            Op::Call => return self.call(value, inst, args),
            // The call has set it.
            Op::Result(_) => std::mem::take(&mut frame.values[value]),
            Op::ExceptionPointer | Op::ExceptionSelector => match self.exceptions.arrived {
                Some((pointer, _)) if op == Op::ExceptionPointer => datum::scalar(pointer),
                Some((_, selector)) => datum::scalar(selector.cast_unsigned()),
                None => datum::undefined(ty),
            },
            Op::TypeId(described) => datum::scalar(crate::exceptions::type_id(described)),
            Op::ThreadLocal(symbol) => datum::scalar(memory.address_of(symbol, 0)),
            Op::Native(_) => return Err(Ending::Unsupported("an instruction of the target")),
            _ if op.is_pure() => {
                if matches!(op, Op::Binary(binary) if binary.is_division()) {
                    args[0].iter().zip(&args[1]).try_for_each(|(&a, &b)| check_division(op, ty.lane(), a, b))?;
                }
                let typed: SmallVec<[_; 3]> = (0..args.len()).map(type_of).zip(&args).collect();
                compute(op, ty, flags, inst.detail.as_deref(), &typed)
            }
            Op::Load(_) => memory.load(address(&args[0])?, ty)?,
            Op::Store(_) => memory.store(address(&args[0])?, type_of(1), &args[1]).map(|()| Datum::new())?,
            Op::Keep(slot, offset) => {
                frame.keep(slot, offset, &datum::to_bytes(&args[0], type_of(0)), memory).map(|()| Datum::new())?
            }
            Op::Write(slot) => {
                frame.keep(slot, 0, &datum::to_bytes(&args[0], type_of(0)), memory).map(|()| Datum::new())?
            }
            Op::Read(slot) => {
                let address = frame.slot(slot, memory)?;
                memory.load(address, ty)?
            }
            _ => self.execute_rare(inst, &args)?,
        };
        let frame = self.frame();
        frame.values[value] = result;
        frame.go_past(value);
        let name = match op {
            Op::Load(access) if !access.is_plain() => "a volatile or atomic load",
            Op::Store(access) if !access.is_plain() => "a volatile or atomic store",
            Op::Atomic(..) | Op::CompareExchange(_) | Op::Fence(_) => "an atomic operation",
            _ => return Ok(None),
        };
        frame.loc = inst.loc;
        Ok(Some(self.effect(name, &inst.args, &args)))
    }

    fn effect(&mut self, name: &'a str, values: &[Value], args: &[Datum]) -> Event<'a> {
        let code = &self.frame().function.body.code;
        let operands = values.iter().zip(args).map(|(&value, arg)| datum::to_bytes(arg, code[value].ty)).collect();
        Event::Effect { name, operands }
    }

    fn execute_rare(&mut self, inst: &Inst, args: &[Datum]) -> Run<Datum> {
        let (ty, number) = (inst.ty, |index: usize| address(&args[index]));
        match inst.op {
            Op::Atomic(_, _) | Op::CompareExchange(_) => {
                let old = self.memory.load(number(0)?, ty)?;
                let new = match inst.op {
                    Op::Atomic(update, _) => updated(update, ty, old[0], args[1][0]),
                    _ => choose(Condition::Eq, ty, [old[0], args[1][0]], [args[2][0], old[0]]),
                };
                return self.memory.store(number(0)?, ty, &[new].into()).map(|()| old);
            }
            Op::MemCopy(_) | Op::MemMove(_) if number(2)? != 0 => self.copy(number(0)?, number(1)?, number(2)?)?,
            Op::MemSet(_) if number(2)? != 0 => self.fill(number(0)?, args[1][0], number(2)?)?,
            Op::Alloca(_) => {
                let object = self.memory.allocate(Region::Stack, number(0)?)?;
                self.frame().owned.push(object);
                return Ok(datum::scalar(object));
            }
            Op::StackSave => return Ok(datum::scalar(self.frame().owned.len() as u64)),
            Op::StackRestore => {
                while self.frame().owned.len() as u64 > number(0)? {
                    let object = self.frame().owned.pop().expect("the frame owns an object");
                    self.memory.free(Region::Stack, object)?;
                }
            }
            Op::VaStart => {
                // The list says that the registers are used up, so every argument is taken from memory.
                let area = self.frame().variadic;
                let words =
                    if self.module.arch == Arch::X64 { &[176 << 32 | 48, area, 0][..] } else { &[area, 0, 0, 0] };
                let words = words.iter().map(|&word| (Word::known(word.into()), 64));
                self.memory.write(number(0)?, &datum::pack(words))?;
            }
            Op::Asm if matches!(inst.detail.as_deref(), Some(Detail::Asm(asm)) if !asm.template.is_empty()) => {
                return Err(Ending::Unsupported("inline assembly"));
            }
            // The optimiser may choose among several results for `IsConstant` and `ObjectSize`.
            _ => {}
        }
        Ok(datum::undefined(ty))
    }

    pub fn copy(&mut self, to: u64, from: u64, length: u64) -> Run<()> {
        let bytes = self.memory.read(from, length)?.to_vec();
        self.spend(length / 64)?;
        self.memory.write(to, &bytes)
    }

    pub fn fill(&mut self, to: u64, word: Word, length: u64) -> Run<()> {
        self.memory.change(to, length)?.fill(Byte { bits: word.bits as u8, unknown: word.unknown as u8 });
        self.spend(length / 64)
    }

    fn leave_block(&mut self, value: Value, inst: &Inst, args: Arguments) -> Run<Option<Event<'a>>> {
        let code = &self.frame().function.body.code;
        let edges = code.outgoing(code.block_of(value).expect("the instruction is in a block"));
        let choice = || args[0][0].value().ok_or(Ending::Undefined("branches on an undefined value"));
        let position = match inst.op {
            Op::Jump => 0,
            Op::Branch => usize::from(choice()? == 0),
            Op::Switch => {
                let chosen = choice()?;
                inst.cases().iter().find(|case| case.0 == chosen).map_or(0, |case| case.1 as usize)
            }
            Op::IndirectJump => {
                let label = self.memory.symbol_near(choice()? as u64).map(|(label, _)| label);
                let position = edges.iter().position(|&edge| code.label(code.target(edge)) == label);
                position.ok_or(Ending::Undefined("jumps to an address that is no label"))?
            }
            Op::CheckUnwind => usize::from(self.exceptions.arrived.take().is_some()),
            Op::Resume => return self.resume(address(&args[0])?).map(|()| None),
            Op::Return => return self.return_from_call(inst, args),
            Op::Trap => return Err(Ending::Abort),
            _ => return Err(Ending::Undefined("reaches `unreachable`")),
        };
        self.frame().go(Next::Arrival(edges[position]));
        Ok(None)
    }

    fn return_from_call(&mut self, inst: &Inst, results: Arguments) -> Run<Option<Event<'a>>> {
        let event = (self.frames.len() == 1).then(|| self.effect("the result", &inst.args, &results));
        let callee = self.frames.pop().expect("a function is running");
        let given = &callee.function.signature.results;
        callee.release(&mut self.memory)?;
        match self.frames.last().map(|caller| (caller.next, &caller.function.body.code)) {
            Some((Next::Inst(call), code)) => {
                let expected = code[call].signature().map_or(&[][..], |signature| &signature.results);
                let fits = expected.iter().map(|result| result.ty).eq(given.iter().map(|result| result.ty));
                self.finish_call(call, if fits { &results } else { &[] });
            }
            _ => {
                let status = results.first().map_or(Some(0), |result| result[0].value());
                self.status =
                    status.map_or(Ending::Undefined("ends with an undefined result"), |bits| Ending::Exit(bits as u8));
            }
        }
        Ok(event)
    }

    /// A result that is missing is undefined.
    pub fn finish_call(&mut self, call: Value, results: &[Datum]) {
        let frame = self.frame();
        let code = &frame.function.body.code;
        let result = |index: usize| results.get(index).cloned().unwrap_or_default();
        frame.values[call] = result(0);
        for inst in std::iter::successors(code.next(call), |&inst| code.next(inst)) {
            let Op::Result(index) = code[inst].op else { break };
            frame.values[inst] = result(index as usize);
        }
        frame.go_past(call);
    }

    fn call(&mut self, call: Value, inst: &'a Inst, args: Arguments) -> Run<Option<Event<'a>>> {
        let signature = inst.signature().expect("a call has a signature");
        let Some((callee, 0)) = self.memory.symbol_near(address(&args[0])?) else {
            return Err(Ending::Undefined("calls an address that is no function"));
        };
        self.frame().loc = inst.loc;
        if let Some(function) = self.functions.get(&callee) {
            return self.enter(function, signature, args[1..].to_vec()).map(|()| None);
        }
        let name = &self.module.symbols[callee].name;
        if let Some(outcome) = self.call_unwinder(name, call, &args[1..]) {
            return outcome.map(|()| None);
        }
        if let Some(reply) = self.call_library(name, call, signature, &args[1..]).transpose() {
            return reply.map(|output| (!output.is_empty()).then_some(Event::Output(output)));
        }
        // Any other function changes nothing, and its result is undefined.
        self.finish_call(call, &[]);
        Ok(inst.has_effect().then(|| self.effect(name, &inst.args[1..], &args[1..])))
    }
}

fn check_division(op: Op, ty: Type, dividend: Word, divisor: Word) -> Run<()> {
    let quotient = |divisor| evaluate(op, ty, Flags::empty(), &[(ty, dividend.bits), (ty, divisor)]);
    divisor.value().and_then(quotient).map(drop).ok_or(Ending::Undefined("divides by zero, or overflows a division"))
}

fn choose(condition: Condition, ty: Type, [a, b]: [Word; 2], [if_true, if_false]: [Word; 2]) -> Word {
    let holds = compute_word(Op::Compare(condition), Type::I1, Flags::empty(), &[(ty, a), (ty, b)]);
    compute_word(Op::Select, ty, Flags::empty(), &[(Type::I1, holds), (ty, if_true), (ty, if_false)])
}

fn updated(update: Update, ty: Type, old: Word, operand: Word) -> Word {
    let binary = |op, a, b| compute_word(Op::Binary(op), ty, Flags::empty(), &[(ty, a), (ty, b)]);
    let extreme = |condition| choose(condition, ty, [old, operand], [old, operand]);
    let op = match update {
        Update::Exchange => return operand,
        Update::Nand => {
            return binary(Binary::Xor, binary(Binary::And, old, operand), Word::known(ty.truncate(u128::MAX)));
        }
        Update::SMax => return extreme(Condition::SGt),
        Update::SMin => return extreme(Condition::SLt),
        Update::UMax => return extreme(Condition::UGt),
        Update::UMin => return extreme(Condition::ULt),
        Update::Add => Binary::Add,
        Update::Sub => Binary::Sub,
        Update::And => Binary::And,
        Update::Or => Binary::Or,
        Update::Xor => Binary::Xor,
        Update::FAdd => Binary::FAdd,
        Update::FSub => Binary::FSub,
        Update::FMax => Binary::FMax,
        Update::FMin => Binary::FMin,
    };
    binary(op, old, operand)
}
