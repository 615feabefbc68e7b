// Calls that are inlined: nested, in a loop, with several returns, and with no code left.
volatile int limit = 2, sink;

static int twice(int number) {
  return number * 2;
}

static void nothing(int ignored) {
  int copy = ignored;
}

static inline int clamp(int number) {
  if (number > 3)
    return 3;
  int doubled = twice(number);
  sink = doubled;
  return doubled;
}

__attribute__((noinline)) void report(int number) {
  sink = number;
}

static void relay(int number) {
  report(number);
  sink = 0;
}

int main(void) {
  int total = twice(limit);
  nothing(total);
  for (int i = 0; i < limit; i++) {
    total = clamp(total);
    relay(total);
  }
  total = twice(total) +
          twice(1);
  return total - 14;
}
