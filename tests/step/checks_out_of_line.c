// The blocks that report a failed check, and those that leave a loop, lie away from their lines. The last check fails.
#include <stdlib.h>

#define CHECKED(index) ((index) < 4 ? (index) : (fail(index), 0))

volatile int limit = 3, sink;
int table[4] = {1, 2, 3, 5};

__attribute__((cold, noinline, noreturn)) void fail(int index) {
  sink = index;
  _Exit(0);
}

static inline int next(int index) {
  return index + 1;
}

static inline int follow(int index) {
  int first = table[CHECKED(index)];
  return table[CHECKED(first)];
}

int main(void) {
  int total = 0;
  for (int i = 0; i < limit; i++) {
    int other = next(i);
    total += table[CHECKED(other)];
    total += follow(i);
  }
  return follow(limit) + total;
}
