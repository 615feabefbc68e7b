//! The most that an input may hold. Each is well above what real programs bring.

/// The length of the text.
pub const TEXT_BYTES: usize = 1 << 31;
/// How deeply types and constants nest.
pub const NESTING: u32 = 256;
/// The scalars and vectors in an aggregate that is loaded, stored, passed or returned whole.
pub const AGGREGATE_VALUES: u64 = 4096;
/// The width of an integer, which for a run of packed bit-fields is that of them all.
pub const INTEGER_BITS: u64 = 1 << 16;
/// The width of an integer that is multiplied or divided.
pub const PRODUCT_BITS: u32 = 4096;
/// The lanes of a vector.
pub const LANES: u64 = 4096;
/// The distance from the start of a variable to the last byte of it that is not initialised to zero.
pub const INITIALISED_BYTES: u64 = 1 << 29;
/// The size of an automatic variable, or of an argument that is copied.
pub const SLOT_BYTES: u64 = (1 << 31) - 1;
/// The length of a copy or a fill that may not become a call.
pub const INLINE_BYTES: u128 = 1 << 20;
/// The alignment of anything.
pub const ALIGNMENT: u64 = 1 << 30;
