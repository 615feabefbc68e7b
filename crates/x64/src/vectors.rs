//! Builds operations on vectors from the instructions of SSE2. A vector of 64 bits lies in the low half of a register.

use crate::{X64, sse};
use codegen::{Packer, Shuffle, Vectors};
use ir::Binary::*;
use ir::Conversion::*;
use ir::{Binary, Condition, FloatCondition, Native, Op, Type, Unary};
use mir::Value;

/// By the base-2 logarithm of a lane's bytes.
const INTEGERS: [&str; 4] = ["b", "w", "d", "q"];
const INTERLEAVED: [&str; 4] = ["bw", "wd", "dq", "qdq"];
const BYTES: Type = Type::I8.repeated(16);
const QUADS: Type = Type::I64.repeated(2);

fn size(ty: Type) -> usize {
    ty.lane().bytes().ilog2() as usize
}

/// The immediate that picks four lanes, each from four.
fn picking(lane: impl Fn(usize) -> usize) -> u8 {
    (0..4).map(|index| (lane(index) as u8 % 4) << (2 * index)).sum()
}

struct Sse<'p, 'l, 'a>(&'p mut Packer<'l, 'a>);

impl Sse<'_, '_, '_> {
    fn with(&mut self, name: &str, immediate: u8, args: &[Value]) -> Value {
        self.0.emit(Native::new(name, Type::Void, immediate), Type::F128, args)
    }

    fn op(&mut self, name: &str, args: &[Value]) -> Value {
        self.with(name, 0, args)
    }

    /// The instruction for this kind of lane, if there is one.
    fn sized(&mut self, stem: &str, ty: Type, immediate: u8, args: &[Value]) -> Option<Value> {
        let suffix = if ty.lane().is_int() { INTEGERS[size(ty)] } else { ["ps", "pd"][size(ty) - 2] };
        let name = format!("{stem}{suffix}");
        sse::find(&name).map(|_| self.with(&name, immediate, args))
    }

    fn masked(&mut self, name: &str, ty: Type, vector: Value, lane: u128) -> Value {
        let mask = self.0.splat_constant(ty, lane);
        self.op(name, &[vector, mask])
    }

    fn integers(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        match op {
            Add => self.sized("padd", ty, 0, &[a, b]),
            Sub => self.sized("psub", ty, 0, &[a, b]),
            Mul => Some(self.multiply(ty, a, b)),
            And => Some(match [a, b].map(|side| self.complemented(ty, side)) {
                [Some(a), _] => self.op("pandn", &[a, b]),
                [_, Some(b)] => self.op("pandn", &[b, a]),
                _ => self.op("pand", &[a, b]),
            }),
            Or => Some(self.op("por", &[a, b])),
            Xor => Some(self.op("pxor", &[a, b])),
            Shl => self.shift("psll", ty, a, b),
            LShr => self.shift("psrl", ty, a, b),
            AShr => self.shift("psra", ty, a, b),
            _ => None,
        }
    }

    /// The vector that this one is the complement of.
    fn complemented(&self, ty: Type, vector: Value) -> Option<Value> {
        let args = self.0.made_by(Native::new("pxor", Type::Void, 0), vector)?;
        self.0.known(args[1]).filter(|bits| bits.trailing_ones() >= ty.bits()).map(|_| args[0])
    }

    /// All lanes move by one amount. Bytes move in pairs, and lose what crosses between them.
    fn shift(&mut self, stem: &str, ty: Type, vector: Value, amounts: Value) -> Option<Value> {
        let amount = self.0.splat_of(ty, amounts)?;
        if size(ty) == 0 {
            let amount = self.0.known(amount).filter(|_| stem != "psra")? as u8 % 8;
            let shifted = self.with(&format!("{stem}wi"), amount, &[vector]);
            return Some(self.masked(
                "pand",
                ty,
                shifted,
                if stem == "psll" { 0xff << amount } else { 0xff >> amount },
            ));
        }
        let name = Some(format!("{stem}{}", INTEGERS[size(ty)])).filter(|name| sse::find(name).is_some())?;
        let amount = self.0.resize(amount, Type::I32);
        let amount = self.enter(Type::I32, amount);
        Some(self.by_constant(&name, &[vector, amount]).unwrap_or_else(|| self.op(&name, &[vector, amount])))
    }

    /// The form of a shift that holds its amount.
    fn by_constant(&mut self, name: &str, args: &[Value]) -> Option<Value> {
        let (amount, name) = (self.0.known(*args.get(1)?)? as u64, format!("{name}i"));
        sse::find(&name).map(|_| self.with(&name, amount.min(64) as u8, &args[..1]))
    }

    /// The machine multiplies lanes of 16 bits, and the low halves of lanes of 64.
    fn multiply(&mut self, ty: Type, a: Value, b: Value) -> Value {
        match size(ty) {
            0 => {
                let (even, words) = (self.op("pmullw", &[a, b]), Type::I16.repeated(8));
                let odd = [self.with("psrlwi", 8, &[a]), self.masked("pand", words, b, 0xff00)];
                let halves = [self.masked("pand", words, even, 0xff), self.op("pmullw", &odd)];
                self.op("por", &halves)
            }
            1 => self.op("pmullw", &[a, b]),
            2 => {
                let odd = [a, b].map(|factor| self.with("pshufd", picking(|lane| lane | 1), &[factor]));
                let products = [[a, b], odd].map(|factors| self.op("pmuludq", &factors));
                let products = products.map(|product| self.with("pshufd", picking(|lane| 2 * lane), &[product]));
                self.op("punpckldq", &products)
            }
            _ => {
                let [(a, a_is_short), (b, b_is_short)] = [a, b].map(|factor| self.low_halves(factor));
                let mut product = self.op("pmuludq", &[a, b]);
                for (long, other, _) in [(a, b, a_is_short), (b, a, b_is_short)].into_iter().filter(|term| !term.2) {
                    let high = self.with("psrlqi", 32, &[long]);
                    let cross = self.op("pmuludq", &[high, other]);
                    let cross = self.with("psllqi", 32, &[cross]);
                    product = self.op("paddq", &[product, cross]);
                }
                product
            }
        }
    }

    /// A vector with the same low halves in its two lanes, and whether those are all that this one has.
    fn low_halves(&mut self, vector: Value) -> (Value, bool) {
        let low = self.0.splat_constant(QUADS, u32::MAX.into());
        match self.0.made_by(Native::new("pand", Type::Void, 0), vector) {
            Some(args) if args[1] == low => (args[0], true),
            _ => (vector, self.0.known(vector).zip(self.0.known(low)).is_some_and(|(bits, low)| bits & !low == 0)),
        }
    }

    fn floats(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        const LESS: FloatCondition = FloatCondition::LESS;
        const EQUAL: FloatCondition = FloatCondition::EQUAL;
        let sign = 1 << (ty.lane().bits() - 1);
        let (stem, immediate) = match op {
            Op::Unary(Unary::FNeg) => return Some(self.masked("pxor", ty, args[0], sign)),
            Op::Unary(Unary::FAbs) => return Some(self.masked("pand", ty, args[0], !sign)),
            // What lies above a short vector could raise exceptions, or be slow.
            _ if ty.bits() < 128 => return None,
            Op::Unary(Unary::Sqrt) => ("sqrt", 0),
            Op::Binary(FAdd) => ("add", 0),
            Op::Binary(FSub) => ("sub", 0),
            Op::Binary(FMul) => ("mul", 0),
            Op::Binary(FDiv) => ("div", 0),
            Op::FloatCompare(condition) => {
                let predicates = [EQUAL, LESS, LESS | EQUAL, FloatCondition::UNORDERED];
                ("cmp", predicates.into_iter().chain(predicates.map(|it| !it)).position(|it| it == condition)? as u8)
            }
            _ => return None,
        };
        self.sized(stem, ty, immediate, args)
    }

    fn convert(&mut self, conversion: ir::Conversion, from: Type, to: Type, vector: Value) -> Option<Value> {
        let name = match (conversion, from.lane(), to.lane(), from.lanes()) {
            (SignedToFloat, Type::I32, Type::F32, 4) => "cvtdq2ps",
            (SignedToFloat, Type::I32, Type::F64, _) => "cvtdq2pd",
            (FloatToSigned, Type::F32, Type::I32, 4) => "cvttps2dq",
            (FloatToSigned, Type::F64, Type::I32, _) => "cvttpd2dq",
            (FloatResize, Type::F32, ..) => "cvtps2pd",
            (FloatResize, ..) => "cvtpd2ps",
            (ZeroExtend | SignExtend, ..) => {
                let mut above = self.0.constant(BYTES, 0);
                if conversion == SignExtend {
                    above = self.sized("pcmpgt", from, 0, &[above, vector])?;
                }
                return Some(self.op(&format!("punpckl{}", INTERLEAVED[size(from)]), &[vector, above]));
            }
            _ => return None,
        };
        Some(self.op(name, &[vector]))
    }

    /// A register with the scalar in its first lane. Above an integer of 32 bits or more it has zeros.
    fn enter(&mut self, ty: Type, scalar: Value) -> Value {
        match self.0.known(scalar) {
            Some(bits) => self.0.constant(BYTES, bits),
            None if ty.lane().is_float() => scalar,
            None => self.op(if size(ty) == 3 { "in64" } else { "ind" }, &[scalar]),
        }
    }

    /// Lanes of 32 bits that come from anywhere in one operand, or in two.
    fn pick(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let lane = |index| shuffle.lane(4, index);
        if let Some([source, _]) = shuffle.fit(4, |index| (0, lane(index))) {
            return Some(self.with("pshufd", picking(lane), &[source]));
        }
        if let Some(sources) = shuffle.fit(4, |index| (usize::from(index == 0), index)) {
            return Some(self.op("movss", &sources));
        }
        shuffle.fit(4, |index| (index / 2, lane(index))).map(|sources| self.with("shufps", picking(lane), &sources))
    }

    /// Lanes of 16 bits that stay in their half.
    fn pick_words(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let [mut vector, _] = shuffle.fit(2, |index| (0, index / 4 * 4 + shuffle.lane(2, index) % 4))?;
        for (name, first) in [("pshuflw", 0), ("pshufhw", 4)] {
            let immediate = picking(|index| shuffle.lane(2, first + index));
            if immediate != picking(|index| index) && 2 * first < shuffle.bytes.len() {
                vector = self.with(name, immediate, &[vector]);
            }
        }
        Some(vector)
    }

    /// Sixteen bytes in a row, from two vectors side by side.
    fn window(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let fit = |start: usize| Some((start, shuffle.fit(1, |index| ((start + index) / 16, (start + index) % 16))?));
        let (start, [low, high]) = (1..16).find_map(fit)?;
        let parts = [self.with("psrldqi", start as u8, &[low]), self.with("pslldqi", 16 - start as u8, &[high])];
        Some(match [low, high].map(|source| self.0.known(source)) {
            [Some(0), _] => parts[1],
            [_, Some(0)] => parts[0],
            _ => self.op("por", &parts),
        })
    }

    /// Each byte stays in its place.
    fn blend(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let source = |index: usize| shuffle.bytes[index].map_or(0, |(source, _)| source);
        let [first, second] = shuffle.fit(1, |index| (source(index), index))?;
        let mask = (0..shuffle.bytes.len()).map(|index| (0xff * source(index) as u128) << (8 * index)).sum();
        let mask = self.0.constant(BYTES, mask);
        Some(self.choose(mask, second, first))
    }

    fn choose(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Value {
        let parts = [self.op("pand", &[if_set, mask]), self.op("pandn", &[mask, if_clear])];
        self.op("por", &parts)
    }
}

