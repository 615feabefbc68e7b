// A debugger rebuilds the frame of a function that left by a tail call. Its registers are the callee's by then.
// gdb: break finish_order => Breakpoint
// gdb: run => finish_order
// gdb: frame 2 => forward (
// gdb: print doubled => = 42 | <optimized out>
// gdb: print count => = 21 | <optimized out>
// gdb: print limit => = 99
// lldb: breakpoint set -n finish_order => Breakpoint
// lldb: run => stop reason = breakpoint
// lldb: frame select 2 => forward(
// lldb: frame variable doubled => = 42 | not available
// lldb: frame variable count => = 21 | not available
volatile int sink, input = 21;

__attribute__((noinline)) void finish_order(int code) { sink = code; }

__attribute__((noinline)) int handle(int code) {
  finish_order(code * 5);
  return sink;
}

__attribute__((noinline)) int forward(int count) {
  int doubled = count * 2, limit = 99;
  return handle(doubled + limit);
}

int main(void) { return forward(input) == 0; }
