// A conditional breakpoint in an inlined call, `finish` from it, a software watchpoint, and a call from the debugger.
// gdb: break square if number == 2
// gdb: run
// gdb: finish
// gdb: print index
// gdb: tbreak 33
// gdb: continue
// gdb: print total
// gdb: set can-use-hw-watchpoints 0
// gdb: watch total
// gdb: continue
// gdb: continue
// gdb: print square(12)
// shows: square (number=2)
// shows: main ()
// shows: = 2
// shows: total += square(index);
// shows: = 5
// shows: Old value = 5
// shows: New value = 14
// shows: Old value = 14
// shows: New value = 30
// shows: = 144
volatile int five = 5;

static int square(int number) {
  return number * number;
}

int main(void) {
  int total = 0;
  for (int index = 0; index < five; index++) {
    total += square(index);
  }
  return total - 30;
}