impl Vectors for X64 {
    fn operation(&self, packer: &mut Packer, op: Op, from: Type, to: Type, args: &[Value]) -> Option<Value> {
        let mut sse = Sse(packer);
        match op {
            Op::Native(native) => sse.by_constant(native.name.as_str(), args),
            Op::Select => Some(sse.choose(args[0], args[1], args[2])),
            Op::Convert(conversion) => sse.convert(conversion, from, to, args[0]),
            _ if from.lane().is_float() => sse.floats(op, from, args),
            Op::Binary(op) => sse.integers(op, from, args[0], args[1]),
            Op::Compare(Condition::Eq) if size(from) == 3 => {
                let halves = sse.op("pcmpeqd", args);
                let others = sse.with("pshufd", picking(|lane| lane ^ 1), &[halves]);
                Some(sse.op("pand", &[halves, others]))
            }
            Op::Compare(Condition::Eq) => sse.sized("pcmpeq", from, 0, args),
            Op::Compare(Condition::SGt) => sse.sized("pcmpgt", from, 0, args),
            _ => None,
        }
    }

    fn shuffle(&self, packer: &mut Packer, shuffle: &Shuffle) -> Option<Value> {
        if let Some([same, _]) = shuffle.fit(1, |index| (0, index)) {
            return Some(same);
        }
        let mut sse = Sse(packer);
        let interleaved = |(size, half): (usize, usize)| {
            let sources = shuffle.fit(1 << size, |index| (index % 2, half * (8 >> size) + index / 2))?;
            Some((format!("punpck{}{}", ["l", "h"][half], INTERLEAVED[size]), sources))
        };
        if let Some((name, sources)) = (0..4).rev().flat_map(|size| [(size, 0), (size, 1)]).find_map(interleaved) {
            return Some(sse.op(&name, &sources));
        }
        [Sse::pick, Sse::pick_words, Sse::window, Sse::blend].into_iter().find_map(|way| way(&mut sse, shuffle))
    }

