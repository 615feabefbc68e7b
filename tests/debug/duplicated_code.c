// Threading, rotation and unrolling duplicate stops and definitions. Every hit stops, with its own values.
volatile int three = 3, sink;
int cells[8] = {5, 6, 7, 8};

__attribute__((noinline)) void threaded(int number) {
  int is_odd = 0;
  if (number & 1) {
    sink = 1;
    is_odd = 1;
  }
  sink = number; //= always number is 3, 4; is_odd is 1, 0
  if (is_odd)
    sink = 2;
  sink = 3; //= is_odd is 1, 0
}

__attribute__((noinline)) void rotated(int count) {
  int left = count;
  while (sink = left, left > 0) //= count is 3
    left -= sink > 0;
  sink = 4; //= left is 0
}

__attribute__((noinline)) void unrolled(void) {
  for (int i = 0; i < 3; i++) {
    int twice = 2 * cells[i];
    sink = twice; //= i is 0, 1, 2; always twice is 10, 12, 14
  }
}

__attribute__((noinline)) void indexed(int *row, int count) {
  for (int i = 0; i < count; i++)
    sink = row[i]; //= i is 0, 1, 2
}

int main(void) {
  threaded(three);
  threaded(three + 1);
  rotated(three);
  unrolled();
  indexed(cells, three);
}
