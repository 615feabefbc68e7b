// Tracing tools want a plain register at the first address. After it the code may hold copies, so gdb refuses an edit.
// gdb: break *scale => Breakpoint
// gdb: run => factor=6
// gdb: info address factor => a variable in $rdi | a variable in $x0
// gdb: break parameter_on_entry.c:15 => Breakpoint
// gdb: continue => sink = factor * 3
// gdb: set var factor = 1 => not an lvalue
// gdb: print factor => = 6
// targets: x86_64 aarch64
volatile int sink, input = 6;

__attribute__((noinline)) int scale(int factor) {
  int tripled = factor * 3;
  sink = tripled;
  sink = factor * 3;
  return factor;
}

int main(void) { return scale(input) != 6; }
