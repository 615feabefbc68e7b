//! Builds operations on vectors from the instructions of NEON.

use crate::Aarch64;
use crate::native::{self, Name, Name::*};
use codegen::{Packer, Shuffle, Vectors};
use ir::Binary::{AShr, Add, And, FAdd, FDiv, FMax, FMin, FMul, FSub, LShr, Mul, Or, Shl, Sub, Xor};
use ir::Conversion::*;
use ir::Unary::*;
use ir::{Condition, Features, FloatCondition, Native, Op, Type};
use mir::Value;

/// A vector of this many bytes, with integer lanes of `width` bytes.
fn lanes_of(width: usize, bytes: usize) -> Type {
    Type::int(8 * width as u32).repeated((bytes / width) as u32)
}

/// The instruction, if it exists for these lanes.
fn try_emit(packer: &mut Packer, native: Native, result: Type, args: &[Value]) -> Option<Value> {
    native::find(native, packer.features()).map(|_| packer.emit(native, result, args))
}

/// The instruction that does an operation to each lane, and whether it is one that knows only bytes.
fn lane_wise(op: Op) -> Option<(Name, bool)> {
    let name = match op {
        Op::Select => return Some((Bsl, true)),
        Op::Binary(And) => return Some((Name::And, true)),
        Op::Binary(Or) => return Some((Orr, true)),
        Op::Binary(Xor) => return Some((Eor, true)),
        Op::Binary(Add) => Name::Add,
        Op::Binary(Sub) => Name::Sub,
        Op::Binary(Mul) => Name::Mul,
        Op::Binary(Shl) => Ushl,
        Op::Binary(FAdd) => Fadd,
        Op::Binary(FSub) => Fsub,
        Op::Binary(FMul) => Fmul,
        Op::Binary(FDiv) => Fdiv,
        Op::Binary(FMin) => Fminnm,
        Op::Binary(FMax) => Fmaxnm,
        Op::Unary(LeadingZeros) => Clz,
        Op::Unary(CountOnes) => Cnt,
        Op::Unary(ReverseBits) => Rbit,
        Op::Unary(FNeg) => Fneg,
        Op::Unary(FAbs) => Fabs,
        Op::Unary(Sqrt) => Fsqrt,
        Op::Unary(Floor) => Frintm,
        Op::Unary(Ceil) => Frintp,
        Op::Unary(FTrunc) => Frintz,
        Op::Unary(Rint) => Frintx,
        Op::Unary(Round) => Frinta,
        Op::Compare(Condition::Eq) => Cmeq,
        Op::Compare(Condition::SGt) => Cmgt,
        Op::Compare(Condition::SGe) => Cmge,
        Op::Compare(Condition::UGt) => Cmhi,
        Op::Compare(Condition::UGe) => Cmhs,
        Op::FloatCompare(FloatCondition::EQUAL) => Fcmeq,
        Op::FloatCompare(FloatCondition::GREATER) => Fcmgt,
        Op::FloatCompare(it) if it == FloatCondition::GREATER | FloatCondition::EQUAL => Fcmge,
        Op::Convert(SignedToFloat) => Scvtf,
        Op::Convert(UnsignedToFloat) => Ucvtf,
        Op::Convert(FloatToSigned) => Fcvtzs,
        Op::Convert(FloatToUnsigned) => Fcvtzu,
        _ => return None,
    };
    Some((name, false))
}

fn shift(packer: &mut Packer, op: ir::Binary, ty: Type, [vector, amounts]: [Value; 2]) -> Option<Value> {
    let (by_constant, by_lanes) = match op {
        Shl => (Name::Shl, None),
        LShr => (Ushr, Some(Ushl)),
        _ => (Sshr, Some(Sshl)),
    };
    let amount = packer.splat_of(ty, amounts).and_then(|amount| packer.known(amount));
    amount.and_then(|amount| try_emit(packer, by_constant.on(ty, amount as u8), ty, &[vector])).or_else(|| {
        // A shift left by a negative amount goes right.
        let name = by_lanes?;
        let negated = packer.emit(Neg.on(ty, 0), ty, &[amounts]);
        Some(packer.emit(name.on(ty, 0), ty, &[vector, negated]))
    })
}

