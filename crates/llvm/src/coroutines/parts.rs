//! Gives a copy of a coroutine the control flow of one of its three parts.

use super::frame::Layout;
use super::{Before, Coroutine, Suspension, call_through};
use crate::decode::symbols::Parts;
use body::{Instruction, Site};
use ir::{Access, Attributes, Block, Build, Detail, Flags, Function, Inst, Op, Param, Signature, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Ramp,
    Resume,
    Destroy,
}

pub fn signature(pointer: Type) -> Signature {
    Signature { params: vec![Param::plain(pointer)], ..Signature::default() }
}

/// The frame's address is still `layout.begin`, and values may be used where they are no longer defined.
pub fn cut_out(
    function: &mut Function,
    part: Part,
    coroutine: &Coroutine,
    layout: &Layout,
    symbols: Parts,
) -> Result<(), &'static str> {
    let (frame, pointer) = (layout.begin, function.body.code[layout.begin].ty);
    let word = Access::aligned(pointer.bytes());
    let record = |function: &mut Function, at: Value, index: Option<usize>, is_done: bool| {
        let mut build = Before(function, at);
        if is_done {
            let null = build.constant(pointer, 0);
            build.store_at(frame, 0, null, word);
        }
        if let Some(index) = index {
            let index = build.constant(Type::I32, index as u128);
            build.store_at(frame, layout.index, index, Access::aligned(4));
        }
        function.body.remove(at);
    };
    let is_placed = |function: &Function, inst: Value| function.body.code.block_of(inst).is_some();

    let mut entries = Vec::new();
    for (index, suspension) in coroutine.suspensions.iter().enumerate() {
        if is_placed(function, suspension.save) {
            record(function, suspension.save, Some(index), suspension.is_final);
        }
        if let Some(suspend) = suspension.suspend.filter(|&suspend| is_placed(function, suspend)) {
            let [resume, destroy] = suspend_at(function, suspend, suspension, part)?;
            match part {
                Part::Resume if !suspension.is_final => entries.push((index, resume)),
                Part::Destroy => entries.push((index, destroy)),
                _ => {}
            }
        }
    }
    // An exception that leaves the body counts as the final suspension.
    let last = coroutine.suspensions.iter().position(|suspension| suspension.is_final);
    for &end in &coroutine.unwinding_ends {
        if is_placed(function, end) {
            record(function, end, last, true);
        }
    }
    for &end in &coroutine.ends {
        if let Some(block) = function.body.code.block_of(end) {
            if part != Part::Ramp {
                let loc = function.body.code[end].loc;
                function.body.split_block(end);
                end_with(function, block, Inst { loc, ..Inst::new(Op::Return, Type::Void, &[]) });
            }
            function.body.remove(end);
        }
    }

    if part == Part::Ramp {
        let next = function.body.code.next(frame).expect("a block ends in a terminator");
        let mut build = Before(function, next);
        for (offset, symbol) in [(0, symbols.resume), (pointer.bytes(), symbols.destroy)] {
            let address = build.leaf(Op::Address(symbol, 0), pointer);
            build.store_at(frame, offset.into(), address, word);
        }
    } else {
        function.symbol = if part == Part::Resume { symbols.resume } else { symbols.destroy };
        let for_callers = Attributes::ALWAYS_INLINE | Attributes::NO_RETURN | Attributes::MICROSOFT;
        let (attributes, features) = (function.signature.attributes - for_callers, function.signature.features);
        function.signature = Signature { attributes, features, ..signature(pointer) };
        enter_at(function, &entries, layout);
    }
    function.body.remove_unreachable(Inst::new(Op::Trap, Type::Void, &[]));
    Ok(())
}

/// Leaves a suspension point only the way that suspends. Gives the blocks that resume and that destroy from there.
fn suspend_at(
    function: &mut Function,
    suspend: Value,
    suspension: &Suspension,
    part: Part,
) -> Result<[Block; 2], &'static str> {
    let code = &function.body.code;
    let block = code.block_of(suspend).expect("it is in a block");
    let switch = code.terminator(block);
    let edge = |outcome| {
        let case = code[switch].cases().iter().find(|case| case.0 == outcome && case.1 != 0)?;
        Some(code.outgoing(block)[case.1 as usize])
    };
    let (Some(resume), Some(destroy), true) = (edge(0), edge(1), code.next(suspend) == Some(switch)) else {
        return Err("a switch with the cases 0 and 1 must follow `llvm.coro.suspend`");
    };
    if resume == destroy || code[switch].args[0] != suspend || code.outgoing(block).len() != 3 {
        return Err("a suspension point needs three ways out");
    }
    let loc = code[switch].loc;
    let entries = [resume, destroy].map(|edge| {
        let target = function.body.code.target(edge);
        let is_own = function.body.code.incoming(target).len() == 1 && function.body.code.phis(target).count() == 0;
        let entry = if is_own { target } else { function.body.split_edge(edge) };
        function.body.remove_edge(edge);
        entry
    });
    function.body.remove(suspend);
    function.body.code[switch] = Inst { loc, ..Inst::jump() };
    match suspension.successor {
        Some(next) if part == Part::Ramp => call_through(&mut Before(function, switch), next, 0, Flags::empty()),
        // A chain of transfers may be of any length, so it must not grow the stack at any level.
        Some(next) => {
            call_through(&mut Before(function, switch), next, 0, Flags::TAIL | Flags::MUST_TAIL);
            end_with(function, block, Inst { loc, ..Inst::new(Op::Return, Type::Void, &[]) });
        }
        None => {}
    }
    Ok(entries)
}

/// Replaces a block's jump with a terminator that has no edges yet.
fn end_with(function: &mut Function, block: Block, terminator: Inst) {
    let (jump, edge) = (function.body.code.terminator(block), function.body.code.outgoing(block)[0]);
    function.body.remove_edge(edge);
    function.body.code[jump] = terminator;
}

/// Starts the function with a switch on the suspension point that the frame records.
fn enter_at(function: &mut Function, entries: &[(usize, Block)], layout: &Layout) {
    let entry = function.body.code.entry();
    function.body.split_block(function.body.code.first_after_phis(entry));
    let last = function.body.code.terminator(entry);
    function.body.records.drain(Site::Before(last));
    if entries.is_empty() {
        return end_with(function, entry, Inst::new(Op::Trap, Type::Void, &[]));
    }
    let index = Before(function, last).load_at(layout.begin, layout.index, Type::I32, Access::aligned(4));
    let cases = entries.iter().zip(0..).skip(1).map(|(entry, edge)| (entry.0 as u128, edge)).collect();
    end_with(function, entry, Inst::new(Op::Switch, Type::Void, &[index]).with_detail(Detail::Cases(cases)));
    entries.iter().for_each(|&(_, block)| _ = function.body.code.add_edge(entry, block));
}
