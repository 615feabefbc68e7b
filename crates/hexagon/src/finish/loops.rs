//! Lets the processor count the iterations of a loop that is one block.
//!
//! The count is never more than the true one, and the loop's own test follows once it has run out. So a counter that
//! wraps, or a step that does not divide the distance, needs no proof.

use crate::opcode::Mnemonic::{self, *};
use crate::registers::{LOOP, MACHINE, SCRATCH, register_of, units};
use body::Likelihood;
use codegen::frame::{read, write};
use mir::Operand::{self, Imm};
use mir::{Block, Code, Editor, Inst, InstId, Op, Register, RegisterSet, Traits};

/// How a loop decides to go on.
struct Count {
    compare: InstId,
    counter: Register,
    /// A power of two, or its negation.
    step: i64,
    /// An immediate, or a register that the loop does not write.
    limit: Operand,
    /// Gives the later of two values of the counter, if the loop goes on while it is before the limit. Without this it
    /// goes on until the two are equal.
    later: Option<Mnemonic>,
}

pub fn count_in_hardware(function: &mut Editor) {
    let code = function.code();
    let loops = code.blocks().filter(|&block| code.successors(block).any(|next| next == block));
    let counted: Vec<_> = loops.filter_map(|block| Some((block, count(code, block)?))).collect();
    if counted.is_empty() {
        return;
    }
    let live = codegen::schedule::live_on_exit(function, &MACHINE);
    let is_lone = |(block, count): &(Block, Count)| !live(code, *block).intersects(written(&code[count.compare]));
    for (block, count) in counted.into_iter().filter(is_lone).collect::<Vec<_>>() {
        convert(function, block, count);
    }
}

fn written(inst: &Inst) -> RegisterSet {
    inst.defs().filter(|_| !inst.is_empty()).fold(inst.clobbers, |units, reg| units | MACHINE.units(reg.place))
}

fn count(code: &Code, block: Block) -> Option<Count> {
    let branch = &code[code.terminator(block)];
    let is_simple = code.incoming(block).len() == 2
        && code.label(block).is_none()
        && Mnemonic::of(branch) == Some(Branch)
        && code.successors(block).any(|next| next != block)
        && code.insts(block).all(|id| !code[id].traits.contains(Traits::CALL));
    let predicate = units(register_of(*branch.operands.first().filter(|_| is_simple)?)?);
    let goes_on_if = (branch.operands[1] == Imm(1)) == (code.successors(block).next() == Some(block));
    let tail = || code.insts_backwards(block).skip(1);
    let touches =
        |id: InstId, units: RegisterSet| code[id].regs().any(|reg| MACHINE.units(reg.place).intersects(units));
    let compare = tail().find(|&id| touches(id, predicate))?;
    let (test, &[_, left, right]) = (Mnemonic::of(&code[compare])?, &code[compare].operands[..]) else { return None };
    let writers = |operand: Operand| {
        let units = register_of(operand).map_or(RegisterSet::EMPTY, units);
        tail().filter(move |&id| written(&code[id]).intersects(units))
    };
    let is_counter_first = writers(left).next().is_some();
    let (counter, limit) = if is_counter_first { (left, right) } else { (right, left) };
    let (&[update], None) = (&writers(counter).collect::<Vec<_>>()[..], writers(limit).next()) else { return None };
    let (Some(AddImm), &[to, from, Imm(step)]) = (Mnemonic::of(&code[update]), &code[update].operands[..]) else {
        return None;
    };
    let counter = register_of(counter).filter(|&it| [to, from].map(register_of) == [Some(it); 2])?;
    let is_updated_first = tail().find(|&id| id == compare || id == update) == Some(compare);
    let rises_to_limit = is_counter_first != goes_on_if;
    let later = match (test, step > 0) {
        (Equal | EqualImm, _) if !goes_on_if => None,
        (_, rises) if rises != rises_to_limit => return None,
        (Greater | GreaterImm, rises) => Some(if rises { Max } else { Min }),
        (Above | AboveImm, rises) => Some(if rises { MaxU } else { MinU }),
        _ => return None,
    };
    // `!(counter > n - 1)` is how a test for `counter < n` is spelled.
    let limit = match limit {
        Imm(limit) if later.is_some() && step > 0 => Imm(limit + 1),
        _ => limit,
    };
    (is_updated_first && step.unsigned_abs().is_power_of_two()).then_some(Count {
        compare,
        counter,
        step,
        limit,
        later,
    })
}