/// One instruction for an operation together with those that compute its arguments.
fn fused(packer: &mut Packer, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let made_by = |name: Name, on, vector| packer.made_by(name.on(on, 0), vector);
    let bytes = lanes_of(1, ty.bytes() as usize);
    let (name, on, args) = match (op, args) {
        (Op::MulAdd, &[a, b, addend]) => match (made_by(Fneg, ty, a), made_by(Fneg, ty, b)) {
            (Some(a), _) => (Fmls, ty, vec![addend, a[0], b]),
            (_, Some(b)) => (Fmls, ty, vec![addend, a, b[0]]),
            _ => (Fmla, ty, vec![addend, a, b]),
        },
        (Op::Binary(Xor), &[a, b]) if packer.known(b)?.trailing_ones() >= ty.bits() => (Not, bytes, vec![a]),
        (Op::Binary(And), &[a, b]) => {
            let without = |kept, dropped| Some(vec![kept, made_by(Not, bytes, dropped)?[0]]);
            (Bic, bytes, without(a, b).or_else(|| without(b, a))?)
        }
        (Op::Binary(Sub), &[a, b]) if packer.known(a) == Some(0) => (Neg, ty, vec![b]),
        (Op::Binary(op @ (Add | Sub)), &[a, b]) => {
            let narrow = Type::int(ty.lane().bits() / 2).repeated(ty.lanes());
            let products =
                [(Name::Mul, ty, [Mla, Mls]), (Smull, narrow, [Smlal, Smlsl]), (Umull, narrow, [Umlal, Umlsl])];
            let accumulated = products.into_iter().find_map(|(product, on, names)| {
                made_by(product, on, b).map(|factors| (names, on, vec![a, factors[0], factors[1]]))
            });
            let widened = |(extension, names)| {
                Some((names, narrow, vec![made_by(extension, narrow, a)?[0], made_by(extension, narrow, b)?[0]]))
            };
            let extensions = [(Sshll, [Saddl, Ssubl]), (Ushll, [Uaddl, Usubl])];
            let (names, on, args) = accumulated.or_else(|| extensions.into_iter().find_map(widened))?;
            (names[usize::from(op == Sub)], on, args)
        }
        _ => return None,
    };
    try_emit(packer, name.on(on, 0), ty, &args)
}

/// For each lane of the result: which operand, and which lane of it.
type Pattern<'a> = &'a dyn Fn(usize) -> (usize, usize);

