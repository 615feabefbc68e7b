//! Where the shadow is, what its bytes mean, and how code writes them.

use super::required;
use crate::cursor::Cursor;
use ir::{Arch, Binary, Build, Type, Unit, Value};

/// How many bytes of memory one of shadow stands for.
pub const GRANULE: u64 = 8;

/// Why a granule is poisoned. 0 means that it is not, and 1 to 7 that only so many bytes at its start are valid.
pub const LEFT_REDZONE: u8 = 0xf1;
pub const MIDDLE_REDZONE: u8 = 0xf2;
pub const RIGHT_REDZONE: u8 = 0xf3;
pub const AFTER_RETURN: u8 = 0xf5;
pub const OUT_OF_SCOPE: u8 = 0xf8;

/// The library has a routine to fill the shadow with each of these. `memset` would check the shadow's own shadow.
pub const FILLS: [u8; 6] = [0, LEFT_REDZONE, MIDDLE_REDZONE, RIGHT_REDZONE, AFTER_RETURN, OUT_OF_SCOPE];
/// A longer run of one byte is left to those routines.
const LONGEST_INLINE_RUN: u64 = 64;

/// A byte of shadow, and how often it is repeated.
pub type Run = (u8, u64);

pub fn address(cursor: &mut Cursor, unit: &Unit, of: Value) -> Value {
    let index = cursor.binary_with(Binary::LShr, of, GRANULE.ilog2().into());
    cursor.offset(index, if unit.arch == Arch::X64 { 0x7fff_8000 } else { 1 << 36 })
}

/// The shadow of a variable that may be touched.
pub fn of_valid(size: u64) -> [Run; 2] {
    [(0, size / GRANULE), ((size % GRANULE) as u8, u64::from(!size.is_multiple_of(GRANULE)))]
}

/// Writes runs one after another, from `start` bytes past the shadow address `base`.
pub fn write(cursor: &mut Cursor, unit: &Unit, base: Value, mut start: u64, runs: &[Run]) {
    let mut pending = Vec::new();
    for &(byte, count) in runs {
        if count <= LONGEST_INLINE_RUN {
            pending.extend((0..count).map(|_| byte));
            continue;
        }
        start = store(cursor, base, start, &std::mem::take(&mut pending));
        let args = [cursor.offset(base, start), cursor.word(count)];
        cursor.call(required(unit, &format!("set_shadow_{byte:02x}")), &args);
        start += count;
    }
    store(cursor, base, start, &pending);
}

/// Gives the offset of the end.
fn store(cursor: &mut Cursor, base: Value, mut offset: u64, mut bytes: &[u8]) -> u64 {
    while !bytes.is_empty() {
        let part;
        (part, bytes) = bytes.split_at(1 << bytes.len().min(8).ilog2());
        let bits = part.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let (address, value) = (cursor.offset(base, offset), cursor.constant(Type::int(8 * part.len() as u32), bits));
        cursor.store(address, value);
        offset += part.len() as u64;
    }
    offset
}