    fn extract(&self, packer: &mut Packer, ty: Type, mut vector: Value, index: u32) -> Value {
        let (lane, start) = (ty.lane(), index * ty.lane().bytes());
        if size(ty) < 2 {
            let word = packer.emit(Native::new("pextrw", Type::Void, start as u8 / 2), Type::I32, &[vector]);
            let word = packer.shift_right(word, start % 2 * 8);
            return packer.resize(word, lane);
        }
        if index > 0 {
            vector = Sse(packer).with("pshufd", picking(|index| start as usize / 4 + index), &[vector]);
        }
        match lane {
            Type::I32 => packer.emit(Native::new("outd", Type::Void, 0), lane, &[vector]),
            Type::I64 => packer.emit(Native::new("out64", Type::Void, 0), lane, &[vector]),
            _ => packer.low(lane, vector),
        }
    }

    fn insert(&self, packer: &mut Packer, ty: Type, vector: Value, lane: Value, index: u32) -> Option<Value> {
        let mut sse = Sse(packer);
        if size(ty) == 1 {
            return Some(sse.with("pinsrw", index as u8, &[vector, lane]));
        }
        let (lane, start) = (sse.enter(ty, lane), index * ty.lane().bytes());
        Some(match (size(ty), index) {
            (2, 0) => sse.op("movss", &[vector, lane]),
            (3, 0) => sse.op("movsd", &[vector, lane]),
            (3, _) => sse.op("punpcklqdq", &[vector, lane]),
            _ => {
                let placed = sse.with("pslldqi", start as u8, &[lane]);
                let mask = sse.0.constant(BYTES, ty.lane().truncate(u128::MAX) << (8 * start));
                sse.choose(mask, placed, vector)
            }
        })
    }

