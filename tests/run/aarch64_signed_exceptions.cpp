// The unwinder authenticates with the second key in a function that has a personality too.
// flags: -mbranch-protection=pac-ret+b-key+bti
// targets: aarch64
// levels: Og O2
__attribute__((noinline)) void fail() { throw 7; }

__attribute__((noinline)) void pass_on() {
  try { fail(); } catch (char) {}
}

int main() {
  try { pass_on(); } catch (int number) { return number - 7; }
  return 1;
}
