//! Unwinds the stack, and recovers a caller's registers when they are asked for.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::{CfaRule, Register, RegisterRule};

use super::memory::Memory;
use crate::dwarf::{Function, Program, ScopeKind, UnwindRow, Variable};
use crate::process::Debuggee;

const MAX_DEPTH: usize = 200;

pub struct Stack<'p, 'd> {
    pub program: &'p Program<'p>,
    pub debuggee: &'d Debuggee,
    pub memory: Memory<'d>,
    /// The top of the stack, if pointers into it are to be traced to their variables.
    pub provenance: Option<u64>,
    pub physical: Vec<Physical<'p>>,
    /// The frames of a backtrace, as far as they have debug information.
    pub frames: Vec<Logical<'p>>,
}

/// The frame of a function that was really called.
pub struct Physical<'p> {
    /// Where its variables are looked up: the stop, or one byte before the return address.
    pub address: u64,
    pub function: &'p Function<'p>,
    pub unit: usize,
    pub cfa: Option<u64>,
    pub frame_base: OnceCell<Option<u64>>,
    /// Its variables that are in memory.
    pub slots: OnceCell<Vec<(Range<u64>, &'p Variable<'p>)>>,
    row: Option<&'p UnwindRow<'p>>,
}

pub struct Logical<'p> {
    pub function: &'p str,
    pub line: u32,
    pub scope: usize,
    pub physical: usize,
}

impl<'p, 'd> Stack<'p, 'd> {
    pub fn unwind(
        program: &'p Program<'p>,
        debuggee: &'d Debuggee,
        memory: Memory<'d>,
        stop: u64,
        provenance: Option<u64>,
    ) -> Self {
        let mut stack = Stack { program, debuggee, memory, provenance, physical: Vec::new(), frames: Vec::new() };
        let mut next = Some(stop);
        while let Some(address) = next.filter(|_| stack.physical.len() < MAX_DEPTH) {
            next = stack.push(address);
        }
        stack
    }

    /// Adds the frame at an address, and finds the address of its caller.
    fn push(&mut self, address: u64) -> Option<u64> {
        let (program, physical) = (self.program, self.physical.len());
        let innermost = program.scope_at(address)?;
        let (function, unit) = (program.function_of(innermost)?, program.index.scopes[innermost].unit);
        let (mut scope, mut line) = (innermost, program.lines.line_at(address));
        for enclosing in program.enclosing(innermost).filter(|scope| !matches!(scope.kind, ScopeKind::Block)) {
            self.frames.push(Logical { function: enclosing.function, line, scope, physical });
            if let ScopeKind::Inlined { call_line } = enclosing.kind {
                (scope, line) = (enclosing.parent?, call_line);
            }
        }
        let row = program.unwind.row_at(address);
        let (frame_base, slots) = Default::default();
        self.physical.push(Physical { address, function, unit, cfa: None, frame_base, slots, row });
        let row = row?;
        self.physical[physical].cfa = match &row.cfa {
            CfaRule::RegisterAndOffset { register, offset } => {
                Some((self.register(physical, *register)? as u64).wrapping_add_signed(*offset))
            }
            CfaRule::Expression(expression) => self.number(physical, row.expression(expression), None),
        };
        let return_address = self.register(physical + 1, row.return_address)? as u64;
        Some(return_address.wrapping_sub(self.debuggee.bias).wrapping_sub(1))
    }

    /// A register as a physical frame sees it: what the frames inside it have saved, or else its present value.
    pub fn register(&self, physical: usize, mut register: Register) -> Option<u128> {
        if let Some(frame) = self.physical.get(physical).filter(|_| register.0 == self.program.target.program_counter) {
            return Some((frame.address + self.debuggee.bias + u64::from(physical > 0)).into());
        }
        let word = |address| self.memory.number(address, self.program.target.pointer_size);
        for (inner, frame) in self.physical[..physical].iter().enumerate().rev() {
            let (row, cfa) = (frame.row?, frame.cfa?);
            let computed = |expression| self.number(inner, row.expression(expression), Some(cfa));
            let value = match row.rule(register) {
                RegisterRule::SameValue if register.0 == self.program.target.stack_pointer => cfa,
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
        self.debuggee.process.register(register)
    }
}
