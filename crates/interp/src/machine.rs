//! A program in progress. It runs from one event of its trace to the next.

use crate::datum::{self, Byte, Bytes, Datum};
use crate::frame::{Frame, Next};
use crate::memory::Memory;
use body::Record;
use ir::source::Scope;
use ir::{Function, Module, Param, Passing, Signature, Symbol, Type, Value};
use rustc_hash::FxHashMap;
use std::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Instructions, with large copies counted by their size.
    pub steps: u64,
    pub bytes: u64,
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: 1_000_000, bytes: 64 << 20, depth: 1000 }
    }
}

#[derive(Clone, PartialEq, Debug)]
pub enum Ending {
    Exit(u8),
    /// It trapped or aborted.
    Abort,
    /// It does this, which has no meaning.
    Undefined(&'static str),
    Unsupported(&'static str),
    OutOfSteps,
    /// Of bytes, objects or depth.
    OutOfMemory,
}

pub type Run<T> = Result<T, Ending>;

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ending::Exit(status) => write!(f, "exits with status {status}"),
            Ending::Abort => write!(f, "aborts"),
            Ending::Undefined(what) => write!(f, "{what}"),
            Ending::Unsupported(what) => write!(f, "needs {what}, which the interpreter lacks"),
            Ending::OutOfSteps => write!(f, "runs past the limit of steps"),
            Ending::OutOfMemory => write!(f, "runs past the limit of memory"),
        }
    }
}

/// An observation.
#[derive(Debug)]
pub enum Event<'a> {
    Stop {
        identity: (Scope, u32),
        line: u32,
    },
    Output(Vec<u8>),
    /// A call of a function that the module lacks, a volatile or atomic access, or what the first function returns.
    Effect {
        name: &'a str,
        operands: Vec<Bytes>,
    },
}

/// Where `longjmp` can return to: a depth of calls, and the call of `setjmp` there.
pub struct Landing {
    pub depth: usize,
    pub function: Symbol,
    pub call: Value,
}

