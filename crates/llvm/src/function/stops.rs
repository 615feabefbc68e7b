//! Puts a stop wherever an unoptimised build by clang starts a statement in its line table.
//!
//! That is at each instruction whose line differs from that of the one before it, be that the one before in the text
//! or the last of a block that leads to it. Only instructions that such a build has code for count.

use body::{Record, Site, Stop};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use ir::source::{Position, Scope};
use ir::{Block, Code, Function, Loc, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn add(function: &mut Function, visible: &PrimaryMap<Scope, Scope>) {
    let (code, records) = (&function.body.code, &mut function.body.records);
    let has_code = with_code(code);
    let rows = |block| {
        let located = code.insts(block).filter(|&inst| has_code[inst]).filter_map(|inst| Some((inst, code[inst].loc?)));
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

/// Which instructions an unoptimised build has machine code for.
fn with_code(code: &Code) -> SecondaryMap<Value, bool> {
    let mut is_needed: SecondaryMap<Value, bool> = SecondaryMap::with_capacity(code.inst_limit());
    for block in code.blocks() {
        for inst in code.insts(block) {
            let is_far = |arg: &&Value| code[inst].op == Op::Phi || code.block_of(**arg) != Some(block);
            code[inst].args.iter().filter(is_far).for_each(|&arg| is_needed[arg] = true);
        }
    }
    let mut has_code = SecondaryMap::with_capacity(code.inst_limit());
    for block in code.blocks() {
        for inst in code.insts_backwards(block) {
            let op = code[inst].op;
            let is_live = is_needed[inst] || op.has_effect();
            if is_live {
                code[inst].args.iter().for_each(|&arg| is_needed[arg] = true);
            }
            has_code[inst] = match op {
                Op::Phi | Op::Unreachable | Op::Expect => false,
                // A jump to the next block is dropped, unless that would leave nothing of its own block.
                Op::Jump => code.first(block) == Some(inst) || code.successors(block).next() != code.next_block(block),
                _ => is_live,
            };
        }
    }
    has_code
}
