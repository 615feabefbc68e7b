//! Keeps vectors of 64 and 128 bits in vector registers, on a target that has instructions for them.
//!
//! Such a vector has one part, its *carrier*: the floating-point number of its size. So it is moved, stored, passed
//! and shown as that number is, and only the target's own instructions look at its lanes. A comparison gives a *mask*,
//! with all ones in each lane where it holds. What the target cannot do is done lane by lane.

use super::builder::Shape;
use super::{Legaliser, Packer, Shuffle, Vectors};
use ir::Binary::{And, Or, Shl, Xor};
use ir::{Args, Condition, Conversion, Detail, FloatCondition, Native, Op, Scalar, Type};
use mir::Value;
use rustc_hash::FxHashMap;

/// What is known of the carriers that have been made.
#[derive(Default)]
pub(super) struct Carriers {
    /// The scalars that one was built from.
    pub lanes: FxHashMap<Value, Args>,
    /// The instruction that computes one.
    pub origins: FxHashMap<Value, (Native, Args)>,
    /// For a vector of `i1` that has no parts: its mask's carrier, and the type of that mask.
    pub masks: FxHashMap<Value, (Value, Type)>,
}

pub(super) fn carrier_of(ty: Type) -> Option<Type> {
    match (ty, ty.bits()) {
        (Type::Vector(Scalar::Int(8 | 16 | 32 | 64) | Scalar::F32 | Scalar::F64, _), bits @ (64 | 128)) => {
            Some(if bits == 64 { Type::F64 } else { Type::F128 })
        }
        _ => None,
    }
}

fn mask_for(ty: Type) -> Type {
    Type::int(ty.lane().bits()).repeated(ty.lanes())
}

