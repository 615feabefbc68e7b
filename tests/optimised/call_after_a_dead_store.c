// `break FUNCTION` does not stop in an inlined call where memory lacks a store that the call overwrites.
// gdb: break raise_level if level != 5 && level != 6 => Breakpoint
// gdb: run => exited normally
// targets: x86_64
int level;
volatile int input = 5;

static int raise_level(int by) {
  int scaled = by * 7 + 3;
  level++;
  return scaled;
}

int main(void) {
  int start = input;
  level = start;
  return raise_level(start) != 38;
}
