//! C's scalar types.

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

use Type::*;

impl Type {
    /// To pick from. The usual ones are repeated.
    pub const MIX: &[Type] = &[U32, U32, U32, U32, I32, I32, I32, U64, U64, I64, Bool, I8, U8, I16, U16, F32, F64];

    pub fn size(self) -> usize {
        match self {
            Bool | I8 | U8 => 1,
            I16 | U16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, F32 | F64)
    }

    /// The type in which arithmetic on this one wraps.
    pub fn wrapping(self) -> Type {
        if matches!(self, I64 | U64) { U64 } else { U32 }
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Bool => "_Bool",
            I8 => "signed char",
            U8 => "unsigned char",
            I16 => "short",
            U16 => "unsigned short",
            I32 => "int",
            U32 => "unsigned",
            I64 => "long long",
            U64 => "unsigned long long",
            F32 => "float",
            F64 => "double",
        })
    }
}
