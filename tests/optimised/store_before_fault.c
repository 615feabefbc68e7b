// A load that can fault stays behind the stores that come before it, even where they cannot change what it reads.
// gdb: run => SIGSEGV
// gdb: print progress => = 0.5
// targets: x86_64 aarch64
volatile int input = 7;
int *volatile nowhere;
float progress;

__attribute__((noinline)) int accrue(int *rate, int days) {
  int total = 0;
  for (int day = 0; day < days; day++) {
    progress = day + 0.5f;
    total = total * 3 + *rate;
  }
  return total;
}

int main(void) { return accrue(nowhere, input); }
