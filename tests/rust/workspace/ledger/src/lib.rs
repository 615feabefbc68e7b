pub mod fees;

/// ```
/// assert_eq!(ledger::total(&[1, 2]), 5);
/// ```
pub fn total(amounts: &[u32]) -> u32 {
    let mut sum = 0;
    for &amount in amounts {
        let charged = amount + fees::flat();
        sum += charged; // in the loop
    }
    sum
}

pub fn seal(state: u32) -> u32 {
    checksum::mix(state, checksum::count()) + checksum::count()
}

#[test]
#[should_panic = "overflow"]
fn overflow_is_checked() {
    total(&[u32::MAX]);
}
