//! The vector intrinsics of SSE and SSE2. Nearly all are named after their one instruction.

use crate::X64;
use ir::{Build, Conversion, FloatCondition, Inst, InstructionSet, Intrinsic, Native, Op, Results, Type, Value};

/// The front end has put the frame pointer and the stack pointer in the buffer's first and third words.
const SET_JUMP: &str = "lea 1f(%rip), %rcx; mov %rcx, 8($1); xor $0, $0; jmp 2f; 1: mov $$1, $0; 2:";
const LOST_BY_JUMP: &str = "returns_twice memory rbx rcx rdx rsi rdi r8 r9 r10 r11 r12 r13 r14 r15 xmm0 xmm1 xmm2 xmm3 \
                            xmm4 xmm5 xmm6 xmm7 xmm8 xmm9 xmm10 xmm11 xmm12 xmm13 xmm14 xmm15";

/// The intrinsic, its text, the constraints of its result and arguments, and what it overwrites.
const ASSEMBLY: &[(&str, &str, &[&str], &str)] = &[
    ("x86.sse2.pause", "pause", &[], "memory"),
    ("x86.sse2.lfence", "lfence", &[], "memory"),
    ("x86.sse.sfence", "sfence", &[], "memory"),
    ("x86.sse2.clflush", "clflush ($0)", &["r"], "memory"),
    ("x86.sse.ldmxcsr", "ldmxcsr ($0)", &["r"], "memory"),
    ("x86.sse.stmxcsr", "stmxcsr ($0)", &["r"], "memory"),
    ("x86.sse2.maskmov.dqu", "maskmovdqu $1, $0", &["x", "x", "{di}"], "memory"),
    ("x86.rdtsc", "rdtsc; shl $$32, %rdx; or %rdx, %rax", &["{ax}"], "rdx"),
    ("eh.sjlj.setjmp", SET_JUMP, &["{ax}", "{ax}"], LOST_BY_JUMP),
    ("eh.sjlj.longjmp", "mov ($0), %rbp; mov 16($0), %rsp; jmp *8($0)", &["{di}"], "memory"),
    ("thread.pointer", "mov %fs:0, $0", &["r"], "cc"),
];

impl InstructionSet for X64 {
    fn intrinsic(&self, build: &mut dyn Build, call: &Intrinsic) -> Option<Results> {
        match (call.name, call.args) {
            // x86 keeps its instruction cache coherent by itself.
            ("clear_cache", _) => return Some(Results::new()),
            ("x86.sse2.mfence", []) => {
                build.emit(Op::Fence(ir::Ordering::Sequential), Type::Void, &[]);
                return Some(Results::new());
            }
            _ => {}
        }
        let Some(&(_, text, constraints, clobbers)) = ASSEMBLY.iter().find(|row| row.0 == call.name) else {
            return Lowering(build).sse_intrinsic(call.name, call.args, call.ty());
        };
        call.as_assembly(build, text, constraints, clobbers)
    }
}

fn one(value: Value) -> Results {
    Results::from_slice(&[value])
}

struct Lowering<'a>(&'a mut dyn Build);

impl Build for Lowering<'_> {
    fn add(&mut self, inst: Inst) -> Value {
        self.0.add(inst)
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        self.0.leaf(op, ty)
    }

    fn inst(&self, value: Value) -> &Inst {
        self.0.inst(value)
    }
}

/// Operations of every target that are one instruction here on some lanes, but have no operation in the IR.
const GENERAL: [(&str, Type, &str); 12] = [
    ("sadd.sat", Type::I8, "paddsb"),
    ("sadd.sat", Type::I16, "paddsw"),
    ("uadd.sat", Type::I8, "paddusb"),
    ("uadd.sat", Type::I16, "paddusw"),
    ("ssub.sat", Type::I8, "psubsb"),
    ("ssub.sat", Type::I16, "psubsw"),
    ("usub.sat", Type::I8, "psubusb"),
    ("usub.sat", Type::I16, "psubusw"),
    ("umin", Type::I8, "pminub"),
    ("umax", Type::I8, "pmaxub"),
    ("smin", Type::I16, "pminsw"),
    ("smax", Type::I16, "pmaxsw"),
];

impl Lowering<'_> {
    fn sse_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Results> {
        if ty == Type::Void || !self.ty(*args.first()?).is_vector() {
            return None;
        }
        let Some(name) = stem.strip_prefix("x86.sse.").or(stem.strip_prefix("x86.sse2.")) else {
            let row =
                GENERAL.iter().find(|row| (row.0, row.1) == (stem, ty.lane()) && matches!(ty.bits(), 64 | 128))?;
            return Some(one(self.emit(Op::Native(Native::new(row.2, Type::Void, 0)), ty, args)));
        };
        let mut name = name.trim_end_matches(".128").replace('.', "");
        let (args, immediate) = match (&*name, args) {
            _ if name.contains("comi") => return self.first_lanes_compared(&name, args).map(one),
            ("rcpss" | "rsqrtss", &[vector]) => (vec![vector; 2], 0),
            (_, &[a, b, predicate]) => (vec![a, b], self.inst(predicate).as_constant().filter(|&it| it < 8)?),
            // The instruction wants the amount of a shift in a vector.
            (_, &[vector, amount]) if self.ty(amount) == Type::I32 => {
                name = name.replacen('i', "", 1);
                let zero = self.constant(Type::I32, 0);
                (vec![vector, self.emit(Op::Concat, Type::I32.repeated(4), &[amount, zero, zero, zero])], 0)
            }
            _ => (args.to_vec(), 0),
        };
        Some(one(self.emit(Op::Native(Native::new(&name, Type::Void, immediate as u8)), ty, &args)))
    }

    fn first_lanes_compared(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let relation = name.trim_start_matches('u').strip_prefix("comi")?;
        let condition = match relation.strip_suffix("ss").or(relation.strip_suffix("sd"))? {
            "eq" => FloatCondition::EQUAL,
            "neq" => FloatCondition::EQUAL.complement(),
            "lt" => FloatCondition::LESS,
            "le" => FloatCondition::LESS | FloatCondition::EQUAL,
            "gt" => FloatCondition::GREATER,
            "ge" => FloatCondition::GREATER | FloatCondition::EQUAL,
            _ => return None,
        };
        let vectors = <[Value; 2]>::try_from(args).ok()?;
        let ty =
            Some(self.ty(vectors[0])).filter(|&ty| ty.is_vector() && ty.lane().is_float() && self.all_are(args, ty))?;
        let first = self.constant(Type::I32, 0);
        let lanes = vectors.map(|vector| self.emit(Op::ExtractLane, ty.lane(), &[vector, first]));
        let holds = self.emit(Op::FloatCompare(condition), Type::I1, &lanes);
        Some(self.resize(holds, Type::I32, Conversion::ZeroExtend))
    }
}
