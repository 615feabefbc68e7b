//! Builds operations on vectors from the instructions of NEON.

use crate::{Aarch64, neon};
use codegen::{Packer, Shuffle, Vectors};
use ir::Binary::*;
use ir::Conversion::*;
use ir::Unary::*;
use ir::{Condition, FloatCondition, Native, Op, Type};
use mir::Value;

/// A vector of this many bytes, with integer lanes of `width` bytes.
fn lanes_of(width: usize, bytes: usize) -> Type {
    Type::int(8 * width as u32).repeated((bytes / width) as u32)
}

/// The instruction, if it exists for these lanes.
fn try_emit(packer: &mut Packer, native: Native, result: Type, args: &[Value]) -> Option<Value> {
    neon::find(native).map(|_| packer.emit(native, result, args))
}

/// The instruction that does an operation to each lane, and whether it is one that knows only bytes.
fn lane_wise(op: Op) -> Option<(&'static str, bool)> {
    let name = match op {
        Op::Select => return Some(("bsl", true)),
        Op::Binary(And) => return Some(("and", true)),
        Op::Binary(Or) => return Some(("orr", true)),
        Op::Binary(Xor) => return Some(("eor", true)),
        Op::Binary(Add) => "add",
        Op::Binary(Sub) => "sub",
        Op::Binary(Mul) => "mul",
        Op::Binary(Shl) => "ushl",
        Op::Binary(FAdd) => "fadd",
        Op::Binary(FSub) => "fsub",
        Op::Binary(FMul) => "fmul",
        Op::Binary(FDiv) => "fdiv",
        Op::Binary(FMin) => "fminnm",
        Op::Binary(FMax) => "fmaxnm",
        Op::Unary(LeadingZeros) => "clz",
        Op::Unary(CountOnes) => "cnt",
        Op::Unary(ReverseBits) => "rbit",
        Op::Unary(FNeg) => "fneg",
        Op::Unary(FAbs) => "fabs",
        Op::Unary(Sqrt) => "fsqrt",
        Op::Unary(Floor) => "frintm",
        Op::Unary(Ceil) => "frintp",
        Op::Unary(FTrunc) => "frintz",
        Op::Unary(Rint) => "frintx",
        Op::Unary(Round) => "frinta",
        Op::Compare(Condition::Eq) => "cmeq",
        Op::Compare(Condition::SGt) => "cmgt",
        Op::Compare(Condition::SGe) => "cmge",
        Op::Compare(Condition::UGt) => "cmhi",
        Op::Compare(Condition::UGe) => "cmhs",
        Op::FloatCompare(FloatCondition::EQUAL) => "fcmeq",
        Op::FloatCompare(FloatCondition::GREATER) => "fcmgt",
        Op::FloatCompare(it) if it == FloatCondition::GREATER | FloatCondition::EQUAL => "fcmge",
        Op::Convert(SignedToFloat) => "scvtf",
        Op::Convert(UnsignedToFloat) => "ucvtf",
        Op::Convert(FloatToSigned) => "fcvtzs",
        Op::Convert(FloatToUnsigned) => "fcvtzu",
        _ => return None,
    };
    Some((name, false))
}

fn shift(packer: &mut Packer, op: ir::Binary, ty: Type, [vector, amounts]: [Value; 2]) -> Option<Value> {
    let (by_constant, by_lanes) = match op {
        Shl => ("shl", None),
        LShr => ("ushr", Some("ushl")),
        _ => ("sshr", Some("sshl")),
    };
    let amount = packer.splat_of(ty, amounts).and_then(|amount| packer.known(amount));
    amount.and_then(|amount| try_emit(packer, Native::new(by_constant, ty, amount as u8), ty, &[vector])).or_else(
        || {
            // A shift left by a negative amount goes right.
            let name = by_lanes?;
            let negated = packer.emit(Native::new("neg", ty, 0), ty, &[amounts]);
            Some(packer.emit(Native::new(name, ty, 0), ty, &[vector, negated]))
        },
    )
}

