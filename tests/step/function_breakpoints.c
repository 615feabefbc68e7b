// A breakpoint on an inlined function fires once for each call, whatever a pass would like to copy. `finish` stops in
// the statement that made the call, and `until` leaves a loop.
// gdb: break is_large
// gdb: ignore 1 1000
// gdb: break halve
// gdb: run
// gdb: finish
// gdb: print sink
// gdb: delete 2
// gdb: tbreak 46
// gdb: continue
// gdb: until
// gdb: until
// gdb: print i
// gdb: continue
// gdb: info breakpoints
// shows: halve (number=10)
// shows: report(halve(sum));
// shows: = 0
// shows: return sink;
// shows: No symbol "i"
// shows: already hit 9 times
volatile int input = 5, sink;

__attribute__((noinline)) void report(int number) { sink = number; }

static inline int is_large(int number) {
  if (number > 6)
    return 1;
  return 0;
}

static int halve(int number) {
  return number / 2;
}

int main(void) {
  int sum = 0, count = input;
  for (int i = 0; i < count; i++)
    sum += i;
  if (is_large(sum))
    report(halve(sum));
  while (!is_large(count - 5))
    count++;
  for (int i = 0; i < count; i++)
    sink = 0;
  return sink;
}
