// What only lldb heeds: a function's calling convention, and the width of an integer that does not fill its bytes.
// targets: x86_64
// levels: Og
__attribute__((ms_abi)) int windows(int high, int low) { return high * 100 + low; }

_BitInt(19) narrow = -7;
volatile int sink;

int main(void) {
  sink = 1; //= sink is 0; lldb: windows(3, 4) is 304; lldb: __is_same(__decltype(narrow), _BitInt(19)) is 1
}
