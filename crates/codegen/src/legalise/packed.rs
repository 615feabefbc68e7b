//! Keeps vectors of 64 bits and more in vector registers, as far as the function's features give it such registers.
//!
//! Such a vector has one part, its *carrier*: a [`Type::Packed`] of its size. That is moved, stored, passed and shown
//! whole, and only the target's own instructions look at its lanes. What the target cannot do is done lane by lane.

use super::builder::Shape;
use super::masks::Mask;
use super::{Legaliser, Packer, Rules, Shuffle, Vectors};
use ir::Binary::{And, Or, Shl, Xor};
use ir::{Args, Conversion, Detail, Native, Op, Scalar, SlotData, Type};
use mir::Value;
use rustc_hash::FxHashMap;

/// The bits of a vector register that every target with vectors has.
pub(super) const BLOCK: u32 = 128;

/// What is known of the carriers that have been made.
#[derive(Default)]
pub(super) struct Carriers {
    /// The scalars that one was built from.
    pub lanes: FxHashMap<Value, Args>,
    /// The halves that a wide one was joined from, by their bits and their index.
    pub parts: FxHashMap<(Value, u32, u32), Value>,
    /// The instruction that computes one.
    pub origins: FxHashMap<Value, (Native, Args)>,
    /// For a vector of `i1` that has no parts.
    pub masks: FxHashMap<Value, Mask>,
    /// For a vector that is too short to have a carrier: one whose first lanes it is.
    pub prefixes: FxHashMap<Value, Value>,
}

impl Rules<'_> {
    pub(super) fn carrier_of(self, ty: Type) -> Option<Type> {
        let has_lanes =
            matches!(ty, Type::Vector(Scalar::Int(8 | 16 | 32 | 64) | Scalar::F16 | Scalar::F32 | Scalar::F64, _));
        let fits = || self.vectors.is_some_and(|it| (64..=it.widest(self.features)).contains(&ty.bits()));
        (has_lanes && ty.bits().is_power_of_two() && fits()).then(|| Type::Packed(ty.bits() as u16))
    }
}

