// At a crash in the `memset` that replaces a loop, the loop's frame is there, and its counter has no one value.
// gdb: run => SIGSEGV
// gdb: frame function paint => pixels[at] = shade;
// gdb: print at => <optimized out>
// gdb: print painted => = 1
// targets: x86_64
#include <sys/mman.h>
#include <unistd.h>

int painted;
volatile int input = 3;

__attribute__((noinline)) void paint(char *pixels, long count, char shade) {
  painted++;
  for (long at = 0; at < count; at++)
    pixels[at] = shade;
  painted++;
}

int main(void) {
  long page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  paint(pages + page - 100, input + 197, input);
}
