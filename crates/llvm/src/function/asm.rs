//! Inline assembly, whose constraints say which arguments and results its operands are.

use super::{Builder, Parts};
use crate::cursor::Result;
use crate::types::Ty;
use ir::{Asm, AsmOperand, Detail, Inst, Op, Param, Signature, Type, Value};

impl Builder<'_> {
    /// Whether the last result of a call is the one that an `asm goto` was given.
    pub(super) fn tells_way_out(&self, result: Value) -> bool {
        let call = if let Op::Result(_) = self.inst(result).op { self.inst(result).args[0] } else { result };
        matches!(self.inst(call).detail.as_deref(), Some(Detail::Asm(asm)) if asm.labels() > 0)
    }

    /// Reads what follows `asm`. The signature holds the results.
    pub(super) fn inline_assembly(&mut self, mut signature: Signature) -> Result<Parts> {
        let is_volatile = self.cursor.eat_word("sideeffect");
        self.cursor.eat_word("alignstack");
        let is_intel = self.cursor.eat_word("inteldialect");
        self.cursor.eat_word("unwind");
        let template = self.cursor.string()?;
        let is_readable = !is_intel || template.is_empty() || self.module.options.verify_only;
        self.require(is_readable, "assembly in Intel's syntax is not supported: compile without `-masm=intel`")?;
        self.cursor.expect(b',')?;
        let constraints = self.cursor.string()?;
        let arguments = self.arguments(None, &mut signature)?;
        self.bundles(false)?;
        let is_flat = arguments.values.len() == arguments.attributes.len();
        self.require(is_flat, "an aggregate in a register is not supported as an operand of assembly")?;

        let mut asm = Asm { template, operands: Vec::new(), clobbers: Vec::new(), is_volatile };
        let (mut results, mut inputs) = (signature.results.iter(), signature.params.iter().zip(&arguments.attributes));
        for constraint in constraints.split(',').filter(|constraint| !matches!(*constraint, "" | "!i")) {
            if let Some(clobber) = constraint.strip_prefix('~') {
                asm.clobbers.push(match clobber.trim_matches(['{', '}']) {
                    "dirflag" | "fpsr" | "flags" => "cc".to_owned(),
                    name => name.to_owned(),
                });
                continue;
            }
            let letters = constraint.trim_start_matches(['=', '&', '*', '%']);
            let has = |mark| constraint[..constraint.len() - letters.len()].contains(mark);
            let (is_output, is_early, is_indirect) = (has('='), has('&'), has('*'));
            let ty = match (is_output, is_indirect) {
                (true, false) => results.next().map(|result| result.ty),
                (_, false) => inputs.next().map(|input| input.0.ty),
                (_, true) => inputs
                    .next()
                    .filter(|input| input.0.ty == self.pointer())
                    .map(|input| if let Some(Ty::Value(ty)) = input.1.element { ty } else { Type::Void }),
            };
            let Some(ty) = ty else { return self.cursor.fail(MISMATCH) };
            asm.operands.push(AsmOperand { constraint: letters.to_owned(), is_output, is_early, is_indirect, ty });
        }
        self.require(results.next().is_none() && inputs.next().is_none(), MISMATCH)?;
        asm.clobbers.dedup();
        let labels = constraints.split(',').filter(|&constraint| constraint == "!i").count();
        if labels > 0 {
            asm.operands.push(AsmOperand::way_out(labels));
            signature.results.push(Param::plain(Type::I32));
        }
        let inst = Inst::new(Op::Asm, Type::Void, &arguments.values).with_detail(Detail::Asm(asm));
        Ok(self.with_results(inst, &signature.results))
    }
}

const MISMATCH: &str = "the constraints do not match the assembly's operands";
