//! Keeps vectors of 64 bits and more in vector registers, as far as the function's features give it such registers.
//!
//! Such a vector has one part, its *carrier*: a [`Type::Packed`] of its size. That is moved, stored, passed and shown
//! whole, and only the target's own instructions look at its lanes. What the target cannot do is done lane by lane.

use super::builder::Shape;
use super::masks::Mask;
use super::{Builder, Packer, Rules, Shuffle, Vectors, lanes, masks, memory, wide};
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

pub(super) fn vectors<'a>(builder: &Builder<'a>) -> &'a dyn Vectors {
    builder.rules.vectors.expect("the target has vectors")
}

pub(super) fn carrier(builder: &Builder, value: Value) -> Option<Value> {
    matches!(builder.shape(builder.ty(value)), Shape::Packed(_)).then(|| builder.parts[&value][0])
}

/// The vector that a register holds in its low bits.
pub(super) fn held_in(builder: &mut Builder, ty: Type, register: Value) -> Value {
    let carrier = builder.rules.carrier_of(ty).expect("the type is packed");
    let carrier = Packer(builder).low(carrier, register);
    builder.made_of(ty, &[carrier])
}

/// The operation on whole registers, if the target can do it so.
pub(super) fn packed(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    let vectors = builder.rules.vectors?;
    let from = builder.ty(args[0]);
    let register = match op {
        Op::ExtractLane => return carrier(builder, args[0]).map(|carrier| any_lane(builder, from, carrier, args[1])),
        Op::Compare(_) | Op::FloatCompare(_) => return masks::compared(builder, op, ty, args),
        Op::Binary(And | Or | Xor) if ty.lane() == Type::I1 => return masks::combine_masks(builder, op, ty, args),
        Op::Shuffle => return shuffle(builder, ty, args),
        _ if builder.rules.carrier_of(ty).is_none() => return None,
        Op::Convert(Conversion::SignExtend) if from.lane() == Type::I1 => masks::mask(builder, args[0], ty),
        Op::Select if from.is_vector() => {
            masks::select_lanes(builder, args[0], ty, [carrier(builder, args[1])?, carrier(builder, args[2])?])?
        }
        Op::Select => builder.select(args[0], carrier(builder, args[1])?, carrier(builder, args[2])?),
        Op::InsertLane => {
            let (carrier, index) = (carrier(builder, args[0])?, builder.known(args[2])? as u32 % ty.lanes());
            match ty.bits() {
                _ if is_loose(builder, ty, carrier) || ty.lanes() == 1 => return None,
                ..=BLOCK => vectors.insert(&mut Packer(builder), ty, carrier, args[1], index)?,
                _ => wide::insert_in_block(builder, ty, carrier, args[1], index)?,
            }
        }
        _ if ty.lanes() == 1 && ty.lane().is_float() => return None,
        _ => {
            let carrier = |arg: &Value| carrier(builder, *arg).or(builder.carriers.prefixes.get(arg).copied());
            let carriers: Args = args.iter().map(carrier).collect::<Option<_>>()?;
            let whole = vectors.operation(&mut Packer(builder), op, from, ty, &carriers);
            whole.or_else(|| wide::by_halves_of_lanes(builder, op, ty, args))?
        }
    };
    Some(held_in(builder, ty, register))
}

/// `ty` is `Void` for an instruction that has no result.
pub(super) fn native(builder: &mut Builder, native: Native, ty: Type, args: &[Value]) -> Option<Value> {
    let vectors = builder.rules.vectors?;
    let register = |&arg: &Value| carrier(builder, arg).or(builder.rules.has(builder.ty(arg)).then_some(arg));
    let args: Args = args.iter().map(register).collect::<Option<_>>()?;
    let held = builder.rules.carrier_of(ty).or(builder.rules.has(ty).then_some(ty))?;
    let better = vectors.improve(&mut Packer(builder), native, held, &args);
    let result = better.unwrap_or_else(|| Packer(builder).emit(native, held, &args));
    Some(if ty.is_vector() { held_in(builder, ty, result) } else { result })
}

pub(super) fn lowered(builder: &mut Builder, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
    vectors(builder).operation(&mut Packer(builder), op, ty, ty, args)
}

