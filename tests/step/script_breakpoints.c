// A breakpoint that a script sets on an inlined function's first line shows that function, as the user's own does.
// gdb: python gdb.Breakpoint(source="script_breakpoints.c", line=10, internal=True)
// gdb: run
// gdb: print number
// gdb: continue
// gdb: print number
// shows: = 5
// shows: = 10
static int twice(int number) {
  return number * 2;
}

volatile int input = 5;

int main(void) {
  int result = twice(input);
  result = twice(result);
  return result - 20;
}
