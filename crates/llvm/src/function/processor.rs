//! Intrinsics that are one instruction with an effect on the processor. They become inline assembly.

use super::{Builder, Parts};
use ir::{Arch, Asm, AsmOperand, Detail, Inst, Op, Type, Value};

/// The target, the intrinsic, its text, the constraints of its result and arguments, and what it overwrites.
const INTRINSICS: &[(Arch, &str, &str, &[&str], &str)] = &[
    (Arch::X64, "x86.sse2.pause", "pause", &[], "memory"),
    (Arch::X64, "x86.sse2.lfence", "lfence", &[], "memory"),
    (Arch::X64, "x86.sse.sfence", "sfence", &[], "memory"),
    (Arch::X64, "x86.sse2.clflush", "clflush ($0)", &["r"], "memory"),
    (Arch::X64, "x86.sse.ldmxcsr", "ldmxcsr ($0)", &["r"], "memory"),
    (Arch::X64, "x86.sse.stmxcsr", "stmxcsr ($0)", &["r"], "memory"),
    (Arch::X64, "x86.sse2.maskmov.dqu", "maskmovdqu $1, $0", &["x", "x", "{di}"], "memory"),
    (Arch::X64, "x86.rdtsc", "rdtsc; shl $$32, %rdx; or %rdx, %rax", &["{ax}"], "rdx"),
    (Arch::Aarch64, "aarch64.hint", "hint #$0", &["i"], "memory"),
    (Arch::Aarch64, "aarch64.dmb", "dmb #$0", &["i"], "memory"),
    (Arch::Aarch64, "aarch64.dsb", "dsb #$0", &["i"], "memory"),
    (Arch::Aarch64, "aarch64.isb", "isb #$0", &["i"], "memory"),
    (Arch::X64, "thread.pointer", "mov %fs:0, $0", &["r"], "cc"),
    (Arch::Aarch64, "thread.pointer", "mrs $0, tpidr_el0", &["r"], "cc"),
];

impl Builder<'_> {
    pub(super) fn processor_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Parts> {
        let &(.., text, constraints, clobber) =
            INTRINSICS.iter().find(|row| (row.0, row.1) == (self.module.arch, stem))?;
        let outputs = usize::from(ty != Type::Void);
        let types = (outputs == 1).then_some(ty).into_iter().chain(args.iter().map(|&arg| self.ty(arg)));
        let operand = |(number, (ty, constraint)): (usize, (Type, &&str))| AsmOperand {
            constraint: (*constraint).to_owned(),
            is_output: number < outputs,
            is_early: false,
            is_indirect: false,
            ty,
        };
        let operands = types.zip(constraints).enumerate().map(operand).collect();
        let asm = Asm { template: text.to_owned(), operands, clobbers: vec![clobber.to_owned()], is_volatile: true };
        (constraints.len() == outputs + args.len()).then(|| {
            let result = self.add(Inst::new(Op::Asm, ty, args).with_detail(Detail::Asm(asm)));
            std::iter::repeat_n(result, outputs).collect()
        })
    }
}
