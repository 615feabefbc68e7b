// Variables are right in a destructor that unwinding calls, in the frame that it unwinds, and in a handler.
volatile int sink;

struct Guard {
  int id;
  __attribute__((noinline)) ~Guard() {
    sink = id; //= always this->id is 10, 11, 12; caller step is 2, 1, 2; caller doubled is 0, 2, 4
  }
};

__attribute__((noinline)) static void check(int number) {
  if (number == 1) throw number + 40;
}

__attribute__((noinline)) static int attempt(int round) {
  int doubled = round * 2, step = 1;
  Guard guard{round + 10};
  check(round);
  step = 2;
  return doubled + step;
}

int main() {
  int total = 0;
  for (int round = 0; round < 3; round++) {
    int before = total;
    try {
      total += 100;
      total += attempt(round);
    } catch (int code) {
      sink = code; //= code is 41; round is 1; before is 102; total is 202
    }
  }
  return total != 308;
}
