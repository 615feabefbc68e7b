//! Coroutine splitting, for C++20's switched-resume convention.
//!
//! A coroutine arrives as one function with suspension points, and leaves as three. The *ramp* keeps its name, and runs
//! up to the first suspension. `NAME.resume` and `NAME.destroy` take the coroutine's frame, and go on from where it was
//! last suspended. All three are copies of one source function, so they share its stops, and a breakpoint on a line
//! fires in whichever runs it.
//!
//! This happens before any pass, while each variable is still in a slot. Those move to the frame, where a debugger
//! finds them after a resumption.

mod frame;
mod parts;
mod variables;

use crate::decode::symbols::Parts;
use ir::{Function, Slot, Value};
use parts::Part;

/// The frame starts with the addresses of `resume` and `destroy`. The first is null once the coroutine is done.
pub const HEADER_WORDS: u64 = 2;

/// What lowering found of a coroutine. Each value is a placeholder, which splitting replaces.
#[derive(Default)]
pub struct Coroutine {
    pub promise: Option<Slot>,
    /// The slots that must outlive the frame.
    pub outside: Vec<Slot>,
    /// Takes the frame's memory, and gives its address. The frame exists from there on.
    pub begin: Option<Value>,
    pub sizes: Vec<Value>,
    pub alignments: Vec<Value>,
    /// Each tells whether it runs in the ramp.
    pub questions: Vec<Value>,
    pub suspensions: Vec<Suspension>,
    /// Each gives the frame's memory, to be freed.
    pub frees: Vec<Value>,
    /// Where a resumed coroutine returns, and where an exception leaves it.
    pub ends: Vec<Value>,
    pub unwinding_ends: Vec<Value>,
}

#[derive(Clone, Copy)]
pub struct Suspension {
    /// From here on, another thread may resume the coroutine.
    pub save: Value,
    /// The switch that follows goes by its default to suspend, by 0 to resume and by 1 to destroy.
    pub suspend: Option<Value>,
    pub is_final: bool,
    /// The coroutine that runs next, by symmetric transfer.
    pub successor: Option<Value>,
}

/// Gives the ramp, `resume` and `destroy`.
pub fn split(
    function: Function,
    coroutine: &Coroutine,
    symbols: Parts,
    source: &ir::source::Source,
) -> Result<Vec<Function>, &'static str> {
    let code = &function.body.code;
    let begin = coroutine.begin.ok_or("a coroutine needs `llvm.coro.begin`")?;
    if code.all_insts().any(|inst| matches!(code[inst].op, ir::Op::Alloca(_))) {
        return Err("a coroutine cannot allocate stack memory at run time");
    }
    let mut layout = frame::Layout::new(&function, coroutine, begin);
    let variables = variables::Variables::new(&function, &layout, source);
    let mut functions = Vec::new();
    for part in [Part::Ramp, Part::Resume, Part::Destroy] {
        let mut function = function.clone();
        parts::cut_out(&mut function, part, coroutine, &layout, symbols)?;
        functions.push(function);
    }
    let reloads: Vec<_> = functions.iter().map(|function| layout.add_spills(function)).collect();
    for (index, (function, reloads)) in functions.iter_mut().zip(reloads).enumerate() {
        layout.apply(function, coroutine, &reloads, &variables, index == 0);
    }
    Ok(functions)
}

/// What `std::noop_coroutine` runs.
pub fn noop(symbol: ir::Symbol, pointer: ir::Type) -> Function {
    let mut function = Function::new(symbol, parts::signature(pointer));
    let block = function.body.code.append_block();
    function.body.code.append(block, ir::Inst::new(ir::Op::Return, ir::Type::Void, &[]));
    function
}

/// Puts instructions before another, with its position.
struct Before<'a>(&'a mut Function, Value);

impl ir::Build for Before<'_> {
    fn add(&mut self, inst: ir::Inst) -> Value {
        let loc = self.0.body.code[self.1].loc;
        self.0.body.insert_before(self.1, ir::Inst { loc, ..inst })
    }

    fn leaf(&mut self, op: ir::Op, ty: ir::Type) -> Value {
        self.0.leaf(op, ty)
    }

    fn inst(&self, value: Value) -> &ir::Inst {
        self.0.definition(value)
    }
}

/// Calls one of the functions in a frame's header: 0 resumes, and 1 destroys.
pub fn call_through(build: &mut impl ir::Build, frame: Value, entry: u64, flags: ir::Flags) {
    let pointer = build.ty(frame);
    let callee =
        build.load_at(frame, entry * u64::from(pointer.bytes()), pointer, ir::Access::aligned(pointer.bytes()));
    let call = ir::Inst::new(ir::Op::Call, ir::Type::Void, &[callee, frame]).with_flags(flags);
    build.add(call.with_detail(ir::Detail::Call(parts::signature(pointer))));
}
