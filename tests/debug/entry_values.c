// A parameter that nothing holds any more is found through its caller, and never through the wrong one.
volatile int input = 41, sink;

__attribute__((noinline)) void clobber(int a, int b) { sink = a + b; }

__attribute__((noinline)) void leaf(int unused) {
  clobber(1, 2);
  sink = 0; //= unused is 41, 9, 41
}

static inline __attribute__((always_inline)) void inlined(int passed) {
  leaf(passed);
  sink = 1;
}

__attribute__((noinline)) void middle(int passed) {
  inlined(passed);
  sink = 2; //= always passed is 41
}

int main(void) {
  int saved = input;
  middle(saved);
  leaf(9);
  leaf(saved);
  return saved != 41;
}
