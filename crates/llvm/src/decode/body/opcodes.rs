//! The names of operations and comparisons.

use ir::{Binary, Condition, Conversion, FloatCondition, Op};

pub fn binary(opcode: &[u8]) -> Option<Binary> {
    Some(match opcode {
        b"add" => Binary::Add,
        b"sub" => Binary::Sub,
        b"mul" => Binary::Mul,
        b"sdiv" => Binary::SDiv,
        b"udiv" => Binary::UDiv,
        b"srem" => Binary::SRem,
        b"urem" => Binary::URem,
        b"and" => Binary::And,
        b"or" => Binary::Or,
        b"xor" => Binary::Xor,
        b"shl" => Binary::Shl,
        b"lshr" => Binary::LShr,
        b"ashr" => Binary::AShr,
        b"fadd" => Binary::FAdd,
        b"fsub" => Binary::FSub,
        b"fmul" => Binary::FMul,
        b"fdiv" => Binary::FDiv,
        b"frem" => Binary::FRem,
        _ => return None,
    })
}

pub fn conversion(opcode: &[u8]) -> Option<Conversion> {
    Some(match opcode {
        b"trunc" => Conversion::Truncate,
        b"zext" => Conversion::ZeroExtend,
        b"sext" => Conversion::SignExtend,
        b"fptrunc" | b"fpext" => Conversion::FloatResize,
        b"fptosi" => Conversion::FloatToSigned,
        b"fptoui" => Conversion::FloatToUnsigned,
        b"sitofp" => Conversion::SignedToFloat,
        b"uitofp" => Conversion::UnsignedToFloat,
        b"bitcast" => Conversion::Bitcast,
        _ => return None,
    })
}

pub fn condition(predicate: &[u8]) -> Option<Op> {
    Some(Op::Compare(match predicate {
        b"eq" => Condition::Eq,
        b"ne" => Condition::Ne,
        b"slt" => Condition::SLt,
        b"sle" => Condition::SLe,
        b"sgt" => Condition::SGt,
        b"sge" => Condition::SGe,
        b"ult" => Condition::ULt,
        b"ule" => Condition::ULe,
        b"ugt" => Condition::UGt,
        b"uge" => Condition::UGe,
        _ => return None,
    }))
}

pub fn float_condition(predicate: &[u8]) -> Option<Op> {
    /// In the order of the bits of their outcomes.
    const PREDICATES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
    let outcomes = PREDICATES.iter().position(|known| known.as_bytes() == predicate)?;
    Some(Op::FloatCompare(FloatCondition::from_bits_truncate(outcomes as u8)))
}
