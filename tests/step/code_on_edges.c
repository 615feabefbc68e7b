// Code between two statements must not make gdb pass the second. A variable that dies on an edge is saved in such code.
volatile int input = 5, sink;

__attribute__((noinline)) int loop(int seed) {
  int mixed = input;
  int rounds = 0;
  do {
    mixed = seed ^ input;
  } while (++rounds < 3);
  return mixed % 5;
}

__attribute__((noinline)) int join(volatile int *out, int first, int second) {
  if (first >= second && (second & 1) != 0) {
    *out = first;
  }
  second = second * 3 + input;
  sink = second;
  return second;
}

// The return from the inner call is followed by a jump to the line that the inner call ended on.
__attribute__((noinline)) void count_down(int left) {
  if (left > 0)
    return count_down(left - 1);
  sink = left;
}

int main(void) {
  count_down(1);
  int total = loop(6);
  total += join(&sink, 1, 2);
  total += join(&sink, 3, 2);
  total += join(&sink, 3, 1);
  for (int i = 0; i < 2; i++)
    total += loop(i);
  return total - 37;
}
