// The load is needed on one path only, and goes there. A crash in it must not show what the source assigns later.
// gdb: run => SIGSEGV
// gdb: frame => int price = *table;
// gdb: print phase => = 10 | <optimized out>
// gdb: print fixed => = 7
// targets: x86_64 aarch64
volatile int sink, input = 7;
int *volatile nowhere;

__attribute__((noinline)) void charge(int amount) { sink = amount; }

__attribute__((noinline)) int bill(int *table, int fixed) {
  int phase = 10;
  int price = *table;
  phase = 20;
  if (fixed > 2) {
    phase = 30;
    charge(price + fixed);
  }
  return phase + fixed;
}

int main(void) { return bill(nowhere, input); }
