// A parameter that lives in memory is not shown there before it is stored, even if the first line has no stop.
// gdb: break raise_all => Breakpoint
// gdb: run => key=<optimized out> | key=7
// gdb: print key => <optimized out> | = 7
// gdb: break report => Breakpoint
// gdb: continue => report
// gdb: up => key=7
// targets: x86_64 aarch64
int levels[100];
volatile int input = 7;

__attribute__((noinline)) int report(int *key) {
  return *key != input;
}

__attribute__((noinline)) int raise_all(int *level, long count, int key) {
  do *level++ += 3; while (--count);
  return report(&key);
}

int main(void) {
  return raise_all(levels, input * 10, input);
}
