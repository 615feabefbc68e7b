// A breakpoint on the line that opens a function fires in its inlined calls too.
// gdb: break 12
// gdb: run
// gdb: print number
// gdb: continue
// gdb: print number
// shows: = 5
// shows: = 10
volatile int input = 5, sink;
__attribute__((noinline)) void report(int number) { sink = number; }

static inline int twice(int number) {
  report(number);
  return number * 2;
}

int main(void) {
  int result = twice(input);
  result = twice(result);
  return result - 20;
}
