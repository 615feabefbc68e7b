//! Builds operations on vectors from the instructions that a function's features give it. A vector of 64 bits lies
//! in the low half of a register.

mod arithmetic;
mod convert;
mod lanes;
mod masks;
mod shuffle;

use crate::X64;
use crate::native::Name::{self, *};
use crate::native::Row;
use codegen::{Packer, Shuffle, Vectors};
use ir::{Args, Features, Native, Op, Type};
use mir::Value;

const XMM: Type = Type::Packed(128);

/// These go by the [`size`] of a lane.
const INTERLEAVE_LOW: [Name; 4] = [Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq];
const GREATER: [Name; 4] = [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq];
const BROADCAST: [Name; 4] = [Vpbroadcastb, Vpbroadcastw, Vpbroadcastd, Vpbroadcastq];

/// The base-2 logarithm of a lane's bytes.
fn size(ty: Type) -> usize {
    ty.lane().bytes().ilog2() as usize
}

/// The smallest register for this many bits.
fn register(bits: u32) -> Type {
    Type::Packed(bits.max(128) as u16)
}

/// The immediate that picks four lanes, each from four.
fn picking(lane: impl Fn(usize) -> usize) -> u8 {
    (0..4).map(|index| (lane(index) as u8 % 4) << (2 * index)).sum()
}

/// Writes instructions on registers of one length. Each gives `None` if the function lacks it at that length.
struct Sse<'p, 'l, 'a> {
    packer: &'p mut Packer<'l, 'a>,
    register: Type,
}

impl<'p, 'l, 'a> Sse<'p, 'l, 'a> {
    fn new(packer: &'p mut Packer<'l, 'a>, bits: u32) -> Self {
        Sse { packer, register: register(bits) }
    }

    fn has(&self, features: Features) -> bool {
        self.packer.features().contains(features)
    }

    fn emit(&mut self, native: Native, result: Type, args: &[Value]) -> Option<Value> {
        let types: Vec<Type> = args.iter().map(|&arg| self.packer.ty(arg)).collect();
        Row::of(native)?.form(native, self.packer.features(), &[result], &types)?;
        Some(self.packer.emit(native, result, args))
    }

    fn with(&mut self, name: Name, immediate: u8, args: &[Value]) -> Option<Value> {
        self.emit(name.with(immediate), self.register, args)
    }

    fn op(&mut self, name: Name, args: &[Value]) -> Option<Value> {
        self.with(name, 0, args)
    }

    fn made_by(&self, name: Name, immediate: u8, value: Value) -> Option<Args> {
        self.packer.made_by(name.with(immediate), value)
    }

    /// An instruction whose second source has this constant in every lane.
    fn with_lanes(&mut self, name: Name, ty: Type, vector: Value, lane: u128) -> Option<Value> {
        let lanes = self.packer.splat_constant(ty, lane);
        self.op(name, &[vector, lanes])
    }

    /// The bits of one vector where the mask's are set, and of the other elsewhere.
    fn choose(&mut self, mask: Value, if_set: Value, if_clear: Value) -> Option<Value> {
        if let Some(blended) = self.has(Features::AVX).then(|| self.op(Pblendvb, &[if_clear, if_set, mask])).flatten() {
            return Some(blended);
        }
        let parts = [self.op(Pand, &[if_set, mask])?, self.op(Pandn, &[mask, if_clear])?];
        self.op(Por, &parts)
    }
}

impl Vectors for X64 {
    fn widest(&self, features: Features) -> u32 {
        match features {
            _ if features.contains(Features::AVX512F) => 512,
            _ if features.contains(Features::AVX) => 256,
            _ => 128,
        }
    }

    fn has_mask_registers(&self, features: Features) -> bool {
        features.contains(Features::AVX512F)
    }

    fn improve(&self, packer: &mut Packer, native: Native, result: Type, args: &[Value]) -> Option<Value> {
        let mut sse = Sse::new(packer, result.bits());
        let name = Row::of(native)?.name;
        sse.without_mask(native, result, args).or_else(|| sse.shift_by_constant(name, args))
    }

    fn operation(&self, packer: &mut Packer, op: Op, from: Type, to: Type, args: &[Value]) -> Option<Value> {
        let mut sse = Sse::new(packer, to.bits());
        match op {
            Op::Select if sse.packer.ty(args[0]).is_int() => sse.select_by_bits(to, args),
            Op::Select => sse.extreme(to, args).or_else(|| sse.choose(args[0], args[1], args[2])),
            Op::Convert(conversion) => sse.convert(conversion, from, to, args[0]),
            Op::Compare(_) | Op::FloatCompare(_) if from.bits() == 512 => sse.compare_to_bits(op, from, args),
            _ if from.lane().is_float() => sse.floats(op, from, args),
            _ => sse.integers(op, from, args),
        }
    }

    fn mask_bits(&self, packer: &mut Packer, ty: Type, mask: Value) -> Option<Value> {
        Sse::new(packer, ty.bits()).sign_bits(ty, mask)
    }

    fn shuffle(&self, packer: &mut Packer, shuffle: &Shuffle) -> Option<Value> {
        shuffle::any(packer, shuffle)
    }

    fn extract(&self, packer: &mut Packer, ty: Type, vector: Value, index: u32) -> Value {
        Sse::new(packer, 128).extract(ty, vector, index).expect("SSE2 reads any lane")
    }

    fn insert(&self, packer: &mut Packer, ty: Type, vector: Value, lane: Value, index: u32) -> Option<Value> {
        Sse::new(packer, 128).insert(ty, vector, lane, index)
    }

    fn build(&self, packer: &mut Packer, ty: Type, lanes: &[Option<Value>]) -> Value {
        Sse::new(packer, 128).build(ty, lanes).expect("SSE2 builds any vector")
    }
}
