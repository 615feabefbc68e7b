//! The types of values, and the bits of constants.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Scalar {
    /// From 1 to 128 bits. Operations say whether they take it as signed.
    Int(u8),
    F16,
    F32,
    F64,
    F80,
    F128,
}

/// Operations work lane by lane unless they say otherwise.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u16),
    /// This many bits of a vector register, from 64 to 512, with no lanes. Legalisation keeps vectors in these, and
    /// only a target's own instructions compute them. A constant of more than 128 bits repeats those.
    Packed(u16),
    /// This many bits of a mask register.
    Mask(u16),
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) => bits.into(),
            Scalar::F16 => 16,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
            Scalar::F80 => 80,
            Scalar::F128 => 128,
        }
    }
}

impl Type {
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const F16: Type = Type::Scalar(Scalar::F16);
    pub const F32: Type = Type::Scalar(Scalar::F32);
    pub const F64: Type = Type::Scalar(Scalar::F64);
    pub const F80: Type = Type::Scalar(Scalar::F80);
    pub const F128: Type = Type::Scalar(Scalar::F128);

    pub const fn int(bits: u32) -> Type {
        assert!(bits >= 1 && bits <= 128);
        Type::Scalar(Scalar::Int(bits as u8))
    }

    pub fn bits(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::Scalar(scalar) => scalar.bits(),
            Type::Vector(lane, count) => lane.bits() * u32::from(count),
            Type::Packed(bits) | Type::Mask(bits) => bits.into(),
        }
    }

    /// How many bytes a load or a store of it touches.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// A scalar integer.
    pub fn is_int(self) -> bool {
        matches!(self, Type::Scalar(Scalar::Int(_)))
    }

    /// A scalar floating-point number.
    pub fn is_float(self) -> bool {
        matches!(self, Type::Scalar(_)) && !self.is_int()
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector(..))
    }

    /// A vector's lane type. Any other type is its own.
    pub fn lane(self) -> Type {
        match self {
            Type::Vector(lane, _) => Type::Scalar(lane),
            other => other,
        }
    }

    /// A vector with this many of its lanes.
    pub const fn repeated(self, count: u32) -> Type {
        match self {
            Type::Scalar(lane) | Type::Vector(lane, _) => Type::Vector(lane, count as u16),
            _ => self,
        }
    }

    pub fn lanes(self) -> u32 {
        match self {
            Type::Vector(_, count) => count.into(),
            _ => 1,
        }
    }

    /// Clears the bits above a scalar's width.
    pub fn truncate(self, bits: u128) -> u128 {
        bits & (u128::MAX >> 128u32.saturating_sub(self.bits()))
    }

    /// Reads a scalar's bits as a signed number.
    pub fn signed(self, bits: u128) -> i128 {
        let spare = 128 - self.bits();
        (bits << spare) as i128 >> spare
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Void => write!(f, "void"),
            Type::Scalar(Scalar::Int(bits)) => write!(f, "i{bits}"),
            Type::Scalar(float) => write!(f, "f{}", float.bits()),
            Type::Vector(_, count) => write!(f, "{}x{count}", self.lane()),
            Type::Packed(bits) => write!(f, "vec{bits}"),
            Type::Mask(bits) => write!(f, "mask{bits}"),
        }
    }
}

/// A scalar constant's bits, zero above its width. Two words, since a `u128` would double the alignment of every
/// instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Bits([u64; 2]);

impl Bits {
    pub fn new(bits: u128) -> Bits {
        Bits([bits as u64, (bits >> 64) as u64])
    }

    pub fn get(self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[1]) << 64
    }
}