/// Instructions that leave the count in the scratch register.
fn computation(&Count { counter, step, limit, later, .. }: &Count) -> Vec<Inst> {
    let (mut insts, counter) = (Vec::new(), read(counter));
    let mut compute = |mnemonic: Mnemonic, sources: &[Operand]| {
        insts.push(mnemonic.inst(&[&[write(SCRATCH)], sources].concat()));
        read(SCRATCH)
    };
    let limit = register_of(limit).map_or(limit, read);
    let end = later.map_or(limit, |later| {
        let limit = if limit.reg().is_some() { limit } else { compute(Constant, &[limit]) };
        compute(later, &[limit, counter])
    });
    let distance = match (end, step > 0) {
        (Imm(_), true) => compute(SubFrom, &[end, counter]),
        (Imm(end), false) => compute(AddImm, &[counter, Imm(-end)]),
        (_, true) => compute(Sub, &[end, counter]),
        (_, false) => compute(Sub, &[counter, end]),
    };
    if step.abs() > 1 {
        compute(Lsr, &[distance, Imm(step.abs().ilog2().into())]);
    }
    insts
}

/// The counter's value, if the block that leads to the loop sets it to a constant.
fn start(code: &Code, before: Block, counter: Register) -> Option<i64> {
    let inst =
        code.insts_backwards(before).map(|id| &code[id]).find(|inst| written(inst).intersects(units(counter)))?;
    let (Some(Constant), &[_, Imm(start)]) = (Mnemonic::of(inst), &inst.operands[..]) else { return None };
    Some(start)
}

/// The exact count, if it is known and fits the instruction.
fn known(count: &Count, start: i64) -> Option<i64> {
    let Imm(limit) = count.limit else { return None };
    let is_plain = [start, limit].iter().all(|bound| (0..1 << 30).contains(bound)) && (limit - start) % count.step == 0;
    Some((limit - start) / count.step).filter(|count| is_plain && (1..1024).contains(count))
}

fn convert(function: &mut Editor, block: Block, count: Count) {
    let entry = function.code().incoming(block).iter().copied().find(|&edge| function.code().source(edge) != block);
    let entry = entry.expect("one edge enters the loop");
    let mut before = function.code().source(entry);
    let known = start(function.code(), before, count.counter).and_then(|start| known(&count, start));
    if function[function.code().terminator(before)].op != Op::Generic(ir::Op::Jump) {
        let previous = function.code().previous_block(block).expect("the entry block is in no loop");
        before = function.split_edge(entry);
        if previous != function.code().source(entry) {
            function.move_block_after(before, previous);
        }
    }
    let set_up = |mnemonic: Mnemonic, count| mnemonic.inst(&[write(LOOP), count, Imm(0)]);
    let insts = match known {
        Some(known) => vec![set_up(LoopImm, Imm(known))],
        None => [computation(&count), vec![set_up(Loop, read(SCRATCH))]].concat(),
    };
    insts.into_iter().for_each(|inst| _ = function.insert_before(function.code().terminator(before), inst));

    let (end, compare) = (function.code().terminator(block), function[count.compare].clone());
    let mut branch = std::mem::replace(&mut function[end], LoopEnd.inst(&[read(LOOP)]).with_traits(Traits::TERMINATOR));
    function.erase(count.compare);
    if function.code().successors(block).next() != Some(block) {
        function.swap_edges(block);
        branch.operands[1] = Imm((branch.operands[1] == Imm(0)).into());
    }
    let &[repeat, exit] = function.code().outgoing(block) else { unreachable!("a branch has two edges") };
    if known.is_some() {
        if Some(function.code().target(exit)) != function.code().next_block(block) {
            function.split_edge(exit);
        }
        return;
    }
    let after = function.add_block_after(block, branch);
    function.insert_first(after, compare);
    function.duplicate_edge(repeat, after);
    function.move_edge_source(exit, after);
    function.add_edge(block, after, Likelihood::Even);
}
