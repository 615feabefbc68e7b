use std::sync::atomic::{AtomicU32, Ordering};

static CALLS: AtomicU32 = AtomicU32::new(0);

pub fn mix(state: u32, value: u32) -> u32 {
    state.rotate_left(5) ^ value
}

/// Small, but its counter is hidden from other crates and must not be copied.
pub fn count() -> u32 {
    CALLS.fetch_add(1, Ordering::Relaxed) + 1
}
