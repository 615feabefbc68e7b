//! Does vector operations lane by lane, and regroups bits from one list of types into another.

use super::builder::Shape;
use super::{Legaliser, Packer};
use ir::{Args, Binary, Condition, Conversion, Detail, Op, Type};
use mir::Value;

impl Legaliser<'_> {
    pub(super) fn by_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let lanes: Args = match op {
            Op::Expect | Op::IsConstant => return self.expand(op, ty, args),
            Op::ExtractLane => {
                let lanes = self.lanes(args[0]);
                return (1..lanes.len()).fold(lanes[0], |found, lane| self.choose(args[1], lane, lanes[lane], found));
            }
            Op::InsertLane => {
                let lanes = self.lanes(args[0]).into_iter().enumerate();
                lanes.map(|(lane, old)| self.choose(args[2], lane, args[1], old)).collect()
            }
            Op::Shuffle => {
                let both: Args = args.iter().flat_map(|&arg| self.lanes(arg)).collect();
                let detail = self.function[self.cursor].detail.clone();
                let Some(Detail::Lanes(chosen)) = detail.as_deref() else { return self.refuse(op, ty) };
                let undefined = self.compute(Op::Undef, ty.lane(), &[]);
                chosen.iter().map(|lane| lane.map_or(undefined, |lane| both[usize::from(lane)])).collect()
            }
            _ => {
                let args: Vec<Args> = args.iter().map(|&arg| self.lanes(arg)).collect();
                // A scalar, such as the condition of a select, serves every lane.
                let of_lane = |lane| args.iter().map(|lanes| lanes[lane % lanes.len()]).collect::<Args>();
                (0..ty.lanes() as usize).map(|lane| self.compute(op, ty.lane(), &of_lane(lane))).collect()
            }
        };
        self.with_lanes(ty, &lanes)
    }

    fn with_lanes(&mut self, ty: Type, lanes: &[Value]) -> Value {
        if self.shape(ty) == Shape::Lanes {
            return self.made_of(ty, lanes);
        }
        let carrier = self.build(ty, lanes);
        self.made_of(ty, &[carrier])
    }

    /// A scalar is its own only lane.
    pub(super) fn lanes(&mut self, value: Value) -> Args {
        let ty = self.ty(value);
        if !ty.is_vector() {
            Args::from_slice(&[value])
        } else if let Some(&mask) = self.carriers.masks.get(&value) {
            self.mask_lanes(mask, ty.lanes())
        } else if let Some(carrier) = self.carrier(value) {
            self.unpack(ty, carrier)
        } else {
            self.parts[&value].clone()
        }
    }

    pub(super) fn unpack(&mut self, ty: Type, carrier: Value) -> Args {
        (0..ty.lanes()).map(|index| self.lane(ty, carrier, index)).collect()
    }

    /// A value's bits as scalars, which for a vector in a register are of the `wanted` type if they can be.
    fn scalars(&mut self, value: Value, wanted: Type) -> Args {
        let is_wide = matches!(self.ty(value), Type::Packed(129..));
        let Some(carrier) = self.carrier(value).or(is_wide.then_some(value)) else { return self.lanes(value) };
        let cut = |lane: Type| lane.repeated(self.ty(carrier).bits() / lane.bits());
        match cut(wanted) {
            _ if wanted == self.ty(carrier) => Args::from_slice(&[carrier]),
            _ if wanted.is_float() && wanted.bits() == self.ty(carrier).bits() => {
                Args::from_slice(&[Packer(self).low(wanted, carrier)])
            }
            ty if self.rules.carrier_of(ty) == Some(self.ty(carrier)) => self.unpack(ty, carrier),
            _ => self.unpack(cut(Type::I64), carrier),
        }
    }

    fn choose(&mut self, index: Value, lane: usize, chosen: Value, otherwise: Value) -> Value {
        let index = self.resize(index, Type::I32, false);
        let is_chosen = self.compare_with(Condition::Eq, index, lane as u128);
        self.select(is_chosen, chosen, otherwise)
    }

    /// The values' bits side by side, as one value.
    pub(super) fn reinterpret(&mut self, values: &[Value], ty: Type) -> Value {
        if let &[only] = values
            && let Some(cast) = self.cast_mask(only, ty)
        {
            return cast;
        }
        let mut cut = ty;
        if let (Shape::Packed(carrier), &[only]) = (self.shape(ty), values) {
            let from = self.ty(only);
            if self.carrier(only).is_some() || from == carrier || (from.is_float() && from.bits() == carrier.bits()) {
                let register = self.carrier(only).unwrap_or(only);
                return self.held_in(ty, register);
            }
            cut = Type::I64.repeated(ty.bits() / 64);
        }
        let lanes = self.regroup(values, &vec![cut.lane(); cut.lanes() as usize]);
        let whole = if ty.is_vector() { self.with_lanes(cut, &lanes) } else { lanes[0] };
        if cut == ty { whole } else { self.reinterpret(&[whole], ty) }
    }

    /// The values' bits side by side, cut into scalars of these types. Bits past their end are zero.
    pub(super) fn regroup(&mut self, values: &[Value], types: &[Type]) -> Args {
        if let Type::Packed(bits @ 129..) = types[0]
            && !matches!(*values, [only] if self.carrier(only).is_some())
        {
            let words = Type::I64.repeated(u32::from(bits) / 64);
            let all = self.regroup(values, &vec![Type::I64; types.len() * words.lanes() as usize]);
            return all.chunks(words.lanes() as usize).map(|lanes| self.build(words, lanes)).collect();
        }
        let sources: Args = values.iter().flat_map(|&value| self.scalars(value, types[0])).collect();
        let mut sources = sources.into_iter().peekable();
        // How many bits of the next source are already taken.
        let mut taken = 0;
        let mut cut = |ty: Type| {
            if let Some(whole) = sources.next_if(|&source| taken == 0 && self.ty(source) == ty) {
                return whole;
            }
            let integer = Type::int(ty.bits());
            let (mut result, mut filled) = (self.constant(integer, 0), 0);
            while let Some(&source) = sources.peek().filter(|_| filled < ty.bits()) {
                let bits = self.bits_of(source);
                let bits = self.with_constant(Binary::LShr, bits, taken);
                let bits = self.resize(bits, integer, false);
                let bits = self.with_constant(Binary::Shl, bits, filled);
                result = self.binary(Binary::Or, result, bits);
                let count = (self.ty(source).bits() - taken).min(ty.bits() - filled);
                (taken, filled) = (taken + count, filled + count);
                if taken == self.ty(source).bits() {
                    taken = 0;
                    sources.next();
                }
            }
            self.convert(Conversion::Bitcast, result, ty)
        };
        types.iter().map(|&ty| cut(ty)).collect()
    }
}
