//! Sets of registers.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Range, Sub, SubAssign};

/// A set of register *units*, the parts that registers are made of. Two registers overlap if they share a unit, so a
/// pair has two.
///
/// It has room for 32 general, 32 vector and 8 mask registers, and for the flags besides. It is two words, since a
/// `u128` would double the alignment of every instruction.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct RegisterSet([u64; 2]);

impl RegisterSet {
    pub const UNITS: u8 = 128;
    pub const EMPTY: Self = Self::from_bits(0);
    pub const ALL: Self = Self::from_bits(u128::MAX);

    /// Bit `n` stands for unit `n`.
    #[inline]
    pub const fn from_bits(bits: u128) -> Self {
        RegisterSet([bits as u64, (bits >> 64) as u64])
    }

    #[inline]
    pub const fn bits(self) -> u128 {
        self.0[0] as u128 | (self.0[1] as u128) << 64
    }

    #[inline]
    pub const fn unit(number: u8) -> Self {
        Self::from_bits(1 << number)
    }

    pub const fn range(units: Range<u8>) -> Self {
        Self::from_bits(((1 << (units.end - units.start)) - 1) << units.start)
    }

    #[inline]
    pub const fn union(self, other: Self) -> Self {
        Self::from_bits(self.bits() | other.bits())
    }

    #[inline]
    pub const fn without(self, other: Self) -> Self {
        Self::from_bits(self.bits() & !other.bits())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.bits() == 0
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    /// How many units it has.
    pub fn len(self) -> u32 {
        self.bits().count_ones()
    }

    /// The numbers of its units, lowest first.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits();
        std::iter::from_fn(move || {
            let unit = (bits != 0).then(|| bits.trailing_zeros() as usize);
            bits &= bits.wrapping_sub(1);
            unit
        })
    }
}

macro_rules! operators {
    ($($plain:ident $method:ident, $assigning:ident $assign:ident: $bits:expr;)*) => {$(
        impl $plain for RegisterSet {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self::from_bits($bits(self.bits(), other.bits()))
            }
        }

        impl $assigning for RegisterSet {
            #[inline]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )*};
}

operators! {
    BitOr bitor, BitOrAssign bitor_assign: u128::bitor;
    BitAnd bitand, BitAndAssign bitand_assign: u128::bitand;
    Sub sub, SubAssign sub_assign: |ours: u128, theirs: u128| ours & !theirs;
}

/// The union.
impl FromIterator<RegisterSet> for RegisterSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = RegisterSet>>(sets: I) -> Self {
        sets.into_iter().fold(Self::EMPTY, Self::union)
    }
}
