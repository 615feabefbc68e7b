// An XOR overwrites its input in place. A variable that was bound to the input never shows the result.
volatile unsigned keys[3] = {0x11, 0x28, 0x93}, seed = 0x40, sink;
volatile int rounds = 3;

__attribute__((noinline)) unsigned mix(unsigned state) {
  for (int round = 0; round < rounds; round++) {
    unsigned input = state;
    state ^= keys[round];
    sink = state; //= input is 0x40, 0x51, 0x79; always state is 0x51, 0x79, 0xea
  }
  return state;
}

// The lagging variable is bound in one iteration and read in the next.
__attribute__((noinline)) unsigned lag(unsigned state) {
  unsigned previous = 7;
  for (int round = 0; round < rounds; round++) {
    sink = state; //= previous is 7, 0x40, 0x51
    previous = state;
    state ^= keys[round];
  }
  return state;
}

int main(void) { return mix(seed) != lag(seed); }
