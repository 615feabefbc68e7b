// A value shows wherever it has been copied to, and for as long as a register holds it, live or not.
volatile int first = 21, second = 34, choice = 1, sink;

__attribute__((noinline)) void note(int value) { sink = value; }

// Each arm ends by copying another value to the register that the join uses.
__attribute__((noinline)) int pick(int left, int right, int which) {
  int chosen;
  if (which) {
    sink = 1;
    chosen = left;
  } else {
    sink = 2;
    chosen = right;
  }
  sink = chosen; //= always chosen is 21, 34; which is 1, 0
  return chosen;
}

// The parameter moves to a register that the call preserves, and its first one is overwritten.
__attribute__((noinline)) int survive(int kept) {
  note(0);
  sink = 3; //= always kept is 21
  return kept;
}

__attribute__((noinline)) void linger(int base, volatile int *out) {
  int spent = base * first;
  *out = spent;
  *out = base; //= always spent is 714
  out[1] = base; //= always spent is 714
  note(6);
  sink = 7; //= spent is 714
}

int main(void) {
  sink = pick(first, second, choice);
  sink = pick(first, second, !choice);
  sink = survive(first);
  linger(second, (volatile int[2]){0});
}