impl<'a> Legaliser<'a> {
    fn vectors(&self) -> &'a dyn Vectors {
        self.rules.vectors.expect("the target has vectors")
    }

    pub(super) fn carrier(&self, value: Value) -> Option<Value> {
        matches!(self.shape(self.ty(value)), Shape::Packed(_)).then(|| self.parts[&value][0])
    }

    /// The vector that a register holds in its low bits.
    pub(super) fn held_in(&mut self, ty: Type, register: Value) -> Value {
        let carrier = Packer(self).low(carrier_of(ty).expect("the type is packed"), register);
        self.made_of(ty, &[carrier])
    }

    /// The operation on whole registers, if the target can do it so.
    pub(super) fn packed(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let vectors = self.rules.vectors?;
        let from = self.ty(args[0]);
        let register = match op {
            Op::Native(native) => return self.native(native, ty, args),
            Op::ExtractLane => return self.carrier(args[0]).map(|carrier| self.any_lane(from, carrier, args[1])),
            Op::Compare(_) | Op::FloatCompare(_) => {
                let mask = self.comparison(op, from, [self.carrier(args[0])?, self.carrier(args[1])?])?;
                return Some(self.masked(ty, mask, mask_for(from)));
            }
            Op::Binary(And | Or | Xor) if ty.lane() == Type::I1 => {
                let (_, of) = args.iter().find_map(|arg| self.carriers.masks.get(arg).copied())?;
                let masks = [self.mask(args[0], of), self.mask(args[1], of)];
                let mask = self.lowered(op, of, &masks)?;
                return Some(self.masked(ty, mask, of));
            }
            _ if carrier_of(ty).is_none() => return None,
            Op::Convert(Conversion::SignExtend) if from.lane() == Type::I1 => self.mask(args[0], ty),
            Op::Select if from.is_vector() => {
                let args = [self.mask(args[0], mask_for(ty)), self.carrier(args[1])?, self.carrier(args[2])?];
                self.lowered(op, mask_for(ty), &args)?
            }
            Op::Select => self.select(args[0], self.carrier(args[1])?, self.carrier(args[2])?),
            Op::InsertLane => {
                let (carrier, index) = (self.carrier(args[0])?, self.known(args[2])? as u32 % ty.lanes());
                if self.is_loose(ty, carrier) || ty.lanes() == 1 {
                    return None;
                }
                vectors.insert(&mut Packer(self), ty, carrier, args[1], index)?
            }
            Op::Shuffle => self.shuffle(from, [self.carrier(args[0])?, self.carrier(args[1])?])?,
            _ if ty.lanes() == 1 && ty.lane().is_float() => return None,
            _ => {
                let args: Args = args.iter().map(|&arg| self.carrier(arg)).collect::<Option<_>>()?;
                vectors.operation(&mut Packer(self), op, from, ty, &args)?
            }
        };
        Some(self.held_in(ty, register))
    }

    fn native(&mut self, native: Native, ty: Type, args: &[Value]) -> Option<Value> {
        let register = |&arg: &Value| self.carrier(arg).or(self.rules.has(self.ty(arg)).then_some(arg));
        let args: Args = args.iter().map(register).collect::<Option<_>>()?;
        let held = carrier_of(ty).or(self.rules.has(ty).then_some(ty))?;
        let better = self.vectors().operation(&mut Packer(self), Op::Native(native), ty, ty, &args);
        let result = better.unwrap_or_else(|| Packer(self).emit(native, held, &args));
        Some(if ty.is_vector() { self.held_in(ty, result) } else { result })
    }

    fn lowered(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        self.vectors().operation(&mut Packer(self), op, ty, ty, args)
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

    fn masked(&mut self, ty: Type, mask: Value, of: Type) -> Value {
        let value = self.fresh(ty);
        self.carriers.masks.insert(value, (mask, of));
        value
    }

    /// A vector of `i1` as a mask of this type.
    fn mask(&mut self, value: Value, ty: Type) -> Value {
        if let Some(&(mask, _)) = self.carriers.masks.get(&value).filter(|held| held.1 == ty) {
            return mask;
        }
        let lanes = self.lanes(value);
        let lanes: Args = lanes.into_iter().map(|lane| self.resize(lane, ty.lane(), true)).collect();
        self.build(ty, &lanes)
    }

    fn shuffle(&mut self, from: Type, sources: [Value; 2]) -> Option<Value> {
        let detail = self.function[self.cursor].detail.clone();
        let Some(Detail::Lanes(chosen)) = detail.as_deref() else { return None };
        let source = |&lane: &u16| sources[usize::from(lane) / from.lanes() as usize];
        if chosen.iter().flatten().all(|lane| self.is_loose(from, source(lane))) {
            return None;
        }
        let zeros = sources.map(|source| self.known(source) == Some(0));
        self.vectors().shuffle(&mut Packer(self), &Shuffle::new(from, sources, zeros, chosen))
    }

    fn is_undefined(&self, value: Value) -> bool {
        self.leaves.get(&(Op::Undef, self.ty(value))) == Some(&value)
    }

    pub(super) fn built_from(&self, ty: Type, carrier: Value) -> Option<&Args> {
        self.carriers.lanes.get(&carrier).filter(|lanes| self.ty(lanes[0]) == ty.lane())
    }

    /// Whether its lanes are at hand without an instruction.
    fn is_loose(&self, ty: Type, carrier: Value) -> bool {
        self.known(carrier).is_some() || self.is_undefined(carrier) || self.built_from(ty, carrier).is_some()
    }

    pub(super) fn lane(&mut self, ty: Type, carrier: Value, index: u32) -> Value {
        if let Some(bits) = self.known(carrier) {
            self.constant(ty.lane(), bits >> (index * ty.lane().bits()))
        } else if let Some(lanes) = self.built_from(ty, carrier) {
            lanes[index as usize]
        } else if self.is_undefined(carrier) {
            self.compute(Op::Undef, ty.lane(), &[])
        } else if index == 0 && ty.lane().is_float() {
            Packer(self).low(ty.lane(), carrier)
        } else {
            self.vectors().extract(&mut Packer(self), ty, carrier, index)
        }
    }

    fn any_lane(&mut self, ty: Type, carrier: Value, index: Value) -> Value {
        let index = self.resize(index, self.pointer(), false);
        let index = self.with_constant(And, index, ty.lanes() - 1);
        if let Some(index) = self.known(index) {
            return self.lane(ty, carrier, index as u32);
        }
        let (start, access) = self.scratch();
        self.store(start, carrier, access);
        let offset = self.with_constant(Shl, index, ty.lane().bytes().ilog2());
        let address = self.compute(Op::Offset, self.pointer(), &[start, offset]);
        self.load(ty.lane(), address, access.at_offset(ty.lane().bytes().into()))
    }

    /// The carrier that has these lanes.
    pub(super) fn build(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let carrier = carrier_of(ty).expect("the type is packed");
        let defined: Vec<_> = lanes.iter().map(|&lane| (!self.is_undefined(lane)).then_some(lane)).collect();
        let append =
            |high: u128, lane: &Option<_>| Some(high << ty.lane().bits() | lane.map_or(Some(0), |it| self.known(it))?);
        if let Some(bits) = defined.iter().rev().try_fold(0, append) {
            return self.constant(carrier, bits);
        }
        if let &[only] = lanes {
            return self.convert(Conversion::Bitcast, only, carrier);
        }
        let built = self.vectors().build(&mut Packer(self), ty, &defined);
        let built = Packer(self).low(carrier, built);
        // The target may give a lane's own register, which says nothing of the others.
        if !lanes.contains(&built) {
            self.carriers.lanes.insert(built, Args::from_slice(lanes));
        }
        built
    }
}
