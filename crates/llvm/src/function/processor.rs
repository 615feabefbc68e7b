//! Intrinsics that are one instruction with an effect on the processor. They become inline assembly.

use super::{Builder, Parts};
use ir::{Arch, Asm, AsmOperand, Detail, Inst, Op, Type, Value};

/// The front end has put the frame pointer and the stack pointer in the buffer's first and third words.
const SET_JUMP: &str = "lea 1f(%rip), %rcx; mov %rcx, 8($1); xor $0, $0; jmp 2f; 1: mov $$1, $0; 2:";
const LOST_BY_JUMP: &str = "returns_twice memory rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 xmm0 xmm1 xmm2 xmm3 \
                            xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15";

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
    (Arch::X64, "eh.sjlj.setjmp", SET_JUMP, &["{ax}", "{ax}"], LOST_BY_JUMP),
    (Arch::X64, "eh.sjlj.longjmp", "mov ($0), %rbp; mov 16($0), %rsp; jmp *8($0)", &["{di}"], "memory"),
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
        // The jump would leave a shadow stack behind, and land on no mark.
        let is_set = |flag| self.module.metadata.module_flag(flag).is_some_and(|value| value != 0);
        if stem.starts_with("eh.") && (is_set("cf-protection-return") || is_set("cf-protection-branch")) {
            return None;
        }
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
        let asm = Asm {
            template: text.to_owned(),
            operands,
            clobbers: clobber.split(' ').map(str::to_owned).collect(),
            is_volatile: true,
        };
        (constraints.len() == outputs + args.len()).then(|| {
            let result = self.add(Inst::new(Op::Asm, ty, args).with_detail(Detail::Asm(asm)));
            std::iter::repeat_n(result, outputs).collect()
        })
    }
}
