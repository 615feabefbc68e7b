//! The intrinsics that are a few lines of assembly here.

use ir::{Binary, Build, Intrinsic, Op, Results, Type};

/// The front end has put the frame pointer and the stack pointer in the buffer's first and third words.
const SET_JUMP: &str = "lea 1f(%rip), %rcx; mov %rcx, 8($1); xor $0, $0; jmp 2f; 1: mov $$1, $0; 2:";
const LOST_BY_JUMP: &str = "returns_twice memory rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 xmm0 xmm1 xmm2 xmm3 \
                            xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15";
/// C numbers the rounding modes in another order than the processor. `0x2d` and `0xc9` are tables of two bits each.
const GET_ROUNDING: &str = "fnstcw -8(%rsp); movzwl -8(%rsp), %ecx; shr $$9, %ecx; and $$6, %ecx; mov $$0x2d, $0; \
                            shr %cl, $0; and $$3, $0";
const SET_ROUNDING: &str = "lea 4(${0:q},${0:q}), %ecx; mov $$0xc9, %eax; shl %cl, %eax; and $$0xc00, %eax; \
                            fnstcw -8(%rsp); andw $$~0xc00, -8(%rsp); or %ax, -8(%rsp); fldcw -8(%rsp); shl $$3, %eax; \
                            stmxcsr -8(%rsp); andl $$~0x6000, -8(%rsp); or %eax, -8(%rsp); ldmxcsr -8(%rsp)";

/// The intrinsic, its text, the constraints of its result and arguments, and what it overwrites.
const ASSEMBLY: &[(&str, &str, &[&str], &str)] = &[
    ("eh.sjlj.setjmp", SET_JUMP, &["{ax}", "{ax}"], LOST_BY_JUMP),
    ("eh.sjlj.longjmp", "mov ($0), %rbp; mov 16($0), %rsp; jmp *8($0)", &["{di}"], "memory"),
    ("eh.unwind.init", "", &[], "rbx rbp r12 r13 r14 r15"),
    ("thread.pointer", "mov %fs:0, $0", &["r"], "cc"),
    ("readcyclecounter", "rdtsc; shl $$32, %rdx; or %rdx, %rax", &["{ax}"], "rdx"),
    ("get.rounding", GET_ROUNDING, &["r"], "rcx redzone"),
    ("flt.rounds", GET_ROUNDING, &["r"], "rcx redzone"),
    ("set.rounding", SET_ROUNDING, &["r"], "rax rcx redzone"),
    ("x86.flags.read.u64", "pushfq; popq $0", &["r"], "redzone"),
    ("x86.flags.write.u64", "pushq $0; popfq", &["r"], "redzone"),
    ("x86.xbegin", "mov $$-1, $0; xbegin 1f; 1:", &["{ax}"], "memory"),
    ("x86.rdpkru", "xor %ecx, %ecx; rdpkru", &["{ax}"], "rcx rdx"),
    ("x86.wrpkru", "xor %ecx, %ecx; xor %edx, %edx; wrpkru", &["{ax}"], "rcx rdx memory"),
    ("address_space.256", "rdgsbase $0", &["r"], "cc"),
    ("address_space.256.load", "mov %gs:($1), $0", &["r", "r"], "memory"),
    ("address_space.256.store", "mov $0, %gs:($1)", &["r", "r"], "memory"),
    ("address_space.257", "rdfsbase $0", &["r"], "cc"),
    ("address_space.257.load", "mov %fs:($1), $0", &["r", "r"], "memory"),
    ("address_space.257.store", "mov $0, %fs:($1)", &["r", "r"], "memory"),
];

pub fn lower(build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
    let above_frame_pointer = match call.name {
        "read_register.rbp" => 0,
        "eh.dwarf.cfa" => 16,
        name => {
            let &(_, text, constraints, clobbers) = ASSEMBLY.iter().find(|row| row.0 == name)?;
            return call.as_assembly(build, text, constraints, clobbers);
        }
    };
    let frame = build.emit(Op::FrameAddress(0), Type::I64, &[]);
    Some(Results::from_slice(&[build.binary_with(Binary::Add, frame, above_frame_pointer)]))
}
