//! Unwinds the stack, and recovers a caller's registers when they are asked for.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use gimli::{CfaRule, Register, RegisterRule};

use super::memory::Memory;
use crate::dwarf::{Function, Program, ScopeKind, Unwind, UnwindRow, Variable};
use crate::process::Debuggee;
use crate::target::Target;

const MAX_DEPTH: usize = 200;

pub struct Stack<'p, 'd> {
    pub target: &'static Target,
    pub debuggee: &'d Debuggee<'p>,
    pub memory: Memory<'d>,
    /// Whether this is the reference, where a pointer is followed only to an object that is known to be alive.
    pub is_reference: bool,
    pub physical: Vec<Physical<'p>>,
    /// The frames of a backtrace, without those of library code and of code that the check did not build.
    pub frames: Vec<Logical<'p>>,
    /// How many more expressions may be evaluated for the present variable.
    pub fuel: Cell<usize>,
}

/// The frame of a function that was really called.
pub struct Physical<'p> {
    /// The run-time address of the stop, or the return address.
    counter: u64,
    pub code: Option<Code<'p>>,
    pub cfa: Option<u64>,
    /// It has left by a tail call, and is rebuilt as gdb would: with its caller's registers and its callee's CFA.
    pub is_rebuilt: bool,
    pub frame_base: OnceCell<Option<u64>>,
    /// Its variables that are in memory.
    pub slots: OnceCell<Vec<(Range<u64>, &'p Variable<'p>)>>,
    row: Option<&'p UnwindRow<'p>>,
}

/// A point in code that the check has built.
#[derive(Clone, Copy)]
pub struct Code<'p> {
    pub module: usize,
    pub program: &'p Program<'p>,
    pub bias: u64,
    /// Where variables are looked up: the stop, or one byte before the return address.
    pub address: u64,
    pub function: &'p Function<'p>,
    pub scope: usize,
}

pub struct Logical<'p> {
    pub function: &'p str,
    pub line: u32,
    pub scope: usize,
    pub physical: usize,
    pub code: Code<'p>,
}

impl<'p, 'd> Stack<'p, 'd> {
    pub fn unwind(debuggee: &'d Debuggee<'p>, is_reference: bool) -> Self {
        let (target, memory) = (debuggee.modules[0].program.target, Memory::new(&debuggee.space().memory));
        let (physical, frames, fuel) = Default::default();
        let mut stack = Stack { target, debuggee, memory, is_reference, physical, frames, fuel };
        let mut next = Some(debuggee.tracer.program_counter());
        while let Some(counter) = next.filter(|_| stack.physical.len() < MAX_DEPTH) {
            next = stack.push(counter);
        }
        stack
    }

    /// Adds a frame and those that tail calls have removed before it, and gives the return address.
    fn push(&mut self, counter: u64) -> Option<u64> {
        let physical = self.physical.len();
        let address = counter.checked_sub(u64::from(physical > 0))?;
        let (code, row) = (self.code_at(address), self.row_at(address));
        self.add(counter, code, row, None);
        let row = row?;
        let cfa = match &row.cfa {
            CfaRule::RegisterAndOffset { register, offset } => {
                (self.register(physical, *register)? as u64).wrapping_add_signed(*offset)
            }
            CfaRule::Expression(expression) => self.number(physical, row.expression(expression), None)?,
        };
        self.physical[physical].cfa = Some(cfa);
        let return_address = self.register(physical + 1, row.return_address)? as u64;
        let Some(Code { program, bias, function, scope, .. }) = code else { return Some(return_address) };
        for jump in program.tail_calls_between(return_address.wrapping_sub(bias), function) {
            self.add(jump + bias, self.code_at(jump + bias - 1), None, Some(cfa));
        }
        (program.enclosing(scope).last()?.function != "main").then_some(return_address)
    }

    fn add(&mut self, counter: u64, code: Option<Code<'p>>, row: Option<&'p UnwindRow<'p>>, rebuilt_at: Option<u64>) {
        let physical = self.physical.len();
        if let Some(code @ Code { program, address, .. }) = code {
            let (mut scope, mut line) = (code.scope, program.lines.line_at(address));
            for enclosing in program.enclosing(scope).filter(|scope| !matches!(scope.kind, ScopeKind::Block)) {
                let frame = Logical { function: enclosing.function, line, scope, physical, code };
                self.frames.extend(enclosing.file.is_some().then_some(frame));
                if let (ScopeKind::Inlined { call_line }, Some(parent)) = (&enclosing.kind, enclosing.parent) {
                    (scope, line) = (parent, *call_line);
                }
            }
        }
        let (frame_base, slots) = Default::default();
        let is_rebuilt = rebuilt_at.is_some();
        self.physical.push(Physical { counter, code, cfa: rebuilt_at, is_rebuilt, frame_base, slots, row });
    }

    /// The module at a run-time address, with its number and bias.
    pub fn module_at(&self, address: u64) -> Option<(usize, &'p Program<'p>, u64)> {
        let found = self.debuggee.space().address(self.debuggee.modules, address)?;
        Some((found.module, &self.debuggee.modules[found.module].program, address - found.linked))
    }

    fn code_at(&self, address: u64) -> Option<Code<'p>> {
        let (module, program, bias) = self.module_at(address)?;
        let scope = program.scope_at(address - bias)?;
        Some(Code { module, program, bias, address: address - bias, function: program.function_of(scope)?, scope })
    }

    fn row_at(&self, address: u64) -> Option<&'p UnwindRow<'p>> {
        if let Some((_, program, bias)) = self.module_at(address) {
            return program.unwind.row_at(address - bias);
        }
        let (start, path) = self.debuggee.space().file_at(address).filter(|_| !self.target.is_emulated())?;
        let tables = Unwind::of_file(&path)?;
        tables.row_at(address - start + tables.start)
    }

    /// A register as a physical frame sees it: what the frames inside it have saved, or else its present value.
    pub fn register(&self, physical: usize, mut register: Register) -> Option<u128> {
        let (target, own) = (self.target, self.physical.get(physical));
        if let Some(frame) = own.filter(|_| register.0 == target.program_counter) {
            return Some(frame.counter.into());
        }
        if let Some(frame) = own.filter(|frame| frame.is_rebuilt && register.0 == target.stack_pointer) {
            return Some(frame.cfa?.wrapping_sub(target.pushed_by_call).into());
        }
        let word = |address| self.memory.number(address, target.pointer_size);
        for (inner, frame) in self.physical[..physical].iter().enumerate().rev().filter(|(_, it)| !it.is_rebuilt) {
            let (row, cfa) = (frame.row?, frame.cfa?);
            let computed = |expression| self.number(inner, row.expression(expression), Some(cfa));
            let value = match row.rule(register) {
                RegisterRule::SameValue if register.0 == target.stack_pointer => cfa,
                RegisterRule::SameValue => continue,
                RegisterRule::Register(other) => {
                    register = *other;
                    continue;
                }
                RegisterRule::Offset(offset) => word(cfa.wrapping_add_signed(*offset))?,
                RegisterRule::ValOffset(offset) => cfa.wrapping_add_signed(*offset),
                RegisterRule::Expression(expression) => word(computed(expression)?)?,
                RegisterRule::ValExpression(expression) => computed(expression)?,
                _ => return None,
            };
            return Some(value.into());
        }
        self.debuggee.register(register.0)
    }
}
