//! Puts a stop wherever an unoptimised build by clang starts a statement in its line table.
//!
//! That is at each instruction whose line differs from that of the one before it, be that the one before in the text
//! or the last of a block that leads to it. Only instructions that such a build has code for count.

use super::Gap;
use body::{Record, Site, Stop};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::source::{Position, Scope};
use ir::{Binary, Block, Code, Function, Inst, Loc, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn add(function: &mut Function, vanished: &[(Gap, Option<Loc>)], visible: &PrimaryMap<Scope, Scope>) {
    let (code, records) = (&function.body.code, &mut function.body.records);
    let has_code = with_code(code);
    let mut before: FxHashMap<Value, Vec<Loc>> = FxHashMap::default();
    // A block that returns from a variadic function is compiled with more care, which leaves nothing of them.
    let is_tidied = |block| function.signature.fixed.is_some() && code[code.terminator(block)].op == Op::Return;
    for &(gap, loc) in vanished.iter().filter(|row| !is_tidied(row.0.block)) {
        before.entry(gap.next(code)).or_default().extend(loc);
    }
    let rows = |block| {
        let located = code.insts(block).flat_map(|inst| {
            let own = code[inst].loc.filter(|_| has_code[inst]);
            before.get(&inst).into_iter().flatten().copied().chain(own).map(move |loc| (inst, loc))
        });
        located.filter(|&(_, loc)| records.positions[loc].line != 0)
    };
    let line = |loc: Loc| {
        let Position { file, line, inlined_at, .. } = records.positions[loc];
        (file, line, inlined_at)
    };

    let mut last: SecondaryMap<Block, Option<Loc>> = SecondaryMap::new();
    code.blocks().for_each(|block| last[block] = rows(block).last().map(|row| row.1));
    let (mut starts, mut previous) = (Vec::new(), None);
    for block in code.blocks() {
        if code.predecessors(block).any(|predecessor| last[predecessor].map(line) != previous) && last[block].is_some()
        {
            previous = None;
        }
        starts.extend(rows(block).filter(|&(_, loc)| previous.replace(line(loc)) != Some(line(loc))));
    }

    let (mut counts, mut seen) = (FxHashMap::default(), FxHashSet::default());
    for (inst, loc) in starts {
        let Position { file, line, scope, function, inlined_at, .. } = records.positions[loc];
        let index = *counts.entry(function).and_modify(|count| *count += 1).or_insert(0);
        let leads = seen.insert((file, line, visible[scope], inlined_at));
        records.push(Site::Before(inst), Record::Stop(Stop { loc, index, leads }));
    }
}

/// Which instructions an unoptimised build has machine code of their own for.
fn with_code(code: &Code) -> SecondaryMap<Value, bool> {
    // Uses by live instructions. One from another block counts for two, since it keeps the value in a register.
    let mut uses: SecondaryMap<Value, u8> = SecondaryMap::with_capacity(code.inst_limit());
    for block in code.blocks() {
        for inst in code.insts(block) {
            let is_far = |arg: &&Value| code[inst].op == Op::Phi || code.block_of(**arg) != Some(block);
            code[inst].args.iter().filter(is_far).for_each(|&arg| uses[arg] = 2);
        }
    }
    let mut has_code = SecondaryMap::with_capacity(code.inst_limit());
    for block in code.blocks() {
        let mut next = code.terminator(block);
        for inst in code.insts_backwards(block) {
            let op = code[inst].op;
            if uses[inst] == 0 && !op.has_effect() {
                continue;
            }
            code[inst].args.iter().for_each(|&arg| uses[arg] = uses[arg].saturating_add(1));
            has_code[inst] = match op {
                Op::Phi | Op::Unreachable | Op::Expect => false,
                // A jump to the next block is dropped, unless that would leave nothing of its own block.
                Op::Jump => code.first(block) == Some(inst) || code.successors(block).next() != code.next_block(block),
                _ => uses[inst] != 1 || !is_folded(code, inst, &code[next]),
            };
            next = inst;
        }
    }
    has_code
}

/// Whether a value with one use becomes the memory operand of the instruction after it.
fn is_folded(code: &Code, value: Value, next: &Inst) -> bool {
    use Binary::*;
    let is_operand = |index| next.args.get(index) == Some(&value);
    let is_constant = |arg: Value| code[arg].as_constant().is_some();
    match (code[value].op, next.op) {
        (Op::Offset, Op::Load(_) | Op::Store(_)) => is_operand(0) && is_constant(code[value].args[1]),
        (Op::Load(access), _) if !access.is_plain() => false,
        (Op::Load(_), Op::Binary(Add | Sub | Mul | And | Or | Xor | FAdd | FSub | FMul | FDiv)) => is_operand(1),
        (Op::Load(_), Op::Compare(_)) => is_operand(1) || (is_operand(0) && is_constant(next.args[1])),
        _ => false,
    }
}