/// One instruction for an operation together with those that compute its arguments.
fn fused(packer: &mut Packer, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let made_by = |name, on, vector| packer.made_by(Native::new(name, on, 0), vector);
    let bytes = lanes_of(1, ty.bytes() as usize);
    let (name, on, args) = match (op, args) {
        (Op::MulAdd, &[a, b, addend]) => match (made_by("fneg", ty, a), made_by("fneg", ty, b)) {
            (Some(a), _) => ("fmls", ty, vec![addend, a[0], b]),
            (_, Some(b)) => ("fmls", ty, vec![addend, a, b[0]]),
            _ => ("fmla", ty, vec![addend, a, b]),
        },
        (Op::Binary(Xor), &[a, b]) if packer.known(b)?.trailing_ones() >= ty.bits() => ("not", bytes, vec![a]),
        (Op::Binary(And), &[a, b]) => {
            let without = |kept, dropped| Some(vec![kept, made_by("not", bytes, dropped)?[0]]);
            ("bic", bytes, without(a, b).or_else(|| without(b, a))?)
        }
        (Op::Binary(Sub), &[a, b]) if packer.known(a) == Some(0) => ("neg", ty, vec![b]),
        (Op::Binary(op @ (Add | Sub)), &[a, b]) => {
            let narrow = Type::int(ty.lane().bits() / 2).repeated(ty.lanes());
            let products = [
                ("mul", ty, ["mla", "mls"]),
                ("smull", narrow, ["smlal", "smlsl"]),
                ("umull", narrow, ["umlal", "umlsl"]),
            ];
            let accumulated = products.into_iter().find_map(|(product, on, names)| {
                made_by(product, on, b).map(|factors| (names, on, vec![a, factors[0], factors[1]]))
            });
            let widened = |(extension, names)| {
                Some((names, narrow, vec![made_by(extension, narrow, a)?[0], made_by(extension, narrow, b)?[0]]))
            };
            let extensions = [("sshll", ["saddl", "ssubl"]), ("ushll", ["uaddl", "usubl"])];
            let (names, on, args) = accumulated.or_else(|| extensions.into_iter().find_map(widened))?;
            (names[usize::from(op == Sub)], on, args)
        }
        _ => return None,
    };
    try_emit(packer, Native::new(name, on, 0), ty, &args)
}

/// For each lane of the result: which operand, and which lane of it.
type Pattern<'a> = &'a dyn Fn(usize) -> (usize, usize);

/// One instruction that moves lanes of `width` bytes in a fixed way.
fn permutation(shuffle: &Shuffle, width: usize) -> Option<(Native, Vec<Value>)> {
    let bytes = shuffle.bytes.len();
    let (on, count, first) = (lanes_of(width, bytes), bytes / width, shuffle.lane(width, 0));
    let joined = |lane: usize| (lane / count, lane % count);
    let reversed = |bytes: usize| move |index: usize| (0, index ^ (bytes / width).saturating_sub(1));
    let patterns: [(&str, usize, Pattern); 10] = [
        ("dup", 1, &|_| (0, first)),
        ("zip1", 2, &|index| (index % 2, index / 2)),
        ("zip2", 2, &|index| (index % 2, (count + index) / 2)),
        ("uzp1", 2, &|index| joined(2 * index)),
        ("uzp2", 2, &|index| joined(2 * index + 1)),
        ("trn1", 2, &|index| (index % 2, index & !1)),
        ("trn2", 2, &|index| (index % 2, index | 1)),
        ("rev16", 1, &reversed(2)),
        ("rev32", 1, &reversed(4)),
        ("rev64", 1, &reversed(8)),
    ];
    // One lane of 64 bits has no arrangement of its own.
    let patterns = &patterns[..if count == 1 { 1 } else { patterns.len() }];
    patterns.iter().find_map(|&(name, operands, pattern)| {
        let native = Native::new(name, on, if name == "dup" { first as u8 } else { 0 });
        Some((native, shuffle.fit(width, pattern).filter(|_| neon::find(native).is_some())?[..operands].to_vec()))
    })
}

