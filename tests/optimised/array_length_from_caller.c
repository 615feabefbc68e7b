// Only the caller can tell the length, and it no longer knows. The array must not show as empty.
// gdb: break array_length_from_caller.c:15 => Breakpoint
// gdb: run => show(squares)
// gdb: print squares => = {0, 1, 4} | optimized out
// targets: x86_64
volatile int sink, input = 3;

__attribute__((noinline)) void show(int *item) { sink = *item; }

__attribute__((noinline)) void tabulate(int length) {
  int squares[length];
  for (int at = 0; at < length; at++)
    squares[at] = at * at;
  show(&squares[1]);
  show(squares);
}

int main(void) {
  tabulate(input);
  return 0;
}
