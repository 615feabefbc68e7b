// A signal may stop a program at any instruction.
// interrupted: at every instruction
// targets: x86_64
// levels: Og O2
volatile int sink, input = 3;

static int fold(int value, int salt) {
  int spread = value * 37;
  int mixed = salt ^ 0x5a;
  return (spread + mixed) % 251;
}

__attribute__((noinline)) int padded(int value) {
  _Alignas(64) volatile int cell = value;
  int halved = value / 2;
  sink = halved;
  return cell + halved;
}

int main(void) {
  int older = 1;
  int newer = input;
  for (int round = 0; round < 3; round++) {
    int folded = fold(newer, round);
    older = newer;
    newer = folded;
    if (newer & 1)
      newer += padded(round + 8);
    else
      newer -= older;
  }
  sink = older + newer;
  return 0;
}
