//! Which constants an instruction can hold, and in which bits.

use crate::opcode::Size;

/// Twelve bits, which may be shifted left by twelve.
pub fn arithmetic(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some(value as u32),
        0x1000..0x100_0000 if value & 0xfff == 0 => Some(1 << 12 | value as u32 >> 12),
        _ => None,
    }
}

/// A rotated run of ones that repeats every 2, 4, … or 64 bits, as `N:immr:imms`.
pub fn bitmask(value: u64, size: Size) -> Option<u32> {
    let value = if size == Size::X { value } else { (value & 0xffff_ffff) * 0x1_0000_0001 };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Past any ones that wrap around, a run starts at the lowest one.
    let start = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let aligned = value.rotate_right(start);
    let ones = aligned.trailing_ones();
    let period = ones + aligned.leading_zeros();
    let fields = (period >> 6) << 12 | (start.wrapping_neg() % period) << 6 | (!(2 * period - 1) | (ones - 1)) & 0x3f;
    (period.is_power_of_two() && value.rotate_right(period) == value).then_some(fields)
}

/// A sign, three bits of exponent and four of fraction.
pub fn float(bits: u64, size: Size) -> Option<u32> {
    let fraction = if size == Size::X { 52 } else { 23 };
    let exponent_bits = size.bits() - 1 - fraction;
    let exponent = (bits >> fraction) as i32 & ((1 << exponent_bits) - 1);
    let exponent = exponent - ((1 << (exponent_bits - 1)) - 1);
    let fields = (bits >> (size.bits() - 1)) << 7 | (bits >> (fraction - 4)) & 0x7f;
    ((-3..=4).contains(&exponent) && bits.trailing_zeros() >= fraction - 4).then_some(fields as u32)
}

/// A multiple of the access's size, from 0 up.
pub fn scaled_offset(offset: i64, size: Size) -> Option<u32> {
    let scaled = u32::try_from(offset >> size as u32).ok()?;
    (scaled < 0x1000 && offset % size.bytes() == 0).then_some(scaled)
}

/// Whether a load or a store has a form with this offset.
pub fn is_offset(offset: i64, size: Size) -> bool {
    (-256..256).contains(&offset) || scaled_offset(offset, size).is_some()
}

/// As [`is_offset`], for a pair.
pub fn is_pair_offset(offset: i64, size: Size) -> bool {
    offset % size.bytes() == 0 && (-64..64).contains(&(offset / size.bytes()))
}