pub struct Machine<'a> {
    pub module: &'a Module,
    pub memory: Memory<'a>,
    pub frames: Vec<Frame<'a>>,
    pub functions: FxHashMap<Symbol, &'a Function>,
    pub landings: FxHashMap<u64, Landing>,
    pub exceptions: crate::exceptions::Exceptions,
    /// Constructors and then the entry, in reverse order.
    pub to_start: Vec<&'a Function>,
    /// What is to be called once the entry has returned, last first, each with its argument: for the process, and for
    /// its thread.
    pub at_exit: [Vec<(&'a Function, Datum)>; 2],
    pub status: Ending,
    /// The entry's status, once those calls have begun.
    final_status: Option<Ending>,
    limits: Limits,
}

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, entry: &str, limits: Limits) -> Self {
        let functions: FxHashMap<_, _> = module.functions.iter().map(|function| (function.symbol, function)).collect();
        let entry = module.functions.iter().find(|function| module.symbols[function.symbol].name == entry);
        let mut constructors = module.constructors.clone();
        constructors.sort_by_key(|constructor| constructor.0);
        let constructors = constructors.iter().rev().filter_map(|constructor| functions.get(&constructor.1).copied());
        let (to_start, status) = match entry {
            _ if module.arch.pointer() != Type::I64 => (Vec::new(), Ending::Unsupported("32-bit addresses")),
            Some(entry) => (std::iter::once(entry).chain(constructors).collect(), Ending::Exit(0)),
            None => (Vec::new(), Ending::Undefined("has no function to start in")),
        };
        let memory = Memory::new(module, limits.bytes);
        Machine {
            module,
            memory,
            frames: Vec::new(),
            functions,
            landings: FxHashMap::default(),
            exceptions: Default::default(),
            to_start,
            at_exit: Default::default(),
            status,
            final_status: None,
            limits,
        }
    }

    pub fn advance(&mut self) -> Run<Event<'a>> {
        loop {
            let Some(frame) = self.frames.last_mut() else {
                let (function, arguments) = match self.to_start.pop() {
                    Some(function) => (function, self.first_arguments(function)?),
                    None => self.next_exit_handler()?,
                };
                self.enter(function, &function.signature, arguments)?;
                continue;
            };
            if let Some(record) = frame.waiting.pop() {
                frame.apply(record, &mut self.memory)?;
                if let Record::Stop(stop) = record {
                    let records = &frame.function.body.records;
                    return Ok(Event::Stop {
                        identity: records.identity(stop),
                        line: records.positions[stop.loc].line,
                    });
                }
                continue;
            }
            match frame.next {
                Next::Arrival(edge) => frame.arrive(edge, &mut self.memory)?,
                Next::Inst(inst) => {
                    self.spend(1)?;
                    if let Some(event) = self.execute(inst)? {
                        return Ok(event);
                    }
                }
            }
        }
    }

    fn next_exit_handler(&mut self) -> Run<(&'a Function, Vec<Datum>)> {
        let status = self.final_status.get_or_insert_with(|| self.status.clone());
        let (handler, argument) = self.at_exit.iter_mut().rev().find_map(Vec::pop).ok_or_else(|| status.clone())?;
        Ok((handler, vec![argument; handler.signature.params.len()]))
    }

    pub fn spend(&mut self, steps: u64) -> Run<()> {
        self.limits.steps = self.limits.steps.checked_sub(steps).ok_or(Ending::OutOfSteps)?;
        Ok(())
    }

    /// `main` gets its name as its only argument. Any other function gets small numbers.
    fn first_arguments(&mut self, function: &Function) -> Run<Vec<Datum>> {
        let params = function.signature.params.iter().zip(0..);
        if self.module.symbols[function.symbol].name != "main" {
            let number = |(param, index): (&Param, u128)| datum::Word::known(param.ty.lane().truncate(3 + 4 * index));
            return Ok(params.map(|param| Datum::from_elem(number(param), param.0.ty.lanes() as usize)).collect());
        }
        let name = self.memory.push(&b"main\0".map(Byte::known))?;
        let list = self.memory.push(&datum::to_bytes(&datum::scalar(name), Type::I128))?;
        let argument = |(param, index): (&Param, u128)| match (index, param.ty) {
            (0, Type::I32) => datum::scalar(1u8),
            (1, Type::I64) => datum::scalar(list),
            (_, ty) => datum::undefined(ty),
        };
        Ok(params.map(argument).collect())
    }

    /// Starts a call that passes its arguments as `signature` says.
    pub fn enter(&mut self, function: &'a Function, signature: &Signature, mut arguments: Vec<Datum>) -> Run<()> {
        if self.frames.len() == self.limits.depth {
            return Err(Ending::OutOfMemory);
        }
        self.spend(function.body.code.inst_limit() as u64 / 64)?;
        let (mut frame, params) = (Frame::new(function), &function.signature.params);
        if !params.iter().map(|param| param.ty).eq(signature.params.iter().take(params.len()).map(|param| param.ty)) {
            return Err(Ending::Undefined("calls a function with the wrong arguments"));
        }
        if function.signature.fixed.is_some() {
            frame.variadic = self.lay_out(&signature.params[params.len()..], &arguments[params.len()..])?;
            frame.owned.push(frame.variadic);
        }
        for (argument, param) in arguments.iter_mut().zip(params) {
            if let Passing::ByValue { size, .. } = param.passing {
                let bytes = self.memory.read(address(argument)?, size.into())?.to_vec();
                frame.owned.push(self.memory.push(&bytes)?);
                *argument = datum::scalar(frame.owned[frame.owned.len() - 1]);
            }
        }
        frame.arguments = arguments;
        self.frames.push(frame);
        Ok(())
    }

    /// Puts variadic arguments in a new object, as they would lie on the stack.
    pub fn lay_out(&mut self, params: &[Param], arguments: &[Datum]) -> Run<u64> {
        let mut area = Vec::new();
        for (param, argument) in params.iter().zip(arguments) {
            let (bytes, align) = match param.passing {
                Passing::ByValue { size, align } => (self.memory.read(address(argument)?, size.into())?.into(), align),
                _ => (datum::to_bytes(argument, param.ty), param.ty.bytes().next_power_of_two()),
            };
            let align = align.max(param.group.map_or(0, |group| group.align.into())).clamp(8, 64);
            area.resize(area.len().next_multiple_of(align as usize), Byte::UNKNOWN);
            area.extend(bytes);
            area.resize(area.len().next_multiple_of(8), Byte::UNKNOWN);
        }
        self.memory.push(&area)
    }
}

/// An address, a size or another number that decides what happens next.
pub fn address(value: &Datum) -> Run<u64> {
    value[0].value().map(|bits| bits as u64).ok_or(Ending::Undefined("depends on an undefined value"))
}
