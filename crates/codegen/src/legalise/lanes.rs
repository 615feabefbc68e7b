//! Does vector operations lane by lane, and regroups bits from one list of types into another.

use super::Legaliser;
use ir::{Args, Binary, Condition, Conversion, Detail, Op, Type};
use mir::Value;

impl Legaliser<'_> {
    pub(super) fn by_lanes(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let lanes: Args = match op {
            Op::Convert(Conversion::Bitcast) => return self.reinterpret(args, ty),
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
                let detail = self.function.body.code[self.cursor].detail.clone();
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
        self.made_of(ty, &lanes)
    }

    /// A scalar is its own only lane.
    pub(super) fn lanes(&self, value: Value) -> Args {
        if self.ty(value).is_vector() { self.parts[&value].clone() } else { Args::from_slice(&[value]) }
    }

    fn choose(&mut self, index: Value, lane: usize, chosen: Value, otherwise: Value) -> Value {
        let index = self.resize(index, Type::I32, false);
        let is_chosen = self.compare_with(Condition::Eq, index, lane as u128);
        self.select(is_chosen, chosen, otherwise)
    }

    /// The values' bits side by side, as one value.
    pub(super) fn reinterpret(&mut self, values: &[Value], ty: Type) -> Value {
        let lanes = self.regroup(values, &vec![ty.lane(); ty.lanes() as usize]);
        if ty.is_vector() { self.made_of(ty, &lanes) } else { lanes[0] }
    }

    /// The values' bits side by side, cut into scalars of these types. Bits past their end are zero.
    pub(super) fn regroup(&mut self, values: &[Value], types: &[Type]) -> Args {
        let sources: Args = values.iter().flat_map(|&value| self.lanes(value)).collect();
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
