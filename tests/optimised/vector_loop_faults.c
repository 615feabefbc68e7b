// A vector loop has no one value for its variables, and memory is behind by whole iterations.
// gdb: run => SIGSEGV
// gdb: x/i $pc => xmm | q0, | q1, | q2, | q3, | q4, | q5, | q16, | q17, | q18, | q19,
// gdb: frame => int reading = samples[at];
// gdb: print at => <optimized out>
// gdb: print previous => <optimized out>
// gdb: print gain => = 3
// gdb: print levels[99] => = 4
// gdb: print levels[100] => = 0
// targets: x86_64 aarch64
#include <sys/mman.h>
#include <unistd.h>

int levels[200];
volatile int input = 3;

__attribute__((noinline)) int raise_all(int *samples, int count, int gain) {
  int previous = -1;
  for (int at = 0; at < count; at++) {
    int reading = samples[at];
    levels[at] = reading + gain;
    previous = reading;
  }
  return previous + gain;
}

int main(void) {
  long page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int *end = (int *)(pages + page);
  end[-1] = 1;
  mprotect(end, page, PROT_NONE);
  return raise_all(end - 100, input + 197, input);
}
