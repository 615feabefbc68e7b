// The AND overwrites the only register that holds the old value.
// targets: x86_64
// explains: 8 old register rdi
// explains: 9 old unavailable overwritten two_address
void scramble(unsigned seed, unsigned *keys, volatile unsigned *out) {
  for (;;) {
    unsigned old = seed;
    seed = old & *keys++;
    *out = seed;
  }
}
