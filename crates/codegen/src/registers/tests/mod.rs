//! Allocates generated functions for a small machine, and judges the result by the checker and by running it.

mod generate;
mod machine;

use super::{allocate, coalesce, phis, two_address};
use crate::allocation::Setting;
use crate::late::wrap::Wrapping;
use crate::late::{constants, jumps, layout, moves, tails};
use generate::{empty_function, generate};
use ir::Type;
use machine::{MACHINE, MIX, OBSERVE, Toy, WORD, observe};
use mir::{Constraint, Editor, Function, Inst, Operand, Place, Register, Traits, check_allocation};

fn allocated(mut function: Function, optimise: bool) -> Result<Function, ir::Error> {
    let setting = Setting { machine: &MACHINE, target: &Toy, optimise, for_size: false };
    if optimise {
        constants::hoist(&mut Editor::new(&mut function));
    }
    phis::run(&mut Editor::new(&mut function));
    two_address::run(&mut Editor::new(&mut function), setting);
    if optimise {
        coalesce::run(&mut Editor::new(&mut function), &MACHINE);
    }
    allocate::run(&mut Editor::new(&mut function), setting)?;
    Ok(function)
}

#[test]
fn generated_functions_keep_their_meaning() {
    for seed in 0..700 {
        let original = generate(seed, 1 + seed as usize % 24);
        let function =
            allocated(original.clone(), seed % 5 != 0).unwrap_or_else(|error| panic!("seed {seed}: {error:?}"));
        assert_eq!(check_allocation(&function, &MACHINE), Ok(()), "seed {seed}");
        for input in 0..2 {
            assert!(observe(&function, input) == observe(&original, input), "seed {seed}");
        }
    }
}

#[test]
fn the_late_passes_keep_the_meaning_too() {
    for seed in 0..400 {
        let original = generate(seed, 1 + seed as usize % 24);
        let mut function = allocated(original.clone(), true).unwrap();
        function.is_anchored = seed % 4 == 0;
        moves::tidy(&mut Editor::new(&mut function), &MACHINE);
        jumps::skip(&mut Editor::new(&mut function));
        tails::duplicate(&mut Editor::new(&mut function));
        layout::lay_out(&mut Editor::new(&mut function), true);
        assert!(observe(&function, 0) == observe(&original, 0), "seed {seed}");
    }
}

#[test]
fn a_shrunk_frame_is_there_whenever_it_is_needed() {
    let mut shrunk = 0;
    for seed in 0..1500 {
        let original = generate(seed, 3 + seed as usize % 3);
        let mut function = allocated(original.clone(), true).unwrap();
        let Some(Wrapping { starts, exits }) = Wrapping::shrunk(&mut Editor::new(&mut function), &MACHINE) else {
            continue;
        };
        shrunk += 1;
        let code = &function.body.code;
        let mut on_entry = vec![None; code.block_limit()];
        let mut pending = vec![(code.entry(), false)];
        while let Some((block, is_framed)) = pending.pop() {
            if let Some(known) = on_entry[block.as_u32() as usize].replace(is_framed) {
                assert_eq!(known, is_framed, "seed {seed}: paths to {block} disagree");
                continue;
            }
            assert!(!(is_framed && starts.contains(&block)), "seed {seed}: {block} sets up a second frame");
            let is_framed = is_framed || starts.contains(&block);
            let is_volatile = |place| matches!(place, Place::Register(Register(0..4 | 6 | 7)));
            let needs = |inst: &Inst| !inst.clobbers.is_empty() || !inst.regs().all(|reg| is_volatile(reg.place));
            let is_needed = exits.contains(&block) || code.insts(block).any(|inst| needs(&code[inst]));
            assert!(is_framed || !is_needed, "seed {seed}: {block} has no frame");
            let is_framed = is_framed && !exits.contains(&block);
            assert!(!is_framed || !code.outgoing(block).is_empty(), "seed {seed}: {block} returns with a frame");
            pending.extend(code.successors(block).map(|next| (next, is_framed)));
        }
        assert!(observe(&function, 0) == observe(&original, 0), "seed {seed}");
    }
    assert!(shrunk > 20, "only {shrunk} frames were shrunk");
}

/// Defines this many values, and then uses them all at once.
fn using_at_once(count: i64) -> Function {
    let mut function = empty_function();
    let block = function.body.code.append_block();
    let mut uses = Vec::new();
    for number in 0..count {
        let value = function.add_value(Type::I32, Constraint::Class(WORD));
        function.body.code.append(block, Inst::new(MIX, &[Operand::def(value), Operand::Imm(number)]));
        uses.push(Operand::using(value));
    }
    function.body.code.append(block, Inst::new(OBSERVE, &uses).with_traits(Traits::TERMINATOR));
    function
}

#[test]
fn the_checker_catches_swapped_registers() {
    let mut function = allocated(using_at_once(2), true).unwrap();
    assert_eq!(check_allocation(&function, &MACHINE), Ok(()));
    let last = function.body.code.terminator(function.body.code.entry());
    let mut regs: Vec<_> = function.body.code[last].regs_mut().collect();
    (regs[0].place, regs[1].place) = (regs[1].place, regs[0].place);
    let fault = check_allocation(&function, &MACHINE).unwrap_err();
    assert_eq!(fault, "i1 in b0: v0 is needed in r1, but this overwrites it");
}

#[test]
fn the_checker_catches_every_changed_register_that_changes_the_result() {
    let mut caught = 0;
    for seed in 0..600 {
        let original = generate(seed, 6);
        let mut function = allocated(original.clone(), true).unwrap();
        let insts: Vec<_> = function.body.code.all_insts().collect();
        let mut regs = function.body.code[insts[seed as usize % insts.len()]].regs_mut();
        let Some(reg) = regs.find(|reg| matches!(reg.place, Place::Register(Register(0..6)))) else { continue };
        reg.place = Place::Register(Register((seed / 7 % 6) as u8));
        drop(regs);
        if observe(&function, 0) != observe(&original, 0) {
            assert!(check_allocation(&function, &MACHINE).is_err(), "seed {seed}");
            caught += 1;
        }
    }
    assert!(caught > 80, "only {caught} changes mattered");
}

#[test]
fn an_instruction_that_needs_too_many_registers_is_refused() {
    assert!(allocated(using_at_once(6), true).is_ok());
    let error = allocated(using_at_once(7), true).err().unwrap();
    assert_eq!(error.message, "an instruction needs more registers than there are");
}
