//! What a target with vector registers provides, and what it builds that with.

use super::packed::BLOCK;
use super::{Builder, packed};
use ir::{Args, Binary, Features, Instruction, Native, Op, Type};
use mir::Value;

/// Every vector here is the register that carries it. `None` leaves the work to be done lane by lane.
pub trait Vectors {
    /// The bits of its widest vector register.
    fn widest(&self, _features: Features) -> u32 {
        BLOCK
    }

    /// If so, a comparison may give an integer with one bit for each lane, and `Select` may be given one.
    fn has_mask_registers(&self, _features: Features) -> bool {
        false
    }

    /// A better way to do one of its own instructions, now that more is known of the arguments.
    fn improve(&self, _packer: &mut Packer, _native: Native, _result: Type, _args: &[Value]) -> Option<Value> {
        None
    }

    /// An integer of 8 bits or more, with one bit for each lane of a mask.
    fn mask_bits(&self, _packer: &mut Packer, _ty: Type, _mask: Value) -> Option<Value> {
        None
    }

    /// An operation from vectors of one type to another. Comparisons give masks, and `Select` takes one.
    fn operation(&self, packer: &mut Packer, op: Op, from: Type, to: Type, args: &[Value]) -> Option<Value>;

    /// It never declines to move whole halves or blocks of 128 bits.
    fn shuffle(&self, packer: &mut Packer, shuffle: &Shuffle) -> Option<Value>;

    /// This and the next two are asked only about vectors of up to 128 bits.
    fn extract(&self, packer: &mut Packer, ty: Type, vector: Value, index: u32) -> Value;

    fn insert(&self, packer: &mut Packer, ty: Type, vector: Value, lane: Value, index: u32) -> Option<Value>;

    /// A vector from two or more lanes, of which at least one is defined.
    fn build(&self, packer: &mut Packer, ty: Type, lanes: &[Option<Value>]) -> Value;
}

pub struct Packer<'l, 'a>(pub(super) &'l mut Builder<'a>);

impl Packer<'_, '_> {
    /// `result` is a scalar, or a vector whose carrier is wanted.
    pub fn emit(&mut self, native: Native, result: Type, args: &[Value]) -> Value {
        let value = self.0.fresh(self.0.rules.carrier_of(result).unwrap_or(result));
        self.0.write(Op::Native(native), &[value][..usize::from(result != Type::Void)], args);
        self.0.carriers.origins.insert(value, (native, Args::from_slice(args)));
        value
    }

    /// The low bits of a vector register, as a carrier or a floating-point number. Any more bits are undefined.
    pub fn low(&mut self, ty: Type, register: Value) -> Value {
        match self.known(register) {
            _ if self.0.ty(register) == ty => register,
            Some(bits) => self.constant(ty, bits),
            None => self.emit(Native::new(Instruction::LOW), ty, &[register]),
        }
    }

    /// The arguments of the instruction that computes a register, if it is this one.
    pub fn made_by(&self, native: Native, register: Value) -> Option<Args> {
        self.0.carriers.origins.get(&register).filter(|origin| origin.0 == native).map(|it| it.1.clone())
    }

    pub fn features(&self) -> Features {
        self.0.rules.features
    }

    pub fn ty(&self, value: Value) -> Type {
        self.0.ty(value)
    }

    /// A wide constant is known only if it is these bits over and over.
    pub fn known(&self, value: Value) -> Option<u128> {
        self.0.known(value)
    }

    pub fn constant(&mut self, ty: Type, bits: u128) -> Value {
        self.0.constant(self.0.rules.carrier_of(ty).unwrap_or(ty), bits)
    }

    /// A constant of one or more whole blocks of 128 bits.
    pub fn constant_bytes(&mut self, bytes: &[u8]) -> Value {
        let ty = Type::Packed(8 * bytes.len() as u16);
        let blocks: Vec<u128> = bytes.as_chunks().0.iter().copied().map(u128::from_le_bytes).collect();
        if blocks.iter().all(|&block| block == blocks[0]) {
            return self.constant(ty, blocks[0]);
        }
        let blocks: Args = blocks.into_iter().map(|block| self.constant(Type::Packed(BLOCK as u16), block)).collect();
        self.0.define(Op::Concat, ty, &blocks)
    }

    pub fn splat_constant(&mut self, ty: Type, lane: u128) -> Value {
        let ones = ty.lane().truncate(u128::MAX);
        self.constant(ty, u128::MAX / ones * (lane & ones))
    }

    /// The scalar that is in every lane of a vector.
    pub fn splat_of(&mut self, ty: Type, vector: Value) -> Option<Value> {
        if let Some(bits) = self.known(vector) {
            return (self.splat_constant(ty, bits) == vector).then(|| self.constant(ty.lane(), bits));
        }
        packed::built_from(self.0, ty, vector)
            .filter(|lanes| lanes.iter().all(|&lane| lane == lanes[0]))
            .map(|lanes| lanes[0])
    }

    /// Truncates an integer, or extends it with zeros.
    pub fn resize(&mut self, value: Value, ty: Type) -> Value {
        self.0.resize(value, ty, false)
    }

    pub fn shift_right(&mut self, value: Value, amount: u32) -> Value {
        self.0.with_constant(Binary::LShr, value, amount)
    }
}

/// Where each byte of a result comes from.
#[derive(Clone)]
pub struct Shuffle {
    pub sources: [Value; 2],
    /// Which source, and which byte of it.
    pub bytes: Vec<Option<(usize, usize)>>,
    pub is_zero: [bool; 2],
}

impl Shuffle {
    pub(super) fn new(from: Type, sources: [Value; 2], is_zero: [bool; 2], chosen: &[Option<u16>]) -> Shuffle {
        let (width, size) = (from.lane().bytes() as usize, from.bytes() as usize);
        let bytes = |&lane: &Option<u16>| (0..width).map(move |byte| Some(usize::from(lane?) * width + byte));
        let bytes = chosen.iter().flat_map(bytes).map(|byte| byte.map(|byte| (byte / size, byte % size))).collect();
        Shuffle { sources, bytes, is_zero }
    }

    /// These bytes of one vector.
    pub fn of(source: Value, bytes: impl Iterator<Item = usize>) -> Shuffle {
        Shuffle { sources: [source; 2], bytes: bytes.map(|byte| Some((0, byte))).collect(), is_zero: [false; 2] }
    }

    /// Each byte of the result that is defined, with where it comes from.
    pub fn defined(&self) -> impl Iterator<Item = (usize, (usize, usize))> {
        self.bytes.iter().enumerate().filter_map(|(at, &from)| Some((at, from?)))
    }

    /// The operands with which an instruction does this shuffle. `pattern` gives, for each lane of `width` bytes in
    /// its result, the operand and the lane that it comes from.
    pub fn fit(&self, width: usize, pattern: impl Fn(usize) -> (usize, usize)) -> Option<[Value; 2]> {
        let mut operands = [None; 2];
        for (at, (source, byte)) in self.defined() {
            let (operand, lane) = pattern(at / width);
            let is_same_byte = self.is_zero[source] || byte == lane * width + at % width;
            if *operands[operand].get_or_insert(self.sources[source]) != self.sources[source] || !is_same_byte {
                return None;
            }
        }
        Some([operands[0].or(operands[1])?, operands[1].or(operands[0])?])
    }

    /// The lane of its source that a lane of the result starts with, or 0 if that is left open.
    pub fn lane(&self, width: usize, index: usize) -> usize {
        self.bytes.get(index * width).copied().flatten().map_or(0, |(_, byte)| byte / width)
    }
}
