pub fn flat() -> u32 {
    1
}
