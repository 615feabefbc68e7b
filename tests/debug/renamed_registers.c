// A statement may start by handing one variable's register to another, which takes no instruction. Its stop still
// shows both as they were, and a dead variable is still found from what was computed from it.
// levels: Og
volatile int input = 4, sink;

__attribute__((noinline)) int work(int old) {
  int heir = 1;
  sink = heir;
  heir = old; sink = heir; //= heir is 1; old is 4
  const int later = heir + 18; //= heir is 4; old is 4
  sink = later; //= heir is 4; later is 22
  return 0;
}

int main(void) { return work(input); }
