//! Reads a stopped program as a debugger does: its stack, and the variables in each frame.

mod evaluate;
mod memory;
mod stack;
mod value;

use std::sync::Arc;

pub use value::{Cells, Referent, Value};

use crate::dwarf::{Place, Variable};
use crate::process::{Address, Debuggee, Module};
use stack::{Code, Logical, Stack};

/// Frames past the inspected ones that are kept to tell one call from another.
const CONTEXT_FRAMES: usize = 5;

/// What the debugger shows at one stop, innermost frame first.
#[derive(Clone)]
pub struct Hit<'p> {
    pub address: Address,
    pub frames: Vec<Frame<'p>>,
    /// The line that a crash is blamed on.
    pub place: Option<Place>,
}

#[derive(Clone)]
pub struct Frame<'p> {
    pub function: &'p str,
    pub line: u32,
    /// The source file that was compiled to its code.
    pub unit: &'p Arc<str>,
    /// How many frames of the whole stack are this function's. Fewer means that a tail call has hidden one.
    pub activations: usize,
    /// It has left by a tail call.
    pub is_rebuilt: bool,
    pub is_inlined: bool,
    /// In the order of their keys.
    pub variables: Vec<(&'p Variable<'p>, Arc<Value<'p>>)>,
}

/// Why the program stops.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// `break FILE:LINE`
    Line(u32),
    /// `break FUNCTION`, where only the parameters and statics have values.
    Entry,
    Crash,
}

/// What to read at a stop.
#[derive(Clone)]
pub struct Focus {
    pub moment: Moment,
    /// The functions that the breakpoint is meant for.
    pub functions: Vec<String>,
    /// The globals of interest, in order.
    pub globals: Vec<String>,
}

pub struct Inspector<'p> {
    frames: usize,
    /// Whether this is the reference, where anything that the source does not define is left out.
    is_reference: bool,
    /// Functions whose rebuilt frames are left out.
    hidden: Vec<String>,
    /// For each module, each variable's last value. Most are unchanged at the next stop, and can share it.
    latest: Vec<Vec<Option<Arc<Value<'p>>>>>,
}

impl<'p> Inspector<'p> {
    pub fn new(modules: &[Module], frames: usize, is_reference: bool, hidden: &[String]) -> Self {
        let latest = modules.iter().map(|module| vec![None; module.program.index.variables.len()]).collect();
        Inspector { frames, is_reference, hidden: hidden.to_vec(), latest }
    }

    /// `None` if the stack has no code that the check has built.
    pub fn hit(&mut self, debuggee: &Debuggee<'p>, focus: &Focus) -> Option<Hit<'p>> {
        let stack = Stack::unwind(debuggee, self.is_reference);
        // A call's line can share an address with the code inlined into it, where `up` finds the line's frame.
        let mut innermost = stack.frames.iter().take_while(|frame| frame.physical == 0);
        let own = innermost.position(|frame| focus.functions.iter().any(|name| name == frame.function));
        let is_hidden =
            |it: &Logical| stack.physical[it.physical].is_rebuilt && self.hidden.iter().any(|name| name == it.function);
        let chain = Vec::from_iter(stack.frames[own.unwrap_or(0)..].iter().filter(|frame| !is_hidden(frame)));
        let inspected = if focus.moment == Moment::Entry { 1 } else { self.frames };
        let mut frames = Vec::new();
        for (depth, frame) in chain.iter().enumerate().take(self.frames + CONTEXT_FRAMES) {
            let line = match focus.moment {
                Moment::Line(line) if depth == 0 => line,
                Moment::Entry if depth == 0 => 0,
                _ => frame.line,
            };
            let program = frame.code.program;
            let unit = program.index.scopes[frame.scope].unit;
            let globals = focus.globals.iter().filter(|_| depth == 0).filter_map(|name| program.global(unit, name));
            let locals = if depth < inspected { program.visible(frame.scope) } else { &[] };
            let mut variables = Vec::new();
            for number in globals.chain(locals.iter().copied()) {
                let variable = &program.index.variables[number];
                if !self.is_reference || variable.always_live || variable.line < line {
                    let value = stack.value(frame.physical, variable);
                    variables.push((variable, share(&mut self.latest[frame.code.module][number], value)));
                }
            }
            frames.push(Frame {
                function: frame.function,
                line,
                unit: &program.sources[unit],
                activations: chain.iter().filter(|other| other.function == frame.function).count(),
                is_rebuilt: stack.physical[frame.physical].is_rebuilt,
                is_inlined: chain.get(depth + 1).is_some_and(|outer| outer.physical == frame.physical),
                variables,
            });
        }
        let Logical { code: Code { module, program, address, scope: innermost, .. }, scope, line, .. } =
            **chain.first()?;
        let place = match focus.moment {
            Moment::Crash if scope == innermost => program.lines.place_at(address),
            // The fault is in library code that was inlined here.
            Moment::Crash => program.index.scopes[scope].file.clone().map(|file| Place { file, line }),
            _ => None,
        };
        Some(Hit { address: Address { module, linked: address }, frames, place })
    }
}

fn share<'p>(latest: &mut Option<Arc<Value<'p>>>, value: Value<'p>) -> Arc<Value<'p>> {
    match latest {
        Some(latest) if **latest == value => latest.clone(),
        latest => latest.insert(Arc::new(value)).clone(),
    }
}

impl Hit<'_> {
    /// Forgets each value on which another reading of the same frames differs.
    pub fn keep_common(&mut self, other: &Hit) {
        for (frame, other) in self.frames.iter_mut().zip(&other.frames) {
            frame.variables.retain_mut(|(variable, value)| {
                let Some((_, other)) = other.find(variable) else { return false };
                if **value != *other || value.is_past.is_some() {
                    *value = Arc::new(value.common(other));
                }
                value.own.known != 0
            });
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
