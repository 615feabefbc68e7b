// The linker drops the large function. Its ranges must not then cover the code that is left.
// flags: -gdwarf-4 -ffunction-sections -Wl,--gc-sections
// gdb: break used => Breakpoint
// gdb: run => used (
// gdb: backtrace => main () at
// gdb: info symbol used => in section .text
// gdb: info line *main => Line 23 of | Line 22 of
// targets: x86_64
#define EIGHT(code) code code code code code code code code
volatile int sink;

void unused(int value) {
  for (int round = 0; round < value; round++) {
    int next = sink;
    EIGHT(EIGHT(EIGHT(sink = value; sink = next;)))
  }
}

__attribute__((noinline)) int used(int value) { return sink = value; }

// Not a tail call, so that it has a frame.
int main(void) {
  return used(sink + 4) - 4;
}