impl<'a> Legaliser<'a> {
    pub(super) fn vectors(&self) -> &'a dyn Vectors {
        self.rules.vectors.expect("the target has vectors")
    }

    pub(super) fn carrier(&self, value: Value) -> Option<Value> {
        matches!(self.shape(self.ty(value)), Shape::Packed(_)).then(|| self.parts[&value][0])
    }

    /// The vector that a register holds in its low bits.
    pub(super) fn held_in(&mut self, ty: Type, register: Value) -> Value {
        let carrier = self.rules.carrier_of(ty).expect("the type is packed");
        let carrier = Packer(self).low(carrier, register);
        self.made_of(ty, &[carrier])
    }

    /// The operation on whole registers, if the target can do it so.
    pub(super) fn packed(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let vectors = self.rules.vectors?;
        let from = self.ty(args[0]);
        let register = match op {
            Op::ExtractLane => return self.carrier(args[0]).map(|carrier| self.any_lane(from, carrier, args[1])),
            Op::Compare(_) | Op::FloatCompare(_) => return self.compared(op, ty, args),
            Op::Binary(And | Or | Xor) if ty.lane() == Type::I1 => return self.combine_masks(op, ty, args),
            Op::Shuffle => return self.shuffle(ty, args),
            _ if self.rules.carrier_of(ty).is_none() => return None,
            Op::Convert(Conversion::SignExtend) if from.lane() == Type::I1 => self.mask(args[0], ty),
            Op::Select if from.is_vector() => {
                self.select_lanes(args[0], ty, [self.carrier(args[1])?, self.carrier(args[2])?])?
            }
            Op::Select => self.select(args[0], self.carrier(args[1])?, self.carrier(args[2])?),
            Op::InsertLane => {
                let (carrier, index) = (self.carrier(args[0])?, self.known(args[2])? as u32 % ty.lanes());
                match ty.bits() {
                    _ if self.is_loose(ty, carrier) || ty.lanes() == 1 => return None,
                    ..=BLOCK => vectors.insert(&mut Packer(self), ty, carrier, args[1], index)?,
                    _ => self.insert_in_block(ty, carrier, args[1], index)?,
                }
            }
            _ if ty.lanes() == 1 && ty.lane().is_float() => return None,
            _ => {
                let carrier = |arg: &Value| self.carrier(*arg).or(self.carriers.prefixes.get(arg).copied());
                let carriers: Args = args.iter().map(carrier).collect::<Option<_>>()?;
                let whole = vectors.operation(&mut Packer(self), op, from, ty, &carriers);
                whole.or_else(|| self.by_halves_of_lanes(op, ty, args))?
            }
        };
        Some(self.held_in(ty, register))
    }

    /// `ty` is `Void` for an instruction that has no result.
    pub(super) fn native(&mut self, native: Native, ty: Type, args: &[Value]) -> Option<Value> {
        let vectors = self.rules.vectors?;
        let register = |&arg: &Value| self.carrier(arg).or(self.rules.has(self.ty(arg)).then_some(arg));
        let args: Args = args.iter().map(register).collect::<Option<_>>()?;
        let held = self.rules.carrier_of(ty).or(self.rules.has(ty).then_some(ty))?;
        let better = vectors.improve(&mut Packer(self), native, held, &args);
        let result = better.unwrap_or_else(|| Packer(self).emit(native, held, &args));
        Some(if ty.is_vector() { self.held_in(ty, result) } else { result })
    }

    pub(super) fn lowered(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        self.vectors().operation(&mut Packer(self), op, ty, ty, args)
    }

    fn shuffle(&mut self, ty: Type, args: &[Value]) -> Option<Value> {
        let (from, detail) = (self.ty(args[0]), self.function[self.cursor].detail.clone());
        let Some(Detail::Lanes(chosen)) = detail.as_deref() else { return None };
        let (Some(first), Some(second)) = (self.carrier(args[0]), self.carrier(args[1])) else {
            return self.shuffle_masks(ty, args, chosen);
        };
        let sources = [first, second];
        if self.rules.carrier_of(ty).is_none() {
            let is_prefix = (0..).zip(chosen).all(|(at, &lane)| lane == Some(at)) && ty.bits() < from.bits().min(64);
            return (is_prefix && from.bits() <= BLOCK).then(|| {
                let value = self.by_lanes(Op::Shuffle, ty, args);
                self.carriers.prefixes.insert(value, first);
                value
            });
        }
        let source = |&lane: &u16| sources[usize::from(lane) / from.lanes() as usize];
        if chosen.iter().flatten().all(|lane| self.is_loose(from, source(lane))) {
            return None;
        }
        let zeros = sources.map(|source| self.known(source) == Some(0));
        let shuffled = self.vectors().shuffle(&mut Packer(self), &Shuffle::new(from, sources, zeros, chosen))?;
        Some(self.held_in(ty, shuffled))
    }

    pub(super) fn is_undefined(&self, value: Value) -> bool {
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
            self.constant(ty.lane(), bits >> (index * ty.lane().bits() % BLOCK))
        } else if let Some(lanes) = self.built_from(ty, carrier) {
            lanes[index as usize]
        } else if self.is_undefined(carrier) {
            self.compute(Op::Undef, ty.lane(), &[])
        } else if index == 0 && ty.lane().is_float() {
            Packer(self).low(ty.lane(), carrier)
        } else if ty.bits() > BLOCK {
            let count = BLOCK / ty.lane().bits();
            let block = self.part(carrier, BLOCK, index / count);
            self.lane(ty.repeated(count), block, index % count)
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
        let (mut start, access) = self.scratch();
        if ty.bits() > BLOCK {
            let slot = self.function.slots.push(SlotData::new(ty.bytes().into(), BLOCK / 8));
            start = self.compute(Op::Slot(slot), self.pointer(), &[]);
        }
        self.store(start, carrier, access);
        let offset = self.with_constant(Shl, index, ty.lane().bytes().ilog2());
        let address = self.compute(Op::Offset, self.pointer(), &[start, offset]);
        self.load(ty.lane(), address, access.at_offset(ty.lane().bytes().into()))
    }

    /// The carrier that has these lanes.
    pub(super) fn build(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let built = if ty.bits() > BLOCK { self.build_wide(ty, lanes) } else { self.build_block(ty, lanes) };
        // The target may give a lane's own register, which says nothing of the others.
        if !lanes.contains(&built) && self.known(built).is_none() && lanes.len() > 1 {
            self.carriers.lanes.insert(built, Args::from_slice(lanes));
        }
        built
    }

    fn build_block(&mut self, ty: Type, lanes: &[Value]) -> Value {
        let carrier = self.rules.carrier_of(ty).expect("the type is packed");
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
        Packer(self).low(carrier, built)
    }
}
