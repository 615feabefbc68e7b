//! Operands of inline assembly on the x87 stack, by GCC's rules.
//!
//! The inputs are pushed before the statement, with `t` and `u` on top. The statement pops each input that is clobbered
//! or shares an output's place, and leaves its outputs on top of the others.

use super::build::Builder;
use super::mmx_operands::without_mmx_operands;
use crate::X64;
use codegen::select::Selector;
use ir::{Asm, AsmOperand, Error};
use mir::Inst;

/// The place that a constraint such as `{st(1)}` names, counting from the top.
pub fn x87_depth(constraint: &str) -> Option<usize> {
    match constraint.split_once("{st")?.1.split_once('}')?.0 {
        "" => Some(0),
        number => number.trim_matches(['(', ')']).parse().ok(),
    }
}

/// Of these operands, those on the stack, from the top. Any place suits `f`, so it comes last.
fn in_order(asm: &Asm, outputs: bool, depth: impl Fn(&AsmOperand) -> Option<usize>) -> Result<Vec<usize>, Error> {
    let operands = asm.operands.iter().enumerate().filter(|(_, it)| it.is_output == outputs && !it.is_indirect);
    let is_free = |it: &AsmOperand| it.ty.is_float() && it.constraint.contains('f') && !it.constraint.contains('{');
    let place = |it: &AsmOperand| depth(it).or(is_free(it).then_some(usize::MAX));
    let mut places: Vec<_> = operands.filter_map(|(number, it)| Some((place(it)?, number))).collect();
    places.sort_unstable();
    if places.len() > 8 || places.iter().enumerate().any(|(at, &(depth, _))| depth != at && depth != usize::MAX) {
        return Err(Error::new(
            "the x87 operands of inline assembly must fill the top of the stack, one to a register",
        ));
    }
    if places
        .iter()
        .any(|&(_, number)| !matches!(asm.operands[number].ty, ir::Type::F32 | ir::Type::F64 | ir::Type::F80))
    {
        return Err(Error::new("an x87 operand of inline assembly must be a `float`, a `double` or a `long double`"));
    }
    Ok(places.into_iter().map(|(_, number)| number).collect())
}

impl Builder<'_, '_> {
    pub fn inline_assembly(&mut self, inst: &Inst) -> Result<(), Error> {
        let (asm, values) = Selector::asm_operands(inst)?;
        if !codegen::assembly::has_text(asm) {
            return self.asm_on(asm, &values, &X64);
        }
        let moving = without_mmx_operands(asm)?;
        let asm = moving.as_ref().unwrap_or(asm);
        let outputs = in_order(asm, true, |output| x87_depth(&output.constraint))?;
        let shared = |input: &AsmOperand| outputs.iter().position(|&output| input.constraint.parse() == Ok(output));
        let inputs = in_order(asm, false, |input| x87_depth(&input.constraint).or(shared(input)))?;
        let is_clobbered = |depth| asm.clobbers.iter().any(|name| x87_depth(&format!("{{{name}}}")) == Some(depth));
        let is_popped = |(depth, &input): (usize, &usize)| {
            let operand = &asm.operands[input];
            let is_named = x87_depth(&operand.constraint).is_some();
            shared(operand).is_some() || (is_named && (depth < outputs.len() || is_clobbered(depth)))
        };
        let kept = inputs.iter().enumerate().filter(|&input| !is_popped(input)).count();
        let mut placed = asm.clone();
        for (depth, &number) in outputs.iter().enumerate().chain(inputs.iter().enumerate()) {
            placed.operands[number].constraint = format!("{{st({depth})}}");
        }
        inputs.iter().rev().for_each(|&input| self.x87_push(values[input]));
        self.asm_on(&placed, &values, &X64)?;
        outputs.iter().for_each(|&output| self.x87_pop(values[output]));
        (0..kept).for_each(|_| self.x87_drop());
        Ok(())
    }
}