impl Vectors for Aarch64 {
    fn operation(&self, packer: &mut Packer, op: Op, from: Type, to: Type, args: &[Value]) -> Option<Value> {
        let direct = match op {
            Op::Binary(op @ (Shl | LShr | AShr)) => shift(packer, op, from, [args[0], args[1]]),
            _ => fused(packer, op, from, args),
        };
        let (name, on) = match op {
            _ if direct.is_some() => return direct,
            Op::Convert(ZeroExtend) => ("ushll", from),
            Op::Convert(SignExtend) => ("sshll", from),
            Op::Convert(Truncate) => {
                let shifted = |amount| Some((amount, packer.made_by(Native::new("ushr", from, amount), args[0])?));
                if let Some((amount, source)) = (1..=to.lane().bits() as u8).find_map(shifted) {
                    return try_emit(packer, Native::new("shrn", to, amount), to, &source);
                }
                ("xtn", to)
            }
            Op::Convert(FloatResize) if from.bits() < to.bits() => ("fcvtl", from),
            Op::Convert(FloatResize) => ("fcvtn", to),
            _ if from.bits() != to.bits() => return None,
            _ => lane_wise(op)
                .map(|(name, on_bytes)| (name, if on_bytes { lanes_of(1, to.bytes() as usize) } else { from }))?,
        };
        try_emit(packer, Native::new(name, on, 0), to, args)
    }

    fn shuffle(&self, packer: &mut Packer, shuffle: &Shuffle) -> Option<Value> {
        let count = shuffle.bytes.len();
        let (ty, whole) = (lanes_of(1, count), lanes_of(1, 16));
        if let Some([same, _]) = shuffle.fit(1, |index| (0, index)) {
            return Some(same);
        }
        if let Some((native, args)) = [8, 4, 2, 1].into_iter().find_map(|width| permutation(shuffle, width)) {
            return Some(packer.emit(native, ty, &args));
        }
        for (on, size) in [(ty, count), (whole, 16)] {
            let fit = |start: usize| Some((start, shuffle.fit(1, |at| ((start + at) / size, (start + at) % size))?));
            if let Some((start, sources)) = (1..size).find_map(fit) {
                return Some(packer.emit(Native::new("ext", on, start as u8), ty, &sources));
            }
        }
        // An index past the table gives zero in the first look-up, and changes nothing in the second.
        let mut result = None;
        for (number, &source) in shuffle.sources.iter().enumerate() {
            let index = |from: &Option<(usize, usize)>| from.filter(|from| from.0 == number).map(|from| from.1 as u128);
            if shuffle.bytes.iter().any(|from| index(from).is_some()) {
                let indices = shuffle.bytes.iter().rev().fold(0, |high, from| high << 8 | index(from).unwrap_or(0xff));
                let args: Vec<_> = result.into_iter().chain([source, packer.constant(ty, indices)]).collect();
                result = Some(packer.emit(Native::new(if result.is_some() { "tbx" } else { "tbl" }, ty, 0), ty, &args));
            }
        }
        result
    }

    fn extract(&self, packer: &mut Packer, ty: Type, vector: Value, index: u32) -> Value {
        let on = lanes_of(ty.lane().bytes() as usize, 8);
        packer.emit(Native::new(if ty.lane().is_int() { "umov" } else { "dup" }, on, index as u8), ty.lane(), &[vector])
    }

    fn insert(&self, packer: &mut Packer, ty: Type, vector: Value, lane: Value, index: u32) -> Option<Value> {
        let on = lanes_of(ty.lane().bytes() as usize, 16);
        let native = Native::new(if ty.lane().is_int() { "ins.r" } else { "ins" }, on, index as u8);
        Some(packer.emit(native, ty, &[vector, lane]))
    }

    fn build(&self, packer: &mut Packer, ty: Type, lanes: &[Option<Value>]) -> Value {
        let defined = || lanes.iter().flatten().copied();
        let commonest = defined().max_by_key(|&lane| defined().filter(|&other| other == lane).count());
        let commonest = commonest.expect("a lane is defined");
        let mut vector = match packer.known(commonest) {
            Some(bits) => packer.splat_constant(ty, bits),
            None => packer.emit(Native::new(if ty.lane().is_int() { "dup.r" } else { "dup" }, ty, 0), ty, &[commonest]),
        };
        for (index, lane) in (0..).zip(lanes).filter_map(|(index, lane)| Some((index, (*lane)?))) {
            if lane != commonest {
                vector = self.insert(packer, ty, vector, lane, index).expect("every lane can be inserted");
            }
        }
        vector
    }
}
