//! Values whose bits may each be unknown.

use ir::Type;
use smallvec::SmallVec;

/// A scalar, or one lane. An unknown bit is zero in `bits`, and both are zero above the width.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Word {
    pub bits: u128,
    pub unknown: u128,
}

/// A value's lanes. A value that was never computed has none.
pub type Datum = SmallVec<[Word; 1]>;

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Byte {
    pub bits: u8,
    pub unknown: u8,
}

pub type Bytes = SmallVec<[Byte; 16]>;

impl Word {
    pub fn new(bits: u128, unknown: u128) -> Word {
        Word { bits: bits & !unknown, unknown }
    }

    pub fn known(bits: u128) -> Word {
        Word { bits, unknown: 0 }
    }

    pub fn undefined(ty: Type) -> Word {
        Word { bits: 0, unknown: ty.lane().truncate(u128::MAX) }
    }

    pub fn value(self) -> Option<u128> {
        (self.unknown == 0).then_some(self.bits)
    }

    /// At most 16 bytes, lowest first.
    pub fn from_bytes(bytes: &[Byte]) -> Word {
        bytes.iter().rev().fold(Word::known(0), |high, low| Word {
            bits: high.bits << 8 | u128::from(low.bits),
            unknown: high.unknown << 8 | u128::from(low.unknown),
        })
    }

    fn byte(self, index: u32) -> Byte {
        Byte { bits: (self.bits >> (8 * index)) as u8, unknown: (self.unknown >> (8 * index)) as u8 }
    }
}

impl Byte {
    pub const UNKNOWN: Byte = Byte { bits: 0, unknown: u8::MAX };

    pub fn known(bits: u8) -> Byte {
        Byte { bits, unknown: 0 }
    }
}

pub fn scalar(bits: impl Into<u128>) -> Datum {
    Datum::from_buf([Word::known(bits.into())])
}

pub fn undefined(ty: Type) -> Datum {
    if ty == Type::Void { Datum::new() } else { Datum::from_elem(Word::undefined(ty), ty.lanes() as usize) }
}

/// Lays words of these widths side by side, lowest first.
pub fn pack(words: impl Iterator<Item = (Word, u32)>) -> Bytes {
    let (mut bytes, mut length) = (Bytes::new(), 0);
    for (word, width) in words {
        if length % 8 == 0 {
            bytes.extend((0..width.div_ceil(8)).map(|index| word.byte(index)));
        } else {
            bytes.resize((length + width).div_ceil(8) as usize, Byte::known(0));
            for (bit, at) in (0..width).zip(length..) {
                let byte = &mut bytes[at as usize / 8];
                byte.bits |= (((word.bits >> bit) & 1) as u8) << (at % 8);
                byte.unknown |= (((word.unknown >> bit) & 1) as u8) << (at % 8);
            }
        }
        length += width;
    }
    bytes
}

/// The value as memory holds it.
pub fn to_bytes(datum: &Datum, ty: Type) -> Bytes {
    pack(datum.iter().map(|&word| (word, ty.lane().bits())))
}

pub fn from_bytes(bytes: &[Byte], ty: Type) -> Datum {
    let (lane, width) = (ty.lane(), ty.lane().bits());
    let read = |start: u32| {
        let rest = &bytes[start as usize / 8..(start + width).div_ceil(8) as usize];
        let (low, high) =
            (Word::from_bytes(&rest[..rest.len().min(16)]), Word::from_bytes(rest.get(16..).unwrap_or(&[])));
        let shifted = |low: u128, high: u128| lane.truncate(low >> (start % 8) | high.unbounded_shl(128 - start % 8));
        Word { bits: shifted(low.bits, high.bits), unknown: shifted(low.unknown, high.unknown) }
    };
    (0..ty.lanes()).map(|index| read(index * width)).collect()
}
