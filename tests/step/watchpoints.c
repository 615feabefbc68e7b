// A watchpoint reports every change: of a variable in a register, from before it is assigned, and of one that is
// spilled. Each is dead for a while, and is computed in several steps.
// gdb: break digits
// gdb: run
// gdb: watch value
// gdb: continue
// gdb: continue
// gdb: continue
// gdb: continue
// gdb: delete
// gdb: tbreak 48
// gdb: continue
// gdb: watch rare
// gdb: continue
// gdb: continue
// gdb: continue
// gdb: print sum
// shows: New value = 7
// shows: New value = 71
// shows: New value = 712
// shows: New value = -1
// shows: Old value = 3
// shows: New value = 10
// shows: Old value = 10
// shows: New value = 31
// shows: Old value = 31
// shows: New value = 0
// shows: = 126
volatile int input = 3, sink;

__attribute__((noinline)) int fetch(void) { return input; }

__attribute__((noinline)) int digits(const char *text) {
  sink = 0;
  int value = 7;
  while (*text)
    value = (value * 5 << 1) + *text++ - '0';
  sink = value;
  sink = input * input + input;
  value = -1;
  return 0;
}

int main(void) {
  digits("12");
  int a = fetch(), b = fetch(), c = fetch(), d = fetch(), e = fetch(), f = fetch(), g = fetch(), sum = 0;
  int rare = fetch();
  rare = rare * 3 + 1;
  for (int i = 0; i < 6; i++)
    sum += a + b + c + d + e + f + g + fetch() - 3;
  rare = rare * 3 + 1;
  sink = rare;
  rare = 0;
  return sum - 126;
}
