//! Vectors of `i1`. A comparison gives a *mask*: a vector with all ones in each lane where it holds, or on a target
//! with mask registers perhaps an integer with one bit for each lane. Such a value has no parts until something needs
//! its lanes.

use super::{Legaliser, Packer};
use ir::Binary::{And, LShr, Or, Shl, Xor};
use ir::{Args, Condition, FloatCondition, Op, Type};
use mir::Value;

#[derive(Clone, Copy)]
pub(super) enum Mask {
    /// The carrier of a vector of this type.
    Lanes(Value, Type),
    /// An integer, whose bits above those of the lanes are undefined.
    Bits(Value),
}

pub(super) fn mask_for(ty: Type) -> Type {
    Type::int(ty.lane().bits()).repeated(ty.lanes())
}

/// The integer that has a bit for each lane.
fn bits_for(ty: Type) -> Type {
    Type::int(ty.lanes().next_power_of_two().max(8))
}

impl Legaliser<'_> {
    fn masked(&mut self, ty: Type, mask: Mask) -> Value {
        let value = self.fresh(ty);
        self.carriers.masks.insert(value, mask);
        value
    }

    fn held_as_bits(&self, value: Value) -> Option<Value> {
        match self.carriers.masks.get(&value)? {
            &Mask::Bits(bits) => Some(bits),
            Mask::Lanes(..) => None,
        }
    }

    fn keeps_as_bits(&self, ty: Type) -> bool {
        let has_registers = self.rules.vectors.is_some_and(|it| it.has_mask_registers(self.rules.features));
        has_registers && ty.is_vector() && ty.lane() == Type::I1 && ty.lanes() <= 64
    }

    /// `ty` is that of the result.
    pub(super) fn compared(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let from = self.ty(args[0]);
        let mask = self.comparison(op, from, [self.carrier(args[0])?, self.carrier(args[1])?])?;
        Some(self.masked(ty, if self.ty(mask).is_int() { Mask::Bits(mask) } else { Mask::Lanes(mask, mask_for(from)) }))
    }

    /// A target has few comparisons. The others come from swapping, inverting and joining those.
    fn comparison(&mut self, op: Op, ty: Type, [a, b]: [Value; 2]) -> Option<Value> {
        let forms = match op {
            Op::Compare(it) => [it, it.swapped(), it.inverse(), it.inverse().swapped()].map(Op::Compare),
            Op::FloatCompare(it) => [it, it.swapped(), !it, !it.swapped()].map(Op::FloatCompare),
            _ => return None,
        };
        let bits = mask_for(ty);
        for (index, form) in forms.into_iter().enumerate() {
            if let Some(mask) = self.lowered(form, ty, &if index % 2 == 0 { [a, b] } else { [b, a] }) {
                return if index < 2 { Some(mask) } else { self.flipped(bits, mask, u128::MAX) };
            }
        }
        match op {
            Op::Compare(unsigned) => {
                use Condition::*;
                let pairs = [(ULt, SLt), (ULe, SLe), (UGt, SGt), (UGe, SGe)];
                let (_, signed) = pairs.into_iter().find(|pair| pair.0 == unsigned)?;
                let sign = 1 << (ty.lane().bits() - 1);
                let args = [self.flipped(ty, a, sign)?, self.flipped(ty, b, sign)?];
                self.comparison(Op::Compare(signed), ty, args)
            }
            Op::FloatCompare(it) if it.contains(FloatCondition::UNORDERED) => {
                let mask = self.comparison(Op::FloatCompare(!it), ty, [a, b])?;
                self.flipped(bits, mask, u128::MAX)
            }
            Op::FloatCompare(it) if it.contains(FloatCondition::LESS | FloatCondition::GREATER) => {
                let less = self.comparison(Op::FloatCompare(FloatCondition::LESS), ty, [a, b])?;
                let others = self.comparison(Op::FloatCompare(it - FloatCondition::LESS), ty, [a, b])?;
                self.lowered(Op::Binary(Or), bits, &[less, others])
            }
            _ => None,
        }
    }

    fn flipped(&mut self, ty: Type, carrier: Value, bits: u128) -> Option<Value> {
        let bits = Packer(self).splat_constant(ty, bits);
        self.lowered(Op::Binary(Xor), ty, &[carrier, bits])
    }

    /// `and`, `or` or `xor`.
    pub(super) fn combine_masks(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let held = Vec::from_iter(args.iter().filter_map(|arg| self.carriers.masks.get(arg).copied()));
        let mask = match *held.iter().find(|mask| matches!(mask, Mask::Bits(_))).or(held.first())? {
            Mask::Lanes(_, of) => {
                let masks = [self.mask(args[0], of), self.mask(args[1], of)];
                Mask::Lanes(self.lowered(op, of, &masks)?, of)
            }
            Mask::Bits(_) => {
                let bits = [self.mask_bits(args[0]), self.mask_bits(args[1])];
                Mask::Bits(self.compute(op, bits_for(ty), &bits))
            }
        };
        Some(self.masked(ty, mask))
    }

    /// Chooses lanes from two carriers of vectors of this type.
    pub(super) fn select_lanes(&mut self, condition: Value, ty: Type, [then, otherwise]: [Value; 2]) -> Option<Value> {
        let (ty, bits) = (mask_for(ty), self.held_as_bits(condition));
        bits.and_then(|bits| self.lowered(Op::Select, ty, &[bits, then, otherwise])).or_else(|| {
            let mask = self.mask(condition, ty);
            self.lowered(Op::Select, ty, &[mask, then, otherwise])
        })
    }

    /// A vector of `i1` as a mask of this type.
    pub(super) fn mask(&mut self, value: Value, ty: Type) -> Value {
        let held = match self.carriers.masks.get(&value) {
            Some(&Mask::Lanes(mask, of)) => (of == ty).then_some(mask),
            Some(&Mask::Bits(bits)) => {
                let [ones, zeros] = [u128::MAX, 0].map(|lane| Packer(self).splat_constant(ty, lane));
                self.lowered(Op::Select, ty, &[bits, ones, zeros])
            }
            None => None,
        };
        held.unwrap_or_else(|| {
            let lanes: Args = self.lanes(value).into_iter().map(|lane| self.resize(lane, ty.lane(), true)).collect();
            self.build(ty, &lanes)
        })
    }

    /// A vector of up to 64 `i1` as an integer.
    fn mask_bits(&mut self, value: Value) -> Value {
        let held = match self.carriers.masks.get(&value) {
            Some(&Mask::Lanes(mask, of)) => self.vectors().mask_bits(&mut Packer(self), of, mask),
            _ => self.held_as_bits(value),
        };
        held.unwrap_or_else(|| self.regroup(&[value], &[bits_for(self.ty(value))])[0])
    }

    pub(super) fn mask_lanes(&mut self, mask: Mask, count: u32) -> Args {
        let lanes: Args = match mask {
            Mask::Lanes(mask, of) => self.unpack(of, mask),
            Mask::Bits(bits) => (0..count).map(|lane| self.with_constant(LShr, bits, lane)).collect(),
        };
        lanes.into_iter().map(|lane| self.resize(lane, Type::I1, false)).collect()
    }

    /// A cast between a mask and an integer.
    pub(super) fn cast_mask(&mut self, value: Value, to: Type) -> Option<Value> {
        if self.carriers.masks.contains_key(&value) && to.is_int() && to.bits() == self.ty(value).bits() {
            let bits = self.mask_bits(value);
            return Some(self.resize(bits, to, false));
        }
        (self.ty(value).is_int() && self.keeps_as_bits(to)).then(|| {
            let bits = self.resize(value, bits_for(to), false);
            self.masked(to, Mask::Bits(bits))
        })
    }

    /// Moves each run of neighbouring lanes by shifts.
    pub(super) fn shuffle_masks(&mut self, ty: Type, args: &[Value], chosen: &[Option<u16>]) -> Option<Value> {
        let from = self.ty(args[0]);
        if !(self.keeps_as_bits(from) && self.keeps_as_bits(ty)) {
            return None;
        }
        let (sources, count) = ([self.mask_bits(args[0]), self.mask_bits(args[1])], from.lanes() as u16);
        let wide = bits_for(if ty.lanes() > from.lanes() { ty } else { from });
        let follows = |a: &Option<u16>, b: &Option<u16>| a.zip(*b).is_some_and(|(a, b)| a + 1 == b && b != count);
        let (mut result, mut at) = (self.constant(wide, 0), 0u32);
        for run in chosen.chunk_by(follows) {
            if let Some(first) = run[0] {
                let source = self.resize(sources[usize::from(first / count)], wide, false);
                let mut bits = self.with_constant(LShr, source, first % count);
                if run.len() < chosen.len() {
                    bits = self.with_constant(And, bits, (1u128 << run.len()) - 1);
                }
                let bits = self.with_constant(Shl, bits, at);
                result = self.binary(Or, result, bits);
            }
            at += run.len() as u32;
        }
        let bits = self.resize(result, bits_for(ty), false);
        Some(self.masked(ty, Mask::Bits(bits)))
    }
}