fn shuffle(builder: &mut Builder, ty: Type, args: &[Value]) -> Option<Value> {
    let (from, detail) = (builder.ty(args[0]), builder.function[builder.cursor].detail.clone());
    let Some(Detail::Lanes(chosen)) = detail.as_deref() else { return None };
    let (Some(first), Some(second)) = (carrier(builder, args[0]), carrier(builder, args[1])) else {
        return masks::shuffle_masks(builder, ty, args, chosen);
    };
    let sources = [first, second];
    if builder.rules.carrier_of(ty).is_none() {
        let is_prefix = (0..).zip(chosen).all(|(at, &lane)| lane == Some(at)) && ty.bits() < from.bits().min(64);
        return (is_prefix && from.bits() <= BLOCK).then(|| {
            let value = lanes::by_lanes(builder, Op::Shuffle, ty, args);
            builder.carriers.prefixes.insert(value, first);
            value
        });
    }
    let source = |&lane: &u16| sources[usize::from(lane) / from.lanes() as usize];
    if chosen.iter().flatten().all(|lane| is_loose(builder, from, source(lane))) {
        return None;
    }
    let zeros = sources.map(|source| builder.known(source) == Some(0));
    let shuffled = vectors(builder).shuffle(&mut Packer(builder), &Shuffle::new(from, sources, zeros, chosen))?;
    Some(held_in(builder, ty, shuffled))
}

pub(super) fn is_undefined(builder: &Builder, value: Value) -> bool {
    builder.leaves.get(&(Op::Undef, builder.ty(value))) == Some(&value)
}

pub(super) fn built_from<'b>(builder: &'b Builder, ty: Type, carrier: Value) -> Option<&'b Args> {
    builder.carriers.lanes.get(&carrier).filter(|lanes| builder.ty(lanes[0]) == ty.lane())
}

/// Whether its lanes are at hand without an instruction.
fn is_loose(builder: &Builder, ty: Type, carrier: Value) -> bool {
    builder.known(carrier).is_some() || is_undefined(builder, carrier) || built_from(builder, ty, carrier).is_some()
}

pub(super) fn lane(builder: &mut Builder, ty: Type, carrier: Value, index: u32) -> Value {
    if let Some(bits) = builder.known(carrier) {
        builder.constant(ty.lane(), bits >> (index * ty.lane().bits() % BLOCK))
    } else if let Some(lanes) = built_from(builder, ty, carrier) {
        lanes[index as usize]
    } else if is_undefined(builder, carrier) {
        builder.compute(Op::Undef, ty.lane(), &[])
    } else if index == 0 && ty.lane().is_float() {
        Packer(builder).low(ty.lane(), carrier)
    } else if ty.bits() > BLOCK {
        let count = BLOCK / ty.lane().bits();
        let block = wide::part(builder, carrier, BLOCK, index / count);
        lane(builder, ty.repeated(count), block, index % count)
    } else {
        vectors(builder).extract(&mut Packer(builder), ty, carrier, index)
    }
}

fn any_lane(builder: &mut Builder, ty: Type, carrier: Value, index: Value) -> Value {
    let index = builder.resize(index, builder.pointer(), false);
    let index = builder.with_constant(And, index, ty.lanes() - 1);
    if let Some(index) = builder.known(index) {
        return lane(builder, ty, carrier, index as u32);
    }
    let (mut start, access) = memory::scratch(builder);
    if ty.bits() > BLOCK {
        let slot = builder.function.slots.push(SlotData::new(ty.bytes().into(), BLOCK / 8));
        start = builder.compute(Op::Slot(slot), builder.pointer(), &[]);
    }
    memory::store(builder, start, carrier, access);
    let offset = builder.with_constant(Shl, index, ty.lane().bytes().ilog2());
    let address = builder.compute(Op::Offset, builder.pointer(), &[start, offset]);
    memory::load(builder, ty.lane(), address, access.at_offset(ty.lane().bytes().into()))
}

/// The carrier that has these lanes.
pub(super) fn build(builder: &mut Builder, ty: Type, lanes: &[Value]) -> Value {
    let built = if ty.bits() > BLOCK { wide::build_wide(builder, ty, lanes) } else { build_block(builder, ty, lanes) };
    // The target may give a lane's own register, which says nothing of the others.
    if !lanes.contains(&built) && builder.known(built).is_none() && lanes.len() > 1 {
        builder.carriers.lanes.insert(built, Args::from_slice(lanes));
    }
    built
}

fn build_block(builder: &mut Builder, ty: Type, lanes: &[Value]) -> Value {
    let carrier = builder.rules.carrier_of(ty).expect("the type is packed");
    let defined: Vec<_> = lanes.iter().map(|&lane| (!is_undefined(builder, lane)).then_some(lane)).collect();
    let append =
        |high: u128, lane: &Option<_>| Some(high << ty.lane().bits() | lane.map_or(Some(0), |it| builder.known(it))?);
    if let Some(bits) = defined.iter().rev().try_fold(0, append) {
        return builder.constant(carrier, bits);
    }
    if let &[only] = lanes {
        return builder.convert(Conversion::Bitcast, only, carrier);
    }
    let built = vectors(builder).build(&mut Packer(builder), ty, &defined);
    Packer(builder).low(carrier, built)
}