    fn build(&self, packer: &mut Packer, ty: Type, lanes: &[Option<Value>]) -> Value {
        let first = lanes.iter().flatten().next().copied().expect("a lane is defined");
        let is_zero = |lane: &Option<Value>| lane.is_none_or(|lane| packer.known(lane) == Some(0));
        let is_padded = ty.lane().is_int() && size(ty) >= 2 && lanes[0].is_some() && lanes[1..].iter().all(is_zero);
        let mut sse = Sse(packer);
        if is_padded || lanes[1..].iter().all(Option::is_none) {
            return sse.enter(ty, first);
        }
        if lanes.iter().flatten().all(|&lane| lane == first) {
            let mut splat = sse.enter(ty, first);
            for suffix in INTERLEAVED.iter().take(2).skip(size(ty)) {
                splat = sse.op(&format!("punpckl{suffix}"), &[splat, splat]);
            }
            return sse.with("pshufd", picking(|index| if size(ty) == 3 { index % 2 } else { 0 }), &[splat]);
        }
        // Neighbours are joined, then neighbouring pairs, and so on.
        let mut runs: Vec<_> = lanes.iter().map(|lane| lane.map(|lane| sse.enter(ty, lane))).collect();
        for suffix in &INTERLEAVED[size(ty)..][..lanes.len().ilog2() as usize] {
            let join = |pair: &[Option<Value>]| match *pair {
                [low, Some(high)] => Some(sse.op(&format!("punpckl{suffix}"), &[low.unwrap_or(high), high])),
                _ => pair[0],
            };
            runs = runs.chunks(2).map(join).collect();
        }
        runs[0].expect("a lane is defined")
    }
}
