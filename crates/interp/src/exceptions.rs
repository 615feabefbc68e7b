//! Throwing and catching, as the Itanium C++ ABI's run-time library does them.

use crate::datum::{self, Datum};
use crate::frame::Next;
use crate::machine::{Ending, Machine, Run, address};
use crate::memory::Region;
use ir::{Clause, Handlers, Param, Signature, Symbol, Type, Value};
use rustc_hash::FxHashMap;

/// The selectors that are no type's.
const CLEANUP: i32 = 0;
const FILTERED: i32 = -1;
const CAUGHT_BY_ALL: i32 = i32::MAX;

#[derive(Default)]
pub struct Exceptions {
    /// By the address of the object, which also serves as the exception's pointer.
    thrown: FxHashMap<u64, Thrown>,
    /// One for each handler that has begun and not ended, innermost last.
    caught: Vec<u64>,
    /// The pointer and the selector, from an invoke that an exception left until its `CheckUnwind`.
    pub arrived: Option<(u64, i32)>,
}

struct Thrown {
    /// The address of its `type_info`.
    ty: u64,
    destructor: u64,
    /// What the latest clause that matched gives its handler.
    adjusted: u64,
    is_rethrown: bool,
}

/// The selector for a clause that catches this type. Unlike the back end's, it is the same in every function.
pub fn type_id(ty: Symbol) -> u32 {
    ty.as_u32() + 1
}

impl<'a> Machine<'a> {
    /// Makes the call, if it is one of a routine for exceptions.
    pub fn call_unwinder(&mut self, name: &str, call: Value, args: &[Datum]) -> Option<Run<()>> {
        let number = |index: usize| {
            args.get(index).map_or(Err(Ending::Undefined("calls a function with too few arguments")), address)
        };
        let result = match name {
            "__cxa_allocate_exception" => number(0).and_then(|size| self.memory.allocate(Region::Heap, size)),
            "__cxa_free_exception" => number(0).and_then(|object| self.memory.free(Region::Heap, object)).map(|_| 0),
            "__cxa_get_exception_ptr" => number(0).and_then(|object| Ok(self.thrown(object)?.adjusted)),
            "__cxa_begin_catch" => number(0).and_then(|object| self.begin_catch(object)),
            "__cxa_call_unexpected" => Err(Ending::Abort),
            "__cxa_throw" => return Some((0..3).map(number).collect::<Run<Vec<_>>>().and_then(|it| self.throw(&it))),
            "__cxa_rethrow" => return Some(self.rethrow()),
            "__cxa_end_catch" => return Some(self.end_catch(call)),
            _ => return None,
        };
        Some(result.map(|result| self.finish_call(call, &[datum::scalar(result)])))
    }

    fn thrown(&mut self, object: u64) -> Run<&mut Thrown> {
        self.exceptions.thrown.get_mut(&object).ok_or(Ending::Undefined("handles an exception that was not thrown"))
    }

    /// The object, its type and its destructor.
    fn throw(&mut self, args: &[u64]) -> Run<()> {
        let thrown = Thrown { ty: args[1], destructor: args[2], adjusted: args[0], is_rethrown: false };
        self.exceptions.thrown.insert(args[0], thrown);
        self.raise(args[0])
    }

    fn rethrow(&mut self) -> Run<()> {
        let object = *self.exceptions.caught.last().ok_or(Ending::Abort)?;
        self.thrown(object)?.is_rethrown = true;
        self.raise(object)
    }

    fn begin_catch(&mut self, object: u64) -> Run<u64> {
        self.exceptions.caught.push(object);
        let thrown = self.thrown(object)?;
        thrown.is_rethrown = false;
        Ok(thrown.adjusted)
    }

