// Twenty cases meet in one block. Their own variables end there, and those around the switch go on.
volatile int sink;

__attribute__((noinline)) static int twice(int x) {
  sink = x;
  return 2 * x;
}

#define CASE(n) case n: { int own = twice(n + step); sink = own; result = own + n; break; }
#define FIVE(n) CASE(n) CASE(n + 1) CASE(n + 2) CASE(n + 3) CASE(n + 4)

int main(void) {
  int total = 0;
  for (int step = 0; step < 3; step++) {
    int result, choice = twice(step) * 5;
    switch (choice) {
      FIVE(0) FIVE(5) FIVE(11) FIVE(16)
      default: {
        int last = twice(choice);
        result = last + 1; //= last is 20
      }
    }
    sink = result; //= result is 0, 21, 64; choice is 0, 10, 20; always total is 0, 0, 21; step is 0, 1, 2
    total += result;
  }
  return total != 85;
}