/// One instruction that moves lanes of `width` bytes in a fixed way.
fn permutation(shuffle: &Shuffle, width: usize) -> Option<(Native, Vec<Value>)> {
    let bytes = shuffle.bytes.len();
    let (on, count, first) = (lanes_of(width, bytes), bytes / width, shuffle.lane(width, 0));
    let joined = |lane: usize| (lane / count, lane % count);
    let reversed = |bytes: usize| move |index: usize| (0, index ^ (bytes / width).saturating_sub(1));
    let patterns: [(Name, usize, Pattern); 10] = [
        (Dup, 1, &|_| (0, first)),
        (Zip1, 2, &|index| (index % 2, index / 2)),
        (Zip2, 2, &|index| (index % 2, (count + index) / 2)),
        (Uzp1, 2, &|index| joined(2 * index)),
        (Uzp2, 2, &|index| joined(2 * index + 1)),
        (Trn1, 2, &|index| (index % 2, index & !1)),
        (Trn2, 2, &|index| (index % 2, index | 1)),
        (Rev16, 1, &reversed(2)),
        (Rev32, 1, &reversed(4)),
        (Rev64, 1, &reversed(8)),
    ];
    // One lane of 64 bits has no arrangement of its own.
    let patterns = &patterns[..if count == 1 { 1 } else { patterns.len() }];
    patterns.iter().find_map(|&(name, operands, pattern)| {
        let native = name.on(on, if name == Dup { first as u8 } else { 0 });
        Some((
            native,
            shuffle.fit(width, pattern).filter(|_| native::find(native, Features::empty()).is_some())?[..operands]
                .to_vec(),
        ))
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
            Op::Convert(ZeroExtend) => (Ushll, from),
            Op::Convert(SignExtend) => (Sshll, from),
            Op::Convert(Truncate) => {
                let shifted = |amount| Some((amount, packer.made_by(Ushr.on(from, amount), args[0])?));
                if let Some((amount, source)) = (1..=to.lane().bits() as u8).find_map(shifted) {
                    return try_emit(packer, Shrn.on(to, amount), to, &source);
                }
                (Xtn, to)
            }
            Op::Convert(FloatResize) if from.lane() == Type::F16 => (FcvtlHalf, from),
            Op::Convert(FloatResize) if to.lane() == Type::F16 => (FcvtnHalf, to),
            Op::Convert(FloatResize) if from.bits() < to.bits() => (Fcvtl, from),
            Op::Convert(FloatResize) => (Fcvtn, to),
            _ if from.bits() != to.bits() => return None,
            _ => lane_wise(op)
                .map(|(name, on_bytes)| (name, if on_bytes { lanes_of(1, to.bytes() as usize) } else { from }))?,
        };
        try_emit(packer, name.on(on, 0), to, args)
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
                return Some(packer.emit(Ext.on(on, start as u8), ty, &sources));
            }
        }
        // An index past the table gives zero in the first look-up, and changes nothing in the second.
        let mut result = None;
        for (number, &source) in shuffle.sources.iter().enumerate() {
            let index = |from: &Option<(usize, usize)>| from.filter(|from| from.0 == number).map(|from| from.1 as u128);
            if shuffle.bytes.iter().any(|from| index(from).is_some()) {
                let indices = shuffle.bytes.iter().rev().fold(0, |high, from| high << 8 | index(from).unwrap_or(0xff));
                let args: Vec<_> = result.into_iter().chain([source, packer.constant(ty, indices)]).collect();
                result = Some(packer.emit((if result.is_some() { Tbx } else { Tbl }).on(ty, 0), ty, &args));
            }
        }
        result
    }

    fn extract(&self, packer: &mut Packer, ty: Type, vector: Value, index: u32) -> Value {
        let on = lanes_of(ty.lane().bytes() as usize, 8);
        packer.emit((if ty.lane().is_int() { Umov } else { Dup }).on(on, index as u8), ty.lane(), &[vector])
    }

    fn insert(&self, packer: &mut Packer, ty: Type, vector: Value, lane: Value, index: u32) -> Option<Value> {
        let on = lanes_of(ty.lane().bytes() as usize, 16);
        let native = (if ty.lane().is_int() { InsR } else { Ins }).on(on, index as u8);
        Some(packer.emit(native, ty, &[vector, lane]))
    }

    fn build(&self, packer: &mut Packer, ty: Type, lanes: &[Option<Value>]) -> Value {
        let defined = || lanes.iter().flatten().copied();
        let commonest = defined().max_by_key(|&lane| defined().filter(|&other| other == lane).count());
        let commonest = commonest.expect("a lane is defined");
        let mut vector = match packer.known(commonest) {
            Some(bits) => packer.splat_constant(ty, bits),
            None => packer.emit((if ty.lane().is_int() { DupR } else { Dup }).on(ty, 0), ty, &[commonest]),
        };
        for (index, lane) in (0..).zip(lanes).filter_map(|(index, lane)| Some((index, (*lane)?))) {
            if lane != commonest {
                vector = self.insert(packer, ty, vector, lane, index).expect("every lane can be inserted");
            }
        }
        vector
    }
}
