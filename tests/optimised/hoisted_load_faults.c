// The load does not change, and may leave the loop. A crash in it must show the first iteration, with its store.
// gdb: run => SIGSEGV
// gdb: frame => total += *rate;
// gdb: print phase => = 20 | <optimized out>
// gdb: print total => = 6 | <optimized out>
// gdb: continue => terminated
// targets: x86_64 aarch64
volatile int input = 7;
int *volatile nowhere;

__attribute__((noinline)) int accrue(int *rate, int days) {
  int phase = 10, total = 2;
  for (int day = 0; day < days; day++) {
    phase = 20;
    total *= 3;
    total += *rate;
  }
  return total;
}

int main(void) { return accrue(nowhere, input); }
