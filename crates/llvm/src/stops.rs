//! Puts a stop wherever an unoptimised build by clang starts a statement in its line table.
//!
//! That is at each instruction whose line differs from that of the one before it, be that the one before in the text
//! or the last of a block that leads to it. Only instructions that such a build has code for count.

use crate::decode::Module;
use crate::lower::Lowered;
use crate::source::Description;
use body::{Record, Records, Site, Stop};
use cranelift_entity::SecondaryMap;
use ir::source::Position;
use ir::{Arch, Attributes, Binary, Block, Code, Function, Inst, Loc, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What the line table of an unoptimised build has at an instruction.
#[derive(Clone, Copy)]
enum Row {
    At(Loc),
    /// The lines of an `always_inline` callee, which even that build puts in the place of its call.
    Callee,
}

pub fn place(Lowered { mut function, vanished, .. }: Lowered, module: &Module, description: &Description) -> Function {
    let (code, records) = (&function.body.code, &mut function.body.records);
    let has_code =
        with_code(code, module.types.arch, function.signature.attributes.contains(Attributes::ALWAYS_INLINE));
    let mut before: FxHashMap<Value, Vec<Loc>> = FxHashMap::default();
    // A block that returns from a variadic function is compiled with more care, which leaves nothing of them.
    let is_tidied = |block| function.signature.fixed.is_some() && code[code.terminator(block)].op == Op::Return;
    for &(gap, loc) in vanished.iter().filter(|row| !is_tidied(row.0.block)) {
        before.entry(gap.next(code)).or_default().extend(loc);
    }
    let rows = |block| {
        let all = code.insts(block).flat_map(|inst| {
            let own =
                code[inst].loc.filter(|_| has_code[inst] && !has_stale_position(code, records, inst)).map(Row::At);
            let own = if is_inlined(code, inst, module) { Some(Row::Callee) } else { own };
            before.get(&inst).into_iter().flatten().map(|&loc| Row::At(loc)).chain(own).map(move |row| (inst, row))
        });
        all.filter(|&(_, row)| !matches!(row, Row::At(loc) if records.positions[loc].line == 0))
    };
    let line = |row| {
        let Row::At(loc) = row else { return None };
        let Position { file, line, inlined_at, .. } = records.positions[loc];
        Some((file, line, inlined_at))
    };

    // That build reads a memory operand after the stop, and so sees what a debugger wrote there.
    let first_folded = |inst: Value| {
        let is_folded = |&inst: &Value| !has_code[inst] && matches!(code[inst].op, Op::Load(_) | Op::Offset);
        let previous = |&inst: &Value| code.previous(inst).filter(|it| is_folded(it) && !before.contains_key(&inst));
        std::iter::successors(Some(inst), previous).last().unwrap_or(inst)
    };

    let mut last: SecondaryMap<Block, Option<Row>> = SecondaryMap::new();
    code.blocks().for_each(|block| last[block] = rows(block).last().map(|row| row.1));
    let (mut starts, mut previous) = (Vec::new(), None);
    for block in code.blocks().filter(|&block| last[block].is_some()) {
        if code.predecessors(block).any(|predecessor| last[predecessor].and_then(line) != previous) {
            previous = None;
        }
        for (inst, row) in rows(block) {
            if std::mem::replace(&mut previous, line(row)) != previous
                && let Row::At(loc) = row
            {
                starts.push((first_folded(inst), loc));
            }
        }
    }

    let (mut counts, mut seen) = (FxHashMap::default(), FxHashSet::default());
    for (inst, loc) in starts {
        let Position { file, line, scope, function, inlined_at, .. } = records.positions[loc];
        let index = *counts.entry(function).and_modify(|count| *count += 1).or_insert(0);
        let leads = seen.insert((file, line, description.visible[scope], inlined_at));
        records.push(Site::Before(inst), Record::Stop(Stop { loc, index, leads }));
    }
    function
}

/// Whether this is a call that an unoptimised build replaces by code with lines of its own.
fn is_inlined(code: &Code, inst: Value, module: &Module) -> bool {
    let inst = &code[inst];
    let is_forced = inst.signature().is_some_and(|signature| signature.attributes.contains(Attributes::ALWAYS_INLINE));
    let has_lines = |callee| module.symbols.definition(callee).is_some_and(|it| it.header.subprogram.is_some());
    is_forced && matches!(code[inst.args[0]].op, Op::Address(callee, 0) if has_lines(callee))
}

/// Which instructions an unoptimised build has machine code of their own for.
fn with_code(code: &Code, arch: Arch, is_always_inlined: bool) -> SecondaryMap<Value, bool> {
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
                // `return 1;` has none in an inlined call either, but is a line that a user may break on.
                Op::Return => !is_always_inlined || !code[inst].args.is_empty(),
                // Elsewhere that build keeps every jump, and has no instruction that computes with memory.
                Op::Jump | Op::Load(_) if arch != Arch::X64 => true,
                // A jump to the next block is dropped, unless that would leave nothing of its own block.
                Op::Jump => code.first(block) == Some(inst) || code.successors(block).next() != code.next_block(block),
                _ => uses[inst] != 1 || !is_folded(code, inst, &code[next]),
            };
            next = inst;
        }
    }
    has_code
}

/// Whether this jump only leads from one label to the next. clang gives it the position of the statement above, which
/// does not run on the way.
fn has_stale_position(code: &Code, records: &Records<Value>, jump: Value) -> bool {
    let above = || code.previous_block(code.block_of(jump)?).map(|above| code.terminator(above));
    code[jump].op == Op::Jump
        && records.at(Site::Before(jump)).any(|record| matches!(record, Record::Label(..)))
        && above().is_some_and(|above| code[above].loc == code[jump].loc)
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