    /// The last handler to end calls the object's destructor, unless it threw the object again.
    fn end_catch(&mut self, call: Value) -> Run<()> {
        let object = self.exceptions.caught.pop().ok_or(Ending::Undefined("ends a handler that has not begun"))?;
        let &mut Thrown { destructor, is_rethrown, .. } = self.thrown(object)?;
        let destructor = self.memory.symbol_near(destructor).and_then(|it| self.functions.get(&it.0).copied());
        match destructor.filter(|_| !is_rethrown && !self.exceptions.caught.contains(&object)) {
            Some(destructor) => {
                let signature = Signature { params: vec![Param::plain(Type::I64)], ..Signature::default() };
                self.enter(destructor, &signature, vec![datum::scalar(object)])
            }
            None => {
                self.finish_call(call, &[]);
                Ok(())
            }
        }
    }

    /// The call that a frame is in, if that is an invoke.
    fn invoke_at(&self, depth: usize) -> Option<(Value, &'a Handlers)> {
        let (frame, code) = (&self.frames[depth], &self.frames[depth].function.body.code);
        let Next::Inst(call) = frame.next else { return None };
        let block = code.block_of(call).filter(|_| code[call].is_invoke())?;
        Some((call, code[code.terminator(block)].handlers()?))
    }

    /// Nothing is cleaned up unless something will catch the exception.
    fn raise(&mut self, object: u64) -> Run<()> {
        for depth in (0..self.frames.len()).rev() {
            if let Some((_, handlers)) = self.invoke_at(depth)
                && self.selector(object, handlers)?.is_some()
            {
                return self.unwind(object);
            }
        }
        Err(Ending::Abort)
    }

    /// What `Resume` does.
    pub fn resume(&mut self, object: u64) -> Run<()> {
        self.frames.pop().expect("a function is running").release(&mut self.memory)?;
        self.unwind(object)
    }

    fn unwind(&mut self, object: u64) -> Run<()> {
        while let Some(depth) = self.frames.len().checked_sub(1) {
            if let Some((call, handlers)) = self.invoke_at(depth)
                && let Some(selector) = self.selector(object, handlers)?.or(handlers.cleans_up.then_some(CLEANUP))
            {
                self.exceptions.arrived = Some((object, selector));
                self.finish_call(call, &[]);
                return Ok(());
            }
            self.frames.pop().expect("a function is running").release(&mut self.memory)?;
        }
        Err(Ending::Abort)
    }

    fn selector(&mut self, object: u64, handlers: &Handlers) -> Run<Option<i32>> {
        'clauses: for clause in &handlers.clauses {
            match clause {
                Clause::CatchAll => return Ok(Some(CAUGHT_BY_ALL)),
                &Clause::Catch(ty) => {
                    if let Some(adjusted) = self.caught_as(object, ty)? {
                        self.thrown(object)?.adjusted = adjusted;
                        return Ok(Some(type_id(ty) as i32));
                    }
                }
                Clause::Filter(allowed) => {
                    for &ty in allowed {
                        if self.caught_as(object, ty)?.is_some() {
                            continue 'clauses;
                        }
                    }
                    return Ok(Some(FILTERED));
                }
            }
        }
        Ok(None)
    }

    /// What a handler for this type gets, if it matches: the address of a subobject, or the value of a pointer.
    fn caught_as(&mut self, object: u64, wanted: Symbol) -> Run<Option<u64>> {
        let (ty, class) = (self.thrown(object)?.ty, self.memory.address_of(wanted, 0));
        // The first letter of a type's mangled name tells its kind.
        let kind = |symbol: Symbol| self.module.symbols[symbol].name.strip_prefix("_ZTI")?.chars().next();
        let is_class = |kind: char| kind.is_ascii_digit() || "NSZ".contains(kind);
        match self.memory.symbol_near(ty).and_then(|it| kind(it.0)).zip(kind(wanted)) {
            Some(('P', _)) if ty == class => address(&self.memory.load(object, Type::I64)?).map(Some),
            _ if ty == class => Ok(Some(object)),
            Some((thrown, wanted)) if is_class(thrown) && is_class(wanted) => self.public_base(ty, object, class),
            Some(('P' | 'M' | 'D', 'P' | 'M')) | None => Err(Ending::Unsupported("a conversion of a thrown pointer")),
            _ => Ok(None),
        }
    }
}
