//! Lowers a decoded body to Candor's IR. It reads no text, and knows no instruction of any target.
//!
//! A block is lowered only once a block that leads to it has been. So unreachable blocks never are, and every
//! definition is met before its uses, but for those of phis, which are completed afterwards. Debug records come last of
//! all, when the code can no longer change.

mod bfloat;
mod bindings;
mod builder;
mod calls;
mod cleanups;
mod control;
mod coroutines;
mod exceptions;
mod expansions;
mod expression;
mod intrinsics;
mod library;
mod lifetimes;
mod locals;
mod masked;
mod memory;
mod operands;
mod positions;
mod slot_uses;
mod strict;
mod thunks;
mod varargs;
mod wide;
mod words;

use crate::decode::Module;
use crate::decode::cursor::Result;
use crate::decode::symbols::Definition;
use crate::source::Description;
use crate::syntax::{Body, Exits, Opcode, Operand, Statement};
use bindings::PendingRecord;
pub use builder::Gap;
use builder::{Builder, Parts, one};
use control::Control;
use cranelift_entity::EntityRef;
use ir::{Flags, Function, Loc, Op, Value};
use positions::Positions;
pub use slot_uses::slot_at;

/// A function that lacks only its stops.
pub struct Lowered {
    pub function: Function,
    /// Instructions that became nothing, though an unoptimised build by clang has code for them.
    pub vanished: Vec<(Gap, Option<Loc>)>,
    pub coroutine: Option<crate::coroutines::Coroutine>,
}

pub fn lower<'a>(
    module: &'a Module<'a>,
    description: &Description,
    definition: &'a Definition<'a>,
    body: Body<'a>,
) -> Result<Lowered> {
    let Body { params, blocks, labels, mut statements, operands: pool, spellings } = body;
    let mut builder = Builder::new(module, definition, spellings);
    let build = &mut builder;
    build.function.scope = description.place(definition.header.subprogram).map(|place| place.function);
    // Passes add about a third as many again.
    build.function.body.code.reserve(statements.len() * 4 / 3);
    let mut first = 0;
    for (name, count) in params {
        let parts: Parts = (first..first + count).map(|index| build.function.param(index)).collect();
        build.locals.define_values(name, &parts, &build.at)?;
        first += count;
    }
    let mut control = Control::new(build, &blocks, &labels)?;
    control.pads = exceptions::LandingPads::new(build, definition, &blocks, &statements, &pool)?;
    let (mut positions, mut records) = (Positions::new(description, statements.len()), Vec::new());

    while let Some(block) = control.next_block() {
        build.block = block;
        let mut rest = statements[blocks[block.index()].statements.clone()].iter_mut();
        build.go_to(blocks[block.index()].offset);
        while !build.is_terminated() {
            let Some(statement) = rest.next() else { return build.at.fail("the block does not end in a terminator") };
            build.go_to(statement.offset as usize);
            let opcode = std::mem::take(&mut statement.opcode);
            if let Opcode::Record(record) = opcode {
                records.push(PendingRecord { record, location: statement.location, gap: build.here() });
                continue;
            }
            let (first, vanished) = (build.function.body.code.inst_limit(), build.vanished.len());
            let operands = &pool[statement.operands.start as usize..statement.operands.end as usize];
            let parts = instruction(build, &mut control, opcode, operands)?;
            if let Some(name) = statement.result {
                build.locals.define_values(name, &parts, &build.at)?;
            }
            if statement.is_outside_frame
                && let (Some(coroutine), &[address]) = (&mut build.coroutine, &parts[..])
                && let Op::Slot(slot) = build.function.body.code[address].op
            {
                coroutine.outside.push(slot);
            }
            let loc = positions.get(statement.location, &mut build.function);
            annotate(&mut build.function, first, loc, statement);
            build.vanished[vanished..].iter_mut().for_each(|row| row.1 = loc);
            if !statement.weights.is_empty() {
                control.weigh_edges(build, &statement.weights);
            }
        }
    }
    control.finish(build, &labels)?;

    let dominators = build.function.body.code.dominators();
    build.locals.check_dominance(&dominators, &build.at)?;
    bindings::lower(build, &mut positions, &dominators, records);
    lifetimes::apply(&mut build.function, &build.markers, build.vanished.iter_mut().map(|row| &mut row.0));
    Ok(Lowered { function: builder.function, vanished: builder.vanished, coroutine: builder.coroutine })
}

fn instruction<'o>(
    build: &mut Builder,
    control: &mut Control<'o>,
    opcode: Opcode,
    operands: &'o [Operand],
) -> Result<Parts> {
    let nothing = |()| Parts::new();
    match opcode {
        Opcode::Compute(computation) => operands::compute(build, &computation, operands),
        Opcode::Alloca(ty, align) => memory::alloca(build, &ty, operands.first(), align).map(one),
        Opcode::Load(ty, access) => memory::load(build, &ty, &operands[0], access),
        Opcode::Store(access) => memory::store(build, &operands[0], &operands[1], access).map(nothing),
        Opcode::NontemporalStore(access) => {
            intrinsics::nontemporal_store(build, &operands[0], &operands[1], access).map(nothing)
        }
        Opcode::Fence(ordering) => Ok(build.effect(Op::Fence(ordering), &[])),
        Opcode::CompareExchange(access) => memory::compare_exchange(build, operands, access),
        Opcode::Atomic(update, access) => memory::atomic_update(build, update, operands, access).map(one),
        Opcode::VaArg(ty) => varargs::va_arg(build, &operands[0], ty).map(one),
        Opcode::Call(call) if call.exits == Exits::Next => calls::call(build, *call, operands),
        Opcode::Call(call) if call.exits == Exits::Unwinding => control.invoke(build, *call, operands),
        Opcode::Call(call) => control.branching_call(build, *call, operands),
        Opcode::Phi(ty) => control.phi(build, &ty, operands),
        Opcode::Branch => control.branch(build, operands).map(nothing),
        Opcode::Switch => control.switch(build, operands).map(nothing),
        Opcode::IndirectBranch => control.indirect_branch(build, operands),
        Opcode::Return => control::ret(build, operands.first()),
        Opcode::Unreachable => Ok(build.effect(Op::Unreachable, &[])),
        Opcode::LandingPad { ty, .. } => control.pads.landing_pad(build, &ty),
        Opcode::Resume => exceptions::resume(build, &operands[0]),
        Opcode::Record(_) => Ok(Parts::new()),
    }
}

/// Applies an instruction's metadata to all that was made for it, from the value numbered `first` on.
fn annotate(function: &mut Function, first: usize, loc: Option<Loc>, statement: &Statement) {
    let code = &mut function.body.code;
    for value in (first..code.inst_limit()).map(Value::new) {
        let inst = &mut code[value];
        if let Op::Load(access) | Op::Store(access) = &mut inst.op {
            access.tag = statement.tag;
        }
        if statement.is_instrumentation && matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Call) {
            inst.flags |= Flags::NO_SANITIZE;
        }
        if !inst.op.is_leaf() {
            inst.loc = loc;
        }
    }
}
