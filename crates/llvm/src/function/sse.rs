//! The vector intrinsics of SSE and SSE2. Nearly all are named after their one instruction.

use super::{Builder, Parts, one};
use ir::{Conversion, FloatCondition, Native, Op, Type, Value};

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

impl Builder<'_> {
    pub(super) fn sse_intrinsic(&mut self, stem: &str, args: &[Value], ty: Type) -> Option<Parts> {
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
