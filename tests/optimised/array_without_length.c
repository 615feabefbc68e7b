// Once nothing holds the length of an array, a debugger would take it to be empty.
// gdb: break array_without_length.c:16 => Breakpoint
// gdb: run => show(squares + 1)
// gdb: print squares => = {0, 1, 4} | optimized out
// targets: x86_64 aarch64
volatile int sink, input = 3;

__attribute__((noinline)) void show(int *item) { sink = *item; }

int main(void) {
  int length = input;
  int squares[length];
  for (int at = 0; at < length; at++)
    squares[at] = at * at;
  show(squares);
  show(squares + 1);
  return 0;
}
