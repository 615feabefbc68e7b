//! Reads a stopped program as a debugger does: its stack, and the variables in each frame.

mod evaluate;
mod memory;
mod stack;
mod value;

use std::sync::Arc;

pub use value::{Cells, Referent, Value};

use crate::dwarf::{Program, Variable};
use crate::process::Debuggee;
use memory::Memory;
use stack::Stack;

/// Frames past the inspected ones that are kept to tell one call from another.
const CONTEXT_FRAMES: usize = 5;

/// What the debugger shows at one stop, innermost frame first.
#[derive(Clone)]
pub struct Hit<'p> {
    pub address: u64,
    pub frames: Vec<Frame<'p>>,
}

#[derive(Clone)]
pub struct Frame<'p> {
    pub function: &'p str,
    pub line: u32,
    /// How many frames of the whole stack are this function's. Fewer means that a tail call has hidden one.
    pub activations: usize,
    /// In the order of their keys.
    pub variables: Vec<(&'p Variable<'p>, Arc<Value<'p>>)>,
}

/// What to read at the stops of a line.
pub struct Focus {
    pub line: u32,
    /// The functions that the line is part of.
    pub functions: Vec<String>,
    /// The globals of interest, in order.
    pub globals: Vec<String>,
}

pub struct Inspector<'p> {
    program: &'p Program<'p>,
    frames: usize,
    /// Whether this is the reference, where anything that the source does not define is left out.
    is_reference: bool,
    /// The top of the stack, above which are only the arguments and the environment.
    stack_top: u64,
    /// Each variable's last value. Most are unchanged at the next stop, and can share it.
    latest: Vec<Option<Arc<Value<'p>>>>,
}

impl<'p> Inspector<'p> {
    pub fn new(program: &'p Program<'p>, frames: usize, is_reference: bool, debuggee: &Debuggee) -> Self {
        let stack_pointer = debuggee.process.register(gimli::Register(program.target.stack_pointer));
        let stack_top = stack_pointer.unwrap_or(0) as u64;
        Inspector { program, frames, is_reference, stack_top, latest: vec![None; program.index.variables.len()] }
    }

    pub fn hit(&mut self, debuggee: &Debuggee, address: u64, focus: &Focus) -> Hit<'p> {
        let program = self.program;
        let provenance = self.is_reference.then_some(self.stack_top);
        let stack = Stack::unwind(program, debuggee, Memory::new(&debuggee.memory), address, provenance);
        // A call's line can share an address with the code inlined into it, where `up` finds the line's frame.
        let mut innermost = stack.frames.iter().take_while(|frame| frame.physical == 0);
        let own = innermost.position(|frame| focus.functions.iter().any(|name| name == frame.function));
        let chain = &stack.frames[own.unwrap_or(0)..];
        let mut frames = Vec::new();
        for (depth, frame) in chain.iter().enumerate().take(self.frames + CONTEXT_FRAMES) {
            let line = if depth == 0 { focus.line } else { frame.line };
            let unit = program.index.scopes[frame.scope].unit;
            let globals = focus.globals.iter().filter(|_| depth == 0).filter_map(|name| program.global(unit, name));
            let locals = if depth < self.frames { program.visible(frame.scope) } else { &[] };
            let mut variables = Vec::new();
            for number in globals.chain(locals.iter().copied()) {
                let variable = &program.index.variables[number];
                if !self.is_reference || variable.always_live || variable.line < line {
                    variables.push((variable, self.share(number, stack.value(frame.physical, variable))));
                }
            }
            let activations = chain.iter().filter(|other| other.function == frame.function).count();
            frames.push(Frame { function: frame.function, line, activations, variables });
        }
        Hit { address, frames }
    }

    fn share(&mut self, variable: usize, value: Value<'p>) -> Arc<Value<'p>> {
        match &mut self.latest[variable] {
            Some(latest) if **latest == value => latest.clone(),
            latest => latest.insert(Arc::new(value)).clone(),
        }
    }
}

impl<'p> Frame<'p> {
    pub fn site(&self) -> (&'p str, u32) {
        (self.function, self.line)
    }

    pub fn find(&self, variable: &Variable) -> Option<(&'p Variable<'p>, &Value<'p>)> {
        let position = self.variables.binary_search_by(|(other, _)| other.key().cmp(&variable.key())).ok()?;
        let (variable, value) = &self.variables[position];
        Some((variable, value))
    }
}
