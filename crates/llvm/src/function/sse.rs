//! The intrinsics of x86-64's base instruction set. Each is one instruction, so it becomes inline assembly.

use super::{Builder, Parts, one};
use ir::{Asm, AsmOperand, Conversion, Detail, FloatCondition, Inst, Op, Type, Value};

/// From two vectors to the first.
const BINARY: [&str; 26] = [
    "minps", "minss", "minpd", "minsd", "maxps", "maxss", "maxpd", "maxsd", "cvtsd2ss", "packsswb", "packssdw",
    "packuswb", "pavgb", "pavgw", "pmaddwd", "pmulhw", "pmulhuw", "psadbw", "psllw", "pslld", "psllq", "psraw",
    "psrad", "psrlw", "psrld", "psrlq",
];
const UNARY: [&str; 9] =
    ["cvtpd2dq", "cvtpd2ps", "cvtps2dq", "cvttpd2dq", "cvttps2dq", "rcpps", "rcpss", "rsqrtps", "rsqrtss"];
/// From a vector to an integer.
const SUMMARY: [&str; 7] = ["movmskps", "movmskpd", "pmovmskb", "cvtss2si", "cvtsd2si", "cvttss2si", "cvttsd2si"];

impl Builder<'_> {
    pub(super) fn sse_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Parts> {
        let name = ["x86.sse.", "x86.sse2.", "x86."].iter().find_map(|prefix| stem.strip_prefix(prefix))?;
        let name = name.trim_end_matches(".128").trim_end_matches("64").replace('.', "");
        let by_count = name.replacen('i', "", 1);
        let (template, constraints, clobber): (_, &[_], _) = match (&*name, args.len()) {
            (name, 2) if BINARY.contains(&name) => (format!("{name} $2, $0"), &["x", "0", "x"], "cc"),
            (name, 1) if UNARY.contains(&name) => (format!("{name} $0, $0"), &["x", "0"], "cc"),
            (name, 1) if SUMMARY.contains(&name) => (format!("{name} $1, $0"), &["r", "x"], "cc"),
            (_, 2) if name.starts_with("ps") && BINARY.contains(&&*by_count) => {
                (format!("movd $2, %xmm15; {by_count} %xmm15, $0"), &["x", "0", "r"], "xmm15")
            }
            ("cmpps" | "cmpss" | "cmppd" | "cmpsd", 3) => (format!("{name} $3, $2, $0"), &["x", "0", "x", "i"], "cc"),
            ("pause" | "lfence" | "sfence", 0) => (name, &[], "memory"),
            ("clflush" | "ldmxcsr" | "stmxcsr", 1) => (format!("{name} ($0)"), &["r"], "memory"),
            ("rdtsc", 0) => ("rdtsc; shl $$32, %rdx; or %rdx, %rax".to_owned(), &["{ax}"], "rdx"),
            _ => return self.first_lanes_compared(&name, args).map(one),
        };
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
        let asm = Asm { template, operands, clobbers: vec![clobber.to_owned()], is_volatile: true };
        (constraints.len() == outputs + args.len()).then(|| {
            let result = self.add(Inst::new(Op::Asm, ty, args).with_detail(Detail::Asm(asm)));
            std::iter::repeat_n(result, outputs).collect()
        })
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
