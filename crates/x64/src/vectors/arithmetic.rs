//! Arithmetic, lane by lane.

use super::{GREATER, Sse, picking, size};
use crate::native::Name::{self, *};
use codegen::Shuffle;
use ir::Binary::*;
use ir::{Condition, Features, FloatCondition, Op, Type, Unary};
use mir::Value;

/// The ways to shift lanes of 16, 32 and 64 bits: all by one amount, all by a constant, and each by its own amount.
type Shifts = [[Name; 3]; 3];

const LEFT: Shifts = [[Psllw, Psllwi, Vpsllvw], [Pslld, Pslldi, Vpsllvd], [Psllq, Psllqi, Vpsllvq]];
const RIGHT: Shifts = [[Psrlw, Psrlwi, Vpsrlvw], [Psrld, Psrldi, Vpsrlvd], [Psrlq, Psrlqi, Vpsrlvq]];
const SIGNED_RIGHT: Shifts = [[Psraw, Psrawi, Vpsravw], [Psrad, Psradi, Vpsravd], [Vpsraq, Vpsraqi, Vpsravq]];

/// The immediate of `pblendw` that takes the upper half of each lane of 64 bits from its second source.
const UPPER_HALVES: u8 = 0xcc;

impl Sse<'_, '_, '_> {
    pub fn integers(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let name = match op {
            Op::Binary(Add) => [Paddb, Paddw, Paddd, Paddq][size(ty)],
            Op::Binary(Sub) => [Psubb, Psubw, Psubd, Psubq][size(ty)],
            Op::Binary(Mul) => return self.multiply(ty, args[0], args[1]),
            Op::Binary(And) => match [args[0], args[1]].map(|side| self.complemented(ty, side)) {
                [Some(a), _] => return self.op(Pandn, &[a, args[1]]),
                [_, Some(b)] => return self.op(Pandn, &[b, args[0]]),
                _ => Pand,
            },
            Op::Binary(Or) => Por,
            Op::Binary(Xor) => Pxor,
            Op::Binary(Shl) => return self.shift(LEFT, ty, args[0], args[1]),
            Op::Binary(LShr) => return self.shift(RIGHT, ty, args[0], args[1]),
            Op::Binary(AShr) => return self.shift(SIGNED_RIGHT, ty, args[0], args[1]),
            Op::FunnelLeft | Op::FunnelRight => return self.funnel(op == Op::FunnelLeft, ty, args),
            Op::Unary(Unary::CountOnes) => [Vpopcntb, Vpopcntw, Vpopcntd, Vpopcntq][size(ty)],
            Op::Unary(Unary::LeadingZeros) => *[Vplzcntd, Vplzcntq].get(size(ty).checked_sub(2)?)?,
            Op::Unary(Unary::SwapBytes) if self.has(Features::SSSE3) => {
                let last = ty.lane().bytes() as usize - 1;
                let swapped = Shuffle::of(args[0], (0..ty.bytes() as usize).map(|byte| byte ^ last));
                return super::shuffle::any(self.packer, &swapped);
            }
            Op::Compare(Condition::Eq) if size(ty) == 3 && !self.has(Features::SSE4_1) => {
                let halves = self.op(Pcmpeqd, args)?;
                let others = self.with(Pshufd, picking(|lane| lane ^ 1), &[halves])?;
                return self.op(Pand, &[halves, others]);
            }
            Op::Compare(Condition::Eq) => [Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq][size(ty)],
            Op::Compare(Condition::SGt) => GREATER[size(ty)],
            _ => return None,
        };
        self.op(name, args)
    }

    /// A choice by a mask, if it gives a signed minimum or maximum, or ends a clamp.
    pub fn extreme(&mut self, ty: Type, args: &[Value]) -> Option<Value> {
        let (mask, yes, no) = match self.complemented(ty, args[0]) {
            Some(mask) => (mask, args[2], args[1]),
            None => (args[0], args[1], args[2]),
        };
        let [greater, lesser] = self.made_by(GREATER[size(ty)], 0, mask)?[..] else { return None };
        let [least, most] = [[Pminsb, Pmaxsb], [Pminsw, Pmaxsw], [Pminsd, Pmaxsd], [Vpminsq, Vpmaxsq]][size(ty)];
        let (name, other, tested) = match yes {
            _ if yes == greater => (most, least, lesser),
            _ if yes == lesser => (least, most, greater),
            _ => return None,
        };
        if no != tested {
            // It may already be limited on the other side.
            let sides = self.made_by(other, 0, no).filter(|sides| sides.contains(&tested))?;
            let mut bound = |vector| {
                let lane = self.packer.splat_of(ty, vector)?;
                Some(ty.lane().signed(self.packer.known(lane)?))
            };
            let (own, opposite) = (bound(yes)?, bound(sides[usize::from(sides[0] == tested)])?);
            (if name == least { opposite <= own } else { own <= opposite }).then_some(())?;
        }
        self.op(name, &[no, yes])
    }

    /// The vector that this one is the complement of.
    fn complemented(&self, ty: Type, vector: Value) -> Option<Value> {
        let args = self.made_by(Pxor, 0, vector)?;
        self.packer.known(args[1]).filter(|bits| bits.trailing_ones() >= ty.bits().min(128)).map(|_| args[0])
    }

    fn shift(&mut self, shifts: Shifts, ty: Type, vector: Value, amounts: Value) -> Option<Value> {
        let Some(amount) = self.packer.splat_of(ty, amounts) else {
            return self.op(shifts[size(ty).checked_sub(1)?][2], &[vector, amounts]);
        };
        // Bytes move in pairs, and lose what crosses between them.
        if size(ty) == 0 {
            let amount = self.packer.known(amount).filter(|_| shifts != SIGNED_RIGHT)? as u8 % 8;
            let shifted = self.with(shifts[0][1], amount, &[vector])?;
            return self.with_lanes(Pand, ty, shifted, if shifts == LEFT { 0xff << amount } else { 0xff >> amount });
        }
        let name = shifts[size(ty) - 1][0];
        if name == Vpsraq && !self.has(Features::AVX512VL) && ty.bits() < 512 {
            let amount = self.packer.known(amount).filter(|&amount| amount <= 32 && self.has(Features::SSE4_1))? as u8;
            let halves = [self.with(Psrlqi, amount, &[vector])?, self.with(Psradi, amount, &[vector])?];
            return self.with(Pblendw, UPPER_HALVES, &halves);
        }
        let amount = self.packer.resize(amount, Type::I32);
        let args = [vector, self.enter(Type::I32, amount)?];
        self.shift_by_constant(name, &args).or_else(|| self.op(name, &args))
    }

    /// The form of a shift that holds its amount.
    pub fn shift_by_constant(&mut self, name: Name, args: &[Value]) -> Option<Value> {
        let [_, by_constant, _] = [LEFT, RIGHT, SIGNED_RIGHT].into_iter().flatten().find(|ways| ways[0] == name)?;
        let amount = self.packer.known(*args.get(1)?)? as u64;
        self.with(by_constant, amount.min(64) as u8, &args[..1])
    }

    fn funnel(&mut self, is_left: bool, ty: Type, args: &[Value]) -> Option<Value> {
        let (&[high, low, amounts], size) = (args, size(ty).checked_sub(1)?) else { return None };
        let bits = ty.lane().bits() as u8;
        let amount = self.packer.splat_of(ty, amounts).and_then(|amount| self.packer.known(amount));
        let left = amount.map(|amount| amount as u8 % bits).map(|amount| if is_left { amount } else { bits - amount });
        let direct = match left {
            Some(left) if high == low && size > 0 => self.with([Vproldi, Vprolqi][size - 1], left, &[high]),
            _ if high == low && size > 0 => {
                self.op(if is_left { [Vprolvd, Vprolvq] } else { [Vprorvd, Vprorvq] }[size - 1], &[high, amounts])
            }
            _ if is_left => self.op([Vpshldvw, Vpshldvd, Vpshldvq][size], args),
            _ => self.op([Vpshrdvw, Vpshrdvd, Vpshrdvq][size], &[low, high, amounts]),
        };
        direct.or_else(|| {
            let parts = [self.with(LEFT[size][1], left?, &[high])?, self.with(RIGHT[size][1], bits - left?, &[low])?];
            self.op(Por, &parts)
        })
    }

    /// SSE2 multiplies lanes of 16 bits, and the low halves of lanes of 64.
    fn multiply(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        match size(ty) {
            0 => {
                let (even, words) = (self.op(Pmullw, &[a, b])?, Type::I16.repeated(self.register.bits() / 16));
                let odd = [self.with(Psrlwi, 8, &[a])?, self.with_lanes(Pand, words, b, 0xff00)?];
                let halves = [self.with_lanes(Pand, words, even, 0xff)?, self.op(Pmullw, &odd)?];
                self.op(Por, &halves)
            }
            1 => self.op(Pmullw, &[a, b]),
            2 if let Some((a, b)) = self.as_words(ty, a).zip(self.as_words(ty, b)) => self.op(Pmaddwd, &[a, b]),
            2 if self.has(Features::SSE4_1) => self.op(Pmulld, &[a, b]),
            2 => {
                let [odd_a, odd_b] = [a, b].map(|factor| self.with(Pshufd, picking(|lane| lane | 1), &[factor]));
                let products = [[a, b], [odd_a?, odd_b?]].map(|factors| self.op(Pmuludq, &factors));
                let [even, odd] = products.map(|product| self.with(Pshufd, picking(|lane| 2 * lane), &[product?]));
                self.op(Punpckldq, &[even?, odd?])
            }
            _ => self.multiply_quads(a, b),
        }
    }

    /// For lanes of 32 bits that fit in 16 with their signs: those, each with a zero above it.
    fn as_words(&mut self, ty: Type, vector: Value) -> Option<Value> {
        if let Some(lane) = self.packer.splat_of(ty, vector).and_then(|lane| self.packer.known(lane)) {
            return Some(self.packer.splat_constant(ty, (i16::try_from(lane as i32).ok()? as u16).into()));
        }
        if let Some(words) = self.made_by(Pmovsxwd, 0, vector) {
            return self.op(Pmovzxwd, &words);
        }
        let (halves, zero) = (self.made_by(Punpcklwd, 0, vector)?, self.packer.constant(self.register, 0));
        let signs = self.made_by(Pcmpgtw, 0, halves[1])?;
        (self.packer.known(signs[0]) == Some(0) && signs[1] == halves[0])
            .then(|| self.op(Punpcklwd, &[halves[0], zero]))?
    }

    fn multiply_quads(&mut self, a: Value, b: Value) -> Option<Value> {
        if let [Some(a), Some(b)] = [a, b].map(|factor| self.signed_low_halves(factor)) {
            return self.op(Pmuldq, &[a, b]);
        }
        let [(low_a, a_is_short), (low_b, b_is_short)] = [a, b].map(|factor| self.low_halves(factor));
        if let Some(product) = (!a_is_short && !b_is_short).then(|| self.op(Vpmullq, &[a, b])).flatten() {
            return Some(product);
        }
        let mut product = self.op(Pmuludq, &[low_a, low_b])?;
        for (long, other, _) in [(a, low_b, a_is_short), (b, low_a, b_is_short)].into_iter().filter(|term| !term.2) {
            let high = self.with(Psrlqi, 32, &[long])?;
            let cross = self.op(Pmuludq, &[high, other])?;
            let cross = self.with(Psllqi, 32, &[cross])?;
            product = self.op(Paddq, &[product, cross])?;
        }
        Some(product)
    }

    /// A vector with the same low halves in its lanes, and whether those are all that this one has.
    fn low_halves(&mut self, vector: Value) -> (Value, bool) {
        let low = self.packer.splat_constant(Type::I64.repeated(self.register.bits() / 64), u32::MAX.into());
        let known = self.packer.known(vector).zip(self.packer.known(low));
        match self.made_by(Pand, 0, vector) {
            Some(args) if args[1] == low => (args[0], true),
            _ => (vector, known.is_some_and(|(bits, low)| bits & !low == 0)),
        }
    }

    /// The vector whose lanes' low halves this one extends with their signs.
    fn signed_low_halves(&self, vector: Value) -> Option<Value> {
        let raised = self.made_by(Vpsraqi, 32, vector).or_else(|| {
            let halves = self.made_by(Pblendw, UPPER_HALVES, vector)?;
            self.made_by(Psrlqi, 32, halves[0]).filter(|low| self.made_by(Psradi, 32, halves[1]).as_ref() == Some(low))
        })?;
        Some(self.made_by(Psllqi, 32, raised[0])?[0])
    }

    pub fn floats(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let sign = 1 << (ty.lane().bits() - 1);
        let (names, immediate) = match op {
            Op::Unary(Unary::FNeg) => return self.with_lanes(Pxor, ty, args[0], sign),
            Op::Unary(Unary::FAbs) => return self.with_lanes(Pand, ty, args[0], !sign),
            // What lies above a short vector could raise exceptions, or be slow.
            _ if ty.bits() < 128 || ty.lane() == Type::F16 => return None,
            Op::Unary(Unary::Sqrt) => ([Sqrtps, Sqrtpd], 0),
            Op::Unary(op) if ty.bits() == 512 => ([Vrndscaleps, Vrndscalepd], crate::native::rounding_mode(op)?),
            Op::Unary(op) => ([Roundps, Roundpd], crate::native::rounding_mode(op)?),
            Op::Binary(FAdd) => ([Addps, Addpd], 0),
            Op::Binary(FSub) => ([Subps, Subpd], 0),
            Op::Binary(FMul) => ([Mulps, Mulpd], 0),
            Op::Binary(FDiv) => ([Divps, Divpd], 0),
            Op::MulAdd => {
                let signs = self.packer.splat_constant(ty, sign);
                let negated = |arg| self.made_by(Pxor, 0, arg).filter(|it| it[1] == signs).map(|it| it[0]);
                let args = [args[0], args[1], args[2]];
                let (names, args) = crate::native::fused(args, args.map(negated));
                return self.op(names[size(ty) - 2], &args);
            }
            Op::FloatCompare(it) => ([Cmpps, Cmppd], predicate(it).filter(|&it| it < 8 || self.has(Features::AVX))?),
            _ => return None,
        };
        self.with(names[size(ty) - 2], immediate, args)
    }
}

/// The immediate of `cmpps`. SSE has the first eight.
pub fn predicate(condition: FloatCondition) -> Option<u8> {
    let first = [FloatCondition::EQUAL, FloatCondition::LESS, FloatCondition::LESS | FloatCondition::EQUAL];
    let first = first.into_iter().chain([FloatCondition::UNORDERED]);
    let of_sse = first.clone().chain(first.map(|it| !it));
    let mut all = of_sse.clone().chain(of_sse.map(|it| it ^ FloatCondition::UNORDERED));
    all.position(|it| it == condition).map(|at| at as u8)
}
