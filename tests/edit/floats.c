// Floating-point variables, in the innermost frame and in a caller.
// lldb cannot reach AArch64's vector registers through qemu, whoever compiled the program.
// except: aarch64 lldb
volatile int sink;

__attribute__((noinline)) void callee(void) {
  sink = 0; //> caller weight = 0.5
}

__attribute__((noinline)) int scaled(float scale) {
  double total = 1.5;
  total *= scale; //> scale = 4; total = 2.5
  return total;
}

int main(void) {
  float weight = sink + 2;
  callee();
  return !(weight * 4 == 2 && scaled(2) == 10);
}
