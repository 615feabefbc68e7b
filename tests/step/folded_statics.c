// A static that the optimiser has no more use for is still listed, and still has an address.
// gdb: break 12
// gdb: run
// gdb: info locals
// gdb: print *&flags
// shows: flags = 1054
// shows: $1 = 1054
volatile int sink;

int main(void) {
  static const int flags = 1054;
  sink = flags;
}
