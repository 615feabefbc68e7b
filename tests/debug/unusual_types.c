// lldb calls a function by the convention that its type names. gdb knows only the usual one.
// targets: x86_64
// levels: Og
__attribute__((ms_abi)) int windows(int high, int low) { return high * 100 + low; }

volatile int sink;

int main(void) {
  sink = 1; //= sink is 0; lldb: windows(3, 4) is 304
}
